//! Runs a script on lines.

use super::script::{Action, Address, Command, Script, Search};
use super::substitute::Substitution;
use crate::support::children::shell_command;
use crate::support::prelude::*;
use crate::support::quote::escape_letter;
use crate::support::unicode::characters;
use std::rc::Rc;
use tellin_os::{STDERR, STDOUT, SeekFrom};
use tellin_text::regex::{Captures, Regex};

/// How many bytes of branching work pass between yields.
const FUEL: usize = 1 << 16;

/// The pattern space or the hold space.
#[derive(Clone, Default)]
struct Space {
    text: Vec<u8>,
    /// Whether its line lacked a newline, and so is printed without one.
    unfinished: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Range {
    Waiting,
    /// With its last line, if that is known.
    Active(u64),
    Closed,
}

enum Appended<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
    Line(Vec<u8>),
}

/// How a cycle ends.
enum Ending {
    Print,
    Silent,
    /// Start again without reading.
    Again,
    Quit,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub quiet: bool,
    pub delimiter: u8,
    pub line_length: u64,
    pub unbuffered: bool,
    /// Whether `N` prints the pattern space when there is no next line.
    pub keeps_last_line: bool,
}

/// A file of the `w` command.
struct Output {
    writer: Writer,
    owes_newline: bool,
}

pub struct Editor<'a> {
    pub cx: &'a mut Context,
    script: &'a Script,
    settings: Settings,
    reader: Option<Reader>,
    /// The files still to open.
    waiting: &'a [&'a [u8]],
    name: &'a [u8],
    line: u64,
    pattern: Space,
    hold: Space,
    spare: Vec<u8>,
    captures: Captures,
    last_regex: Option<&'a Rc<Regex>>,
    ranges: Vec<Range>,
    appended: Vec<Appended<'a>>,
    replaced: bool,
    /// Whether the last output lacked its newline.
    owes_newline: bool,
    inputs: Vec<Option<Reader>>,
    outputs: Vec<Output>,
    work: usize,
}

/// For `r` and `R`, to which `-` is a name like any other.
async fn open_to_read(cx: &Context, name: &[u8]) -> Result<Reader, Errno> {
    if name == b"/dev/stdin" {
        cx.open(b"-").await
    } else {
        Reader::open(&cx.os, name).await
    }
}

impl<'a> Editor<'a> {
    pub async fn new(cx: &'a mut Context, script: &'a Script, settings: Settings) -> Outcome<Self> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for name in &script.inputs {
            inputs.push(open_to_read(cx, name).await.ok());
        }
        for name in &script.outputs {
            let fd = match &name[..] {
                b"/dev/stdout" => STDOUT,
                b"/dev/stderr" => STDERR,
                _ => cx
                    .os
                    .open(name, OpenOptions::CREATE)
                    .await
                    .map_err(|error| format!("couldn't open file {}: {error}", show(name)))?,
            };
            outputs.push(Output {
                writer: Writer::new(&cx.os, fd),
                owes_newline: false,
            });
        }
        Ok(Self {
            cx,
            script,
            settings,
            reader: None,
            waiting: &[],
            name: b"-",
            line: 0,
            pattern: Space::default(),
            hold: Space::default(),
            spare: Vec::new(),
            captures: Captures::default(),
            last_regex: None,
            ranges: Vec::new(),
            appended: Vec::new(),
            replaced: false,
            owes_newline: false,
            inputs,
            outputs,
            work: 0,
        })
    }

    pub async fn flush(&mut self) -> Outcome {
        for output in &mut self.outputs {
            output.writer.flush().await?;
        }
        Ok(self.cx.out.flush().await?)
    }

    /// Whether no line follows. It opens further files to find out.
    async fn at_end(&mut self) -> Outcome<bool> {
        loop {
            if self
                .reader
                .as_ref()
                .is_some_and(|reader| !reader.buffered().is_empty())
            {
                return Ok(false);
            }
            self.flush().await?;
            if let Some(reader) = &mut self.reader
                && reader.fill().await?
            {
                return Ok(false);
            }
            let Some(name) = self.waiting.split_off_first() else {
                return Ok(true);
            };
            match self.cx.open(name).await {
                Ok(mut reader) => {
                    if self.settings.unbuffered {
                        reader.read_sparingly(self.settings.delimiter);
                    }
                    (self.reader, self.name) = (Some(reader), name);
                }
                Err(Errno::IsDirectory) => fail!("read error on {}: Is a directory", show(name)),
                Err(error) => self.report_unreadable(name, error),
            }
        }
    }

    pub fn report_unreadable(&mut self, name: &[u8], error: Errno) {
        self.cx.warn(format!("can't read {}: {error}", show(name)));
        self.cx.status = 2;
    }

    /// Appends the next line to the pattern space, if all of it is buffered.
    #[inline]
    fn take_line(&mut self) -> bool {
        let Some(reader) = &mut self.reader else {
            return false;
        };
        let Some(length) = reader.buffered_line(self.settings.delimiter) else {
            return false;
        };
        let line = reader.consume(length);
        self.pattern.unfinished = line[length - 1] != self.settings.delimiter;
        self.pattern
            .text
            .extend_from_slice(&line[..length - usize::from(!self.pattern.unfinished)]);
        self.line += 1;
        true
    }

    async fn read_line(&mut self) -> Outcome<bool> {
        self.flush().await?;
        while !self.at_end().await? {
            if self.take_line() {
                return Ok(true);
            } else if let Some(reader) = &mut self.reader {
                reader.fill().await?;
            }
        }
        Ok(false)
    }

    /// The output, ready for a new line.
    #[inline]
    fn out(&mut self) -> &mut Writer {
        if std::mem::take(&mut self.owes_newline) {
            self.cx.out.push(self.settings.delimiter);
        }
        &mut self.cx.out
    }

    fn first_line_length(&self) -> usize {
        memchr::memchr(self.settings.delimiter, &self.pattern.text)
            .unwrap_or(self.pattern.text.len())
    }

    #[inline]
    fn print(&mut self, length: usize) {
        self.out();
        self.cx.out.put(&self.pattern.text[..length]);
        self.owes_newline = self.pattern.unfinished && length == self.pattern.text.len();
        if !self.owes_newline {
            self.cx.out.push(self.settings.delimiter);
        }
    }

    /// The text of `i` or `c`, whose last newline gives way to the delimiter.
    fn print_text(&mut self, text: &[u8]) {
        let delimiter = self.settings.delimiter;
        if let Some((_, line)) = text.split_last() {
            self.out().record(line, delimiter);
        }
    }

    fn write(&mut self, file: usize, length: usize) {
        let (
            Output {
                writer,
                owes_newline,
            },
            delimiter,
        ) = (&mut self.outputs[file], self.settings.delimiter);
        let writer = if writer.fd() == self.cx.out.fd() {
            &mut self.cx.out
        } else {
            writer
        };
        writer.extend(owes_newline.then_some(delimiter));
        writer.put(&self.pattern.text[..length]);
        *owes_newline = self.pattern.unfinished && length == self.pattern.text.len();
        writer.extend((!*owes_newline).then_some(delimiter));
    }

    /// With its delimiter, if it has one.
    async fn next_line_of(&mut self, file: usize) -> Outcome<Option<Vec<u8>>> {
        let Some(reader) = &mut self.inputs[file] else {
            return Ok(None);
        };
        loop {
            match reader.buffered_line(self.settings.delimiter) {
                Some(length) => return Ok(Some(reader.consume(length).to_vec())),
                None if reader.ended() => return Ok(None),
                None => reader.fill().await?,
            };
        }
    }

    async fn copy_file(&mut self, name: &[u8]) -> Outcome {
        self.out();
        // A file that cannot be read counts as empty.
        let Ok(mut reader) = open_to_read(self.cx, name).await else {
            return Ok(());
        };
        self.flush().await?;
        self.cx.pass_on(&mut reader).await
    }

    async fn print_appended(&mut self) -> Outcome {
        for item in std::mem::take(&mut self.appended) {
            match item {
                Appended::Text(text) => self.out().put(text),
                Appended::Line(line) => self.out().put(&line),
                Appended::File(name) => self.copy_file(name).await?,
            }
        }
        Ok(())
    }

    #[inline]
    fn regex(&mut self, search: &'a Search) -> Outcome<&'a Regex> {
        self.last_regex = search.as_ref().or(self.last_regex);
        match self.last_regex {
            Some(regex) if regex.gave_up() => {
                fail!("the regular expression needs too much backtracking")
            }
            Some(regex) => Ok(regex),
            None => {
                self.cx.trouble = 1;
                fail!("no previous regular expression")
            }
        }
    }

    fn matches(&mut self, address: &'a Address, is_last: bool) -> Outcome<bool> {
        Ok(match address {
            Address::Line(line) => self.line == *line,
            Address::Step(first, step) => {
                self.line >= *first && (self.line - first).is_multiple_of(*step)
            }
            Address::Matching(search) => {
                self.regex(search)?.is_match(&self.pattern.text)
                    || self.regex(search).map(|_| false)?
            }
            _ => is_last,
        })
    }

    /// A range that starts at a line number also starts if that line was passed over.
    fn in_range(
        &mut self,
        index: usize,
        first: &'a Address,
        last: &'a Address,
        is_last: bool,
    ) -> Outcome<bool> {
        let (line, state) = (self.line, self.ranges[index]);
        let (selected, end) = match (state, last) {
            (Range::Active(_), Address::Matching(_) | Address::Last | Address::Step(..)) => (
                true,
                if self.matches(last, is_last)? {
                    0
                } else {
                    u64::MAX
                },
            ),
            (Range::Active(end), _) => (line <= end || !matches!(last, Address::Line(_)), end),
            _ => {
                let starts_here = self.matches(first, is_last)?;
                let was_passed = matches!(first, Address::Line(start) if state == Range::Waiting && line > *start);
                let end = match *last {
                    _ if !starts_here && !was_passed => return Ok(false),
                    Address::Line(end) => end,
                    Address::Further(count) => line.saturating_add(count),
                    // Even from a multiple it goes on to the next, whatever GNU's manual says.
                    Address::Multiple(step) => {
                        (line + 1).checked_next_multiple_of(step).unwrap_or(0)
                    }
                    Address::Last | Address::Step(..) if self.matches(last, is_last)? => 0,
                    _ => u64::MAX,
                };
                (starts_here || line <= end, end)
            }
        };
        self.ranges[index] = if line >= end {
            Range::Closed
        } else {
            Range::Active(end)
        };
        Ok(selected)
    }

    fn list(&mut self, width: u64) {
        self.out();
        let mut column = 0;
        for &byte in &self.pattern.text {
            let shown = match escape_letter(byte) {
                Some(letter) => format!("\\{letter}"),
                None if byte == b'\\' => r"\\".into(),
                None if matches!(byte, b' '..=b'~') => char::from(byte).into(),
                None => format!("\\{byte:03o}"),
            };
            if width > 0 && column + shown.len() as u64 >= width {
                self.cx.out.record(b"\\", self.settings.delimiter);
                column = 0;
            }
            column += shown.len() as u64;
            self.cx.out.put(shown.as_bytes());
        }
        self.cx.out.record(b"$", self.settings.delimiter);
    }

    /// Replaces the pattern space with its output as a command.
    async fn execute_pattern(&mut self) -> Outcome {
        self.flush().await?;
        self.pattern.text = self.cx.capture(&shell_command(&self.pattern.text)).await?;
        self.pattern
            .text
            .pop_if(|byte| *byte == self.settings.delimiter);
        Ok(())
    }

    #[inline]
    fn substitute(&mut self, command: &'a Substitution) -> Outcome<bool> {
        let regex = self.regex(&command.search)?;
        let changed = command.apply(
            regex,
            &self.pattern.text,
            &mut self.captures,
            self.cx.utf8,
            &mut self.spare,
        );
        self.regex(&command.search)?;
        if changed {
            std::mem::swap(&mut self.pattern.text, &mut self.spare);
            self.replaced = true;
        }
        Ok(changed)
    }

    fn transliterate(&mut self, pairs: &[(Vec<u8>, Vec<u8>)]) {
        self.spare.clear();
        for character in characters(&self.pattern.text, self.cx.utf8) {
            self.spare.extend_from_slice(
                pairs
                    .iter()
                    .find(|(from, _)| from == character)
                    .map_or(character, |(_, to)| to),
            );
        }
        std::mem::swap(&mut self.pattern.text, &mut self.spare);
    }

    fn plain(&mut self, letter: u8) -> Option<Ending> {
        let (delimiter, line, name) = (self.settings.delimiter, self.line, self.name);
        match letter {
            b'=' => self
                .out()
                .record(itoa::Buffer::new().format(line).as_bytes(), delimiter),
            b'F' => self.out().record(name, delimiter),
            b'D' if self.first_line_length() < self.pattern.text.len() => {
                self.pattern.text.drain(..=self.first_line_length());
                return Some(Ending::Again);
            }
            b'd' | b'D' => return Some(Ending::Silent),
            b'g' => self.pattern.clone_from(&self.hold),
            b'h' => self.hold.clone_from(&self.pattern),
            b'G' | b'H' => {
                let (to, from) = if letter == b'G' {
                    (&mut self.pattern, &self.hold)
                } else {
                    (&mut self.hold, &self.pattern)
                };
                to.text.push(delimiter);
                to.text.extend_from_slice(&from.text);
                to.unfinished = from.unfinished;
            }
            b'x' => std::mem::swap(&mut self.pattern, &mut self.hold),
            b'p' => self.print(self.pattern.text.len()),
            b'P' => self.print(self.first_line_length()),
            _ => self.pattern.text.clear(),
        }
        None
    }

    /// The commands that are rare or may wait.
    async fn perform(&mut self, index: usize, command: &'a Command) -> Outcome<Option<Ending>> {
        match &command.action {
            Action::Plain(letter) => {
                if self.at_end().await? {
                    let prints = *letter == b'n' || self.settings.keeps_last_line;
                    return Ok(Some(if prints {
                        Ending::Print
                    } else {
                        Ending::Silent
                    }));
                } else if *letter == b'N' {
                    self.pattern.text.push(self.settings.delimiter);
                } else {
                    if !self.settings.quiet {
                        self.print(self.pattern.text.len());
                    }
                    self.pattern.text.clear();
                }
                self.print_appended().await?;
                _ = self.take_line() || self.read_line().await?;
            }
            Action::Append(text) => self.appended.push(Appended::Text(text)),
            Action::Insert(text) => self.print_text(text),
            Action::Change(text) => {
                if !matches!(self.ranges[index], Range::Active(_)) {
                    self.print_text(text);
                }
                return Ok(Some(Ending::Silent));
            }
            Action::Transliterate(pairs) => self.transliterate(pairs),
            Action::Quit { print, status } => {
                if *print {
                    if !self.settings.quiet {
                        self.print(self.pattern.text.len());
                    }
                    self.out();
                    self.print_appended().await?;
                }
                if self.cx.status == 0 {
                    self.cx.status = *status;
                }
                return Ok(Some(Ending::Quit));
            }
            Action::List(width) => self.list(width.unwrap_or(self.settings.line_length)),
            Action::ReadFile(name) => self.appended.push(Appended::File(name)),
            Action::ReadLine(file) => {
                let line = self.next_line_of(*file).await?;
                self.appended.extend(line.map(Appended::Line));
            }
            Action::Write { file, first_line } => {
                self.write(
                    *file,
                    if *first_line {
                        self.first_line_length()
                    } else {
                        self.pattern.text.len()
                    },
                );
            }
            Action::Execute(script) if script.is_empty() => self.execute_pattern().await?,
            Action::Execute(script) => {
                self.flush().await?;
                let output = self.cx.capture(&shell_command(script)).await?;
                self.out().put(&output);
            }
            Action::Substitute(substitution) => {
                if substitution.execute {
                    if substitution.print_command {
                        self.print(self.pattern.text.len());
                    }
                    self.execute_pattern().await?;
                }
                if substitution.print {
                    self.print(self.pattern.text.len());
                }
                substitution
                    .write
                    .iter()
                    .for_each(|&file| self.write(file, self.pattern.text.len()));
            }
            Action::Block(_) | Action::Branch(..) => {}
        }
        Ok(None)
    }

    /// Treats `files` as one input. Returns false if the script quit.
    pub async fn edit(&mut self, files: &'a [&'a [u8]]) -> Outcome<bool> {
        let commands = &self.script.commands;
        (self.waiting, self.reader, self.line, self.hold) = (files, None, 0, Space::default());
        self.ranges.clear();
        // Each input has the files of `R` from their start, if they can be read again.
        self.inputs
            .iter_mut()
            .flatten()
            .for_each(|reader| _ = reader.seek(SeekFrom::Start(0)));
        for command in commands {
            let from_start = matches!(command.first, Some(Address::Line(0)));
            self.ranges.push(if from_start {
                Range::Active(u64::MAX)
            } else {
                Range::Waiting
            });
            if let (true, None, Action::ReadFile(name)) =
                (from_start, &command.last, &command.action)
            {
                self.copy_file(name).await?;
            }
        }
        let mut ending = Ending::Silent;
        loop {
            if !matches!(ending, Ending::Again) {
                self.pattern.text.clear();
                self.replaced = false;
                if !self.take_line() && !self.read_line().await? {
                    return Ok(true);
                }
            }
            let mut next = 0;
            ending = loop {
                self.work += 16 + self.pattern.text.len() / 16;
                if self.work > FUEL {
                    self.work = 0;
                    self.flush().await?;
                    self.cx.os.yield_now().await;
                }
                let (index, Some(command)) = (next, commands.get(next)) else {
                    break Ending::Print;
                };
                next += 1;
                let is_dollar = |address| matches!(address, &Some(Address::Last));
                let is_last = (is_dollar(&command.first) || is_dollar(&command.last))
                    && self.at_end().await?;
                let selected = match (&command.first, &command.last) {
                    (None, _) => true,
                    (Some(first), None) => self.matches(first, is_last)?,
                    (Some(first), Some(last)) => self.in_range(index, first, last, is_last)?,
                };
                let ending = match &command.action {
                    Action::Block(end) if selected == command.negated => {
                        next = *end;
                        continue;
                    }
                    _ if selected == command.negated => continue,
                    Action::Branch(condition, target) => {
                        if condition
                            .is_none_or(|wanted| wanted == std::mem::take(&mut self.replaced))
                        {
                            next = *target;
                        }
                        continue;
                    }
                    Action::Substitute(s)
                        if !self.substitute(s)? || !(s.print || s.execute || s.write.is_some()) =>
                    {
                        continue;
                    }
                    Action::Plain(letter) if !b"nN".contains(letter) => self.plain(*letter),
                    _ => self.perform(index, command).await?,
                };
                if let Some(ending) = ending {
                    break ending;
                }
            };
            match ending {
                Ending::Print if !self.settings.quiet => self.print(self.pattern.text.len()),
                Ending::Quit => {
                    self.reader
                        .iter_mut()
                        .for_each(|reader| reader.give_back(0));
                    return Ok(false);
                }
                _ => {}
            }
            if !self.appended.is_empty() {
                self.print_appended().await?;
            }
        }
    }

    /// Forgets what the last output lacked, as it is about to change.
    pub fn start_output(&mut self) {
        self.owes_newline = false;
    }
}
