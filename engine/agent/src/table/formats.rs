//! `from` and `to`: tables in and out of text formats.

use super::{RowReader, delimited, json};
use crate::call::{Call, Outcome, failure, misuse, usage};
use bstr::ByteSlice;
use tellin_os::STDIN;
use tellin_text::encoding::{Utf16, looks_wide, without_byte_order_mark};
use tellin_text::stream::Reader;

pub const FROM: &str = "usage: from json|jsonl|csv|tsv [--separator CHARACTER]
Reads standard input as a table. CSV and TSV start with a line of column names.
  -s, --separator=CHARACTER  what lies between fields; `tab` names the tab";
pub const TO: &str = "usage: to json|jsonl|csv|tsv [--separator CHARACTER]
Prints a table in that format. In CSV and TSV, text that a spreadsheet would run gets a leading apostrophe.
  -s, --separator=CHARACTER  what to put between fields; `tab` names the tab";

enum Format {
    Json,
    JsonLines,
    Delimited { chosen: Option<u8>, usual: u8 },
}

fn format(call: &Call, help: &'static str) -> Outcome<Format> {
    let options = &call.arguments;
    let chosen = match options.value("-s") {
        None => None,
        Some(b"tab" | br"\t") => Some(b'\t'),
        Some(&[byte]) if !b"\"\r\n".contains(&byte) => Some(byte),
        Some(other) => {
            return Err(misuse(format!(
                "the separator must be one ASCII character, not {:?}",
                other.as_bstr()
            )));
        }
    };
    let [name] = &options.operands[..] else {
        return Err(usage(help));
    };
    match &name[..] {
        b"csv" => Ok(Format::Delimited {
            chosen,
            usual: b',',
        }),
        b"tsv" => Ok(Format::Delimited {
            chosen,
            usual: b'\t',
        }),
        b"json" | b"jsonl" if chosen.is_some() => Err(misuse("--separator is for csv and tsv")),
        b"json" => Ok(Format::Json),
        b"jsonl" => Ok(Format::JsonLines),
        other => Err(misuse(format!(
            "unknown format '{}'; the formats are json, jsonl, csv, tsv",
            other.as_bstr()
        ))),
    }
}

/// Standard input, in UTF-8 if it was in UTF-16.
async fn open_input(call: &Call) -> Outcome<Reader> {
    let mut reader = Reader::new(&call.os, STDIN);
    let start = reader.fill_to(2).await?;
    if let Some(order) = Utf16::of(start) {
        let text = order
            .decode(&reader.read_all().await?)
            .ok_or_else(|| failure("the input's UTF-16 is damaged"))?;
        return Ok(Reader::owning(&call.os, call.os.open_bytes(&text)?));
    }
    if looks_wide(start) || start.iter().take(2).any(|&byte| byte == 0) {
        return Err(failure(
            "the input is in UTF-32, or UTF-16 with no byte-order mark; convert it with iconv",
        ));
    }
    Ok(reader)
}

pub async fn from(call: &Call) -> Outcome<i32> {
    let format = format(call, FROM)?;
    let reader = open_input(call).await?;
    if without_byte_order_mark(reader.buffered()).starts_with(b"```") {
        return Err(failure(
            "the input is inside a Markdown fence; remove it with: sed '/^```/d'",
        ));
    }
    match format {
        Format::Json => json::read(call, reader).await,
        Format::JsonLines => json::read_lines(call, reader).await,
        Format::Delimited { chosen, usual } => delimited::read(call, reader, chosen, usual).await,
    }
}

pub async fn to(call: &Call) -> Outcome<i32> {
    let format = format(call, TO)?;
    let input = RowReader::open(call).await?;
    match format {
        Format::Json => json::write(call, input, true).await,
        Format::JsonLines => json::write(call, input, false).await,
        Format::Delimited { chosen, usual } => {
            delimited::write(call, input, chosen.unwrap_or(usual)).await
        }
    }
}
