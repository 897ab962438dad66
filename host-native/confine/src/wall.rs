//! The caller's hold on a wall.

use crate::cgroup::Groups;
use crate::inside::{self, Launch, Upkeep};
use crate::layout::Layout;
use crate::link::{Link, Verdict};
use crate::plan::{Access, Plan};
use crate::refusal::{self, Context};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, getegid, geteuid};
use rustix::pty::{self, OpenptFlags};
use std::fs::{self, File};
use std::io;
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tellin_native_os::supervision;

/// A copy-on-write mount, as the caller reaches it.
pub struct Overlay {
    /// It holds `upper`.
    pub folder: File,
    /// The top of the mount, as programs see it.
    pub merged: File,
}

/// Every process inside ends when this is dropped, or when the process that holds it ends.
pub struct Wall {
    keepers: Keepers,
    init: i32,
    root: OwnedFd,
    /// Without it, the mounts would come apart as the last process ends.
    _namespace: OwnedFd,
    layout: Rc<Layout>,
    /// These three are in the order of the plan.
    pub overlays: Vec<Overlay>,
    pub ports: Vec<TcpListener>,
    pub sockets: Vec<UnixListener>,
}

struct Keepers {
    gate: i32,
    to_gate: Link,
    to_init: Link,
    groups: Groups,
}

impl Keepers {
    fn end(&self) {
        self.to_init.hang_up();
        self.to_gate.hang_up();
        // The gate outlives init, and init cannot end until our own children inside have been waited for.
        let gate = Pid::from_raw(self.gate);
        while matches!(
            rustix::process::waitpid(gate, WaitOptions::NOHANG),
            Ok(None)
        ) && matches!(
            rustix::process::wait(WaitOptions::empty()),
            Ok(_) | Err(Errno::INTR)
        ) {}
    }
}

impl Drop for Keepers {
    fn drop(&mut self) {
        self.end();
    }
}

/// Users and groups keep their numbers. Only root can bring along others than its own.
fn map_identities(gate: i32) -> io::Result<()> {
    let write = |name: &str, text: String| fs::write(format!("/proc/{gate}/{name}"), text);
    let map_all = |name: &str| {
        let own = fs::read_to_string(format!("/proc/self/{name}"))?;
        let unchanged = |range: &str| {
            let mut fields = range.split_whitespace();
            let (first, count) = (fields.next()?, fields.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        };
        write(name, own.lines().filter_map(unchanged).collect())
    };
    write("setgroups", "deny".into())?;
    for (name, own) in [
        ("uid_map", geteuid().as_raw()),
        ("gid_map", getegid().as_raw()),
    ] {
        if !geteuid().is_root() || map_all(name).is_err() {
            write(name, format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}

impl Wall {
    /// The process must have one thread. An error says what stood in the way, and nothing is left running.
    /// `meanwhile` runs while other processes make the mounts.
    pub fn raise(plan: Plan, meanwhile: impl FnOnce()) -> Result<Self, String> {
        refusal::check_kernel()?;
        let layout = Rc::new(Layout::of(plan)?);
        let (to_gate, gates_end) = Link::pair().cannot("make a socket")?;
        let (to_init, inits_end) = Link::pair().cannot("make a socket")?;
        let kept = [&gates_end, &inits_end].map(|link| link.as_fd().as_raw_fd());
        let shared = layout.clone();
        let gate = supervision::fork(&kept, move || {
            inside::keep_gate(shared, gates_end, inits_end)
        })
        .map_err(|error| format!("cannot fork: {error}"))?;
        let mut keepers = Keepers {
            gate,
            to_gate,
            to_init,
            groups: Groups::default(),
        };
        keepers.to_gate.outcome::<()>()?;
        map_identities(gate).map_err(refusal::about_namespaces)?;
        keepers.to_gate.send(&(), &[]).cannot("reach the wall")?;
        meanwhile();
        let (init, ports) = keepers.to_gate.outcome()?;
        let ((), fds) = keepers.to_init.outcome()?;
        let Plan { mounts, limits, .. } = &layout.plan;
        keepers.groups.limit(gate, *limits)?;

        let mut fds = fds.into_iter();
        let mut next = || fds.next().ok_or("too many files are open");
        let (root, _namespace, mut overlays) = (next()?, next()?, Vec::new());
        for _ in mounts
            .iter()
            .filter(|mount| matches!(mount.access, Access::CopyOnWrite(_)))
        {
            let (folder, merged) = (next()?.into(), next()?.into());
            overlays.push(Overlay { folder, merged });
        }
        Ok(Self {
            keepers,
            init,
            root,
            _namespace,
            layout,
            overlays,
            ports: ports.into_iter().map(Into::into).collect(),
            sockets: fds.map(Into::into).collect(),
        })
    }

    /// The process that adopts the orphans inside, by its number outside.
    pub fn init(&self) -> i32 {
        self.init
    }

    /// Executes [`PROGRAM`](crate::PROGRAM) inside, as a child of this process and in a session of its own. It has `fds`
    /// as its descriptors from 0 up, and the one numbered `terminal` as its controlling terminal.
    pub fn start(
        &self,
        args: Vec<Vec<u8>>,
        fds: &[BorrowedFd],
        terminal: Option<usize>,
    ) -> io::Result<i32> {
        let link = &self.keepers.to_gate;
        link.send(&Launch { args, terminal }, fds)?;
        link.receive::<Result<i32, i32>>()?
            .0
            .map_err(io::Error::from_raw_os_error)
    }

    fn order(&self, upkeep: Upkeep) -> Verdict {
        let link = &self.keepers.to_init;
        link.send(&upkeep, &[]).cannot("reach the wall")?;
        link.outcome::<()>().map(drop)
    }

    /// Covers these paths inside, so that they can be neither opened nor moved nor removed.
    pub fn hide(&self, paths: Vec<PathBuf>) -> Result<(), String> {
        let others = Vec::from_iter(paths.iter().flat_map(|path| self.layout.other_names(path)));
        let bytes = |path: PathBuf| path.into_os_string().into_vec();
        let all = paths.into_iter().chain(others).map(bytes);
        self.order(Upkeep::Hide(all.collect()))
    }

    /// Makes the plan's mounts forget what they have seen of the disk, but for what is in use.
    pub fn refresh_mounts(&self) -> Result<(), String> {
        self.order(Upkeep::Refresh { of_plan: true })
    }

    /// The same for the system and the toolchains.
    pub fn refresh_system(&self) -> Result<(), String> {
        self.order(Upkeep::Refresh { of_plan: false })
    }

    /// Opens a path as it is inside. It follows no link, since what is inside may have laid one.
    pub fn open(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        let mode = if flags.contains(OFlags::CREATE) {
            Mode::RUSR | Mode::WUSR
        } else {
            Mode::empty()
        };
        let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        Ok(rustix::fs::openat2(&self.root, path, flags, mode, resolve)?.into())
    }

    /// That of the inside, whose mode cannot be changed.
    pub fn open_null(&self) -> io::Result<OwnedFd> {
        self.open(Path::new("/dev/null"), OFlags::RDWR)
            .map(Into::into)
    }

    /// A terminal that has a name inside: its master, and then its slave.
    pub fn open_terminal(&self) -> io::Result<(OwnedFd, OwnedFd)> {
        let master = self.open(Path::new("/dev/pts/ptmx"), OFlags::RDWR)?;
        pty::unlockpt(&master)?;
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let slave = pty::ioctl_tiocgptpeer(&master, flags)?;
        Ok((master.into(), slave))
    }

    /// The files that programs have left in the home, beside its caches, by the names that they have inside.
    pub fn left_in_home(&self) -> Vec<PathBuf> {
        self.layout
            .left_in_home(|folder| self.open(folder, OFlags::DIRECTORY))
    }

    /// Begins to end every process inside, and leaves it to the caller to wait for its children.
    pub fn kill_processes(&self) {
        self.keepers.to_init.hang_up();
    }

    /// Returns once every process inside has ended. The files stay within reach.
    pub fn end_processes(&self) {
        self.keepers.end();
    }
}
