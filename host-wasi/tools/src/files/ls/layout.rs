//! How `ls` writes a list of files.

use super::{Clock, File, opt};
use crate::support::mode::{describe, kind_mark};
use crate::support::numbers::SizeFormat;
use crate::support::prelude::*;
use crate::support::quote::{QUOTING_STYLES, in_style};
use crate::support::unicode::display_width;
use jiff::tz::TimeZone;
use tellin_os::Time;
use tellin_text::printf::format_date;

const HALF_A_YEAR: i64 = 31_556_952 / 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Lines,
    Long,
    Columns,
    Rows,
    Commas,
}

pub struct Style {
    pub layout: Layout,
    pub clock: Clock,
    pub blocks: SizeFormat,
    sizes: SizeFormat,
    args: Arguments,
    pub marks: &'static str,
    quoting: &'static str,
    /// For old files, then recent ones.
    time_formats: [Vec<u8>; 2],
    zone: TimeZone,
    width: usize,
    tab: usize,
    color: bool,
    colored_before: bool,
}

fn layout(args: &Arguments, terminal: bool) -> Outcome<Layout> {
    let mut layout = if terminal {
        Layout::Columns
    } else {
        Layout::Lines
    };
    for flag in &args.flags {
        const WORDS: [&str; 7] = [
            "across",
            "horizontal",
            "commas",
            "long",
            "verbose",
            "single-column",
            "vertical",
        ];
        layout = match flag.name {
            opt::FORMAT => match choose(opt::FORMAT, &flag.value, &WORDS)? {
                "long" | "verbose" => Layout::Long,
                "single-column" => Layout::Lines,
                "vertical" => Layout::Columns,
                "commas" => Layout::Commas,
                _ => Layout::Rows,
            },
            opt::LONG
            | opt::LONG_NO_OWNER
            | opt::NUMERIC_UID_GID
            | opt::LONG_NO_GROUP
            | opt::FULL_TIME => Layout::Long,
            opt::ONE_PER_LINE | opt::ZERO if layout != Layout::Long => Layout::Lines,
            opt::ALL_UNSORTED if layout == Layout::Long => {
                if terminal {
                    Layout::Columns
                } else {
                    Layout::Lines
                }
            }
            opt::COLUMNS => Layout::Columns,
            opt::ROWS => Layout::Rows,
            opt::COMMAS => Layout::Commas,
            _ => layout,
        };
    }
    Ok(layout)
}

fn time_formats(style: &[u8]) -> Outcome<[Vec<u8>; 2]> {
    if let Some(formats) = style.strip_prefix(b"+") {
        let mut parts = formats.split(|&byte| byte == b'\n');
        let old = parts.next().unwrap_or_default();
        return Ok([old.to_vec(), parts.next().unwrap_or(old).to_vec()]);
    }
    let formats = match choose(
        "time style",
        style,
        &["full-iso", "long-iso", "iso", "locale"],
    )? {
        "full-iso" => ["%Y-%m-%d %H:%M:%S.%N %z"; 2],
        "long-iso" => ["%Y-%m-%d %H:%M"; 2],
        "iso" => ["%Y-%m-%d ", "%m-%d %H:%M"],
        _ => ["%b %e  %Y", "%b %e %H:%M"],
    };
    Ok(formats.map(Into::into))
}

impl Style {
    pub async fn new(cx: &Context, args: &Arguments) -> Outcome<Self> {
        let terminal = cx.os.terminal_size(cx.out.fd());
        let layout = layout(args, terminal.is_some())?;
        let word = |option, words: &[&'static str]| {
            choose(option, args.value(option).unwrap_or_default(), words)
        };
        let is_wanted = |option| match args.value(option) {
            None | Some(b"never" | b"no" | b"none") => false,
            Some(b"auto" | b"tty" | b"if-tty") => terminal.is_some(),
            Some(_) => true,
        };
        let clock = match args.last_of(&[opt::CHANGE_TIME, opt::ACCESS_TIME, opt::TIME]) {
            Some(opt::TIME) => word(
                opt::TIME,
                &[
                    "atime",
                    "access",
                    "use",
                    "ctime",
                    "status",
                    "mtime",
                    "modification",
                ],
            )?,
            Some(opt::ACCESS_TIME) => "atime",
            Some(_) => "ctime",
            None => "mtime",
        };
        let sizes = match args.last_of(&[opt::HUMAN_READABLE, opt::SI, opt::BLOCK_SIZE]) {
            Some(opt::BLOCK_SIZE) => Some(SizeFormat::parse(
                args.value(opt::BLOCK_SIZE).unwrap_or_default(),
            )?),
            other => other.map(|option| SizeFormat::Human {
                base: if option == opt::HUMAN_READABLE {
                    1024
                } else {
                    1000
                },
            }),
        };
        let inherited = SizeFormat::inherited(cx, "LS_BLOCK_SIZE");

        let full_time = (args.last_of(&[opt::FULL_TIME, opt::TIME_STYLE]) == Some(opt::FULL_TIME))
            .then_some(&b"full-iso"[..]);
        let number = |option, what| {
            let read = |value| {
                parse(value).ok_or_else(|| format!("invalid {what}: {}", quote_value(value)))
            };
            args.value(option).map(read).transpose()
        };
        let columns = terminal
            .map(|(columns, _)| columns.into())
            .or_else(|| parse(cx.var("COLUMNS")?));
        Ok(Self {
            layout,
            clock: match clock {
                "atime" | "access" | "use" => Clock::Accessed,
                "ctime" | "status" => Clock::Changed,
                _ => Clock::Modified,
            },
            blocks: sizes
                .clone()
                .or(inherited.clone().filter(|_| !args.has(opt::KIBIBYTES)))
                .unwrap_or(SizeFormat::blocks(1024)),
            sizes: sizes.or(inherited).unwrap_or(SizeFormat::blocks(1)),
            args: Arguments {
                flags: args.flags.clone(),
                operands: Vec::new(),
            },
            marks: match args.last_of(&[
                opt::CLASSIFY,
                opt::SLASH,
                opt::FILE_TYPE,
                opt::INDICATOR_STYLE,
            ]) {
                Some(opt::INDICATOR_STYLE) => word(
                    opt::INDICATOR_STYLE,
                    &["none", "slash", "file-type", "classify"],
                )?,
                Some(opt::CLASSIFY) if is_wanted(opt::CLASSIFY) => "classify",
                Some(opt::SLASH) => "slash",
                Some(opt::FILE_TYPE) => "file-type",
                _ => "none",
            },
            quoting: match args.last_of(&[
                opt::ESCAPE,
                opt::LITERAL,
                opt::QUOTE_NAME,
                opt::QUOTING_STYLE,
                opt::ZERO,
            ]) {
                Some(opt::QUOTING_STYLE) => word(opt::QUOTING_STYLE, &QUOTING_STYLES)?,
                None if let Some(style) = cx.var("QUOTING_STYLE") => {
                    choose("QUOTING_STYLE", style, &QUOTING_STYLES)?
                }
                Some(opt::ESCAPE) => "escape",
                Some(opt::QUOTE_NAME) => "c",
                None if terminal.is_some() => "shell-escape",
                _ => "literal",
            },
            time_formats: time_formats(
                full_time
                    .or(args.value(opt::TIME_STYLE))
                    .or(cx.var("TIME_STYLE"))
                    .unwrap_or(b"locale"),
            )?,
            zone: if layout == Layout::Long {
                cx.time_zone().await
            } else {
                TimeZone::UTC
            },
            width: Some(number(opt::WIDTH, "line width")?.or(columns).unwrap_or(80))
                .filter(|&width| width > 0)
                .unwrap_or(usize::MAX),
            tab: number(opt::TABSIZE, "tab size")?.unwrap_or(8),
            color: is_wanted(opt::COLOR) && cx.var("TERM").is_some_and(|name| name != b"dumb"),
            colored_before: false,
        })
    }

    pub fn shows_blocks(&self) -> bool {
        self.args.last_of(&[opt::SIZE, opt::ALL_UNSORTED]) == Some(opt::SIZE)
    }

    pub fn quoted(&self, name: &[u8]) -> Vec<u8> {
        let quoted = in_style(
            self.quoting,
            name,
            if self.quoting == "escape" { " " } else { "" },
        );
        match self
            .args
            .last_of(&[opt::HIDE_CONTROL_CHARS, opt::SHOW_CONTROL_CHARS, opt::ZERO])
        {
            Some(opt::HIDE_CONTROL_CHARS) => show(&quoted).replace(char::is_control, "?").into(),
            _ => quoted,
        }
    }

    fn mark(&self, metadata: &Metadata) -> &'static str {
        match (self.marks, kind_mark(metadata.kind, metadata.mode)) {
            ("classify", mark) | ("slash", mark @ "/") => mark,
            ("file-type", mark) if mark != "*" => mark,
            _ => "",
        }
    }

    /// Among names in quotes, the others move right by one.
    pub fn aligns<'a>(&self, mut files: impl Iterator<Item = &'a File>) -> bool {
        ["shell", "shell-escape", "c-maybe"].contains(&self.quoting)
            && ![Layout::Lines, Layout::Commas].contains(&self.layout)
            && files.any(|file| self.quoted(&file.name) != file.name)
    }

    /// The name with its colour, and the columns that it takes.
    fn name(&mut self, file: &File) -> (Vec<u8>, usize) {
        let name = self.quoted(&file.name);
        let width = display_width(&name);
        let color = match kind_mark(file.metadata.kind, file.metadata.mode) {
            "/" if self.color => "01;34",
            "@" if self.color => "01;36",
            "*" if self.color => "01;32",
            "|" if self.color => "33",
            _ => return (name, width),
        };
        let reset = if std::mem::replace(&mut self.colored_before, true) {
            ""
        } else {
            "\x1b[0m"
        };
        (
            [
                format!("{reset}\x1b[{color}m").as_bytes(),
                &name,
                b"\x1b[0m",
            ]
            .concat(),
            width,
        )
    }

    /// What comes before the name: each cell with whether it is aligned to the left.
    fn cells(
        &self,
        cx: &Context,
        Metadata {
            kind,
            mode,
            size,
            blocks,
            inode,
            links,
            uid,
            gid,
            ..
        }: Metadata,
    ) -> Vec<(String, bool)> {
        let mut cells = Vec::new();
        cells.extend(
            self.args
                .has(opt::INODE)
                .then(|| (inode.to_string(), false)),
        );
        cells.extend(
            self.shows_blocks()
                .then(|| (self.blocks.show(blocks * 512), false)),
        );
        if self.layout == Layout::Long {
            let numeric = self.args.has(opt::NUMERIC_UID_GID);
            cells.extend([(describe(kind, mode), true), (links.to_string(), false)]);
            if !self.args.has(opt::LONG_NO_OWNER) {
                cells.push((
                    if numeric {
                        uid.to_string()
                    } else {
                        cx.user_name(uid)
                    },
                    !numeric,
                ));
            }
            if !self.args.has_any(&[opt::LONG_NO_GROUP, opt::NO_GROUP]) {
                cells.push((
                    if numeric {
                        gid.to_string()
                    } else {
                        cx.group_name(gid)
                    },
                    !numeric,
                ));
            }
            if self.args.has(opt::AUTHOR) {
                cells.push((
                    if numeric {
                        uid.to_string()
                    } else {
                        cx.user_name(uid)
                    },
                    !numeric,
                ));
            }
            cells.push((self.sizes.show(size), false));
        }
        cells
    }

    fn push_time(&self, time: Time, now: Time, out: &mut Vec<u8>) {
        let recent = time <= now && time.seconds > now.seconds - HALF_A_YEAR;
        format_date(
            &self.time_formats[usize::from(recent)],
            time,
            &self.zone,
            out,
        );
        out.push(b' ');
    }

    /// Lists `files`, in columns that would also fit `others`.
    pub(super) fn list(&mut self, cx: &mut Context, files: &[File], others: &[File]) {
        let rows: Vec<_> = files
            .iter()
            .chain(others)
            .map(|file| self.cells(cx, file.metadata))
            .collect();
        let widest = |column: usize| {
            rows.iter()
                .map(|row| row[column].0.len())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let now = cx.os.now();
        let aligns = self.aligns(files.iter().chain(others));
        let mut items = Vec::new();
        for (file, row) in files.iter().zip(&rows) {
            let pad = |((cell, left), &width): (&(String, bool), &usize)| match left {
                _ if self.layout == Layout::Commas => format!("{cell} "),
                true => format!("{cell:<width$} "),
                false => format!("{cell:>width$} "),
            };
            let mut text = row
                .iter()
                .zip(&widths)
                .map(pad)
                .collect::<String>()
                .into_bytes();
            if self.layout == Layout::Long {
                self.push_time(self.clock.of(file), now, &mut text);
            }
            text.extend((aligns && self.quoted(&file.name) == file.name).then_some(b' '));
            let (name, mut width) = self.name(file);
            width += text.len();
            text.extend(name);
            let mut mark = self.mark(&file.metadata);
            if self.layout == Layout::Long && file.metadata.kind == FileKind::Symlink {
                text.extend_from_slice(b" -> ");
                text.extend(self.quoted(&cx.os.read_link(&file.path).unwrap_or_default()));
                mark = cx
                    .os
                    .stat(&file.path)
                    .ok()
                    .filter(|_| self.marks != "slash")
                    .map_or("", |target| self.mark(&target));
            }
            text.extend_from_slice(mark.as_bytes());
            items.push((text, width + mark.len()));
        }
        match self.layout {
            _ if items.is_empty() => {}
            Layout::Commas => self.run_on(&mut cx.out, &items, b","),
            Layout::Columns | Layout::Rows if self.width == usize::MAX => {
                self.run_on(&mut cx.out, &items, b" ")
            }
            Layout::Columns | Layout::Rows => self.grid(&mut cx.out, &items),
            _ => items.iter().for_each(|(text, _)| {
                cx.out
                    .record(text, if self.args.has(opt::ZERO) { 0 } else { b'\n' })
            }),
        }
    }

    fn run_on(&self, out: &mut Writer, items: &[(Vec<u8>, usize)], separator: &[u8]) {
        let mut column = 0;
        for (index, (text, width)) in items.iter().enumerate() {
            if index > 0 {
                let fits = column + width + 2 < self.width;
                out.record(
                    separator,
                    if fits {
                        b' '
                    } else {
                        line_end(&self.args, opt::ZERO)
                    },
                );
                column = if fits { column + 2 } else { 0 };
            }
            out.put(text);
            column += width;
        }
        out.push(line_end(&self.args, opt::ZERO));
    }

    fn grid(&self, out: &mut Writer, items: &[(Vec<u8>, usize)]) {
        let across = self.layout == Layout::Rows;
        let widths_for = |columns: usize| {
            let mut widths = vec![3; columns];
            for (index, (_, width)) in items.iter().enumerate() {
                let column = if across {
                    index % columns
                } else {
                    index / items.len().div_ceil(columns)
                };
                widths[column] =
                    widths[column].max(width + if column + 1 < columns { 2 } else { 0 });
            }
            widths
        };
        let mut choices = (2..=items.len().min(self.width.div_ceil(3)))
            .rev()
            .map(widths_for);
        let widths = choices
            .find(|widths| widths.iter().sum::<usize>() < self.width)
            .unwrap_or(vec![0]);
        let rows = items.len().div_ceil(widths.len());
        let tab = if self.color { 0 } else { self.tab };
        for row in 0..rows {
            let (mut position, mut start) = (0, 0);
            for (column, room) in widths.iter().enumerate() {
                let index = if across {
                    row * widths.len() + column
                } else {
                    column * rows + row
                };
                let Some((text, width)) = items.get(index) else {
                    break;
                };
                while position < start {
                    let tabs = tab != 0 && start / tab > (position + 1) / tab;
                    out.push(if tabs { b'\t' } else { b' ' });
                    position += if tabs { tab - position % tab } else { 1 };
                }
                out.put(text);
                (position, start) = (position + width, start + room);
            }
            out.push(line_end(&self.args, opt::ZERO));
        }
    }
}
