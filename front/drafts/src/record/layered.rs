//! Keeps a draft of what real programs write to the kernel's overlays.

use super::Recorder;
use super::claim::Claim;
use super::recording::{Overlays, Recording};
use super::rounds::Rounds;
use super::watched::Watched;
use crate::change::{self, Changes};
use crate::disk::Tree;
use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::layer::{self, Layer};
use crate::log::Record;
use crate::review::{Diff, Selection, View};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;
use tellin_machine::Limits;
use tellin_machine::protocol::{Answer, OverlayOperation};
use tellin_machine::vfs::{Difference, Listing, State, join};
use tellin_os::Os;

/// A job may be writing a file while it is read.
const ATTEMPTS: usize = 3;

/// A draft that is claimed, and whose layers are ready to be mounted.
pub struct Prepared {
    claim: Claim,
    mounts: Vec<Watched>,
    /// The draft's folder, if the layers are in it.
    folder: Option<PathBuf>,
    is_named: bool,
}

pub struct Layered {
    recording: Recording,
    layers: Layers,
    folder: Option<PathBuf>,
    is_named: bool,
    has_other_ignored: bool,
}

struct Layers {
    /// By the point of each, in the order of the draft's roots.
    all: Vec<(Vec<u8>, Layer)>,
    refresh: Box<dyn Fn() -> io::Result<()>>,
    /// The paths that are being taken back.
    forced: BTreeSet<Key>,
}

impl Layers {
    fn number_of(&self, point: &[u8]) -> usize {
        let found = self.all.iter().position(|(known, _)| known == point);
        found.expect("each mount has a layer")
    }
}

impl Overlays for Layers {
    fn operate(&mut self, mount: &Watched, operation: OverlayOperation) -> Result<Answer> {
        let root = self.number_of(mount.point());
        let (layer, key) = (&mut self.all[root].1, |path: &[u8]| {
            Key::top(root).child(path)
        });
        match operation {
            OverlayOperation::Take { .. } => return layer.take().map(Answer::Touched),
            OverlayOperation::Read { path, offset } => {
                return layer
                    .read(&key(&path), offset)
                    .map(|bytes| Answer::Bytes(bytes.into()));
            }
            OverlayOperation::Revert => return self.revert(mount, &Changes::new()),
            OverlayOperation::Put(batch) => batch
                .into_iter()
                .try_for_each(|touched| layer.put(&key(&touched.path), touched.now)),
            OverlayOperation::PutMore { path, bytes } => layer.put_more(&key(&path), &bytes),
        }?;
        Ok(Answer::Done)
    }

    fn revert(&mut self, mount: &Watched, pending: &Changes) -> Result<Answer> {
        let root = self.number_of(mount.point());
        let spared = self.all[root].1.revert(
            pending,
            &self.forced,
            &|key| mount.is_hidden(&key.path),
            &*self.refresh,
        )?;
        Ok(Answer::Paths(
            spared.into_iter().map(|key| key.path.into()).collect(),
        ))
    }
}

fn ignored_of(claim: &Claim) -> BTreeSet<Key> {
    claim
        .existing_log()
        .map(|log| log.ledger.ignored.clone())
        .unwrap_or_default()
}

fn put_layers_away(claim: &Claim, folder: &std::path::Path) -> Result<()> {
    let (roots, ignored) = (claim.folders(), ignored_of(claim));
    let tree = Tree::new(roots.clone());
    (0..roots.len()).try_for_each(|root| {
        layer::put_away(&layer::folder_in(folder, root), &tree, root, &ignored)
    })
}

impl Recorder {
    /// If it `holds_layers`, they are in the draft's folder, and what Git ignores is kept there.
    #[doc(hidden)]
    pub fn prepare_layers(self, holds_layers: bool) -> Result<Prepared> {
        let is_named = self.name.is_some();
        let (mut claim, mounts) = self.claim(true)?;
        let folder = holds_layers
            .then(|| claim.make_folder())
            .transpose()?
            .map(|log| log.with_file_name(""));
        claim.unlock();
        folder
            .iter()
            .try_for_each(|folder| put_layers_away(&claim, folder))?;
        Ok(Prepared {
            claim,
            mounts,
            folder,
            is_named,
        })
    }
}

impl Prepared {
    /// The folder that holds the `upper` of the mount at `point`.
    pub fn layer_for(&self, point: &[u8]) -> Option<PathBuf> {
        let root = self
            .mounts
            .iter()
            .position(|mount| mount.point() == point)?;
        Some(layer::folder_in(self.folder.as_ref()?, root))
    }

    /// Puts the draft's changes in place. For the point of a mount, `overlay` gives the folder that holds its `upper`,
    /// and its top. `refresh` makes the overlays forget the names that they have looked up.
    pub fn begin(
        self,
        os: Rc<dyn Os>,
        limits: Limits,
        mut overlay: impl FnMut(&[u8]) -> [File; 2],
        refresh: impl Fn() -> io::Result<()> + 'static,
    ) -> Result<Layered> {
        let Self {
            claim,
            mounts,
            folder,
            is_named,
        } = self;
        let (mut all, ignored) = (Vec::new(), ignored_of(&claim));
        for (root, mount) in mounts.iter().enumerate() {
            let own = ignored
                .iter()
                .filter(|key| key.root == root)
                .cloned()
                .collect();
            let layer = Layer::new(
                os.clone(),
                Tree::new(claim.folders()),
                root,
                overlay(mount.point()),
                own,
            )?;
            all.push((mount.point().to_vec(), layer));
        }
        let (refresh, forced) = (Box::new(refresh), BTreeSet::new());
        let (mut layers, mut recording) = (
            Layers {
                all,
                refresh,
                forced,
            },
            Recording::new(claim, mounts, limits),
        );
        recording.rounds = Some(Rounds::default());
        recording.begin(&mut layers, false)?;
        Ok(Layered {
            recording,
            layers,
            folder,
            is_named,
            has_other_ignored: false,
        })
    }
}

impl Layered {
    pub fn draft(&self) -> Draft {
        self.recording.draft()
    }

    pub fn has_changes(&self) -> bool {
        self.recording.has_changes()
    }

    pub fn is_saved(&self) -> bool {
        self.recording.is_saved() && !self.layers.all.iter().any(|(_, layer)| layer.has_unsaved())
    }

    /// Whether there may have been an apply or an undo that the session has yet to see.
    pub fn is_behind(&self) -> bool {
        self.recording.is_behind()
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.recording.take_notices()
    }

    /// Whether the session has put a file of its own at `path` in the mount at `point`.
    pub fn has_own(&self, point: &[u8], path: &[u8]) -> bool {
        let mut layers = self.layers.all.iter().enumerate();
        layers.any(|(root, (known, layer))| {
            known == point && layer.has_own(&Key::top(root).child(path))
        })
    }

    pub fn save(&mut self) -> Result<()> {
        (1..ATTEMPTS).fold(self.save_once(), |outcome, _| {
            outcome.or_else(|_| self.save_once())
        })
    }

    fn save_once(&mut self) -> Result<()> {
        for (_, layer) in &mut self.layers.all {
            self.has_other_ignored |= layer.survey()?;
        }
        if self.has_other_ignored && self.folder.is_some() {
            let ignored = self
                .layers
                .all
                .iter()
                .flat_map(|(_, layer)| layer.ignored.iter().cloned());
            self.record_ignored(ignored.collect())?;
        }
        self.has_other_ignored = false;
        if self.layers.all.iter().any(|(_, layer)| layer.has_unsaved()) {
            self.recording.save(&mut self.layers)?;
            self.layers
                .all
                .iter_mut()
                .for_each(|(_, layer)| layer.note_saved());
        }
        Ok(())
    }

    fn record_ignored(&mut self, ignored: BTreeSet<Key>) -> Result<()> {
        self.recording.while_locked(|recording| {
            let log = recording.claim.log()?;
            log.append(Record::Ignored(ignored))?;
            log.compact()
        })
    }

    /// Lets the session see the disk as it is now, with the draft on top. An apply or an undo is noticed here, but
    /// whether anything else `has_changed` it is for the caller to know.
    pub fn follow_the_disk(&mut self, has_changed: bool) -> Result<()> {
        if !has_changed && !self.recording.is_behind() {
            return Ok(());
        }
        self.save()?;
        self.recording
            .while_locked(|recording| recording.rebuild_overlays(&mut self.layers))
    }

    fn listing(&self, changes: &Changes, most: usize) -> Listing {
        let mut listed = change::listed(changes).filter(|(key, _)| !self.is_named_and_ignored(key));
        let difference = |(key, change): (&Key, &change::Change)| Difference {
            path: match self.recording.mounts[key.root].point() {
                point if key.path.is_empty() => point.into(),
                point => join(point, &key.path),
            },
            state: match (&change.before, &change.after) {
                (None, _) => State::Added,
                (_, None) => State::Deleted,
                _ => State::Modified,
            },
        };
        Listing {
            first: listed.by_ref().take(most).map(difference).collect(),
            omitted: listed.count(),
        }
    }

    fn is_named_and_ignored(&self, key: &Key) -> bool {
        key.is_among(&self.layers.all[key.root].1.ignored)
    }

    /// The first of the draft's changes, by their paths inside.
    pub fn differences(&self, most: usize) -> Listing {
        self.listing(self.recording.claim.pending(), most)
    }

    /// Ends a request, and lists what was saved during it.
    pub fn end_round(&mut self, most: usize) -> Listing {
        let Recording { rounds, claim, .. } = &mut self.recording;
        let changes = rounds.get_or_insert_default().end(claim.pending());
        self.listing(&changes, most)
    }

    pub fn past_rounds(&self) -> usize {
        self.recording.rounds.as_ref().map_or(0, Rounds::count)
    }

    /// Takes back the last finished request that changed anything.
    pub fn take_back_round(&mut self) -> Result<()> {
        self.follow_the_disk(false)?;
        self.save()?;
        let taken = self.recording.while_locked(|recording| {
            let rounds = recording
                .rounds
                .as_mut()
                .filter(|rounds| rounds.count() > 0);
            let rounds =
                rounds.ok_or_else(|| Error::Other("there is nothing to take back".into()))?;
            self.layers.forced = rounds.take_back(recording.claim.log()?)?;
            recording.rebuild_overlays(&mut self.layers)
        });
        self.layers.forced.clear();
        taken
    }

    /// For the session itself, so it leaves out what is hidden, and does not count as a review.
    pub fn write_diff(&self, memory: u64, output: &mut dyn Write) -> Result<()> {
        let Recording {
            claim,
            mounts,
            tree,
            ..
        } = &self.recording;
        let Some(log) = claim.existing_log() else {
            return Ok(());
        };
        let is_hidden = |key: &Key| mounts[key.root].is_hidden(&key.path);
        let mut chosen = claim.pending().clone();
        chosen.retain(|key, change| {
            !self.is_named_and_ignored(key)
                && !is_hidden(key)
                && !change.origin.as_ref().is_some_and(is_hidden)
        });
        let (selection, view) = (
            &Selection {
                chosen,
                ..Selection::default()
            },
            View {
                memory,
                ..View::default()
            },
        );
        tree.forget_folders();
        Diff {
            log,
            tree,
            selection,
            view,
            deadline: &|| Ok(()),
        }
        .write(output)
    }

    /// Saves what is left, and lets go of the draft. Nothing may be running inside any more.
    pub fn close(mut self) -> Result<()> {
        self.save()?;
        // A build alone is no reason to keep a draft that nobody asked for.
        if !self.is_named
            && self.differences(1).first.is_empty()
            && !ignored_of(&self.recording.claim).is_empty()
        {
            self.record_ignored(BTreeSet::new())?;
        }
        self.folder
            .iter()
            .try_for_each(|folder| put_layers_away(&self.recording.claim, folder))
    }
}
