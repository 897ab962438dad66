//! Buffered input and output over [`Os`].
//!
//! Both sides hand out plain buffers, so that the work on each line is synchronous and only a refill or a flush can
//! suspend. The usual filter is:
//!
//! ```text
//! while let Some(block) = reader.next_lines(b'\n').await? {
//!     for line in lines(block, b'\n') { out.line(line) }
//!     out.flush().await?;
//! }
//! ```

use crate::bytes::{append, append_part, find_near, line_spans};
use std::future::poll_fn;
use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;
use tellin_os::{Fd, OpenOptions, Os, Result, STDERR, SeekFrom};

/// The size of a pipe, and so of the largest useful read or write.
pub const BLOCK: usize = 64 << 10;
const FIRST_READ: usize = 4 << 10;

/// The lines of `block`, without their delimiters. The last one need not have had any.
#[inline]
pub fn lines(block: &[u8], delimiter: u8) -> impl Iterator<Item = &[u8]> {
    line_spans(block, delimiter).map(|line| &block[line])
}

/// Reads a descriptor in blocks, and lets other processes run between them.
pub struct Reader {
    os: Rc<dyn Os>,
    fd: Fd,
    owned: bool,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// How many bytes after `start` are known to hold no delimiter.
    scanned: usize,
    ended: bool,
    /// A read stops after this byte.
    last_byte: Option<u8>,
}

impl Reader {
    /// Reads `fd` and leaves it open.
    pub fn new(os: &Rc<dyn Os>, fd: Fd) -> Self {
        Self {
            os: os.clone(),
            fd,
            owned: false,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            scanned: 0,
            ended: false,
            last_byte: None,
        }
    }

    /// Reads `fd` and closes it when dropped.
    pub fn owning(os: &Rc<dyn Os>, fd: Fd) -> Self {
        let mut reader = Self::new(os, fd);
        reader.owned = true;
        reader
    }

    pub async fn open(os: &Rc<dyn Os>, path: &[u8]) -> Result<Self> {
        Ok(Self::owning(os, os.open(path, OpenOptions::READ).await?))
    }

    /// Takes one line at a time from the descriptor, so that even in a pipe the rest is left for its next reader.
    pub fn read_sparingly(&mut self, delimiter: u8) {
        self.last_byte = Some(delimiter);
    }

    pub fn fd(&self) -> Fd {
        self.fd
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Consumes and returns the first `count` buffered bytes.
    #[inline]
    pub fn consume(&mut self, count: usize) -> &[u8] {
        self.start += count;
        self.scanned = 0;
        &self.buffer[self.start - count..self.start]
    }

    /// Whether a read has met the end of input. Bytes may still be buffered.
    pub fn ended(&self) -> bool {
        self.ended
    }

    /// Reads once more, after what is buffered. Returns false at the end of input.
    pub async fn fill(&mut self) -> Result<bool> {
        if self.ended {
            return Ok(false);
        }
        let was_full = self.end == self.buffer.len();
        if was_full && self.end >= BLOCK {
            self.os.yield_now().await;
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let size = self.buffer.len();
        if size == 0 {
            self.buffer.resize(FIRST_READ, 0);
        } else if was_full && size < BLOCK {
            // Most files are small, and clearing a whole block would cost more than reading one of them.
            self.buffer.resize(4 * size, 0);
        } else if was_full && self.end > size / 2 {
            self.buffer.resize(size + size.min(256 * BLOCK), 0);
        }
        let limit = self.buffer.len().min(self.end + 4 * BLOCK);
        let room = &mut self.buffer[self.end..limit];
        let count = match self.last_byte {
            None => self.os.read(self.fd, room).await?,
            Some(delimiter) => {
                let mut line = Vec::new();
                let count = poll_fn(|_| {
                    self.os
                        .poll_read_until(self.fd, delimiter, room.len(), &mut line)
                })
                .await?;
                room[..count].copy_from_slice(&line);
                count
            }
        };
        self.end += count;
        self.ended = count == 0;
        Ok(count > 0)
    }

    /// Reads until `count` bytes are buffered or the input ends, and returns all that is buffered.
    pub async fn fill_to(&mut self, count: usize) -> Result<&[u8]> {
        while self.buffered().len() < count && self.fill().await? {}
        Ok(self.buffered())
    }

    /// The next bytes, however many are at hand.
    pub async fn next_chunk(&mut self) -> Result<Option<&[u8]>> {
        let count = self.fill_to(1).await?.len();
        Ok((count > 0).then(|| self.consume(count)))
    }

    /// One or more whole lines, delimiters included. Only the input's last line may lack one.
    pub async fn next_lines(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        let count = loop {
            if let Some(at) = memchr::memrchr(delimiter, &self.buffered()[self.scanned..]) {
                break self.scanned + at + 1;
            }
            self.scanned = self.buffered().len();
            if !self.fill().await? {
                break self.scanned;
            }
        };
        Ok((count > 0).then(|| self.consume(count)))
    }

    /// The length of the next line with its delimiter, if all of it is buffered. After `None`, the input is over if
    /// [`Reader::ended`] says so, and otherwise needs a [`Reader::fill`].
    #[inline]
    pub fn buffered_line(&mut self, delimiter: u8) -> Option<usize> {
        if let Some(at) = find_near(delimiter, &self.buffer[self.start + self.scanned..self.end]) {
            return Some(self.scanned + at + 1);
        }
        self.scanned = self.end - self.start;
        (self.ended && self.scanned > 0).then_some(self.scanned)
    }

    /// Reads until the next line is buffered, and returns its length with its delimiter: 0 at the end of input.
    pub async fn fill_line(&mut self, delimiter: u8) -> Result<usize> {
        loop {
            match self.buffered_line(delimiter) {
                Some(length) => return Ok(length),
                None if self.ended => return Ok(0),
                None => self.fill().await?,
            };
        }
    }

    /// The next line, without its delimiter.
    pub async fn next_line(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        let length = match self.buffered_line(delimiter) {
            Some(length) => length,
            None => self.fill_line(delimiter).await?,
        };
        Ok(match self.consume(length) {
            [] => None,
            [line @ .., last] if *last == delimiter => Some(line),
            unfinished => Some(unfinished),
        })
    }

    /// Passes over `count` bytes, or as many as there are.
    pub async fn skip(&mut self, mut count: u64) -> Result<()> {
        while count > 0 && !self.fill_to(1).await?.is_empty() {
            count -= self
                .consume((self.buffered().len() as u64).min(count) as usize)
                .len() as u64;
        }
        Ok(())
    }

    /// All that is left.
    pub async fn read_all(&mut self) -> Result<Vec<u8>> {
        while self.fill().await? {}
        let mut contents = std::mem::take(&mut self.buffer);
        contents.truncate(self.end);
        contents.drain(..self.start);
        (self.start, self.end, self.scanned) = (0, 0, 0);
        Ok(contents)
    }

    /// Moves the descriptor, drops what is buffered, and allows reading past an earlier end.
    pub fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        let to = match to {
            SeekFrom::Current(offset) => {
                SeekFrom::Current(offset.saturating_sub(self.buffered().len() as i64))
            }
            other => other,
        };
        let position = self.os.seek(self.fd, to)?;
        (self.start, self.end, self.scanned, self.ended) = (0, 0, 0, false);
        Ok(position)
    }

    /// Leaves what is buffered, and the last `consumed` bytes before it, for the descriptor's next reader. A pipe
    /// cannot take bytes back, so there they are lost.
    pub fn give_back(&mut self, consumed: usize) {
        let _ = self.seek(SeekFrom::Current(-(consumed as i64)));
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if self.owned {
            let _ = self.os.close(self.fd);
        }
    }
}

/// Bytes on their way to a descriptor. It is a `Vec<u8>` to append to; nothing is written until a flush.
pub struct Writer {
    os: Rc<dyn Os>,
    fd: Fd,
    buffer: Vec<u8>,
    /// Text for standard error, each with the length that the buffer had, so that the two streams keep their order.
    diagnostics: Vec<(usize, Vec<u8>)>,
}

impl Writer {
    pub fn new(os: &Rc<dyn Os>, fd: Fd) -> Self {
        Self {
            os: os.clone(),
            fd,
            buffer: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    pub fn fd(&self) -> Fd {
        self.fd
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        append(&mut self.buffer, bytes);
    }

    /// Adds `text[part]`, and is quicker than [`Writer::put`] if that is short.
    #[inline(always)]
    pub fn put_part(&mut self, text: &[u8], part: Range<usize>) {
        append_part(&mut self.buffer, text, part);
    }

    #[inline]
    pub fn line(&mut self, bytes: &[u8]) {
        self.record(bytes, b'\n');
    }

    #[inline]
    pub fn record(&mut self, bytes: &[u8], delimiter: u8) {
        self.put(bytes);
        self.buffer.push(delimiter);
    }

    /// Makes `write!` and `writeln!` work, with no result to check.
    pub fn write_fmt(&mut self, arguments: std::fmt::Arguments) {
        let _ = std::io::Write::write_fmt(&mut self.buffer, arguments);
    }

    /// Queues `text` for standard error, after the output so far.
    pub fn diagnose(&mut self, text: Vec<u8>) {
        self.diagnostics.push((self.buffer.len(), text));
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.buffer.len() >= BLOCK || self.diagnostics.len() >= 64
    }

    /// Flushes if enough has gathered.
    pub async fn spill(&mut self) -> Result<()> {
        if self.is_full() {
            self.flush().await
        } else {
            Ok(())
        }
    }

    /// After a failure the remaining output is dropped, but diagnostics still go out.
    pub async fn flush(&mut self) -> Result<()> {
        let (mut written, mut result) = (0, Ok(()));
        for (position, text) in std::mem::take(&mut self.diagnostics) {
            let position = position.clamp(written, self.buffer.len());
            if result.is_ok() {
                result = self
                    .os
                    .write_all(self.fd, &self.buffer[written..position])
                    .await;
            }
            written = position;
            // There is nowhere to report that standard error failed.
            let _ = self.os.write_all(STDERR, &text).await;
        }
        if result.is_ok() {
            result = self.os.write_all(self.fd, &self.buffer[written..]).await;
        }
        if self.is_full() {
            self.os.yield_now().await;
        }
        self.buffer.clear();
        result
    }

    /// Writes `bytes` now, without copying them.
    pub async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.flush().await?;
        self.os.write_all(self.fd, bytes).await
    }
}

impl Deref for Writer {
    type Target = Vec<u8>;

    #[inline]
    fn deref(&self) -> &Vec<u8> {
        &self.buffer
    }
}

impl DerefMut for Writer {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }
}
