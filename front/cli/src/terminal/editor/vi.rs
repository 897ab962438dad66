//! The commands of vi mode.

use super::keyboard::Key;
use super::line::Line;
use super::{Session, Step};
use std::ops::Range;
use tellin_shell::keys::{Action, Keymap};

/// Those that `.` repeats, apart from the ones that end with Escape.
const CHANGES: [Action; 7] = [
    Action::KillLine,
    Action::ViChangeCase,
    Action::ViChangeChar,
    Action::ViDelete,
    Action::ViDeleteTo,
    Action::ViPut,
    Action::ViRubout,
];

#[derive(Default)]
pub struct Memory {
    /// The keys of the last change.
    change: Vec<u8>,
    /// The last of `f`, `F`, `t` and `T`, with its character.
    search: Option<(u8, char)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Space,
    Word,
    Mark,
}

/// The motions with capital letters know only spaces and words.
fn class(letter: char, is_big: bool) -> Class {
    match letter {
        _ if letter.is_whitespace() => Class::Space,
        _ if is_big || letter.is_alphanumeric() || letter == '_' => Class::Word,
        _ => Class::Mark,
    }
}

/// The end of the run of characters that are like the one at `from`.
fn run_end(line: &Line, from: usize, is_big: bool) -> usize {
    let first = line.text.get(from).map(|&letter| class(letter, is_big));
    line.skip_forward(from, |letter| Some(class(letter, is_big)) == first)
}

fn run_start(line: &Line, from: usize, is_big: bool) -> usize {
    let last = line.text[..from]
        .last()
        .map(|&letter| class(letter, is_big));
    line.skip_backward(from, |letter| Some(class(letter, is_big)) == last)
}

impl Session<'_> {
    /// Where `f` or one of its like leads, and whether that is forward.
    fn find_character(&mut self, key: u8, count: usize) -> Step<Option<(usize, bool)>> {
        if !matches!(key, b';' | b',') {
            self.memory.vi.search = Some((key, self.next_character()?));
        }
        let Some((kind, wanted)) = self.memory.vi.search else {
            return Ok(None);
        };
        let (is_forward, stops_short) = (
            kind.is_ascii_lowercase() != (key == b','),
            kind.eq_ignore_ascii_case(&b't'),
        );
        let fits = |at: &usize| self.line.text[*at] == wanted;
        let (cursor, skipped) = (self.line.cursor, count.saturating_sub(1));
        Ok(match is_forward {
            true => (cursor + 1..self.line.end())
                .filter(fits)
                .nth(skipped)
                .map(|at| (at - usize::from(stops_short), true)),
            false => (0..cursor)
                .rev()
                .filter(fits)
                .nth(skipped)
                .map(|at| (at + usize::from(stops_short), false)),
        })
    }

    /// Where a motion leads, and whether an operator takes the character there too.
    fn vi_destination(
        &mut self,
        action: Action,
        key: u8,
        count: usize,
    ) -> Step<Option<(usize, bool)>> {
        let (line, is_big) = (&self.line, key.is_ascii_uppercase());
        let next_word =
            |line: &Line, at| line.skip_forward(run_end(line, at, is_big), char::is_whitespace);
        let previous_word =
            |line: &Line, at| run_start(line, line.skip_backward(at, char::is_whitespace), is_big);
        let word_end = |line: &Line, at| {
            run_end(
                line,
                line.skip_forward(line.next_character(at), char::is_whitespace),
                is_big,
            )
            .saturating_sub(1)
        };
        Ok(match action {
            Action::ViFirstPrint => Some((line.skip_forward(0, char::is_whitespace), false)),
            Action::ViNextWord => Some((line.repeat(count, next_word), false)),
            Action::ViPreviousWord => Some((line.repeat(count, previous_word), false)),
            Action::ViEndWord => Some((line.repeat(count, word_end), true)),
            Action::ViCharSearch => self.find_character(key, count)?,
            _ => self.destination(action, count).map(|at| (at, false)),
        })
    }

    /// What `iw`, `a"` or `i(` stands for.
    fn text_object(&mut self, is_inner: bool) -> Step<Option<Range<usize>>> {
        let kind = self.next_character()?;
        let (line, cursor) = (&self.line, self.line.cursor);
        if matches!(kind, 'w' | 'W') {
            let end = run_end(line, cursor, kind == 'W');
            let spaces = if is_inner {
                end
            } else {
                line.skip_forward(end, char::is_whitespace)
            };
            return Ok(Some(run_start(line, end, kind == 'W')..spaces));
        }
        let pairs = [
            ('(', ')'),
            ('[', ']'),
            ('{', '}'),
            ('<', '>'),
            ('"', '"'),
            ('\'', '\''),
            ('`', '`'),
        ];
        let around = |(open, close): (char, char)| {
            let start = (0..line.next_character(cursor)).rfind(|&at| line.text[at] == open)?;
            let end = (start + 1..line.end()).find(|&at| line.text[at] == close)?;
            Some(if is_inner {
                start + 1..end
            } else {
                start..end + 1
            })
        };
        Ok(pairs
            .into_iter()
            .find(|pair| pair.0 == kind || pair.1 == kind)
            .and_then(around))
    }

    /// Reads the motion after `d`, `c` or `y`.
    fn operand(&mut self, operator: Action, key: &Key, count: usize) -> Step<Option<Range<usize>>> {
        if key.last().is_ascii_uppercase() {
            return Ok(Some(self.span(self.line.end())));
        }
        let (motion, more) = self.counted_key()?;
        let Some(action) = motion.action() else {
            return Ok(None);
        };
        if action == operator {
            return Ok(Some(0..self.line.end()));
        } else if matches!(action, Action::ViInsert | Action::ViAppend) {
            return self.text_object(action == Action::ViInsert);
        }
        let found = self.vi_destination(action, motion.last(), count * more.unwrap_or(1))?;
        let range = found.map(|(at, takes_it)| {
            self.span(if takes_it {
                self.line.next_character(at)
            } else {
                at
            })
        });
        Ok(range.map(|range| match (operator, action) {
            // `cw` leaves the space after the word.
            (Action::ViChangeTo, Action::ViNextWord) => {
                range.start
                    ..self
                        .line
                        .skip_backward(range.end, char::is_whitespace)
                        .max(range.start)
            }
            _ => range,
        }))
    }

    fn cut(&mut self, range: Range<usize>) {
        let text = self.line.replace(range, &[]);
        self.keep_killed(text);
    }

    fn insert_at(&mut self, cursor: usize) {
        (self.line.cursor, self.keymap) = (cursor, Keymap::ViInsert);
    }

    pub(super) fn perform_in_vi(&mut self, action: Action, key: &Key, count: usize) -> Step {
        let (cursor, is_capital) = (self.line.cursor, key.last().is_ascii_uppercase());
        let ahead = cursor..self.line.repeat(count, Line::next_character);
        match action {
            Action::ViMode | Action::ViInsert => self.insert_at(cursor),
            Action::ViInsertAtStart => self.insert_at(0),
            Action::ViAppend => self.insert_at(self.line.next_character(cursor)),
            Action::ViAppendAtEnd => self.insert_at(self.line.end()),
            Action::ViCommandMode if self.keymap == Keymap::ViCommand => {}
            Action::ViCommandMode => {
                (self.line.cursor, self.keymap) =
                    (self.line.previous_character(cursor), Keymap::ViCommand);
            }
            Action::ViDelete => self.cut(ahead),
            Action::ViRubout => self.cut(self.line.repeat(count, Line::previous_character)..cursor),
            Action::ViSubstitute => {
                self.cut(if is_capital {
                    0..self.line.end()
                } else {
                    ahead
                });
                self.keymap = Keymap::ViInsert;
            }
            Action::ViChangeChar => {
                let letter = self.next_character()?;
                if letter != '\x1b' && !ahead.is_empty() {
                    self.line
                        .replace(ahead.clone(), &[letter].repeat(count.min(ahead.len())));
                    self.line.cursor -= 1;
                }
            }
            Action::ViChangeCase => {
                let swapped = |&letter: &char| {
                    if letter.is_lowercase() {
                        letter.to_uppercase().next()
                    } else {
                        letter.to_lowercase().next()
                    }
                };
                let changed: Vec<char> = self.line.text[ahead.clone()]
                    .iter()
                    .filter_map(swapped)
                    .collect();
                self.line.replace(ahead, &changed);
            }
            Action::ViPut => {
                self.line.cursor = if is_capital {
                    cursor
                } else {
                    self.line.next_character(cursor)
                };
                self.line.insert(
                    &self
                        .memory
                        .killed
                        .front()
                        .map(|text| text.repeat(count))
                        .unwrap_or_default(),
                );
                self.line.cursor = self.line.previous_character(self.line.cursor);
            }
            Action::ViRedo if self.macros_run < super::MOST_MACROS => {
                self.macros_run += 1;
                self.type_ahead(&self.memory.vi.change.clone());
            }
            Action::ViDeleteTo | Action::ViChangeTo | Action::ViYankTo => {
                match self.operand(action, key, count)? {
                    None => self.ring(),
                    Some(range) if action == Action::ViYankTo => {
                        self.keep_killed(self.line.text[range].to_vec())
                    }
                    Some(range) => {
                        self.cut(range);
                        if action == Action::ViChangeTo {
                            self.keymap = Keymap::ViInsert;
                        }
                    }
                }
            }
            _ => match self.vi_destination(action, key.last(), count)? {
                Some((at, _)) => self.line.cursor = at,
                None => self.ring(),
            },
        }
        Ok(())
    }

    /// After each key that leaves the editor in command mode, where the cursor is always on a character.
    pub(super) fn end_vi_command(&mut self, action: Option<Action>, was_command: bool) {
        self.line.cursor = self
            .line
            .cursor
            .min(self.line.previous_character(self.line.end()));
        if !was_command || action.is_some_and(|action| CHANGES.contains(&action)) {
            self.memory.vi.change = self.vi_keys.clone();
        }
    }
}
