//! The lines of one file that match, and those around them.

use crate::files::{count_lines, line_around};
use std::ops::Range;
use tellin_text::regex::Regex;

pub struct Line {
    pub number: usize,
    pub range: Range<usize>,
    pub is_match: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Context {
    pub before: usize,
    pub after: usize,
}

pub struct Lines<'a> {
    text: &'a [u8],
    regex: &'a Regex,
    context: Context,
    /// The start and the number of the first line that has been neither given nor passed over.
    start: usize,
    number: usize,
    /// The start of the next line that matches.
    next_match: Option<usize>,
    /// How many more lines belong to the match before.
    owed: usize,
    /// The lines up to the next match belong to it.
    is_approaching: bool,
}

/// The start of the first line from `start` on that matches by itself.
fn find(regex: &Regex, text: &[u8], mut start: usize) -> Option<usize> {
    while start < text.len() {
        // This match may span lines, but no line before its end has one of its own.
        let line = line_around(text, regex.earliest_end(text, start)?);
        if line.start < text.len() && regex.is_match(&text[line.clone()]) {
            return Some(line.start);
        }
        start = line.end + 1;
    }
    None
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8], regex: &'a Regex, context: Context) -> Self {
        let next_match = find(regex, text, 0);
        Self {
            text,
            regex,
            context,
            start: 0,
            number: 1,
            next_match,
            owed: 0,
            is_approaching: false,
        }
    }

    /// Passes over the lines that are too far ahead of the match at `target`.
    fn approach(&mut self, target: usize) {
        let newline =
            memchr::memrchr_iter(b'\n', &self.text[self.start..target]).nth(self.context.before);
        let passed = newline.map_or(0, |newline| newline + 1);
        self.number += count_lines(&self.text[self.start..][..passed]);
        self.start += passed;
        self.is_approaching = true;
    }
}

impl Iterator for Lines<'_> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        if self.start >= self.text.len() {
            return None;
        }
        if self.owed == 0 && !self.is_approaching {
            self.approach(self.next_match?);
        }
        let range = line_around(self.text, self.start);
        let line = Line {
            number: self.number,
            is_match: self.next_match == Some(range.start),
            range,
        };
        (self.start, self.number) = (line.range.end + 1, self.number + 1);
        self.owed = self.owed.saturating_sub(1);
        if line.is_match {
            self.next_match = find(self.regex, self.text, self.start);
            (self.owed, self.is_approaching) = (self.context.after, false);
        }
        Some(line)
    }
}
