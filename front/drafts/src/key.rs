//! How a draft names a path.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The number of one of the draft's folders, and a path from its top. A directory sorts before what is in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub root: usize,
    pub path: Vec<u8>,
}

impl Key {
    pub fn top(root: usize) -> Self {
        Self {
            root,
            path: Vec::new(),
        }
    }

    /// `None` unless `path` is made of plain names.
    pub fn checked(root: usize, path: Vec<u8>) -> Option<Self> {
        let is_plain = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
        (path.is_empty() || path.split(|&byte| byte == b'/').all(is_plain))
            .then_some(Self { root, path })
    }

    pub fn child(&self, name: &[u8]) -> Self {
        Self {
            root: self.root,
            path: tellin_machine::vfs::join(&self.path, name),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        let end = memchr::memrchr(b'/', &self.path).unwrap_or(0);
        (!self.path.is_empty()).then(|| Self {
            root: self.root,
            path: self.path[..end].to_vec(),
        })
    }

    /// The nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    pub fn name(&self) -> &[u8] {
        self.names().next_back().unwrap_or_default()
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
        self.path
            .split(|&byte| byte == b'/')
            .filter(|name| !name.is_empty())
    }

    /// Whether this is `folder` or lies inside it.
    pub fn is_within(&self, folder: &Self) -> bool {
        let is_boundary = |rest: &[u8]| folder.path.is_empty() || matches!(rest, [] | [b'/', ..]);
        self.root == folder.root
            && self
                .path
                .strip_prefix(&folder.path[..])
                .is_some_and(is_boundary)
    }

    /// Whether this is one of `folders` or lies inside one.
    pub fn is_among(&self, folders: &BTreeSet<Self>) -> bool {
        !folders.is_empty()
            && (folders.contains(self) || self.ancestors().any(|folder| folders.contains(&folder)))
    }

    /// The entries of `map` that lie inside this directory.
    pub fn below<'a, T>(
        &'a self,
        map: &'a BTreeMap<Self, T>,
    ) -> impl Iterator<Item = (&'a Self, &'a T)> {
        map.range(self.child(b"")..)
            .filter(move |(key, _)| *key != self)
            .take_while(move |(key, _)| key.is_within(self))
    }
}
