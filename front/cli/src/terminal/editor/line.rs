//! The text that is being edited, and where its words are.

use std::ops::Range;
use unicode_width::UnicodeWidthChar;

/// A byte that is not UTF-8 is kept as the private character this far above it.
const RAW_BYTES: u32 = 0x10_FF00;

pub fn decode(bytes: &[u8]) -> Vec<char> {
    let raw = |&byte: &u8| char::from_u32(RAW_BYTES + u32::from(byte));
    bytes
        .utf8_chunks()
        .flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .chain(chunk.invalid().iter().filter_map(raw))
        })
        .collect()
}

pub fn raw_byte(letter: char) -> Option<u8> {
    u32::from(letter)
        .checked_sub(RAW_BYTES)
        .and_then(|byte| byte.try_into().ok())
        .filter(|byte: &u8| !byte.is_ascii())
}

pub fn encode(text: &[char]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &letter in text {
        match raw_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// The words of a command as the shell would split them.
pub fn shell_words(text: &[char]) -> Vec<Range<usize>> {
    let stand_ins: Vec<u8> = text
        .iter()
        .map(|&letter| {
            if letter.is_ascii() {
                letter as u8
            } else {
                b'x'
            }
        })
        .collect();
    tellin_shell::split_words(&stand_ins, b"")
}

/// Which characters make up a word.
pub type Letters = fn(char) -> bool;

#[derive(Clone, Default, PartialEq)]
pub struct Line {
    pub text: Vec<char>,
    pub cursor: usize,
}

impl Line {
    /// With the cursor at its end.
    pub fn new(bytes: &[u8]) -> Self {
        let text = decode(bytes);
        Self {
            cursor: text.len(),
            text,
        }
    }

    pub fn end(&self) -> usize {
        self.text.len()
    }

    /// Leaves the cursor after the new text, and gives the old.
    pub fn replace(&mut self, range: Range<usize>, new: &[char]) -> Vec<char> {
        self.cursor = range.start + new.len();
        self.text.splice(range, new.iter().copied()).collect()
    }

    pub fn insert(&mut self, new: &[char]) {
        self.replace(self.cursor..self.cursor, new);
    }

    /// The end of the run of such characters that starts at `from`.
    pub fn skip_forward(&self, from: usize, skips: impl Fn(char) -> bool) -> usize {
        from + self.text[from..]
            .iter()
            .take_while(|&&letter| skips(letter))
            .count()
    }

    pub fn skip_backward(&self, from: usize, skips: impl Fn(char) -> bool) -> usize {
        from - self.text[..from]
            .iter()
            .rev()
            .take_while(|&&letter| skips(letter))
            .count()
    }

    /// An accent that combines counts as part of the character before it.
    pub fn next_character(&self, from: usize) -> usize {
        self.skip_forward(self.end().min(from + 1), |letter| letter.width() == Some(0))
    }

    pub fn previous_character(&self, from: usize) -> usize {
        self.skip_backward(from, |letter| letter.width() == Some(0))
            .saturating_sub(1)
    }

    pub fn word_end(&self, from: usize, letters: Letters) -> usize {
        self.skip_forward(self.skip_forward(from, |letter| !letters(letter)), letters)
    }

    pub fn word_start(&self, from: usize, letters: Letters) -> usize {
        self.skip_backward(self.skip_backward(from, |letter| !letters(letter)), letters)
    }

    pub fn shell_word_end(&self, from: usize) -> usize {
        shell_words(&self.text)
            .iter()
            .map(|word| word.end)
            .find(|&end| end > from)
            .unwrap_or(self.end())
    }

    pub fn shell_word_start(&self, from: usize) -> usize {
        shell_words(&self.text)
            .iter()
            .map(|word| word.start)
            .rfind(|&start| start < from)
            .unwrap_or(0)
    }

    /// Where `count` steps from the cursor lead.
    pub fn repeat(&self, count: usize, step: impl Fn(&Self, usize) -> usize) -> usize {
        (0..count.min(self.end())).fold(self.cursor, |at, _| step(self, at))
    }

    /// The same column of the line above or below, in a text of several.
    pub fn vertical(&self, upwards: bool) -> Option<usize> {
        let in_line = |letter| letter != '\n';
        let start = self.skip_backward(self.cursor, in_line);
        let other = match upwards {
            true => self.skip_backward(start.checked_sub(1)?, in_line),
            false => Some(self.skip_forward(self.cursor, in_line) + 1)
                .filter(|&next| next <= self.end())?,
        };
        Some(
            self.skip_forward(other, in_line)
                .min(other + self.cursor - start),
        )
    }

    /// Swaps two parts, of which `first` comes first.
    pub fn swap(&mut self, first: Range<usize>, second: Range<usize>) {
        if first.end <= second.start {
            let parts = [
                &self.text[second.clone()],
                &self.text[first.end..second.start],
                &self.text[first.clone()],
            ];
            self.replace(first.start..second.end, &parts.concat());
        }
    }
}
