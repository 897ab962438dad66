//! GNU ed.

mod addresses;
mod buffer;
mod commands;
mod files;
mod substitute;

use crate::support::prelude::*;
use addresses::Input;
use buffer::Buffer;
use std::rc::Rc;
use substitute::Substitution;
use tellin_text::regex::{Checks, Flavor, Regex, RegexOptions};
use tellin_text::stream::BLOCK;

options! {
    mod opt;
    EXTENDED_REGEXP = "-E, --extended-regexp": "use extended regular expressions",
    LOOSE_EXIT_STATUS = "-l, --loose-exit-status": "succeed even if a command fails",
    PROMPT = "-p, --prompt=TEXT": "print TEXT before each command",
    QUIET = "-q, --quiet, --silent": "say nothing on standard error",
    RESTRICTED = "-r, --restricted": "refuse commands of the shell, and files in other folders",
    SCRIPT = "-s, --script": "print no counts of bytes",
    VERBOSE = "-v, --verbose": "explain each error",
    STRIP_TRAILING_CR = "--strip-trailing-cr": "read CRLF as a newline",
}

pub const ED: Utility = utility!(
    ed,
    "Usage: ed [OPTION]... [FILE | !COMMAND]
Edit lines by the commands on standard input.

Addresses  N  .  $  /regex/[I]  ?regex?[I]  'mark  +N  -N  a,b  a;b  ,  %
Commands   a c d e E f g G h H i j k l m n p P q Q r t u v V w wq W x y z = ! #
           s/regex/replacement/[N g i p n l], with & and \\1 in the replacement
The text of a, i and c ends at a line that has only a full stop. A command that fails prints ?.",
    opt
);

/// Why a command did not run to its end.
enum Problem {
    Quit,
    /// Changes would be lost. The command works if it is given again.
    Unsaved,
    Refused(String),
    Fatal(Failure),
}

type Checked<T = ()> = Result<T, Problem>;

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        Self::Refused(message.into())
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::Refused(message)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self::Fatal(failure)
    }
}

impl From<Errno> for Problem {
    fn from(error: Errno) -> Self {
        Self::Fatal(error.into())
    }
}

fn check_effort(regex: &Regex) -> Checked {
    if regex.gave_up() {
        Err("The regular expression needs too much backtracking".into())
    } else {
        Ok(())
    }
}

struct Editor<'a> {
    cx: &'a mut Context,
    reader: Reader,
    lines_read: u64,
    input: Input,
    buffer: Buffer,
    /// What `y` copied, or a command last removed.
    clipboard: Vec<Rc<[u8]>>,
    file_name: Option<Vec<u8>>,
    is_binary: bool,
    /// The last line of a binary file, which is written without a newline if it had none.
    unfinished_line: Option<Rc<[u8]>>,
    syntax: RegexOptions,
    last_regex: Option<Rc<Regex>>,
    last_substitution: Option<Substitution>,
    last_template: Option<Rc<[u8]>>,
    last_script: Option<Vec<u8>>,
    last_message: Option<String>,
    /// How many lines `z` prints.
    page: usize,
    /// Whether a global command is running.
    is_global: bool,
    /// Whether the last command was refused as [`Problem::Unsaved`].
    was_warned: bool,
    explains: bool,
    prompts: bool,
    is_quiet: bool,
    is_restricted: bool,
    is_scripted: bool,
    strips_returns: bool,
}

impl Editor<'_> {
    /// The next line of standard input. One that lacks its newline does not count.
    async fn next_input(&mut self) -> Checked<Option<Input>> {
        loop {
            if let Some(length) = self.reader.buffered_line(b'\n') {
                let line = self.reader.consume(length);
                self.lines_read += 1;
                return Ok(line.ends_with(b"\n").then(|| Input::new(line.to_vec())));
            } else if self.reader.ended() {
                return Ok(None);
            }
            self.cx.out.flush().await?;
            self.reader.fill().await?;
        }
    }

    /// Runs commands until one quits, or with `stops_at_error` until one fails. Returns the exit status.
    async fn run(&mut self, prompt: &[u8], stops_at_error: bool) -> Outcome<i32> {
        let mut status = 0;
        loop {
            if self.prompts {
                self.cx.out.put(prompt);
            }
            let result = match self.next_input().await {
                Ok(Some(input)) => {
                    self.input = input;
                    self.command().await
                }
                Ok(None) if self.buffer.is_modified && !self.was_warned => {
                    status = 2;
                    Err(Problem::Unsaved)
                }
                other => other.and(Err(Problem::Quit)),
            };
            (self.is_global, self.was_warned) = (false, matches!(result, Err(Problem::Unsaved)));
            let message = match result {
                Ok(()) => continue,
                Err(Problem::Quit) => return Ok(status),
                Err(Problem::Fatal(failure)) => return Err(failure),
                Err(Problem::Unsaved) => "Warning: buffer modified".into(),
                Err(Problem::Refused(message)) => message,
            };
            status = status.max(1);
            self.cx.out.line(b"?");
            if self.explains {
                let place = if stops_at_error {
                    format!("script, line {}: ", self.lines_read)
                } else {
                    String::new()
                };
                writeln!(self.cx.out, "{place}{message}");
            }
            if stops_at_error {
                return Ok(status);
            }
            self.last_message = Some(message);
        }
    }
}

async fn ed(cx: &mut Context, args: &Arguments) -> Outcome {
    let dashes = args
        .operands
        .iter()
        .take_while(|operand| *operand == b"-")
        .count();
    let flavor = if args.has(opt::EXTENDED_REGEXP) {
        Flavor::Extended
    } else {
        Flavor::Basic
    };
    // Under bash a short here document is a pipe, while here it is a file without a name.
    let is_script = cx
        .os
        .fstat(STDIN)
        .is_ok_and(|input| input.is_file() && (input.links > 0 || input.size > BLOCK as u64));
    let mut editor = Editor {
        reader: Reader::new(&cx.os, STDIN),
        syntax: RegexOptions {
            utf8: cx.utf8,
            checks: Checks::Library,
            ..RegexOptions::new(flavor)
        },
        cx,
        lines_read: 0,
        input: Input::default(),
        buffer: Buffer::default(),
        clipboard: Vec::new(),
        file_name: None,
        is_binary: false,
        unfinished_line: None,
        last_regex: None,
        last_substitution: None,
        last_template: None,
        last_script: None,
        last_message: None,
        page: 22,
        is_global: false,
        was_warned: false,
        explains: args.has(opt::VERBOSE),
        prompts: args.has(opt::PROMPT),
        is_quiet: args.has(opt::QUIET),
        is_restricted: args.has(opt::RESTRICTED),
        is_scripted: args.has(opt::SCRIPT) || dashes > 0,
        strips_returns: args.has(opt::STRIP_TRAILING_CR),
    };
    // The rest of the input is there for a command that `!` runs.
    editor.reader.read_sparingly(b'\n');
    if let Some(name) = args.operands.get(dashes) {
        let read = match editor.target_named(name) {
            Ok(source) => editor.edit(source).await,
            Err(problem) => Err(problem),
        };
        match read {
            Err(Problem::Fatal(failure)) => return Err(failure),
            Err(_) if is_script => return Err(Failure::Status(2)),
            Err(Problem::Refused(message)) => editor.last_message = Some(message),
            _ => {}
        }
    }
    let status = editor
        .run(args.value(opt::PROMPT).unwrap_or(b"*"), is_script)
        .await?;
    cx.status = if args.has(opt::LOOSE_EXIT_STATUS) {
        0
    } else {
        status
    };
    Ok(())
}
