//! Reads the lines to edit, and those of `R`.

use super::Editor;
use crate::support::prelude::*;
use tellin_text::bytes::append_part;

/// For `r` and `R`, to which `-` is a name like any other.
pub(super) async fn open_to_read(cx: &Context, name: &[u8]) -> Result<Reader, Errno> {
    if name == b"/dev/stdin" {
        cx.open(b"-").await
    } else {
        Reader::open(&cx.os, name).await
    }
}

impl Editor<'_> {
    #[inline]
    pub(super) fn has_buffered(&self) -> bool {
        self.reader
            .as_ref()
            .is_some_and(|reader| !reader.buffered().is_empty())
    }

    /// Whether no line follows. It opens further files to find out.
    pub(super) async fn at_end(&mut self) -> Outcome<bool> {
        loop {
            if self.has_buffered() {
                return Ok(false);
            }
            self.flush().await?;
            if let Some(reader) = &mut self.reader
                && reader.fill().await?
            {
                return Ok(false);
            }
            let Some(name) = self.waiting.split_off_first() else {
                return Ok(true);
            };
            match self.cx.open(name).await {
                Ok(mut reader) => {
                    if self.settings.unbuffered {
                        reader.read_sparingly(self.settings.delimiter);
                    }
                    (self.reader, self.name) = (Some(reader), name);
                }
                Err(Errno::IsDirectory) => fail!("read error on {}: Is a directory", show(name)),
                Err(error) => self.report_unreadable(name, error),
            }
        }
    }

    pub fn report_unreadable(&mut self, name: &[u8], error: Errno) {
        self.cx.warn(format!("can't read {}: {error}", show(name)));
        self.cx.status = 2;
    }

    /// Appends the next line to the pattern space, if all of it is buffered.
    #[inline]
    pub(super) fn take_line(&mut self) -> bool {
        let Some(reader) = &mut self.reader else {
            return false;
        };
        let Some(length) = reader.buffered_line(self.settings.delimiter) else {
            return false;
        };
        let text = reader.buffered();
        self.pattern.unfinished = text[length - 1] != self.settings.delimiter;
        append_part(
            &mut self.pattern.text,
            text,
            0..length - usize::from(!self.pattern.unfinished),
        );
        reader.consume(length);
        self.line += 1;
        true
    }

    pub(super) async fn read_line(&mut self) -> Outcome<bool> {
        self.flush().await?;
        while !self.at_end().await? {
            if self.take_line() {
                return Ok(true);
            } else if let Some(reader) = &mut self.reader {
                reader.fill().await?;
            }
        }
        Ok(false)
    }

    /// With its delimiter, if it has one.
    pub(super) async fn next_line_of(&mut self, file: usize) -> Outcome<Option<Vec<u8>>> {
        let Some(reader) = &mut self.inputs[file] else {
            return Ok(None);
        };
        loop {
            match reader.buffered_line(self.settings.delimiter) {
                Some(length) => return Ok(Some(reader.consume(length).to_vec())),
                None if reader.ended() => return Ok(None),
                None => reader.fill().await?,
            };
        }
    }
}
