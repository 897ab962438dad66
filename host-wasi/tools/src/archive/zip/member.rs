//! One file in a zip archive: how it is packed and expanded.

use super::container::{Fields, HAS_DESCRIPTOR, extra_fields, push_numbers};
use crate::archive::deflate::{Deflater, Inflater};
use crate::support::mode::kind_bits;
use crate::support::prelude::*;
use jiff::tz::TimeZone;
use std::borrow::Cow;
use tellin_os::Fd;
use tellin_text::calendar::{civil_from_seconds, seconds_from_civil};
use tellin_text::stream::BLOCK;

pub const STORED: u64 = 0;
const DEFLATED: u64 = 8;
const IS_ENCRYPTED: u64 = 1;
const NAME_IS_UTF8: u64 = 1 << 11;
const UNIX: u64 = 3;
const TIME_FIELD: u64 = 0x5455;

/// Each part of a stamp: where it starts, its bits, and what its unit and its zero stand for.
const STAMP: [(u32, u64, i64, i64); 6] = [
    (25, 127, 1, 1980),
    (21, 15, 1, 0),
    (16, 31, 1, 0),
    (11, 31, 1, 0),
    (5, 63, 1, 0),
    (0, 31, 2, 0),
];
const EARLIEST: [i64; 6] = [1980, 1, 1, 0, 0, 0];

pub struct Member<'a> {
    pub name: Vec<u8>,
    /// The system in the high byte, and the version of the program in the low one.
    pub made_by: u64,
    pub needs: u64,
    pub flags: u64,
    pub method: u64,
    /// The local time, in the form of MS-DOS.
    pub stamp: u64,
    pub checksum: u64,
    pub size: u64,
    pub internal: u64,
    /// From Unix, the high half is the mode.
    pub attributes: u64,
    /// The extra fields before the data, and those in the index.
    pub extras: [Vec<u8>; 2],
    pub comment: &'a [u8],
    pub data: Cow<'a, [u8]>,
}

/// Seconds are rounded up to an even number.
pub fn stamp(seconds: i64, zone: &TimeZone) -> u64 {
    let time = civil_from_seconds(seconds.saturating_add(1) & !1, zone)
        .map_or(EARLIEST, |time| time.max(EARLIEST));
    time.iter()
        .zip(STAMP)
        .map(|(part, (shift, most, unit, zero))| (((part - zero) / unit) as u64).min(most) << shift)
        .sum()
}

/// PKWARE's traditional cipher.
struct Keys([u32; 3]);

impl Keys {
    fn new(password: &[u8]) -> Self {
        let mut keys = Self([0x1234_5678, 0x2345_6789, 0x3456_7890]);
        password.iter().for_each(|&byte| keys.absorb(byte));
        keys
    }

    fn absorb(&mut self, plain: u8) {
        let crc = |crc: u32, byte: u8| {
            (0..8).fold(crc ^ u32::from(byte), |crc, _| {
                crc >> 1 ^ (0xedb8_8320 * (crc & 1))
            })
        };
        let [first, second, third] = &mut self.0;
        *first = crc(*first, plain);
        *second = second
            .wrapping_add(*first & 0xff)
            .wrapping_mul(0x0808_8405)
            .wrapping_add(1);
        *third = crc(*third, (*second >> 24) as u8);
    }

    fn mask(&self) -> u8 {
        let key = self.0[2] | 2;
        (key.wrapping_mul(key ^ 1) >> 8) as u8
    }

    fn decrypt(&mut self, bytes: &mut [u8]) {
        for byte in bytes {
            *byte ^= self.mask();
            self.absorb(*byte);
        }
    }

    fn encrypt(&mut self, bytes: &mut [u8]) {
        for byte in bytes {
            let plain = std::mem::replace(byte, *byte ^ self.mask());
            self.absorb(plain);
        }
    }
}

/// What comes before encrypted data: random bytes, then one by which to check the password.
const SALT: usize = 12;

impl Member<'_> {
    pub async fn pack(
        os: &dyn Os,
        name: Vec<u8>,
        file: &Metadata,
        contents: Vec<u8>,
        level: u32,
        zone: &TimeZone,
    ) -> Self {
        let (mut deflater, mut deflated) = (Deflater::new(level), Vec::new());
        for chunk in contents.chunks(BLOCK).chain([&[][..]]) {
            deflater.push(chunk, &mut deflated);
            os.yield_now().await;
        }
        let (size, is_text) = (
            contents.len() as u64,
            level > 0
                && file.is_file()
                && !contents.is_empty()
                && !contents.iter().take(BLOCK).any(|&byte| byte < 7),
        );
        let (method, data) = if deflated.len() < contents.len() {
            (DEFLATED, deflated)
        } else {
            (STORED, contents)
        };
        let mut time = Vec::new();
        if let Ok(seconds) = u32::try_from(file.modified.seconds) {
            push_numbers(
                &mut time,
                &[(TIME_FIELD, 2), (5, 2), (1, 1), (seconds.into(), 4)],
            );
        }
        let dos_attributes = u64::from(file.is_dir()) << 4 | u64::from(file.mode & 0o200 == 0);
        Self {
            flags: if !name.is_ascii() && str::from_utf8(&name).is_ok() {
                NAME_IS_UTF8
            } else {
                0
            },
            name,
            made_by: UNIX << 8 | 30,
            needs: if method == STORED { 10 } else { 20 },
            method,
            stamp: stamp(file.modified.seconds, zone),
            checksum: deflater.check.sum().into(),
            size,
            internal: is_text.into(),
            attributes: u64::from(file.mode | kind_bits(file.kind)) << 16 | dos_attributes,
            extras: [time.clone(), time],
            comment: b"",
            data: data.into(),
        }
    }

    fn check_byte(&self) -> u8 {
        (if self.flags & HAS_DESCRIPTOR != 0 {
            self.stamp >> 8
        } else {
            self.checksum >> 24
        }) as u8
    }

    pub async fn encrypt(&mut self, os: &dyn Os, password: &[u8]) {
        self.flags |= IS_ENCRYPTED | HAS_DESCRIPTOR;
        let mut data = [&[self.check_byte(); SALT], &self.data[..]].concat();
        os.fill_random(&mut data[..SALT - 1]);
        let mut keys = Keys::new(password);
        for chunk in data.chunks_mut(BLOCK) {
            keys.encrypt(chunk);
            os.yield_now().await;
        }
        self.data = data.into();
    }

    pub fn is_encrypted(&self) -> bool {
        self.flags & IS_ENCRYPTED != 0
    }

    pub fn opens_with(&self, password: &[u8]) -> bool {
        let Some(mut salt) = self.data.first_chunk::<SALT>().copied() else {
            return false;
        };
        Keys::new(password).decrypt(&mut salt);
        salt[SALT - 1] == self.check_byte()
    }

    /// With the bits of its type.
    pub fn mode(&self) -> Option<u32> {
        Some((self.attributes >> 16) as u32).filter(|&mode| mode != 0 && self.made_by >> 8 == UNIX)
    }

    fn exact_time(&self) -> Option<i64> {
        let (_, field) = extra_fields(&self.extras[1]).find(|(kind, _)| *kind == TIME_FIELD)?;
        let [present, seconds] = Fields(field).numbers([1, 4])?;
        (present & 1 != 0).then_some(seconds as i64)
    }

    pub fn local_time(&self, zone: &TimeZone) -> [i64; 6] {
        let stamped = || {
            STAMP.map(|(shift, most, unit, zero)| (self.stamp >> shift & most) as i64 * unit + zero)
        };
        self.exact_time()
            .and_then(|seconds| civil_from_seconds(seconds, zone))
            .unwrap_or_else(stamped)
    }

    pub fn seconds(&self, zone: &TimeZone) -> i64 {
        self.exact_time()
            .or_else(|| seconds_from_civil(self.local_time(zone), zone))
            .unwrap_or(0)
    }

    pub fn is_older_than(&self, file: &Metadata, zone: &TimeZone) -> bool {
        match self.exact_time() {
            Some(seconds) => seconds < file.modified.seconds,
            None => self.stamp < stamp(file.modified.seconds, zone),
        }
    }

    pub fn packed_size(&self) -> u64 {
        self.data
            .len()
            .saturating_sub(if self.is_encrypted() { SALT } else { 0 }) as u64
    }

    pub fn method_name(&self) -> String {
        match self.method {
            STORED => "Stored".into(),
            DEFLATED => format!(
                "Defl:{}",
                ['N', 'X', 'F', 'S'][self.flags as usize >> 1 & 3]
            ),
            other => format!("Unk:{other:03}"),
        }
    }

    pub fn can_be_expanded(&self) -> bool {
        [STORED, DEFLATED].contains(&self.method)
    }

    /// Writes the contents to `to`. Returns the last block, which for a short member is all of them.
    pub async fn expand(&self, os: &dyn Os, password: &[u8], to: Option<Fd>) -> Outcome<Vec<u8>> {
        let mut data = Cow::Borrowed(&self.data[..]);
        if self.is_encrypted() {
            let mut keys = Keys::new(password);
            for chunk in data.to_mut().chunks_mut(BLOCK) {
                keys.decrypt(chunk);
                os.yield_now().await;
            }
        }
        let mut rest = data
            .get(if self.is_encrypted() { SALT } else { 0 }..)
            .unwrap_or_default();
        let (mut inflater, mut block, mut ended) = (Inflater::new(), Vec::new(), false);
        while !ended {
            block.clear();
            let used;
            if self.method == DEFLATED {
                (used, ended) = inflater.pull(rest, &mut block).map_err(String::from)?;
            } else {
                (used, ended) = (rest.len().min(BLOCK), rest.len() <= BLOCK);
                block.extend_from_slice(&rest[..used]);
                inflater.check.update(&block);
            }
            rest = &rest[used..];
            if let Some(fd) = to {
                os.write_all(fd, &block).await?;
            }
            os.yield_now().await;
        }
        if u64::from(inflater.check.sum()) == self.checksum {
            Ok(block)
        } else {
            fail!("bad CRC")
        }
    }
}
