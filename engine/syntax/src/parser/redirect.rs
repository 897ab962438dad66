//! Redirections and here documents.

use crate::cursor::{Parser, Text};
use crate::error::Result;
use crate::tree::*;
use crate::words::{Subscripts, is_name, name_length};
use std::cell::OnceCell;
use std::rc::Rc;

/// A here document whose text starts on the next line.
pub(crate) struct PendingDocument {
    delimiter: Vec<u8>,
    expands: bool,
    strips_tabs: bool,
    line: u32,
    body: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// Reads a redirection if one comes next.
    #[inline(always)]
    pub(super) fn redirect_into(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool> {
        match self.peek() {
            Some(b'&') if self.sees("&&") => Ok(false),
            Some(b'<' | b'>' | b'&' | b'0'..=b'9' | b'{') => self.possible_redirect_into(redirects),
            _ => Ok(false),
        }
    }

    #[inline(never)]
    fn possible_redirect_into(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool> {
        let start = self.at;
        let descriptor = self.descriptor();
        let found =
            matches!(self.peek(), Some(b'<' | b'>' | b'&')) && !self.sees_process_substitution();
        let spelled = found.then(|| {
            RedirectOperator::SPELLINGS
                .into_iter()
                .find(|(text, _)| self.eat(text))
        });
        let Some((_, operator)) = spelled.flatten() else {
            self.at = start;
            return Ok(false);
        };
        self.skip_blanks();
        let target = self.word(Subscripts::None)?;
        if target.source().is_empty() {
            let token = self.token_text();
            return Err(self.unexpected_token(&token));
        }
        let mut document: Option<Rc<OnceCell<Word>>> = None;
        if let RedirectOperator::HereDocument | RedirectOperator::HereDocumentTabs = operator {
            let delimiter = unquote(target.source());
            self.documents.push(PendingDocument {
                expands: delimiter == target.source(),
                delimiter,
                strips_tabs: operator == RedirectOperator::HereDocumentTabs,
                line: self.line(),
                body: document.insert(Rc::default()).clone(),
            });
        }
        redirects.push(Redirect {
            descriptor,
            operator,
            target,
            document,
        });
        Ok(true)
    }

    /// Reads the `2` or `{name}` that is joined to an operator.
    fn descriptor(&mut self) -> Descriptor {
        if !matches!(self.peek(), Some(b'0'..=b'9' | b'{')) {
            return Descriptor::Default;
        }
        let length = self.plain_word_length();
        if !matches!(self.peek_at(length), Some(b'<' | b'>')) {
            return Descriptor::Default;
        }
        let descriptor = match self.ahead(length) {
            [b'{', name @ .., b'}'] if is_name(name) || is_element(name) => {
                Descriptor::Variable(name.to_vec())
            }
            digits => match str::from_utf8(digits)
                .ok()
                .and_then(|digits| digits.parse().ok())
            {
                Some(number) => Descriptor::Number(number),
                None => return Descriptor::Default,
            },
        };
        self.at += length;
        descriptor
    }

    pub(super) fn read_documents(&mut self) {
        if self.documents.is_empty() {
            return;
        }
        // As in bash, the text comes from the script, even if an alias has more lines to give.
        let is_in_alias = self.aliases.iter().any(|alias| alias.end >= self.at);
        let rest_of_line = if is_in_alias {
            self.buffer.split_off(self.at)
        } else {
            Vec::new()
        };
        for document in std::mem::take(&mut self.documents) {
            let line = self.next_line();
            let source = self.document_text(&document);
            let parts = if document.expands {
                let mut text = Text(&source);
                let mut parser = Parser::new(&mut text, self.dialect, line);
                (parser.depth, parser.counts) = (self.depth + 1, self.counts);
                let parts = parser.document_parts();
                self.counts = parser.counts;
                parts
            } else {
                vec![Part::Quoted(source[..].into())]
            };
            document.body.get_or_init(|| Word::new(parts, &source));
        }
        self.buffer.extend(rest_of_line);
    }

    fn document_text(&mut self, document: &PendingDocument) -> Vec<u8> {
        let mut text = Vec::new();
        while self.raw_at(0).is_some() {
            while document.strips_tabs && self.raw_at(0) == Some(b'\t') {
                self.at += 1;
            }
            let (line_at, start) = (self.at, text.len());
            self.document_line(document.expands, &mut text);
            let rest = text[start..].strip_prefix(&document.delimiter[..]);
            // In `$(cat <<END`, bash lets `END)` close both.
            let closes_both = self.in_substitution
                && rest.is_some_and(|rest| rest.trim_ascii().starts_with(b")"));
            if closes_both {
                self.at = line_at + document.delimiter.len();
            }
            if closes_both || rest == Some(b"\n") {
                text.truncate(start);
                return text;
            }
        }
        let (line, wanted) = (document.line, String::from_utf8_lossy(&document.delimiter));
        let message =
            format!("here-document at line {line} delimited by end-of-file (wanted `{wanted}')");
        self.warnings.push((self.line(), message));
        text
    }

    fn document_line(&mut self, joins_lines: bool, text: &mut Vec<u8>) {
        while self.raw_at(0).is_some() {
            let rest = &self.buffer[self.at..];
            let end = memchr::memchr(b'\n', rest);
            let line = &rest[..end.unwrap_or(rest.len())];
            let backslashes = line.iter().rev().take_while(|&&byte| byte == b'\\').count();
            let continues = joins_lines && backslashes % 2 == 1;
            text.extend_from_slice(&line[..line.len() - usize::from(continues)]);
            self.at += end.map_or(rest.len(), |end| end + 1);
            if !continues {
                break;
            }
        }
        text.push(b'\n');
    }
}

fn is_element(text: &[u8]) -> bool {
    let length = name_length(text);
    length > 0 && matches!(text[length..], [b'[', _, .., b']'])
}

/// Removes quotes and expands nothing, as for the delimiter of a here document.
pub(crate) fn unquote(source: &[u8]) -> Vec<u8> {
    let (mut text, mut quote) = (Vec::new(), None);
    let mut bytes = source.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\'' | b'"', None) => quote = Some(byte),
            _ if Some(byte) == quote => quote = None,
            (b'$', None) if matches!(bytes.peek(), Some(b'\'' | b'"')) => {}
            (b'\\', None) => text.extend(bytes.next()),
            (b'\\', Some(b'"')) => text.push(
                bytes
                    .next_if(|next| b"$`\"\\".contains(next))
                    .unwrap_or(byte),
            ),
            _ => text.push(byte),
        }
    }
    text
}
