//! The paths in a Git index (`.git/index`, versions 2 to 4), which are the files that Git tracks.

use std::fmt;

/// The lengths of SHA-1 and SHA-256 hashes. Nothing in the file says which it uses.
const HASH_LENGTHS: [usize; 2] = [20, 32];
/// An entry starts with ten numbers from `stat`.
const STAT_LENGTH: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
/// The bits of the flags that hold the path's length, which are all set for a longer one.
const LENGTH_BITS: u16 = 0x0FFF;
/// Longer paths are left out: they cannot be opened, and version 4 could spell gigabytes of them in a small file.
const LONGEST_PATH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexError {
    Version(u32),
    Damaged,
}

impl fmt::Display for IndexError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Version(version) => write!(
                formatter,
                "version {version} of Git's index is not supported"
            ),
            Self::Damaged => formatter.write_str("Git's index is damaged"),
        }
    }
}

/// Paths start at the top of the repository, without a slash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Index {
    /// In the order of their bytes.
    paths: Vec<Vec<u8>>,
    shared: Option<String>,
}

impl Index {
    pub fn parse(bytes: &[u8]) -> Result<Self, IndexError> {
        let mut body = bytes.strip_prefix(b"DIRC").ok_or(IndexError::Damaged)?;
        let version = take_u32(&mut body).ok_or(IndexError::Damaged)?;
        if !(2..=4).contains(&version) {
            return Err(IndexError::Version(version));
        }
        let read = |hash_length| read_body(body, version, hash_length);
        HASH_LENGTHS
            .into_iter()
            .find_map(read)
            .ok_or(IndexError::Damaged)
    }

    /// For a split index, the name of the file beside it that holds its other paths. [`Index::merge`] that one in.
    pub fn shared_file(&self) -> Option<&str> {
        self.shared.as_deref()
    }

    pub fn merge(&mut self, shared: Self) {
        self.paths.extend(shared.paths);
        self.put_in_order();
    }

    /// In order. A submodule is one path, and a folder that a sparse checkout leaves out ends in a slash.
    pub fn paths(&self) -> &[Vec<u8>] {
        &self.paths
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.paths
            .binary_search_by(|known| known[..].cmp(path))
            .is_ok()
    }

    /// Whether any path lies below `folder`, which has no final slash.
    pub fn contains_below(&self, folder: &[u8]) -> bool {
        let prefix = [folder, b"/"].concat();
        let first = self.paths.partition_point(|known| *known < prefix);
        self.paths
            .get(first)
            .is_some_and(|known| known.starts_with(&prefix))
    }

    /// A file in conflict has several entries.
    fn put_in_order(&mut self) {
        self.paths.sort();
        self.paths.dedup();
    }
}

fn take_u32(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}

fn take_u16(rest: &mut &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?))
}

/// Seven bits to a byte, highest first. Each byte that another follows also adds one.
fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut number: usize = 0;
    loop {
        let byte = *rest.split_off_first()?;
        number = number.checked_add(usize::from(byte & 0x7F))?;
        if byte < 0x80 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}

/// Reads one entry. `path` holds that of the entry before, and then this one's.
fn read_entry(
    rest: &mut &[u8],
    version: u32,
    hash_length: usize,
    path: &mut Vec<u8>,
) -> Option<()> {
    let length_before = rest.len();
    rest.split_off(..STAT_LENGTH + hash_length)?;
    let flags = take_u16(rest)?;
    if flags & HAS_MORE_FLAGS != 0 {
        take_u16(rest)?;
    }
    let kept = if version == 4 {
        path.len().checked_sub(take_varint(rest)?)?
    } else {
        0
    };
    path.truncate(kept);
    path.extend_from_slice(rest.split_off(..memchr::memchr(0, rest)?)?);
    let terminator = if version == 4 {
        1
    } else {
        8 - (length_before - rest.len()) % 8
    };
    rest.split_off(..terminator)?;
    (usize::from(flags & LENGTH_BITS) == path.len().min(LENGTH_BITS.into())).then_some(())
}

fn read_body(body: &[u8], version: u32, hash_length: usize) -> Option<Index> {
    let mut rest = &body[..body.len().checked_sub(hash_length)?];
    let (mut index, mut path) = (Index::default(), Vec::new());
    for _ in 0..take_u32(&mut rest)? {
        read_entry(&mut rest, version, hash_length, &mut path)?;
        // In a split index, an entry without a path stands for one in the shared file.
        if (1..=LONGEST_PATH).contains(&path.len()) {
            index.paths.push(path.clone());
        }
    }
    while !rest.is_empty() {
        let name = rest.split_off(..4)?;
        let length = take_u32(&mut rest)?;
        let extension = rest.split_off(..length as usize)?;
        if name == b"link" && extension.get(..hash_length)?.iter().any(|&byte| byte != 0) {
            let hash: String = extension[..hash_length]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            index.shared = Some(format!("sharedindex.{hash}"));
        }
    }
    index.put_in_order();
    Some(index)
}
