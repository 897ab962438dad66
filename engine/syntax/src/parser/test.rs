//! `[[ ]]`.

use crate::cursor::Parser;
use crate::error::{Result, SyntaxError};
use crate::tree::*;
use crate::words::End;

const BINARY: [&str; 15] = [
    "==", "=", "!=", "=~", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef",
];

pub fn is_unary_test(word: &[u8]) -> bool {
    matches!(word, [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

/// Whether `word` is a binary operator of `test`, which has all those of `[[ ]]` but `=~`.
pub fn is_binary_test(word: &[u8]) -> bool {
    word != b"=~" && BINARY.iter().any(|operator| operator.as_bytes() == word)
}

impl Parser<'_> {
    pub(super) fn test_command(&mut self) -> Result<CommandKind> {
        let test = self.test_any()?;
        if !self.eat_word("]]") {
            return Err(
                self.test_error("syntax error in conditional expression: unexpected token `{}'")
            );
        }
        Ok(CommandKind::Test(test))
    }

    fn test_any(&mut self) -> Result<Test> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || self.eat("||") {
            let mut terms = Vec::new();
            while terms.is_empty() || self.eat("&&") {
                terms.push(self.nested(Self::test_term)?);
                self.skip_newlines();
            }
            alternatives.push(if terms.len() == 1 {
                terms.remove(0)
            } else {
                Test::All(terms)
            });
        }
        Ok(if alternatives.len() == 1 {
            alternatives.remove(0)
        } else {
            Test::Any(alternatives)
        })
    }

    fn test_term(&mut self) -> Result<Test> {
        self.skip_newlines();
        if self.eat_word("!") {
            return Ok(Test::Not(Box::new(self.nested(Self::test_term)?)));
        }
        if self.eat("(") {
            let inner = self.test_any()?;
            if !self.eat(")") {
                return Err(self.test_error("unexpected token `{}', expected `)'"));
            }
            return Ok(Test::Group(Box::new(inner)));
        }
        self.test_primary()
    }

    fn test_primary(&mut self) -> Result<Test> {
        let left = self.test_operand(End::Word, "unexpected token `{}' in conditional command")?;
        if is_unary_test(left.source()) {
            let operand = self.test_operand(
                End::Word,
                "unexpected argument `{}' to conditional unary operator",
            )?;
            return Ok(Test::Unary(left.source()[1], operand));
        }
        self.skip_blanks();
        let found = BINARY.into_iter().find(|&text| {
            if text == "<" || text == ">" {
                self.eat(text)
            } else {
                self.eat_word(text)
            }
        });
        let Some(operator) = found else {
            if self.keyword() == "]]" || ["&&", "||", ")"].into_iter().any(|text| self.sees(text)) {
                return Ok(Test::Unary(b'n', left));
            }
            return Err(
                self.test_error("unexpected token `{}', conditional binary operator expected")
            );
        };
        let end = match operator {
            "=~" => End::Regex,
            "==" | "=" | "!=" => End::Pattern,
            _ => End::Word,
        };
        let right = self.test_operand(
            end,
            "unexpected argument `{}' to conditional binary operator",
        )?;
        Ok(Test::Binary(left, operator, right))
    }

    fn test_operand(&mut self, end: End, complaint: &str) -> Result<Word> {
        self.skip_blanks();
        let word = if self.keyword() == "]]" {
            Word::default()
        } else {
            self.word_until(end)?
        };
        if word.source().is_empty() {
            Err(self.test_error(complaint))
        } else {
            Ok(word)
        }
    }

    /// The next token takes the place of `{}`.
    fn test_error(&mut self, complaint: &str) -> Box<SyntaxError> {
        if self.peek().is_none() {
            let mut error = self.error("unexpected EOF while looking for `]]'".into());
            error.incomplete = true;
            return error;
        }
        let token = self.token_text();
        self.error(complaint.replace("{}", &token))
    }
}
