//! Reading folders.

use super::Process;
use super::descriptors::file_type;
use super::memory::{Address, Span};
use tellin_os::{DirEntry, Errno, Fd, FileKind, Result};
use tellin_vfs::join;

/// What `tellin.list` gives for every inode. With 0, wasi-libc would look each one up.
const UNKNOWN_INODE: u64 = u64::MAX;

pub struct Entry {
    name: Vec<u8>,
    kind: FileKind,
    inode: u64,
}

impl Process {
    pub(super) fn fd_readdir(
        &mut self,
        fd: Fd,
        buffer: Span,
        cookie: u64,
        count: Address,
    ) -> Result<()> {
        self.read_folder(fd, buffer, cookie, count, true)
    }

    pub(super) fn list(&mut self, fd: Fd, buffer: Span, cookie: u64, count: Address) -> Result<()> {
        self.read_folder(fd, buffer, cookie, count, false)
    }

    fn entries(&mut self, fd: Fd, with_inodes: bool) -> Result<Vec<Entry>> {
        if !self.os().fstat(fd)?.is_dir() {
            return Err(Errno::NotDirectory);
        }
        let path = self.path_of(fd)?;
        let dots = [".", ".."].map(|name| DirEntry {
            name: name.into(),
            kind: FileKind::Directory,
        });
        let entry = |DirEntry { name, kind }| {
            let found = with_inodes.then(|| self.os().lstat(&join(&path, &name)).ok());
            let inode = found.flatten().map_or(UNKNOWN_INODE, |found| found.inode);
            Entry { name, kind, inode }
        };
        let listed = self.os().read_dir(&path)?;
        Ok(dots.into_iter().chain(listed).map(entry).collect())
    }

    /// A cookie is the number of entries that have been read.
    fn read_folder(
        &mut self,
        fd: Fd,
        buffer: Span,
        cookie: u64,
        count: Address,
        with_inodes: bool,
    ) -> Result<()> {
        let opened = self.opened(fd)?;
        if cookie == 0 || opened.listing.borrow().is_empty() {
            opened.listing.replace(self.entries(fd, with_inodes)?);
        }
        let (listing, mut bytes) = (opened.listing.borrow(), Vec::new());
        let first = usize::try_from(cookie).unwrap_or(usize::MAX);
        for (index, entry) in listing.iter().enumerate().skip(first) {
            if bytes.len() >= buffer.len as usize {
                break;
            }
            let length_and_type = entry.name.len() as u64 | u64::from(file_type(entry.kind)) << 32;
            let head = [index as u64 + 1, entry.inode, length_and_type];
            bytes.extend(head.into_iter().flat_map(u64::to_le_bytes));
            bytes.extend(&entry.name);
        }
        // A full buffer, whose last entry may be cut, tells the program that there is more.
        self.instance.fill(buffer, bytes, count);
        Ok(())
    }
}
