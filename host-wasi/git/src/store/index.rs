//! The index: what the next commit will hold, and how each file looked when it was last seen to match.

use super::lock::Lock;
use super::object::HASH;
use super::trees::Files;
use crate::paths::{folders_of, require_safe};
use crate::prelude::*;
use crate::repository::read_optional;
use std::collections::BTreeMap;
use tellin_os::{Metadata, Time};
use tellin_text::git_index::{RawEntry, read_entries};

const ASSUMED_UNCHANGED: u16 = 0x8000;
const HAS_MORE_FLAGS: u16 = 0x4000;
const STAGE_SHIFT: u16 = 12;
const LENGTH_BITS: usize = 0x0fff;
/// Among the further flags.
const SKIPS_WORK_TREE: u16 = 0x4000;
const ONLY_INTENDED: u16 = 0x2000;

/// Each number is cut to 32 bits.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    changed: [u32; 2],
    modified: [u32; 2],
    device_and_inode: [u32; 2],
    owners: [u32; 2],
    size: u32,
}

fn time_pair(time: Time) -> [u32; 2] {
    [time.seconds as u32, time.nanoseconds]
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self {
            changed: time_pair(file.changed),
            modified: time_pair(file.modified),
            device_and_inode: [file.device as u32, file.inode as u32],
            owners: [file.uid, file.gid],
            size: file.size as u32,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub version: Version,
    /// All zero if the file has to be read.
    pub stamp: Stamp,
    is_assumed_unchanged: bool,
    more_flags: u16,
}

impl Entry {
    pub fn new(version: Version, stamp: Stamp) -> Self {
        Self {
            version,
            stamp,
            is_assumed_unchanged: false,
            more_flags: 0,
        }
    }

    /// `written` is when the index was.
    fn from_raw(raw: &RawEntry, written: [u32; 2]) -> Self {
        let [c0, c1, m0, m1, device, inode, mode, uid, gid, size] = raw.numbers;
        let stamp = Stamp {
            changed: [c0, c1],
            modified: [m0, m1],
            device_and_inode: [device, inode],
            owners: [uid, gid],
            size,
        };
        Self {
            version: Version {
                mode: mode::canonical(mode),
                id: raw.hash.try_into().map_or(Id::NONE, Id),
            },
            // A file that is as new as the index may have changed again within the same tick of the clock.
            stamp: if stamp.modified < written {
                stamp
            } else {
                Stamp::default()
            },
            is_assumed_unchanged: raw.flags & ASSUMED_UNCHANGED != 0,
            more_flags: raw.more_flags,
        }
    }

    /// What `git add -N` leaves.
    pub fn intended(mode: u32) -> Self {
        let version = Version {
            mode,
            id: Id::EMPTY_BLOB,
        };
        Self {
            more_flags: ONLY_INTENDED,
            ..Self::new(version, Stamp::default())
        }
    }

    pub fn is_only_intended(&self) -> bool {
        self.more_flags & ONLY_INTENDED != 0
    }

    /// Whether the user has asked git not to look at the file.
    pub fn is_unwatched(&self) -> bool {
        self.is_assumed_unchanged || self.more_flags & SKIPS_WORK_TREE != 0
    }

    /// Owners and inode numbers are not compared, as a mount shows others than the disk has.
    pub fn is_stamp_of(&self, file: &Metadata) -> bool {
        let (own, other) = (&self.stamp, Stamp::from(file));
        own.modified != [0, 0]
            && (own.modified, own.changed, own.size) == (other.modified, other.changed, other.size)
    }

    fn write(&self, path: &[u8], stage: usize, out: &mut Vec<u8>) {
        let (
            start,
            Stamp {
                changed,
                modified,
                device_and_inode,
                owners,
                size,
            },
        ) = (out.len(), self.stamp);
        let numbers = [
            &changed[..],
            &modified,
            &device_and_inode,
            &[self.version.mode],
            &owners,
            &[size],
        ]
        .concat();
        out.extend(numbers.into_iter().flat_map(u32::to_be_bytes));
        let mut flags = (stage as u16) << STAGE_SHIFT | path.len().min(LENGTH_BITS) as u16;
        flags |= if self.is_assumed_unchanged {
            ASSUMED_UNCHANGED
        } else {
            0
        };
        flags |= if self.more_flags != 0 {
            HAS_MORE_FLAGS
        } else {
            0
        };
        put!(out, self.version.id.0.as_slice(), flags.to_be_bytes());
        if self.more_flags != 0 {
            put!(out, self.more_flags.to_be_bytes());
        }
        put!(out, path);
        out.resize(start + (out.len() - start + 1).next_multiple_of(8), 0);
    }
}

/// The base, ours and theirs.
pub type Stages = [Option<Version>; 3];

#[derive(Default)]
pub struct Index {
    pub entries: BTreeMap<Vec<u8>, Entry>,
    pub conflicts: BTreeMap<Vec<u8>, Stages>,
    lock: Option<Lock>,
    is_on_disk: bool,
    cached_tree: Option<Id>,
    /// Whether an entry has been changed. New stamps alone are not worth writing.
    is_changed: bool,
}

fn below<'a, T>(
    map: &'a BTreeMap<Vec<u8>, T>,
    folder: &[u8],
) -> impl Iterator<Item = &'a Vec<u8>> + use<'a, T> {
    // `0` follows `/`.
    map.range(joined!(folder, "/")..joined!(folder, "0"))
        .map(|(path, _)| path)
}

/// The top of git's cache of trees: an empty name, two counts, and a name if the first of those is the index's own.
fn cached_tree(data: &[u8], entries: usize) -> Option<Id> {
    let (counts, rest) = data.strip_prefix(b"\0")?.split_once_str("\n")?;
    let is_valid = number(counts.split_once_str(" ")?.0) == Some(entries);
    Some(Id((*rest.first_chunk::<20>()?).into())).filter(|_| is_valid)
}

impl Index {
    /// `written` is when the file was.
    fn parse(bytes: &[u8], written: [u32; 2]) -> Outcome<Self> {
        let (mut index, mut entries) = (Self::default(), Vec::new());
        let extensions = read_entries(bytes, HASH.len_in_bytes(), &mut |raw| {
            let entry = Entry::from_raw(&raw, written);
            match usize::from(raw.flags >> STAGE_SHIFT & 3).checked_sub(1) {
                Some(stage) => {
                    index.conflicts.entry(raw.path.into()).or_default()[stage] = Some(entry.version)
                }
                None => entries.push((raw.path.to_vec(), entry)),
            }
        });
        let Some(extensions) = extensions else {
            fatal!("index file corrupt")
        };
        for (name, data) in extensions {
            match name {
                b"TREE" => index.cached_tree = cached_tree(data, entries.len()),
                // Those with a capital are only caches.
                [b'A'..=b'Z', ..] => {}
                b"link" => unsupported!("a split index"),
                _ => unsupported!("the index extension '{}'", show(name)),
            }
        }
        index.entries = entries.into_iter().collect();
        (index.entries.keys().chain(index.conflicts.keys()))
            .try_for_each(|path| require_safe(path))?;
        Ok(Self {
            is_on_disk: true,
            ..index
        })
    }

    pub async fn read(repo: &Repository) -> Outcome<Self> {
        let path = joined!(repo.own, "index");
        let written = repo
            .os
            .stat(&path)
            .map_or([0, 0], |file| time_pair(file.modified));
        match read_optional(&*repo.os, &path).await? {
            Some(bytes) => Self::parse(&bytes, written),
            None => Ok(Self::default()),
        }
    }

    /// The tree that it holds, if git has noted that and nothing has changed since.
    pub fn known_tree(&self) -> Option<Id> {
        self.cached_tree
            .filter(|_| !self.is_changed && self.conflicts.is_empty())
    }

    /// Keeps others from changing it until it is written or dropped.
    pub async fn edit(repo: &Repository) -> Outcome<Self> {
        let lock = Lock::take(&repo.os, joined!(repo.own, "index")).await?;
        Ok(Self {
            lock: Some(lock),
            ..Self::read(repo).await?
        })
    }

    pub async fn write(&mut self) -> Outcome {
        let Some(lock) = self
            .lock
            .take()
            .filter(|_| self.is_changed || !self.is_on_disk)
        else {
            return Ok(());
        };
        let all = self.staged_entries();
        let format: u32 = if all.iter().any(|(.., entry)| entry.more_flags != 0) {
            3
        } else {
            2
        };
        let mut bytes = joined!(
            "DIRC",
            format.to_be_bytes(),
            (all.len() as u32).to_be_bytes()
        );
        for (path, stage, entry) in all {
            entry.write(path, stage, &mut bytes);
        }
        let mut hasher = gix_hash::hasher(HASH);
        hasher.update(&bytes);
        let Ok(checksum) = hasher.try_finalize() else {
            fatal!("SHA-1 appears to be part of a collision attack")
        };
        put!(bytes, checksum.as_slice());
        lock.commit(&bytes).await
    }

    /// Every entry with its path and its stage, in order.
    pub fn staged_entries(&self) -> Vec<(&[u8], usize, Entry)> {
        let mut all: Vec<_> = self
            .entries
            .iter()
            .map(|(path, entry)| (&path[..], 0, *entry))
            .collect();
        for (path, stages) in &self.conflicts {
            let present = stages
                .iter()
                .zip(1..)
                .filter_map(|(version, stage)| Some(((*version)?, stage)));
            let at = all.partition_point(|(other, ..)| *other < &path[..]);
            all.splice(
                at..at,
                present.map(|(version, stage)| {
                    (&path[..], stage, Entry::new(version, Stamp::default()))
                }),
            );
        }
        all
    }

    pub fn version(&self, path: &[u8]) -> Option<Version> {
        self.entries.get(path).map(|entry| entry.version)
    }

    pub fn has(&self, path: &[u8]) -> bool {
        self.entries.contains_key(path) || self.conflicts.contains_key(path)
    }

    /// In order.
    pub fn paths(&self) -> Vec<Vec<u8>> {
        let mut paths: Vec<_> = self
            .staged_entries()
            .into_iter()
            .map(|(path, ..)| path.to_vec())
            .collect();
        paths.dedup();
        paths
    }

    pub fn paths_below<'a>(&'a self, folder: &[u8]) -> impl Iterator<Item = &'a Vec<u8>> + use<'a> {
        below(&self.entries, folder).chain(below(&self.conflicts, folder))
    }

    /// What a commit would hold, leaving out the files in conflict.
    pub fn files(&self) -> Files {
        let added = self
            .entries
            .iter()
            .filter(|(_, entry)| !entry.is_only_intended());
        added
            .map(|(path, entry)| (path.clone(), entry.version))
            .collect()
    }

    pub fn remove(&mut self, path: &[u8]) {
        self.is_changed |=
            self.entries.remove(path).is_some() | self.conflicts.remove(path).is_some();
    }

    /// The paths that cannot stay if `path` is to be a file.
    pub fn in_the_way_of(&self, path: &[u8]) -> Vec<Vec<u8>> {
        let above = folders_of(path)
            .filter(|folder| self.has(folder))
            .map(<[u8]>::to_vec);
        above.chain(self.paths_below(path).cloned()).collect()
    }

    pub fn insert(&mut self, path: &[u8], entry: Entry) -> Outcome {
        require_safe(path)?;
        for other in self.in_the_way_of(path) {
            self.remove(&other);
        }
        self.conflicts.remove(path);
        let old = self.entries.insert(path.into(), entry);
        self.is_changed |= old
            .is_none_or(|old| (old.version, old.more_flags) != (entry.version, entry.more_flags));
        Ok(())
    }

    /// Changes the entry alone, whatever the file holds.
    pub fn set(&mut self, path: &[u8], version: Option<Version>) -> Outcome {
        match (version, self.entries.get(path)) {
            (None, _) => self.remove(path),
            (Some(version), Some(old)) if old.version == version && !old.is_only_intended() => {}
            (Some(version), _) => self.insert(path, Entry::new(version, Stamp::default()))?,
        }
        Ok(())
    }

    pub fn set_conflict(&mut self, path: &[u8], stages: Stages) {
        self.entries.remove(path);
        self.conflicts.insert(path.into(), stages);
        self.is_changed = true;
    }
}
