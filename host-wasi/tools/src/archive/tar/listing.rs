//! How `tar` lists members.

use super::header::{BLOCK, Header, kind};
use super::options::opt;
use crate::support::mode::describe;
use crate::support::prelude::*;
use crate::support::quote::{QUOTING_STYLES, in_style};
use jiff::tz::TimeZone;
use tellin_os::{Fd, STDERR, STDOUT};
use tellin_text::printf::format_date;

pub struct Listing<'a> {
    args: &'a Arguments,
    detail: usize,
    to: Fd,
    style: &'static str,
    special: String,
    /// Of the owner and the size together, and of the time. They only grow.
    widths: [usize; 2],
    zone: TimeZone,
    checkpoints: Option<Checkpoints>,
}

struct Checkpoints {
    /// The records from one to the next.
    interval: u64,
    record_size: u64,
    passed: u64,
    as_dots: bool,
}

impl Checkpoints {
    fn new(cx: &Context, args: &Arguments) -> Outcome<Option<Self>> {
        let (given, action) = (
            args.value(opt::CHECKPOINT),
            args.value(opt::CHECKPOINT_ACTION),
        );
        let Some(given) = given.or(action.and(Some(b""))) else {
            return Ok(None);
        };
        let digits = given.strip_prefix(b".").unwrap_or(given);
        let interval = if digits.is_empty() {
            Some(10)
        } else {
            parse(digits).filter(|&interval| interval > 0)
        };
        let as_dots = match action {
            Some(b"dot" | b".") => true,
            None | Some(b"echo") => digits != given,
            Some(other) => {
                return Err(cx.unsupported(format!("--checkpoint-action={}", show(other))));
            }
        };
        let interval = interval.ok_or("--checkpoint value is not an integer".to_owned())?;
        Ok(Some(Self {
            interval,
            record_size: super::sink::record_size(args)?,
            passed: 0,
            as_dots,
        }))
    }
}

impl<'a> Listing<'a> {
    /// `is_output_taken` sends it to standard error.
    pub async fn new(cx: &Context, args: &'a Arguments, is_output_taken: bool) -> Outcome<Self> {
        let to = match args.value(opt::INDEX_FILE) {
            Some(path) => cx
                .os
                .open(path, OpenOptions::CREATE)
                .await
                .map_err(|error| format!("{}: Cannot open: {error}", show(path)))?,
            None if is_output_taken => STDERR,
            None => STDOUT,
        };
        let mut special = String::new();
        for flag in &args.flags {
            match flag.name {
                opt::QUOTE_CHARS => special += &show(&flag.value),
                opt::NO_QUOTE_CHARS => {
                    special.retain(|character| !show(&flag.value).contains(character))
                }
                _ => {}
            }
        }
        Ok(Self {
            args,
            detail: args.values(opt::VERBOSE).count()
                + usize::from(args.has(opt::LIST))
                + 2 * usize::from(args.has(opt::UTC)),
            to,
            style: choose(
                opt::QUOTING_STYLE,
                args.value(opt::QUOTING_STYLE).unwrap_or(b"escape"),
                &QUOTING_STYLES,
            )?,
            special,
            widths: [19, 16],
            checkpoints: Checkpoints::new(cx, args)?,
            zone: if args.has(opt::UTC) {
                TimeZone::UTC
            } else {
                cx.time_zone().await
            },
        })
    }

    async fn say(&self, cx: &mut Context, text: Vec<u8>) -> Outcome {
        match self.to {
            STDOUT => cx.out.put(&text),
            STDERR => cx.out.diagnose(text),
            fd => cx.os.write_all(fd, &text).await?,
        }
        Ok(())
    }

    /// Marks the checkpoints in the first `offset` bytes that have not been marked.
    pub async fn report_progress(&mut self, cx: &mut Context, offset: u64) -> Outcome {
        let Some(Checkpoints {
            interval,
            record_size,
            passed,
            as_dots,
        }) = &mut self.checkpoints
        else {
            return Ok(());
        };
        let reached = offset / *record_size / *interval;
        let fresh = std::mem::replace(passed, reached) + 1..=reached;
        if *as_dots {
            return self.say(cx, fresh.map(|_| b'.').collect()).await;
        }
        let verb = if self.args.has_any(&[opt::LIST, opt::EXTRACT, opt::COMPARE]) {
            "Read"
        } else {
            "Write"
        };
        fresh.for_each(|number| cx.warn(format!("{verb} checkpoint {}", number * *interval)));
        Ok(())
    }

    fn details(&mut self, header: &Header) -> String {
        let letter = match header.kind {
            digit @ b'0'..=b'6' => char::from(b"-hlcbdp"[usize::from(digit - b'0')]),
            kind::LABEL => 'V',
            _ => '?',
        };
        let owner = [0, 1].map(|index| match &header.owners[index] {
            name if name.is_empty() || self.args.has(opt::NUMERIC_OWNER) => {
                header.ids[index].to_string()
            }
            name => show(name),
        });
        let (owner, mut time) = (owner.join("/"), Vec::new());
        let is_full = self.args.has(opt::FULL_TIME);
        format_date(
            if is_full { b"%F %T" } else { b"%F %R" },
            header.time,
            &self.zone,
            &mut time,
        );
        if is_full && header.time.nanoseconds > 0 {
            time.extend(
                format!(".{:09}", header.time.nanoseconds)
                    .trim_end_matches('0')
                    .bytes(),
            );
        }
        self.widths = [
            self.widths[0].max(owner.len() + 1 + header.size.to_string().len()),
            self.widths[1].max(time.len()),
        ];
        let (mode, size_width, time_width) = (
            describe(FileKind::File, header.mode),
            self.widths[0] - owner.len(),
            self.widths[1],
        );
        format!(
            "{letter}{} {owner}{:size_width$} {:time_width$} ",
            &mode[1..],
            header.size,
            show(&time)
        )
    }

    fn place(&self, offset: u64) -> Vec<u8> {
        if self.args.has(opt::BLOCK_NUMBER) {
            format!("block {}: ", offset / BLOCK as u64).into()
        } else {
            Vec::new()
        }
    }

    /// `names` are the one that it came with, and the one that it is given.
    pub async fn announce(
        &mut self,
        cx: &mut Context,
        header: &Header,
        names: [&[u8]; 2],
        offset: u64,
    ) -> Outcome {
        if self.detail == 0 {
            return Ok(());
        }
        let mut line = self.place(offset);
        if self.detail > 1 {
            line.extend(self.details(header).bytes());
        }
        line.extend(in_style(
            self.style,
            names[usize::from(self.args.has(opt::SHOW_STORED_NAMES))],
            &self.special,
        ));
        let link = || in_style(self.style, &header.link, &self.special);
        match header.kind {
            _ if self.detail == 1 => {}
            kind::HARD_LINK => line.extend([b" link to ", &link()[..]].concat()),
            kind::SYMLINK => line.extend([b" -> ", &link()[..]].concat()),
            kind::LABEL => line.extend(b"--Volume Header--"),
            _ => {}
        }
        line.push(b'\n');
        self.say(cx, line).await
    }

    pub async fn announce_end(&self, cx: &mut Context, offset: u64, is_marked: bool) -> Outcome {
        let what: &[u8] = if is_marked {
            b"** Block of NULs **\n"
        } else {
            b"** End of File **\n"
        };
        if self.args.has(opt::BLOCK_NUMBER) {
            self.say(cx, [&self.place(offset), what].concat()).await
        } else {
            Ok(())
        }
    }
}
