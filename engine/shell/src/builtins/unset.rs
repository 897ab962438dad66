//! `unset`.

use super::for_each;
use crate::flow::Result;
use crate::values::Str;
use crate::variables::{Attributes, Place, Symbol, split_reference};
use crate::{Shell, reject};

pub fn unset(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "fnv")?;
    if flags.has(b'f') && flags.has(b'v') {
        return reject!(
            shell,
            "cannot simultaneously unset a function and a variable"
        );
    }
    for_each(flags.operands, |name| {
        match split_reference(name).filter(|_| !flags.has(b'f')) {
            None if flags.has(b'v') => shell.not_a_name(name),
            None => shell.unset_function(name),
            Some((base, subscript)) => {
                let symbol = shell.symbols.intern(base);
                let variable = shell.variables.get(symbol);
                if !variable.exists() {
                    return if subscript.is_none() && !flags.has(b'v') {
                        shell.unset_function(name)
                    } else {
                        Ok(())
                    };
                }
                let place = match flags.has(b'n') {
                    true if !variable.has(Attributes::REFERENCE)
                        && !variable.has(Attributes::READONLY) =>
                    {
                        return Ok(());
                    }
                    true => Some(symbol.into()),
                    // A reference that goes in a circle is unset itself.
                    false if subscript.is_none() => {
                        shell.place_to_read(symbol)?.or(Some(symbol.into()))
                    }
                    false => shell.place_named(name)?,
                };
                place.map_or(Ok(()), |place| shell.unset_place(&place))
            }
        }
    })
}

impl Shell {
    fn unset_function(&mut self, name: &Str) -> Result<()> {
        match self.function_named(name) {
            Some(function) if function.readonly => {
                return reject!(self, "{name}: cannot unset: readonly function");
            }
            Some(_) => *self.function_slot(name) = None,
            None => {}
        }
        Ok(())
    }

    fn unset_place(&mut self, place: &Place) -> Result<()> {
        let variable = self.variables.get(place.symbol);
        let is_array = variable.value.is_array();
        match &place.key {
            _ if variable.has(Attributes::READONLY) => {
                return reject!(
                    self,
                    "{}: cannot unset: readonly variable",
                    self.symbols.name(place.symbol)
                );
            }
            _ if (Symbol::BASH_SOURCE..=Symbol::BASH_ARGV).contains(&place.symbol) => {
                return reject!(self, "{}: cannot unset", self.symbols.name(place.symbol));
            }
            None => self.unset(place.symbol),
            Some(_) if !variable.exists() => {}
            Some(key) if self.unset_element(place.symbol, key) => {}
            Some(_) if is_array => {
                return reject!(
                    self,
                    "{}: bad array subscript",
                    &self.place_name(place)[self.symbols.name(place.symbol).len()..]
                );
            }
            Some(_) => {
                return reject!(
                    self,
                    "{}: not an array variable",
                    self.symbols.name(place.symbol)
                );
            }
        }
        Ok(())
    }
}
