//! The native host as a [`Session`], and the native shell without one.

use crate::session::{Session, Setup};
use crate::terminal;
use std::ffi::CString;
use std::rc::Rc;
use tellin_native::{Options, Supervisor};
use tellin_native_os::NativeOs;
use tellin_os::{Os, Watch};
use tellin_session::Host;
use tellin_shell::Hooks;

pub fn open(setup: Setup) -> Result<Box<dyn Session>, String> {
    Ok(Box::new(Supervisor::new(Options {
        env: setup.env,
        agent: setup.agent,
        captured: setup.captured,
    })?))
}

/// Makes this process the shell, with the line editor if it prompts.
pub fn run_directly(args: &[Vec<u8>], added: &[CString]) -> i32 {
    let editor = terminal::prompts(args)
        .then(|| Rc::new(terminal::native::Terminal::default()) as Rc<dyn Hooks>);
    tellin_native::run_directly(args, added, editor)
}

impl Session for Supervisor {
    fn host(&mut self) -> &mut dyn Host {
        self
    }

    fn watches(&self) -> Vec<Watch> {
        Supervisor::watches(self)
    }

    fn describe(&self) -> String {
        format!(
            "Commands run on the user's own {} machine, with its files, programs and network, starting in {}. \
             `git-status` and `ports` give tables for where, select, sort-by and `to json`.",
            NativeOs.system().name,
            self.cwd()
        )
    }

    fn close(self: Box<Self>) -> Result<(), String> {
        self.shut_down();
        Ok(())
    }
}
