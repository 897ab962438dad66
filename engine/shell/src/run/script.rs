//! Reads a script a command at a time, and runs each before reading the next.

use super::recall::{Place, Recalled};
use crate::compile::{Code, Compiler};
use crate::flow::{Flow, Result};
use crate::functions::{Call, Callee};
use crate::options::Opt;
use crate::process::Event;
use crate::values::Str;
use crate::{MAX_SCRIPT, Shell, fail, reject, report};
use bstr::ByteSlice;
use std::borrow::Cow;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use tellin_os::{Errno, OpenOptions, Os, STDIN, Task};
use tellin_syntax::{Lines, Parser, Setting, SyntaxError, Text, tree};

const MAX_SCRIPT_DEPTH: u32 = 500;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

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

type Parsed = std::result::Result<Option<tree::List>, Box<SyntaxError>>;

/// Drops a byte-order mark, and the carriage returns if every line ends in one. The error names an encoding that
/// cannot be run.
pub fn without_windows_marks(text: &[u8]) -> std::result::Result<Cow<'_, [u8]>, &'static str> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if matches!(
        text,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..0x80, 0, 1..0x80, 0, ..]
            | [0, 1..0x80, 0, 1..0x80, ..]
    ) {
        return Err("cannot execute a script that is saved as UTF-16; save it as UTF-8");
    }
    if (text.starts_with(b"#") || text.ends_with(b"\r"))
        && text.contains(&b'\r')
        && !text.contains(&b'\n')
    {
        return Err("cannot execute a script whose lines end in CR alone; save it with LF");
    }
    let mut ends = memchr::memchr_iter(b'\n', text).peekable();
    let is_crlf = ends.peek().is_some() && ends.all(|at| text[..at].ends_with(b"\r"));
    Ok(if is_crlf {
        text.strip_suffix(b"\r")
            .unwrap_or(text)
            .replace("\r\n", "\n")
            .into()
    } else {
        text.into()
    })
}

/// Standard input, which commands share, so that nothing is read ahead.
struct Input {
    os: Rc<dyn Os>,
    /// The lines of the command that is being read.
    text: Vec<u8>,
    /// How much of it the parser has had.
    given: usize,
    /// The parser was told that the input had ended, when it had only run dry.
    starved: bool,
    /// Whether lines end in CRLF, once the first has shown it.
    is_crlf: Option<bool>,
}

impl Input {
    /// Reads until a line is complete.
    fn poll_line(&mut self) -> Poll<()> {
        while !self.text[self.given..].contains(&b'\n') && self.text.len() <= MAX_SCRIPT {
            match std::task::ready!(
                self.os
                    .poll_read_until(STDIN, b'\n', 1 << 16, &mut self.text)
            ) {
                Ok(1..) | Err(Errno::Interrupted) => {}
                _ => break,
            }
        }
        if self.is_crlf.is_none() && self.text.starts_with(BYTE_ORDER_MARK) {
            self.text.drain(..BYTE_ORDER_MARK.len());
        }
        if *self.is_crlf.get_or_insert(self.text.ends_with(b"\r\n")) && self.text.ends_with(b"\r\n")
        {
            self.text.remove(self.text.len() - 2);
        }
        Poll::Ready(())
    }
}

impl Lines for Input {
    fn read_line(&mut self, buffer: &mut Vec<u8>) {
        self.starved |= self.poll_line().is_pending();
        if !self.starved {
            let before = buffer.len();
            Text(&self.text[self.given..]).read_line(buffer);
            self.given += buffer.len() - before;
        }
    }
}

impl Shell {
    /// Also gives the number of the next line.
    fn parse_command(&self, lines: &mut dyn Lines, line: u32) -> (Parsed, u32, Vec<(u32, String)>) {
        let mut parser = Parser::new(lines, self, line);
        (parser.next_command(), parser.next_line(), parser.warnings)
    }

    /// Runs what was read from `text`. Returns whether there was a command, or `None` at the end of the script.
    async fn run_parsed(
        &mut self,
        parsed: Parsed,
        warnings: Vec<(u32, String)>,
        text: &[u8],
        reading: Reading,
        keep_at: Option<Place>,
    ) -> Result<Option<bool>> {
        if self.options.has(Opt::VERBOSE) && !text.is_empty() {
            self.print_error(&[text.strip_suffix(b"\n").unwrap_or(text), b"\n"].concat());
        }
        for (line, warning) in warnings {
            self.line = line;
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
            self.script_depth == 0 && !self.role.interactive && self.role.input != Some(b'c');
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
                return self.after_syntax_error(error.setting).map(|()| Some(true));
            }
        };
        if self.options.has(Opt::NOEXEC) && !self.role.interactive {
            return Ok(Some(false));
        }
        let code = Compiler::script(self, &list);
        drop(list);
        if let Some(place) = keep_at {
            self.keep_code(place, text, &code);
        }
        self.run_compiled(&code, reading).await?;
        if self.options.has(Opt::ONECMD) && self.script_depth == 0 && self.role.input != Some(b'c')
        {
            return Err(Flow::Exit(self.status));
        }
        Ok(Some(true))
    }

    fn after_syntax_error(&mut self, setting: Setting) -> Result<()> {
        let is_command_string =
            self.role.input == Some(b'c') && self.script_depth == 0 && !self.role.interactive;
        let stops = [Opt::POSIX, Opt::ERREXIT, Opt::NOEXEC]
            .iter()
            .any(|&option| self.options.has(option));
        match setting {
            Setting::Array if !stops => self.status = 1,
            Setting::Substitution if is_command_string && !self.role.persistent => {
                return Err(self.fatal_expansion());
            }
            _ => return Err(Flow::Misused),
        }
        Ok(())
    }

    async fn run_compiled(&mut self, code: &Rc<Code>, reading: Reading) -> Result<()> {
        match self.run(code, reading.is_last).await {
            Err(flow) if self.is_fatal(flow) => return Err(self.fatal_expansion()),
            Err(flow @ (Flow::Abort(_) | Flow::Miscalculated)) if !self.role.subshell => {
                self.status = flow.status()
            }
            other => other?,
        }
        Ok(())
    }

    fn is_fatal(&self, flow: Flow) -> bool {
        match flow {
            _ if self.is_interactive() => false,
            Flow::Abort(_) => self.options.has(Opt::POSIX) || self.options.has(Opt::ERREXIT),
            _ => flow == Flow::Miscalculated && self.options.has(Opt::POSIX),
        }
    }

    fn report_syntax_error(&mut self, error: &SyntaxError, origin: &str) {
        self.line = error.line;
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
            match (self.script_depth > 0).then(|| self.recall(text, reading.first_line)) {
                Some(Recalled::Code(code)) => {
                    self.spend(text.len());
                    return self
                        .run_compiled(&code, reading)
                        .await
                        .map(|()| self.status);
                }
                Some(Recalled::Familiar(place)) => keep_at = Some(place),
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
                self.spend(before.len() - lines.0.len());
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
            Ok(if ran { self.status } else { 0 })
        })
    }

    pub(crate) async fn run_standard_input(&mut self) -> Result<i32> {
        let mut input = Input {
            os: self.os.clone(),
            text: Vec::new(),
            given: 0,
            starved: false,
            is_crlf: None,
        };
        let mut line = 1;
        loop {
            let (parsed, next_line, warnings) = self.parse_command(&mut input, line);
            if input.text.len() > MAX_SCRIPT {
                report!(self, "a command is longer than the limit of 64 MiB");
                return Err(Flow::Misused);
            }
            if std::mem::take(&mut input.starved) {
                poll_fn(|_| input.poll_line()).await;
            } else if let (1, Err(cause)) = (line, without_windows_marks(&input.text)) {
                report!(self, "{cause}");
                return Ok(126);
            } else if self
                .run_parsed(parsed, warnings, &input.text, Reading::FILE, None)
                .await?
                .is_some()
            {
                input.text.clear();
                line = next_line;
            } else {
                return Ok(self.status);
            }
            input.given = 0;
        }
    }

    pub(crate) fn check_script_depth(&mut self) -> Result<()> {
        if self.script_depth < MAX_SCRIPT_DEPTH {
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
        let (line, is_shielded) = (self.line, std::mem::take(&mut self.scratch.is_shielded));
        self.builtin = "";
        self.script_depth += 1;
        self.trace_depth = self.trace_depth.wrapping_add(1);
        let command = self.command.clone();
        let result = self.run_text(text, reading).await;
        self.command = command;
        self.trace_depth = self.trace_depth.wrapping_sub(1);
        self.script_depth -= 1;
        (self.line, self.scratch.is_shielded) = (line, is_shielded);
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
        let outer = (!arguments.is_empty())
            .then(|| std::mem::replace(&mut self.positionals, arguments.to_vec().into()));
        let given = self.positionals.list.clone();
        self.calls.push(Call {
            callee: Callee::Sourced(path.clone()),
            line: self.line,
            arguments: listed,
            options: None,
        });
        let debug = if self.options.has(Opt::FUNCTRACE) {
            None
        } else {
            self.traps.take(Event::Debug)
        };
        let result = self.run_nested(&text, Reading::FILE).await;
        self.calls.pop();
        let result = match result {
            Ok(status) | Err(Flow::Return(status)) => {
                self.run_event(Event::Return).await.map(|_| status)
            }
            other => other,
        };
        // Outside a function, what the file gave to `set --` stays.
        if let Some(outer) =
            outer.filter(|_| self.function_depth > 0 || Rc::ptr_eq(&given, &self.positionals.list))
        {
            self.positionals = outer;
        }
        self.traps.put_back(Event::Debug, debug);
        result
    }
}
