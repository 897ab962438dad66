//! Follows the changes to copy-on-write mounts as they are made, so that asking about them costs in proportion to what
//! was touched since the last time.

mod history;
mod list;
mod transfer;

pub use list::{Difference, Listing, State};
pub use transfer::{Contents, Entity, Touched};

use crate::nodes::{Id, Slot};
use crate::resolve::Place;
use crate::{Error, Fs, Kind, Result, join};
use history::History;
use list::Differences;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

/// A path from the top of a tracked mount.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spot {
    device: u16,
    path: Vec<u8>,
}

impl Spot {
    fn top(device: u16) -> Self {
        Self {
            device,
            path: Vec::new(),
        }
    }

    fn child(&self, name: &[u8]) -> Self {
        Self {
            device: self.device,
            path: join(&self.path, name),
        }
    }

    fn parent_and_name(&self) -> Option<(Self, &[u8])> {
        let name = self.names().next_back()?;
        let end = (self.path.len() - name.len()).saturating_sub(1);
        Some((
            Self {
                device: self.device,
                path: self.path[..end].to_vec(),
            },
            name,
        ))
    }

    fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.path
            .split(|&byte| byte == b'/')
            .filter(|name| !name.is_empty())
    }

    /// The entries of `map` that lie inside this directory.
    fn below<'a, T>(
        &self,
        map: &'a BTreeMap<Self, T>,
    ) -> impl Iterator<Item = (&'a Self, &'a T)> + use<'a, T> {
        let prefix = self.child(b"");
        let after = map.range((Bound::Excluded(&prefix), Bound::Unbounded));
        after.take_while(move |(spot, _)| {
            spot.device == prefix.device && spot.path.starts_with(&prefix.path)
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Tracker {
    devices: Vec<u16>,
    /// Where each node of a tracked mount is. Hard links give it several places.
    spots: BTreeMap<Id, BTreeSet<Spot>>,
    /// A node whose every spot is marked already, which spares a run of writes the look-ups.
    marked: Option<Id>,
    /// Touched since `differences` was brought up to date.
    stale: BTreeSet<Spot>,
    differences: Differences,
    /// For each mount whose changes are being taken, what was touched since they last were.
    untaken: BTreeMap<u16, BTreeSet<Vec<u8>>>,
    history: History,
}

impl Fs {
    /// Starts to follow the copy-on-write mount at `point`, with the changes that it has already.
    pub fn track(&mut self, point: &[u8]) -> Result<()> {
        let device = self.overlay_at(point)?;
        self.tracker.devices.push(device);
        for (spot, id) in self.subtree(Spot::top(device), self.overlay_root(device)?) {
            self.tracker.spots.entry(id).or_default().insert(spot);
        }
        let changed = self.changes(point)?.into_iter().map(|change| Spot {
            device,
            path: change.path,
        });
        self.tracker.stale.extend(changed);
        Ok(())
    }

    /// Where the tracked mounts are.
    pub fn tracked_points(&self) -> impl Iterator<Item = &[u8]> {
        self.tracker
            .devices
            .iter()
            .map(|&device| self.point_of(device))
    }

    fn point_of(&self, device: u16) -> &[u8] {
        &self.mounts[usize::from(device) - 1].point
    }

    fn overlay_at(&self, point: &[u8]) -> Result<u16> {
        let point = self.real_path(point)?;
        let found = self
            .attached()
            .find(|(_, mount)| mount.point == point && mount.root.is_some());
        found.map(|(device, _)| device).ok_or(Error::Invalid)
    }

    fn overlay_root(&self, device: u16) -> Result<Id> {
        self.mounts[usize::from(device) - 1]
            .root
            .ok_or(Error::Invalid)
    }

    /// The nodes from `id` down, each before what is in it.
    fn subtree(&self, spot: Spot, id: Id) -> Vec<(Spot, Id)> {
        let (mut found, mut waiting) = (Vec::new(), vec![(spot, id)]);
        while let Some((spot, id)) = waiting.pop() {
            for (name, slot) in self.nodes[id]
                .directory()
                .into_iter()
                .flat_map(|directory| &directory.entries)
            {
                if let Slot::Node(child) = slot {
                    waiting.push((spot.child(name), *child));
                }
            }
            found.push((spot, id));
        }
        found
    }

    /// What is at `spot`, whatever the modes on the way, starting from `top`. No link is followed.
    fn walk_from(&self, top: Place, spot: &Spot) -> Result<Place> {
        let mut names = spot.names().peekable();
        let mut place = top;
        while let Some(name) = names.next() {
            if !self
                .summary(&place)
                .is_ok_and(|found| found.kind == Kind::Directory)
            {
                return Ok(Place::Absent);
            }
            place = self.child(&place, name, names.peek().is_some())?;
        }
        Ok(place)
    }

    fn present_at(&self, spot: &Spot) -> Result<Place> {
        self.walk_from(Place::Node(self.overlay_root(spot.device)?), spot)
    }

    fn mounted_at_spot(&self, spot: &Spot) -> Result<Place> {
        self.walk_from(
            self.look_lower(spot.device, Vec::new(), !spot.path.is_empty())?,
            spot,
        )
    }

    fn spot_in(&self, parent: Id, name: &[u8]) -> Option<Spot> {
        Some(self.tracker.spots.get(&parent)?.first()?.child(name))
    }

    fn mark(&mut self, spot: Spot) {
        if let Some(untaken) = self.tracker.untaken.get_mut(&spot.device) {
            untaken.insert(spot.path.clone());
        }
        self.tracker.stale.insert(spot);
    }

    fn forget_spot(&mut self, id: Id, spot: &Spot) {
        if let Some(spots) = self.tracker.spots.get_mut(&id)
            && spots.remove(spot)
            && spots.is_empty()
        {
            self.tracker.spots.remove(&id);
        }
    }

    /// A mounted file has become a node, which is no change yet.
    pub(crate) fn note_adopted(&mut self, parent: Id, name: &[u8], id: Id) {
        if let Some(spot) = self.spot_in(parent, name) {
            self.tracker.spots.entry(id).or_default().insert(spot);
        }
    }

    /// Call before a node's contents or attributes change.
    pub(crate) fn note_change(&mut self, id: Id) {
        if self.tracker.marked == Some(id) || self.nodes[id].device == 0 {
            return;
        }
        for spot in self.tracker.spots.get(&id).cloned().unwrap_or_default() {
            self.remember(&spot, Some(id));
            self.mark(spot);
        }
        self.tracker.marked = Some(id);
    }

    pub(crate) fn note_attached(&mut self, parent: Id, name: &[u8], id: Id) {
        let Some(spot) = self.spot_in(parent, name) else {
            return;
        };
        for (spot, id) in self.subtree(spot, id) {
            self.remember(&spot, None);
            self.tracker
                .spots
                .entry(id)
                .or_default()
                .insert(spot.clone());
            self.mark(spot);
        }
    }

    pub(crate) fn note_detached(&mut self, parent: Id, name: &[u8], id: Id) {
        let Some(spot) = self.spot_in(parent, name) else {
            return;
        };
        self.tracker.marked = None;
        for (spot, id) in self.subtree(spot, id) {
            self.remember(&spot, Some(id));
            self.forget_spot(id, &spot);
            self.mark(spot);
        }
    }
}
