//! How a host makes a shell, and runs a command line in it.

use crate::call::{Call, find_program};
use crate::command::AddedCommand;
use crate::diversion::divert_job;
use crate::extensions::{EXTENSIONS, INSPECTIONS, SUBCOMMANDS, stand_in};
use crate::mode::{environment, own_name};
use bstr::ByteSlice;
use std::borrow::Cow;
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Invocation, Os, STDERR, Task};
use tellin_shell::{Preview, Shell, Startup};

/// A shell with the added commands.
pub fn new_shell(os: Rc<dyn Os>, env: &[CString]) -> Shell {
    let mut shell = Shell::new(os, env, EXTENSIONS);
    shell.divert_jobs(divert_job);
    shell.stand_in_for_programs(stand_in);
    shell
}

/// Whether a command line, which starts with the shell's name, runs a subcommand.
pub fn is_subcommand(args: &[Vec<u8>]) -> bool {
    args.get(1).is_some_and(|first| {
        SUBCOMMANDS
            .iter()
            .any(|command| command.name.as_bytes() == first)
    })
}

/// A word for any shell that runs `program` in any directory.
fn from_anywhere(shell: &Shell, program: &[u8]) -> String {
    if program.starts_with(b"/") || !program.contains(&b'/') {
        return Preview::show(program);
    }
    Preview::show(
        &[
            shell.cwd(),
            b"/",
            program.strip_prefix(b"./").unwrap_or(program),
        ]
        .concat(),
    )
}

/// Runs a subcommand, or else a command line of bash's, and gives the status to exit with.
pub async fn run_main(shell: &mut Shell, args: &[Vec<u8>]) -> i32 {
    let name = own_name(args.first().map_or(&[], Vec::as_slice));
    let args = &match args {
        [program, flag, rest @ ..] if flag == b"--agent" => {
            for setting in environment(name) {
                let (name, value) = setting.to_bytes().split_once_str("=").unwrap_or_default();
                shell.export(name, value);
            }
            Cow::Owned([std::slice::from_ref(program), rest].concat())
        }
        _ => Cow::Borrowed(args),
    };
    let is_named = |command: &&AddedCommand| {
        args.get(1)
            .is_some_and(|first| first == command.name.as_bytes())
    };
    if let Some(command) = SUBCOMMANDS.iter().chain(INSPECTIONS).find(is_named) {
        let mut call = Call::new(shell, command.name);
        if name != "tellin" {
            call.shell_name = name;
        }
        if find_program(shell, call.shell_name.as_bytes()).is_none() {
            call.started_as = Some(from_anywhere(shell, &args[0]));
        }
        shell.set_name(name.as_bytes());
        let words = Vec::from_iter(args[2..].iter().map(|arg| arg[..].into()));
        return Box::pin(command.run(shell, call, &words)).await;
    }
    match Startup::parse(args) {
        Ok(startup) => shell.run_main(startup).await,
        Err(message) => {
            let _ = shell
                .os()
                .write_all(STDERR, format!("{name}: {message}\n").as_bytes())
                .await;
            2
        }
    }
}

/// The shell as a program, for a host that has no binary of it.
pub fn program(Invocation { os, args, env }: Invocation) -> Task<'static, i32> {
    Box::pin(async move { run_main(&mut Box::new(new_shell(os, &env)), &args).await })
}
