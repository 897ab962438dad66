//! Reads binary operators, by their precedence.

use super::{Parsed, Parser};
use crate::jq::language::lexer::Token;
use crate::jq::language::tree::{Assignment, Filter};
use crate::jq::operators::Operator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Infix {
    Alternative,
    Assign(Assignment),
    Logic { decided_by: bool },
    Operate(Operator),
}

const COMPARISON: u8 = 5;

/// With its precedence: the higher, the tighter.
fn infix(token: Token) -> Option<(Infix, u8)> {
    use Operator::*;
    let (Token::Mark(spelling) | Token::Word(spelling)) = token else {
        return None;
    };
    let combine = |operator| (Infix::Assign(Assignment::Combine(operator)), 2);
    Some(match spelling {
        "//" => (Infix::Alternative, 1),
        "=" => (Infix::Assign(Assignment::Set), 2),
        "|=" => (Infix::Assign(Assignment::Update), 2),
        "+=" => combine(Add),
        "-=" => combine(Subtract),
        "*=" => combine(Multiply),
        "/=" => combine(Divide),
        "%=" => combine(Remainder),
        "//=" => combine(OrElse),
        "or" => (Infix::Logic { decided_by: true }, 3),
        "and" => (Infix::Logic { decided_by: false }, 4),
        "==" => (Infix::Operate(Equal), COMPARISON),
        "!=" => (Infix::Operate(Unequal), COMPARISON),
        "<" => (Infix::Operate(Less), COMPARISON),
        "<=" => (Infix::Operate(AtMost), COMPARISON),
        ">" => (Infix::Operate(Greater), COMPARISON),
        ">=" => (Infix::Operate(AtLeast), COMPARISON),
        "+" => (Infix::Operate(Add), 6),
        "-" => (Infix::Operate(Subtract), 6),
        "*" => (Infix::Operate(Multiply), 7),
        "/" => (Infix::Operate(Divide), 7),
        "%" => (Infix::Operate(Remainder), 7),
        _ => return None,
    })
}

pub(super) fn join<'a>(left: Filter<'a>, infix: Infix, right: Filter<'a>) -> Filter<'a> {
    let mut joined = match (left, infix) {
        (left, Infix::Assign(kind)) => {
            return Filter::Assign(Box::new(left), kind, Box::new(right));
        }
        (chain @ Filter::Alternatives(_), Infix::Alternative)
        | (chain @ Filter::Operations(..), Infix::Operate(_)) => chain,
        (chain @ Filter::Logic { decided_by, .. }, _) if infix == (Infix::Logic { decided_by }) => {
            chain
        }
        (left, Infix::Alternative) => Filter::Alternatives(vec![left]),
        (left, Infix::Logic { decided_by }) => Filter::Logic {
            decided_by,
            terms: vec![left],
        },
        (left, Infix::Operate(_)) => Filter::Operations(Box::new(left), Vec::new()),
    };
    match (&mut joined, infix) {
        (Filter::Operations(_, operations), Infix::Operate(operator)) => {
            operations.push((operator, right))
        }
        (Filter::Alternatives(terms) | Filter::Logic { terms, .. }, _) => terms.push(right),
        _ => {}
    }
    joined
}

impl<'a> Parser<'a> {
    /// Operators that bind no tighter than `floor` are left for the caller.
    pub(super) fn expression(&mut self, floor: u8) -> Parsed<Filter<'a>> {
        let mut left = self.term()?;
        while let Some((operator, precedence)) =
            infix(self.lexer.token).filter(|&(_, found)| found > floor)
        {
            self.lexer.advance();
            left = join(
                left,
                operator,
                self.nested(|parser| parser.expression(precedence))?,
            );
            let cannot_chain = matches!(operator, Infix::Assign(_)) || precedence == COMPARISON;
            if cannot_chain && infix(self.lexer.token).is_some_and(|(_, next)| next == precedence) {
                return Err(self.unexpected());
            }
        }
        Ok(left)
    }
}
