//! Words that are patterns or regular expressions, each compiled once.

use super::peek::MAX_PEEKED;
use crate::Shell;
use crate::code::{Framing, PatternWord, Piece, Segment, Word};
use crate::flow::Result;
use crate::options::Opt;
use crate::separators::may_be_special_in_pattern;
use crate::sink::Origin;
use crate::values::{Map, Str};
use std::rc::Rc;
use tellin_text::pattern::{Framed, Pattern, PatternOptions, escape_into};
use tellin_text::regex::{Checks, Flavor, Regex, RegexOptions};

const MAX_CACHED: usize = 128;

impl Shell {
    #[inline]
    pub(crate) fn pattern_options(&self, ignore_case: bool) -> PatternOptions {
        PatternOptions {
            extended: self.options.has(Opt::EXTGLOB),
            ignore_case,
            bytes: !self.variables.utf8(),
        }
    }

    #[inline]
    pub(crate) fn pattern(
        &mut self,
        pattern: &PatternWord,
        options: PatternOptions,
    ) -> Result<Rc<Pattern>> {
        match pattern.constant(options) {
            Some(compiled) => Ok(compiled),
            None => self.pattern_from_source(pattern, options),
        }
    }

    /// Gives `action` the pattern of `word`, if its expansion can be peeked at and brings no wildcard.
    #[inline(always)]
    pub(crate) fn peek_framed<T>(
        &self,
        framing: &Framing,
        word: &Word,
        action: impl FnOnce(Framed) -> T,
    ) -> Option<T> {
        let mut joined = None;
        let text = match framing.expansion {
            None => &framing.head,
            Some(index) => self.peek_framed_text(framing, &word.segments[index], &mut joined)?,
        };
        Some(action(Framed {
            star_before: framing.star_before,
            text,
            star_after: framing.star_after,
        }))
    }

    #[inline(never)]
    fn peek_framed_text<'a>(
        &'a self,
        framing: &Framing,
        segment: &'a Segment,
        joined: &'a mut Option<Str>,
    ) -> Option<&'a [u8]> {
        let value = self.peek(segment)?;
        match value.bytes() {
            Some(text)
                if !segment.quoted && text.iter().copied().any(may_be_special_in_pattern) =>
            {
                None
            }
            Some(text) if framing.head.is_empty() && framing.tail.is_empty() => Some(text),
            Some(text) if text.len() > MAX_PEEKED => None,
            _ => {
                let text = joined.insert(framing.head.clone());
                value.append_to(text);
                text.push(&framing.tail);
                Some(text)
            }
        }
    }

    fn pattern_from_source(
        &mut self,
        pattern: &PatternWord,
        options: PatternOptions,
    ) -> Result<Rc<Pattern>> {
        let source = self.escaped_text(&pattern.word, escape_into)?;
        let compiled = cached(
            pattern,
            &mut self.caches.patterns,
            source,
            options,
            |source| Some(Pattern::new(source, options)),
        );
        Ok(compiled.expect("any text is a pattern"))
    }

    /// `None` if it is not a valid one.
    pub(crate) fn regex(&mut self, regex: &PatternWord<Regex>) -> Result<Option<Rc<Regex>>> {
        let options = self.pattern_options(self.options.has(Opt::NOCASEMATCH));
        if let Some(compiled) = regex.constant(options) {
            return Ok(Some(compiled));
        }
        let source = match self.options.level() {
            ..=31 => self.word_text(&regex.word)?,
            _ => self.escaped_text(&regex.word, escape_for_regex)?,
        };
        let settings = RegexOptions {
            ignore_case: options.ignore_case,
            utf8: !options.bytes,
            checks: Checks::Library,
            ..RegexOptions::new(Flavor::Extended)
        };
        let compile = |source: &[u8]| Regex::new(source, settings).ok();
        Ok(cached(
            regex,
            &mut self.caches.regexes,
            source,
            options,
            compile,
        ))
    }

    fn escaped_text(&mut self, word: &Word, escape: fn(&mut Vec<u8>, &[u8])) -> Result<Str> {
        // A pattern that a variable holds has nothing to escape.
        if let [segment] = &*word.segments
            && let (Piece::Variable(_) | Piece::Positional(_), false) =
                (&segment.piece, segment.quoted)
            && let Some(value) = self.peek(segment)
        {
            return Ok(value.to_text());
        }
        let mut sink = self.take_sink();
        self.pour(&mut sink, word, Origin::Literal)?;
        let text = sink.escaped(escape);
        sink.take_text();
        self.scratch.sinks.push(sink);
        Ok(text.into())
    }
}

impl<T> PatternWord<T> {
    #[inline]
    pub(super) fn constant(&self, options: PatternOptions) -> Option<Rc<T>> {
        self.last
            .borrow()
            .as_ref()
            .filter(|last| self.is_constant && last.1 == options)
            .map(|last| last.2.clone())
    }

    /// Lends it instead.
    #[inline(always)]
    pub(crate) fn with_constant<R>(
        &self,
        options: PatternOptions,
        action: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        match &*self.last.borrow() {
            Some((_, same, compiled)) if self.is_constant && *same == options => {
                Some(action(compiled))
            }
            _ => None,
        }
    }

    /// What it last expanded to.
    pub fn source(&self) -> Str {
        self.last
            .borrow()
            .as_ref()
            .map(|last| last.0.clone())
            .unwrap_or_default()
    }
}

/// Looks at what the word gave last time, then at what other words gave.
fn cached<T>(
    word: &PatternWord<T>,
    cache: &mut Map<Str, (PatternOptions, Rc<T>)>,
    source: Str,
    options: PatternOptions,
    compile: impl FnOnce(&[u8]) -> Option<T>,
) -> Option<Rc<T>> {
    if let Some(last) = word
        .last
        .borrow()
        .as_ref()
        .filter(|last| last.0 == source && last.1 == options)
    {
        return Some(last.2.clone());
    }
    let compiled = match cache.get(&source).filter(|entry| entry.0 == options) {
        Some(entry) => entry.1.clone(),
        None => {
            let compiled = Rc::new(compile(&source)?);
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            cache.insert(source.clone(), (options, compiled.clone()));
            compiled
        }
    };
    word.last.replace(Some((source, options, compiled.clone())));
    Some(compiled)
}

/// Inside brackets a backslash would stand for itself, so nothing is escaped there.
fn escape_for_regex(out: &mut Vec<u8>, text: &[u8]) {
    let in_brackets = ends_in_brackets(out);
    for &byte in text {
        out.extend((!in_brackets && b"\\.[]*^$+?(){}|".contains(&byte)).then_some(b'\\'));
        out.push(byte);
    }
}

fn ends_in_brackets(mut rest: &[u8]) -> bool {
    while let Some((&byte, after)) = rest.split_first() {
        rest = if byte == b'\\' {
            after.get(1..).unwrap_or_default()
        } else {
            after
        };
        if byte != b'[' {
            continue;
        }
        rest = rest.strip_prefix(b"^").unwrap_or(rest);
        rest = rest.strip_prefix(b"]").unwrap_or(rest);
        loop {
            rest = match rest {
                [] => return true,
                [b']', after @ ..] => break rest = after,
                [b'[', kind @ (b':' | b'.' | b'='), after @ ..] => {
                    memchr::memmem::find(after, &[*kind, b']']).map_or(after, |at| &after[at + 2..])
                }
                [_, after @ ..] => after,
            };
        }
    }
    false
}
