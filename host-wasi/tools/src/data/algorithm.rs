//! The ways to sum up a file.

use super::{crc, hashes};
use crate::support::numbers::parse;
use data_encoding::HEXLOWER;
use sha2::digest::DynDigest;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Crc,
    Bsd,
    Sysv,
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    /// Whichever has as many digits as the digest that is being checked.
    AnySha,
    Blake2b {
        bytes: usize,
    },
    Sm3,
}

use Algorithm::*;

/// Each with its name and the number of its hexadecimal digits.
const KNOWN: [(Algorithm, &str, usize); 11] = [
    (Crc, "crc", 0),
    (Bsd, "bsd", 0),
    (Sysv, "sysv", 0),
    (Md5, "md5", 32),
    (Sha1, "sha1", 40),
    (Sha224, "sha224", 56),
    (Sha256, "sha256", 64),
    (Sha384, "sha384", 96),
    (Sha512, "sha512", 128),
    (Blake2b { bytes: 64 }, "blake2b", 128),
    (Sm3, "sm3", 64),
];

impl Algorithm {
    pub fn named(name: &[u8]) -> Option<Self> {
        KNOWN
            .iter()
            .find(|known| known.1.as_bytes() == name)
            .map(|known| known.0)
    }

    /// The reverse of [`Algorithm::tag`].
    pub fn tagged(tag: &[u8]) -> Option<Self> {
        match tag.strip_prefix(b"BLAKE2b-") {
            Some(bits) => Blake2b { bytes: 64 }.for_digits(parse::<usize>(bits)? / 4),
            None => KNOWN
                .iter()
                .map(|known| known.0)
                .find(|known| known.is_digest() && known.tag().as_bytes() == tag),
        }
    }

    /// Its name in a line of the BSD style.
    pub fn tag(self) -> String {
        match self {
            Blake2b { bytes: 64 } => "BLAKE2b".into(),
            Blake2b { bytes } => format!("BLAKE2b-{}", 8 * bytes),
            _ => KNOWN
                .iter()
                .find(|known| known.0 == self)
                .map_or("sha", |known| known.1)
                .to_ascii_uppercase(),
        }
    }

    /// False for the old checksums, which are printed with a size and cannot be checked.
    pub fn is_digest(self) -> bool {
        !matches!(self, Crc | Bsd | Sysv)
    }

    pub fn digits(self) -> usize {
        match self {
            Blake2b { bytes } => 2 * bytes,
            _ => KNOWN
                .iter()
                .find(|known| known.0 == self)
                .map_or(0, |known| known.2),
        }
    }

    /// The variant of it that gives so many digits.
    pub fn for_digits(self, digits: usize) -> Option<Self> {
        match self {
            Blake2b { .. } if (2..=128).contains(&digits) && digits.is_multiple_of(2) => {
                Some(Blake2b { bytes: digits / 2 })
            }
            AnySha => [Sha1, Sha224, Sha256, Sha384, Sha512]
                .into_iter()
                .find(|sha| sha.digits() == digits),
            _ => (self.digits() == digits).then_some(self),
        }
    }

    pub fn start(self) -> Hasher {
        let state = match self {
            Crc => State::Crc(0),
            Bsd => State::Bsd(0),
            Sysv => State::Sysv(0),
            Md5 => State::Md5(hashes::Md5::new()),
            // Elsewhere the crate has the processor's own instructions for it.
            Sha1 | AnySha if cfg!(target_family = "wasm") => State::Sha1(hashes::Sha1::new()),
            Sha1 | AnySha => State::Digest(Box::new(sha1::Sha1::default())),
            Sha224 => State::Digest(Box::new(sha2::Sha224::default())),
            Sha256 => State::Digest(Box::new(sha2::Sha256::default())),
            Sha384 => State::Digest(Box::new(sha2::Sha384::default())),
            Sha512 => State::Digest(Box::new(sha2::Sha512::default())),
            Sm3 => State::Digest(Box::new(sm3::Sm3::default())),
            Blake2b { bytes } => State::Blake2b(Box::new(hashes::Blake2b::new(bytes))),
        };
        Hasher { state, size: 0 }
    }
}

enum State {
    Crc(u32),
    Bsd(u16),
    Sysv(u32),
    Digest(Box<dyn DynDigest>),
    Md5(hashes::Md5),
    Sha1(hashes::Sha1),
    Blake2b(Box<hashes::Blake2b>),
}

pub struct Hasher {
    state: State,
    size: u64,
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        match &mut self.state {
            State::Crc(crc) => *crc = crc::add(*crc, bytes),
            State::Bsd(sum) => {
                *sum = bytes.iter().fold(*sum, |sum, &byte| {
                    sum.rotate_right(1).wrapping_add(byte.into())
                })
            }
            State::Sysv(sum) => {
                *sum = bytes
                    .iter()
                    .fold(*sum, |sum, &byte| sum.wrapping_add(byte.into()))
            }
            State::Digest(digest) => digest.update(bytes),
            State::Md5(state) => state.update(bytes),
            State::Sha1(state) => state.update(bytes),
            State::Blake2b(state) => state.update(bytes),
        }
    }

    /// A digest in hexadecimal, or a checksum and a size.
    pub fn finish(self) -> String {
        let size = self.size;
        match self.state {
            State::Crc(crc) => {
                let significant = &size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8];
                format!("{} {size}", !crc::add(crc, significant))
            }
            State::Bsd(sum) => format!("{sum:05} {:5}", size.div_ceil(1024)),
            State::Sysv(sum) => {
                let fold = |sum: u32| (sum & 0xffff) + (sum >> 16);
                format!("{} {}", fold(fold(sum)), size.div_ceil(512))
            }
            State::Digest(mut digest) => {
                let mut bytes = vec![0; digest.output_size()];
                // It fails only for a buffer of another size.
                let _ = digest.finalize_into_reset(&mut bytes);
                HEXLOWER.encode(&bytes)
            }
            State::Md5(state) => HEXLOWER.encode(&state.finish()),
            State::Sha1(state) => HEXLOWER.encode(&state.finish()),
            State::Blake2b(state) => HEXLOWER.encode(&state.finish()),
        }
    }
}
