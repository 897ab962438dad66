//! Turns the parser's tree into instructions and classified words.

mod assignment;
mod commands;
mod parameter;
mod shortcut;
mod simple;
mod words;

pub use words::Tildes;

use crate::code::{Arm, BuiltinIndex, Check, Code, Instruction, Label, Op};
use crate::options::Options;
use crate::variables::Symbols;
use std::rc::Rc;
use tellin_syntax::{Dialect, tree};

/// What the compiler needs to know of the shell.
pub trait Surroundings: Dialect {
    fn symbols(&self) -> &Symbols;
    fn options(&self) -> Options;
    fn builtin_index(&self, name: &[u8]) -> Option<BuiltinIndex>;
    /// Whether substitutions are to stay as they are written.
    fn previews(&self) -> bool;
}

pub struct Compiler<'a> {
    shell: &'a dyn Surroundings,
    code: Code,
    line: u32,
    checked: bool,
    is_in_loop: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(shell: &'a dyn Surroundings, line: u32) -> Self {
        Self {
            shell,
            code: Code::default(),
            line,
            checked: true,
            is_in_loop: false,
        }
    }

    pub fn script(&self, list: &tree::List) -> Rc<Code> {
        self.apart(|compiler| compiler.list(list))
    }

    pub fn function(&self, body: &Rc<tree::Command>) -> Rc<Code> {
        self.apart(|compiler| compiler.command(body))
    }

    /// `check` is that of the arm's instruction.
    pub fn arm<'code>(&self, arm: &'code Arm, check: Check) -> &'code Rc<Code> {
        arm.code.get_or_init(|| {
            self.apart(|compiler| {
                compiler.checked = check == Check::Applies;
                if let tree::CommandKind::Case { arms, .. } = &arm.case.kind {
                    compiler.list(&arms[arm.index].body);
                }
            })
        })
    }

    /// A simple command, without its redirections.
    pub fn bare(&self, assignments: &[tree::Word], words: &[tree::Word]) -> Rc<Code> {
        self.apart(|compiler| {
            let op = compiler.simple(assignments, words, &[]);
            compiler.emit(op);
        })
    }

    /// Code of one instruction, which has no source.
    pub fn lone(&self, op: Op) -> Rc<Code> {
        self.apart(|compiler| _ = compiler.emit(op))
    }

    /// Compiles code that runs on its own, such as the body of a subshell.
    fn apart(&self, compile: impl FnOnce(&mut Self)) -> Rc<Code> {
        let mut inner = Self::new(self.shell, self.line);
        compile(&mut inner);
        inner.follow_jumps();
        Rc::new(inner.code)
    }

    /// Fills in [`Instruction::after`]. These jumps all lead forwards, so one pass from the end finds where each ends.
    fn follow_jumps(&mut self) {
        let instructions = &mut self.code.instructions;
        for index in (0..instructions.len()).rev() {
            let targets = match instructions[index].op {
                Op::Jump(target) => [target, target],
                Op::JumpIfSucceeded(target) => [target, index + 1],
                Op::JumpIfFailed(target) => [index + 1, target],
                _ => [index + 1; 2],
            };
            instructions[index].after =
                [0, 1].map(|status| match instructions.get(targets[status]) {
                    Some(
                        jump @ Instruction {
                            op: Op::Jump(_) | Op::JumpIfSucceeded(_) | Op::JumpIfFailed(_),
                            ..
                        },
                    ) => jump.after[status],
                    _ => targets[status] as u32,
                });
        }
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
            after: [0; 2],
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
