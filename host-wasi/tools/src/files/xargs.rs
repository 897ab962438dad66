use crate::support::children::{ARGUMENT_BYTES, c_string, launch_status, spawn};
use crate::support::prelude::*;
use crate::support::unicode::is_blank;
use crate::support::unicode::replace_all;
use tellin_os::{Fd, Pid, WaitOptions, WaitStatus};
use tellin_text::bytes::append;
use tellin_text::printf::{Escapes, unescape};

options! {
    mod opt;
    NULL = "-0, --null": "items end with NUL, and quotes mean nothing",
    DELIMITER = "-d, --delimiter=CHARACTER": "likewise, with CHARACTER",
    ARG_FILE = "-a, --arg-file=FILE": "read the items from FILE",
    END = "-E END": "stop at the item END",
    EOF = "-e[END], --eof[=END]": "the same; without END, at none",
    INTERACTIVE = "-p, --interactive": "ask at the terminal before each run",
    OPEN_TTY = "-o, --open-tty": "let the command read from the terminal",
    PROCESS_SLOT_VAR = "--process-slot-var=NAME": "set NAME to a number that no other running command has",
    PLACEHOLDER = "-I TEXT": "run once for each line, putting it in place of TEXT",
    REPLACE = "-i[TEXT], --replace[=TEXT]": "the same, by default with {}",
    LINES = "-L LINES": "use at most LINES lines for each run",
    MAX_LINES = "-l[LINES], --max-lines[=LINES]": "the same, by default 1",
    MAX_ARGS = "-n, --max-args=COUNT": "use at most COUNT items for each run",
    MAX_CHARS = "-s, --max-chars=COUNT": "make command lines of at most COUNT bytes",
    MAX_PROCS = "-P, --max-procs=COUNT": "run COUNT at once; 0 is many",
    NO_RUN_IF_EMPTY = "-r, --no-run-if-empty": "do not run if there are no items",
    VERBOSE = "-t, --verbose": "print each command to standard error",
    EXIT = "-x, --exit": "fail if the items for one run exceed that size",
}

pub const XARGS: Utility = utility!(
    xargs,
    "Usage: xargs [OPTION]... [COMMAND [ARGUMENT]...]
Run a command with more arguments, read from standard input.",
    opt
)
.options_first();

/// What `-P 0` means, so as to stay under the limit on processes.
const MANY: usize = 64;

/// The items of one line. With `whole`, only its leading blanks are dropped.
fn split_line(line: &[u8], whole: bool) -> Outcome<Vec<Vec<u8>>> {
    let (mut items, mut item, mut rest) = (Vec::new(), None::<Vec<u8>>, line);
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'\'' | b'"' => {
                let Some(end) = memchr::memchr(byte, rest) else {
                    let kind = if byte == b'"' { "double" } else { "single" };
                    fail!(
                        "unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"
                    );
                };
                item.get_or_insert_default().extend_from_slice(&rest[..end]);
                rest = &rest[end + 1..];
            }
            b'\\' => item.get_or_insert_default().extend(rest.split_off_first()),
            _ if is_blank(byte) && (!whole || item.is_none()) => items.extend(item.take()),
            _ => {
                let is_plain = |byte: &&u8| !matches!(byte, b'\'' | b'"' | b'\\' | b' ' | b'\t');
                let plain = rest
                    .split_off(..rest.iter().take_while(is_plain).count())
                    .unwrap_or_default();
                let item = item.get_or_insert_with(|| Vec::with_capacity(plain.len() + 16));
                item.push(byte);
                append(item, plain);
            }
        }
    }
    items.extend(item);
    Ok(items)
}

async fn open_terminal(cx: &Context) -> Outcome<Fd> {
    Ok(cx
        .os
        .open(b"/dev/tty", OpenOptions::READ)
        .await
        .map_err(|error| format!("failed to open /dev/tty for reading: {error}"))?)
}

/// Which of `-n`, `-L` and `-I` holds. Each undoes the others, with a warning, but for `-n 1` after `-I`.
fn grouping(cx: &mut Context, args: &Arguments) -> Option<Opt> {
    let kinds: [&[Opt]; 3] = [
        &[opt::MAX_ARGS],
        &[opt::LINES, opt::MAX_LINES],
        &[opt::PLACEHOLDER, opt::REPLACE],
    ];
    let kind = |option| kinds.iter().position(|kind| kind.contains(&option));
    let mut chosen = None;
    for flag in args.flags.iter().filter(|flag| kind(flag.name).is_some()) {
        match chosen {
            Some(opt::PLACEHOLDER | opt::REPLACE)
                if flag.name == opt::MAX_ARGS && flag.value == b"1" =>
            {
                continue;
            }
            Some(earlier) if kind(earlier) != kind(flag.name) => {
                cx.warn(format!(
                    "warning: options {earlier} and {} are mutually exclusive, ignoring previous {earlier} value",
                    flag.name
                ));
            }
            _ => {}
        }
        chosen = Some(flag.name);
    }
    chosen
}

struct Runner<'a> {
    grouping: Option<Opt>,
    args: &'a Arguments,
    command: &'a [Vec<u8>],
    placeholder: Option<&'a [u8]>,
    dups: Vec<(Fd, Fd)>,
    most_running: usize,
    /// The command that runs in each slot.
    slots: Vec<Option<Pid>>,
    ran: bool,
    items: Vec<Vec<u8>>,
    bytes: usize,
}

impl Runner<'_> {
    async fn wait_until(&mut self, cx: &mut Context, running: usize) -> Outcome {
        while self.slots.iter().flatten().count() > running {
            let ended = std::future::poll_fn(|_| cx.os.poll_wait(None, WaitOptions::BLOCK)).await?;
            self.slots.iter_mut().for_each(|slot| {
                _ = slot.take_if(|child| ended.is_some_and(|(pid, _)| pid == *child))
            });
            let (problem, status) = match ended {
                Some((_, WaitStatus::Exited(255))) => {
                    ("exited with status 255; aborting".into(), 124)
                }
                Some((_, WaitStatus::Killed(signal))) => {
                    (format!("terminated by signal {}", signal.number()), 125)
                }
                other => {
                    cx.status = if matches!(other, Some((_, WaitStatus::Exited(1..)))) {
                        123
                    } else {
                        cx.status
                    };
                    continue;
                }
            };
            cx.warn(format!("{}: {problem}", show(&self.command[0])));
            return Err(Failure::Status(status));
        }
        Ok(())
    }

    async fn run(&mut self, cx: &mut Context) -> Outcome {
        let items = std::mem::take(&mut self.items);
        let mut command = self.command.to_vec();
        match self.placeholder.zip(items.first()) {
            Some((placeholder, item)) => command
                .iter_mut()
                .skip(1)
                .for_each(|word| *word = replace_all(word, placeholder, item)),
            None => command.extend(items),
        }
        (self.ran, self.bytes) = (true, 0);
        let shown = || {
            command
                .iter()
                .map(|word| maybe_quote(word))
                .collect::<Vec<_>>()
                .join(" ")
        };
        if self.args.has(opt::INTERACTIVE) {
            let mut terminal = Reader::owning(&cx.os, open_terminal(cx).await?);
            cx.out.diagnose(format!("{}?...", shown()).into());
            cx.out.flush().await?;
            if !matches!(terminal.next_line(b'\n').await?, Some([b'y' | b'Y', ..])) {
                return Ok(());
            }
        } else if self.args.has(opt::VERBOSE) {
            cx.note(shown());
            cx.out.flush().await?;
        }
        let slot = self
            .slots
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.slots.len());
        let mut env = std::borrow::Cow::Borrowed(&cx.invocation.env[..]);
        if let Some(name) = self.args.value(opt::PROCESS_SLOT_VAR) {
            env.to_mut()
                .push(c_string(&[name, format!("={slot}").as_bytes()].concat()));
        }
        match spawn(&*cx.os, &command, &env, &self.dups) {
            Ok(child) => {
                _ = self
                    .slots
                    .splice(slot..self.slots.len().min(slot + 1), [Some(child)])
            }
            Err(error) => {
                cx.warn(format!("{}: {error}", show(&command[0])));
                return Err(Failure::Status(launch_status(error)));
            }
        }
        self.wait_until(cx, self.most_running - 1).await
    }

    async fn feed(&mut self, cx: &mut Context) -> Outcome {
        let (args, mut delimiter) = (self.args, Vec::new());
        unescape(
            match args.last_of(&[opt::DELIMITER, opt::NULL]) {
                Some(opt::NULL) => b"\0",
                _ => args.value(opt::DELIMITER).unwrap_or_default(),
            },
            Escapes::Format,
            &mut delimiter,
        );
        if args.has(opt::DELIMITER) && delimiter.len() != 1 {
            fail!("the delimiter must be one character, or one escape");
        }
        let (most_items, most_lines) = match self.grouping {
            None => (usize::MAX, usize::MAX),
            Some(opt::MAX_ARGS) => (
                width_option(args, opt::MAX_ARGS, "number for -n option", 1)?,
                usize::MAX,
            ),
            Some(opt::MAX_LINES) if args.value(opt::MAX_LINES) == Some(b"") => (usize::MAX, 1),
            Some(option @ (opt::LINES | opt::MAX_LINES)) => (
                usize::MAX,
                width_option(args, option, "number of lines", 1)?,
            ),
            Some(_) => (1, usize::MAX),
        };
        let end = args
            .last_of(&[opt::END, opt::EOF])
            .and_then(|option| args.value(option))
            .filter(|end| !end.is_empty());
        if end.is_some() && !delimiter.is_empty() {
            cx.warn("warning: the -E option has no effect if -0 or -d is used.".into());
        }
        let must_fit =
            most_lines != usize::MAX || (args.has(opt::EXIT) && most_items != usize::MAX);
        let taken: usize = self.command.iter().map(|word| word.len() + 1).sum();
        let room = count_option(args, opt::MAX_CHARS, "number for -s option")?
            .unwrap_or(ARGUMENT_BYTES)
            .saturating_sub(taken);
        let (mut reader, mut lines) = (
            cx.input(args.value(opt::ARG_FILE).unwrap_or(b"-")).await?,
            0,
        );
        let mut warned_of_nul = false;
        'input: while let Some(line) = reader
            .next_line(delimiter.first().copied().unwrap_or(b'\n'))
            .await?
        {
            if delimiter.is_empty()
                && line.contains(&0)
                && !std::mem::replace(&mut warned_of_nul, true)
            {
                cx.warn(
                    "WARNING: a NUL character occurred in the input. Did you mean to use the --null option?".into(),
                );
                cx.out.flush().await?;
            }
            let items = if delimiter.is_empty() {
                split_line(line, self.placeholder.is_some())
            } else {
                Ok(vec![line.to_vec()])
            };
            if items.is_err() && !self.items.is_empty() {
                self.run(cx).await?;
            }
            let items = items?;
            let is_continued = delimiter.is_empty() && line.ends_with(b" ");
            lines += usize::from(!items.is_empty() && !is_continued);
            for item in items {
                if delimiter.is_empty() && end == Some(&item) {
                    break 'input;
                } else if item.len() >= room {
                    fail!("argument line too long");
                } else if self.bytes + item.len() >= room && must_fit {
                    fail!("argument list too long");
                } else if self.bytes + item.len() >= room {
                    self.run(cx).await?;
                }
                self.bytes += item.len() + 1;
                self.items.push(item);
                if self.items.len() == most_items {
                    self.run(cx).await?;
                }
            }
            if lines >= most_lines && !self.items.is_empty() {
                lines = self.run(cx).await.map(|()| 0)?;
            }
        }
        if !self.items.is_empty()
            || !(self.ran || args.has(opt::NO_RUN_IF_EMPTY) || self.placeholder.is_some())
        {
            self.run(cx).await?;
        }
        Ok(())
    }
}

async fn xargs(cx: &mut Context, args: &Arguments) -> Outcome {
    let echo = [b"echo".to_vec()];
    let grouping = grouping(cx, args);
    let mut runner = Runner {
        grouping,
        args,
        command: if args.operands.is_empty() {
            &echo
        } else {
            &args.operands
        },
        placeholder: grouping
            .filter(|option| [opt::PLACEHOLDER, opt::REPLACE].contains(option))
            .and_then(|option| args.value(option))
            .map(|text| if text.is_empty() { b"{}" } else { text }),
        dups: if args.has(opt::OPEN_TTY) {
            vec![(open_terminal(cx).await?, STDIN)]
        } else if args.has(opt::ARG_FILE) {
            Vec::new()
        } else {
            vec![(cx.os.open(b"/dev/null", OpenOptions::READ).await?, STDIN)]
        },
        most_running: count_option(args, opt::MAX_PROCS, "number for -P option")?
            .map_or(1, |count| if count == 0 { MANY } else { count }),
        slots: Vec::new(),
        ran: false,
        items: Vec::new(),
        bytes: 0,
    };
    let outcome = runner.feed(cx).await;
    outcome.and(runner.wait_until(cx, 0).await)
}
