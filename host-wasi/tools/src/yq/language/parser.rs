//! The grammar. As in yq, `|` binds tighter than `and` and `,`, and operators of one rank group from the right.

use crate::yq::scalars::Kind;
use crate::yq::tree::{Answer, Content};

const DEEPEST: usize = 200;
/// A longer one comes before any that it starts with.
const ASSIGNMENTS: [&str; 11] = [
    "==", "!=", "<=", ">=", "<", ">", "|=", "+=", "-=", "*=", "=",
];
const ARITHMETIC: [&str; 7] = ["//", "+", "-", "*+", "*", "/", "%"];
pub const ATTRIBUTES: [&str; 8] = [
    "style",
    "tag",
    "type",
    "anchor",
    "comments",
    "line_comment",
    "head_comment",
    "foot_comment",
];

type Child = Box<Expression>;

#[derive(Clone)]
pub enum Expression {
    Identity,
    Literal(Content),
    Interpolation(Vec<Expression>),
    Variable(String),
    /// `..`, or `...` to visit the keys too.
    Descend {
        with_keys: bool,
    },
    /// `.name`, where the name may have wildcards.
    Field(String),
    /// `[]`
    Members,
    /// The keys are computed from what the target is.
    Index(Child, Child),
    Slice(Child, Option<Child>, Option<Child>),
    Pipe(Vec<Expression>),
    Union(Vec<Expression>),
    Binary(&'static str, Child, Child),
    Collect(Child),
    Object(Vec<(Expression, Expression)>),
    Call(String, Vec<Expression>),
    /// A stage of a pipe, for the rest of which it sets the variable.
    Bind(Child, String),
    Reduce {
        source: Child,
        name: String,
        start: Child,
        step: Child,
    },
    SetAttribute {
        target: Child,
        name: &'static str,
        is_relative: bool,
        value: Child,
    },
}

pub struct Parsed {
    pub expression: Expression,
    /// The arguments of `load` and `load_str`, so that the files can be read beforehand.
    pub loads: Vec<Expression>,
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    loads: Vec<Expression>,
}

pub fn parse(source: &str) -> Answer<Parsed> {
    let mut parser = Parser {
        rest: source,
        depth: 0,
        loads: Vec::new(),
    };
    let expression = if parser.peek().is_empty() {
        Expression::Identity
    } else {
        parser.union()?
    };
    if parser.peek().is_empty() {
        Ok(Parsed {
            expression,
            loads: parser.loads,
        })
    } else {
        Err(parser.unexpected())
    }
}

fn is_word_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn chain(mut parts: Vec<Expression>, kind: fn(Vec<Expression>) -> Expression) -> Expression {
    if parts.len() == 1 {
        parts.remove(0)
    } else {
        kind(parts)
    }
}

impl<'a> Parser<'a> {
    /// What follows the blanks and comments.
    fn peek(&mut self) -> &'a str {
        while let Some(comment) = self.rest.trim_start().strip_prefix('#') {
            self.rest = comment.split_once('\n').map_or("", |(_, rest)| rest);
        }
        self.rest = self.rest.trim_start();
        self.rest
    }

    fn unexpected(&mut self) -> String {
        match self.peek() {
            "" => "bad expression: it ends too soon".into(),
            rest => format!("bad expression at '{rest:.30}'"),
        }
    }

    fn take(&mut self, spelling: &str) -> bool {
        let is_whole =
            |rest: &&str| !(spelling.ends_with(is_word_letter) && rest.starts_with(is_word_letter));
        self.peek()
            .strip_prefix(spelling)
            .filter(is_whole)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn expect(&mut self, spelling: &str) -> Answer<()> {
        if self.take(spelling) {
            Ok(())
        } else {
            Err(format!("{}; expected '{spelling}'", self.unexpected()))
        }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(
            self.rest
                .find(|letter| !belongs(letter))
                .unwrap_or(self.rest.len()),
        );
        taken
    }

    fn deepen(&mut self) -> Answer<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            Err("the expression is nested too deeply".into())
        } else {
            Ok(())
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Answer<Expression>) -> Answer<Child> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| read(self));
        self.depth = depth;
        result.map(Box::new)
    }

    fn list(
        &mut self,
        separator: &str,
        read: fn(&mut Self) -> Answer<Expression>,
    ) -> Answer<Vec<Expression>> {
        let mut items = vec![*self.nested(read)?];
        while self.take(separator) {
            items.push(*self.nested(read)?);
        }
        Ok(items)
    }

    fn union(&mut self) -> Answer<Expression> {
        Ok(chain(self.list(",", Self::logic)?, Expression::Union))
    }

    fn union_before(&mut self, closing: &str) -> Answer<Child> {
        let union = self.union()?;
        self.expect(closing).map(|()| Box::new(union))
    }

    /// `left`, or with one of `operators` after it, that applied to it and to what `right` reads.
    fn applied(
        &mut self,
        left: Expression,
        operators: &[&'static str],
        right: fn(&mut Self) -> Answer<Expression>,
    ) -> Answer<Expression> {
        let Some(operator) = operators.iter().find(|operator| self.take(operator)) else {
            return Ok(left);
        };
        if operator.starts_with('*')
            && self.rest.starts_with(['?', 'n', 'd', 'c', '+'])
            && !self.rest.starts_with("null")
        {
            return Err(format!(
                "the merge flag '{}' is not supported",
                &self.rest[..1]
            ));
        }
        Ok(Expression::Binary(
            operator,
            Box::new(left),
            self.nested(right)?,
        ))
    }

    fn logic(&mut self) -> Answer<Expression> {
        let mut stages = vec![self.stage()?];
        while self.take("|") {
            if let Some(Expression::Bind(..)) = stages.last() {
                self.deepen()?;
            }
            stages.push(self.stage()?);
        }
        self.applied(chain(stages, Expression::Pipe), &["and", "or"], Self::logic)
    }

    fn stage(&mut self) -> Answer<Expression> {
        let source = self.assignment()?;
        if !self.take("as") {
            return Ok(source);
        }
        self.expect("$")?;
        let (source, name) = (Box::new(source), self.take_while(is_word_letter).to_owned());
        if !self.take("ireduce") {
            return Ok(Expression::Bind(source, name));
        }
        self.expect("(")?;
        Ok(Expression::Reduce {
            source,
            name,
            start: self.union_before(";")?,
            step: self.union_before(")")?,
        })
    }

    fn assignment(&mut self) -> Answer<Expression> {
        let left = self.arithmetic()?;
        let Some(name) = ATTRIBUTES.into_iter().find(|name| self.take(name)) else {
            return self.applied(left, &ASSIGNMENTS, Self::assignment);
        };
        let is_relative = self.take("|=");
        if !is_relative {
            self.expect("=")?;
        }
        Ok(Expression::SetAttribute {
            target: Box::new(left),
            name,
            is_relative,
            value: self.nested(Self::assignment)?,
        })
    }

    fn arithmetic(&mut self) -> Answer<Expression> {
        let left = self.term()?;
        if ASSIGNMENTS
            .iter()
            .any(|operator| self.peek().starts_with(operator))
        {
            return Ok(left);
        }
        self.applied(left, &ARITHMETIC, Self::arithmetic)
    }

    fn term(&mut self) -> Answer<Expression> {
        let (depth, mut term) = (self.depth, self.primary()?);
        loop {
            term = if self.take(".[") || self.take("[") {
                self.brackets(term)?
            } else if self.peek().starts_with('.') {
                Expression::Pipe(vec![term, self.dotted()?])
            } else if self.take("?") {
                term
            } else {
                self.depth = depth;
                return Ok(term);
            };
            self.deepen()?;
        }
    }

    fn brackets(&mut self, target: Expression) -> Answer<Expression> {
        if self.take("]") {
            return Ok(Expression::Pipe(vec![target, Expression::Members]));
        }
        let start = if self.peek().starts_with(':') {
            None
        } else {
            Some(Box::new(self.union()?))
        };
        match (start, self.take(":")) {
            (Some(keys), false) => self
                .expect("]")
                .map(|()| Expression::Index(Box::new(target), keys)),
            (start, _) => {
                let end = if self.take("]") {
                    None
                } else {
                    Some(self.union_before("]")?)
                };
                Ok(Expression::Slice(Box::new(target), start, end))
            }
        }
    }

    fn dotted(&mut self) -> Answer<Expression> {
        Ok(match self.take_while(|letter| letter == '.').len() {
            1 if self.rest.starts_with('"') => {
                let (name, rest) = self.rest[1..]
                    .split_once('"')
                    .ok_or("bad expression: a quote is not closed")?;
                self.rest = rest;
                Expression::Field(name.into())
            }
            1 => match self
                .take_while(|letter| !letter.is_whitespace() && !";{}:[],|.()=!".contains(letter))
            {
                "" => Expression::Identity,
                name => Expression::Field(name.strip_suffix('?').unwrap_or(name).into()),
            },
            dots => Expression::Descend {
                with_keys: dots > 2,
            },
        })
    }

    fn primary(&mut self) -> Answer<Expression> {
        let mark = match self.peek().as_bytes() {
            [b'.', ..] => return self.dotted(),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => return self.number(),
            [b'a'..=b'z' | b'A'..=b'Z' | b'@', ..] => return self.call(),
            &[mark @ (b'(' | b'[' | b'{' | b'"' | b'$' | b'~'), ..] => mark,
            _ => return Err(self.unexpected()),
        };
        self.rest = &self.rest[1..];
        match mark {
            b'(' => self.union_before(")").map(|inner| *inner),
            b'[' if self.take("]") => Ok(Expression::Literal(Content::Sequence(Vec::new()))),
            b'[' => self.union_before("]").map(Expression::Collect),
            b'{' => self.object(),
            b'"' => self.string(),
            b'$' => Ok(Expression::Variable(self.take_while(is_word_letter).into())),
            _ => Ok(Expression::Literal(Content::Scalar(Kind::Null, "~".into()))),
        }
    }

    fn number(&mut self) -> Answer<Expression> {
        let sign = if self.take("-") { "-" } else { "" };
        let text = [
            sign,
            self.take_while(|letter| is_word_letter(letter) || letter == '.'),
        ]
        .concat();
        match Kind::of(&text) {
            kind @ (Kind::Int | Kind::Float) => {
                Ok(Expression::Literal(Content::Scalar(kind, text)))
            }
            _ => Err(format!("bad expression: '{text}' is not a number")),
        }
    }

    fn call(&mut self) -> Answer<Expression> {
        let name = self.take_while(|letter| is_word_letter(letter) || letter == '@');
        if let kind @ (Kind::Null | Kind::Bool) = Kind::of(name) {
            return Ok(Expression::Literal(Content::Scalar(kind, name.into())));
        }
        let arguments = match name {
            _ if !self.take("(") => return super::functions::checked(name, Vec::new()),
            "env" | "strenv" => vec![Expression::Literal(
                self.take_while(|letter| letter != ')').trim().into(),
            )],
            _ => self.list(";", Self::union)?,
        };
        self.expect(")")?;
        if name.starts_with("load") {
            self.loads.extend(arguments.first().cloned());
        }
        match (name, &arguments[..]) {
            ("sub", [Expression::Union(both)]) => super::functions::checked(name, both.clone()),
            _ => super::functions::checked(name, arguments),
        }
    }

    fn object(&mut self) -> Answer<Expression> {
        let mut entries = Vec::new();
        while !self.take("}") {
            if !entries.is_empty() {
                self.expect(",")?;
            }
            let key = *self.nested(Self::logic)?;
            self.expect(":")?;
            entries.push((key, *self.nested(Self::logic)?));
        }
        Ok(Expression::Object(entries))
    }

    /// A backslash before any other letter stays, for regular expressions.
    fn string(&mut self) -> Answer<Expression> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            text += self.take_while(|letter| letter != '"' && letter != '\\');
            let escaped = self
                .rest
                .chars()
                .nth(1)
                .filter(|_| self.rest.starts_with('\\'));
            self.rest = self
                .rest
                .get(1 + escaped.map_or(0, char::len_utf8)..)
                .ok_or("bad expression: a quote is not closed")?;
            match escaped.map(|letter| (letter, "\"\\ntr".find(letter))) {
                Some((_, Some(index))) => text.push(b"\"\\\n\t\r"[index].into()),
                Some(('(', _)) => parts.extend([
                    Expression::Literal(std::mem::take(&mut text).into()),
                    *self.union_before(")")?,
                ]),
                Some((letter, None)) => text.extend(['\\', letter]),
                None => break,
            }
        }
        parts.push(Expression::Literal(text.into()));
        Ok(chain(parts, Expression::Interpolation))
    }
}
