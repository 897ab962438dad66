//! Works out an expression that assigns nothing, and whose variables and expansions are all plain numbers.

use crate::Shell;
use crate::arithmetic::{Operand, Step, Subscripted};
use crate::code::{Arithmetic, Name, Piece};
use crate::values::{Scalar, Value, plain_integer};
use crate::variables::Symbol;

const MAX_HOLES: usize = 6;
const MAX_STACK: usize = 4;

type Holes = [i64; MAX_HOLES];

impl Shell {
    #[inline(never)]
    pub(super) fn peek_arithmetic(&self, arithmetic: &Arithmetic) -> Option<i64> {
        let expression = arithmetic
            .expression
            .as_ref()
            .filter(|expression| !expression.assigns)?;
        let mut holes = [0; MAX_HOLES];
        if arithmetic.holes > 0 {
            let mut free = holes.iter_mut();
            for segment in &arithmetic.word.segments {
                if !matches!(segment.piece, Piece::Text(_)) {
                    *free.next()? = self.peek(segment)?.integer()?;
                }
            }
        }
        self.peek_steps(&expression.steps, &holes)
    }

    #[inline(always)]
    fn peek_steps(&self, steps: &[Step], holes: &Holes) -> Option<i64> {
        let (mut value, mut next) = (0, 0);
        let (mut stack, mut height) = ([0; MAX_STACK], 0);
        while let Some(step) = steps.get(next) {
            next += 1;
            match *step {
                Step::Load(operand) => value = self.peek_number(operand, holes)?,
                Step::BinaryWith(operator, operand) => {
                    value = operator.apply(value, self.peek_number(operand, holes)?)?
                }
                Step::Push => {
                    *stack.get_mut(height)? = value;
                    height += 1;
                }
                Step::Binary(operator) => {
                    height -= 1;
                    value = operator.apply(*stack.get(height)?, value)?;
                }
                Step::Unary(operator) => value = operator.apply(value),
                Step::Jump(target) => next = target,
                Step::JumpIfZero(target) if value == 0 => next = target,
                Step::JumpUnlessZero(target) if value != 0 => next = target,
                Step::JumpIfZero(_) | Step::JumpUnlessZero(_) | Step::Fetch { .. } => {}
                Step::Locate(ref element) => value = self.peek_element_number(element, holes)?,
                Step::Store(_) | Step::Increment { .. } => return None,
            }
        }
        Some(value)
    }

    #[inline(always)]
    fn peek_number(&self, operand: Operand, holes: &Holes) -> Option<i64> {
        match operand {
            Operand::Number(number) => Some(number),
            Operand::Hole(hole) => holes.get(hole).copied(),
            Operand::Variable(symbol) => match self.peek_value(symbol)? {
                Value::Scalar(Scalar::Integer(number)) => Some(*number),
                _ => self.peek_number_in_text(symbol),
            },
        }
    }

    #[inline(never)]
    fn peek_number_in_text(&self, symbol: Symbol) -> Option<i64> {
        let value = self
            .peek_name(Name::Variable(symbol))?
            .or_else(|| self.peek_unset())?;
        if value.is_empty() {
            Some(0)
        } else {
            value.integer()
        }
    }

    #[inline(never)]
    fn peek_element_number(&self, element: &Subscripted, holes: &Holes) -> Option<i64> {
        let Value::Indexed(array) = self.peek_value(element.array)? else {
            return None;
        };
        let index = self.peek_steps(&element.index.as_ref()?.steps, holes)?;
        match array.get(index) {
            Some(text) => plain_integer(text),
            None => self.peek_unset().filter(|_| index >= 0).map(|_| 0),
        }
    }
}
