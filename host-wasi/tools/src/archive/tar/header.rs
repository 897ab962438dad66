//! The header of a member of a tar archive, and how it is written.

use crate::support::path::{base_name, dir_name, join};
use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use std::ops::Range;
use tellin_os::Time;
use tellin_text::pattern::Pattern;

pub const BLOCK: usize = 512;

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
const DEVICE: Range<usize> = 329..345;
const PREFIX: Range<usize> = 345..500;

/// What a member is.
pub mod kind {
    pub const FILE: u8 = b'0';
    pub const HARD_LINK: u8 = b'1';
    pub const SYMLINK: u8 = b'2';
    pub const FOLDER: u8 = b'5';
    pub const FIFO: u8 = b'6';
    pub const LABEL: u8 = b'V';
    /// GNU's old form of a file with holes.
    pub const SPARSE: u8 = b'S';
    // These say more about the next member, or about all that follow.
    pub const LONG_NAME: u8 = b'L';
    pub const LONG_LINK: u8 = b'K';
    pub const EXTENDED: u8 = b'x';
    pub const GLOBAL: u8 = b'g';
}

#[derive(Clone, Default)]
pub struct Header {
    pub name: Vec<u8>,
    pub link: Vec<u8>,
    pub kind: u8,
    pub mode: u32,
    pub size: u64,
    pub time: Time,
    /// The user and the group.
    pub ids: [u64; 2],
    pub owners: [Vec<u8>; 2],
}

pub enum Dialect {
    Gnu,
    Ustar,
    V7,
    /// With the template for the names of extended headers, and the keywords to leave out of them.
    Pax {
        template: Vec<u8>,
        omitted: Vec<Pattern>,
    },
}

fn checksum(block: &[u8], value: fn(u8) -> i64) -> i64 {
    block
        .iter()
        .enumerate()
        .map(|(at, &byte)| value(if CHECKSUM.contains(&at) { b' ' } else { byte }))
        .sum()
}

pub fn text(field: &[u8]) -> Vec<u8> {
    field
        .iter()
        .copied()
        .take_while(|&byte| byte != 0)
        .collect()
}

/// In octal, or in binary if its highest bit is set.
pub fn number(field: &[u8]) -> i64 {
    match field {
        [first @ (0x80 | 0xff), rest @ ..] => {
            rest.iter().fold(-i64::from(first & 1), |value, &byte| {
                value << 8 | i64::from(byte)
            })
        }
        _ => i64::from_str_radix(show(&text(field)).trim(), 8).unwrap_or(0),
    }
}

fn fits(value: i64, field: &Range<usize>) -> bool {
    (0..1 << (3 * (field.len() - 1))).contains(&value)
}

fn push_padded(out: &mut Vec<u8>, data: &[u8]) {
    out.extend_from_slice(data);
    out.resize(out.len().next_multiple_of(BLOCK), 0);
}

fn pax_time(
    Time {
        seconds,
        nanoseconds,
    }: Time,
) -> Vec<u8> {
    let text = match nanoseconds {
        0 => return seconds.to_string().into(),
        _ if seconds < 0 => format!("-{}.{:09}", -(seconds + 1), 1_000_000_000 - nanoseconds),
        _ => format!("{seconds}.{nanoseconds:09}"),
    };
    text.trim_end_matches('0').into()
}

impl Header {
    /// `None` if the checksum is wrong. Some old programs summed signed bytes.
    pub fn decode(block: &[u8]) -> Option<Self> {
        let sums = [
            checksum(block, i64::from),
            checksum(block, |byte| (byte as i8).into()),
        ];
        let prefix = if block[MAGIC].starts_with(b"ustar\0") {
            text(&block[PREFIX])
        } else {
            Vec::new()
        };
        sums.contains(&number(&block[CHECKSUM])).then(|| Self {
            name: join(&prefix, &text(&block[NAME])),
            link: text(&block[LINK]),
            kind: if matches!(block[KIND], 0 | b'7') {
                kind::FILE
            } else {
                block[KIND]
            },
            mode: number(&block[MODE]) as u32 & 0o7777,
            size: (number(&block[SIZE]) as u64).min(1 << 62),
            time: Time {
                seconds: number(&block[TIME]),
                nanoseconds: 0,
            },
            ids: IDS.map(|field| number(&block[field]) as u64),
            owners: OWNERS.map(|field| text(&block[field])),
        })
    }

    fn numbers(&self) -> [(&'static str, Range<usize>, i64); 4] {
        let [uid, gid] = IDS;
        [
            ("uid", uid, self.ids[0] as i64),
            ("gid", gid, self.ids[1] as i64),
            ("size", SIZE, self.size as i64),
            ("mtime", TIME, self.time.seconds),
        ]
    }

    /// What is too long is cut. The first `prefix` bytes of the name go in a field of their own.
    fn block(&self, dialect: &Dialect, prefix: usize) -> [u8; BLOCK] {
        let mut block = [0; BLOCK];
        let mut put = |field: Range<usize>, bytes: &[u8]| {
            block[field]
                .iter_mut()
                .zip(bytes)
                .for_each(|(to, from)| *to = *from)
        };
        for (_, field, value) in [("mode", MODE, self.mode.into())]
            .into_iter()
            .chain(self.numbers())
        {
            let mut binary = i128::from(value).to_be_bytes()[16 - field.len()..].to_vec();
            binary[0] |= 0x80;
            let octal = format!(
                "{:01$o}",
                if fits(value, &field) { value } else { 0 },
                field.len() - 1
            );
            let is_binary = !fits(value, &field) && matches!(dialect, Dialect::Gnu);
            put(field, if is_binary { &binary } else { octal.as_bytes() });
        }
        put(PREFIX, &self.name[..prefix]);
        put(NAME, &self.name[prefix + usize::from(prefix > 0)..]);
        put(LINK, &self.link);
        if matches!(dialect, Dialect::Ustar | Dialect::V7) {
            put(DEVICE, b"0000000\x000000000");
        }
        if !matches!(dialect, Dialect::V7) {
            put(
                MAGIC,
                if matches!(dialect, Dialect::Gnu) {
                    b"ustar  \0"
                } else {
                    b"ustar\x0000"
                },
            );
            OWNERS
                .into_iter()
                .zip(&self.owners)
                .for_each(|(field, name)| put(field.start..field.end - 1, name));
        }
        block[KIND] = if matches!(dialect, Dialect::V7) && self.kind == kind::FILE {
            0
        } else {
            self.kind
        };
        let sum = format!("{:06o}\0 ", checksum(&block, i64::from));
        block[CHECKSUM].copy_from_slice(sum.as_bytes());
        block
    }

    fn pax_records(&self, omitted: &[Pattern], [accessed, changed]: [Time; 2]) -> Vec<u8> {
        let mut records = Vec::new();
        let texts = [
            ("linkpath", &self.link, LINK.len()),
            ("path", &self.name, NAME.len()),
            ("uname", &self.owners[0], 31),
            ("gname", &self.owners[1], 31),
        ];
        let texts = texts
            .into_iter()
            .filter(|(_, text, most)| text.len() > *most || !text.is_ascii());
        records.extend(texts.map(|(key, text, _)| (key, text.clone())));
        for (key, field, value) in self.numbers() {
            match key {
                "mtime" if self.time.nanoseconds != 0 => records.push((key, pax_time(self.time))),
                _ if !fits(value, &field) => records.push((key, value.to_string().into())),
                _ => {}
            }
        }
        records.extend([("atime", pax_time(accessed)), ("ctime", pax_time(changed))]);
        records.retain(|(key, _)| {
            !omitted
                .iter()
                .any(|pattern| pattern.matches(key.as_bytes()))
        });
        let encode = |(key, value): (&str, Vec<u8>)| {
            // The length counts its own digits.
            let rest = key.len() + value.len() + 3;
            let length = rest + (rest + rest.to_string().len()).to_string().len();
            [format!("{length} {key}=").as_bytes(), &value, b"\n"].concat()
        };
        records.into_iter().flat_map(encode).collect()
    }

    /// `other_times` are those of the last access and change.
    pub fn encode(
        &self,
        dialect: &Dialect,
        other_times: [Time; 2],
    ) -> Result<Vec<u8>, &'static str> {
        let (mut out, mut prefix) = (Vec::new(), 0);
        match dialect {
            Dialect::Gnu => {
                let texts = [(kind::LONG_LINK, &self.link), (kind::LONG_NAME, &self.name)];
                for (kind, long) in texts
                    .into_iter()
                    .filter(|(_, text)| text.len() > NAME.len())
                {
                    let owners = self.owners.each_ref().map(|name| {
                        if name.is_empty() {
                            Vec::new()
                        } else {
                            b"root".into()
                        }
                    });
                    let (name, size) = (b"././@LongLink".into(), long.len() as u64 + 1);
                    out.extend(
                        Self {
                            name,
                            kind,
                            mode: 0o644,
                            size,
                            owners,
                            ..Self::default()
                        }
                        .block(dialect, 0),
                    );
                    push_padded(&mut out, &[long, &b"\0"[..]].concat());
                }
            }
            Dialect::Pax { template, omitted } => {
                let records = self.pax_records(omitted, other_times);
                if !records.is_empty() {
                    let name = replace_all(
                        &replace_all(template, b"%d", dir_name(&self.name)),
                        b"%f",
                        base_name(&self.name),
                    );
                    let (kind, size) = (kind::EXTENDED, records.len() as u64);
                    out.extend(
                        Self {
                            name,
                            kind,
                            mode: 0o644,
                            size,
                            time: self.time,
                            ..Self::default()
                        }
                        .block(dialect, 0),
                    );
                    push_padded(&mut out, &records);
                }
            }
            _ if self.link.len() > LINK.len() => return Err("link name is too long; not dumped"),
            _ if self
                .numbers()
                .iter()
                .any(|(_, field, value)| !fits(*value, field)) =>
            {
                return Err("a value is out of the format's range");
            }
            Dialect::V7 if self.name.len() >= NAME.len() => {
                return Err("file name is too long (max 99); not dumped");
            }
            _ if self.name.len() <= NAME.len() => {}
            _ => {
                let slash = memchr::memrchr(
                    b'/',
                    &self.name[..(self.name.len() - 1).min(PREFIX.len() + 1)],
                );
                prefix = slash
                    .filter(|slash| self.name.len() - slash - 1 <= NAME.len())
                    .ok_or("file name is too long (cannot be split); not dumped")?;
            }
        }
        out.extend(self.block(dialect, prefix));
        Ok(out)
    }
}
