use crate::support::children::{ARGUMENT_BYTES, launch_status, spawn};
use crate::support::prelude::*;
use crate::support::unicode::is_blank;
use crate::support::unicode::replace_all;
use tellin_os::{Fd, WaitOptions, WaitStatus};
use tellin_text::printf::{Escapes, unescape};

options! {
    mod opt;
    NULL = "-0, --null": "items end with NUL, and quotes mean nothing",
    DELIMITER = "-d, --delimiter=CHARACTER": "likewise, with CHARACTER",
    ARG_FILE = "-a, --arg-file=FILE": "read the items from FILE",
    END = "-E END": "stop at the item END",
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
            _ => item.get_or_insert_default().push(byte),
        }
    }
    items.extend(item);
    Ok(items)
}

struct Runner<'a> {
    args: &'a Arguments,
    command: &'a [Vec<u8>],
    placeholder: Option<&'a [u8]>,
    dups: Vec<(Fd, Fd)>,
    most_running: usize,
    running: usize,
    ran: bool,
    items: Vec<Vec<u8>>,
    bytes: usize,
}

impl Runner<'_> {
    async fn wait_until(&mut self, cx: &mut Context, running: usize) -> Outcome {
        while self.running > running {
            self.running -= 1;
            let (problem, status) = match std::future::poll_fn(|_| cx.os.poll_wait(None, WaitOptions::BLOCK)).await? {
                Some((_, WaitStatus::Exited(255))) => ("exited with status 255; aborting".into(), 124),
                Some((_, WaitStatus::Killed(signal))) => (format!("terminated by signal {}", signal.number()), 125),
                other => {
                    cx.status = if matches!(other, Some((_, WaitStatus::Exited(1..)))) { 123 } else { cx.status };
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
            Some((placeholder, item)) => {
                command.iter_mut().skip(1).for_each(|word| *word = replace_all(word, placeholder, item))
            }
            None => command.extend(items),
        }
        if self.args.has(opt::VERBOSE) {
            cx.note(command.iter().map(|word| maybe_quote(word)).collect::<Vec<_>>().join(" "));
            cx.out.flush().await?;
        }
        if let Err(error) = spawn(&*cx.os, &command, &cx.invocation.env, &self.dups) {
            cx.warn(format!("{}: {error}", show(&command[0])));
            return Err(Failure::Status(launch_status(error)));
        }
        (self.running, self.ran, self.bytes) = (self.running + 1, true, 0);
        self.wait_until(cx, self.most_running - 1).await
    }

    async fn feed(&mut self, cx: &mut Context) -> Outcome {
        let (args, mut delimiter) = (self.args, Vec::new());
        unescape(
            args.value(opt::DELIMITER).unwrap_or(if args.has(opt::NULL) { b"\0" } else { b"" }),
            Escapes::Format,
            &mut delimiter,
        );
        if args.has(opt::DELIMITER) && delimiter.len() != 1 {
            fail!("the delimiter must be one character, or one escape");
        }
        let most_items = if self.placeholder.is_some() {
            1
        } else {
            width_option(args, opt::MAX_ARGS, "number for -n option", usize::MAX)?
        };
        let most_lines = if args.value(opt::MAX_LINES) == Some(b"") {
            1
        } else {
            width_option(args, args.last_of(&[opt::MAX_LINES]).unwrap_or(opt::LINES), "number of lines", usize::MAX)?
        };
        let must_fit = most_lines != usize::MAX || (args.has(opt::EXIT) && most_items != usize::MAX);
        let taken: usize = self.command.iter().map(|word| word.len() + 1).sum();
        let room =
            count_option(args, opt::MAX_CHARS, "number for -s option")?.unwrap_or(ARGUMENT_BYTES).saturating_sub(taken);
        let (mut reader, mut lines) = (cx.input(args.value(opt::ARG_FILE).unwrap_or(b"-")).await?, 0);
        'input: while let Some(line) = reader.next_line(delimiter.first().copied().unwrap_or(b'\n')).await? {
            let items =
                if delimiter.is_empty() { split_line(line, self.placeholder.is_some())? } else { vec![line.to_vec()] };
            let is_continued = delimiter.is_empty() && line.ends_with(b" ");
            lines += usize::from(!items.is_empty() && !is_continued);
            for item in items {
                if args.value(opt::END) == Some(&item) {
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
        if !self.items.is_empty() || !(self.ran || args.has(opt::NO_RUN_IF_EMPTY) || self.placeholder.is_some()) {
            self.run(cx).await?;
        }
        Ok(())
    }
}

async fn xargs(cx: &mut Context, args: &Arguments) -> Outcome {
    let echo = [b"echo".to_vec()];
    let mut runner = Runner {
        args,
        command: if args.operands.is_empty() { &echo } else { &args.operands },
        placeholder: args
            .value(opt::PLACEHOLDER)
            .or(args.value(opt::REPLACE))
            .map(|text| if text.is_empty() { b"{}" } else { text }),
        dups: if args.has(opt::ARG_FILE) {
            Vec::new()
        } else {
            vec![(cx.os.open(b"/dev/null", OpenOptions::READ).await?, STDIN)]
        },
        most_running: count_option(args, opt::MAX_PROCS, "number for -P option")?
            .map_or(1, |count| if count == 0 { MANY } else { count }),
        running: 0,
        ran: false,
        items: Vec::new(),
        bytes: 0,
    };
    let outcome = runner.feed(cx).await;
    outcome.and(runner.wait_until(cx, 0).await)
}
