//! Assigning and unsetting.

use crate::characters::change_case;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Associative, Element, Indexed, Scalar, Str, Value};
use crate::variables::{Attributes, Key, Place, Symbol, Variable, split_reference};
use crate::{Shell, fail, reject, report};
use std::rc::Rc;

const CHANGES_TEXT: Attributes = Attributes::LOWER
    .union(Attributes::UPPER)
    .union(Attributes::CAPITALIZED);

impl Shell {
    /// `name=value`.
    #[inline]
    pub(crate) fn assign(&mut self, symbol: Symbol, value: Scalar) -> Result<()> {
        match self.plain_slot(symbol) {
            Some(slot) => *slot = value,
            None => self.assign_with_care(symbol, value)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn assign_with_care(&mut self, symbol: Symbol, value: Scalar) -> Result<()> {
        if !self.options.has(Opt::ALLEXPORT) && !symbol.is_switch() {
            let variable = self.variables.edit(symbol);
            let attributes = variable.attributes - Attributes::EXPORTED - Attributes::UNASSIGNED;
            let number = (attributes == Attributes::INTEGER)
                .then(|| value.integer())
                .flatten();
            if (attributes.is_empty() || number.is_some()) && !variable.value.is_array() {
                variable.attributes -= Attributes::UNASSIGNED;
                variable.value = Value::Scalar(number.map_or(value, Scalar::Integer));
                return Ok(());
            }
        }
        self.assign_through_references(symbol, value)
    }

    /// The value of a variable that has one, and that nothing else depends on.
    #[inline(always)]
    pub(crate) fn plain_slot(&mut self, symbol: Symbol) -> Option<&mut Scalar> {
        self.variables
            .plain_slot(symbol)
            .filter(|_| !self.options.has(Opt::ALLEXPORT))
    }

    #[inline(always)]
    pub(crate) fn assign_integer(&mut self, symbol: Symbol, number: i64) -> Result<()> {
        match self.plain_slot(symbol) {
            Some(Scalar::Integer(old)) => *old = number,
            _ => self.assign_with_care(symbol, Scalar::Integer(number))?,
        }
        Ok(())
    }

    /// Notes a variable as it is, so that a fast path can put it back. `None` if an assignment to it does more than
    /// change its value.
    pub(crate) fn note_for_undoing(&mut self, symbol: Symbol) -> Option<()> {
        let variable = self.variables.get(symbol);
        (variable.is_ordinary() && !symbol.is_setting())
            .then(|| self.scratch.replaced.push((symbol, variable.clone())))
    }

    fn assign_through_references(&mut self, symbol: Symbol, value: Scalar) -> Result<()> {
        let place = self.place_of(symbol)?;
        self.assign_place(place, value, false)
    }

    /// Sets a variable that the shell maintains. If the user has made it read-only, that is reported and it stays.
    pub(crate) fn maintain(&mut self, symbol: Symbol, value: impl Into<Scalar>) {
        let _ = self.assign(symbol, value.into());
    }

    pub(crate) fn check_writable(&mut self, symbol: Symbol) -> Result<()> {
        if self.variables.get(symbol).has(Attributes::READONLY) {
            return fail!(self, "{}: readonly variable", self.symbols.name(symbol));
        }
        Ok(())
    }

    pub(crate) fn assign_place(
        &mut self,
        place: Place,
        mut value: Scalar,
        mut append: bool,
    ) -> Result<()> {
        let symbol = place.symbol;
        self.check_writable(symbol)?;
        let attributes = self.variables.get(symbol).attributes;
        if attributes.contains(Attributes::INTEGER) {
            let old = if append { self.read(&place) } else { None };
            value = self.sum(old, &value)?;
            append = false;
        } else if attributes.intersects(CHANGES_TEXT) {
            let old = if append { self.read(&place) } else { None };
            let whole = [old.unwrap_or(Scalar::EMPTY).into_text(), value.into_text()].concat();
            value = with_case_of(attributes, &whole, self.variables.utf8()).into();
            append = false;
        } else if attributes.contains(Attributes::REFERENCE)
            && split_reference(&value.clone().into_text()).is_none()
        {
            return reject!(self, "`{}': not a valid identifier", value.into_text());
        }
        if attributes.contains(Attributes::COMPUTED) {
            self.assign_computed(&place, value);
            return Ok(());
        }
        if self.options.has(Opt::ALLEXPORT) && place.key.is_none() {
            self.variables.add_attributes(symbol, Attributes::EXPORTED);
        }
        if store(
            self.variables.edit(symbol),
            place.key.as_ref(),
            value,
            append,
        )
        .is_none()
        {
            return fail!(self, "{}: bad array subscript", self.place_name(&place));
        }
        self.follow_switches();
        Ok(())
    }

    /// What an integer variable becomes when `more` is added to it.
    pub(crate) fn sum(&mut self, old: Option<Scalar>, more: &Scalar) -> Result<Scalar> {
        let old = self
            .evaluate_scalar(&old.unwrap_or(Scalar::EMPTY))
            .map_err(|flow| self.abandon(flow))?;
        let more = self
            .evaluate_scalar(more)
            .map_err(|flow| self.abandon(flow))?;
        Ok(Scalar::Integer(old.wrapping_add(more)))
    }

    /// `name=(..)`, for a variable that is not a reference.
    pub(crate) fn assign_array(
        &mut self,
        symbol: Symbol,
        elements: Vec<Element>,
        append: bool,
    ) -> Result<()> {
        self.check_writable(symbol)?;
        let variable = self.variables.get(symbol);
        if variable.has(Attributes::COMPUTED) {
            return if self.is_associative(symbol) {
                self.assign_pairs(symbol, elements, None)
            } else {
                Ok(())
            };
        } else if variable.has(Attributes::REFERENCE) {
            report!(
                self,
                "warning: {}: removing nameref attribute",
                self.symbols.name(symbol)
            );
        }
        let variable = self.variables.edit(symbol);
        variable.attributes -= Attributes::UNASSIGNED | Attributes::REFERENCE;
        let is_plain = !variable.has(Attributes::INTEGER | CHANGES_TEXT);
        if let Value::Associative(array) = &mut variable.value {
            let replaced = (!append).then(|| std::mem::take(array));
            return self.assign_pairs(symbol, elements, replaced.as_deref());
        }
        if !append {
            variable.value = Value::Unset;
        }
        let mut next = make_indexed(&mut variable.value).end();
        for element in elements {
            match element {
                Element::Items(items) if is_plain => {
                    let array = make_indexed(&mut self.variables.edit(symbol).value);
                    for item in items {
                        *array.entry(next) = item;
                        next = next.saturating_add(1);
                    }
                }
                Element::Items(items) => {
                    for item in items {
                        self.assign_place(
                            Place {
                                symbol,
                                key: Some(Key::Index(next)),
                            },
                            item.into(),
                            false,
                        )?;
                        next = next.saturating_add(1);
                    }
                }
                Element::Keyed { key, value, append } => {
                    let mut index = self.evaluate_text(&key).map_err(Flow::abort)?;
                    if index < 0 {
                        index += make_indexed(&mut self.variables.edit(symbol).value).end();
                    }
                    if index < 0 || key.is_empty() {
                        report!(self, "[{key}]={value}: bad array subscript");
                        continue;
                    }
                    self.assign_place(
                        Place {
                            symbol,
                            key: Some(Key::Index(index)),
                        },
                        value.into(),
                        append,
                    )?;
                    next = index.saturating_add(1);
                }
            }
        }
        Ok(())
    }

    /// Where the pairs take the place of an array, `[key]+=` adds to what that one held.
    fn assign_pairs(
        &mut self,
        symbol: Symbol,
        elements: Vec<Element>,
        replaced: Option<&Associative>,
    ) -> Result<()> {
        for element in elements {
            match element {
                Element::Keyed { key, value, .. } if key.is_empty() => {
                    report!(self, "[]={value}: bad array subscript")
                }
                Element::Keyed { key, value, append } => {
                    let start = replaced
                        .filter(|_| append)
                        .map(|old| old.get(&key).cloned().unwrap_or_default());
                    let place = Place {
                        symbol,
                        key: Some(Key::Name(key)),
                    };
                    if let Some(start) = start {
                        self.assign_place(place.clone(), start.into(), false)?;
                    }
                    self.assign_place(place, value.into(), append)?;
                }
                Element::Items(items) => {
                    for item in items {
                        let name = self.symbols.name(symbol);
                        report!(
                            self,
                            "{name}: {item}: must use subscript when assigning associative array"
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes `symbol` an indexed array of `items`.
    pub(crate) fn assign_list(&mut self, symbol: Symbol, items: Vec<Str>) -> Result<()> {
        let symbol = self.array_of(symbol)?;
        if self.is_associative(symbol) {
            return fail!(self, "{}: not an indexed array", self.symbols.name(symbol));
        }
        self.assign_array(symbol, vec![Element::Items(items)], false)
    }

    /// Gives `symbol` a binding in the function's `scope`, unless it has one.
    #[inline]
    pub(crate) fn make_local(&mut self, symbol: Symbol, scope: u32) -> Result<()> {
        let outer = self.variables.get(symbol);
        if outer.scope == scope {
            return Ok(());
        }
        let mut local = Variable {
            value: Value::Unset,
            attributes: Attributes::UNASSIGNED,
            scope,
        };
        if !outer.attributes.is_empty() || self.options.has(Opt::LOCALVAR_INHERIT) {
            if outer.has(Attributes::READONLY) && outer.scope == 0 {
                return reject!(self, "{}: readonly variable", self.symbols.name(symbol));
            }
            local.attributes |= outer.attributes & Attributes::EXPORTED;
            let is_temporary =
                self.variables.is_for_command(outer) && !outer.has(Attributes::ADOPTED);
            if is_temporary || (self.options.has(Opt::LOCALVAR_INHERIT) && outer.exists()) {
                local = Variable {
                    scope,
                    ..outer.clone()
                };
            }
            if self.variables.is_for_script(outer) {
                if outer.scope > scope {
                    self.variables.add_attributes(symbol, Attributes::ADOPTED);
                    return Ok(());
                }
            } else if is_temporary && outer.scope + 1 == scope {
                // What was assigned for this call becomes the local.
                self.variables.unbind(symbol);
            }
        }
        self.variables.bind(symbol, local);
        Ok(())
    }

    /// Unsets the variable itself, even if it is a reference. It must be writable.
    pub(crate) fn unset(&mut self, symbol: Symbol) {
        let variable = self.variables.get(symbol);
        let scope = variable.scope;
        let is_local = scope > 0 && !self.variables.is_for_command(variable);
        if variable.has(Attributes::ADOPTED) && self.variables.function_scope() < Some(scope)
            || is_local
                && (self.variables.function_scope() == Some(scope)
                    || self.options.has(Opt::LOCALVAR_UNSET))
        {
            self.variables.replace(
                symbol,
                Variable {
                    value: Value::Unset,
                    attributes: Attributes::UNASSIGNED,
                    scope,
                },
            );
        } else {
            self.variables.unbind(symbol);
        }
        self.follow_switches();
    }

    /// Returns false if the key does not suit the variable.
    pub(crate) fn unset_element(&mut self, symbol: Symbol, key: &Key) -> bool {
        match (&mut self.variables.edit(symbol).value, key) {
            (_, Key::All { .. }) if self.options.level() <= 51 => self.unset(symbol),
            (Value::Indexed(array), Key::All { .. }) => *array = Rc::default(),
            (Value::Indexed(array), &Key::Index(index)) if index >= -array.end() => {
                let index = if index < 0 {
                    index + array.end()
                } else {
                    index
                };
                Rc::make_mut(array).remove(index);
            }
            (Value::Associative(array), Key::Name(name)) => Rc::make_mut(array).remove(name),
            (Value::Associative(array), Key::All { joined }) => {
                Rc::make_mut(array).remove(if *joined { b"*" } else { b"@" })
            }
            (Value::Scalar(_), Key::Index(0)) => self.unset(symbol),
            (Value::Unset, Key::Index(0)) => {}
            _ => return false,
        }
        true
    }
}

fn with_case_of(attributes: Attributes, text: &[u8], utf8: bool) -> Vec<u8> {
    let text = change_case(
        text,
        if attributes.contains(Attributes::UPPER) {
            b'^'
        } else {
            b','
        },
        true,
        None,
        utf8,
    );
    if attributes.contains(Attributes::CAPITALIZED) {
        change_case(&text, b'^', false, None, utf8)
    } else {
        text
    }
}

/// Turns a scalar into an array that holds it.
fn make_indexed(value: &mut Value) -> &mut Indexed {
    match value {
        Value::Indexed(array) => Rc::make_mut(array),
        _ => {
            *value = Value::list(value.items());
            make_indexed(value)
        }
    }
}

/// `None` if the key is out of range.
fn store(variable: &mut Variable, key: Option<&Key>, value: Scalar, append: bool) -> Option<()> {
    variable.attributes -= Attributes::UNASSIGNED;
    let slot = match (&mut variable.value, key) {
        (Value::Associative(array), _) => Rc::make_mut(array).entry(match key {
            None => "0".into(),
            Some(Key::Index(index)) => (*index).into(),
            Some(Key::Name(name)) => Some(name.clone()).filter(|name| !name.is_empty())?,
            Some(Key::All { joined }) => if *joined { "*" } else { "@" }.into(),
        }),
        (Value::Indexed(array), None) => Rc::make_mut(array).entry(0),
        (whole, Some(&Key::Index(index))) => {
            let array = make_indexed(whole);
            let index = if index < 0 {
                index + array.end()
            } else {
                index
            };
            (index >= 0).then(|| array.entry(index))?
        }
        (_, Some(_)) => return None,
        (Value::Scalar(Scalar::Text(text)), None) if append => text,
        (whole, None) => {
            *whole = Value::Scalar(match whole.first().filter(|_| append) {
                Some(old) => [old.into_text(), value.into_text()].concat().into(),
                None => value,
            });
            return Some(());
        }
    };
    if append {
        slot.push(&value.into_text());
    } else {
        *slot = value.into_text();
    }
    Some(())
}
