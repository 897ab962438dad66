//! Decides whether a command applies to the current line.

use super::Editor;
use crate::sed::script::{Address, Search};
use crate::support::prelude::*;
use tellin_text::regex::Regex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Range {
    Waiting,
    /// With its last line, if that is known.
    Active(u64),
    Closed,
}

impl<'a> Editor<'a> {
    #[inline]
    pub(super) fn regex(&mut self, search: &'a Search) -> Outcome<&'a Regex> {
        self.last_regex = search.as_ref().or(self.last_regex);
        match self.last_regex {
            Some(regex) if regex.gave_up() => {
                fail!("the regular expression needs too much backtracking")
            }
            Some(regex) => Ok(regex),
            None => {
                self.cx.trouble = 1;
                fail!("no previous regular expression")
            }
        }
    }

    pub(super) fn matches(&mut self, address: &'a Address, is_last: bool) -> Outcome<bool> {
        Ok(match address {
            Address::Line(line) => self.line == *line,
            Address::Step(first, step) => {
                self.line >= *first && (self.line - first).is_multiple_of(*step)
            }
            Address::Matching(search) => {
                self.regex(search)?.is_match(&self.pattern.text)
                    || self.regex(search).map(|_| false)?
            }
            _ => is_last,
        })
    }

    /// A range that starts at a line number also starts if that line was passed over.
    pub(super) fn in_range(
        &mut self,
        index: usize,
        first: &'a Address,
        last: &'a Address,
        is_last: bool,
    ) -> Outcome<bool> {
        let (line, state) = (self.line, self.ranges[index]);
        let (selected, end) = match (state, last) {
            (Range::Active(_), Address::Matching(_) | Address::Last | Address::Step(..)) => (
                true,
                if self.matches(last, is_last)? {
                    0
                } else {
                    u64::MAX
                },
            ),
            (Range::Active(end), _) => (line <= end || !matches!(last, Address::Line(_)), end),
            _ => {
                let starts_here = self.matches(first, is_last)?;
                let was_passed = matches!(first, Address::Line(start) if state == Range::Waiting && line > *start);
                let end = match *last {
                    _ if !starts_here && !was_passed => return Ok(false),
                    Address::Line(end) => end,
                    Address::Further(count) => line.saturating_add(count),
                    // Even from a multiple it goes on to the next, whatever GNU's manual says.
                    Address::Multiple(step) => {
                        (line + 1).checked_next_multiple_of(step).unwrap_or(0)
                    }
                    Address::Last | Address::Step(..) if self.matches(last, is_last)? => 0,
                    _ => u64::MAX,
                };
                (
                    starts_here || line <= end || !matches!(last, Address::Line(_)),
                    end,
                )
            }
        };
        self.ranges[index] = if line >= end {
            Range::Closed
        } else {
            Range::Active(end)
        };
        Ok(selected)
    }
}
