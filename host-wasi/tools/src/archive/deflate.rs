//! Streams that are compressed, or may be.

use crate::support::prelude::*;
use flate2::{Compress, Compression, Crc, Decompress, FlushCompress, FlushDecompress, Status};
use tellin_text::stream::BLOCK;

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub struct Deflater {
    state: Compress,
    pub check: Crc,
}

impl Deflater {
    pub fn new(level: u32) -> Self {
        Self { state: Compress::new(Compression::new(level), false), check: Crc::new() }
    }

    /// Empty `bytes` end the stream.
    pub fn push(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        self.check.update(bytes);
        let flush = if bytes.is_empty() { FlushCompress::Finish } else { FlushCompress::None };
        loop {
            out.reserve(BLOCK);
            let before = self.state.total_in();
            let status = self.state.compress_vec(bytes, out, flush);
            bytes = &bytes[(self.state.total_in() - before) as usize..];
            if !matches!(status, Ok(Status::Ok)) || (bytes.is_empty() && flush == FlushCompress::None) {
                return;
            }
        }
    }

    pub fn gzip_header(name: Option<&[u8]>, time: u32, out: &mut Vec<u8>) {
        out.extend([GZIP_MAGIC, &[8, if name.is_some() { 8 } else { 0 }], &time.to_le_bytes(), &[0, 3]].concat());
        out.extend(name.into_iter().flat_map(|name| name.iter().chain(&[0])));
    }

    pub fn finish_gzip(mut self, out: &mut Vec<u8>) {
        self.push(&[], out);
        out.extend([self.check.sum(), self.check.amount()].map(u32::to_le_bytes).as_flattened());
    }
}

pub struct Inflater {
    state: Decompress,
    pub check: Crc,
}

impl Inflater {
    pub fn new() -> Self {
        Self { state: Decompress::new(false), check: Crc::new() }
    }

    /// Appends about one block. Returns how many of `bytes` it used, and whether the stream has ended.
    pub fn pull(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(usize, bool), &'static str> {
        let (start, before) = (out.len(), self.state.total_in());
        out.reserve(BLOCK);
        let status = self
            .state
            .decompress_vec(bytes, out, FlushDecompress::None)
            .map_err(|_| "invalid compressed data--format violated")?;
        self.check.update(&out[start..]);
        match ((self.state.total_in() - before) as usize, status == Status::StreamEnd) {
            (0, false) if out.len() == start => Err("unexpected end of file"),
            progress => Ok(progress),
        }
    }
}

/// The contents of a file, which are expanded if it is in gzip's format.
pub struct Source {
    reader: Reader,
    pub is_compressed: bool,
    member: Option<Inflater>,
    expanded: Vec<u8>,
    start: usize,
    /// How many bytes of a plain file have been handed out.
    pub position: u64,
}

impl Source {
    pub async fn new(mut reader: Reader) -> Result<Self, Errno> {
        let is_compressed = reader.fill_to(2).await?.starts_with(GZIP_MAGIC);
        Ok(Self { reader, is_compressed, member: None, expanded: Vec::new(), start: 0, position: 0 })
    }

    async fn raw(&mut self, count: usize) -> Outcome<&[u8]> {
        if self.reader.fill_to(count).await?.len() < count {
            fail!("unexpected end of file")
        } else {
            Ok(self.reader.consume(count))
        }
    }

    async fn skip_header(&mut self) -> Outcome {
        let flags = self.raw(10).await?[3];
        if flags & 4 != 0 {
            let length = self.raw(2).await.map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]))?;
            self.raw(length.into()).await?;
        }
        for _ in 0..(flags & 24).count_ones() {
            self.reader.next_line(0).await?;
        }
        self.raw(usize::from(flags & 2)).await.map(drop)
    }

    /// Returns false at the end.
    async fn expand(&mut self) -> Outcome<bool> {
        let Some(member) = &mut self.member else {
            if self.reader.fill_to(2).await?.starts_with(GZIP_MAGIC) {
                self.member = self.skip_header().await.map(|()| Some(Inflater::new()))?;
            }
            return Ok(self.member.is_some());
        };
        let (used, ended) = member.pull(self.reader.fill_to(1).await?, &mut self.expanded).map_err(String::from)?;
        self.reader.consume(used);
        if let Some(member) = self.member.take_if(|_| ended)
            && self.raw(8).await?[..4] != member.check.sum().to_le_bytes()
        {
            fail!("invalid compressed data--crc error");
        }
        Ok(true)
    }

    /// The next `most` bytes, or fewer at the end.
    pub async fn next(&mut self, most: usize) -> Outcome<&[u8]> {
        if !self.is_compressed {
            let count = self.reader.fill_to(most).await?.len().min(most);
            self.position += count as u64;
            return Ok(self.reader.consume(count));
        } else if self.expanded.len() - self.start < most {
            self.expanded.drain(..std::mem::take(&mut self.start));
            while self.expanded.len() < most && self.expand().await? {}
        }
        let part = self.start..self.expanded.len().min(self.start + most);
        self.start = part.end;
        Ok(&self.expanded[part])
    }
}
