//! Recognises what was moved. An overlay keeps no record of that, but a move keeps a file's size and time.

use crate::change::State;
use crate::key::Key;
use std::collections::{HashMap, VecDeque};
use tellin_machine::vfs::Time;

/// Files that were made together can be alike by the thousand, and they come in the same order on both sides.
const MOST_LOOKED_AT: usize = 64;
const MOST_READ: usize = 4;

#[derive(Default)]
pub struct Moves {
    /// The disk's paths that the session no longer has.
    gone: HashMap<(bool, u64, Time), VecDeque<Key>>,
    /// Where each file of the upper folder has come from, by its inode number.
    origins: HashMap<u64, Key>,
}

fn likeness(state: &State) -> (bool, u64, Time) {
    (state.is_directory(), state.size, state.modified)
}

impl Moves {
    pub fn note_gone(&mut self, key: &Key, state: &State) {
        self.gone
            .entry(likeness(state))
            .or_default()
            .push_back(key.clone());
    }

    pub fn could_be_moved(&self, state: &State) -> bool {
        self.gone.contains_key(&likeness(state))
    }

    /// The path that the file at `key` had on the disk. Only the caller can tell whether one `has_same_contents`.
    pub fn origin(
        &mut self,
        key: &Key,
        state: &State,
        has_same_contents: impl Fn(&Key) -> bool,
    ) -> Option<Key> {
        let candidates = self.gone.get_mut(&likeness(state))?;
        if let Some(known) = self.origins.get(&state.inode) {
            return has_same_contents(known).then(|| known.clone());
        }
        let mut likeliest = Vec::from_iter(0..candidates.len().min(MOST_LOOKED_AT));
        likeliest.sort_by_key(|&index| candidates[index].name() != key.name());
        let found = likeliest
            .into_iter()
            .take(MOST_READ)
            .find(|&index| has_same_contents(&candidates[index]))?;
        let origin = candidates.remove(found)?;
        self.origins.insert(state.inode, origin.clone());
        Some(origin)
    }
}
