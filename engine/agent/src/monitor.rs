//! What `timeout` and `bash-smart` share: a process that starts a command, and hears of its end and of signals.

use std::collections::{HashMap, HashSet};
use std::task::Poll;
use tellin_os::{Disposition, Os, Pid, Result, Signal, WaitOptions, WaitStatus};
use tellin_shell::{Flow, Shell};

/// The signals that ask a command to end.
const PASSED_ON: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];

/// From now on those signals, and the end of a child, interrupt a wait. Under `nohup`, HUP stays ignored.
pub fn listen(os: &dyn Os) {
    for signal in PASSED_ON.into_iter().chain([Signal::CHLD]) {
        if os.set_disposition(signal, Disposition::Catch) == Ok(Disposition::Ignore)
            && signal == Signal::HUP
        {
            let _ = os.set_disposition(signal, Disposition::Ignore);
        }
    }
}

/// The body of the forked shell that runs the command.
pub async fn become_command(
    shell: &mut Shell,
    words: Vec<Vec<u8>>,
) -> std::result::Result<i32, Flow> {
    shell
        .become_command(&Vec::from_iter(words.iter().map(|word| word[..].into())))
        .await
}

/// A signal that has arrived and is meant for the command.
pub fn signal_to_pass_on(os: &dyn Os) -> Option<Signal> {
    std::iter::from_fn(|| os.take_signal()).find(|signal| PASSED_ON.contains(signal))
}

/// How `child` ended, if it has.
pub fn ended(os: &dyn Os, child: Pid) -> Result<Option<WaitStatus>> {
    match os.poll_wait(
        Some(child),
        WaitOptions {
            block: false,
            stops: false,
        },
    ) {
        Poll::Ready(reaped) => Ok(reaped?.map(|(_, status)| status)),
        Poll::Pending => Ok(None),
    }
}

/// Those of `roots` and their descendants that are still running, parents first.
pub fn with_descendants(os: &dyn Os, mut roots: Vec<Pid>) -> Vec<Pid> {
    let Ok(processes) = os.processes() else {
        return roots;
    };
    let (mut children, mut running) = (HashMap::<Pid, Vec<Pid>>::new(), HashSet::new());
    for process in processes.iter().filter(|process| process.state != b'Z') {
        children
            .entry(process.parent)
            .or_default()
            .push(process.pid);
        running.insert(process.pid);
    }
    let mut next = 0;
    while let Some(parent) = roots.get(next) {
        roots.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    roots.retain(|pid| running.remove(pid));
    roots
}
