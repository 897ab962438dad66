//! `${name#pattern}`, `${name%pattern}`, and the changes of case that a pattern limits.

use super::parameter::{Subject, Target};
use crate::Shell;
use crate::characters::change_case;
use crate::code::PatternWord;
use crate::flow::Result;
use crate::state::Expanded;
use crate::values::Scalar;
use tellin_text::pattern::{Extent, Framed, Pattern};

/// Which end a match is taken from, and which match.
#[derive(Clone, Copy)]
pub struct Cut {
    suffix: bool,
    extent: Extent,
}

impl Cut {
    #[inline(always)]
    pub fn new(suffix: bool, longest: bool) -> Self {
        Self {
            suffix,
            extent: if longest {
                Extent::Longest
            } else {
                Extent::Shortest
            },
        }
    }

    #[inline(always)]
    fn by_pattern<'a>(self, text: &'a [u8], pattern: &Pattern) -> &'a [u8] {
        match self.suffix {
            true => &text[..pattern.suffix(text, self.extent).unwrap_or(text.len())],
            false => &text[pattern.prefix(text, self.extent).unwrap_or(0)..],
        }
    }

    #[inline]
    pub fn by_framed<'a>(self, text: &'a [u8], pattern: Framed) -> &'a [u8] {
        match self.suffix {
            true => &text[..pattern.suffix(text, self.extent).unwrap_or(text.len())],
            false => &text[pattern.prefix(text, self.extent).unwrap_or(0)..],
        }
    }
}

impl Shell {
    pub(super) fn strip(
        &mut self,
        cut: Cut,
        pattern: &PatternWord,
        target: &Target,
        subject: Subject,
    ) -> Result<Expanded> {
        if let Subject::One(Scalar::Text(text)) = &subject
            && let Some(kept) = self.peek_stripped(text, cut, pattern)
        {
            self.fuel.spend(text.len());
            return Ok(Expanded::One(text.part(kept).into()));
        }
        if pattern.is_verbatim {
            let part = self.word_text(&pattern.word)?;
            let framed = Framed {
                star_before: false,
                text: &part,
                star_after: false,
            };
            return self.each(target, subject, |text| {
                text.part(cut.by_framed(&text, framed))
            });
        }
        let pattern = self.pattern(pattern, self.pattern_options(false))?;
        self.each(target, subject, |text| {
            text.part(cut.by_pattern(&text, &pattern))
        })
    }

    #[inline]
    pub(super) fn peek_stripped<'a>(
        &self,
        text: &'a [u8],
        cut: Cut,
        pattern: &PatternWord,
    ) -> Option<&'a [u8]> {
        match &pattern.framing {
            Some(framing) => {
                self.peek_framed(framing, &pattern.word, |framed| cut.by_framed(text, framed))
            }
            None => pattern.with_constant(self.pattern_options(false), |pattern| {
                cut.by_pattern(text, pattern)
            }),
        }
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
}
