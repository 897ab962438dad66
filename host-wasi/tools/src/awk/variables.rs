//! Reading and writing places, and the effects of assigning awk's own variables.

use super::array::Key;
use super::code::{Builtin, Place, slot};
use super::lexer::unescape;
use super::machine::{Machine, Run, calculate};
use super::record::{FieldRule, RecordRule};
use super::tree::{Arithmetic, Dialect};
use super::value::{Origin, SharedArray, Text, Value};
use crate::support::prelude::*;
use crate::support::unicode::push_in_case;
use std::rc::Rc;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

const MAX_FIELDS: f64 = 10_000_000.0;
const MAX_COMPUTED_PATTERNS: usize = 500;

/// The name in `NAME=value`, and the value.
pub fn split_assignment(text: &[u8]) -> Option<(&str, &[u8])> {
    let (name, value) = text.split_at(memchr::memchr(b'=', text)?);
    let is_name = !name.first()?.is_ascii_digit()
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Some((str::from_utf8(name).ok().filter(|_| is_name)?, &value[1..]))
}

#[inline]
pub fn field_number(number: f64, assigning: bool) -> Run<usize> {
    match number {
        ..=-1.0 => Err(format!("attempt to access field {number}")),
        MAX_FIELDS.. if assigning => Err(format!("a record cannot have {MAX_FIELDS} fields")),
        _ => Ok(number as usize),
    }
}

fn as_array(value: &mut Value) -> Run<SharedArray> {
    if matches!(value, Value::Unset) {
        *value = Value::Array(Rc::default());
    }
    if let Value::Array(array) = value {
        Ok(array.clone())
    } else {
        Err("attempt to use a scalar as an array".into())
    }
}

fn field_widths(text: &[u8]) -> Option<Rc<[(usize, usize)]>> {
    let widths = str::from_utf8(text)
        .ok()?
        .split_ascii_whitespace()
        .map(|word| {
            let (skipped, taken) = word.split_once(':').unwrap_or(("0", word));
            Some((
                skipped.parse().ok()?,
                if taken == "*" {
                    usize::MAX
                } else {
                    taken.parse().ok()?
                },
            ))
        });
    widths.collect()
}

impl Machine<'_> {
    #[inline]
    pub fn global(&mut self, index: u32) -> &mut Value {
        &mut self.globals[index as usize]
    }

    #[inline]
    pub fn global_text(&self, index: u32) -> Text {
        self.text(&self.globals[index as usize])
    }

    pub fn global_array(&mut self, index: u32) -> Run<SharedArray> {
        as_array(self.global(index))
    }

    #[inline]
    pub fn key_in(&self, array: &SharedArray, value: &Value) -> Key {
        if let Value::Subscript(subscript) = value
            && array.borrow().is_keyed_by_text()
        {
            subscript.become_text();
        }
        Key::new(value, &self.record.format, self.record.numerals)
    }

    #[inline]
    pub fn pop_element(&mut self) -> (SharedArray, Key) {
        let (subscript, array) = (self.pop(), self.pop_array());
        let key = self.key_in(&array, &subscript);
        (array, key)
    }

    #[inline]
    pub fn pop_array(&mut self) -> SharedArray {
        if let Value::Array(array) = self.pop() {
            array
        } else {
            Rc::default()
        }
    }

    #[cold]
    pub fn misused_array(&self, place: Place) -> String {
        let name = if let Place::Global(index) = place {
            self.program.globals.get_index(index as usize)
        } else {
            None
        };
        format!(
            "attempt to use array{} in a scalar context",
            name.map_or(String::new(), |(name, ())| format!(" `{name}'"))
        )
    }

    /// Lends a variable or an element, which is created if need be.
    #[inline]
    fn with<T>(&mut self, place: Place, action: impl FnOnce(&mut Value) -> T) -> T {
        match place {
            Place::Global(index) | Place::Special(index) => action(self.global(index)),
            Place::Local(index) => action(&mut self.stack[self.base + index as usize]),
            Place::Element | Place::Field => {
                if let [.., Value::Array(array), subscript] = &self.stack[..] {
                    let mut elements = array.borrow_mut();
                    if let Some(element) = elements.existing(subscript) {
                        let result = action(element);
                        drop(elements);
                        self.discard(2);
                        return result;
                    }
                }
                let (array, key) = self.pop_element();
                action(array.borrow_mut().0.entry(key).or_default())
            }
        }
    }

    /// The fast path for a variable of the program's own that holds a number.
    #[inline(always)]
    pub fn held_number(&mut self, place: Place) -> Option<&mut f64> {
        let held = match place {
            Place::Global(index) => self.global(index),
            Place::Local(index) => &mut self.stack[self.base + index as usize],
            _ => return None,
        };
        if let Value::Number(number) = held {
            Some(number)
        } else {
            None
        }
    }

    #[inline]
    pub fn load(&mut self, place: Place) -> Run<Value> {
        Ok(match place {
            Place::Special(slot::NF) => Value::count(self.record.count()),
            Place::Field => {
                let number = field_number(self.pop().number(self.record.numerals), false)?;
                self.record.field(number)
            }
            _ => self.with(place, |value| value.clone()),
        })
    }

    #[inline]
    pub fn load_array(&mut self, place: Place) -> Run<SharedArray> {
        if let Place::Local(index) = place
            && let Value::Alias(origin) = &self.stack[self.base + index as usize]
        {
            self.stack[self.base + index as usize] =
                Value::Array(self.with_origin(&origin.clone(), as_array)?);
        }
        self.with(place, as_array)
    }

    fn with_origin<T>(&mut self, origin: &Origin, action: impl FnOnce(&mut Value) -> T) -> T {
        match origin {
            Origin::Global(index) => action(self.global(*index)),
            Origin::Stack(index) => action(&mut self.stack[*index]),
            Origin::Element(array, key) => {
                action(array.borrow_mut().0.entry(key.clone()).or_default())
            }
        }
    }

    /// Gives the value of an unset place, which makes a variable a scalar for good.
    #[cold]
    pub fn settle(&mut self, place: Place, unset: Value) -> Run<Value> {
        let make_scalar = |value: &mut Value| {
            if let Value::Unset = value {
                *value = Value::Blank;
            }
            !matches!(value, Value::Array(_))
        };
        match unset {
            Value::Alias(origin) if !self.with_origin(&origin, make_scalar) => {
                return Err(self.misused_array(place));
            }
            _ if place.operands() == 0 => self.with(place, |value| *value = Value::Blank),
            _ => {}
        }
        Ok(Value::Blank)
    }

    /// A scalar or an array.
    pub fn load_any(&mut self, place: Place) -> Run<Value> {
        Ok(match self.load(place)? {
            Value::Alias(origin) => match self.with_origin(&origin, |value| value.clone()) {
                array @ Value::Array(_) => array,
                _ => Value::Unset,
            },
            value => value,
        })
    }

    #[inline]
    pub fn load_argument(&mut self, place: Place) -> Run<Value> {
        let origin = match (place, self.peek(place)?) {
            (Place::Global(index), Value::Unset) => Origin::Global(index),
            (Place::Local(index), Value::Unset) => Origin::Stack(self.base + index as usize),
            (Place::Element, Value::Unset) => {
                let (array, key) = self.pop_element();
                Origin::Element(array, key)
            }
            (_, value) => {
                self.stack.truncate(self.stack.len() - place.operands());
                return Ok(value);
            }
        };
        Ok(Value::Alias(Rc::new(origin)))
    }

    #[inline]
    pub fn store(&mut self, place: Place, value: Value) -> Run {
        match place {
            Place::Special(index) => self.set_special(index, value)?,
            Place::Field => {
                let number = field_number(self.pop().number(self.record.numerals), true)?;
                self.record.set_field(number, value);
            }
            _ => {
                if let Value::Array(_) = self.with(place, |held| std::mem::replace(held, value)) {
                    return Err(self.misused_array(place));
                }
            }
        }
        Ok(())
    }

    /// Like [`Machine::load`], and leaves the place's operands for a store.
    pub fn peek(&mut self, place: Place) -> Run<Value> {
        self.stack
            .extend_from_within(self.stack.len() - place.operands()..);
        self.load(place)
    }

    #[inline]
    pub fn create(&mut self, place: Place) -> Run {
        match (place, self.stack.last()) {
            (Place::Field, Some(number)) => {
                self.record
                    .reach(field_number(number.number(self.record.numerals), true)?);
            }
            (Place::Element, _) => _ = self.peek(place)?,
            _ => {}
        }
        Ok(())
    }

    /// Returns the old value and the new.
    #[inline]
    pub fn update(&mut self, place: Place, operator: Arithmetic, operand: f64) -> Run<(f64, f64)> {
        if let Place::Field | Place::Special(_) = place {
            let old = self.peek(place)?.number(self.record.numerals);
            let new = calculate(operator, old, operand)?;
            return self.store(place, Value::Number(new)).map(|()| (old, new));
        }
        let numerals = self.record.numerals;
        self.with(place, |held| {
            let old = held.number(numerals);
            let new = calculate(operator, old, operand)?;
            match held {
                Value::Number(number) => *number = new,
                Value::Array(_) => return Err("attempt to use array in a scalar context".into()),
                _ => *held = Value::Number(new),
            }
            Ok((old, new))
        })
    }

    /// Carries out `-v` or an operand such as `NAME=value`.
    pub fn assign(&mut self, name: &str, value: &[u8]) -> Run {
        let (dialect, mut unknown) = (self.program.dialect, Vec::new());
        if Builtin::named(name, dialect).is_some() || self.program.functions.contains_key(name) {
            return Err(format!("cannot use function `{name}' as variable name"));
        }
        let value = Value::input(&unescape(value, dialect, &mut unknown));
        if let Some(&letter) = unknown.first() {
            self.cx.warn(format!(
                "warning: escape sequence `\\{0}' treated as plain `{0}'",
                show(&[letter])
            ));
        }
        match self.program.globals.get_index_of(name) {
            Some(index) => self.store(Place::global(index as u32), value),
            None => Ok(()),
        }
    }

    fn set_special(&mut self, index: u32, value: Value) -> Run {
        // The current record keeps the fields and the text that the old settings gave it.
        self.record.count();
        self.record.text();
        let (text, number) = (self.text(&value), value.number(self.record.numerals));
        *self.global(index) = value;
        if let slot::FS | slot::FPAT | slot::FIELDWIDTHS = index {
            let name = slot::NAMES
                .split(' ')
                .nth(index as usize)
                .unwrap_or_default();
            self.global_array(slot::PROCINFO)?
                .borrow_mut()
                .set(b"FS", Value::text(name.as_bytes()));
        }
        match index {
            slot::NF if number < 0.0 => return Err("NF set to negative value".into()),
            slot::NF => self.record.resize(field_number(number, true)?),
            slot::OFS => self.record.joiner = text,
            slot::CONVFMT => self.record.format = text,
            slot::FPAT => self.record.rule = FieldRule::Content(self.regex(&Value::Text(text))?),
            slot::FIELDWIDTHS => {
                self.record.rule =
                    FieldRule::Widths(field_widths(&text).ok_or("invalid FIELDWIDTHS value")?);
            }
            _ => {
                if index == slot::IGNORECASE {
                    self.compile_patterns()?;
                }
                if index == slot::FS
                    || !matches!(
                        self.record.rule,
                        FieldRule::Content(_) | FieldRule::Widths(_)
                    )
                {
                    self.choose_field_rule()?;
                }
                self.record_rule = match *self.global_text(slot::RS) {
                    [] => RecordRule::Paragraphs(self.regex(&Value::text(b"\n\n+"))?),
                    [separator] => RecordRule::Byte(separator),
                    [separator, ..] if self.program.dialect != Dialect::Gnu => {
                        RecordRule::Byte(separator)
                    }
                    ref pattern => RecordRule::Separator(self.regex(&Value::text(pattern))?),
                };
            }
        }
        Ok(())
    }

    fn choose_field_rule(&mut self) -> Run {
        self.record.rule = match self.field_rule(&Value::Text(self.global_text(slot::FS)))? {
            // In paragraphs, a newline also ends a field.
            FieldRule::Byte(separator) if self.global_text(slot::RS).is_empty() => {
                FieldRule::Separator(
                    self.regex(&Value::text(format!("[\\{separator:03o}\n]").as_bytes()))?,
                )
            }
            rule => rule,
        };
        Ok(())
    }

    pub fn field_rule(&mut self, separator: &Value) -> Run<FieldRule> {
        Ok(match *self.text(separator) {
            [] if let Value::Regex(index) = separator
                && !self.program.patterns[*index as usize].is_empty() =>
            {
                FieldRule::Separator(self.regex(separator)?)
            }
            [] if self.program.dialect == Dialect::Gnu => FieldRule::Characters,
            [b' '] => FieldRule::Blanks,
            [byte] => FieldRule::Byte(byte),
            _ => FieldRule::Separator(self.regex(separator)?),
        })
    }

    #[inline]
    fn ignores_case(&self) -> bool {
        self.globals[slot::IGNORECASE as usize].is_true(self.record.numerals)
    }

    /// In lower case if `IGNORECASE` is set.
    #[inline]
    pub fn folded(&self, text: Text) -> Text {
        if !self.ignores_case() {
            return text;
        }
        let mut lower = Vec::new();
        push_in_case(&mut lower, &text, false, self.cx.utf8);
        Text::new(&lower)
    }

    fn compile_pattern(&self, source: &[u8]) -> Run<Rc<Regex>> {
        let (ignore_case, gnu_operators) =
            (self.ignores_case(), self.program.dialect == Dialect::Gnu);
        let options = RegexOptions {
            ignore_case,
            gnu_operators,
            utf8: self.cx.utf8,
            ..RegexOptions::new(Flavor::Awk)
        };
        Regex::new(source, options)
            .map(Rc::new)
            .map_err(|error| format!("invalid regexp: {error}: /{}/", show(source)))
    }

    pub fn compile_patterns(&mut self) -> Run {
        self.computed_patterns.clear();
        self.patterns = self
            .program
            .patterns
            .iter()
            .map(|source| self.compile_pattern(source))
            .collect::<Run<_>>()?;
        Ok(())
    }

    pub fn regex(&mut self, pattern: &Value) -> Run<Rc<Regex>> {
        if let Value::Regex(index) = pattern {
            return Ok(self.patterns[*index as usize].clone());
        }
        let source = self.text(pattern);
        if let Some(regex) = self.computed_patterns.get(&source) {
            return Ok(regex.clone());
        } else if self.computed_patterns.len() == MAX_COMPUTED_PATTERNS {
            self.computed_patterns.pop();
        }
        let regex = self.compile_pattern(&source)?;
        self.computed_patterns.insert(source, regex.clone());
        Ok(regex)
    }
}
