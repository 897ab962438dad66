//! Reading and writing.

use super::Process;
use super::memory::{Address, Span, field};
use std::task::Poll;
use tellin_os::{Errno, Fd, Os, Result, SeekFrom, Watch};

const MOST_VECTORS: u32 = 1024;
/// Counts are signed in C.
const LARGEST_COUNT: usize = i32::MAX as usize;
/// No pipe holds more, and a larger buffer would only have to be cleared.
const LARGEST_PIPE_READ: u32 = 64 << 10;

/// Makes a call at `offset`, if there is one, and leaves the descriptor's own offset as it was.
fn at_offset(
    os: &dyn Os,
    fd: Fd,
    offset: Option<u64>,
    call: impl FnOnce() -> Poll<Result<usize>>,
) -> Poll<Result<usize>> {
    let Some(offset) = offset else {
        return call();
    };
    let own = os.seek(fd, SeekFrom::Current(0))?;
    os.seek(fd, SeekFrom::Start(offset))?;
    let result = call();
    os.seek(fd, SeekFrom::Start(own))?;
    result
}

impl Process {
    fn buffers(&mut self, vectors: Span) -> Result<Vec<Span>> {
        if vectors.len > MOST_VECTORS {
            return Err(Errno::Invalid);
        }
        let len = 8 * vectors.len;
        let bytes = self.instance.read(Span { len, ..vectors })?;
        let buffers = Vec::from_iter(bytes.chunks(8).map(|vector| Span {
            at: u32::from_le_bytes(field(vector, 0)),
            len: u32::from_le_bytes(field(vector, 4)),
        }));
        let total: u64 = buffers.iter().map(|buffer| u64::from(buffer.len)).sum();
        (total <= LARGEST_COUNT as u64)
            .then_some(buffers)
            .ok_or(Errno::Invalid)
    }

    fn is_ready(&self, watch: Watch) -> bool {
        let now = Some(std::time::Duration::ZERO);
        self.os().poll_ready(&mut [watch], now) == Poll::Ready(Ok(1))
    }

    /// What was transferred counts for more than the error that ended it, which the next call will meet again.
    fn report_count(&mut self, ended: Result<()>, count: usize, result: Address) -> Result<()> {
        if count == 0 {
            ended?;
        }
        self.instance.write_count(result, count);
        Ok(())
    }

    pub(super) async fn fd_read(&mut self, fd: Fd, vectors: Span, result: Address) -> Result<()> {
        self.read(fd, vectors, None, result).await
    }

    pub(super) async fn fd_pread(
        &mut self,
        fd: Fd,
        vectors: Span,
        offset: u64,
        result: Address,
    ) -> Result<()> {
        self.read(fd, vectors, Some(offset), result).await
    }

    async fn read(
        &mut self,
        fd: Fd,
        vectors: Span,
        offset: Option<u64>,
        result: Address,
    ) -> Result<()> {
        if !self.subject().opened_for(fd)?.read {
            return Err(Errno::BadDescriptor);
        }
        let (buffers, mut count) = (self.buffers(vectors)?, 0);
        let ended = self.read_into(fd, buffers, offset, &mut count).await;
        self.report_count(ended, count, result)
    }

    async fn read_into(
        &mut self,
        fd: Fd,
        buffers: Vec<Span>,
        offset: Option<u64>,
        total: &mut usize,
    ) -> Result<()> {
        let is_nonblocking = self.opened(fd)?.is_nonblocking.get();
        let can_wait = self.os().seek(fd, SeekFrom::Current(0)).is_err();
        for mut buffer in buffers {
            while buffer.len > 0 {
                if can_wait && (is_nonblocking || *total > 0) && !self.is_ready(Watch::readable(fd))
                {
                    return Err(Errno::WouldBlock);
                }
                let len = match buffer.split_transfer().0.len {
                    len if can_wait => len.min(LARGEST_PIPE_READ),
                    len => len,
                };
                let mut bytes = vec![0; len as usize];
                let offset = offset.map(|offset| offset.saturating_add(*total as u64));
                let read = |os: &dyn Os| at_offset(os, fd, offset, || os.poll_read(fd, &mut bytes));
                let count = self.wait_for(read).await?;
                bytes.truncate(count);
                self.instance.write(buffer.at, bytes);
                (*total, buffer) = (*total + count, buffer.after(count as u32));
                if count < len as usize {
                    return Ok(());
                }
                if buffer.len > 0 {
                    self.give_way().await?;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn fd_write(&mut self, fd: Fd, vectors: Span, result: Address) -> Result<()> {
        self.write(fd, vectors, None, result).await
    }

    pub(super) async fn fd_pwrite(
        &mut self,
        fd: Fd,
        vectors: Span,
        offset: u64,
        result: Address,
    ) -> Result<()> {
        self.write(fd, vectors, Some(offset), result).await
    }

    async fn write(
        &mut self,
        fd: Fd,
        vectors: Span,
        offset: Option<u64>,
        result: Address,
    ) -> Result<()> {
        if !self.subject().opened_for(fd)?.write {
            return Err(Errno::BadDescriptor);
        }
        let (buffers, mut count) = (self.buffers(vectors)?, 0);
        let ended = self.write_from(fd, buffers, offset, &mut count).await;
        self.report_count(ended, count, result)
    }

    /// Small buffers go out together, so that a line is not split among other writers' lines.
    async fn write_from(
        &mut self,
        fd: Fd,
        buffers: Vec<Span>,
        offset: Option<u64>,
        total: &mut usize,
    ) -> Result<()> {
        let mut gathered = Vec::new();
        for mut buffer in buffers {
            while buffer.len > 0 {
                let piece;
                (piece, buffer) = buffer.split_transfer();
                gathered.extend(self.instance.read(piece)?);
                if gathered.len() >= crate::wire::LARGEST_TRANSFER {
                    self.write_bytes(fd, &gathered, offset, total).await?;
                    gathered.clear();
                    self.give_way().await?;
                }
            }
        }
        self.write_bytes(fd, &gathered, offset, total).await
    }

    async fn write_bytes(
        &mut self,
        fd: Fd,
        mut bytes: &[u8],
        offset: Option<u64>,
        total: &mut usize,
    ) -> Result<()> {
        let opened = self.opened(fd)?;
        while !bytes.is_empty() {
            if opened.is_nonblocking.get() && !self.is_ready(Watch::writable(fd)) {
                return Err(Errno::WouldBlock);
            }
            if opened.appends_late.get() {
                // A pipe has no end to go to.
                let _ = self.os().seek(fd, SeekFrom::End(0));
            }
            let offset = offset.map(|offset| offset.saturating_add(*total as u64));
            let write = |os: &dyn Os| at_offset(os, fd, offset, || os.poll_write(fd, bytes));
            let count = self.wait_for(write).await?;
            (*total, bytes) = (*total + count, &bytes[count..]);
        }
        Ok(())
    }
}
