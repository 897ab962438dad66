//! What the front ends need from a host, beyond what the driver does. Each of them is written against this once.

use crate::drafts::Rehearsal;
use std::ffi::{CString, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tellin_drafts::Draft;
use tellin_machine::protocol::CommandEvent;
use tellin_os::Watch;
use tellin_session::{Bytes, Host, Request, Script};

/// Starts a session on one host. The error is a message for the user.
pub type Open = fn(Setup) -> Result<Box<dyn Session>, String>;

#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The host's own flags in the order given, such as `("--mount", Some("src"))`.
    pub flags: Vec<(&'static str, Option<OsString>)>,
    /// `NAME=value` pairs to add to the shell's environment.
    pub env: Vec<CString>,
    /// In agent mode, what the shell calls itself in messages. Background jobs then write to logs.
    pub agent: Option<&'static str>,
    /// For a shell that runs once, the arguments that bash would take.
    pub main: Option<Vec<Vec<u8>>>,
    /// No request will follow to read a log that the shell makes, so it has to end up on the real disk.
    pub keeps_logs: bool,
    /// Changes to copy-on-write mounts are kept as a draft, even if no flag asks for one.
    pub keeps_draft: bool,
    /// The front end needs to see the output. Otherwise a host may write to the real streams itself.
    pub captured: bool,
    /// What a virtual host starts from, in place of `--load`.
    pub snapshot: Option<Vec<u8>>,
    /// The folder of WebAssembly programs for a virtual host, if not the one beside the binary.
    pub programs: Option<PathBuf>,
    /// A virtual host hands it all output as that is written.
    pub echo: Option<fn(&tellin_machine::Written)>,
}

pub trait Session {
    fn host(&mut self) -> &mut dyn Host;

    /// What ends a pause of the host's.
    fn watches(&self) -> Vec<Watch> {
        Vec::new()
    }

    /// What runs the shell once with the arguments that bash would take. A script file among them is on the real
    /// disk, and standard input is the front end's.
    fn main_request(&self, args: &[Vec<u8>]) -> Result<Request, String> {
        Ok(main_request(args, None))
    }

    /// Lets later requests read this file of the real disk, at the same path.
    fn share_log(&mut self, _path: &Path) {}

    /// The time limit for work that sets none.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    /// A few sentences that tell a model what commands can and cannot do here.
    fn describe(&self) -> String;

    /// The virtual machine, for a front end that drives it directly.
    fn runner(&mut self) -> Option<&mut dyn tellin_machine::Runner> {
        None
    }

    /// News of a command that was registered with the [runner](Session::runner), and the number of that run of it.
    fn take_command_event(&mut self) -> Option<(u32, CommandEvent)> {
        None
    }

    /// The draft in which the session's changes are kept.
    fn draft(&self) -> Option<Draft> {
        None
    }

    /// If the work that has just finished was a rehearsal, what is left to do about it once the session is closed.
    fn take_rehearsal(&mut self, _was_stopped: bool) -> Option<Rehearsal> {
        None
    }

    /// Ends the session: stops the jobs that requests left, and saves whatever the host's flags ask for.
    fn close(self: Box<Self>) -> Result<(), String>;
}

pub fn main_request(args: &[Vec<u8>], file: Option<Bytes>) -> Request {
    let args = args.iter().cloned().map(Bytes::from).collect();
    Request {
        stdin: None,
        ..Request::new(Script::Main { args, file })
    }
}
