//! Subshells that need no process, because nothing in them could tell, or touch the one that they share.
//!
//! Where a survey of the code cannot promise that, a substitution may still start without one, *tentatively*. It is then
//! watched as it runs, and moves to a process before the first command that needs one, which often never comes.

use crate::code::{
    Argument, Assigned, Assignment, Code, Descriptor, Instruction, Op, Piece, Redirect, Shortcut,
    Simple, Word,
};
use crate::flow::{Flow, Result};
use crate::shell::{Resolved, Traits};
use crate::state::Event;
use crate::{Shell, report};
use std::rc::Rc;
use tellin_os::{Bookmark, STDOUT};
use tellin_syntax::tree::RedirectOperator;

/// Each level uses the stack, which a virtual process has little of.
const MAX_INLINE_DEPTH: u32 = 24;

/// Leave to run a subshell without a process.
pub(super) struct Inline {
    /// If it may change directory.
    way_back: Option<Bookmark>,
    is_tentative: bool,
}

struct Survey<'a> {
    shell: &'a Shell,
    /// Its output goes to memory. Otherwise it must print nothing, since a closed pipe would kill the parent too.
    is_captured: bool,
    /// It must end soon, since traps wait for it.
    must_be_brief: bool,
    seen: Vec<*const Code>,
    depth: u32,
    moves: bool,
}

impl<'a> Survey<'a> {
    fn new(shell: &'a Shell, is_captured: bool) -> Self {
        let must_be_brief = shell.traps.catches_signals();
        Self {
            shell,
            is_captured,
            must_be_brief,
            seen: Vec::new(),
            depth: 0,
            moves: false,
        }
    }

    fn code(&mut self, code: &Code) -> bool {
        self.depth += 1;
        let is_contained = !code.needs_process
            && self.depth < MAX_INLINE_DEPTH
            && code
                .instructions
                .iter()
                .all(|instruction| match &instruction.op {
                    Op::Simple(simple) => self.simple(simple),
                    Op::Redirect { redirects, .. } => {
                        redirects.iter().all(|redirect| self.redirect(redirect))
                    }
                    Op::Subshell(body) => self.code(body),
                    Op::Arm(arm) => self.code(self.shell.compiler().arm(arm, instruction.check)),
                    Op::Loop { .. } => !self.must_be_brief,
                    Op::Pipeline(_)
                    | Op::Background(_)
                    | Op::Coprocess(..)
                    | Op::Define(..)
                    | Op::NextChoice { .. }
                    | Op::Time(_) => false,
                    _ => true,
                });
        self.depth -= 1;
        is_contained
    }

    fn simple(&mut self, simple: &Simple) -> bool {
        let name = match simple.arguments.first() {
            _ if !simple
                .redirects
                .iter()
                .all(|redirect| self.redirect(redirect)) =>
            {
                return false;
            }
            Some(Argument::Constant(name)) => name,
            other => return other.is_none(),
        };
        match self.shell.resolve_simple(simple, name) {
            Resolved::Builtin(builtin) if builtin.name == "command" => {
                self.is_captured
                    && simple.arguments.get(1).and_then(Argument::constant) == Some(b"-v")
            }
            Resolved::Builtin(builtin) => {
                self.moves |= builtin.traits.contains(Traits::MOVES);
                builtin.traits.intersects(Traits::CONTAINED | Traits::MOVES)
                    && (self.is_captured || !builtin.traits.contains(Traits::PRINTS))
                    && !(self.must_be_brief && builtin.traits.contains(Traits::BLOCKS))
            }
            Resolved::Function(function) => {
                let code = self.shell.code_of(&function);
                if self.seen.contains(&Rc::as_ptr(code)) {
                    return !self.must_be_brief;
                }
                self.seen.push(Rc::as_ptr(code));
                self.code(code)
            }
            _ => false,
        }
    }

    /// Nothing may reach standard output by another name, since the capture stands in for it.
    fn redirect(&self, redirect: &Redirect) -> bool {
        use RedirectOperator::*;
        let target = if let Argument::Constant(target) = &redirect.target {
            Some(&target[..])
        } else {
            None
        };
        matches!(redirect.descriptor, Descriptor::Number(0..=2))
            && match redirect.operator {
                HereDocument | HereDocumentTabs | HereString => true,
                Read => {
                    !self.must_be_brief
                        && !matches!(redirect.descriptor, Descriptor::Number(STDOUT))
                }
                DupInput | DupOutput => target == Some(b"2"),
                _ => target == Some(b"/dev/null"),
            }
    }
}

impl Shell {
    fn can_go_inline(&self) -> bool {
        self.role.inline_depth < MAX_INLINE_DEPTH
            && [Event::Debug, Event::Error, Event::Return]
                .iter()
                .all(|&event| !self.traps.inherits(self.options, event))
    }

    pub(super) fn plan_inline(&self, body: &Code, is_captured: bool) -> Option<Inline> {
        let mut survey = Survey::new(self, is_captured);
        (self.can_go_inline() && survey.code(body)).then_some(())?;
        let way_back = if survey.moves {
            Some(self.os.bookmark().ok()?)
        } else {
            None
        };
        Some(Inline {
            way_back,
            is_tentative: false,
        })
    }

    /// For a substitution, unless its very first command needs a process.
    pub(super) fn plan_tentative(&self, body: &Code) -> Option<Inline> {
        // One that moves to a process takes the stack of two subshells.
        let is_possible = self.nesting.subshells < MAX_INLINE_DEPTH && self.can_go_inline();
        (is_possible && self.can_start_inline(body)).then_some(Inline {
            way_back: None,
            is_tentative: true,
        })
    }

    fn can_start_inline(&self, body: &Code) -> bool {
        body.instructions
            .first()
            .is_none_or(|first| match &first.op {
                Op::Simple(simple) if matches!(simple.shortcut, Some(Shortcut::Eval(_))) => true,
                _ => self.is_contained(first),
            })
    }

    /// Whether a tentative subshell can do this itself. It leaves no redirection in force, which a process could not
    /// take over, and it starts no program, which could ask who its parent is.
    pub(crate) fn is_contained(&self, instruction: &Instruction) -> bool {
        let starts_no_program = |word: &Word| {
            word.segments.iter().filter(|segment| segment.waits).all(
                |segment| matches!(&segment.piece, Piece::Substitution(body) if self.can_start_inline(body)),
            )
        };
        let is_tame = |argument: &Argument| {
            !argument.waits() || matches!(argument, Argument::Word(word) if starts_no_program(word))
        };
        match &instruction.op {
            Op::Simple(simple) => {
                let is_contained = match self.resolve_constant(simple) {
                    Some(Resolved::Function(_)) => simple.redirects.is_empty(),
                    _ => {
                        let mut survey = Survey::new(self, true);
                        survey.simple(simple) && !survey.moves
                    }
                };
                let targets = simple.redirects.iter().map(|redirect| &redirect.target);
                is_contained
                    && simple.arguments.iter().chain(targets).all(is_tame)
                    && !simple.assignments.iter().any(Assignment::waits)
            }
            Op::Assign(assignment)
                if let (None, Assigned::Scalar(word)) =
                    (&assignment.subscript, &assignment.value) =>
            {
                starts_no_program(word)
            }
            Op::Switch(switch) => starts_no_program(&switch.subject),
            Op::Items { words, .. } => words.iter().all(is_tame),
            Op::Time(_) => false,
            _ => !instruction.waits,
        }
    }

    fn swap_buffers_and_caches(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.scratch, &mut other.scratch);
        std::mem::swap(&mut self.caches, &mut other.caches);
    }

    /// Gives the status, and for a substitution the output.
    pub(super) async fn run_inline(
        &mut self,
        plan: Inline,
        body: &Rc<Code>,
        is_substitution: bool,
    ) -> Result<(i32, Vec<u8>)> {
        self.check_subshell_depth()?;
        let mut copy = self.boxed_copy();
        if plan.is_tentative {
            copy.traps.inherit();
        }
        copy.traps.reset(copy.options, false);
        copy.become_subshell(is_substitution);
        (copy.role.inline_depth, copy.role.is_tentative) =
            (self.role.inline_depth + 1, plan.is_tentative);
        copy.fuel.burn(32);
        self.swap_buffers_and_caches(&mut copy);
        if is_substitution {
            copy.output.captured = Some(Vec::new());
        } else if self.output.is_capturing() {
            copy.output.captured = self.output.captured.take();
        }
        let result = copy.run(body, false).await;
        copy.drain().await;
        self.swap_buffers_and_caches(&mut copy);
        self.traps.pending = copy.traps.pending;
        self.fuel.burn(copy.fuel.used());
        // Backups may have moved out of the way of the copy's redirections.
        self.descriptors = std::mem::take(&mut copy.descriptors);
        let mut output = copy.output.captured.take();
        if !is_substitution && output.is_some() {
            self.output.captured = output.take();
        }
        if let Some(Err(error)) = plan.way_back.map(|go| go()) {
            // Going on would run the rest of the script in the wrong place.
            report!(
                self,
                "cannot return to {}: {error}",
                self.directories.current.clone()
            );
            return Err(Flow::Fatal(1));
        }
        match result {
            Err(flow @ Flow::Signalled(_)) => Err(flow),
            _ => Ok((
                result.map_or_else(Flow::status, |()| copy.last.status) & 255,
                output.unwrap_or_default(),
            )),
        }
    }
}
