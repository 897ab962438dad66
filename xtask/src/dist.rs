//! The release archive.

use crate::shell::{Result, run, target_folder};
use crate::{programs, provision};
use std::fs;
use std::path::Path;
use std::process::Command;
use tellin_guest_builder::workspace;

const WRITTEN: [&str; 5] = [
    "dist/install.sh",
    "dist/tellin.1",
    "dist/tellin.apparmor",
    "README.md",
    "llms.txt",
];

/// Makes `folder` anew, with the binaries and whatever has to lie beside them.
fn copy_built(profile: &str, folder: &Path, links: &str) -> Result {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    let built = ["tellin", "tellin-sandbox", programs::FOLDER]
        .map(|file| target_folder().join(profile).join(file));
    run(Command::new("cp")
        .args(["-R", links])
        .args(built)
        .arg(folder))?;
    if profile != "release" {
        return Ok(());
    }
    // The build cache also holds what other builds of the sandbox have compiled.
    let programs = folder.join(programs::FOLDER);
    fs::remove_dir_all(programs.join("compiled"))?;
    run(Command::new(folder.join("tellin-sandbox"))
        .arg("--compile-programs")
        .arg(programs))
}

/// For a package, which can hold no link.
pub fn copy_programs(profile: &str, folder: &Path) -> Result {
    copy_built(profile, folder, "-L")
}

pub fn copy_licences(folder: &Path) -> Result {
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(workspace().join(licence), folder.join(licence))?;
    }
    Ok(())
}

/// Packs what `cargo xtask build` left, and prints the archive's path.
pub fn pack() -> Result {
    let name = format!(
        "tellin-{}-{}",
        env!("CARGO_PKG_VERSION"),
        provision::host()?
    );
    let output = target_folder().join("dist");
    let folder = output.join(&name);
    copy_built("release", &folder, "-P")?;
    copy_licences(&folder)?;
    let written = WRITTEN.map(|file| workspace().join(file));
    run(Command::new("cp")
        .arg("-R")
        .arg(target_folder().join("release/tellin.wasm"))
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
