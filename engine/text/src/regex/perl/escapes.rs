//! What follows a backslash.

use super::{Parsed, Parser, fail, unsupported};
use crate::regex::tree::Node;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Look};

impl Parser<'_> {
    pub(super) fn after_backslash(&mut self) -> Parsed<char> {
        self.next().map_or_else(|| fail("\\ at end of pattern"), Ok)
    }

    /// The digits of a code, and the brace that ends them.
    fn braced_code(&mut self, radix: u32) -> Parsed<u32> {
        match self.number(radix, usize::MAX) {
            Some(code) if self.eat("}") => Ok(code),
            _ => fail("digits or the closing brace are missing in \\x{}, \\o{} or \\N{U+}"),
        }
    }

    /// The character that a backslash, `letter` and what follows stand for.
    pub(super) fn escaped_character(&mut self, letter: char) -> Parsed<char> {
        let code = match letter {
            'a' => 7,
            'e' => 27,
            'f' => 12,
            'n' => 10,
            'r' => 13,
            't' => 9,
            '0'..='7' => {
                let digits = self.take_while(2, |byte| matches!(byte, b'0'..=b'7'));
                [letter]
                    .into_iter()
                    .chain(digits.chars())
                    .fold(0, |code, digit| code * 8 + (digit as u32 - '0' as u32))
            }
            'o' if self.eat("{") => self.braced_code(8)?,
            'x' if self.eat("{") => self.braced_code(16)?,
            'x' => self.number(16, 2).unwrap_or(0),
            'N' if self.utf8 && self.eat("{U+") => self.braced_code(16)?,
            'c' => match self.next() {
                Some(plain @ ' '..='~') => u32::from(plain.to_ascii_uppercase()) ^ 0x40,
                _ => return fail("\\c must be followed by a printable ASCII character"),
            },
            'F' | 'L' | 'l' | 'N' | 'U' | 'u' => {
                return fail("PCRE2 does not support \\F, \\L, \\l, \\N{name}, \\U, or \\u");
            }
            _ if letter.is_ascii_alphabetic() => return fail("unrecognized character follows \\"),
            _ => letter.into(),
        };
        let character = char::from_u32(code).filter(|_| self.utf8 || code < 256);
        character.map_or_else(
            || fail("character code point value in \\x{} or \\o{} is too large"),
            Ok,
        )
    }

    pub(super) fn reference(&self, groups: Vec<usize>) -> Node {
        Node::Reference {
            groups,
            ignore_case: self.modes.ignore_case,
        }
    }

    /// `\1` and its like, unless the digits are an octal code.
    fn numbered_reference(&mut self) -> Parsed<Option<Node>> {
        let start = self.rest;
        if let [first @ b'1'..=b'9', ..] = start
            && let Some(number) = self.number(10, usize::MAX).map(|number| number as usize)
            && (number < 10 || *first > b'7' || number <= self.groups.count)
        {
            let group = self.existing_group(number)?;
            return Ok(Some(self.reference(vec![group])));
        }
        self.rest = start;
        Ok(None)
    }

    /// After `\g`: a call in angles or quotes, or else a reference.
    fn call_or_reference(&mut self) -> Parsed {
        if let Some(end) = self.opening(&[("<", ">"), ("'", "'")]) {
            return Ok(Node::Call(self.groups_up_to(end)?[0]));
        }
        let end = if self.eat("{") { "}" } else { "" };
        match self.groups_up_to(end)? {
            groups if groups == [0] => fail("reference to non-existent subpattern"),
            groups => Ok(self.reference(groups)),
        }
    }

    pub(super) fn escape(&mut self) -> Parsed {
        if let Some(reference) = self.numbered_reference()? {
            return Ok(reference);
        }
        let letter = self.after_backslash()?;
        if let Some(set) = self.escaped_set(letter) {
            return Ok(self.class(set?));
        }
        Ok(match letter {
            'b' => self.word_look(Look::WordAscii, Look::WordUnicode),
            'B' => self.word_look(Look::WordAsciiNegate, Look::WordUnicodeNegate),
            'A' => Node::Look(Look::Start),
            'z' => Node::Look(Look::End),
            'Z' => Self::last_line_end(),
            'G' => Node::SearchStart,
            'K' if self.assertions > 0 => return fail("\\K is not allowed in lookarounds"),
            'K' => Node::Keep,
            'R' => self.line_break()?,
            'X' => return unsupported("\\X"),
            'C' => Node::Class(Class::Bytes(ClassBytes::new([ClassBytesRange::new(
                0,
                u8::MAX,
            )]))),
            'N' if !matches!(self.rest, [b'{', next, ..] if !next.is_ascii_digit()) => {
                self.any_character(false)
            }
            'g' => self.call_or_reference()?,
            'k' => {
                let Some(end) = self.opening(&[("<", ">"), ("'", "'"), ("{", "}")]) else {
                    return fail(
                        "\\k is not followed by a braced, angle-bracketed, or quoted name",
                    );
                };
                self.named_groups(end)
                    .map(|groups| self.reference(groups))?
            }
            _ => self
                .escaped_character(letter)
                .map(|character| self.literal(character))?,
        })
    }
}
