//! Builtins whose words tell the compiler what they will do. Such a command can run without a list of its words.

use super::Code;
use crate::flow::Flow;
use crate::options::Opt;
use crate::variables::{Attributes, Symbol};
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

#[repr(u8)]
pub enum Shortcut {
    /// `:`, `true` or `false`.
    Status(i32),
    Shift(usize),
    /// `return`, with its status if it names one.
    Return(Option<i32>),
    /// `break` or `continue`.
    Leave(Flow),
    /// `[` or `test`.
    Test(Box<[Term]>),
    /// `local`, with each of its names and the length of that.
    Local(Box<[(Symbol, usize)]>),
    /// `export` or `readonly`, with the attribute that it gives, and its names as for `local`.
    Mark(Attributes, Box<[(Symbol, usize)]>),
    /// `unset` of whole variables.
    Unset(Box<[(Symbol, usize)]>),
    /// `set -e` and the like, with each option and whether it goes on.
    SetOptions(Box<[(Opt, bool)]>),
    /// `set -- ..`.
    SetPositionals,
    /// `eval`, with the code that runs an [`Op::Given`](super::Op::Given) on its line, once that is needed.
    Eval(OnceCell<Rc<Code>>),
}

/// One comparison in a `test`.
pub struct Term {
    pub comparison: Comparison,
    /// Which argument is its first operand. Any second one follows the operator.
    pub operand: usize,
    pub is_negated: bool,
    /// It follows `-o`, and not `-a`.
    pub is_alternative: bool,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Integers(Orderings),
    Equal,
    Empty,
}

/// What an operator such as `-le` accepts: a bit each for less, equal and greater.
#[derive(Clone, Copy)]
pub struct Orderings(u8);

impl Orderings {
    #[inline]
    pub fn of(operator: &[u8]) -> Option<Self> {
        Some(Self(match operator {
            b"-lt" => 0b001,
            b"-le" => 0b011,
            b"-eq" => 0b010,
            b"-ne" => 0b101,
            b"-ge" => 0b110,
            b"-gt" => 0b100,
            _ => return None,
        }))
    }

    #[inline(always)]
    pub fn hold_for(self, left: i64, right: i64) -> bool {
        self.0 >> (left.cmp(&right) as i8 - Ordering::Less as i8) & 1 == 1
    }
}
