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
    /// Their modes and times are set last, as filling a folder needs the one and changes the other.
    folders: Vec<(Vec<u8>, u32, i64)>,
}

fn restore(os: &dyn Os, path: &[u8], mode: Option<u32>, seconds: i64) -> Result<(), Errno> {
    let time = Some(Time { seconds, nanoseconds: 0 });
    os.set_times(path, time, time, Links::Keep).and(mode.map_or(Ok(()), |mode| os.chmod(path, mode)))
}

impl Unpacker {
    /// Replaces what is at `path`. For a file, it returns a descriptor to fill and pass to [`Unpacker::close`].
    pub async fn create(
        &mut self,
        os: &dyn Os,
        path: &[u8],
        content: &Content,
        mode: u32,
        time: i64,
    ) -> Result<Option<Fd>, Errno> {
        let path = trim_slashes(path);
        if !stays_inside(os, path) || matches!(content, Content::HardLink(other) if !stays_inside(os, other)) {
            return Err(Errno::Other("the name leads outside the target folder"));
        }
        create_parents(os, path)?;
        match os.lstat(path) {
            Ok(_) if matches!(content, Content::HardLink(other) if components(other).eq(components(path))) => {
                return Ok(None);
            }
            Ok(file) if file.is_dir() && !matches!(content, Content::Folder) => os.rmdir(path)?,
            Ok(file) if !file.is_dir() => os.unlink(path)?,
            _ => {}
        }
        match content {
            Content::File => return os.open(path, OpenOptions::CREATE_NEW.with_mode(0o600)).await.map(Some),
            Content::Folder => {
                self.folders.push((path.to_vec(), mode, time));
                if os.lstat(path).is_err() { os.mkdir(path, 0o700) } else { Ok(()) }
            }
            Content::Fifo => os.mkfifo(path, mode),
            Content::Symlink(target) => os.symlink(target, path).and_then(|()| restore(os, path, None, time)),
            Content::HardLink(other) => os.link(other, path),
        }
        .map(|()| None)
    }

    pub fn close(os: &dyn Os, fd: Fd, path: &[u8], mode: u32, time: i64) -> Result<(), Errno> {
        os.close(fd).and(restore(os, path, Some(mode), time))
    }

    pub fn finish(self, os: &dyn Os) -> Result<(), Errno> {
        // A later member may have put a link in a folder's place.
        let mut folders = self
            .folders
            .iter()
            .rev()
            .filter(|(path, ..)| stays_inside(os, path) && os.lstat(path).is_ok_and(|file| file.is_dir()));
        folders.try_for_each(|(path, mode, time)| restore(os, path, Some(*mode), *time))
    }
}
