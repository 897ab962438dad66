//! What each of the editor's functions does.

use super::keyboard::Key;
use super::line::{Line, decode, encode};
use super::{Session, Step};
use std::ops::Range;
use tellin_shell::Typed;
use tellin_shell::keys::{Action, Keymap};

const END_OF_INPUT: u8 = 0x04;
const MOST_KILLED: usize = 10;

/// What the last action inserted, for one that puts the next choice in its place.
#[derive(Default)]
pub struct Cycle {
    pub inserted: Range<usize>,
    pub choice: usize,
}

/// The motion that an action deletes, keeping the text for `yank`.
fn killed_motion(action: Action) -> Option<Action> {
    Some(match action {
        Action::KillLine => Action::EndOfLine,
        Action::BackwardKillLine | Action::LineDiscard => Action::BeginningOfLine,
        Action::KillWord => Action::ForwardWord,
        Action::BackwardKillWord => Action::BackwardWord,
        Action::ShellKillWord => Action::ShellForwardWord,
        Action::ShellBackwardKillWord => Action::ShellBackwardWord,
        Action::WordRubout | Action::FilenameRubout | Action::KillRegion => action,
        _ => return None,
    })
}

impl Session<'_> {
    /// Where a motion leads. `None` for any other action.
    pub(super) fn destination(&self, action: Action, count: usize) -> Option<usize> {
        let line = &self.line;
        let back_over = |letters| line.repeat(count, |line, at| line.word_start(at, letters));
        Some(match action {
            Action::BeginningOfLine => 0,
            Action::EndOfLine => line.end(),
            Action::ForwardChar => line.repeat(count, Line::next_character),
            Action::BackwardChar => line.repeat(count, Line::previous_character),
            Action::ForwardWord => {
                line.repeat(count, |line, at| line.word_end(at, char::is_alphanumeric))
            }
            Action::BackwardWord => back_over(char::is_alphanumeric),
            Action::ShellForwardWord => line.repeat(count, Line::shell_word_end),
            Action::ShellBackwardWord => line.repeat(count, Line::shell_word_start),
            Action::WordRubout => back_over(|letter| !letter.is_whitespace()),
            Action::FilenameRubout => back_over(|letter| !letter.is_whitespace() && letter != '/'),
            Action::KillRegion => self.mark.min(line.end()),
            _ => return None,
        })
    }

    /// Between the cursor and `other`.
    pub(super) fn span(&self, other: usize) -> Range<usize> {
        self.line.cursor.min(other)..self.line.cursor.max(other)
    }

    pub(super) fn keep_killed(&mut self, text: Vec<char>) {
        if !text.is_empty() {
            self.memory.killed.push_front(text);
            self.memory.killed.truncate(MOST_KILLED);
        }
    }

    /// Kills that follow one another are yanked as one.
    fn kill_to(&mut self, other: usize) {
        let is_backward = other < self.line.cursor;
        let mut text = self.line.replace(self.span(other), &[]);
        if self.previous.and_then(killed_motion).is_some() && self.cycle.choice > 0 {
            let earlier = self.memory.killed.pop_front().unwrap_or_default();
            text = if is_backward {
                [text, earlier]
            } else {
                [earlier, text]
            }
            .concat();
        }
        self.cycle.choice = text.len();
        self.keep_killed(text);
    }

    /// Inserts `text`, or with a `choice` above 0 puts it in place of the one before.
    pub(super) fn insert_choice(&mut self, choice: usize, text: &[char]) {
        let range = if choice > 0 {
            self.cycle.inserted.clone()
        } else {
            self.span(self.line.cursor)
        };
        self.line.replace(range.clone(), text);
        self.cycle = Cycle {
            inserted: range.start..self.line.cursor,
            choice,
        };
    }

    fn yank(&mut self, choice: usize) {
        let text = self
            .memory
            .killed
            .get(choice % self.memory.killed.len().max(1))
            .cloned();
        self.insert_choice(choice, &text.unwrap_or_default());
    }

    fn change_case(&mut self, action: Action, count: usize) {
        let range = self.span(
            self.destination(Action::ForwardWord, count)
                .unwrap_or(self.line.cursor),
        );
        let (mut changed, mut starts_word) = (Vec::new(), true);
        for &letter in &self.line.text[range.clone()] {
            match action == Action::UpcaseWord || (action == Action::CapitalizeWord && starts_word)
            {
                true => changed.extend(letter.to_uppercase()),
                false => changed.extend(letter.to_lowercase()),
            }
            starts_word = !letter.is_alphanumeric();
        }
        self.line.replace(range, &changed);
    }

    fn transpose_characters(&mut self) {
        let end = self.line.next_character(self.line.cursor);
        let middle = self.line.previous_character(end);
        if middle > 0 {
            self.line
                .swap(self.line.previous_character(middle)..middle, middle..end);
        }
    }

    fn transpose_words(&mut self) {
        let (line, letters) = (&self.line, char::is_alphanumeric);
        let second = line.word_start(line.word_end(line.cursor, letters), letters);
        let first = line.word_start(second, letters);
        let (first, second) = (
            first..line.word_end(first, letters),
            second..line.word_end(second, letters),
        );
        self.line.swap(first, second);
    }

    fn expand_history(&mut self) {
        let before_cursor = 0..self.line.cursor;
        if let Some(expanded) = self
            .adviser
            .expand_history(&encode(&self.line.text[before_cursor.clone()]))
        {
            self.line.replace(before_cursor, &decode(&expanded));
        }
    }

    fn accept(&self) -> Step {
        Err(Typed::Text(encode(&self.line.text)))
    }

    fn edit_and_execute(&mut self) -> Step {
        let text = encode(&self.line.text);
        let Some(edited) = self.stand_aside(|adviser| adviser.edit_elsewhere(&text)) else {
            return Ok(());
        };
        self.line = Line::new(edited.trim_ascii_end());
        self.accept()
    }

    fn clear_screen(&mut self, with_scrollback: bool) {
        self.screen.print(if with_scrollback {
            "\x1b[H\x1b[2J\x1b[3J"
        } else {
            "\x1b[H\x1b[2J"
        });
        self.screen.begin(true);
    }

    pub(super) fn perform(&mut self, action: Action, key: &Key, given: Option<usize>) -> Step {
        let count = given.unwrap_or(1);
        if let Some(other) =
            killed_motion(action).and_then(|motion| self.destination(motion, count))
        {
            self.kill_to(other);
            return Ok(());
        }
        // The arrow keys take the suggestion. Ctrl-E and Ctrl-F are also typed blind, by macros and programs.
        if matches!(action, Action::ForwardChar | Action::EndOfLine) && key.bytes.len() > 1 {
            self.line.insert(&self.suggestion());
        }
        if let Some(destination) = self.destination(action, count) {
            self.line.cursor = destination;
            return Ok(());
        }
        match action {
            Action::Accept => return self.accept(),
            Action::EditAndExecute => return self.edit_and_execute(),
            Action::InsertComment => {
                self.line
                    .replace(0..0, &decode(self.bindings.setting("comment-begin")));
                return self.accept();
            }
            Action::DeleteChar if key.bytes == [END_OF_INPUT] && self.line.text.is_empty() => {
                return Err(Typed::End);
            }
            Action::DeleteChar => {
                _ = self.line.replace(
                    self.span(self.line.repeat(count, Line::next_character)),
                    &[],
                )
            }
            Action::BackwardDeleteChar => {
                self.line.replace(
                    self.span(self.line.repeat(count, Line::previous_character)),
                    &[],
                );
            }
            Action::KillWholeLine => {
                self.line.cursor = 0;
                self.kill_to(self.line.end());
            }
            Action::Complete if self.bindings.is_on("disable-completion") => {
                self.line.insert(&decode(&key.bytes))
            }
            Action::SelfInsert => self
                .line
                .insert(&Vec::from_iter(decode(&key.bytes).pop()).repeat(count)),
            Action::TabInsert => self.line.insert(&['\t'].repeat(count)),
            Action::QuotedInsert => self
                .next_character()
                .map(|letter| self.line.insert(&[letter].repeat(count)))?,
            Action::Paste => self.pasted_text().map(|text| self.line.insert(&text))?,
            Action::Yank => self.yank(0),
            Action::YankPop if matches!(self.previous, Some(Action::Yank | Action::YankPop)) => {
                self.yank(self.cycle.choice + 1);
            }
            Action::YankLastArgument | Action::InsertLastArgument => {
                self.yank_argument(action, given)
            }
            Action::YankNthArgument => self.yank_argument(action, Some(count)),
            Action::UpcaseWord | Action::DowncaseWord | Action::CapitalizeWord => {
                self.change_case(action, count)
            }
            Action::TransposeChars => self.transpose_characters(),
            Action::TransposeWords => self.transpose_words(),
            Action::ExpandHistory => self.expand_history(),
            Action::MagicSpace => {
                self.expand_history();
                self.line.insert(&[' ']);
            }
            Action::SetMark => self.mark = self.line.cursor,
            Action::ExchangePointAndMark => {
                (self.line.cursor, self.mark) = (self.mark.min(self.line.end()), self.line.cursor);
            }
            Action::Undo | Action::RevertLine => {
                let steps = if action == Action::Undo {
                    count.min(self.undo.len())
                } else {
                    self.undo.len()
                };
                if let Some(earlier) = self.undo.drain(self.undo.len() - steps..).next() {
                    self.line = earlier;
                }
            }
            Action::ClearScreen | Action::ClearDisplay => {
                self.clear_screen(action == Action::ClearDisplay)
            }
            Action::Redraw => {
                self.screen.erase();
                self.screen.begin(false);
            }
            Action::EmacsMode => self.keymap = Keymap::Emacs,
            Action::PreviousHistory | Action::NextHistory => {
                self.step_history(action == Action::PreviousHistory, count)
            }
            Action::BeginningOfHistory => self.recall(0),
            Action::EndOfHistory => self.recall(usize::MAX),
            Action::PrefixSearchBackward
            | Action::PrefixSearchForward
            | Action::SubstringSearchBackward
            | Action::SubstringSearchForward => self.search_typed(action),
            Action::ReverseSearch | Action::ForwardSearch => self.search_as_typed(action, key)?,
            Action::Complete
            | Action::PossibleCompletions
            | Action::MenuComplete
            | Action::MenuCompleteBackward => {
                self.complete(action)?;
            }
            _ => self.perform_in_vi(action, key, count)?,
        }
        Ok(())
    }
}
