//! Reads Git's index (`.git/index`, versions 2 to 4), whose paths are the files that Git tracks.

use std::fmt;

/// The lengths of SHA-1 and SHA-256 hashes. Nothing in the file says which it uses.
const HASH_LENGTHS: [usize; 2] = [20, 32];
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
        let read = |hash_length| read_paths(bytes, hash_length);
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
pub fn take_varint(rest: &mut &[u8]) -> Option<usize> {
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

pub struct RawEntry<'a> {
    /// From `stat`, with the mode among them.
    pub numbers: [u32; 10],
    pub hash: &'a [u8],
    pub flags: u16,
    pub more_flags: u16,
    pub path: &'a [u8],
}

/// `path` holds that of the entry before, and then this one's.
fn read_entry<'a, 'b: 'a>(
    rest: &mut &'b [u8],
    version: u32,
    hash_length: usize,
    path: &'a mut Vec<u8>,
) -> Option<RawEntry<'a>> {
    let length_before = rest.len();
    let mut numbers = [0; 10];
    for number in &mut numbers {
        *number = take_u32(rest)?;
    }
    let hash = rest.split_off(..hash_length)?;
    let flags = take_u16(rest)?;
    let more_flags = if flags & HAS_MORE_FLAGS != 0 {
        take_u16(rest)?
    } else {
        0
    };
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
    let is_whole = usize::from(flags & LENGTH_BITS) == path.len().min(LENGTH_BITS.into());
    is_whole.then_some(RawEntry {
        numbers,
        hash,
        flags,
        more_flags,
        path,
    })
}

/// Hands `visit` each entry of an index, and gives its extensions with their names. `None` means that it is damaged.
pub fn read_entries<'a>(
    bytes: &'a [u8],
    hash_length: usize,
    visit: &mut dyn FnMut(RawEntry),
) -> Option<Vec<(&'a [u8], &'a [u8])>> {
    let mut rest = bytes[..bytes.len().checked_sub(hash_length)?].strip_prefix(b"DIRC")?;
    let version = take_u32(&mut rest).filter(|version| (2..=4).contains(version))?;
    let (mut path, mut extensions) = (Vec::new(), Vec::new());
    for _ in 0..take_u32(&mut rest)? {
        let entry = read_entry(&mut rest, version, hash_length, &mut path)?;
        // In a split index, an entry without a path stands for one in the shared file.
        if (1..=LONGEST_PATH).contains(&entry.path.len()) {
            visit(entry);
        }
    }
    while !rest.is_empty() {
        let name = rest.split_off(..4)?;
        let length = take_u32(&mut rest)?;
        extensions.push((name, rest.split_off(..length as usize)?));
    }
    Some(extensions)
}

fn read_paths(bytes: &[u8], hash_length: usize) -> Option<Index> {
    let mut index = Index::default();
    for (name, extension) in read_entries(bytes, hash_length, &mut |entry| {
        index.paths.push(entry.path.into())
    })? {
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
