//! Makes the namespaces, gives up its rights in them, and starts each program as a copy of itself. So all programs are
//! under one filter and in one Landlock domain, and can signal and trace each other.

use super::{filter, init, privileges};
use crate::layout::{Layout, PROGRAM};
use crate::link::{Link, Verdict};
use crate::refusal::{self, Context};
use crate::sys;
use rustix::process::{self, DumpableBehavior, Resource, Rlimit, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use std::ffi::CString;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::rc::Rc;
use tellin_native_os::supervision;

/// Threads count too. It is more than a build needs, and less than a loop of forks needs to stop the machine.
const USUAL_PROCESSES: u64 = 8192;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub args: Vec<Vec<u8>>,
    pub terminal: Option<usize>,
}

pub fn keep_gate(layout: Rc<Layout>, caller: Link, for_init: Link) -> i32 {
    match prepare(&layout, &caller, for_init) {
        Ok(()) => {
            while let Ok((launch, fds)) = caller.receive() {
                let started = start(&layout, launch, fds)
                    .map_err(|error| error.raw_os_error().unwrap_or(libc::EINVAL));
                let _ = caller.send(&started, &[]);
            }
        }
        Err(why) => _ = caller.send(&Verdict::<()>::Err(why), &[]),
    }
    // Init ends only after every other process inside.
    let _ = process::wait(WaitOptions::empty());
    0
}

fn prepare(layout: &Rc<Layout>, caller: &Link, for_init: Link) -> Verdict {
    let links = [caller, &for_init].map(|link| link.as_fd().as_raw_fd());
    sys::close_all_but(&links).cannot("close descriptors")?;
    supervision::point_at_null(&[0, 1, 2]).map_err(|error| format!("/dev/null: {error}"))?;
    supervision::leave_terminal();
    sys::enter_new_namespaces().map_err(refusal::about_namespaces)?;
    caller.send(&Verdict::Ok(()), &[]).cannot("reach tellin")?;
    caller.receive::<()>().cannot("reach tellin")?;
    // Had the caller ended before this, the next message to it would fail.
    process::set_parent_process_death_signal(Some(Signal::KILL)).cannot("follow tellin")?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable).cannot("guard its memory")?;

    let (to_init, inits_end) = Link::pair().cannot("make a socket")?;
    let (kept, shared) = ([links[1], inits_end.as_fd().as_raw_fd()], layout.clone());
    let init = supervision::fork(&kept, move || init::run(&shared, &for_init, &inits_end))
        .map_err(|error| format!("cannot fork: {error}"))?;
    sys::raise_loopback().map_err(refusal::about_namespaces)?;
    let listen =
        |address| TcpListener::bind(address).cannot(format_args!("listen on {address} inside"));
    let ports: Vec<_> = layout
        .plan
        .ports
        .iter()
        .map(listen)
        .collect::<Verdict<_>>()?;
    // Init is making the mounts, and only Landlock has to wait for them.
    limit_processes(layout.plan.limits.processes.unwrap_or(USUAL_PROCESSES))
        .cannot("limit processes")?;
    privileges::drop_capabilities().cannot("give up privileges")?;
    let calls = filter::install()?;
    to_init.outcome::<()>()?;

    process::chdir("/").cannot("enter the root")?;
    privileges::enter_landlock().map_err(|error| format!("cannot use Landlock: {error}"))?;
    to_init
        .send(&(), &[calls.as_fd()])
        .cannot("reach the wall")?;
    let ports: Vec<_> = ports.iter().map(AsFd::as_fd).collect();
    caller
        .send(&Verdict::Ok(init), &ports)
        .cannot("reach tellin")
}

/// The count is of this user namespace alone, where the gate and init are two.
fn limit_processes(count: u64) -> rustix::io::Result<()> {
    let present = process::getrlimit(Resource::Nproc).maximum;
    let most = Some(count.saturating_add(2).min(present.unwrap_or(u64::MAX)));
    let (current, maximum) = (most, most);
    process::setrlimit(Resource::Nproc, Rlimit { current, maximum })
}

fn start(layout: &Layout, Launch { args, terminal }: Launch, fds: Vec<OwnedFd>) -> io::Result<i32> {
    let args = args
        .into_iter()
        .map(CString::new)
        .collect::<Result<Vec<_>, _>>()?;
    let path = CString::new(PROGRAM)?;
    let out_of_the_way = |fd: &dyn AsFd| rustix::io::fcntl_dupfd_cloexec(fd, fds.len() as _);
    let moved = fds
        .iter()
        .map(|fd| out_of_the_way(fd))
        .collect::<Result<Vec<_>, _>>()?;
    let (mut failures, writer) = io::pipe()?;
    let mut reporter = io::PipeWriter::from(out_of_the_way(&writer)?);
    drop(writer);
    let Some(pid) = supervision::split_sibling().map_err(|_| rustix::io::Errno::AGAIN)? else {
        let settle = || {
            // In the caller's process group, `kill 0` would reach it.
            process::setsid()?;
            terminal.map_or(Ok(()), |number| process::ioctl_tiocsctty(&moved[number]))?;
            // An earlier shell may have removed the folder, and the saved state says where to go on.
            process::chdir(&layout.plan.start).or_else(|_| process::chdir("/"))
        };
        let error = match settle() {
            Ok(()) => sys::execute(&path, &args, &layout.env, &moved),
            Err(error) => error.into(),
        };
        let _ = reporter.write_all(&error.raw_os_error().unwrap_or_default().to_ne_bytes());
        tellin_native_os::exit(127)
    };
    drop(reporter);
    let mut number = [0; 4];
    match failures.read_exact(&mut number) {
        Ok(()) => Err(io::Error::from_raw_os_error(i32::from_ne_bytes(number))),
        Err(_) => Ok(pid),
    }
}
