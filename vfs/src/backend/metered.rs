//! Holds what is written to read-write mounts to a quota.

use crate::{
    Backend, BackendFile, Edit, Entry, Error, Intent, Kind, Lock, Metadata, Quota, Result, Usage,
};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Counts the names that were made and the bytes that were added through its backends, until they are removed again.
#[derive(Clone)]
pub struct Meter {
    quota: Quota,
    usage: Rc<Cell<Usage>>,
}

impl Meter {
    pub fn new(quota: Quota) -> Self {
        Self {
            quota,
            usage: Rc::default(),
        }
    }

    pub fn watch(&self, backend: Rc<dyn Backend>) -> impl Backend + use<> {
        Metered {
            backend,
            meter: self.clone(),
            charges: RefCell::default(),
        }
    }

    fn free_bytes(&self) -> u64 {
        self.quota.bytes.saturating_sub(self.usage.get().bytes)
    }

    fn check_name(&self) -> Result<()> {
        if self.usage.get().files < self.quota.files {
            Ok(())
        } else {
            Err(Error::FileQuota)
        }
    }
}

/// What one file has cost. It is given back once the file has no name and is not open.
struct Charge {
    meter: Meter,
    cost: Cell<Usage>,
}

impl Charge {
    fn change(&self, change: impl FnOnce(&mut Usage)) {
        let (before, mut after) = (self.cost.get(), self.cost.get());
        change(&mut after);
        self.cost.set(after);
        self.meter.usage.update(|all| Usage {
            bytes: all.bytes - before.bytes + after.bytes,
            files: all.files - before.files + after.files,
        });
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.change(|cost| *cost = Usage::default());
    }
}

struct Metered {
    backend: Rc<dyn Backend>,
    meter: Meter,
    /// By inode number.
    charges: RefCell<BTreeMap<u64, Rc<Charge>>>,
}

impl Metered {
    fn charge(&self, inode: u64) -> Rc<Charge> {
        let new = || {
            Rc::new(Charge {
                meter: self.meter.clone(),
                cost: Cell::default(),
            })
        };
        self.charges
            .borrow_mut()
            .entry(inode)
            .or_insert_with(new)
            .clone()
    }

    /// `lost` is the file whose name has gone, as it was before.
    fn refund(&self, lost: Metadata) {
        if lost.kind == Kind::Directory || lost.links <= 1 {
            self.charges.borrow_mut().remove(&lost.inode);
        } else if let Some(charge) = self.charges.borrow().get(&lost.inode) {
            charge.change(|cost| cost.files = cost.files.saturating_sub(1));
        }
    }
}

impl Backend for Metered {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        self.backend.metadata(path)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.backend.read_dir(path)
    }

    fn survey(&self, queries: &[&[u8]]) -> Result<Vec<Result<crate::Sight>>> {
        self.backend.survey(queries)
    }

    fn fetch(&self, path: &[u8]) -> Option<crate::Fetched> {
        self.backend.fetch(path)
    }

    fn metadata_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<crate::Run<Metadata>> {
        self.backend.metadata_run(folder, names)
    }

    fn fetch_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<crate::Run<crate::Fetched>> {
        self.backend.fetch_run(folder, names)
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.backend.read_link(path)
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        let creates = matches!(intent, Intent::Create { .. });
        if creates {
            self.meter.check_name()?;
        }
        let file = self.backend.open(path, intent)?;
        if intent == Intent::Read {
            return Ok(file);
        }
        let charge = self.charge(file.metadata()?.inode);
        charge.change(|cost| cost.files += u64::from(creates));
        Ok(Box::new(MeteredFile { file, charge }))
    }

    fn edit(&self, path: &[u8], edit: Edit) -> Result<()> {
        let lost = match edit {
            Edit::MakeDirectory { .. } | Edit::MakeSymlink { .. } | Edit::MakeHardLink { .. } => {
                self.meter.check_name()?;
                self.backend.edit(path, edit)?;
                self.charge(self.backend.metadata(path)?.inode)
                    .change(|cost| cost.files += 1);
                return Ok(());
            }
            Edit::RemoveFile | Edit::RemoveDirectory => self.backend.metadata(path).ok(),
            Edit::Rename { to } => {
                let moved = self.backend.metadata(path)?.inode;
                self.backend
                    .metadata(to)
                    .ok()
                    .filter(|replaced| replaced.inode != moved)
            }
            Edit::SetMode { .. } | Edit::SetTimes { .. } => None,
        };
        self.backend.edit(path, edit)?;
        lost.into_iter().for_each(|lost| self.refund(lost));
        Ok(())
    }
}

struct MeteredFile {
    file: Box<dyn BackendFile>,
    charge: Rc<Charge>,
}

impl MeteredFile {
    /// As much of `bytes` as fits, if the first `within` of them replace others.
    fn fitting<'a>(&self, bytes: &'a [u8], within: u64, gap: u64) -> Result<&'a [u8]> {
        match self
            .charge
            .meter
            .free_bytes()
            .saturating_add(within)
            .saturating_sub(gap)
        {
            0 if !bytes.is_empty() => Err(Error::ByteQuota),
            room => Ok(&bytes[..room.min(bytes.len() as u64) as usize]),
        }
    }
}

impl BackendFile for MeteredFile {
    fn metadata(&self) -> Result<Metadata> {
        self.file.metadata()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        self.file.read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<usize> {
        let size = self.file.metadata()?.size;
        let bytes = self.fitting(
            bytes,
            size.saturating_sub(offset),
            offset.saturating_sub(size),
        )?;
        let count = self.file.write_at(offset, bytes)?;
        if count > 0 {
            self.charge
                .change(|cost| cost.bytes += (offset + count as u64).saturating_sub(size));
        }
        Ok(count)
    }

    fn append(&self, bytes: &[u8]) -> Result<usize> {
        let count = self.file.append(self.fitting(bytes, 0, 0)?)?;
        self.charge.change(|cost| cost.bytes += count as u64);
        Ok(count)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        let size = self.file.metadata()?.size;
        if len.saturating_sub(size) > self.charge.meter.free_bytes() {
            return Err(Error::ByteQuota);
        }
        self.file.set_len(len)?;
        self.charge
            .change(|cost| cost.bytes = cost.bytes.saturating_add(len).saturating_sub(size));
        Ok(())
    }

    fn try_lock(&self, lock: Lock) -> Result<bool> {
        self.file.try_lock(lock)
    }
}
