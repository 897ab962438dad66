//! Runs arithmetic expressions.

use super::Peek;
use crate::arithmetic::{Binary, Expression, HOLE, Operand, Step, Subscripted, is_in_operand};
use crate::code::{Arithmetic, Piece};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Scalar, Str, Value, plain_integer};
use crate::variables::{Attributes, Key, Place, Symbol};
use crate::{Shell, fail};
use bstr::ByteSlice;

/// How deeply variables may hold expressions that name other such variables.
const MAX_DEPTH: u32 = 500;
/// How many such expressions one may lead to in all, since a virtual host cannot interrupt them.
const MAX_NESTED: u32 = 1_000_000;

/// What a running expression needs besides its steps.
#[derive(Clone, Copy)]
struct Evaluation<'a> {
    /// For messages.
    text: &'a [u8],
    /// Where the values of its holes start in the calculator.
    holes: usize,
}

impl Shell {
    /// Bash expands an expression and then parses it. When each expansion gives a plain number, the expression that
    /// was compiled with holes means the same, and runs instead.
    #[inline]
    pub(crate) fn evaluate(&mut self, arithmetic: &Arithmetic) -> Result<i64> {
        match self.peek_arithmetic(arithmetic) {
            Some(value) => Ok(value),
            None => self.evaluate_in_full(arithmetic),
        }
    }

    pub(super) fn evaluate_in_full(&mut self, arithmetic: &Arithmetic) -> Result<i64> {
        let evaluation = Evaluation {
            text: &arithmetic.text,
            holes: self.calculator.holes.len(),
        };
        match &arithmetic.expression {
            Some(expression) if arithmetic.holes == 0 => self.run_steps(expression, evaluation),
            _ => {
                let result = self.evaluate_with_holes(arithmetic, evaluation);
                self.calculator.holes.truncate(evaluation.holes);
                result
            }
        }
    }

    fn evaluate_with_holes(
        &mut self,
        arithmetic: &Arithmetic,
        evaluation: Evaluation,
    ) -> Result<i64> {
        for segment in arithmetic
            .word
            .segments
            .iter()
            .filter(|segment| !matches!(segment.piece, Piece::Text(_)))
        {
            match self.peek(segment).and_then(Peek::integer) {
                Some(number) => self.calculator.holes.push(Scalar::Integer(number)),
                None => {
                    let value = self.segment_scalar(segment)?;
                    self.calculator
                        .holes
                        .push(value.integer().map_or(value, Scalar::Integer));
                }
            }
        }
        match &arithmetic.expression {
            Some(expression) if self.fits(expression, evaluation) => {
                self.run_steps(expression, evaluation)
            }
            _ if let Some(outline) = self.outline(evaluation)
                && let Ok(compiled) = self.caches.expressions.compile(&outline, &self.symbols) =>
            {
                let is_number = |value: &Scalar| matches!(value, Scalar::Integer(_));
                let holes = &mut self.calculator.holes;
                holes
                    .extract_if(evaluation.holes.., |value| !is_number(value))
                    .for_each(drop);
                self.run_steps(
                    &compiled.expression,
                    Evaluation {
                        text: &outline,
                        ..evaluation
                    },
                )
            }
            _ => self.evaluate_text(&self.fill_holes(evaluation.text, evaluation.holes)),
        }
    }

    /// The text with names and operators filled in, but with holes still for its numbers, so that it comes again where
    /// only those change. `None` unless it has both kinds, and each number stands alone and has no sign.
    fn outline(&mut self, evaluation: Evaluation) -> Option<Str> {
        let values = &self.calculator.holes[evaluation.holes..];
        let numbers = values
            .iter()
            .filter(|value| matches!(value, Scalar::Integer(_)));
        (1..values.len()).contains(&numbers.count()).then_some(())?;
        let is_apart =
            |byte: Option<&u8>| byte.is_none_or(|&byte| byte != HOLE && !is_in_operand(byte));
        let mut pieces = evaluation.text.split(|&byte| byte == HOLE);
        let mut outline = Str::from(pieces.next()?);
        for (piece, value) in pieces.zip(values) {
            match value {
                Scalar::Text(text) => outline.push(text),
                Scalar::Integer(0..) if is_apart(outline.last()) && is_apart(piece.first()) => {
                    outline.push(&[HOLE])
                }
                Scalar::Integer(_) => return None,
            }
            outline.push(piece);
        }
        self.fuel.spend(outline.len());
        Some(outline)
    }

    /// Whether each hole outside a subscript holds a number.
    fn fits(&self, expression: &Expression, evaluation: Evaluation) -> bool {
        let holes = &self.calculator.holes[evaluation.holes..];
        let is_number = |value: &Scalar| matches!(value, Scalar::Integer(_));
        holes.iter().all(is_number)
            || expression.steps.iter().all(|step| match step {
                Step::Load(Operand::Hole(hole)) | Step::BinaryWith(_, Operand::Hole(hole)) => {
                    is_number(&holes[*hole])
                }
                _ => true,
            })
    }

    fn fill_holes(&self, text: &[u8], first: usize) -> Str {
        let mut pieces = text.split(|&byte| byte == HOLE);
        let mut filled = Str::from(pieces.next().unwrap_or_default());
        for (piece, value) in pieces.zip(&self.calculator.holes[first..]) {
            Peek::from(value).append_to(&mut filled);
            filled.push(piece);
        }
        filled
    }

    #[inline]
    pub(crate) fn evaluate_scalar(&mut self, value: &Scalar) -> Result<i64> {
        match value {
            Scalar::Integer(number) => Ok(*number),
            Scalar::Text(text) => self.evaluate_text(text),
        }
    }

    #[inline]
    pub(crate) fn evaluate_text(&mut self, text: &[u8]) -> Result<i64> {
        match plain_integer(text) {
            Some(number) => Ok(number),
            None if text.is_empty() => Ok(0),
            None => self.compile_and_evaluate(text),
        }
    }

    fn compile_and_evaluate(&mut self, text: &[u8]) -> Result<i64> {
        if self.calculator.depth >= MAX_DEPTH {
            return self.arithmetic_fault(text, "expression recursion level exceeded", 0);
        }
        self.calculator.nested_count = if self.calculator.depth == 0 {
            0
        } else {
            self.calculator.nested_count + 1
        };
        if self.calculator.nested_count > MAX_NESTED {
            return self.arithmetic_fault(
                text,
                "variables lead to more than the limit of 1000000 expressions",
                0,
            );
        }
        let compiled = (self.caches.expressions.compile(text, &self.symbols))
            .or_else(|fault| self.arithmetic_fault(text, fault.message, fault.at))?;
        self.calculator.depth += 1;
        let result = self.run_steps(
            &compiled.expression,
            Evaluation {
                text,
                holes: self.calculator.holes.len(),
            },
        );
        self.calculator.depth -= 1;
        self.check_patience()?;
        result
    }

    /// Runs an expression that has no holes, and notes what it assigns for undoing. `None` if it fails, or if any of its
    /// variables is not a plain number, and so could assign others.
    pub(super) fn evaluate_undoably(
        &mut self,
        expression: &Expression,
        text: &[u8],
    ) -> Option<i64> {
        for step in &expression.steps {
            match *step {
                Step::Load(Operand::Variable(symbol))
                | Step::BinaryWith(_, Operand::Variable(symbol)) => {
                    self.peek_number_in_text(symbol)?;
                }
                Step::Store(variable) => self.note_for_undoing(variable?)?,
                Step::Increment { variable, .. } => {
                    self.peek_number_in_text(variable?)?;
                    self.note_for_undoing(variable?)?;
                }
                Step::Locate(_) => return None,
                _ => {}
            }
        }
        let holes = self.calculator.holes.len();
        self.unless_it_complains(|shell| shell.run_steps(expression, Evaluation { text, holes }))?
            .ok()
    }

    #[cold]
    fn arithmetic_fault<T>(&mut self, text: &[u8], message: &str, at: usize) -> Result<T> {
        let (command, token) = (self.position.builtin_prefix(), text[at..].as_bstr());
        fail!(
            self,
            "{command}{}: {message} (error token is \"{token}\")",
            text.trim_ascii_start().as_bstr()
        )
    }

    fn run_steps(&mut self, expression: &Expression, evaluation: Evaluation) -> Result<i64> {
        let heights = (self.calculator.numbers.len(), self.calculator.places.len());
        let result = self.step_through(&expression.steps, evaluation);
        if result.is_err() {
            self.calculator.numbers.truncate(heights.0);
            self.calculator.places.truncate(heights.1);
        }
        result
    }

    #[inline]
    fn step_through(&mut self, steps: &[Step], evaluation: Evaluation) -> Result<i64> {
        let (mut value, mut next) = (0i64, 0);
        while let Some(step) = steps.get(next) {
            next += 1;
            match *step {
                Step::Load(operand) => value = self.operand(operand, evaluation)?,
                Step::Push => self.calculator.numbers.push(value),
                Step::Binary(operator) => {
                    let left = self.calculator.numbers.pop().unwrap_or(0);
                    value = self.apply(operator, left, value, evaluation)?;
                }
                Step::BinaryWith(operator, operand) => {
                    let right = self.operand(operand, evaluation)?;
                    value = self.apply(operator, value, right, evaluation)?;
                }
                Step::Unary(operator) => value = operator.apply(value),
                Step::Jump(target) => next = target,
                Step::JumpIfZero(target) if value == 0 => next = target,
                Step::JumpUnlessZero(target) if value != 0 => next = target,
                Step::JumpIfZero(_) | Step::JumpUnlessZero(_) => {}
                Step::Locate(ref element) => self.locate(element, evaluation)?,
                Step::Fetch { keep } => value = self.fetch(keep)?,
                Step::Store(variable) => self.store_number(variable, value)?,
                Step::Increment {
                    variable,
                    by,
                    yields_old,
                } => {
                    let old = match variable {
                        Some(symbol) => self.number_in(symbol)?,
                        None => self.fetch(true)?,
                    };
                    self.store_number(variable, old.wrapping_add(by))?;
                    value = if yields_old {
                        old
                    } else {
                        old.wrapping_add(by)
                    };
                }
            }
        }
        Ok(value)
    }

    #[inline(always)]
    fn operand(&mut self, operand: Operand, evaluation: Evaluation) -> Result<i64> {
        match operand {
            Operand::Number(number) => Ok(number),
            Operand::Variable(symbol) => self.number_in(symbol),
            Operand::Hole(hole) => Ok(self.calculator.holes[evaluation.holes + hole]
                .integer()
                .unwrap_or(0)),
        }
    }

    #[inline(always)]
    fn number_in(&mut self, symbol: Symbol) -> Result<i64> {
        let variable = self.variables.get(symbol);
        match variable.value {
            Value::Scalar(Scalar::Integer(number)) if !variable.has(Attributes::REFERENCE) => {
                Ok(number)
            }
            _ => self.evaluate_variable(symbol),
        }
    }

    fn evaluate_variable(&mut self, symbol: Symbol) -> Result<i64> {
        if let Some(number) = self.peek_variable(symbol).and_then(Peek::integer) {
            return Ok(number);
        }
        match self.scalar(symbol)? {
            Some(value) => self.evaluate_scalar(&value),
            None => self.unset_number(symbol),
        }
    }

    fn unset_number(&mut self, symbol: Symbol) -> Result<i64> {
        if self.options.has(Opt::NOUNSET) && !self.has_value(symbol) {
            return Err(self.unbound(&self.symbols.name(symbol).to_string()));
        }
        Ok(0)
    }

    fn locate(&mut self, element: &Subscripted, evaluation: Evaluation) -> Result<()> {
        let symbol = self.array_of(element.array)?;
        let key = match &element.index {
            Some(index) if !self.is_associative(symbol) && self.fits(index, evaluation) => {
                Key::Index(self.run_steps(index, evaluation)?)
            }
            _ if element.holes.is_empty() => self.key_from_argument(symbol, &element.subscript)?,
            _ => {
                let subscript = element
                    .subscript
                    .strip_prefix(b"'")
                    .and_then(|text| text.strip_suffix(b"'"));
                let text = self.fill_holes(
                    subscript.unwrap_or(&element.subscript),
                    evaluation.holes + element.holes.start,
                );
                self.key_from_value(symbol, text)?
            }
        };
        self.calculator.places.push(Place {
            symbol,
            key: Some(key),
        });
        Ok(())
    }

    fn fetch(&mut self, keep: bool) -> Result<i64> {
        let place = self.calculator.places.pop().ok_or(Flow::Failed)?;
        let number = match self.read(&place) {
            Some(value) => self.evaluate_scalar(&value)?,
            None => self.unset_number(place.symbol)?,
        };
        self.calculator.places.extend(keep.then_some(place));
        Ok(number)
    }

    #[inline]
    fn store_number(&mut self, variable: Option<Symbol>, number: i64) -> Result<()> {
        match variable {
            Some(symbol) => self.assign_integer(symbol, number),
            None => {
                let place = self.calculator.places.pop().ok_or(Flow::Failed)?;
                self.assign_place(place, Scalar::Integer(number), false)
            }
        }
    }

    #[inline(always)]
    fn apply(
        &mut self,
        operator: Binary,
        left: i64,
        right: i64,
        evaluation: Evaluation,
    ) -> Result<i64> {
        match operator.apply(left, right) {
            Some(value) => Ok(value),
            None if operator == Binary::Power => {
                self.undefined("exponent less than 0", b"*", evaluation)
            }
            None => self.undefined("division by 0", b"/%", evaluation),
        }
    }

    /// Blames what follows the last of `operators`.
    #[cold]
    fn undefined(
        &mut self,
        message: &str,
        operators: &[u8],
        evaluation: Evaluation,
    ) -> Result<i64> {
        let text = self.fill_holes(evaluation.text, evaluation.holes);
        let operand =
            text[text.rfind_byteset(operators).map_or(0, |at| at + 1)..].trim_ascii_start();
        self.arithmetic_fault(&text, message, text.len() - operand.len())
    }
}
