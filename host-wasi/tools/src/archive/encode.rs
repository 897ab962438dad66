//! Compresses a stream, a piece at a time.

use super::deflate::Deflater;
use super::format::Format;
use crate::support::prelude::*;
use lzma_rust2::{LzmaOptions, LzmaWriter, XzOptions, XzWriter};
use std::io::{self, Write};

/// LZMA takes about twelve times this in memory.
const LARGEST_DICTIONARY: u32 = 2 << 20;
/// ruzstd compresses only a whole frame at once, so a long stream becomes several.
const ZSTD_FRAME: usize = 1 << 20;

pub enum Encoder {
    Gzip(Deflater),
    Bzip2(bzip2::write::BzEncoder<Vec<u8>>),
    Xz(Box<XzWriter<Vec<u8>>>),
    Lzma(Box<LzmaWriter<Vec<u8>>>),
    Zstd(Vec<u8>),
}

/// What gzip's header says of the original file.
#[derive(Default)]
pub struct Origin {
    pub name: Option<Vec<u8>>,
    pub time: u32,
}

fn failure(error: io::Error) -> Failure {
    Failure::Fatal(format!("cannot compress: {error}"))
}

fn push_zstd_frame(bytes: &[u8], out: &mut Vec<u8>) {
    ruzstd::encoding::compress(bytes, out, ruzstd::encoding::CompressionLevel::Fastest);
}

impl Encoder {
    /// `level` is at most 9.
    pub fn start(
        format: Format,
        level: Option<u32>,
        origin: Origin,
        out: &mut Vec<u8>,
    ) -> Outcome<Self> {
        let mut lzma_options = LzmaOptions::with_preset(level.unwrap_or(6));
        lzma_options.dict_size = lzma_options.dict_size.min(LARGEST_DICTIONARY);
        Ok(match format {
            Format::Gzip => {
                let effort = match level {
                    Some(9) => 2,
                    Some(1) => 4,
                    _ => 0,
                };
                out.extend([0x1f, 0x8b, 8, if origin.name.is_some() { 8 } else { 0 }]);
                out.extend(origin.time.to_le_bytes().into_iter().chain([effort, 3]));
                out.extend(
                    origin
                        .name
                        .into_iter()
                        .flat_map(|name| name.into_iter().chain([0])),
                );
                Self::Gzip(Deflater::new(level.unwrap_or(6)))
            }
            Format::Bzip2 => Self::Bzip2(bzip2::write::BzEncoder::new(
                Vec::new(),
                bzip2::Compression::new(level.unwrap_or(9).max(1)),
            )),
            Format::Xz => {
                let mut options = XzOptions::with_preset(6);
                options.lzma_options = lzma_options;
                Self::Xz(Box::new(
                    XzWriter::new(Vec::new(), options).map_err(failure)?,
                ))
            }
            Format::Lzma => Self::Lzma(Box::new(
                LzmaWriter::new_use_header(Vec::new(), &lzma_options, None).map_err(failure)?,
            )),
            Format::Zstd => Self::Zstd(Vec::new()),
        })
    }

    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Outcome {
        match self {
            _ if bytes.is_empty() => {}
            Self::Gzip(deflater) => deflater.push(bytes, out),
            Self::Bzip2(writer) => writer
                .write_all(bytes)
                .map(|()| out.append(writer.get_mut()))
                .map_err(failure)?,
            Self::Xz(writer) => writer
                .write_all(bytes)
                .map(|()| out.append(writer.inner_mut()))
                .map_err(failure)?,
            Self::Lzma(writer) => writer
                .write_all(bytes)
                .map(|()| out.append(writer.inner_mut()))
                .map_err(failure)?,
            Self::Zstd(held) => {
                if held.len() >= ZSTD_FRAME {
                    push_zstd_frame(&std::mem::take(held), out);
                }
                held.extend_from_slice(bytes);
            }
        }
        Ok(())
    }

    pub fn finish(self, out: &mut Vec<u8>) -> Outcome {
        match self {
            Self::Gzip(mut deflater) => {
                deflater.push(&[], out);
                out.extend(
                    [deflater.check.sum(), deflater.check.amount()]
                        .map(u32::to_le_bytes)
                        .as_flattened(),
                );
            }
            Self::Bzip2(writer) => out.extend(writer.finish().map_err(failure)?),
            Self::Xz(writer) => out.extend(writer.finish().map_err(failure)?),
            Self::Lzma(writer) => out.extend(writer.finish().map_err(failure)?),
            Self::Zstd(held) => push_zstd_frame(&held, out),
        }
        Ok(())
    }
}
