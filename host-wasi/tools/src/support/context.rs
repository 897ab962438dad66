//! How a utility is declared, started and ended.

use super::options::{Arguments, Table, declarations, write_help};
use super::quote::{maybe_quote, show};
use jiff::tz::TimeZone;
use std::rc::Rc;
use tellin_os::{Errno, Fd, Invocation, OpenOptions, Os, STDIN, STDOUT, Task, UserKey};
use tellin_text::encoding::locale_is_utf8;
use tellin_text::options::{OptionError, Order};
use tellin_text::pattern::{Pattern, PatternOptions};
use tellin_text::stream::{Reader, Writer, lines};

pub use tellin_text::failure::{Failure, Outcome};

macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::support::context::Failure::Fatal(format!($($message)*))) };
}

macro_rules! usage {
    ($($message:tt)*) => { return Err($crate::support::context::Failure::Usage(format!($($message)*))) };
}

/// Pairs an `async fn(&mut Context, &Arguments) -> Outcome` with its help text and its modules of options.
macro_rules! utility {
    ($run:path, $help:expr $(, $options:ident)*) => {
        $crate::support::context::Utility::new($help, &[$($options::DECLARED),*], |cx, args| Box::pin($run(cx, args)))
    };
}

pub(crate) use {fail, usage, utility};

type Run = for<'a> fn(&'a mut Context, &'a Arguments) -> Task<'a, Outcome>;

pub struct Utility {
    /// A line of usage, a line of summary, then any notes that follow the options.
    help: &'static str,
    options: &'static [Table],
    run: Run,
    order: Option<Order>,
    /// Turns obsolete forms, such as `head -5`, into ones that the parser reads.
    rewrite: fn(&mut Vec<Vec<u8>>),
    trouble: i32,
}

impl Utility {
    pub const fn new(help: &'static str, options: &'static [Table], run: Run) -> Self {
        Self {
            help,
            options,
            run,
            order: Some(Order::Anywhere),
            rewrite: |_| {},
            trouble: 1,
        }
    }

    /// The exit status for errors, if it is not 1.
    pub const fn failing_with(self, trouble: i32) -> Self {
        Self { trouble, ..self }
    }

    pub const fn options_first(self) -> Self {
        Self {
            order: Some(Order::OptionsFirst),
            ..self
        }
    }

    /// Every argument is an operand, except a lone `--help` or `--version`.
    pub const fn unparsed(self) -> Self {
        Self {
            order: None,
            ..self
        }
    }

    pub const fn rewriting(self, rewrite: fn(&mut Vec<Vec<u8>>)) -> Self {
        Self { rewrite, ..self }
    }

    pub const fn summary(&self) -> &'static str {
        const fn first_line(text: &str) -> (&str, &str) {
            let mut end = 0;
            while end < text.len() && text.as_bytes()[end] != b'\n' {
                end += 1;
            }
            text.split_at(end)
        }
        first_line(first_line(self.help).1.split_at(1).1).0
    }

    fn write_help(&self, out: &mut Writer) {
        let mut lines = self.help.lines();
        lines
            .by_ref()
            .take(2)
            .for_each(|line| out.line(line.as_bytes()));
        write_help(self.options, out);
        lines.for_each(|line| out.line(line.as_bytes()));
    }

    pub fn start(&'static self, name: &'static str, invocation: Invocation) -> Task<'static, i32> {
        let mut words: Vec<_> = invocation.args.iter().skip(1).cloned().collect();
        (self.rewrite)(&mut words);
        let parsed = match (self.order, &words[..]) {
            (Some(order), _) => {
                Arguments::parse_declared(&declarations(self.options), order, &words)
            }
            (None, _) => Arguments::only_operands(words),
        };
        let mut cx = Context::new(name, self.trouble, invocation);
        Box::pin(async move {
            let outcome = match parsed {
                Ok(args) => (self.run)(&mut cx, &args).await,
                Err(OptionError::Invalid(message)) => Err(Failure::Usage(message)),
                Err(OptionError::Unknown(message)) => Err(Failure::Usage(cx.lacking(message))),
                Err(request) => {
                    match request {
                        OptionError::Help => self.write_help(&mut cx.out),
                        _ => cx.print_version(),
                    }
                    Ok(())
                }
            };
            cx.conclude(outcome);
            if let Err(error) = cx.out.flush().await {
                cx.error(format!("write error: {error}"));
                let _ = cx.out.flush().await;
            }
            cx.status
        })
    }
}

/// The operands, or `-` if there are none.
pub fn inputs(operands: &[Vec<u8>]) -> Vec<&[u8]> {
    if operands.is_empty() {
        vec![b"-"]
    } else {
        operands.iter().map(Vec::as_slice).collect()
    }
}

/// A running utility.
pub struct Context {
    pub os: Rc<dyn Os>,
    pub name: &'static str,
    pub out: Writer,
    pub status: i32,
    /// The status that errors give.
    pub trouble: i32,
    /// False in the C locale.
    pub utf8: bool,
    pub invocation: Invocation,
    steps: u32,
}

impl Context {
    fn new(name: &'static str, trouble: i32, invocation: Invocation) -> Self {
        let utf8 = locale_is_utf8(|name| invocation.var(name));
        let os = invocation.os.clone();
        Self {
            out: Writer::new(&os, STDOUT),
            os,
            name,
            status: 0,
            trouble,
            utf8,
            invocation,
            steps: 0,
        }
    }

    fn conclude(&mut self, outcome: Outcome) {
        match outcome {
            Ok(()) => {}
            Err(Failure::Status(status)) => self.status = status,
            Err(Failure::Fatal(message)) => self.error(message),
            Err(Failure::Usage(message)) => {
                self.error(format!(
                    "{message}\nTry '{} --help' for more information.",
                    self.name
                ));
            }
        }
    }

    /// Passes on the message for something that the real utility may well do, and this one cannot. Every such refusal
    /// comes through here.
    pub fn lacking(&self, message: String) -> String {
        self.os.note_departure(&format!("{}: {message}", self.name));
        message
    }

    /// Refuses a feature that the real utility has.
    pub fn unsupported(&self, what: impl std::fmt::Display) -> Failure {
        Failure::Fatal(self.lacking(format!("{what} is not supported")))
    }

    pub fn print_version(&mut self) {
        // Scripts look for this word to tell which options these have.
        let kind = if matches!(self.name, "sed" | "grep" | "awk" | "gawk") {
            ", with GNU's extensions"
        } else {
            ""
        };
        writeln!(
            self.out,
            "{} (tellin) {}{kind}",
            self.name,
            env!("CARGO_PKG_VERSION")
        );
    }

    pub fn var(&self, name: &str) -> Option<&[u8]> {
        self.invocation.var(name)
    }

    /// Writes a line to standard error as it is.
    pub fn note(&mut self, mut line: String) {
        line.push('\n');
        self.out.diagnose(line.into_bytes());
    }

    pub fn warn(&mut self, message: String) {
        self.note(format!("{}: {message}", self.name));
    }

    /// Reports a problem that makes the utility fail once it has done the rest.
    pub fn error(&mut self, message: String) {
        self.warn(message);
        self.status = self.trouble;
    }

    /// Reports the error, if that is what `result` holds.
    pub fn check<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.error(message)).ok()
    }

    /// Reports the failure of one operand, so that the next still has its turn.
    pub async fn carry_on(&mut self, outcome: Outcome) -> Outcome {
        match outcome {
            Err(Failure::Fatal(message)) => self.error(message),
            other => other?,
        }
        self.breathe().await
    }

    /// Call once for each small piece of work that neither reads nor writes.
    pub async fn breathe(&mut self) -> Outcome {
        self.steps = self.steps.wrapping_add(1);
        if self.steps.is_multiple_of(128) {
            self.os.yield_now().await;
        }
        Ok(self.out.spill().await?)
    }

    /// Opens a file, or standard input for `-`.
    pub async fn open(&self, path: &[u8]) -> Result<Reader, Errno> {
        if path == b"-" {
            return Ok(Reader::new(&self.os, STDIN));
        }
        let reader = Reader::open(&self.os, path).await?;
        if self.os.fstat(reader.fd())?.is_dir() {
            Err(Errno::IsDirectory)
        } else {
            Ok(reader)
        }
    }

    /// Like [`Context::open`], with the usual message for a failure.
    pub async fn input(&self, path: &[u8]) -> Result<Reader, String> {
        self.open(path)
            .await
            .map_err(|error| format!("{}: {error}", maybe_quote(path)))
    }

    /// Like [`Context::input`], for a utility that goes on to its next file.
    pub async fn input_or_report(&mut self, path: &[u8]) -> Option<Reader> {
        let result = self.input(path).await;
        self.check(result)
    }

    /// Hands `each` every line of the files, without its delimiter, and the output. Reports files that cannot be read.
    pub async fn filter_lines(
        &mut self,
        paths: &[Vec<u8>],
        delimiter: u8,
        each: &mut dyn FnMut(&[u8], &mut Writer),
    ) -> Outcome {
        self.filter_blocks(paths, delimiter, &mut |block, out| {
            lines(block, delimiter).for_each(|line| each(line, out))
        })
        .await
    }

    /// Like [`Context::filter_lines`], for runs of whole lines with their delimiters.
    pub async fn filter_blocks(
        &mut self,
        paths: &[Vec<u8>],
        delimiter: u8,
        each: &mut dyn FnMut(&[u8], &mut Writer),
    ) -> Outcome {
        for path in inputs(paths) {
            let Some(mut reader) = self.input_or_report(path).await else {
                continue;
            };
            while let Some(block) = reader.next_lines(delimiter).await? {
                each(block, &mut self.out);
                self.out.flush().await?;
            }
        }
        Ok(())
    }

    pub async fn contents(&self, path: &[u8]) -> Result<Vec<u8>, String> {
        self.input(path)
            .await?
            .read_all()
            .await
            .map_err(|error| format!("{}: {error}", maybe_quote(path)))
    }

    /// Sends the rest of the output to a new file.
    pub async fn redirect(&mut self, path: &[u8]) -> Result<Fd, Errno> {
        self.out.flush().await?;
        let fd = self.os.open(path, OpenOptions::CREATE).await?;
        self.out = Writer::new(&self.os, fd);
        Ok(fd)
    }

    pub async fn write_file(
        &self,
        path: &[u8],
        options: OpenOptions,
        contents: &[u8],
    ) -> Result<(), Errno> {
        let fd = self.os.open(path, options).await?;
        let result = self.os.write_all(fd, contents).await;
        result.and(self.os.close(fd))
    }

    /// Copies the rest of `reader` to the output.
    pub async fn pass_on(&mut self, reader: &mut Reader) -> Outcome {
        while let Some(chunk) = reader.next_chunk().await? {
            self.out.send(chunk).await?;
        }
        Ok(())
    }

    /// Asks on standard error, and reads the answer from standard input.
    pub async fn confirm(&mut self, question: String) -> bool {
        self.out
            .diagnose(format!("{}: {question}? ", self.name).into_bytes());
        let _ = self.out.flush().await;
        let mut answer = Vec::new();
        let mut byte = [0];
        while self.os.read(STDIN, &mut byte).await == Ok(1) && byte != *b"\n" {
            answer.extend(byte);
        }
        matches!(answer.first(), Some(b'y' | b'Y'))
    }

    pub async fn time_zone(&self) -> TimeZone {
        tellin_text::printf::time_zone(&*self.os, self.var("TZ")).await
    }

    pub fn pattern(&self, source: &[u8], ignore_case: bool) -> Pattern {
        Pattern::new(
            source,
            PatternOptions {
                extended: false,
                ignore_case,
                bytes: !self.utf8,
            },
        )
    }

    pub fn umask(&self) -> u32 {
        let mask = self.os.umask(0);
        self.os.umask(mask);
        mask
    }

    pub fn user_name(&self, uid: u32) -> String {
        self.os
            .user(UserKey::Id(uid))
            .map_or_else(|| uid.to_string(), |user| show(&user.name))
    }

    pub fn group_name(&self, gid: u32) -> String {
        self.os
            .group_name(gid)
            .map_or_else(|| gid.to_string(), |name| show(&name))
    }
}
