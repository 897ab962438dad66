//! Takes a plan's steps from one side to the other, and back. Every way back can start over from any point.

use super::plan::{Modes, Plan, Rewrite, Slot};
use crate::change::{AFTER, BEFORE};
use crate::disk::{self, Tree};
use crate::error::{At, Error, Result};
use crate::key::Key;
use crate::log::Journal;
use std::io::ErrorKind;
use std::path::PathBuf;

/// Files that somebody wrote while a plan lay abandoned, by the names under which they were set aside.
type Rescued = Vec<PathBuf>;

pub struct Steps<'a> {
    tree: &'a Tree,
    plan: &'a Plan,
    pub from: usize,
    pub to: usize,
}

impl<'a> Steps<'a> {
    pub fn new(tree: &'a Tree, journal: &'a Journal) -> Self {
        let (from, to) = if journal.is_undo {
            (AFTER, BEFORE)
        } else {
            (BEFORE, AFTER)
        };
        Self {
            tree,
            plan: &journal.applied.plan,
            from,
            to,
        }
    }

    fn take(&self, key: &Key, slot: Slot) -> Result<()> {
        self.tree
            .rename(key, self.plan.temporary(slot))
            .at(|| self.tree.real(key))
    }

    fn put(&self, slot: Slot, key: &Key) -> Result<()> {
        self.tree
            .rename(self.plan.temporary(slot), key)
            .at(|| self.tree.real(key))
    }

    fn is_filled(&self, slot: Slot) -> Result<bool> {
        self.tree.has(self.plan.temporary(slot))
    }

    /// The modes on `side`, each directory before what is in it.
    fn modes(&self, side: usize) -> Vec<(&'a Key, u32, u32)> {
        let on_side = |modes: &'a Modes| {
            modes.sides[side]
                .as_ref()
                .map(|(key, mode)| (key, *mode, modes.opening))
        };
        let mut modes: Vec<_> = self.plan.modes.iter().filter_map(on_side).collect();
        modes.sort();
        modes
    }

    fn set_mode_if_there(&self, key: &Key, mode: u32) -> Result<()> {
        if self.tree.has(key)? {
            self.tree.with(key, |name| name.set_mode(mode))
        } else {
            Ok(())
        }
    }

    /// Gives the owner the rights that the other steps need.
    pub fn open_up(&self, side: usize) -> Result<()> {
        let mut closed = self
            .modes(side)
            .into_iter()
            .filter(|&(.., opening)| opening != 0);
        closed.try_for_each(|(key, mode, opening)| self.set_mode_if_there(key, mode | opening))
    }

    /// Sets the final modes, from the inside out.
    pub fn close_up(&self, side: usize) -> Result<()> {
        self.modes(side)
            .into_iter()
            .rev()
            .try_for_each(|(key, mode, _)| self.set_mode_if_there(key, mode))?;
        self.tree.sync(&self.plan.written(side))
    }

    /// Copies the files that are about to be written in place.
    pub fn back_up(&self) -> Result<()> {
        self.plan
            .rewrites
            .iter()
            .filter(|rewrite| rewrite.in_place)
            .try_for_each(|rewrite| {
                let copy = self.plan.temporary(rewrite.slots[self.from]);
                self.tree.with(&rewrite.paths[self.from], |name| {
                    name.copy_to(&self.tree.name(copy)?)
                })
            })
    }

    pub fn gather(&self) -> Result<()> {
        self.plan.moves[self.from]
            .iter()
            .rev()
            .try_for_each(|(key, slot)| self.take(key, *slot))?;
        self.tree.sync(&self.plan.written(self.from))
    }

    pub fn ungather(&self, rescued: &mut Rescued) -> Result<()> {
        self.open_up(self.from)?;
        for (key, slot) in &self.plan.moves[self.from] {
            if self.is_filled(*slot)? {
                self.put_back(*slot, key, rescued)?;
            }
        }
        Ok(())
    }

    pub fn place(&self) -> Result<()> {
        self.plan.moves[self.to]
            .iter()
            .try_for_each(|(key, slot)| self.put(*slot, key))?;
        for Rewrite {
            paths,
            slots,
            in_place,
        } in &self.plan.rewrites
        {
            if *in_place {
                self.overwrite(slots[self.to], &paths[self.to])?;
            } else {
                self.take(&paths[self.to], slots[self.from])?;
                self.put(slots[self.to], &paths[self.to])?;
            }
        }
        for (key, mode, opening) in self.modes(self.to) {
            self.tree.with(key, |name| name.set_mode(mode | opening))?;
        }
        self.tree.sync(&self.plan.written(self.to))
    }

    fn overwrite(&self, slot: Slot, key: &Key) -> Result<()> {
        self.tree.with(key, |name| {
            disk::overwrite(&self.tree.name(self.plan.temporary(slot))?, &name)
        })
    }

    /// With `was_abandoned`, time has passed in which somebody may have used the files.
    pub fn unplace(&self, was_abandoned: bool, rescued: &mut Rescued) -> Result<()> {
        for rewrite in self.plan.rewrites.iter().rev() {
            let (key, [outgoing, incoming]) = (
                &rewrite.paths[self.to],
                [self.from, self.to].map(|side| rewrite.slots[side]),
            );
            if rewrite.in_place {
                self.undo_overwrite(key, [outgoing, incoming], was_abandoned, rescued)?;
            } else if self.is_filled(outgoing)? {
                self.take_back(key, incoming, was_abandoned, rescued)?;
                self.put_back(outgoing, key, rescued)?;
            }
        }
        for (key, slot) in self.plan.moves[self.to].iter().rev() {
            self.take_back(key, *slot, was_abandoned, rescued)?;
        }
        self.tree.sync(&self.plan.written(self.to))
    }

    fn undo_overwrite(
        &self,
        key: &Key,
        slots: [Slot; 2],
        was_abandoned: bool,
        rescued: &mut Rescued,
    ) -> Result<()> {
        if !self.tree.has(key)? {
            return Ok(());
        }
        let [old, new] = slots.map(|slot| self.tree.name(self.plan.temporary(slot)));
        if was_abandoned
            && !self
                .tree
                .with(key, |name| disk::is_mixture(&name, [&old?, &new?]))?
        {
            let aside = self.free_name_beside(key)?;
            self.tree
                .with(key, |name| name.copy_to(&self.tree.name(&aside)?))?;
            rescued.push(self.tree.real(&aside));
        }
        self.overwrite(slots[0], key)
    }

    /// Gives what was put at `key` its temporary name again, if it was put there.
    fn take_back(
        &self,
        key: &Key,
        slot: Slot,
        was_abandoned: bool,
        rescued: &mut Rescued,
    ) -> Result<()> {
        if self.is_filled(slot)? || !self.tree.has(key)? {
            return Ok(());
        }
        self.take(key, slot)?;
        let temporary = &self.plan.temporaries[slot];
        match temporary.contents.as_ref().filter(|_| was_abandoned) {
            Some(contents) if !self.tree.holds(&temporary.key, contents)? => {
                self.set_aside(&temporary.key, key, rescued)
            }
            _ => Ok(()),
        }
    }

    fn put_back(&self, slot: Slot, key: &Key, rescued: &mut Rescued) -> Result<()> {
        if self.tree.has(key)? {
            self.set_aside(key, key, rescued)?;
        }
        self.put(slot, key)
    }

    /// A name like that of `key`, in a directory that will still be there.
    fn free_name_beside(&self, key: &Key) -> Result<Key> {
        let is_moving = |folder: &Key| {
            self.plan.moves[self.to]
                .iter()
                .any(|(moved, _)| folder.is_within(moved))
        };
        let folder = key
            .ancestors()
            .find(|folder| !is_moving(folder))
            .unwrap_or(Key::top(key.root));
        let name = &key.name()[..key.name().len().min(200)];
        for number in 1.. {
            let candidate = folder.child(&[name, format!(".rescued-{number}").as_bytes()].concat());
            if !self.tree.has(&candidate)? {
                return Ok(candidate);
            }
        }
        unreachable!("some number is free")
    }

    fn set_aside(&self, file: &Key, known_as: &Key, rescued: &mut Rescued) -> Result<()> {
        let aside = self.free_name_beside(known_as)?;
        self.tree
            .rename(file, &aside)
            .at(|| self.tree.real(known_as))?;
        rescued.push(self.tree.real(&aside));
        Ok(())
    }

    /// Removes the new files that have no place. The draft has their contents.
    pub fn discard_new(&self, rescued: &mut Rescued) -> Result<()> {
        for (_, key) in self.plan.slots_of(AFTER) {
            match self.tree.with(key, |name| name.remove()) {
                Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => {}
                Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::DirectoryNotEmpty => {
                    self.set_aside(key, key, rescued)?;
                }
                removed => removed?,
            }
        }
        Ok(())
    }
}
