//! Cuts a date into numbers, words and marks.

use crate::support::numbers::{parse, split_digits};
use Token::{Fraction, Mark, Number, Word};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    /// Its value, and how many digits it had.
    Number(i64, usize),
    /// The nanoseconds after a number's point.
    Fraction(i64),
    Word(&'a str),
    Mark(u8),
}

/// The length of the comment that `text` starts with. They nest.
fn comment_length(text: &[u8]) -> usize {
    let mut depth = 0;
    let mut closes = |byte: &u8| {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        depth == 0
    };
    text.iter()
        .position(&mut closes)
        .map_or(text.len(), |last| last + 1)
}

pub(super) fn tokens(mut text: &[u8]) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut follows_digit) = (Vec::new(), false);
    while let Some(&first) = text.first() {
        let mut length = 1;
        match (first, split_digits(&text[1..]).0) {
            (b'0'..=b'9', more) => {
                length += more.len();
                tokens.push(Number(parse(&text[..length])?, length));
            }
            (b'.' | b',', digits @ [_, ..]) if follows_digit => {
                length += digits.len();
                tokens.push(Fraction(
                    format!("{:0<9.9}", str::from_utf8(digits).ok()?)
                        .parse()
                        .ok()?,
                ));
            }
            (b'a'..=b'z', _) => {
                length = text
                    .iter()
                    .take_while(|&&byte| byte.is_ascii_alphabetic() || byte == b'.')
                    .count();
                tokens.push(Word(
                    match str::from_utf8(&text[..length]).ok()?.trim_end_matches('.') {
                        "a.m" => "am",
                        "p.m" => "pm",
                        word => word,
                    },
                ));
            }
            (b'(', _) => length = comment_length(text),
            _ if first.is_ascii_whitespace() || first == b',' => {}
            _ => tokens.push(Mark(first)),
        }
        (text, follows_digit) = (&text[length..], first.is_ascii_digit());
    }
    Some(tokens)
}
