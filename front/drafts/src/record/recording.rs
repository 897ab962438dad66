//! Keeps a machine's overlays and a draft in step, in both directions.

use super::capture::{Capture, Pins};
use super::claim::Claim;
use super::replay::Replay;
use super::rounds::Rounds;
use super::watched::Watched;
use crate::change::{Change, Changes, State};
use crate::disk::Tree;
use crate::draft::Draft;
use crate::error::{Error, Result, shown};
use crate::key::Key;
use crate::log::Record;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;
use tellin_machine::protocol::{Answer, Call, OverlayOperation};
use tellin_machine::vfs::{Time, Touched};
use tellin_machine::{Limits, Runner};

/// Deleted paths are under no quota, but a machine that reports this many more than its own files is not believed.
const MOST_DELETED: u64 = 10_000_000;

pub struct Recording {
    pub(super) claim: Claim,
    pub(super) mounts: Vec<Watched>,
    pub(super) tree: Tree,
    /// For overlays that cannot take a request back themselves.
    pub(super) rounds: Option<Rounds>,
    limits: Limits,
    started: Time,
    pins: Pins,
    /// The draft's count of commits when the overlays were last built from it.
    commits: u64,
    /// After a failure to save, the paths that were taken from the machine in vain.
    unsaved: Option<BTreeSet<Key>>,
    /// Whether the last save had to pass over a path.
    has_refused: bool,
}

/// What holds a session's changes: a virtual machine, or the upper layers of the kernel's overlays.
pub trait Overlays {
    fn operate(&mut self, mount: &Watched, operation: OverlayOperation) -> Result<Answer>;

    /// Lets the disk show through again. Answers with the paths that keep their own files. Those that are `pending`
    /// would be put back at once, so they may be among them.
    fn revert(&mut self, mount: &Watched, _pending: &Changes) -> Result<Answer> {
        self.operate(mount, OverlayOperation::Revert)
    }
}

impl<R: Runner> Overlays for R {
    fn operate(&mut self, mount: &Watched, operation: OverlayOperation) -> Result<Answer> {
        match self.call(Call::Overlay {
            point: mount.point().to_vec().into(),
            operation,
        }) {
            Answer::Failed(why) => Err(Error::Other(why)),
            Answer::FileError(cause) => Err(Error::Other(format!(
                "{}: {cause}",
                String::from_utf8_lossy(mount.point())
            ))),
            answer => Ok(answer),
        }
    }
}

fn take(runner: &mut dyn Overlays, mount: &Watched, afresh: bool) -> Result<Vec<Touched>> {
    match runner.operate(mount, OverlayOperation::Take { afresh })? {
        Answer::Touched(batch) => Ok(batch),
        _ => Err(Error::Other("the machine did not give its changes".into())),
    }
}

/// Where the changes come from that are being saved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Session,
    Snapshot,
}

impl Recording {
    pub fn new(claim: Claim, mounts: Vec<Watched>, limits: Limits) -> Self {
        let (tree, commits, started) = (
            Tree::new(claim.folders()),
            claim.commits(),
            SystemTime::now().into(),
        );
        Self {
            claim,
            mounts,
            tree,
            rounds: None,
            limits,
            started,
            pins: Pins::new(),
            commits,
            unsaved: None,
            has_refused: false,
        }
    }

    pub fn draft(&self) -> Draft {
        Draft::new(self.claim.store.clone(), self.claim.name.clone())
    }

    pub fn has_changes(&self) -> bool {
        !self.claim.pending().is_empty()
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.is_none() && !self.has_refused
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.claim.store.take_notices()
    }

    pub fn end_request(&self) {
        self.mounts.iter().for_each(Watched::forget_sightings);
    }

    /// Takes in what the machine starts with, and gives it what the draft has already.
    pub fn begin(&mut self, runner: &mut dyn Overlays, is_restored: bool) -> Result<()> {
        let continues = self.has_changes();
        self.while_locked(|this| {
            this.capture(
                runner,
                if is_restored {
                    Source::Snapshot
                } else {
                    Source::Session
                },
            )?;
            if continues {
                this.rebuild_overlays(runner)
            } else {
                Ok(())
            }
        })
        .inspect(|()| self.end_request())
    }

    pub fn save(&mut self, runner: &mut dyn Overlays) -> Result<()> {
        self.while_locked(|this| this.capture(runner, Source::Session))
    }

    /// Whether there may have been an apply or an undo since the overlays were built.
    pub fn is_behind(&self) -> bool {
        self.claim.has_grown() || self.claim.commits() != self.commits
    }

    /// After an apply or an undo, lets the session see the disk as it is now, with what is left of the draft on top.
    pub fn follow_the_disk(&mut self, runner: &mut dyn Overlays) -> Result<()> {
        if !self.is_behind() {
            return Ok(());
        }
        self.while_locked(|this| {
            if this.claim.commits() == this.commits {
                return Ok(());
            }
            this.capture(runner, Source::Session)?;
            this.rebuild_overlays(runner)
        })
    }

    pub(super) fn while_locked(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.tree.forget_folders();
        let outcome = self.claim.lock().and_then(|()| self.catch_up());
        if outcome.is_err() {
            self.unsaved.get_or_insert_default();
        }
        let outcome = outcome.and_then(|()| work(self));
        self.claim.unlock();
        outcome
    }

    fn catch_up(&mut self) -> Result<()> {
        if !self.claim.has_grown() {
            return Ok(());
        }
        let (earlier, commits) = (self.claim.pending().clone(), self.claim.commits());
        self.claim.catch_up(&self.tree)?;
        if self.claim.commits() != commits {
            // Until they are rebuilt, the overlays hold their own copies of what was applied.
            let unstored = |state: State| State {
                stored: None,
                ..state
            };
            self.pins.extend(
                earlier
                    .into_iter()
                    .map(|(key, change)| (key, change.after.map(unstored))),
            );
        }
        Ok(())
    }

    pub(super) fn rebuild_overlays(&mut self, runner: &mut dyn Overlays) -> Result<()> {
        let mut spared = BTreeSet::new();
        for (root, mount) in self.mounts.iter().enumerate() {
            if let Answer::Paths(paths) = runner.revert(mount, self.claim.pending())? {
                spared.extend(
                    paths
                        .into_iter()
                        .filter_map(|path| Key::checked(root, path.into_vec())),
                );
            }
            if let Some(log) = self.claim.existing_log() {
                Replay::new(runner, mount, log, &self.tree).put_all(root, &spared)?;
            }
        }
        self.pins.retain(|key, _| spared.contains(key));
        if std::mem::replace(&mut self.commits, self.claim.commits()) != self.commits {
            self.rounds.iter_mut().for_each(Rounds::forget);
        }
        self.end_request();
        Ok(())
    }

    fn capture(&mut self, runner: &mut dyn Overlays, source: Source) -> Result<()> {
        let (earlier, mut taken) = (self.unsaved.take(), BTreeSet::new());
        let saved = self
            .take_edits(runner, source, earlier.is_some(), &mut taken)
            .and_then(|mut edits| {
                // The machine has nothing to say about a path that is as the disk has it again.
                let restored = earlier.iter().flatten().filter(|key| !taken.contains(key));
                edits.extend(restored.map(|key| (key.clone(), None)));
                self.record(edits, source)
            });
        if saved.is_err() {
            self.unsaved = Some(
                taken
                    .into_iter()
                    .chain(earlier.into_iter().flatten())
                    .collect(),
            );
        }
        saved
    }

    fn take_edits(
        &mut self,
        runner: &mut dyn Overlays,
        source: Source,
        afresh: bool,
        taken: &mut BTreeSet<Key>,
    ) -> Result<BTreeMap<Key, Option<Change>>> {
        let mut capture = Capture::new(
            &mut self.claim,
            &self.tree,
            &mut self.pins,
            self.limits,
            self.started,
        );
        capture.has_base = source == Source::Session;
        let (mut outcome, mut count) = (Ok(()), 0);
        for (root, mount) in self.mounts.iter().enumerate() {
            let mut batch = take(runner, mount, afresh)?;
            while !batch.is_empty() {
                count += batch.len() as u64;
                if count > self.limits.files.saturating_add(MOST_DELETED) {
                    return Err(Error::Other(
                        "the machine reports more changes than it can have".into(),
                    ));
                }
                for Touched { path, now } in batch {
                    let key = Key::checked(root, path.into_vec());
                    let key = key.ok_or_else(|| {
                        Error::Other("the machine reports a path outside its mount".into())
                    })?;
                    // After a failure the paths are still needed, for the next attempt.
                    outcome = outcome.and_then(|()| capture.add(runner, mount, &key, now));
                    taken.insert(key);
                }
                batch = take(runner, mount, false)?;
            }
        }
        outcome?;
        let (edits, refused) = capture.finish();
        self.has_refused = !refused.is_empty();
        if let Some(key) = refused.first() {
            self.claim.store.note(format!(
                "the draft leaves out {}, which is hidden",
                shown(&self.tree.real(key))
            ));
        }
        Ok(edits)
    }

    fn record(&mut self, mut edits: BTreeMap<Key, Option<Change>>, source: Source) -> Result<()> {
        let pending = self.claim.pending();
        if source == Source::Snapshot {
            let agrees = |known: &Change, new: &Option<Change>| {
                new.as_ref().is_some_and(|new| {
                    Change {
                        before: known.after.clone(),
                        ..new.clone()
                    }
                    .is_void()
                })
            };
            if let Some((key, _)) = edits
                .iter()
                .find(|(key, new)| pending.get(key).is_some_and(|known| !agrees(known, new)))
            {
                let path = shown(&self.tree.real(key));
                return Err(Error::Other(format!(
                    "the snapshot and draft {} disagree about {path}",
                    self.claim.name
                )));
            }
        }
        edits.retain(|key, change| pending.get(key) != change.as_ref());
        if edits.is_empty() {
            return Ok(());
        }
        let log = self.claim.log()?;
        if let Some(rounds) = &mut self.rounds {
            rounds.remember(log, edits.keys())?;
        }
        log.append(Record::Edits {
            at: SystemTime::now().into(),
            edits: edits.into_iter().collect(),
        })?;
        log.compact()
    }
}
