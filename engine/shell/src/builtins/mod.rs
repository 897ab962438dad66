//! Bash's builtins.

mod aliases;
mod bind;
mod completion;
mod control;
mod declare;
mod directories;
mod flags;
mod getopts;
mod help;
mod history;
mod jobs;
mod limits;
mod lookup;
mod printf;
mod read;
mod settings;
mod signals;
mod table;
mod test;
mod unset;

pub use completion::{Specification, Specifications};
pub use read::read;

use crate::Shell;
use crate::flow::{Flow, Result};
use crate::values::Str;
use table::BUILTINS;
use tellin_os::{Invocation, Task};

pub struct Builtin {
    pub name: &'static str,
    pub entry: Entry,
    pub traits: Traits,
    /// What follows the name.
    usage: &'static str,
    summary: &'static str,
}

/// Each gets its name, then its arguments.
pub enum Entry {
    Now(fn(&mut Shell, &[Str]) -> Result<i32>),
    /// It may have to wait.
    Later(for<'a> fn(&'a mut Shell, &'a [Str]) -> Task<'a, Result<i32>>),
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Traits: u8 {
        /// As POSIX has it.
        const SPECIAL = 1;
        /// It changes nothing about the process, and nothing about what commands mean.
        const CONTAINED = 1 << 1;
        const PRINTS = 1 << 2;
        const BLOCKS = 1 << 3;
        /// All that it does is print, and it reads nothing.
        const BRIEF = 1 << 4;
        /// It is contained but for the working directory.
        const MOVES = 1 << 5;
    }
}

impl Builtin {
    pub fn is_special(&self) -> bool {
        self.traits.contains(Traits::SPECIAL)
    }
}

pub fn find(name: &[u8]) -> Option<&'static Builtin> {
    BUILTINS
        .binary_search_by(|builtin| builtin.name.as_bytes().cmp(name))
        .ok()
        .map(|at| &BUILTINS[at])
}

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
            shell.options.set(crate::options::Opt::PHYSICAL, true);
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
