//! Puts a draft's changes into a machine's overlay.

use super::recording::Overlays;
use super::watched::Watched;
use crate::change::{AFTER, Change, Digest, State};
use crate::contents::place_on_disk;
use crate::disk::Tree;
use crate::error::{At, Result};
use crate::key::Key;
use crate::log::Log;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use tellin_machine::protocol::OverlayOperation;
use tellin_machine::vfs::{Contents, Entity, Kind, Metadata, Touched};

/// About how much goes to the machine in one call.
const PIECE: u64 = 1 << 20;
const BYTES_PER_PATH: u64 = 200;

pub struct Replay<'a> {
    runner: &'a mut dyn Overlays,
    mount: &'a Watched,
    log: &'a Log,
    tree: &'a Tree,
    batch: Vec<Touched>,
    batch_bytes: u64,
    /// The directories that the overlay is known to have.
    folders: HashSet<Key>,
    /// The first name of each file that has several.
    twins: HashMap<(u64, Option<Digest>), &'a Key>,
}

impl<'a> Replay<'a> {
    pub fn new(
        runner: &'a mut dyn Overlays,
        mount: &'a Watched,
        log: &'a Log,
        tree: &'a Tree,
    ) -> Self {
        let (batch, folders, twins) = Default::default();
        Self {
            runner,
            mount,
            log,
            tree,
            batch,
            batch_bytes: 0,
            folders,
            twins,
        }
    }

    /// The overlay has kept the files that are `spared`. What is hidden from this session stays in the draft alone.
    pub fn put_all(mut self, root: usize, spared: &BTreeSet<Key>) -> Result<()> {
        for (key, change) in self
            .log
            .ledger
            .pending
            .iter()
            .filter(|(key, _)| key.root == root && !spared.contains(key))
        {
            if [key, place_on_disk(key, change, AFTER)]
                .iter()
                .any(|key| self.mount.is_hidden(&key.path))
            {
                continue;
            }
            match &change.after {
                Some(state) => self.put(key, change, state)?,
                None => self.push(key, None)?,
            }
        }
        self.flush()
    }

    fn put(&mut self, key: &'a Key, change: &'a Change, state: &State) -> Result<()> {
        self.put_missing_folders(key)?;
        let metadata = Metadata {
            modified: state.modified,
            changed: state.modified,
            accessed: state.modified,
            ..Metadata::new(state.kind, state.mode, state.size, state.inode)
        };
        let entity = |contents| Some(Entity { metadata, contents });
        if state.is_directory() {
            self.folders.insert(key.clone());
        }
        if let Some(contents) = self.contents_by_name(key, change, state)? {
            return self.push(key, entity(contents));
        }
        let Some(mut stored) = self.log.read(state) else {
            return self.push(key, entity(Contents::None));
        };
        let mut next_piece = || {
            let mut piece = Vec::new();
            stored
                .by_ref()
                .take(PIECE)
                .read_to_end(&mut piece)
                .map(|_| piece)
                .at(|| self.tree.real(key))
        };
        let first = next_piece()?;
        self.batch.push(Touched {
            path: key.path.clone().into(),
            now: entity(Contents::Bytes(first.into())),
        });
        self.batch_bytes += BYTES_PER_PATH + state.size;
        for _ in 1..state.size.div_ceil(PIECE) {
            let more = OverlayOperation::PutMore {
                path: key.path.clone().into(),
                bytes: next_piece()?.into(),
            };
            self.runner.operate(
                self.mount,
                OverlayOperation::Put(std::mem::take(&mut self.batch)),
            )?;
            self.runner.operate(self.mount, more)?;
        }
        if self.batch_bytes >= PIECE {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// How to give a file without its bytes, if the machine can find them.
    fn contents_by_name(
        &mut self,
        key: &'a Key,
        change: &'a Change,
        state: &State,
    ) -> Result<Option<Contents>> {
        if state.kind != Kind::File {
            return Ok(None);
        }
        if state.links > 1 {
            let first = *self.twins.entry((state.inode, state.digest)).or_insert(key);
            if first != key {
                return Ok(Some(Contents::SharedWith(first.path.clone().into())));
            }
        }
        let place = place_on_disk(key, change, AFTER);
        if state.stored.is_some() && (place == key || !self.tree.holds(place, state)?) {
            return Ok(None);
        }
        let is_link = state.links > 1 && !self.log.ledger.pending.contains_key(place);
        Ok(Some(if is_link {
            Contents::SharedWith
        } else {
            Contents::Mounted
        }(place.path.clone().into())))
    }

    /// Somebody may have removed a directory that the draft has files in.
    fn put_missing_folders(&mut self, key: &Key) -> Result<()> {
        let unknown: Vec<Key> = key
            .ancestors()
            .take_while(|folder| !self.folders.contains(folder))
            .collect();
        for folder in unknown.into_iter().rev() {
            if !self
                .tree
                .look(&folder)?
                .is_some_and(|found| found.state.is_directory())
            {
                let metadata =
                    Metadata::new(Kind::Directory, 0o777 & !self.log.about.umask, 0, u64::MAX);
                self.push(
                    &folder,
                    Some(Entity {
                        metadata,
                        contents: Contents::None,
                    }),
                )?;
            }
            self.folders.insert(folder);
        }
        Ok(())
    }

    fn push(&mut self, key: &Key, now: Option<Entity>) -> Result<()> {
        self.batch.push(Touched {
            path: key.path.clone().into(),
            now,
        });
        self.batch_bytes += BYTES_PER_PATH;
        if self.batch_bytes >= PIECE {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        self.runner
            .operate(
                self.mount,
                OverlayOperation::Put(std::mem::take(&mut self.batch)),
            )
            .map(drop)
    }
}
