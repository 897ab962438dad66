//! The grammar of jq 1.8.

mod operators;
mod terms;

use super::lexer::{Lexer, Token};
use super::tree::{Binding, Definition, Filter, Pattern};

const DEEPEST: usize = 256;
#[rustfmt::skip]
const KEYWORDS: [&str; 18] = [
    "as", "def", "module", "import", "include", "if", "then", "else", "elif", "reduce", "foreach", "end", "and", "or",
    "try", "catch", "label", "break",
];

pub type Parsed<T> = Result<T, String>;

fn chain<'a>(mut parts: Vec<Filter<'a>>, kind: fn(Vec<Filter<'a>>) -> Filter<'a>) -> Filter<'a> {
    if parts.len() == 1 {
        parts.remove(0)
    } else {
        kind(parts)
    }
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
}
