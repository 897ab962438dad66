//! Reads expressions, from the loosest operator to the tightest.

use super::code::Builtin;
use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::tree::{Arithmetic, Comparison, Expr, Redirect};

const ASSIGNMENTS: [&str; 7] = ["=", "+=", "-=", "*=", "/=", "%=", "^="];
/// gawk reads `$i++` as a place, and so takes a step that follows for its own and not for the next operand's.
const STEPPED_FIELD: &str =
    "cannot assign a value to the result of a field post-increment expression";

fn arithmetic(operator: &str) -> Option<Arithmetic> {
    Some(match operator {
        "+" => Arithmetic::Add,
        "-" => Arithmetic::Subtract,
        "*" => Arithmetic::Multiply,
        "/" => Arithmetic::Divide,
        "%" => Arithmetic::Remainder,
        "^" => Arithmetic::Power,
        _ => return None,
    })
}

impl Parser<'_> {
    pub fn list(&mut self) -> Parsed<Vec<Expr>> {
        let mut list = vec![self.expression()?];
        while self.take_joiner(",")? {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    /// A list whose opening bracket has been read.
    fn enclosed(&mut self, closer: &str) -> Parsed<Vec<Expr>> {
        let printing = std::mem::take(&mut self.printing);
        let list = self.list()?;
        self.printing = printing;
        self.expect(closer).map(|()| list)
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(Self::choice)
    }

    fn choice(&mut self) -> Parsed<Expr> {
        let condition = self.logical(true)?;
        if !self.take_joiner("?")? {
            return Ok(condition);
        }
        let chosen = self.expression()?;
        self.skip_newlines()?;
        self.expect(":")?;
        self.skip_newlines()?;
        Ok(Expr::Choose(Box::new([
            condition,
            chosen,
            self.expression()?,
        ])))
    }

    fn logical(&mut self, any: bool) -> Parsed<Expr> {
        let mut terms = Vec::new();
        while terms.is_empty() || self.take_joiner(if any { "||" } else { "&&" })? {
            terms.push(if any {
                self.logical(false)?
            } else {
                self.nested(Self::membership)?
            });
        }
        Ok(if terms.len() == 1 {
            terms.remove(0)
        } else {
            Expr::Logical(any, terms)
        })
    }

    /// `~`, `!~` and `in`.
    fn membership(&mut self) -> Parsed<Expr> {
        let mut left = self.comparison(None)?;
        while let operator @ ("in" | "~" | "!~") = self.fixed() {
            self.deepen()?;
            self.advance()?;
            left = match operator {
                "in" => {
                    let array = self.variable()?;
                    self.comparison(Some(Expr::In(Box::new(left), Box::new(array))))?
                }
                "~" => Expr::Matches(Box::new(left), Box::new(self.comparison(None)?)),
                _ => Expr::Not(Box::new(Expr::Matches(
                    Box::new(left),
                    Box::new(self.comparison(None)?),
                ))),
            };
        }
        Ok(left)
    }

    fn comparison(&mut self, left: Option<Expr>) -> Parsed<Expr> {
        let mut left = left.map_or_else(|| self.concatenation(), Ok)?;
        while !self.printing && self.take("|")? {
            self.deepen()?;
            self.expect("getline")?;
            self.operand = Some(Expr::Getline(
                Some((Redirect::FromCommand, Box::new(left))),
                self.getline_target()?,
            ));
            left = self.concatenation()?;
        }
        let comparison = match self.fixed() {
            "<" => Comparison::Less,
            "<=" => Comparison::AtMost,
            "==" => Comparison::Equal,
            "!=" => Comparison::Unequal,
            ">=" => Comparison::AtLeast,
            ">" if !self.printing => Comparison::Greater,
            _ => return Ok(left),
        };
        self.advance()?;
        let right = self.concatenation()?;
        if matches!(self.fixed(), "<" | "<=" | "==" | "!=" | ">=")
            || (self.fixed() == ">" && !self.printing)
        {
            return self.unexpected();
        }
        Ok(Expr::Compare(comparison, Box::new(left), Box::new(right)))
    }

    pub fn concatenation(&mut self) -> Parsed<Expr> {
        let mut parts = vec![self.chain(true)?];
        while self.token != Token::End
            && matches!(
                self.fixed(),
                "" | "$" | "!" | "(" | "++" | "--" | "@" | "getline"
            )
        {
            parts.push(self.chain(true)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Expr::Concat(parts)
        })
    }

    /// Sums if `additive`, else products.
    fn chain(&mut self, additive: bool) -> Parsed<Expr> {
        let operand = |parser: &mut Self| {
            if additive {
                parser.chain(false)
            } else {
                parser.unary()
            }
        };
        let operators: &[&str] = if additive {
            &["+", "-"]
        } else {
            &["*", "/", "%"]
        };
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some(operator) =
            arithmetic(self.fixed()).filter(|_| operators.contains(&self.fixed()))
        {
            self.advance()?;
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Expr::Chain(Box::new(first), rest)
        })
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let base = match self.operand.take() {
            Some(operand) => operand,
            None if matches!(self.fixed(), "!" | "-" | "+") => return self.signed(Self::unary),
            None => self.assignment()?,
        };
        self.power(base)
    }

    /// `!`, `-` or `+`, and what `read` finds after it.
    fn signed(&mut self, read: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let operator = self.fixed();
        self.advance()?;
        let sign = if operator == "-" { -1.0 } else { 1.0 };
        Ok(match self.nested(read)? {
            operand if operator == "!" => Expr::Not(Box::new(operand)),
            Expr::Number(value) => Expr::Number(sign * value),
            operand => Expr::Chain(
                Box::new(operand),
                vec![(Arithmetic::Multiply, Expr::Number(sign))],
            ),
        })
    }

    /// What follows a sign after `$`. An assignment that comes next is to the field.
    fn signed_field_number(&mut self) -> Parsed<Expr> {
        if matches!(self.fixed(), "!" | "-" | "+") {
            return self.signed(Self::signed_field_number);
        }
        let base = self.primary().and_then(|operand| self.stepped(operand))?;
        self.power(base)
    }

    fn stepped(&mut self, target: Expr) -> Parsed<Expr> {
        match self.fixed() {
            operator @ ("++" | "--") if target.is_assignable() => {
                self.advance()?;
                Ok(Expr::Postfix(
                    Box::new(target),
                    if operator == "++" { 1 } else { -1 },
                ))
            }
            _ => Ok(target),
        }
    }

    fn power(&mut self, base: Expr) -> Parsed<Expr> {
        if self.take("^")? {
            return Ok(Expr::Chain(
                Box::new(base),
                vec![(Arithmetic::Power, self.nested(Self::unary)?)],
            ));
        }
        Ok(base)
    }

    /// An operand, with the assignment or step that follows it. So `a && b = c` assigns to `b`.
    fn assignment(&mut self) -> Parsed<Expr> {
        let target = self.primary()?;
        match self.fixed() {
            _ if !target.is_assignable() => Ok(target),
            "++" | "--" => {
                let is_field = matches!(target, Expr::Field(_));
                let stepped = self.stepped(target)?;
                if is_field
                    && (matches!(self.fixed(), "++" | "--") || ASSIGNMENTS.contains(&self.fixed()))
                {
                    return Err(self.error(STEPPED_FIELD));
                }
                Ok(stepped)
            }
            operator if ASSIGNMENTS.contains(&operator) => {
                self.advance()?;
                Ok(Expr::Assign(
                    Box::new(target),
                    arithmetic(&operator[..1]),
                    Box::new(self.expression()?),
                ))
            }
            _ => Ok(target),
        }
    }

    fn variable(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let mut variable = Expr::Variable(parser.name()?);
            while parser.take("[")? {
                parser.deepen()?;
                variable = Expr::Element(Box::new(variable), parser.enclosed("]")?);
            }
            Ok(variable)
        })
    }

    fn getline_target(&mut self) -> Parsed<Option<Box<Expr>>> {
        let is_named = matches!(self.token, Token::Name(_) | Token::Fixed("$"));
        Ok(if is_named {
            Some(Box::new(self.nested(Self::primary)?))
        } else {
            None
        })
    }

    fn call(&mut self) -> Parsed<Expr> {
        let name = self.name()?;
        if name == "length" && self.fixed() != "(" {
            return Ok(Expr::Call(name, Vec::new()));
        }
        self.expect("(")?;
        Ok(Expr::Call(
            name,
            if self.take(")")? {
                Vec::new()
            } else {
                self.enclosed(")")?
            },
        ))
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let constant = match &mut self.token {
            Token::Number(value) => Expr::Number(*value),
            Token::Text(text) => Expr::Text(std::mem::take(text)),
            Token::Fixed("/" | "/=") => {
                Expr::Regex(self.lexer.regex().map_err(|problem| self.error(problem))?)
            }
            Token::Name(name)
                if Builtin::named(name, self.lexer.dialect).is_none()
                    || self.parameters.contains(name) =>
            {
                return self.variable();
            }
            Token::Name(_) | Token::Call(_) => return self.call(),
            Token::Fixed("(" | "$" | "++" | "--" | "getline" | "@") => {
                return self.nested(Self::prefixed);
            }
            _ => return self.unexpected(),
        };
        self.advance().map(|_| constant)
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        let prefix = self.fixed();
        self.advance()?;
        Ok(match prefix {
            "(" => Expr::Group(self.enclosed(")")?),
            "$" if matches!(self.fixed(), "-" | "+" | "!") => {
                Expr::Field(Box::new(self.signed_field_number()?))
            }
            "$" if self.fixed() == "$" => Expr::Field(Box::new(
                self.primary().and_then(|inner| self.stepped(inner))?,
            )),
            "@" if !matches!(self.token, Token::Call(_)) => {
                return Err(self.error(
                    "of the directives, only @include at the start of a line is supported",
                ));
            }
            "@" => match self.call()? {
                Expr::Call(name, arguments) => {
                    Expr::IndirectCall(Box::new(Expr::Variable(name)), arguments)
                }
                other => other,
            },
            "$" => Expr::Field(Box::new(self.primary()?)),
            "getline" => {
                let target = self.getline_target()?;
                let source = if self.take("<")? {
                    Some((Redirect::Read, Box::new(self.chain(true)?)))
                } else {
                    None
                };
                Expr::Getline(source, target)
            }
            _ => {
                let target = self.primary()?;
                if matches!(target, Expr::Field(_)) && matches!(self.fixed(), "++" | "--") {
                    return Err(self.error(STEPPED_FIELD));
                }
                Expr::Assign(
                    Box::new(target),
                    arithmetic(&prefix[1..]),
                    Box::new(Expr::Number(1.0)),
                )
            }
        })
    }
}
