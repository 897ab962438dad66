//! Reads a stream that may be compressed.

use super::deflate::Inflater;
use super::encode::Origin;
use super::format::Format;
use crate::support::prelude::*;
use lzma_rust2::{Action, LzmaStream, Status, StreamResult, XzStream};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use tellin_text::stream::BLOCK;

/// In KiB. It is enough for `xz -9`.
const LZMA_MEMORY: u32 = 130 << 10;
const ZSTD_LONGEST_HEADER: usize = 18;
/// With its own header, and the checksum that may follow it.
const ZSTD_LARGEST_BLOCK: usize = (128 << 10) + 7;

/// The decoder of one of the parts that a file may be joined from.
enum Member {
    Gzip(Inflater),
    Bzip2(bzip2::Decompress),
    Xz(Box<XzStream>),
    Lzma(Box<LzmaStream>),
    Zstd(Box<FrameDecoder>),
}

/// The contents of a file, which are expanded if it is compressed.
pub struct Source {
    reader: Reader,
    pub format: Option<Format>,
    pub origin: Origin,
    /// Whether the compressed data was followed by something else than zeros.
    pub has_trailer: bool,
    member: Option<Member>,
    expanded: Vec<u8>,
    start: usize,
    /// How many bytes have been handed out.
    pub position: u64,
}

fn damaged(problem: impl std::fmt::Display) -> Failure {
    Failure::Fatal(format!("invalid compressed data: {problem}"))
}

async fn take(reader: &mut Reader, count: usize) -> Outcome<&[u8]> {
    if reader.fill_to(count).await?.len() < count {
        fail!("unexpected end of file");
    }
    Ok(reader.consume(count))
}

async fn take_number<const SIZE: usize>(reader: &mut Reader) -> Outcome<u32> {
    Ok(take(reader, SIZE)
        .await?
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u32::from(byte)))
}

async fn read_gzip_header(reader: &mut Reader) -> Outcome<Origin> {
    let [has_sum, has_extra, has_name, has_comment] = [2, 4, 8, 16];
    let flags = take(reader, 4).await?[3];
    let mut origin = Origin {
        name: None,
        time: take_number::<4>(reader).await?,
    };
    take(reader, 2).await?;
    if flags & has_extra != 0 {
        let length = take_number::<2>(reader).await?;
        take(reader, length as usize).await?;
    }
    if flags & has_name != 0 {
        origin.name = reader.next_line(0).await?.map(<[u8]>::to_vec);
    }
    if flags & has_comment != 0 {
        reader.next_line(0).await?;
    }
    take(reader, if flags & has_sum != 0 { 2 } else { 0 }).await?;
    Ok(origin)
}

type LzmaStep<'a> = &'a mut dyn FnMut(&[u8], &mut [u8], Action) -> std::io::Result<StreamResult>;

fn pull_lzma(input: &[u8], out: &mut Vec<u8>, step: LzmaStep) -> Outcome<(usize, bool)> {
    let start = out.len();
    out.resize(start + BLOCK, 0);
    let result = step(
        input,
        &mut out[start..],
        if input.is_empty() {
            Action::Finish
        } else {
            Action::Run
        },
    );
    out.truncate(start + result.as_ref().map_or(0, |result| result.bytes_produced));
    result
        .map(|result| (result.bytes_consumed, result.status == Status::StreamEnd))
        .map_err(damaged)
}

impl Member {
    /// Appends about one block. Returns how much of `input` it used, and whether the member has ended.
    fn pull(&mut self, mut input: &[u8], out: &mut Vec<u8>) -> Outcome<(usize, bool)> {
        match self {
            Self::Gzip(inflater) => Ok(inflater.pull(input, out).map_err(String::from)?),
            Self::Bzip2(decoder) => {
                out.reserve(BLOCK);
                let before = decoder.total_in();
                let status = decoder.decompress_vec(input, out).map_err(damaged)?;
                Ok((
                    (decoder.total_in() - before) as usize,
                    status == bzip2::Status::StreamEnd,
                ))
            }
            Self::Xz(stream) => pull_lzma(input, out, &mut |input, out, action| {
                stream.process(input, out, action)
            }),
            Self::Lzma(stream) => pull_lzma(input, out, &mut |input, out, action| {
                stream.process(input, out, action)
            }),
            Self::Zstd(frame) => {
                let available = input.len();
                let ended = frame
                    .decode_blocks(&mut input, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(damaged)?;
                frame.collect_to_writer(out).map_err(damaged)?;
                if ended
                    && frame
                        .get_checksum_from_data()
                        .is_some_and(|sum| Some(sum) != frame.get_calculated_checksum())
                {
                    return Err(damaged("the checksum does not match"));
                }
                Ok((available - input.len(), ended))
            }
        }
    }
}

impl Source {
    /// Only the `formats` are recognised.
    pub async fn new(mut reader: Reader, formats: &[Format]) -> Outcome<Self> {
        let format = Format::of(reader.fill_to(Format::SIGNATURE).await?)
            .filter(|format| formats.contains(format));
        let (origin, expanded) = Default::default();
        let mut source = Self {
            reader,
            format,
            origin,
            has_trailer: false,
            member: None,
            expanded,
            start: 0,
            position: 0,
        };
        if format.is_some() {
            source.start_member().await?;
        }
        Ok(source)
    }

    /// Returns false at the end.
    async fn start_member(&mut self) -> Outcome<bool> {
        let reader = &mut self.reader;
        let next = Format::of(reader.fill_to(Format::SIGNATURE).await?)
            .filter(|&next| Some(next) == self.format);
        self.member = Some(match next {
            None => {
                while let Some(chunk) = reader.next_chunk().await? {
                    self.has_trailer |= chunk.iter().any(|&byte| byte != 0);
                }
                return Ok(false);
            }
            Some(Format::Gzip) => {
                self.origin = read_gzip_header(reader).await?;
                Member::Gzip(Inflater::new())
            }
            Some(Format::Bzip2) => Member::Bzip2(bzip2::Decompress::new(false)),
            Some(Format::Xz) => Member::Xz(Box::new(XzStream::new_mem_limit(true, LZMA_MEMORY))),
            Some(Format::Lzma) => {
                Member::Lzma(Box::new(LzmaStream::new_mem_limit(LZMA_MEMORY, None)))
            }
            // A frame that holds no data, and is to be skipped.
            Some(Format::Zstd) if reader.buffered()[0] != 0x28 => {
                take(reader, 4).await?;
                let length = take_number::<4>(reader).await?;
                reader.skip(length.into()).await?;
                return Ok(true);
            }
            Some(Format::Zstd) => {
                let (mut frame, mut input) = (
                    FrameDecoder::new(),
                    reader.fill_to(ZSTD_LONGEST_HEADER).await?,
                );
                let available = input.len();
                frame.init(&mut input).map_err(damaged)?;
                let used = available - input.len();
                reader.consume(used);
                Member::Zstd(Box::new(frame))
            }
        });
        Ok(true)
    }

    /// Returns false at the end.
    async fn expand(&mut self) -> Outcome<bool> {
        let Some(member) = &mut self.member else {
            return self.start_member().await;
        };
        let input = self
            .reader
            .fill_to(if matches!(member, Member::Zstd(_)) {
                ZSTD_LARGEST_BLOCK
            } else {
                1
            })
            .await?;
        let (before, is_spent) = (self.expanded.len(), input.is_empty());
        let (used, ended) = member.pull(input, &mut self.expanded)?;
        if is_spent && !ended && self.expanded.len() == before {
            fail!("unexpected end of file");
        }
        self.reader.consume(used);
        if let Some(Member::Gzip(inflater)) = self.member.take_if(|_| ended) {
            for (actual, what) in [
                (inflater.check.sum(), "crc"),
                (inflater.check.amount(), "length"),
            ] {
                if take_number::<4>(&mut self.reader).await? != actual {
                    fail!("invalid compressed data--{what} error");
                }
            }
        }
        Ok(true)
    }

    /// The next `most` bytes, or fewer at the end.
    pub async fn next(&mut self, most: usize) -> Outcome<&[u8]> {
        if self.format.is_none() {
            let count = self.reader.fill_to(most).await?.len().min(most);
            self.position += count as u64;
            return Ok(self.reader.consume(count));
        } else if self.expanded.len() - self.start < most {
            self.expanded.drain(..std::mem::take(&mut self.start));
            while self.expanded.len() < most && self.expand().await? {}
        }
        let part = self.start..self.expanded.len().min(self.start + most);
        (self.start, self.position) = (part.end, self.position + part.len() as u64);
        Ok(&self.expanded[part])
    }
}
