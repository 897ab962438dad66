//! What descriptors refer to, and how they are opened, copied and closed.

use super::devices::{self, Device};
use super::{Channel, Kernel, Pipe, convert};
use crate::{Stream, changes};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::task::{Poll, ready};
use tellin_os::{Errno, Fd, Lock, OpenOptions, Pid, Resource, Result};
use tellin_vfs::{self as vfs, Handle, Kind, Location, Metadata, Opened};

/// Pipes and the like are on no mount.
const NO_DEVICE: u16 = u16::MAX;

pub enum Object {
    File(Handle),
    /// A file that has no name and never changes.
    Bytes(Vec<u8>),
    Pipe(Rc<RefCell<Pipe>>),
    /// What the machine's caller feeds to a work.
    Input(Rc<Channel>),
    Console(Stream, Rc<Channel>),
    Device(Device, Metadata),
}

/// Shared by the descriptors that were copied from one another.
pub struct Description {
    pub object: Object,
    pub readable: bool,
    pub writable: bool,
    pub appends: bool,
    pub offset: Cell<u64>,
    /// Set for a log that is kept small: what stands for the part that is cut out.
    pub log_notice: OnceCell<Vec<u8>>,
}

#[derive(Clone)]
pub struct Descriptor {
    pub description: Rc<Description>,
    pub closes_on_exec: bool,
}

/// A FIFO that a process is opening, and how many peers it had had by then.
pub struct Opening(pub Rc<Description>, u32);

impl Description {
    pub fn new(object: Object, readable: bool, writable: bool) -> Rc<Self> {
        Self::opened(
            object,
            OpenOptions {
                read: readable,
                write: writable,
                ..OpenOptions::READ
            },
        )
    }

    fn opened(object: Object, options: OpenOptions) -> Rc<Self> {
        let OpenOptions {
            read: readable,
            write: writable,
            append: appends,
            ..
        } = options;
        let description = Self {
            object,
            readable,
            writable,
            appends,
            offset: Cell::new(0),
            log_notice: OnceCell::new(),
        };
        if let Some(pipe) = description.pipe() {
            let Pipe {
                readers, writers, ..
            } = &mut *pipe.borrow_mut();
            for (ends, count) in [
                (readers, u32::from(readable)),
                (writers, u32::from(writable)),
            ] {
                ends.open += count;
                ends.ever = ends.ever.wrapping_add(count);
            }
        }
        Rc::new(description)
    }

    pub fn pipe(&self) -> Option<&RefCell<Pipe>> {
        match &self.object {
            Object::Pipe(pipe) => Some(pipe),
            Object::Input(channel) => Some(&channel.input),
            _ => None,
        }
    }

    /// The channel that it leads to, if that is a terminal.
    pub fn terminal(&self) -> Option<&Rc<Channel>> {
        match &self.object {
            Object::Input(channel) | Object::Console(_, channel) => {
                Some(channel).filter(|channel| channel.terminal.is_some())
            }
            _ => None,
        }
    }
}

impl Kernel {
    pub(super) fn descriptor(&self, pid: Pid, fd: Fd) -> Result<&Descriptor> {
        let table = &self.process(pid)?.descriptors;
        usize::try_from(fd)
            .ok()
            .and_then(|index| table.get(index)?.as_ref())
            .ok_or(Errno::BadDescriptor)
    }

    pub(super) fn description(&self, pid: Pid, fd: Fd) -> Result<Rc<Description>> {
        Ok(self.descriptor(pid, fd)?.description.clone())
    }

    fn most_descriptors(&self, pid: Pid) -> Result<usize> {
        Ok(self
            .process(pid)?
            .limit(Resource::OpenFiles)
            .soft
            .map_or(usize::MAX, |most| most as usize))
    }

    /// Gives `description` the lowest free number from `lowest` up.
    pub(super) fn install(
        &mut self,
        pid: Pid,
        description: Rc<Description>,
        lowest: usize,
    ) -> Result<Fd> {
        let free = self.most_descriptors(pid).and_then(|most| {
            let table = &self.process(pid)?.descriptors;
            (lowest..most)
                .find(|&fd| table.get(fd).is_none_or(Option::is_none))
                .ok_or(Errno::TooManyOpenFiles)
        });
        match free {
            Ok(fd) => self
                .set_descriptor(
                    pid,
                    fd,
                    Descriptor {
                        description,
                        closes_on_exec: true,
                    },
                )
                .map(|()| fd as Fd),
            Err(error) => {
                self.release(description);
                Err(error)
            }
        }
    }

    fn set_descriptor(&mut self, pid: Pid, fd: usize, descriptor: Descriptor) -> Result<()> {
        let table = &mut self.process_mut(pid)?.descriptors;
        if table.len() <= fd {
            table.resize(fd + 1, None);
        }
        if let Some(previous) = table[fd].replace(descriptor) {
            self.release(previous.description);
        }
        Ok(())
    }

    /// Makes the three objects a process's standard input, output and error.
    pub(super) fn set_standard_streams(&mut self, pid: Pid, objects: [Object; 3]) -> Result<()> {
        objects
            .into_iter()
            .enumerate()
            .try_for_each(|(fd, object)| {
                let description = Description::new(object, fd == 0, fd != 0);
                self.set_descriptor(
                    pid,
                    fd,
                    Descriptor {
                        description,
                        closes_on_exec: false,
                    },
                )
            })
    }

    pub(super) fn dup2(&mut self, pid: Pid, from: Fd, to: Fd) -> Result<()> {
        let description = self.description(pid, from)?;
        let most = self.most_descriptors(pid)?;
        let to = usize::try_from(to)
            .ok()
            .filter(|&to| to < most)
            .ok_or(Errno::BadDescriptor)?;
        self.set_descriptor(
            pid,
            to,
            Descriptor {
                description,
                closes_on_exec: false,
            },
        )
    }

    pub(super) fn close(&mut self, pid: Pid, fd: Fd) -> Result<()> {
        self.descriptor(pid, fd)?;
        let table = &mut self.process_mut(pid)?.descriptors;
        let closed = table[fd as usize].take();
        while table.pop_if(|last| last.is_none()).is_some() {}
        closed
            .into_iter()
            .for_each(|descriptor| self.release(descriptor.description));
        Ok(())
    }

    /// Gives up one reference. The last one closes the object.
    pub(super) fn release(&mut self, description: Rc<Description>) {
        let Some(description) = Rc::into_inner(description) else {
            return;
        };
        if let Some(pipe) = description.pipe() {
            let pipe = &mut *pipe.borrow_mut();
            pipe.readers.open -= u32::from(description.readable);
            pipe.writers.open -= u32::from(description.writable);
            self.wake_waiting(pipe);
        }
        if let Object::File(handle) = description.object {
            self.fs.close(handle);
        }
    }

    pub(super) fn new_pipe(&mut self) -> Rc<RefCell<Pipe>> {
        self.pipes_made += 1;
        let mut pipe = Pipe::default();
        pipe.inode = self.pipes_made;
        Rc::new(RefCell::new(pipe))
    }

    pub(super) fn pipe(&mut self, pid: Pid) -> Result<(Fd, Fd)> {
        let pipe = self.new_pipe();
        let reader = self.install(
            pid,
            Description::new(Object::Pipe(pipe.clone()), true, false),
            0,
        )?;
        match self.install(pid, Description::new(Object::Pipe(pipe), false, true), 0) {
            Ok(writer) => Ok((reader, writer)),
            Err(error) => self.close(pid, reader).and(Err(error)),
        }
    }

    pub fn null_device(&self) -> Object {
        Object::Device(
            Device::Null,
            Metadata {
                device: self.devices,
                ..devices::null_metadata()
            },
        )
    }

    pub(super) fn open(&mut self, pid: Pid, path: &[u8], options: OpenOptions) -> Poll<Result<Fd>> {
        let description = match self.process_mut(pid)?.opening.take() {
            Some(opening) => ready!(self.await_peer(pid, opening))?,
            None => ready!(self.open_description(pid, path, options))?,
        };
        Poll::Ready(self.install(pid, description, 0))
    }

    fn open_description(
        &mut self,
        pid: Pid,
        path: &[u8],
        options: OpenOptions,
    ) -> Poll<Result<Rc<Description>>> {
        let process = self.process(pid)?;
        let OpenOptions {
            read,
            write,
            truncate,
            exclusive,
            ..
        } = options;
        let create = options.create.then_some(options.mode & !process.umask);
        let directory = process.directory.clone();
        let fs = if write { self.fs_now() } else { &mut self.fs };
        let location = Location {
            directory: &directory,
            path,
        };
        let opened = fs.open(
            location,
            vfs::OpenOptions {
                read,
                write,
                truncate,
                create,
                exclusive,
            },
        );
        if write {
            self.note_write(location, opened.as_ref().err().copied());
        } else {
            self.note_read(location);
        }
        if matches!(&opened, Ok(Opened::File(handle)) if self.fs.misses_writes(handle)) {
            self.note_departure(|| {
                format!(
                    "it wrote to a hard link of {}",
                    String::from_utf8_lossy(path)
                )
            });
        }
        let object = match opened.map_err(|error| self.refusal_at(error, location))? {
            Opened::File(handle) => Object::File(handle),
            Opened::Special(found) if found.kind == Kind::Fifo => {
                return self.open_fifo(pid, found, options);
            }
            Opened::Special(found) => match self.device(&found).ok_or(Errno::NoDevice)? {
                Device::Descriptor(fd) => {
                    return Poll::Ready(self.description(pid, fd).or(Err(Errno::NotFound)));
                }
                Device::Terminal => {
                    return Poll::Ready(self.open_terminal(pid, write).ok_or(Errno::NoDevice));
                }
                Device::Changes | Device::Diff if write => {
                    return Poll::Ready(Err(Errno::PermissionDenied));
                }
                Device::Changes => Object::Bytes(changes::json(&mut self.fs)),
                Device::Diff => Object::Bytes(changes::diff(&self.fs).map_err(convert::errno)?),
                device => Object::Device(device, found),
            },
        };
        Poll::Ready(Ok(Description::opened(object, options)))
    }

    pub(super) fn device(&self, found: &Metadata) -> Option<Device> {
        (found.device == self.devices).then(|| Device::from_inode(found.inode))?
    }

    fn open_fifo(
        &mut self,
        pid: Pid,
        found: Metadata,
        options: OpenOptions,
    ) -> Poll<Result<Rc<Description>>> {
        self.fifos.retain(|_, pipe| pipe.strong_count() > 0);
        let id = (found.device, found.inode);
        let pipe = self
            .fifos
            .get(&id)
            .and_then(|pipe| pipe.upgrade())
            .unwrap_or_else(|| self.new_pipe());
        self.fifos.insert(id, Rc::downgrade(&pipe));
        let description = Description::opened(Object::Pipe(pipe.clone()), options);
        self.wake_waiting(&mut pipe.borrow_mut());
        let peers = if options.read {
            pipe.borrow().writers
        } else {
            pipe.borrow().readers
        };
        if peers.open > 0 {
            Poll::Ready(Ok(description))
        } else {
            self.await_peer(pid, Opening(description, peers.ever))
        }
    }

    fn await_peer(
        &mut self,
        pid: Pid,
        Opening(description, seen): Opening,
    ) -> Poll<Result<Rc<Description>>> {
        let mut pipe = description.pipe().ok_or(Errno::Invalid)?.borrow_mut();
        let has_come = seen
            != if description.readable {
                pipe.writers.ever
            } else {
                pipe.readers.ever
            };
        pipe.wait(pid);
        drop(pipe);
        if has_come {
            return Poll::Ready(Ok(description));
        }
        let blocked = self.block(pid);
        match blocked {
            Poll::Pending => self.process_mut(pid)?.opening = Some(Opening(description, seen)),
            Poll::Ready(_) => self.release(description),
        }
        blocked
    }

    pub(super) fn describe(&self, description: &Description) -> Result<Metadata> {
        let unnamed = |kind, size, inode| Metadata {
            device: NO_DEVICE,
            ..Metadata::new(kind, 0o600, size, inode)
        };
        Ok(match &description.object {
            Object::File(handle) => self.fs.handle_metadata(handle).map_err(convert::errno)?,
            Object::Bytes(bytes) => Metadata {
                links: 0,
                ..unnamed(
                    Kind::File,
                    bytes.len() as u64,
                    u64::MAX - bytes.as_ptr().addr() as u64,
                )
            },
            _ if description.terminal().is_some() => unnamed(Kind::CharDevice, 0, 0),
            Object::Pipe(pipe) => unnamed(Kind::Fifo, 0, pipe.borrow().inode),
            Object::Input(channel) => unnamed(Kind::Fifo, 0, channel.inode(0)),
            Object::Console(stream, channel) => {
                unnamed(Kind::Fifo, 0, channel.inode(1 + *stream as u64))
            }
            Object::Device(_, found) => *found,
        })
    }

    pub(super) fn try_lock(&mut self, pid: Pid, fd: Fd, lock: Lock) -> Result<()> {
        let description = self.description(pid, fd)?;
        let Metadata { device, inode, .. } = self.describe(&description)?;
        let ours = Rc::downgrade(&description);
        self.locks
            .retain(|(_, holder, _)| holder.strong_count() > 0 && !holder.ptr_eq(&ours));
        let mut others = self
            .locks
            .iter()
            .filter(|(file, ..)| *file == (device, inode))
            .map(|&(.., held)| held);
        if lock != Lock::Release
            && others.any(|held| held == Lock::Exclusive || lock == Lock::Exclusive)
        {
            return Err(Errno::WouldBlock);
        }
        if let Object::File(handle) = &description.object
            && !self
                .fs
                .try_lock(handle, convert::lock(lock))
                .map_err(convert::errno)?
        {
            return Err(Errno::WouldBlock);
        }
        self.locks
            .extend((lock != Lock::Release).then_some(((device, inode), ours, lock)));
        Ok(())
    }

    pub(super) fn holds_lock(&self, pid: Pid, fd: Fd) -> bool {
        self.descriptor(pid, fd).is_ok_and(|descriptor| {
            let ours = Rc::downgrade(&descriptor.description);
            self.locks.iter().any(|(_, holder, _)| holder.ptr_eq(&ours))
        })
    }
}
