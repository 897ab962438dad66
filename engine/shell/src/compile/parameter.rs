//! Compiles `$name` and `${..}`.

use super::{Compiler, Tildes};
use crate::code::{Missing, Name, Operation, Parameter, Piece, Subscript};
use crate::values::decimal;
use crate::variables::Symbol;
use tellin_syntax::tree;

impl Compiler<'_> {
    fn name(&mut self, text: &[u8]) -> Name {
        let name = match text[0] {
            b'0'..=b'9' => Name::Positional(
                decimal(text)
                    .and_then(|n| n.try_into().ok())
                    .unwrap_or(usize::MAX),
            ),
            byte if byte.is_ascii_punctuation() && byte != b'_' => Name::Special(byte),
            _ => Name::Variable(self.shell.symbols().intern(text)),
        };
        self.code.needs_process |= matches!(name, Name::Variable(Symbol::BASHPID));
        name
    }

    pub(super) fn named(&mut self, name: &[u8]) -> Piece {
        match self.name(name) {
            Name::Variable(symbol) => Piece::Variable(symbol),
            Name::Positional(number) => Piece::Positional(number),
            name => Piece::Parameter(Box::new(Parameter {
                name,
                subscript: None,
                indirect: false,
                operation: Operation::Value,
            })),
        }
    }

    pub(super) fn parameter(
        &mut self,
        parameter: &tree::Parameter,
        quoted: bool,
        tildes: Tildes,
    ) -> Piece {
        let name = self.name(&parameter.name);
        let subscript = parameter
            .subscript
            .as_ref()
            .map(|subscript| match subscript {
                tree::Subscript::All { joined } => Subscript::All { joined: *joined },
                tree::Subscript::Key(parts) => Subscript::Key(self.subscript(parts)),
            });
        Piece::Parameter(Box::new(Parameter {
            name,
            subscript,
            indirect: parameter.indirect,
            operation: self.operation(parameter, quoted, tildes),
        }))
    }

    fn operation(
        &mut self,
        parameter: &tree::Parameter,
        quoted: bool,
        tildes: Tildes,
    ) -> Operation {
        match parameter.operation {
            tree::Operation::Value => Operation::Value,
            tree::Operation::Length => Operation::Length,
            tree::Operation::Names { joined } => Operation::Names { joined },
            tree::Operation::Keys => Operation::Keys,
            tree::Operation::Transform(letter) => Operation::Transform(letter),
            tree::Operation::Default {
                operator,
                colon,
                ref word,
            } => {
                let tildes = if tildes == Tildes::Assignment {
                    tildes
                } else {
                    Tildes::Leading
                };
                Operation::Default {
                    operator,
                    missing: Missing {
                        if_empty: colon,
                        if_items_are_empty: colon && !(quoted && parameter.indirect),
                        quoted,
                    },
                    word: if quoted {
                        self.quoted_word(word)
                    } else {
                        self.word(word, tildes)
                    },
                }
            }
            tree::Operation::Strip {
                suffix,
                longest,
                ref pattern,
            } => Operation::Strip {
                suffix,
                longest,
                pattern: self.pattern(pattern),
            },
            tree::Operation::Case {
                operator,
                all,
                ref pattern,
            } => Operation::Case {
                operator,
                all,
                pattern: self.pattern(pattern),
            },
            tree::Operation::Replace {
                scope,
                ref pattern,
                ref replacement,
            } => Operation::Replace {
                scope,
                pattern: self.pattern(pattern),
                replacement: self.word(replacement, Tildes::Leading),
            },
            tree::Operation::Slice {
                ref offset,
                ref length,
            } => Operation::Slice {
                offset: self.arithmetic(offset),
                length: length.as_ref().map(|length| self.arithmetic(length)),
            },
        }
    }
}
