//! `${..}`: finds what a parameter names, and hands it to its operation.

use super::strip::Cut;
use crate::code::{Arithmetic, Missing, Name, Operation, Parameter, Subscript, Word};
use crate::flow::Result;
use crate::options::Opt;
use crate::state::Expanded;
use crate::values::{Scalar, Str, Value, decimal};
use crate::variables::{Attributes, Key, Place, Symbol};
use crate::{Shell, fail, report};

/// What a parameter names.
pub enum Target {
    Place(Place),
    Positional(usize),
    Special(u8),
    /// Nothing that could be assigned.
    Nowhere,
}

/// What it holds.
pub enum Subject {
    Unset,
    One(Scalar),
    Array { value: Value, joined: bool },
    Positionals { joined: bool },
}

impl From<Option<Scalar>> for Subject {
    #[inline]
    fn from(value: Option<Scalar>) -> Self {
        value.map_or(Self::Unset, Self::One)
    }
}

impl Shell {
    pub(super) fn parameter(&mut self, parameter: &Parameter) -> Result<Expanded> {
        let (target, subject) = self.subject(parameter)?;
        self.operate(&parameter.operation, &target, subject)
    }

    #[inline]
    pub(super) fn subject(&mut self, parameter: &Parameter) -> Result<(Target, Subject)> {
        let mut target = match (parameter.name, &parameter.subscript) {
            (Name::Variable(symbol), _)
                if matches!(parameter.operation, Operation::Names { .. }) =>
            {
                return Ok((Target::Place(symbol.into()), Subject::Unset));
            }
            (Name::Variable(symbol), None)
                if parameter.indirect && self.variables.get(symbol).has(Attributes::REFERENCE) =>
            {
                return Ok((
                    Target::Place(symbol.into()),
                    self.referred_name(symbol)?.into(),
                ));
            }
            (Name::Variable(symbol), None) => self
                .place_to_read(symbol)?
                .map_or(Target::Nowhere, Target::Place),
            (Name::Variable(symbol), Some(subscript)) => match self.place_to_read(symbol)? {
                Some(Place { symbol, key: None }) => {
                    let key = match subscript {
                        Subscript::All { joined } => Key::All { joined: *joined },
                        Subscript::Key(key) => self.key(symbol, key)?,
                    };
                    Target::Place(Place {
                        symbol,
                        key: Some(key),
                    })
                }
                _ if let Subscript::All { joined } = *subscript => {
                    return Ok((
                        Target::Nowhere,
                        Subject::Array {
                            value: Value::Unset,
                            joined,
                        },
                    ));
                }
                _ => Target::Nowhere,
            },
            (Name::Positional(number), _) => Target::Positional(number),
            (Name::Special(letter), _) => Target::Special(letter),
        };
        if parameter.indirect && !matches!(parameter.operation, Operation::Keys) {
            target = self.indirect(&target)?;
        }
        let subject = self.held_by(&target);
        Ok((target, subject))
    }

    fn referred_name(&mut self, reference: Symbol) -> Result<Option<Scalar>> {
        if self.variables.text(reference).is_none() {
            return fail!(
                self,
                "{}: invalid indirect expansion",
                self.symbols.name(reference)
            );
        }
        // An element is named as it was written.
        let mut name = None;
        let mut symbol =
            Some(reference).filter(|_| matches!(self.place_to_read(reference), Ok(Some(_))));
        while let Some(link) =
            symbol.filter(|&link| self.variables.get(link).has(Attributes::REFERENCE))
        {
            name = self.variables.text(link).or(name);
            symbol = self
                .variables
                .text(link)
                .and_then(|text| self.symbols.find(&text))
                .filter(|&next| next != link);
        }
        Ok(name.map(Scalar::Text))
    }

    #[inline]
    pub(crate) fn key(&mut self, array: Symbol, subscript: &Arithmetic) -> Result<Key> {
        if self.is_associative(array) {
            Ok(Key::Name(self.word_text(&subscript.word)?))
        } else {
            Ok(Key::Index(
                self.evaluate(subscript)
                    .map_err(|flow| self.abandon(flow))?,
            ))
        }
    }

    #[inline]
    fn held_by(&mut self, target: &Target) -> Subject {
        let number = |number: i64| Subject::One(Scalar::Integer(number));
        match *target {
            Target::Place(Place {
                symbol,
                key: Some(Key::All { joined }),
            }) => Subject::Array {
                value: self.value(symbol),
                joined,
            },
            Target::Place(ref place) => self.read(place).into(),
            Target::Positional(number) => self.parameters.numbered(number).map(Scalar::Text).into(),
            Target::Special(letter @ (b'@' | b'*')) => Subject::Positionals {
                joined: letter == b'*',
            },
            Target::Special(b'#') => number(self.parameters.positionals.len() as i64),
            Target::Special(b'?') => number(self.last.status.into()),
            Target::Special(b'$') => number(self.parameters.pid.into()),
            Target::Special(b'!') => self
                .jobs
                .last_started
                .map_or(Subject::Unset, |pid| number(pid.into())),
            Target::Special(_) => Subject::One(self.option_letters().into()),
            Target::Nowhere => Subject::Unset,
        }
    }

    fn option_letters(&self) -> Vec<u8> {
        let mut letters = self.options.letters();
        if self.role.interactive {
            letters.insert(
                letters.partition_point(|letter| (b'a'..b'i').contains(letter)),
                b'i',
            );
        }
        letters.extend(self.role.input);
        letters
    }

    #[inline(never)]
    fn indirect(&mut self, pointer: &Target) -> Result<Target> {
        let name = match self.held_by(pointer) {
            Subject::One(value) => value.into_text(),
            _ if let Target::Place(place) = pointer
                && !self.variables.get(place.symbol).exists() =>
            {
                return fail!(
                    self,
                    "{}: invalid indirect expansion",
                    self.place_name(place)
                );
            }
            list => match &self.items(&list)[..] {
                [] => return Ok(Target::Nowhere),
                items => items.join(&b' ').into(),
            },
        };
        match name[..] {
            [letter @ (b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!')] => {
                Ok(Target::Special(letter))
            }
            [_, ..] if name.iter().all(u8::is_ascii_digit) => Ok(Target::Positional(
                decimal(&name)
                    .and_then(|number| number.try_into().ok())
                    .unwrap_or(usize::MAX),
            )),
            _ => match self.place_named(&name)? {
                Some(place) => Ok(Target::Place(place)),
                None => fail!(self, "{name}: invalid variable name"),
            },
        }
    }

    pub(super) fn items(&self, subject: &Subject) -> Vec<Str> {
        match subject {
            Subject::Unset => Vec::new(),
            Subject::One(value) => vec![value.clone().into_text()],
            Subject::Array { value, .. } => value.items(),
            Subject::Positionals { .. } => self.parameters.positionals.to_vec(),
        }
    }

    pub(super) fn target_name(&self, target: &Target) -> String {
        match target {
            Target::Place(place) => self.place_name(place),
            Target::Positional(number) => number.to_string(),
            Target::Special(letter) => char::from(*letter).into(),
            Target::Nowhere => "!".into(),
        }
    }

    /// What an unset parameter gives, whatever is done to it.
    pub(super) fn unset_value(&mut self, target: &Target) -> Result<Expanded> {
        let sigil = if matches!(target, Target::Positional(_) | Target::Special(_)) {
            "$"
        } else {
            ""
        };
        self.missing(|shell| format!("{sigil}{}", shell.target_name(target)))
            .map(Expanded::One)
    }

    #[inline]
    pub(super) fn is_missing(&self, subject: &Subject, missing: Missing) -> bool {
        let (count, joined) = match subject {
            Subject::Unset => return true,
            Subject::One(value) => return missing.if_empty && value.is_empty(),
            Subject::Array { value, joined } => (value.len(), *joined),
            Subject::Positionals { joined } => (self.parameters.positionals.len(), *joined),
        };
        let has_no_gaps = count == 1
            || (joined && missing.quoted && self.variables.separators().first().is_empty());
        count == 0
            || (missing.if_items_are_empty
                && has_no_gaps
                && self.items(subject).iter().all(|item| item.is_empty()))
    }

    /// Applies `change` to the value, or to each item.
    #[inline]
    pub(super) fn each(
        &mut self,
        target: &Target,
        subject: Subject,
        mut change: impl FnMut(Str) -> Str,
    ) -> Result<Expanded> {
        match subject {
            Subject::One(value) => {
                let text = value.into_text();
                self.fuel.spend(text.len());
                Ok(Expanded::One(change(text).into()))
            }
            Subject::Unset => self.unset_value(target),
            Subject::Array { joined, .. } | Subject::Positionals { joined } => {
                let items: Vec<_> = self.items(&subject).into_iter().map(change).collect();
                self.fuel.spend(items.len() * 32);
                Ok(Expanded::Many { items, joined })
            }
        }
    }

    #[inline]
    pub(super) fn operate(
        &mut self,
        operation: &Operation,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        match (operation, subject) {
            (Operation::Value, Subject::One(value)) => Ok(Expanded::One(value)),
            (Operation::Value, subject) => self.each(target, subject, |item| item),
            (Operation::Length, subject) => self
                .length(target, subject)
                .map(|length| Expanded::One(Scalar::Integer(length as i64))),
            (
                Operation::Default {
                    operator,
                    missing,
                    word,
                },
                subject,
            ) => self.default(*operator, *missing, word, target, subject),
            (Operation::Keys, Subject::Array { value, joined }) => Ok(Expanded::Many {
                items: value.keys(),
                joined,
            }),
            (Operation::Keys, _) => Ok(Expanded::Many {
                items: Vec::new(),
                joined: false,
            }),
            (Operation::Names { joined }, _) => Ok(Expanded::Many {
                items: self.names_from(target),
                joined: *joined,
            }),
            (Operation::Transform(letter), subject) => self.transform(*letter, target, subject),
            (_, subject) if self.has_nothing_for(operation, &subject) => {
                self.each(target, subject, |item| item)
            }
            (
                Operation::Strip {
                    suffix,
                    longest,
                    pattern,
                },
                subject,
            ) => self.strip(Cut::new(*suffix, *longest), pattern, target, subject),
            (
                Operation::Replace {
                    scope,
                    pattern,
                    replacement,
                },
                subject,
            ) => self.replace(*scope, pattern, replacement, target, subject),
            (Operation::Slice { offset, length }, subject) => {
                self.slice(offset, length.as_ref(), subject)
            }
            (
                Operation::Case {
                    operator,
                    all,
                    pattern,
                },
                subject,
            ) => self.recase(*operator, *all, pattern, target, subject),
        }
    }

    /// Whether `operation` has nothing to work on, in which case bash does not expand its operands.
    #[inline]
    pub(super) fn has_nothing_for(&self, operation: &Operation, subject: &Subject) -> bool {
        let missing = Missing {
            if_empty: matches!(operation, Operation::Strip { .. }),
            if_items_are_empty: false,
            quoted: false,
        };
        match operation {
            Operation::Slice { .. } => matches!(subject, Subject::Unset),
            _ => self.is_missing(subject, missing),
        }
    }

    fn names_from(&self, target: &Target) -> Vec<Str> {
        let prefix = self.target_name(target);
        let all = self.sorted_variables().into_iter();
        all.filter(|(name, symbol)| name.starts_with(prefix.as_bytes()) && self.has_value(*symbol))
            .map(|entry| entry.0)
            .collect()
    }

    /// In characters.
    #[inline]
    pub(super) fn length_of(&self, text: &Str) -> usize {
        if self.variables.utf8() {
            text.character_count()
        } else {
            text.len()
        }
    }

    #[inline]
    fn length(&mut self, target: &Target, subject: Subject) -> Result<usize> {
        match subject {
            Subject::One(value) => {
                let text = value.into_text();
                self.spend_on_characters(&text);
                Ok(self.length_of(&text))
            }
            Subject::Positionals { .. } => Ok(self.parameters.positionals.len()),
            Subject::Array { value, .. } if value.is_array() || !self.options.has(Opt::NOUNSET) => {
                Ok(value.len())
            }
            Subject::Unset if matches!(target, Target::Place(Place { symbol, key: Some(_) }) if self.has_value(*symbol)) => {
                Ok(0)
            }
            Subject::Array { .. } if let Target::Place(place) = target => {
                fail!(
                    self,
                    "{}: unbound variable",
                    self.symbols.name(place.symbol)
                )
            }
            _ => self.unset_value(target).map(|_| 0),
        }
    }

    fn default(
        &mut self,
        operator: u8,
        missing: Missing,
        word: &Word,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        match (operator, self.is_missing(&subject, missing)) {
            (b'+', false) | (b'-', true) => Ok(Expanded::Fallback),
            (b'+', true)
                if matches!(subject, Subject::Array { .. } | Subject::Positionals { .. })
                    && self.items(&subject).is_empty() =>
            {
                self.each(target, subject, |item| item)
            }
            (b'+', true) => Ok(Expanded::NOTHING),
            (_, false) => self.each(target, subject, |item| item),
            (b'=', true) => {
                let Target::Place(place) = target else {
                    return fail!(
                        self,
                        "${}: cannot assign in this way",
                        self.target_name(target)
                    );
                };
                let value = self.word_scalar(word)?;
                self.assign_place(place.clone(), value, false)?;
                Ok(Expanded::One(self.read(place).unwrap_or(Scalar::EMPTY)))
            }
            (_, true) => {
                let standard = if missing.if_empty {
                    "parameter null or not set"
                } else {
                    "parameter not set"
                };
                let message = if word.segments.is_empty() {
                    standard.into()
                } else {
                    self.word_text(word)?
                };
                report!(self, "{}: {message}", self.target_name(target));
                Err(self.fatal_expansion())
            }
        }
    }
}
