//! Brings the index and the work tree to other versions of some files, without losing the user's changes.

use super::Looker;
use super::attributes::is_attributes_file;
use super::ignore::Ignores;
use super::untracked::Untracked;
use crate::paths::{folders_of, require_safe};
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use std::collections::BTreeMap;

/// What each path is to hold.
pub type Updates = BTreeMap<Vec<u8>, Option<Version>>;

fn listed(paths: &[Vec<u8>]) -> String {
    paths
        .iter()
        .map(|path| format!("\t{}\n", show(path)))
        .collect()
}

pub fn would_overwrite(paths: &[Vec<u8>], operation: &str) -> String {
    let advice = "Please commit your changes or stash them first.\nAborting";
    format!(
        "Your local changes to the following files would be overwritten by {operation}:\n{}{advice}",
        listed(paths)
    )
}

impl Repository {
    /// Whether putting a file at `path`, where the index has none, would destroy something that is not ignored.
    async fn is_obstructed(
        &self,
        index: &Index,
        updates: &Updates,
        path: &[u8],
        ignores: &mut Ignores<'_>,
    ) -> Outcome<bool> {
        let mut looker = Looker::new(self);
        for name in folders_of(path).chain([path]) {
            match looker.look(name)? {
                None => break,
                Some(found) if found.is_dir() => {}
                Some(_) if updates.get(name) == Some(&None) && index.has(name) => break,
                Some(_) => return Ok(!ignores.covers(name, false).await?),
            }
            if name == path && updates[path].is_some_and(|new| new.mode != mode::SUBMODULE) {
                let inside = Pathspec::exactly(self, path)?;
                return Ok(!Untracked::find(self, index, &inside, ignores, false)
                    .await?
                    .files
                    .is_empty());
            }
        }
        Ok(false)
    }

    /// Fails if the updates would overwrite what is only in the work tree, or only in other entries of the index.
    pub async fn check_updates(
        &self,
        index: &Index,
        updates: &Updates,
        operation: &str,
    ) -> Outcome {
        let (mut looker, mut ignores) = (Looker::new(self), Ignores::standard(self, &[]).await?);
        let (mut changed, mut untracked) = (Vec::new(), Vec::new());
        for (path, new) in updates {
            if new.is_some() {
                changed.extend(
                    index
                        .in_the_way_of(path)
                        .into_iter()
                        .filter(|other| updates.get(other) != Some(&None)),
                );
            }
            match index.entries.get(path) {
                Some(entry) if entry.version.mode == mode::SUBMODULE => {}
                Some(entry) => {
                    let is_there = looker.look(path)?.is_some();
                    if is_there
                        && looker.version_of(path, Some(entry)).await? != Some(entry.version)
                    {
                        changed.push(path.clone());
                    }
                }
                None if new.is_some()
                    && self
                        .is_obstructed(index, updates, path, &mut ignores)
                        .await? =>
                {
                    untracked.push(path.clone())
                }
                None => {}
            }
        }
        if !changed.is_empty() {
            error!("{}", would_overwrite(&changed, operation));
        } else if !untracked.is_empty() {
            let advice = "Please move or remove them first.\nAborting";
            error!(
                "The following untracked working tree files would be overwritten by {operation}:\n{}{advice}",
                listed(&untracked)
            );
        }
        Ok(())
    }

    /// Changes the work tree, and the index if there is one. All that can be refused is, before anything changes.
    pub async fn apply_updates(&self, updates: &Updates, mut index: Option<&mut Index>) -> Outcome {
        for (path, new) in updates {
            require_safe(path)?;
            if index
                .as_ref()
                .and_then(|index| index.entries.get(path))
                .is_some_and(|entry| entry.is_unwatched())
            {
                unsupported!(
                    "changing '{}', which is marked assume-unchanged or skip-worktree,",
                    show(path)
                );
            }
            if let Some(new) = new.filter(|new| new.kind() == Kind::Blob) {
                self.check_convertible(path).await?;
                self.objects.require(new.id).await?;
            }
        }
        let mut ordered = Vec::from_iter(updates);
        // Removals make room, and attributes say how the other files are written.
        ordered.sort_by_key(|(path, new)| (new.is_some(), !is_attributes_file(path)));
        for (path, new) in ordered {
            let entry = match new {
                Some(version) => Some(self.write_work_file(path, *version).await?),
                None => self.remove_work_file(path).map(|()| None)?,
            };
            match (&mut index, entry) {
                (Some(index), Some(entry)) => index.insert(path, entry)?,
                (Some(index), None) => index.remove(path),
                (None, _) => {}
            }
            self.os.yield_now().await;
        }
        Ok(())
    }

    /// Goes from one tree to another, and keeps the changes to the files that are the same in both.
    pub async fn switch_trees(
        &self,
        index: &mut Index,
        old: Id,
        new: Id,
        operation: &str,
    ) -> Outcome {
        if !index.conflicts.is_empty() {
            error!("you need to resolve your current index first");
        }
        let (mut updates, mut staged, mut in_the_way) =
            (Updates::new(), Vec::new(), Updates::new());
        for change in self.compare_trees(old, new, &Pathspec::default()).await? {
            match index.version(&change.path) {
                // A deletion that is staged on both sides must not leave the file behind as untracked.
                None if change.new.is_none() => _ = in_the_way.insert(change.path, change.old),
                own if own == change.new => {}
                own if own == change.old => _ = updates.insert(change.path, change.new),
                _ => staged.push(change.path),
            }
        }
        if !staged.is_empty() {
            error!("{}", would_overwrite(&staged, operation));
        }
        in_the_way.retain(|path, _| index.in_the_way_of(path).is_empty());
        self.check_updates(index, &in_the_way, operation).await?;
        self.check_updates(index, &updates, operation).await?;
        self.apply_updates(&updates, Some(index)).await
    }

    /// Makes the index and its files what `tree` has, whatever they were.
    pub async fn reset_hard(&self, index: &mut Index, tree: Id) -> Outcome {
        let (wanted, mut looker) = (
            self.files_of(tree, &Pathspec::default()).await?,
            Looker::new(self),
        );
        let unwanted = index
            .paths()
            .into_iter()
            .filter(|path| !wanted.contains_key(path));
        let mut updates: Updates = unwanted.map(|path| (path, None)).collect();
        let doubtful = looker.doubtful_paths(index, &Pathspec::default()).await?;
        for (path, version) in wanted {
            let is_as_wanted = match index
                .entries
                .get(&path)
                .filter(|entry| entry.version == version && !entry.is_only_intended())
            {
                Some(_) if !doubtful.contains(&path[..]) => true,
                Some(_) if version.mode == mode::SUBMODULE => looker.look(&path)?.is_some(),
                Some(entry) => looker.version_of(&path, Some(entry)).await? == Some(version),
                None => false,
            };
            if !is_as_wanted {
                updates.insert(path, Some(version));
            }
        }
        self.apply_updates(&updates, Some(index)).await
    }
}
