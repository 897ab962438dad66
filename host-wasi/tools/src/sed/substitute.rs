//! The `s` command.

use super::script::Search;
use crate::support::unicode::{char_offset, push_in_case};
use tellin_text::bytes::{append, append_part};
use tellin_text::regex::{Captures, Regex};

pub enum Piece {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L` or `\E`: whether what follows is in upper case, if it is changed.
    Case(Option<bool>),
    /// `\u` or `\l`.
    NextCase(bool),
}

#[derive(Default)]
pub struct Substitution {
    pub search: Search,
    pub replacement: Vec<Piece>,
    /// The first match to replace. 0 also means the first.
    pub occurrence: u64,
    pub global: bool,
    pub print: bool,
    pub execute: bool,
    /// A `p` before the `e` prints the command.
    pub print_command: bool,
    pub write: Option<usize>,
}

/// Takes an escape that stands for a byte, such as `n` or `x41`, from just after a backslash.
pub fn byte_escape(text: &mut &[u8]) -> Option<u8> {
    let (byte, length) = match **text {
        [b'c', letter, ..] => (letter.to_ascii_uppercase() ^ 0x40, 2),
        [letter @ (b'd' | b'o' | b'x'), ref rest @ ..] => {
            let (radix, most) = if letter == b'x' {
                (16, 2)
            } else {
                (if letter == b'o' { 8 } else { 10 }, 3)
            };
            let digits = rest
                .iter()
                .take(most)
                .map_while(|&digit| char::from(digit).to_digit(radix));
            (
                digits
                    .clone()
                    .reduce(|value, digit| value * radix + digit)? as u8,
                1 + digits.count(),
            )
        }
        [letter, ..] => (
            b"\x07\x0c\n\r\t\x0b"[b"afnrtv".iter().position(|&known| known == letter)?],
            1,
        ),
        [] => return None,
    };
    *text = &text[length..];
    Some(byte)
}

pub fn parse_replacement(mut text: &[u8], changes_case: bool) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        let piece = match byte {
            b'&' => Piece::Group(0),
            b'\\' if let Some(byte) = byte_escape(&mut text) => Piece::Text(vec![byte]),
            b'\\' => match *text.split_off_first().unwrap_or(&byte) {
                digit @ b'0'..=b'9' => Piece::Group((digit - b'0').into()),
                letter @ (b'U' | b'L' | b'E') if changes_case => {
                    Piece::Case((letter != b'E').then_some(letter == b'U'))
                }
                letter @ (b'u' | b'l') if changes_case => Piece::NextCase(letter == b'u'),
                other => Piece::Text(vec![other]),
            },
            _ => Piece::Text(vec![byte]),
        };
        match (pieces.last_mut(), piece) {
            (Some(Piece::Text(before)), Piece::Text(more)) => before.extend(more),
            (_, piece) => pieces.push(piece),
        }
    }
    pieces
}

impl Substitution {
    pub fn highest_group(&self) -> usize {
        self.replacement
            .iter()
            .map(|piece| {
                if let Piece::Group(group) = piece {
                    *group
                } else {
                    0
                }
            })
            .max()
            .unwrap_or(0)
    }

    #[inline]
    fn expand(
        &self,
        text: &[u8],
        whole: &[u8],
        captures: &Captures,
        utf8: bool,
        out: &mut Vec<u8>,
    ) {
        let (mut case, mut next_case) = (None, None);
        for piece in &self.replacement {
            let mut part = match piece {
                Piece::Text(literal) => &literal[..],
                Piece::Group(0) => whole,
                Piece::Group(group) => captures.get(*group).map_or(&[][..], |range| &text[range]),
                Piece::Case(upper) => {
                    case = *upper;
                    continue;
                }
                Piece::NextCase(upper) => {
                    next_case = Some(*upper);
                    continue;
                }
            };
            if let Some(upper) = next_case.take_if(|_| !part.is_empty()) {
                let first;
                (first, part) = part.split_at(char_offset(part, 1, utf8));
                push_in_case(out, first, upper, utf8);
            }
            match case {
                Some(upper) => push_in_case(out, part, upper, utf8),
                None => append(out, part),
            }
        }
    }

    /// Appends the changed text to `out`, unless nothing was replaced.
    pub fn apply(
        &self,
        regex: &Regex,
        text: &[u8],
        captures: &mut Captures,
        utf8: bool,
        out: &mut Vec<u8>,
    ) -> bool {
        let (mut from, mut copied, mut seen, mut last_end) = (0, None, 0, None);
        let needs_groups = self.highest_group() > 0;
        while from <= text.len() {
            let found = match needs_groups {
                true => regex
                    .captures_at(text, from, captures)
                    .then(|| captures.whole()),
                false => regex.find_at(text, from),
            };
            let Some(found) = found else { break };
            from = if found.is_empty() {
                regex.step(text, found.end)
            } else {
                found.end
            };
            if found.is_empty() && last_end == Some(found.end) {
                continue;
            }
            (seen, last_end) = (seen + 1, Some(found.end));
            if seen >= self.occurrence {
                append_part(
                    out,
                    text,
                    copied.replace(found.end).unwrap_or(0)..found.start,
                );
                self.expand(text, &text[found], captures, utf8, out);
                if !self.global {
                    break;
                }
            }
        }
        copied.map(|copied| append(out, &text[copied..])).is_some()
    }
}
