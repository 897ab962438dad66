//! What each command does.

use super::addresses::Range;
use super::output::Appended;
use super::{CycleEnd, Editor};
use crate::sed::script::{Action, Command, Transliteration};
use crate::sed::substitute::Substitution;
use crate::support::children::shell_command;
use crate::support::prelude::*;
use crate::support::unicode::characters;
use tellin_text::bytes::{append, same};

impl<'a> Editor<'a> {
    /// Replaces the pattern space with its output as a command.
    pub(super) async fn execute_pattern(&mut self) -> Outcome {
        self.flush().await?;
        self.pattern.text = self.cx.capture(&shell_command(&self.pattern.text)).await?;
        self.pattern
            .text
            .pop_if(|byte| *byte == self.settings.delimiter);
        Ok(())
    }

    #[inline]
    pub(super) fn substitute(&mut self, command: &'a Substitution) -> Outcome<bool> {
        let regex = self.regex(&command.search)?;
        self.spare.clear();
        let changed = command.apply(
            regex,
            &self.pattern.text,
            &mut self.captures,
            self.cx.utf8,
            &mut self.spare,
        );
        self.regex(&command.search)?;
        if changed {
            std::mem::swap(&mut self.pattern.text, &mut self.spare);
            self.replaced = true;
        }
        Ok(changed)
    }

    pub(super) fn transliterate(&mut self, table: &Transliteration) {
        self.spare.clear();
        match table {
            Transliteration::Bytes(translation) => {
                translation.apply(&self.pattern.text, &mut self.spare)
            }
            Transliteration::Characters(pairs) => {
                for character in characters(&self.pattern.text, self.cx.utf8) {
                    let is_it =
                        |from: &[u8]| from.last() == character.last() && same(from, character);
                    let pair = pairs.iter().find(|(from, _)| is_it(from));
                    append(&mut self.spare, pair.map_or(character, |(_, to)| to));
                }
            }
        }
        std::mem::swap(&mut self.pattern.text, &mut self.spare);
    }

    pub(super) fn plain(&mut self, letter: u8) -> Option<CycleEnd> {
        let (delimiter, line, name) = (self.settings.delimiter, self.line, self.name);
        match letter {
            b'=' => self
                .out()
                .record(itoa::Buffer::new().format(line).as_bytes(), delimiter),
            b'F' => self.out().record(name, delimiter),
            b'D' if self.first_line_length() < self.pattern.text.len() => {
                self.pattern.text.drain(..=self.first_line_length());
                return Some(CycleEnd::Again);
            }
            b'd' | b'D' => return Some(CycleEnd::Silent),
            b'g' => self.pattern.copy(&self.hold),
            b'h' => self.hold.copy(&self.pattern),
            b'G' | b'H' => {
                let (to, from) = if letter == b'G' {
                    (&mut self.pattern, &self.hold)
                } else {
                    (&mut self.hold, &self.pattern)
                };
                to.text.push(delimiter);
                append(&mut to.text, &from.text);
                to.unfinished = from.unfinished;
            }
            b'x' => std::mem::swap(&mut self.pattern, &mut self.hold),
            b'p' => self.print(self.pattern.text.len()),
            b'P' => self.print(self.first_line_length()),
            _ => self.pattern.text.clear(),
        }
        None
    }

    /// The commands that are rare or may wait.
    pub(super) async fn perform(
        &mut self,
        index: usize,
        command: &'a Command,
    ) -> Outcome<Option<CycleEnd>> {
        match &command.action {
            Action::Plain(letter) => {
                if !self.has_buffered() && self.at_end().await? {
                    let prints = *letter == b'n' || self.settings.keeps_last_line;
                    return Ok(Some(if prints {
                        CycleEnd::Print
                    } else {
                        CycleEnd::Silent
                    }));
                } else if *letter == b'N' {
                    self.pattern.text.push(self.settings.delimiter);
                } else {
                    if !self.settings.quiet {
                        self.print(self.pattern.text.len());
                    }
                    self.pattern.text.clear();
                }
                if !self.appended.is_empty() {
                    self.print_appended().await?;
                }
                _ = self.take_line() || self.read_line().await?;
            }
            Action::Append(text) => self.appended.push(Appended::Text(text)),
            Action::Insert(text) => self.print_text(text),
            Action::Change(text) => {
                if !matches!(self.ranges[index], Range::Active(_)) {
                    self.print_text(text);
                }
                return Ok(Some(CycleEnd::Silent));
            }
            Action::Transliterate(table) => self.transliterate(table),
            Action::Quit { print, status } => {
                if *print {
                    if !self.settings.quiet {
                        self.print(self.pattern.text.len());
                    }
                    self.out();
                    self.print_appended().await?;
                }
                if self.cx.status == 0 {
                    self.cx.status = *status;
                }
                return Ok(Some(CycleEnd::Quit));
            }
            Action::List(width) => self.list(width.unwrap_or(self.settings.line_length)),
            Action::ReadFile(name) => self.appended.push(Appended::File(name)),
            Action::ReadLine(file) => {
                let line = self.next_line_of(*file).await?;
                self.appended.extend(line.map(Appended::Line));
            }
            Action::Write { file, first_line } => {
                self.write(
                    *file,
                    if *first_line {
                        self.first_line_length()
                    } else {
                        self.pattern.text.len()
                    },
                );
            }
            Action::Execute(script) if script.is_empty() => self.execute_pattern().await?,
            Action::Execute(script) => {
                self.flush().await?;
                let output = self.cx.capture(&shell_command(script)).await?;
                self.out().put(&output);
            }
            Action::Substitute(substitution) => {
                if substitution.execute {
                    if substitution.print_command {
                        self.print(self.pattern.text.len());
                    }
                    self.execute_pattern().await?;
                }
                if substitution.print {
                    self.print(self.pattern.text.len());
                }
                substitution
                    .write
                    .iter()
                    .for_each(|&file| self.write(file, self.pattern.text.len()));
            }
            Action::Block(_) | Action::Branch(..) => {}
        }
        Ok(None)
    }
}
