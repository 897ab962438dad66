//! What starts with `$` or a backquote.

use super::{End, Quoting, is_name_byte, push_literal, push_sparingly};
use crate::cursor::Parser;
use crate::error::Result;
use crate::tree::*;
use std::mem::{replace, take};
use std::rc::Rc;
use tellin_text::printf::{Escapes, unescape_in_locale};

pub(super) const SPECIAL_PARAMETERS: &[u8] = b"@*#?-$!";

impl Parser<'_> {
    pub(super) fn dollar_into(&mut self, parts: &mut Vec<Part>, quoting: Quoting) -> Result<()> {
        self.at += 1;
        let reads_quotes = quoting == Quoting::None
            || (quoting == Quoting::DoubleOperand && !self.in_document && self.dialect.extquote());
        let part = match self.peek() {
            Some(b'{') => self.nested(|parser| parser.braced_parameter(quoting))?,
            Some(b'(') => match self.double_parentheses()? {
                Some(expression) => Part::Arithmetic(expression.into_parts()),
                None => {
                    self.at += 1;
                    Part::Substitution(self.substitution()?)
                }
            },
            Some(b'[') => {
                self.at += 1;
                let parts =
                    self.nested(|parser| parser.parts(Quoting::Expression, End::Bracket))?;
                self.at += 1;
                Part::Arithmetic(parts)
            }
            Some(b'\'') if reads_quotes => {
                let (start, mut text) = (self.at - 1, Vec::new());
                unescape_in_locale(
                    &self.single_quoted(true)?,
                    Escapes::Dollar,
                    self.dialect.utf8(),
                    &mut text,
                );
                text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
                if let Some(respellings) = self
                    .respellings
                    .as_mut()
                    .filter(|_| quoting == Quoting::None)
                {
                    let pieces: Vec<_> = text.split(|&byte| byte == b'\'').collect();
                    respellings.push((
                        start..self.at,
                        [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat(),
                    ));
                }
                Part::Quoted(text.into())
            }
            Some(b'"') if reads_quotes || quoting == Quoting::Expression => self.double_quoted()?,
            Some(byte) if is_name_byte(byte) || SPECIAL_PARAMETERS.contains(&byte) => {
                let length = if byte.is_ascii_alphabetic() || byte == b'_' {
                    self.scan(0, is_name_byte)
                } else {
                    1
                };
                Part::Named(self.take(length))
            }
            _ => {
                push_literal(parts, b"$");
                return Ok(());
            }
        };
        push_sparingly(parts, part);
        Ok(())
    }

    /// Reads `((..))`, unless what comes next is something else, such as `((a); b)`.
    pub(crate) fn double_parentheses(&mut self) -> Result<Option<Word>> {
        let start = self.at;
        if self.not_arithmetic.contains(&start) || !self.eat("((") {
            return Ok(None);
        }
        let expression = self.nested(|parser| parser.expression(End::Parenthesis))?;
        if self.eat("))") {
            return Ok(Some(expression));
        }
        self.not_arithmetic.insert(start);
        self.at = start;
        Ok(None)
    }

    /// Reads commands and the parenthesis that closes them.
    pub(super) fn substitution(&mut self) -> Result<Rc<List>> {
        let (documents, was_inside) = (
            take(&mut self.documents),
            replace(&mut self.in_substitution, true),
        );
        let (start, respellings) = (self.at, self.respellings.take());
        let in_document = take(&mut self.in_document);
        let list = self.nested(Self::list)?;
        self.in_document = in_document;
        self.expect(")")?;
        self.respellings = respellings;
        if let Some(respellings) = &mut self.respellings {
            let text = crate::printer::list(&list);
            respellings.push((
                start..self.at - 1,
                [&b" "[..text.starts_with(b"(").into()], &text].concat(),
            ));
        }
        self.in_substitution = was_inside;
        let unread = replace(&mut self.documents, documents);
        self.documents.extend(unread);
        Ok(Rc::new(list))
    }

    pub(super) fn backquoted(&mut self, quoting: Quoting) -> Result<Part> {
        let line = self.line();
        let mut text = Vec::new();
        self.at += 1;
        loop {
            match self.next_raw() {
                None => return Err(self.unclosed('`', line)),
                Some(b'`') => return Ok(Part::Backquoted(text, line)),
                Some(b'\\') => match self.next_raw() {
                    Some(b'\n') | None => {}
                    Some(byte @ (b'$' | b'`' | b'\\')) => text.push(byte),
                    Some(b'"') if matches!(quoting, Quoting::Double | Quoting::DoubleOperand) => {
                        text.push(b'"')
                    }
                    Some(byte) => text.extend([b'\\', byte]),
                },
                Some(byte) => text.push(byte),
            }
        }
    }
}
