//! Earlier commands: the list and its file.
//!
//! The file has bash's format: a command on each line, or, after a line of `#` and a time, one command up to the next
//! such line. Each command is appended in one write, so shells can share the file.

mod expansion;

use crate::options::Opt;
use crate::values::{Str, decimal};
use crate::{Shell, report};
use bstr::ByteSlice;
use std::ops::Range;
use std::rc::Rc;
use tellin_os::{Errno, OpenOptions};
use tellin_text::pattern::Pattern;

const DEFAULT_SIZE: usize = 10_000;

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

impl Shell {
    /// The commands of the history, oldest first.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.history.entries.iter().map(|entry| &entry.text[..])
    }

    /// Expands a line and adds it to the history, as the options ask. `None` if it is not to run.
    pub(crate) fn pass_through_history(&mut self, line: Vec<u8>) -> Option<Vec<u8>> {
        if !self.options.has(Opt::HISTORY) {
            return Some(line);
        }
        let expands = self.options.has(Opt::HISTEXPAND);
        let (line, runs) = match if expands {
            Rc::make_mut(&mut self.history).expand(&line)
        } else {
            Ok(None)
        } {
            Ok(None) => (line, true),
            Ok(Some(expansion)) => {
                self.print_error(&[expansion.text.trim_ascii_end(), b"\n"].concat());
                (expansion.text, !expansion.is_only_shown)
            }
            Err(message) => {
                report!(self, "{message}");
                return None;
            }
        };
        self.remember_line(&line);
        runs.then_some(line)
    }

    /// Adds a line that is about to run, unless `HISTCONTROL` or `HISTIGNORE` says not to.
    pub(crate) fn remember_line(&mut self, line: &[u8]) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let control = self.get(b"HISTCONTROL").unwrap_or_default();
        let says = |word: &str| control.contains_str(word) || control.contains_str("ignoreboth");
        let ignored = self.get(b"HISTIGNORE").unwrap_or_default();
        let is_skipped = line.trim_ascii().is_empty()
            || (says("ignorespace") && line.starts_with(b" "))
            || (says("ignoredups")
                && self
                    .history
                    .entries
                    .last()
                    .is_some_and(|last| *last.text == *line))
            || ignored
                .split_str(":")
                .any(|pattern| Pattern::new(pattern, self.pattern_options(false)).matches(line));
        if !is_skipped {
            self.add_to_history(line);
        }
        Rc::make_mut(&mut self.history).holds_running_line = !is_skipped;
    }

    pub(crate) fn add_to_history(&mut self, line: &[u8]) {
        let history = Rc::make_mut(&mut self.history);
        history.entries.push(Entry {
            text: line.into(),
            time: self.os.now().seconds,
        });
        history.unsaved += 1;
        self.trim_history();
    }

    fn trim_history(&mut self) {
        let size = self
            .get(b"HISTSIZE")
            .and_then(|size| decimal(&size))
            .map_or(DEFAULT_SIZE, |size| size.try_into().unwrap_or(usize::MAX));
        let history = Rc::make_mut(&mut self.history);
        let excess = history.entries.len().saturating_sub(size);
        history.remove(0..excess);
        history.dropped += excess;
    }

    pub(crate) async fn read_history(&mut self, path: &[u8], only_new: bool) -> Result<(), Errno> {
        let entries = parse_file(&self.os.read_file(path).await?);
        let history = Rc::make_mut(&mut self.history);
        let known = std::mem::replace(&mut history.seen_in_file, entries.len());
        history
            .entries
            .extend(entries.into_iter().skip(if only_new { known } else { 0 }));
        (history.unsaved, history.holds_running_line) = (0, false);
        self.trim_history();
        Ok(())
    }

    /// Appends what is in no file yet, or writes it all.
    pub(crate) async fn write_history(&mut self, path: &[u8], append: bool) -> Result<(), Errno> {
        // A person's file has times throughout, which is what lets a command have several lines.
        let has_times = self.get(b"HISTTIMEFORMAT").is_some() || self.jobs.terminal.is_some();
        let entries = &self.history.entries[if append {
            self.history.entries.len() - self.history.unsaved
        } else {
            0
        }..];
        let stamp = |entry: &Entry| {
            if has_times {
                format!("#{:010}\n", entry.time)
            } else {
                String::new()
            }
        };
        let text: Vec<u8> = entries
            .iter()
            .flat_map(|entry| [stamp(entry).as_bytes(), &entry.text, b"\n"].concat())
            .collect();
        let count = entries.len();
        self.write_file(
            path,
            if append {
                OpenOptions::APPEND
            } else {
                OpenOptions::CREATE
            }
            .with_mode(0o600),
            &text,
        )
        .await?;
        let history = Rc::make_mut(&mut self.history);
        (history.unsaved, history.seen_in_file) =
            (0, count + if append { history.seen_in_file } else { 0 });
        Ok(())
    }

    pub(crate) async fn write_file(
        &self,
        path: &[u8],
        options: OpenOptions,
        text: &[u8],
    ) -> Result<(), Errno> {
        let fd = self.os.open(path, options).await?;
        let written = self.os.write_all(fd, text).await;
        self.os.close(fd).and(written)
    }
}
