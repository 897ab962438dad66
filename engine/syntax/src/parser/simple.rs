//! Simple commands.

use crate::cursor::Parser;
use crate::error::{Result, Site};
use crate::tree::*;
use crate::words::{Assignment, Subscripts};
use std::rc::Rc;

/// Commands whose arguments may be array assignments.
const TAKE_ARRAYS: [&[u8]; 8] = [
    b"declare",
    b"typeset",
    b"local",
    b"export",
    b"readonly",
    b"alias",
    b"eval",
    b"let",
];

impl Parser<'_> {
    pub(super) fn simple_command(&mut self, after_pipe: bool) -> Result<Rc<Command>> {
        let mut line = self.line();
        let (mut words, mut redirects, mut assignments) = (Vec::<Word>::new(), Vec::new(), 0);
        let mut takes_arrays = true;
        loop {
            self.skip_blanks();
            let leading = words.len() == assignments;
            if self.after_chaining_alias() || leading {
                self.start_command()?;
            }
            if matches!(self.peek(), None | Some(b'\n' | b';' | b'|' | b')')) {
                break;
            }
            if after_pipe && let Some(angle) = self.angle_argument(&words[assignments..]) {
                words.push(angle);
                continue;
            }
            if self.redirect_into(&mut redirects)? {
                continue;
            }
            let mut word = self.word(if leading {
                Subscripts::AfterName
            } else {
                Subscripts::None
            })?;
            if word.source().is_empty() {
                break;
            }
            // Bash notes the line once it knows that this is no function's definition.
            if words.is_empty() || (words.len() == 1 && assignments == 0) {
                line = self.line();
            }
            let assigns = takes_arrays && Assignment::is_one(&word);
            if assigns && word.source().ends_with(b"=") && self.sees("(") {
                word = self.with_array(&word)?;
            }
            if leading && assigns {
                assignments += 1;
            } else if leading {
                takes_arrays = TAKE_ARRAYS.contains(&word.source());
            }
            words.push(word);
        }
        if words.is_empty() && redirects.is_empty() {
            return Err(self.unexpected());
        }
        let kind = if words.len() == 1 && assignments == 0 && redirects.is_empty() && self.eat("(")
        {
            self.skip_blanks();
            self.expect(")")?;
            self.function_body(words.remove(0))?
        } else {
            if words.capacity() > 8 {
                words.shrink_to_fit();
            }
            CommandKind::Simple { words, assignments }
        };
        Ok(Rc::new(Command {
            kind,
            redirects,
            line,
        }))
    }

    /// Reads `(..)`, and whatever is joined to it, onto the end of `word`.
    fn with_array(&mut self, word: &Word) -> Result<Word> {
        let elements = self.array_elements()?;
        let rest = self.word(Subscripts::None)?;
        let inside = elements
            .iter()
            .map(Word::source)
            .collect::<Vec<_>>()
            .join(&b' ');
        let source = [word.source(), b"(", &inside, b")", rest.source()].concat();
        Ok(Word::new(
            [word.parts(), &[Part::Array(elements)], rest.parts()].concat(),
            &source,
        ))
    }

    /// Reads `(..)` as the value of an array.
    pub fn array_elements(&mut self) -> Result<Rc<[Word]>> {
        let line = self.line();
        self.expect("(")?;
        let mut elements = Vec::new();
        loop {
            self.skip_newlines();
            if self.eat(")") {
                return Ok(elements.into());
            }
            if self.peek().is_none() {
                return Err(self.unclosed(')', line));
            }
            let element = self.word(Subscripts::Leading)?;
            if element.source().is_empty() {
                let mut error = self.unexpected();
                if self.depth == 0 && error.line == line {
                    error.site = Site::Array;
                }
                return Err(error);
            }
            elements.push(element);
        }
    }
}
