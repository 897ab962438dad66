//! Deflate, with the checksum that gzip and zip both keep.

use flate2::{Compress, Compression, Crc, Decompress, FlushCompress, FlushDecompress, Status};
use tellin_text::stream::BLOCK;

pub struct Deflater {
    state: Compress,
    pub check: Crc,
}

impl Deflater {
    pub fn new(level: u32) -> Self {
        Self {
            // The library's first level uses only the fixed code, and packs far worse than gzip's.
            state: Compress::new(Compression::new(if level == 1 { 2 } else { level }), false),
            check: Crc::new(),
        }
    }

    /// Empty `bytes` end the stream.
    pub fn push(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        self.check.update(bytes);
        let flush = if bytes.is_empty() {
            FlushCompress::Finish
        } else {
            FlushCompress::None
        };
        loop {
            out.reserve(BLOCK);
            let before = self.state.total_in();
            let status = self.state.compress_vec(bytes, out, flush);
            bytes = &bytes[(self.state.total_in() - before) as usize..];
            if !matches!(status, Ok(Status::Ok))
                || (bytes.is_empty() && flush == FlushCompress::None)
            {
                return;
            }
        }
    }
}

pub struct Inflater {
    state: Decompress,
    pub check: Crc,
}

impl Inflater {
    pub fn new() -> Self {
        Self {
            state: Decompress::new(false),
            check: Crc::new(),
        }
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
        match (
            (self.state.total_in() - before) as usize,
            status == Status::StreamEnd,
        ) {
            (0, false) if out.len() == start => Err("unexpected end of file"),
            progress => Ok(progress),
        }
    }
}
