//! Mounts, made apart from any tree and then put in their place. Descriptors stand for paths, so no name needs quoting.

use crate::sys;
use rustix::fs::{self, CWD, Mode, OFlags};
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, FsPickFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags,
};
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub const WRITABLE: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
pub const READ_ONLY: MountAttrFlags = WRITABLE.union(MountAttrFlags::MOUNT_ATTR_RDONLY);
/// A device can be written to on a read-only mount. Its owner and mode cannot be changed.
pub const DEVICE: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

/// `options` are as for `mount -o`.
fn set_options(context: &OwnedFd, options: &str) -> io::Result<()> {
    for option in options.split(',').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some((name, value)) => mount::fsconfig_set_string(context, name, value),
            None => mount::fsconfig_set_flag(context, option),
        }?;
    }
    Ok(())
}

pub fn filesystem(kind: &str, options: &str, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    set_options(&context, &format!("source={kind},{options}"))?;
    mount::fsconfig_create(&context)?;
    Ok(mount::fsmount(
        &context,
        FsMountFlags::FSMOUNT_CLOEXEC,
        attributes,
    )?)
}

/// A second mount of what is at `path`, with the mounts below it.
pub fn bind(folder: impl AsFd, path: &Path, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    let copy = mount::open_tree(folder, path, flags)?;
    sys::restrict_mounts(&copy, attributes).map(|()| copy)
}

pub fn attach(mount: impl AsFd, point: impl AsFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(mount::move_mount(mount, "", point, "", flags)?)
}

pub fn open_folder(base: impl AsFd, path: impl AsRef<Path>) -> io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok(fs::openat(base, path.as_ref(), flags, Mode::empty())?)
}

fn name_of(fd: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", fd.as_raw_fd())
}

/// Unlike a plain read-only mount, an overlay has sockets and FIFOs of its own, on which nobody listens. It needs a
/// second layer, for which `empty` serves.
pub fn read_only_overlay(real: &Path, empty: &OwnedFd) -> io::Result<OwnedFd> {
    let lower = open_folder(CWD, real)?;
    let options = format!("lowerdir={}:{}", name_of(&lower), name_of(empty));
    filesystem("overlay", &options, READ_ONLY)
}

/// `folder` has `upper`, and an empty `work`. Nothing is synced there: a draft makes its own copies.
pub fn writable_overlay(real: &Path, folder: &OwnedFd) -> io::Result<OwnedFd> {
    let layers = [
        open_folder(CWD, real)?,
        open_folder(folder, "upper")?,
        open_folder(folder, "work")?,
    ];
    let [lower, upper, work] = layers.each_ref().map(name_of);
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile");
    filesystem("overlay", &options, WRITABLE)
}

/// Also makes the filesystem forget each name that it has looked up, or failed to find, unless that is in use.
pub fn configure(mount: &OwnedFd, options: &str) -> io::Result<()> {
    let context = mount::fspick(
        mount,
        "",
        FsPickFlags::FSPICK_EMPTY_PATH | FsPickFlags::FSPICK_CLOEXEC,
    )?;
    set_options(&context, options)?;
    Ok(mount::fsconfig_reconfigure(&context)?)
}

/// Every mount point of this namespace.
pub fn points() -> io::Result<Vec<PathBuf>> {
    let unescaped = |field: &[u8]| {
        let mut pieces = field.split(|&byte| byte == b'\\');
        let mut path = pieces.next()?.to_vec();
        for piece in pieces {
            let (octal, rest) = piece.split_at_checked(3)?;
            path.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
            path.extend(rest);
        }
        Some(PathBuf::from(OsString::from_vec(path)))
    };
    let table = std::fs::read("/proc/self/mountinfo")?;
    let lines = table.split(|&byte| byte == b'\n');
    Ok(lines
        .filter_map(|line| unescaped(line.split(|&byte| byte == b' ').nth(4)?))
        .collect())
}
