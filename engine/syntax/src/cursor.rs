//! The parser's place in its input. It holds the text of one command, and takes a line only when it needs one.

use crate::error::{Result, Site, SyntaxError};
use crate::limits::Counts;
use crate::parser::PendingDocument;
use crate::tree::Word;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::ops::Range;
use tellin_text::Str;
use tellin_text::bytes::{append, find_near};

pub const MAX_NESTING: u32 = 500;

/// A source of script text.
pub trait Lines {
    /// Appends the next line with its newline, if it has one. Appends nothing at the end.
    fn read_line(&mut self, buffer: &mut Vec<u8>);
}

/// Lines held in memory. It keeps what has not been read.
pub struct Text<'a>(pub &'a [u8]);

impl Lines for Text<'_> {
    fn read_line(&mut self, buffer: &mut Vec<u8>) {
        let (line, rest) = self
            .0
            .split_at(find_near(b'\n', self.0).map_or(self.0.len(), |at| at + 1));
        append(buffer, line);
        self.0 = rest;
    }
}

/// The shell's settings that bear on parsing.
pub trait Dialect {
    fn extglob(&self) -> bool;
    fn alias(&self, name: &[u8]) -> Option<&[u8]>;
    /// If not, the parser is spared looking for them.
    fn has_aliases(&self) -> bool {
        true
    }
    /// Whether the shell adds a command of this name to those of bash.
    fn adds_command(&self, _name: &str) -> bool {
        false
    }
    /// Whether the command `name`, after a pipe and this many arguments, takes a `<` or `>` as its next argument.
    fn takes_angle(&self, _name: &Word, _arguments: usize) -> bool {
        false
    }
    /// Whether `$'..'` and `$".."` are quotes in the word of `"${name:-word}"`.
    fn extquote(&self) -> bool {
        true
    }
    /// Whether `$'\u20ac'` gives UTF-8.
    fn utf8(&self) -> bool {
        true
    }
}

/// An alias whose text is being read.
pub(crate) struct ActiveAlias {
    pub name: Vec<u8>,
    pub end: usize,
    /// Its text ends in a blank, so the next word may be an alias too.
    pub chains: bool,
}

pub struct Parser<'a> {
    lines: &'a mut dyn Lines,
    pub(crate) dialect: &'a dyn Dialect,
    pub(crate) has_aliases: bool,
    pub(crate) buffer: Vec<u8>,
    pub(crate) at: usize,
    first_line: u32,
    line_starts: SmallVec<[usize; 4]>,
    ended: bool,
    pub(crate) depth: u32,
    pub(crate) counts: Counts,
    pub(crate) in_substitution: bool,
    pub(crate) in_document: bool,
    pub(crate) documents: Vec<PendingDocument>,
    pub(crate) aliases: Vec<ActiveAlias>,
    /// Places where `((` proved to open subshells. Trying each once keeps nested ones from taking exponential time.
    pub(crate) not_arithmetic: BTreeSet<usize>,
    /// If wanted: each outermost piece of text that is printed in another form, with that form.
    pub(crate) respellings: Option<Vec<(Range<usize>, Vec<u8>)>>,
    /// Faults that do not stop the script, with their lines.
    pub warnings: Vec<(u32, String)>,
}

impl<'a> Parser<'a> {
    pub fn new(lines: &'a mut dyn Lines, dialect: &'a dyn Dialect, first_line: u32) -> Self {
        Self {
            lines,
            dialect,
            has_aliases: dialect.has_aliases(),
            buffer: Vec::new(),
            at: 0,
            first_line,
            line_starts: SmallVec::new(),
            ended: false,
            depth: 0,
            counts: Counts::default(),
            in_substitution: false,
            in_document: false,
            documents: Vec::new(),
            aliases: Vec::new(),
            not_arithmetic: BTreeSet::new(),
            respellings: None,
            warnings: Vec::new(),
        }
    }

    /// The number of the first line that has not been read.
    pub fn next_line(&self) -> u32 {
        self.first_line + self.line_starts.len() as u32
    }

    /// Forgets what has been read.
    pub(crate) fn start_afresh(&mut self) {
        self.first_line = self.next_line();
        self.at = 0;
        self.depth = 0;
        self.counts = Counts::default();
        self.in_substitution = false;
        self.buffer.clear();
        self.line_starts.clear();
        self.documents.clear();
        self.aliases.clear();
        self.not_arithmetic.clear();
    }

    #[inline]
    pub(crate) fn line(&self) -> u32 {
        let begun = match self.line_starts.last() {
            Some(&last) if last > self.at => {
                self.line_starts.partition_point(|&start| start <= self.at)
            }
            _ => self.line_starts.len(),
        };
        self.first_line + begun.saturating_sub(1) as u32
    }

    #[inline(never)]
    fn fill(&mut self) -> bool {
        let start = self.buffer.len();
        if !self.ended {
            self.lines.read_line(&mut self.buffer);
        }
        self.ended = self.buffer.len() == start;
        if find_near(0, &self.buffer[start..]).is_some() {
            let line = self.buffer.split_off(start);
            self.buffer
                .extend(line.into_iter().filter(|&byte| byte != 0));
        }
        if !self.ended {
            self.line_starts.push(start);
        }
        !self.ended
    }

    /// The byte `offset` ahead, as it stands.
    #[inline]
    pub(crate) fn raw_at(&mut self, offset: usize) -> Option<u8> {
        while self.at + offset >= self.buffer.len() {
            if !self.fill() {
                return None;
            }
        }
        Some(self.buffer[self.at + offset])
    }

    /// The byte `offset` ahead, once any line continuation there is removed.
    #[inline(always)]
    pub(crate) fn peek_at(&mut self, offset: usize) -> Option<u8> {
        match self.buffer.get(self.at + offset) {
            Some(&byte) if byte != b'\\' => Some(byte),
            None if self.ended => None,
            _ => self.peek_past_continuations(offset),
        }
    }

    #[inline(never)]
    fn peek_past_continuations(&mut self, offset: usize) -> Option<u8> {
        loop {
            let byte = self.raw_at(offset)?;
            let place = self.at + offset;
            if byte != b'\\' || self.buffer.get(place + 1) != Some(&b'\n') {
                return Some(byte);
            }
            self.splice(place..place + 2, b"");
        }
    }

    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        self.peek_at(0)
    }

    pub(crate) fn next_raw(&mut self) -> Option<u8> {
        let byte = self.raw_at(0)?;
        self.at += 1;
        Some(byte)
    }

    #[inline(always)]
    pub(crate) fn sees(&mut self, text: &str) -> bool {
        match (self.buffer.get(self.at), text.as_bytes()) {
            (Some(byte), [only]) if *byte != b'\\' => byte == only,
            (Some(byte), [first, ..]) if *byte != b'\\' && byte != first => false,
            _ => self.sees_each_byte(text),
        }
    }

    fn sees_each_byte(&mut self, text: &str) -> bool {
        text.bytes()
            .enumerate()
            .all(|(offset, byte)| self.peek_at(offset) == Some(byte))
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        self.at += if seen { text.len() } else { 0 };
        seen
    }

    /// The offset of the first byte from `offset` on that `accept` refuses.
    #[inline]
    pub(crate) fn scan(&mut self, mut offset: usize, accept: impl Fn(u8) -> bool) -> usize {
        while self.peek_at(offset).is_some_and(&accept) {
            offset += 1 + self.run_length(offset + 1, |byte| byte != b'\\' && accept(byte));
        }
        offset
    }

    /// How many bytes from `offset` on `accept` takes, as they stand and of those that have been read.
    #[inline(always)]
    pub(crate) fn run_length(&self, offset: usize, accept: impl Fn(u8) -> bool) -> usize {
        let rest = &self.buffer[self.at + offset..];
        rest.iter()
            .position(|&byte| !accept(byte))
            .unwrap_or(rest.len())
    }

    #[inline]
    pub(crate) fn ahead(&self, length: usize) -> &[u8] {
        &self.buffer[self.at..self.at + length]
    }

    pub(crate) fn take(&mut self, length: usize) -> Str {
        self.at += length;
        self.buffer[self.at - length..self.at].into()
    }

    pub(crate) fn since(&self, start: usize) -> Vec<u8> {
        self.buffer[start..self.at].to_vec()
    }

    pub(crate) fn splice(&mut self, range: Range<usize>, text: &[u8]) {
        let later_lines = self
            .line_starts
            .iter_mut()
            .rev()
            .take_while(|start| **start >= range.end);
        let alias_ends = self
            .aliases
            .iter_mut()
            .map(|alias| &mut alias.end)
            .filter(|end| **end >= range.end);
        for place in later_lines.chain(alias_ends) {
            *place = *place + text.len() - range.len();
        }
        if text.is_empty() {
            self.buffer.drain(range);
        } else {
            self.buffer.splice(range, text.iter().copied());
        }
    }

    /// Skips blanks and a comment.
    #[inline(always)]
    pub(crate) fn skip_blanks(&mut self) {
        while let Some(b' ' | b'\t') = self.buffer.get(self.at) {
            self.at += 1;
        }
        if matches!(self.buffer.get(self.at), None | Some(b'\\' | b'#')) {
            self.skip_further();
        }
    }

    /// Goes on through a continuation, a new line or a comment.
    #[inline(never)]
    fn skip_further(&mut self) {
        self.at += self.scan(0, |byte| byte == b' ' || byte == b'\t');
        if self.peek() == Some(b'#') {
            let rest = &self.buffer[self.at..];
            self.at += find_near(b'\n', rest).unwrap_or(rest.len());
        }
    }

    /// Runs `read` one level deeper.
    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_NESTING {
            return Err(self.error(format!(
                "syntax error: nesting is deeper than the limit of {MAX_NESTING}"
            )));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(crate) fn error(&self, message: String) -> Box<SyntaxError> {
        let site = if self.in_substitution {
            Site::Substitution
        } else {
            Site::Ordinary
        };
        Box::new(SyntaxError {
            line: self.line(),
            message,
            text: None,
            incomplete: false,
            site,
        })
    }

    pub(crate) fn unclosed(&self, closer: char, line: u32) -> Box<SyntaxError> {
        let message = format!("unexpected EOF while looking for matching `{closer}'");
        Box::new(SyntaxError {
            line,
            message,
            text: None,
            incomplete: true,
            site: Site::Ordinary,
        })
    }

    /// The error for whatever comes next.
    pub(crate) fn unexpected(&mut self) -> Box<SyntaxError> {
        if self.peek().is_none() {
            if self.in_substitution {
                return self.unclosed(')', self.next_line());
            }
            let message = "syntax error: unexpected end of file".into();
            return Box::new(SyntaxError {
                line: self.next_line(),
                message,
                text: None,
                incomplete: true,
                site: Site::Ordinary,
            });
        }
        let token = self.token_text();
        self.unexpected_token(&token)
    }

    pub(crate) fn unexpected_token(&self, token: &str) -> Box<SyntaxError> {
        let mut error = self.error(format!("syntax error near unexpected token `{token}'"));
        let start = memchr::memrchr(b'\n', &self.buffer[..self.at]).map_or(0, |at| at + 1);
        error.text = self.buffer[start..]
            .split(|&byte| byte == b'\n')
            .next()
            .map(<[u8]>::to_vec);
        error
    }

    /// The next token, as a message shows it.
    pub(crate) fn token_text(&mut self) -> String {
        const OPERATORS: [&str; 12] = [
            ";;&", ";;", ";&", "&&", "||", "|&", "<<<", "<<", ">>", "<&", ">&", "&>",
        ];
        if let Some(operator) = OPERATORS.into_iter().find(|operator| self.sees(operator)) {
            return operator.into();
        }
        if matches!(self.peek(), None | Some(b'\n')) {
            return "newline".into();
        }
        let length = self.scan(0, |byte| !is_delimiter(byte)).max(1);
        String::from_utf8_lossy(self.ahead(length)).into_owned()
    }
}

/// Whether `byte` ends an unquoted word.
#[inline(always)]
pub(crate) const fn is_delimiter(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
    )
}
