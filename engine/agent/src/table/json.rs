//! Rows from and to JSON.

use super::value::Kind;
use super::{Column, Row, RowReader, RowWriter, Value};
use crate::call::{Call, Outcome, failure};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::collections::HashMap;
use tellin_os::STDOUT;
use tellin_text::encoding::without_byte_order_mark;
use tellin_text::stream::{Reader, Writer, lines};

/// An object's members in the order written.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Valid JSON without the white space between its tokens.
fn compact(json: &str) -> Vec<u8> {
    let (mut quoted, mut escaped) = (false, false);
    let is_needed = |&byte: &u8| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        quoted || !byte.is_ascii_whitespace()
    };
    json.bytes().filter(is_needed).collect()
}

fn cell(json: &RawValue) -> serde_json::Result<Value> {
    let json = json.get();
    Ok(match json.bytes().next() {
        Some(b'"') => Value::text_of(serde_json::from_str::<String>(json)?),
        Some(b'[' | b'{') => Value {
            kind: Kind::Nested,
            bytes: compact(json),
        },
        Some(b'n') => Value::default(),
        _ => Value::infer(json.as_bytes()),
    })
}

/// The keys that have been seen, in the order of their first appearance.
#[derive(Default)]
struct Keys {
    columns: Vec<Column>,
    positions: HashMap<String, usize>,
}

impl Keys {
    /// Anything but an object is a row with the one column `value`.
    fn row(&mut self, json: &RawValue) -> serde_json::Result<Row> {
        let is_object = json.get().starts_with('{');
        let Members(members) = if is_object {
            serde_json::from_str(json.get())?
        } else {
            Members(vec![("value".into(), json)])
        };
        let mut row = Row::new();
        for (key, json) in members {
            let position = *self.positions.entry(key).or_insert_with_key(|key| {
                self.columns.push(key.as_bytes().into());
                self.columns.len() - 1
            });
            row.resize_with(row.len().max(position + 1), Value::default);
            row[position] = cell(json)?;
        }
        Ok(row)
    }
}

/// Reads an array of rows, or a single one; or several such, as `jq` prints them.
pub async fn read(call: &Call, mut reader: Reader) -> Outcome<i32> {
    let text = reader.read_all().await?;
    let (mut keys, mut rows) = (Keys::default(), Vec::new());
    let mut parse = || {
        for document in serde_json::Deserializer::from_slice(without_byte_order_mark(&text))
            .into_iter::<&RawValue>()
        {
            let document = document?;
            let is_array = document.get().starts_with('[');
            for item in if is_array {
                serde_json::from_str(document.get())?
            } else {
                vec![document]
            } {
                rows.push(keys.row(item)?);
            }
        }
        Ok(())
    };
    parse().map_err(|error: serde_json::Error| failure(format!("invalid JSON: {error}")))?;
    let mut output = RowWriter::new(call, keys.columns, false);
    for row in rows {
        output.row(row).await?;
    }
    output.finish().await
}

pub async fn read_lines(call: &Call, mut reader: Reader) -> Outcome<i32> {
    let (mut keys, mut output, mut number) =
        (Keys::default(), RowWriter::new(call, Vec::new(), true), 0);
    while let Some(block) = reader.next_lines(b'\n').await? {
        let mut rows = Vec::new();
        for line in lines(block, b'\n').map(without_byte_order_mark) {
            number += 1;
            if !line.trim_ascii().is_empty() {
                let row = serde_json::from_slice(line).and_then(|json| keys.row(json));
                rows.push(row.map_err(|error| {
                    let cause = error.to_string().replace(" at line 1 column", " at column");
                    let hint = if error.is_eof() {
                        "; if values span lines, use `from json`"
                    } else {
                        ""
                    };
                    failure(format!("line {number}: invalid JSON: {cause}{hint}"))
                })?);
            }
        }
        output.grow(&keys.columns);
        for row in rows {
            output.row(row).await?;
        }
        output.flush().await?;
    }
    output.finish().await
}

fn write_string(text: &[u8], out: &mut Vec<u8>) {
    serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("a vector takes any string");
}

/// One array on one line, or else a line for each row.
pub async fn write(call: &Call, mut input: RowReader, as_array: bool) -> Outcome<i32> {
    let mut out = Writer::new(&call.os, STDOUT);
    if as_array {
        input.settle_columns().await?;
        out.push(b'[');
    }
    let (mut is_first, mut is_unicode) = (true, true);
    while let Some(row) = input.next().await? {
        is_unicode &= row.iter().all(|cell| str::from_utf8(cell.text()).is_ok());
        out.put(if std::mem::take(&mut is_first) || !as_array {
            b"{"
        } else {
            b",{"
        });
        for (index, (column, cell)) in input.columns().iter().zip(&row).enumerate() {
            out.extend((index > 0).then_some(b','));
            write_string(column, &mut out);
            out.push(b':');
            match cell.kind {
                Kind::Text => write_string(cell.text(), &mut out),
                Kind::Null => out.put(b"null"),
                _ => out.put(cell.text()),
            }
        }
        out.put(if as_array { b"}" } else { b"}\n" });
        if input.is_drained() || out.is_full() {
            out.flush().await?;
        }
    }
    out.put(if as_array { b"]\n" } else { b"" });
    out.flush().await?;
    if !is_unicode {
        call.warn(
            "some text is not UTF-8, and those bytes became U+FFFD; convert the input with iconv",
        )
        .await;
    }
    Ok(0)
}
