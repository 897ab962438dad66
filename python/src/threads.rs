//! The threads that hold sandboxes. One whose sandbox has closed waits a moment for another, since a new thread and
//! its stacks cost as much as a new sandbox.

use crate::mailbox::spin;
use std::io;
use std::sync::mpsc::{self, SendError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

const LONGEST_IDLE: Duration = Duration::from_secs(1);

/// It gives what is to be done once its thread is free for the next.
type Task = Box<dyn FnOnce() -> Farewell + Send>;
pub type Farewell = Box<dyn FnOnce()>;

struct Idle {
    /// A forked process inherits the list, but not the threads.
    process: u32,
    thread: ThreadId,
    tasks: Sender<Task>,
}

fn idle() -> MutexGuard<'static, Vec<Idle>> {
    static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn work(mut task: Task) {
    let (process, thread) = (std::process::id(), thread::current().id());
    loop {
        let (farewell, (tasks, next)) = (task(), mpsc::channel());
        idle().push(Idle {
            process,
            thread,
            tasks,
        });
        farewell();
        let soon = spin(|| next.try_recv().ok()).or_else(|| next.recv_timeout(LONGEST_IDLE).ok());
        let last_chance = || {
            idle().retain(|idle| idle.thread != thread);
            // Someone may have taken the entry just before.
            next.recv().ok()
        };
        match soon.or_else(last_chance) {
            Some(next) => task = next,
            None => return,
        }
    }
}

pub fn run(task: impl FnOnce() -> Farewell + Send + 'static) -> io::Result<()> {
    let (mut task, process): (Task, _) = (Box::new(task), std::process::id());
    let waiting = idle().pop_if(|idle| idle.process == process);
    if let Some(Idle { tasks, .. }) = waiting {
        match tasks.send(task) {
            Ok(()) => return Ok(()),
            Err(SendError(unsent)) => task = unsent,
        }
    }
    let builder = thread::Builder::new().name("tellin".into());
    builder.spawn(|| work(task)).map(drop)
}
