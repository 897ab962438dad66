//! The engine's [`Os`], as one virtual process sees it.

use super::convert;
use super::descriptors::Description;
use super::devices::Device;
use super::processes::{CLERK, Image, Process};
use super::{Body, HOME, Kernel, Object, USER, USER_ID};
use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use tellin_os::*;
use tellin_vfs::{self as vfs, Fs, Location};

#[derive(Clone)]
pub struct ProcessOs {
    pub(super) kernel: Rc<RefCell<Kernel>>,
    pub(super) pid: Pid,
    pub(super) image: Rc<Image>,
}

impl ProcessOs {
    pub(super) fn new(kernel: &Rc<RefCell<Kernel>>, pid: Pid) -> Result<Rc<Self>> {
        let image = kernel.borrow().process(pid)?.image.clone();
        Ok(Rc::new(Self {
            kernel: kernel.clone(),
            pid,
            image,
        }))
    }

    /// The work that the process is part of.
    pub fn work(&self) -> tellin_session::WorkId {
        self.with_process(|process| process.work)
            .unwrap_or_default()
    }

    pub(super) fn terminal(&self, fd: Fd) -> Result<Rc<super::Channel>> {
        let description = self.enter()?.description(self.pid, fd)?;
        description.terminal().cloned().ok_or(Errno::NotTerminal)
    }

    pub(super) fn enter(&self) -> Result<RefMut<'_, Kernel>> {
        if self.image.ended.get() {
            Err(Errno::NoProcess)
        } else {
            Ok(self.kernel.borrow_mut())
        }
    }

    /// A process that has ended goes no further than its next call that can block.
    fn poll<T>(&self, call: impl FnOnce(&mut Kernel) -> Poll<T>) -> Poll<T> {
        self.enter()
            .map_or(Poll::Pending, |mut kernel| call(&mut kernel))
    }

    pub(super) fn with_process<T>(&self, call: impl FnOnce(&mut Process) -> T) -> Result<T> {
        self.enter()?.process_mut(self.pid).map(call)
    }

    fn look<T>(
        &self,
        path: &[u8],
        call: impl FnOnce(&Fs, Location) -> vfs::Result<T>,
    ) -> Result<T> {
        let mut kernel = self.enter()?;
        let location = Location {
            directory: &kernel.process(self.pid)?.directory.clone(),
            path,
        };
        call(&kernel.fs, location).map_err(|error| kernel.refusal_at(error, location))
    }

    fn change(
        &self,
        path: &[u8],
        call: impl FnOnce(&mut Fs, Location) -> vfs::Result<()>,
    ) -> Result<()> {
        self.change_both(path, path, |fs, at, _| call(fs, at))
    }

    /// For a call that takes the file at `source` to `target`.
    fn change_both(
        &self,
        source: &[u8],
        target: &[u8],
        call: impl FnOnce(&mut Fs, Location, Location) -> vfs::Result<()>,
    ) -> Result<()> {
        let mut kernel = self.enter()?;
        let directory = kernel.process(self.pid)?.directory.clone();
        let [source, target] = [source, target].map(|path| Location {
            directory: &directory,
            path,
        });
        let result = call(kernel.fs_now(), source, target);
        kernel.note_write(target, result.err());
        result.map_err(|error| kernel.refusal_at(error, source))
    }

    fn masked(&self, mode: u32) -> Result<u32> {
        self.with_process(|process| mode & !process.umask)
    }

    fn metadata(&self, path: &[u8], links: vfs::Links) -> Result<Metadata> {
        let found = self.look(path, |fs, at| fs.metadata(at, links))?;
        let device = self.enter()?.device(&found);
        match device {
            Some(Device::Descriptor(fd)) => self.fstat(fd).or(Err(Errno::NotFound)),
            _ => Ok(convert::metadata(found)),
        }
    }

    /// Where `path` leads, if it names a directory itself.
    fn directory_at(&self, path: &[u8]) -> Option<Vec<u8>> {
        self.lstat(path).ok().filter(Metadata::is_dir)?;
        self.real_path(path).ok()
    }
}

impl Os for ProcessOs {
    fn poll_open(&self, path: &[u8], options: OpenOptions) -> Poll<Result<Fd>> {
        self.poll(|kernel| kernel.open(self.pid, path, options))
    }

    fn poll_read(&self, fd: Fd, buffer: &mut [u8]) -> Poll<Result<usize>> {
        self.poll(|kernel| kernel.read(self.pid, fd, buffer))
    }

    fn poll_read_until(
        &self,
        fd: Fd,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
    ) -> Poll<Result<usize>> {
        self.poll(|kernel| kernel.read_until(self.pid, fd, delimiter, limit, line))
    }

    fn poll_write(&self, fd: Fd, bytes: &[u8]) -> Poll<Result<usize>> {
        self.poll(|kernel| kernel.write(self.pid, fd, bytes))
    }

    fn poll_ready(&self, watches: &mut [Watch], deadline: Option<Duration>) -> Poll<Result<usize>> {
        self.poll(|kernel| kernel.ready(self.pid, watches, deadline))
    }

    fn close(&self, fd: Fd) -> Result<()> {
        self.enter()?.close(self.pid, fd)
    }

    fn dup(&self, fd: Fd, lowest: Fd) -> Result<Fd> {
        let mut kernel = self.enter()?;
        let description = kernel.description(self.pid, fd)?;
        kernel.install(
            self.pid,
            description,
            lowest.try_into().or(Err(Errno::Invalid))?,
        )
    }

    fn dup2(&self, from: Fd, to: Fd) -> Result<()> {
        self.enter()?.dup2(self.pid, from, to)
    }

    fn closes_on_exec(&self, fd: Fd) -> Result<bool> {
        Ok(self.enter()?.descriptor(self.pid, fd)?.closes_on_exec)
    }

    fn pipe(&self) -> Result<(Fd, Fd)> {
        self.enter()?.pipe(self.pid)
    }

    fn open_bytes(&self, contents: &[u8]) -> Result<Fd> {
        self.enter()?.install(
            self.pid,
            Description::new(Object::Bytes(contents.to_vec()), true, false),
            0,
        )
    }

    fn connect(&self, _: Protocol, _: &[u8], _: &[u8]) -> Result<Fd> {
        self.note_departure("it tried to use the network");
        Err(Errno::NetworkUnreachable)
    }

    fn seek(&self, fd: Fd, to: SeekFrom) -> Result<u64> {
        self.enter()?.seek(self.pid, fd, to)
    }

    fn truncate(&self, fd: Fd, length: u64) -> Result<()> {
        self.enter()?.truncate(self.pid, fd, length)
    }

    fn sync(&self, fd: Fd) -> Result<()> {
        self.closes_on_exec(fd).map(drop)
    }

    fn try_lock(&self, fd: Fd, lock: Lock) -> Result<()> {
        self.enter()?.try_lock(self.pid, fd, lock)
    }

    fn holds_lock(&self, fd: Fd) -> bool {
        self.enter()
            .is_ok_and(|kernel| kernel.holds_lock(self.pid, fd))
    }

    fn fstat(&self, fd: Fd) -> Result<Metadata> {
        let kernel = self.enter()?;
        kernel
            .describe(&kernel.descriptor(self.pid, fd)?.description)
            .map(convert::metadata)
    }

    fn terminal_size(&self, fd: Fd) -> Option<(u16, u16)> {
        let terminal = self.terminal(fd).ok()?.terminal?;
        Some((terminal.columns, terminal.rows))
    }

    fn set_terminal_mode(&self, fd: Fd, mode: TerminalMode) -> Result<TerminalMode> {
        let channel = self.terminal(fd)?;
        Ok(self.enter()?.set_terminal_mode(&channel, mode))
    }

    fn set_foreground(&self, fd: Fd, group: Pid) -> Result<()> {
        self.terminal(fd)
            .map(|channel| channel.foreground_group.set(Some(group)))
    }

    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.metadata(path, vfs::Links::Follow)
    }

    fn lstat(&self, path: &[u8]) -> Result<Metadata> {
        self.metadata(path, vfs::Links::Keep)
    }

    fn access(&self, path: &[u8], access: Access) -> Result<()> {
        let bits = match access {
            Access::Read => 0o400,
            Access::Write => 0o200,
            Access::Execute => 0o100,
        };
        self.look(path, |fs, at| fs.access(at, bits))
    }

    fn survey(&self, folder: &[u8], paths: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        let sights = self.look(folder, |fs, at| fs.survey(at, paths))?;
        let converted = |sight: vfs::Result<_>| sight.map(convert::sight).map_err(convert::errno);
        Ok(sights.into_iter().map(converted).collect())
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<DirEntry>> {
        let entries = self.look(path, |fs, at| fs.read_dir(at))?;
        let directory = self.with_process(|process| process.directory.clone())?;
        self.enter()?.note_read(Location {
            directory: &directory,
            path,
        });
        if entries.is_empty() && self.real_path(path)? == b"/dev/fd" {
            let count = self.with_process(|process| process.descriptors.len() as Fd)?;
            let entry = |fd: Fd| {
                Some(DirEntry {
                    name: fd.to_string().into_bytes(),
                    kind: self.fstat(fd).ok()?.kind,
                })
            };
            return Ok((0..count).filter_map(entry).collect());
        }
        Ok(entries
            .into_iter()
            .map(|entry| DirEntry {
                name: entry.name,
                kind: convert::kind(entry.kind),
            })
            .collect())
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.look(path, |fs, at| fs.read_link(at))
    }

    fn real_path(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.look(path, |fs, at| fs.real_path(at))
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        let mode = self.masked(mode)?;
        self.change(path, |fs, at| fs.mkdir(at, mode))
    }

    fn mkfifo(&self, path: &[u8], mode: u32) -> Result<()> {
        let mode = self.masked(mode)?;
        self.change(path, |fs, at| fs.mkfifo(at, mode))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        let removed = self.directory_at(path);
        self.change(path, |fs, at| fs.rmdir(at))?;
        if let Some(removed) = removed {
            self.enter()?.move_directories(&removed, None);
        }
        Ok(())
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.change(path, |fs, at| fs.unlink(at))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let moved = self.directory_at(from);
        // `to` may lead through the directory that moves, so its parent is resolved beforehand.
        let target = moved
            .as_ref()
            .and_then(|_| self.look(to, |fs, at| fs.absolute_name(at)).ok());
        self.change_both(from, to, |fs, from, to| fs.rename(from, to))?;
        if let (Some(moved), Some(target)) = (moved, target) {
            self.enter()?.move_directories(&moved, Some(&target));
        }
        Ok(())
    }

    fn link(&self, existing: &[u8], new: &[u8]) -> Result<()> {
        self.change_both(existing, new, |fs, existing, new| fs.link(existing, new))
    }

    fn symlink(&self, target: &[u8], link: &[u8]) -> Result<()> {
        self.change(link, |fs, at| fs.symlink(target, at))
    }

    fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, |fs, at| fs.set_mode(at, mode))
    }

    fn chown(&self, path: &[u8], uid: Option<u32>, gid: Option<u32>, links: Links) -> Result<()> {
        self.metadata(path, convert::links(links))?;
        if uid.into_iter().chain(gid).all(|id| id == USER_ID) {
            return Ok(());
        }
        self.note_departure("it tried to change a file's owner");
        Err(Errno::NotPermitted)
    }

    fn set_times(
        &self,
        path: &[u8],
        accessed: Option<Time>,
        modified: Option<Time>,
        links: Links,
    ) -> Result<()> {
        let time = |Time {
                        seconds,
                        nanoseconds,
                    }| vfs::Time {
            seconds,
            nanoseconds,
        };
        self.change(path, |fs, at| {
            fs.set_times(
                at,
                accessed.map(time),
                modified.map(time),
                convert::links(links),
            )
        })
    }

    fn space(&self, path: &[u8]) -> Result<Space> {
        self.stat(path)?;
        let fs = &self.enter()?.fs;
        let (quota, usage) = (fs.quota(), fs.usage());
        Ok(Space {
            total_bytes: quota.bytes,
            free_bytes: quota.bytes.saturating_sub(usage.bytes),
            total_files: quota.files,
            free_files: quota.files.saturating_sub(usage.files),
        })
    }

    fn chdir(&self, path: &[u8]) -> Result<()> {
        if !self.stat(path)?.is_dir() {
            return Err(Errno::NotDirectory);
        }
        self.access(path, Access::Execute)?;
        let directory = self.real_path(path)?;
        self.with_process(|process| process.directory = directory.into())
    }

    fn bookmark(&self) -> Result<Bookmark> {
        let (here, os) = (
            self.with_process(|process| process.directory.clone())?,
            self.clone(),
        );
        Ok(Box::new(move || {
            os.with_process(|process| process.directory = here)
        }))
    }

    fn cwd(&self) -> Result<Vec<u8>> {
        Some(self.with_process(|process| process.directory.to_vec())?)
            .filter(|path| !path.is_empty())
            .ok_or(Errno::NotFound)
    }

    fn umask(&self, mask: u32) -> u32 {
        self.with_process(|process| std::mem::replace(&mut process.umask, mask & 0o777))
            .unwrap_or_default()
    }

    fn niceness(&self) -> i32 {
        self.with_process(|process| process.niceness)
            .unwrap_or_default()
    }

    fn set_niceness(&self, niceness: i32) -> Result<()> {
        if niceness < self.niceness() {
            return Err(Errno::PermissionDenied);
        }
        self.with_process(|process| process.niceness = niceness)
    }

    fn fork(&self, body: ForkBody) -> Result<Pid> {
        // A body that is refused must be dropped outside the kernel, which it may call.
        let pid = self.enter()?.fork(self.pid)?;
        self.kernel
            .borrow_mut()
            .handovers
            .push_back((pid, Some(Body::Fork(body))));
        Ok(pid)
    }

    fn spawn(&self, command: &Command) -> Result<Pid> {
        self.enter()?.spawn(self.pid, command)
    }

    fn begin_exec(&self, command: &Command) -> Result<()> {
        self.enter()?.exec(self.pid, command)
    }

    fn poll_wait(
        &self,
        child: Option<Pid>,
        options: WaitOptions,
    ) -> Poll<Result<Option<(Pid, WaitStatus)>>> {
        // Callers expect a call that does not block to be ready, even in a process that has just ended.
        match self.enter() {
            Ok(mut kernel) => kernel.wait(self.pid, child, options),
            Err(_) if options.block => Poll::Pending,
            Err(error) => Poll::Ready(Err(error)),
        }
    }

    fn kill(&self, target: Pid, signal: Signal) -> Result<()> {
        self.enter()?.kill(self.pid, target, signal)
    }

    fn pid(&self) -> Pid {
        self.pid
    }

    fn parent_pid(&self) -> Pid {
        self.with_process(|process| process.parent)
            .unwrap_or_default()
    }

    fn group(&self) -> Pid {
        self.with_process(|process| process.group)
            .unwrap_or(self.pid)
    }

    fn set_group(&self, process: Pid, group: Pid) -> Result<()> {
        let pid = if process == 0 { self.pid } else { process };
        self.enter()?
            .process_mut(pid)
            .map(|process| process.group = if group == 0 { pid } else { group })
    }

    fn processes(&self) -> Result<Vec<ProcessInfo>> {
        let info = |(&pid, process): (&Pid, &Process)| {
            let running = process.queued || pid == self.pid;
            let state = if process.stopped {
                b'T'
            } else {
                [b'S', b'R'][usize::from(running)]
            };
            ProcessInfo {
                pid,
                parent: process.parent,
                group: process.group,
                state,
                args: process.args.to_vec(),
            }
        };
        Ok(self
            .enter()?
            .processes
            .range(CLERK + 1..)
            .map(info)
            .collect())
    }

    fn listeners(&self) -> Result<Vec<Listener>> {
        Ok(Vec::new())
    }

    fn limit(&self, resource: Resource) -> Result<Limit> {
        let most = Some(self.enter()?.limits.processes.into());
        match resource {
            Resource::Processes => Ok(Limit {
                soft: most,
                hard: most,
            }),
            _ => self.with_process(|process| process.limit(resource)),
        }
    }

    fn set_limit(&self, resource: Resource, limit: Limit) -> Result<()> {
        let size = |value: Option<u64>| value.unwrap_or(u64::MAX);
        let present = self.limit(resource)?;
        match resource {
            _ if size(limit.soft) > size(limit.hard) => Err(Errno::Invalid),
            _ if size(limit.hard) > size(present.hard) => Err(Errno::NotPermitted),
            // The last two hold trivially: nothing dumps core, and calls nest on the heap.
            Resource::OpenFiles
            | Resource::FileSize
            | Resource::CpuTime
            | Resource::CoreSize
            | Resource::StackSize => self.with_process(|process| {
                process.limits.retain(|(which, _)| *which != resource);
                process.limits.push((resource, limit));
            }),
            _ if limit == present => Ok(()),
            _ => Err(Errno::Unsupported),
        }
    }

    fn cpu_times(&self) -> CpuTimes {
        let times = |process: &mut Process| CpuTimes {
            user: process.cpu,
            children_user: process.children_cpu,
            ..CpuTimes::default()
        };
        self.with_process(times).unwrap_or_default()
    }

    fn poll_yield(&self) -> Poll<()> {
        self.poll(|kernel| kernel.yield_if_due(self.pid))
    }

    fn wait_in_place(&self, is_done: &mut dyn FnMut() -> bool) -> bool {
        let tasks = self.kernel.borrow().tasks.upgrade();
        tasks.is_some_and(|tasks| tasks.wait_in_place(&self.kernel, is_done))
    }

    fn set_disposition(&self, signal: Signal, disposition: Disposition) -> Result<Disposition> {
        self.with_process(|process| process.set_disposition(signal, disposition))?
    }

    fn take_signal(&self) -> Option<Signal> {
        let caught = self.image.caught.get();
        if caught == 0 {
            return None;
        }
        let rest = caught & (caught - 1);
        self.image.caught.set(rest);
        self.image
            .interrupted
            .update(|interrupted| interrupted && rest != 0);
        Signal::from_number(i64::from(caught.trailing_zeros()) + 1)
    }

    fn now(&self) -> Time {
        convert::time(convert::file_time(self.kernel.borrow().clock.now()))
    }

    fn monotonic(&self) -> Duration {
        self.kernel.borrow().clock.monotonic()
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.kernel.borrow().clock.fill_random(buffer);
    }

    fn credentials(&self) -> Credentials {
        let id = USER_ID;
        Credentials {
            uid: id,
            effective_uid: id,
            gid: id,
            effective_gid: id,
            groups: vec![id],
        }
    }

    fn user(&self, key: UserKey) -> Option<User> {
        let (name, id, home) = match key {
            UserKey::Id(0) | UserKey::Name(b"root") => ("root", 0, "/root"),
            UserKey::Id(USER_ID) => (USER, USER_ID, HOME),
            UserKey::Name(name) if name == USER.as_bytes() => (USER, USER_ID, HOME),
            _ => return None,
        };
        Some(User {
            name: name.into(),
            uid: id,
            gid: id,
            home: home.into(),
            shell: "/bin/bash".into(),
        })
    }

    fn group_name(&self, gid: u32) -> Option<Vec<u8>> {
        self.user(UserKey::Id(gid)).map(|user| user.name)
    }

    fn programs(&self) -> Vec<(String, String)> {
        self.kernel
            .borrow()
            .programs
            .summaries()
            .into_iter()
            .collect()
    }

    fn why_missing(&self, name: &[u8]) -> Option<&'static str> {
        self.kernel.borrow().programs.why_missing(name)
    }

    fn bound_log(&self, fd: Fd, notice: &[u8]) -> bool {
        let log = self
            .enter()
            .and_then(|kernel| kernel.description(self.pid, fd));
        log.is_ok_and(|log| log.log_notice.set(notice.to_vec()).is_ok())
    }

    fn note_departure(&self, what: &str) {
        self.kernel.borrow_mut().note_departure(|| what.into());
    }

    fn undoable_requests(&self) -> Result<usize> {
        Ok(self.enter()?.fs.past_rounds())
    }

    fn take_back_request(&self) -> Result<()> {
        self.enter()?
            .fs_now()
            .take_back_round()
            .map_err(convert::errno)
    }

    fn system(&self) -> System {
        System {
            name: "Linux".into(),
            hostname: "sandbox".into(),
            release: concat!(env!("CARGO_PKG_VERSION"), "-tellin").into(),
            machine: "wasm32".into(),
            missing_program: "command not found (this is a virtual machine; `ls /bin` lists its programs)",
        }
    }
}
