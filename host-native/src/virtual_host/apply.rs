//! Writes a rehearsal's changes to the real disk. New contents are all written under temporary names first, so that a
//! full disk changes nothing, and each then takes its place with one rename.

use std::collections::BTreeSet;
use tellin_machine::vfs::{Backend, Change, Disk, Edit, Error, Fs, Intent, Kind, Result, Version, join};

pub fn apply(fs: &Fs, changes: &[Change], disk: &Disk) -> std::result::Result<(), String> {
    let mut plan = Plan { fs, disk, staged: Vec::new() };
    let describe = |(path, error): Failure| format!("{}: {error}", path.escape_ascii());
    plan.stage(changes).map_err(|failure| format!("nothing was applied: {}", describe(failure)))?;
    plan.commit(changes).map_err(|failure| format!("only some changes were applied: {}", describe(failure)))
}

type Failure<'a> = (&'a [u8], Error);

struct Plan<'a> {
    fs: &'a Fs,
    disk: &'a Disk,
    /// For each change, the temporary name of its new file or link.
    staged: Vec<Option<Vec<u8>>>,
}

fn parent(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn is_directory(side: &Option<Version>) -> bool {
    side.as_ref().is_some_and(Version::is_directory)
}

impl Plan<'_> {
    fn stage<'a>(&mut self, changes: &'a [Change]) -> std::result::Result<(), Failure<'a>> {
        let comes_or_goes = |change: &&Change| !(is_directory(&change.before) && is_directory(&change.after));
        let unsettled: BTreeSet<&[u8]> = changes.iter().filter(comes_or_goes).map(|change| &change.path[..]).collect();
        for (index, change) in changes.iter().enumerate() {
            let mut folder = parent(&change.path);
            while !folder.is_empty() && unsettled.contains(folder) {
                folder = parent(folder);
            }
            let temporary = join(folder, format!(".tellin-apply-{}-{index}", std::process::id()).as_bytes());
            self.staged.push(None);
            self.stage_one(index, change, temporary).map_err(|error| (&change.path[..], error))?;
        }
        Ok(())
    }

    fn stage_one(&mut self, index: usize, change: &Change, temporary: Vec<u8>) -> Result<()> {
        let Some(after) = change.after.as_ref().filter(|after| !after.is_directory()) else { return Ok(()) };
        let contents = self.fs.contents(after)?;
        if after.metadata.kind == Kind::Symlink {
            self.disk.edit(&temporary, Edit::MakeSymlink { target: &contents })?;
            self.staged[index] = Some(temporary);
            return Ok(());
        }
        let alike =
            |before: &&Version| (before.metadata.kind, before.metadata.size) == (Kind::File, after.metadata.size);
        if change.before.as_ref().filter(alike).is_some_and(|before| self.fs.contents(before).as_ref() == Ok(&contents))
        {
            return Ok(());
        }
        let file = self.disk.open(&temporary, Intent::Create { mode: 0o600 })?;
        let temporary = self.staged[index].insert(temporary);
        let mut written = 0;
        while written < contents.len() {
            written += file.write_at(written as u64, &contents[written..])?;
        }
        self.disk.edit(temporary, Edit::SetTimes { accessed: None, modified: Some(after.metadata.modified) })?;
        self.disk.edit(temporary, Edit::SetMode { mode: after.metadata.mode })
    }

    fn commit<'a>(&mut self, changes: &'a [Change]) -> std::result::Result<(), Failure<'a>> {
        let edit =
            |change: &'a Change, edit| self.disk.edit(&change.path, edit).map_err(|error| (&change.path[..], error));
        for change in changes.iter().rev() {
            match (is_directory(&change.before), is_directory(&change.after)) {
                (true, false) => edit(change, Edit::RemoveDirectory)?,
                (false, makes_way) if change.before.is_some() && (makes_way || change.after.is_none()) => {
                    edit(change, Edit::RemoveFile)?;
                }
                _ => {}
            }
        }
        let mut modes = Vec::new();
        for (change, staged) in changes.iter().zip(&mut self.staged) {
            if let Some(temporary) = staged {
                self.disk
                    .edit(temporary, Edit::Rename { to: &change.path })
                    .map_err(|error| (&change.path[..], error))?;
                *staged = None;
            } else if let Some(after) = &change.after {
                if after.is_directory() && !is_directory(&change.before) {
                    edit(change, Edit::MakeDirectory { mode: 0o700 })?;
                }
                modes.push((change, after.metadata.mode));
            }
        }
        // Last, and from the inside out, since a directory may lose the right to be written to.
        modes.into_iter().rev().try_for_each(|(change, mode)| edit(change, Edit::SetMode { mode }))
    }
}

impl Drop for Plan<'_> {
    fn drop(&mut self) {
        for temporary in self.staged.iter().flatten() {
            // The failure that led here is the one to report.
            let _ = self.disk.edit(temporary, Edit::RemoveFile);
        }
    }
}
