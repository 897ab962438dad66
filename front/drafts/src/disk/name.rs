//! One name in an open directory, and the system calls on it.

use crate::change::{MODE_BITS, State};
use rustix::fs::{
    self, Access, AtFlags, FileType, Mode, OFlags, RenameFlags, Timespec, Timestamps,
};
use rustix::io::Errno;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::rc::Rc;
use tellin_machine::vfs::{Kind, Metadata, Time, kind_of};

pub const OWNER_ALL: u32 = 0o700;
const SET_IDS: u32 = 0o6000;

#[derive(Clone)]
pub struct Name {
    pub folder: Rc<File>,
    pub(super) name: Vec<u8>,
}

/// What `stat` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub state: State,
    pub set_ids: u32,
    pub uid: u32,
    pub gid: u32,
    pub device: u64,
    pub allocated: u64,
    pub changed: Time,
}

impl Found {
    /// Whether this process may do what only an owner can.
    pub fn is_own(&self) -> bool {
        let user = rustix::process::geteuid();
        user.is_root() || user.as_raw() == self.uid
    }

    /// Whether this process can make another file with the same owner and group.
    pub fn can_be_matched(&self) -> bool {
        let mut groups = rustix::process::getgroups().unwrap_or_default();
        groups.push(rustix::process::getegid());
        rustix::process::geteuid().is_root()
            || (self.is_own() && groups.iter().any(|group| group.as_raw() == self.gid))
    }
}

pub(super) fn mode_of(bits: u32) -> Mode {
    Mode::from_bits_truncate(bits as _)
}

impl Name {
    pub fn new(folder: &Rc<File>, name: &[u8]) -> Self {
        Self {
            folder: folder.clone(),
            name: name.to_vec(),
        }
    }

    #[allow(
        clippy::unnecessary_cast,
        reason = "the types of these fields differ between systems"
    )]
    pub fn look(&self) -> io::Result<Found> {
        let found = fs::statat(&*self.folder, &self.name[..], AtFlags::SYMLINK_NOFOLLOW)?;
        let kind = kind_of(FileType::from_raw_mode(found.st_mode)).unwrap_or(Kind::BlockDevice);
        let metadata = Metadata {
            links: found.st_nlink as u64,
            modified: Time {
                seconds: found.st_mtime as i64,
                nanoseconds: found.st_mtime_nsec as u32,
            },
            ..Metadata::new(
                kind,
                found.st_mode as u32,
                found.st_size as u64,
                found.st_ino as u64,
            )
        };
        Ok(Found {
            state: State::of(&metadata),
            set_ids: found.st_mode as u32 & SET_IDS,
            uid: found.st_uid,
            gid: found.st_gid,
            device: found.st_dev as u64,
            allocated: found.st_blocks as u64 * 512,
            changed: Time {
                seconds: found.st_ctime as i64,
                nanoseconds: found.st_ctime_nsec as u32,
            },
        })
    }

    pub fn exists(&self) -> io::Result<bool> {
        match self.look() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    pub fn may_write(&self) -> bool {
        fs::accessat(
            &*self.folder,
            &self.name[..],
            Access::WRITE_OK,
            AtFlags::empty(),
        )
        .is_ok()
    }

    pub(super) fn open_with(&self, flags: OFlags) -> io::Result<File> {
        // Without O_NONBLOCK, a FIFO that has taken a file's place would hang the call.
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        Ok(fs::openat(&*self.folder, &self.name[..], flags, mode_of(0o600))?.into())
    }

    pub fn open(&self) -> io::Result<File> {
        self.open_with(OFlags::RDONLY)
    }

    pub fn open_folder(&self) -> io::Result<Rc<File>> {
        self.open_with(OFlags::RDONLY | OFlags::DIRECTORY)
            .map(Rc::new)
    }

    /// Makes a file that only its owner can use.
    pub fn create(&self) -> io::Result<File> {
        self.open_with(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)
    }

    pub fn read_link(&self) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&*self.folder, &self.name[..], Vec::new())?.into_bytes())
    }

    /// A file's bytes, or a link's target.
    pub fn contents(&self, kind: Kind) -> io::Result<Box<dyn Read>> {
        Ok(if kind == Kind::Symlink {
            Box::new(Cursor::new(self.read_link()?))
        } else {
            Box::new(self.open()?)
        })
    }

    pub fn entries(&self) -> io::Result<Vec<Self>> {
        let (folder, mut names) = (self.open_folder()?, Vec::new());
        for entry in fs::Dir::read_from(&*folder)? {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => names.push(Self::new(&folder, name)),
            }
        }
        Ok(names)
    }

    pub fn text(&self) -> &[u8] {
        &self.name
    }

    /// Makes a directory that only its owner can use.
    pub fn make_folder(&self) -> io::Result<()> {
        Ok(fs::mkdirat(
            &*self.folder,
            &self.name[..],
            mode_of(OWNER_ALL),
        )?)
    }

    pub fn make_symlink(&self, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &*self.folder, &self.name[..])?)
    }

    /// A FIFO, or what is left of a socket that nobody listens on.
    pub fn make_special(&self, kind: Kind) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if matches!(kind, Kind::Fifo | Kind::Socket) {
            let kind = if kind == Kind::Fifo {
                FileType::Fifo
            } else {
                FileType::Socket
            };
            return Ok(fs::mknodat(
                &*self.folder,
                &self.name[..],
                kind,
                mode_of(0o600),
                0,
            )?);
        }
        Err(io::Error::other(format!(
            "a special file of this kind ({kind:?}) cannot be made"
        )))
    }

    pub fn link_to(&self, existing: &Self) -> io::Result<()> {
        Ok(fs::linkat(
            &*existing.folder,
            &existing.name[..],
            &*self.folder,
            &self.name[..],
            AtFlags::empty(),
        )?)
    }

    /// Never replaces anything.
    pub fn rename_to(&self, to: &Self) -> io::Result<()> {
        match fs::renameat_with(
            &*self.folder,
            &self.name[..],
            &*to.folder,
            &to.name[..],
            RenameFlags::NOREPLACE,
        ) {
            // Network filesystems do not know the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) if to.exists()? => {
                Err(Errno::EXIST.into())
            }
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(fs::renameat(
                &*self.folder,
                &self.name[..],
                &*to.folder,
                &to.name[..],
            )?),
            renamed => Ok(renamed?),
        }
    }

    /// Leaves set-user-ID and set-group-ID as they are, and links alone.
    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        let found = self.look()?;
        if found.state.kind == Kind::Symlink || found.state.mode == mode {
            return Ok(());
        }
        self.set_all_mode_bits(mode & MODE_BITS | found.set_ids)
    }

    pub(super) fn set_all_mode_bits(&self, mode: u32) -> io::Result<()> {
        Ok(fs::chmodat(
            &*self.folder,
            &self.name[..],
            mode_of(mode),
            AtFlags::empty(),
        )?)
    }

    pub fn set_modified(
        &self,
        Time {
            seconds,
            nanoseconds,
        }: Time,
    ) -> io::Result<()> {
        let times = Timestamps {
            last_access: Timespec {
                tv_sec: 0,
                tv_nsec: fs::UTIME_OMIT,
            },
            last_modification: Timespec {
                tv_sec: seconds,
                tv_nsec: nanoseconds as _,
            },
        };
        Ok(fs::utimensat(
            &*self.folder,
            &self.name[..],
            &times,
            AtFlags::SYMLINK_NOFOLLOW,
        )?)
    }

    /// Removes a file or an empty directory.
    pub fn remove(&self) -> io::Result<()> {
        let flags = if self.look()?.state.is_directory() {
            AtFlags::REMOVEDIR
        } else {
            AtFlags::empty()
        };
        Ok(fs::unlinkat(&*self.folder, &self.name[..], flags)?)
    }

    /// Removes whatever is there, with all that is in it.
    pub fn remove_all(&self) -> io::Result<()> {
        if !self.exists()? {
            return Ok(());
        }
        let found = self.look()?;
        if found.state.is_directory() {
            if found.is_own() {
                self.set_mode(found.state.mode | OWNER_ALL)?;
            }
            self.entries()?.iter().try_for_each(Self::remove_all)?;
        }
        self.remove()
    }
}
