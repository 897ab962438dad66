//! Reads unified, context and normal diffs, with git's additions, out of any surrounding text.

use crate::support::dates::parse_date;
use crate::support::numbers::{parse, split_digits};
use crate::support::quote::show;
use jiff::tz::TimeZone;
use tellin_os::Time;
use tellin_text::printf::{Escapes, unescape};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Unified,
    Context,
    Normal,
}

#[derive(Clone, Default)]
pub struct Hunk<'a> {
    pub format: Format,
    /// How many lines come before it, in the old file and in the new.
    pub starts: [usize; 2],
    /// Each with its mark: a space, `-` or `+`.
    pub lines: Vec<(u8, &'a [u8])>,
    /// What follows the second `@@`.
    pub heading: &'a [u8],
}

impl<'a> Hunk<'a> {
    /// The lines of the old file for side 0, or of the new.
    pub fn side(&self, side: usize) -> impl Iterator<Item = &'a [u8]> {
        self.lines
            .iter()
            .filter(move |(mark, _)| *mark != b"+-"[side])
            .map(|(_, line)| *line)
    }

    pub fn reverse(&mut self) {
        self.starts.reverse();
        self.lines
            .iter_mut()
            .filter(|(mark, _)| *mark != b' ')
            .for_each(|(mark, _)| *mark ^= b'+' ^ b'-');
        for run in self.lines.chunk_by_mut(|a, b| a.0 != b' ' && b.0 != b' ') {
            let (removed, added): (Vec<_>, Vec<_>) =
                run.iter().partition(|(mark, _)| *mark == b'-');
            run.copy_from_slice(&[removed, added].concat());
        }
    }
}

#[derive(Default)]
pub struct FilePatch<'a> {
    pub names: [Option<Vec<u8>>; 2],
    /// What follows each name, with the tab before it.
    pub stamps: [Vec<u8>; 2],
    pub is_reversed: bool,
    /// In columns.
    pub indent: usize,

    /// Whether the file does not exist before, and after.
    pub absent: [bool; 2],
    pub modes: [Option<u32>; 2],
    /// `renamed` or `copied`.
    pub origin: Option<&'static str>,
    pub is_git: bool,
    pub is_binary: bool,
    /// The lines that came before the first hunk, and the number of the one after them.
    pub preamble: &'a [&'a [u8]],
    pub line: usize,
    pub hunks: Vec<Hunk<'a>>,
}

impl FilePatch<'_> {
    pub fn reverse(&mut self) {
        self.is_reversed ^= true;
        self.stamps.reverse();
        self.names.reverse();
        self.absent.reverse();
        self.modes.reverse();
        self.hunks.iter_mut().for_each(Hunk::reverse);
    }

    /// Whether the diff says that the old file, or the new, has no lines.
    pub fn is_empty(&self, side: usize) -> bool {
        self.absent[side]
            || self
                .hunks
                .first()
                .is_some_and(|hunk| hunk.starts[side] == 0 && hunk.side(side).next().is_none())
    }

    fn read_header(&mut self, line: &[u8], previous: &[u8]) {
        let after = |prefix: &str| line.strip_prefix(prefix.as_bytes()).map(<[u8]>::trim_ascii);
        let mode = |text| u32::from_str_radix(&show(text), 8).ok();
        if let Some(names) = after("diff --git ") {
            let (old, new) = names.split_at(if names.get(names.len() / 2) == Some(&b' ') {
                names.len() / 2
            } else {
                memchr::memrchr(b' ', names).unwrap_or(0)
            });
            (self.is_git, self.names) = (
                true,
                [old, new].map(|name| Some(file_name(&[name.trim_ascii(), b"\t"].concat()))),
            );
        } else if let Some(text) = after("--- ").or(after("+++ ")).or(after("*** ")) {
            let side =
                usize::from(line[0] == b'+' || (line[0] == b'-' && previous.starts_with(b"*** ")));
            let stamp = &text[memchr::memchr(b'\t', text).unwrap_or(text.len())..];
            match file_name(line[4..].strip_suffix(b"\n").unwrap_or(text)) {
                name if name == b"/dev/null" => self.absent[side] = true,
                name => (self.names[side], self.stamps[side]) = (Some(name), stamp.to_vec()),
            }
        } else if let Some(name) = after("Index: ") {
            self.names[0] = Some(name.to_vec());
        } else if self.is_git {
            for (side, (changed, missing)) in [
                ("old mode ", "deleted file mode "),
                ("new mode ", "new file mode "),
            ]
            .into_iter()
            .enumerate()
            {
                self.modes[side] = after(changed)
                    .or(after(missing))
                    .and_then(mode)
                    .or(self.modes[side]);
                self.absent[1 - side] |= after(missing).is_some();
            }
            self.origin = after("rename to ")
                .map(|_| "renamed")
                .or(after("copy to ").map(|_| "copied"))
                .or(self.origin);
            self.is_binary |= after("GIT binary patch")
                .or(after("Binary files "))
                .is_some();
        }
    }
}

/// How `diff -N` marks a file that is not there. The zone may be left out, so any time within a day will do.
fn is_epoch(stamp: &[u8]) -> bool {
    // A stamp that gives no date, such as Subversion's `(revision 1)`, is taken in a later year.
    let time = parse_date(
        stamp,
        Time {
            seconds: 1 << 30,
            nanoseconds: 0,
        },
        &TimeZone::UTC,
    );
    time.is_some_and(|time| (-25 * 3600..26 * 3600).contains(&time.seconds))
}

/// A name ends at a tab, or if there is none at a space.
fn file_name(text: &[u8]) -> Vec<u8> {
    let end = memchr::memchr(b'\t', text);
    if let [b'"', quoted @ .., b'"'] = text[..end.unwrap_or(text.len())].trim_ascii() {
        let mut name = Vec::new();
        unescape(quoted, Escapes::Format, &mut name);
        return name;
    }
    text[..end.or(memchr::memchr(b' ', text)).unwrap_or(text.len())]
        .trim_ascii()
        .to_vec()
}

/// Takes `N` or `N,M`.
fn range(text: &mut &[u8]) -> Option<(usize, Option<usize>)> {
    let number = |text: &mut &[u8]| {
        let digits;
        (digits, *text) = split_digits(text);
        parse::<u32>(digits)
            .filter(|&number| number < 1 << 30)
            .map(|number| number as usize)
    };
    let first = number(text)?;
    let Some(rest) = text.strip_prefix(b",") else {
        return Some((first, None));
    };
    *text = rest;
    Some((first, Some(number(text)?)))
}

struct Parser<'a> {
    lines: &'a [&'a [u8]],
    at: usize,
    /// How many columns of each line are not part of the diff.
    indent: usize,
    /// The only one that is recognised.
    format: Option<Format>,
}

/// Removes at most `most` columns of the blanks and Xs that mail and archives put before a diff. Returns how many.
fn unindent(mut line: &[u8], most: usize) -> (&[u8], usize) {
    let mut columns = 0;
    while let [margin @ (b' ' | b'\t' | b'X'), rest @ ..] = line
        && columns < most
    {
        (line, columns) = (
            rest,
            if *margin == b'\t' {
                (columns + 8) & !7
            } else {
                columns + 1
            },
        );
    }
    (line, columns)
}

impl<'a> Parser<'a> {
    fn line(&self, at: usize) -> &'a [u8] {
        unindent(self.lines.get(at).copied().unwrap_or_default(), self.indent).0
    }

    fn peek(&self) -> &'a [u8] {
        self.line(self.at)
    }

    /// Outside a hunk, each line may have an indentation of its own.
    fn advance_in_header(&mut self, step: usize) {
        self.at += step;
        self.indent = self
            .lines
            .get(self.at)
            .map_or(0, |line| unindent(line, usize::MAX).1);
    }

    /// Takes a line without its mark of `width` bytes, and the note that it has no newline if one follows.
    fn body_line(&mut self, width: usize) -> &'a [u8] {
        let line = self
            .peek()
            .get(width..)
            .filter(|line| !line.is_empty())
            .unwrap_or(b"\n");
        self.at += 1;
        if !self.peek().starts_with(b"\\") {
            return line;
        }
        self.at += 1;
        line.strip_suffix(b"\n").unwrap_or(line)
    }

    fn unified(&mut self) -> Option<Hunk<'a>> {
        let mut text = self.peek().strip_prefix(b"@@ -")?;
        let old = range(&mut text)?;
        text = text.strip_prefix(b" +")?;
        let ranges = [old, range(&mut text)?];
        let mut left = ranges.map(|(_, count)| count.unwrap_or(1));
        let starts = ranges.map(|(first, count)| first.saturating_sub((count != Some(0)).into()));
        let mut hunk = Hunk {
            starts,
            heading: text.trim_ascii().strip_prefix(b"@@").unwrap_or_default(),
            ..Hunk::default()
        };
        self.at += 1;
        while left != [0, 0] {
            // Editors and mailers strip the space from an empty line, and such lines from the end.
            let (mark, width) = match self.peek().first() {
                None if left[0] == left[1] && left[0] <= 3 => (b' ', 0),
                Some(b'\n' | b'\t' | b'\r') => (b' ', 0),
                mark => (*mark.filter(|mark| b" -+".contains(mark))?, 1),
            };
            left = [
                left[0].checked_sub((mark != b'+').into())?,
                left[1].checked_sub((mark != b'-').into())?,
            ];
            hunk.lines.push((mark, self.body_line(width)));
        }
        Some(hunk)
    }

    fn copied_context(&mut self) -> Option<Hunk<'a>> {
        let (mut hunk, mut sides) = (
            Hunk {
                format: Format::Context,
                ..Hunk::default()
            },
            [Vec::new(), Vec::new()],
        );
        hunk.heading = self
            .peek()
            .trim_ascii_end()
            .rsplit(|&byte| byte == b'*')
            .next()
            .unwrap_or_default();
        self.at += 1;
        let mut firsts = [0; 2];
        for (side, rule) in [b"*** ", b"--- "].into_iter().enumerate() {
            firsts[side] = range(&mut self.peek().strip_prefix(rule)?)?.0;
            self.at += 1;
            while let [mark @ (b' ' | b'!' | b'-' | b'+'), b' ', ..] = self.peek() {
                sides[side].push((
                    if *mark == b' ' { b' ' } else { b"-+"[side] },
                    self.body_line(2),
                ));
            }
        }
        let [mut old, mut new] = sides.map(|lines| lines.into_iter().peekable());
        while let Some(line) = old
            .next_if(|line| line.0 != b' ')
            .or_else(|| new.next_if(|line| line.0 != b' '))
            .or_else(|| [old.next(), new.next()].into_iter().flatten().next())
        {
            hunk.lines.push(line);
        }
        hunk.starts =
            [0, 1].map(|side| firsts[side].saturating_sub(hunk.side(side).next().is_some().into()));
        Some(hunk)
    }

    fn normal(&mut self) -> Option<Hunk<'a>> {
        let mut text = self.peek();
        let (old, letter, new) = (
            range(&mut text)?,
            *text
                .split_off_first()
                .filter(|letter| b"acd".contains(letter))?,
            range(&mut text)?,
        );
        let mut hunk = Hunk {
            format: Format::Normal,
            ..Hunk::default()
        };
        self.at += 1;
        for (side, (first, last)) in [old, new].into_iter().enumerate() {
            let is_empty = letter == b"ad"[side];
            hunk.starts[side] = first.saturating_sub((!is_empty).into());
            self.at += usize::from(side == 1 && letter == b'c');
            for _ in (first..=last.unwrap_or(first)).take_while(|_| !is_empty) {
                self.peek().first().filter(|&&mark| mark == b"<>"[side])?;
                hunk.lines.push((b"-+"[side], self.body_line(2)));
            }
        }
        Some(hunk)
    }

    /// How to read the hunk that starts here, if one does.
    fn hunk_reader(&self) -> Option<fn(&mut Self) -> Option<Hunk<'a>>> {
        let allows = |format| self.format.is_none_or(|only| only == format);
        match (self.peek(), self.line(self.at + 1)) {
            ([b'@', b'@', b' ', b'-', ..], _) if allows(Format::Unified) => Some(Self::unified),
            (line, [b'*', b'*', b'*', b' ', ..])
                if line.starts_with(b"********") && allows(Format::Context) =>
            {
                Some(Self::copied_context)
            }
            ([b'0'..=b'9', ..], [b'<' | b'>', b' ' | b'\n', ..]) if allows(Format::Normal) => {
                Some(Self::normal)
            }
            _ => None,
        }
    }
}

/// The patches, and the complaint about a malformed one that ended them.
pub fn parse_patches<'a>(
    lines: &'a [&'a [u8]],
    format: Option<Format>,
) -> (Vec<FilePatch<'a>>, Option<String>) {
    let (mut parser, mut patches) = (
        Parser {
            lines,
            at: 0,
            indent: 0,
            format,
        },
        Vec::<FilePatch>::new(),
    );
    while parser.at < lines.len() {
        let (mut patch, start) = (FilePatch::default(), parser.at);
        parser.advance_in_header(0);
        while parser.at < lines.len()
            && parser.hunk_reader().is_none()
            && !(patch.is_git && parser.peek().starts_with(b"diff --git "))
        {
            patch.read_header(parser.peek(), parser.line(parser.at.saturating_sub(1)));
            parser.advance_in_header(1);
        }
        patch.indent = parser.indent;
        (patch.preamble, patch.line) = (&lines[start..parser.at], parser.at + 1);
        while let Some(read) = parser.hunk_reader() {
            let Some(hunk) = read(&mut parser) else {
                let problem = match parser.peek() {
                    [] => "unexpected end of file in patch".into(),
                    line => format!("malformed patch at line {}: {}", parser.at + 1, show(line)),
                };
                return (patches, Some(problem));
            };
            patch.hunks.push(hunk);
        }
        patch.absent = [0, 1].map(|side| {
            patch.absent[side] || (patch.is_empty(side) && is_epoch(&patch.stamps[side]))
        });
        if patch.is_git || !patch.hunks.is_empty() {
            patches.push(patch);
        }
    }
    (patches, None)
}
