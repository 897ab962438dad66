//! A parsed filter. Chains are lists, so that their length costs no stack.

use crate::jq::operators::Operator;
use crate::jq::value::Value;

type Child<'a> = Box<Filter<'a>>;

pub enum Filter<'a> {
    Identity,
    Constant(Value),
    Variable(&'a str),
    Call(&'a str, Vec<Filter<'a>>),
    Pipe(Vec<Filter<'a>>),
    Comma(Vec<Filter<'a>>),
    /// `a // b`
    Alternatives(Vec<Filter<'a>>),
    /// `and` is decided by the first that is false, and `or` by the first that is true.
    Logic {
        decided_by: bool,
        terms: Vec<Filter<'a>>,
    },
    /// Applied from left to right.
    Operations(Child<'a>, Vec<(Operator, Filter<'a>)>),
    Path(Child<'a>, Vec<Accessor<'a>>),
    Assign(Child<'a>, Assignment, Child<'a>),
    Array(Child<'a>),
    /// A key without a value takes the input's.
    Object(Vec<(Filter<'a>, Option<Filter<'a>>)>),
    If(Vec<(Filter<'a>, Filter<'a>)>, Child<'a>),
    Try(Child<'a>, Option<Child<'a>>),
    Bind(Binding<'a>, Child<'a>),
    /// `foreach` has an extraction, and `reduce` none.
    Fold {
        binding: Binding<'a>,
        start: Child<'a>,
        update: Child<'a>,
        extract: Option<Child<'a>>,
    },
    Define(Vec<Definition<'a>>, Child<'a>),
    Label(&'a str, Child<'a>),
    Break(&'a str),
}

pub struct Accessor<'a> {
    /// `None` for `[]`.
    pub key: Option<Filter<'a>>,
    pub is_optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assignment {
    /// `=`
    Set,
    /// `|=`
    Update,
    /// `+=` and the like.
    Combine(Operator),
}

/// `source as pattern ?// pattern`
pub struct Binding<'a> {
    pub source: Child<'a>,
    pub patterns: Vec<Pattern<'a>>,
}

/// It may name the whole value, its parts, or both.
pub struct Pattern<'a> {
    pub name: Option<&'a str>,
    pub parts: Vec<(Filter<'a>, Pattern<'a>)>,
}

pub struct Definition<'a> {
    pub name: &'a str,
    pub parameters: Vec<&'a str>,
    pub body: Filter<'a>,
}

impl<'a> Filter<'a> {
    pub fn text(text: &str) -> Self {
        Self::Constant(text.into())
    }

    /// Pipes it into a function that has no arguments.
    pub fn then(self, name: &'a str) -> Self {
        Self::Pipe(vec![self, Self::Call(name, Vec::new())])
    }
}
