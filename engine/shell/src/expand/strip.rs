//! `${name#pattern}`, `${name%pattern}`, and the changes of case that a pattern limits.

use super::Peek;
use super::parameter::{Subject, Target};
use crate::Shell;
use crate::characters::change_case;
use crate::code::{Operation, Parameter, PatternWord};
use crate::flow::Result;
use crate::state::Expanded;
use crate::values::Str;
use tellin_text::pattern::{Extent, Pattern};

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
