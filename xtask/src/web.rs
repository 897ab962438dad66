//! The npm package and the playground.

use crate::shell::{Result, run};
use crate::{dist, programs, provision};
use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;
use std::process::Command;
use tellin_guest_builder::workspace;

pub fn npm(args: &[&str]) -> Result {
    run(Command::new("npm")
        .args(args)
        .current_dir(workspace().join("web")))
}

pub fn build(wasm: &Path) -> Result {
    provision::node()?;
    let web = workspace().join("web");
    let modified = |name: &str| {
        fs::metadata(web.join(name))
            .and_then(|file| file.modified())
            .ok()
    };
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci", "--no-audit", "--no-fund", "--loglevel=error"])?;
    }
    fs::copy(wasm, web.join("shell/tellin.wasm"))?;
    dist::copy_licences(&web.join("shell"))?;
    fill_python_package(&web.join("python"))?;
    npm(&["run", "--silent", "build"])
}

/// Packing takes seconds, so it is done only for a Python that is new to the folder.
fn fill_python_package(folder: &Path) -> Result {
    let built = programs::build()?;
    let (stamp, origin) = (folder.join(".origin"), built.display().to_string());
    if fs::read_to_string(&stamp).is_ok_and(|earlier| earlier == origin) {
        return Ok(());
    }
    fs::copy(built.join("python.wasm"), folder.join("python.wasm"))?;
    run(Command::new("tar")
        .args(["--format=ustar", "-czhf"])
        .arg(folder.join("library.bin"))
        .arg("-C")
        .arg(built.join("lib/python3.13"))
        .arg("."))?;
    dist::copy_licences(folder)?;
    Ok(fs::write(stamp, origin)?)
}

/// Writes `web/native`, the npm package that has the programs of `profile` for this platform.
pub fn build_native_part(profile: &str) -> Result {
    let os = OS.replace("macos", "darwin");
    let cpu = ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
    let version = env!("CARGO_PKG_VERSION");
    let folder = workspace().join("web/native");
    dist::copy_programs(profile, &folder.join("bin"))?;
    dist::copy_licences(&folder)?;
    let manifest = format!(
        r#"{{
  "name": "tellin-{os}-{cpu}",
  "version": "{version}",
  "description": "Real folders, drafts and the network for the package tellin",
  "license": "MIT OR Apache-2.0",
  "os": ["{os}"],
  "cpu": ["{cpu}"],
  "bin": {{ "tellin": "bin/tellin" }}
}}
"#
    );
    Ok(fs::write(folder.join("package.json"), manifest)?)
}
