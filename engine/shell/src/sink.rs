//! Collects the pieces of a word, remembers which were quoted, and splits the rest into fields.

use crate::separators::{Separators, may_be_wild};
use crate::values::Str;
use std::ops::Range;
use tellin_text::pattern::escape_into;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Quoted,
    /// Unquoted text of the script: a pattern, but not split.
    Literal,
    Expansion,
}

#[derive(Default)]
pub struct Sink {
    /// The field so far.
    pub text: Vec<u8>,
    quoted: Vec<Range<usize>>,
    /// There is a field, even if it is empty.
    started: bool,
    /// Blanks ended the last field, so another separator straight after them does not end one more.
    after_blank: bool,
    may_be_pattern: bool,
    pub splits: bool,
    pub fields: Vec<Str>,
    /// The fields that are patterns, by position.
    pub patterns: Vec<(usize, Vec<u8>)>,
}

impl Sink {
    #[inline]
    pub fn push(&mut self, text: &[u8], origin: Origin, separators: &Separators) {
        match origin {
            Origin::Quoted => {
                self.quoted
                    .push(self.text.len()..self.text.len() + text.len());
                self.text.extend_from_slice(text);
                self.started = true;
            }
            Origin::Expansion if self.splits => self.split(text, separators),
            _ => self.push_unquoted(text),
        }
    }

    /// Starts a new field for each item but the first.
    pub fn push_apart(&mut self, items: Vec<Str>, origin: Origin, separators: &Separators) {
        let last = items.len().saturating_sub(1);
        self.fields.reserve(items.len());
        for (index, item) in items.into_iter().enumerate() {
            if origin == Origin::Quoted && !self.started && index < last {
                self.fields.push(item);
                continue;
            }
            self.push(&item, origin, separators);
            if index < last && self.started {
                self.end_field();
            }
        }
    }

    #[inline]
    fn push_unquoted(&mut self, text: &[u8]) {
        self.may_be_pattern |= text.iter().copied().any(may_be_wild);
        self.started |= !text.is_empty();
        self.text.extend_from_slice(text);
    }

    fn split(&mut self, text: &[u8], separators: &Separators) {
        let (mut start, mut at) = (0, 0);
        while let Some(offset) = text[at..]
            .iter()
            .position(|&byte| separators.may_start(byte))
        {
            at += offset;
            let Some(separator) = separators.at(&text[at..]) else {
                at += 1;
                continue;
            };
            self.push_unquoted(&text[start..at]);
            if self.started || !(separator.is_blank() || self.after_blank) {
                self.end_field();
                self.after_blank = separator.is_blank();
            } else {
                self.after_blank &= separator.is_blank();
            }
            at += separator.length();
            start = at;
        }
        self.push_unquoted(&text[start..]);
    }

    fn end_field(&mut self) {
        if self.may_be_pattern {
            let pattern = self.escaped(escape_into);
            if looks_like_pattern(&pattern) {
                self.patterns.push((self.fields.len(), pattern));
            }
        }
        let field = self.take_text();
        self.fields.push(field);
    }

    pub fn end_word(&mut self) {
        if self.started {
            self.end_field();
        }
        (self.after_blank, self.splits) = (false, false);
    }

    #[inline]
    pub fn take_text(&mut self) -> Str {
        const WORTH_KEEPING: usize = 4096;
        let text = if self.text.len() > WORTH_KEEPING {
            std::mem::take(&mut self.text).into()
        } else {
            self.text[..].into()
        };
        self.text.clear();
        self.quoted.clear();
        (self.started, self.may_be_pattern) = (false, false);
        text
    }

    /// The text, with `escape` applied to what was quoted.
    pub fn escaped(&self, mut escape: impl FnMut(&mut Vec<u8>, &[u8])) -> Vec<u8> {
        let (mut out, mut done) = (Vec::with_capacity(self.text.len() + 8), 0);
        for range in &self.quoted {
            out.extend_from_slice(&self.text[done..range.start]);
            escape(&mut out, &self.text[range.clone()]);
            done = range.end;
        }
        out.extend_from_slice(&self.text[done..]);
        out
    }
}

pub fn looks_like_pattern(text: &[u8]) -> bool {
    let (mut bytes, mut in_brackets) = (text.iter().peekable(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'*' | b'?' => return true,
            b']' if in_brackets => return true,
            b'+' | b'@' | b'!' if bytes.peek() == Some(&&b'(') => return true,
            b'[' | b'/' => in_brackets = *byte == b'[',
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    false
}
