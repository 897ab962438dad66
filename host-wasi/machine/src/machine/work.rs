//! The work in the foreground, from its start to its outcome.

use super::Machine;
use super::leader::Loan;
use crate::Stream;
use crate::kernel::{HOME, Object, Pipe, WorkId};
use crate::protocol::{Changes, Outcome, Script, Step, Work};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use tellin_agent::history::{CommandLog, Entry};
use tellin_agent::reply::Ending;
use tellin_os::{Signal, TerminalMode, WaitStatus};

/// How many turns the other processes get to finish their output once the shell is done, as `>(cat)` needs.
const LAST_TURNS: u32 = 200;
/// The shell of a request abandons it on this signal, which scripts have no use for.
pub const ABANDON: Signal = Signal::URG;

pub struct Running {
    id: WorkId,
    loan: Loan,
    input: Option<Rc<RefCell<Pipe>>>,
    /// The first signal that the caller sent.
    signal: Option<Signal>,
    /// Whether it lasts until its last process has gone.
    stopping: bool,
    /// After `KILL`, how many turns the shell has left to give the request up and so keep its state.
    shell_turns: Option<u32>,
    last_turns: u32,
    /// For the command log: when it started, where, and its text.
    logged: Option<(Duration, Rc<[u8]>, Vec<u8>)>,
}

impl Machine {
    pub(super) fn start(
        &mut self,
        Work {
            script,
            stdin,
            terminal,
        }: Work,
    ) -> Result<(), String> {
        if self.is_working() {
            return Err("a request is already running".into());
        }
        self.last_work += 1;
        let (id, os) = (self.last_work, self.own_os());
        let mut kernel = self.kernel();
        let (source, input) = match stdin {
            Some(bytes) if bytes.is_empty() => (kernel.null_device(), None),
            Some(bytes) => (Object::Bytes(bytes.into_vec()), None),
            None => {
                let pipe = kernel.new_input();
                (Object::Input(pipe.clone()), Some(pipe))
            }
        };
        let streams = [
            source,
            Object::Console(Stream::Stdout, id),
            Object::Console(Stream::Stderr, id),
        ];
        kernel
            .begin_work(os.pid(), id, streams)
            .map_err(|error| error.to_string())?;
        (kernel.foreground, kernel.terminal, kernel.flooded) = (Some(id), terminal, false);
        kernel.terminal_mode = TerminalMode {
            echo: true,
            lines: true,
        };
        let logged = match (&script, self.agent) {
            (Script::Request(text) | Script::Guarded(text), Some(_)) => Some((
                kernel.clock.monotonic(),
                kernel.leader_place().directory,
                text.to_vec(),
            )),
            _ => None,
        };
        drop(kernel);

        let pid = os.pid();
        let (loan, task) = self.resting.lend(os, script, self.agent.is_some());
        self.scheduler.assign(pid, task);
        let last_turns = LAST_TURNS;
        self.running = Some(Running {
            id,
            loan,
            input,
            signal: None,
            stopping: false,
            shell_turns: None,
            last_turns,
            logged,
        });
        Ok(())
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        if let Some(input) = self
            .running
            .as_ref()
            .and_then(|running| running.input.as_ref())
        {
            self.kernel().feed(input, bytes);
        }
    }

    pub(super) fn wants_input(&self) -> bool {
        self.running
            .as_ref()
            .and_then(|running| running.input.as_ref())
            .is_some_and(|input| input.borrow().is_starved())
    }

    pub(super) fn signal(&mut self, number: u8) {
        let (Some(running), Some(signal)) = (&mut self.running, Signal::from_number(number.into()))
        else {
            return;
        };
        running.signal.get_or_insert(signal);
        // Background jobs ignore an interrupt, and are meant to outlive it.
        running.stopping |= signal != Signal::INT;
        let mut kernel = self.scheduler.kernel.borrow_mut();
        let (leader, is_done) = (kernel.leader, running.loan.has_result());
        let spares_shell = is_done || running.loan.is_request;
        if signal == Signal::KILL {
            running.shell_turns.get_or_insert(LAST_TURNS);
        }
        kernel.signal_work_except(running.id, signal, spares_shell.then_some(leader));
        if spares_shell && !is_done {
            kernel.signal(leader, Signal::CONT);
            kernel.signal(leader, ABANDON);
        }
        drop(kernel);
        self.scheduler.hand_over();
    }

    pub(super) fn finished_work(&mut self) -> Option<Step> {
        let running = self.running.as_mut()?;
        let mut kernel = self.scheduler.kernel.borrow_mut();
        let leader = kernel.leader;
        // After `exec`, the shell is back while its process goes on.
        if kernel.is_alive(leader) && !running.loan.has_result() {
            let turns = running.shell_turns.as_mut()?;
            if *turns > 0 && kernel.can_run(leader) {
                *turns -= 1;
                return None;
            }
            kernel.signal_work(running.id, Signal::KILL);
        }
        if running.stopping
            && running.shell_turns.is_none()
            && kernel.has_processes(running.id, leader)
        {
            return None;
        }
        if running.last_turns > 0 && kernel.has_more_to_say(running.id) {
            running.last_turns -= 1;
            return None;
        }
        if kernel.flooded || running.shell_turns.is_some() {
            kernel.signal_work_except(running.id, Signal::KILL, Some(leader));
        }
        if kernel.has_processes(running.id, leader) {
            kernel.note_departure(|| "a job was still running at its end".into());
        }
        kernel.end_work(leader);
        let death = kernel.leader_ending.map(|status| match status {
            WaitStatus::Killed(signal) => 128 + signal.number(),
            WaitStatus::Exited(status) => status,
            _ => 0,
        });
        drop(kernel);
        self.scheduler.hand_over();
        let running = self.running.take()?;
        Some(Step::Finished(self.conclude(running, death)))
    }

    /// `death` is the status of the leading process, if it has ended.
    fn conclude(&mut self, running: Running, death: Option<i32>) -> Outcome {
        let (os, is_request) = (self.own_os(), running.loan.is_request);
        let Ending {
            mut status,
            exited,
            cwd,
            env,
            ..
        } = self.resting.take_back(running.loan, &os, death);
        if let Some(signal) = running.signal.filter(|_| is_request) {
            status = 128 + signal.number();
        }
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
        let fs = &mut self.kernel().fs;
        let has_overlays = fs.tracked_points().next().is_some();
        Outcome {
            status,
            exited,
            interrupted: running.signal.is_some(),
            rolled_back: false,
            cwd,
            env,
            changes: has_overlays.then(|| fs.differences(Changes::MOST_LISTED).into()),
            request_changes: fs.end_round(Changes::MOST_LISTED).into(),
            has_untaken_changes: fs.has_untaken_changes(),
        }
    }
}
