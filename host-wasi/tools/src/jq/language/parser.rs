//! The grammar of jq 1.8.

use super::lexer::{Lexer, Token};
use super::tree::{Assignment, Binding, Definition, Filter, Pattern, Step};
use crate::jq::number;
use crate::jq::operators::Operator;
use crate::jq::value::Value;

const DEEPEST: usize = 256;
#[rustfmt::skip]
const KEYWORDS: [&str; 18] = [
    "as", "def", "module", "import", "include", "if", "then", "else", "elif", "reduce", "foreach", "end", "and", "or",
    "try", "catch", "label", "break",
];

pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Infix {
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

fn join<'a>(left: Filter<'a>, infix: Infix, right: Filter<'a>) -> Filter<'a> {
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

fn chain<'a>(mut parts: Vec<Filter<'a>>, kind: fn(Vec<Filter<'a>>) -> Filter<'a>) -> Filter<'a> {
    if parts.len() == 1 {
        parts.remove(0)
    } else {
        kind(parts)
    }
}

fn formatted<'a>(format: &str) -> Filter<'a> {
    Filter::Call("format", vec![Filter::text(format)])
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    depth: usize,
}

pub fn parse(source: &str) -> Parsed<Filter<'_>> {
    let mut parser = Parser {
        lexer: Lexer::new(source),
        depth: 0,
    };
    let filter = parser.query()?;
    if parser.lexer.token == Token::End {
        Ok(filter)
    } else {
        Err(parser.unexpected())
    }
}

/// Reads the definition that `source` starts with, after its `def`.
pub fn parse_definition(source: &str) -> Parsed<Definition<'_>> {
    Parser {
        lexer: Lexer::new(source),
        depth: 0,
    }
    .definition()
}

impl<'a> Parser<'a> {
    fn fault(&self, problem: &str) -> String {
        let (line, column) = self.lexer.position();
        format!("{problem} at <top-level>, line {line}, column {column}")
    }

    fn unexpected(&self) -> String {
        match self.lexer.token {
            Token::End => self.fault("syntax error, unexpected end of file"),
            Token::Word("import" | "include" | "module") => self.fault("modules are not supported"),
            _ => self.fault(&format!(
                "syntax error, unexpected '{}'",
                self.lexer.token_text()
            )),
        }
    }

    fn is_at(&self, spelling: &str) -> bool {
        matches!(self.lexer.token, Token::Mark(found) | Token::Word(found) if found == spelling)
    }

    fn take(&mut self, spelling: &str) -> bool {
        self.is_at(spelling).then(|| self.lexer.advance()).is_some()
    }

    fn expect(&mut self, spelling: &str) -> Parsed<()> {
        if self.take(spelling) {
            Ok(())
        } else {
            Err(format!("{}, expecting '{spelling}'", self.unexpected()))
        }
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            Err(self.fault("the filter is nested too deeply"))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| read(self));
        self.depth = depth;
        result
    }

    fn list<T>(&mut self, separator: &str, read: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.take(separator) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Parsed<&'a str> {
        let Token::Word(name) = self.lexer.token else {
            return Err(self.unexpected());
        };
        if KEYWORDS.contains(&name) {
            return Err(self.unexpected());
        }
        self.lexer.advance();
        Ok(name)
    }

    fn variable(&mut self) -> Parsed<&'a str> {
        let Token::Variable(name) = self.lexer.token else {
            return Err(self.unexpected());
        };
        self.lexer.advance();
        Ok(name)
    }

    fn query(&mut self) -> Parsed<Filter<'a>> {
        let stage = |parser: &mut Self| Ok(chain(parser.list(",", Self::item)?, Filter::Comma));
        Ok(chain(
            self.nested(|parser| parser.list("|", stage))?,
            Filter::Pipe,
        ))
    }

    fn query_before(&mut self, closing: &str) -> Parsed<Filter<'a>> {
        let query = self.query()?;
        self.expect(closing).map(|()| query)
    }

    /// What has a scope takes all that follows it.
    fn item(&mut self) -> Parsed<Filter<'a>> {
        if self.take("def") {
            return Ok(Filter::Define(
                self.list("def", Self::definition)?,
                Box::new(self.query()?),
            ));
        } else if self.take("label") {
            let name = self.variable()?;
            self.expect("|")?;
            return Ok(Filter::Label(name, Box::new(self.query()?)));
        }
        let source = self.expression(0)?;
        if !self.is_at("as") {
            return Ok(source);
        }
        Ok(Filter::Bind(
            self.binding(source, "|")?,
            Box::new(self.query()?),
        ))
    }

    fn definition(&mut self) -> Parsed<Definition<'a>> {
        let (name, mut parameters) = (self.name()?, Vec::new());
        if self.take("(") {
            let parameter = |parser: &mut Self| {
                parser
                    .variable()
                    .map(|name| (name, true))
                    .or_else(|_| Ok((parser.name()?, false)))
            };
            parameters = self.list(";", parameter)?;
            self.expect(")")?;
        }
        self.expect(":")?;
        let variables = parameters
            .iter()
            .filter(|(_, is_variable)| *is_variable)
            .map(|(name, _)| *name);
        let body = self.nested(|parser| {
            variables.clone().try_for_each(|_| parser.deepen())?;
            parser.query_before(";")
        })?;
        let body = variables.rfold(body, |body, name| {
            let patterns = vec![Pattern {
                name: Some(name),
                parts: Vec::new(),
            }];
            Filter::Bind(
                Binding {
                    source: Box::new(Filter::Call(name, Vec::new())),
                    patterns,
                },
                Box::new(body),
            )
        });
        Ok(Definition {
            name,
            parameters: parameters.into_iter().map(|(name, _)| name).collect(),
            body,
        })
    }

    fn binding(&mut self, source: Filter<'a>, closing: &str) -> Parsed<Binding<'a>> {
        self.expect("as")?;
        let patterns = self.list("?//", Self::pattern)?;
        self.expect(closing).map(|()| Binding {
            source: Box::new(source),
            patterns,
        })
    }

    fn pattern(&mut self) -> Parsed<Pattern<'a>> {
        let (parts, closing) = if self.take("[") {
            let items = self
                .nested(|parser| parser.list(",", Self::pattern))?
                .into_iter()
                .enumerate();
            (
                items
                    .map(|(index, item)| (Filter::Constant(index.into()), item))
                    .collect(),
                "]",
            )
        } else if self.take("{") {
            (
                self.nested(|parser| parser.list(",", Self::pattern_entry))?,
                "}",
            )
        } else {
            return Ok(Pattern {
                name: Some(self.variable()?),
                parts: Vec::new(),
            });
        };
        self.expect(closing).map(|()| Pattern { name: None, parts })
    }

    fn pattern_entry(&mut self) -> Parsed<(Filter<'a>, Pattern<'a>)> {
        let Ok(name) = self.variable() else {
            let key = self.key()?;
            self.expect(":")?;
            return Ok((key, self.pattern()?));
        };
        let parts = if self.take(":") {
            self.pattern()?.parts
        } else {
            Vec::new()
        };
        Ok((
            Filter::text(name),
            Pattern {
                name: Some(name),
                parts,
            },
        ))
    }

    /// Operators that bind no tighter than `floor` are left for the caller.
    fn expression(&mut self, floor: u8) -> Parsed<Filter<'a>> {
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

    fn term(&mut self) -> Parsed<Filter<'a>> {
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
                steps.push(Step {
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

    fn key(&mut self) -> Parsed<Filter<'a>> {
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
