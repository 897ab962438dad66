//! The messages that drive a [`Machine`](crate::Machine). In one process they are passed as they are. To and from
//! `tellin.wasm` they travel in postcard's encoding, and the npm package's side of that is generated from them.

use crate::{Limits, Stream};
use serde::{Deserialize, Serialize};
pub use serde_bytes::ByteBuf as Bytes;
use std::collections::BTreeMap;
use std::time::Duration;
use tellin_vfs::{Entry, Metadata, State, Touched};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    pub limits: Limits,
    /// `NAME=value` pairs, over the default environment or a snapshot's.
    pub env: Vec<Bytes>,
    /// In agent mode, what the shell calls itself.
    pub agent: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal {
    pub columns: u16,
    pub rows: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub script: Script,
    /// Without it, input comes through [`Call::Feed`].
    pub stdin: Option<Bytes>,
    pub terminal: Option<Terminal>,
}

impl Work {
    pub fn request(script: Vec<u8>, stdin: Vec<u8>) -> Self {
        Self {
            script: Script::Request(script.into()),
            stdin: Some(stdin.into()),
            terminal: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Script {
    /// Runs in the session's shell.
    Request(Bytes),
    /// Runs a shell to its end, with the arguments that bash would take. `file` is the text of the script file among
    /// them, if that is not in the machine.
    Main {
        args: Vec<Bytes>,
        file: Option<Bytes>,
    },
    /// As a request, but `exit` ends the script and nothing else.
    Guarded(Bytes),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Call {
    /// Only when no work is running.
    Start(Work),
    Step {
        budget: Duration,
    },
    /// No bytes mean the end of input.
    Feed(Bytes),
    /// Signals every process of the running work, by Linux's number.
    Signal(u8),
    Register {
        name: String,
        summary: String,
    },
    /// Tells a running registered command what to do next.
    Act {
        id: u32,
        action: Action,
    },
    /// Runs a script in a copy of the session's shell, beside whatever else runs.
    StartAside {
        id: u32,
        script: Bytes,
    },
    StopAside {
        id: u32,
    },
    /// A relative path starts at the shell's directory.
    File {
        path: Bytes,
        operation: FileOperation,
    },
    /// Fails if the snapshot holds changes to a mount that has not been mounted again.
    CheckMounts,
    /// What Tab offers at the end of a line.
    Complete(Bytes),
    /// Whether a script stops in the middle of a command.
    IsUnfinished(Bytes),
    /// Shows the mount at `point` at `alias` too.
    Bind {
        point: Bytes,
        alias: Bytes,
    },
    /// Where a new session starts, and with which creation mask. One that was restored keeps its own.
    Settle {
        directory: Bytes,
        umask: u32,
    },
    /// On the copy-on-write mount at `point`.
    Overlay {
        point: Bytes,
        operation: OverlayOperation,
    },
    /// Starts to note what may go otherwise on the real machine.
    BeginRehearsal,
    EndRehearsal,
}

/// See the methods of [`Fs`](tellin_vfs::Fs) that these stand for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum OverlayOperation {
    Take { afresh: bool },
    Read { path: Bytes, offset: u64 },
    Revert,
    Put(Vec<Touched>),
    PutMore { path: Bytes, bytes: Bytes },
}

/// What a rehearsal noted. The paths lie outside the caller's mounts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Departures {
    pub remarks: Vec<String>,
    /// Paths that were looked for and not found.
    pub missed: Vec<Bytes>,
    /// Folders of the machine's own that were read.
    pub listed: Vec<Bytes>,
    /// Paths that the script has left changed, but for its scratch files in `/tmp`.
    pub left_outside: Vec<Bytes>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FileOperation {
    Read,
    /// Makes missing parents too, as do the next two.
    Write(Bytes),
    MakeDirectory {
        mode: u32,
    },
    Symlink {
        target: Bytes,
    },
    List,
    Metadata,
    /// Of a file, a link or an empty directory.
    Remove,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Read,
    ReadFile(Bytes),
    Write(Stream, Bytes),
    Exit(i32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Done,
    Failed(String),
    FileError(tellin_vfs::Error),
    Bytes(Bytes),
    Entries(Vec<Entry>),
    Metadata(Metadata),
    Step(Step),
    Completion(Completion),
    Flag(bool),
    Touched(Vec<Touched>),
    Paths(Vec<Bytes>),
    Departures(Departures),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Completion {
    /// The end of the line, which a candidate replaces.
    pub word: Bytes,
    pub candidates: Vec<Bytes>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The budget is spent, or there is output to take.
    Runnable,
    /// Nothing can run until `wake_in` has passed, or the caller does something.
    Blocked {
        wake_in: Option<Duration>,
        input: Option<InputMode>,
    },
    Command {
        id: u32,
        event: CommandEvent,
    },
    AsideFinished {
        id: u32,
        status: i32,
        stdout: Bytes,
        stderr: Bytes,
    },
    Finished(Outcome),
}

/// How the process that waits for input would have a terminal deliver it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputMode {
    pub echo: bool,
    pub lines: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CommandEvent {
    /// `aside` says which aside it is part of, if any.
    Started {
        name: String,
        args: Vec<Bytes>,
        cwd: Bytes,
        env: Vec<Bytes>,
        aside: Option<u32>,
    },
    /// The result of the last [`Action`]. An empty read is the end of input.
    Done(Result<Bytes, String>),
    Ended,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: i32,
    /// The script called `exit`.
    pub exited: bool,
    /// The caller signalled it.
    pub interrupted: bool,
    /// The runner had to replace the machine, so the work's changes are lost.
    pub rolled_back: bool,
    pub cwd: String,
    /// Exported variables that changed. `None` is one that was removed.
    pub env: BTreeMap<String, Option<String>>,
    /// How the copy-on-write mounts differ from what is mounted, if there are any.
    pub changes: Option<Changes>,
    /// What changed on them since the work before.
    pub request_changes: Changes,
    /// Whether [`OverlayOperation::Take`] may have something to give.
    pub has_untaken_changes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    /// At most [`Changes::MOST_LISTED`].
    pub listed: Vec<ChangedPath>,
    pub omitted: usize,
}

impl Changes {
    pub const MOST_LISTED: usize = 100;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedPath {
    pub path: String,
    pub state: State,
}

impl From<Outcome> for tellin_agent::reply::Ending {
    fn from(
        Outcome {
            status,
            exited,
            cwd,
            env,
            changes,
            request_changes,
            ..
        }: Outcome,
    ) -> Self {
        let mut extra = tellin_agent::reply::Extra::default();
        let request_changes = Some(request_changes).filter(|changes| !changes.listed.is_empty());
        for (name, changes) in [("changes", changes), ("request_changes", request_changes)] {
            let Some(Changes {
                mut listed,
                omitted,
            }) = changes
            else {
                continue;
            };
            // The machine is not trusted to have kept the list short.
            listed.truncate(Changes::MOST_LISTED);
            extra.set(name, listed);
            if omitted > 0 {
                extra.set(&format!("{name}_omitted"), omitted);
            }
        }
        Self {
            status,
            exited,
            cwd,
            env,
            extra,
        }
    }
}
