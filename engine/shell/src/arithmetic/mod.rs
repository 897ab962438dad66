//! Shell arithmetic: expressions compile to steps for a machine with an accumulator and a stack.

mod parse;

pub use parse::parse;

use crate::variables::Symbol;

/// Stands in an expression's text for each `$expansion`. No script or value can hold this byte.
pub const HOLE: u8 = 0;

#[derive(Debug)]
pub struct Expression {
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub enum Step {
    Load(Operand),
    Push,
    /// Combines the top of the stack with the accumulator.
    Binary(Binary),
    /// Combines the accumulator with an operand.
    BinaryWith(Binary, Operand),
    Negate,
    Not,
    Complement,
    /// Makes the accumulator 0 or 1.
    Truth,
    Jump(usize),
    JumpIfZero(usize),
    JumpUnlessZero(usize),
    /// Evaluates a subscript, and keeps the place for the `Fetch` and `Store` that follow.
    Locate(Box<Subscripted>),
    /// Reads the kept place. Unless a `Store` follows, it forgets it.
    Fetch {
        keep: bool,
    },
    Store(Option<Symbol>),
    /// Adds to the variable, or to the kept place, and leaves the old or the new value.
    Increment {
        variable: Option<Symbol>,
        by: i64,
        yields_old: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Number(i64),
    Variable(Symbol),
    Hole(usize),
}

/// `name[subscript]`. Only when it runs is it known whether the subscript is a key or an expression.
#[derive(Debug)]
pub struct Subscripted {
    pub array: Symbol,
    pub subscript: Vec<u8>,
    /// The numbers of the holes in the subscript.
    pub holes: std::ops::Range<usize>,
    pub index: Option<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Power,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Xor,
    Or,
}

/// A fault in an expression's text.
#[derive(Debug)]
pub struct Fault {
    pub message: &'static str,
    /// Where the offending token starts.
    pub at: usize,
}
