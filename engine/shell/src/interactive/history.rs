//! Keeps the shell's history as its variables and options ask.

use crate::history::Entry;
use crate::options::Opt;
use crate::values::decimal;
use crate::{Shell, report};
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_os::{Errno, OpenOptions};
use tellin_text::pattern::Pattern;

const DEFAULT_SIZE: usize = 10_000;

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
        Rc::make_mut(&mut self.history).add(Entry {
            text: line.into(),
            time: self.os.now().seconds,
        });

        self.trim_history();
    }

    fn trim_history(&mut self) {
        let size = self
            .get(b"HISTSIZE")
            .and_then(|size| decimal(&size))
            .map_or(DEFAULT_SIZE, |size| size.try_into().unwrap_or(usize::MAX));
        Rc::make_mut(&mut self.history).trim(size);
    }

    pub(crate) async fn read_history(&mut self, path: &[u8], only_new: bool) -> Result<(), Errno> {
        let contents = self.os.read_file(path).await?;
        Rc::make_mut(&mut self.history).load(&contents, only_new);
        self.trim_history();
        Ok(())
    }

    /// Appends what is in no file yet, or writes it all.
    pub(crate) async fn write_history(&mut self, path: &[u8], append: bool) -> Result<(), Errno> {
        // A person's file has times throughout, which is what lets a command have several lines.
        let has_times = self.get(b"HISTTIMEFORMAT").is_some() || self.jobs.terminal.is_some();
        let text = self.history.file_text(append, has_times);
        let options = if append {
            OpenOptions::APPEND
        } else {
            OpenOptions::CREATE
        };
        self.write_file(path, options.with_mode(0o600), &text)
            .await?;
        Rc::make_mut(&mut self.history).mark_saved(append);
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
