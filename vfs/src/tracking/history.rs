//! What each recent round of changes replaced, so that it can be taken back.

use super::list::{Changed, Differences};
use super::{Listing, Spot};
use crate::nodes::{Body, Directory, Id, Node};
use crate::resolve::Place;
use crate::{Fs, Kind, Result};
use std::collections::{BTreeMap, VecDeque};

const MOST_ROUNDS: usize = 50;

/// What was at each path before a round first touched it.
#[derive(Clone, Default)]
struct Round {
    replaced: BTreeMap<Spot, Option<Box<Earlier>>>,
    /// The bytes that only this keeps in memory.
    bytes: u64,
}

#[derive(Clone)]
struct Earlier {
    /// A directory is without its entries.
    node: Node,
    inode: u64,
}

#[derive(Clone, Default)]
pub(super) struct History {
    present: Round,
    /// The oldest first.
    past: VecDeque<Round>,
}

impl Fs {
    pub(super) fn remember(&mut self, spot: &Spot, id: Option<Id>) {
        if self.tracker.history.present.replaced.contains_key(spot) {
            return;
        }
        let earlier = id.map(|id| {
            let node = &self.nodes[id];
            let body = match &node.body {
                Body::Directory(_) => Body::Directory(Directory::default()),
                other => other.clone(),
            };
            Box::new(Earlier {
                node: Node { body, ..*node },
                inode: self.inode_of(id),
            })
        });
        self.tracker
            .history
            .present
            .replaced
            .insert(spot.clone(), earlier);
    }

    /// Ends a round of changes to the tracked mounts, and lists what it changed. The oldest rounds are forgotten once
    /// there are 50, or once they hold half as many bytes as the quota allows.
    pub fn end_round(&mut self, most_listed: usize) -> Listing {
        self.compare_stale();
        let mut round = std::mem::take(&mut self.tracker.history.present);
        let mut differences = Differences::default();
        for (spot, earlier) in &round.replaced {
            let (earlier, present) = (
                earlier.as_ref().map(|earlier| &earlier.node),
                self.present_at(spot).unwrap_or(Place::Absent),
            );
            if self.has_changed(spot, earlier, &present) {
                let before = earlier.map(|node| node.kind() == Kind::Directory);
                let after = self
                    .summary(&present)
                    .ok()
                    .map(|found| found.kind == Kind::Directory);
                differences.set(spot.clone(), Some(Changed::between(before, after)));
            }
            if let Some(Node {
                body: Body::File(data),
                ..
            }) = earlier
            {
                round.bytes += data.unshared_bytes();
            }
        }
        if !differences.all.is_empty() {
            // A file that was only touched, or made and removed again, has nothing to take back.
            round
                .replaced
                .retain(|spot, _| differences.all.contains_key(spot));
            let (past, room) = (&mut self.tracker.history.past, self.nodes.quota.bytes / 2);
            past.push_back(round);
            while past.len() > MOST_ROUNDS
                || past.iter().skip(1).map(|round| round.bytes).sum::<u64>() > room
            {
                past.pop_front();
            }
        }
        self.listing(&differences, most_listed)
    }

    fn has_changed(&self, spot: &Spot, earlier: Option<&Node>, present: &Place) -> bool {
        let (Some(earlier), Place::Node(id)) = (earlier, present) else {
            return earlier.is_some() == matches!(present, Place::Absent);
        };
        let present = &self.nodes[*id];
        if (earlier.kind(), earlier.mode) != (present.kind(), present.mode) {
            return true;
        }
        match (&earlier.body, &present.body) {
            (Body::File(old), Body::File(new)) => !old.has_same(new),
            (Body::Symlink(old), Body::Symlink(new))
            | (Body::Unloaded(old), Body::Unloaded(new)) => old != new,
            (Body::Unloaded(_), _) => self.tracker.differences.all.contains_key(spot),
            (Body::File(_), _) => true,
            _ => false,
        }
    }

    /// How many rounds [`Fs::take_back_round`] can take back.
    pub fn past_rounds(&self) -> usize {
        self.tracker.history.past.len()
    }

    /// Takes back the last finished round that changed anything. That is not itself a change to take back.
    pub fn take_back_round(&mut self) -> Result<()> {
        self.compare_stale();
        let Some(round) = self.tracker.history.past.pop_back() else {
            return Ok(());
        };
        round.replaced.into_iter().try_for_each(|(spot, earlier)| {
            self.tracker.history.present.replaced.remove(&spot);
            self.mark(spot.clone());
            match earlier {
                Some(earlier) => self.place_node(&spot, earlier.node, earlier.inode),
                None => self.clear_spot(&spot),
            }
        })
    }
}
