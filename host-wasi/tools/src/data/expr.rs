use crate::support::prelude::*;
use crate::support::unicode::{char_offset, characters, count_chars};
use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};
use tellin_text::regex::{Captures, Flavor, Regex, RegexOptions};

pub const EXPR: Utility = utility!(
    expr,
    "Usage: expr EXPRESSION
Print the value of an expression, and fail if it is empty or 0.

Operators, loosest first:  |    &    < <= = != >= >    + -    * / %    STRING : REGEX
Functions:  match STRING REGEX    substr STRING POS LENGTH    index STRING CHARS    length STRING"
)
.unparsed()
.failing_with(2);

const LEVELS: [&[&str]; 6] = [
    &["|"],
    &["&"],
    &["<", "<=", "=", "==", "!=", ">=", ">"],
    &["+", "-"],
    &["*", "/", "%"],
    &[":"],
];
const MAX_NESTING: usize = 100;

fn integer(text: &[u8]) -> Option<BigInt> {
    text.strip_prefix(b"-")
        .unwrap_or(text)
        .iter()
        .all(u8::is_ascii_digit)
        .then(|| BigInt::parse_bytes(text, 10))?
}

fn is_null(text: &[u8]) -> bool {
    text.is_empty() || integer(text).is_some_and(|number| number.is_zero())
}

struct Evaluator<'a> {
    rest: &'a [Vec<u8>],
    last: &'a [u8],
    utf8: bool,
}

impl<'a> Evaluator<'a> {
    fn next(&mut self) -> Outcome<&'a [u8]> {
        self.last = self.rest.split_off_first().ok_or_else(|| {
            format!(
                "syntax error: missing argument after {}",
                quote_value(self.last)
            )
        })?;
        Ok(self.last)
    }

    fn matched(&self, text: &[u8], pattern: &[u8]) -> Outcome<Vec<u8>> {
        let options = RegexOptions {
            utf8: self.utf8,
            ..RegexOptions::new(Flavor::Basic)
        };
        let (regex, mut captures) = (
            Regex::new(pattern, options).map_err(|error| error.to_string())?,
            Captures::default(),
        );
        let found = regex.captures_at(text, 0, &mut captures) && captures.whole().start == 0;
        regex.check()?;
        let part = &text[captures
            .get(regex.groups().min(1))
            .filter(|_| found)
            .unwrap_or_default()];
        Ok(if regex.groups() > 0 {
            part.to_vec()
        } else {
            count_chars(part, self.utf8).to_string().into()
        })
    }

    fn combine(&self, operator: &str, left: Vec<u8>, right: Vec<u8>) -> Outcome<Vec<u8>> {
        let numbers = integer(&left).zip(integer(&right));
        let order = numbers
            .as_ref()
            .map_or_else(|| left.cmp(&right), |(a, b)| a.cmp(b));
        let result = match (operator, numbers) {
            ("|", _) => {
                return Ok([left, right]
                    .into_iter()
                    .find(|side| !is_null(side))
                    .unwrap_or(b"0".into()));
            }
            ("&", _) => {
                return Ok(if is_null(&left) || is_null(&right) {
                    b"0".into()
                } else {
                    left
                });
            }
            (":", _) => return self.matched(&left, &right),
            ("!=", _) => u8::from(order.is_ne()).into(),
            _ if LEVELS[2].contains(&operator) => {
                u8::from(operator.contains(['<', '=', '>'][(order as i8 + 1) as usize])).into()
            }
            (_, None) => fail!("non-integer argument"),
            ("+", Some((a, b))) => a + b,
            ("-", Some((a, b))) => a - b,
            ("*", Some((a, b))) => a * b,
            (_, Some((_, b))) if b.is_zero() => fail!("division by zero"),
            (_, Some((a, b))) => {
                if operator == "/" {
                    a / b
                } else {
                    a % b
                }
            }
        };
        Ok(result.to_string().into())
    }

    /// With `live` false it only reads, as after `1 |`.
    fn binary(&mut self, level: usize, depth: usize, live: bool) -> Outcome<Vec<u8>> {
        let Some(operators) = LEVELS.get(level) else {
            return self.primary(depth + 1, live);
        };
        let mut left = self.binary(level + 1, depth, live)?;
        while let Some(operator) = self.rest.first().and_then(|word| {
            operators
                .iter()
                .find(|operator| operator.as_bytes() == word)
        }) {
            self.next()?;
            let right = self.binary(
                level + 1,
                depth,
                live && (level > 1 || is_null(&left) == (level == 0)),
            )?;
            left = if live {
                self.combine(operator, left, right)?
            } else {
                left
            };
        }
        Ok(left)
    }

    fn primary(&mut self, depth: usize, live: bool) -> Outcome<Vec<u8>> {
        if depth > MAX_NESTING {
            fail!("the expression is nested more than {MAX_NESTING} deep");
        }
        let (word, utf8) = (self.next()?, self.utf8);
        let mut operand = || self.primary(depth + 1, live);
        Ok(match word {
            b"(" => match (self.binary(0, depth, live)?, self.last) {
                (value, _) if self.next().is_ok_and(|closer| closer == b")") => value,
                (_, last) => fail!("syntax error: expecting ')' after {}", quote_value(last)),
            },
            b")" => fail!("syntax error: unexpected ')'"),
            b"+" => self.next()?.to_vec(),
            b"length" => count_chars(&operand()?, utf8).to_string().into(),
            b"match" => {
                let (text, pattern) = (operand()?, operand()?);
                self.matched(&text, &pattern)?
            }
            b"index" => {
                let (text, set) = (operand()?, operand()?);
                let found = characters(&text, utf8)
                    .position(|character| characters(&set, utf8).any(|wanted| wanted == character));
                found.map_or(0, |index| index + 1).to_string().into()
            }
            b"substr" => {
                let text = operand()?;
                let [start, length] = [operand()?, operand()?].map(|number| {
                    integer(&number)
                        .and_then(|number| number.to_usize())
                        .unwrap_or(0)
                });
                let rest = &text[char_offset(&text, start.wrapping_sub(1), utf8)..];
                rest[..char_offset(rest, length, utf8)].to_vec()
            }
            _ => word.to_vec(),
        })
    }
}

async fn expr(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let mut evaluator = Evaluator {
        rest: &args.operands[usize::from(args.operands[0] == b"--")..],
        last: b"--",
        utf8: cx.utf8,
    };
    let value = evaluator.binary(0, 0, true)?;
    if let Some(extra) = evaluator.rest.first() {
        fail!("syntax error: unexpected argument {}", quote_value(extra));
    }
    cx.out.line(&value);
    cx.status = is_null(&value).into();
    Ok(())
}
