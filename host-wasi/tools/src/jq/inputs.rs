//! The values of the input files, read as they are wanted.

use super::json::{Parser, Scanned};
use super::value::Value;
use crate::support::prelude::*;
use tellin_text::encoding::{BYTE_ORDER_MARK, Mark};
use tellin_text::stream::BLOCK;

/// How the input is read.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub is_raw: bool,
    pub slurps: bool,
    pub streams: bool,
    /// A fault in the stream is an event of its own.
    pub streams_errors: bool,
    pub is_sequence: bool,
}

/// The next value if there is one, or what is wrong with its text.
pub type Next = Result<Option<Value>, String>;

#[derive(Default)]
pub struct Inputs<'a> {
    reading: Reading,
    /// Last first.
    waiting: Vec<&'a [u8]>,
    file: Option<Reader>,
    parser: Parser,
    /// The start of a token or a line that the last file left unfinished. It runs on into the next.
    carried: Vec<u8>,
    lines_in_earlier_files: usize,
    has_slurped: bool,
    /// Of the file that was opened last.
    pub name: Value,
}

/// Like [`Parser::read`], for `--raw-input`.
fn read_line(bytes: &[u8], is_final: bool, lines: &mut usize) -> (Scanned, usize) {
    match memchr::memchr(b'\n', bytes) {
        Some(end) => {
            *lines += 1;
            (Scanned::Found(Value::from_bytes(&bytes[..end])), end + 1)
        }
        None if is_final && !bytes.is_empty() => {
            (Scanned::Found(Value::from_bytes(bytes)), bytes.len())
        }
        None => (Scanned::Exhausted, 0),
    }
}

impl<'a> Inputs<'a> {
    pub fn new(paths: &[&'a [u8]], reading: Reading) -> Self {
        Self {
            reading,
            parser: Parser::new(reading.streams, reading.is_sequence),
            waiting: paths.iter().rev().copied().collect(),
            ..Self::default()
        }
    }

    /// Like jq's, it counts the newline that ends the line on which the last value ended.
    pub fn line(&self) -> usize {
        let rest = self
            .file
            .as_ref()
            .filter(|_| !self.reading.is_raw)
            .map_or(&[][..], Reader::buffered);
        self.parser.lines - self.lines_in_earlier_files
            + usize::from(memchr::memchr(b'\n', &rest[..rest.len().min(4096)]).is_some())
    }

    pub async fn next(&mut self, cx: &mut Context) -> Outcome<Next> {
        if !self.reading.slurps {
            return self.next_alone(cx).await;
        } else if self.has_slurped {
            return Ok(Ok(None));
        }
        let (mut values, mut text) = (Vec::new(), Vec::new());
        while self.reading.is_raw && self.open(cx).await? {
            let Some(mut file) = self.file.take() else {
                break;
            };
            text.extend(file.read_all().await?);
            self.parser.lines = memchr::memchr_iter(b'\n', &text).count();
        }
        loop {
            match self.next_alone(cx).await? {
                Ok(Some(value)) => values.push(value),
                Ok(None) => break,
                Err(problem) => return Ok(Err(problem)),
            }
        }
        self.has_slurped = true;
        Ok(Ok(Some(if self.reading.is_raw {
            Value::from_bytes(&text)
        } else {
            values.into()
        })))
    }

    /// Moves on to the next file that can be read. Returns whether there is one.
    async fn open(&mut self, cx: &mut Context) -> Outcome<bool> {
        while let Some(path) = self.waiting.pop() {
            let mut file = match cx.open(path).await {
                Ok(file) => file,
                Err(error) => {
                    cx.error(format!(
                        "error: Could not open file {}: {error}",
                        show(path)
                    ));
                    continue;
                }
            };
            self.name = Value::from_bytes(if path == b"-" { b"<stdin>" } else { path });
            cx.out.flush().await?;
            match Mark::split(file.fill_to(1).await?) {
                _ if self.reading.is_raw => {}
                Some((Mark::Utf8, _)) => _ = file.consume(BYTE_ORDER_MARK.len()),
                Some((Mark::Utf16(_), _)) => {
                    fail!("{} is UTF-16: convert it with iconv -f UTF-16", show(path))
                }
                _ => {}
            }
            (self.file, self.lines_in_earlier_files) = (Some(file), self.parser.lines);
            return Ok(true);
        }
        Ok(false)
    }

    fn read_buffered(&mut self) -> Scanned {
        let (is_raw, parser) = (self.reading.is_raw, &mut self.parser);
        let mut read = |bytes: &[u8], is_final| match is_raw {
            true => read_line(bytes, is_final, &mut parser.lines),
            false => parser.read(bytes, is_final),
        };
        let Some(file) = &mut self.file else {
            let (scanned, used) = read(&self.carried, self.waiting.is_empty());
            self.carried.drain(..used);
            return scanned;
        };
        while !self.carried.is_empty() {
            // Doubling keeps a long token from being scanned too often.
            let more = file.buffered().len().min(self.carried.len());
            self.carried.extend_from_slice(file.consume(more));
            let (scanned, used) = read(&self.carried, false);
            self.carried.drain(..used);
            if more == 0 || !matches!(scanned, Scanned::Exhausted) {
                return scanned;
            }
        }
        let (scanned, used) = read(file.buffered(), file.ended() && self.waiting.is_empty());
        file.consume(used);
        scanned
    }

    async fn next_alone(&mut self, cx: &mut Context) -> Outcome<Next> {
        loop {
            match (self.read_buffered(), &mut self.file) {
                (Scanned::Found(value), _) => return Ok(Ok(Some(value))),
                (Scanned::Failed(problem), _) => {
                    let path = self.parser.recover();
                    // Only a sequence has a place at which to start again.
                    if !self.reading.is_sequence {
                        self.file = None;
                        self.carried.clear();
                    }
                    return Ok(match self.reading.streams_errors {
                        true => Ok(Some(vec![problem.into(), path].into())),
                        false => Err(problem),
                    });
                }
                (Scanned::Exhausted, Some(file)) if !file.ended() => {
                    cx.out.flush().await?;
                    cx.breathe().await?;
                    // What is left is the start of one token, which is scanned again: so a long one doubles.
                    let left = file.buffered().len();
                    file.fill_to(if left < BLOCK { left + 1 } else { 2 * left })
                        .await?;
                }
                (Scanned::Exhausted, None) if self.waiting.is_empty() => return Ok(Ok(None)),
                (Scanned::Exhausted, _) => {
                    if let Some(file) = self.file.take() {
                        self.carried.extend_from_slice(file.buffered());
                    }
                    self.open(cx).await?;
                }
            }
        }
    }
}
