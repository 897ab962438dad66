//! The fast path for lines to which no command can apply: they are passed on many at a time.

use super::Editor;
use super::addresses::Range;
use crate::sed::script::{Action, Address, Command, Script};
use tellin_text::bytes::{count, equal, positions, rfind_near};
use tellin_text::regex::Sieve;

/// Where nearly every line is busy, idle ones are looked for only this seldom.
const LONGEST_PAUSE: u32 = 255;

/// What makes a line busy, besides being the last or within a range.
#[derive(Default)]
pub(super) struct Triggers {
    sieve: Sieve,
    /// Each with the index of its command.
    lines: Vec<(u64, usize)>,
    /// How many lines go by after a look that found none idle, and how many of those are left.
    pause: u32,
    waiting: u32,
}

/// An empty pattern stands for the last one that was tried, which passing over lines would change.
fn has_empty_pattern(command: &Command) -> bool {
    let is_empty = |address: &Option<Address>| matches!(address, Some(Address::Matching(None)));
    is_empty(&command.first)
        || is_empty(&command.last)
        || matches!(&command.action, Action::Substitute(s) if s.search.is_none())
}

impl Triggers {
    /// `None` if any line may be busy.
    pub(super) fn of(script: &Script) -> Option<Self> {
        if script.commands.iter().any(has_empty_pattern) {
            return None;
        }
        let (mut triggers, mut index) = (Self::default(), 0);
        while let Some(command) = script.commands.get(index) {
            let search = match (&command.first, &command.action) {
                _ if command.negated => return None,
                (Some(Address::Matching(search)), _) => search.as_ref(),
                (None, Action::Substitute(substitution)) => substitution.search.as_ref(),
                (Some(Address::Line(line)), _) => {
                    triggers.lines.push((*line, index));
                    None
                }
                (Some(Address::Last), _) => None,
                _ => return None,
            };
            if let Some(regex) = search {
                triggers.sieve = triggers.sieve.or(regex.sieve()?)?;
            }
            index = match command.action {
                Action::Block(end) => end,
                _ => index + 1,
            };
        }
        Some(triggers)
    }

    /// How many lines are to go by before the next look, which the caller then sees to.
    pub(super) fn take_pause(&mut self) -> usize {
        std::mem::take(&mut self.waiting) as usize
    }
}

impl Editor<'_> {
    /// Call it between two cycles.
    #[inline]
    pub(super) fn pass_idle_lines(&mut self) {
        match &mut self.triggers {
            Some(Triggers { waiting, .. }) if *waiting > 0 => *waiting -= 1,
            Some(_) => self.look_for_idle_lines(),
            None => {}
        }
    }

    fn look_for_idle_lines(&mut self) {
        let length = self.idle_length().unwrap_or(0);
        let (Some(triggers), Some(reader)) = (&mut self.triggers, &mut self.reader) else {
            return;
        };
        if length == 0 {
            triggers.pause = LONGEST_PAUSE.min(triggers.pause + triggers.pause / 2 + 1);
            triggers.waiting = triggers.pause / 4;
            return;
        }
        triggers.pause = 0;
        let idle = reader.consume(length);
        self.line += count(b'\n', idle) as u64;
        if !self.settings.quiet {
            if std::mem::take(&mut self.owes_newline) {
                self.cx.out.push(b'\n');
            }
            self.cx.out.put(idle);
        }
    }

    /// How many of the buffered bytes are idle lines.
    fn idle_length(&self) -> Option<usize> {
        let triggers = self.triggers.as_ref()?;
        if self
            .ranges
            .iter()
            .any(|range| matches!(range, Range::Active(_)))
        {
            return None;
        }
        // A line with something after it is not the last.
        let mut text = self.reader.as_ref()?.buffered().split_last()?.1;
        // A range whose first line was passed over is still to start.
        let is_to_come = |&&(line, index): &&(u64, usize)| {
            let is_range = self.script.commands[index].last.is_some();
            line > self.line || (is_range && self.ranges[index] == Range::Waiting)
        };
        text = &text[..triggers.sieve.find(text, 0).unwrap_or(text.len())];
        if let Some((line, _)) = triggers.lines.iter().filter(is_to_come).min() {
            let skipped = usize::try_from(line.checked_sub(self.line + 2)?).unwrap_or(usize::MAX);
            if let Some(end) = positions(text, |lanes| equal(lanes, b'\n')).nth(skipped) {
                return Some(end + 1);
            }
        }
        Some(rfind_near(b'\n', text)? + 1)
    }
}
