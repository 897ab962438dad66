//! Reads rules and statements.

use super::code::Builtin;
use super::lexer::{Lexer, Token};
use super::tree::{Block, Dialect, Expr, Function, Redirect, Rule, Stmt, Tree};
use crate::support::quote::show;

const MAX_NESTING: usize = 150;

/// An error has its line number.
pub type Parsed<T> = Result<T, (u32, String)>;

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub token: Token,
    depth: usize,
    /// Among the values of `print`, where `>` redirects.
    pub printing: bool,
    /// An operand that has been read already.
    pub operand: Option<Expr>,
    /// Of the function that is being read. They hide gawk's own functions.
    pub parameters: Vec<String>,
}

pub fn parse(source: &[u8], dialect: Dialect) -> Parsed<Tree> {
    let mut parser = Parser {
        lexer: Lexer::new(source, dialect),
        token: Token::End,
        depth: 0,
        printing: false,
        operand: None,
        parameters: Vec::new(),
    };
    let mut tree = Tree {
        dialect,
        ..Tree::default()
    };
    parser.advance()?;
    loop {
        while parser.take("\n")? || parser.take(";")? {}
        if parser.token == Token::End {
            let describe = |letter: u8| {
                format!(
                    "escape sequence `\\{0}' treated as plain `{0}'",
                    show(&[letter])
                )
            };
            tree.warnings = parser
                .lexer
                .unknown_escapes
                .iter()
                .map(|&(line, letter)| (line, describe(letter)))
                .collect();
            return Ok(tree);
        }
        parser.item(&mut tree)?;
    }
}

impl Parser<'_> {
    pub fn error(&self, problem: &str) -> (u32, String) {
        let (line, column) = self.lexer.context();
        let start = column.saturating_sub(60);
        let shown = show(&line[start..line.len().min(column + 60)]);
        (
            self.lexer.line,
            format!("{problem}\n  {shown}\n  {:1$}^", "", column - start),
        )
    }

    pub fn unexpected<T>(&self) -> Parsed<T> {
        let at_end = matches!(self.token, Token::End | Token::Fixed("\n"));
        Err(self.error(if at_end {
            "unexpected newline or end of string"
        } else {
            "syntax error"
        }))
    }

    /// Returns the token that was current.
    pub fn advance(&mut self) -> Parsed<Token> {
        let next = self.lexer.next().map_err(|problem| self.error(problem))?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    /// The current keyword or operator, or nothing.
    pub fn fixed(&self) -> &'static str {
        if let Token::Fixed(text) = self.token {
            text
        } else {
            ""
        }
    }

    pub fn take(&mut self, text: &str) -> Parsed<bool> {
        Ok(self.fixed() == text && self.advance().map(|_| true)?)
    }

    /// Takes a token that newlines may follow.
    pub fn take_joiner(&mut self, text: &str) -> Parsed<bool> {
        Ok(self.take(text)? && self.skip_newlines().map(|()| true)?)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.take(text)? {
            Ok(())
        } else {
            self.unexpected()
        }
    }

    pub fn skip_newlines(&mut self) -> Parsed<()> {
        while self.take("\n")? {}
        Ok(())
    }

    /// Counts one more level, until the enclosing [`Parser::nested`] returns.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            Err(self.error(&format!("nested more than {MAX_NESTING} deep")))
        } else {
            Ok(())
        }
    }

    pub fn nested<T>(&mut self, read: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = read(self);
        self.depth = depth;
        result
    }

    pub fn name(&mut self) -> Parsed<String> {
        let (Token::Name(name) | Token::Call(name)) = self.token.clone() else {
            return self.unexpected();
        };
        self.advance().map(|_| name)
    }

    /// A name that is not that of one of `dialect`'s functions.
    fn new_name(&mut self, dialect: Dialect) -> Parsed<String> {
        match &self.token {
            Token::Name(name) | Token::Call(name) if Builtin::named(name, dialect).is_some() => {
                Err(self.error(&format!(
                    "`{name}' is a built-in function, it cannot be redefined"
                )))
            }
            _ => self.name(),
        }
    }

    fn item(&mut self, tree: &mut Tree) -> Parsed<()> {
        let keyword = self.fixed();
        tree.reads_input |= !matches!(keyword, "BEGIN" | "function");
        let section = match keyword {
            "BEGIN" => &mut tree.begin,
            "END" => &mut tree.end,
            "BEGINFILE" => &mut tree.begin_file,
            "ENDFILE" => &mut tree.end_file,
            "function" => {
                return self
                    .function()
                    .map(|function| tree.functions.push(function));
            }
            _ => return self.rule().map(|rule| tree.rules.push(rule)),
        };
        self.advance()?;
        section.extend(self.braces()?);
        Ok(())
    }

    fn function(&mut self) -> Parsed<Function> {
        self.advance()?;
        let (line, name, mut parameters) = (
            self.lexer.line,
            self.new_name(self.lexer.dialect)?,
            Vec::new(),
        );
        self.expect("(")?;
        while self.fixed() != ")" && (parameters.is_empty() || self.take_joiner(",")?) {
            parameters.push(self.new_name(Dialect::Posix)?);
        }
        self.expect(")")?;
        self.skip_newlines()?;
        self.parameters = parameters;
        let body = self.braces()?;
        Ok(Function {
            line,
            name,
            parameters: std::mem::take(&mut self.parameters),
            body,
        })
    }

    fn rule(&mut self) -> Parsed<Rule> {
        let line = self.lexer.line;
        let pattern = if self.fixed() == "{" {
            None
        } else {
            Some(self.expression()?)
        };
        let range_end = if self.take_joiner(",")? {
            Some(self.expression()?)
        } else {
            None
        };
        let action = match self.fixed() {
            "{" => self.braces()?,
            _ if self.at_terminator() => vec![(
                line,
                Stmt::Print {
                    formatted: false,
                    values: Vec::new(),
                    to: None,
                },
            )],
            _ => return self.unexpected(),
        };
        Ok(Rule {
            line,
            pattern,
            range_end,
            action,
        })
    }

    fn at_terminator(&self) -> bool {
        matches!(self.token, Token::End | Token::Fixed(";" | "\n" | "}"))
    }

    fn statements(&mut self) -> Parsed<Block> {
        let mut block = Vec::new();
        self.skip_newlines()?;
        while !matches!(self.fixed(), "}" | "case" | "default") {
            block.extend(self.body()?);
        }
        Ok(block)
    }

    fn braces(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        let block = self.statements()?;
        self.expect("}").map(|()| block)
    }

    /// One statement, and the newlines around it.
    fn body(&mut self) -> Parsed<Block> {
        self.skip_newlines()?;
        let block = vec![(self.lexer.line, self.nested(Self::statement)?)];
        self.skip_newlines().map(|()| block)
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn statement(&mut self) -> Parsed<Stmt> {
        if self.fixed() == "{" {
            return self.braces().map(Stmt::Block);
        } else if self.take(";")? {
            return Ok(Stmt::Block(Vec::new()));
        } else if self.take("if")? {
            return self.branches();
        } else if self.take("while")? {
            let condition = Some(self.condition()?);
            return Ok(Stmt::Loop {
                test_first: true,
                condition,
                step: Vec::new(),
                body: self.body()?,
            });
        } else if self.take("for")? {
            return self.for_loop();
        } else if self.take("switch")? {
            return self.switch();
        }
        let statement = if self.take("do")? {
            let body = self.body()?;
            self.expect("while")?;
            Stmt::Loop {
                test_first: false,
                condition: Some(self.condition()?),
                step: Vec::new(),
                body,
            }
        } else {
            self.simple_statement()?
        };
        if !self.at_terminator() {
            return self.unexpected();
        }
        self.take(";").map(|_| statement)
    }

    fn branches(&mut self) -> Parsed<Stmt> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition()?, self.body()?));
            if !self.take_joiner("else")? {
                return Ok(Stmt::If(branches, Vec::new()));
            } else if !self.take("if")? {
                return Ok(Stmt::If(branches, self.body()?));
            }
        }
    }

    fn clause(&mut self, end: &str) -> Parsed<Block> {
        Ok(if self.fixed() == end {
            Vec::new()
        } else {
            vec![(self.lexer.line, self.simple_statement()?)]
        })
    }

    fn for_loop(&mut self) -> Parsed<Stmt> {
        self.expect("(")?;
        let mut block = self.clause(";")?;
        if self.fixed() == ")" {
            let Some((_, Stmt::Expr(Expr::In(key, array)))) = block.pop() else {
                return self.unexpected();
            };
            self.advance()?;
            return Ok(Stmt::ForIn {
                key: *key,
                array: *array,
                body: self.body()?,
            });
        }
        self.expect(";")?;
        self.skip_newlines()?;
        let condition = if self.fixed() == ";" {
            None
        } else {
            Some(self.expression()?)
        };
        self.expect(";")?;
        self.skip_newlines()?;
        let step = self.clause(")")?;
        self.expect(")")?;
        block.push((
            self.lexer.line,
            Stmt::Loop {
                test_first: true,
                condition,
                step,
                body: self.body()?,
            },
        ));
        Ok(Stmt::Block(block))
    }

    fn switch(&mut self) -> Parsed<Stmt> {
        let (subject, mut cases) = (self.condition()?, Vec::new());
        self.skip_newlines()?;
        self.expect("{")?;
        self.skip_newlines()?;
        while !self.take("}")? {
            let label = if self.take("case")? {
                Some(self.expression()?)
            } else {
                self.expect("default").map(|()| None)?
            };
            let is_same = |(earlier, _): &(Option<Expr>, Block)| match (earlier, &label) {
                (None, None) => true,
                (Some(Expr::Number(a)), Some(Expr::Number(b))) => a == b,
                (Some(Expr::Text(a)), Some(Expr::Text(b))) => a == b,
                _ => false,
            };
            if cases.iter().any(is_same) {
                return Err(self.error("duplicate case in switch body"));
            } else if !matches!(
                label,
                None | Some(Expr::Number(_) | Expr::Text(_) | Expr::Regex(_))
            ) {
                return Err(self.error("a case must be a constant"));
            }
            self.expect(":")?;
            cases.push((label, self.statements()?));
        }
        Ok(Stmt::Switch(subject, cases))
    }

    fn simple_statement(&mut self) -> Parsed<Stmt> {
        let keyword = self.fixed();
        if ![
            "print", "printf", "delete", "break", "continue", "next", "nextfile", "exit", "return",
        ]
        .contains(&keyword)
        {
            return self.expression().map(Stmt::Expr);
        }
        self.advance()?;
        let mut operand = || {
            if self.at_terminator() {
                Ok(None)
            } else {
                self.expression().map(Some)
            }
        };
        Ok(match keyword {
            "break" => Stmt::Break,
            "continue" => Stmt::Continue,
            "next" => Stmt::Next,
            "nextfile" => Stmt::NextFile,
            "exit" => Stmt::Exit(operand()?),
            "return" => Stmt::Return(operand()?),
            "delete" => Stmt::Delete(self.expression()?),
            _ => self.print(keyword == "printf")?,
        })
    }

    fn print(&mut self, formatted: bool) -> Parsed<Stmt> {
        self.printing = true;
        let is_empty = self.at_terminator() || matches!(self.fixed(), ">" | ">>" | "|" | ")");
        let mut values = if is_empty { Vec::new() } else { self.list()? };
        if let [Expr::Group(inner)] = &mut values[..] {
            values = std::mem::take(inner);
        }
        let redirect = match self.fixed() {
            ">" => Some(Redirect::Write),
            ">>" => Some(Redirect::Append),
            "|" => Some(Redirect::ToCommand),
            _ => None,
        };
        let to = match redirect {
            Some(redirect) => Some((redirect, self.advance().and_then(|_| self.concatenation())?)),
            None => None,
        };
        self.printing = false;
        Ok(Stmt::Print {
            formatted,
            values,
            to,
        })
    }
}
