//! Rows on their way out: typed for a table command, aligned for a terminal, and otherwise plain lines.

use super::value::Kind;
use super::{Column, MATCH_COLUMNS, Row, RowReader, Value, wire};
use crate::call::{Call, Outcome};
use crate::tabbed;
use bstr::ByteSlice;
use tellin_os::STDOUT;
use tellin_text::stream::Writer;
use unicode_width::UnicodeWidthStr;

/// A terminal's table is drawn in parts of this many rows, so that an endless one still shows.
const PAGE: usize = 10_000;
/// One very wide cell does not push every other row's cells aside.
const WIDEST_PADDING: usize = 120;

enum Style {
    Typed,
    Aligned(Vec<Row>),
    Plain,
    /// As `grep` prints them, with the path and line of the row before.
    Matches(Option<(Vec<u8>, u64)>),
}

impl Style {
    fn for_text(columns: &[Column]) -> Self {
        let of_search = MATCH_COLUMNS
            .iter()
            .take(columns.len().max(3))
            .map(|name| name.as_bytes());
        if columns.iter().eq(of_search) {
            Self::Matches(None)
        } else {
            Self::Plain
        }
    }
}

pub struct RowWriter {
    writer: Writer,
    style: Style,
    columns: Vec<Column>,
}

impl RowWriter {
    pub fn new(call: &Call, columns: Vec<Column>, growing: bool) -> Self {
        let mut writer = Writer::new(&call.os, STDOUT);
        let style = if call.feeds_table() {
            wire::write_header(&columns, growing, &mut writer);
            Style::Typed
        } else if call.os.is_terminal(STDOUT) {
            Style::Aligned(Vec::new())
        } else {
            Style::for_text(&columns)
        };
        Self {
            writer,
            style,
            columns,
        }
    }

    pub fn with_columns(call: &Call, names: &[&str]) -> Self {
        Self::new(call, names.iter().map(|&name| name.into()).collect(), false)
    }

    /// With the columns of `input`.
    pub fn like(call: &Call, input: &RowReader) -> Self {
        Self::new(call, input.columns().to_vec(), input.is_growing())
    }

    /// Takes on the columns that have been added since.
    pub fn grow(&mut self, columns: &[Column]) {
        if columns.len() > self.columns.len() {
            self.columns = columns.to_vec();
            match self.style {
                Style::Typed => wire::write_header(columns, true, &mut self.writer),
                Style::Plain | Style::Matches(_) => self.style = Style::for_text(columns),
                Style::Aligned(_) => {}
            }
        }
    }

    pub async fn row(&mut self, mut row: Row) -> Outcome {
        row.resize_with(self.columns.len(), Value::default);
        match &mut self.style {
            Style::Typed => wire::write_row(&row, &mut self.writer),
            Style::Aligned(rows) => {
                rows.push(row);
                if rows.len() == PAGE {
                    draw(&self.columns, &std::mem::take(rows), &mut self.writer);
                }
            }
            Style::Matches(previous) => write_match(&row, previous, &mut self.writer),
            Style::Plain => {
                for (index, cell) in row.iter().enumerate() {
                    self.writer.extend((index > 0).then_some(b'\t'));
                    if row.len() == 1 || cell.text().find_byteset("\t\n").is_none() {
                        self.writer.put(cell.text());
                    } else {
                        tabbed::escape(cell.text(), &mut self.writer);
                    }
                }
                self.writer.push(b'\n');
            }
        }
        Ok(self.writer.spill().await?)
    }

    pub async fn flush(&mut self) -> Outcome {
        Ok(self.writer.flush().await?)
    }

    /// Gives the status of success.
    pub async fn finish(&mut self) -> Outcome<i32> {
        if let Style::Aligned(rows) = &self.style
            && !rows.is_empty()
        {
            draw(&self.columns, rows, &mut self.writer);
        }
        self.flush().await.map(|()| 0)
    }
}

/// With context, a line that does not match has dashes for colons, and `--` stands for the lines left out.
fn write_match(row: &[Value], previous: &mut Option<(Vec<u8>, u64)>, out: &mut Vec<u8>) {
    let [path, line, text, is_match @ ..] = row else {
        return;
    };
    if !is_match.is_empty() {
        let number: u64 = line.text().to_str_lossy().parse().unwrap_or(0);
        let before = previous.replace((path.bytes.clone(), number));
        if before.is_some_and(|(old_path, old_number)| {
            old_path != path.bytes || old_number.abs_diff(number) != 1
        }) {
            out.extend(b"--\n");
        }
    }
    let mark: &[u8] = if is_match.contains(&Value::boolean(false)) {
        b"-"
    } else {
        b":"
    };
    for part in [path.text(), mark, line.text(), mark, text.text(), b"\n"] {
        out.extend_from_slice(part);
    }
}

/// Control characters are spelled out, so that a cell cannot drive the terminal.
fn visible(text: &[u8]) -> String {
    let spell = |letter: char| {
        if letter.is_control() {
            letter.escape_debug().collect()
        } else {
            letter.to_string()
        }
    };
    text.chars().map(spell).collect()
}

fn draw(columns: &[Column], rows: &[Row], out: &mut Vec<u8>) {
    let mut lines = vec![String::new(); rows.len() + 2];
    for (index, column) in columns.iter().enumerate() {
        let cells = || rows.iter().map(|row| row.get(index));
        let is_numeric = cells()
            .flatten()
            .all(|cell| matches!(cell.kind, Kind::Number | Kind::Null));
        let mut texts = vec![visible(column)];
        texts.extend(cells().map(|cell| visible(cell.map_or(&[], Value::text))));
        let width = texts
            .iter()
            .map(|text| text.width())
            .max()
            .unwrap_or(0)
            .min(WIDEST_PADDING);
        texts.insert(1, "-".repeat(width));
        for (line, text) in lines.iter_mut().zip(&texts) {
            let padding = " ".repeat(width.saturating_sub(text.width()));
            line.extend(if is_numeric {
                [&padding, text, "  "]
            } else {
                [text, &padding, "  "]
            });
        }
    }
    lines
        .iter()
        .for_each(|line| out.extend(line.trim_end().bytes().chain([b'\n'])));
}
