//! Lists, chains and pipelines; keywords and aliases.

mod added_commands;
mod compound;
mod redirect;
mod simple;
mod test;

pub(crate) use redirect::{PendingDocument, unquote};
pub use test::{is_binary_test, is_unary_test};

use crate::cursor::{ActiveAlias, Parser, is_delimiter};
use crate::error::Result;
use crate::tree::*;
use crate::words::{is_plain, push_sparingly};
use std::rc::Rc;

const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

pub fn keywords() -> &'static [&'static str] {
    &KEYWORDS
}

pub fn is_keyword(word: &[u8]) -> bool {
    !keyword_spelled(word).is_empty()
}

/// Up to eight bytes as one number, with the first of them highest.
const fn packed(mut word: &[u8]) -> u64 {
    let mut number = 0;
    while let [byte, rest @ ..] = word {
        (number, word) = (number << 8 | *byte as u64, rest);
    }
    number
}

/// Empty if `word` is none.
fn keyword_spelled(word: &[u8]) -> &'static str {
    /// For each length, a bit for the first byte of each keyword that has it. Most words are ruled out by that.
    const INITIALS: [u64; 9] = {
        let (mut initials, mut index) = ([0; 9], 0);
        while index < KEYWORDS.len() {
            initials[KEYWORDS[index].len()] |= 1 << (KEYWORDS[index].as_bytes()[0] & 63);
            index += 1;
        }
        initials
    };
    const PACKED: [u64; KEYWORDS.len()] = {
        let (mut all, mut index) = ([0; KEYWORDS.len()], 0);
        while index < KEYWORDS.len() {
            all[index] = packed(KEYWORDS[index].as_bytes());
            index += 1;
        }
        all
    };
    match (INITIALS.get(word.len()), word.first()) {
        (Some(initials), Some(first)) if initials >> (first & 63) & 1 == 1 => {
            let packed = packed(word);
            let found = PACKED.iter().position(|&keyword| keyword == packed);
            found.map_or("", |index| KEYWORDS[index])
        }
        _ => "",
    }
}

/// For a command that has just been read.
fn redirects_of(command: &mut Rc<Command>) -> &mut Vec<Redirect> {
    &mut Rc::get_mut(command)
        .expect("nothing else has it yet")
        .redirects
}

impl Parser<'_> {
    /// Reads to the end of the next line that completes a command. A blank line gives an empty list, and the end of
    /// input `None`.
    pub fn next_command(&mut self) -> Result<Option<List>> {
        self.start_afresh();
        if self.peek().is_none() {
            return Ok(None);
        }
        let mut list = List::default();
        let mut separated = true;
        loop {
            if separated {
                self.start_command()?;
            }
            if self.peek().is_none() {
                self.read_documents();
                return Ok(Some(list));
            } else if self.newline() {
                // An alias can leave more lines behind.
                if self.at == self.buffer.len() {
                    return Ok(Some(list));
                }
                separated = true;
            } else if separated {
                separated = self.chain_into(&mut list)?;
            } else {
                return Err(self.unexpected());
            }
        }
    }

    /// Reads all the input as one list.
    pub fn whole_script(&mut self) -> Result<List> {
        let mut script = List::default();
        while let Some(list) = self.next_command()? {
            script.0.extend(list.0);
        }
        Ok(script)
    }

    /// Reads commands up to a token that closes something, which it leaves.
    pub(crate) fn list(&mut self) -> Result<List> {
        let mut list = List::default();
        loop {
            self.start_command_after_newlines()?;
            if matches!(self.peek(), None | Some(b')' | b';'))
                || matches!(
                    self.keyword(),
                    "then" | "else" | "elif" | "fi" | "do" | "done" | "esac" | "}"
                )
                || (!self.chain_into(&mut list)? && self.peek() != Some(b'\n'))
            {
                return Ok(list);
            }
        }
    }

    /// Reads a chain and the `;` or `&` after it. Returns whether there was one.
    fn chain_into(&mut self, list: &mut List) -> Result<bool> {
        let mut chain = Chain {
            first: self.pipeline()?,
            rest: Vec::new(),
            background: false,
            ends_line: false,
        };
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else {
                break;
            };
            self.start_command_after_newlines()?;
            chain.rest.push((connector, self.pipeline()?));
        }
        chain.background = self.eat("&");
        let separated = chain.background || (!self.sees(";;") && !self.sees(";&") && self.eat(";"));
        chain.ends_line = !separated && self.peek() == Some(b'\n');
        push_sparingly(&mut list.0, chain);
        Ok(separated)
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let mut pipeline = Pipeline {
            negated: false,
            timed: None,
            stages: Default::default(),
        };
        loop {
            if self.eat_word("!") {
                pipeline.negated ^= true;
            } else if self.eat_word("time") {
                self.skip_blanks();
                pipeline.timed = Some(if self.eat_word("-p") {
                    Timing::Posix
                } else {
                    Timing::Default
                });
                self.skip_blanks();
                self.eat_word("--");
            } else {
                break;
            }
            self.start_command()?;
            if matches!(self.peek(), None | Some(b'\n' | b';')) {
                return Ok(pipeline);
            }
        }
        loop {
            let mut stage = self.command(!pipeline.stages.is_empty())?;
            let piped = !self.sees("||") && self.eat("|");
            if piped && self.eat("&") {
                redirects_of(&mut stage).push(Redirect {
                    descriptor: Descriptor::Number(2),
                    operator: RedirectOperator::DupOutput,
                    target: Word::from_literal(b"1"),
                    document: None,
                });
            }
            pipeline.stages.push(stage);
            if !piped {
                return Ok(pipeline);
            }
            self.start_command_after_newlines()?;
        }
    }

    /// Consumes a newline, and the here documents that follow it.
    fn newline(&mut self) -> bool {
        let found = self.eat("\n");
        if found {
            self.read_documents();
        }
        found
    }

    pub(crate) fn skip_newlines(&mut self) {
        self.skip_blanks();
        while self.newline() {
            self.skip_blanks();
        }
    }

    fn start_command_after_newlines(&mut self) -> Result<()> {
        self.start_command()?;
        while self.newline() {
            self.start_command()?;
        }
        Ok(())
    }

    /// Moves to the first word of a command, replacing aliases.
    #[inline]
    fn start_command(&mut self) -> Result<()> {
        self.skip_blanks();
        if self.has_aliases {
            self.replace_aliases()
        } else {
            Ok(())
        }
    }

    fn replace_aliases(&mut self) -> Result<()> {
        const MAX_ALIAS_TEXT: usize = 64 << 20;
        let before = self.buffer.len();
        loop {
            self.skip_blanks();
            if !self.replace_alias() {
                return Ok(());
            }
            if self.buffer.len() > before + MAX_ALIAS_TEXT {
                return Err(self.error("aliases expand to more than the limit of 64 MiB".into()));
            }
        }
    }

    fn replace_alias(&mut self) -> bool {
        let (length, at, dialect) = (self.plain_word_length(), self.at, self.dialect);
        let Some(text) = dialect.alias(self.ahead(length)) else {
            return false;
        };
        self.aliases.retain(|alias| alias.end > at);
        let name = self.ahead(length).to_vec();
        if self.aliases.iter().any(|alias| alias.name == name) {
            return false;
        }
        // The blank keeps the last word of the alias apart from an operator that follows.
        let gap: &[u8] = if text.last().is_some_and(u8::is_ascii_digit) {
            b" "
        } else {
            b""
        };
        self.splice(at..at + length, &[text, gap].concat());
        self.aliases.push(ActiveAlias {
            name,
            end: at + text.len(),
            chains: text.ends_with(b" "),
        });
        true
    }

    /// Moves to the next word, which is an alias too if it follows one that ends in a blank.
    fn chain_alias(&mut self) -> Result<()> {
        self.skip_blanks();
        if self.after_chaining_alias() {
            self.start_command()
        } else {
            Ok(())
        }
    }

    /// Whether an alias that ends in a blank has just been passed.
    #[inline]
    fn after_chaining_alias(&mut self) -> bool {
        if self.aliases.is_empty() {
            return false;
        }
        let at = self.at;
        let chains = self
            .aliases
            .iter()
            .any(|alias| alias.end <= at && alias.chains);
        self.aliases.retain(|alias| alias.end > at);
        chains
    }

    /// The length of the next word if it has no quotes or expansions, else 0.
    #[inline]
    fn plain_word_length(&mut self) -> usize {
        let length = self.run_length(0, is_plain);
        match self.buffer.get(self.at + length) {
            Some(b' ' | b'\t' | b'\n' | b';') => length,
            Some(b'"' | b'\'' | b'$') => 0,
            _ => self.plain_word_length_with_care(),
        }
    }

    /// The word may go on in another line, or in an extended glob.
    fn plain_word_length_with_care(&mut self) -> usize {
        let length = self.scan(0, is_plain);
        let opens_group = self.peek_at(length) == Some(b'(')
            && self.dialect.extglob()
            && self
                .ahead(length)
                .last()
                .is_some_and(|last| b"?*+@!".contains(last));
        if self.peek_at(length).is_none_or(is_delimiter) && !opens_group {
            length
        } else {
            0
        }
    }

    /// The keyword that comes next, or an empty string.
    fn keyword(&mut self) -> &'static str {
        let length = self.plain_word_length();
        keyword_spelled(self.ahead(length))
    }

    #[inline(always)]
    fn eat_word(&mut self, word: &str) -> bool {
        self.sees(word) && self.plain_word_length() == word.len() && self.eat(word)
    }

    fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub(crate) fn expect(&mut self, operator: &str) -> Result<()> {
        if self.eat(operator) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }
}
