//! `eval` of one line, without leaving the synchronous loop. Its code runs in a frame, as a function's does.

use super::Effect;
use super::command_text::Left;
use super::frames::{Frame, Run};
use super::script::MAX_SCRIPT_DEPTH;
use crate::Shell;
use crate::code::{Check, Code, Label, Op, Simple};
use crate::compile::Compiler;
use crate::flow::Flow;
use crate::options::Opt;
use crate::script_text::MAX_SCRIPT;
use crate::state::Recalled;
use crate::values::Str;
use std::cell::OnceCell;
use std::mem::replace;
use std::rc::Rc;
use tellin_syntax::{Text, tree};

/// What an `eval` goes back to.
pub struct Evaluator {
    code: Rc<Code>,
    next: Label,
    line: u32,
    command: Option<Rc<tree::Command>>,
    evaluated: Str,
    last_argument: Str,
    unchecked: bool,
    /// Whether a failure of the builtin is spared by a condition.
    is_tested: bool,
}

impl Shell {
    /// `words` starts with `eval`. What is out of the ordinary is left to the builtin.
    #[inline(never)]
    pub(super) fn start_eval(
        &mut self,
        run: &mut Run,
        mut words: Vec<Str>,
        check: Check,
        given: &OnceCell<Rc<Code>>,
    ) -> Effect {
        let text = Str::joining(&words[1..], b" ");
        if self.nesting.scripts >= MAX_SCRIPT_DEPTH
            || self.options.has(Opt::VERBOSE)
            || self.options.has(Opt::NOEXEC)
            || text.starts_with(b"-")
            || text.len() > MAX_SCRIPT
        {
            return run.wait_with(words);
        }
        self.fuel.spend(text.len());
        let (code, shown) = match self.run_from_text(&text) {
            Some(Left::Status(status)) => {
                self.end_command(words);
                return Effect::Status(status);
            }
            Some(Left::Command(command, fields)) => {
                run.words = Some(fields);
                (
                    given.get_or_init(|| self.compile_given()).clone(),
                    Some(text.part(command)),
                )
            }
            None => match self.compile_line(&text) {
                Some(code) => (code, None),
                None => return run.wait_with(words),
            },
        };
        let (command, evaluated) = match shown.filter(|_| !self.traps.is_running()) {
            Some(shown) => (
                self.position.command.take(),
                replace(&mut self.position.evaluated, shown),
            ),
            None => (
                self.position.command.clone(),
                self.position.evaluated.clone(),
            ),
        };
        let is_tested = self.nesting.unchecked || self.is_condition(check);
        run.frames.push(Frame::Eval(Evaluator {
            code: replace(&mut run.code, code),
            next: replace(&mut run.next, 0),
            line: self.position.line,
            command,
            evaluated,
            last_argument: words.pop().unwrap_or_default(),
            unchecked: replace(&mut self.nesting.unchecked, is_tested),
            is_tested,
        }));
        self.scratch.recycle(words);
        self.nesting.scripts += 1;
        self.nesting.trace = self.nesting.trace.wrapping_add(1);
        Effect::Entered
    }

    #[cold]
    fn compile_given(&self) -> Rc<Code> {
        let op = Op::Given(Box::new(Simple::of_words([])));
        Compiler::new(self, self.position.line.max(1)).lone(op)
    }

    /// `None` unless `text` is one line of commands, about which there is nothing to report.
    fn compile_line(&mut self, text: &[u8]) -> Option<Rc<Code>> {
        if text.contains(&b'\n') {
            return None;
        }
        let line = self.position.line.max(1);
        let vacancy = match self.recall(text, line) {
            Recalled::Code(code) => return Some(code),
            Recalled::Familiar(vacancy) => Some(vacancy),
            Recalled::Unknown => None,
        };
        let (parsed, _, warnings) = self.parse_command(&mut Text(text), line);
        let list = parsed
            .ok()?
            .filter(|list| !list.0.is_empty() && warnings.is_empty())?;
        let code = self.compiler().script(&list);
        if let Some(vacancy) = vacancy {
            self.caches.recall.keep(vacancy, text, &code);
        }
        Some(code)
    }

    /// Gives the place to go on from.
    pub(super) fn return_from_eval(&mut self, evaluator: Evaluator) -> (Rc<Code>, Label) {
        (self.position.line, self.position.command) = (evaluator.line, evaluator.command);
        self.position.evaluated = evaluator.evaluated;
        self.last.argument = evaluator.last_argument;
        self.nesting.unchecked = evaluator.unchecked;
        self.nesting.scripts -= 1;
        self.nesting.trace = self.nesting.trace.wrapping_sub(1);
        (evaluator.code, evaluator.next)
    }

    /// The status of an `eval` whose code ends with `flow`, or else what goes on from it.
    pub(super) fn status_of_eval(&self, evaluator: &Evaluator, flow: Flow) -> Result<i32, Flow> {
        let is_strict =
            self.options.has(Opt::POSIX) && !self.role.is_interactive() && !evaluator.is_tested;
        match flow {
            Flow::Failed | Flow::Misused if is_strict => Err(Flow::Fatal(flow.status())),
            _ => self.status_of_script(flow).or_else(Flow::into_status),
        }
    }
}
