//! The files of the work tree, and how they differ from the index.

pub mod attributes;
pub mod checkout;
mod conversion;
pub mod ignore;
pub mod untracked;

use crate::diff::Change;
use crate::paths::{folders_of, require_safe};
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::{Entry, Index, Stamp};
use crate::store::lock::{create_folders_of, replace_file};
use crate::store::trees::Files;
use std::collections::BTreeMap;
use tellin_os::{FileKind, Metadata, Sight};

/// How many paths are looked at in one call.
const SURVEYED: usize = 512;

/// Looks at files without following links, even those on the way to them.
pub struct Looker<'a> {
    repo: &'a Repository,
    /// The last folder that was found to be a real one.
    checked: Vec<u8>,
    trusts_modes: bool,
}

impl<'a> Looker<'a> {
    pub fn new(repo: &'a Repository) -> Self {
        Self {
            repo,
            checked: Vec::new(),
            trusts_modes: repo.config.flag("core.filemode", true),
        }
    }

    fn lstat(&self, path: &[u8]) -> Outcome<Option<Metadata>> {
        match self.repo.os.lstat(&self.repo.file(path)) {
            Err(Errno::NotFound | Errno::NotDirectory) => Ok(None),
            found => found.about("cannot stat", path).map(Some),
        }
    }

    pub fn look(&mut self, path: &[u8]) -> Outcome<Option<Metadata>> {
        for folder in folders_of(path) {
            let with_slash = &path[..=folder.len()];
            if self.checked.starts_with(with_slash) {
                continue;
            } else if !self.lstat(folder)?.is_some_and(|found| found.is_dir()) {
                return Ok(None);
            }
            with_slash.clone_into(&mut self.checked);
        }
        self.lstat(path)
    }

    /// `None` for what git cannot track.
    pub fn mode_of(&self, file: &Metadata, known: Option<Version>) -> Option<u32> {
        let known = known
            .map(|known| known.mode)
            .filter(|&known| mode::is_regular(known));
        match file.kind {
            FileKind::Symlink => Some(mode::LINK),
            FileKind::File if !self.trusts_modes => Some(known.unwrap_or(mode::FILE)),
            FileKind::File if file.mode & 0o100 != 0 => Some(mode::PROGRAM),
            FileKind::File => Some(mode::FILE),
            _ => None,
        }
    }

    /// The entries whose files do not look as they did when they were last seen to match.
    async fn doubtful<'i>(
        &self,
        index: &'i Index,
        pathspec: &Pathspec,
    ) -> Outcome<Vec<(&'i Vec<u8>, &'i Entry)>> {
        let entries = Vec::from_iter(
            index
                .entries
                .iter()
                .filter(|(path, _)| pathspec.matches(path)),
        );
        let (os, mut doubtful) = (&self.repo.os, Vec::new());
        for some in entries.chunks(SURVEYED) {
            let paths = Vec::from_iter(some.iter().map(|(path, _)| &path[..]));
            for (&(path, entry), sight) in some.iter().zip(os.survey(&self.repo.top, &paths)?) {
                if !matches!(sight, Ok(Sight::Metadata(file)) if self.looks_unchanged(entry, &file))
                {
                    doubtful.push((path, entry));
                }
            }
            os.yield_now().await;
        }
        Ok(doubtful)
    }

    pub async fn doubtful_paths(
        &self,
        index: &Index,
        pathspec: &Pathspec,
    ) -> Outcome<Set<Vec<u8>>> {
        let entries = self.doubtful(index, pathspec).await?;
        Ok(entries.into_iter().map(|(path, _)| path.clone()).collect())
    }

    fn looks_unchanged(&self, known: &Entry, file: &Metadata) -> bool {
        known.is_stamp_of(file)
            && self.mode_of(file, Some(known.version)) == Some(known.version.mode)
            && !known.is_only_intended()
    }

    /// What adding the file would put in the index, in place of `known`. Its contents can then be read as an object.
    pub async fn entry_for(
        &mut self,
        path: &[u8],
        known: Option<&Entry>,
    ) -> Outcome<Option<Entry>> {
        if let Some(known) = known.filter(|known| known.is_unwatched()) {
            return Ok(Some(*known));
        }
        let (repo, known_version) = (self.repo, known.map(|known| known.version));
        let Some(file) = self.look(path)? else {
            return Ok(None);
        };
        if let Some(known) =
            known.filter(|known| known.version.mode == mode::SUBMODULE && file.is_dir())
        {
            Box::pin(repo.require_clean_submodule(path, known.version.id)).await?;
            return Ok(Some(*known));
        }
        let Some(mode) = self.mode_of(&file, known_version) else {
            return Ok(None);
        };
        if let Some(known) = known.filter(|known| self.looks_unchanged(known, &file)) {
            return Ok(Some(*known));
        }
        let contents = Box::pin(repo.read_work_file(path, mode, known_version)).await?;
        let id = Id::of(Kind::Blob, &contents)?;
        if known.is_none_or(|known| known.version.id != id || known.is_only_intended()) {
            repo.objects.imagine_as(id, Kind::Blob, contents);
        }
        Ok(Some(Entry::new(Version { mode, id }, Stamp::from(&file))))
    }

    pub async fn version_of(
        &mut self,
        path: &[u8],
        known: Option<&Entry>,
    ) -> Outcome<Option<Version>> {
        self.repo.os.yield_now().await;
        Ok(self
            .entry_for(path, known)
            .await?
            .map(|entry| entry.version))
    }

    /// Makes the index hold the file as it is, or lack it.
    pub async fn stage(&mut self, index: &mut Index, path: &[u8]) -> Outcome {
        match self.entry_for(path, index.entries.get(path)).await? {
            Some(entry) => {
                self.repo.objects.store(entry.version.id).await?;
                index.insert(path, entry)
            }
            None => index.set(path, None),
        }
    }
}

impl Repository {
    /// As it would be stored.
    pub async fn read_work_file(
        &self,
        path: &[u8],
        mode: u32,
        stored: Option<Version>,
    ) -> Outcome<Vec<u8>> {
        if mode == mode::LINK {
            return self
                .os
                .read_link(&self.file(path))
                .about("cannot read", path);
        }
        let contents = self
            .os
            .read_file(&self.file(path))
            .await
            .about("cannot read", path)?;
        self.to_stored_form(path, contents, stored).await
    }

    async fn require_clean_submodule(&self, path: &[u8], recorded: Id) -> Outcome {
        let Some(inner) = self.nested(path).await? else {
            return Ok(());
        };
        let (index, all) = (Index::read(&inner).await?, Pathspec::default());
        let is_clean = inner.head().await?.commit == Some(recorded)
            && inner
                .staged_changes(inner.head_tree().await?, &index, &all)
                .await?
                .is_empty()
            && inner.unstaged_changes(&index, &all).await?.is_empty();
        if !is_clean {
            unsupported!("a submodule with changes, such as '{}',", show(path));
        }
        Ok(())
    }

    /// `git status` counts these as a change, though no other command does.
    pub async fn refuse_untracked_in_submodules(
        &self,
        index: &Index,
        pathspec: &Pathspec,
    ) -> Outcome {
        let submodules = index
            .entries
            .iter()
            .filter(|(_, entry)| entry.version.mode == mode::SUBMODULE);
        for (path, _) in submodules.filter(|(path, _)| pathspec.matches(path)) {
            if let Some(inner) = self.nested(path).await? {
                let (index, all) = (Index::read(&inner).await?, Pathspec::default());
                if !untracked::Untracked::files(&inner, &index, &all)
                    .await?
                    .is_empty()
                {
                    unsupported!(
                        "a submodule with untracked files, such as '{}' (-uno passes over them),",
                        show(path)
                    );
                }
            }
        }
        Ok(())
    }

    /// From the index to the work tree. It leaves out the files in conflict.
    pub async fn unstaged_changes(
        &self,
        index: &Index,
        pathspec: &Pathspec,
    ) -> Outcome<Vec<Change>> {
        let (mut looker, mut changes) = (Looker::new(self), Vec::new());
        for (path, entry) in looker.doubtful(index, pathspec).await? {
            let new = looker.version_of(path, Some(entry)).await?;
            let old = Some(entry.version).filter(|_| !entry.is_only_intended() || new.is_none());
            if old != new {
                changes.push(Change::new(path.clone(), old, new));
            }
        }
        Ok(changes)
    }

    /// From a tree to the index.
    pub async fn staged_changes(
        &self,
        tree: Id,
        index: &Index,
        pathspec: &Pathspec,
    ) -> Outcome<Vec<Change>> {
        if index.known_tree() == Some(tree) {
            return Ok(Vec::new());
        }
        let mut changes = self
            .compare_trees(tree, self.imagine_tree(&index.files())?, pathspec)
            .await?;
        changes.retain(|change| !index.conflicts.contains_key(&change.path));
        changes.extend(
            index
                .conflicts
                .keys()
                .filter(|path| pathspec.matches(path))
                .map(|path| Change::conflict(path)),
        );
        changes.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(changes)
    }

    /// The files of the index, with those in `pathspec` as they are in the work tree.
    pub async fn work_files(&self, index: &Index, pathspec: &Pathspec) -> Outcome<Files> {
        let mut files = index.files();
        for change in self.unstaged_changes(index, pathspec).await? {
            match change.new {
                Some(version) => files.insert(change.path, version),
                None => files.remove(&change.path),
            };
        }
        let unmerged = index.conflicts.keys().filter(|path| pathspec.matches(path));
        files.extend(self.read_files(unmerged).await?);
        Ok(files)
    }

    /// Those of `paths` that are files, as they are.
    pub async fn read_files(&self, paths: impl Iterator<Item = &Vec<u8>>) -> Outcome<Files> {
        let (mut files, mut looker) = (Files::new(), Looker::new(self));
        for path in paths {
            let version = looker.version_of(path, None).await?;
            files.extend(version.map(|version| (path.clone(), version)));
        }
        Ok(files)
    }

    /// The files that differ from `tree` in the index, or from the index in the work tree, as they are there.
    pub async fn local_changes(&self, tree: Id, index: &Index) -> Outcome<Vec<Change>> {
        let (all, mut changes) = (Pathspec::default(), BTreeMap::new());
        for change in [
            self.staged_changes(tree, index, &all).await?,
            self.unstaged_changes(index, &all).await?,
        ]
        .concat()
        {
            let new = change.new;
            changes.entry(change.path.clone()).or_insert(change).new = new;
        }
        Ok(changes
            .into_values()
            .filter(|change| change.old.or(change.new).is_some())
            .collect())
    }

    /// Removes whatever is at `path`, with all that is in it.
    pub async fn remove_all(&self, path: &[u8]) -> Outcome {
        let mut waiting = vec![(path.to_vec(), false)];
        while let Some((path, is_emptied)) = waiting.pop() {
            let file = self.file(&path);
            if is_emptied {
                self.os.rmdir(&file).about("failed to remove", &path)?;
            } else if self
                .os
                .lstat(&file)
                .about("failed to remove", &path)?
                .is_dir()
            {
                let entries = self.os.read_dir(&file).about("failed to remove", &path)?;
                waiting.push((path.clone(), true));
                waiting.extend(
                    entries
                        .iter()
                        .map(|entry| (joined!(path, "/", entry.name), false)),
                );
            } else {
                self.os.unlink(&file).about("failed to remove", &path)?;
            }
            self.os.yield_now().await;
        }
        Ok(())
    }

    /// Removes a tracked file if it is there, and the folders that this leaves empty.
    pub fn remove_work_file(&self, path: &[u8]) -> Outcome {
        require_safe(path)?;
        match Looker::new(self).look(path)? {
            Some(found) if found.is_dir() => _ = self.os.rmdir(&self.file(path)),
            Some(_) => self
                .os
                .unlink(&self.file(path))
                .about("unable to unlink", path)?,
            None => return Ok(()),
        }
        let mut folders = folders_of(path)
            .rev()
            .take_while(|folder| joined!(folder, "/") != self.prefix);
        let _ = folders.try_for_each(|folder| self.os.rmdir(&self.file(folder)));
        self.attributes.forget_if_about(path);
        Ok(())
    }

    /// Puts `version` at `path`, in place of whatever is in the way. The old file stays until the new one is whole.
    pub async fn write_work_file(&self, path: &[u8], version: Version) -> Outcome<Entry> {
        require_safe(path)?;
        let (os, file) = (&*self.os, self.file(path));
        let contents = match version.mode {
            mode::SUBMODULE => Default::default(),
            mode::LINK => self.objects.blob(version.id).await?,
            _ => {
                self.to_work_form(path, self.objects.blob(version.id).await?)
                    .await?
            }
        };
        for folder in folders_of(path) {
            if os
                .lstat(&self.file(folder))
                .is_ok_and(|found| !found.is_dir())
            {
                os.unlink(&self.file(folder))
                    .about("unable to unlink", folder)?;
            }
        }
        create_folders_of(os, &file)?;
        match (os.lstat(&file), version.mode) {
            (Ok(old), mode::SUBMODULE) if old.is_dir() => {
                return Ok(Entry::new(version, Stamp::default()));
            }
            (Ok(old), _) if old.is_dir() || !mode::is_regular(version.mode) => {
                self.remove_all(path).await?
            }
            _ => {}
        }
        match version.mode {
            mode::SUBMODULE => os.mkdir(&file, 0o777).about("unable to create", path)?,
            mode::LINK => os
                .symlink(&contents, &file)
                .about("unable to create", path)?,
            mode::PROGRAM => replace_file(os, &file, 0o777, &contents).await?,
            _ => replace_file(os, &file, 0o666, &contents).await?,
        }
        self.attributes.forget_if_about(path);
        Ok(Entry::new(version, Stamp::from(&os.lstat(&file)?)))
    }
}
