//! The descriptors that redirections have changed, with the backups that undo them.

use tellin_os::{Errno, Fd, Os};

/// Scripts own the numbers below this.
pub const FIRST_PRIVATE: Fd = 10;

/// A descriptor that has been changed.
#[derive(Clone)]
struct Saved {
    fd: Fd,
    /// `None` if it was closed.
    backup: Option<Fd>,
    /// It closes with its command, even if that is `exec`.
    is_substitution: bool,
}

/// A stack. Each command notes its height, and goes back to that when it ends.
#[derive(Clone, Default)]
pub struct Descriptors(Vec<Saved>);

pub fn move_descriptor(os: &dyn Os, from: Fd, to: Fd) {
    // Both numbers are known to be valid.
    let _ = os.dup2(from, to);
    if from != to {
        let _ = os.close(from);
    }
}

impl Descriptors {
    #[inline]
    pub fn height(&self) -> usize {
        self.0.len()
    }

    /// Whether a redirection above `height` has changed `fd`.
    pub fn has_changed(&self, fd: Fd, height: usize) -> bool {
        self.0.iter().skip(height).any(|saved| saved.fd == fd)
    }

    pub fn is_backup(&self, fd: Fd) -> bool {
        self.0.iter().any(|saved| saved.backup == Some(fd))
    }

    /// For a new descriptor that closes with its command.
    pub fn close_later(&mut self, fd: Fd) {
        self.0.push(Saved {
            fd,
            backup: None,
            is_substitution: false,
        });
    }

    /// The same for that of `<(..)`, which closes even if the command is `exec`.
    pub fn close_substitution_later(&mut self, fd: Fd) {
        self.0.push(Saved {
            fd,
            backup: None,
            is_substitution: true,
        });
    }

    pub fn save(&mut self, os: &dyn Os, fd: Fd) -> Result<(), Errno> {
        let mut backup = match os.dup(fd, FIRST_PRIVATE) {
            Err(Errno::BadDescriptor) => None,
            copy => Some(copy?),
        };
        // If `fd` was itself a backup, the copy takes over that job.
        if let Some(displaced) = self.0.iter_mut().find(|saved| saved.backup == Some(fd)) {
            displaced.backup = backup.take();
        }
        self.0.push(Saved {
            fd,
            backup,
            is_substitution: false,
        });
        Ok(())
    }

    /// Undoes the latest change if it is above `height`, and says which descriptor that was.
    pub fn restore_one(&mut self, os: &dyn Os, height: usize) -> Option<Fd> {
        if self.height() <= height {
            return None;
        }
        let Saved { fd, backup, .. } = self.0.pop()?;
        match backup {
            Some(backup) => move_descriptor(os, backup, fd),
            None => _ = os.close(fd),
        }
        Some(fd)
    }

    /// Makes the redirections above `height` lasting.
    pub fn keep(&mut self, os: &dyn Os, height: usize) {
        for saved in self.0.split_off(height) {
            if let Some(unneeded) = saved.backup.or(saved.is_substitution.then_some(saved.fd)) {
                let _ = os.close(unneeded);
            }
        }
    }

    /// A child never undoes its parent's redirections, and a backup would hold a pipe open.
    pub fn drop_backups(&mut self, os: &dyn Os) {
        for backup in self.0.drain(..).filter_map(|saved| saved.backup) {
            let _ = os.close(backup);
        }
    }
}
