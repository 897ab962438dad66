//! Going through the history, and searching it.

use super::keyboard::{ESCAPE, Key};
use super::line::{Line, decode, encode, shell_words};
use super::screen::harmless;
use super::{Session, Step};
use std::time::Duration;
use tellin_shell::keys::{Action, Keymap};

const TYPED_SEARCHES: [Action; 4] = [
    Action::PrefixSearchBackward,
    Action::PrefixSearchForward,
    Action::SubstringSearchBackward,
    Action::SubstringSearchForward,
];

pub struct Browser<'a> {
    entries: &'a [Vec<u8>],
    /// Of the entry on the line. One past the last stands for the line that was being typed.
    position: usize,
    typed: Line,
    /// What was before the cursor when a run of searches began.
    wanted: Vec<u8>,
}

impl<'a> Browser<'a> {
    pub fn new(entries: &'a [Vec<u8>]) -> Self {
        Self {
            entries,
            position: entries.len(),
            typed: Line::default(),
            wanted: Vec::new(),
        }
    }

    /// The nearest entry that fits, leaving out the one at `from`.
    fn find(&self, from: usize, backward: bool, fits: impl Fn(&[u8]) -> bool) -> Option<usize> {
        let fits = |position: &usize| fits(&self.entries[*position]);
        if backward {
            (0..from.min(self.entries.len())).rfind(fits)
        } else {
            (from + 1..self.entries.len()).find(fits)
        }
    }
}

fn contains(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(text, part).is_some()
}

impl Session<'_> {
    /// How the latest command that starts with the line goes on. Without colour, it would look as if it was typed.
    pub(super) fn suggestion(&self) -> Vec<char> {
        if !self.colour || self.line.text.is_empty() || self.line.cursor < self.line.end() {
            return Vec::new();
        }
        let typed = encode(&self.line.text);
        let rest = self
            .history
            .entries
            .iter()
            .rev()
            .find_map(|entry| entry.strip_prefix(&typed[..]));
        rest.filter(|rest| !rest.contains(&b'\n'))
            .map(decode)
            .unwrap_or_default()
    }

    pub(super) fn recall(&mut self, position: usize) {
        let history = &mut self.history;
        if history.position == history.entries.len() {
            history.typed = self.line.clone();
        }
        history.position = position.min(history.entries.len());
        self.line = history
            .entries
            .get(position)
            .map_or_else(|| history.typed.clone(), |entry| Line::new(entry));
    }

    /// Within a text of several lines that has been touched, it moves between those first.
    pub(super) fn step_history(&mut self, backward: bool, count: usize) {
        let is_browsing = matches!(
            self.previous,
            Some(Action::PreviousHistory | Action::NextHistory)
        ) && self.line.cursor == self.line.end();
        match self.line.vertical(backward).filter(|_| !is_browsing) {
            Some(cursor) => self.line.cursor = cursor,
            None if backward => self.recall(self.history.position.saturating_sub(count)),
            None => self.recall(self.history.position + count),
        }
    }

    /// Finds a command by what has been typed so far.
    pub(super) fn search_typed(&mut self, action: Action) {
        if !self
            .previous
            .is_some_and(|previous| TYPED_SEARCHES.contains(&previous))
        {
            self.history.wanted = encode(&self.line.text[..self.line.cursor]);
        }
        let backward = matches!(
            action,
            Action::PrefixSearchBackward | Action::SubstringSearchBackward
        );
        let at_start = matches!(
            action,
            Action::PrefixSearchBackward | Action::PrefixSearchForward
        );
        let (wanted, shown) = (&self.history.wanted, encode(&self.line.text));
        let fits = |entry: &[u8]| {
            entry != shown
                && if at_start {
                    entry.starts_with(wanted)
                } else {
                    contains(entry, wanted)
                }
        };
        let cursor = (at_start && !wanted.is_empty()).then(|| decode(wanted).len());
        match self.history.find(self.history.position, backward, fits) {
            Some(position) => self.recall(position),
            None if backward => return self.ring(),
            None => self.recall(usize::MAX),
        }
        self.line.cursor = cursor.unwrap_or(usize::MAX).min(self.line.end());
    }

    /// Inserts a word of the last command, and when repeated of each one before.
    pub(super) fn yank_argument(&mut self, action: Action, number: Option<usize>) {
        let choice = if self.previous == Some(action) {
            self.cycle.choice + 1
        } else {
            0
        };
        let command = self
            .history
            .entries
            .iter()
            .nth_back(choice)
            .map(|entry| decode(entry))
            .unwrap_or_default();
        let words = shell_words(&command);
        let word = number.map_or(words.last(), |number| words.get(number));
        self.insert_choice(choice, word.map_or(&[], |word| &command[word.clone()]));
    }

    /// Moves to the nearest entry that holds `wanted`, which may be the one on the line unless it `moves_on`.
    fn seek(&mut self, wanted: &[char], backward: bool, moves_on: bool) -> bool {
        let (bytes, shown) = (encode(wanted), encode(&self.line.text));
        if moves_on || !contains(&shown, &bytes) {
            let fits = |entry: &[u8]| entry != shown && contains(entry, &bytes);
            let Some(position) = self.history.find(self.history.position, backward, fits) else {
                return false;
            };
            self.recall(position);
        }
        let start =
            (0..self.line.end()).rfind(|&start| self.line.text[start..].starts_with(wanted));
        self.line.cursor = start.unwrap_or(0);
        true
    }

    /// Ctrl-R. Any key that is not part of the search ends it, and then does what it always does.
    pub(super) fn search_as_typed(&mut self, action: Action, first: &Key) -> Step {
        let (before, keymap) = ((self.line.clone(), self.history.position), self.keymap);
        let (mut wanted, mut backward, mut is_found) =
            (Vec::new(), action == Action::ReverseSearch, true);
        let prompt = self.screen.change_prompt(String::new());
        if keymap == Keymap::ViCommand {
            self.keymap = Keymap::ViInsert;
        }
        loop {
            let (failed, direction) = (
                if is_found { "" } else { "failed " },
                if backward { "reverse-" } else { "" },
            );
            self.screen.change_prompt(format!(
                "({failed}{direction}i-search)`{}': ",
                harmless(&wanted)
            ));
            self.draw(false);
            if self.keymap == Keymap::Emacs && self.is_lone_escape()? {
                break;
            }
            let key = self.next_key()?;
            let moves_on = matches!(
                key.action(),
                Some(Action::ReverseSearch | Action::ForwardSearch)
            );
            match key.action() {
                Some(Action::SelfInsert | Action::MagicSpace) => wanted.extend(decode(&key.bytes)),
                Some(Action::Paste) => wanted.extend(self.pasted_text()?),
                Some(Action::BackwardDeleteChar) => _ = wanted.pop(),
                Some(action) if moves_on => {
                    backward = action == Action::ReverseSearch;
                    if wanted.is_empty() {
                        wanted = self.memory.last_search.clone();
                    }
                }
                Some(Action::Abort) => {
                    (self.line, self.history.position) = before;
                    break;
                }
                // Vi's own search keys only find the line.
                Some(Action::Accept) if first.last().is_ascii_graphic() => break,
                _ => {
                    self.unread(&key.bytes);
                    break;
                }
            }
            is_found = self.seek(&wanted, backward, moves_on);
        }
        (self.keymap, self.memory.last_search) = (keymap, wanted);
        self.screen.change_prompt(prompt);
        Ok(())
    }

    /// Takes an Escape that nothing follows, and leaves any other key.
    fn is_lone_escape(&mut self) -> Step<bool> {
        let byte = self.next_byte()?;
        let is_lone = byte == ESCAPE && !self.key_comes(Some(Duration::from_millis(100)))?;
        if !is_lone {
            self.unread(&[byte]);
        }
        Ok(is_lone)
    }
}
