//! A terminal's output as a person would read it: the lines that are new, or all that a full-screen program shows.

use super::decoder::Decoder;
use crate::request::{SCREEN_COLUMNS, SCREEN_ROWS};
use avt::{Observation, Observer, Row, ScreenKind, Terminal};
use std::collections::VecDeque;
use unicode_width::UnicodeWidthChar;

/// The terminal holds the rows that scroll away until the end of a piece, and a few bytes can make many.
const PIECE: usize = 512;
/// Line editors ask this, and wait for the answer.
const WHERE_IS_THE_CURSOR: &str = "\x1b[6n";
/// Answers that nobody reads must not pile up for ever.
const MOST_ANSWERS: u32 = 100_000;

pub struct Screen {
    decoder: Decoder,
    terminal: Terminal,
    news: News,
    answers: u32,
}

/// Takes rows from the top down, and keeps what the caller has not seen.
#[derive(Default)]
struct News {
    /// The rows of the screen as they were last shown, less those that have been compared since.
    seen: VecDeque<String>,
    text: String,
}

impl News {
    fn compare(&mut self, row: &str) {
        let seen = self.seen.pop_front().unwrap_or_default();
        let addition = row
            .strip_prefix(&seen)
            .or_else(|| row.strip_prefix(seen.trim_end_matches(' ')));
        if addition.is_none() {
            // What follows a row that was redrawn is shown again with it.
            self.seen.clear();
        }
        let addition = addition.unwrap_or(row);
        // A wide character that does not fit leaves the last cell of the row before it blank.
        if addition.chars().next().and_then(UnicodeWidthChar::width) == Some(2)
            && self.text.ends_with(' ')
        {
            self.text.pop();
        }
        self.text.push_str(addition);
    }

    /// All but a last space, about which the next row decides.
    fn take_certain(&mut self) -> String {
        let doubtful = usize::from(self.text.ends_with(' '));
        let rest = self.text.split_off(self.text.len() - doubtful);
        std::mem::replace(&mut self.text, rest)
    }
}

impl Observer for News {
    type Output = ();

    fn evicted(&mut self, _: &mut Observation<'_>, row: &Row) {
        self.compare(&whole_row(row));
    }

    fn end(&mut self, _: &mut Observation<'_>) {}
}

/// With its newline, unless its line goes on in the next row.
fn whole_row(row: &Row) -> String {
    let mut text = row.text();
    if !row.wraps_to_next() {
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

impl Default for Screen {
    fn default() -> Self {
        Self {
            decoder: Decoder::default(),
            terminal: Terminal::new(SCREEN_COLUMNS.into(), SCREEN_ROWS.into())
                .expect("neither size is zero"),
            news: News::default(),
            answers: 0,
        }
    }
}

impl Screen {
    /// Returns what the terminal types in answer.
    pub fn push(&mut self, bytes: &[u8], show: &mut dyn FnMut(&[u8])) -> Vec<u8> {
        let mut answers = String::new();
        for part in self
            .decoder
            .decode(bytes)
            .split_inclusive(WHERE_IS_THE_CURSOR)
        {
            let mut rest = part;
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE));
                self.terminal.feed_with(piece, &mut self.news);
                show(self.news.take_certain().as_bytes());
            }
            if part.ends_with(WHERE_IS_THE_CURSOR) && self.answers < MOST_ANSWERS {
                let cursor = self.terminal.cursor();
                answers += &format!("\x1b[{};{}R", cursor.row + 1, cursor.col + 1);
                self.answers += 1;
            }
        }
        answers.into()
    }

    pub fn flush(&mut self, show: &mut dyn FnMut(&[u8])) {
        let rows = self.rows_in_use();
        rows.iter().for_each(|row| self.news.compare(row));
        self.news.seen = rows.into();
        let mut text = std::mem::take(&mut self.news.text);
        if let Some(screen) = self.full_screen() {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += &screen;
        }
        show(text.as_bytes());
    }

    pub fn full_screen(&self) -> Option<String> {
        (self.terminal.active_screen_kind() == ScreenKind::Alternate).then(|| {
            let rows = self.terminal.screen().visible_rows();
            let text: String = rows
                .map(|row| row.text().trim_end().to_owned() + "\n")
                .collect();
            text.trim_end().to_owned() + "\n"
        })
    }

    /// Those of the ordinary screen, down to the cursor. The last has no newline, and keeps the space after a prompt.
    fn rows_in_use(&self) -> Vec<String> {
        let screen = self.terminal.primary_screen();
        let mut rows: Vec<String> = screen.visible_rows().map(whole_row).collect();
        let last_with_text = rows.iter().rposition(|row| row != "\n");
        if self.terminal.active_screen_kind() == ScreenKind::Alternate {
            rows.truncate(last_with_text.map_or(0, |last| last + 1));
            return rows;
        }
        let cursor = self.terminal.cursor();
        let last = last_with_text.unwrap_or(0).max(cursor.row);
        rows.truncate(last + 1);
        rows[last].pop();
        if let Some(row) = screen.row(last).filter(|_| last == cursor.row) {
            let width = row.cells().iter().rposition(|cell| cell.char() != ' ');
            let spaces = cursor.col.saturating_sub(width.map_or(0, |at| at + 1));
            rows[last].extend(std::iter::repeat_n(' ', spaces));
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(screen: &mut Screen, written: &str) -> String {
        let mut text = Vec::new();
        let mut keep = |piece: &[u8]| text.extend_from_slice(piece);
        screen.push(written.as_bytes(), &mut keep);
        screen.flush(&mut keep);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn each_look_gives_only_what_is_new() {
        let screen = &mut Screen::default();
        assert_eq!(shown(screen, "\x1b[1mhello\x1b[0m\r\n>>> "), "hello\n>>> ");
        assert_eq!(shown(screen, ""), "");
        assert_eq!(shown(screen, "1+1\r\n2\r\n>>> "), "1+1\n2\n>>> ");
        assert_eq!(shown(screen, "\r\n 10%"), "\n 10%");
        assert_eq!(shown(screen, "\r 50%\r100%\r\n"), "100%\n");
    }

    #[test]
    fn lines_that_scroll_away_or_wrap_come_whole_and_once() {
        let screen = &mut Screen::default();
        let line = |number: usize| format!("{number} {}\n", "é界".repeat(number));
        for range in [0..30, 30..35, 35..200] {
            let lines = String::from_iter(range.map(line)).replace(" \n", "\n");
            assert_eq!(shown(screen, &lines.replace('\n', "\r\n")), lines);
        }
    }

    #[test]
    fn a_full_screen_program_gives_its_screen_and_leaves_no_trace() {
        let screen = &mut Screen::default();
        let drawn = "before\r\n\x1b[?1049h\x1b[H\x1b[2Jtop\x1b[3;2Hstatus";
        assert_eq!(shown(screen, drawn), "before\ntop\n\n status\n");
        assert_eq!(shown(screen, "\x1b[1;1HT"), "Top\n\n status\n");
        assert_eq!(shown(screen, "\x1b[?1049lafter\r\n"), "after\n");
    }

    #[test]
    fn the_cursor_is_reported_where_it_was_when_asked() {
        let answer = Screen::default().push(b"\r\nab\x1b[6ncd", &mut |_| {});
        assert_eq!(answer, b"\x1b[2;3R");
    }
}
