//! Splits a line into the fields that `read` assigns.

use crate::characters::characters;
use crate::separators::Separators;
use crate::values::Str;

#[derive(Clone)]
pub struct Fields<'a> {
    pub rest: &'a [u8],
    pub separators: &'a Separators,
    pub escapes: bool,
    pub utf8: bool,
}

impl Fields<'_> {
    pub fn skip_blanks(&mut self) {
        while self
            .separators
            .at(self.rest)
            .is_some_and(|separator| separator.is_blank())
        {
            self.rest = &self.rest[1..];
        }
    }

    /// Takes a field and what separates it from the next.
    pub fn next(&mut self) -> Str {
        let is_ordinary = |byte: u8| !self.separators.may_start(byte) && byte != b'\\';
        let mut end = self
            .rest
            .iter()
            .take_while(|&&byte| is_ordinary(byte))
            .count();
        while end < self.rest.len() {
            let is_escape = self.escapes && self.rest[end] == b'\\';
            if !is_escape && self.separators.at(&self.rest[end..]).is_some() {
                break;
            }
            end += 1 + if is_escape {
                characters(&self.rest[end + 1..], self.utf8)
                    .next()
                    .map_or(0, <[u8]>::len)
            } else {
                0
            };
        }
        let field = self.unescaped(&self.rest[..end]);
        self.rest = &self.rest[end..];
        self.skip_blanks();
        if let Some(separator) = self
            .separators
            .at(self.rest)
            .filter(|_| !(self.escapes && self.rest[0] == b'\\'))
        {
            self.rest = &self.rest[separator.length()..];
            self.skip_blanks();
        }
        field
    }

    /// All that is left, without its trailing blanks; or without its separator if it is one field.
    pub fn remainder(&self) -> Str {
        let mut ahead = self.clone();
        let first = ahead.next();
        if ahead.rest.is_empty() {
            return first;
        }
        let mut rest = self.rest;
        while let [before @ .., last] = rest
            && self
                .separators
                .at(&[*last])
                .is_some_and(|separator| separator.is_blank())
        {
            rest = before;
        }
        self.unescaped(rest)
    }

    #[inline]
    pub fn unescaped(&self, text: &[u8]) -> Str {
        if !self.escapes {
            return text.into();
        }
        let (mut out, mut bytes) = (Vec::with_capacity(text.len()), text.iter().copied());
        while let Some(byte) = bytes.next() {
            out.extend(if byte == b'\\' {
                bytes.next().filter(|&escaped| escaped != b'\n')
            } else {
                Some(byte)
            });
        }
        out.into()
    }
}
