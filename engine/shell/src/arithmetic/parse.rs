//! Compiles the text of an expression.

use super::{Binary, Expression, Fault, HOLE, Operand, Step, Subscripted, Unary};
use crate::variables::{Symbol, Symbols};
use tellin_syntax::{MAX_NESTING, name_length};

type Result<T> = std::result::Result<T, Fault>;

/// How tightly these bind, beside the operators of [`binary_at`].
const LOGICAL_AND: u8 = 2;
const LOGICAL_OR: u8 = 1;

pub fn parse(text: &[u8], symbols: &Symbols) -> Result<Expression> {
    parse_into(Vec::new(), text, symbols)
}

/// The same, in the memory of earlier steps.
pub fn parse_into(mut steps: Vec<Step>, text: &[u8], symbols: &Symbols) -> Result<Expression> {
    steps.clear();
    Parser {
        text,
        at: 0,
        token: 0,
        symbols,
        steps,
        holes: 0,
        depth: 0,
    }
    .whole()
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the last token read starts.
    token: usize,
    symbols: &'a Symbols,
    steps: Vec<Step>,
    holes: usize,
    depth: u32,
}

impl Parser<'_> {
    fn whole(mut self) -> Result<Expression> {
        if !self.rest().is_empty() {
            self.sequence()?;
        }
        let assigns = |step: &Step| matches!(step, Step::Store(_) | Step::Increment { .. });
        match self.rest().first() {
            None => Ok(Expression {
                assigns: self.steps.iter().any(assigns),
                steps: self.steps,
            }),
            Some(b'=') => self.fault("attempted assignment to non-variable"),
            Some(byte) if byte.is_ascii_alphanumeric() || b"_():!~+-".contains(byte) => {
                self.fault("syntax error in expression")
            }
            Some(_) => self.fault("syntax error: invalid arithmetic operator"),
        }
    }

    /// The text from the next token on.
    #[inline(always)]
    fn rest(&mut self) -> &[u8] {
        while let Some(b' ' | b'\t' | b'\n') = self.text.get(self.at) {
            self.at += 1;
        }
        &self.text[self.at..]
    }

    fn advance(&mut self, length: usize) {
        self.token = self.at;
        self.at += length;
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, token: &[u8; N]) -> bool {
        let found = self.rest().first_chunk() == Some(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    #[cold]
    fn fault<T>(&mut self, message: &'static str) -> Result<T> {
        Err(Fault {
            message,
            at: if self.rest().is_empty() {
                self.token
            } else {
                self.at
            },
        })
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth > MAX_NESTING {
            return self.fault("expression is nested deeper than the limit of 500");
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Compiles `body` so that `jump` skips it.
    fn skipping(
        &mut self,
        jump: fn(usize) -> Step,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let at = self.steps.len();
        self.steps.push(jump(0));
        self.nested(body)?;
        self.steps[at] = jump(self.steps.len());
        Ok(())
    }

    fn sequence(&mut self) -> Result<()> {
        self.assignment()?;
        while self.eat(b",") {
            self.assignment()?;
        }
        Ok(())
    }

    fn assignment(&mut self) -> Result<()> {
        let Some((operator, length)) = self.assignment_ahead() else {
            return self.conditional();
        };
        let variable = self.target()?;
        self.rest();
        self.advance(length);
        if let Some(operator) = operator {
            self.steps
                .push(variable.map_or(Step::Fetch { keep: true }, |symbol| {
                    Step::Load(Operand::Variable(symbol))
                }));
            self.combine(operator, Self::assignment)?;
        } else {
            self.nested(Self::assignment)?;
        }
        self.steps.push(Step::Store(variable));
        Ok(())
    }

    /// If a variable and an assignment operator come next: the operation it includes, and its length.
    fn assignment_ahead(&mut self) -> Option<(Option<Binary>, usize)> {
        let rest = self.rest();
        let name = Some(name_length(rest)).filter(|&length| length > 0)?;
        let after = rest[name + subscript_length(&rest[name..]).unwrap_or(0)..].trim_ascii_start();
        match binary_at(after) {
            None => (after.first() == Some(&b'=')).then_some((None, 1)),
            Some((_, _, 6 | 7 | 11)) => None,
            Some((length, operator, _)) => {
                (after.get(length) == Some(&b'=')).then_some((Some(operator), length + 1))
            }
        }
    }

    /// Reads a variable. For an element it compiles the finding of its place instead.
    fn target(&mut self) -> Result<Option<Symbol>> {
        let length = name_length(self.rest());
        let array = self.symbols.intern(&self.text[self.at..self.at + length]);
        if self.text.get(self.at + length) != Some(&b'[') {
            self.advance(length);
            return Ok(Some(array));
        }
        let rest = &self.text[self.at + length..];
        let Some(brackets) = subscript_length(rest) else {
            return self.fault("bad array subscript");
        };
        if self.depth > MAX_NESTING {
            return self.fault("expression is nested deeper than the limit of 500");
        }
        let text = &rest[1..brackets - 1];
        let inner = Parser {
            text,
            at: 0,
            token: 0,
            steps: Vec::new(),
            depth: self.depth + 1,
            ..*self
        };
        let holes = self.holes..self.holes + memchr::memchr_iter(HOLE, text).count();
        self.holes = holes.end;
        self.steps.push(Step::Locate(Box::new(Subscripted {
            array,
            subscript: text.to_vec(),
            holes,
            index: inner.whole().ok(),
        })));
        self.advance(length + brackets);
        Ok(None)
    }

    fn conditional(&mut self) -> Result<()> {
        self.binary(LOGICAL_OR)?;
        if !self.eat(b"?") {
            return Ok(());
        }
        let branch = self.steps.len();
        self.steps.push(Step::JumpIfZero(0));
        self.nested(Self::sequence)?;
        if !self.eat(b":") {
            return self.fault("`:' expected for conditional expression");
        }
        self.steps[branch] = Step::JumpIfZero(self.steps.len() + 1);
        self.skipping(Step::Jump, Self::conditional)
    }

    /// Reads operands joined by operators that bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Result<()> {
        self.unary()?;
        loop {
            let rest = self.rest();
            if matches!(rest, [b'&', b'&', ..] | [b'|', b'|', ..]) {
                let (level, jump): (_, fn(usize) -> Step) = if rest[0] == b'&' {
                    (LOGICAL_AND, Step::JumpIfZero)
                } else {
                    (LOGICAL_OR, Step::JumpUnlessZero)
                };
                if level < least {
                    return Ok(());
                }
                self.advance(2);
                self.skipping(jump, |parser| parser.binary(level + 1))?;
                self.steps.push(Step::Unary(Unary::Truth));
                continue;
            }
            let Some((length, operator, level)) = binary_at(rest).filter(|entry| entry.2 >= least)
            else {
                return Ok(());
            };
            if rest.get(length) == Some(&b'=') && !matches!(level, 6 | 7) {
                return self.fault("attempted assignment to non-variable");
            }
            self.advance(length);
            self.combine(operator, |parser| {
                parser.binary(level + u8::from(operator != Binary::Power))
            })?;
        }
    }

    /// Applies `operator` to the accumulator and what `right` reads.
    fn combine(
        &mut self,
        operator: Binary,
        right: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let start = self.steps.len();
        self.steps.push(Step::Push);
        self.nested(right)?;
        if let [Step::Push, Step::Load(operand)] = self.steps[start..] {
            self.steps.truncate(start);
            self.steps.push(Step::BinaryWith(operator, operand));
        } else {
            self.steps.push(Step::Binary(operator));
        }
        Ok(())
    }

    fn unary(&mut self) -> Result<()> {
        let step = match *self.rest() {
            [sign @ (b'+' | b'-'), second, ref after @ ..]
                if second == sign && name_length(after.trim_ascii_start()) > 0 =>
            {
                self.advance(2);
                let variable = self.target()?;
                self.steps.push(Step::Increment {
                    variable,
                    by: if sign == b'+' { 1 } else { -1 },
                    yields_old: false,
                });
                return Ok(());
            }
            [b'+', ..] => None,
            [b'-', ..] => Some(Step::Unary(Unary::Negate)),
            [b'!', ..] => Some(Step::Unary(Unary::Not)),
            [b'~', ..] => Some(Step::Unary(Unary::Complement)),
            _ => return self.primary(),
        };
        self.advance(1);
        self.nested(Self::unary)?;
        self.steps.extend(step);
        Ok(())
    }

    fn primary(&mut self) -> Result<()> {
        let step = match self.rest().first() {
            Some(b'(') => {
                self.advance(1);
                self.nested(Self::sequence)?;
                return if self.eat(b")") {
                    Ok(())
                } else {
                    self.fault("missing `)'")
                };
            }
            Some(&HOLE) => {
                self.advance(1);
                self.holes += 1;
                Step::Load(Operand::Hole(self.holes - 1))
            }
            Some(b'0'..=b'9') => Step::Load(Operand::Number(self.number()?)),
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
                let variable = self.target()?;
                let by = match () {
                    () if self.eat(b"++") => Some(1),
                    () if self.eat(b"--") => Some(-1),
                    () => None,
                };
                match by {
                    Some(by) => Step::Increment {
                        variable,
                        by,
                        yields_old: true,
                    },
                    None => variable.map_or(Step::Fetch { keep: false }, |symbol| {
                        Step::Load(Operand::Variable(symbol))
                    }),
                }
            }
            _ => return self.fault("syntax error: operand expected"),
        };
        self.steps.push(step);
        Ok(())
    }

    fn number(&mut self) -> Result<i64> {
        let length = self
            .rest()
            .iter()
            .take_while(|&&byte| is_in_operand(byte))
            .count();
        let value =
            number(&self.text[self.at..self.at + length]).or_else(|message| self.fault(message))?;
        self.advance(length);
        Ok(value)
    }
}

/// The operator that `text` starts with: its length, what it does, and how tightly it binds.
#[inline]
fn binary_at(text: &[u8]) -> Option<(usize, Binary, u8)> {
    Some(match text {
        [b'*', b'*', ..] => (2, Binary::Power, 11),
        [b'*', ..] => (1, Binary::Multiply, 10),
        [b'/', ..] => (1, Binary::Divide, 10),
        [b'%', ..] => (1, Binary::Remainder, 10),
        [b'+', ..] => (1, Binary::Add, 9),
        [b'-', ..] => (1, Binary::Subtract, 9),
        [b'<', b'<', ..] => (2, Binary::ShiftLeft, 8),
        [b'>', b'>', ..] => (2, Binary::ShiftRight, 8),
        [b'<', b'=', ..] => (2, Binary::LessOrEqual, 7),
        [b'>', b'=', ..] => (2, Binary::GreaterOrEqual, 7),
        [b'<', ..] => (1, Binary::Less, 7),
        [b'>', ..] => (1, Binary::Greater, 7),
        [b'=', b'=', ..] => (2, Binary::Equal, 6),
        [b'!', b'=', ..] => (2, Binary::NotEqual, 6),
        [b'&', ..] => (1, Binary::And, 5),
        [b'^', ..] => (1, Binary::Xor, 4),
        [b'|', ..] => (1, Binary::Or, 3),
        _ => return None,
    })
}

fn subscript_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    let closes = |&byte: &u8| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        depth == 0
    };
    (text.first() == Some(&b'['))
        .then(|| text.iter().position(closes))?
        .map(|at| at + 1)
}

/// Whether a name or a number may hold `byte`.
pub fn is_in_operand(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'#' | b'@' | b'_')
}

/// `text` starts with a digit.
pub fn number(text: &[u8]) -> std::result::Result<i64, &'static str> {
    let (base, digits) = match (text, text.iter().position(|&byte| byte == b'#')) {
        ([b'0', ..], Some(_)) => return Err("invalid number"),
        ([b'0', b'x' | b'X', digits @ ..], _) => (16, digits),
        ([b'0', ..], _) => (8, text),
        (_, Some(at)) if at + 1 == text.len() => return Err("invalid integer constant"),
        (_, Some(at)) => (number(&text[..at])?, &text[at + 1..]),
        _ => (10, text),
    };
    if !(2..=64).contains(&base) {
        return Err("invalid arithmetic base");
    }
    digits.iter().try_fold(0i64, |value, &byte| {
        let digit = i64::from(match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
            b'@' => 62,
            b'_' => 63,
            _ => return Err("invalid number"),
        });
        if digit < base {
            Ok(value.wrapping_mul(base).wrapping_add(digit))
        } else {
            Err("value too great for base")
        }
    })
}
