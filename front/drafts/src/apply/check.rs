//! Whether the disk is still what one side of a set of changes says.

use super::Deadline;
use crate::change::{BEFORE, Change, Changes};
use crate::disk::{Found, Tree};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::log::Log;
use crate::repository::{is_refreshed_index, object_name, split};
use std::collections::{BTreeMap, BTreeSet};

/// What was found at each path of a set of changes, all of it as expected.
pub struct Checked(BTreeMap<Key, Option<Found>>);

/// A directory or an object of Git's that both the draft and somebody else have made is no conflict. It stays as it is.
pub fn accept_existing(tree: &Tree, changes: &mut Changes) -> Result<()> {
    for (key, change) in changes.iter_mut() {
        let is_object = || split(key).is_some_and(|(_, inside)| object_name(inside).is_some());
        let kind = match (&change.before, &change.after) {
            (None, Some(new)) if new.is_directory() || is_object() => new.kind,
            _ => continue,
        };
        if let Some(found) = tree.look(key)?.filter(|found| found.state.kind == kind) {
            (change.before, change.after) = (Some(found.state.clone()), Some(found.state));
        }
    }
    Ok(())
}

struct Checker<'a> {
    log: &'a Log,
    tree: &'a Tree,
    changes: &'a Changes,
    side: usize,
    conflicts: BTreeSet<Key>,
    /// The last directory that was seen to be there.
    known_parent: Option<Key>,
}

impl Checker<'_> {
    fn check(&mut self, key: &Key, change: &Change) -> Result<Option<Found>> {
        let found = self.tree.look(key)?;
        let is_expected = match (change.side(self.side), &found) {
            (Some(state), Some(found)) => {
                let is_same = state.mode == found.state.mode
                    && self.tree.has_contents(key, &found.state, state)?;
                is_same || is_refreshed_index(self.log, self.tree, key, state, &found.state)
            }
            (state, found) => state.is_none() && found.is_none(),
        };
        if !is_expected {
            self.conflicts.insert(key.clone());
        } else if change.is_directory(self.side) && !change.keeps_directory() {
            // The directory goes, and must take nothing along that the draft does not know.
            let entries = self.tree.with(key, |name| name.entries())?;
            let inside = entries.iter().map(|entry| key.child(entry.text()));
            self.conflicts
                .extend(inside.filter(|inner| !self.changes.contains_key(inner)));
        }
        let parent = key
            .parent()
            .filter(|parent| !self.changes.contains_key(parent));
        if let Some(parent) =
            parent.filter(|parent| found.is_none() && self.known_parent.as_ref() != Some(parent))
        {
            if self
                .tree
                .look(&parent)?
                .is_some_and(|found| found.state.is_directory())
            {
                self.known_parent = Some(parent);
            } else {
                self.conflicts.insert(parent);
            }
        }
        Ok(found)
    }
}

fn check_all(
    log: &Log,
    tree: &Tree,
    changes: &Changes,
    side: usize,
    deadline: Deadline,
) -> Result<(Checked, BTreeSet<Key>)> {
    let mut checker = Checker {
        log,
        tree,
        changes,
        side,
        conflicts: BTreeSet::new(),
        known_parent: None,
    };
    let check = |(key, change): (&Key, &Change)| {
        deadline()?;
        Ok((key.clone(), checker.check(key, change)?))
    };
    let found = changes.iter().map(check).collect::<Result<_>>()?;
    Ok((Checked(found), checker.conflicts))
}

/// The paths that would stand in the way of applying `changes`.
pub fn conflicts(
    log: &Log,
    tree: &Tree,
    changes: &Changes,
    deadline: Deadline,
) -> Result<BTreeSet<Key>> {
    let mut changes = changes.clone();
    accept_existing(tree, &mut changes)?;
    Ok(check_all(log, tree, &changes, BEFORE, deadline)?.1)
}

pub fn refuse<'a>(tree: &Tree, conflicts: impl IntoIterator<Item = &'a Key>) -> Result<()> {
    let paths: Vec<_> = conflicts.into_iter().map(|key| tree.real(key)).collect();
    if paths.is_empty() {
        Ok(())
    } else {
        Err(Error::Conflict(paths))
    }
}

impl Checked {
    pub fn new(
        log: &Log,
        tree: &Tree,
        changes: &Changes,
        side: usize,
        deadline: Deadline,
    ) -> Result<Self> {
        let (checked, conflicts) = check_all(log, tree, changes, side, deadline)?;
        refuse(tree, &conflicts).map(|()| checked)
    }

    pub fn found(&self, key: &Key) -> Option<&Found> {
        self.0.get(key)?.as_ref()
    }

    /// Fails if a file has been written to or replaced since it was checked.
    pub fn confirm(&self, tree: &Tree) -> Result<()> {
        let stamp = |Found { state, .. }: &Found| {
            (
                state.inode,
                (!state.is_directory()).then_some((state.size, state.modified)),
            )
        };
        let mut moved_on = Vec::new();
        tree.forget_folders();
        for (key, earlier) in &self.0 {
            if tree.look(key)?.as_ref().map(stamp) != earlier.as_ref().map(stamp) {
                moved_on.push(key);
            }
        }
        refuse(tree, moved_on)
    }
}
