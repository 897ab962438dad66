//! Starting other programs, waiting for them, and ending.

use super::Process;
use super::descriptors::Descriptors;
use super::memory::{Address, Span};
use crate::kernel::ProcessOs;
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Command, Errno, Limit, Os, Pid, Resource, Result, WaitOptions, WaitStatus};

/// Of the arguments, and of the environment.
const MOST_BYTES: u32 = 8 << 20;
const NO_HANG: u32 = 1;
const UNTRACED: u32 = 2;
const UNLIMITED: i64 = -1;

/// In the order of their numbers on Linux.
const RESOURCES: [Resource; 10] = [
    Resource::CpuTime,
    Resource::FileSize,
    Resource::DataSize,
    Resource::StackSize,
    Resource::CoreSize,
    Resource::ResidentSize,
    Resource::Processes,
    Resource::OpenFiles,
    Resource::LockedMemory,
    Resource::AddressSpace,
];

/// A process that runs nothing yet. As after `vfork`, its parent's code prepares it.
pub struct Child {
    pub os: Rc<ProcessOs>,
    parents_descriptors: Descriptors,
}

/// As Linux encodes it.
fn encoded(status: WaitStatus) -> i32 {
    match status {
        WaitStatus::Exited(code) => code << 8,
        WaitStatus::Killed(signal) => signal.number(),
        WaitStatus::Stopped(signal) => signal.number() << 8 | 0x7f,
        WaitStatus::Continued => 0xffff,
    }
}

impl Process {
    pub(super) fn proc_exit(&mut self, status: i32) -> Result<()> {
        self.exit_status = Some(status);
        Ok(())
    }

    pub(super) fn begin_child(&mut self, result: Address) -> Result<()> {
        if self.child.is_some() {
            return Err(Errno::Busy);
        }
        let os = self.own.fork_idle()?;
        self.instance.write_words(result, &[os.pid()]);
        self.child = Some(Child {
            os,
            parents_descriptors: self.descriptors.clone(),
        });
        Ok(())
    }

    fn leave_child(&mut self) -> Option<Rc<ProcessOs>> {
        let child = self.child.take()?;
        self.descriptors = child.parents_descriptors;
        self.locks.borrow_mut().release_all(child.os.pid());
        Some(child.os)
    }

    pub(super) fn drop_child(&mut self) {
        if let Some(child) = self.leave_child() {
            child.take_back();
        }
    }

    pub(super) fn abandon_child(&mut self) -> Result<()> {
        self.drop_child();
        Ok(())
    }

    /// Each ends with a NUL.
    fn read_strings(&mut self, all: Span) -> Result<Vec<CString>> {
        if all.len > MOST_BYTES {
            return Err(Errno::ArgumentsTooLong);
        }
        let bytes = self.instance.read(all)?;
        let strings = bytes.split_inclusive(|&byte| byte == 0);
        strings
            .map(|string| CString::from_vec_with_nul(string.into()).or(Err(Errno::Invalid)))
            .collect()
    }

    pub(super) fn exec(&mut self, path: Span, args: Span, env: Span) -> Result<()> {
        let path = self.read_path(path)?;
        let (args, env) = (self.read_strings(args)?, self.read_strings(env)?);
        self.os().begin_exec(&Command {
            path: &path,
            args: &args,
            env: &env,
            dups: &[],
            group: None,
        })?;
        self.leave_child();
        Ok(())
    }

    pub(super) async fn wait(&mut self, pid: Pid, options: u32, result: Address) -> Result<()> {
        let child = match pid {
            1.. => Some(pid),
            -1 | 0 => None,
            _ => return Err(Errno::Unsupported),
        };
        let options = WaitOptions {
            block: options & NO_HANG == 0,
            stops: options & UNTRACED != 0,
        };
        let news = self.wait_for(|os| os.poll_wait(child, options)).await?;
        let fields = news.map_or([0, 0], |(pid, status)| [pid, encoded(status)]);
        self.instance.write_words(result, &fields);
        Ok(())
    }

    pub(super) fn identity(&mut self, pid: Pid, result: Address) -> Result<()> {
        let os = self.os();
        let ids = if pid == 0 {
            [os.pid(), os.parent_pid(), os.group()]
        } else {
            let all = os.processes()?;
            let found = all.iter().find(|process| process.pid == pid);
            found
                .map(|found| [pid, found.parent, found.group])
                .ok_or(Errno::NoProcess)?
        };
        let user = os.credentials();
        let fields = [&ids.map(i64::from)[..], &[user.uid.into(), user.gid.into()]].concat();
        self.instance.write_numbers(result, &fields);
        Ok(())
    }

    pub(super) fn set_group(&mut self, pid: Pid, group: Pid) -> Result<()> {
        if group < 0 {
            return Err(Errno::Invalid);
        }
        self.os().set_group(pid, group)
    }

    pub(super) fn limit(&mut self, number: u32, setting: Address, previous: Address) -> Result<()> {
        let resource = *RESOURCES.get(number as usize).ok_or(Errno::Invalid)?;
        let Limit { soft, hard } = self.os().limit(resource)?;
        if setting != 0 {
            let numbers = self.instance.read_numbers(setting)?;
            let [soft, hard] = numbers.map(|number| number.try_into().ok());
            self.os().set_limit(resource, Limit { soft, hard })?;
        }
        let fields = [soft, hard].map(|limit| limit.map_or(UNLIMITED, u64::cast_signed));
        self.instance.write_numbers(previous, &fields);
        Ok(())
    }

    pub(super) fn times(&mut self, result: Address) -> Result<()> {
        let used = self.os().cpu_times();
        let fields = [used.user, used.children_user].map(|time| time.as_nanos() as i64);
        self.instance.write_numbers(result, &fields);
        Ok(())
    }
}
