//! `${name@Q}` and its kin.

use super::parameter::{Subject, Target};
use crate::characters::change_case;
use crate::flow::Result;
use crate::state::Expanded;
use crate::values::{Str, Value};
use crate::variables::{Place, Symbol};
use crate::{Shell, quote, report};
use tellin_text::printf::{Escapes, unescape_in_locale};

impl Shell {
    #[inline(never)]
    pub(super) fn transform(
        &mut self,
        letter: u8,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        let utf8 = self.variables.utf8();
        let symbol = if let Target::Place(Place { symbol, .. }) = *target {
            Some(symbol)
        } else {
            None
        };
        let letters: Str = symbol
            .map(|symbol| self.attribute_letters(symbol))
            .unwrap_or_default()
            .into();
        match (letter, &subject) {
            (b'a', Subject::Unset) => self
                .unset_value(target)
                .map(|_| Expanded::One(letters.into())),
            (b'a', Subject::Array { value, .. }) if value.len() == 0 && !letters.is_empty() => {
                Ok(Expanded::One(letters.into()))
            }
            (b'a', _) => self.each(target, subject, |_| letters.clone()),
            (b'A', _) => self.as_assignment(symbol, &letters, target, subject),
            (b'K' | b'k', Subject::Array { value, joined }) if value.is_array() => {
                let pairs = value.keys().into_iter().zip(value.items());
                if letter == b'k' {
                    return Ok(Expanded::Many {
                        items: pairs.flat_map(<[Str; 2]>::from).collect(),
                        joined: *joined,
                    });
                }
                let mut text: Vec<u8> = pairs
                    .flat_map(|(key, item)| {
                        [
                            &quote::key(&key, utf8)[..],
                            b" ",
                            &quote::double(&item, utf8),
                            b" ",
                        ]
                        .concat()
                    })
                    .collect();
                text.pop_if(|_| matches!(value, Value::Indexed(_)));
                Ok(Expanded::One(text.into()))
            }
            (b'Q' | b'K' | b'k', _) => {
                self.each(target, subject, |text| quote::always(&text, utf8).into())
            }
            (b'U' | b'u', _) => self.each(target, subject, |text| {
                change_case(&text, b'^', letter == b'U', None, utf8).into()
            }),
            (b'L', _) => self.each(target, subject, |text| {
                change_case(&text, b',', true, None, utf8).into()
            }),
            (b'E', _) => self.each(target, subject, |text| {
                let mut out = Vec::new();
                unescape_in_locale(&text, Escapes::Dollar, utf8, &mut out);
                out.split(|&byte| byte == 0)
                    .next()
                    .unwrap_or_default()
                    .into()
            }),
            (b'P', _) => {
                let prompts = self
                    .items(&subject)
                    .iter()
                    .map(|text| self.expand_prompt(text))
                    .collect::<Result<Vec<_>>>()?;
                let mut prompts = prompts.into_iter();
                self.each(target, subject, |_| prompts.next().unwrap_or_default())
            }
            (_, Subject::Unset) => self.unset_value(target),
            _ => {
                report!(
                    self,
                    "${{{}@{}}}: bad substitution",
                    self.target_name(target),
                    char::from(letter)
                );
                Err(self.fatal_expansion())
            }
        }
    }

    fn as_assignment(
        &mut self,
        symbol: Option<Symbol>,
        letters: &[u8],
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        let utf8 = self.variables.utf8();
        let declare: Vec<Str> = if letters.is_empty() {
            Vec::new()
        } else {
            vec!["declare".into(), [b"-", letters].concat().into()]
        };
        let (symbol, value) = match (symbol, subject) {
            (_, Subject::Positionals { joined }) => {
                let command = ["set", "--"]
                    .map(Str::from)
                    .into_iter()
                    .filter(|_| !self.parameters.positionals.is_empty());
                let items = command
                    .chain(
                        self.parameters
                            .positionals
                            .iter()
                            .map(|item| quote::always(item, utf8).into()),
                    )
                    .collect();
                return Ok(Expanded::Many { items, joined });
            }
            (Some(symbol), Subject::Array { value, joined }) if value.is_array() => {
                return Ok(Expanded::Many {
                    items: [
                        declare,
                        vec![self.assignment_text(symbol, quote::always).into()],
                    ]
                    .concat(),
                    joined,
                });
            }
            (Some(symbol), subject) => (symbol, self.items(&subject).pop()),
            (None, _) => return Ok(Expanded::NOTHING),
        };
        let name = self.symbols.name(symbol);
        let last = match value {
            Some(value) => [&name[..], b"=", &quote::always(&value, utf8)]
                .concat()
                .into(),
            None if letters.is_empty() => return self.unset_value(target),
            None => name,
        };
        Ok(Expanded::One(
            [declare, vec![last]].concat().join(&b' ').into(),
        ))
    }
}
