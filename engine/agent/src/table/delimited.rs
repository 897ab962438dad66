//! Rows from and to CSV and TSV, quoted as spreadsheets quote them.

use super::layout::Layout;
use super::records::{Parsed, Record, Splitter};
use super::value::is_number;
use super::{Column, Row, RowReader, RowWriter, Value, layout};
use crate::call::{Call, Outcome, failure};
use crate::files::count_lines;
use bstr::ByteSlice;
use std::collections::HashSet;
use tellin_os::STDOUT;
use tellin_text::encoding::without_byte_order_mark;
use tellin_text::stream::{BLOCK, Reader, Writer};

struct Records {
    reader: Reader,
    splitter: Splitter,
}

impl Records {
    /// The next record that is more than a blank line. Before it waits for input, `output` is passed on.
    async fn next(&mut self, mut output: Option<&mut RowWriter>) -> Outcome<Option<Record>> {
        loop {
            match self
                .splitter
                .next(self.reader.buffered(), self.reader.ended())
            {
                Parsed::Record(record, used) => {
                    self.reader.consume(used);
                    if !record.is_blank_line() {
                        return Ok(Some(record));
                    }
                }
                Parsed::NeedsMore => {
                    if let Some(output) = &mut output {
                        output.flush().await?;
                    }
                    read_more(&mut self.reader).await?;
                }
                Parsed::OpenQuote => {
                    let line = self.splitter.lines + 1 + u64::from(self.splitter.width.is_some());
                    return Err(failure(format!(
                        "a quote at or after line {line} is never closed"
                    )));
                }
                Parsed::End => return Ok(None),
            }
        }
    }

    async fn next_filled(&mut self) -> Outcome<Record> {
        while let Some(record) = self.next(None).await? {
            if record.filled() > 0 {
                return Ok(record);
            }
        }
        Ok(Record::default())
    }
}

/// What is buffered is parsed again afterwards, so a long record doubles each time.
async fn read_more(reader: &mut Reader) -> Outcome {
    let length = reader.buffered().len();
    reader
        .fill_to(if length < BLOCK {
            length + 1
        } else {
            2 * length
        })
        .await?;
    Ok(())
}

/// Gives every column a name of its own.
fn name_columns(header: Vec<Column>) -> Vec<Column> {
    let mut taken = HashSet::new();
    let name = |(index, field): (usize, Column)| {
        let mut name = field.trim_ascii().to_vec();
        while name.is_empty() || !taken.insert(name.clone()) {
            name.extend(
                format!(
                    "{}{}",
                    if name.is_empty() { "column" } else { "_" },
                    index + 1
                )
                .bytes(),
            );
        }
        name
    };
    header.into_iter().enumerate().map(name).collect()
}

/// Passes over a byte-order mark, and the line with which Excel says which separator follows.
async fn declared_separator(reader: &mut Reader) -> Outcome<Option<u8>> {
    let start = reader.fill_to(1).await?;
    let mark = start.len() - without_byte_order_mark(start).len();
    let declared = match start[mark..] {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(separator),
        _ => None,
    };
    reader.consume(mark + declared.map_or(0, |_| "sep=,".len()));
    Ok(declared)
}

/// `chosen` is the separator that the user asked for, and `usual` that of the format.
async fn find_layout(reader: &mut Reader, chosen: Option<u8>, usual: u8) -> Outcome<Layout> {
    let chosen = chosen.or(declared_separator(reader).await?);
    let first_guess = chosen.unwrap_or(usual);
    let is_enough = |text: &[u8]| {
        text.len() > 16 * BLOCK
            || count_lines(text) > layout::SAMPLE
            || layout::is_evident(text, first_guess)
    };
    while !reader.ended() && !is_enough(reader.buffered()) {
        read_more(reader).await?;
    }
    layout::detect(
        reader.buffered(),
        reader.ended(),
        first_guess,
        chosen.is_some(),
    )
    .map_err(failure)
}

pub async fn read(call: &Call, mut reader: Reader, chosen: Option<u8>, usual: u8) -> Outcome<i32> {
    let layout = find_layout(&mut reader, chosen, usual).await?;
    let mut records = Records {
        reader,
        splitter: Splitter::new(layout.separator),
    };
    for _ in 0..layout.titles {
        records.next_filled().await?;
    }
    let mut header = records.next_filled().await?;
    let (width, header_line) = (header.filled(), header.line);
    if layout.titles > 0 {
        call.warn(format!(
            "the header is on line {header_line}; what is above it was taken for a title"
        ))
        .await;
    }
    records.splitter.width = Some(header.fields.len());
    // A spreadsheet pads every row to one width.
    header.fields.truncate(width);
    let is_spaced = width > 1 && header.fields[1..].iter().all(|name| name.starts_with(b" "));
    let mut output = RowWriter::new(call, name_columns(header.fields), false);
    // A spreadsheet also adds rows of bare separators at the end, so those count only if something follows.
    let mut empty_rows = 0;
    while let Some(record) = records.next(Some(&mut output)).await? {
        if record.filled() == 0 && !record.has_quotes {
            empty_rows += 1;
            continue;
        }
        if record.fields.len() < width || record.filled() > width {
            let (line, count) = (record.line, record.fields.len());
            let hint = if width == 1 {
                "; if that is a title, drop it with tail -n +2"
            } else {
                ""
            };
            return Err(failure(format!(
                "line {line} has {count} fields, but the header on line {header_line} has {width}{hint}"
            )));
        }
        for _ in 0..std::mem::take(&mut empty_rows) {
            output.row(Row::new()).await?;
        }
        let cell = |field: &Vec<u8>| {
            let text = field
                .strip_prefix(b" ")
                .filter(|_| is_spaced)
                .unwrap_or(field);
            if layout.is_doubtful(text) {
                Value::text_of(text)
            } else {
                Value::infer(text)
            }
        };
        output
            .row(record.fields[..width].iter().map(cell).collect())
            .await?;
    }
    output.finish().await
}

fn write_record<'a>(
    fields: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    separator: u8,
    is_last: bool,
    out: &mut Vec<u8>,
) {
    // Without a quote, an empty row would pass for a blank line, or for the padding at the end of a sheet.
    let could_vanish =
        (is_last || fields.len() == 1) && fields.clone().all(|field| field.trim_ascii().is_empty());
    for (index, field) in fields.enumerate() {
        out.extend((index > 0).then_some(separator));
        // A spreadsheet would run such a cell as a formula; the apostrophe keeps it text.
        let is_formula = field
            .first()
            .is_some_and(|first| b"=+-@\t\r".contains(first))
            && !is_number(field);
        let needs_quotes = field
            .find_byteset([separator, b'"', b'\n', b'\r'])
            .is_some()
            || (could_vanish && index == 0);
        let quote = needs_quotes.then_some(b'"');
        out.extend(quote.into_iter().chain(is_formula.then_some(b'\'')));
        field
            .iter()
            .for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
        out.extend(quote);
    }
    out.push(b'\n');
}

pub async fn write(call: &Call, mut input: RowReader, separator: u8) -> Outcome<i32> {
    input.settle_columns().await?;
    let mut out = Writer::new(&call.os, STDOUT);
    if !input.columns().is_empty() {
        write_record(
            input.columns().iter().map(Vec::as_slice),
            separator,
            false,
            &mut out,
        );
    }
    while let Some(row) = input.next().await? {
        let is_empty = row.iter().all(|cell| cell.text().trim_ascii().is_empty());
        let is_last = is_empty && input.has_ended().await?;
        write_record(row.iter().map(Value::text), separator, is_last, &mut out);
        if input.is_drained() || out.is_full() {
            out.flush().await?;
        }
    }
    Ok(out.flush().await.map(|()| 0)?)
}
