//! Lets programs rename a folder that is on the disk, which an overlay of an unprivileged user refuses with `EXDEV`.
//!
//! Such a folder is first replaced by a new one with the same contents. This guards nothing: whatever is not understood
//! is left to the kernel, and whatever is done here the program could do itself.

use super::{filter, privileges};
use crate::sys;
use rustix::fs::{
    self, AtFlags, FileType, Mode, OFlags, RenameFlags, ResolveFlags, StatxFlags, Timespec,
    Timestamps,
};
use rustix::io::{Errno, Result};
use rustix::thread::{self, CapabilitySets};
use std::ffi::{CString, OsStr};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

const DEEPEST: usize = 200;

/// One name in an open folder.
struct Place {
    folder: OwnedFd,
    name: CString,
}

impl Place {
    /// What the process `pid` means by the path at `address`, from its descriptor `base`.
    fn named_by(pid: u32, base: u64, address: u64) -> Option<Self> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let count = std::fs::File::open(format!("/proc/{pid}/mem"))
            .ok()?
            .read_at(&mut bytes, address)
            .ok()?;
        let text = std::ffi::CStr::from_bytes_until_nul(&bytes[..count])
            .ok()?
            .to_bytes();
        let path = Path::new(OsStr::from_bytes(text));
        let name = path.file_name()?.as_bytes();
        // `Path` reads `a/.` as `a`, and the kernel does not.
        text.rsplit(|&byte| byte == b'/')
            .find(|last| !last.is_empty())
            .filter(|last| *last == name)?;
        let base = match base as i32 {
            fd if fd == libc::AT_FDCWD || path.is_absolute() => format!("/proc/{pid}/cwd"),
            fd => format!("/proc/{pid}/fd/{fd}"),
        };
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let base = fs::open(base, flags, Mode::empty()).ok()?;
        let parent = Path::new(".").join(path.parent()?);
        let open = || {
            fs::openat2(
                &base,
                &parent,
                flags,
                Mode::empty(),
                ResolveFlags::NO_MAGICLINKS,
            )
        };
        Some(Self {
            folder: as_a_program(open).ok()?,
            name: CString::new(name).ok()?,
        })
    }

    fn is_folder(&self) -> bool {
        fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW)
            .is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_dir())
    }

    fn overlay(&self) -> Option<u64> {
        let kind = fs::fstatfs(&self.folder).ok()?.f_type;
        let found = fs::statx(&self.folder, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID).ok()?;
        (kind == libc::OVERLAYFS_SUPER_MAGIC as fs::FsWord).then_some(found.stx_mnt_id)
    }
}

/// Does `work` with no more rights than a program has.
fn as_a_program<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let own = thread::capabilities(None)?;
    let effective = privileges::of_programs();
    thread::set_capabilities(None, CapabilitySets { effective, ..own })?;
    let outcome = work();
    thread::set_capabilities(None, own).and(outcome)
}

pub fn attend(calls: BorrowedFd) {
    if let Ok(call) = sys::receive_call(calls) {
        sys::answer_call(calls, call.id, rename_folder(call.pid, &call.data));
    }
}

/// Gives `None` to leave the call to the kernel.
fn rename_folder(pid: u32, call: &libc::seccomp_data) -> Option<Result<()>> {
    let ([first, second, third, fourth, fifth, _], here) = (call.args, libc::AT_FDCWD as u64);
    let (from, to, flags) = match call.nr.into() {
        libc::SYS_renameat2 => (
            (first, second),
            (third, fourth),
            RenameFlags::from_bits(fifth as u32)?,
        ),
        filter::RENAMEAT => ((first, second), (third, fourth), RenameFlags::empty()),
        _ => ((here, first), (here, second), RenameFlags::empty()),
    };
    let is_exchange = flags.contains(RenameFlags::EXCHANGE);
    let from =
        Place::named_by(pid, from.0, from.1).filter(|from| is_exchange || from.is_folder())?;
    let to = Place::named_by(pid, to.0, to.1)?;
    if from.overlay()? != to.overlay()? {
        return None;
    }
    match as_a_program(|| fs::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags))
    {
        Ok(()) => return Some(Ok(())),
        Err(Errno::XDEV) => {}
        Err(_) => return None,
    }
    let moving = [Some(&from), is_exchange.then_some(&to)];
    let mut folders = moving
        .into_iter()
        .flatten()
        .filter(|place| place.is_folder());
    folders
        .try_for_each(|place| renew(&place.folder, &place.name, 0))
        .err()
        .map(Err)
}

fn open_folder(parent: &OwnedFd, name: &CString) -> Result<OwnedFd> {
    fs::openat(
        parent,
        name,
        OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}

fn names_in(folder: &OwnedFd) -> Result<Vec<CString>> {
    let names = fs::Dir::read_from(folder)?.map(|entry| Ok(entry?.file_name().to_owned()));
    names
        .filter(|name| {
            !name
                .as_ref()
                .is_ok_and(|name| matches!(name.as_bytes(), b"." | b".."))
        })
        .collect()
}

fn make_stand_in(parent: &OwnedFd) -> Result<CString> {
    for number in 0u32.. {
        let name = CString::new(format!(".tellin-moving-{number}")).expect("it has no NUL");
        match fs::mkdirat(parent, &name, Mode::RWXU) {
            Err(Errno::EXIST) => {}
            made => return made.map(|()| name),
        }
    }
    Err(Errno::EXIST)
}

/// Replaces a folder by one that is wholly in the upper layer. After a failure, all that was in it is there again.
fn renew(parent: &OwnedFd, name: &CString, depth: usize) -> Result<()> {
    if depth > DEEPEST {
        return Err(Errno::XDEV);
    }
    let old = open_folder(parent, name)?;
    let (found, names) = (fs::fstat(&old)?, names_in(&old)?);
    let stand_in = make_stand_in(parent)?;
    let new = open_folder(parent, &stand_in)?;
    let move_over = |from: &OwnedFd, to: &OwnedFd, name: &CString| {
        fs::renameat_with(from, name, to, name, RenameFlags::NOREPLACE)
    };
    let fill = || {
        for inner in &names {
            match move_over(&old, &new, inner) {
                Err(Errno::XDEV) => {
                    renew(&old, inner, depth + 1).and_then(|()| move_over(&old, &new, inner))
                }
                moved => moved,
            }?;
        }
        let (user, group) = (
            fs::Uid::from_raw(found.st_uid),
            fs::Gid::from_raw(found.st_gid),
        );
        fs::fchown(&new, Some(user), Some(group))?;
        fs::fchmod(&new, Mode::from_raw_mode(found.st_mode))?;
        let time = |tv_sec, nanoseconds| Timespec {
            tv_sec,
            tv_nsec: nanoseconds as _,
        };
        let (last_access, last_modification) = (
            time(found.st_atime, found.st_atime_nsec),
            time(found.st_mtime, found.st_mtime_nsec),
        );
        fs::futimens(
            &new,
            &Timestamps {
                last_access,
                last_modification,
            },
        )?;
        fs::renameat(parent, &stand_in, parent, name)
    };
    fill().inspect_err(|_| {
        for inner in names_in(&new).unwrap_or_default() {
            let _ = move_over(&new, &old, &inner);
        }
        let _ = fs::unlinkat(parent, &stand_in, AtFlags::REMOVEDIR);
    })
}
