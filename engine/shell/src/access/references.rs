//! Finds and reads what a name stands for, through references and subscripts.

use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Scalar, Str, Value};
use crate::variables::{Attributes, Key, Place, Symbol, split_reference};
use crate::{Shell, fail, report};
use bstr::ByteSlice;

const MAX_REFERENCE_CHAIN: usize = 8;

impl Shell {
    /// Follows references from `symbol`. `None` if they go in a circle.
    fn follow(&mut self, start: Symbol) -> Result<Option<Place>> {
        let mut symbol = start;
        for _ in 0..=MAX_REFERENCE_CHAIN {
            let target = self
                .variables
                .text(symbol)
                .filter(|_| self.variables.get(symbol).has(Attributes::REFERENCE));
            let Some((name, subscript)) = target.as_deref().and_then(split_reference) else {
                return Ok(Some(symbol.into()));
            };
            let referred = self.symbols.intern(name);
            let is_own_name = referred == symbol && self.variables.get(symbol).scope > 0;
            symbol = if is_own_name {
                self.hidden_global(symbol)
            } else {
                referred
            };
            if let Some(subscript) = subscript {
                return Ok(Some(Place {
                    symbol,
                    key: Some(self.key_from_text(symbol, subscript)?),
                }));
            }
        }
        report!(
            self,
            "warning: {}: circular name reference",
            self.symbols.name(start)
        );
        Ok(None)
    }

    /// A local reference to its own name means the global variable.
    #[cold]
    fn hidden_global(&mut self, reference: Symbol) -> Symbol {
        report!(
            self,
            "warning: {}: circular name reference",
            self.symbols.name(reference)
        );
        let twin = self.symbols.twin(reference);
        self.variables.uncover_global(reference, twin);
        twin
    }

    #[inline]
    pub(crate) fn place_to_read(&mut self, symbol: Symbol) -> Result<Option<Place>> {
        if self.variables.get(symbol).has(Attributes::REFERENCE) {
            self.follow(symbol)
        } else {
            Ok(Some(symbol.into()))
        }
    }

    #[inline]
    pub(crate) fn place_of(&mut self, symbol: Symbol) -> Result<Place> {
        self.place_to_read(symbol)?.ok_or(Flow::Failed)
    }

    /// The variable that a subscript after `symbol` applies to.
    #[inline]
    pub(crate) fn array_of(&mut self, symbol: Symbol) -> Result<Symbol> {
        let place = self.place_of(symbol)?;
        if place.key.is_some() {
            return fail!(
                self,
                "`{}': not a valid identifier",
                self.variables.text(symbol).unwrap_or_default()
            );
        }
        Ok(place.symbol)
    }

    /// The place that a builtin's argument names. `None` if it is not a name.
    pub(crate) fn place_named(&mut self, text: &[u8]) -> Result<Option<Place>> {
        let Some((name, subscript)) = split_reference(text) else {
            return Ok(None);
        };
        let symbol = self.symbols.intern(name);
        let Some(subscript) = subscript else {
            return self.place_of(symbol).map(Some);
        };
        let symbol = self.array_of(symbol)?;
        Ok(Some(Place {
            symbol,
            key: Some(self.key_from_argument(symbol, subscript)?),
        }))
    }

    /// The subscript in an argument of a builtin, which has been expanded once already.
    pub(crate) fn key_from_argument(&mut self, array: Symbol, subscript: &[u8]) -> Result<Key> {
        if self.options.has(Opt::ASSOC_EXPAND_ONCE)
            && self.is_associative(array)
            && !self.position.builtin.is_empty()
        {
            return Ok(Key::Name(subscript.into()));
        }
        self.key_from_text(array, subscript)
    }

    #[inline]
    pub(crate) fn is_associative(&self, symbol: Symbol) -> bool {
        matches!(self.variables.get(symbol).value, Value::Associative(_))
    }

    /// Expands and evaluates a subscript that was not known when the script was read.
    pub(crate) fn key_from_text(&mut self, array: Symbol, subscript: &[u8]) -> Result<Key> {
        if let b"@" | b"*" = subscript {
            return Ok(Key::All {
                joined: subscript == b"*",
            });
        }
        let text = if subscript.find_byteset(b"$`'\"\\").is_some() {
            self.expand_word_text(subscript)?
        } else {
            subscript.into()
        };
        self.key_from_value(array, text)
    }

    pub(crate) fn key_from_value(&mut self, array: Symbol, text: Str) -> Result<Key> {
        if self.is_associative(array) {
            Ok(Key::Name(text))
        } else {
            Ok(Key::Index(
                self.evaluate_text(&text)
                    .map_err(|flow| self.abandon(flow))?,
            ))
        }
    }

    /// The whole value of a variable that is not a reference.
    #[inline]
    pub(crate) fn value(&mut self, symbol: Symbol) -> Value {
        let variable = self.variables.get(symbol);
        if variable.has(Attributes::COMPUTED) {
            self.computed_value(symbol)
        } else {
            variable.value.clone()
        }
    }

    /// What `$name` gives.
    #[inline]
    pub(crate) fn scalar(&mut self, symbol: Symbol) -> Result<Option<Scalar>> {
        let variable = self.variables.get(symbol);
        if !variable.has(Attributes::REFERENCE | Attributes::COMPUTED) {
            return Ok(variable.value.first());
        }
        Ok(self
            .place_to_read(symbol)?
            .and_then(|place| self.read(&place)))
    }

    /// A setting such as `HOME`.
    pub(crate) fn text(&mut self, symbol: Symbol) -> Option<Str> {
        self.scalar(symbol).ok().flatten().map(Scalar::into_text)
    }

    pub(crate) fn read(&mut self, place: &Place) -> Option<Scalar> {
        let value = self.value(place.symbol);
        match (&place.key, &value) {
            (None, _) => value.first(),
            (Some(Key::All { .. }), _) => {
                (value.len() > 0).then(|| value.items().join(&b' ').into())
            }
            (Some(Key::Name(name)), Value::Associative(array)) if !name.is_empty() => {
                array.get(name).cloned().map(Scalar::Text)
            }
            (Some(Key::Index(index)), Value::Indexed(array)) if *index >= -array.end() => array
                .get(if *index < 0 {
                    index + array.end()
                } else {
                    *index
                })
                .cloned()
                .map(Scalar::Text),
            (Some(Key::Index(0)), _) => value.first(),
            (Some(Key::Index(1..)), _) => None,
            _ => {
                report!(
                    self,
                    "{}: bad array subscript",
                    self.symbols.name(place.symbol)
                );
                None
            }
        }
    }

    /// A place as messages name it.
    pub(crate) fn place_name(&self, place: &Place) -> String {
        let name = self.symbols.name(place.symbol);
        match &place.key {
            None => name.to_string(),
            Some(Key::Index(index)) => format!("{name}[{index}]"),
            Some(Key::Name(key)) => format!("{name}[{key}]"),
            Some(Key::All { joined }) => format!("{name}[{}]", if *joined { '*' } else { '@' }),
        }
    }
}
