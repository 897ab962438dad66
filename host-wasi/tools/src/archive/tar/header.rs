//! The headers of a tar archive: written in GNU's form, and read in that or POSIX's.

use crate::archive::deflate::Source;
use crate::sed::Renaming;
use crate::support::prelude::*;
use std::ops::Range;

pub const BLOCK: usize = 512;
const MAX_EXTENSION: u64 = 1 << 20;

const NAME: Range<usize> = 0..100;
const MODE: Range<usize> = 100..108;
const IDS: [Range<usize>; 2] = [108..116, 116..124];
const SIZE: Range<usize> = 124..136;
const TIME: Range<usize> = 136..148;
const CHECKSUM: Range<usize> = 148..156;
const KIND: usize = 156;
const LINK: Range<usize> = 157..257;
const MAGIC: Range<usize> = 257..265;
const OWNERS: [Range<usize>; 2] = [265..297, 297..329];
const PREFIX: Range<usize> = 345..500;

#[derive(Default)]
pub struct Header {
    pub name: Vec<u8>,
    pub link: Vec<u8>,
    /// `0` a file, `1` a hard link, `2` a symbolic one, `5` a folder, `6` a FIFO.
    pub kind: u8,
    pub mode: u32,
    pub size: u64,
    pub time: i64,
    /// The user and the group.
    pub ids: [u64; 2],
    pub owners: [Vec<u8>; 2],
}

fn checksum(block: &[u8]) -> u64 {
    block.iter().enumerate().map(|(at, &byte)| u64::from(if CHECKSUM.contains(&at) { b' ' } else { byte })).sum()
}

fn text(field: &[u8]) -> Vec<u8> {
    field.iter().copied().take_while(|&byte| byte != 0).collect()
}

fn number(field: &[u8]) -> u64 {
    match field {
        [0x80, rest @ ..] => rest.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)),
        _ => u64::from_str_radix(show(&text(field)).trim(), 8).unwrap_or(0),
    }
}

impl Header {
    pub fn rename(&mut self, renaming: &Renaming) {
        self.name = renaming.apply(std::mem::take(&mut self.name));
        if !self.link.is_empty() {
            self.link = renaming.apply(std::mem::take(&mut self.link));
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (kind, long) in
            [(b'K', &self.link), (b'L', &self.name)].into_iter().filter(|(_, text)| text.len() > NAME.len())
        {
            out.extend(
                Self {
                    name: b"././@LongLink".into(),
                    kind,
                    mode: 0o644,
                    size: long.len() as u64 + 1,
                    ..Self::default()
                }
                .encode(),
            );
            out.extend_from_slice(long);
            out.resize((out.len() + 1).next_multiple_of(BLOCK), 0);
        }
        let mut block = [0; BLOCK];
        let mut put =
            |field: Range<usize>, bytes: &[u8]| block[field].iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        let [uid, gid] = IDS;
        for (field, value) in [
            (MODE, self.mode.into()),
            (uid, self.ids[0]),
            (gid, self.ids[1]),
            (SIZE, self.size),
            (TIME, self.time.max(0) as u64),
        ] {
            let octal = format!("{value:00$o}", field.len() - 1);
            let binary = [&[0x80], &u128::from(value).to_be_bytes()[17 - field.len()..]].concat();
            put(field.clone(), if octal.len() < field.len() { octal.as_bytes() } else { &binary });
        }
        OWNERS
            .into_iter()
            .zip(&self.owners)
            .chain([(NAME, &self.name), (LINK, &self.link)])
            .for_each(|(field, text)| put(field, text));
        put(MAGIC, b"ustar  ");
        block[KIND] = self.kind;
        let sum = format!("{:06o}\0 ", checksum(&block));
        block[CHECKSUM].copy_from_slice(sum.as_bytes());
        [&out, &block[..]].concat()
    }

    fn decode(block: &[u8]) -> Self {
        let prefix = if block[MAGIC].starts_with(b"ustar\0") { text(&block[PREFIX]) } else { Vec::new() };
        Self {
            name: crate::support::path::join(&prefix, &text(&block[NAME])),
            link: text(&block[LINK]),
            kind: if matches!(block[KIND], 0 | b'7') { b'0' } else { block[KIND] },
            mode: number(&block[MODE]) as u32 & 0o7777,
            size: number(&block[SIZE]).min(1 << 62),
            time: number(&block[TIME]) as i64,
            ids: IDS.map(|field| number(&block[field])),
            owners: OWNERS.map(|field| text(&block[field])),
        }
    }

    /// The next member's header, with the long names and sizes that came before it.
    pub async fn read(source: &mut Source) -> Outcome<Option<Self>> {
        let (mut name, mut link, mut size) = (None, None, None);
        loop {
            let block = source.next(BLOCK).await?;
            if block.iter().all(|&byte| byte == 0) {
                return Ok(None);
            } else if block.len() < BLOCK || number(&block[CHECKSUM]) != checksum(block) {
                fail!("This does not look like a tar archive, or it is compressed with other than gzip");
            }
            let header = Self::decode(block);
            if !b"LKxg".contains(&header.kind) {
                return Ok(Some(Self {
                    name: name.unwrap_or(header.name),
                    link: link.unwrap_or(header.link),
                    size: size.unwrap_or(header.size),
                    ..header
                }));
            } else if header.size > MAX_EXTENSION {
                fail!("an extended header is larger than {MAX_EXTENSION} bytes");
            }
            let data = source.next((header.size as usize).next_multiple_of(BLOCK)).await?;
            match header.kind {
                b'L' => name = Some(text(data)),
                b'K' => link = Some(text(data)),
                b'x' => {
                    let value = |key: &[u8]| {
                        lines(data, b'\n')
                            .find_map(|record| record[memchr::memchr(b' ', record)? + 1..].strip_prefix(key))
                            .map(text)
                    };
                    (name, link) = (value(b"path="), value(b"linkpath="));
                    size = value(b"size=").and_then(|size| parse::<u64>(&size)).map(|size| size.min(1 << 62));
                }
                _ => {}
            }
        }
    }
}
