//! `--confine`. The wall is tried only against files, processes, sockets and servers that a test sets up itself.

#![cfg(target_os = "linux")]

mod drafts;
mod home;
mod limits;
mod network;
mod projects;
mod wall;

use tellin_tests::{Host, Output, Server, Workspace};

/// Leaves the test unless `TELLIN_HOSTS` has this host. Otherwise gives a workspace where `setup` has run under bash.
macro_rules! project {
    ($setup:expr) => {{
        if !tellin_tests::Host::selected().contains(&tellin_tests::Host::Confine) {
            return;
        }
        let workspace = tellin_tests::Workspace::default();
        workspace.bash($setup);
        workspace
    }};
}
use project;

/// Makes a repository of the folder, with all that is in it.
const COMMIT: &str =
    "git init -q; git add -A; git -c user.name=a -c user.email=a@example.org commit -qm first";

fn run(workspace: &Workspace, flags: &[&str], script: &str) -> Output {
    workspace.run(Host::Confine, &[flags, &["-c", script]].concat())
}

/// What a script prints, which must succeed.
#[track_caller]
fn stdout(workspace: &Workspace, flags: &[&str], script: &str) -> String {
    let output = run(workspace, flags, script);
    assert_eq!(output.status, Some(0), "{output:?}");
    output.stdout
}

fn serve(workspace: &Workspace, flags: &[&str]) -> Server {
    Server::start_with(workspace, Host::Confine, flags)
}

/// A script that prints, for each Python expression, `ok` or the name of its error.
fn attempts(expressions: &[&str]) -> String {
    format!(
        "python3 - <<'END'
import ctypes, errno, fcntl, os, socket, termios
def connect(family, address): socket.socket(family).connect(address)
def call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0: raise OSError(ctypes.get_errno(), name)
for expression in {expressions:?}:
    try: eval(expression); print('ok', end=' ')
    except OSError as error: print(errno.errorcode[error.errno], end=' ')
END"
    )
}

#[track_caller]
fn assert_refused(output: Output, reason: &str) {
    assert_eq!(
        (output.status, &*output.stdout),
        (Some(2), ""),
        "{output:?}"
    );
    assert!(output.stderr.contains(reason), "{output:?}");
}
