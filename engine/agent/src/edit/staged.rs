//! New contents for a file, written in full beside it before it changes.

use crate::files::folder_of;
use std::ops::Range;
use std::rc::Rc;
use tellin_os::{Access, Errno, Fd, Links, OpenOptions, Os, Result, SeekFrom};
use tellin_text::stream::BLOCK;

const MOST_LINKS: usize = 40;

/// Dropping it without a commit leaves the file as it was.
pub struct Staged {
    os: Rc<dyn Os>,
    fd: Option<Fd>,
    target: Vec<u8>,
    /// `None` once it is no longer ours to remove.
    temporary: Option<Vec<u8>>,
    /// A rename would part the file from its other hard links, or give it another owner.
    in_place: bool,
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
fn follow_links(os: &dyn Os, path: &[u8]) -> Result<Vec<u8>> {
    let mut path = path.to_vec();
    for _ in 0..MOST_LINKS {
        let Ok(target) = os.read_link(&path) else {
            return Ok(path);
        };
        path = if target.starts_with(b"/") {
            target
        } else {
            [folder_of(&path), &target].concat()
        };
    }
    Err(Errno::Loop)
}

/// Writes that part of `from` where `to` stands.
async fn copy(os: &dyn Os, from: Fd, part: Range<u64>, to: Fd) -> Result<()> {
    os.seek(from, SeekFrom::Start(part.start))?;
    let (mut buffer, mut left) = (vec![0; BLOCK], part.end.saturating_sub(part.start));
    while left > 0 {
        let count = os
            .read(from, &mut buffer[..left.min(BLOCK as u64) as usize])
            .await?;
        if count == 0 {
            return Err(Errno::Other("the temporary file was cut short"));
        }
        os.write_all(to, &buffer[..count]).await?;
        left -= count as u64;
    }
    Ok(())
}

/// Keeps what was `added` to a file of `old_size` only if all of it has reached the disk.
pub fn settle_addition(os: &dyn Os, fd: Fd, old_size: u64, added: Result<()>) -> Result<()> {
    added
        .and_then(|()| os.sync(fd))
        .inspect_err(|_| _ = os.truncate(fd, old_size))
}

impl Staged {
    /// `path` is a regular file, or nothing yet.
    pub async fn begin(os: &Rc<dyn Os>, path: &[u8]) -> Result<Self> {
        let existing = match os.stat(path) {
            Err(Errno::NotFound) if !path.is_empty() => None,
            found => Some(found?),
        };
        // A rename would succeed regardless, but a file is made read-only for a reason.
        existing.map_or(Ok(()), |_| os.access(path, Access::Write))?;
        let target = follow_links(&**os, path)?;
        let mut random = [0; 8];
        os.fill_random(&mut random);
        let temporary = [
            folder_of(&target),
            format!(".tellin-{:016x}", u64::from_ne_bytes(random)).as_bytes(),
        ]
        .concat();
        let options =
            OpenOptions::CREATE_NEW.with_mode(if existing.is_some() { 0o600 } else { 0o666 });
        let fd = os.open(&temporary, options).await?;
        let mut staged = Self {
            os: os.clone(),
            fd: Some(fd),
            target,
            temporary: Some(temporary.clone()),
            in_place: false,
        };
        if let Some(existing) = existing {
            let _ = os.chown(
                &temporary,
                Some(existing.uid),
                Some(existing.gid),
                Links::Keep,
            );
            let made = os.fstat(fd)?;
            staged.in_place =
                existing.links > 1 || (made.uid, made.gid) != (existing.uid, existing.gid);
            if !staged.in_place {
                os.chmod(&temporary, existing.mode)?;
            }
        }
        Ok(staged)
    }

    pub async fn write(&self, bytes: &[u8]) -> Result<()> {
        self.os
            .write_all(self.fd.ok_or(Errno::BadDescriptor)?, bytes)
            .await
    }

    /// Ends the writing, which is when a full disk may first show.
    pub fn seal(&mut self) -> Result<()> {
        let Some(fd) = self.fd.take() else {
            return Ok(());
        };
        self.os.sync(fd).and(self.os.close(fd))
    }

    /// Opens what was written, and gives its size.
    async fn reopen(&mut self) -> Result<(Fd, u64)> {
        self.seal()?;
        let fd = self
            .os
            .open(
                self.temporary.as_ref().ok_or(Errno::NotFound)?,
                OpenOptions::READ,
            )
            .await?;
        self.fd = Some(fd);
        Ok((fd, self.os.fstat(fd)?.size))
    }

    /// Writes the new contents where `to` stands, in place of a commit.
    pub async fn copy_to(mut self, to: Fd) -> Result<()> {
        let (from, size) = self.reopen().await?;
        copy(&*self.os, from, 0..size, to).await
    }

    pub async fn commit(mut self) -> Result<()> {
        if self.in_place {
            let fd = self.os.open(&self.target, OpenOptions::WRITE).await?;
            return self.overwrite(fd).await.and(self.os.close(fd));
        }
        self.seal()?;
        self.os.rename(
            self.temporary.as_ref().ok_or(Errno::NotFound)?,
            &self.target,
        )?;
        self.temporary = None;
        Ok(())
    }

    /// What the file grows by is written first, so that a full disk shows while its old bytes are still whole.
    async fn overwrite(&mut self, to: Fd) -> Result<()> {
        let (from, new_size) = self.reopen().await?;
        let os = &*self.os;
        let old_size = os.seek(to, SeekFrom::End(0))?;
        settle_addition(
            os,
            to,
            old_size,
            copy(os, from, old_size..new_size, to).await,
        )?;
        os.seek(to, SeekFrom::Start(0))?;
        let copied = copy(os, from, 0..old_size.min(new_size), to).await;
        if copied
            .and_then(|()| os.truncate(to, new_size))
            .and_then(|()| os.sync(to))
            .is_err()
        {
            self.temporary = None;
            return Err(Errno::Other(
                "it was only partly written; its new contents are in .tellin-* beside it",
            ));
        }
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
