//! The records of a draft's log, and the state that they add up to. The order of variants and fields is part of the
//! format.

use crate::apply::Plan;
use crate::change::{Change, Changes, State};
use crate::key::Key;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;
use tellin_machine::vfs::Time;

/// What never changes about a draft.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    pub roots: Vec<Root>,
    /// Where the session was started.
    pub started_in: Vec<u8>,
    pub created: Time,
    pub umask: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Root {
    /// Absolute, and free of links.
    pub folder: Vec<u8>,
    /// Where the machine showed it.
    pub point: Vec<u8>,
}

impl About {
    pub fn folders(&self) -> Vec<PathBuf> {
        self.roots
            .iter()
            .map(|root| crate::disk::path_of(&root.folder).into())
            .collect()
    }
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    About(About),
    /// So many raw bytes follow.
    Contents {
        len: u64,
    },
    /// Replaces the state.
    Whole(Box<Ledger>),
    /// `None` drops a path's change.
    Edits {
        at: Time,
        edits: Vec<(Key, Option<Change>)>,
    },
    /// Whether the draft expires.
    Rehearsal(bool),
    Shown {
        at: Time,
        paths: Vec<Key>,
    },
    BeginApply(Box<Applied>),
    /// Of the last apply.
    BeginUndo,
    Phase(Phase),
    /// Nothing of the apply or undo is left to do, whether it took effect or was taken back.
    Finished,
    /// The oldest apply can no longer be undone.
    Expired,
    /// Replaces the list of what Git ignores and the session has written.
    Ignored(BTreeSet<Key>),
}

/// One apply, and all that its undo needs but the old files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Applied {
    pub at: Time,
    pub changes: Changes,
    pub plan: Plan,
}

/// How far an apply or an undo may have got. Each is on the disk before its first step is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// What is to come gets temporary names, and so does what is to go or to move.
    Gathering,
    /// What has a temporary name gets its place.
    Placing,
    /// It has taken effect, and only temporary names are left to clear away.
    Committed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Journal {
    pub applied: Applied,
    pub is_undo: bool,
    pub phase: Phase,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Review {
    pub at: Time,
    pub changed_since: BTreeSet<Key>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub pending: Changes,
    pub edited: Time,
    pub is_rehearsal: bool,
    /// Set from when the draft is shown until it is applied.
    pub review: Option<Review>,
    /// The oldest first.
    pub applied: Vec<Applied>,
    pub journal: Option<Journal>,
    /// How often the draft has changed the disk.
    pub commits: u64,
    /// Each is in the draft's layers, with all below it, and comes into `pending` only once it has been named.
    #[serde(skip)]
    pub ignored: BTreeSet<Key>,
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
            && self.applied.is_empty()
            && self.journal.is_none()
            && self.ignored.is_empty()
    }

    pub fn enter(&mut self, record: Record) {
        let begin = |applied, is_undo| Journal {
            applied,
            is_undo,
            phase: Phase::Gathering,
        };
        match record {
            Record::About(_) | Record::Contents { .. } => {}
            Record::Whole(ledger) => *self = *ledger,
            Record::Edits { at, edits } => {
                self.edited = at;
                edits
                    .into_iter()
                    .for_each(|(key, change)| self.edit(key, change));
            }
            Record::Rehearsal(is_rehearsal) => self.is_rehearsal = is_rehearsal,
            Record::Shown { at, paths } => {
                let mut changed_since = self
                    .review
                    .take()
                    .map(|review| review.changed_since)
                    .unwrap_or_default();
                changed_since.retain(|key| !paths.iter().any(|path| key.is_within(path)));
                self.review = Some(Review { at, changed_since });
            }
            Record::BeginApply(applied) => self.journal = Some(begin(*applied, false)),
            Record::BeginUndo => {
                self.journal = self
                    .applied
                    .last()
                    .map(|applied| begin(applied.clone(), true))
            }
            Record::Phase(phase) => self.enter_phase(phase),
            Record::Finished => self.journal = None,
            Record::Ignored(ignored) => {
                let is_stale = |key: &Key| key.is_among(&self.ignored) && !key.is_among(&ignored);
                self.pending.retain(|key, _| !is_stale(key));
                self.ignored = ignored;
            }
            Record::Expired => drop(self.applied.drain(..self.applied.len().min(1))),
        }
    }

    fn edit(&mut self, key: Key, change: Option<Change>) {
        let is_same = |old: &Change, new: &Change| {
            Change {
                before: old.after.clone(),
                ..new.clone()
            }
            .is_void()
        };
        let looks_same = self
            .pending
            .get(&key)
            .zip(change.as_ref())
            .is_some_and(|(old, new)| is_same(old, new));
        if let Some(review) = self.review.as_mut().filter(|_| !looks_same) {
            review.changed_since.insert(key.clone());
        }
        match change {
            Some(change) => self.pending.insert(key, change),
            None => self.pending.remove(&key),
        };
    }

    fn enter_phase(&mut self, phase: Phase) {
        let Some(journal) = &mut self.journal else {
            return;
        };
        journal.phase = phase;
        if phase != Phase::Committed {
            return;
        }
        self.commits += 1;
        if !journal.is_undo {
            self.pending
                .retain(|key, _| !journal.applied.changes.contains_key(key));
            self.applied.push(journal.applied.clone());
            self.review.take_if(|review| {
                !review
                    .changed_since
                    .iter()
                    .any(|key| self.pending.contains_key(key))
            });
            return;
        }
        // What was undone is pending again, beneath whatever the session has done since.
        for (key, undone) in self
            .applied
            .pop()
            .into_iter()
            .flat_map(|applied| applied.changes)
        {
            let change = match self.pending.remove(&key) {
                Some(later) => on_top_of(undone, later),
                None => undone,
            };
            self.pending
                .extend((!change.is_void()).then_some((key, change)));
        }
    }

    pub fn states_mut(&mut self) -> impl Iterator<Item = &mut State> {
        let all = self
            .applied
            .iter_mut()
            .map(|applied| &mut applied.changes)
            .chain([&mut self.pending]);
        all.flat_map(Changes::values_mut)
            .flat_map(|change| change.before.iter_mut().chain(&mut change.after))
    }
}

fn on_top_of(undone: Change, later: Change) -> Change {
    // A change of mode alone has left the contents on the disk, from where the undo has taken them.
    let after = match (later.keeps_contents(), undone.after, later.after) {
        (true, Some(applied), Some(present)) => Some(State {
            mode: present.mode,
            ..applied
        }),
        (.., after) => after,
    };
    Change {
        before: undone.before,
        after,
        has_base: undone.has_base,
        origin: later.origin.or(undone.origin),
        ..later
    }
}
