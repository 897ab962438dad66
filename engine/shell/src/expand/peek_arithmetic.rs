//! Works out an expression that assigns nothing, and whose variables and expansions are all plain numbers.

use super::peek::{MAX_PEEKED, Peek};
use crate::Shell;
use crate::arithmetic::{Expression, HOLE, Operand, Step, Subscripted, number};
use crate::code::{Arithmetic, Name, Piece};
use crate::values::{Scalar, Str, Value, plain_integer};
use crate::variables::Symbol;
use tellin_syntax::is_name;

const MAX_HOLES: usize = 6;
const MAX_STACK: usize = 4;

type Holes = [i64; MAX_HOLES];

impl Shell {
    #[inline(never)]
    pub(super) fn peek_arithmetic(&self, arithmetic: &Arithmetic) -> Option<i64> {
        let expression = match &arithmetic.expression {
            Some(expression) if expression.assigns => return None,
            Some(expression) => expression,
            None => return self.peek_spliced(arithmetic),
        };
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

    #[inline(never)]
    fn peek_spliced(&self, arithmetic: &Arithmetic) -> Option<i64> {
        let spliced = arithmetic.spliced.as_deref()?;
        let segments = arithmetic.word.segments.iter();
        let mut expansions = segments.filter(|segment| !matches!(segment.piece, Piece::Text(_)));
        let mut holes = Holes::default();
        for (index, range) in spliced.operands.iter().enumerate() {
            let mut operand = Str::EMPTY;
            let pieces = arithmetic.text[range.clone()].split(|&byte| byte == HOLE);
            for (number, piece) in pieces.enumerate() {
                if number > 0 {
                    match self.peek(expansions.next()?)? {
                        Peek::Integer(value) => operand.push(&Str::from(value)),
                        text => operand.push(text.bytes().filter(|text| text.len() <= MAX_PEEKED)?),
                    }
                }
                operand.push(piece);
            }
            *holes.get_mut(index)? = self.peek_operand_text(&operand)?;
        }
        self.peek_steps(&spliced.expression.steps, &holes)
    }

    fn peek_operand_text(&self, text: &[u8]) -> Option<i64> {
        if !is_name(text) {
            let is_number = text.first()?.is_ascii_digit();
            return plain_integer(text).or_else(|| is_number.then(|| number(text).ok())?);
        }
        match self.symbols.find(text) {
            Some(symbol) => self.peek_number(Operand::Variable(symbol), &Holes::default()),
            None => self.peek_unset().map(|_| 0),
        }
    }

    /// As [`Self::peek_arithmetic`], for an expression that has no holes.
    pub(super) fn peek_expression(&self, expression: &Expression) -> Option<i64> {
        self.peek_steps(&expression.steps, &Holes::default())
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
    pub(super) fn peek_number_in_text(&self, symbol: Symbol) -> Option<i64> {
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
