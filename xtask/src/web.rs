//! The npm package and the playground.

use crate::provision;
use crate::shell::{Result, run};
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
    let (root, web) = (workspace(), workspace().join("web"));
    let modified = |name: &str| {
        fs::metadata(web.join(name))
            .and_then(|file| file.modified())
            .ok()
    };
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci", "--no-audit", "--no-fund", "--loglevel=error"])?;
    }
    fs::copy(wasm, web.join("shell/tellin.wasm"))?;
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root.join(licence), web.join("shell").join(licence))?;
    }
    npm(&["run", "--silent", "build"])
}
