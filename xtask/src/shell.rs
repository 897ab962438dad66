//! Running other programs.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use tellin_guest_builder::{Toolchain, workspace};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn run(command: &mut Command) -> Result {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let line = words
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{line}` failed ({status})").into()),
        Err(error) => Err(format!("`{line}`: {error}").into()),
    }
}

pub fn become_program(program: &Path, args: &[String]) -> Result {
    Err(format!(
        "{}: {}",
        program.display(),
        Command::new(program).args(args).exec()
    )
    .into())
}

pub fn cargo() -> Command {
    Toolchain::Active.cargo()
}

pub fn is_on_path(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

/// This program is `TARGET/debug/xtask`, wherever cargo's settings put `TARGET`.
pub fn target_folder() -> PathBuf {
    let own = env::current_exe().ok();
    own.as_deref()
        .and_then(|own| own.ancestors().nth(2))
        .map_or_else(|| workspace().join("target"), PathBuf::from)
}
