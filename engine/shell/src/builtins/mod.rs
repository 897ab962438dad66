//! Bash's builtins.

mod aliases;
mod bind;
mod completion;
mod control;
mod declare;
mod directories;
mod fields;
mod flags;
mod getopts;
mod help;
mod history;
mod jobs;
mod limits;
mod lookup;
mod mapfile;
mod printf;
mod read;
mod settings;
mod signals;
mod table;
mod test;
mod unset;
mod wait;

pub use table::BUILTINS;

use crate::Shell;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::Str;
use tellin_os::{Invocation, Task};

/// The builtins that systems also have as programs.
pub const PROGRAM_NAMES: [&str; 6] = ["[", "echo", "kill", "printf", "pwd", "test"];

/// Runs the one of [`PROGRAM_NAMES`] that the invocation names.
pub fn program(invocation: Invocation) -> Task<'static, i32> {
    Box::pin(async move {
        let mut shell = Box::new(Shell::new(invocation.os, &invocation.env, &[]));
        shell.role.program = true;
        shell.functions = Default::default();
        let mut words: Vec<Str> = invocation.args.into_iter().map(Str::from).collect();
        if let Some(name) = words.first_mut() {
            *name = name
                .rsplit(|&byte| byte == b'/')
                .next()
                .unwrap_or_default()
                .into();
            shell.options.set(Opt::PHYSICAL, true);
        }
        shell.run_command(&words).await.unwrap_or_else(Flow::status)
    })
}

/// Runs `action` on every item. The status is 1 if any of them failed.
fn for_each<T>(
    items: impl IntoIterator<Item = T>,
    mut action: impl FnMut(T) -> Result<()>,
) -> Result<i32> {
    let mut outcome = Ok(0);
    for item in items {
        match action(item) {
            Ok(()) => {}
            Err(flow @ (Flow::Failed | Flow::Misused)) => outcome = Err(flow),
            Err(flow) => return Err(flow),
        }
    }
    outcome
}
