//! Reads a script a command at a time, and runs each before reading the next.

use crate::code::Code;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::script_text::{MAX_SCRIPT, without_windows_marks};
use crate::state::{Call, Callee, Circumstances, Event, Recalled, Vacancy};
use crate::values::Str;
use crate::{Shell, fail, reject, report};
use bstr::ByteSlice;
use std::borrow::Cow;
use std::rc::Rc;
use tellin_os::{Errno, OpenOptions, Task};
use tellin_syntax::{Dialect, Lines, Parser, Site, SyntaxError, Text, tree};

pub(super) const MAX_SCRIPT_DEPTH: u32 = 500;

/// How a script is read.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Goes before the line number of a syntax error.
    pub origin: &'static str,
    pub first_line: u32,
    /// This process has nothing to do after the script.
    pub is_last: bool,
}

impl Reading {
    pub const FILE: Self = Self {
        origin: "",
        first_line: 1,
        is_last: false,
    };
}

pub(super) type Parsed = std::result::Result<Option<tree::List>, Box<SyntaxError>>;

impl Shell {
    /// Also gives the number of the next line.
    pub(super) fn parse_command(
        &self,
        lines: &mut dyn Lines,
        line: u32,
    ) -> (Parsed, u32, Vec<(u32, String)>) {
        let mut parser = Parser::new(lines, self, line);
        (parser.next_command(), parser.next_line(), parser.warnings)
    }

    /// Runs what was read from `text`. Returns whether there was a command, or `None` at the end of the script.
    pub(super) async fn run_parsed(
        &mut self,
        parsed: Parsed,
        warnings: Vec<(u32, String)>,
        text: &[u8],
        reading: Reading,
        keep_at: Option<Vacancy>,
    ) -> Result<Option<bool>> {
        if self.options.has(Opt::VERBOSE) && !text.is_empty() {
            self.print_error(&[text.strip_suffix(b"\n").unwrap_or(text), b"\n"].concat());
        }
        for (line, warning) in warnings {
            self.position.line = line;
            report!(self, "warning: {warning}");
        }
        // What is a syntax error before history expansion may not be one after it.
        let first_line = match &parsed {
            Ok(Some(list)) => list
                .0
                .first()
                .and_then(|item| item.first.stages.first())
                .map(|stage| stage.line),
            Ok(None) => None,
            Err(error) => Some(error.line),
        };
        let is_remembered =
            self.nesting.scripts == 0 && !self.role.interactive && self.role.input != Some(b'c');
        if let Some(first_line) =
            first_line.filter(|_| is_remembered && self.options.has(Opt::HISTORY))
        {
            match self.pass_through_history(text.to_vec()) {
                None => return Ok(Some(false)),
                Some(expanded) if expanded != text => {
                    return self
                        .run_nested(
                            &expanded,
                            Reading {
                                first_line,
                                ..reading
                            },
                        )
                        .await
                        .map(|_| Some(true));
                }
                Some(_) => {}
            }
        }
        let list = match parsed {
            Ok(Some(list)) if list.0.is_empty() => return Ok(Some(false)),
            Ok(Some(list)) => list,
            Ok(None) => return Ok(None),
            Err(error) => {
                self.report_syntax_error(&error, reading.origin);
                if text.contains_str("\r\n") {
                    report!(
                        self,
                        "some of these lines end in CRLF, as on Windows; the CR counts as part of a word"
                    );
                }
                return self.after_syntax_error(error.site).map(|()| Some(true));
            }
        };
        if self.options.has(Opt::NOEXEC) && !self.role.interactive {
            return Ok(Some(false));
        }
        let code = self.compiler().script(&list);
        drop(list);
        if let Some(vacancy) = keep_at {
            self.caches.recall.keep(vacancy, text, &code);
        }
        self.run_compiled(&code, reading).await?;
        if self.options.has(Opt::ONECMD)
            && self.nesting.scripts == 0
            && self.role.input != Some(b'c')
        {
            return Err(Flow::Exit(self.last.status));
        }
        Ok(Some(true))
    }

    /// The code of `text`, if it has been kept and cannot be read another way this time.
    pub(super) fn recall(&mut self, text: &[u8], first_line: u32) -> Recalled {
        let has = |option| self.options.has(option);
        // Whether an extension after a pipe takes `<` and `>` as words depends on which functions there are.
        let reading_may_vary = self.has_aliases()
            || [Opt::VERBOSE, Opt::NOEXEC, Opt::KEYWORD]
                .into_iter()
                .any(has)
            || (text.contains(&b'|') && memchr::memchr2(b'<', b'>', text).is_some());
        if reading_may_vary {
            return Recalled::Unknown;
        }
        let circumstances = Circumstances {
            first_line,
            extglob: has(Opt::EXTGLOB),
            extquote: has(Opt::EXTQUOTE),
            utf8: self.variables.utf8(),
        };
        self.caches.recall.look_up(text, circumstances)
    }

    fn after_syntax_error(&mut self, site: Site) -> Result<()> {
        let is_command_string =
            self.role.input == Some(b'c') && self.nesting.scripts == 0 && !self.role.interactive;
        let stops = [Opt::POSIX, Opt::ERREXIT, Opt::NOEXEC]
            .iter()
            .any(|&option| self.options.has(option));
        match site {
            Site::Array if !stops => self.last.status = 1,
            Site::Substitution if is_command_string && !self.role.persistent => {
                return Err(self.fatal_expansion());
            }
            _ => return Err(Flow::Misused),
        }
        Ok(())
    }

    async fn run_compiled(&mut self, code: &Rc<Code>, reading: Reading) -> Result<()> {
        if let Err(flow) = self.run(code, reading.is_last).await {
            self.last.status = self.status_of_script(flow)?;
        }
        Ok(())
    }

    /// The status that a script goes on with after one of its lines has ended with `flow`, if it does go on.
    pub(super) fn status_of_script(&self, flow: Flow) -> Result<i32> {
        match flow {
            _ if self.is_fatal(flow) => Err(self.fatal_expansion()),
            Flow::Abort(_) | Flow::Miscalculated if !self.role.subshell => Ok(flow.status()),
            _ => Err(flow),
        }
    }

    fn is_fatal(&self, flow: Flow) -> bool {
        match flow {
            _ if self.role.is_interactive() => false,
            Flow::Abort(_) => self.options.has(Opt::POSIX) || self.options.has(Opt::ERREXIT),
            _ => flow == Flow::Miscalculated && self.options.has(Opt::POSIX),
        }
    }

    fn report_syntax_error(&mut self, error: &SyntaxError, origin: &str) {
        self.position.line = error.line;
        self.print_message_from(origin, format_args!("{}", error.message));
        if let Some(text) = error.text.as_ref().filter(|_| !self.role.interactive) {
            self.print_message_from(origin, format_args!("`{}'", text.as_bstr()));
        }
    }

    /// Gives the status of the last command, or [`Flow::Misused`] after a syntax error.
    pub(crate) fn run_text<'a>(
        &'a mut self,
        text: &'a [u8],
        reading: Reading,
    ) -> Task<'a, Result<i32>> {
        Box::pin(async move {
            if text.len() > MAX_SCRIPT {
                report!(self, "the script is longer than the limit of 64 MiB");
                return Err(Flow::Misused);
            }
            let mut keep_at = None;
            match (self.nesting.scripts > 0).then(|| self.recall(text, reading.first_line)) {
                Some(Recalled::Code(code)) => {
                    self.fuel.spend(text.len());
                    return self
                        .run_compiled(&code, reading)
                        .await
                        .map(|()| self.last.status);
                }
                Some(Recalled::Familiar(vacancy)) => keep_at = Some(vacancy),
                _ => {}
            }
            let (mut lines, mut line, mut ran) = (Text(text), reading.first_line, false);
            while !lines.0.is_empty() {
                let before = lines.0;
                let (parsed, next_line, warnings) = self.parse_command(&mut lines, line);
                line = next_line;
                let reading = Reading {
                    is_last: reading.is_last && lines.0.trim_ascii_start().is_empty(),
                    ..reading
                };
                self.fuel.spend(before.len() - lines.0.len());
                // Only a script that is one whole command can be kept.
                let keep_at = keep_at
                    .take()
                    .filter(|_| lines.0.is_empty() && warnings.is_empty());
                let read = &before[..before.len() - lines.0.len()];
                match self
                    .run_parsed(parsed, warnings, read, reading, keep_at)
                    .await?
                {
                    Some(was_command) => ran |= was_command,
                    None => break,
                }
            }
            Ok(if ran { self.last.status } else { 0 })
        })
    }

    pub(crate) fn check_script_depth(&mut self) -> Result<()> {
        if self.nesting.scripts < MAX_SCRIPT_DEPTH {
            return Ok(());
        }
        reject!(
            self,
            "maximum eval and source nesting level exceeded ({MAX_SCRIPT_DEPTH})"
        )
        .map_err(|_| Flow::Fatal(1))
    }

    /// Runs a script within a command, as `eval`, `source` and traps do.
    pub(crate) async fn run_nested(&mut self, text: &[u8], reading: Reading) -> Result<i32> {
        self.check_script_depth()?;
        let line = self.position.line;
        self.position.builtin = "";
        self.nesting.scripts += 1;
        self.nesting.trace = self.nesting.trace.wrapping_add(1);
        let command = self.position.command.clone();
        let result = self.run_text(text, reading).await;
        self.position.command = command;
        self.nesting.trace = self.nesting.trace.wrapping_sub(1);
        self.nesting.scripts -= 1;
        self.position.line = line;
        result
    }

    /// Reads no more than it takes to see that a script is past the limit.
    pub(crate) async fn read_script(&mut self, path: &[u8]) -> std::result::Result<Vec<u8>, Errno> {
        let fd = self.os.open(path, OpenOptions::READ).await?;
        let mut text = Vec::new();
        let result = self.read_all(fd, &mut text, MAX_SCRIPT + 1).await;
        self.os.close(fd)?;
        result.map(|()| text)
    }

    /// Checks that a file's contents can be run as a script.
    pub(crate) fn script_text<'a>(
        &mut self,
        path: &Str,
        contents: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        match without_windows_marks(contents) {
            Ok(text)
                if text[..text.len().min(80)]
                    .lines()
                    .next()
                    .is_some_and(|first| first.contains(&0)) =>
            {
                fail!(self, "{path}: cannot execute binary file")
            }
            Ok(text) => Ok(text),
            Err(cause) => fail!(self, "{path}: {cause}"),
        }
    }

    /// With `arguments`, they are the positional parameters meanwhile.
    pub(crate) async fn run_sourced(
        &mut self,
        path: &Str,
        contents: &[u8],
        arguments: &[Str],
    ) -> Result<i32> {
        let Ok(text) = self.script_text(path, contents) else {
            return Ok(126);
        };
        self.note_first_arguments();
        let listed = match arguments {
            [] => Some([path.clone()].into()),
            _ => self.options.has(Opt::EXTDEBUG).then(|| arguments.into()),
        };
        let outer = (!arguments.is_empty()).then(|| {
            std::mem::replace(&mut self.parameters.positionals, arguments.to_vec().into())
        });
        let given = self.parameters.positionals.list.clone();
        self.calls.push(Call {
            callee: Callee::Sourced(path.clone()),
            line: self.position.line,
            arguments: listed,
            options: None,
        });
        let debug = if self.options.has(Opt::FUNCTRACE) {
            None
        } else {
            self.traps.take(Event::Debug)
        };
        let result = self.run_nested(&text, Reading::FILE).await;
        if self.leaves_for_exit_trap(result.err()) {
            return result;
        }
        self.calls.pop();
        let result = match result {
            Ok(status) | Err(Flow::Return(status)) => {
                self.run_event(Event::Return).await.map(|_| status)
            }
            other => other,
        };
        // Outside a function, what the file gave to `set --` stays.
        if let Some(outer) = outer.filter(|_| {
            self.nesting.functions > 0 || Rc::ptr_eq(&given, &self.parameters.positionals.list)
        }) {
            self.parameters.positionals = outer;
        }
        self.traps.put_back(Event::Debug, debug);
        result
    }
}
