//! Builds the root from its list.

use super::mounts::{self, DEVICE, READ_ONLY, WRITABLE, attach, bind, filesystem, open_folder};
use super::root::{Mounted, Root};
use crate::layout::{Item, Layout, Medium, PROGRAM, Source, Substitute};
use crate::link::Verdict;
use crate::plan::{Access, Limits, Mount};
use crate::refusal::{self, Context};
use crate::sys;
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountAttrFlags, MountPropagationFlags, UnmountFlags};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

const DEVICES: [&str; 6] = ["full", "null", "random", "tty", "urandom", "zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("ptmx", "pts/ptmx"),
    ("stderr", "/proc/self/fd/2"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
];
const EMPTY: &str = "/.tellin/empty";

struct Builder<'a> {
    layout: &'a Layout,
    root: Root,
    /// On the disk, unless files are limited.
    scratch: OwnedFd,
    memory: OwnedFd,
    /// How many folders have been made in the two.
    used: usize,
    outer_points: Vec<PathBuf>,
    /// To be made read-only once all else is in place.
    frames: Vec<OwnedFd>,
    /// For each copy-on-write mount of the plan, its number, its folder and its top.
    layers: Vec<(usize, [OwnedFd; 2])>,
}

fn make_folder(parent: impl AsFd, name: impl AsRef<Path>, mode: u32) -> io::Result<OwnedFd> {
    match fs::mkdirat(&parent, name.as_ref(), Mode::from_raw_mode(mode)) {
        Ok(()) | Err(Errno::EXIST) => open_folder(parent, name),
        Err(error) => Err(error.into()),
    }
}

fn fill(folder: &OwnedFd, files: &[Substitute]) -> io::Result<()> {
    for (path, contents) in files {
        let mut parent = folder.try_clone()?;
        for name in path.parent().into_iter().flatten() {
            parent = make_folder(parent, name, 0o755)?;
        }
        match contents {
            Some(contents) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
                File::from(fs::openat(folder, path, flags, Mode::from_raw_mode(0o644))?)
                    .write_all(contents)?;
            }
            // This is how an overlay marks a name as removed.
            None => fs::mknodat(folder, path, FileType::CharacterDevice, Mode::empty(), 0)?,
        }
    }
    Ok(())
}

/// Makes it the root of this namespace. Also returns what [`Wall`](crate::Wall) is to hold, in its order.
pub fn build(layout: &Layout) -> Verdict<(Root, Vec<OwnedFd>)> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    rustix::mount::mount_change("/", private).map_err(refusal::about_namespaces)?;
    rustix::process::umask(Mode::empty());
    let mut builder = Builder::new(layout).cannot("make the root")?;
    builder.add_devices().cannot("make /dev")?;
    builder.add_processes().map_err(|error| {
            format!(
                "cannot mount /proc: {}. A container that covers parts of its own /proc forbids a new one",
                refusal::cause(error)
            )
        })?;
    for item in &layout.items {
        match builder.add(item) {
            Err(error) if !item.is_optional => return Err(error),
            _ => {}
        }
    }
    builder.finish()
}

impl<'a> Builder<'a> {
    fn new(layout: &'a Layout) -> io::Result<Self> {
        let outer_points = mounts::points()?;
        let mut scratch = open_folder(CWD, &layout.plan.scratch)?;
        let memory = filesystem("tmpfs", "mode=700", WRITABLE)?;
        // The descriptor still leads to what this covers.
        attach(&memory, &scratch)?;
        if layout.plan.limits.bounds_files() {
            // Its limits are set once the wall's own folders are in it.
            scratch = memory.try_clone()?;
        }
        let top = filesystem("tmpfs", "mode=755", WRITABLE)?;
        attach(&top, make_folder(&memory, "root", 0o700)?)?;
        let root = Root {
            top: top.try_clone()?,
            overlays: Vec::new(),
        };
        root.make(Path::new(EMPTY), FileType::Directory)?;
        root.put_file(&layout.program, Path::new(PROGRAM), READ_ONLY)?;
        Ok(Self {
            layout,
            root,
            scratch,
            memory,
            used: 0,
            outer_points,
            frames: vec![top],
            layers: Vec::new(),
        })
    }

    fn new_folder(&mut self, medium: Medium, mode: u32) -> io::Result<OwnedFd> {
        self.used += 1;
        let parent = match medium {
            Medium::Disk => &self.scratch,
            Medium::Memory => &self.memory,
        };
        make_folder(parent, self.used.to_string(), mode)
    }

    fn add_empty(
        &mut self,
        point: &Path,
        medium: Medium,
        mode: u32,
        files: &[Substitute],
    ) -> io::Result<()> {
        let folder = self.new_folder(medium, mode)?;
        fill(&folder, files)?;
        self.root
            .put_folder(bind(folder, Path::new("."), WRITABLE)?, point)
    }

    fn add_devices(&mut self) -> io::Result<()> {
        let dev = Path::new("/dev");
        for path in DEVICES.map(|name| dev.join(name)) {
            self.root.put_file(&path, &path, DEVICE)?;
        }
        for (name, target) in DEVICE_LINKS {
            self.root.put_link(Path::new(target), &dev.join(name))?;
        }
        let terminals = filesystem(
            "devpts",
            "ptmxmode=666,mode=620",
            MountAttrFlags::MOUNT_ATTR_NOSUID,
        )?;
        self.root.put_folder(terminals, &dev.join("pts"))?;
        self.add_empty(&dev.join("shm"), Medium::Memory, 0o1777, &[])
    }

    fn add_processes(&mut self) -> io::Result<()> {
        let proc = filesystem("proc", "", WRITABLE | MountAttrFlags::MOUNT_ATTR_NOEXEC)?;
        self.root.put_folder(&proc, Path::new("/proc"))?;
        if !rustix::process::geteuid().is_root() {
            return Ok(());
        }
        // The kernel's own entries belong to root, who needs no capability to change the machine through them.
        for entry in fs::Dir::new(open_folder(&proc, ".")?)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy();
            if entry.file_type() == FileType::Symlink || name.starts_with(['.', '1']) {
                continue;
            }
            let path = Path::new("/proc").join(&*name);
            if fs::statat(&proc, &*name, AtFlags::empty())?.st_mode & libc::S_IROTH == 0 {
                self.root.hide(&path).map_err(io::Error::other)?;
            } else {
                attach(
                    bind(&proc, Path::new(&*name), READ_ONLY)?,
                    self.root.make(&path, FileType::Directory)?,
                )?;
            }
        }
        Ok(())
    }

    fn mount_inside(&self, real: &Path) -> Option<&PathBuf> {
        self.outer_points
            .iter()
            .find(|point| point.starts_with(real) && *point != real)
    }

    fn add_overlay(
        &mut self,
        overlay: OwnedFd,
        point: &Path,
        is_read_only: bool,
    ) -> io::Result<()> {
        self.root.put_folder(&overlay, point)?;
        let is_of_plan = self
            .layout
            .plan
            .mounts
            .iter()
            .any(|mount| point.starts_with(&mount.point));
        self.root.overlays.push(Mounted {
            overlay,
            is_read_only,
            is_of_plan,
        });
        Ok(())
    }

    /// No overlay can be laid on a folder that has a mount in it, so such a one is put together from its entries.
    fn add_read_only(&mut self, real: &Path, point: &Path) -> io::Result<()> {
        if self.mount_inside(real).is_none() {
            let empty = self.root.make(Path::new(EMPTY), FileType::Directory)?;
            return self.add_overlay(mounts::read_only_overlay(real, &empty)?, point, true);
        }
        let frame = filesystem("tmpfs", "mode=755", WRITABLE)?;
        self.root.put_folder(&frame, point)?;
        self.frames.push(frame);
        for entry in std::fs::read_dir(real)? {
            let (real, point) = entry.map(|entry| (entry.path(), point.join(entry.file_name())))?;
            let added = real
                .symlink_metadata()
                .and_then(|found| match found.file_type() {
                    kind if kind.is_dir() => self.add_read_only(&real, &point),
                    kind if kind.is_file() => self.root.put_file(&real, &point, READ_ONLY),
                    kind if kind.is_symlink() => self.root.put_link(&real.read_link()?, &point),
                    _ => Ok(()),
                });
            match added {
                Err(error) if error.kind() != ErrorKind::PermissionDenied => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the top of the mount.
    fn add_layered(
        &mut self,
        real: &Path,
        point: &Path,
        folder: &OwnedFd,
        files: &[Substitute],
    ) -> io::Result<OwnedFd> {
        let upper = make_folder(folder, "upper", 0o700)?;
        fs::fchmod(
            &upper,
            Mode::from_raw_mode(real.metadata()?.mode() & 0o1777),
        )?;
        make_folder(folder, "work", 0o700)?;
        fill(&upper, files)?;
        let overlay = mounts::writable_overlay(real, folder)?;
        let top = open_folder(&overlay, ".")?;
        self.add_overlay(overlay, point, false).map(|()| top)
    }

    fn add_planned(&mut self, number: usize) -> Verdict {
        let Mount {
            real,
            point,
            access,
        } = &self.layout.plan.mounts[number];
        let attempt = format!("mount {}", real.display());
        let kept = match access {
            Access::ReadOnly => return self.add_read_only(real, point).cannot(attempt),
            Access::ReadWrite => {
                return bind(CWD, real, WRITABLE)
                    .and_then(|mount| self.root.put_folder(mount, point))
                    .cannot(attempt);
            }
            Access::CopyOnWrite(kept) => kept,
        };
        if let Some(inner) = self.mount_inside(real) {
            return Err(format!(
                "cannot {attempt} copy-on-write, since {} is a mount point. Mount the folders in it one by one, or \
                 use :ro or :rw",
                inner.display()
            ));
        }
        let folder = match kept {
            Some(path) => open_folder(CWD, path),
            None => self.new_folder(Medium::Disk, 0o700),
        };
        let folder = folder.cannot(&attempt)?;
        // Without them an overlay is mounted all the same, and fails later.
        let has_attributes = fs::fsetxattr(&folder, "user.tellin", b"", fs::XattrFlags::empty());
        let top = match has_attributes {
            Err(_) if self.layout.plan.limits.bounds_files() => {
                return Err("a limit on files needs Linux 6.6 or later".into());
            }
            checked => checked
                .map_err(Into::into)
                .and_then(|()| self.add_layered(real, point, &folder, &[])),
        };
        let top = top.cannot(&attempt).map_err(|why| {
            format!(
                "{why}. Its changes go to {}, which must be on a local filesystem that has extended attributes and \
                 is no overlay itself; XDG_STATE_HOME says where",
                kept.as_ref().unwrap_or(&self.layout.plan.scratch).display()
            )
        })?;
        self.layers.push((number, [folder, top]));
        Ok(())
    }

    fn add(&mut self, Item { point, source, .. }: &Item) -> Verdict {
        match source {
            Source::Planned(number) => return self.add_planned(*number),
            Source::Empty {
                medium,
                mode,
                files,
            } => self.add_empty(point, *medium, *mode, files),
            Source::File(real) => self.root.put_file(real, point, READ_ONLY),
            Source::Link(target) => self.root.put_link(target, point),
            Source::ReadOnly(real) => self.add_read_only(real, point),
            Source::Toolchain {
                real,
                medium,
                files,
            } => self
                .new_folder(*medium, 0o700)
                .and_then(|folder| self.add_layered(real, point, &folder, files))
                .map(drop),
        }
        .cannot(format_args!("show {}", point.display()))
    }

    fn bound_files(&self, limits: Limits) -> io::Result<()> {
        let used = fs::fstatvfs(&self.scratch)?;
        let (bytes, files) = (
            (used.f_blocks - used.f_bfree) * used.f_frsize,
            used.f_files - used.f_ffree,
        );
        // Zero would mean no limit.
        let option = |name, limit: Option<u64>, used: u64| {
            limit.map(|limit| format!("{name}={},", (limit.min(1 << 50) + used).max(1)))
        };
        let options = [
            option("size", limits.file_bytes, bytes),
            option("nr_inodes", limits.files, files),
        ];
        mounts::configure(
            &self.scratch,
            &String::from_iter(options.into_iter().flatten()),
        )
    }

    fn finish(mut self) -> Verdict<(Root, Vec<OwnedFd>)> {
        let plan = &self.layout.plan;
        if plan.limits.bounds_files() {
            self.bound_files(plan.limits).cannot("limit files")?;
        }
        self.layers.sort_by_key(|(number, _)| *number);
        let namespace = File::open("/proc/self/ns/mnt").cannot("open the namespace")?;
        let mut for_caller = vec![
            self.root.top.try_clone().cannot("open the root")?,
            namespace.into(),
        ];
        for_caller.extend(self.layers.into_iter().flat_map(|(_, fds)| fds));
        let mut enter = || {
            rustix::process::fchdir(&self.root.top)?;
            rustix::process::pivot_root(".", ".")?;
            rustix::mount::unmount(".", UnmountFlags::DETACH)?;
            rustix::process::chdir("/")?;
            for name in &plan.sockets {
                for_caller.push(UnixListener::bind(Path::new("/dev").join(name))?.into());
            }
            self.frames.iter().try_for_each(sys::make_read_only)
        };
        enter().cannot("enter the root")?;
        let keys = Path::new("/proc/keys");
        let mut hidden = self
            .layout
            .hidden
            .iter()
            .map(PathBuf::as_path)
            .chain([keys]);
        hidden.try_for_each(|path| self.root.hide(path))?;
        Ok((self.root, for_caller))
    }
}
