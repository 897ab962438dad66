//! A shell that runs once.

use super::{attach, complete, detach, new_shell, to_json};
use crate::Options;
use crate::streams::FarEnds;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use tellin_agent::Exported;
use tellin_native_os::SharedNote;
use tellin_shell::{Hooks, Shell};

/// Makes this process the shell, for a run that needs no supervisor.
pub fn run_directly(args: &[Vec<u8>], added: &[CString], hooks: Option<Rc<dyn Hooks>>) -> i32 {
    // The process is about to end, so freeing the shell would be wasted time.
    let mut shell = ManuallyDrop::new(new_shell(added));
    if let Some(hooks) = hooks {
        shell.set_hooks(hooks);
    }
    complete(tellin_agent::run_main(&mut shell, args))
}

/// Leaves the supervisor the directory and the environment. It learns the status by itself.
struct Reporter {
    note: Rc<SharedNote>,
    exported: Exported,
}

impl Hooks for Reporter {
    fn replacing(&self, shell: &Shell) {
        self.note
            .write(&to_json(&self.exported.clone().ending(shell, 0, true)));
    }
}

pub fn run(options: &Options, note: Rc<SharedNote>, args: &[Vec<u8>], streams: FarEnds) -> i32 {
    if attach(streams).is_err() {
        return 1;
    }
    let mut shell = ManuallyDrop::new(new_shell(&options.env));
    if options.agent.is_some() {
        detach();
        if options.captured {
            tellin_agent::mark_output(&mut shell);
        }
    }
    let reporter = Rc::new(Reporter {
        note,
        exported: Exported::of(&shell),
    });
    shell.set_hooks(reporter.clone());
    shell.report_termination();
    let status = complete(tellin_agent::run_main(&mut shell, args));
    reporter.replacing(&shell);
    status
}
