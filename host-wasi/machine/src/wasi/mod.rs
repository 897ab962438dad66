//! WebAssembly programs as processes of the machine.
//!
//! A [`ProgramRunner`] holds each program's instance and knows nothing of what its imports mean. It suspends the program
//! at each call, and copies bytes in and out of its memory. The calls are answered here, with those of any process, so a
//! program has a utility's files, pipes, signals and limits and no more.

mod descriptors;
mod errors;
mod files;
mod imports;
mod listing;
mod locks;
mod memory;
mod paths;
mod processes;
mod protocol;
mod signals;
mod streams;
mod system;
mod waiting;

pub use imports::{IMPORTS, Import};
pub use protocol::{Fault, Order, ProgramRunner, Report, Step, Store};

use crate::kernel::{ProcessOs, Started};
use descriptors::Descriptors;
use locks::RangeLocks;
use memory::Instance;
use processes::Child;
use signals::Signals;
use std::cell::RefCell;
use std::rc::Rc;
use tellin_os::{Disposition, Errno, Os, STDERR, Signal};

/// What the programs of one machine share.
#[derive(Clone)]
pub(crate) struct Hosting {
    runner: Rc<dyn ProgramRunner>,
    locks: Rc<RefCell<RangeLocks>>,
}

impl Hosting {
    pub fn new(runner: Rc<dyn ProgramRunner>) -> Self {
        Self {
            runner,
            locks: Rc::default(),
        }
    }
}

struct Process {
    own: Rc<ProcessOs>,
    /// While there is one, calls act on it.
    child: Option<Child>,
    started: Started,
    instance: Instance,
    descriptors: Descriptors,
    signals: Signals,
    locks: Rc<RefCell<RangeLocks>>,
    /// Why the last call failed, if its number does not tell all.
    last_error: Option<Errno>,
    exit_status: Option<i32>,
}

pub(crate) async fn run(hosting: Hosting, module: u32, started: Started, os: Rc<ProcessOs>) -> i32 {
    let name = String::from_utf8_lossy(&started.name).into_owned();
    os.note_departure(&format!("it ran the sandbox's {name}, not the real one"));
    let mut process = Process {
        instance: Instance::new(hosting.runner, os.pid()),
        own: os,
        child: None,
        started,
        descriptors: Descriptors::default(),
        signals: Signals::default(),
        locks: hosting.locks,
        last_error: None,
        exit_status: None,
    };
    let ending = match process.preopen() {
        Ok(()) => process.serve(module).await,
        Err(error) => Err(Fault::Unstartable(error.to_string())),
    };
    process.finish(&name, ending).await
}

impl Process {
    fn os(&self) -> &dyn Os {
        &**self.subject()
    }

    /// The process that calls act on.
    fn subject(&self) -> &Rc<ProcessOs> {
        self.child.as_ref().map_or(&self.own, |child| &child.os)
    }

    /// Answers the program's calls until it ends.
    async fn serve(&mut self, module: u32) -> Result<i32, Fault> {
        let mut step = Step::Start { module };
        loop {
            step = match self.instance.take_step(step) {
                Report::Called { import, args } => {
                    let result = self.dispatch(import, &args).await;
                    if let Some(status) = self.exit_status {
                        return Ok(status);
                    }
                    self.last_error = result.err();
                    Step::Return(result.map_or_else(errors::number, |()| 0))
                }
                Report::Returned => return Ok(0),
                Report::Failed(fault) => return Err(fault),
                Report::Paused | Report::Bytes(_) | Report::Ended { .. } => Step::Run,
            };
            self.ring_alarm();
            <dyn Os>::yield_now(&*self.own).await;
            self.flag_caught_signals();
        }
    }

    async fn finish(mut self, name: &str, ending: Result<i32, Fault>) -> i32 {
        self.drop_child();
        // Many programs say only that an allocation failed, or nothing at all.
        let refusal = self.instance.end().filter(|_| ending != Ok(0));
        let (cause, signal) = match ending {
            Ok(status) => {
                self.complain(name, refusal).await;
                return status;
            }
            Err(Fault::Unstartable(cause)) => {
                self.complain(name, refusal.or(Some(cause))).await;
                return 126;
            }
            Err(Fault::Aborted(cause)) => (cause, Signal::parse(b"ABRT")),
            Err(Fault::Strayed(cause)) => (cause, Signal::parse(b"SEGV")),
            Err(Fault::Evicted(cause)) => (cause, None),
        };
        self.complain(name, refusal.or(Some(cause))).await;
        let (os, signal) = (self.os(), signal.unwrap_or(Signal::KILL));
        let _ = os.set_disposition(signal, Disposition::Default);
        let _ = os.signal(os.pid(), signal).await;
        128 + signal.number()
    }

    async fn complain(&self, name: &str, cause: Option<String>) {
        if let Some(cause) = cause {
            let line = format!("{name}: {cause}\n");
            let _ = self.os().write_all(STDERR, line.as_bytes()).await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.drop_child();
        self.locks.borrow_mut().release_all(self.own.pid());
    }
}
