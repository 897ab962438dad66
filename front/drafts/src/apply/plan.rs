//! The steps between the two sides of a set of changes. The order of fields is part of the format.

use crate::change::State;
use crate::key::Key;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// An index into [`Plan::temporaries`].
pub type Slot = usize;

/// Every pair is indexed by the side: before, then after.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Part of every temporary name, and of the name of the folder that keeps the old files.
    pub id: u64,
    pub temporaries: Vec<Temporary>,
    /// What has to leave a side's tree or join it, each directory before what is in it.
    pub moves: [Vec<(Key, Slot)>; 2],
    pub rewrites: Vec<Rewrite>,
    pub modes: Vec<Modes>,
}

/// A name in a directory that stays where it is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Temporary {
    pub key: Key,
    /// The one side on which its file exists. A file that moves is on both.
    pub side: Option<usize>,
    /// What the draft puts there, if it is new.
    pub contents: Option<State>,
}

/// A file that gets other contents.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rewrite {
    pub paths: [Key; 2],
    pub slots: [Slot; 2],
    /// It has other names or another owner, which only writing into it keeps. Otherwise a new file takes its place.
    pub in_place: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Modes {
    pub sides: [Option<(Key, u32)>; 2],
    /// The bits that its owner needs for the other steps, and has until they are done.
    pub opening: u32,
}

impl Plan {
    pub fn temporary(&self, slot: Slot) -> &Key {
        &self.temporaries[slot].key
    }

    /// The temporary names of the files that exist on `side` alone.
    pub fn slots_of(&self, side: usize) -> impl Iterator<Item = (Slot, &Key)> {
        let own = self
            .temporaries
            .iter()
            .enumerate()
            .filter(move |(_, temporary)| temporary.side == Some(side));
        own.map(|(slot, temporary)| (slot, &temporary.key))
    }

    /// What the steps on `side` write to.
    pub fn written(&self, side: usize) -> BTreeSet<Key> {
        let temporaries = self.temporaries.iter().map(|temporary| &temporary.key);
        let rewritten = self.rewrites.iter().map(|rewrite| &rewrite.paths[side]);
        let named = self.moves[side]
            .iter()
            .map(|(key, _)| key)
            .chain(temporaries.clone())
            .chain(rewritten.clone());
        let with_modes = self
            .modes
            .iter()
            .filter_map(|modes| Some(&modes.sides[side].as_ref()?.0));
        named
            .filter_map(Key::parent)
            .chain(temporaries.chain(rewritten).chain(with_modes).cloned())
            .collect()
    }
}
