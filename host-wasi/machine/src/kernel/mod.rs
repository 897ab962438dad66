//! A small kernel on one thread: processes, signals, descriptors and pipes over the virtual filesystem.
//!
//! A process is a future. A call that cannot go on notes what it waits for and returns `Pending`, and the
//! [`Scheduler`] polls the process again once it has been woken. Waking one too often is harmless.

mod channel;
mod convert;
mod descriptors;
mod devices;
mod exec;
mod heritage;
mod hosting;
mod io;
mod logs;
mod os;
mod pipe;
mod processes;
mod rehearsal;
mod scheduler;
mod terminal;
mod works;

pub use channel::Channel;
pub use descriptors::Object;
pub use exec::{Programs, Registered, Started};
pub use heritage::Heritage;
pub use os::ProcessOs;
pub use pipe::Pipe;
pub use processes::Place;
pub use scheduler::{Body, Loader, Scheduler};

use crate::{Clock, Console, Limits};
use descriptors::Description;
use processes::Process;
use rehearsal::Rehearsal;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::{Rc, Weak};
use std::time::Duration;
use tellin_os::Pid;
use tellin_session::WorkId;
use tellin_vfs::{Fs, MountMode};

pub const USER: &str = "user";
pub const USER_ID: u32 = 1000;
pub const HOME: &str = "/home/user";
pub const WORKSPACE: &str = "/workspace";

/// A device number and an inode number.
type FileId = (u16, u64);

pub struct Kernel {
    pub fs: Fs,
    pub clock: Rc<dyn Clock>,
    pub console: Rc<dyn Console>,
    programs: Rc<Programs>,
    limits: Limits,
    /// Of the works that have not ended.
    channels: BTreeMap<WorkId, Rc<Channel>>,
    rehearsal: Option<Rehearsal>,
    /// The device numbers of `/dev` and `/usr/bin`.
    devices: u16,
    programs_device: u16,
    fifos: BTreeMap<FileId, Weak<RefCell<Pipe>>>,
    locks: Vec<(FileId, Weak<Description>, tellin_os::Lock)>,
    pipes_made: u64,

    processes: BTreeMap<Pid, Process>,
    last_pid: Pid,
    /// The machine's own shell.
    pub leader: Pid,
    /// Where the next leader starts.
    pub last_place: Place,
    runnable: VecDeque<Pid>,
    timers: BTreeSet<(Duration, Pid)>,
    /// What the scheduler has yet to do: give a process its future, or with `None` drop it.
    handovers: VecDeque<(Pid, Option<Body>)>,
    tasks: Weak<scheduler::Tasks>,
    slice_end: Duration,
    /// How much I/O the running process may do before the clock is read.
    fuel: usize,
    /// Bytes that went to the console in this step.
    printed: usize,
}

impl Kernel {
    pub fn new(
        fs: Fs,
        programs: Rc<Programs>,
        clock: Rc<dyn Clock>,
        console: Rc<dyn Console>,
        limits: Limits,
    ) -> Self {
        Self {
            fs,
            programs,
            clock,
            console,
            limits,
            channels: BTreeMap::new(),
            rehearsal: None,
            devices: 0,
            programs_device: 0,
            fifos: BTreeMap::new(),
            locks: Vec::new(),
            pipes_made: 0,
            processes: BTreeMap::new(),
            last_pid: processes::INIT,
            leader: processes::INIT,
            last_place: Place {
                directory: WORKSPACE.as_bytes().into(),
                umask: 0o022,
            },
            runnable: VecDeque::new(),
            timers: BTreeSet::new(),
            handovers: VecDeque::new(),
            tasks: Weak::new(),
            slice_end: Duration::ZERO,
            fuel: 0,
            printed: 0,
        }
    }

    pub fn mount_own(&mut self) -> tellin_vfs::Result<()> {
        self.devices = self
            .fs
            .mount(b"/dev", Rc::new(devices::Devices), MountMode::ReadOnly)?;
        self.programs_device = self.fs.mount(
            exec::BIN.as_bytes(),
            self.programs.clone(),
            MountMode::CopyOnWrite,
        )?;
        Ok(())
    }

    /// A kernel with a copy of the files and no processes.
    pub fn duplicate(&self, programs: Rc<Programs>, console: Rc<dyn Console>) -> Self {
        let mut fs = self.fs.clone();
        fs.replace_backend(exec::BIN.as_bytes(), programs.clone());
        let copy = Self::new(fs, programs, self.clock.clone(), console, self.limits);
        Self {
            devices: self.devices,
            programs_device: self.programs_device,
            last_place: self.leader_place(),
            ..copy
        }
    }

    /// The filesystem, ready to stamp a change with the present time.
    pub fn fs_now(&mut self) -> &mut Fs {
        self.fs.set_now(convert::file_time(self.clock.now()));
        &mut self.fs
    }
}
