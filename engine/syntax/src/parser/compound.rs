//! Compound commands and function definitions.

use super::redirects_of;
use crate::cursor::Parser;
use crate::error::Result;
use crate::limits::Counted;
use crate::tree::*;
use crate::words::{End, is_name};
use std::rc::Rc;

impl Parser<'_> {
    /// Reads one stage of a pipeline, and the blanks after it.
    pub(super) fn command(&mut self, after_pipe: bool) -> Result<Rc<Command>> {
        self.count(Counted::Commands)?;
        let line = self.line();
        let kind = match self.keyword() {
            "select" if after_pipe && self.sees_select_command() => {
                return self.simple_command(after_pipe);
            }
            "function" => self.function()?,
            "coproc" => self.coprocess()?,
            "" | "time" if !self.sees("(") => return self.simple_command(after_pipe),
            keyword => self.nested(|parser| parser.compound(keyword))?,
        };
        let mut command = Rc::new(Command {
            kind,
            redirects: Vec::new(),
            line,
        });
        loop {
            self.skip_blanks();
            if !self.redirect_into(redirects_of(&mut command))? {
                return Ok(command);
            }
        }
    }

    fn compound(&mut self, keyword: &str) -> Result<CommandKind> {
        if !keyword.is_empty() && !self.sees_compound() {
            return Err(self.unexpected());
        }
        self.at += keyword.len();
        match keyword {
            "{" => Ok(CommandKind::Group(self.body_until("}")?)),
            "if" => self.if_command(),
            "while" | "until" => {
                let condition = self.body_until("do")?;
                Ok(CommandKind::While {
                    until: keyword == "until",
                    condition,
                    body: self.body_until("done")?,
                })
            }
            "for" | "select" => self.for_command(keyword == "select"),
            "case" => self.case_command(),
            "[[" => self.test_command(),
            _ => self.parenthesised(),
        }
    }

    fn sees_compound(&mut self) -> bool {
        self.sees("(")
            || matches!(
                self.keyword(),
                "{" | "if" | "while" | "until" | "for" | "select" | "case" | "[["
            )
    }

    fn body(&mut self) -> Result<List> {
        let list = self.list()?;
        if list.0.is_empty() {
            Err(self.unexpected())
        } else {
            Ok(list)
        }
    }

    fn body_until(&mut self, closer: &str) -> Result<List> {
        let list = self.body()?;
        self.expect_word(closer)?;
        Ok(list)
    }

    fn parenthesised(&mut self) -> Result<CommandKind> {
        if let Some(expression) = self.double_parentheses()? {
            return Ok(CommandKind::Arithmetic(expression));
        }
        self.at += 1;
        let body = self.body()?;
        self.expect(")")?;
        Ok(CommandKind::Subshell(body))
    }

    fn if_command(&mut self) -> Result<CommandKind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_word("elif") {
            branches.push((self.body_until("then")?, self.body()?));
        }
        let otherwise = if self.eat_word("else") {
            Some(self.body()?)
        } else {
            None
        };
        self.expect_word("fi")?;
        Ok(CommandKind::If {
            branches,
            otherwise,
        })
    }

    fn for_command(&mut self, select: bool) -> Result<CommandKind> {
        self.skip_blanks();
        if !select && self.eat("((") {
            return self.arithmetic_for();
        }
        self.chain_alias()?;
        let name = self.required_word()?.source().to_vec();
        self.skip_newlines();
        self.chain_alias()?;
        let mut words = None;
        if self.eat_word("in") {
            let words = words.insert(Vec::new());
            self.chain_alias()?;
            while !matches!(self.peek(), Some(b';' | b'\n')) {
                words.push(self.required_word()?);
                self.chain_alias()?;
            }
        }
        Ok(CommandKind::For {
            select,
            name,
            words,
            body: self.loop_body()?,
        })
    }

    fn arithmetic_for(&mut self) -> Result<CommandKind> {
        let mut clauses: Box<[Word; 3]> = Box::default();
        for (clause, closer) in clauses.iter_mut().zip([";", ";", "))"]) {
            self.at += self.scan(0, |byte| byte == b' ' || byte == b'\t');
            *clause = self.expression(End::Clause)?;
            if !self.eat(closer) {
                return Err(self.error("syntax error: arithmetic expression required".into()));
            }
        }
        self.skip_blanks();
        Ok(CommandKind::ArithmeticFor {
            clauses,
            body: self.loop_body()?,
        })
    }

    fn loop_body(&mut self) -> Result<List> {
        self.eat(";");
        self.skip_newlines();
        if self.eat_word("{") {
            return self.body_until("}");
        }
        self.expect_word("do")?;
        self.body_until("done")
    }

    fn case_command(&mut self) -> Result<CommandKind> {
        self.skip_blanks();
        let subject = self.required_word()?;
        self.skip_newlines();
        self.expect_word("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_newlines();
            if self.eat_word("esac") {
                return Ok(CommandKind::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                self.skip_blanks();
                patterns.push(self.required_word()?);
                self.skip_blanks();
            }
            self.expect(")")?;
            let body = self.list()?;
            let ends = [
                (";;&", CaseEnd::Retest),
                (";;", CaseEnd::Break),
                (";&", CaseEnd::FallThrough),
            ];
            let end = match ends.into_iter().find(|(operator, _)| self.eat(operator)) {
                Some((_, end)) => end,
                None if self.keyword() == "esac" => CaseEnd::Break,
                None => return Err(self.unexpected()),
            };
            arms.push(CaseArm {
                patterns,
                body,
                end,
            });
        }
    }

    fn function(&mut self) -> Result<CommandKind> {
        self.at += "function".len();
        self.skip_blanks();
        let name = self.required_word()?;
        self.skip_blanks();
        let inside = self.scan(1, |byte| byte == b' ' || byte == b'\t');
        if self.sees("(") && self.peek_at(inside) == Some(b')') {
            self.at += inside + 1;
        }
        self.function_body(name)
    }

    pub(super) fn function_body(&mut self, name: Word) -> Result<CommandKind> {
        self.start_command_after_newlines()?;
        if !self.sees_compound() {
            return Err(self.unexpected());
        }
        Ok(CommandKind::Function {
            name,
            body: self.command(false)?,
        })
    }

    fn coprocess(&mut self) -> Result<CommandKind> {
        self.at += "coproc".len();
        self.skip_blanks();
        let (start, length) = (self.at, self.plain_word_length());
        let mut name = b"COPROC".to_vec();
        if !self.sees_compound() && is_name(self.ahead(length)) {
            let word = self.take(length);
            self.skip_blanks();
            if self.sees_compound() {
                name = word.to_vec();
            } else {
                self.at = start;
            }
        }
        Ok(CommandKind::Coprocess {
            name,
            body: self.nested(|parser| parser.command(false))?,
        })
    }
}
