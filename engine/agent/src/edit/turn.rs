//! Commands that change the same file take turns, by a lock on it.

use super::signals::Deferred;
use std::rc::Rc;
use std::time::Duration;
use tellin_os::{Errno, Fd, Lock, Metadata, OpenOptions, Os, Result};

const PAUSE: Duration = Duration::from_millis(2);
/// A lock under which the file does not change for this long is no other edit's: `flock f replace f` must end.
const PATIENCE: Duration = Duration::from_secs(3);

/// The file, open and locked until this is dropped.
pub struct Turn {
    os: Rc<dyn Os>,
    pub fd: Fd,
}

impl Turn {
    pub async fn take(
        os: &Rc<dyn Os>,
        path: &[u8],
        options: OpenOptions,
        signals: &Deferred,
    ) -> Result<Self> {
        let version = |file: Metadata| (file.inode, file.size, file.modified);
        let mut turn = Self {
            os: os.clone(),
            fd: os.open(path, options).await?,
        };
        let (mut seen, mut since) = (None, os.monotonic());
        loop {
            signals.check()?;
            // Where there are no locks, there is nothing to wait for.
            let is_held = os.try_lock(turn.fd, Lock::Exclusive) == Err(Errno::WouldBlock);
            let current = os.stat(path)?;
            if seen.replace(version(current)) != Some(version(current)) {
                since = os.monotonic();
            }
            if !current.is_same_file(&os.fstat(turn.fd)?) {
                // The one before has renamed a new file over it.
                turn = Self {
                    os: os.clone(),
                    fd: os.open(path, options).await?,
                };
            } else if !is_held {
                return Ok(turn);
            }
            if os.monotonic() > since + PATIENCE {
                return Ok(turn);
            }
            os.sleep(PAUSE).await;
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.os.close(self.fd);
    }
}
