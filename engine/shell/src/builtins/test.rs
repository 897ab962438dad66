//! `test` and `[`.

use crate::code::Orderings;
use crate::flow::{Flow, Result};
use crate::run::{binary_test, unary_test};
use crate::values::{Str, decimal};
use crate::{Shell, complain};
use tellin_syntax::{MAX_NESTING, is_unary_test};

pub fn test(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    by_count(shell, &args[1..]).map(|holds| (!holds).into())
}

pub fn bracket(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    match args {
        [words @ .., last] if last == "]" => test(shell, words),
        _ => fault(shell, "missing `]'"),
    }
}

#[cold]
fn fault<T>(shell: &mut Shell, message: &str) -> Result<T> {
    complain!(shell, "{message}");
    Err(Flow::Misused)
}

fn is_binary(operator: &[u8]) -> bool {
    matches!(
        operator,
        b"=" | b"==" | b"!=" | b"<" | b">" | b"-nt" | b"-ot" | b"-ef"
    ) || Orderings::of(operator).is_some()
}

fn unary_letter(operator: &[u8]) -> Option<u8> {
    is_unary_test(operator).then(|| operator[1])
}

/// Up to four words, POSIX goes by how many there are.
fn by_count(shell: &mut Shell, words: &[Str]) -> Result<bool> {
    match words {
        [left, operator, right] if is_binary(operator) => binary(shell, left, operator, right),
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [left, operator, right] if operator == "-a" => Ok(!left.is_empty() && !right.is_empty()),
        [left, operator, right] if operator == "-o" => Ok(!left.is_empty() || !right.is_empty()),
        [not, rest @ ..] if not == "!" && rest.len() <= 3 => {
            by_count(shell, rest).map(|holds| !holds)
        }
        [operator, operand] => match unary_letter(operator) {
            Some(letter) => unary_test(shell, letter, operand),
            None => fault(shell, &format!("{operator}: unary operator expected")),
        },
        [open, inner @ .., close] if open == "(" && close == ")" && inner.len() <= 2 => {
            by_count(shell, inner)
        }
        [_, operator, _] => fault(shell, &format!("{operator}: binary operator expected")),
        _ => {
            let mut terms = Terms {
                shell,
                rest: words,
                depth: 0,
            };
            let outcome = (terms.alternatives()?, terms.rest.first());
            match outcome {
                (holds, None) => Ok(holds),
                (_, Some(extra)) if extra.starts_with(b"-") => {
                    fault(shell, &format!("syntax error: `{extra}' unexpected"))
                }
                _ => fault(shell, "too many arguments"),
            }
        }
    }
}

#[inline]
fn binary(shell: &mut Shell, left: &Str, operator: &[u8], right: &Str) -> Result<bool> {
    let Some(orderings) = Orderings::of(operator) else {
        return Ok(binary_test(&*shell.os, left, operator, right));
    };
    let mut number = |text: &Str| {
        decimal(text).map_or_else(
            || fault(shell, &format!("{text}: integer expression expected")),
            Ok,
        )
    };
    Ok(orderings.hold_for(number(left)?, number(right)?))
}

struct Terms<'a, 'words> {
    shell: &'a mut Shell,
    rest: &'words [Str],
    depth: u32,
}

impl Terms<'_, '_> {
    fn eat(&mut self, word: &str) -> bool {
        self.rest.first().is_some_and(|first| first == word)
            && self.rest.split_off_first().is_some()
    }

    fn alternatives(&mut self) -> Result<bool> {
        let mut any = false;
        loop {
            let mut all = self.term()?;
            while self.eat("-a") {
                all &= self.term()?;
            }
            any |= all;
            if !self.eat("-o") {
                return Ok(any);
            }
        }
    }

    fn term(&mut self) -> Result<bool> {
        let mut negated = false;
        while self.eat("!") {
            negated = !negated;
        }
        let (holds, rest) = match self.rest {
            [] => return fault(self.shell, "argument expected"),
            _ if self.depth > MAX_NESTING => {
                return fault(self.shell, "nested deeper than the limit of 500");
            }
            [open, rest @ ..] if open == "(" => {
                (self.rest, self.depth) = (rest, self.depth + 1);
                let holds = self.alternatives()?;
                self.depth -= 1;
                if !self.eat(")") {
                    return fault(
                        self.shell,
                        &self.rest.first().map_or("`)' expected".into(), |found| {
                            format!("`)' expected, found {found}")
                        }),
                    );
                }
                (holds, self.rest)
            }
            [left, operator, right, rest @ ..] if is_binary(operator) => {
                (binary(self.shell, left, operator, right)?, rest)
            }
            [operator, operand, rest @ ..] if let Some(letter) = unary_letter(operator) => {
                (unary_test(self.shell, letter, operand)?, rest)
            }
            [word, rest @ ..] => (!word.is_empty(), rest),
        };
        self.rest = rest;
        Ok(holds != negated)
    }
}
