//! Signals and traps. A signal is only noted when it arrives, and its trap runs between commands.

use crate::Shell;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::run::Reading;
use crate::values::Str;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_os::{Disposition, Signal};

/// Those that would end the shell without its EXIT trap.
const DEADLY: [Signal; 7] = [
    Signal::HUP,
    Signal::INT,
    Signal::TERM,
    Signal::PIPE,
    Signal::ALRM,
    Signal::USR1,
    Signal::USR2,
];
/// Those that a shell at a terminal survives. It catches them, since programs would inherit their being ignored.
const SURVIVED: [Signal; 5] = [
    Signal::QUIT,
    Signal::TERM,
    Signal::TSTP,
    Signal::TTIN,
    Signal::TTOU,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Exit,
    Debug,
    Error,
    Return,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Event(Event),
    Signal(Signal),
}

const EVENTS: [(Event, &str); 4] = [
    (Event::Exit, "EXIT"),
    (Event::Debug, "DEBUG"),
    (Event::Error, "ERR"),
    (Event::Return, "RETURN"),
];

impl Condition {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let event = EVENTS
            .iter()
            .find(|event| event.1.as_bytes().eq_ignore_ascii_case(text));
        match Signal::parse(text) {
            Some(Signal::NONE) => Some(Self::Event(Event::Exit)),
            signal => signal
                .map(Self::Signal)
                .or(event.map(|event| Self::Event(event.0))),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Event(event) => EVENTS[event as usize].1.into(),
            Self::Signal(signal) => format!("SIG{}", signal.name()),
        }
    }
}

#[derive(Clone, Default)]
pub struct Traps {
    events: [Option<Str>; 4],
    /// An empty action ignores the signal.
    signals: Rc<BTreeMap<Signal, Str>>,
    /// A subshell lists its parent's traps until it sets one.
    inherited: Option<Rc<[(Condition, Str)]>>,
    /// A bit for each signal that has arrived.
    pub pending: u128,
    /// A bit for each signal whose disposition this shell has chosen.
    chosen: u128,
    /// A bit for each event whose trap is running, and one for all signals.
    running: u8,
    /// Abandons the running request.
    pub interrupt: Option<Signal>,
    /// What `exit` gives in a trap.
    pub status_before: Option<i32>,
}

const SIGNAL_RUNNING: u8 = 1 << 4;

/// The traps that a function does not inherit.
pub struct HiddenTraps {
    actions: [Option<Str>; 3],
    had_error_trap: bool,
}

impl HiddenTraps {
    pub fn had_error_trap(&self) -> bool {
        self.had_error_trap
    }
}

const INHERITABLE: [Event; 3] = [Event::Debug, Event::Error, Event::Return];

fn bit(signal: Signal) -> u128 {
    1 << signal.number()
}

impl Traps {
    #[inline]
    pub fn has(&self, event: Event) -> bool {
        self.events[event as usize].is_some()
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.running != 0
    }

    pub fn catches_signals(&self) -> bool {
        self.signals.values().any(|action| !action.is_empty())
    }

    pub fn take(&mut self, event: Event) -> Option<Str> {
        self.events[event as usize].take()
    }

    /// A trap that was set meanwhile wins.
    pub fn put_back(&mut self, event: Event, action: Option<Str>) {
        if !self.has(event) {
            self.events[event as usize] = action;
        }
    }

    pub fn reveal(&mut self, hidden: HiddenTraps) {
        INHERITABLE
            .into_iter()
            .zip(hidden.actions)
            .for_each(|(event, action)| self.put_back(event, action));
    }

    /// In the order that `trap` lists them.
    pub fn all(&self) -> Vec<(Condition, Str)> {
        let event = |event: Event| {
            Some((
                Condition::Event(event),
                self.events[event as usize].clone()?,
            ))
        };
        let signals = self
            .signals
            .iter()
            .map(|(&signal, action)| (Condition::Signal(signal), action.clone()));
        let mut all: Vec<_> = self
            .inherited
            .iter()
            .flat_map(|all| all.iter().cloned())
            .chain(signals)
            .collect();
        all.extend(EVENTS.into_iter().filter_map(|entry| event(entry.0)));
        all.sort_by_key(|trap| match trap.0 {
            Condition::Event(event) => 100 * event as i32,
            Condition::Signal(signal) => signal.number(),
        });
        all.dedup_by_key(|trap| trap.0);
        all
    }

    fn arrived(&self) -> impl Iterator<Item = Signal> {
        Signal::all().filter(|&signal| self.pending & bit(signal) != 0)
    }

    /// The first signal that has arrived and has a trap.
    pub fn trapped_arrival(&self) -> Option<Signal> {
        self.arrived()
            .find(|signal| self.signals.contains_key(signal) && *signal != Signal::CHLD)
    }

    pub fn note(&mut self, signal: Signal) {
        self.pending |= bit(signal);
    }
}

impl Shell {
    pub(crate) fn set_trap(&mut self, condition: Condition, action: Option<Str>) {
        self.traps.inherited = None;
        match condition {
            Condition::Event(event) => {
                let was_set =
                    std::mem::replace(&mut self.traps.events[event as usize], action).is_some();
                if event == Event::Exit && was_set != self.traps.has(event) {
                    for signal in DEADLY {
                        self.choose_disposition(signal);
                    }
                }
            }
            Condition::Signal(signal) => {
                let signals = Rc::make_mut(&mut self.traps.signals);
                match action {
                    Some(action) => signals.insert(signal, action),
                    None => signals.remove(&signal),
                };
                self.choose_disposition(signal);
            }
        }
    }

    /// Notes the signals that were ignored when the shell started, for `trap` to list.
    pub(crate) fn find_ignored_signals(&mut self) {
        // Asking would undo a handler that the host has set, as a line editor does for WINCH.
        let unknown = Signal::all().filter(|&signal| {
            self.traps.chosen & bit(signal) == 0 && !matches!(signal, Signal::CHLD | Signal::WINCH)
        });
        for signal in unknown.collect::<Vec<_>>() {
            match self.os.set_disposition(signal, Disposition::Ignore) {
                Ok(Disposition::Ignore) => {
                    _ = Rc::make_mut(&mut self.traps.signals).insert(signal, Str::EMPTY)
                }
                previous => _ = previous.map(|previous| self.os.set_disposition(signal, previous)),
            }
        }
    }

    pub(crate) fn catch_terminal_signals(&mut self) {
        [Signal::INT, Signal::HUP]
            .into_iter()
            .chain(SURVIVED)
            .for_each(|signal| self.choose_disposition(signal));
    }

    pub(crate) fn choose_disposition(&mut self, signal: Signal) {
        let is_essential = self.traps.interrupt == Some(signal);
        let disposition = match self.traps.signals.get(&signal) {
            _ if is_essential => Disposition::Catch,
            // Ignoring it would make children vanish unwaited.
            Some(action) if action.is_empty() && signal == Signal::CHLD => Disposition::Default,
            Some(action) if action.is_empty() => Disposition::Ignore,
            Some(_) => Disposition::Catch,
            None if self.is_interactive()
                && (SURVIVED.contains(&signal) || matches!(signal, Signal::INT | Signal::HUP)) =>
            {
                Disposition::Catch
            }
            None if self.role.serves && signal == Signal::INT => Disposition::Catch,
            None if self.traps.has(Event::Exit) && DEADLY.contains(&signal) => Disposition::Catch,
            None if self.role.watched && !self.role.subshell && signal == Signal::TERM => {
                Disposition::Catch
            }
            None => Disposition::Default,
        };
        let previous = self.os.set_disposition(signal, disposition);
        if previous == Ok(Disposition::Ignore)
            && self.traps.chosen & bit(signal) == 0
            && !is_essential
            && !self.role.interactive
        {
            // What was ignored when the shell started stays so.
            let _ = self.os.set_disposition(signal, Disposition::Ignore);
            if let Some(action) = Rc::make_mut(&mut self.traps.signals).get_mut(&signal) {
                *action = Str::EMPTY;
            }
        } else {
            self.traps.chosen |= bit(signal);
        }
    }

    /// What a background job does without job control.
    pub(super) fn ignore_keyboard_signals(&mut self) {
        for signal in [Signal::INT, Signal::QUIT] {
            if self.os.set_disposition(signal, Disposition::Ignore) != Ok(Disposition::Ignore) {
                self.traps.chosen |= bit(signal);
            }
        }
    }

    #[inline]
    pub(crate) fn hide_traps(&mut self, traced: bool) -> Option<Box<HiddenTraps>> {
        if INHERITABLE.iter().all(|&event| !self.traps.has(event)) {
            return None;
        }
        let had_error_trap = self.traps.has(Event::Error);
        let actions = INHERITABLE.map(|event| {
            if self.inherits_trap(event) || (traced && event != Event::Error) {
                None
            } else {
                self.traps.take(event)
            }
        });
        Some(Box::new(HiddenTraps {
            actions,
            had_error_trap,
        }))
    }

    /// Whether functions and subshells get a trap for `event`.
    pub(super) fn inherits_trap(&self, event: Event) -> bool {
        self.traps.has(event)
            && self.options.has(if event == Event::Error {
                Opt::ERRTRACE
            } else {
                Opt::FUNCTRACE
            })
    }

    /// A subshell that shares its parent's process leaves the signals that have traps to the parent.
    pub(super) fn reset_traps(&mut self, has_own_process: bool) {
        if has_own_process {
            self.traps.inherited = Some(self.traps.all())
                .filter(|all| !all.is_empty())
                .map(Rc::from);
            if self.traps.catches_signals() {
                Rc::make_mut(&mut self.traps.signals).retain(|_, action| action.is_empty());
            }
            (self.traps.pending, self.traps.interrupt) = (0, None);
        }
        self.traps.take(Event::Exit);
        self.hide_traps(false);
    }

    #[inline]
    pub(crate) fn notice_signals(&mut self) {
        while let Some(signal) = self.os.take_signal() {
            self.traps.note(signal);
        }
        if self.traps.pending != 0 {
            self.fuel = 0;
        }
    }

    /// Fails if a signal has arrived that ends what the shell is doing. It goes on failing until that has ended.
    pub(crate) fn check_patience(&mut self) -> Result<()> {
        self.notice_signals();
        if self.traps.pending == 0 {
            return Ok(());
        }
        let ends = |signal: &Signal| {
            let is_survived = self.role.interactive && SURVIVED.contains(signal);
            self.traps.interrupt == Some(*signal)
                || !(self.traps.signals.contains_key(signal)
                    || is_survived
                    || *signal == Signal::CHLD)
        };
        self.traps
            .arrived()
            .find(ends)
            .map_or(Ok(()), |signal| Err(Flow::Signalled(signal)))
    }

    /// An interrupt that a program has dealt with itself, as an editor does, is no reason to stop.
    pub(super) fn overlook_interrupt(&mut self) {
        self.notice_signals();
        if !self.traps.signals.contains_key(&Signal::INT) {
            self.traps.pending &= !bit(Signal::INT);
        }
    }

    pub(crate) fn forget_signals(&mut self) {
        self.notice_signals();
        self.traps.pending = 0;
    }

    pub(crate) async fn run_signal_traps(&mut self) -> Result<()> {
        let patience = self.check_patience();
        if self.traps.pending == 0
            || self.role.inline_depth > 0
            || self.traps.running & SIGNAL_RUNNING != 0
        {
            self.fuel = crate::run::FUEL;
            return patience;
        }
        let arrived: Vec<_> = self.traps.arrived().collect();
        (self.traps.pending, self.fuel) = (0, crate::run::FUEL);
        for signal in arrived {
            if let Some(action) = self.traps.signals.get(&signal).cloned() {
                self.run_action(
                    &action,
                    SIGNAL_RUNNING,
                    Reading {
                        origin: "trap: ",
                        ..Reading::FILE
                    },
                )
                .await?;
            }
        }
        self.notice_signals();
        patience
    }

    /// Gives the status of the trap.
    pub(crate) async fn run_event(&mut self, event: Event) -> Result<i32> {
        let flag = 1 << event as u8;
        let blocked_by = if event == Event::Return {
            flag | 1 << Event::Debug as u8
        } else {
            flag
        };
        match self.traps.events[event as usize]
            .clone()
            .filter(|_| self.traps.running & blocked_by == 0)
        {
            Some(action) => {
                let first_line = if event == Event::Exit { 1 } else { self.line };
                self.run_action(
                    &action,
                    flag,
                    Reading {
                        origin: "trap: ",
                        first_line,
                        is_last: false,
                    },
                )
                .await
            }
            None => Ok(0),
        }
    }

    async fn run_action(&mut self, action: &[u8], flag: u8, reading: Reading) -> Result<i32> {
        let before = (
            self.status,
            self.lone_status,
            self.stage_statuses.clone(),
            self.last_argument.clone(),
        );
        let outer = (
            self.traps.running,
            self.traps.status_before.replace(self.status),
            self.unchecked,
            self.builtin,
            self.trace_depth,
        );
        self.traps.running |= flag;
        self.unchecked = false;
        self.trace_depth = self
            .trace_depth
            .wrapping_sub((flag == 1 << Event::Exit as u8).into());
        let result = Box::pin(self.run_nested(action, reading))
            .await
            .or_else(Flow::into_status);
        (
            self.traps.running,
            self.traps.status_before,
            self.unchecked,
            self.builtin,
            self.trace_depth,
        ) = outer;
        (
            self.status,
            self.lone_status,
            self.stage_statuses,
            self.last_argument,
        ) = before;
        result
    }

    /// Runs the EXIT trap, and gives the status that the process ends with, unless a signal ends it.
    pub(crate) async fn end(&mut self, result: Result<i32>) -> i32 {
        self.status = result.unwrap_or_else(Flow::status);
        self.drain().await;
        if self.traps.has(Event::Exit) {
            self.forget_signals();
            self.traps.running = 0;
            if let Err(Flow::Exit(status) | Flow::Fatal(status)) = self.run_event(Event::Exit).await
            {
                self.status = status;
            }
            self.traps.take(Event::Exit);
            self.drain().await;
        }
        if let Err(Flow::Signalled(signal)) = result
            && self.traps.interrupt != Some(signal)
        {
            if let Some(hooks) = self
                .hooks
                .as_ref()
                .filter(|_| self.role.watched && !self.role.subshell)
            {
                hooks.replacing(self);
            }
            let _ = self.os.set_disposition(signal, Disposition::Default);
            let _ = self.os.signal(self.os.pid(), signal).await;
        }
        self.status & 255
    }
}
