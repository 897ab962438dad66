//! Rows on their way out: typed for a table command, aligned for a terminal, and otherwise plain lines.

use super::value::Kind;
use super::{Column, Input, MATCH_COLUMNS, Row, Value, wire};
use crate::call::{Call, Outcome};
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
}

pub struct Output {
    writer: Writer,
    style: Style,
    columns: Vec<Column>,
}

impl Output {
    pub fn new(call: &Call, columns: Vec<Column>, growing: bool) -> Self {
        let mut writer = Writer::new(&call.os, STDOUT);
        let style = if call.feeds_table() {
            wire::write_header(&columns, growing, &mut writer);
            Style::Typed
        } else if call.os.is_terminal(STDOUT) {
            Style::Aligned(Vec::new())
        } else {
            Style::Plain
        };
        Self { writer, style, columns }
    }

    pub fn with_columns(call: &Call, names: &[&str]) -> Self {
        Self::new(call, names.iter().map(|&name| name.into()).collect(), false)
    }

    /// With the columns of `input`.
    pub fn like(call: &Call, input: &Input) -> Self {
        Self::new(call, input.columns().to_vec(), input.is_growing())
    }

    /// Takes on the columns that have been added since.
    pub fn grow(&mut self, columns: &[Column]) {
        if columns.len() > self.columns.len() {
            self.columns = columns.to_vec();
            if let Style::Typed = self.style {
                wire::write_header(columns, true, &mut self.writer);
            }
        }
    }

    pub async fn row(&mut self, mut row: Row) -> Outcome<()> {
        row.resize_with(self.columns.len(), Value::default);
        match &mut self.style {
            Style::Typed => wire::write_row(&row, &mut self.writer),
            Style::Aligned(rows) => {
                rows.push(row);
                if rows.len() == PAGE {
                    draw(&self.columns, &std::mem::take(rows), &mut self.writer);
                }
            }
            Style::Plain => {
                let is_match = self.columns.iter().eq(MATCH_COLUMNS.map(str::as_bytes));
                for (index, cell) in row.iter().enumerate() {
                    self.writer.extend((index > 0).then_some(if is_match { b':' } else { b'\t' }));
                    if is_match || row.len() == 1 || cell.text().find_byteset("\t\n").is_none() {
                        self.writer.put(cell.text());
                    } else {
                        wire::escape(cell.text(), &mut self.writer);
                    }
                }
                self.writer.push(b'\n');
            }
        }
        Ok(self.writer.spill().await?)
    }

    pub async fn flush(&mut self) -> Outcome<()> {
        Ok(self.writer.flush().await?)
    }

    /// Gives the status of success.
    pub async fn finish(&mut self) -> Outcome {
        if let Style::Aligned(rows) = &self.style
            && !rows.is_empty()
        {
            draw(&self.columns, rows, &mut self.writer);
        }
        self.flush().await.map(|()| 0)
    }
}

/// Control characters are spelled out, so that a cell cannot drive the terminal.
fn visible(text: &[u8]) -> String {
    let spell = |letter: char| if letter.is_control() { letter.escape_debug().collect() } else { letter.to_string() };
    text.chars().map(spell).collect()
}

fn draw(columns: &[Column], rows: &[Row], out: &mut Vec<u8>) {
    let mut lines = vec![String::new(); rows.len() + 2];
    for (index, column) in columns.iter().enumerate() {
        let cells = || rows.iter().map(|row| row.get(index));
        let is_numeric = cells().flatten().all(|cell| matches!(cell.kind, Kind::Number | Kind::Null));
        let mut texts = vec![visible(column)];
        texts.extend(cells().map(|cell| visible(cell.map_or(&[], Value::text))));
        let width = texts.iter().map(|text| text.width()).max().unwrap_or(0).min(WIDEST_PADDING);
        texts.insert(1, "-".repeat(width));
        for (line, text) in lines.iter_mut().zip(&texts) {
            let padding = " ".repeat(width.saturating_sub(text.width()));
            line.extend(if is_numeric { [&padding, text, "  "] } else { [text, &padding, "  "] });
        }
    }
    lines.iter().for_each(|line| out.extend(line.trim_end().bytes().chain([b'\n'])));
}
