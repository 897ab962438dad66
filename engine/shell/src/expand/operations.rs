//! What `${..}` can do to a value.

use super::parameter::{Subject, Target};
use super::sink::Origin;
use super::{Expanded, Peek};
use crate::compile::{Arithmetic, Operation, Parameter, PatternWord, Word};
use crate::flow::Result;
use crate::options::Opt;
use crate::values::{Str, Value};
use crate::variables::{Place, Symbol};
use crate::{Shell, fail, quote};
use tellin_syntax::tree::ReplaceScope;
use tellin_text::pattern::{Extent, Pattern};
use tellin_text::printf::{Escapes, unescape_in_locale};

/// A byte that is not part of a UTF-8 character counts as one of its own.
pub fn characters(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let is_wide = !text.first()?.is_ascii() && utf8;
        text.split_off(
            ..if is_wide {
                bstr::decode_utf8(text).0.map_or(1, char::len_utf8)
            } else {
                1
            },
        )
    })
}

/// `operator` is `^` for upper case, `,` for lower case, or `~` to swap them.
pub fn change_case(
    text: &[u8],
    operator: u8,
    all: bool,
    pattern: Option<&Pattern>,
    utf8: bool,
) -> Vec<u8> {
    if all && pattern.is_none() && operator != b'~' && text.is_ascii() {
        return if operator == b'^' {
            text.to_ascii_uppercase()
        } else {
            text.to_ascii_lowercase()
        };
    }
    let mut out = Vec::with_capacity(text.len());
    for (index, bytes) in characters(text, utf8).enumerate() {
        let applies = (all || index == 0) && pattern.is_none_or(|pattern| pattern.matches(bytes));
        let changed = bstr::decode_utf8(bytes)
            .0
            .filter(|_| applies)
            .map(|character| -> String {
                let raises = operator == b'^' || (operator == b'~' && character.is_lowercase());
                if raises {
                    character.to_uppercase().collect()
                } else {
                    character.to_lowercase().collect()
                }
            });
        out.extend_from_slice(
            changed
                .as_ref()
                .filter(|text| text.chars().count() == 1)
                .map_or(bytes, String::as_bytes),
        );
    }
    out
}

impl Shell {
    pub(super) fn strip(
        &mut self,
        suffix: bool,
        longest: bool,
        pattern: &PatternWord,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        if pattern.is_verbatim {
            let part = self.word_text(&pattern.word)?;
            return self.each(target, subject, |text| {
                if suffix {
                    text.strip_suffix(&part[..])
                } else {
                    text.strip_prefix(&part[..])
                }
                .map_or_else(|| text.clone(), Str::from)
            });
        }
        let pattern = self.pattern(pattern, self.pattern_options(false))?;
        self.each(target, subject, |text| {
            stripped(&text, &pattern, suffix, longest)
        })
    }

    /// The same for a short plain value and a constant pattern that has been compiled.
    #[inline]
    pub(super) fn quick_strip(&self, parameter: &Parameter) -> Option<Str> {
        let Operation::Strip {
            suffix,
            longest,
            pattern,
        } = &parameter.operation
        else {
            return None;
        };
        let Some(Peek::Text(text)) = self.peek_subject(parameter) else {
            return None;
        };
        let pattern = pattern
            .constant(self.pattern_options(false))
            .filter(|_| text.len() < 1024)?;
        Some(stripped(text, &pattern, *suffix, *longest))
    }

    pub(super) fn recase(
        &mut self,
        operator: u8,
        all: bool,
        pattern: &PatternWord,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        let pattern = if pattern.word.segments.is_empty() {
            None
        } else {
            Some(self.pattern(pattern, self.pattern_options(false))?)
        };
        let utf8 = self.variables.utf8();
        self.each(target, subject, |text| {
            change_case(&text, operator, all, pattern.as_deref(), utf8).into()
        })
    }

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

    pub(super) fn slice(
        &mut self,
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
        subject: Subject,
    ) -> Result<Expanded> {
        let offset = self.evaluate(offset)?;
        let length = length.map(|length| self.evaluate(length)).transpose()?;
        let (text, joined) = match &subject {
            Subject::Array {
                value: Value::Scalar(text),
                ..
            }
            | Subject::One(text) => (Some(text.clone().into_text()), false),
            Subject::Array { joined, .. } | Subject::Positionals { joined } => (None, *joined),
            Subject::Unset => return Ok(Expanded::NOTHING),
        };
        if let Some(text) = text {
            return self
                .substring(&text, offset, length)
                .map(|text| Expanded::One(text.into()));
        }
        let end = match &subject {
            Subject::Array {
                value: Value::Indexed(array),
                ..
            } => array.end(),
            Subject::Array { value, .. } => value.len() as i64 + 1,
            _ => self.positionals.len() as i64 + 1,
        };
        let start = if offset < 0 {
            offset.saturating_add(end)
        } else {
            offset
        };
        let count = match length {
            _ if start < 0 || start > end || end == 0 => 0,
            Some(length @ ..0) => return fail!(self, "{length}: substring expression < 0"),
            _ => length
                .and_then(|length| length.try_into().ok())
                .unwrap_or(usize::MAX),
        };
        let skipped = start.clamp(0, end) as usize;
        let items = match &subject {
            Subject::Array {
                value: Value::Indexed(array),
                ..
            } => array
                .from(start)
                .take(count)
                .map(|entry| entry.1.clone())
                .collect(),
            Subject::Array { value, .. } => value
                .items()
                .into_iter()
                .skip(skipped.saturating_sub(1))
                .take(count)
                .collect(),
            _ => [&self.name]
                .into_iter()
                .chain(self.positionals.iter())
                .skip(skipped)
                .take(count)
                .cloned()
                .collect(),
        };
        Ok(Expanded::Many { items, joined })
    }

    fn substring(&mut self, text: &[u8], offset: i64, length: Option<i64>) -> Result<Str> {
        let reach = match length {
            Some(length) if offset >= 0 && length >= 0 => {
                offset.saturating_add(length).min(text.len() as i64) as usize
            }
            _ => text.len(),
        };
        self.spend(reach / 16);
        let is_wide = self.variables.utf8() && !text[..reach].is_ascii();
        let count = if is_wide {
            characters(text, true).count()
        } else {
            text.len()
        } as i64;
        let start = if offset < 0 {
            offset.saturating_add(count)
        } else {
            offset
        };
        if !(0..=count).contains(&start) {
            return Ok(Str::EMPTY);
        }
        let end = match length {
            Some(length @ ..0) if count.saturating_add(length) < start => {
                return fail!(self, "{length}: substring expression < 0");
            }
            Some(length @ ..0) => count + length,
            _ => start.saturating_add(length.unwrap_or(count)).min(count),
        };
        let byte = |index: i64| {
            if is_wide {
                characters(text, true)
                    .take(index as usize)
                    .map(<[u8]>::len)
                    .sum()
            } else {
                index as usize
            }
        };
        Ok(text[byte(start)..byte(end)].into())
    }

    #[inline(never)]
    pub(super) fn transform(
        &mut self,
        letter: u8,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        let utf8 = self.variables.utf8();
        let symbol = if let Target::Place(Place { symbol, .. }) = *target {
            Some(symbol)
        } else {
            None
        };
        let letters: Str = symbol
            .map(|symbol| self.attribute_letters(symbol))
            .unwrap_or_default()
            .into();
        match (letter, &subject) {
            (b'a', Subject::Unset) => self
                .unset_value(target)
                .map(|_| Expanded::One(letters.into())),
            (b'a', Subject::Array { value, .. }) if value.len() == 0 && !letters.is_empty() => {
                Ok(Expanded::One(letters.into()))
            }
            (b'a', _) => self.each(target, subject, |_| letters.clone()),
            (b'A', _) => self.as_assignment(symbol, &letters, target, subject),
            (b'K' | b'k', Subject::Array { value, joined }) if value.is_array() => {
                let pairs = value.keys().into_iter().zip(value.items());
                if letter == b'k' {
                    return Ok(Expanded::Many {
                        items: pairs.flat_map(<[Str; 2]>::from).collect(),
                        joined: *joined,
                    });
                }
                let mut text: Vec<u8> = pairs
                    .flat_map(|(key, item)| {
                        [
                            &quote::key(&key, utf8)[..],
                            b" ",
                            &quote::double(&item, utf8),
                            b" ",
                        ]
                        .concat()
                    })
                    .collect();
                text.pop_if(|_| matches!(value, Value::Indexed(_)));
                Ok(Expanded::One(text.into()))
            }
            (b'Q' | b'K' | b'k', _) => {
                self.each(target, subject, |text| quote::always(&text, utf8).into())
            }
            (b'U' | b'u', _) => self.each(target, subject, |text| {
                change_case(&text, b'^', letter == b'U', None, utf8).into()
            }),
            (b'L', _) => self.each(target, subject, |text| {
                change_case(&text, b',', true, None, utf8).into()
            }),
            (b'E', _) => self.each(target, subject, |text| {
                let mut out = Vec::new();
                unescape_in_locale(&text, Escapes::Dollar, utf8, &mut out);
                out.split(|&byte| byte == 0)
                    .next()
                    .unwrap_or_default()
                    .into()
            }),
            (b'P', _) => {
                let prompts = self
                    .items(&subject)
                    .iter()
                    .map(|text| self.expand_prompt(text))
                    .collect::<Result<Vec<_>>>()?;
                let mut prompts = prompts.into_iter();
                self.each(target, subject, |_| prompts.next().unwrap_or_default())
            }
            (_, Subject::Unset) => self.unset_value(target),
            _ => {
                crate::report!(
                    self,
                    "${{{}@{}}}: bad substitution",
                    self.target_name(target),
                    char::from(letter)
                );
                Err(self.fatal_expansion())
            }
        }
    }

    fn as_assignment(
        &mut self,
        symbol: Option<Symbol>,
        letters: &[u8],
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        let utf8 = self.variables.utf8();
        let declare: Vec<Str> = if letters.is_empty() {
            Vec::new()
        } else {
            vec!["declare".into(), [b"-", letters].concat().into()]
        };
        let (symbol, value) = match (symbol, subject) {
            (_, Subject::Positionals { joined }) => {
                let command = ["set", "--"]
                    .map(Str::from)
                    .into_iter()
                    .filter(|_| !self.positionals.is_empty());
                let items = command
                    .chain(
                        self.positionals
                            .iter()
                            .map(|item| quote::always(item, utf8).into()),
                    )
                    .collect();
                return Ok(Expanded::Many { items, joined });
            }
            (Some(symbol), Subject::Array { value, joined }) if value.is_array() => {
                return Ok(Expanded::Many {
                    items: [
                        declare,
                        vec![self.assignment_text(symbol, quote::always).into()],
                    ]
                    .concat(),
                    joined,
                });
            }
            (Some(symbol), subject) => (symbol, self.items(&subject).pop()),
            (None, _) => return Ok(Expanded::NOTHING),
        };
        let name = self.symbols.name(symbol);
        let last = match value {
            Some(value) => [&name[..], b"=", &quote::always(&value, utf8)]
                .concat()
                .into(),
            None if letters.is_empty() => return self.unset_value(target),
            None => name,
        };
        Ok(Expanded::One(
            [declare, vec![last]].concat().join(&b' ').into(),
        ))
    }
}

#[inline]
fn stripped(text: &Str, pattern: &Pattern, suffix: bool, longest: bool) -> Str {
    let extent = if longest {
        Extent::Longest
    } else {
        Extent::Shortest
    };
    let kept = if suffix {
        pattern.suffix(text, extent).map(|at| &text[..at])
    } else {
        pattern.prefix(text, extent).map(|at| &text[at..])
    };
    kept.map_or_else(|| text.clone(), Str::from)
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
