//! Reads what operators join: paths, literals, calls, and the forms that start with a keyword.

use super::operators::{Infix, join};
use super::{Parsed, Parser, chain};
use crate::jq::language::lexer::Token;
use crate::jq::language::tree::{Accessor, Filter};
use crate::jq::number;
use crate::jq::operators::Operator;
use crate::jq::value::Value;

fn formatted<'a>(format: &str) -> Filter<'a> {
    Filter::Call("format", vec![Filter::text(format)])
}

impl<'a> Parser<'a> {
    pub(super) fn term(&mut self) -> Parsed<Filter<'a>> {
        let depth = self.depth;
        let (mut base, mut steps) = (self.primary()?, Vec::new());
        let with = |base, steps: Vec<_>| {
            if steps.is_empty() {
                base
            } else {
                Filter::Path(Box::new(base), steps)
            }
        };
        loop {
            if self.take("?") {
                self.deepen()?;
                base = Filter::Try(Box::new(with(base, std::mem::take(&mut steps))), None);
            } else if let Token::Field(_) | Token::Mark("." | "[") = self.lexer.token {
                steps.push(Accessor {
                    key: self.step_key()?,
                    is_optional: self.take("?"),
                });
            } else {
                self.depth = depth;
                return Ok(with(base, steps));
            }
        }
    }

    fn step_key(&mut self) -> Parsed<Option<Filter<'a>>> {
        match self.lexer.advance() {
            Token::Field(name) => return Ok(Some(Filter::text(name))),
            Token::Mark(".") if !self.take("[") => return self.string().map(Some),
            _ if self.take("]") => return Ok(None),
            _ => {}
        }
        let start = if self.is_at(":") {
            None
        } else {
            Some(self.query()?)
        };
        if !self.take(":") {
            return self.expect("]").map(|()| start);
        }
        let end = if start.is_some() && self.take("]") {
            None
        } else {
            Some(self.query_before("]")?)
        };
        let bound = |name, bound: Option<_>| {
            (
                Filter::text(name),
                bound.or(Some(Filter::Constant(Value::Null))),
            )
        };
        Ok(Some(Filter::Object(vec![
            bound("start", start),
            bound("end", end),
        ])))
    }

    fn primary(&mut self) -> Parsed<Filter<'a>> {
        let read: fn(&mut Self) -> Parsed<Filter<'a>> = match self.lexer.token {
            Token::Field(_) => return Ok(Filter::Identity),
            Token::Mark(".") if self.lexer.is_before_string() => return Ok(Filter::Identity),
            Token::Mark("\"") => return self.string(),
            Token::Format(_) if self.lexer.is_before_string() => return self.string(),
            Token::Mark("(") => |parser| parser.query_before(")"),
            Token::Mark("[") => Self::array,
            Token::Mark("{") => Self::object,
            Token::Mark("-") => Self::negation,
            Token::Word("if") => Self::conditional,
            Token::Word("try") => Self::attempt,
            Token::Word("reduce") => |parser| parser.fold(false),
            Token::Word("foreach") => |parser| parser.fold(true),
            Token::Word("break") => |parser| parser.variable().map(Filter::Break),
            Token::Word(_) => return self.call(),
            _ => return self.atom(),
        };
        self.lexer.advance();
        self.nested(read)
    }

    fn atom(&mut self) -> Parsed<Filter<'a>> {
        let atom = match self.lexer.token {
            Token::Mark(".") => Filter::Identity,
            Token::Mark("..") => Filter::Call("_descend", Vec::new()),
            Token::Number(digits) => {
                Filter::Constant(number::parse(digits.as_bytes()).unwrap_or_default())
            }
            Token::Format(name) => formatted(name),
            Token::Variable("__loc__") => {
                let line = self.lexer.position().0;
                Filter::Constant(Value::record([
                    ("file", "<top-level>".into()),
                    ("line", line.into()),
                ]))
            }
            Token::Variable(name) => Filter::Variable(name),
            _ => return Err(self.unexpected()),
        };
        self.lexer.advance();
        Ok(atom)
    }

    fn negation(&mut self) -> Parsed<Filter<'a>> {
        let operand = self.term()?;
        let constant = if let Filter::Constant(constant) = &operand {
            number::negated(constant)
        } else {
            None
        };
        Ok(constant.map_or_else(|| operand.then("_negate"), Filter::Constant))
    }

    fn call(&mut self) -> Parsed<Filter<'a>> {
        Ok(match self.name()? {
            name if self.take("(") => {
                let arguments = self.list(";", Self::query)?;
                self.expect(")").map(|()| Filter::Call(name, arguments))?
            }
            "null" => Filter::Constant(Value::Null),
            name @ ("true" | "false") => Filter::Constant((name == "true").into()),
            name => Filter::Call(name, Vec::new()),
        })
    }

    fn string(&mut self) -> Parsed<Filter<'a>> {
        let mut format = "text";
        if let Token::Format(name) = self.lexer.token {
            format = name;
            self.lexer.advance();
        }
        let mut parts = Vec::new();
        let mut opening = "\"";
        loop {
            if !self.is_at(opening) {
                return Err(self.unexpected());
            }
            let (text, has_ended) = self
                .lexer
                .string_part()
                .map_err(|problem| self.fault(problem))?;
            parts.extend((parts.is_empty() || !text.is_empty()).then(|| Filter::text(&text)));
            if has_ended {
                let start = parts.remove(0);
                return Ok(parts.into_iter().fold(start, |text, part| {
                    join(text, Infix::Operate(Operator::Add), part)
                }));
            }
            parts.push(Filter::Pipe(vec![self.query()?, formatted(format)]));
            opening = ")";
        }
    }

    fn array(&mut self) -> Parsed<Filter<'a>> {
        if self.take("]") {
            return Ok(Filter::Constant(Vec::new().into()));
        }
        Ok(Filter::Array(Box::new(self.query_before("]")?)))
    }

    pub(super) fn key(&mut self) -> Parsed<Filter<'a>> {
        if let Token::Word(name) = self.lexer.token {
            self.lexer.advance();
            return Ok(Filter::text(name));
        }
        match if self.take("(") {
            self.query_before(")")?
        } else {
            self.string()?
        } {
            Filter::Constant(key) if key.text().is_none() => {
                Err(self.fault(&format!("Cannot use {} as object key", key.described())))
            }
            key => Ok(key),
        }
    }

    fn object(&mut self) -> Parsed<Filter<'a>> {
        let mut entries = Vec::new();
        while !self.take("}") {
            let first = self.lexer.token;
            let key = if let Token::Variable(_) = first {
                self.atom()?
            } else {
                self.key()?
            };
            entries.push(match first {
                _ if self.take(":") => (
                    key,
                    Some(chain(
                        self.list("|", |parser| parser.expression(0))?,
                        Filter::Pipe,
                    )),
                ),
                Token::Variable(name) => (Filter::text(name), Some(key)),
                Token::Mark("(") => return Err(self.unexpected()),
                _ => (key, None),
            });
            if !self.is_at("}") {
                self.expect(",")?;
            }
        }
        Ok(Filter::Object(entries))
    }

    fn conditional(&mut self) -> Parsed<Filter<'a>> {
        let branches = self.list("elif", |parser| {
            Ok((parser.query_before("then")?, parser.query()?))
        })?;
        let otherwise = if self.take("else") {
            self.query()?
        } else {
            Filter::Identity
        };
        self.expect("end")
            .map(|()| Filter::If(branches, Box::new(otherwise)))
    }

    fn attempt(&mut self) -> Parsed<Filter<'a>> {
        let body = Box::new(self.term()?);
        Ok(Filter::Try(
            body,
            if self.take("catch") {
                Some(Box::new(self.term()?))
            } else {
                None
            },
        ))
    }

    fn fold(&mut self, yields_each: bool) -> Parsed<Filter<'a>> {
        let source = self.expression(0)?;
        let (binding, start, update) = (
            self.binding(source, "(")?,
            self.query_before(";")?,
            self.query()?,
        );
        let extract = if yields_each && self.take(";") {
            self.query()?
        } else {
            Filter::Identity
        };
        let (start, update, extract) = (
            Box::new(start),
            Box::new(update),
            yields_each.then(|| Box::new(extract)),
        );
        self.expect(")").map(|()| Filter::Fold {
            binding,
            start,
            update,
            extract,
        })
    }
}
