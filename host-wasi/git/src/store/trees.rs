//! Reads, builds and compares trees.

use super::object::{HASH, encoded};
use crate::diff::Change;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use gix_object::tree::{EntryMode, EntryRef};
use gix_object::{Tree, TreeRefIter};
use std::collections::BTreeMap;

/// Every file of a tree, by its whole path.
pub type Files = BTreeMap<Vec<u8>, Version>;

const LONGEST_PATH: usize = 4096;

fn named_version(entry: EntryRef) -> Option<(Vec<u8>, Version)> {
    let (name, id) = (entry.filename, Id(entry.oid.into()));
    let mode = mode::canonical(entry.mode.value().into());
    let slash = if mode == mode::FOLDER { "/" } else { "" };
    (!name.is_empty() && !name.contains(&b'/'))
        .then(|| (joined!(name, slash), Version { mode, id }))
}

/// A tree that is being built.
#[derive(Default)]
struct OpenTree<'a> {
    /// With a final slash, unless it is the top.
    path: &'a [u8],
    tree: Tree,
}

impl OpenTree<'_> {
    fn add(&mut self, path: &[u8], Version { mode, id }: Version) -> Outcome {
        let Ok(mode) = EntryMode::try_from(mode) else {
            fatal!("invalid mode {mode:o} for '{}'", show(path))
        };
        self.tree.entries.push(gix_object::tree::Entry {
            mode,
            filename: path[self.path.len()..].into(),
            oid: id.0,
        });
        Ok(())
    }
}

impl Repository {
    /// A folder's name ends in a slash, which puts the entries in the order of their bytes.
    pub async fn tree_entries(&self, id: Id) -> Outcome<Vec<(Vec<u8>, Version)>> {
        let data = self.objects.read_as(Kind::Tree, id).await?;
        let entries = TreeRefIter::from_bytes(&data, HASH).map(|entry| named_version(entry.ok()?));
        match entries.collect() {
            Some(entries) => Ok(entries),
            None => fatal!("tree {id} is corrupt"),
        }
    }

    pub async fn find_in_tree(&self, tree: Id, path: &[u8]) -> Outcome<Option<Version>> {
        let mut found = Version {
            mode: mode::FOLDER,
            id: tree,
        };
        for wanted in path.split_str("/").filter(|name| !name.is_empty()) {
            if found.mode != mode::FOLDER {
                return Ok(None);
            }
            let entries = self.tree_entries(found.id).await?;
            match entries
                .iter()
                .find(|(name, _)| name.strip_suffix(b"/").unwrap_or(name) == wanted)
            {
                Some((_, version)) => found = *version,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// The files that differ, in order. Folders that are the same are not read.
    pub async fn compare_trees(
        &self,
        old: Id,
        new: Id,
        pathspec: &Pathspec,
    ) -> Outcome<Vec<Change>> {
        let root = |id| {
            Some(Version {
                mode: mode::FOLDER,
                id,
            })
        };
        let (mut changes, mut waiting) = (Vec::new(), vec![(Vec::new(), [root(old), root(new)])]);
        while let Some((path, sides)) = waiting.pop() {
            if !matches!(path[..], [] | [.., b'/']) {
                if pathspec.matches(&path) {
                    changes.push(Change::new(path, sides[0], sides[1]));
                }
                continue;
            } else if sides[0] == sides[1] || !pathspec.may_match_in(&path) {
                continue;
            } else if path.len() > LONGEST_PATH {
                fatal!("exceeded maximum allowed tree depth");
            }
            let mut members: BTreeMap<Vec<u8>, [Option<Version>; 2]> = BTreeMap::new();
            for (side, folder) in sides.into_iter().enumerate() {
                let Some(folder) = folder else { continue };
                for (name, version) in self.tree_entries(folder.id).await? {
                    members.entry(name).or_default()[side] = Some(version);
                }
            }
            let different = members
                .into_iter()
                .rev()
                .filter(|(_, [old, new])| old != new);
            waiting.extend(different.map(|(name, sides)| (joined!(path, name), sides)));
        }
        Ok(changes)
    }

    pub async fn files_of(&self, tree: Id, pathspec: &Pathspec) -> Outcome<Files> {
        let added = self.compare_trees(Id::EMPTY_TREE, tree, pathspec).await?;
        Ok(added
            .into_iter()
            .filter_map(|change| Some((change.path, change.new?)))
            .collect())
    }

    /// Makes the trees that hold `files`, in memory. The last is the top.
    fn build_trees(&self, files: &Files) -> Outcome<Vec<Id>> {
        let (mut open, mut current, mut built) =
            (Vec::<OpenTree>::new(), OpenTree::default(), Vec::new());
        // The last, empty path closes every folder.
        for (path, version) in files
            .iter()
            .map(|(path, version)| (&path[..], Some(*version)))
            .chain([(&b""[..], None)])
        {
            while !path.starts_with(current.path)
                && let Some(parent) = open.pop()
            {
                let closed = std::mem::replace(&mut current, parent);
                let id = self.objects.imagine(Kind::Tree, encoded(&closed.tree)?)?;
                current.add(
                    &closed.path[..closed.path.len() - 1],
                    Version {
                        mode: mode::FOLDER,
                        id,
                    },
                )?;
                built.push(id);
            }
            while let Some(slash) = path[current.path.len()..].find_byte(b'/') {
                let inner = OpenTree {
                    path: &path[..=current.path.len() + slash],
                    tree: Tree::empty(),
                };
                open.push(std::mem::replace(&mut current, inner));
            }
            if let Some(version) = version {
                current.add(path, version)?;
            }
        }
        built.push(self.objects.imagine(Kind::Tree, encoded(&current.tree)?)?);
        Ok(built)
    }

    /// A tree that can be read and compared, and is not stored.
    pub fn imagine_tree(&self, files: &Files) -> Outcome<Id> {
        Ok(self.build_trees(files)?.pop().unwrap_or_default())
    }

    pub async fn write_tree(&self, files: &Files) -> Outcome<Id> {
        let mut top = Id::NONE;
        for id in self.build_trees(files)? {
            self.objects.store(id).await?;
            top = id;
        }
        Ok(top)
    }
}
