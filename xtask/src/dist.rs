//! The release archive.

use crate::shell::{Result, run, target_folder};
use crate::{programs, provision};
use std::fs;
use std::process::Command;
use tellin_guest_builder::workspace;

const BUILT: [&str; 4] = ["tellin", "tellin-sandbox", "tellin.wasm", programs::FOLDER];
const WRITTEN: [&str; 7] = [
    "dist/install.sh",
    "dist/tellin.1",
    "dist/tellin.apparmor",
    "README.md",
    "llms.txt",
    "LICENSE-APACHE",
    "LICENSE-MIT",
];

/// Packs what `cargo xtask build` left, and prints the archive's path.
pub fn pack() -> Result {
    let name = format!(
        "tellin-{}-{}",
        env!("CARGO_PKG_VERSION"),
        provision::host()?
    );
    let output = target_folder().join("dist");
    let folder = output.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let built = BUILT.map(|file| target_folder().join("release").join(file));
    let written = WRITTEN.map(|file| workspace().join(file));
    run(Command::new("cp")
        .arg("-RP")
        .args(built)
        .args(written)
        .arg(workspace().join("docs"))
        .arg(&folder))?;
    let archive = output.join(format!("{name}.tar.gz"));
    run(Command::new("tar")
        .arg("-czf")
        .arg(&archive)
        .arg("-C")
        .arg(&output)
        .arg(&name))?;
    println!("{}", archive.display());
    Ok(())
}
