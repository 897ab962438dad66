//! Reading, writing and waiting on descriptors.

use super::descriptors::Description;
use super::devices::Device;
use super::{Kernel, Object, Pipe, convert};
use std::cell::RefCell;
use std::task::{Poll, ready};
use std::time::Duration;
use tellin_os::{Errno, Fd, Pid, Resource, Result, SeekFrom, Signal, Watch};
use tellin_vfs::Handle;

/// How much is looked at in one go when a file is searched for a delimiter.
const LINE_BLOCK: usize = 256;
const LARGEST_PRINT: usize = 128 << 10;
const FILE_TOO_LARGE: i64 = 25;

fn through_delimiter(bytes: &[u8], delimiter: u8) -> &[u8] {
    memchr::memchr(delimiter, bytes).map_or(bytes, |end| &bytes[..=end])
}

fn copy(from: &[u8], to: &mut [u8]) -> usize {
    let count = from.len().min(to.len());
    to[..count].copy_from_slice(&from[..count]);
    count
}

impl Kernel {
    fn reader(&self, pid: Pid, fd: Fd) -> Result<std::rc::Rc<Description>> {
        Some(self.description(pid, fd)?)
            .filter(|description| description.readable)
            .ok_or(Errno::BadDescriptor)
    }

    pub(super) fn read(&mut self, pid: Pid, fd: Fd, buffer: &mut [u8]) -> Poll<Result<usize>> {
        let description = self.reader(pid, fd)?;
        if let Some(pipe) = description.pipe() {
            let by_lines = description
                .terminal()
                .is_some_and(|channel| channel.mode.get().lines);
            return self.read_pipe(pid, &description, pipe, |bytes| {
                copy(
                    if by_lines {
                        through_delimiter(bytes, b'\n')
                    } else {
                        bytes
                    },
                    buffer,
                )
            });
        }
        let count = ready!(self.peek(pid, &description, buffer))?;
        description.offset.update(|offset| offset + count as u64);
        Poll::Ready(Ok(count))
    }

    pub(super) fn read_until(
        &mut self,
        pid: Pid,
        fd: Fd,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
    ) -> Poll<Result<usize>> {
        let mut append = |bytes: &[u8]| {
            let taken = through_delimiter(&bytes[..limit.min(bytes.len())], delimiter);
            line.extend_from_slice(taken);
            taken.len()
        };
        let description = self.reader(pid, fd)?;
        if let Some(pipe) = description.pipe() {
            return self.read_pipe(pid, &description, pipe, append);
        }
        let mut block = [0; LINE_BLOCK];
        let count = ready!(self.peek(pid, &description, &mut block))?;
        let count = append(&block[..count]);
        description.offset.update(|offset| offset + count as u64);
        Poll::Ready(Ok(count))
    }

    /// Reads from anything but a pipe, and leaves the offset.
    fn peek(
        &mut self,
        pid: Pid,
        description: &Description,
        buffer: &mut [u8],
    ) -> Poll<Result<usize>> {
        let offset = description.offset.get();
        Poll::Ready(Ok(match &description.object {
            Object::File(handle) => self
                .fs
                .read_at(handle, offset, buffer)
                .map_err(convert::errno)?,
            Object::Bytes(bytes) => copy(&bytes[offset.min(bytes.len() as u64) as usize..], buffer),
            Object::Device(device @ (Device::Zero | Device::Full | Device::Random), _) => {
                ready!(self.spend(pid, buffer.len()));
                if *device == Device::Random {
                    self.clock.fill_random(buffer)
                } else {
                    buffer.fill(0)
                }
                buffer.len()
            }
            _ => 0,
        }))
    }

    fn read_pipe(
        &mut self,
        pid: Pid,
        description: &Description,
        pipe: &RefCell<Pipe>,
        consume: impl FnOnce(&[u8]) -> usize,
    ) -> Poll<Result<usize>> {
        let pipe = &mut *pipe.borrow_mut();
        if !pipe.is_readable() {
            pipe.wait(pid);
            self.note_wait_for(pid, description);
            return self.block(pid);
        }
        let count = pipe.take(consume);
        if pipe.is_writable() {
            self.wake_waiting(pipe);
        }
        Poll::Ready(Ok(count))
    }

    pub(super) fn write(&mut self, pid: Pid, fd: Fd, bytes: &[u8]) -> Poll<Result<usize>> {
        let description = self.description(pid, fd)?;
        if !description.writable {
            return Poll::Ready(Err(Errno::BadDescriptor));
        }
        let written = match &description.object {
            Object::File(handle) => self.write_file(pid, &description, handle, bytes),
            Object::Pipe(pipe) => ready!(self.write_pipe(pid, &mut pipe.borrow_mut(), bytes)),
            Object::Console(stream, channel) if channel.is_heard() => {
                let bytes = &bytes[..bytes.len().min(LARGEST_PRINT)];
                ready!(self.spend_output(pid, bytes.len()));
                if self.print(channel, *stream, bytes) {
                    Ok(bytes.len())
                } else {
                    Err(Errno::BrokenPipe)
                }
            }
            Object::Device(Device::Full, _) => Err(Errno::NoSpace),
            _ => {
                ready!(self.spend(pid, 0));
                Ok(bytes.len())
            }
        };
        // The signal may close this descriptor, which has to be the last reference by then.
        drop(description);
        let signal = match written {
            Err(Errno::BrokenPipe) => Some(Signal::PIPE),
            Err(Errno::FileTooLarge) => Signal::from_number(FILE_TOO_LARGE),
            _ => None,
        };
        if let Some(signal) = signal {
            self.signal(pid, signal);
            if self.process(pid).is_err() {
                return Poll::Pending;
            }
        }
        Poll::Ready(written)
    }

    fn write_pipe(&mut self, pid: Pid, pipe: &mut Pipe, bytes: &[u8]) -> Poll<Result<usize>> {
        if pipe.readers.open == 0 {
            return Poll::Ready(Err(Errno::BrokenPipe));
        }
        let count = pipe.put(bytes);
        if count == 0 && !bytes.is_empty() {
            pipe.wait(pid);
            return self.block(pid);
        }
        self.wake_waiting(pipe);
        Poll::Ready(Ok(count))
    }

    fn write_file(
        &mut self,
        pid: Pid,
        description: &Description,
        handle: &Handle,
        bytes: &[u8],
    ) -> Result<usize> {
        let offset = if description.appends {
            self.describe(description)?.size
        } else {
            description.offset.get()
        };
        let largest = self
            .process(pid)?
            .limit(Resource::FileSize)
            .soft
            .unwrap_or(u64::MAX);
        if offset >= largest {
            return Err(Errno::FileTooLarge);
        }
        let bytes = &bytes[..(largest - offset).min(bytes.len() as u64) as usize];
        let written = if description.appends {
            self.fs.append(handle, bytes)
        } else {
            self.fs.write_at(handle, offset, bytes)
        };
        let count = written.map_err(|error| self.refusal(error))?;
        description.offset.set(offset + count as u64);
        if let Some(notice) = description.log_notice.get() {
            self.bound_log(description, handle, notice)?;
        }
        Ok(count)
    }

    pub(super) fn ready(
        &mut self,
        pid: Pid,
        watches: &mut [Watch],
        deadline: Option<Duration>,
    ) -> Poll<Result<usize>> {
        for watch in watches.iter_mut() {
            let description = self.description(pid, watch.fd).ok();
            let pipe = description
                .as_ref()
                .and_then(|description| description.pipe());
            watch.ready = pipe.is_none_or(|pipe| {
                let mut pipe = pipe.borrow_mut();
                let ready = if watch.writing {
                    pipe.is_writable()
                } else if description.as_ref().is_some_and(|end| end.readable) {
                    pipe.is_readable()
                } else {
                    // That is how a writer learns that its reader has gone.
                    pipe.readers.open == 0
                };
                if !ready {
                    pipe.wait(pid);
                }
                ready
            });
            if let Some(description) = description.filter(|_| !watch.ready) {
                self.note_wait_for(pid, &description);
            }
        }
        let count = watches.iter().filter(|watch| watch.ready).count();
        let over = count > 0 || deadline.is_some_and(|deadline| deadline <= self.clock.monotonic());
        self.set_timer(pid, deadline.filter(|_| !over));
        if over {
            Poll::Ready(Ok(count))
        } else {
            self.block(pid)
        }
    }

    pub(super) fn seek(&mut self, pid: Pid, fd: Fd, to: SeekFrom) -> Result<u64> {
        let description = self.description(pid, fd)?;
        let offset = match (&description.object, to) {
            (Object::Device(..), _) => Some(0),
            (Object::Pipe(_) | Object::Input(_) | Object::Console(..), _) => {
                return Err(Errno::IllegalSeek);
            }
            (_, SeekFrom::Start(offset)) => Some(offset),
            (_, SeekFrom::Current(distance)) => {
                description.offset.get().checked_add_signed(distance)
            }
            (_, SeekFrom::End(distance)) => self
                .describe(&description)?
                .size
                .checked_add_signed(distance),
        };
        let offset = offset
            .filter(|&offset| i64::try_from(offset).is_ok())
            .ok_or(Errno::Invalid)?;
        description.offset.set(offset);
        Ok(offset)
    }

    pub(super) fn truncate(&mut self, pid: Pid, fd: Fd, length: u64) -> Result<()> {
        match &*self.description(pid, fd)? {
            Description {
                object: Object::File(handle),
                writable: true,
                ..
            } => self
                .fs_now()
                .set_len(handle, length)
                .map_err(|error| self.refusal(error)),
            _ => Err(Errno::Invalid),
        }
    }
}
