//! What is in `/usr/bin`: the utilities, the builtins that are programs too, and the shell itself.

use crate::kernel::{Loader, Programs};
use crate::proxy::{self, Mailbox};
use crate::wasi;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use tellin_os::{Invocation, Program, STDERR};
use tellin_tools::TOOLS;

const SHELLS: [(&str, Program); 3] = [
    ("bash", tellin_agent::program),
    ("sh", sh),
    ("tellin", tellin_agent::program),
];

/// Its `echo` reads backslashes, as that of `sh` does on Debian and on macOS.
fn sh(mut call: Invocation) -> tellin_os::Task<'static, i32> {
    let at = call.args.len().min(1);
    call.args
        .splice(at..at, [b"-O".to_vec(), b"xpg_echo".to_vec()]);
    tellin_agent::program(call)
}

/// Those that are not among the utilities. [`loader`] starts `curl` and `wget` itself, with a way to the runner.
fn others() -> impl Iterator<Item = (&'static str, &'static str, Program)> {
    let shells = SHELLS
        .into_iter()
        .map(|(name, program)| (name, "Start a nested shell.", program));
    let builtin = |name| {
        (
            name,
            "The same as the builtin.",
            tellin_shell::program as Program,
        )
    };
    let git = ("git", tellin_git::SUMMARY, tellin_git::program as Program);
    shells
        .chain(tellin_shell::PROGRAM_NAMES.map(builtin))
        .chain([git])
        .chain(tellin_http::PROGRAMS.map(|(name, summary, _)| (name, summary, unknown as Program)))
}

fn find(name: &[u8]) -> Option<(usize, Program)> {
    match TOOLS.binary_search_by(|tool| tool.name.as_bytes().cmp(name)) {
        Ok(index) => Some((index, TOOLS[index].program)),
        Err(_) => (TOOLS.len()..)
            .zip(others())
            .find_map(|(index, other)| (other.0.as_bytes() == name).then_some((index, other.2))),
    }
}

pub fn built_in() -> Programs {
    Programs {
        built_in: || {
            let tools = TOOLS.iter().map(|tool| (tool.name, tool.summary));
            Box::new(
                others()
                    .map(|(name, summary, _)| (name, summary))
                    .chain(tools),
            )
        },
        position: |name| find(name).map(|(index, _)| index),
        registered: RefCell::default(),
        hosting: OnceCell::new(),
        is_sandbox: false.into(),
        out_of_reach: RefCell::default(),
    }
}

pub fn loader(programs: Rc<Programs>, mailbox: Rc<RefCell<Mailbox>>) -> Loader {
    Box::new(move |started, os| {
        if let Some(module) = programs.module_of(&started.name)
            && let Some(hosting) = programs.hosting.get()
        {
            return Box::pin(wasi::run(hosting.clone(), module, started, os));
        }
        if programs.registered_position(&started.name).is_some() {
            let work = os.work();
            return Box::pin(proxy::run(started, os, mailbox.clone(), work));
        }
        let program = find(&started.name).map_or(unknown as Program, |(_, program)| program);
        let mut clients = tellin_http::PROGRAMS.into_iter();
        let client = clients.find(|(name, ..)| name.as_bytes() == started.name);
        let call = Invocation {
            os,
            args: started.args,
            env: started.env,
        };
        match client {
            Some((.., client)) => {
                let open = crate::http::opener(mailbox.clone(), call.os.pid());
                client(call, open)
            }
            None => program(call),
        }
    })
}

/// A snapshot can hold a copy of a command that is not registered here.
fn unknown(call: Invocation) -> tellin_os::Task<'static, i32> {
    Box::pin(async move {
        let name = call.args.first().map_or(&[][..], Vec::as_slice);
        call.os.note_missing(name);
        let _ = call
            .os
            .write_all(
                STDERR,
                &[name, b": this machine has no such program\n"].concat(),
            )
            .await;
        127
    })
}
