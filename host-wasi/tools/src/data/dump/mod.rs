//! Utilities that show the bytes of a file.

pub mod hexdump;
pub mod od;
pub mod xxd;

use crate::support::numbers::parse_size;
use crate::support::prelude::*;
use crate::support::quote::escape_letter;
use std::cell::OnceCell;
use tellin_text::bytes::{append, same};

/// The inputs, joined and cut into rows.
struct Rows<'a> {
    paths: std::vec::IntoIter<&'a [u8]>,
    reader: Option<Reader>,
    skip: u64,
    left: u64,
    offset: u64,
    row: Vec<u8>,
}

fn amount(args: &Arguments, option: Opt) -> Result<Option<u64>, String> {
    let read = |text: &[u8]| match text.strip_prefix(b"0x") {
        Some(digits) => u64::from_str_radix(&show(digits), 16).ok(),
        None if text.starts_with(b"0") && text.iter().all(u8::is_ascii_digit) => {
            u64::from_str_radix(&show(text), 8).ok()
        }
        None => parse_size(
            text.strip_prefix(b"-")
                .filter(|_| option == xxd::opt::SEEK)
                .unwrap_or(text),
        ),
    };
    args.value(option)
        .map(|text| read(text).ok_or_else(|| format!("invalid {option} argument {}", quote(text))))
        .transpose()
}

impl<'a> Rows<'a> {
    fn new(paths: &'a [Vec<u8>], args: &Arguments, skip: Opt, limit: Opt) -> Outcome<Self> {
        let (skip, left) = (
            amount(args, skip)?.unwrap_or(0),
            amount(args, limit)?.unwrap_or(u64::MAX),
        );
        Ok(Self {
            paths: inputs(paths).into_iter(),
            reader: None,
            skip,
            left,
            offset: skip,
            row: Vec::new(),
        })
    }

    async fn next(&mut self, cx: &mut Context, width: usize) -> Outcome<bool> {
        self.offset = self.offset.saturating_add(self.row.len() as u64);
        self.row.clear();
        cx.breathe().await?;
        while self.row.len() < width && self.left > 0 {
            let Some(reader) = &mut self.reader else {
                let Some(path) = self.paths.next() else { break };
                self.reader = cx.input_or_report(path).await;
                continue;
            };
            let wanted = if self.skip > 0 {
                self.skip
            } else {
                self.left.min((width - self.row.len()) as u64)
            };
            let count = (reader.fill_to(1).await?.len() as u64).min(wanted);
            let bytes = reader.consume(count as usize);
            if count == 0 {
                self.reader = None;
            } else if self.skip > 0 {
                self.skip -= count;
            } else {
                append(&mut self.row, bytes);
                self.left -= count;
            }
        }
        Ok(!self.row.is_empty())
    }

    /// Prints every row, or `*` for a run of repeats if `squeezes`.
    async fn print(
        &mut self,
        cx: &mut Context,
        width: usize,
        squeezes: bool,
        print: &dyn Fn(u64, &[u8], &mut Writer),
    ) -> Outcome {
        let (mut previous, mut repeating) = (Vec::new(), false);
        while self.next(cx, width).await? {
            let was_repeating =
                std::mem::replace(&mut repeating, squeezes && same(&previous, &self.row));
            if !repeating {
                print(self.offset, &self.row, &mut cx.out);
                previous.clear();
                append(&mut previous, &self.row);
            } else if !was_repeating {
                cx.out.line(b"*");
            }
        }
        Ok(())
    }
}

#[inline]
fn printable_byte(byte: u8) -> u8 {
    if matches!(byte, b' '..=b'~') {
        byte
    } else {
        b'.'
    }
}

fn printable(bytes: &[u8]) -> String {
    bytes
        .iter()
        .map(|&byte| char::from(printable_byte(byte)))
        .collect()
}

/// The text for each value of a byte, worked out when it is first needed.
struct ByteTexts(Vec<OnceCell<Vec<u8>>>);

impl ByteTexts {
    fn new() -> Self {
        Self(vec![OnceCell::new(); 256])
    }

    /// `write` must give the same text whenever it gets the same byte.
    #[inline]
    fn push(&self, byte: u8, out: &mut Writer, write: impl FnOnce(&mut Writer)) {
        let (known, start) = (&self.0[usize::from(byte)], out.len());
        match known.get() {
            Some(text) => out.put(text),
            None => {
                write(out);
                let _ = known.set(out[start..].to_vec());
            }
        }
    }
}

fn escaped(byte: u8) -> String {
    match escape_letter(byte).or((byte == 0).then_some('0')) {
        Some(letter) => format!("\\{letter}"),
        None if matches!(byte, b' '..=b'~') => char::from(byte).into(),
        None => format!("{byte:03o}"),
    }
}

/// Little-endian.
fn integer(bytes: &[u8], size: usize, signed: bool) -> i64 {
    let value = bytes
        .iter()
        .rev()
        .fold(0i64, |value, &byte| value << 8 | i64::from(byte));
    if signed {
        value << (64 - 8 * size) >> (64 - 8 * size)
    } else {
        value
    }
}
