//! Work in progress, buffers and caches: the parts that a copy of the shell starts afresh.

use super::{Expressions, Positionals, Recall};
use crate::code::Segment;
use crate::sink::Sink;
use crate::values::{Map, Scalar, Str};
use crate::variables::{Place, Symbol, Variable};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use tellin_text::pattern::{Pattern, PatternOptions};
use tellin_text::regex::{Captures, Regex};

/// Its clone is a new one.
#[derive(Default)]
pub struct Unshared<T>(T);

impl<T: Default> Clone for Unshared<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Unshared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Unshared<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Buffers to reuse. Nothing in them means anything between uses.
#[derive(Default)]
pub struct Scratch {
    #[expect(clippy::vec_box, reason = "they move in and out often")]
    pub sinks: Vec<Box<Sink>>,
    lists: Vec<Vec<Str>>,
    /// Each is empty, and has no other owner.
    shared_lists: Vec<Rc<Vec<Str>>>,
    pub line: Vec<u8>,
    pub replaced: Vec<(Symbol, Variable)>,
    pub captures: Captures,
}

impl Scratch {
    #[inline]
    pub fn list(&mut self) -> Vec<Str> {
        self.lists.pop().unwrap_or_default()
    }

    #[inline]
    pub fn recycle(&mut self, mut list: Vec<Str>) {
        if list.capacity() <= 64 && self.lists.len() < 64 {
            list.clear();
            self.lists.push(list);
        }
    }

    /// The words from `start` on, without an allocation if some have been recycled.
    #[inline]
    pub fn positionals(&mut self, words: Vec<Str>, start: usize) -> Positionals {
        let mut list = self.shared_lists.pop().unwrap_or_default();
        *Rc::get_mut(&mut list).expect("it has no other owner") = words;
        Positionals { list, start }
    }

    #[inline]
    pub fn recycle_positionals(&mut self, Positionals { mut list, .. }: Positionals) {
        if let Some(words) = Rc::get_mut(&mut list) {
            self.recycle(std::mem::take(words));
            if self.shared_lists.len() < 64 {
                self.shared_lists.push(list);
            }
        }
    }
}

/// What was compiled while the script ran, by its text.
#[derive(Default)]
pub struct Caches {
    pub expressions: Expressions,
    pub patterns: Map<Str, (PatternOptions, Rc<Pattern>)>,
    pub regexes: Map<Str, (PatternOptions, Rc<Regex>)>,
    pub recall: Recall,
}

/// The stacks of the arithmetic that is running.
#[derive(Default)]
pub struct Calculator {
    /// The values of the expansions in each expression.
    pub holes: Vec<Scalar>,
    pub numbers: Vec<i64>,
    pub places: Vec<Place>,
    /// How deep it is in expressions that variables hold, and how many of those it has met.
    pub depth: u32,
    pub nested_count: u32,
}

/// The expansion that is under way.
#[derive(Default)]
pub struct Expansion {
    /// The values of segments that run commands, which are worked out ahead of their word.
    pub prepared: Map<*const Segment, Expanded>,
    /// Of text that is expanded while expanding.
    pub text_depth: u32,
}

/// What one segment of a word stands for.
pub enum Expanded {
    One(Scalar),
    /// From `$@`, or from `$*` when `joined`.
    Many {
        items: Vec<Str>,
        joined: bool,
    },
    /// The word after `-` or `+`.
    Fallback,
}

impl Expanded {
    pub const NOTHING: Self = Self::One(Scalar::EMPTY);
}
