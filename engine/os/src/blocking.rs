//! The `async` forms of the calls that can block.

use crate::{
    Command, Errno, Fd, OpenOptions, Os, Pid, Result, Signal, WaitOptions, WaitStatus, Watch,
};
use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// A boxed future that stays on its thread.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// The future's result if it needs no waiting, which on a native host is always.
pub fn finish_now<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

async fn uninterrupted<T>(mut call: impl FnMut() -> Poll<Result<T>>) -> Result<T> {
    poll_fn(|_| {
        loop {
            match call() {
                Poll::Ready(Err(Errno::Interrupted)) => {}
                other => return other,
            }
        }
    })
    .await
}

/// These carry on after a caught signal, unless they say otherwise.
impl dyn Os + '_ {
    pub async fn open(&self, path: &[u8], options: OpenOptions) -> Result<Fd> {
        uninterrupted(|| self.poll_open(path, options)).await
    }

    pub async fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize> {
        uninterrupted(|| self.poll_read(fd, buffer)).await
    }

    pub async fn read_to_end(&self, fd: Fd, contents: &mut Vec<u8>) -> Result<()> {
        let mut filled = contents.len();
        let result = loop {
            if filled == contents.len() {
                contents.resize(filled + filled.clamp(512, 1 << 20), 0);
            }
            match self.read(fd, &mut contents[filled..]).await {
                Ok(0) => break Ok(()),
                Ok(count) => filled += count,
                Err(error) => break Err(error),
            }
        };
        contents.truncate(filled);
        result
    }

    pub async fn read_file(&self, path: &[u8]) -> Result<Vec<u8>> {
        let fd = self.open(path, OpenOptions::READ).await?;
        let mut contents = Vec::new();
        let result = self.read_to_end(fd, &mut contents).await;
        self.close(fd)?;
        result.map(|()| contents)
    }

    pub async fn write_all(&self, fd: Fd, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[uninterrupted(|| self.poll_write(fd, bytes)).await?..];
        }
        Ok(())
    }

    /// Fails with [`Errno::Interrupted`] on a caught signal.
    pub async fn ready(&self, watches: &mut [Watch], deadline: Option<Duration>) -> Result<usize> {
        poll_fn(|_| self.poll_ready(watches, deadline)).await
    }

    pub async fn sleep(&self, duration: Duration) {
        let deadline = self.monotonic().checked_add(duration);
        while self.ready(&mut [], deadline).await == Err(Errno::Interrupted) {}
    }

    /// Waits for `child` to end.
    pub async fn wait(&self, child: Pid) -> Result<WaitStatus> {
        let ended = uninterrupted(|| self.poll_wait(Some(child), WaitOptions::BLOCK)).await?;
        ended.map(|(_, status)| status).ok_or(Errno::NoChild)
    }

    /// Returns only if the program could not be started.
    pub async fn exec(&self, command: &Command<'_>) -> Errno {
        match self.begin_exec(command) {
            Ok(()) => pending().await,
            Err(error) => error,
        }
    }

    /// Like `kill`, and a signal to this process takes effect before it returns.
    pub async fn signal(&self, target: Pid, signal: Signal) -> Result<()> {
        self.kill(target, signal)?;
        self.yield_now().await;
        Ok(())
    }

    pub async fn yield_now(&self) {
        poll_fn(|_| self.poll_yield()).await;
    }

    pub fn is_terminal(&self, fd: Fd) -> bool {
        self.terminal_size(fd).is_some()
    }
}
