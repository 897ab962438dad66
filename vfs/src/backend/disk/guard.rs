//! Keeps a real directory's hidden files out of reach, under any name.

use super::hidden::{self, KEY_SIZES, LONGEST_KEY_HEADING};
use super::repositories::CLOCK_TICK;
use super::{Disk, relative};
use crate::{Backend, BackendFile, Error, Intent, Kind, Metadata, Result, Time, join};
use std::collections::HashSet;
use std::time::SystemTime;

/// The hidden files that have several names.
pub(super) struct LinkedSecrets {
    inodes: HashSet<u64>,
    /// A file that was linked since then has changed since then.
    as_of: Time,
}

impl Disk {
    /// Whether `path` is in a folder that is left out of the mount altogether.
    pub(super) fn is_left_out(&self, path: &[u8]) -> bool {
        let is_within = |folder: &Vec<u8>| {
            let (start, rest) = path.split_at(folder.len().min(path.len()));
            start.eq_ignore_ascii_case(folder) && matches!(rest, [] | [b'/', ..])
        };
        self.left_out.iter().any(is_within)
    }

    fn is_tracked(&self, path: &[u8]) -> bool {
        self.repositories
            .tracks(&self.directory.join(relative(path)))
    }

    /// `file` is the one at `path`, if that is open already.
    fn is_secret(&self, path: &[u8], found: &Metadata, file: Option<&dyn BackendFile>) -> bool {
        let is_directory = found.kind == Kind::Directory;
        self.hidden.decides(path, is_directory).unwrap_or_else(|| {
            (hidden::has_credential_name(path, is_directory) || self.holds_key(path, found, file))
                && !self.is_tracked(path)
        })
    }

    pub(super) fn holds_key(
        &self,
        path: &[u8],
        found: &Metadata,
        file: Option<&dyn BackendFile>,
    ) -> bool {
        if found.kind != Kind::File || !KEY_SIZES.contains(&found.size) {
            return false;
        }
        let mut start = [0; LONGEST_KEY_HEADING];
        let count = match file {
            Some(file) => file.read_at(0, &mut start),
            None => self
                .open_regular(path, Intent::Read)
                .and_then(|file| file.read_at(0, &mut start)),
        };
        count.is_ok_and(|count| hidden::is_private_key(&start[..count]))
    }

    fn is_linked_to_secret(&self, path: &[u8], found: &Metadata) -> bool {
        if found.kind != Kind::File
            || found.links < 2
            || self.hidden.decides(path, false) == Some(false)
        {
            return false;
        }
        let mut known = self.linked_secrets.borrow_mut();
        known.take_if(|known| known.as_of <= found.changed);
        known
            .get_or_insert_with(|| self.find_linked_secrets())
            .inodes
            .contains(&found.inode)
    }

    fn find_linked_secrets(&self) -> LinkedSecrets {
        let as_of = Time::from(SystemTime::now() - CLOCK_TICK);
        // A key is known by its contents under every name, so only names matter here.
        let could_be =
            |path: &[u8]| self.hidden.has_globs() || hidden::has_credential_name(path, false);
        let candidates = self.walk(b"").filter(|path| could_be(path));
        let linked = candidates.filter_map(|path| Some((self.metadata(&path).ok()?, path)));
        let secrets =
            linked.filter(|(found, path)| found.links > 1 && self.is_secret(path, found, None));
        LinkedSecrets {
            inodes: secrets.map(|(found, _)| found.inode).collect(),
            as_of,
        }
    }

    /// Every path below `folder` that can be seen.
    pub(super) fn walk(&self, folder: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let mut waiting = vec![(folder.to_vec(), Kind::Directory)];
        let all = std::iter::from_fn(move || {
            let (path, kind) = waiting.pop()?;
            let entries = if kind == Kind::Directory {
                self.read_dir(&path).unwrap_or_default()
            } else {
                Vec::new()
            };
            waiting.extend(
                entries
                    .into_iter()
                    .map(|entry| (join(&path, &entry.name), entry.kind)),
            );
            Some(path)
        });
        all.skip(1)
    }

    pub(super) fn check_shown(
        &self,
        path: &[u8],
        found: &Metadata,
        file: Option<&dyn BackendFile>,
    ) -> Result<()> {
        // What a script has made itself is no secret from it.
        let is_exempt = path.is_empty() || self.made_here.borrow().contains(&found.inode);
        let is_hidden = !is_exempt
            && (self.is_secret(path, found, file) || self.is_linked_to_secret(path, found));
        if is_hidden {
            Err(Error::Hidden)
        } else {
            Ok(())
        }
    }

    /// A name may be made unless it is in a hidden folder, and changed unless its file is hidden.
    pub(super) fn check_name(&self, path: &[u8]) -> Result<()> {
        if self.is_left_out(path) {
            return Err(Error::Hidden);
        }
        let parent = &path[..path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
        match self.metadata(path) {
            Ok(found) => self.check_shown(path, &found, None),
            Err(_) => self
                .metadata(parent)
                .map_or(Ok(()), |found| self.check_shown(parent, &found, None)),
        }
    }

    /// A folder would take its hidden files along.
    pub(super) fn check_movable(&self, path: &[u8]) -> Result<()> {
        if self
            .left_out
            .iter()
            .any(|folder| folder.starts_with(&join(path, b"")))
        {
            return Err(Error::Hidden);
        }
        let is_directory = self.metadata(path)?.kind == Kind::Directory;
        self.walk(path)
            .take_while(|_| is_directory)
            .try_for_each(|inner| self.check_name(&inner))
    }
}
