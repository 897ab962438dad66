//! What the draft held before each recent request changed it, so that the request can be taken back.

use crate::change::{Change, Changes, Verified};
use crate::disk::Span;
use crate::error::Result;
use crate::key::Key;
use crate::log::{Log, Record};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::SystemTime;

const MOST_ROUNDS: usize = 50;

/// For each path, the change that it had, and the log file in which that has its contents.
type Round = BTreeMap<Key, Option<(Change, Rc<File>)>>;

#[derive(Default)]
pub struct Rounds {
    present: Round,
    /// The oldest first.
    past: VecDeque<Round>,
    /// The latest log file, with its inode number.
    file: Option<(u64, Rc<File>)>,
}

impl Rounds {
    /// Call before the changes of `keys` are replaced.
    pub fn remember<'a>(&mut self, log: &Log, keys: impl Iterator<Item = &'a Key>) -> Result<()> {
        let inode = log.metadata()?.ino();
        let file = match &self.file {
            Some((known, file)) if *known == inode => file,
            _ => &self.file.insert((inode, Rc::new(log.hold()?))).1,
        };
        for key in keys {
            let earlier = || Some((log.ledger.pending.get(key)?.clone(), file.clone()));
            self.present.entry(key.clone()).or_insert_with(earlier);
        }
        Ok(())
    }

    /// Returns what the round has changed.
    pub fn end(&mut self, pending: &Changes) -> Changes {
        let (mut round, mut changes) = (std::mem::take(&mut self.present), Changes::new());
        for (key, earlier) in &round {
            let change = match (earlier, pending.get(key)) {
                (Some((earlier, _)), later) => Change {
                    before: earlier.after.clone(),
                    after: later.map_or(&earlier.before, |later| &later.after).clone(),
                    ..earlier.clone()
                },
                (None, Some(later)) => later.clone(),
                (None, None) => continue,
            };
            changes.extend((!change.is_void()).then(|| (key.clone(), change)));
        }
        round.retain(|key, _| changes.contains_key(key));
        self.past.extend((!round.is_empty()).then_some(round));
        self.past
            .drain(..self.past.len().saturating_sub(MOST_ROUNDS));
        changes
    }

    pub fn count(&self) -> usize {
        self.past.len()
    }

    pub fn forget(&mut self) {
        *self = Self::default();
    }

    /// Puts the draft back as it was before the last finished round, at the paths that are returned.
    pub fn take_back(&mut self, log: &mut Log) -> Result<BTreeSet<Key>> {
        let mut edits = Vec::new();
        for (key, earlier) in self.past.back().into_iter().flatten() {
            let Some((mut change, file)) = earlier.clone() else {
                edits.push((key.clone(), None));
                continue;
            };
            for state in change.before.iter_mut().chain(&mut change.after) {
                if let Some(offset) = state.stored {
                    let mut contents = Verified::new(
                        Span {
                            file: &file,
                            offset,
                        },
                        state,
                    );
                    state.stored = Some(log.store(state.size, &mut contents)?.1);
                }
            }
            edits.push((key.clone(), Some(change)));
        }
        let at = SystemTime::now().into();
        log.append(Record::Edits { at, edits })?;
        let keys: BTreeSet<Key> = self
            .past
            .pop_back()
            .unwrap_or_default()
            .into_keys()
            .collect();
        self.present.retain(|key, _| !keys.contains(key));
        Ok(keys)
    }
}
