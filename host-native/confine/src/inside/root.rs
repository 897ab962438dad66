//! The root, as process 1 holds it: puts mounts in it, and covers what is to be hidden.

use super::mounts::{self, READ_ONLY, attach, bind, filesystem};
use crate::link::Verdict;
use crate::refusal::Context;
use rustix::fs::{
    self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags,
};
use rustix::io::Errno;
use rustix::mount::MountAttrFlags;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

pub struct Mounted {
    pub overlay: OwnedFd,
    pub is_read_only: bool,
    pub is_of_plan: bool,
}

pub struct Root {
    pub top: OwnedFd,
    pub overlays: Vec<Mounted>,
}

impl Root {
    fn open(
        &self,
        path: &Path,
        flags: OFlags,
        resolve: ResolveFlags,
    ) -> rustix::io::Result<OwnedFd> {
        let (flags, resolve) = (
            flags | OFlags::PATH | OFlags::CLOEXEC,
            resolve | ResolveFlags::IN_ROOT,
        );
        loop {
            // A rename or a mount anywhere on the machine can make the kernel ask for another try.
            match fs::openat2(&self.top, path, flags, Mode::empty(), resolve) {
                Err(Errno::AGAIN) => {}
                opened => return opened,
            }
        }
    }

    /// Opens `path`, which is made as a `kind`, with the folders above it, if it is not there.
    pub fn make(&self, path: &Path, kind: FileType) -> io::Result<OwnedFd> {
        let open = || self.open(path, OFlags::empty(), ResolveFlags::empty());
        let (Err(Errno::NOENT), Some(parent), Some(name)) =
            (open(), path.parent(), path.file_name())
        else {
            return Ok(open()?);
        };
        let (parent, mode) = (
            self.make(parent, FileType::Directory)?,
            Mode::from_raw_mode(0o755),
        );
        match kind {
            FileType::Directory => fs::mkdirat(parent, name, mode),
            _ => fs::mknodat(parent, name, kind, mode, 0),
        }?;
        Ok(open()?)
    }

    pub fn put_folder(&self, mount: impl AsFd, point: &Path) -> io::Result<()> {
        attach(mount, self.make(point, FileType::Directory)?)
    }

    pub fn put_file(
        &self,
        real: &Path,
        point: &Path,
        attributes: MountAttrFlags,
    ) -> io::Result<()> {
        attach(
            bind(CWD, real, attributes)?,
            self.make(point, FileType::RegularFile)?,
        )
    }

    pub fn put_link(&self, target: &Path, point: &Path) -> io::Result<()> {
        let (parent, name) = point
            .parent()
            .zip(point.file_name())
            .ok_or(ErrorKind::InvalidInput)?;
        Ok(fs::symlinkat(
            target,
            self.make(parent, FileType::Directory)?,
            name,
        )?)
    }

    /// A mount point cannot be moved or removed, and not even root can open a device on a mount that forbids them.
    pub fn hide(&self, path: &Path) -> Verdict {
        let cover = || {
            let point = match self.open(path, OFlags::NOFOLLOW, ResolveFlags::NO_SYMLINKS) {
                // The session has put something of its own in the way, or this is inside what is hidden.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(()),
                // No program has more rights than this process.
                Err(Errno::ACCESS) => return Ok(()),
                opened => opened?,
            };
            let found = fs::statx(
                &point,
                "",
                AtFlags::EMPTY_PATH,
                StatxFlags::TYPE | StatxFlags::MODE,
            )?;
            let is_mounted = found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT);
            match FileType::from_raw_mode(found.stx_mode.into()) {
                FileType::CharacterDevice if is_mounted => Ok(()),
                FileType::Directory if is_mounted && found.stx_mode & 0o777 == 0 => Ok(()),
                FileType::Directory => attach(filesystem("tmpfs", "mode=0", READ_ONLY)?, point),
                _ => attach(bind(&self.top, Path::new("dev/null"), READ_ONLY)?, point),
            }
        };
        cover().cannot(format_args!("hide {:?}", path))
    }

    pub fn refresh(&self, of_plan: bool) -> Verdict {
        for mounted in self
            .overlays
            .iter()
            .filter(|mounted| mounted.is_of_plan == of_plan)
        {
            let unchanged = if mounted.is_read_only { "ro" } else { "" };
            mounts::configure(&mounted.overlay, unchanged).cannot("refresh a mount")?;
        }
        Ok(())
    }
}
