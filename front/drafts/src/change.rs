//! What a draft knows about one path. The order of fields is part of the format.

use crate::key::Key;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use tellin_machine::patch::Shape;
use tellin_machine::vfs::{Kind, Metadata, Time};

/// Set-user-ID and set-group-ID are no part of a draft.
pub const MODE_BITS: u32 = 0o1777;

/// The sides of a change, as indices.
pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

pub type Digest = [u8; 32];
pub type Changes = BTreeMap<Key, Change>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    /// Of a file's bytes or a link's target. A file that is unreadable or very large has none, and goes by its time.
    pub digest: Option<Digest>,
    pub modified: Time,
    /// The same on both sides for a file that was moved or written in place.
    pub inode: u64,
    pub links: u64,
    /// Where the log holds the contents.
    pub stored: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub before: Option<State>,
    pub after: Option<State>,
    /// Whether `before` is what the session started from, and not just what was there when it was loaded.
    pub has_base: bool,
    /// Another path that had these contents on the disk, and that they were moved or linked from.
    pub origin: Option<Key>,
    /// Whether the script chose the time. Otherwise a file is as new as the apply, so that build tools notice it.
    pub keeps_time: bool,
}

impl State {
    pub fn of(metadata: &Metadata) -> Self {
        let &Metadata {
            kind,
            mode,
            size,
            modified,
            inode,
            links,
            ..
        } = metadata;
        let size = if matches!(kind, Kind::File | Kind::Symlink) {
            size
        } else {
            0
        };
        let mode = if kind == Kind::Symlink {
            0o777
        } else {
            mode & MODE_BITS
        };
        Self {
            kind,
            mode,
            size,
            digest: None,
            modified,
            inode,
            links,
            stored: None,
        }
    }

    pub fn is_directory(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub fn has_contents(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Symlink)
    }

    pub fn has_same_contents(&self, other: &Self) -> bool {
        let is_alike = match (self.digest, other.digest) {
            (Some(ours), Some(theirs)) => ours == theirs,
            (None, None) => self.modified == other.modified,
            _ => false,
        };
        self.kind == other.kind && (!self.has_contents() || (self.size == other.size && is_alike))
    }

    pub fn shape(&self) -> Shape {
        Shape {
            kind: self.kind,
            mode: self.mode,
        }
    }
}

impl Change {
    pub fn side(&self, side: usize) -> Option<&State> {
        [&self.before, &self.after][side].as_ref()
    }

    pub fn is_directory(&self, side: usize) -> bool {
        self.side(side).is_some_and(State::is_directory)
    }

    /// Whether it is only a directory's mode that changes.
    pub fn keeps_directory(&self) -> bool {
        self.is_directory(BEFORE) && self.is_directory(AFTER)
    }

    pub fn keeps_contents(&self) -> bool {
        self.before
            .as_ref()
            .zip(self.after.as_ref())
            .is_some_and(|(old, new)| old.has_same_contents(new))
    }

    pub fn is_void(&self) -> bool {
        match (&self.before, &self.after) {
            (Some(old), Some(new)) => old.mode == new.mode && old.has_same_contents(new),
            (old, new) => old.is_none() && new.is_none(),
        }
    }
}

/// The changes as a person counts them: a directory that comes or goes is implied by anything in it.
pub fn listed(changes: &Changes) -> impl Iterator<Item = (&Key, &Change)> {
    let is_implied = |key: &Key, change: &Change| {
        let comes_or_goes = change.before.is_none() || change.after.is_none();
        comes_or_goes && key.below(changes).next().is_some()
    };
    changes
        .iter()
        .filter(move |(key, change)| !is_implied(key, change))
}

/// Copies `from` to `to`, and gives the digest and the length of what passed.
pub fn copy_and_digest(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<(Digest, u64)> {
    struct Tee<'a>(Sha256, &'a mut dyn Write);
    impl Write for Tee<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1
                .write(bytes)
                .inspect(|&count| self.0.update(&bytes[..count]))
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.flush()
        }
    }
    let mut tee = Tee(Sha256::new(), to);
    let len = io::copy(&mut io::BufReader::with_capacity(64 << 10, from), &mut tee)?;
    Ok((tee.0.finalize().into(), len))
}

/// Fails at its end unless it has given the contents of a state.
pub struct Verified<R> {
    reader: io::Take<R>,
    digest: Sha256,
    expected: Option<Digest>,
}

impl<R: Read> Verified<R> {
    pub fn new(reader: R, state: &State) -> Self {
        Self {
            reader: reader.take(state.size),
            digest: Sha256::new(),
            expected: state.digest,
        }
    }
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.digest.update(&buffer[..count]);
        let is_wrong = || {
            self.expected
                .is_some_and(|expected| self.digest.clone().finalize()[..] != expected)
        };
        if count == 0 && !buffer.is_empty() && (self.reader.limit() > 0 || is_wrong()) {
            return Err(io::Error::other(
                "the contents are not those that the draft recorded",
            ));
        }
        Ok(count)
    }
}
