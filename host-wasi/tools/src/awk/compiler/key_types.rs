//! A subscript from the input that looks like a number stays one in gawk's `for (k in a)`, unless it had been used as a
//! number before it became a subscript: then it is text. A first pass finds the few expressions to which both happen,
//! so that only those are watched when the program runs.

use super::Compiler;
use crate::awk::code::Op;
use crate::awk::tree::Expr;
use std::collections::BTreeSet;

/// Expressions, by their [`spelling`].
#[derive(Default)]
pub struct Uses {
    as_number: BTreeSet<String>,
    as_subscript: BTreeSet<String>,
    /// The variables that are given text from the input.
    holding_input: BTreeSet<String>,
}

fn spelling(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Number(number) => Some(number.to_string()),
        Expr::Variable(name) => Some(name.clone()),
        Expr::Group(inner) if inner.len() == 1 => spelling(&inner[0]),
        Expr::Field(number) => Some(format!("${}", spelling(number)?)),
        Expr::Element(array, parts) if parts.len() == 1 => {
            Some(format!("{}[{}]", spelling(array)?, spelling(&parts[0])?))
        }
        _ => None,
    }
}

impl Uses {
    pub fn watched(&self) -> Vec<String> {
        let may_be_input =
            |name: &&String| name.contains(['$', '[']) || self.holding_input.contains(*name);
        let both = self.as_number.intersection(&self.as_subscript);
        both.filter(may_be_input).cloned().collect()
    }

    pub fn note_input_to(&mut self, target: &Expr) {
        self.holding_input.extend(spelling(target));
    }
}

impl Compiler<'_> {
    pub(super) fn watch_of(&self, expr: &Expr) -> Option<u32> {
        let name = spelling(expr)?;
        let index = self.watched.iter().position(|watched| *watched == name)?;
        Some(index as u32)
    }

    /// Call it once the value of `expr` is on the stack.
    pub(super) fn used_as_number(&mut self, expr: &Expr) {
        self.uses.as_number.extend(spelling(expr));
        if let Some(watch) = self.watch_of(expr) {
            self.emit(Op::NoteNumber(watch));
        }
    }

    /// Likewise.
    pub(super) fn used_as_subscript(&mut self, expr: &Expr) {
        self.uses.as_subscript.extend(spelling(expr));
        if let Some(watch) = self.watch_of(expr) {
            self.emit(Op::TextIfNoted(watch));
        }
    }
}
