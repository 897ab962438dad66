//! How a host makes a shell, and runs a command line in it.

use crate::call::Call;
use crate::extensions::EXTENSIONS;
use crate::inspect::{check, explain};
use crate::smart;
use bstr::ByteSlice;
use std::borrow::Cow;
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Invocation, Os, STDERR, Task};
use tellin_shell::{Shell, Startup};

/// As the first argument, these are never the name of a script.
const SUBCOMMANDS: [&str; 3] = ["bash-smart", "expand", "read-file"];

/// A shell with the added commands.
pub fn new_shell(os: Rc<dyn Os>, env: &[CString]) -> Shell {
    let mut shell = Shell::new(os, env, EXTENSIONS);
    shell.divert_jobs(crate::caller::divert_job);
    shell
}

/// Whether a command line, which starts with the shell's name, runs a subcommand.
pub fn is_subcommand(args: &[Vec<u8>]) -> bool {
    args.get(1)
        .is_some_and(|first| SUBCOMMANDS.iter().any(|name| name.as_bytes() == first))
}

/// Runs a subcommand, or else a command line of bash's, and gives the status to exit with.
pub async fn run_main(shell: &mut Shell, args: &[Vec<u8>]) -> i32 {
    let name = crate::own_name(args.first().map_or(&[], Vec::as_slice));
    let args = &match args {
        [program, flag, rest @ ..] if flag == b"--agent" => {
            for setting in crate::environment(name) {
                let (name, value) = setting.to_bytes().split_once_str("=").unwrap_or_default();
                shell.export(name, value);
            }
            Cow::Owned([std::slice::from_ref(program), rest].concat())
        }
        _ => Cow::Borrowed(args),
    };
    if is_subcommand(args)
        || args
            .get(1)
            .is_some_and(|first| first == b"--explain" || first == b"--check")
    {
        let mut call = Call::new(
            shell,
            &Vec::from_iter(args[1..].iter().map(|arg| arg[..].into())),
        );
        call.shell_name = if name == "tellin" {
            call.shell_name
        } else {
            name
        };
        shell.set_name(name.as_bytes());
        let outcome = match &args[1][..] {
            b"bash-smart" => Box::pin(smart::run(shell, &call)).await,
            b"--explain" => Box::pin(explain::run(shell, &call)).await,
            b"--check" => Box::pin(check::run(shell, &call)).await,
            b"expand" => Box::pin(smart::pages::expand(&call)).await,
            _ => Box::pin(smart::pages::read_file(&call)).await,
        };
        return call.conclude(outcome).await;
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
