//! Most of what scripts give to `eval` is a few assignments and tests, and perhaps a last command, with names or values
//! that were worked out. Such text seldom comes twice, so no cache helps. It is carried out here as it is read, with
//! no tree. Nothing is done that cannot be taken back, so at any point the parser can still be given all of it.

use crate::Shell;
use crate::expand::TextWords;
use crate::options::Opt;
use crate::shell::{Body, Builtin, Resolved};
use crate::state::Event;
use crate::values::Str;
use crate::variables::{Symbol, Variable};
use tellin_syntax::{Dialect, is_keyword};
use tellin_text::bytes::find_near;

/// Of groups and `if`s.
const MAX_DEPTH: u32 = 8;

/// What is left of a text that has been read to its end.
pub(super) enum Left<'a> {
    Status(i32),
    /// A simple command: its text, and its words.
    Command(&'a [u8], Vec<Str>),
}

/// What becomes of the commands that are being read.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Run,
    /// They run as the condition of an `if`.
    Test,
    Skip,
}

impl Mode {
    fn only_if(self, is_reached: bool) -> Self {
        if is_reached { self } else { Self::Skip }
    }
}

struct Reading<'shell, 'text> {
    words: TextWords<'shell, 'text>,
    depth: u32,
    status: i32,
    /// The status and `$_` of the last command that has run.
    ended: Option<(i32, Str)>,
    /// A command that cannot be taken back. It is left to the interpreter, so nothing may run after it.
    last: Option<(&'text [u8], Vec<Str>)>,
}

impl Shell {
    /// `None` if `text` is out of the ordinary, or could fail. All is as it was then.
    pub(super) fn run_from_text<'a>(&mut self, text: &'a [u8]) -> Option<Left<'a>> {
        let mut reading = Reading {
            words: TextWords {
                shell: self,
                rest: text,
                is_skipped: false,
            },
            depth: 0,
            status: 0,
            ended: None,
            last: None,
        };
        let is_read = reading.list(Mode::Run).is_some();
        let Reading {
            status,
            ended,
            last,
            ..
        } = reading;
        let left = match last {
            None => is_read.then_some(Left::Status(status)),
            // It would run on the wrong line. And a tentative subshell asks of a command's code whether it needs a process.
            Some(_) if !is_read || find_near(b'\n', text).is_some() || self.role.is_tentative => {
                None
            }
            Some((command, words)) => {
                if let Some((own_status, argument)) = ended {
                    self.last.ended_with(own_status);
                    (self.last.status, self.last.argument) = (status, argument);
                }
                Some(Left::Command(command, words))
            }
        };
        while let Some((symbol, variable)) = self.scratch.replaced.pop() {
            if left.is_none() {
                self.variables.replace(symbol, variable);
            }
        }
        left
    }

    /// The status of a builtin that changes nothing and has nothing to say. `None` for any other command.
    fn status_of_question(&mut self, words: &[Str]) -> Option<i32> {
        // The subscript after `-v` could assign.
        if !matches!(&words[0][..], b"[" | b"test" | b":" | b"true" | b"false")
            || words.iter().any(|word| word == "-v")
        {
            return None;
        }
        let Resolved::Builtin(Builtin {
            body: Body::Now(body),
            ..
        }) = self.resolve(&words[0])
        else {
            return None;
        };
        self.unless_it_complains(|shell| body(shell, words))?.ok()
    }
}

impl Reading<'_, '_> {
    /// Reads to the end of the text, or within a compound command up to a keyword that ends a part of it.
    fn list(&mut self, mode: Mode) -> Option<()> {
        self.words.skip_space();
        loop {
            self.chain(mode)?;
            if self.words.rest.is_empty() {
                return Some(());
            }
            (self.words.eat(b";") || self.words.eat(b"\n")).then_some(())?;
            self.words.skip_space();
            let ends_part = |keyword| self.words.sees_word(keyword);
            if self.words.rest.is_empty()
                || (self.depth > 0
                    && ["}", "then", "elif", "else", "fi"]
                        .into_iter()
                        .any(ends_part))
            {
                return Some(());
            }
        }
    }

    /// Reads commands that are joined by `&&` and `||`.
    #[inline(always)]
    fn chain(&mut self, mode: Mode) -> Option<()> {
        let mut next = mode;
        loop {
            self.command(next)?;
            let is_and = self.words.eat(b"&&");
            if !is_and && !self.words.eat(b"||") {
                let shell = &self.words.shell;
                let has_failed = next == Mode::Run && self.status != 0 && self.last.is_none();
                let is_noticed = has_failed
                    && (shell.options.has(Opt::ERREXIT) || shell.traps.has(Event::Error));
                return (!is_noticed).then_some(());
            }
            next = mode.only_if(self.has_succeeded(mode)? == is_and);
            self.words.skip_space();
        }
    }

    /// `None` if that is not known yet, and matters.
    fn has_succeeded(&self, mode: Mode) -> Option<bool> {
        (mode == Mode::Skip || self.last.is_none()).then_some(self.status == 0)
    }

    /// Reads a command, and the blanks after it.
    #[inline(always)]
    fn command(&mut self, mode: Mode) -> Option<()> {
        (mode == Mode::Skip || self.last.is_none()).then_some(())?;
        self.words.is_skipped = mode == Mode::Skip;
        let start = self.words.rest;
        let name = self.words.take_name();
        if !name.is_empty() && self.words.eat(b"=") {
            return self.assignments(name, mode);
        }
        self.words.rest = start;
        self.other_command(mode)
    }

    #[inline(never)]
    fn other_command(&mut self, mode: Mode) -> Option<()> {
        let shell = &self.words.shell;
        if shell.has_aliases() || shell.options.has(Opt::KEYWORD) || self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        if self.words.eat_word("{") {
            self.list(mode)?;
            self.words.eat_word("}").then_some(())?;
        } else if self.words.eat_word("!") {
            self.negated(mode)?;
        } else if self.words.eat_word("if") {
            self.branches(mode)?;
        } else {
            self.simple_command(mode)?;
        }
        self.depth -= 1;
        Some(())
    }

    /// Reads what follows `!`.
    fn negated(&mut self, mode: Mode) -> Option<()> {
        self.simple_command(mode)?;
        if mode != Mode::Skip {
            self.status = self.has_succeeded(mode)?.into();
        }
        Some(())
    }

    /// Reads what follows `if`.
    fn branches(&mut self, mut mode: Mode) -> Option<()> {
        loop {
            self.list(Mode::Test.only_if(mode != Mode::Skip))?;
            let holds = self.has_succeeded(mode)?;
            self.words.eat_word("then").then_some(())?;
            self.list(mode.only_if(holds))?;
            mode = mode.only_if(!holds);
            if !self.words.eat_word("elif") {
                break;
            }
        }
        if self.words.eat_word("else") {
            self.list(mode)?;
        } else if mode != Mode::Skip {
            self.status = 0;
        }
        self.words.eat_word("fi").then_some(())
    }

    /// Reads a command of nothing but assignments, from after the first `=`.
    #[inline(always)]
    fn assignments(&mut self, first: &[u8], mode: Mode) -> Option<()> {
        let mut name = first;
        loop {
            let value = self.words.value()?;
            self.words.skip_blanks();
            if mode != Mode::Skip {
                let is_final = self.words.rest.is_empty() && self.depth == 0;
                let shell = &mut *self.words.shell;
                let symbol = shell.symbols.intern(name);
                if is_final && !symbol.is_switch() && shell.variables.get(symbol).is_ordinary() {
                    self.status = 0;
                    return shell.assign(symbol, value).ok();
                }
                (!shell.fuel.has_run_out()).then_some(())?;
                shell.note_for_undoing(symbol)?;
                shell.assign(symbol, value).ok()?;
            }
            if self.words.is_at_end_of_command() {
                break;
            }
            name = self.words.take_name();
            (!name.is_empty() && self.words.eat(b"=")).then_some(())?;
        }
        if mode != Mode::Skip {
            self.end_with(0, Str::EMPTY);
        }
        Some(())
    }

    fn end_with(&mut self, status: i32, argument: Str) {
        (self.status, self.ended) = (status, Some((status, argument)));
    }

    /// Reads a command that has nothing but words.
    fn simple_command(&mut self, mode: Mode) -> Option<()> {
        let start = self.words.rest;
        let mut fields = self.words.shell.scratch.list();
        self.words.fields_into(&mut fields)?;
        fields
            .first()
            .filter(|name| !name.contains(&b'=') && !is_keyword(name))?;
        self.words.skip_blanks();
        while !self.words.is_at_end_of_command() {
            self.words.fields_into(&mut fields)?;
            self.words.skip_blanks();
        }
        if mode != Mode::Skip {
            let status = self.words.shell.status_of_question(&fields);
            let Some(status) = status.or_else(|| self.unset(&fields).map(|()| 0)) else {
                self.last = Some((&start[..start.len() - self.words.rest.len()], fields));
                return Some(());
            };
            self.end_with(status, fields.pop()?);
        }
        self.words.shell.scratch.recycle(fields);
        Some(())
    }

    /// Carries out `words` if they are `unset` and ordinary global variables.
    fn unset(&mut self, words: &[Str]) -> Option<()> {
        let (shell, (command, names)) = (&mut *self.words.shell, words.split_first()?);
        let suits = |name: &Str| {
            let is_plain = |symbol: Symbol| {
                shell.variables.get(symbol).scope == 0
                    && !symbol.is_setting()
                    && shell.unsets_plainly(symbol)
            };
            tellin_syntax::is_name(name) && is_plain(shell.symbols.intern(name))
        };
        (command == "unset"
            && matches!(shell.resolve(command), Resolved::Builtin(_))
            && names.iter().all(suits))
        .then_some(())?;
        for name in names {
            let symbol = shell.symbols.intern(name);
            let old = shell.variables.replace(symbol, Variable::default());
            shell.scratch.replaced.push((symbol, old));
        }
        Some(())
    }
}
