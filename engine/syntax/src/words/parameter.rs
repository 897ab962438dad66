//! `${..}`.

use super::dollar::SPECIAL_PARAMETERS;
use super::{End, Quoting, is_name, is_name_byte};
use crate::cursor::Parser;
use crate::error::Result;
use crate::tree::*;

impl Parser<'_> {
    /// Reads from the opening brace. A form that bash does not know fails only when it is expanded.
    pub(super) fn braced_parameter(&mut self, quoting: Quoting) -> Result<Part> {
        let start = self.at - 1;
        self.at += 1;
        let parameter = self.parameter(quoting)?;
        if let Some(parameter) = parameter.filter(|_| self.eat("}")) {
            return Ok(parameter);
        }
        self.parts(Quoting::None, End::Brace)?;
        self.at += 1;
        Ok(Part::Invalid(
            [&self.since(start)[..], b": bad substitution"].concat(),
        ))
    }

    fn parameter(&mut self, quoting: Quoting) -> Result<Option<Part>> {
        // `#` and `!` are parameters themselves, unless another follows.
        let (second, third) = (self.peek_at(1).unwrap_or(0), self.peek_at(2));
        let length = (is_name_byte(second)
            || (SPECIAL_PARAMETERS.contains(&second) && third == Some(b'}')))
            && self.eat("#");
        let mut indirect =
            !length && (is_name_byte(second) || b"#?@*".contains(&second)) && self.eat("!");
        let name = match self.peek() {
            Some(b'0'..=b'9') => self.scan(0, |byte| byte.is_ascii_digit()),
            Some(byte) if is_name_byte(byte) => self.scan(0, is_name_byte),
            Some(byte) if SPECIAL_PARAMETERS.contains(&byte) => 1,
            _ => return Ok(None),
        };
        let name = self.take(name);
        let mut subscript = None;
        if is_name(&name) && self.eat("[") {
            let key = self.parts(Quoting::None, End::Bracket)?;
            self.at += 1;
            subscript = Some(match &key[..] {
                [] => return Ok(None),
                [Part::Literal(text)] if text == "@" || text == "*" => Subscript::All {
                    joined: text == "*",
                },
                _ => Subscript::Key(key),
            });
        }
        let operation = match subscript {
            _ if length => Some(Operation::Length),
            Some(Subscript::All { .. }) if indirect && self.sees("}") => Some(Operation::Keys),
            None if indirect && is_name(&name) && (self.sees("*}") || self.sees("@}")) => {
                Some(Operation::Names {
                    joined: self.next_raw() == Some(b'*'),
                })
            }
            _ => self.operation(quoting)?,
        };
        indirect &= !matches!(operation, Some(Operation::Keys | Operation::Names { .. }));
        Ok(operation.map(|operation| {
            Part::from(Parameter {
                name,
                subscript,
                indirect,
                operation,
            })
        }))
    }

    fn operation(&mut self, quoting: Quoting) -> Result<Option<Operation>> {
        let colon = matches!(self.peek_at(1), Some(b'-' | b'=' | b'?' | b'+')) && self.eat(":");
        let operator = match self.peek() {
            Some(b'}') => return Ok(Some(Operation::Value)),
            Some(byte) if b"-=?+#%^,~/:@".contains(&byte) => byte,
            _ => return Ok(None),
        };
        self.at += 1;
        let doubled = b"#%^,~/".contains(&operator) && self.peek() == Some(operator);
        self.at += usize::from(doubled);
        Ok(Some(match operator {
            b'#' | b'%' => {
                let pattern = self.parts(Quoting::None, End::Brace)?;
                Operation::Strip {
                    suffix: operator == b'%',
                    longest: doubled,
                    pattern,
                }
            }
            b'^' | b',' | b'~' => Operation::Case {
                operator,
                all: doubled,
                pattern: self.parts(Quoting::None, End::Brace)?,
            },
            b'/' => self.replacement(doubled)?,
            b':' if self.sees("}") => return Ok(None),
            b':' => {
                let offset = self.parts(Quoting::Expression, End::Offset)?;
                let length = if self.eat(":") {
                    Some(self.parts(Quoting::Expression, End::Brace)?)
                } else {
                    None
                };
                Operation::Slice { offset, length }
            }
            b'@' => match self.peek() {
                Some(letter) if b"QEPAKakUuL".contains(&letter) => {
                    self.at += 1;
                    Operation::Transform(letter)
                }
                _ => return Ok(None),
            },
            _ => {
                let inner = if quoting == Quoting::None {
                    Quoting::None
                } else {
                    Quoting::DoubleOperand
                };
                Operation::Default {
                    operator,
                    colon,
                    word: self.parts(inner, End::Brace)?,
                }
            }
        }))
    }

    fn replacement(&mut self, all: bool) -> Result<Operation> {
        let scope = match () {
            () if all => ReplaceScope::All,
            () if self.eat("#") => ReplaceScope::Prefix,
            () if self.eat("%") => ReplaceScope::Suffix,
            () => ReplaceScope::First,
        };
        let mut pattern = Vec::new();
        if all && self.eat("/") {
            pattern.push(Part::Literal("/".into()));
        }
        self.parts_into(&mut pattern, Quoting::None, End::SlashOrBrace)?;
        let replacement = if self.eat("/") {
            self.parts(Quoting::None, End::Brace)?
        } else {
            Vec::new()
        };
        Ok(Operation::Replace {
            scope,
            pattern,
            replacement,
        })
    }
}
