//! Raw bytes to lines as a terminal would leave them: no colour, only the last state of a progress bar.

use crate::files::starts_character;
use std::num::NonZeroU64;

const LONGEST: usize = 4096;
const PREVIEW_START: usize = 2048;
const PREVIEW_END: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// In the raw log, from 1.
    pub number: u64,
    pub text: Vec<u8>,
    /// Where bytes were left out of a long line, and how many.
    pub gap: Option<(usize, NonZeroU64)>,
}

impl Line {
    /// Roughly what it costs to keep or to show.
    pub fn size(&self) -> usize {
        self.text.len() + 8
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Escape {
    #[default]
    None,
    Started,
    /// `ESC [`, which ends at a letter.
    Control,
    /// `ESC ]`, which ends at a bell or at another escape.
    Command,
}

#[derive(Default)]
pub struct Splitter {
    pub count: u64,
    text: Vec<u8>,
    omitted: u64,
    escape: Escape,
    /// A carriage return has come, so further text starts the line again.
    returned: bool,
    unfinished: bool,
}

impl Splitter {
    pub fn push(&mut self, mut bytes: &[u8], mut take: impl FnMut(Line)) {
        self.unfinished = bytes.last().map_or(self.unfinished, |&last| last != b'\n');
        while !bytes.is_empty() {
            if self.escape == Escape::None {
                let plain = memchr::memchr3(b'\n', b'\r', 0x1b, bytes).unwrap_or(bytes.len());
                self.extend(&bytes[..plain]);
                bytes = &bytes[plain..];
            }
            let Some((&byte, rest)) = bytes.split_first() else {
                break;
            };
            bytes = rest;
            self.returned |= byte == b'\r';
            self.escape = match (self.escape, byte) {
                (_, b'\n') => {
                    take(self.end_line());
                    Escape::None
                }
                (_, 0x1b) | (Escape::Started, b' '..=b'/') => Escape::Started,
                (Escape::Started, b'[') | (Escape::Control, b' '..=b'?') => Escape::Control,
                (Escape::Started, b']') => Escape::Command,
                (Escape::Command, byte) if byte != 0x07 => Escape::Command,
                _ => Escape::None,
            };
        }
    }

    fn extend(&mut self, plain: &[u8]) {
        if !plain.is_empty() && std::mem::take(&mut self.returned) {
            self.text.clear();
            self.omitted = 0;
        }
        self.text.extend_from_slice(plain);
        if self.text.len() > 4 * LONGEST {
            self.omitted += self.text.drain(LONGEST..self.text.len() - LONGEST).len() as u64;
        }
    }

    fn end_line(&mut self) -> Line {
        let (mut text, mut omitted) = (
            std::mem::take(&mut self.text),
            std::mem::take(&mut self.omitted),
        );
        let mut start = 0;
        if text.len() > LONGEST {
            let (from, to) = (PREVIEW_START, text.len() - PREVIEW_END);
            start = (from - 3..=from)
                .rfind(|&at| starts_character(text[at]))
                .unwrap_or(from);
            let end = (to..to + 4)
                .find(|&at| starts_character(text[at]))
                .unwrap_or(to);
            omitted += text.drain(start..end).len() as u64;
            text.shrink_to_fit();
        }
        self.returned = false;
        self.count += 1;
        Line {
            number: self.count,
            text,
            gap: NonZeroU64::new(omitted).map(|omitted| (start, omitted)),
        }
    }

    /// The last line, if no newline ended it.
    pub fn finish(&mut self) -> Option<Line> {
        self.unfinished.then(|| self.end_line())
    }

    pub fn ends_in_newline(&self) -> bool {
        !self.unfinished
    }
}

/// All of a small log, cleaned. It is never longer than `raw`, and long lines are left whole.
pub fn cleaned(raw: &[u8]) -> Vec<u8> {
    let (mut splitter, mut text) = (Splitter::default(), Vec::new());
    for raw_line in raw.split_inclusive(|&byte| byte == b'\n') {
        let body = raw_line.strip_suffix(b"\n").unwrap_or(raw_line);
        splitter.push(body, drop);
        splitter.push(b"\n", |line| {
            text.extend_from_slice(if line.gap.is_some() { body } else { &line.text })
        });
        text.extend_from_slice(&raw_line[body.len()..]);
    }
    text
}
