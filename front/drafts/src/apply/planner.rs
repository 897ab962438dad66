//! Works out the plan for a set of changes: which old file each new one continues, and so what has to move.

use super::check::Checked;
use super::plan::{Modes, Plan, Rewrite, Slot, Temporary};
use crate::change::{AFTER, BEFORE, Changes, Digest, State};
use crate::disk::{Found, OWNER_ALL, Tree};
use crate::error::{Error, Result, shown};
use crate::key::Key;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use tellin_machine::vfs::Kind;

const OWNER_READ_WRITE: u32 = 0o600;

/// How a new file comes to have its temporary name.
pub struct Staging {
    pub slot: Slot,
    pub key: Key,
    pub source: Source,
}

pub enum Source {
    Draft,
    /// From the draft, with the owner and attributes of the file that it replaces.
    DraftAfter(Key),
    /// From the draft, only to be read again.
    DraftAsPattern,
    /// It is another name for this file.
    Link(Key),
}

struct Planner<'a> {
    tree: &'a Tree,
    changes: &'a Changes,
    checked: &'a Checked,
    /// For each side, where what is at a path there is on the other side.
    partners: [BTreeMap<&'a Key, &'a Key>; 2],
    /// The directories whose entries change, by their old paths.
    edited: BTreeSet<Key>,
    /// For each file that the session has given several names, a path that it has while files are staged.
    families: HashMap<(u64, Option<Digest>), Key>,
    /// The device and inode of each file that is written in place.
    overwritten: HashSet<(u64, u64)>,
    plan: Plan,
    staging: Vec<Staging>,
}

pub fn plan(tree: &Tree, changes: &Changes, checked: &Checked) -> Result<(Plan, Vec<Staging>)> {
    refuse_overlaps(tree, changes)?;
    let (partners, edited, families, overwritten, staging) = Default::default();
    let plan = Plan {
        id: fastrand::u64(..1 << 48),
        ..Plan::default()
    };
    let mut planner = Planner {
        tree,
        changes,
        checked,
        partners,
        edited,
        families,
        overwritten,
        plan,
        staging,
    };
    planner.find_partners()?;
    for (new, old) in planner.partners[AFTER].clone() {
        planner.carry_over(old, new)?;
    }
    for (key, state) in planner.unpartnered(BEFORE) {
        planner.remove(key, state)?;
    }
    for (key, state) in planner.unpartnered(AFTER) {
        planner.add(key, state)?;
    }
    planner.plan_directory_modes()?;
    planner.plan.moves.iter_mut().for_each(|moves| moves.sort());
    Ok((planner.plan, planner.staging))
}

/// One folder can be mounted twice, or inside another.
fn refuse_overlaps(tree: &Tree, changes: &Changes) -> Result<()> {
    if changes.keys().all(|key| key.root == 0) {
        return Ok(());
    }
    let mut seen = HashSet::new();
    match changes
        .keys()
        .map(|key| tree.real(key))
        .find(|path| !seen.insert(path.clone()))
    {
        Some(path) => Err(Error::Other(format!(
            "{} was changed through two mounts",
            shown(&path)
        ))),
        None => Ok(()),
    }
}

impl<'a> Planner<'a> {
    /// What comes or goes on `side`, as opposed to a directory that only gets another mode.
    fn unpartnered(&self, side: usize) -> Vec<(&'a Key, &'a State)> {
        let open = self.changes.iter().filter(|(key, change)| {
            !change.keeps_directory() && !self.partners[side].contains_key(key)
        });
        open.filter_map(|(key, change)| Some((key, change.side(side)?)))
            .collect()
    }

    fn state(&self, key: &Key, side: usize) -> &'a State {
        self.changes[key]
            .side(side)
            .expect("a partner exists on its side")
    }

    fn found(&self, old: &Key) -> &'a Found {
        self.checked
            .found(old)
            .expect("the check has found every old file")
    }

    /// Pairs files by their inode numbers, at the same path first. What is left pairs up by its path.
    fn find_partners(&mut self) -> Result<()> {
        let can_continue = |old: &State, new: &State| match old.kind {
            Kind::File => new.kind == Kind::File,
            _ => old.has_same_contents(new),
        };
        for (key, new) in self.unpartnered(AFTER) {
            if self.changes[key]
                .side(BEFORE)
                .is_some_and(|old| old.inode == new.inode && can_continue(old, new))
            {
                self.pair(key, key);
            }
        }
        let mut by_inode: HashMap<_, Vec<&Key>> = HashMap::new();
        for (key, old) in self.unpartnered(BEFORE) {
            by_inode
                .entry((self.device_around(key)?, old.inode))
                .or_default()
                .push(key);
        }
        for (key, new) in self.unpartnered(AFTER) {
            let candidate = by_inode
                .get_mut(&(self.device_around(key)?, new.inode))
                .and_then(|keys| keys.pop_if(|old| can_continue(self.state(old, BEFORE), new)));
            if let Some(old) = candidate {
                self.pair(old, key);
            }
        }
        for (key, new) in self.unpartnered(AFTER) {
            let is_free = !self.partners[BEFORE].contains_key(key) && new.links <= 1;
            if is_free
                && self.changes[key]
                    .side(BEFORE)
                    .is_some_and(|old| can_continue(old, new))
            {
                self.pair(key, key);
            }
        }
        Ok(())
    }

    /// The nearest directory above `key` that stays where it is.
    fn anchor(&self, key: &Key) -> Key {
        let stays = |folder: &Key| {
            self.changes
                .get(folder)
                .is_none_or(|change| change.keeps_directory())
        };
        key.ancestors().find(stays).unwrap_or(Key::top(key.root))
    }

    /// No rename leads from one filesystem to another, so what moves between them is copied.
    fn device_around(&self, key: &Key) -> Result<u64> {
        self.tree
            .with(&self.anchor(key), |name| Ok(name.look()?.device))
    }

    fn pair(&mut self, old: &'a Key, new: &'a Key) {
        self.partners[BEFORE].insert(old, new);
        self.partners[AFTER].insert(new, old);
    }

    /// Where the directory that is at `key` on `side` is on the other, if it is on both.
    fn other_place(&self, key: &Key, side: usize) -> Option<Key> {
        match self.changes.get(key) {
            Some(change) if !change.keeps_directory() => {
                self.partners[side].get(key).map(|&other| other.clone())
            }
            _ => Some(key.clone()),
        }
    }

    /// A new temporary name for what is, or comes to be, at `key`.
    fn slot_near(&mut self, key: &Key, side: Option<usize>) -> Slot {
        let folder = self.anchor(key);
        let slot = self.plan.temporaries.len();
        let name = format!(".tellin-{:x}-{slot}", self.plan.id);
        let contents = (side == Some(AFTER)).then(|| self.state(key, AFTER).clone());
        self.plan.temporaries.push(Temporary {
            key: folder.child(name.as_bytes()),
            side,
            contents,
        });
        self.edited.insert(folder);
        slot
    }

    fn note_edited_parent(&mut self, key: &Key, side: usize) {
        let parent = key.parent().and_then(|parent| {
            if side == BEFORE {
                Some(parent)
            } else {
                self.other_place(&parent, AFTER)
            }
        });
        self.edited.extend(parent);
    }

    fn add_move(&mut self, key: &Key, side: usize, slot: Slot) {
        self.note_edited_parent(key, side);
        self.plan.moves[side].push((key.clone(), slot));
    }

    fn carry_over(&mut self, old: &Key, new: &Key) -> Result<()> {
        let (before, after) = (self.state(old, BEFORE), self.state(new, AFTER));
        let goes_with_parent = old.name() == new.name()
            && new
                .parent()
                .and_then(|parent| self.other_place(&parent, AFTER))
                == old.parent();
        if !goes_with_parent {
            let slot = self.slot_near(old, None);
            self.add_move(old, BEFORE, slot);
            self.add_move(new, AFTER, slot);
            // A directory that gets another parent has its `..` rewritten.
            let stopover = self.plan.temporary(slot).parent();
            if before.is_directory() && (old.parent() != stopover || new.parent() != stopover) {
                self.edited.insert(old.clone());
            }
        }
        if before.is_directory() {
            return Ok(());
        }
        let (mut opening, mut later_name) = (0, old.clone());
        if !before.has_same_contents(after) {
            let rewrite = self.rewrite(old, new)?;
            if rewrite.in_place {
                opening = if self.found(old).is_own() {
                    OWNER_READ_WRITE & !(before.mode & after.mode)
                } else {
                    0
                };
            } else {
                later_name = self.plan.temporary(rewrite.slots[AFTER]).clone();
            }
            self.plan.rewrites.push(rewrite);
        }
        if later_name == *old && (opening != 0 || before.mode != after.mode) {
            let sides = [
                Some((old.clone(), before.mode)),
                Some((new.clone(), after.mode)),
            ];
            self.plan.modes.push(Modes { sides, opening });
        }
        if after.links > 1 {
            self.families
                .insert((after.inode, after.digest), later_name);
        }
        Ok(())
    }

    fn rewrite(&mut self, old: &Key, new: &Key) -> Result<Rewrite> {
        let found = self.found(old);
        let (is_shared, is_same_file) = (
            found.state.links > 1,
            self.state(old, BEFORE).inode == self.state(new, AFTER).inode,
        );
        let in_place = (is_shared && is_same_file) || !found.can_be_matched();
        let refuse = |why: &str| {
            Err(Error::Other(format!(
                "{}: {why}",
                shown(&self.tree.real(old))
            )))
        };
        if !found.is_own() && !self.tree.with(old, |name| Ok(name.may_write()))? {
            return refuse("Permission denied");
        } else if in_place && is_shared && !is_same_file {
            return refuse(
                "it can be replaced only with another owner, or together with its hard links",
            );
        } else if in_place && !self.overwritten.insert((found.device, found.state.inode)) {
            return refuse("it was changed under two of its names, which are hard links");
        }
        let slots = [
            self.slot_near(old, Some(BEFORE)),
            self.slot_near(new, Some(AFTER)),
        ];
        let source = if in_place {
            Source::DraftAsPattern
        } else {
            Source::DraftAfter(old.clone())
        };
        self.staging.push(Staging {
            slot: slots[AFTER],
            key: new.clone(),
            source,
        });
        self.note_edited_parent(old, BEFORE);
        Ok(Rewrite {
            paths: [old.clone(), new.clone()],
            slots,
            in_place,
        })
    }

    fn remove(&mut self, key: &Key, state: &State) -> Result<()> {
        let parent = key
            .parent()
            .ok_or_else(|| Error::Other("the top of a mount cannot be removed".into()))?;
        if self.other_place(&parent, BEFORE).is_some() {
            let slot = self.slot_near(key, Some(BEFORE));
            self.add_move(key, BEFORE, slot);
            self.edited
                .extend(state.is_directory().then(|| key.clone()));
        } else if self.found(key).device != self.found(&parent).device && state.is_directory() {
            return Err(Error::Other(format!(
                "{}: it is a mount point",
                shown(&self.tree.real(key))
            )));
        } else if !self.found(&parent).is_own() {
            // It goes with its directory, but only for someone who could have removed it from there.
            self.edited.insert(parent);
        }
        Ok(())
    }

    fn add(&mut self, key: &Key, state: &State) -> Result<()> {
        let slot = self.slot_near(key, Some(AFTER));
        self.add_move(key, AFTER, slot);
        let source = match self.other_name(key, state)? {
            Some(existing) => Source::Link(existing),
            None => Source::Draft,
        };
        self.staging.push(Staging {
            slot,
            key: key.clone(),
            source,
        });
        if state.kind == Kind::File && state.links > 1 {
            self.families
                .entry((state.inode, state.digest))
                .or_insert(self.plan.temporary(slot).clone());
        } else if state.is_directory() && state.mode & OWNER_ALL != OWNER_ALL {
            self.plan.modes.push(Modes {
                sides: [None, Some((key.clone(), state.mode))],
                opening: OWNER_ALL,
            });
        }
        Ok(())
    }

    /// The file that a new one is a hard link to.
    fn other_name(&self, key: &Key, state: &State) -> Result<Option<Key>> {
        if state.kind != Kind::File || state.links <= 1 {
            return Ok(None);
        }
        if let Some(relative) = self.families.get(&(state.inode, state.digest)) {
            return Ok(Some(relative.clone()));
        }
        let Some(origin) = self.changes[key]
            .origin
            .as_ref()
            .filter(|origin| !self.changes.contains_key(origin))
        else {
            return Ok(None);
        };
        let has_mode = self
            .tree
            .look(origin)?
            .is_some_and(|found| found.state.mode == state.mode);
        Ok((has_mode && self.tree.holds(origin, state)?).then(|| origin.clone()))
    }

    fn plan_directory_modes(&mut self) -> Result<()> {
        let changed = self
            .changes
            .iter()
            .filter(|(_, change)| change.is_directory(BEFORE))
            .map(|(key, _)| key);
        for old in BTreeSet::from_iter(changed.chain(&self.edited)) {
            let found = match self.checked.found(old) {
                Some(found) => found.clone(),
                None => self.tree.with(old, |name| name.look())?,
            };
            let is_edited = self.edited.contains(old);
            if is_edited && !found.is_own() && !self.tree.with(old, |name| Ok(name.may_write()))? {
                return Err(Error::Other(format!(
                    "{}: Permission denied",
                    shown(&self.tree.real(old))
                )));
            }
            let before = found.state.mode;
            let after = self.other_place(old, BEFORE).map(|new| {
                let mode = self
                    .changes
                    .get(&new)
                    .and_then(|change| change.after.as_ref())
                    .map_or(before, |state| state.mode);
                (new, mode)
            });
            let after_mode = after.as_ref().map_or(before, |(_, mode)| *mode);
            let is_closed = before & after_mode & OWNER_ALL != OWNER_ALL;
            let opening = if is_closed && (is_edited || before != after_mode) && found.is_own() {
                OWNER_ALL
            } else {
                0
            };
            if opening != 0 || before != after_mode {
                self.plan.modes.push(Modes {
                    sides: [Some((old.clone(), before)), after],
                    opening,
                });
            }
        }
        Ok(())
    }
}
