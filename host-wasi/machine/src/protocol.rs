//! The messages that drive a [`Machine`](crate::Machine). In one process they are passed as they are. To and from
//! `tellin.wasm` they travel in postcard's encoding, and the npm package's side of that is generated from them.

use crate::{Limits, Stream};
use serde::{Deserialize, Serialize};
pub use serde_bytes::ByteBuf as Bytes;
use std::time::Duration;
pub use tellin_http::messages::{HttpAnswer, HttpCall, HttpFault, HttpHead, LARGEST_PIECE};
use tellin_session::{Ending, InputMode, Work, WorkId};
use tellin_vfs::{Entry, Metadata, State, Touched};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    pub limits: Limits,
    /// `NAME=value` pairs, over the default environment or a snapshot's.
    pub env: Vec<Bytes>,
    /// In agent mode, what the shell calls itself.
    pub agent: Option<String>,
}

/// The first ones stand for the methods of [`Host`](tellin_session::Host).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Call {
    Start(WorkId, Work),
    Step {
        budget: Duration,
    },
    SetAside(WorkId),
    Survey,
    Feed(WorkId, Bytes),
    /// A signal goes by its name, since systems number them differently.
    Interrupt(WorkId, String),
    Signal(WorkId, String),
    Register {
        name: String,
        summary: String,
    },
    /// Tells a running registered command what to do next.
    Act {
        id: u32,
        action: Action,
    },
    /// A relative path starts at the shell's directory.
    File {
        path: Bytes,
        operation: FileOperation,
    },
    /// Fails if the snapshot holds changes to a mount that has not been mounted again.
    CheckMounts,
    /// What Tab offers at the end of a line, in the shell's directory unless another is given.
    Complete(Bytes, Option<Bytes>),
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
    /// Puts WebAssembly programs in `/usr/bin`, each with the number that the runner knows its module by.
    Install(Vec<(String, u32)>),
    /// Names those that would be there if the runner could run them.
    NameSandboxPrograms(Vec<String>),
    /// Answers an [`Event::Http`].
    Http {
        id: u32,
        answer: HttpAnswer,
    },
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
    Event(Event),
    Survey(Survey),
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

/// What comes of a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// Nothing can run for this long, unless the caller does something. Zero means that there is more to compute.
    Pause {
        longest: Option<Duration>,
        /// The works that cannot go on without input.
        starved: Vec<(WorkId, InputMode)>,
    },
    Command {
        id: u32,
        event: CommandEvent,
    },
    Ended {
        work: WorkId,
        survey: Survey,
        /// The runner had to replace the machine, so the work's changes are gone.
        is_lost: bool,
    },
    /// From `curl` or `wget`. Each request has a number of its own.
    Http {
        id: u32,
        call: HttpCall,
    },
}

impl Event {
    pub const RUNNABLE: Self = Self::Pause {
        longest: Some(Duration::ZERO),
        starved: Vec::new(),
    };
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CommandEvent {
    Started {
        name: String,
        args: Vec<Bytes>,
        cwd: Bytes,
        env: Vec<Bytes>,
        work: WorkId,
    },
    /// The result of the last [`Action`]. An empty read is the end of input.
    Done(Result<Bytes, String>),
    Ended,
}

/// The session, as a reply reports it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub ending: Ending,
    /// How the copy-on-write mounts differ from what is mounted, if there are any.
    pub changes: Option<Changes>,
    /// What changed on them since the reply before.
    pub request_changes: Changes,
    /// Whether [`OverlayOperation::Take`] may have something to give.
    pub has_untaken_changes: bool,
    /// The draft that holds the changes. Only a runner outside the machine can say.
    #[serde(skip)]
    pub draft: Option<String>,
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

impl Survey {
    /// The ending, with the changes among its extra fields.
    pub fn to_ending(&self) -> Ending {
        let mut ending = self.ending.clone();
        let of_request = Some(&self.request_changes).filter(|changes| !changes.listed.is_empty());
        for (name, changes) in [
            ("changes", self.changes.as_ref()),
            ("request_changes", of_request),
        ] {
            let Some(Changes { listed, omitted }) = changes else {
                continue;
            };
            // The machine is not trusted to have kept the list short.
            let most = listed.len().min(Changes::MOST_LISTED);
            ending.extra.set(name, &listed[..most]);
            if *omitted > 0 {
                ending.extra.set(&format!("{name}_omitted"), omitted);
            }
        }
        if let Some(draft) = &self.draft {
            ending.extra.set("draft", draft);
        }
        ending
    }
}
