//! Turns the parser's tree into instructions and classified words.

mod code;
mod commands;
mod word;
mod words;

pub use code::*;
pub use word::*;
pub use words::Tildes;

use crate::Shell;
use std::rc::Rc;
use tellin_syntax::tree;

pub struct Compiler<'a> {
    shell: &'a Shell,
    code: Code,
    line: u32,
    checked: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(shell: &'a Shell) -> Self {
        Self {
            shell,
            code: Code::default(),
            line: shell.line,
            checked: true,
        }
    }

    pub fn script(shell: &'a Shell, list: &tree::List) -> Rc<Code> {
        Self::new(shell).apart(|compiler| compiler.list(list))
    }

    pub fn function(shell: &'a Shell, body: &Rc<tree::Command>) -> Rc<Code> {
        Self::new(shell).apart(|compiler| compiler.command(body))
    }

    /// A simple command, without its redirections.
    pub fn bare(shell: &'a Shell, assignments: &[tree::Word], words: &[tree::Word]) -> Rc<Code> {
        Self::new(shell).apart(|compiler| {
            let op = compiler.simple(assignments, words, &[]);
            compiler.emit(op);
        })
    }

    /// Compiles code that runs on its own, such as the body of a subshell.
    fn apart(&self, compile: impl FnOnce(&mut Self)) -> Rc<Code> {
        let mut inner = Self {
            line: self.line,
            ..Self::new(self.shell)
        };
        compile(&mut inner);
        Rc::new(inner.code)
    }

    fn here(&self) -> Label {
        self.code.instructions.len()
    }

    fn emit(&mut self, op: Op) -> Label {
        self.code.instructions.push(Instruction {
            waits: op.waits(),
            op,
            line: self.line,
            check: if self.checked {
                Check::Applies
            } else {
                Check::Condition
            },
            source: None,
        });
        self.here() - 1
    }

    fn emit_for(&mut self, command: &Rc<tree::Command>, op: Op) -> Label {
        self.line = command.line;
        let at = self.emit(op);
        self.code.instructions[at].source = Some(command.clone());
        at
    }

    /// Makes the forward jump of the instruction at `from` lead here.
    fn land(&mut self, from: Label) {
        let here = self.here();
        if let Op::Jump(target)
        | Op::JumpIfSucceeded(target)
        | Op::JumpIfFailed(target)
        | Op::Case { end: target, .. }
        | Op::Loop { end: target, .. }
        | Op::Redirect { end: target, .. }
        | Op::Items { end: target, .. }
        | Op::NextItem { end: target, .. }
        | Op::NextChoice { end: target, .. }
        | Op::Clause { end: target, .. }
        | Op::Match {
            otherwise: target, ..
        } = &mut self.code.instructions[from].op
        {
            *target = here;
        }
    }

    fn unchecked_if(&mut self, unchecked: bool, compile: impl FnOnce(&mut Self)) {
        let was_checked = self.checked;
        self.checked &= !unchecked;
        compile(self);
        self.checked = was_checked;
    }
}
