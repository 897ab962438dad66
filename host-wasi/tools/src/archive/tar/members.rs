//! Reads the members of an archive in turn: in GNU's, POSIX's or the old form, with or without holes.

use super::header::{BLOCK, Header, kind, number, text};
use crate::archive::decode::Source;
use crate::support::prelude::*;
use std::collections::VecDeque;
use std::ops::Range;
use tellin_os::{Fd, Time};

const MAX_EXTENSION: u64 = 16 << 20;
const CHUNK: usize = tellin_text::stream::BLOCK;
static ZEROS: [u8; CHUNK] = [0; CHUNK];

type Records = Vec<(Vec<u8>, Vec<u8>)>;

pub struct Members {
    pub source: Source,
    pub ignores_zeros: bool,
    /// Where the current member starts, with the headers that extend it. After the last one, where the members end.
    pub start: u64,
    /// Where its data ends, with the padding.
    pub end: u64,
    /// Whether the end was marked.
    pub saw_zeros: bool,
    global: Records,
    /// The parts of the file that are stored and yet to be read. The rest is holes.
    stored: VecDeque<Range<u64>>,
    offset: u64,
    size: u64,
}

fn malformed() -> Failure {
    Failure::Fatal("Malformed extended header".into())
}

/// Each is its length, a space, a keyword, `=`, a value and a newline.
fn parse_records(mut data: &[u8], records: &mut Records) -> Option<()> {
    while data.first().is_some_and(|&first| first != 0) {
        let space = memchr::memchr(b' ', data)?;
        let record = data
            .split_off(..parse(&data[..space])?)?
            .get(space + 1..)?
            .strip_suffix(b"\n")?;
        let equals = memchr::memchr(b'=', record)?;
        records.push((record[..equals].to_vec(), record[equals + 1..].to_vec()));
    }
    Some(())
}

fn parse_time(text: &[u8]) -> Option<Time> {
    let text = str::from_utf8(text).ok()?;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let (seconds, nanoseconds): (i64, u32) = (
        whole.parse().ok()?,
        format!("{fraction:0<9.9}").parse().ok()?,
    );
    Some(match nanoseconds {
        1.. if text.starts_with('-') => Time {
            seconds: seconds.checked_sub(1)?,
            nanoseconds: 1_000_000_000 - nanoseconds,
        },
        _ => Time {
            seconds,
            nanoseconds,
        },
    })
}

/// What the headers say of a file with holes.
#[derive(Default)]
struct Sparse {
    size: Option<u64>,
    /// The offset and the length of each stored part, in turn.
    map: Vec<u64>,
    is_map_in_data: bool,
    name: Option<Vec<u8>>,
}

fn apply_record(header: &mut Header, sparse: &mut Sparse, key: &[u8], value: &[u8]) -> Option<()> {
    let count = |text: &[u8]| parse::<u64>(text).filter(|&count| count < 1 << 62);
    match key {
        _ if value.is_empty() => {}
        b"path" => header.name = text(value),
        b"linkpath" => header.link = text(value),
        b"size" => header.size = count(value)?,
        b"mtime" => header.time = parse_time(value)?,
        b"uid" | b"gid" => header.ids[usize::from(key == b"gid")] = count(value)?,
        b"uname" | b"gname" => header.owners[usize::from(key == b"gname")] = text(value),
        b"GNU.sparse.name" => sparse.name = Some(text(value)),
        b"GNU.sparse.size" | b"GNU.sparse.realsize" => sparse.size = Some(count(value)?),
        b"GNU.sparse.major" => sparse.is_map_in_data = value != b"0",
        b"GNU.sparse.offset" | b"GNU.sparse.numbytes" => sparse.map.push(count(value)?),
        b"GNU.sparse.map" => sparse.map = lines(value, b',').map(count).collect::<Option<_>>()?,
        _ => {}
    }
    Some(())
}

impl Members {
    pub fn new(source: Source, ignores_zeros: bool) -> Self {
        let (global, stored) = Default::default();
        Self {
            source,
            ignores_zeros,
            start: 0,
            end: 0,
            saw_zeros: false,
            global,
            stored,
            offset: 0,
            size: 0,
        }
    }

    async fn take(&mut self, count: usize) -> Outcome<&[u8]> {
        let bytes = self.source.next(count).await?;
        if bytes.len() < count {
            fail!("Unexpected EOF in archive")
        } else {
            Ok(bytes)
        }
    }

    /// The map that starts in a header of the old GNU form, and may go on in the blocks after it.
    async fn read_old_map(&mut self, first: &[u8], sparse: &mut Sparse) -> Outcome {
        sparse.size = Some(number(&first[483..495]) as u64);
        let (mut entries, mut goes_on) = (first[386..482].to_vec(), first[482] != 0);
        while goes_on && (entries.len() as u64) < MAX_EXTENSION {
            let block = self.take(BLOCK).await?;
            entries.extend_from_slice(&block[..504]);
            goes_on = block[504] != 0;
        }
        sparse.map = entries
            .chunks(12)
            .take_while(|field| field[0] != 0)
            .map(|field| number(field) as u64)
            .collect();
        Ok(())
    }

    /// A count, then as many pairs of numbers, each on a line.
    async fn read_map_in_data(&mut self) -> Outcome<Vec<u64>> {
        let (mut numbers, mut digits) = (Vec::<u64>::new(), Vec::new());
        let is_whole = |numbers: &[u64]| {
            numbers
                .first()
                .is_some_and(|count| numbers.len() as u64 > count.saturating_mul(2))
        };
        while !is_whole(&numbers) {
            if self.source.position >= self.end || digits.len() > 20 {
                return Err(malformed());
            }
            for &byte in self.take(BLOCK).await? {
                match byte {
                    _ if is_whole(&numbers) => break,
                    b'\n' => {
                        numbers.push(parse(&std::mem::take(&mut digits)).ok_or_else(malformed)?)
                    }
                    _ => digits.push(byte),
                }
            }
        }
        Ok(numbers.split_off(1))
    }

    /// Gets ready to read the data of the member whose header is `block`.
    async fn begin(
        &mut self,
        mut header: Header,
        block: &[u8],
        records: &Records,
    ) -> Outcome<Header> {
        let mut sparse = Sparse::default();
        for (key, value) in self.global.iter().chain(records) {
            apply_record(&mut header, &mut sparse, key, value).ok_or_else(malformed)?;
        }
        if header.kind == kind::SPARSE {
            self.read_old_map(block, &mut sparse).await?;
            header.kind = kind::FILE;
        } else if matches!(header.kind, kind::HARD_LINK | kind::FOLDER) {
            header.size = 0;
        }
        self.end = self.source.position + header.size.next_multiple_of(BLOCK as u64);
        if sparse.is_map_in_data {
            sparse.map = self.read_map_in_data().await?;
        } else if sparse.size.is_none() {
            sparse.map = vec![0, header.size];
        }
        (header.name, header.size) = (
            sparse.name.unwrap_or(header.name),
            sparse.size.unwrap_or(header.size),
        );
        (self.stored, self.offset, self.size) = (VecDeque::new(), 0, header.size);
        let (mut reached, mut room) = (0, self.end - self.source.position);
        for &[offset, length] in sparse
            .map
            .as_chunks()
            .0
            .iter()
            .filter(|[_, length]| *length > 0)
        {
            reached = offset
                .checked_add(length)
                .filter(|&end| offset >= reached && end <= header.size)
                .ok_or_else(malformed)?;
            room = room.checked_sub(length).ok_or_else(malformed)?;
            self.stored.push_back(offset..reached);
        }
        if header.name.ends_with(b"/") && header.kind == kind::FILE {
            header.kind = kind::FOLDER;
        }
        Ok(header)
    }

    /// Skips what is left of the current member, and reads the next one's header.
    pub async fn next(&mut self, os: &dyn Os) -> Outcome<Option<Header>> {
        while self.source.position < self.end {
            self.take((self.end - self.source.position).min(CHUNK as u64) as usize)
                .await?;
            os.yield_now().await;
        }
        let mut records = Records::new();
        self.start = self.end;
        loop {
            let block = self.source.next(BLOCK).await?.to_vec();
            if block.iter().all(|&byte| byte == 0) {
                self.saw_zeros = !block.is_empty();
                if !self.ignores_zeros || block.is_empty() {
                    return if records.is_empty() {
                        Ok(None)
                    } else {
                        fail!("Unexpected EOF in archive")
                    };
                }
                self.start = self.source.position;
                os.yield_now().await;
                continue;
            }
            let Some(header) = Some(&block)
                .filter(|block| block.len() == BLOCK)
                .and_then(|block| Header::decode(block))
            else {
                fail!(
                    "{}",
                    if self.start == 0 {
                        "This does not look like a tar archive"
                    } else {
                        "A header is damaged"
                    }
                );
            };
            if ![
                kind::LONG_NAME,
                kind::LONG_LINK,
                kind::EXTENDED,
                kind::GLOBAL,
            ]
            .contains(&header.kind)
            {
                return self.begin(header, &block, &records).await.map(Some);
            } else if header.size > MAX_EXTENSION {
                fail!("an extended header is larger than {MAX_EXTENSION} bytes");
            }
            let data = self
                .take((header.size as usize).next_multiple_of(BLOCK))
                .await?[..header.size as usize]
                .to_vec();
            match header.kind {
                kind::LONG_NAME => records.push((b"path".into(), data)),
                kind::LONG_LINK => records.push((b"linkpath".into(), data)),
                kind::EXTENDED => parse_records(&data, &mut records).ok_or_else(malformed)?,
                _ => {
                    parse_records(&data, &mut self.global).ok_or_else(malformed)?;
                    self.start = self.source.position;
                }
            }
            os.yield_now().await;
        }
    }

    /// The next piece of the member's contents, which is empty at their end.
    pub async fn next_piece(&mut self) -> Outcome<&[u8]> {
        self.stored.pop_front_if(|part| part.end == self.offset);
        let part = self.stored.front().cloned().unwrap_or(self.size..self.size);
        let is_hole = self.offset < part.start;
        let length = (if is_hole { part.start } else { part.end } - self.offset).min(CHUNK as u64);
        self.offset += length;
        if is_hole {
            Ok(&ZEROS[..length as usize])
        } else {
            self.take(length as usize).await
        }
    }

    pub async fn copy_to(&mut self, os: &dyn Os, fd: Fd) -> Outcome {
        while let piece @ [_, ..] = self.next_piece().await? {
            os.write_all(fd, piece).await?;
            os.yield_now().await;
        }
        Ok(())
    }

    /// The writer of a pipe should not be cut off, and a compressed file's checksum is at its end.
    pub async fn drain(&mut self, os: &dyn Os) -> Outcome {
        while !self.source.next(CHUNK).await?.is_empty() {
            os.yield_now().await;
        }
        Ok(())
    }
}
