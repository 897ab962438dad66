//! Where a response goes. A file is made only once there is something for it, so a failure leaves the old one.

use crate::program::{Cause, Context, Outcome, show};
use tellin_os::{Errno, Fd, OpenOptions, STDOUT};

pub struct Output<'a> {
    cx: &'a Context,
    /// `-` is standard output.
    pub path: Vec<u8>,
    fd: Option<Fd>,
    pub makes_folders: bool,
}

impl<'a> Output<'a> {
    pub fn new(cx: &'a Context, path: &[u8]) -> Self {
        Self {
            cx,
            path: path.into(),
            fd: None,
            makes_folders: false,
        }
    }

    pub fn is_standard(&self) -> bool {
        self.path == b"-"
    }

    async fn open(&mut self) -> Result<Fd, Errno> {
        match self.fd {
            Some(fd) => return Ok(fd),
            None if self.is_standard() => return Ok(STDOUT),
            None => {}
        }
        let slashes = (1..self.path.len()).filter(|&at| self.path[at] == b'/');
        for slash in slashes.filter(|_| self.makes_folders) {
            // If it cannot be made, opening the file will say so.
            let _ = self.cx.os.mkdir(&self.path[..slash], 0o777);
        }
        let fd = self.cx.os.open(&self.path, OpenOptions::CREATE).await?;
        Ok(*self.fd.insert(fd))
    }

    /// With no bytes, it only makes the file.
    pub async fn write(&mut self, bytes: &[u8]) -> Outcome {
        let written = match self.open().await {
            Ok(fd) => self.cx.os.write_all(fd, bytes).await,
            Err(error) => Err(error),
        };
        written.map_err(|error| {
            let path = show(&self.path);
            Cause::Writing.stop(format!("Failure writing output to {path}: {error}"))
        })
    }

    /// The next write to a file starts it again.
    pub fn close(&mut self) {
        if let Some(fd) = self.fd.take() {
            let _ = self.cx.os.close(fd);
        }
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
