//! New contents for a file, written beside it and then renamed over it.

use crate::files::folder_of;
use std::rc::Rc;
use tellin_os::{Access, Errno, Fd, FileKind, Links, OpenOptions, Os, Result};

const MOST_LINKS: usize = 40;

/// Dropping it without a commit leaves the file as it was.
pub struct Staged {
    os: Rc<dyn Os>,
    fd: Option<Fd>,
    target: Vec<u8>,
    /// `None` for a device or pipe, which cannot be replaced and is written directly.
    temporary: Option<Vec<u8>>,
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
fn follow_links(os: &dyn Os, path: &[u8]) -> Result<Vec<u8>> {
    let mut path = path.to_vec();
    for _ in 0..MOST_LINKS {
        let Ok(target) = os.read_link(&path) else { return Ok(path) };
        path = if target.starts_with(b"/") { target } else { [folder_of(&path), &target].concat() };
    }
    Err(Errno::Loop)
}

impl Staged {
    pub async fn begin(os: &Rc<dyn Os>, path: &[u8]) -> Result<Self> {
        let existing = match os.stat(path) {
            Ok(found) if found.kind == FileKind::File => Some(found),
            Ok(_) => {
                let fd = Some(os.open(path, OpenOptions::WRITE).await?);
                return Ok(Self { os: os.clone(), fd, target: path.to_vec(), temporary: None });
            }
            Err(Errno::NotFound) if !path.is_empty() => None,
            Err(error) => return Err(error),
        };
        // A rename would succeed regardless, but a file is made read-only for a reason.
        existing.map_or(Ok(()), |_| os.access(path, Access::Write))?;
        let target = follow_links(&**os, path)?;
        let mut random = [0; 8];
        os.fill_random(&mut random);
        let temporary =
            [folder_of(&target), format!(".tellin-{:016x}", u64::from_ne_bytes(random)).as_bytes()].concat();
        let options = OpenOptions::CREATE_NEW.with_mode(if existing.is_some() { 0o600 } else { 0o666 });
        let fd = Some(os.open(&temporary, options).await?);
        let staged = Self { os: os.clone(), fd, target, temporary: Some(temporary.clone()) };
        if let Some(existing) = existing {
            // Only a privileged user can keep another's ownership, but any member can keep the group.
            let _ = os.chown(&temporary, None, Some(existing.gid), Links::Keep);
            let _ = os.chown(&temporary, Some(existing.uid), None, Links::Keep);
            os.chmod(&temporary, existing.mode)?;
        }
        Ok(staged)
    }

    pub fn replaces_file(&self) -> bool {
        self.temporary.is_some()
    }

    pub async fn write(&self, bytes: &[u8]) -> Result<()> {
        self.os.write_all(self.fd.ok_or(Errno::BadDescriptor)?, bytes).await
    }

    /// Ends the writing, which is when a full disk may first show.
    pub fn seal(&mut self) -> Result<()> {
        let Some(fd) = self.fd.take() else { return Ok(()) };
        let synced = if self.replaces_file() { self.os.sync(fd) } else { Ok(()) };
        synced.and(self.os.close(fd))
    }

    pub fn commit(mut self) -> Result<()> {
        self.seal()?;
        if let Some(temporary) = &self.temporary {
            self.os.rename(temporary, &self.target)?;
        }
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(fd) = self.fd {
            let _ = self.os.close(fd);
        }
        if let Some(temporary) = &self.temporary {
            let _ = self.os.unlink(temporary);
        }
    }
}
