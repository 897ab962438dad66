//! Earlier commands: the list, its file, and `!`.
//!
//! The file has bash's format: a command on each line, or, after a line of `#` and a time, one command up to the next
//! such line. Each command is appended in one write, so shells can share the file.

use crate::Shell;
use crate::values::{Str, decimal};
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
        let start = if number < 0 { self.entries.len() as i64 } else { -(self.number(0) as i64) };
        usize::try_from(number.checked_add(start)?).ok().filter(|&index| index < self.entries.len())
    }

    pub fn clear(&mut self) {
        *self = Self { commands_run: self.commands_run, ..Self::default() };
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.unsaved -= range.end.saturating_sub(range.start.max(self.entries.len() - self.unsaved));
        self.entries.drain(range);
    }

    /// Replaces `!!`, `!$` and their kin. `None` if there are none.
    pub fn expand(&self, line: &[u8]) -> Result<Option<Vec<u8>>, String> {
        if let Some((old, rest)) = line.strip_prefix(b"^").and_then(|rest| rest.split_once_str("^")) {
            let (new, rest) = rest.split_once_str("^").unwrap_or((rest.trim_end_with(|last| last == '\n'), b"\n"));
            let last = self.entries.last().filter(|last| last.text.contains_str(old)).ok_or("substitution failed")?;
            return Ok(Some([&last.text.replacen(old, new, 1), rest].concat()));
        }
        let (mut out, mut rest, mut quote, mut changed) = (Vec::new(), line, None, false);
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            match byte {
                b'\'' | b'"' if quote.is_none_or(|open| open == byte) => quote = quote.xor(Some(byte)),
                b'\\' if quote != Some(b'\'') => {
                    out.extend([byte].iter().chain(rest.split_off_first()));
                    continue;
                }
                b'!' if quote != Some(b'\'')
                    && !rest.first().is_none_or(|next| b" \t\n=(\"".contains(next))
                    && !matches!(out[..], [.., b'$' | b'['] | [.., b'$', b'{']) =>
                {
                    out.extend(self.reference(&mut rest)?);
                    changed = true;
                    continue;
                }
                _ => {}
            }
            out.push(byte);
        }
        Ok(changed.then_some(out))
    }

    /// Reads what follows a `!`: an event, then which of its words.
    fn reference(&self, rest: &mut &[u8]) -> Result<Vec<u8>, String> {
        let length = match rest {
            [b'!', ..] => 1,
            [b'?', text @ ..] => {
                text.find_byteset(b"?\n").map_or(rest.len(), |at| at + 1 + usize::from(text[at] == b'?'))
            }
            _ => rest.find_byteset(b" \t\n:^$*;&|()<>\"'").unwrap_or(rest.len()),
        };
        let name = rest.split_off(..length).unwrap_or_default();
        let event = match name {
            b"" | b"!" => self.entries.last(),
            _ if let Some(number) = decimal(name) => self.position(number).map(|index| &self.entries[index]),
            [b'?', text @ ..] => {
                self.entries.iter().rfind(|entry| entry.text.contains_str(text.strip_suffix(b"?").unwrap_or(text)))
            }
            _ => self.entries.iter().rfind(|entry| entry.text.starts_with(name)),
        };
        let text = &event.ok_or_else(|| format!("!{}: event not found", name.as_bstr()))?.text;
        let designator = match *rest {
            [b'^' | b'$' | b'*', ..] => rest.split_off(..1).unwrap_or_default(),
            [b':', after @ ..] if after.first().is_some_and(|first| b"0123456789^$*-".contains(first)) => &rest
                .split_off(..=after.iter().take_while(|byte| b"0123456789^$*-".contains(byte)).count())
                .unwrap_or_default()[1..],
            _ => b"",
        };
        if let [b':', letter @ b'a'..=b'z', ..] = *rest {
            return Err(format!(":{}: history modifiers are not supported", char::from(*letter)));
        } else if designator.is_empty() {
            return Ok(text.to_vec());
        }
        let words = crate::interactive::split_words(text, b"");
        let index = |text: &[u8]| match text {
            b"" => Some(0),
            b"^" => Some(1),
            b"$" => words.len().checked_sub(1),
            _ => decimal(text)?.try_into().ok(),
        };
        let range = match (designator.strip_suffix(b"*"), designator.split_once_str("-")) {
            (Some(first), _) => index(if first.is_empty() { b"^" } else { first }).map(|first| first..words.len()),
            (_, Some((first, last))) => index(first).zip(index(last)).map(|(first, last)| first..last + 1),
            _ => index(designator).map(|only| only..only + 1),
        };
        let chosen = range
            .and_then(|range| words.get(range))
            .ok_or_else(|| format!(":{}: bad word specifier", designator.as_bstr()))?;
        Ok(chosen.iter().map(|word| &text[word.clone()]).collect::<Vec<_>>().join(&b' '))
    }
}

fn parse_file(contents: &[u8]) -> Vec<Entry> {
    let (mut entries, mut time, mut is_open) = (Vec::<Entry>::new(), None, false);
    for line in contents.lines() {
        match (line.strip_prefix(b"#").filter(|digits| digits.len() >= 9).and_then(decimal), entries.last_mut()) {
            (Some(stamp), _) => (time, is_open) = (Some(stamp), false),
            (None, Some(last)) if is_open => last.text.push(&[b"\n", line].concat()),
            _ if line.is_empty() => {}
            _ => {
                entries.push(Entry { text: line.into(), time: time.unwrap_or(0) });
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

    /// Adds a line that is about to run, unless `HISTCONTROL` or `HISTIGNORE` says not to.
    pub(crate) fn remember_line(&mut self, line: &[u8]) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let control = self.get(b"HISTCONTROL").unwrap_or_default();
        let says = |word: &str| control.contains_str(word) || control.contains_str("ignoreboth");
        let ignored = self.get(b"HISTIGNORE").unwrap_or_default();
        let is_skipped = line.trim_ascii().is_empty()
            || (says("ignorespace") && line.starts_with(b" "))
            || (says("ignoredups") && self.history.entries.last().is_some_and(|last| *last.text == *line))
            || ignored.split_str(":").any(|pattern| Pattern::new(pattern, self.pattern_options(false)).matches(line));
        if !is_skipped {
            self.add_to_history(line);
        }
        Rc::make_mut(&mut self.history).holds_running_line = !is_skipped;
    }

    pub(crate) fn add_to_history(&mut self, line: &[u8]) {
        let history = Rc::make_mut(&mut self.history);
        history.entries.push(Entry { text: line.into(), time: self.os.now().seconds });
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
        history.entries.extend(entries.into_iter().skip(if only_new { known } else { 0 }));
        (history.unsaved, history.holds_running_line) = (0, false);
        self.trim_history();
        Ok(())
    }

    /// Appends what is in no file yet, or writes it all.
    pub(crate) async fn write_history(&mut self, path: &[u8], append: bool) -> Result<(), Errno> {
        // A person's file has times throughout, which is what lets a command have several lines.
        let has_times = self.get(b"HISTTIMEFORMAT").is_some() || self.jobs.terminal.is_some();
        let entries =
            &self.history.entries[if append { self.history.entries.len() - self.history.unsaved } else { 0 }..];
        let stamp = |entry: &Entry| if has_times { format!("#{:010}\n", entry.time) } else { String::new() };
        let text: Vec<u8> =
            entries.iter().flat_map(|entry| [stamp(entry).as_bytes(), &entry.text, b"\n"].concat()).collect();
        let count = entries.len();
        self.write_file(path, if append { OpenOptions::APPEND } else { OpenOptions::CREATE }.with_mode(0o600), &text)
            .await?;
        let history = Rc::make_mut(&mut self.history);
        (history.unsaved, history.seen_in_file) = (0, count + if append { history.seen_in_file } else { 0 });
        Ok(())
    }

    pub(crate) async fn write_file(&self, path: &[u8], options: OpenOptions, text: &[u8]) -> Result<(), Errno> {
        let fd = self.os.open(path, options).await?;
        let written = self.os.write_all(fd, text).await;
        self.os.close(fd).and(written)
    }
}
