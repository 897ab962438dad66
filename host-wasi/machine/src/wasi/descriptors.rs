//! A program's descriptors are those of its process. Here is what WASI needs to know of them besides.

use super::Process;
use super::errors::NOT_A_SOCKET;
use super::listing::Entry;
use super::memory::{Address, Span};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_os::{Errno, Fd, FileKind, OpenOptions, Result, SeekFrom, TerminalMode};

/// Programs look for their folders from here on.
const PREOPENED: Fd = 3;
/// Where the descriptor goes that had that number, since its pipe may have to stay open.
const OUT_OF_THE_WAY: Fd = 10;

pub const APPEND: u32 = 1;
pub const NONBLOCKING: u32 = 4;

pub const RIGHT_TO_READ: u64 = 1 << 1 | 1 << 14;
pub const RIGHT_TO_WRITE: u64 = 1 << 6;
const RIGHT_TO_SEEK: u64 = 1 << 2 | 1 << 5;
const ALL_RIGHTS: u64 = (1 << 30) - 1;

const ECHO: i32 = 1;
const LINES: i32 = 2;
/// In place of a new setting.
pub const KEEP: i32 = -1;

/// Shared by the descriptors that the program copied from one another.
#[derive(Default)]
pub struct Opened {
    /// Absolute. It is empty for what the program did not open by name.
    pub path: RefCell<Vec<u8>>,
    pub is_preopened: bool,
    pub is_nonblocking: Cell<bool>,
    /// It was told to append after it had been opened.
    pub appends_late: Cell<bool>,
    /// A folder's entries, as they were when the program began to read them.
    pub listing: RefCell<Vec<Entry>>,
}

#[derive(Clone, Default)]
pub struct Descriptors {
    table: BTreeMap<Fd, Rc<Opened>>,
    /// With whether it closed on exec.
    displaced: Option<(Fd, bool)>,
}

impl Descriptors {
    pub fn insert(&mut self, fd: Fd, opened: Opened) {
        self.table.insert(fd, Rc::new(opened));
    }

    pub fn note_rename(&self, from: &[u8], to: &[u8]) {
        for opened in self.table.values() {
            let mut path = opened.path.borrow_mut();
            if let Some(rest @ ([] | [b'/', ..])) = path.strip_prefix(from) {
                *path = [to, rest].concat();
            }
        }
    }
}

pub fn file_type(kind: FileKind) -> u8 {
    match kind {
        FileKind::Fifo => 0,
        FileKind::BlockDevice => 1,
        FileKind::CharDevice => 2,
        FileKind::Directory => 3,
        FileKind::File => 4,
        FileKind::Socket => 6,
        FileKind::Symlink => 7,
    }
}

impl Process {
    /// Fails if `fd` is not open.
    pub(super) fn opened(&mut self, fd: Fd) -> Result<Rc<Opened>> {
        self.os().closes_on_exec(fd)?;
        Ok(self.descriptors.table.entry(fd).or_default().clone())
    }

    pub(super) fn preopen(&mut self) -> Result<()> {
        let os = self.os();
        let displaced = match os.closes_on_exec(PREOPENED) {
            Ok(closes) => Some((os.dup(PREOPENED, OUT_OF_THE_WAY)?, closes)),
            Err(_) => None,
        };
        let root = tellin_os::finish_now(os.open(b"/", OpenOptions::READ)).ok_or(Errno::Io)??;
        if root != PREOPENED {
            os.dup2(root, PREOPENED)?;
            os.close(root)?;
            self.own.set_closes_on_exec(PREOPENED, true)?;
        }
        self.descriptors.displaced = displaced;
        let opened = Opened {
            path: RefCell::new(b"/".into()),
            is_preopened: true,
            ..Opened::default()
        };
        self.descriptors.insert(PREOPENED, opened);
        Ok(())
    }

    pub(super) fn inherit_descriptors(&mut self) -> Result<()> {
        self.check_preopened(PREOPENED)?;
        self.fd_close(PREOPENED)?;
        if let Some((fd, closes)) = self.descriptors.displaced.take() {
            self.fd_renumber_unchecked(fd, PREOPENED)?;
            self.subject().set_closes_on_exec(PREOPENED, closes)?;
        }
        Ok(())
    }

    fn check_preopened(&mut self, fd: Fd) -> Result<()> {
        let is_preopened = self.opened(fd)?.is_preopened;
        is_preopened.then_some(()).ok_or(Errno::BadDescriptor)
    }

    pub(super) fn fd_prestat_get(&mut self, fd: Fd, result: Address) -> Result<()> {
        const FOLDER: i32 = 0;
        self.check_preopened(fd)?;
        self.instance.write_words(result, &[FOLDER, 1]);
        Ok(())
    }

    pub(super) fn fd_prestat_dir_name(&mut self, fd: Fd, name: Span) -> Result<()> {
        self.check_preopened(fd)?;
        if name.len == 0 {
            return Err(Errno::NameTooLong);
        }
        self.instance.write(name.at, *b"/");
        Ok(())
    }

    pub(super) fn fd_close(&mut self, fd: Fd) -> Result<()> {
        self.release_range_locks(fd);
        self.descriptors.table.remove(&fd);
        self.os().close(fd)
    }

    pub(super) fn fd_renumber(&mut self, from: Fd, to: Fd) -> Result<()> {
        self.opened(to)?;
        self.fd_renumber_unchecked(from, to)
    }

    fn fd_renumber_unchecked(&mut self, from: Fd, to: Fd) -> Result<()> {
        self.dup2(from, to)?;
        if from != to {
            self.descriptors.table.remove(&from);
            self.os().close(from)?;
        }
        Ok(())
    }

    pub(super) fn fd_fdstat_get(&mut self, fd: Fd, result: Address) -> Result<()> {
        let (opened, mode) = (self.opened(fd)?, self.subject().opened_for(fd)?);
        let flags = APPEND * u32::from(mode.append || opened.appends_late.get())
            + NONBLOCKING * u32::from(opened.is_nonblocking.get());
        // That it cannot seek is how a program knows a terminal.
        let lacking = RIGHT_TO_READ * u64::from(!mode.read)
            + RIGHT_TO_WRITE * u64::from(!mode.write)
            + RIGHT_TO_SEEK * u64::from(self.os().is_terminal(fd));
        let head = u64::from(file_type(self.os().fstat(fd)?.kind)) | u64::from(flags) << 16;
        let fields = [head, ALL_RIGHTS & !lacking, ALL_RIGHTS];
        self.instance
            .write_numbers(result, &fields.map(u64::cast_signed));
        Ok(())
    }

    pub(super) fn fd_fdstat_set_flags(&mut self, fd: Fd, flags: u32) -> Result<()> {
        let (opened, appends) = (self.opened(fd)?, flags & APPEND != 0);
        let always_appends = self.subject().opened_for(fd)?.append;
        if always_appends && !appends {
            return Err(Errno::Unsupported);
        }
        opened.appends_late.set(appends && !always_appends);
        opened.is_nonblocking.set(flags & NONBLOCKING != 0);
        Ok(())
    }

    pub(super) fn fd_fdstat_set_rights(&mut self, fd: Fd, _: u64, _: u64) -> Result<()> {
        self.opened(fd).and(Err(Errno::Unsupported))
    }

    pub(super) fn fd_advise(&mut self, fd: Fd, _: u64, _: u64, _: u32) -> Result<()> {
        self.opened(fd).map(drop)
    }

    pub(super) fn fd_allocate(&mut self, fd: Fd, offset: u64, len: u64) -> Result<()> {
        let end = offset.checked_add(len).ok_or(Errno::FileTooLarge)?;
        self.os().truncate(fd, end.max(self.os().fstat(fd)?.size))
    }

    pub(super) fn fd_filestat_set_size(&mut self, fd: Fd, size: u64) -> Result<()> {
        i64::try_from(size).or(Err(Errno::Invalid))?;
        self.os().truncate(fd, size)
    }

    pub(super) fn fd_sync(&mut self, fd: Fd) -> Result<()> {
        self.os().sync(fd)
    }

    pub(super) fn fd_datasync(&mut self, fd: Fd) -> Result<()> {
        self.os().sync(fd)
    }

    pub(super) fn fd_seek(&mut self, fd: Fd, by: i64, whence: u32, result: Address) -> Result<()> {
        let to = match whence {
            0 => SeekFrom::Start(by.try_into().or(Err(Errno::Invalid))?),
            1 => SeekFrom::Current(by),
            2 => SeekFrom::End(by),
            _ => return Err(Errno::Invalid),
        };
        let offset = self.os().seek(fd, to)?;
        self.instance.write(result, offset.to_le_bytes());
        Ok(())
    }

    pub(super) fn fd_tell(&mut self, fd: Fd, result: Address) -> Result<()> {
        self.fd_seek(fd, 0, 1, result)
    }

    pub(super) fn pipe(&mut self, result: Address) -> Result<()> {
        let (reader, writer) = self.os().pipe()?;
        self.instance.write_words(result, &[reader, writer]);
        Ok(())
    }

    pub(super) fn dup(&mut self, fd: Fd, lowest: Fd, result: Address) -> Result<()> {
        let (opened, copy) = (self.opened(fd)?, self.os().dup(fd, lowest)?);
        self.descriptors.table.insert(copy, opened);
        self.instance.write_words(result, &[copy]);
        Ok(())
    }

    pub(super) fn dup2(&mut self, from: Fd, to: Fd) -> Result<()> {
        let opened = self.opened(from)?;
        if from != to {
            self.release_range_locks(to);
        }
        self.os().dup2(from, to)?;
        self.descriptors.table.insert(to, opened);
        Ok(())
    }

    pub(super) fn inheritable(&mut self, fd: Fd, setting: i32, previous: Address) -> Result<()> {
        let was_inheritable = !self.os().closes_on_exec(fd)?;
        if setting != KEEP {
            self.subject().set_closes_on_exec(fd, setting == 0)?;
        }
        self.instance
            .write_words(previous, &[was_inheritable.into()]);
        Ok(())
    }

    pub(super) fn terminal_size(&mut self, fd: Fd, result: Address) -> Result<()> {
        self.opened(fd)?;
        let (columns, rows) = self.os().terminal_size(fd).ok_or(Errno::NotTerminal)?;
        self.instance
            .write_words(result, &[columns.into(), rows.into()]);
        Ok(())
    }

    pub(super) fn terminal_mode(&mut self, fd: Fd, setting: i32, previous: Address) -> Result<()> {
        let mode = self.subject().terminal_mode(fd)?;
        if setting != KEEP {
            let (echo, lines) = (setting & ECHO != 0, setting & LINES != 0);
            self.os()
                .set_terminal_mode(fd, TerminalMode { echo, lines })?;
        }
        let bits = ECHO * i32::from(mode.echo) + LINES * i32::from(mode.lines);
        self.instance.write_words(previous, &[bits]);
        Ok(())
    }

    // The machine has no sockets.

    pub(super) fn sock_shutdown(&mut self, fd: Fd, _: u32) -> Result<()> {
        self.opened(fd).and(Err(NOT_A_SOCKET))
    }

    pub(super) fn sock_accept(&mut self, fd: Fd, _: u32, _: Address) -> Result<()> {
        self.sock_shutdown(fd, 0)
    }

    pub(super) fn sock_recv(&mut self, fd: Fd, _: Span, _: u32, _: u32, _: u32) -> Result<()> {
        self.sock_shutdown(fd, 0)
    }

    pub(super) fn sock_send(&mut self, fd: Fd, _: Span, _: u32, _: Address) -> Result<()> {
        self.sock_shutdown(fd, 0)
    }
}
