//! How typed rows travel through a pipe: a line for each, with a tab between cells and a letter for each cell's type.
//!
//! A header line names the columns. If they are marked as growing, later headers may add to them. A
//! command that fails ends with a line that says so, lest the next take the rows so far for the whole table.

use super::value::{Kind, Value};
use super::{Column, Row};
use crate::tabbed::{escape, unescape};

const HEADER: &[u8] = b"\x1etellin table ";
const FAILURE: &str = "\x1etellin failed ";
const KINDS: [(Kind, u8); 5] = [
    (Kind::Boolean, b'b'),
    (Kind::Number, b'n'),
    (Kind::Text, b't'),
    (Kind::Nested, b'j'),
    (Kind::Null, b'-'),
];

pub fn write_header(columns: &[Column], growing: bool, out: &mut Vec<u8>) {
    out.extend(HEADER);
    out.push(if growing { b'+' } else { b'=' });
    for column in columns {
        out.push(b'\t');
        escape(column, out);
    }
    out.push(b'\n');
}

/// The columns, and whether they are growing.
pub fn read_header(line: &[u8]) -> Option<(Vec<Column>, bool)> {
    let mut fields = line.strip_prefix(HEADER)?.split(|&byte| byte == b'\t');
    let growing = fields.next()? == b"+";
    Some((fields.map(unescape).collect(), growing))
}

pub fn failure_line(status: i32) -> String {
    format!("{FAILURE}{status}\n")
}

/// The status of the command that failed.
pub fn read_failure(line: &[u8]) -> Option<i32> {
    str::from_utf8(line.strip_prefix(FAILURE.as_bytes())?)
        .ok()?
        .parse()
        .ok()
}

pub fn write_row(row: &[Value], out: &mut Vec<u8>) {
    for cell in row {
        out.extend([KINDS[cell.kind as usize].1]);
        escape(&cell.bytes, out);
        out.push(b'\t');
    }
    out.push(b'\n');
}

pub fn read_row(line: &[u8]) -> Option<Row> {
    let read_cell = |field: &[u8]| {
        let (letter, rest) = field.strip_suffix(b"\t")?.split_first()?;
        Some(Value {
            kind: KINDS.iter().find(|(_, known)| known == letter)?.0,
            bytes: unescape(rest),
        })
    };
    line.split_inclusive(|&byte| byte == b'\t')
        .map(read_cell)
        .collect()
}
