//! The list of paths at which the tracked mounts differ from their backends.

use super::Spot;
use crate::{Fs, Result, Version, join};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Absolute.
    pub path: Vec<u8>,
    pub state: State,
}

/// The first differences, in the order of their paths, and how many more there are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub first: Vec<Difference>,
    pub omitted: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Changed {
    state: State,
    /// It is a directory that came or went, which anything listed inside it implies.
    can_be_implied: bool,
}

impl Changed {
    /// Each side says whether it is a directory, if it exists. The two are known to differ.
    pub fn between(before: Option<bool>, after: Option<bool>) -> Self {
        match (before, after) {
            (Some(_), Some(_)) => Self {
                state: State::Modified,
                can_be_implied: false,
            },
            (Some(is_directory), None) => Self {
                state: State::Deleted,
                can_be_implied: is_directory,
            },
            (None, _) => Self {
                state: State::Added,
                can_be_implied: after == Some(true),
            },
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Differences {
    pub all: BTreeMap<Spot, Changed>,
    /// Those that no other implies.
    listed: BTreeMap<Spot, State>,
}

impl Differences {
    pub fn set(&mut self, spot: Spot, changed: Option<Changed>) {
        match changed {
            Some(changed) => self.all.insert(spot.clone(), changed),
            None => self.all.remove(&spot),
        };
        if let Some((parent, _)) = spot.parent_and_name() {
            self.relist(parent);
        }
        self.relist(spot);
    }

    fn relist(&mut self, spot: Spot) {
        let is_implied =
            |changed: &Changed| changed.can_be_implied && spot.below(&self.all).next().is_some();
        match self.all.get(&spot).filter(|changed| !is_implied(changed)) {
            Some(changed) => self.listed.insert(spot, changed.state),
            None => self.listed.remove(&spot),
        };
    }
}

impl Fs {
    /// How the tracked mounts differ from their backends, each path as of when it was last touched. A directory that
    /// was added or deleted is listed only if nothing in it is.
    pub fn differences(&mut self, most: usize) -> Listing {
        self.compare_stale();
        self.listing(&self.tracker.differences, most)
    }

    pub(super) fn listing(&self, differences: &Differences, most: usize) -> Listing {
        let absolute = |Spot { device, path }: &Spot| match self.point_of(*device) {
            point if path.is_empty() => point.to_vec(),
            point => join(point, path),
        };
        let listed = differences.listed.iter().take(most);
        let first = listed
            .map(|(spot, &state)| Difference {
                path: absolute(spot),
                state,
            })
            .collect();
        Listing {
            first,
            omitted: differences.listed.len().saturating_sub(most),
        }
    }

    pub(super) fn compare_stale(&mut self) {
        self.tracker.marked = None;
        for spot in std::mem::take(&mut self.tracker.stale) {
            // It was touched, and the backend cannot say that it is the same.
            let changed = self
                .compare(&spot)
                .unwrap_or(Some(Changed::between(Some(false), Some(false))));
            self.tracker.differences.set(spot, changed);
        }
    }

    fn compare(&self, spot: &Spot) -> Result<Option<Changed>> {
        let before = self.version(self.mounted_at_spot(spot)?)?;
        let after = self.version(self.present_at(spot)?)?;
        let differs = !self.is_same(&spot.path, before.as_ref(), after.as_ref())?;
        let [before, after] = [before, after].map(|side| side.as_ref().map(Version::is_directory));
        Ok(differs.then(|| Changed::between(before, after)))
    }
}
