//! Changes a layer from outside: puts a draft's changes in, and lets the disk show through again.

use super::Layer;
use super::handle::{Handle, SEARCH, WRITE};
use super::upper::{self, Mark};
use crate::change::Changes;
use crate::disk::{Found, OWNER_ALL, is_absence};
use crate::error::Result;
use crate::key::Key;
use rustix::fs::FileType;
use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::{self, Cursor, Read, Write};
use std::os::unix::fs::PermissionsExt;
use tellin_machine::vfs::{Contents, Entity, Kind, Metadata};

/// Where files wait until it is known that nothing has them open.
const ASIDE: &[u8] = b"aside";

impl Layer {
    fn key(&self, path: &[u8]) -> Key {
        self.top.child(path)
    }

    /// Takes what is at `key` for known, so that it is not given out.
    fn note_put(&mut self, key: &Key) -> io::Result<()> {
        match self.upper.mark(key)? {
            Some(mark) => self.marks.insert(key.clone(), mark),
            None => self.marks.remove(key),
        };
        Ok(())
    }

    /// Makes `key` what `now` says, through the overlay. Its folder must be there.
    pub fn put(&mut self, key: &Key, now: Option<Entity>) -> Result<()> {
        // The layer's own version is at least as new as the one that was named.
        if key.is_among(&self.ignored) {
            return Ok(());
        }
        self.surveyor.exempt(key, false);
        let put = match now {
            Some(entity) => self.place(key, entity),
            None => Handle::around(&self.merged, key, WRITE)
                .and_then(|(folder, _)| folder.remove_all(key.name()))
                .or_else(|error| {
                    if is_absence(&error) {
                        Ok(())
                    } else {
                        Err(error)
                    }
                }),
        };
        let noted = put.and_then(|()| self.note_put(key));
        self.here(key, noted)
    }

    fn place(&mut self, key: &Key, Entity { metadata, contents }: Entity) -> io::Result<()> {
        let Metadata {
            kind,
            mode,
            modified,
            ..
        } = metadata;
        let is_there =
            Handle::look(&self.merged, key)?.is_some_and(|found| found.state.is_directory());
        if kind != Kind::Directory || !is_there {
            let (folder, name) = Handle::around(&self.merged, key, WRITE)?;
            folder.remove_all(key.name())?;
            let fill = |contents: &mut dyn Read| {
                let mut file = name.create()?;
                io::copy(contents, &mut file)?;
                file.set_permissions(Permissions::from_mode(mode))
            };
            match (kind, contents) {
                (Kind::Directory, _) => name.make_folder(),
                (Kind::Symlink, Contents::Bytes(target)) => name.make_symlink(&target),
                (Kind::File, Contents::Bytes(start)) => fill(&mut Cursor::new(start.into_vec())),
                (Kind::File, Contents::Mounted(path)) => {
                    fill(&mut self.tree.name(&self.key(&path))?.open()?)
                }
                (Kind::File, Contents::SharedWith(path)) => {
                    let twin = self.key(&path);
                    name.link_to(&Handle::around(&self.merged, &twin, 0)?.1)?;
                    return self.note_put(&twin);
                }
                _ => name.make_special(kind),
            }?;
            if kind != Kind::Directory {
                return name.set_modified(modified);
            }
        }
        Handle::find(&self.merged, key, FileType::Directory, 0)?.set_mode(mode)
    }

    /// Adds to a file that [`Layer::put`] gave the start of.
    pub fn put_more(&mut self, key: &Key, bytes: &[u8]) -> Result<()> {
        if key.is_among(&self.ignored) {
            return Ok(());
        }
        let append = || {
            let handle = Handle::find(&self.merged, key, FileType::RegularFile, WRITE)?;
            let mut file = File::options().append(true).open(handle.path())?;
            let modified = file.metadata()?.modified()?;
            file.write_all(bytes)
                .and_then(|()| file.set_modified(modified))
        };
        let noted = append().and_then(|()| self.note_put(key));
        self.here(key, noted)
    }

    /// Lets the disk show through wherever nothing is `pending`, and wherever it is `forced` to. Returns the paths that
    /// keep their own files: those that are pending or in front of a hidden one, and those that a program has open.
    ///
    /// That can only be done behind the overlay's back, so `refresh` must make it forget the names that it knows.
    pub fn revert(
        &mut self,
        pending: &Changes,
        forced: &BTreeSet<Key>,
        is_hidden: &dyn Fn(&Key) -> bool,
        refresh: &dyn Fn() -> io::Result<()>,
    ) -> Result<Vec<Key>> {
        self.tree.forget_folders();
        self.surveyor.forget();
        let stays =
            |key: &Key| (pending.contains_key(key) && !forced.contains(key)) || is_hidden(key);
        let (folders, files): (Vec<_>, Vec<_>) = self
            .marks
            .clone()
            .into_iter()
            .partition(|(_, mark)| mark.is_folder());
        for (key, _) in folders.iter().filter(|(_, mark)| mark.is_opaque) {
            let hides_something = key.below(pending).any(|(_, change)| change.after.is_none());
            if !hides_something || forced.iter().any(|inner| inner.is_within(key)) {
                let cleared = self
                    .upper
                    .folder(key, OWNER_ALL)
                    .and_then(|folder| upper::clear_opaque(&folder));
                let noted = cleared.and_then(|()| self.note_put(key));
                self.here(key, noted)?;
            }
        }
        let released = self.release(
            files.into_iter().filter(|(key, _)| !stays(key)).collect(),
            refresh,
        );
        self.here(&self.top, released)?;
        for (key, mark) in folders.iter().rev().filter(|(key, _)| {
            pending
                .get(key)
                .is_none_or(|change| !change.is_directory(crate::change::AFTER))
        }) {
            self.revert_folder(key, mark, refresh)?;
        }
        for key in forced
            .iter()
            .filter(|key| !pending.contains_key(key) && !is_hidden(key))
        {
            if self.marks.get(key).is_some_and(|mark| !mark.is_folder()) {
                self.put(key, self.disk_entity(key)?)?;
            }
        }
        let own = self
            .marks
            .iter()
            .filter(|(key, mark)| !mark.is_folder() && !forced.contains(key));
        Ok(own.map(|(key, _)| key.clone()).collect())
    }

    /// Takes files out of the upper folder, unless the overlay then fails to show what the disk has.
    fn release(
        &mut self,
        files: Vec<(Key, Mark)>,
        refresh: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let own = Handle::new(&self.folder, FileType::Directory, OWNER_ALL)?;
        own.remove_all(ASIDE)?;
        if files.is_empty() {
            return refresh();
        }
        own.name(ASIDE).make_folder()?;
        let (aside, mut moved) = (own.folder(ASIDE, OWNER_ALL)?, Vec::new());
        for (number, (key, mark)) in files.into_iter().enumerate() {
            let waiting = aside.name(number.to_string().as_bytes());
            // What a job has removed meanwhile is left for the next survey.
            if Handle::around(&self.upper.0, &key, WRITE)
                .and_then(|(_folder, name)| name.rename_to(&waiting))
                .is_ok()
            {
                moved.push((key, mark, waiting));
            }
        }
        let refreshed = refresh();
        let stamp = |found: &Found| {
            (
                found.state.kind,
                found.state.mode,
                found.state.size,
                found.state.modified,
            )
        };
        for (key, mark, waiting) in moved {
            let is_unwritten = mark.is_removal()
                || waiting
                    .look()
                    .is_ok_and(|found| stamp(&found) == stamp(&mark.found));
            let seen = |found: Option<Found>| {
                found
                    .filter(|found| !found.state.is_directory())
                    .map(|found| (stamp(&found), found.changed))
            };
            let shows_disk = || {
                Some(
                    seen(Handle::look(&self.merged, &key).ok()?)
                        == seen(self.tree.look(&key).ok()?),
                )
            };
            if refreshed.is_ok() && is_unwritten && shows_disk() == Some(true) {
                self.marks.remove(&key);
            } else {
                // If the name has been taken since, that is the newer file.
                let _ = Handle::around(&self.upper.0, &key, WRITE)
                    .and_then(|(_folder, name)| waiting.rename_to(&name));
            }
        }
        refreshed
            .and_then(|()| refresh())
            .and_then(|()| own.remove_all(ASIDE))
    }

    /// A folder that the disk has stays in the layer, since a shell may be in it.
    fn revert_folder(
        &mut self,
        key: &Key,
        mark: &Mark,
        refresh: &dyn Fn() -> io::Result<()>,
    ) -> Result<()> {
        let reverted = match self.tree.look(key)?.map(|found| found.state) {
            Some(state) if state.is_directory() && state.mode == mark.found.state.mode => {
                return Ok(());
            }
            Some(state) if state.is_directory() => {
                Handle::find(&self.merged, key, FileType::Directory, 0)
                    .and_then(|folder| folder.set_mode(state.mode))
            }
            _ => {
                if Handle::around(&self.merged, key, WRITE)
                    .and_then(|(_folder, name)| name.remove())
                    .is_err()
                {
                    // Something is in it, so it is a change after all, which the next survey finds.
                    self.marks.remove(key);
                    return Ok(());
                }
                // The overlay has marked the disk's file of this name as removed, if there is one.
                match Handle::around(&self.upper.0, key, WRITE | SEARCH)
                    .and_then(|(_folder, name)| name.remove())
                {
                    Ok(()) => refresh(),
                    Err(_) => Ok(()),
                }
            }
        };
        let noted = reverted.and_then(|()| self.note_put(key));
        self.here(key, noted)
    }
}
