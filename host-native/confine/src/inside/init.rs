//! Process 1. It keeps the right to mount, and when it ends the kernel kills every other process inside.

use super::root::Root;
use super::{builder, renames};
use crate::layout::Layout;
use crate::link::{Link, Verdict};
use crate::refusal::Context;
use crate::sys;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub enum Upkeep {
    Hide(Vec<Vec<u8>>),
    Refresh { of_plan: bool },
}

pub fn run(layout: &Layout, caller: &Link, gate: &Link) -> i32 {
    // Orphans then vanish as they end.
    sys::ignore(&[libc::SIGCHLD]);
    let built = set_parent_process_death_signal(Some(Signal::KILL))
        .cannot("follow tellin")
        .and_then(|()| builder::build(layout));
    let (root, for_caller) = match built {
        Ok(built) => built,
        Err(why) => return gate.send(&Verdict::<()>::Err(why), &[]).map_or(1, |()| 0),
    };
    let serve = || {
        gate.send(&Verdict::Ok(()), &[])?;
        caller.send(
            &Verdict::Ok(()),
            &Vec::from_iter(for_caller.iter().map(AsFd::as_fd)),
        )?;
        // Some of them lead to folders outside.
        drop(for_caller);
        let calls = gate
            .receive::<()>()?
            .1
            .pop()
            .ok_or(io::ErrorKind::NotFound)?;
        attend(&root, caller, &calls)
    };
    serve().map_or(1, |()| 0)
}

fn attend(root: &Root, caller: &Link, calls: &OwnedFd) -> io::Result<()> {
    loop {
        let mut watches =
            [caller.as_fd(), calls.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(&mut watches, None))?;
        let [from_caller, from_programs] = watches.map(|watch| watch.revents());
        if !from_caller.is_empty() {
            let verdict = match caller.receive()?.0 {
                Upkeep::Hide(paths) => paths
                    .iter()
                    .try_for_each(|path| root.hide(Path::new(OsStr::from_bytes(path)))),
                Upkeep::Refresh { of_plan } => root.refresh(of_plan),
            };
            caller.send(&verdict, &[])?;
        } else if from_programs.contains(PollFlags::IN) {
            renames::attend(calls.as_fd());
        } else {
            return Ok(());
        }
    }
}
