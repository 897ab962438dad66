//! Shows the prompt and the line. It never asks the terminal anything, and writes only what has changed, so a program
//! that drives the shell sees each prompt once, and its own command echoed.

use super::line::raw_byte;
use tellin_native_os::NativeOs;
use tellin_os::{Os, STDERR, STDIN, finish_now};
use unicode_width::UnicodeWidthChar;

/// A character, with the parameters of its colour.
pub type Cell = (char, &'static str);

/// From the start of the prompt's last line.
#[derive(Clone, Copy, Default)]
struct Position {
    row: usize,
    column: usize,
}

pub struct Screen {
    /// The prompt's last line, and the lines above it.
    prompt: String,
    heading: String,
    shown: Vec<Cell>,
    /// Which of them the cursor is on.
    cursor: usize,
    columns: usize,
    out: String,
}

fn columns() -> usize {
    NativeOs
        .terminal_size(STDIN)
        .map_or(80, |(columns, _)| columns.max(2).into())
}

/// Without escape sequences and other control characters.
fn visible(prompt: &str) -> Vec<char> {
    let (mut rest, mut letters) = (prompt.chars(), Vec::new());
    while let Some(letter) = rest.next() {
        match letter {
            '\x1b' => match rest.next() {
                Some('[') => _ = rest.find(|letter| ('@'..='~').contains(letter)),
                Some(']' | 'P' | 'k' | '_') => _ = rest.find(|&end| end == '\x07' || end == '\\'),
                Some('(' | ')') => _ = rest.next(),
                _ => {}
            },
            '\r' => letters.clear(),
            _ => letters.extend((!letter.is_control()).then_some(letter)),
        }
    }
    letters
}

/// What stands for `letter` in that column. Text from a paste or a file's name must not drive the terminal.
fn spell(letter: char, column: usize) -> String {
    match (letter, raw_byte(letter)) {
        (_, Some(byte)) => format!("\\{byte:o}"),
        ('\t', _) => " ".repeat(8 - column % 8),
        (..' ' | '\x7f', _) => format!("^{}", char::from(letter as u8 ^ 0x40)),
        _ if letter.is_control() => letter.escape_unicode().to_string(),
        _ => letter.into(),
    }
}

pub fn harmless(text: &[char]) -> String {
    text.iter().map(|&letter| spell(letter, 0)).collect()
}

impl Screen {
    pub fn new(prompt: &[u8]) -> Self {
        let mut heading = String::from_utf8_lossy(prompt).replace(['\x01', '\x02'], "");
        let prompt = heading.split_off(heading.rfind('\n').map_or(0, |newline| newline + 1));
        Self {
            prompt,
            heading,
            shown: Vec::new(),
            cursor: 0,
            columns: columns(),
            out: String::new(),
        }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn print(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn flush(&mut self) {
        // A terminal that has gone is noticed by the next read.
        let _ = finish_now(
            (&NativeOs as &dyn Os).write_all(STDERR, std::mem::take(&mut self.out).as_bytes()),
        );
    }

    /// Where writing `letter` leads from `at`. A full row has a column past its last.
    fn advance(&self, mut at: Position, letter: char) -> Position {
        if letter == '\n' {
            return Position {
                row: at.row + 1,
                column: 0,
            };
        }
        for width in spell(letter, at.column)
            .chars()
            .map(|part| part.width().unwrap_or(0))
        {
            if at.column + width > self.columns {
                at = Position {
                    row: at.row + 1,
                    column: 0,
                };
            }
            at.column += width;
        }
        at
    }

    /// Where the first `count` of the cells end.
    fn end_of(&self, count: usize) -> Position {
        let letters = visible(&self.prompt)
            .into_iter()
            .chain(self.shown[..count].iter().map(|cell| cell.0));
        letters.fold(Position::default(), |at, letter| self.advance(at, letter))
    }

    /// Where the cursor stands after them.
    fn position(&self, count: usize) -> Position {
        let end = self.end_of(count);
        if end.column < self.columns {
            end
        } else {
            Position {
                row: end.row + 1,
                column: 0,
            }
        }
    }

    /// Within a row it moves by steps, since the prompt may follow output that had no final newline.
    fn go(&mut self, mut from: Position, to: Position) {
        if from.row != to.row {
            self.out += &format!(
                "\x1b[{}{}\r",
                from.row.abs_diff(to.row),
                if to.row < from.row { 'A' } else { 'B' }
            );
            from.column = 0;
        }
        if from.column != to.column {
            self.out += &format!(
                "\x1b[{}{}",
                from.column.abs_diff(to.column),
                if to.column < from.column { 'D' } else { 'C' }
            );
        }
    }

    fn move_to(&mut self, cell: usize) {
        if cell != self.cursor {
            self.go(self.position(self.cursor), self.position(cell));
            self.cursor = cell;
        }
    }

    /// A terminal waits in the last column until more comes, so this makes it go on to the next row.
    fn leave_full_row(&mut self, end: Position) {
        if end.column == self.columns {
            self.out += " \r";
        }
    }

    /// Writes the prompt where the cursor is. The next [`Screen::show`] writes the whole line.
    pub fn begin(&mut self, with_heading: bool) {
        (self.shown, self.cursor, self.columns) = (Vec::new(), 0, columns());
        self.out.extend([
            if with_heading { &self.heading[..] } else { "" },
            &self.prompt,
        ]);
        self.leave_full_row(self.end_of(0));
    }

    /// Removes the prompt's last line and all that follows it.
    pub fn erase(&mut self) {
        self.go(self.position(self.cursor), Position::default());
        self.out += "\r\x1b[J";
        (self.shown, self.cursor) = (Vec::new(), 0);
    }

    /// Gives the prompt that there was.
    pub fn change_prompt(&mut self, prompt: String) -> String {
        self.erase();
        let before = std::mem::replace(&mut self.prompt, prompt);
        self.begin(false);
        before
    }

    /// Goes to a new row below the line.
    pub fn leave(&mut self) {
        self.move_to(self.shown.len());
        if self.end_of(self.shown.len()).column < self.columns {
            self.out += "\n";
        }
    }

    /// Terminals wrap their text anew when their width changes.
    fn follow_resize(&mut self) {
        let columns = columns();
        if columns != self.columns {
            let had_rows = self.position(self.shown.len()).row > 0;
            self.columns = columns;
            if had_rows || self.position(self.shown.len()).row > 0 {
                self.erase();
                self.begin(false);
            }
        }
    }

    fn write_from(&mut self, first: usize) {
        let (mut at, mut colour) = (self.end_of(first), "");
        for index in first..self.shown.len() {
            let (letter, wanted) = self.shown[index];
            if wanted != std::mem::replace(&mut colour, wanted) {
                self.out += &format!("\x1b[0;{wanted}m").replace(";m", "m");
            }
            match letter {
                // After a full row, the cursor is on the next one already.
                '\n' if index == first && at.column == self.columns => {}
                '\n' => self.out += "\n",
                _ => self.out += &spell(letter, at.column),
            }
            at = self.advance(at, letter);
        }
        if !colour.is_empty() {
            self.out += "\x1b[0m";
        }
        if first < self.shown.len() {
            self.leave_full_row(at);
        }
        self.cursor = self.shown.len();
    }

    pub fn show(&mut self, cells: Vec<Cell>, cursor: usize) {
        self.follow_resize();
        let mut same = self
            .shown
            .iter()
            .zip(&cells)
            .take_while(|(old, new)| old == new)
            .count();
        if cells != self.shown {
            // An accent that combines comes and goes with its letter.
            let combines = |cells: &[Cell], at: usize| {
                cells.get(at).is_some_and(|cell| cell.0.width() == Some(0))
            };
            while same > 0 && (combines(&cells, same) || combines(&self.shown, same)) {
                same -= 1;
            }
            self.move_to(same);
            if same < self.shown.len() {
                self.out += "\x1b[J";
            }
            self.shown = cells;
            self.write_from(same);
        }
        self.move_to(cursor);
    }

    /// The colours that are on the screen, for the start of `text` that is there too.
    pub fn known_colours(&self, text: &[char]) -> Vec<&'static str> {
        self.shown
            .iter()
            .zip(text)
            .take_while(|(cell, letter)| cell.0 == **letter)
            .map(|(cell, _)| cell.1)
            .collect()
    }
}
