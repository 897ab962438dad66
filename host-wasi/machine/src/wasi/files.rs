//! Calls on files by their names.

use super::Process;
use super::descriptors::{self, Opened, RIGHT_TO_READ, RIGHT_TO_WRITE, file_type};
use super::memory::{Address, OUT_OF_RANGE, Span};
use super::waiting::nanoseconds;
use tellin_os::{Access, Errno, Fd, FileKind, Links, Metadata, OpenOptions, Result, Time};

// The flags of `tellin.open`.
const READ: u32 = 1;
const WRITE: u32 = 2;
const APPEND: u32 = 4;
const CREATE: u32 = 8;
const EXCLUSIVE: u32 = 16;
const TRUNCATE: u32 = 32;
const DIRECTORY: u32 = 64;
const NO_FOLLOW: u32 = 128;
const NONBLOCKING: u32 = 256;
const INHERITABLE: u32 = 512;

const PERMISSIONS: u32 = 0o7777;

fn links(lookup: u32) -> Links {
    if lookup & 1 == 0 {
        Links::Keep
    } else {
        Links::Follow
    }
}

/// The bits of `st_mode`.
fn type_bits(kind: FileKind) -> u32 {
    match kind {
        FileKind::Fifo => 0o010000,
        FileKind::CharDevice => 0o020000,
        FileKind::Directory => 0o040000,
        FileKind::BlockDevice => 0o060000,
        FileKind::File => 0o100000,
        FileKind::Symlink => 0o120000,
        FileKind::Socket => 0o140000,
    }
}

impl Process {
    fn metadata(&self, path: &[u8], links: Links) -> Result<Metadata> {
        match links {
            Links::Follow => self.os().stat(path),
            Links::Keep => self.os().lstat(path),
        }
    }

    #[allow(clippy::too_many_arguments, reason = "WASI gives it these")]
    pub(super) async fn path_open(
        &mut self,
        folder: Fd,
        lookup: u32,
        path: Span,
        how: u32,
        rights: u64,
        _inherited_rights: u64,
        descriptor_flags: u32,
        result: Address,
    ) -> Result<()> {
        let [creates, is_folder, is_exclusive, truncates] = [1, 2, 4, 8].map(|bit| how & bit != 0);
        // Some programs ask for every right, whatever they open.
        let writes = rights & RIGHT_TO_WRITE != 0 && !is_folder;
        let wishes = [
            (rights & RIGHT_TO_READ != 0 || !writes, READ),
            (writes, WRITE),
            (descriptor_flags & descriptors::APPEND != 0, APPEND),
            (creates, CREATE),
            (is_exclusive, EXCLUSIVE),
            (truncates, TRUNCATE),
            (is_folder, DIRECTORY),
            (links(lookup) == Links::Keep, NO_FOLLOW),
            (
                descriptor_flags & descriptors::NONBLOCKING != 0,
                NONBLOCKING,
            ),
        ];
        let flags = wishes
            .into_iter()
            .filter_map(|(is_wished, flag)| is_wished.then_some(flag));
        self.open(folder, path, flags.sum(), 0o666, result).await
    }

    pub(super) async fn open(
        &mut self,
        folder: Fd,
        path: Span,
        flags: u32,
        mode: u32,
        result: Address,
    ) -> Result<()> {
        let (path, has) = (self.resolve(folder, path)?, |flag| flags & flag != 0);
        let is_fresh = has(CREATE) && has(EXCLUSIVE);
        if has(NO_FOLLOW | DIRECTORY) && !is_fresh {
            let found = self.metadata(&path, links((!has(NO_FOLLOW)).into()));
            match found.map(|found| found.kind) {
                Ok(FileKind::Directory) | Err(_) => {}
                Ok(_) if has(DIRECTORY) => return Err(Errno::NotDirectory),
                Ok(FileKind::Symlink) => return Err(Errno::Loop),
                Ok(_) => {}
            }
        }
        let options = OpenOptions {
            read: has(READ),
            write: has(WRITE),
            append: has(APPEND),
            truncate: has(TRUNCATE),
            create: has(CREATE) && !has(DIRECTORY),
            exclusive: has(EXCLUSIVE),
            mode: mode & PERMISSIONS,
        };
        let fd = if has(NONBLOCKING) {
            self.subject().open_at_once(&path, options)?
        } else {
            self.wait_for(|os| os.poll_open(&path, options)).await?
        };
        self.subject().set_closes_on_exec(fd, !has(INHERITABLE))?;
        let opened = Opened {
            path: self.absolute(&path).into(),
            is_nonblocking: has(NONBLOCKING).into(),
            ..Opened::default()
        };
        self.descriptors.insert(fd, opened);
        self.instance.write_words(result, &[fd]);
        Ok(())
    }

    fn write_filestat(&mut self, found: Metadata, result: Address) {
        let fields = [
            found.device,
            found.inode,
            file_type(found.kind).into(),
            found.links,
            found.size,
            nanoseconds(found.accessed),
            nanoseconds(found.modified),
            nanoseconds(found.changed),
        ];
        self.instance
            .write_numbers(result, &fields.map(u64::cast_signed));
    }

    pub(super) fn fd_filestat_get(&mut self, fd: Fd, result: Address) -> Result<()> {
        self.write_filestat(self.os().fstat(fd)?, result);
        Ok(())
    }

    pub(super) fn path_filestat_get(
        &mut self,
        folder: Fd,
        lookup: u32,
        path: Span,
        result: Address,
    ) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.write_filestat(self.metadata(&path, links(lookup))?, result);
        Ok(())
    }

    pub(super) fn stat(&mut self, fd: Fd, path: Span, lookup: u32, result: Address) -> Result<()> {
        let found = if path.is_null() {
            self.os().fstat(fd)?
        } else {
            let path = self.resolve(fd, path)?;
            self.metadata(&path, links(lookup))?
        };
        let head = [
            found.device,
            found.inode,
            found.links,
            (type_bits(found.kind) | found.mode).into(),
            found.uid.into(),
            found.gid.into(),
            found.size,
            found.blocks,
        ];
        let times = [found.accessed, found.modified, found.changed]
            .map(|time| [time.seconds, time.nanoseconds.into()]);
        let fields = [&head.map(u64::cast_signed), times.as_flattened()].concat();
        self.instance.write_numbers(result, &fields);
        Ok(())
    }

    fn set_times(&self, path: &[u8], times: [u64; 2], flags: u32, links: Links) -> Result<()> {
        // Each time has two bits: whether it is given, and whether it is now.
        let chosen = |given: u64, bits: u32| match bits & 3 {
            0 => Ok(None),
            1 => Ok(Some(Time {
                seconds: (given / 1_000_000_000).cast_signed(),
                nanoseconds: (given % 1_000_000_000) as u32,
            })),
            2 => Ok(Some(self.os().now())),
            _ => Err(Errno::Invalid),
        };
        let (accessed, modified) = (chosen(times[0], flags)?, chosen(times[1], flags >> 2)?);
        self.os().set_times(path, accessed, modified, links)
    }

    pub(super) fn fd_filestat_set_times(
        &mut self,
        fd: Fd,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result<()> {
        let path = self.path_of(fd)?;
        self.set_times(&path, [accessed, modified], flags, Links::Follow)
    }

    pub(super) fn path_filestat_set_times(
        &mut self,
        folder: Fd,
        lookup: u32,
        path: Span,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.set_times(&path, [accessed, modified], flags, links(lookup))
    }

    pub(super) fn path_create_directory(&mut self, folder: Fd, path: Span) -> Result<()> {
        self.mkdir(folder, path, 0o777)
    }

    pub(super) fn mkdir(&mut self, folder: Fd, path: Span, mode: u32) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.os().mkdir(&path, mode & PERMISSIONS)
    }

    pub(super) fn mkfifo(&mut self, folder: Fd, path: Span, mode: u32) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.os().mkfifo(&path, mode & PERMISSIONS)
    }

    pub(super) fn path_remove_directory(&mut self, folder: Fd, path: Span) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.os().rmdir(&path)
    }

    pub(super) fn path_unlink_file(&mut self, folder: Fd, path: Span) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.os().unlink(&path)
    }

    pub(super) fn path_rename(
        &mut self,
        folder: Fd,
        from: Span,
        new_folder: Fd,
        to: Span,
    ) -> Result<()> {
        let (from, to) = (self.resolve(folder, from)?, self.resolve(new_folder, to)?);
        let (old_path, new_path) = (self.absolute(&from), self.absolute(&to));
        self.os().rename(&from, &to)?;
        if !old_path.is_empty() {
            self.descriptors.note_rename(&old_path, &new_path);
        }
        Ok(())
    }

    pub(super) fn path_link(
        &mut self,
        folder: Fd,
        lookup: u32,
        existing: Span,
        new_folder: Fd,
        new: Span,
    ) -> Result<()> {
        let mut existing = self.resolve(folder, existing)?;
        if links(lookup) == Links::Follow {
            existing = self.os().real_path(&existing)?;
        }
        let new = self.resolve(new_folder, new)?;
        self.os().link(&existing, &new)
    }

    pub(super) fn path_symlink(&mut self, target: Span, folder: Fd, link: Span) -> Result<()> {
        let (target, link) = (self.read_path(target)?, self.resolve(folder, link)?);
        self.os().symlink(&target, &link)
    }

    pub(super) fn path_readlink(
        &mut self,
        folder: Fd,
        path: Span,
        buffer: Span,
        count: Address,
    ) -> Result<()> {
        let path = self.resolve(folder, path)?;
        let target = self.os().read_link(&path)?;
        self.instance.fill(buffer, target, count);
        Ok(())
    }

    pub(super) fn access(&mut self, folder: Fd, path: Span, mode: u32) -> Result<()> {
        let path = self.resolve(folder, path)?;
        self.os().stat(&path)?;
        [(4, Access::Read), (2, Access::Write), (1, Access::Execute)]
            .into_iter()
            .filter(|(bit, _)| mode & bit != 0)
            .try_for_each(|(_, access)| self.os().access(&path, access))
    }

    pub(super) fn chmod(&mut self, fd: Fd, path: Span, mode: u32) -> Result<()> {
        let path = self.resolve_or_itself(fd, path)?;
        self.os().chmod(&path, mode & PERMISSIONS)
    }

    /// An ID of -1 stays as it is.
    pub(super) fn chown(
        &mut self,
        fd: Fd,
        path: Span,
        lookup: u32,
        uid: i32,
        gid: i32,
    ) -> Result<()> {
        let path = self.resolve_or_itself(fd, path)?;
        let [uid, gid] = [uid, gid].map(|id| (id != -1).then_some(id.cast_unsigned()));
        self.os().chown(&path, uid, gid, links(lookup))
    }

    pub(super) fn space(&mut self, fd: Fd, path: Span, result: Address) -> Result<()> {
        let path = self.resolve_or_itself(fd, path)?;
        let space = self.os().space(&path)?;
        let fields = [
            space.total_bytes,
            space.free_bytes,
            space.total_files,
            space.free_files,
        ];
        let fields = fields.map(|count| count.try_into().unwrap_or(i64::MAX));
        self.instance.write_numbers(result, &fields);
        Ok(())
    }

    pub(super) fn chdir(&mut self, fd: Fd, path: Span) -> Result<()> {
        let path = self.resolve_or_itself(fd, path)?;
        self.os().chdir(&path)
    }

    pub(super) fn getcwd(&mut self, buffer: Span, count: Address) -> Result<()> {
        let directory = self.os().cwd()?;
        if directory.len() > buffer.len as usize {
            return Err(OUT_OF_RANGE);
        }
        self.instance.fill(buffer, directory, count);
        Ok(())
    }

    pub(super) fn umask(&mut self, mask: u32, previous: Address) -> Result<()> {
        let mask = self.os().umask(mask);
        self.instance.write(previous, mask.to_le_bytes());
        Ok(())
    }
}
