//! Reads a response as it arrives.

use crate::exchange::Exchange;
use crate::messages::HttpCall;
use crate::program::{Cause, Outcome, show};
use flate2::write::{DeflateDecoder, GzDecoder, ZlibDecoder};
use httparse::{EMPTY_HEADER, ParserConfig, Status};
use std::io::Write;

const LONGEST_HEAD: usize = 300 << 10;
const MOST_HEADERS: usize = 500;
/// So many compressed bytes are expanded at a time, which gives 4 MiB at most.
const COMPRESSED_PIECE: usize = 4 << 10;

/// How the end of what is left of the body is known.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Framing {
    Bytes(u64),
    UntilClosed,
    BeforeChunk,
    InChunk(u64),
    AfterChunk,
}

enum Decoder {
    Gzip(GzDecoder<Vec<u8>>),
    Zlib(ZlibDecoder<Vec<u8>>),
    /// Some servers mean this by `deflate`.
    Bare(DeflateDecoder<Vec<u8>>),
}

impl Decoder {
    fn for_coding(coding: &str, first: u8) -> Outcome<Self> {
        const ZLIB_METHOD: u8 = 8;
        Ok(match coding {
            "gzip" | "x-gzip" => Self::Gzip(GzDecoder::new(Vec::new())),
            "deflate" if first & 15 == ZLIB_METHOD => Self::Zlib(ZlibDecoder::new(Vec::new())),
            "deflate" => Self::Bare(DeflateDecoder::new(Vec::new())),
            _ => {
                return Err(
                    Cause::Encoding.refusal(format!("the encoding {coding:?} is not supported"))
                );
            }
        })
    }

    /// No bytes mean the end.
    fn expand(&mut self, bytes: &[u8]) -> Outcome<Vec<u8>> {
        let feed =
            |decoder: &mut dyn Write| decoder.write_all(bytes).and_then(|()| decoder.flush());
        let (result, expanded) = match self {
            Self::Gzip(gzip) if bytes.is_empty() => (gzip.try_finish(), gzip.get_mut()),
            Self::Gzip(gzip) => (feed(gzip), gzip.get_mut()),
            Self::Zlib(zlib) => (feed(zlib), zlib.get_mut()),
            Self::Bare(bare) => (feed(bare), bare.get_mut()),
        };
        result.map_err(|error| {
            Cause::Encoding.stop(format!(
                "Error while processing content unencoding: {error}"
            ))
        })?;
        Ok(std::mem::take(expanded))
    }
}

#[derive(Clone, Default)]
pub struct Head {
    /// As it came, after those of any interim responses.
    pub text: Vec<u8>,
    pub minor_version: u8,
    pub status: u16,
    pub reason: String,
    headers: Vec<(String, Vec<u8>)>,
}

impl Head {
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        let found = (self.headers.iter()).find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| &value[..])
    }

    /// Where a redirect points.
    pub fn location(&self) -> Option<&[u8]> {
        self.header("location")
            .filter(|location| (300..400).contains(&self.status) && !location.is_empty())
    }

    fn framing(&self) -> Outcome<Framing> {
        let coding = self.header("transfer-encoding").unwrap_or_default();
        Ok(match self.header("content-length") {
            _ if matches!(self.status, 204 | 304) => Framing::Bytes(0),
            _ if coding.to_ascii_lowercase().ends_with(b"chunked") => Framing::BeforeChunk,
            Some(digits) => match show(digits).parse() {
                Ok(length) => Framing::Bytes(length),
                Err(_) => return Err(Cause::OddReply.stop("Invalid Content-Length: value")),
            },
            None => Framing::UntilClosed,
        })
    }
}

pub struct Response<'a> {
    pub head: Head,
    /// How many bytes of the body have come.
    pub received: u64,
    /// Whether `Content-Encoding` is to be undone.
    pub expands: bool,
    exchange: Exchange<'a>,
    buffer: Vec<u8>,
    /// How much of the buffer has been used.
    start: usize,
    framing: Framing,
    decoder: Option<Decoder>,
}

impl<'a> Response<'a> {
    pub async fn read(exchange: Exchange<'a>, has_body: bool) -> Outcome<Self> {
        let mut response = Self {
            head: Head::default(),
            received: 0,
            expands: false,
            exchange,
            buffer: Vec::new(),
            start: 0,
            framing: Framing::Bytes(0),
            decoder: None,
        };
        while response.head.status < 200 {
            if response.take_head()? {
                continue;
            } else if response.head.text.len() + response.unread().len() > LONGEST_HEAD {
                return Err(Cause::Receiving.stop("Too large response headers"));
            } else if !response.fill().await? {
                return Err(match response.unread() {
                    [] => Cause::EmptyReply.stop("Empty reply from server"),
                    _ => Cause::OddReply.stop("Header section is cut short"),
                });
            }
        }
        if has_body {
            response.framing = response.head.framing()?;
        }
        Ok(response)
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Returns whether more has come.
    async fn fill(&mut self) -> Outcome<bool> {
        let more = self.exchange.ask(HttpCall::Receive).await?;
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.extend_from_slice(&more);
        Ok(!more.is_empty())
    }

    /// Returns whether a whole one was there.
    fn take_head(&mut self) -> Outcome<bool> {
        let (text, mut room) = (&self.buffer[self.start..], vec![EMPTY_HEADER; MOST_HEADERS]);
        let mut parsed = httparse::Response::new(&mut room);
        let status = ParserConfig::default()
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .parse_response(&mut parsed, text);
        let length = match status {
            Ok(Status::Complete(length)) => length,
            Ok(Status::Partial) => return Ok(false),
            Err(httparse::Error::Version) => {
                return Err(Cause::Protocol.stop("Received HTTP/0.9 when not allowed"));
            }
            Err(error) => return Err(Cause::OddReply.stop(format!("Weird server reply: {error}"))),
        };
        let headers = parsed.headers.iter();
        self.head.headers = headers
            .map(|header| (header.name.into(), header.value.into()))
            .collect();
        self.head.minor_version = parsed.version.unwrap_or_default();
        self.head.status = parsed.code.unwrap_or_default();
        self.head.reason = parsed.reason.unwrap_or_default().into();
        self.head.text.extend_from_slice(&text[..length]);
        self.start += length;
        Ok(true)
    }

    /// Passes over the text between two chunks, as far as it has come. Returns whether it could.
    fn pass_chunk_edge(&mut self) -> Outcome<bool> {
        let malformed = || Cause::Receiving.stop("Malformed encoding found in chunked-encoding");
        let (length, next) = match (self.framing, self.unread()) {
            (_, []) | (Framing::AfterChunk, b"\r") => return Ok(false),
            (Framing::AfterChunk, [b'\r', b'\n', ..]) => (2, Framing::BeforeChunk),
            (Framing::AfterChunk, _) => return Err(malformed()),
            (_, text) => match httparse::parse_chunk_size(text) {
                Ok(Status::Complete((length, 0))) => (length, Framing::Bytes(0)),
                Ok(Status::Complete((length, size))) => (length, Framing::InChunk(size)),
                Ok(Status::Partial) if text.len() < LONGEST_HEAD => return Ok(false),
                _ => return Err(malformed()),
            },
        };
        (self.start, self.framing) = (self.start + length, next);
        Ok(true)
    }

    /// At most `most` bytes of the body. None mean its end.
    async fn next_encoded(&mut self, most: usize) -> Outcome<Vec<u8>> {
        loop {
            let left = match self.framing {
                Framing::Bytes(0) => return Ok(Vec::new()),
                Framing::Bytes(left) | Framing::InChunk(left) => left,
                Framing::UntilClosed => u64::MAX,
                Framing::BeforeChunk | Framing::AfterChunk => match self.pass_chunk_edge()? {
                    true => continue,
                    false => 0,
                },
            };
            let count = left.min(self.unread().len().min(most) as u64);
            if count > 0 {
                let piece = self.unread()[..count as usize].to_vec();
                (self.start, self.received) = (self.start + piece.len(), self.received + count);
                self.framing = match self.framing {
                    Framing::Bytes(_) => Framing::Bytes(left - count),
                    Framing::InChunk(_) if left == count => Framing::AfterChunk,
                    Framing::InChunk(_) => Framing::InChunk(left - count),
                    other => other,
                };
                return Ok(piece);
            } else if !self.fill().await? {
                let what = match self.framing {
                    Framing::UntilClosed => return Ok(Vec::new()),
                    Framing::Bytes(left) => format!("{left} bytes remaining to read"),
                    _ => "outstanding read data remaining".into(),
                };
                return Err(Cause::CutShort.stop(format!("transfer closed with {what}")));
            }
        }
    }

    /// The next piece of the body.
    pub async fn next(&mut self) -> Outcome<Option<Vec<u8>>> {
        let coding = self.head.header("content-encoding").map(show);
        let coding = coding.unwrap_or_default().to_ascii_lowercase();
        if !self.expands || matches!(&*coding, "" | "identity" | "none") {
            let piece = self.next_encoded(usize::MAX).await?;
            return Ok(Some(piece).filter(|piece| !piece.is_empty()));
        }
        let piece = self.next_encoded(COMPRESSED_PIECE).await?;
        let decoder = match (&mut self.decoder, piece.first()) {
            (Some(decoder), _) => decoder,
            (none, Some(&first)) => none.insert(Decoder::for_coding(&coding, first)?),
            (None, None) => return Ok(None),
        };
        let expanded = decoder.expand(&piece)?;
        if piece.is_empty() {
            (self.decoder, self.framing) = (None, Framing::Bytes(0));
        }
        Ok(Some(expanded))
    }
}
