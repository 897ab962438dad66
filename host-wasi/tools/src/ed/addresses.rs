//! Reads the parts of a command: addresses, patterns and suffixes.

use super::{Checked, Editor};
use crate::sed::bracket_length;
use crate::support::numbers::{parse, split_digits};
use crate::support::unicode::{is_blank, is_space};
use std::rc::Rc;
use tellin_text::regex::{Regex, RegexOptions};

pub const INVALID_ADDRESS: &str = "Invalid address";
pub const INVALID_SUFFIX: &str = "Invalid command suffix";

/// The last two addresses of a command.
#[derive(Clone, Copy, Default)]
pub struct Addresses {
    pub first: Option<usize>,
    pub second: Option<usize>,
}

/// How lines are printed. With none of these, they are not.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Style {
    pub plain: bool,
    pub numbered: bool,
    pub unambiguous: bool,
}

impl Style {
    pub const PLAIN: Self = Self {
        plain: true,
        numbered: false,
        unambiguous: false,
    };

    /// Returns false if `letter` is none of `p`, `n` and `l`, or has been added before.
    pub fn add(&mut self, letter: u8) -> bool {
        let flag = match letter {
            b'p' => &mut self.plain,
            b'n' => &mut self.numbered,
            b'l' => &mut self.unambiguous,
            _ => return false,
        };
        !std::mem::replace(flag, true)
    }
}

/// What is left of a command, or of a global command's list of them. It ends with a newline.
#[derive(Clone, Default)]
pub struct Input {
    text: Vec<u8>,
    at: usize,
}

impl Input {
    pub fn new(text: Vec<u8>) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &[u8] {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> u8 {
        self.rest().first().copied().unwrap_or(b'\n')
    }

    pub fn take(&mut self, length: usize) -> &[u8] {
        let start = self.at;
        self.at = self.text.len().min(start + length);
        &self.text[start..self.at]
    }

    pub fn next(&mut self) -> u8 {
        self.take(1).first().copied().unwrap_or(b'\n')
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        self.peek() == byte && self.next() == byte
    }

    pub fn skip_blanks(&mut self) {
        while is_blank(self.peek()) {
            self.next();
        }
    }

    /// The rest of this line, whose newline is passed over.
    pub fn line(&mut self) -> Vec<u8> {
        let line = self
            .take(
                self.rest()
                    .iter()
                    .take_while(|&&byte| byte != b'\n')
                    .count(),
            )
            .to_vec();
        self.next();
        line
    }

    pub fn number(&mut self) -> Checked<Option<usize>> {
        match self.take(split_digits(self.rest()).0.len()) {
            [] => Ok(None),
            digits => Ok(Some(
                parse::<i32>(digits).ok_or("Numerical result out of range")? as usize,
            )),
        }
    }

    pub fn mark(&mut self) -> Checked<usize> {
        match self.next() {
            letter @ b'a'..=b'z' => Ok((letter - b'a').into()),
            _ => Err("Invalid mark character".into()),
        }
    }

    /// The letters that may end a command, and its newline.
    pub fn suffix(&mut self) -> Checked<Style> {
        let mut style = Style::default();
        while style.add(self.peek()) {
            self.next();
        }
        if self.next() == b'\n' {
            Ok(style)
        } else {
            Err(INVALID_SUFFIX.into())
        }
    }

    pub fn delimiter(&mut self) -> Checked<u8> {
        Some(self.next())
            .filter(|&byte| !is_space(byte) || byte == b'\t')
            .ok_or("Invalid pattern delimiter".into())
    }

    /// Up to `delimiter` or the end of the line, neither of which is taken.
    pub fn pattern(&mut self, delimiter: u8) -> Checked<Vec<u8>> {
        let mut pattern = Vec::new();
        while self.peek() != delimiter && self.peek() != b'\n' {
            let length = match self.rest() {
                [b'[', ..] => bracket_length(self.rest()).ok_or("Unbalanced brackets ([])")?,
                [b'\\', b'\n', ..] => return Err("Trailing backslash (\\)".into()),
                [b'\\', ..] => 2,
                _ => 1,
            };
            pattern.extend_from_slice(self.take(length));
        }
        Ok(pattern)
    }
}

impl Editor<'_> {
    /// An empty pattern is the last one.
    pub(super) fn regex(&mut self, pattern: &[u8], ignore_case: bool) -> Checked<Rc<Regex>> {
        if !pattern.is_empty() {
            let regex = Regex::new(
                pattern,
                RegexOptions {
                    ignore_case,
                    ..self.syntax
                },
            );
            self.last_regex = Some(Rc::new(regex.map_err(|error| error.to_string())?));
        } else if ignore_case && self.last_regex.is_some() {
            return Err("Suffix 'I' not allowed on empty regexp".into());
        }
        self.last_regex.clone().ok_or("No previous pattern".into())
    }

    /// Reads `/pattern/`, with any `I` after it.
    pub(super) fn delimited_regex(&mut self) -> Checked<Rc<Regex>> {
        let delimiter = self.input.delimiter()?;
        let pattern = self.input.pattern(delimiter)?;
        let ignore_case = self.input.eat(delimiter) && self.input.eat(b'I');
        self.regex(&pattern, ignore_case)
    }

    fn search(&mut self) -> Checked<usize> {
        let is_forward = self.input.peek() == b'/';
        let (regex, current, last) = (
            self.delimited_regex()?,
            self.buffer.current,
            self.buffer.last(),
        );
        let around = |step| if is_forward { current + step } else { current + last + 1 - step } % (last + 1);
        let is_match =
            |&number: &usize| number > 0 && regex.is_match(&self.buffer.line(number).text);
        let found = (1..=last + 1).map(around).find(is_match);
        super::check_effort(&regex)?;
        found.ok_or("No match".into())
    }

    /// One address with its offsets.
    fn address(&mut self) -> Checked<Option<usize>> {
        self.input.skip_blanks();
        let mut address = match self.input.peek() {
            b'.' | b'$' => Some(if self.input.next() == b'.' {
                self.buffer.current
            } else {
                self.buffer.last()
            }),
            b'/' | b'?' => Some(self.search()?),
            b'\'' if self.input.eat(b'\'') => Some(
                self.buffer
                    .marked(self.input.mark()?)
                    .ok_or(INVALID_ADDRESS)?,
            ),
            _ => self.input.number()?,
        }
        .map(|number| number as i64);
        loop {
            self.input.skip_blanks();
            let offset = match self.input.peek() {
                sign @ (b'+' | b'-') if self.input.eat(sign) => {
                    self.input.number()?.unwrap_or(1) as i64 * if sign == b'+' { 1 } else { -1 }
                }
                b'0'..=b'9' => self.input.number()?.unwrap_or(0) as i64,
                b'.' | b'$' | b'/' | b'?' | b'\'' => return Err(INVALID_ADDRESS.into()),
                _ => break,
            };
            address = Some(address.unwrap_or(self.buffer.current as i64) + offset);
        }
        let within = |address| {
            usize::try_from(address)
                .ok()
                .filter(|&number| number <= self.buffer.last())
        };
        address
            .map(|address| within(address).ok_or(INVALID_ADDRESS.into()))
            .transpose()
    }

    pub(super) fn addresses(&mut self) -> Checked<Addresses> {
        let mut found = Addresses {
            first: None,
            second: self.address()?,
        };
        let mut is_given = found.second.is_some();
        while let separator @ (b',' | b';' | b'%') = self.input.peek() {
            self.input.next();
            match found.second {
                None => {
                    let first = if separator == b';' {
                        self.buffer.current
                    } else {
                        1
                    };
                    found = Addresses {
                        first: Some(first),
                        second: Some(self.buffer.last()),
                    };
                }
                Some(second) => {
                    if separator == b';' && is_given {
                        self.buffer.current = second;
                    }
                    found.first = Some(second);
                }
            }
            let next = self.address()?;
            (is_given, found.second) = (next.is_some(), next.or(found.second));
        }
        Ok(found)
    }

    /// The lines that a command works on. There is at least one.
    pub(super) fn range(&self, given: Addresses, usual: (usize, usize)) -> Checked<(usize, usize)> {
        let (first, last) = given
            .second
            .map_or(usual, |second| (given.first.unwrap_or(second), second));
        if first >= 1 && first <= last && last <= self.buffer.last() {
            Ok((first, last))
        } else {
            Err(INVALID_ADDRESS.into())
        }
    }
}
