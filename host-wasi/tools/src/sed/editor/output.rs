//! Prints the pattern space and what was appended, and writes the files of `w`.

use super::Editor;
use super::input::open_to_read;
use crate::support::prelude::*;
use crate::support::quote::escape_letter;
use tellin_os::{STDERR, STDOUT};

/// GNU sed writes a file of `w` in blocks of this size, which shows when the script also reads that file.
const FILE_BLOCK: usize = 4096;

pub(super) enum Appended<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
    Line(Vec<u8>),
}

/// A file of the `w` command.
pub(super) struct OutputFile {
    writer: Writer,
    /// What does not fill a block yet. `None` if nothing is held back.
    held: Option<Vec<u8>>,
    owes_newline: bool,
}

impl OutputFile {
    pub(super) async fn open(cx: &Context, name: &[u8], is_unbuffered: bool) -> Outcome<Self> {
        let fd = match name {
            b"/dev/stdout" => STDOUT,
            b"/dev/stderr" => STDERR,
            _ => cx
                .os
                .open(name, OpenOptions::CREATE)
                .await
                .map_err(|error| format!("couldn't open file {}: {error}", show(name)))?,
        };
        Ok(Self {
            writer: Writer::new(&cx.os, fd),
            held: (fd > STDERR && !is_unbuffered).then(Vec::new),
            owes_newline: false,
        })
    }
}

impl Editor<'_> {
    pub(super) async fn flush(&mut self) -> Outcome {
        for OutputFile { writer, held, .. } in &mut self.outputs {
            if let Some(held) = held {
                writer.extend(held.drain(..held.len().saturating_sub(1) / FILE_BLOCK * FILE_BLOCK));
            }
            writer.flush().await?;
        }
        Ok(self.cx.out.flush().await?)
    }

    pub async fn finish(&mut self) -> Outcome {
        for output in &mut self.outputs {
            output.writer.put(&output.held.take().unwrap_or_default());
        }
        self.flush().await
    }

    pub(super) fn write(&mut self, file: usize, length: usize) {
        let (output, delimiter) = (&mut self.outputs[file], self.settings.delimiter);
        let bytes: &mut Vec<u8> = match &mut output.held {
            Some(held) => held,
            None if output.writer.fd() == self.cx.out.fd() => &mut self.cx.out,
            None => &mut output.writer,
        };
        bytes.extend(output.owes_newline.then_some(delimiter));
        bytes.extend_from_slice(&self.pattern.text[..length]);
        output.owes_newline = self.pattern.unfinished && length == self.pattern.text.len();
        bytes.extend((!output.owes_newline).then_some(delimiter));
    }

    /// The output, ready for a new line.
    #[inline]
    pub(super) fn out(&mut self) -> &mut Writer {
        if std::mem::take(&mut self.owes_newline) {
            self.cx.out.push(self.settings.delimiter);
        }
        &mut self.cx.out
    }

    pub(super) fn first_line_length(&self) -> usize {
        memchr::memchr(self.settings.delimiter, &self.pattern.text)
            .unwrap_or(self.pattern.text.len())
    }

    #[inline]
    pub(super) fn print(&mut self, length: usize) {
        self.out();
        self.cx.out.put(&self.pattern.text[..length]);
        self.owes_newline = self.pattern.unfinished && length == self.pattern.text.len();
        if !self.owes_newline {
            self.cx.out.push(self.settings.delimiter);
        }
    }

    /// The text of `i` or `c`, whose last newline gives way to the delimiter.
    pub(super) fn print_text(&mut self, text: &[u8]) {
        let delimiter = self.settings.delimiter;
        if let Some((_, line)) = text.split_last() {
            self.out().record(line, delimiter);
        }
    }

    pub(super) async fn copy_file(&mut self, name: &[u8]) -> Outcome {
        self.out();
        // A file that cannot be read counts as empty.
        let Ok(mut reader) = open_to_read(self.cx, name).await else {
            return Ok(());
        };
        self.flush().await?;
        self.cx.pass_on(&mut reader).await
    }

    pub(super) async fn print_appended(&mut self) -> Outcome {
        for item in std::mem::take(&mut self.appended) {
            match item {
                Appended::Text(text) => self.out().put(text),
                Appended::Line(line) => self.out().put(&line),
                Appended::File(name) => self.copy_file(name).await?,
            }
        }
        Ok(())
    }

    pub(super) fn list(&mut self, width: u64) {
        self.out();
        let mut column = 0;
        for &byte in &self.pattern.text {
            let shown = match escape_letter(byte) {
                Some(letter) => format!("\\{letter}"),
                None if byte == b'\\' => r"\\".into(),
                None if matches!(byte, b' '..=b'~') => char::from(byte).into(),
                None => format!("\\{byte:03o}"),
            };
            if width > 0 && column + shown.len() as u64 >= width {
                self.cx.out.record(b"\\", self.settings.delimiter);
                column = 0;
            }
            column += shown.len() as u64;
            self.cx.out.put(shown.as_bytes());
        }
        self.cx.out.record(b"$", self.settings.delimiter);
    }
}
