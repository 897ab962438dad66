//! Expands the inside of `name=(..)`.

use crate::code::{Argument, ArrayItem, Piece, Word};
use crate::flow::Result;
use crate::state::Expanded;
use crate::values::{Element, Str};
use crate::{Shell, fail};
use tellin_syntax::{Parser, Text};

impl Shell {
    pub(crate) fn expand_array(
        &mut self,
        items: &[ArrayItem],
        associative: bool,
    ) -> Result<Vec<Element>> {
        if associative && matches!(items.first(), Some(ArrayItem::Plain(_))) {
            return self.expand_pairs(items);
        }
        let mut elements = Vec::new();
        for item in items {
            match item {
                ArrayItem::Keyed {
                    key,
                    append,
                    value,
                    plain,
                } if associative || plain.is_none() => {
                    let key = self.word_text(key)?;
                    let value = if associative {
                        self.text_with_tildes(value)?
                    } else {
                        self.word_text(value)?
                    };
                    elements.push(Element::Keyed {
                        key,
                        value,
                        append: *append,
                    });
                }
                ArrayItem::Plain(argument)
                | ArrayItem::Keyed {
                    plain: Some(argument),
                    ..
                } => {
                    let mut fields = match elements.pop_if(|last| matches!(last, Element::Items(_)))
                    {
                        Some(Element::Items(fields)) => fields,
                        _ => Vec::new(),
                    };
                    self.expand_arguments(std::slice::from_ref(argument), &mut fields)?;
                    elements.push(Element::Items(fields));
                }
                ArrayItem::Keyed { .. } => {}
            }
        }
        Ok(elements)
    }

    /// Bash 5.2 leaves the tildes in the values of an associative array.
    fn text_with_tildes(&mut self, word: &Word) -> Result<Str> {
        for segment in &word.segments {
            if let Piece::Tilde(user) = &segment.piece {
                self.expansion
                    .prepared
                    .insert(segment, Expanded::One([b"~", &user[..]].concat().into()));
            }
        }
        self.word_text(word)
    }

    /// Keys and values in turn, none of them split.
    fn expand_pairs(&mut self, items: &[ArrayItem]) -> Result<Vec<Element>> {
        let mut text = |item: &ArrayItem| match item {
            ArrayItem::Plain(Argument::Constant(text)) => Ok(text.clone()),
            ArrayItem::Plain(Argument::Word(word)) => self.word_text(word),
            ArrayItem::Plain(Argument::Braced(braced)) => self.word_text(&braced.plain),
            ArrayItem::Plain(Argument::Array(_)) => Ok(Str::EMPTY),
            ArrayItem::Keyed { key, value, .. } => Ok([
                b"[",
                &self.word_text(key)?[..],
                b"]=",
                &self.word_text(value)?[..],
            ]
            .concat()
            .into()),
        };
        let pair = |pair: &[ArrayItem]| {
            Ok(Element::Keyed {
                key: text(&pair[0])?,
                value: pair.get(1).map_or(Ok(Str::EMPTY), &mut text)?,
                append: false,
            })
        };
        items.chunks(2).map(pair).collect()
    }

    /// For `declare -a name='(..)'`.
    pub(crate) fn expand_array_text(
        &mut self,
        text: &[u8],
        associative: bool,
    ) -> Result<Vec<Element>> {
        match Parser::new(&mut Text(text), self, self.position.line).array_elements() {
            Ok(words) => {
                let items = self.compiler().array(&words);
                self.deeper_in_text(|shell| shell.expand_array(&items, associative))
            }
            Err(error) => fail!(self, "{}", error.message),
        }
    }
}
