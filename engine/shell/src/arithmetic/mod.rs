//! Shell arithmetic: expressions compile to steps for a machine with an accumulator and a stack.

mod parse;

pub use parse::{is_in_operand, number, parse, parse_into};

use crate::variables::Symbol;

/// Stands in an expression's text for each `$expansion`. No script or value can hold this byte.
pub const HOLE: u8 = 0;

#[derive(Debug, Default)]
pub struct Expression {
    pub steps: Vec<Step>,
    /// Whether any of them changes a variable.
    pub assigns: bool,
}

#[derive(Debug)]
#[repr(u8)]
pub enum Step {
    Load(Operand),
    Push,
    /// Combines the top of the stack with the accumulator.
    Binary(Binary),
    /// Combines the accumulator with an operand.
    BinaryWith(Binary, Operand),
    Unary(Unary),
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

impl Binary {
    /// `None` for a division by 0 or a negative exponent.
    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Self::Divide | Self::Remainder if right == 0 => return None,
            Self::Power if right < 0 => return None,
            Self::Power => power(left, right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::GreaterOrEqual => (left >= right).into(),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::And => left & right,
            Self::Xor => left ^ right,
            Self::Or => left | right,
        })
    }
}

fn power(mut base: i64, mut exponent: i64) -> i64 {
    let mut result = 1i64;
    while exponent > 0 {
        if exponent & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    result
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Negate,
    Not,
    Complement,
    /// Gives 0 or 1.
    Truth,
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Self::Negate => value.wrapping_neg(),
            Self::Not => (value == 0).into(),
            Self::Complement => !value,
            Self::Truth => (value != 0).into(),
        }
    }
}

/// A fault in an expression's text.
#[derive(Debug)]
pub struct Fault {
    pub message: &'static str,
    /// Where the offending token starts.
    pub at: usize,
}
