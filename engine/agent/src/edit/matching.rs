//! Finds text in a file whatever its line ends, and says why when it cannot.

use crate::files::{count_lines, line_around};
use bstr::ByteSlice;
use memchr::memmem;
use memchr::memmem::Finder;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use tellin_text::encoding::without_byte_order_mark;

const MOST_LINES_NAMED: usize = 20;

#[derive(Default)]
pub struct Change {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    /// The two texts were given as lines.
    pub is_block: bool,
    /// The new text is no lines at all, rather than an empty one.
    pub removes_lines: bool,
}

/// Which occurrences to replace.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Only,
    All,
    /// Those that start on these lines.
    Lines(&'a BTreeSet<usize>),
}

/// The places in a file where a change applies, in order and apart.
pub struct Edits<'a> {
    text: &'a [u8],
    change: &'a Change,
    spans: Vec<Range<usize>>,
}

/// Pairs each of some ascending offsets with the number of its line.
fn numbered(
    text: &[u8],
    offsets: impl Iterator<Item = usize>,
) -> impl Iterator<Item = (usize, usize)> {
    offsets.scan((1, 0), |(line, counted), offset| {
        *line += count_lines(&text[std::mem::replace(counted, offset)..offset]);
        Some((*line, offset))
    })
}

fn name_lines(text: &[u8], offsets: impl Iterator<Item = usize>) -> String {
    let mut lines: Vec<usize> = numbered(text, offsets).map(|(line, _)| line).collect();
    lines.dedup();
    let named: Vec<String> = lines
        .iter()
        .take(MOST_LINES_NAMED)
        .map(usize::to_string)
        .collect();
    match lines.len() {
        1 => format!("line {}", named[0]),
        count if count <= MOST_LINES_NAMED => format!("lines {}", named.join(", ")),
        count => format!(
            "lines {} and {} more",
            named.join(", "),
            count - MOST_LINES_NAMED
        ),
    }
}

fn why_missing(text: &[u8], old: &[u8]) -> String {
    let is_visible = |byte: &u8| !byte.is_ascii_whitespace();
    let visible = |text: &[u8]| -> Vec<u8> { text.iter().copied().filter(is_visible).collect() };
    let found = memmem::find(&visible(text), &visible(old)).filter(|_| old.iter().any(is_visible));
    if let Some(offset) = found.and_then(|index| {
        (0..text.len())
            .filter(|&at| is_visible(&text[at]))
            .nth(index)
    }) {
        return format!(
            "; the text at {} differs only in white space",
            name_lines(text, [offset].into_iter())
        );
    }
    let first = old
        .lines()
        .map(<[u8]>::trim_ascii)
        .find(|line| !line.is_empty());
    match first.filter(|first| text.contains_str(first)) {
        Some(first) => {
            format!(
                "; its first line is at {}, but the rest differs",
                name_lines(text, text.find_iter(first))
            )
        }
        None if !old.is_ascii() && !text.is_utf8() => {
            "; the file is not in UTF-8, so its accents are other bytes".into()
        }
        None => String::new(),
    }
}

impl Change {
    /// Where the old text starts. A block that fits at the end of a line is not looked for elsewhere, and it never
    /// ends inside a word.
    fn starts(&self, text: &[u8]) -> Vec<usize> {
        let finder = Finder::new(&self.old);
        let mut starts: Vec<usize> = finder.find_iter(text).collect();
        // An occurrence that overlaps the only one makes it ambiguous.
        if let [only] = starts[..] {
            starts.extend(finder.find(&text[only + 1..]).map(|next| only + 1 + next));
        }
        let after = |start: &usize| text.get(start + self.old.len()).copied().unwrap_or(b'\n');
        if self.is_block && starts.iter().any(|start| after(start) == b'\n') {
            starts.retain(|start| after(start) == b'\n');
        } else if self.is_block && self.old.last().is_some_and(u8::is_ascii_alphanumeric) {
            starts.retain(|start| !after(start).is_ascii_alphanumeric() && after(start) != b'_');
        }
        starts
    }

    /// Fails only for [`Scope::Only`] and when nothing matches, with the reason.
    pub fn locate<'a>(&'a self, text: &'a [u8], scope: Scope) -> Result<Edits<'a>, String> {
        // Unless the old text spells out a carriage return, it is matched against the file without them.
        let returns: Vec<usize> = match self.old.contains(&b'\r') {
            true => Vec::new(),
            false => text
                .find_iter("\r\n")
                .enumerate()
                .map(|(earlier, at)| at - earlier)
                .collect(),
        };
        let plain = if returns.is_empty() {
            Cow::Borrowed(text)
        } else {
            Cow::Owned(text.replace("\r\n", "\n"))
        };
        let mut starts = self.starts(&plain);
        match scope {
            _ if starts.is_empty() => {
                return Err(format!(
                    "the old text was not found{}",
                    why_missing(&plain, &self.old)
                ));
            }
            Scope::Only if starts.len() > 1 => {
                let (count, lines) = (starts.len(), name_lines(&plain, starts.into_iter()));
                return Err(format!(
                    "the old text appears {count} times, at {lines}; add context, or use --all"
                ));
            }
            Scope::Lines(lines) => {
                let numbered = numbered(&plain, starts.into_iter());
                starts = numbered
                    .filter(|(line, _)| lines.contains(line))
                    .map(|(_, start)| start)
                    .collect();
            }
            _ => {}
        }
        starts.dedup_by(|next, previous| *next < *previous + self.old.len());
        let original = |offset: usize| offset + returns.partition_point(|&at| at < offset);
        let span = |start: usize| {
            let end = start + self.old.len();
            let starts_line = matches!(
                without_byte_order_mark(&plain[..start]).last(),
                None | Some(b'\n')
            );
            let takes_newline = self.removes_lines && starts_line && plain.get(end) == Some(&b'\n');
            original(start)
                ..original(end + usize::from(takes_newline && !self.old.starts_with(b"\n")))
        };
        Ok(Edits {
            text,
            change: self,
            spans: starts.into_iter().map(span).collect(),
        })
    }
}

impl Edits<'_> {
    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// The part of the file in `range`, with `spans` replaced. New lines end as the line that they go into does.
    fn rewrite(&self, range: Range<usize>, spans: &[Range<usize>]) -> Vec<u8> {
        let Change { old, new, .. } = self.change;
        let adapts = new.contains(&b'\n') && !new.contains(&b'\r') && !old.contains(&b'\r');
        let with_returns = new.replace("\n", "\r\n");
        let (mut result, mut copied, mut line) =
            (Vec::with_capacity(range.len()), range.start, 0..0);
        for span in spans {
            if adapts && span.start >= line.end {
                line = line_around(self.text, span.start);
            }
            let newline = if line.end < self.text.len() {
                line.end
            } else {
                line.start.saturating_sub(1)
            };
            result.extend_from_slice(&self.text[copied..span.start]);
            result.extend_from_slice(if adapts && self.text[..newline].ends_with(b"\r") {
                &with_returns
            } else {
                new
            });
            copied = span.end;
        }
        result.extend_from_slice(&self.text[copied..range.end]);
        result
    }

    pub fn apply(&self) -> Vec<u8> {
        self.rewrite(0..self.text.len(), &self.spans)
    }

    /// For each run of changed lines: `PATH:LINE`, then the lines before and after.
    pub fn preview(&self, path: &[u8], out: &mut Vec<u8>) {
        let end_of_line = |span: &Range<usize>| {
            (line_around(self.text, span.end - 1).end + 1).min(self.text.len())
        };
        let (mut rest, mut line, mut counted) = (&self.spans[..], 1, 0);
        while let Some(first) = rest.first() {
            let mut range = line_around(self.text, first.start).start..end_of_line(first);
            let mut count = 1;
            while let Some(next) = rest.get(count).filter(|next| next.start < range.end) {
                range.end = if next.end > range.end {
                    end_of_line(next)
                } else {
                    range.end
                };
                count += 1;
            }
            line +=
                count_lines(&self.text[std::mem::replace(&mut counted, range.start)..range.start]);
            out.extend([path, format!(":{line}\n").as_bytes()].concat());
            for (sign, lines) in [
                (b"- ", &self.text[range.clone()]),
                (b"+ ", &self.rewrite(range, &rest[..count])),
            ] {
                without_byte_order_mark(lines)
                    .lines()
                    .for_each(|line| out.extend([sign, line, b"\n"].concat()));
            }
            rest = &rest[count..];
        }
    }
}
