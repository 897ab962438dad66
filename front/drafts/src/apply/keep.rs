//! Keeps what an apply has replaced or removed in the draft's folder, for its undo.

use super::plan::{Plan, Slot};
use crate::change::BEFORE;
use crate::disk::{self, Name, Tree};
use crate::error::{At, Result};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::rc::Rc;

pub struct Keeper<'a> {
    pub tree: &'a Tree,
    pub plan: &'a Plan,
    pub folder: &'a Path,
}

fn kept_name(kept: &Rc<File>, slot: Slot) -> Name {
    Name::new(kept, slot.to_string().as_bytes())
}

/// Whether a rename has failed because it would leave its filesystem.
fn is_too_far(renamed: &io::Result<()>) -> bool {
    renamed
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::CrossesDevices)
}

impl Keeper<'_> {
    fn own_folder(&self) -> io::Result<Name> {
        Ok(Name::new(
            &Rc::new(File::open(self.folder)?),
            format!("old-{:x}", self.plan.id).as_bytes(),
        ))
    }

    fn open(&self) -> Result<Rc<File>> {
        let opened = self.own_folder().and_then(|name| {
            if !name.exists()? {
                name.make_folder()?;
                File::open(self.folder)?.sync_all()?;
            }
            name.open_folder()
        });
        opened.at(|| self.folder.into())
    }

    /// Copies each of `slots` from the tree. A copy gets its name only once it is whole and on the disk.
    fn copy_in(&self, kept: &Rc<File>, slots: &[Slot]) -> Result<()> {
        let partial = |slot: Slot| Name::new(kept, format!("{slot}.partial").as_bytes());
        for &slot in slots {
            let copied = self.tree.name(self.plan.temporary(slot)).and_then(|old| {
                partial(slot).remove_all()?;
                old.copy_to(&partial(slot))
            });
            copied.at(|| self.folder.into())?;
        }
        let finish = || {
            disk::sync_filesystem(kept)?;
            slots
                .iter()
                .try_for_each(|&slot| partial(slot).rename_to(&kept_name(kept, slot)))?;
            kept.sync_all()
        };
        if slots.is_empty() {
            Ok(())
        } else {
            finish().at(|| self.folder.into())
        }
    }

    /// Copies the old files that no rename can bring here, while a lack of space can still call the apply off.
    pub fn prepare(&self) -> Result<()> {
        let (kept, mut distant) = (self.open()?, Vec::new());
        let device = Name::new(&kept, b".")
            .look()
            .at(|| self.folder.into())?
            .device;
        for (slot, key) in self.plan.slots_of(BEFORE) {
            distant.extend(
                self.tree
                    .look(key)?
                    .filter(|found| found.device != device)
                    .map(|_| slot),
            );
        }
        self.copy_in(&kept, &distant)
    }

    /// Brings the old files here from their temporary names.
    pub fn retire_all(&self) -> Result<()> {
        let (kept, mut distant) = (self.open()?, Vec::new());
        for (slot, key) in self.plan.slots_of(BEFORE) {
            self.tree.with(key, |old| {
                if !old.exists()? || kept_name(&kept, slot).exists()? {
                    return Ok(());
                }
                let renamed = old.rename_to(&kept_name(&kept, slot));
                distant.extend(is_too_far(&renamed).then_some(slot));
                if is_too_far(&renamed) {
                    Ok(())
                } else {
                    renamed
                }
            })?;
        }
        self.copy_in(&kept, &distant)?;
        kept.sync_all().at(|| self.folder.into())?;
        self.remove_temporaries()
    }

    /// Gives the old files their temporary names again.
    pub fn fetch_all(&self) -> Result<()> {
        let (kept, mut has_copied) = (self.open()?, None);
        for (slot, key) in self.plan.slots_of(BEFORE) {
            let source = kept_name(&kept, slot);
            let fetched = self.tree.name(key).and_then(|old| {
                let renamed = source.rename_to(&old);
                if !is_too_far(&renamed) {
                    return renamed;
                }
                has_copied = key.parent();
                source.copy_to(&old)
            });
            fetched.at(|| self.folder.into())?;
        }
        kept.sync_all().at(|| self.folder.into())?;
        has_copied.map_or(Ok(()), |folder| {
            self.tree
                .with(&folder, |name| disk::sync_filesystem(&name.open()?))
        })
    }

    fn remove_temporaries(&self) -> Result<()> {
        self.plan
            .slots_of(BEFORE)
            .try_for_each(|(_, key)| self.tree.with(key, |old| old.remove_all()))
    }

    /// Removes the old files wherever they are kept. They must be back in their places.
    pub fn discard_all(&self) -> Result<()> {
        self.remove_temporaries()?;
        self.discard_kept()
    }

    pub fn discard_kept(&self) -> Result<()> {
        self.own_folder()
            .and_then(|name| name.remove_all())
            .at(|| self.folder.into())
    }
}
