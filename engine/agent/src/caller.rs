//! Tells the streams that reach the caller from pipes and files, in this shell and in any that it starts.

use tellin_os::{Fd, Os, STDERR, STDOUT};
use tellin_shell::Shell;

/// Holds the identities of those streams. A shell that finds it set is nested in one that keeps the budget.
pub const CALLER_VARIABLE: &str = "TELLIN_CALLER";

fn identity(os: &dyn Os, fd: Fd) -> Option<String> {
    os.fstat(fd)
        .ok()
        .map(|stream| format!("{}:{}", stream.device, stream.inode))
}

/// Records that standard output and standard error, as they are now, go to the caller.
pub fn mark_output(shell: &mut Shell) {
    let identities = [STDOUT, STDERR].map(|fd| identity(&**shell.os(), fd).unwrap_or_default());
    shell.export(CALLER_VARIABLE.as_bytes(), identities.join(",").as_bytes());
}

/// Whether what is written to `fd` goes to the caller, and so under the output budget.
pub fn reaches_caller(shell: &Shell, fd: Fd) -> bool {
    let Some(marked) = shell.get(CALLER_VARIABLE.as_bytes()) else {
        return false;
    };
    let is_marked = |own: String| {
        marked
            .split(|&byte| byte == b',')
            .any(|other| other == own.as_bytes())
    };
    identity(&**shell.os(), fd).is_some_and(is_marked)
}
