//! Each piece of work, from its start to its ending.

use super::Machine;
use super::leader::Loan;
use crate::kernel::{Channel, HOME, Heritage, Kernel};
use crate::protocol::{Changes, Event, Survey};
use std::rc::Rc;
use std::time::Duration;
use tellin_agent::history::{CommandLog, Entry};
use tellin_agent::reply::text;
use tellin_os::Signal;
use tellin_session::{Ending, Input, Placement, Script, Work, WorkId};
use tellin_shell::ABANDON;

/// How many turns the other processes get to finish their output once the shell is done, as `>(cat)` needs.
const LAST_TURNS: u32 = 200;

pub struct Running {
    channel: Rc<Channel>,
    loan: Loan,
    /// For provisional work: the leader as it was before.
    heritage: Option<Heritage>,
    /// The first signal with which the caller interrupted it.
    interrupted_by: Option<Signal>,
    /// Whether it lasts until its last process has gone.
    is_stopping: bool,
    /// It does so too if its shell ends with this status, from a signal that the caller passed on.
    signalled_status: Option<i32>,
    /// After `KILL`, how many turns the shell has left to give the request up and so keep its state.
    shell_turns: Option<u32>,
    last_turns: u32,
    /// For the command log: when it started, where, and its text.
    logged: Option<(Duration, Rc<[u8]>, Vec<u8>)>,
}

impl Machine {
    /// Whether some work has the session's shell.
    pub fn is_working(&self) -> bool {
        self.running
            .values()
            .any(|running| !running.loan.is_set_aside())
    }

    pub(super) fn start(&mut self, id: WorkId, mut work: Work) -> Result<(), String> {
        let (is_aside, is_working) = (work.placement == Placement::Aside, self.is_working());
        if self.running.contains_key(&id) || (is_working && !is_aside) {
            return Err("a request is already running".into());
        }
        let mut kernel = self.kernel();
        let (shell, heritage) = match work.placement {
            Placement::Foreground => (kernel.living_leader(), None),
            Placement::Provisional => (kernel.living_leader(), kernel.heritage()),
            Placement::Aside => {
                let heritage = kernel.heritage().filter(|_| !is_working);
                (kernel.new_heir(heritage.as_ref()), None)
            }
        };
        let input = std::mem::replace(&mut work.input, Input::Fed);
        let channel = kernel
            .begin_work(id, shell, input, work.terminal)
            .map_err(|error| error.to_string())?;
        let logged = match (&work.script, self.agent) {
            (Script::Request(text) | Script::Guarded(text), Some(_)) => Some((
                kernel.clock.monotonic(),
                kernel.leader_place().directory,
                text.to_vec(),
            )),
            _ => None,
        };
        drop(kernel);

        let os = self
            .scheduler
            .os(shell)
            .map_err(|error| error.to_string())?;
        let lender = if is_aside {
            &mut self.resting.clone()
        } else {
            &mut self.resting
        };
        let (loan, task) = lender.lend(os, work, self.agent.is_some());
        if is_aside {
            loan.set_aside();
        }
        self.scheduler.assign(shell, task);
        let running = Running {
            channel,
            loan,
            heritage,
            interrupted_by: None,
            is_stopping: false,
            signalled_status: None,
            shell_turns: None,
            last_turns: LAST_TURNS,
            logged,
        };
        self.running.insert(id, running);
        Ok(())
    }

    pub(super) fn set_aside(&mut self, id: WorkId) {
        if let Some(running) = self.running.get_mut(&id)
            && let Some(heritage) = running.heritage.take()
        {
            running.loan.set_aside();
            self.kernel().replace_leader(&heritage);
            self.resting = self.resting.successor(self.own_os());
        }
    }

    pub(super) fn feed(&mut self, id: WorkId, bytes: &[u8]) {
        if let Some(running) = self.running.get(&id) {
            self.kernel().feed(&running.channel, bytes);
            self.scheduler.hand_over();
        }
    }

    pub(super) fn interrupt(&mut self, id: WorkId, signal: Signal) {
        let Some(running) = self.running.get_mut(&id) else {
            return;
        };
        running.interrupted_by.get_or_insert(signal);
        // Background jobs ignore an interrupt, and are meant to outlive it.
        running.is_stopping |= signal != Signal::INT;
        let mut kernel = self.scheduler.kernel.borrow_mut();
        let (shell, is_done) = (running.channel.shell, running.loan.status().is_some());
        let spares_shell = is_done || running.loan.is_request;
        if signal == Signal::KILL {
            running.shell_turns.get_or_insert(LAST_TURNS);
        }
        kernel.signal_work_except(id, signal, spares_shell.then_some(shell));
        if spares_shell && !is_done {
            kernel.signal(shell, Signal::CONT);
            // A script can trap Ctrl-C. If it then goes on, KILL follows.
            kernel.signal(
                shell,
                if signal == Signal::INT {
                    signal
                } else {
                    ABANDON
                },
            );
        }
        drop(kernel);
        self.scheduler.hand_over();
    }

    pub(super) fn signal(&mut self, id: WorkId, signal: Signal) {
        if let Some(running) = self.running.get_mut(&id) {
            running.signalled_status = (signal != Signal::INT).then_some(128 + signal.number());
            let mut kernel = self.scheduler.kernel.borrow_mut();
            if signal == Signal::INT && running.channel.has_relayed_terminal() {
                kernel.signal_from_keyboard(&running.channel, signal);
            } else {
                kernel.signal_work(id, signal);
            }
            drop(kernel);
            self.scheduler.hand_over();
        }
    }

    pub(super) fn ended_work(&mut self) -> Option<Event> {
        let kernel = &self.scheduler.kernel;
        let mut all = self.running.iter_mut();
        let work =
            all.find_map(|(&id, running)| running.wind_up(&mut kernel.borrow_mut()).then_some(id))?;
        self.scheduler.hand_over();
        let running = self.running.remove(&work)?;
        Some(Event::Ended {
            work,
            survey: self.conclude(running),
            is_lost: false,
        })
    }

    fn conclude(&mut self, running: Running) -> Survey {
        let (os, is_aside) = (self.own_os(), running.loan.is_set_aside());
        let status = running.status();
        let mut ending = if is_aside {
            Ending::default()
        } else {
            self.resting.take_back(running.loan, &os)
        };
        ending.status = status;
        if let (Some((started, cwd, command)), Some(name)) = (running.logged, self.agent) {
            let entry = Entry {
                status,
                duration: os.monotonic().saturating_sub(started),
                cwd: &cwd,
                command: &command,
            };
            // A full filesystem must not cost the reply.
            let _ = CommandLog::new(os, HOME.as_bytes(), name)
                .in_memory()
                .append(&entry);
        }
        if is_aside {
            // Its changes are reported with whichever reply comes next.
            return Survey {
                ending,
                has_untaken_changes: self.kernel().fs.has_untaken_changes(),
                ..Survey::default()
            };
        }
        self.with_changes(ending)
    }

    pub(super) fn survey(&mut self) -> Survey {
        self.kernel().fs.refresh();
        let directory = self.kernel().leader_place().directory;
        let cwd = text(self.resting.directory().unwrap_or(&directory).to_vec());
        self.with_changes(Ending {
            cwd,
            ..Ending::default()
        })
    }

    fn with_changes(&self, ending: Ending) -> Survey {
        // What a request in the foreground changes is undone as a whole.
        let ends_round = !self.is_working();
        let fs = &mut self.kernel().fs;
        let has_overlays = fs.tracked_points().next().is_some();
        let changes = has_overlays.then(|| fs.differences(Changes::MOST_LISTED).into());
        let of_round = ends_round.then(|| fs.end_round(Changes::MOST_LISTED).into());
        Survey {
            ending,
            changes,
            request_changes: of_round.unwrap_or_default(),
            has_untaken_changes: fs.has_untaken_changes(),
            draft: None,
        }
    }
}

impl Running {
    fn status(&self) -> i32 {
        let interrupted = self.interrupted_by.filter(|_| self.loan.is_request);
        let death = self.channel.shell_death.get();
        (interrupted.map(|signal| 128 + signal.number()))
            .or(self.loan.status())
            .or(death.map(|status| status.code()))
            .unwrap_or(1)
    }

    /// Ends the work if it is over, and returns whether it was.
    fn wind_up(&mut self, kernel: &mut Kernel) -> bool {
        let (id, shell) = (self.channel.work, self.channel.shell);
        // After `exec`, the shell is back while its process goes on.
        if self.channel.shell_death.get().is_none() && self.loan.status().is_none() {
            let Some(turns) = &mut self.shell_turns else {
                return false;
            };
            if *turns > 0 && kernel.can_run(shell) {
                *turns -= 1;
                return false;
            }
            kernel.signal_work(id, Signal::KILL);
        }
        let is_stopping = self.is_stopping || self.signalled_status == Some(self.status());
        if is_stopping && self.shell_turns.is_none() && kernel.has_processes(id, shell) {
            return false;
        }
        if self.last_turns > 0 && kernel.has_more_to_say(id) {
            self.last_turns -= 1;
            return false;
        }
        if self.channel.is_flooded.get() || self.shell_turns.is_some() {
            kernel.signal_work_except(id, Signal::KILL, Some(shell));
        }
        if kernel.has_processes(id, shell) {
            kernel.note_departure(|| "a job was still running at its end".into());
        }
        kernel.end_work(&self.channel);
        if self.loan.is_set_aside() {
            kernel.signal(shell, Signal::KILL);
        }
        true
    }
}
