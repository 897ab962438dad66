//! What holds a machine, and passes calls to it.

use crate::protocol::{Answer, Call, Config};
use crate::{Clock, Machine, Modules, OutputQueue, Written};
use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use tellin_vfs::{Backend, MountMode};

/// Holds a machine: in this process, or inside a WebAssembly runtime.
pub trait Runner {
    fn call(&mut self, call: Call) -> Answer;
    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer;
    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()>;
    fn take_output(&mut self) -> Option<Written>;
    /// If it can run WebAssembly programs.
    fn modules(&mut self) -> Option<&mut dyn Modules> {
        None
    }
}

/// Runs a machine on the caller's own thread and heap.
pub struct InProcess {
    machine: Machine,
    output: Rc<RefCell<OutputQueue>>,
}

impl InProcess {
    pub(crate) fn open(
        config: Config,
        snapshot: Option<Vec<u8>>,
        clock: Rc<dyn Clock>,
    ) -> Result<Self, String> {
        let output = Rc::<RefCell<OutputQueue>>::default();
        let mut saved = snapshot.as_deref();
        let saved = saved.as_mut().map(|bytes| bytes as &mut dyn io::Read);
        Ok(Self {
            machine: Machine::new(config, saved, clock, output.clone())?,
            output,
        })
    }

    pub(crate) fn duplicate(&self) -> Self {
        let output = Rc::<RefCell<OutputQueue>>::default();
        Self {
            machine: self.machine.duplicate(output.clone()),
            output,
        }
    }
}

impl Runner for InProcess {
    fn call(&mut self, call: Call) -> Answer {
        self.machine.call(call)
    }

    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        self.machine.mount(point, backend, mode)
    }

    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()> {
        self.machine.snapshot(output)
    }

    fn take_output(&mut self) -> Option<Written> {
        self.output.borrow_mut().pop()
    }
}
