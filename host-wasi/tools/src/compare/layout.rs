//! The formats in which `diff` shows changes.

use super::diff::diff;
use super::edits::Change;
use crate::support::prelude::*;
use crate::support::unicode::{characters, display_width};
use std::ops::Range;

pub struct Layout<'a> {
    pub args: &'a Arguments,
    /// With their newlines.
    pub lines: [&'a [&'a [u8]]; 2],
    pub colored: bool,
    pub out: &'a mut Writer,
}

#[derive(Clone, Copy)]
pub enum Color {
    Header = 1,
    Old = 31,
    New = 32,
    Numbers = 36,
}

impl Color {
    const SIDES: [Self; 2] = [Self::Old, Self::New];

    /// Colours what follows `start`, up to the end of its line.
    pub fn paint_from(self, start: usize, out: &mut Writer) {
        let text = out.split_off(start);
        let (line, rest) = text.split_at(memchr::memchr(b'\n', &text).unwrap_or(text.len()));
        write!(out, "\x1b[{}m", self as u8);
        out.put(&[line, b"\x1b[0m", rest].concat());
    }
}

/// Such as `3,5`, counting from 1. An empty range is named by the line before it.
pub fn inclusive_range(range: &Range<usize>) -> String {
    if range.len() > 1 { format!("{},{}", range.start + 1, range.end) } else { range.end.to_string() }
}

/// Such as `3,2`, with a count after the comma.
pub fn counted_range(range: &Range<usize>) -> String {
    if range.len() == 1 {
        range.end.to_string()
    } else {
        format!("{},{}", range.start + usize::from(!range.is_empty()), range.len())
    }
}

pub fn push_marked_line(out: &mut Vec<u8>, mark: &str, line: &[u8]) {
    out.extend_from_slice(mark.as_bytes());
    out.extend_from_slice(line);
    if !line.ends_with(b"\n") {
        out.extend_from_slice(b"\n\\ No newline at end of file\n");
    }
}

impl Layout<'_> {
    fn marked(&mut self, mark: &str, side: usize, range: Range<usize>) {
        for line in &self.lines[side][range] {
            let start = self.out.len();
            push_marked_line(self.out, mark, line);
            // Only the unified format has a mark this short for its context, which belongs to neither side.
            if self.colored && mark != " " {
                Color::SIDES[side].paint_from(start, self.out);
            }
        }
    }

    fn numbers(&mut self, text: std::fmt::Arguments) {
        let start = self.out.len();
        self.out.write_fmt(text);
        if self.colored {
            Color::Numbers.paint_from(start, self.out);
        }
    }

    pub fn normal(&mut self, [old, new]: &Change) {
        let letter = if old.is_empty() {
            'a'
        } else if new.is_empty() {
            'd'
        } else {
            'c'
        };
        self.numbers(format_args!("{}{letter}{}\n", inclusive_range(old), inclusive_range(new)));
        self.marked("< ", 0, old.clone());
        self.out.put(if letter == 'c' { b"---\n" } else { b"" });
        self.marked("> ", 1, new.clone());
    }

    /// The lines that a group of changes covers, with its context.
    fn span(&self, group: &[Change], context: usize) -> Change {
        [0, 1].map(|side| {
            group[0][side].start.saturating_sub(context)
                ..group[group.len() - 1][side].end.saturating_add(context).min(self.lines[side].len())
        })
    }

    fn end_heading(&mut self, start: usize) {
        let starts_function = |line: &&&[u8]| line[0].is_ascii_alphabetic() || b"_$".contains(&line[0]);
        if self.args.has(diff::SHOW_C_FUNCTION)
            && let Some(line) = self.lines[0][..start].iter().rfind(starts_function)
        {
            self.out.push(b' ');
            self.out.put(line[..line.len().min(40)].trim_ascii_end());
        }
        self.out.push(b'\n');
    }

    pub fn unified(&mut self, group: &[Change], context: usize) {
        let span = self.span(group, context);
        self.numbers(format_args!("@@ -{} +{} @@", counted_range(&span[0]), counted_range(&span[1])));
        self.end_heading(span[0].start);
        let mut at = span[0].start;
        for [old, new] in group {
            self.marked(" ", 0, at..old.start);
            self.marked("-", 0, old.clone());
            self.marked("+", 1, new.clone());
            at = old.end;
        }
        self.marked(" ", 0, at..span[0].end);
    }

    pub fn copied_context(&mut self, group: &[Change], context: usize) {
        let span = self.span(group, context);
        self.out.put(b"***************");
        self.end_heading(span[0].start);
        for (side, (rule, mark)) in [("***", "- "), ("---", "+ ")].into_iter().enumerate() {
            self.numbers(format_args!("{rule} {} {rule}{}\n", inclusive_range(&span[side]), &rule[..1]));
            if group.iter().all(|change| change[side].is_empty()) {
                continue;
            }
            let mut at = span[side].start;
            for change in group {
                self.marked("  ", side, at..change[side].start);
                self.marked(if change[1 - side].is_empty() { mark } else { "! " }, side, change[side].clone());
                at = change[side].end;
            }
            self.marked("  ", side, at..span[side].end);
        }
    }

    fn pad(&mut self, mut from: usize, to: usize) -> usize {
        while !self.args.has(diff::EXPAND_TABS) && (from / 8 + 1) * 8 <= to {
            self.out.push(b'\t');
            from = (from / 8 + 1) * 8;
        }
        self.out.extend(std::iter::repeat_n(b' ', to.saturating_sub(from)));
        to
    }

    /// Prints as much of a line as fits, and returns its width.
    fn half_line(&mut self, line: &[u8], width: usize) -> usize {
        let mut column = 0;
        for character in characters(line.strip_suffix(b"\n").unwrap_or(line), true) {
            let next = if character == b"\t" { (column / 8 + 1) * 8 } else { column + display_width(character) };
            if next + usize::from(character == b"\t") > width {
                break;
            }
            if character == b"\t" {
                _ = self.pad(column, next)
            } else {
                self.out.put(character)
            }
            column = next;
        }
        column
    }

    pub fn side_by_side(&mut self, changes: &[Change], width: usize) {
        let unit = if self.args.has(diff::EXPAND_TABS) { 1 } else { 8 };
        let offset = (width + unit + 3) / (2 * unit) * unit;
        let half = offset.saturating_sub(3).min(width.saturating_sub(offset));
        let row = |layout: &mut Self, left: Option<usize>, mark: u8, right: Option<usize>| {
            let start = layout.out.len();
            let mut column = left.map_or(0, |line| layout.half_line(layout.lines[0][line], half));
            if mark != b' ' {
                column = layout.pad(column, (half + offset).saturating_sub(1) / 2) + 1;
                layout.out.push(mark);
            }
            if let Some(line) = right.map(|line| layout.lines[1][line]).filter(|line| *line != b"\n") {
                layout.pad(column, offset);
                layout.half_line(line, half);
            }
            layout.out.push(b'\n');
            if let Some(side) = b"<>".iter().position(|&known| known == mark).filter(|_| layout.colored) {
                Color::SIDES[side].paint_from(start, layout.out);
            }
        };
        let mut at = [0, 0];
        for [old, new] in changes.iter().cloned().chain([self.lines.map(|lines| lines.len()..lines.len())]) {
            for (left, right) in (at[0]..old.start).zip(at[1]..).filter(|_| !self.args.has(diff::SUPPRESS_COMMON_LINES))
            {
                if self.args.has(diff::LEFT_COLUMN) {
                    row(self, Some(left), b'(', None)
                } else {
                    row(self, Some(left), b' ', Some(right))
                }
            }
            for index in 0..old.len().max(new.len()) {
                let (left, right) = (old.clone().nth(index), new.clone().nth(index));
                let mark = match (left, right) {
                    (None, _) => b'>',
                    (_, None) => b'<',
                    _ => b'|',
                };
                row(self, left, mark, right);
            }
            at = [old.end, new.end];
        }
    }

    fn custom_lines(&mut self, option: Opt, side: usize, range: Range<usize>) {
        let format = self.args.value(option).or(self.args.value(diff::LINE_FORMAT)).unwrap_or(b"%l\n");
        for (number, line) in range.map(|index| (index + 1, self.lines[side][index])) {
            for piece in directives(format) {
                match piece {
                    b"%L" => self.out.put(line),
                    b"%l" => self.out.put(line.strip_suffix(b"\n").unwrap_or(line)),
                    b"%dn" => write!(self.out, "{number}"),
                    _ => self.out.put(if piece == b"%%" { b"%" } else { piece }),
                }
            }
        }
    }

    fn custom_group(&mut self, option: Opt, usual: &[u8], [old, new]: &Change) {
        for piece in directives(self.args.value(option).unwrap_or(usual)).filter(|_| old.len() + new.len() > 0) {
            match piece {
                b"%<" => self.custom_lines(diff::OLD_LINE_FORMAT, 0, old.clone()),
                b"%>" => self.custom_lines(diff::NEW_LINE_FORMAT, 1, new.clone()),
                b"%=" => self.custom_lines(diff::UNCHANGED_LINE_FORMAT, 0, old.clone()),
                _ => self.out.put(if piece == b"%%" { b"%" } else { piece }),
            }
        }
    }

    /// `--old-line-format` and its relatives.
    pub fn custom(&mut self, changes: &[Change]) {
        let mut at = [0, 0];
        for change in changes.iter().cloned().chain([self.lines.map(|lines| lines.len()..lines.len())]) {
            self.custom_group(diff::UNCHANGED_GROUP_FORMAT, b"%=", &[0, 1].map(|side| at[side]..change[side].start));
            self.custom_group(diff::CHANGED_GROUP_FORMAT, b"%<%>", &change);
            at = change.map(|range| range.end);
        }
    }
}

/// Cuts a format into single bytes and directives such as `%L`.
fn directives(mut format: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || match format {
        [b'%', b'd', b'n', ..] => format.split_off(..3),
        [b'%', _, ..] => format.split_off(..2),
        _ => format.split_off(..1),
    })
}
