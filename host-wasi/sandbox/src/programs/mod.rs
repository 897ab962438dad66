//! The runner's side of WebAssembly programs: it holds their instances, and does with them as the guest says.
//!
//! A program's imports all lead to the guest, which is trusted no more than the program. So nothing here knows what a
//! call means, and neither can get from it more than the other's bytes.

mod cache;
mod compiler;
mod instance;
mod loading;

pub use compiler::advance_epoch;
pub use loading::compile_installed;

use crate::memory::Budget;
use instance::Instance;
use loading::{Loading, Source};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tellin_machine::Modules;
use tellin_machine::wasi::{Fault, Order, Report, Step};

/// How long one step waits for a module. Other processes then have their turn, as they would beside a busy program.
const WAIT_FOR_MODULE: Duration = Duration::from_millis(2);

enum Process {
    Awaiting(Arc<Loading>),
    Running(Instance),
    Failed(Fault, Option<String>),
}

pub struct Programs {
    budget: Arc<Budget>,
    /// Each with its module, once that has been asked for.
    sources: Vec<(Source, Option<Arc<Loading>>)>,
    processes: BTreeMap<i32, Process>,
    most_processes: usize,
}

impl Programs {
    pub fn new(budget: Arc<Budget>, most_processes: u32) -> Self {
        Self {
            budget,
            sources: Vec::new(),
            processes: BTreeMap::new(),
            most_processes: most_processes as usize,
        }
    }

    pub fn end_all(&mut self) {
        self.processes.clear();
    }

    /// Ends the largest programs until the session is within its memory.
    pub fn make_room(&mut self) {
        while self.budget.is_exceeded() {
            let size = |process: &&mut Process| match process {
                Process::Running(instance) => instance.size(),
                _ => 0,
            };
            match self.processes.values_mut().max_by_key(size) {
                Some(largest @ Process::Running(_)) => {
                    *largest = Process::Failed(Fault::Evicted(self.budget.complaint()), None);
                }
                _ => return,
            }
        }
    }

    pub fn answer(&mut self, encoded: &[u8]) -> Report {
        let refusal = |why: &str| Report::Failed(Fault::Unstartable(why.into()));
        let Ok(order) = postcard::from_bytes::<Order>(encoded) else {
            return refusal("the machine's order cannot be read");
        };
        match order.step {
            Step::End => return self.end(order.process),
            Step::Start { .. } if self.processes.len() > self.most_processes => {
                return refusal("there are too many processes");
            }
            Step::Start { module } => {
                let Some((source, loading)) = self.sources.get_mut(module as usize) else {
                    return refusal("no such program is installed");
                };
                loading.take_if(|loading| loading.has_failed());
                let loading = loading.get_or_insert_with(|| source.start_loading());
                self.processes
                    .insert(order.process, Process::Awaiting(loading.clone()));
            }
            _ => {}
        }
        match self.processes.get_mut(&order.process) {
            Some(process) => process.obey(order, &self.budget),
            None => refusal("it was never started"),
        }
    }

    fn end(&mut self, process: i32) -> Report {
        let refusal = match self.processes.remove(&process) {
            Some(Process::Running(instance)) => instance.refusal(),
            Some(Process::Failed(_, refusal)) => refusal,
            _ => None,
        };
        Report::Ended { refusal }
    }

    fn add(&mut self, source: Source, loading: Option<Arc<Loading>>) -> u32 {
        self.sources.push((source, loading));
        self.sources.len() as u32 - 1
    }
}

impl Process {
    fn obey(&mut self, order: Order, budget: &Arc<Budget>) -> Report {
        match self {
            Self::Failed(fault, _) => Report::Failed(fault.clone()),
            Self::Awaiting(loading) => {
                let Some(loaded) = loading.wait(WAIT_FOR_MODULE) else {
                    return Report::Paused;
                };
                *self = loaded
                    .and_then(|module| Instance::new(module, budget.clone()))
                    .map_or_else(
                        |cause| Self::Failed(Fault::Unstartable(cause), None),
                        Self::Running,
                    );
                self.obey(order, budget)
            }
            Self::Running(instance) => {
                let report = instance.obey(order);
                if let Report::Failed(fault) = &report {
                    *self = Self::Failed(fault.clone(), instance.refusal());
                }
                report
            }
        }
    }
}

impl Modules for Programs {
    fn load(&mut self, file: &Path) -> Result<u32, String> {
        let source = Source::named(file);
        let loading = source.start_loading();
        loop {
            if let Some(loaded) = loading.wait(Duration::from_secs(3600)) {
                return loaded.map(|_| self.add(source, Some(loading)));
            }
        }
    }

    fn note_installed(&mut self, file: &Path) -> u32 {
        self.add(Source::installed(file), None)
    }
}
