//! Earlier commands: the list and its file.
//!
//! The file has bash's format: a command on each line, or, after a line of `#` and a time, one command up to the next
//! such line. Each command is appended in one write, so shells can share the file.

mod expansion;

use crate::values::{Str, decimal};
use bstr::ByteSlice;
use std::ops::Range;

#[derive(Clone)]
pub struct Entry {
    pub text: Str,
    /// In seconds from the Unix epoch.
    pub time: i64,
}

#[derive(Clone, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// How many have fallen off the start.
    dropped: usize,
    /// How many at the end are in no file.
    unsaved: usize,
    /// How many of the file's entries have been seen.
    seen_in_file: usize,
    /// The last entry is the line that is running.
    pub holds_running_line: bool,
    pub commands_run: usize,
    memory: expansion::Memory,
}

impl History {
    pub fn number(&self, index: usize) -> usize {
        self.dropped + index + 1
    }

    pub fn next_number(&self) -> usize {
        self.number(self.entries.len())
    }

    /// A negative `number` counts from the end.
    pub fn position(&self, number: i64) -> Option<usize> {
        let start = if number < 0 {
            self.entries.len() as i64
        } else {
            -(self.number(0) as i64)
        };
        usize::try_from(number.checked_add(start)?)
            .ok()
            .filter(|&index| index < self.entries.len())
    }

    pub fn clear(&mut self) {
        *self = Self {
            commands_run: self.commands_run,
            ..Self::default()
        };
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.unsaved -= range
            .end
            .saturating_sub(range.start.max(self.entries.len() - self.unsaved));
        self.entries.drain(range);
    }

    pub fn add(&mut self, entry: Entry) {
        self.entries.push(entry);
        self.unsaved += 1;
    }

    /// Drops the oldest entries until there are at most `size`.
    pub fn trim(&mut self, size: usize) {
        let excess = self.entries.len().saturating_sub(size);
        self.remove(0..excess);
        self.dropped += excess;
    }

    /// Adds the entries of a file, or with `only_new` those that have not been seen in it before.
    pub fn load(&mut self, contents: &[u8], only_new: bool) {
        let entries = parse_file(contents);
        let known = std::mem::replace(&mut self.seen_in_file, entries.len());
        self.entries
            .extend(entries.into_iter().skip(if only_new { known } else { 0 }));
        (self.unsaved, self.holds_running_line) = (0, false);
    }

    fn entries_to_save(&self, append: bool) -> &[Entry] {
        let first = if append {
            self.entries.len() - self.unsaved
        } else {
            0
        };
        &self.entries[first..]
    }

    /// The whole file, or what is to be appended to it. [`History::mark_saved`] follows once that is written.
    pub fn file_text(&self, append: bool, with_times: bool) -> Vec<u8> {
        let mut text = Vec::new();
        for entry in self.entries_to_save(append) {
            if with_times {
                text.extend(format!("#{:010}\n", entry.time).bytes());
            }
            text.extend_from_slice(&entry.text);
            text.push(b'\n');
        }
        text
    }

    pub fn mark_saved(&mut self, append: bool) {
        let earlier = if append { self.seen_in_file } else { 0 };
        self.seen_in_file = earlier + self.entries_to_save(append).len();
        self.unsaved = 0;
    }
}

fn parse_file(contents: &[u8]) -> Vec<Entry> {
    let (mut entries, mut time, mut is_open) = (Vec::<Entry>::new(), None, false);
    for line in contents.lines() {
        match (
            line.strip_prefix(b"#")
                .filter(|digits| digits.len() >= 9)
                .and_then(decimal),
            entries.last_mut(),
        ) {
            (Some(stamp), _) => (time, is_open) = (Some(stamp), false),
            (None, Some(last)) if is_open => last.text.push(&[b"\n", line].concat()),
            _ if line.is_empty() => {}
            _ => {
                entries.push(Entry {
                    text: line.into(),
                    time: time.unwrap_or(0),
                });
                is_open = time.is_some();
            }
        }
    }
    entries
}
