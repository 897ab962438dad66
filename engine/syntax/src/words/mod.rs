//! Words: quoting, and where each kind of word ends.

mod assignment;
mod dollar;
mod parameter;

pub use assignment::Assignment;

use crate::cursor::{Parser, is_delimiter};
use crate::error::Result;
use crate::limits::Counted;
use crate::tree::*;
use tellin_text::Str;
use tellin_text::bytes::find_near;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    Double,
    Document,
    /// The word of `"${name:-word}"`.
    DoubleOperand,
    Expression,
}

/// What ends a run of parts. The byte that does is left unread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    /// A blank or an operator.
    Word,
    /// The same, with extended globs always on.
    Pattern,
    /// The same, but `|` and balanced parentheses belong to the word.
    Regex,
    DoubleQuote,
    Brace,
    SlashOrBrace,
    /// The colon of `${name:offset:length}`, or the brace.
    Offset,
    Bracket,
    Parenthesis,
    /// The end of a clause of `for ((..))`.
    Clause,
    Input,
}

/// Where a word may have a subscript that holds blanks.
#[derive(Clone, Copy)]
pub(crate) enum Subscripts {
    None,
    AfterName,
    Leading,
}

#[inline]
pub fn name_length(text: &[u8]) -> usize {
    if text.first().is_some_and(u8::is_ascii_digit) {
        0
    } else {
        text.iter().take_while(|&&b| is_name_byte(b)).count()
    }
}

#[inline]
pub fn is_name(text: &[u8]) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

const NAME: u8 = 1;
/// It means nothing in any kind of word.
const ORDINARY: u8 = 1 << 1;
const PLAIN: u8 = 1 << 2;
/// It means nothing in double quotes or a here document.
const QUOTED: u8 = 1 << 3;

/// Which of those each byte is.
static CLASSES: [u8; 256] = {
    let (mut classes, mut index) = ([0; 256], 0);
    while index < classes.len() {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => NAME | ORDINARY | PLAIN | QUOTED,
            b'-' | b'.' | b',' | b'=' | b'%' | 0x80.. => ORDINARY | PLAIN | QUOTED,
            b'"' | b'\\' | b'$' | b'`' => 0,
            b'\'' => QUOTED,
            byte if is_delimiter(byte) => QUOTED,
            _ => PLAIN | QUOTED,
        };
        index += 1;
    }
    classes
};

#[inline(always)]
fn is_in(class: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

#[inline(always)]
fn is_name_byte(byte: u8) -> bool {
    is_in(NAME, byte)
}

/// Whether `byte` neither ends an unquoted word, nor quotes or expands anything in it.
#[inline(always)]
pub(crate) fn is_plain(byte: u8) -> bool {
    is_in(PLAIN, byte)
}

/// Most lists in a tree have one item, so a list starts with room for no more.
#[inline]
pub(crate) fn push_sparingly<T>(list: &mut Vec<T>, item: T) {
    if list.capacity() == 0 {
        *list = vec![item];
    } else {
        list.push(item);
    }
}

fn push_literal(parts: &mut Vec<Part>, text: &[u8]) {
    match parts.last_mut() {
        Some(Part::Literal(last)) => last.push(text),
        _ => push_sparingly(parts, Part::Literal(text.into())),
    }
}

/// The brackets, parentheses or quotes that are open in a run of parts.
#[derive(Default)]
struct Open {
    groups: usize,
    /// The `?` of a conditional expression, each of which owns a colon.
    questions: usize,
    single_quote: bool,
}

impl Parser<'_> {
    /// Reads a word, which is empty if an operator comes next.
    pub(crate) fn word(&mut self, subscripts: Subscripts) -> Result<Word> {
        if let Some(word) = self.plain_word(subscripts) {
            return self.count(Counted::Words).map(|()| word);
        }
        let start = self.at;
        let mut parts = Vec::new();
        let name = match subscripts {
            Subscripts::None => None,
            Subscripts::Leading => Some(0),
            Subscripts::AfterName => {
                Some(self.scan(0, is_name_byte)).filter(|&length| is_name(self.ahead(length)))
            }
        };
        if let Some(length) = name.filter(|&length| self.peek_at(length) == Some(b'[')) {
            parts.push(Part::Literal(self.take(length + 1)));
            self.parts_into(&mut parts, Quoting::None, End::Bracket)?;
        } else if name.is_some_and(|length| self.buffer.get(start + length) == Some(&b'=')) {
            // The name, and the value.
            parts.reserve_exact(2);
        }
        self.parts_into(&mut parts, Quoting::None, End::Word)?;
        self.count(Counted::Words)?;
        Ok(Word::new(parts, &self.buffer[start..self.at]))
    }

    /// Reads a word that is all plain text, and surely ends where that does.
    #[inline]
    fn plain_word(&mut self, subscripts: Subscripts) -> Option<Word> {
        let length = self.run_length(0, is_plain);
        let text @ [_, ..] = self.ahead(length) else {
            return None;
        };
        let may_have_subscript = match subscripts {
            Subscripts::None => false,
            Subscripts::AfterName => find_near(b'[', &text[1..]).is_some(),
            Subscripts::Leading => text[0] == b'[',
        };
        let ends = matches!(
            self.buffer.get(self.at + length)?,
            b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b')'
        );
        let word = (ends && !may_have_subscript).then(|| Word::from_literal(text))?;
        self.at += length;
        Some(word)
    }

    pub(crate) fn required_word(&mut self) -> Result<Word> {
        let word = self.word(Subscripts::None)?;
        if word.source().is_empty() {
            Err(self.unexpected())
        } else {
            Ok(word)
        }
    }

    pub(crate) fn word_until(&mut self, end: End) -> Result<Word> {
        let start = self.at;
        let parts = self.parts(Quoting::None, end)?;
        Ok(Word::new(parts, &self.buffer[start..self.at]))
    }

    pub(crate) fn expression(&mut self, end: End) -> Result<Word> {
        let start = self.at;
        let parts = self.parts(Quoting::Expression, end)?;
        Ok(Word::new(parts, &self.buffer[start..self.at]))
    }

    /// Reads all the input as one word, in which blanks and operators are plain text.
    pub fn word_parts(&mut self) -> Vec<Part> {
        self.remaining_parts(Quoting::None)
    }

    /// Reads all the input as the text of a here document or a prompt.
    pub fn document_parts(&mut self) -> Vec<Part> {
        self.in_document = true;
        self.remaining_parts(Quoting::Document)
    }

    fn remaining_parts(&mut self, quoting: Quoting) -> Vec<Part> {
        self.parts(quoting, End::Input)
            .unwrap_or_else(|error| vec![Part::Invalid(error.message.into_bytes())])
    }

    /// Whether only blanks are left.
    pub fn is_finished(&mut self) -> bool {
        self.skip_newlines();
        self.peek().is_none()
    }

    /// Skips quotes and expansions, and reads the next byte that is in neither. Also returns its offset.
    pub(crate) fn next_unquoted(&mut self) -> Option<(usize, u8)> {
        let mut skipped = Vec::new();
        loop {
            match self.raw_at(0)? {
                b'\\' => self.backslash_into(&mut skipped, Quoting::None),
                b'$' => self.dollar_into(&mut skipped, Quoting::None).ok()?,
                b'`' => drop(self.backquoted(Quoting::None).ok()?),
                b'\'' => drop(self.single_quoted(false).ok()?),
                b'"' => drop(self.double_quoted().ok()?),
                b'<' | b'>' if self.eat("<(") || self.eat(">(") => drop(self.substitution().ok()?),
                _ => return Some((self.at, self.next_raw()?)),
            }
        }
    }

    pub(crate) fn sees_process_substitution(&mut self) -> bool {
        self.sees("<(") || self.sees(">(")
    }

    fn parts(&mut self, quoting: Quoting, end: End) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        self.parts_into(&mut parts, quoting, end)?;
        Ok(parts)
    }

    fn parts_into(&mut self, parts: &mut Vec<Part>, quoting: Quoting, end: End) -> Result<()> {
        let line = self.line();
        let mut open = Open::default();
        let literal = match (quoting, end) {
            (Quoting::Double, End::DoubleQuote) | (Quoting::Document, End::Input) => QUOTED,
            (Quoting::None, End::Word) => PLAIN,
            _ => ORDINARY,
        };
        loop {
            let Some(byte) = self.peek() else {
                return match end {
                    End::Word | End::Pattern | End::Regex | End::Input if open.groups == 0 => {
                        Ok(())
                    }
                    End::DoubleQuote => Err(self.unclosed('"', line)),
                    End::Brace | End::SlashOrBrace | End::Offset => Err(self.unclosed('}', line)),
                    End::Bracket => Err(self.unclosed(']', line)),
                    _ => Err(self.unclosed(')', line)),
                };
            };
            let earlier_parts = parts.len();
            match byte {
                _ if is_in(literal, byte) => {
                    let length = self.run_length(0, |byte| is_in(literal, byte));
                    push_literal(parts, self.ahead(length));
                    self.at += length;
                }
                b'\\' => self.backslash_into(parts, quoting),
                b'$' => self.dollar_into(parts, quoting)?,
                b'`' => parts.push(self.backquoted(quoting)?),
                b'\'' if quoting == Quoting::None => {
                    push_sparingly(parts, Part::Quoted(self.single_quoted(false)?))
                }
                b'"' if open.single_quote => self.at += 1,
                b'"' if !matches!(quoting, Quoting::Double | Quoting::Document) => {
                    push_sparingly(parts, self.double_quoted()?)
                }
                b'<' | b'>'
                    if quoting == Quoting::None
                        && matches!(end, End::Word | End::Pattern | End::Brace)
                        && self.sees_process_substitution() =>
                {
                    self.at += 2;
                    parts.push(Part::Process {
                        writing: byte == b'>',
                        body: self.substitution()?,
                    });
                }
                _ if self.ends_here(byte, parts, quoting, end, &mut open) => return Ok(()),
                _ => {
                    push_literal(parts, &[byte]);
                    self.at += 1;
                }
            }
            if !matches!(parts[earlier_parts..], [] | [Part::Literal(_)]) {
                self.count(Counted::Expansions)?;
            }
        }
    }

    fn ends_here(
        &self,
        byte: u8,
        parts: &[Part],
        quoting: Quoting,
        end: End,
        open: &mut Open,
    ) -> bool {
        let opens_glob = || {
            (end == End::Pattern || self.dialect.extglob())
                && matches!(parts.last(), Some(Part::Literal(text)) if b"?*+@!".contains(&text[text.len() - 1]))
        };
        match (byte, end) {
            (b'\'', _) if quoting == Quoting::DoubleOperand => open.single_quote ^= true,
            _ if open.single_quote => {}
            (b'"', End::DoubleQuote) | (b'}', End::Brace | End::SlashOrBrace | End::Offset) => {
                return true;
            }
            (b'/', End::SlashOrBrace) => return true,
            (b'(', End::Word | End::Pattern) if open.groups > 0 || opens_glob() => open.groups += 1,
            (b'(', End::Regex | End::Offset | End::Parenthesis | End::Clause)
            | (b'[', End::Bracket) => {
                open.groups += 1;
            }
            (b')', _) if open.groups > 0 && end != End::Bracket => open.groups -= 1,
            (b']', End::Bracket) if open.groups > 0 => open.groups -= 1,
            _ if open.groups > 0 => {}
            (b']', End::Bracket) | (b')', End::Parenthesis) | (b')' | b';', End::Clause) => {
                return true;
            }
            (b'?', End::Offset) => open.questions += 1,
            (b':', End::Offset) if open.questions > 0 => open.questions -= 1,
            (b':', End::Offset) => return true,
            (b'|', End::Regex) => {}
            (_, End::Word | End::Pattern | End::Regex) => return is_delimiter(byte),
            _ => {}
        }
        false
    }

    fn backslash_into(&mut self, parts: &mut Vec<Part>, quoting: Quoting) {
        self.at += 1;
        let Some(next) = self.next_raw() else {
            return push_literal(parts, b"\\");
        };
        let escapable: &[u8] = match quoting {
            Quoting::None => &[next],
            Quoting::Document => b"$`\\",
            Quoting::Double | Quoting::Expression => b"$`\\\"",
            Quoting::DoubleOperand => b"$`\\\"}",
        };
        if !escapable.contains(&next) {
            push_literal(parts, &[b'\\', next]);
        } else if next.is_ascii() {
            parts.push(Part::Quoted([next][..].into()));
        } else {
            self.at -= 1;
            let length = self.scan(1, |byte| byte & 0xc0 == 0x80);
            parts.push(Part::Quoted(self.take(length)));
        }
    }

    /// Reads from an opening quote past its closing one.
    fn single_quoted(&mut self, escapes: bool) -> Result<Str> {
        let line = self.line();
        self.at += 1;
        let start = self.at;
        loop {
            self.at += self.run_length(0, |byte| byte != b'\'' && byte != b'\\');
            match self.next_raw() {
                None => return Err(self.unclosed('\'', line)),
                Some(b'\'') => return Ok(self.buffer[start..self.at - 1].into()),
                Some(b'\\') if escapes => drop(self.next_raw()),
                Some(_) => {}
            }
        }
    }

    fn double_quoted(&mut self) -> Result<Part> {
        self.at += 1;
        let parts = self.parts(Quoting::Double, End::DoubleQuote)?;
        self.at += 1;
        Ok(Part::DoubleQuoted(parts))
    }
}
