//! What follows a backslash.

use super::{Translator, Unit, fail};
use crate::regex::{Flavor, RegexError};

/// Replaces C's escapes. As in gawk, what they give may be an operator, or part of a character.
pub(super) fn unescape_for_awk(mut rest: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        match rest
            .first()
            .filter(|_| byte == b'\\')
            .map(|_| awk_escape(rest))
        {
            Some(Some((byte, length))) => {
                out.push(byte);
                rest = &rest[length..];
            }
            Some(None) => out.extend([byte].iter().chain(rest.split_off_first())),
            None => out.push(byte),
        }
    }
    out
}

/// The byte that a backslash and the start of `text` stand for in awk, and how much of `text` that takes.
pub fn awk_escape(text: &[u8]) -> Option<(u8, usize)> {
    let (skipped, radix, most) = if text.starts_with(b"x") {
        (1, 16, 2)
    } else {
        (0, 8, 3)
    };
    let digits = text[skipped..]
        .iter()
        .take(most)
        .map_while(|&digit| char::from(digit).to_digit(radix));
    match digits.fold((0, 0), |(count, value), digit| {
        (count + 1, value * radix + digit)
    }) {
        (0, _) => b"abtnvfr"
            .iter()
            .position(|letter| text.first() == Some(letter))
            .map(|at| (7 + at as u8, 1)),
        (count, value) => Some((value as u8, skipped + count)),
    }
}

impl Translator<'_> {
    pub(super) fn escape(&mut self) -> Result<(), RegexError> {
        let awk = self.options.flavor == Flavor::Awk;
        let Some(unit) = self.next() else {
            return fail("Trailing backslash");
        };
        let Unit::Char(symbol) = unit else {
            return self.literal(unit);
        };
        match symbol {
            _ if !self.options.gnu_operators && !"(){123456789".contains(symbol) => {
                return self.literal(unit);
            }
            '(' | ')' | '|' | '+' | '?' | '{' if !self.is_bare_operator(symbol) => {
                return self.operator(symbol);
            }
            '1'..='9' if !awk => {
                let number = symbol as usize - '0' as usize;
                if self.ended & 1 << number == 0 {
                    return fail("Invalid back reference");
                }
                self.out.back_references += 1;
                self.atom(&format!(
                    "(?<r{}_{}>x)",
                    self.out.back_references,
                    self.earlier_groups + number
                ));
            }
            'w' | 'W' | 's' | 'S' => {
                let negated = symbol.is_ascii_uppercase();
                let word = symbol.eq_ignore_ascii_case(&'w');
                let mut items = String::from(if word { "_" } else { "" });
                self.named_class(if word { b"alnum" } else { b"space" }, negated, &mut items)?;
                self.class(
                    false,
                    &format!("[{}{items}]", if negated { "^" } else { "" }),
                );
            }
            'b' => self.anchor("\\b"),
            'y' if awk => self.anchor("\\b"),
            'B' => self.anchor("\\B"),
            '<' => self.anchor("\\b{start}"),
            '>' => self.anchor("\\b{end}"),
            '`' => self.anchor(if self.options.within_lines {
                "^"
            } else {
                "\\A"
            }),
            '\'' => self.anchor(if self.options.within_lines {
                "$"
            } else {
                "\\z"
            }),
            _ => return self.literal(unit),
        }
        Ok(())
    }
}
