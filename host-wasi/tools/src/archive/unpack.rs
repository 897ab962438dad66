//! Creates the members of an archive, never outside the current folder.

use crate::support::path::{components, create_parents, stays_inside, trim_slashes};
use crate::support::prelude::*;
use tellin_os::{Fd, Links, Time};

pub enum Content {
    File,
    Folder,
    Fifo,
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
}

#[derive(Default)]
pub struct Unpacker {
    /// Whether names may lead anywhere, as `tar -P` allows.
    pub is_unconfined: bool,
    /// Their modes and times are set last, as filling a folder needs the one and changes the other.
    folders: Vec<(Vec<u8>, u32, Option<Time>)>,
}

fn restore(os: &dyn Os, path: &[u8], mode: Option<u32>, time: Option<Time>) -> Result<(), Errno> {
    os.set_times(path, None, time, Links::Keep)
        .and(mode.map_or(Ok(()), |mode| os.chmod(path, mode)))
}

impl Unpacker {
    pub fn may_touch(&self, os: &dyn Os, path: &[u8]) -> bool {
        self.is_unconfined || stays_inside(os, path)
    }

    /// Replaces what is at `path`. For a file, it returns a descriptor to fill and pass to [`Unpacker::close`].
    pub async fn create(
        &mut self,
        os: &dyn Os,
        path: &[u8],
        content: &Content,
        mode: u32,
        time: Option<Time>,
    ) -> Result<Option<Fd>, Errno> {
        let path = trim_slashes(path);
        if !self.may_touch(os, path)
            || matches!(content, Content::HardLink(other) if !self.may_touch(os, other))
        {
            return Err(Errno::Other("the name leads outside the target folder"));
        }
        create_parents(os, path)?;
        if let Content::HardLink(other) = content {
            os.lstat(other)?;
        }
        match os.lstat(path) {
            Ok(_) if matches!(content, Content::HardLink(other) if components(other).eq(components(path))) =>
            {
                return Ok(None);
            }
            Ok(file) if file.is_dir() && !matches!(content, Content::Folder) => os.rmdir(path)?,
            Ok(file) if !file.is_dir() => os.unlink(path)?,
            _ => {}
        }
        match content {
            Content::File => {
                return os
                    .open(path, OpenOptions::CREATE_NEW.with_mode(0o600))
                    .await
                    .map(Some);
            }
            Content::Folder => {
                self.folders.push((path.to_vec(), mode, time));
                if os.lstat(path).is_err() {
                    os.mkdir(path, 0o700)
                } else {
                    Ok(())
                }
            }
            Content::Fifo => os.mkfifo(path, mode),
            Content::Symlink(target) => os
                .symlink(target, path)
                .and_then(|()| restore(os, path, None, time)),
            Content::HardLink(other) => os.link(other, path),
        }
        .map(|()| None)
    }

    pub fn close(
        os: &dyn Os,
        fd: Fd,
        path: &[u8],
        mode: u32,
        time: Option<Time>,
    ) -> Result<(), Errno> {
        os.close(fd).and(restore(os, path, Some(mode), time))
    }

    pub fn finish(&mut self, os: &dyn Os) -> Result<(), Errno> {
        let folders = std::mem::take(&mut self.folders);
        // A later member may have put a link in a folder's place.
        let is_still_there = |path: &[u8]| {
            self.may_touch(os, path) && os.lstat(path).is_ok_and(|file| file.is_dir())
        };
        let mut folders = folders
            .iter()
            .rev()
            .filter(|(path, ..)| is_still_there(path));
        folders.try_for_each(|(path, mode, time)| restore(os, path, Some(*mode), *time))
    }
}
