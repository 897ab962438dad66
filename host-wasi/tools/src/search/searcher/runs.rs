//! The fast path for selected lines that are only counted, or printed as they are: a whole run is dealt with at once.

use super::{Report, Scan, Settings};
use crate::support::prelude::*;
use tellin_text::bytes::{count, is_ascii};

impl Settings {
    /// Whether a line needs no attention of its own. `is_named` puts the file's name before each.
    pub(super) fn takes_runs(&self, is_named: bool) -> bool {
        let has_prefix = is_named || self.line_numbers || self.columns || self.byte_offsets;
        let has_context =
            self.before + self.after > 0 || self.passes_all || self.group_separator.is_some();
        let changes_lines = self.only_matching
            || self.line_per_match
            || self.trim
            || self.json
            || self.max_columns.is_some()
            || self.replacement.is_some()
            || self.palette.is_some();
        let is_enough = match self.report {
            Report::Lines => !(has_prefix || has_context || changes_lines || self.heading),
            Report::Count => true,
            Report::CountMatches | Report::Nothing => false,
        };
        is_enough && !self.counts_matches && !self.spanning && self.most.is_none()
    }
}

impl Scan<'_> {
    /// Selects all of `run`, or returns false if its lines must be taken one by one.
    #[inline]
    pub(super) fn select_run(&mut self, run: &[u8], out: &mut Writer) -> bool {
        let settings = self.settings;
        let is_finished = run.last() == Some(&settings.delimiter);
        if settings.report == Report::Lines {
            let is_binary =
                settings.strict_encoding && !is_ascii(run) && str::from_utf8(run).is_err();
            if is_binary || self.first_nul.is_some() || !is_finished {
                return false;
            }
            out.put(run);
            self.position.offset += run.len() as u64;
            (*self.printed, self.printed_to) = (true, Some(self.position.offset));
        }
        self.found.lines += match settings.invert {
            true => count(settings.delimiter, run) as u64 + u64::from(!is_finished),
            false => 1,
        };
        true
    }
}
