//! Starting, waiting for and limiting processes.

use crate::error::{Lift, check, from_native};
use crate::{NativeOs, descriptors, platform, signals, streams};
use nix::sys::resource::{self, UsageWho};
use nix::unistd;
use std::ffi::{CString, c_char};
use std::rc::Rc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;
use tellin_os::*;

/// 0 until it is first asked for.
static PID: AtomicI32 = AtomicI32::new(0);

pub fn pid() -> Pid {
    if PID.load(Relaxed) == 0 {
        PID.store(unistd::getpid().as_raw(), Relaxed);
    }
    PID.load(Relaxed)
}

/// Ends this process, after writing what it held back. No destructor runs.
pub fn exit(mut status: i32) -> ! {
    streams::settle();
    if let Err(error) = streams::flush_to(STDOUT) {
        let _ =
            descriptors::write_all(STDERR, format!("tellin: write error: {error}\n").as_bytes());
        status = status.max(1);
    }
    // SAFETY: the call takes no pointer.
    unsafe { libc::_exit(status) }
}

pub fn fork(body: ForkBody) -> Result<Pid> {
    split()?.map_or_else(
        || exit(finish_now(body(Rc::new(NativeOs))).unwrap_or(1)),
        Ok,
    )
}

/// Returns twice: with the child's ID in the parent, and with none in the child.
pub fn split() -> Result<Option<Pid>> {
    // SAFETY: the process has one thread, so the child may do anything.
    split_by(|| crate::error::check(unsafe { libc::fork() }))
}

/// `copy` behaves as `fork` does.
pub fn split_by(copy: impl FnOnce() -> Result<Pid>) -> Result<Option<Pid>> {
    signals::expect_children();
    let blocked = signals::Blocked::if_any_caught();
    if let child @ 1.. = copy()? {
        return Ok(Some(child));
    }
    PID.store(0, Relaxed);
    signals::remove_handlers();
    signals::forget();
    drop(blocked);
    Ok(None)
}

/// A command in the form that `execve` takes.
pub struct Prepared<'a> {
    pub command: &'a Command<'a>,
    pub path: CString,
    redirections: &'a [Redirection<'a>],
    /// The arguments, a null, the environment, a null.
    pointers: Vec<*const c_char>,
}

impl<'a> Prepared<'a> {
    fn new(command: &'a Command<'a>, redirections: &'a [Redirection<'a>]) -> Result<Self> {
        let mut pointers = Vec::with_capacity(command.args.len() + command.env.len() + 2);
        for list in [command.args, command.env] {
            pointers.extend(list.iter().map(|text| text.as_ptr()));
            pointers.push(std::ptr::null());
        }
        Ok(Self {
            command,
            path: CString::new(command.path).map_err(|_| Errno::Invalid)?,
            redirections,
            pointers,
        })
    }

    fn arrange_descriptors(&self) -> Result<()> {
        for redirection in self.redirections {
            redirection.apply(&NativeOs)?;
        }
        for &(from, to) in self.command.dups {
            descriptors::dup2(from, to)?;
        }
        Ok(())
    }

    /// Becomes the program. It leaves nothing allocated, so a child that shares its parent's memory can call it.
    pub fn exec(&self) -> Errno {
        if let Some(group) = self.command.group {
            // The group is gone if its leader has been reaped, and the program should run all the same.
            let _ = set_group(0, group);
        }
        if let Err(error) = self.arrange_descriptors() {
            return error;
        }
        let env = &self.pointers[self.command.args.len() + 1..];
        // SAFETY: both lists end in a null, and point into strings that `self.command` borrows.
        unsafe { libc::execve(self.path.as_ptr(), self.pointers.as_ptr(), env.as_ptr()) };
        from_native(nix::errno::Errno::last())
    }
}

pub fn spawn(command: &Command, redirections: &[Redirection]) -> Result<Pid> {
    signals::expect_children();
    platform::spawn(&Prepared::new(command, redirections)?)
}

pub fn exec(command: &Command) -> Errno {
    for &(_, to) in command.dups {
        let _ = streams::release(to);
    }
    Prepared::new(command, &[]).map_or_else(|error| error, |prepared| prepared.exec())
}

pub fn set_group(process: Pid, group: Pid) -> Result<()> {
    unistd::setpgid(unistd::Pid::from_raw(process), unistd::Pid::from_raw(group)).lift()
}

pub fn wait(child: Option<Pid>, options: WaitOptions) -> Result<Option<(Pid, WaitStatus)>> {
    let mut flags = if options.stops {
        libc::WUNTRACED | libc::WCONTINUED
    } else {
        0
    };
    if options.block {
        signals::report_arrival()?;
    } else {
        flags |= libc::WNOHANG;
    }
    let mut status = 0;
    // SAFETY: `status` is valid for writing. nix's wrapper fails for a child that a real-time signal killed.
    let pid = signals::reporting(check(unsafe {
        libc::waitpid(child.unwrap_or(-1), &mut status, flags)
    }))?;
    let status = if libc::WIFEXITED(status) {
        WaitStatus::Exited(libc::WEXITSTATUS(status))
    } else if libc::WIFSIGNALED(status) {
        WaitStatus::Killed(signals::from_number(libc::WTERMSIG(status)))
    } else if libc::WIFSTOPPED(status) {
        WaitStatus::Stopped(signals::from_number(libc::WSTOPSIG(status)))
    } else {
        WaitStatus::Continued
    };
    Ok((pid != 0).then_some((pid, status)))
}

/// C libraries differ in its type.
fn native_resource(resource: Resource) -> Result<i64> {
    use libc::*;
    Ok(i64::from(match resource {
        Resource::CoreSize => RLIMIT_CORE,
        Resource::DataSize => RLIMIT_DATA,
        Resource::FileSize => RLIMIT_FSIZE,
        Resource::OpenFiles => RLIMIT_NOFILE,
        Resource::StackSize => RLIMIT_STACK,
        Resource::CpuTime => RLIMIT_CPU,
        Resource::AddressSpace => RLIMIT_AS,
        #[cfg(target_os = "linux")]
        Resource::Nice => RLIMIT_NICE,
        #[cfg(target_os = "linux")]
        Resource::PendingSignals => RLIMIT_SIGPENDING,
        Resource::LockedMemory => RLIMIT_MEMLOCK,
        Resource::ResidentSize => RLIMIT_RSS,
        #[cfg(target_os = "linux")]
        Resource::MessageQueues => RLIMIT_MSGQUEUE,
        #[cfg(target_os = "linux")]
        Resource::RealTimePriority => RLIMIT_RTPRIO,
        #[cfg(target_os = "linux")]
        Resource::RealTimeSlice => RLIMIT_RTTIME,
        Resource::Processes => RLIMIT_NPROC,
        #[cfg(target_os = "linux")]
        Resource::FileLocks => RLIMIT_LOCKS,
        #[cfg(not(target_os = "linux"))]
        _ => return Err(Errno::Unsupported),
    }))
}

pub fn limit(resource: Resource) -> Result<Limit> {
    let (resource, mut limit) = (
        native_resource(resource)?,
        libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        },
    );
    // SAFETY: the call writes one `rlimit`.
    check(unsafe { libc::getrlimit(resource as _, &mut limit) })?;
    let finite = |value| (value != libc::RLIM_INFINITY).then_some(value);
    Ok(Limit {
        soft: finite(limit.rlim_cur),
        hard: finite(limit.rlim_max),
    })
}

pub fn set_limit(resource: Resource, limit: Limit) -> Result<()> {
    let [soft, hard] = [limit.soft, limit.hard].map(|value| value.unwrap_or(libc::RLIM_INFINITY));
    let (resource, limit) = (
        native_resource(resource)?,
        libc::rlimit {
            rlim_cur: soft,
            rlim_max: hard,
        },
    );
    // SAFETY: the call reads one `rlimit`.
    check(unsafe { libc::setrlimit(resource as _, &limit) }).map(drop)
}

pub fn cpu_times() -> CpuTimes {
    let times = |who| {
        let used = resource::getrusage(who).map(|usage| [usage.user_time(), usage.system_time()]);
        used.map(|used| {
            used.map(|time| Duration::new(time.tv_sec() as u64, time.tv_usec() as u32 * 1000))
        })
        .unwrap_or_default()
    };
    let [user, system] = times(UsageWho::RUSAGE_SELF);
    let [children_user, children_system] = times(UsageWho::RUSAGE_CHILDREN);
    CpuTimes {
        user,
        system,
        children_user,
        children_system,
    }
}
