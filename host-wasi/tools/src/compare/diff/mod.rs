//! `diff`: compares two files.

mod columns;
mod custom;
mod folders;
pub(super) mod layout;
pub(super) mod likeness;
pub(super) mod options;

use super::edits::Change;
use crate::support::prelude::*;
use crate::support::quote::c_escape;
use crate::support::unicode::replace_all;
use folders::Folders;
use layout::{Color, Layout, Style};
use likeness::{Likeness, split_lines};
use options::{Format, opt};
use tellin_os::Time;
use tellin_text::bytes::same;
use tellin_text::printf::format_date;

pub const DIFF: Utility = utility!(
    diff,
    "Usage: diff [OPTION]... FILE1 FILE2
Compare files or folders, line by line.",
    opt
)
.failing_with(2);

struct Side {
    path: Vec<u8>,
    /// `None` if it is absent, and taken as empty.
    file: Option<Metadata>,
}

impl Side {
    fn is_same_file(&self, other: &Self) -> bool {
        self.file
            .zip(other.file)
            .is_some_and(|(ours, theirs)| ours.is_same_file(&theirs))
    }
}

struct Differ<'a> {
    args: &'a Arguments,
    format: Format,
    context: usize,
    style: Style,
    likeness: Likeness,
    differs: bool,
}

fn header_name(path: &[u8]) -> String {
    // One byte at a time, so that all but ASCII is in octal.
    let escaped: String = path.chunks(1).map(|byte| c_escape(byte, "\"")).collect();
    if escaped.as_bytes() != path || path.contains(&b' ') {
        format!("\"{escaped}\"")
    } else {
        escaped
    }
}

pub(super) fn is_binary(text: &[u8]) -> bool {
    text[..text.len().min(4096)].contains(&0)
}

impl Differ<'_> {
    async fn header(&self, cx: &mut Context, sides: &[Side; 2]) {
        let (marks, time_format): (_, &[u8]) = match self.format {
            Format::Unified => (["---", "+++"], b"%F %T.%N %z"),
            Format::Context => (["***", "---"], b"%a %b %e %T %Y"),
            _ => return,
        };
        let (zone, mut labels) = (cx.time_zone().await, self.args.values(opt::LABEL));
        for (Side { path, file }, mark) in sides.iter().zip(marks) {
            let start = cx.out.len();
            write!(cx.out, "{mark} ");
            if let Some(label) = labels.next() {
                cx.out.put(label);
            } else {
                write!(cx.out, "{}\t", header_name(path));
                let time = if path == b"-" || file.is_some_and(|file| file.kind == FileKind::Fifo) {
                    cx.os.now()
                } else {
                    file.map_or(Time::default(), |file| file.modified)
                };
                format_date(time_format, time, &zone, &mut cx.out);
            }
            self.style.paint(Color::Header, start, &mut cx.out);
            cx.out.push(b'\n');
        }
    }

    /// Returns whether the texts differ in ways that count.
    async fn texts(
        &self,
        cx: &mut Context,
        sides: &[Side; 2],
        texts: &[Vec<u8>; 2],
        title: &str,
    ) -> Outcome<bool> {
        let lines = texts.each_ref().map(|text| split_lines(text));
        let lines = lines.each_ref().map(Vec::as_slice);
        let horizon = count_option(self.args, opt::HORIZON_LINES, "horizon length")?
            .unwrap_or(0)
            .max(self.context);
        let mut changes = self.likeness.changes(&*cx.os, lines, horizon).await;
        let counts = |change: &Change| self.likeness.counts(lines, change);
        let differs = changes.iter().any(counts);
        if self.args.has(opt::BRIEF) {
            return Ok(differs);
        } else if differs {
            cx.out.put(title.as_bytes());
            self.header(cx, sides).await;
        }
        let mut layout = Layout {
            style: &self.style,
            lines,
            out: &mut cx.out,
            function: (0, None),
        };
        changes.retain(|change| self.context > 0 || counts(change));
        match self.format {
            Format::Columns => columns::side_by_side(&mut layout, self.args, &changes).await?,
            Format::Custom => custom::merge(&mut layout, self.args, &changes).await?,
            format => {
                // A change that does not count joins a group only from within its context.
                let reach = |change: &Change| {
                    if counts(change) {
                        self.context.saturating_mul(2)
                    } else {
                        self.context - 1
                    }
                };
                let mut groups: Vec<_> = changes
                    .chunk_by(|a, b| b[0].start - a[0].end <= reach(b))
                    .collect();
                if format == Format::Ed {
                    groups.reverse();
                }
                for group in groups.into_iter().filter(|group| group.iter().any(counts)) {
                    layout.group(format, group, self.context);
                    layout.out.spill().await?;
                }
            }
        }
        Ok(differs)
    }

    async fn files(&mut self, cx: &mut Context, sides: &[Side; 2], title: &str) -> Outcome {
        let args = self.args;
        let read = async |side: &Side| {
            if side.file.is_some() {
                cx.contents(&side.path).await
            } else {
                Ok(Vec::new())
            }
        };
        let first = read(&sides[0]).await?;
        // A pipe cannot be read twice.
        let second = if sides[0].path == sides[1].path {
            first.clone()
        } else {
            read(&sides[1]).await?
        };
        let mut texts = [first, second];
        let is_binary = !args.has(opt::TEXT) && texts.iter().any(|text| is_binary(text));
        let mut unfinished = Vec::new();
        for (text, side) in texts.iter_mut().zip(sides).filter(|_| !is_binary) {
            if args.has(opt::STRIP_TRAILING_CR) {
                *text = replace_all(text, b"\r\n", b"\n");
            }
            // A script for ed cannot say that the last newline is missing.
            if self.format == Format::Ed
                && !args.has(opt::BRIEF)
                && text.last().is_some_and(|&last| last != b'\n')
            {
                text.push(b'\n');
                unfinished.push(format!("{}: No newline at end of file", show(&side.path)));
            }
        }
        let differs = if is_binary || (args.has(opt::BRIEF) && self.likeness.is_strict()) {
            !same(&texts[0], &texts[1])
        } else {
            self.texts(cx, sides, &texts, title).await?
        };
        unfinished.into_iter().for_each(|message| cx.error(message));
        self.differs |= differs;
        let mut labels = args.values(opt::LABEL);
        let [old, new] = sides
            .each_ref()
            .map(|side| show(labels.next().unwrap_or(&side.path)));
        match differs {
            true if args.has(opt::BRIEF) => writeln!(cx.out, "Files {old} and {new} differ"),
            true if is_binary => writeln!(cx.out, "Binary files {old} and {new} differ"),
            false if args.has(opt::REPORT_IDENTICAL_FILES) => {
                writeln!(cx.out, "Files {old} and {new} are identical")
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) async fn diff(cx: &mut Context, args: &Arguments) -> Outcome {
    let operands = args.operands.iter().map(Vec::as_slice);
    let pairs: Vec<[&[u8]; 2]> = match (args.value(opt::FROM_FILE), args.value(opt::TO_FILE)) {
        (Some(_), Some(_)) => fail!("--from-file and --to-file both specified"),
        (Some(old), None) => operands.map(|new| [old, new]).collect(),
        (None, Some(new)) => operands.map(|old| [old, new]).collect(),
        (None, None) => expect_operands(args, 2, 2)
            .map(|()| vec![[&args.operands[0][..], &args.operands[1]]])?,
    };
    if args.values(opt::LABEL).count() > 2 {
        fail!("too many file label options");
    }
    let ((format, context), style) = (options::format(args)?, Style::new(cx, args)?);
    let likeness = Likeness::new(cx, args, style.tab_size)?;
    let mut folders = Folders::new(
        cx,
        Differ {
            args,
            format,
            context,
            style,
            likeness,
            differs: false,
        },
    )
    .await?;
    for pair in pairs {
        folders.compare(cx, pair).await?;
        for regex in [
            &folders.differ.likeness.ignored,
            &folders.differ.style.function,
        ]
        .into_iter()
        .flatten()
        {
            regex.check()?;
        }
    }
    cx.status = cx.status.max(folders.differ.differs.into());
    Ok(())
}
