//! The guest's own machine, with its output and its checkpoints sent to the runner.

use crate::programs::RemotePrograms;
use crate::wasi::{self, Descriptor, Runtime};
use std::cell::{Cell, RefCell};
use std::io::{self, BufReader, Read};
use std::rc::Rc;
use tellin_machine::protocol::{Answer, Call, Config, Event, FileOperation, OverlayOperation};
use tellin_machine::vfs::{Backend, MountMode};
use tellin_machine::wire::{AUTHOR, STORAGE, Stored};
use tellin_machine::{Console, Machine, OutputQueue, Runner, Stream, Written};
use tellin_session::{Script, WorkId};

/// Sends output to the runner at once, since the guest may never return from this call.
struct Tee {
    author: Cell<Option<WorkId>>,
    /// For a driver in the guest.
    copy: Option<RefCell<OutputQueue>>,
}

impl Console for Tee {
    fn write(&self, work: WorkId, stream: Stream, bytes: &[u8]) -> bool {
        if self.author.replace(Some(work)) != Some(work) {
            wasi::write_all(AUTHOR, &work.to_le_bytes());
        }
        self.copy.iter().all(|copy| copy.write(work, stream, bytes))
            && Runtime.write(work, stream, bytes)
    }
}

pub struct Local {
    pub machine: Machine,
    console: Rc<Tee>,
    /// Whether another work can follow, so that a checkpoint is of any use.
    is_persistent: bool,
    is_worth_keeping: bool,
}

impl Local {
    pub fn open(config: Config, restore: bool, keeps_output: bool) -> Result<Self, String> {
        let console = Rc::new(Tee {
            author: Cell::new(None),
            copy: keeps_output.then(RefCell::default),
        });
        let mut storage = restore.then(|| BufReader::new(Descriptor(STORAGE)));
        let snapshot = storage.as_mut().map(|storage| storage as &mut dyn Read);
        let machine = Machine::new(config, snapshot, Rc::new(Runtime), console.clone())?;
        machine.run_programs_on(Rc::new(RemotePrograms));
        Ok(Self {
            machine,
            console,
            is_persistent: true,
            is_worth_keeping: false,
        })
    }

    /// For a change that was made without a call.
    pub fn note_change(&mut self) {
        self.is_worth_keeping = true;
    }

    pub fn needs_checkpoint(&self) -> bool {
        self.is_worth_keeping && self.is_persistent && !self.machine.is_working()
    }

    pub fn checkpoint(&mut self) -> Result<Stored, String> {
        self.is_worth_keeping = false;
        let stored = self.machine.checkpoint(&mut Descriptor(STORAGE));
        stored.map_err(|error| error.to_string())
    }
}

impl Runner for Local {
    fn call(&mut self, call: Call) -> Answer {
        use FileOperation::{List, Metadata, Read};
        self.is_worth_keeping |= match &call {
            Call::File { operation, .. } => !matches!(operation, Read | List | Metadata),
            Call::Overlay { operation, .. } => !matches!(
                operation,
                OverlayOperation::Take { .. } | OverlayOperation::Read { .. }
            ),
            Call::Survey => true,
            _ => false,
        };
        if let Call::Start(_, work) = &call {
            self.is_persistent = !matches!(work.script, Script::Main { .. });
        }
        let answer = self.machine.call(call);
        self.is_worth_keeping |= matches!(answer, Answer::Event(Event::Ended { .. }));
        answer
    }

    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        self.machine.mount(point, backend, mode)
    }

    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()> {
        self.machine.snapshot(output)
    }

    fn take_output(&mut self) -> Option<Written> {
        self.console.copy.as_ref()?.borrow_mut().pop()
    }
}
