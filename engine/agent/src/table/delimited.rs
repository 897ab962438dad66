//! Rows from and to CSV and TSV, quoted as spreadsheets quote them.

use super::value::is_number;
use super::{Column, Input, Output, Value};
use crate::call::{Call, Outcome, failure};
use crate::files::without_byte_order_mark;
use bstr::ByteSlice;
use csv_core::ReadFieldResult;
use std::collections::HashSet;
use tellin_os::STDOUT;
use tellin_text::stream::{Reader, Writer};

const SEPARATORS: [(u8, &str, &str); 4] =
    [(b',', "commas", "','"), (b';', "semicolons", "';'"), (b'\t', "tabs", "tab"), (b'|', "bars", "'|'")];

struct Records {
    reader: Reader,
    parser: csv_core::Reader,
    /// The line on which the latest record ended.
    line: u64,
}

impl Records {
    /// The next record that holds anything.
    async fn next(&mut self) -> Outcome<Option<Vec<Vec<u8>>>> {
        let (mut record, mut field, mut buffer) = (Vec::new(), Vec::new(), [0; 256]);
        let start = self.parser.line();
        loop {
            let at_end = self.reader.fill_to(1).await?.is_empty();
            // A final newline is supplied, so a record that it does not end must be inside quotes.
            let input = if at_end { b"\n" } else { self.reader.buffered() };
            let (result, read, written) = self.parser.read_field(input, &mut buffer);
            self.line = self.parser.line() - u64::from(input[..read].ends_with(b"\n"));
            self.reader.consume(if at_end { 0 } else { read });
            field.extend_from_slice(&buffer[..written]);
            match result {
                ReadFieldResult::Field { record_end } => {
                    record.push(std::mem::take(&mut field));
                    if record_end && record.iter().any(|field| !field.trim_ascii().is_empty()) {
                        return Ok(Some(record));
                    } else if record_end {
                        record.clear();
                    }
                }
                _ if at_end && field.is_empty() => return Ok(None),
                _ if at_end => return Err(failure(format!("a quote at or after line {start} is never closed"))),
                _ => {}
            }
        }
    }
}

/// What to say of a header that holds more of some other separator than it has columns to spare.
fn other_separator(header: &[Column], separator: u8) -> Option<String> {
    let count = |byte: u8| header.iter().flatten().filter(|&&other| other == byte).count();
    let others = SEPARATORS.into_iter().filter(|&(byte, ..)| byte != separator && count(byte) >= header.len());
    let (_, name, spelling) = others.max_by_key(|&(byte, ..)| count(byte))?;
    Some(format!("the input looks as if it is separated by {name}: use --separator {spelling}"))
}

/// Gives every column a name of its own.
fn name_columns(header: Vec<Column>) -> Vec<Column> {
    let mut taken = HashSet::new();
    let name = |(index, field): (usize, Column)| {
        let mut name = field.trim_ascii().to_vec();
        while name.is_empty() || !taken.insert(name.clone()) {
            name.extend(format!("{}{}", if name.is_empty() { "column" } else { "_" }, index + 1).bytes());
        }
        name
    };
    header.into_iter().enumerate().map(name).collect()
}

/// `chosen` is the separator that the user asked for, and `usual` that of the format.
pub async fn read(call: &Call, mut reader: Reader, chosen: Option<u8>, usual: u8) -> Outcome {
    let start = reader.fill_to(1).await?;
    let mark = start.len() - without_byte_order_mark(start).len();
    // Excel writes this line to say which separator follows.
    let declared = match start[mark..] {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(separator),
        _ => None,
    };
    reader.consume(mark + declared.map_or(0, |_| "sep=,".len()));
    let separator = chosen.or(declared).unwrap_or(usual);
    let mut records = Records { reader, parser: csv_core::ReaderBuilder::new().delimiter(separator).build(), line: 0 };
    let mut header = records.next().await?.unwrap_or_default();
    // A spreadsheet pads every row to one width, a title too.
    while header.pop_if(|name| name.trim_ascii().is_empty()).is_some() {}
    let is_spaced = header.len() > 1 && header[1..].iter().all(|name| name.starts_with(b" "));
    if let Some(advice) = other_separator(&header, separator).filter(|_| chosen.is_none() && !header.is_empty()) {
        return Err(failure(advice));
    }
    let (width, header_line) = (header.len(), records.line);
    let mut output = Output::new(call, name_columns(header), false);
    while let Some(record) = records.next().await? {
        if record.len() < width || record[width..].iter().any(|field| !field.trim_ascii().is_empty()) {
            let (line, count) = (records.line, record.len());
            let hint = if width == 1 { "; if that is a title, drop it with tail -n +2" } else { "" };
            return Err(failure(format!(
                "line {line} has {count} fields, but the header on line {header_line} has {width}{hint}"
            )));
        }
        output
            .row(
                record[..width]
                    .iter()
                    .map(|field| Value::infer(field.strip_prefix(b" ").filter(|_| is_spaced).unwrap_or(field)))
                    .collect(),
            )
            .await?;
        if records.reader.buffered().is_empty() {
            output.flush().await?;
        }
    }
    output.finish().await
}

fn write_record<'a>(fields: impl ExactSizeIterator<Item = &'a [u8]>, separator: u8, out: &mut Vec<u8>) {
    let is_alone = fields.len() == 1;
    for (index, field) in fields.enumerate() {
        out.extend((index > 0).then_some(separator));
        // A spreadsheet would run such a cell as a formula; the apostrophe keeps it text.
        let is_formula = field.first().is_some_and(|first| b"=+-@\t\r".contains(first)) && !is_number(field);
        let needs_quotes =
            field.find_byteset([separator, b'"', b'\n', b'\r']).is_some() || (is_alone && field.is_empty());
        let quote = needs_quotes.then_some(b'"');
        out.extend(quote.into_iter().chain(is_formula.then_some(b'\'')));
        field.iter().for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
        out.extend(quote);
    }
    out.push(b'\n');
}

pub async fn write(call: &Call, mut input: Input, separator: u8) -> Outcome {
    input.settle_columns().await?;
    let mut out = Writer::new(&call.os, STDOUT);
    if !input.columns().is_empty() {
        write_record(input.columns().iter().map(Vec::as_slice), separator, &mut out);
    }
    while let Some(row) = input.next().await? {
        write_record(row.iter().map(Value::text), separator, &mut out);
        if input.is_drained() || out.is_full() {
            out.flush().await?;
        }
    }
    Ok(out.flush().await.map(|()| 0)?)
}
