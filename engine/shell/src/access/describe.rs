//! Writes variables as the commands that would recreate them.

use crate::values::{Str, Value};
use crate::variables::{Attributes, Symbol};
use crate::{Shell, quote};

impl Shell {
    pub(crate) fn sorted_variables(&self) -> Vec<(Str, Symbol)> {
        let mut all: Vec<_> = self
            .variables
            .all()
            .map(|(symbol, _)| (self.symbols.name(symbol), symbol))
            .collect();
        all.sort();
        all
    }

    pub(crate) fn has_value(&self, symbol: Symbol) -> bool {
        let variable = self.variables.get(symbol);
        (variable.has(Attributes::COMPUTED)
            && (symbol != Symbol::FUNCNAME || self.nesting.functions > 0))
            || !(matches!(variable.value, Value::Unset) || variable.has(Attributes::UNASSIGNED))
    }

    pub(crate) fn attribute_letters(&self, symbol: Symbol) -> Vec<u8> {
        let variable = self.variables.get(symbol);
        let kind = match if variable.has(Attributes::COMPUTED) {
            self.steady_value(symbol)
        } else {
            variable.value.clone()
        } {
            Value::Indexed(_) => Some(b'a'),
            Value::Associative(_) => Some(b'A'),
            _ => None,
        };
        let letters = Attributes::LETTERS
            .iter()
            .filter(|entry| variable.has(entry.1))
            .map(|entry| entry.0);
        kind.into_iter().chain(letters).collect()
    }

    /// `declare -x name="value"`.
    pub(crate) fn declaration(&mut self, symbol: Symbol) -> Vec<u8> {
        let letters = self.attribute_letters(symbol);
        let letters = if letters.is_empty() {
            b"-"
        } else {
            &letters[..]
        };
        [
            b"declare -",
            letters,
            b" ",
            &self.assignment_text(symbol, quote::double),
        ]
        .concat()
    }

    /// `name=value`, or only the name if there is no value.
    pub(crate) fn assignment_text(
        &mut self,
        symbol: Symbol,
        quote_scalar: fn(&[u8], bool) -> Vec<u8>,
    ) -> Vec<u8> {
        let mut text = self.symbols.name(symbol).to_vec();
        if !self.has_value(symbol) {
            return text;
        }
        let (value, utf8) = (self.value(symbol), self.variables.utf8());
        text.push(b'=');
        if !value.is_array() {
            text.extend(quote_scalar(&value.items().concat(), utf8));
            return text;
        }
        text.push(b'(');
        for (key, item) in value.keys().iter().zip(value.items()) {
            text.extend(
                [
                    b"[",
                    &quote::key(key, utf8)[..],
                    b"]=",
                    &quote::double(&item, utf8),
                    b" ",
                ]
                .concat(),
            );
        }
        if matches!(value, Value::Indexed(_)) {
            text.pop_if(|last| *last == b' ');
        }
        text.push(b')');
        text
    }
}
