//! Compiled words.

use super::Code;
use crate::arithmetic::Expression;
use crate::values::Str;
use crate::variables::Symbol;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use tellin_syntax::braces::Braces;
use tellin_syntax::tree::ReplaceScope;
use tellin_text::pattern::{Pattern, PatternOptions};

#[derive(Default)]
pub struct Word {
    pub segments: Box<[Segment]>,
    /// Whether a command or process substitution is anywhere in it.
    pub waits: bool,
    /// Whether it always gives exactly one field.
    pub is_single: bool,
}

pub struct Segment {
    pub piece: Piece,
    pub quoted: bool,
    pub waits: bool,
    /// It shares its quotes with `$@` or the like, so while it is empty it makes no field.
    pub may_vanish: bool,
}

impl Segment {
    /// Whether it may give several fields even in quotes.
    pub fn gives_list(&self) -> bool {
        let Piece::Parameter(parameter) = &self.piece else {
            return false;
        };
        match &parameter.operation {
            Operation::Length => false,
            Operation::Names { .. } | Operation::Keys => true,
            Operation::Default { word, .. } if !word.is_single && !word.segments.is_empty() => true,
            _ => {
                parameter.indirect
                    || matches!(parameter.name, Name::Special(b'@'))
                    || matches!(parameter.subscript, Some(Subscript::All { joined: false }))
            }
        }
    }
}

#[repr(u8)]
pub enum Piece {
    Text(Str),
    /// What follows the `~`.
    Tilde(Str),
    /// `$name`, with nothing done to it.
    Variable(Symbol),
    Positional(usize),
    Parameter(Box<Parameter>),
    Arithmetic(Box<Arithmetic>),
    Substitution(Rc<Code>),
    Process {
        writing: bool,
        body: Rc<Code>,
    },
    /// A subscript that a builtin will expand, quoted so that it comes out as it is.
    Subscript(Word),
    Invalid(Str),
}

/// A word of a command, which expands to any number of fields.
#[repr(u8)]
pub enum Argument {
    Constant(Str),
    Word(Word),
    Braced(Box<Braced>),
    /// An array assignment given to a builtin such as `declare`.
    Array(Rc<Assignment>),
}

pub struct Braced {
    /// What it is under `set +B`.
    pub plain: Word,
    /// `None` if the expansion is past the limit.
    pub braces: Option<Braces>,
    pub expanded: OnceCell<Box<[Argument]>>,
}

pub struct Parameter {
    pub name: Name,
    pub subscript: Option<Subscript>,
    pub indirect: bool,
    pub operation: Operation,
}

#[derive(Clone, Copy)]
pub enum Name {
    Variable(Symbol),
    Positional(usize),
    /// One of `@*#?-$!`.
    Special(u8),
}

pub enum Subscript {
    All {
        joined: bool,
    },
    /// Its word is the key of an associative array.
    Key(Arithmetic),
}

#[repr(u8)]
pub enum Operation {
    Value,
    Length,
    Names {
        joined: bool,
    },
    Keys,
    Default {
        operator: u8,
        missing: Missing,
        word: Word,
    },
    Strip {
        suffix: bool,
        longest: bool,
        pattern: PatternWord,
    },
    Replace {
        scope: ReplaceScope,
        pattern: PatternWord,
        replacement: Word,
    },
    Slice {
        offset: Arithmetic,
        length: Option<Arithmetic>,
    },
    Case {
        operator: u8,
        all: bool,
        pattern: PatternWord,
    },
    Transform(u8),
}

/// What counts as missing in `${name-word}` and its kin, besides what is unset.
#[derive(Clone, Copy)]
pub struct Missing {
    pub if_empty: bool,
    /// In quotes, a list that is named indirectly never counts as empty.
    pub if_items_are_empty: bool,
    pub quoted: bool,
}

pub struct Arithmetic {
    pub word: Word,
    /// The word's text, with a hole for each expansion.
    pub text: Str,
    pub holes: usize,
    /// `None` if the text makes no sense until its holes are filled.
    pub expression: Option<Expression>,
    /// Then it may still have this form.
    pub spliced: Option<Box<Spliced>>,
}

/// An expression with names or numbers that are put together from pieces, as `cell_$row` and `0x$digits` are.
pub struct Spliced {
    /// It has one hole for each of the operands.
    pub expression: Expression,
    /// Each is a range of the text, with holes of its own.
    pub operands: Box<[Range<usize>]>,
}

/// A word that is a pattern or a regular expression, with what it compiled to last time.
pub struct PatternWord<T = Pattern> {
    pub word: Word,
    pub is_constant: bool,
    /// It has expansions, and is all in quotes.
    pub is_verbatim: bool,
    pub framing: Option<Framing>,
    pub last: RefCell<Option<(Str, PatternOptions, Rc<T>)>>,
}

/// A pattern whose only wildcards are stars at its ends, as long as its expansion brings none.
#[derive(Default)]
pub struct Framing {
    pub star_before: bool,
    pub head: Str,
    /// Which segment stands between the head and the tail.
    pub expansion: Option<usize>,
    pub tail: Str,
    pub star_after: bool,
}

pub struct Assignment {
    pub variable: Symbol,
    pub subscript: Option<Arithmetic>,
    pub append: bool,
    pub value: Assigned,
    /// The subscript and the value as they were written, for traces.
    pub source: Str,
}

pub enum Assigned {
    Scalar(Word),
    Array(Box<[ArrayItem]>),
}

pub enum ArrayItem {
    Plain(Argument),
    /// In an indexed array, bash takes one that has braces as `plain` words.
    Keyed {
        key: Word,
        append: bool,
        value: Word,
        plain: Option<Argument>,
    },
}

impl Word {
    /// The text of a word that has no expansions. It may still be a pattern.
    pub fn text(&self) -> Option<&Str> {
        match &*self.segments {
            [
                Segment {
                    piece: Piece::Text(text),
                    ..
                },
            ] => Some(text),
            _ => None,
        }
    }
}

impl Argument {
    #[inline]
    pub fn constant(&self) -> Option<&[u8]> {
        match self {
            Self::Constant(text) => Some(text),
            _ => None,
        }
    }

    /// What it is sure to start with, if it gives exactly one field.
    #[inline]
    pub fn leading_text(&self) -> Option<&[u8]> {
        match self {
            Self::Word(word)
                if word.is_single
                    && let Piece::Text(text) = &word.segments.first()?.piece =>
            {
                Some(text)
            }
            _ => self.constant(),
        }
    }

    #[inline]
    pub fn waits(&self) -> bool {
        match self {
            Self::Word(word) => word.waits,
            Self::Braced(braced) => braced.plain.waits,
            Self::Array(assignment) => assignment.waits(),
            Self::Constant(_) => false,
        }
    }
}

impl Assignment {
    pub fn waits(&self) -> bool {
        let item_waits = |item: &ArrayItem| match item {
            ArrayItem::Plain(argument) => argument.waits(),
            ArrayItem::Keyed { key, value, .. } => key.waits || value.waits,
        };
        self.subscript
            .as_ref()
            .is_some_and(|subscript| subscript.word.waits)
            || match &self.value {
                Assigned::Scalar(word) => word.waits,
                Assigned::Array(items) => items.iter().any(item_waits),
            }
    }
}

impl Parameter {
    /// The words within it, in the order that they are expanded.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        let key = if let Some(Subscript::Key(key)) = &self.subscript {
            Some(&key.word)
        } else {
            None
        };
        let (first, second) = match &self.operation {
            Operation::Default { word, .. } => (Some(word), None),
            Operation::Strip { pattern, .. } | Operation::Case { pattern, .. } => {
                (Some(&pattern.word), None)
            }
            Operation::Replace {
                pattern,
                replacement,
                ..
            } => (Some(&pattern.word), Some(replacement)),
            Operation::Slice { offset, length } => (
                Some(&offset.word),
                length.as_ref().map(|length| &length.word),
            ),
            _ => (None, None),
        };
        [key, first, second].into_iter().flatten()
    }
}
