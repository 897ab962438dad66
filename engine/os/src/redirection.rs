//! Changes to descriptors, described as data so that a new process can make them for itself.

use crate::{Command, Errno, Fd, OpenOptions, Os, Pid, Result};
use std::task::Poll;

/// What a descriptor is to become.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A file whose opening does not wait for another process.
    File(&'a [u8], OpenOptions),
    /// As by [`Os::open_bytes`].
    Bytes(&'a [u8]),
    Copy(Fd),
    Closed,
}

#[derive(Clone, Copy, Debug)]
pub struct Redirection<'a> {
    pub fd: Fd,
    pub source: Source<'a>,
}

impl Redirection<'_> {
    /// Makes the change in the calling process.
    pub fn apply(&self, os: &(impl Os + ?Sized)) -> Result<()> {
        let opened = match self.source {
            Source::File(path, options) => match os.poll_open(path, options) {
                Poll::Ready(opened) => opened?,
                Poll::Pending => return Err(Errno::WouldBlock),
            },
            Source::Bytes(contents) => os.open_bytes(contents)?,
            Source::Copy(from) => return os.dup2(from, self.fd),
            Source::Closed => {
                let _ = os.close(self.fd);
                return Ok(());
            }
        };
        let moved = os.dup2(opened, self.fd);
        if opened != self.fd {
            let _ = os.close(opened);
        }
        moved
    }

    fn highest_descriptor(&self) -> Fd {
        match self.source {
            Source::Copy(from) => from.max(self.fd),
            _ => self.fd,
        }
    }
}

/// Makes the changes in this process, starts the program, and undoes them.
pub(crate) fn spawn_and_restore(
    os: &(impl Os + ?Sized),
    command: &Command,
    redirections: &[Redirection],
) -> Result<Pid> {
    let highest = redirections.iter().map(Redirection::highest_descriptor);
    let out_of_the_way = highest.max().unwrap_or(0).saturating_add(1).max(10);
    let mut backups = Vec::with_capacity(redirections.len());
    let redirected = redirections.iter().try_for_each(|redirection| {
        let backup = match os.dup(redirection.fd, out_of_the_way) {
            Err(Errno::BadDescriptor) => None,
            copy => Some(copy?),
        };
        let was_private = os.closes_on_exec(redirection.fd) == Ok(true);
        backups.push((redirection.fd, backup, was_private));
        redirection.apply(os)
    });
    let spawned = redirected.and_then(|()| os.spawn(command));
    for (fd, backup, was_private) in backups.into_iter().rev() {
        let _ = match backup {
            // Only `dup` makes a descriptor that closes on exec.
            Some(backup) if was_private => {
                let _ = os.close(fd);
                os.dup(backup, fd).and(os.close(backup))
            }
            Some(backup) => os.dup2(backup, fd).and(os.close(backup)),
            None => os.close(fd),
        };
    }
    spawned
}
