//! `${name/pattern/text}`.

use super::parameter::{Subject, Target};
use crate::Shell;
use crate::characters::characters;
use crate::code::{PatternWord, Word};
use crate::flow::Result;
use crate::options::Opt;
use crate::sink::Origin;
use crate::state::Expanded;
use crate::values::Str;
use tellin_syntax::tree::ReplaceScope;
use tellin_text::pattern::{Extent, Pattern};

impl Shell {
    pub(super) fn replace(
        &mut self,
        scope: ReplaceScope,
        pattern: &PatternWord,
        replacement: &Word,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        let pattern = self.pattern(
            pattern,
            self.pattern_options(self.options.has(Opt::NOCASEMATCH)),
        )?;
        let (replacement, utf8) = (self.replacement(replacement)?, self.variables.utf8());
        if pattern.is_mismeasured() {
            return self.each(target, subject, |text| text);
        }
        self.each(target, subject, |text| {
            substitute(&text, &pattern, scope, &replacement, utf8).map_or(text, Str::from)
        })
    }

    fn replacement(&mut self, word: &Word) -> Result<Replacement> {
        let is_plain = |text: &[u8]| memchr::memchr2(b'&', b'\\', text).is_none();
        if !self.options.has(Opt::PATSUB_REPLACEMENT)
            || word.text().is_some_and(|text| is_plain(text))
        {
            return self.word_text(word).map(Replacement::Text);
        }
        let mut sink = self.take_sink();
        self.pour(&mut sink, word, Origin::Literal)?;
        let escape = |out: &mut Vec<u8>, text: &[u8]| {
            text.iter().for_each(|&byte| {
                out.extend(
                    matches!(byte, b'&' | b'\\')
                        .then_some(b'\\')
                        .into_iter()
                        .chain([byte]),
                )
            });
        };
        let template = (!is_plain(&sink.text)).then(|| sink.escaped(escape));
        let text = sink.take_text();
        self.scratch.sinks.push(sink);
        Ok(template.map_or(Replacement::Text(text), Replacement::Template))
    }
}

enum Replacement {
    Text(Str),
    /// `&` stands for the match, unless it follows a backslash.
    Template(Vec<u8>),
}

impl Replacement {
    fn append(&self, matched: &[u8], out: &mut Vec<u8>) {
        let mut rest = match self {
            Self::Text(text) => return out.extend_from_slice(text),
            Self::Template(template) => &template[..],
        };
        loop {
            match rest {
                [] => return,
                [b'&', after @ ..] => {
                    out.extend_from_slice(matched);
                    rest = after;
                }
                [b'\\', byte @ (b'&' | b'\\'), after @ ..] | [byte, after @ ..] => {
                    out.push(*byte);
                    rest = after;
                }
            }
        }
    }
}

/// `None` if nothing matches.
fn substitute(
    text: &[u8],
    pattern: &Pattern,
    scope: ReplaceScope,
    replacement: &Replacement,
    utf8: bool,
) -> Option<Vec<u8>> {
    let (mut start, mut end) = match scope {
        ReplaceScope::Prefix => (0, pattern.prefix(text, Extent::Longest)?),
        ReplaceScope::Suffix => (pattern.suffix(text, Extent::Longest)?, text.len()),
        _ if pattern.literal() == Some(b"") => return None,
        _ => pattern.find(text)?,
    };
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
    loop {
        out.extend_from_slice(&rest[..start]);
        replacement.append(&rest[start..end], &mut out);
        rest = &rest[end..];
        if start == end {
            let passed = characters(rest, utf8).next().unwrap_or_default();
            out.extend_from_slice(passed);
            rest = &rest[passed.len()..];
        }
        match (scope == ReplaceScope::All && !rest.is_empty())
            .then(|| pattern.find(rest))
            .flatten()
        {
            Some(found) => (start, end) = found,
            None => break,
        }
    }
    out.extend_from_slice(rest);
    Some(out)
}
