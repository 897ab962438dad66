//! `$0`, `$1` and the rest, and `$$`.

use crate::values::Str;
use std::ops::Deref;
use std::rc::Rc;
use tellin_os::Pid;

#[derive(Clone)]
pub struct Parameters {
    pub name: Str,
    pub positionals: Positionals,
    pub pid: Pid,
}

impl Parameters {
    #[inline]
    pub fn numbered(&self, number: usize) -> Option<Str> {
        match number.checked_sub(1) {
            None => Some(self.name.clone()),
            Some(index) => self.positionals.get(index).cloned(),
        }
    }
}

#[derive(Clone, Default)]
pub struct Positionals {
    pub list: Rc<Vec<Str>>,
    /// How many have been shifted away.
    pub start: usize,
}

impl Positionals {
    /// From 0.
    #[inline(always)]
    pub fn item(&self, index: usize) -> Option<&Str> {
        self.list.get(self.start.checked_add(index)?)
    }
}

impl Deref for Positionals {
    type Target = [Str];

    #[inline]
    fn deref(&self) -> &[Str] {
        &self.list[self.start..]
    }
}

impl From<Vec<Str>> for Positionals {
    fn from(list: Vec<Str>) -> Self {
        Self {
            list: Rc::new(list),
            start: 0,
        }
    }
}
