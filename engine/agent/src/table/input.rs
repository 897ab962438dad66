//! The rows on a command's standard input.

use super::{Column, Row, Value, wire};
use crate::call::{Call, Failure, Outcome, failure, misuse};
use bstr::ByteSlice;
use std::collections::VecDeque;
use tellin_os::STDIN;
use tellin_text::stream::Reader;

/// Plain lines count as a table whose one column is `line`.
pub struct RowReader {
    reader: Reader,
    columns: Vec<Column>,
    typed: bool,
    /// Later rows may bring more columns.
    growing: bool,
    ahead: VecDeque<Row>,
}

impl RowReader {
    pub async fn open(call: &Call) -> Outcome<Self> {
        if call.os.is_terminal(STDIN) {
            return Err(misuse(
                "it reads a table from a pipe, as in: search TODO | count",
            ));
        }
        let mut reader = Reader::new(&call.os, STDIN);
        let first = next_line(&mut reader).await?;
        let (header, mut ahead) = (first.and_then(wire::read_header), VecDeque::new());
        let typed = header.is_some();
        let (columns, growing) = header.unwrap_or_else(|| {
            ahead.extend(first.map(plain_row));
            (first.map(|_| b"line".to_vec()).into_iter().collect(), false)
        });
        Ok(Self {
            reader,
            columns,
            typed,
            growing,
            ahead,
        })
    }

    pub fn is_typed(&self) -> bool {
        self.typed
    }

    pub fn is_growing(&self) -> bool {
        self.growing
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// Only if one column fits.
    fn position_in_any_case(&self, name: &[u8]) -> Option<usize> {
        let wanted = name.to_str_lossy().to_lowercase();
        let fits =
            |position: &usize| self.columns[*position].to_str_lossy().to_lowercase() == wanted;
        let mut fitting = (0..self.columns.len()).filter(fits);
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// The position of a column. A table with no rows and no columns has any that is asked for.
    pub async fn require(&mut self, name: &[u8]) -> Outcome<usize> {
        while self.growing && self.position(name).is_none() {
            self.read_ahead().await?;
        }
        let found = self
            .position(name)
            .or_else(|| self.position_in_any_case(name));
        let found = found.or((self.columns.is_empty() && self.ahead.is_empty()).then_some(0));
        found.ok_or_else(|| {
            let (name, columns) = (name.as_bstr(), bstr::join(", ", &self.columns));
            let hint = if self.typed {
                ""
            } else {
                " (the input is plain lines: read it with `from` first)"
            };
            failure(format!(
                "there is no column '{name}'; the columns are: {}{hint}",
                columns.as_bstr()
            ))
        })
    }

    /// Reads as far as it takes to know every column.
    pub async fn settle_columns(&mut self) -> Outcome {
        while self.growing {
            self.read_ahead().await?;
        }
        Ok(())
    }

    async fn read_ahead(&mut self) -> Outcome {
        loop {
            let row = match next_line(&mut self.reader).await? {
                None => {
                    self.growing = false;
                    return Ok(());
                }
                Some(line) if !self.typed => plain_row(line),
                Some(line) => match wire::read_header(line) {
                    Some((columns, growing)) if columns.starts_with(&self.columns) => {
                        (self.columns, self.growing) = (columns, growing);
                        continue;
                    }
                    _ => wire::read_row(line)
                        .ok_or_else(|| failure("other output is mixed in with the table"))?,
                },
            };
            self.ahead.push_back(row);
            return Ok(());
        }
    }

    /// Whether the next row may have to be waited for, which is the time to pass on the rows so far.
    pub fn is_drained(&mut self) -> bool {
        self.ahead.is_empty() && self.reader.buffered_line(b'\n').is_none()
    }

    /// Waits to see whether there is another row.
    pub async fn has_ended(&mut self) -> Outcome<bool> {
        if self.ahead.is_empty() {
            self.read_ahead().await?;
        }
        Ok(self.ahead.is_empty())
    }

    /// A row with a cell for each column that is known so far.
    pub async fn next(&mut self) -> Outcome<Option<Row>> {
        self.has_ended().await?;
        Ok(self.ahead.pop_front().map(|mut row| {
            row.resize_with(self.columns.len(), Value::default);
            row
        }))
    }
}

/// An earlier command's failure, which that has reported, is this one's too.
async fn next_line(reader: &mut Reader) -> Outcome<Option<&[u8]>> {
    let line = reader.next_line(b'\n').await?;
    line.and_then(wire::read_failure)
        .map_or(Ok(line), |status| Err(Failure::Status(status)))
}

fn plain_row(line: &[u8]) -> Row {
    vec![Value::text_of(line.strip_suffix(b"\r").unwrap_or(line))]
}
