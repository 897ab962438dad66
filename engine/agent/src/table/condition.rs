//! The conditions of `where`.

use super::value::{Kind, Number};
use super::{RowReader, Value};
use crate::call::{Outcome, misuse};
use bstr::ByteSlice;
use std::cell::OnceCell;
use std::cmp::Ordering;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

enum Test {
    Equal(bool),
    Ordered(fn(Ordering) -> bool),
    Matches(Box<Regex>, bool),
}

struct Comparison {
    column: usize,
    test: Test,
    operand: Vec<u8>,
    number: Option<Number>,
}

/// Holds if every comparison of some group does: `and` binds tighter than `or`.
pub struct Condition {
    groups: Vec<Vec<Comparison>>,
    /// What was wrong with the first cell that could not be compared.
    pub mismatch: OnceCell<String>,
}

/// Whether an operator comes after this many words: each comparison has three, and `and` or `or` follows. Only there
/// does the shell take `<` and `>` as words, so `where size > 10 > big.txt` both compares and redirects.
pub fn expects_operator(words: usize) -> bool {
    words % 4 == 1
}

fn read_test(operator: &[u8], operand: &[u8]) -> Outcome<Test> {
    Ok(match operator {
        b"==" | b"=" | b"!=" => Test::Equal(operator != b"!="),
        b"<" => Test::Ordered(Ordering::is_lt),
        b"<=" => Test::Ordered(Ordering::is_le),
        b">" => Test::Ordered(Ordering::is_gt),
        b">=" => Test::Ordered(Ordering::is_ge),
        b"=~" | b"!~" => {
            let regex = Regex::new(operand, RegexOptions::new(Flavor::Extended)).map_err(misuse)?;
            Test::Matches(Box::new(regex), operator == b"=~")
        }
        _ => {
            return Err(misuse(format!(
                "'{}' is not one of == != < <= > >= =~ !~",
                operator.as_bstr()
            )));
        }
    })
}

impl Condition {
    pub async fn parse(mut words: &[Vec<u8>], input: &mut RowReader) -> Outcome<Self> {
        let (mut groups, mut group) = (Vec::new(), Vec::new());
        loop {
            let [column, operator, operand, rest @ ..] = words else {
                return Err(misuse(
                    "a condition is three words, COLUMN OPERATOR VALUE, as in: where size > 10",
                ));
            };
            let (test, number) = (read_test(operator, operand)?, Number::parse(operand));
            group.push(Comparison {
                column: input.require(column).await?,
                test,
                operand: operand.clone(),
                number,
            });
            let Some((joint, rest)) = rest.split_first() else {
                break;
            };
            match &joint[..] {
                b"and" => {}
                b"or" => groups.push(std::mem::take(&mut group)),
                other => {
                    return Err(misuse(format!(
                        "expected 'and' or 'or', not '{}'",
                        other.as_bstr()
                    )));
                }
            }
            words = rest;
        }
        groups.push(group);
        Ok(Self {
            groups,
            mismatch: OnceCell::new(),
        })
    }

    pub fn holds(&self, row: &[Value]) -> Outcome<bool> {
        let holds = |group: &Vec<Comparison>| {
            group
                .iter()
                .all(|part| self.compare(part, &row[part.column]))
        };
        let held = self.groups.iter().any(holds);
        let gave_up =
            |part: &Comparison| matches!(&part.test, Test::Matches(regex, _) if regex.gave_up());
        if self.groups.iter().flatten().any(gave_up) {
            Err(misuse("the pattern is too costly to match"))
        } else {
            Ok(held)
        }
    }

    fn compare(
        &self,
        Comparison {
            test,
            operand,
            number,
            ..
        }: &Comparison,
        cell: &Value,
    ) -> bool {
        match test {
            Test::Matches(regex, wanted) => regex.is_match(cell.text()) == *wanted,
            Test::Equal(wanted) => match (cell.number(), number) {
                (Some(left), Some(right)) => left.compare(*right).is_eq() == *wanted,
                _ if cell.kind == Kind::Boolean => {
                    cell.text().eq_ignore_ascii_case(operand) == *wanted
                }
                _ => {
                    (cell.text() == operand || (cell.kind == Kind::Null && operand == b"null"))
                        == *wanted
                }
            },
            Test::Ordered(_) if cell.kind == Kind::Null => false,
            Test::Ordered(accepts) => match (Number::parse(cell.text()), number) {
                (Some(left), Some(right)) => accepts(left.compare(*right)),
                (_, None) if cell.kind != Kind::Number => accepts(cell.text().cmp(operand)),
                _ => {
                    let (cell, operand) = (cell.text().as_bstr(), operand.as_bstr());
                    self.mismatch.get_or_init(|| {
                        format!("of {cell:?} and {operand:?}, only one is a number")
                    });
                    false
                }
            },
        }
    }
}
