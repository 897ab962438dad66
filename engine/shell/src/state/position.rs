//! Where in its script the shell is.

use crate::values::Str;
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_syntax::tree;

#[derive(Clone, Default)]
pub struct Position {
    pub line: u32,
    pub command: Option<Rc<tree::Command>>,
    /// The text of the innermost `eval`. It stands for a command that runs with no tree.
    pub evaluated: Str,
    /// The builtin that is running, for messages.
    pub builtin: &'static str,
}

impl Position {
    /// `BASH_COMMAND`.
    pub fn command_text(&self) -> Vec<u8> {
        match &self.command {
            Some(command) => heading(command),
            None => tellin_syntax::printer::script(&self.evaluated),
        }
    }

    pub fn builtin_prefix(&self) -> String {
        if self.builtin.is_empty() {
            String::new()
        } else {
            format!("{}: ", self.builtin)
        }
    }
}

/// A command without the body of a loop or `case`.
pub fn heading(command: &tree::Command) -> Vec<u8> {
    let text = tellin_syntax::printer::command(command);
    match command.kind {
        tree::CommandKind::For { .. }
        | tree::CommandKind::ArithmeticFor { .. }
        | tree::CommandKind::Case { .. } => text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_with(|last| last == ';')
            .to_vec(),
        _ => text,
    }
}

/// How many of each construct the running command is within.
#[derive(Clone, Default)]
pub struct Nesting {
    pub functions: u32,
    pub loops: u32,
    pub subshells: u32,
    /// `eval`, `source` and traps.
    pub scripts: u32,
    /// How often `set -x` repeats the start of its prefix, less one.
    pub trace: u32,
    /// Within a condition, where `set -e` does not apply.
    pub unchecked: bool,
}
