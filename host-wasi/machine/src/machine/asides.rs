//! Scripts that run in a copy of the session's shell, with their output held for their caller.

use super::Machine;
use crate::Stream;
use crate::kernel::{FIRST_ASIDE, Object, WorkId};
use crate::protocol::Step;
use std::cell::Cell;
use std::rc::Rc;
use tellin_os::{Pid, Signal};

pub struct Aside {
    pid: Pid,
    status: Rc<Cell<i32>>,
}

fn work_of(aside: u32) -> WorkId {
    FIRST_ASIDE + WorkId::from(aside)
}

impl Machine {
    pub(super) fn start_aside(&mut self, id: u32, script: Vec<u8>) -> Result<(), String> {
        let (mut kernel, work) = (self.kernel(), work_of(id));
        let pid = kernel.new_process();
        let streams = [
            kernel.null_device(),
            Object::Console(Stream::Stdout, work),
            Object::Console(Stream::Stderr, work),
        ];
        kernel
            .begin_work(pid, work, streams)
            .map_err(|error| error.to_string())?;
        kernel.held_output.insert(work, Default::default());
        drop(kernel);

        let os = self.scheduler.os(pid).map_err(|error| error.to_string())?;
        let status = Rc::new(Cell::new(128 + Signal::KILL.number()));
        let (run, result) = (self.resting.run_copy(os, script), status.clone());
        let task = async move {
            result.set(run.await);
            Some(result.get())
        };
        self.scheduler.assign(pid, Box::pin(task));
        self.asides.insert(id, Aside { pid, status });
        Ok(())
    }

    pub(super) fn stop_aside(&mut self, id: u32) {
        self.kernel().signal_work(work_of(id), Signal::KILL);
    }

    pub(super) fn finished_aside(&mut self) -> Option<Step> {
        let id = self
            .asides
            .iter()
            .find(|(_, aside)| !self.kernel().is_alive(aside.pid))
            .map(|(&id, _)| id)?;
        let status = self.asides.remove(&id)?.status.get();
        let [stdout, stderr] = self.kernel().held_output.remove(&work_of(id))?;
        Some(Step::AsideFinished {
            id,
            status,
            stdout: stdout.into(),
            stderr: stderr.into(),
        })
    }
}
