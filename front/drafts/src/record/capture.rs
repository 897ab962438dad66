//! Turns what a machine says is at a path into a change. The machine is not trusted: bases come from the disk.

use super::claim::Claim;
use super::recording::Overlays;
use super::watched::{Sighting, Watched};
use crate::change::{Change, State};
use crate::disk::{Found, Tree};
use crate::error::{Error, Result, shown};
use crate::key::Key;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Cursor, Read};
use tellin_machine::Limits;
use tellin_machine::protocol::{Answer, OverlayOperation};
use tellin_machine::vfs::{Contents, Entity, Kind, Metadata, Time};

/// At least this much of the disk's files is hashed for one request. Those beyond go by their size and time.
const LEAST_ALLOWANCE: u64 = 256 << 20;
/// An old file up to this size is kept, so that its change can be shown after the disk's has moved on.
const LARGEST_KEPT_BASE: u64 = 16 << 20;
const LONGEST_LINK: u64 = 4096;

/// The bases of paths that have no change, but of which the overlay holds a copy that later changes will start from.
pub type Pins = HashMap<Key, Option<State>>;

pub struct Capture<'a> {
    claim: &'a mut Claim,
    tree: &'a Tree,
    pins: &'a mut Pins,
    started: Time,
    pub has_base: bool,
    /// How much more may be read from the disk, and from the machine.
    allowance: u64,
    machine_allowance: u64,
    /// The bases that were taken from the disk.
    bases: HashMap<Key, Option<State>>,
    /// The files with several names, by their folder and inode number.
    twins: HashMap<(usize, u64), State>,
    /// A name that such a file has on the disk as well.
    unchanged_twins: HashMap<(usize, u64), Key>,
    edits: BTreeMap<Key, Option<Change>>,
    refused: Vec<Key>,
}

/// A file's bytes, of which the machine has sent the start.
struct MachineFile<'a> {
    runner: &'a mut dyn Overlays,
    mount: &'a Watched,
    path: &'a [u8],
    piece: Cursor<Vec<u8>>,
    offset: u64,
}

impl Read for MachineFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 {
            let operation = OverlayOperation::Read {
                path: self.path.to_vec().into(),
                offset: self.offset,
            };
            if let Answer::Bytes(bytes) = self
                .runner
                .operate(self.mount, operation)
                .map_err(io::Error::other)?
            {
                self.piece = Cursor::new(bytes.into_vec());
            }
        }
        self.piece
            .read(buffer)
            .inspect(|&count| self.offset += count as u64)
    }
}

fn is_same_file(seen: &Metadata, found: &Found) -> bool {
    (seen.inode, seen.size, seen.modified)
        == (found.state.inode, found.state.size, found.state.modified)
}

impl<'a> Capture<'a> {
    pub fn new(
        claim: &'a mut Claim,
        tree: &'a Tree,
        pins: &'a mut Pins,
        limits: Limits,
        started: Time,
    ) -> Self {
        let (bases, twins, unchanged_twins, edits, refused) = Default::default();
        let (allowance, machine_allowance) =
            (limits.file_bytes.max(LEAST_ALLOWANCE), limits.file_bytes);
        Self {
            claim,
            tree,
            pins,
            started,
            has_base: true,
            allowance,
            machine_allowance,
            bases,
            twins,
            unchanged_twins,
            edits,
            refused,
        }
    }

    /// The edits to the draft, and the hidden paths that were passed over.
    pub fn finish(mut self) -> (BTreeMap<Key, Option<Change>>, Vec<Key>) {
        for (key, change) in self
            .edits
            .iter_mut()
            .filter_map(|(key, change)| Some((key, change.as_mut()?)))
        {
            let twin = change
                .after
                .as_ref()
                .and_then(|new| self.unchanged_twins.get(&(key.root, new.inode)));
            change.origin = change.origin.take().or(twin.cloned());
        }
        (self.edits, self.refused)
    }

    pub fn add(
        &mut self,
        runner: &mut dyn Overlays,
        mount: &Watched,
        key: &Key,
        now: Option<Entity>,
    ) -> Result<()> {
        let known = self.claim.pending().get(key).cloned();
        let origin = match now.as_ref().map(|entity| &entity.contents) {
            Some(Contents::Mounted(path)) => Key::checked(key.root, path.to_vec()),
            _ => None,
        };
        let is_hidden = |key: &Key| mount.is_hidden(&key.path);
        if (known.is_none() && is_hidden(key)) || origin.as_ref().is_some_and(is_hidden) {
            self.refused.push(key.clone());
            return Ok(());
        }
        let needed = now
            .as_ref()
            .filter(|entity| matches!(entity.contents, Contents::Bytes(_)));
        let before = self.base(mount, key, needed.map(|entity| entity.metadata.size))?;
        let chose_time = now
            .as_ref()
            .is_some_and(|entity| self.has_chosen_time(&entity.metadata, known.as_ref()));
        let after = match (now, &origin) {
            (None, _) => None,
            (Some(entity), Some(origin)) => {
                self.mounted_state(mount, key, origin, &entity.metadata)?
            }
            (Some(entity), None) => Some(self.own_state(runner, mount, key, entity)?),
        };
        let has_base = known.as_ref().map_or(self.has_base, |known| known.has_base);
        let mut change = Change {
            before,
            after,
            has_base,
            origin: origin.clone().filter(|origin| origin != key),
            keeps_time: chose_time,
        };
        if !change.is_void() {
            self.keep_base(key, &mut change)?;
            self.pins.remove(key);
            self.edits.insert(key.clone(), Some(change));
            return Ok(());
        }
        if let Some(same) = change
            .after
            .as_ref()
            .filter(|same| same.kind == Kind::File && same.links > 1)
        {
            self.unchanged_twins
                .insert((key.root, same.inode), key.clone());
        }
        match change.before.filter(|_| origin.as_ref() != Some(key)) {
            Some(base) => self.pins.insert(
                key.clone(),
                Some(State {
                    stored: None,
                    ..base
                }),
            ),
            None => self.pins.remove(key),
        };
        self.edits.insert(key.clone(), None);
        Ok(())
    }

    /// A time that is no moment of this session's writing was set, or came along with a copy.
    fn has_chosen_time(&self, metadata: &Metadata, known: Option<&Change>) -> bool {
        match known.filter(|known| {
            known
                .after
                .as_ref()
                .is_some_and(|state| state.modified == metadata.modified)
        }) {
            Some(known) => known.keeps_time,
            None if metadata.kind != Kind::File || metadata.modified == metadata.changed => false,
            None => metadata.modified > metadata.changed || metadata.modified < self.started,
        }
    }

    /// What was at `key` when the session first touched it. A file is always hashed if it is to be compared with one
    /// of the same size.
    fn base(
        &mut self,
        mount: &Watched,
        key: &Key,
        compared_size: Option<u64>,
    ) -> Result<Option<State>> {
        let known = self.claim.pending().get(key).map(|known| &known.before);
        if let Some(base) = known.or(self.pins.get(key)).or(self.bases.get(key)) {
            return Ok(base.clone());
        }
        let parent = key.parent().and_then(|parent| {
            self.claim
                .pending()
                .get(&parent)
                .or(self.edits.get(&parent)?.as_ref())
        });
        // The session cannot have seen into a directory that somebody else made at the same time.
        if parent.is_some_and(|parent| !parent.before.as_ref().is_some_and(State::is_directory)) {
            return Ok(None);
        }
        let base = match (mount.sighting(&key.path), self.tree.look(key)?) {
            (Sighting::Seen(None), _) => None,
            (Sighting::Seen(Some(seen)), Some(found)) if is_same_file(&seen, &found) => {
                Some(self.with_digest(key, State::of(&seen), compared_size)?)
            }
            // Without a digest it matches only a file with the old time.
            (Sighting::Seen(Some(seen)), _) => Some(State::of(&seen)),
            (Sighting::Forgotten(since), Some(found)) if found.changed >= since => Some(State {
                modified: Time::default(),
                ..found.state
            }),
            (_, found) => found
                .map(|found| self.with_digest(key, found.state, compared_size))
                .transpose()?,
        };
        self.bases.insert(key.clone(), base.clone());
        Ok(base)
    }

    fn with_digest(
        &mut self,
        key: &Key,
        state: State,
        compared_size: Option<u64>,
    ) -> Result<State> {
        if !state.has_contents() || (compared_size != Some(state.size) && !self.spend(state.size)) {
            return Ok(state);
        }
        let hashed = self.tree.with_digest(key, state.clone())?;
        // The digest is of the file that the session saw only if nobody has written to it up to now.
        let is_intact = self
            .tree
            .look(key)?
            .is_some_and(|found| found.state.has_same_contents(&state));
        Ok(if is_intact { hashed } else { state })
    }

    fn spend(&mut self, bytes: u64) -> bool {
        self.allowance
            .checked_sub(bytes)
            .map(|left| self.allowance = left)
            .is_some()
    }

    /// Copies a file of the disk into the draft, if it is still what `state` says.
    fn store_from_disk(&mut self, key: &Key, state: &mut State) -> Result<()> {
        let Some(digest) = state.digest.filter(|_| state.stored.is_none()) else {
            return Ok(());
        };
        let log = self.claim.log()?;
        state.stored = log.find(&digest);
        if state.stored.is_none() && self.tree.holds(key, state)? {
            let (stored, offset) = log.store(state.size, &mut self.tree.read(key, state)?)?;
            state.stored = (stored == digest).then_some(offset);
        }
        Ok(())
    }

    fn keep_base(&mut self, key: &Key, change: &mut Change) -> Result<()> {
        let is_edited = change.after.is_some() && !change.keeps_contents();
        match change
            .before
            .as_mut()
            .filter(|old| is_edited && old.size <= LARGEST_KEPT_BASE)
        {
            Some(old) => self.store_from_disk(key, old),
            None => Ok(()),
        }
    }

    /// The state of a file whose bytes are still those of the disk's file at `origin`.
    fn mounted_state(
        &mut self,
        mount: &Watched,
        key: &Key,
        origin: &Key,
        metadata: &Metadata,
    ) -> Result<Option<State>> {
        let State {
            mode, inode, links, ..
        } = State::of(metadata);
        let known = self
            .claim
            .pending()
            .get(key)
            .filter(|known| known.origin.as_ref() == Some(origin));
        let source = match known.and_then(|known| known.after.clone()) {
            Some(known) => Some(known),
            None => self.base(mount, origin, None)?,
        };
        let Some(source) = source.filter(|source| source.kind == Kind::File) else {
            return Ok(None);
        };
        let mut state = State {
            mode,
            inode,
            links,
            ..source
        };
        if origin != key && state.stored.is_none() && self.spend(state.size) {
            self.store_from_disk(origin, &mut state)?;
        }
        Ok(Some(state))
    }

    fn own_state(
        &mut self,
        runner: &mut dyn Overlays,
        mount: &Watched,
        key: &Key,
        entity: Entity,
    ) -> Result<State> {
        let mut state = State::of(&entity.metadata);
        if !state.has_contents() {
            return Ok(state);
        }
        if let Some(twin) = self.twins.get(&(key.root, state.inode)) {
            return Ok(twin.clone());
        }
        let impossible = || Error::Other("the machine reports a file that it cannot have".into());
        let Contents::Bytes(start) = entity.contents else {
            return Err(impossible());
        };
        if state.kind == Kind::Symlink {
            state.size = Some(start.len() as u64)
                .filter(|&size| size <= LONGEST_LINK)
                .ok_or_else(impossible)?;
        } else {
            let too_much = || {
                let path = shown(&self.tree.real(key));
                Error::Other(format!(
                    "with {path}, there are more new bytes than it takes at once"
                ))
            };
            self.machine_allowance = self
                .machine_allowance
                .checked_sub(state.size)
                .ok_or_else(too_much)?;
        }
        let mut file = MachineFile {
            runner,
            mount,
            path: &key.path,
            piece: Cursor::new(start.into_vec()),
            offset: 0,
        };
        let (digest, offset) = self.claim.log()?.store(state.size, &mut file)?;
        (state.digest, state.stored) = (Some(digest), Some(offset));
        if state.links > 1 {
            self.twins.insert((key.root, state.inode), state.clone());
        }
        Ok(state)
    }
}
