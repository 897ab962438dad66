//! Putting an array's subscripts in order, for `for (k in a)`, `asort` and `asorti`.

use super::array::Key;
use super::code::{Builtin, slot};
use super::machine::{Machine, Run};
use super::value::{SharedArray, Subscript, Text, Value};
use std::rc::Rc;

/// A merge sort that stops for each comparison, since the program's own function makes it.
pub struct Sort {
    /// How many calls were running when it began.
    pub depth: usize,
    function: u32,
    keys: Vec<Key>,
    merged: Vec<Key>,
    /// The length of the runs that are in order.
    run: usize,
    /// The next key of each of the two runs that are being merged.
    next: [usize; 2],
}

impl Sort {
    /// The positions of the two keys to compare next, or `None` once all are in order.
    fn question(&mut self) -> Option<[usize; 2]> {
        while self.run < self.keys.len() {
            let start = self.merged.len() / (2 * self.run) * (2 * self.run);
            let [middle, end] = [1, 2].map(|runs| self.keys.len().min(start + runs * self.run));
            if self.merged.len() == start {
                self.next = [start, middle];
            }
            if self.next[0] < middle && self.next[1] < end {
                return Some(self.next);
            }
            self.merged
                .extend_from_slice(&self.keys[self.next[0]..middle]);
            self.merged.extend_from_slice(&self.keys[self.next[1]..end]);
            if end == self.keys.len() {
                (self.keys, self.run) = (std::mem::take(&mut self.merged), 2 * self.run);
            }
        }
        None
    }

    fn answer(&mut self, is_later: bool) {
        let next = &mut self.next[usize::from(is_later)];
        self.merged.push(self.keys[*next].clone());
        *next += 1;
    }
}

/// The keys that a `for (k in a)` has left.
pub struct KeyLoop {
    keys: std::vec::IntoIter<Key>,
    /// Whether gawk would hold the whole numbers among them as numbers.
    is_numbered: bool,
}

impl KeyLoop {
    pub fn remaining(&self) -> usize {
        self.keys.len()
    }
}

impl Iterator for KeyLoop {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let key = self.keys.next()?;
        Some(match key.whole() {
            Some(whole) if self.is_numbered => Value::Subscript(Rc::new(Subscript::new(whole))),
            _ if matches!(key, Key::InputInteger(_) | Key::InputNumber(_)) => {
                Value::Input(key.text())
            }
            _ => Value::Text(key.text()),
        })
    }
}

impl Machine<'_> {
    /// `None` means that a function has been called, after which the current instruction runs again with its result.
    fn sorted_keys(
        &mut self,
        array: &SharedArray,
        order: &[u8],
        answer: Option<Value>,
    ) -> Run<Option<Vec<Key>>> {
        let mut sort = match answer.and_then(|answer| Some((self.sorts.pop()?, answer))) {
            Some((mut sort, answer)) => {
                sort.answer(answer.number(self.record.numerals) > 0.0);
                sort
            }
            None if matches!(order, [] | [b'@', ..]) => {
                return array
                    .borrow()
                    .keys(order, &|text| self.folded(text), self.record.numerals)
                    .map(Some);
            }
            None => {
                let (function, keys) = (
                    self.function_named(order)?,
                    array
                        .borrow()
                        .keys(b"", &|text| text, self.record.numerals)?,
                );
                Sort {
                    depth: self.depth(),
                    function,
                    keys,
                    merged: Vec::new(),
                    run: 1,
                    next: [0; 2],
                }
            }
        };
        let Some(pair) = sort.question() else {
            return Ok(Some(sort.keys));
        };
        for key in pair.map(|position| &sort.keys[position]) {
            self.stack.extend([
                Value::Text(key.text()),
                array.borrow().0.get(key).cloned().unwrap_or_default(),
            ]);
        }
        let function = sort.function;
        self.sorts.push(sort);
        self.next -= 1;
        self.call(function, 4).map(|()| None)
    }

    /// What the function that compares returned, if it has just done so.
    fn take_answer(&mut self) -> Option<Value> {
        self.sorts
            .last()
            .is_some_and(|sort| sort.depth == self.depth())
            .then(|| self.pop())
    }

    /// The keys that a loop over the array on the stack is to visit.
    pub fn loop_keys(&mut self) -> Run<Option<KeyLoop>> {
        let (answer, settings) = (self.take_answer(), self.global_array(slot::PROCINFO)?);
        let order = self.text(
            settings
                .borrow()
                .0
                .get(&Key::Text(Text::new(b"sorted_in")))
                .unwrap_or(&Value::Unset),
        );
        let array = self.stack.last().map(Value::array).unwrap_or_default();
        let Some(mut keys) = self.sorted_keys(&array, &order, answer)? else {
            return Ok(None);
        };
        self.pop();
        let is_numbered = !array.borrow().is_keyed_by_text();
        if is_numbered && order.starts_with(b"@ind_str") {
            keys.iter_mut()
                .filter(|key| key.whole().is_some())
                .for_each(|key| *key = Key::Text(key.text()));
        }
        Ok(Some(KeyLoop {
            keys: keys.into_iter(),
            is_numbered,
        }))
    }

    /// `asort` or `asorti`, on the top `count` values.
    pub fn sort(&mut self, builtin: Builtin, count: usize) -> Run {
        let (answer, by_index) = (self.take_answer(), builtin == Builtin::Asorti);
        let args = &self.stack[self.stack.len() - count..];
        let (source, target) = (args[0].array(), args.get(1).unwrap_or(&args[0]).array());
        let usual: &[u8] = if by_index {
            b"@ind_str_asc"
        } else {
            b"@val_type_asc"
        };
        let order = args
            .get(2)
            .map(|order| self.text(order))
            .filter(|order| !order.is_empty());
        let Some(keys) = self.sorted_keys(&source, order.as_deref().unwrap_or(usual), answer)?
        else {
            return Ok(());
        };
        let pick = |key: &Key| match by_index {
            true => Value::Text(key.text()),
            false => source
                .borrow()
                .0
                .get(key)
                .map(Value::copied)
                .unwrap_or_default(),
        };
        let sorted: Vec<Value> = keys.iter().map(pick).collect();
        let mut target = target.borrow_mut();
        target.0.clear();
        sorted.into_iter().for_each(|value| target.push(value));
        self.stack.truncate(self.stack.len() - count);
        self.stack.push(Value::count(keys.len()));
        Ok(())
    }
}
