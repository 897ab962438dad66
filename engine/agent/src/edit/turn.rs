//! Commands that change the same file take turns, by a lock on it.

use super::signals::Deferred;
use crate::files::folder_of;
use std::rc::Rc;
use std::time::Duration;
use tellin_os::{Errno, Fd, Lock, Metadata, OpenOptions, Os, Result};

const PAUSE: Duration = Duration::from_millis(2);
/// How long to wait for a lock under which the file does not change. Its holder may be waiting for this command.
const PATIENCE: Duration = Duration::from_secs(5);
pub const STILL_LOCKED: Errno =
    Errno::Other("another process has held a lock (flock) on it for 5 seconds; it was not changed");

/// The file, open and locked until this is dropped.
pub struct Turn {
    os: Rc<dyn Os>,
    pub fd: Fd,
    /// Under a lock that was inherited, as in `flock f script`, the commands that share it take turns by the folder.
    folder: Option<Fd>,
}

/// Whether this process has inherited a lock on `file`.
fn has_inherited_lock(os: &dyn Os, file: &Metadata) -> bool {
    let open = os.read_dir(b"/dev/fd").unwrap_or_default();
    let mut descriptors = open
        .iter()
        .filter_map(|entry| str::from_utf8(&entry.name).ok()?.parse().ok());
    descriptors
        .any(|fd| os.fstat(fd).is_ok_and(|other| other.is_same_file(file)) && os.holds_lock(fd))
}

impl Turn {
    pub async fn take(
        os: &Rc<dyn Os>,
        path: &[u8],
        options: OpenOptions,
        signals: &Deferred,
    ) -> Result<Self> {
        let version = |file: Metadata| (file.inode, file.size, file.modified);
        let mut turn = Self::open(os, path, options).await?;
        let (mut seen, mut since) = (None, os.monotonic());
        loop {
            signals.check()?;
            let is_ours = turn.try_to_lock(path).await?;
            let current = os.stat(path)?;
            if seen.replace(version(current)) != Some(version(current)) {
                since = os.monotonic();
            }
            if !current.is_same_file(&os.fstat(turn.fd)?) {
                // The one before has renamed a new file over it.
                turn = Self::open(os, path, options).await?;
            } else if is_ours {
                return Ok(turn);
            }
            if os.monotonic() > since + PATIENCE {
                return Err(STILL_LOCKED);
            }
            os.sleep(PAUSE).await;
        }
    }

    async fn open(os: &Rc<dyn Os>, path: &[u8], options: OpenOptions) -> Result<Self> {
        Ok(Self {
            os: os.clone(),
            fd: os.open(path, options).await?,
            folder: None,
        })
    }

    async fn try_to_lock(&mut self, path: &[u8]) -> Result<bool> {
        let os = &*self.os;
        // Where there are no locks, there is nothing to wait for.
        let is_free = |fd| os.try_lock(fd, Lock::Exclusive) != Err(Errno::WouldBlock);
        let is_inherited = |fd| os.fstat(fd).map(|file| has_inherited_lock(os, &file));
        if is_free(self.fd) {
            return Ok(true);
        } else if !is_inherited(self.fd)? {
            return Ok(false);
        }
        let folder = match self.folder {
            Some(folder) => folder,
            None => {
                let file = os.real_path(path)?;
                let folder = os.open(folder_of(&file), OpenOptions::READ).await?;
                *self.folder.insert(folder)
            }
        };
        Ok(is_free(folder) || is_inherited(folder)?)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        for fd in self.folder.into_iter().chain([self.fd]) {
            let _ = self.os.close(fd);
        }
    }
}
