//! Hands a `--sandbox` run to the binary that holds wasmtime, so that native start-up never pays for it.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

const BINARY: &str = "tellin-sandbox";

/// Returns only on failure, with the message.
pub fn hand_over(args: &[Vec<u8>]) -> String {
    let beside = env::current_exe()
        .and_then(|own| own.canonicalize())
        .map(|own| own.with_file_name(BINARY));
    // A relative folder in PATH could put the code that was to be confined in charge of the confinement.
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(BINARY));
    let Some(program) = beside
        .into_iter()
        .chain(on_path)
        .find(|program| program.is_file())
    else {
        return format!(
            "--sandbox needs {BINARY}, which is neither beside this program nor on PATH"
        );
    };
    let mut args = args.iter().map(|arg| OsStr::from_bytes(arg));
    let error = Command::new(&program)
        .arg0(args.next().unwrap_or_default())
        .args(args)
        .exec();
    format!(
        "{}: {}",
        program.display(),
        tellin_native_os::from_io(error)
    )
}
