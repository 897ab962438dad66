//! The mounted folders as the disk has them: which of their files are hidden, and whether anything has changed.

use super::watch::{News, Watch};
use crate::virtual_host::flags::{Flags, Mount};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tellin_drafts::Store;
use tellin_machine::vfs::{Disk, MountMode};

pub struct Folder {
    pub point: Vec<u8>,
    pub mode: MountMode,
    disk: Disk,
    watch: Option<Watch>,
    /// From its top.
    hidden: BTreeSet<Vec<u8>>,
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Folder {
    /// It `is_watched` if more than one script will run.
    pub fn open(
        mount: &Mount,
        flags: &Flags,
        store: Option<&Store>,
        is_watched: bool,
    ) -> Result<Self, String> {
        let disk = mount.open(&flags.hidden, store)?;
        Ok(Self {
            point: mount.point.clone(),
            mode: mount.mode,
            watch: is_watched.then(|| Watch::new(disk.directory())),
            disk,
            hidden: BTreeSet::new(),
        })
    }

    pub fn real(&self) -> &Path {
        self.disk.directory()
    }

    /// Finds the hidden files from `path` down.
    pub fn look_through(&mut self, path: &[u8]) {
        let mut watch = |folder: &[u8]| self.watch.iter_mut().for_each(|watch| watch.add(folder));
        self.hidden.extend(self.disk.find_hidden(path, &mut watch));
    }

    /// Returns whether the disk has changed since the last time.
    pub fn catch_up(&mut self) -> bool {
        let paths = match self.watch.as_mut().map(Watch::take_news) {
            None => return false,
            Some(News::Paths(paths)) => paths,
            Some(News::Unknown) => BTreeSet::from([Vec::new()]),
        };
        for path in &paths {
            self.hidden.remove(path);
            self.look_through(path);
        }
        !paths.is_empty()
    }

    /// By their names inside, but for those where the session `has_own` files.
    pub fn hidden(&self, has_own: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = PathBuf> {
        let covered = self.hidden.iter().filter(move |path| !has_own(path));
        covered.map(|path| path_of(&self.point).join(path_of(path)))
    }
}
