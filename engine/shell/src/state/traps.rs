//! Traps, and what the process does on each signal.

use super::Role;
use crate::options::{Opt, Options};
use crate::values::Str;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_os::{Disposition, Os, Signal};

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

const TERMINATION: [Signal; 2] = [Signal::HUP, Signal::TERM];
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
pub enum Trigger {
    Event(Event),
    Signal(Signal),
}

const EVENTS: [(Event, &str); 4] = [
    (Event::Exit, "EXIT"),
    (Event::Debug, "DEBUG"),
    (Event::Error, "ERR"),
    (Event::Return, "RETURN"),
];

impl Trigger {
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
    inherited: Option<Rc<[(Trigger, Str)]>>,
    /// A bit for each signal that has arrived.
    pub pending: u128,
    /// A bit for each signal whose disposition this shell has chosen.
    chosen: u128,
    /// A bit for each event whose trap is running, and one for all signals.
    pub running: u8,
    /// The shell has something to do before HUP or TERM ends it, even without an EXIT trap.
    catches_termination: bool,
    /// Abandons the running request.
    pub interrupt: Option<Signal>,
    /// What `exit` gives in a trap.
    pub status_before: Option<i32>,
}

/// The bit in [`Traps::running`] for the trap of any signal.
pub const SIGNAL_RUNNING: u8 = 1 << 4;

impl Event {
    /// Its bit in [`Traps::running`].
    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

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
    pub fn all(&self) -> Vec<(Trigger, Str)> {
        let event =
            |event: Event| Some((Trigger::Event(event), self.events[event as usize].clone()?));
        let signals = self
            .signals
            .iter()
            .map(|(&signal, action)| (Trigger::Signal(signal), action.clone()));
        let mut all: Vec<_> = self
            .inherited
            .iter()
            .flat_map(|all| all.iter().cloned())
            .chain(signals)
            .collect();
        all.extend(EVENTS.into_iter().filter_map(|entry| event(entry.0)));
        all.sort_by_key(|trap| match trap.0 {
            Trigger::Event(event) => 100 * event as i32,
            Trigger::Signal(signal) => signal.number(),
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

    /// An interrupt that a program has dealt with itself, as an editor does, is no reason to stop.
    pub fn overlook_interrupt(&mut self) {
        if !self.signals.contains_key(&Signal::INT) {
            self.pending &= !bit(Signal::INT);
        }
    }

    pub fn take_arrivals(&mut self) -> Vec<Signal> {
        let arrived = self.arrived().collect();
        self.pending = 0;
        arrived
    }

    /// A signal that has arrived, and ends what the shell is doing.
    pub fn deadly_arrival(&self, role: &Role) -> Option<Signal> {
        self.arrived().find(|signal| {
            let is_survived = role.interactive && SURVIVED.contains(signal);
            let is_harmless =
                self.signals.contains_key(signal) || is_survived || *signal == Signal::CHLD;
            self.interrupt == Some(*signal) || !is_harmless
        })
    }

    pub fn action_for_signal(&self, signal: Signal) -> Option<Str> {
        self.signals.get(&signal).cloned()
    }

    /// `None` also while it must not run: within itself, and for RETURN within DEBUG.
    pub fn action_for_event(&self, event: Event) -> Option<Str> {
        let blocked_by = match event {
            Event::Return => event.bit() | Event::Debug.bit(),
            _ => event.bit(),
        };
        self.events[event as usize]
            .clone()
            .filter(|_| self.running & blocked_by == 0)
    }

    pub fn note(&mut self, signal: Signal) {
        self.pending |= bit(signal);
    }

    pub fn set(&mut self, os: &dyn Os, role: &Role, trigger: Trigger, action: Option<Str>) {
        self.inherited = None;
        match trigger {
            Trigger::Event(event) => {
                let was_set = std::mem::replace(&mut self.events[event as usize], action).is_some();
                if event == Event::Exit && was_set != self.has(event) {
                    for signal in DEADLY {
                        self.choose_disposition(os, role, signal);
                    }
                }
            }
            Trigger::Signal(signal) => {
                let signals = Rc::make_mut(&mut self.signals);
                match action {
                    Some(action) => signals.insert(signal, action),
                    None => signals.remove(&signal),
                };
                self.choose_disposition(os, role, signal);
            }
        }
    }

    /// Notes the signals that were ignored when the shell started, for `trap` to list.
    pub fn find_ignored_signals(&mut self, os: &dyn Os) {
        // Asking would undo a handler that the host has set, as a line editor does for WINCH.
        let unknown = Signal::all().filter(|&signal| {
            self.chosen & bit(signal) == 0 && !matches!(signal, Signal::CHLD | Signal::WINCH)
        });
        for signal in unknown.collect::<Vec<_>>() {
            match os.set_disposition(signal, Disposition::Ignore) {
                Ok(Disposition::Ignore) => {
                    _ = Rc::make_mut(&mut self.signals).insert(signal, Str::EMPTY)
                }
                previous => _ = previous.map(|previous| os.set_disposition(signal, previous)),
            }
        }
    }

    pub fn catch_terminal_signals(&mut self, os: &dyn Os, role: &Role) {
        [Signal::INT, Signal::HUP]
            .into_iter()
            .chain(SURVIVED)
            .for_each(|signal| self.choose_disposition(os, role, signal));
    }

    pub fn catch_termination(&mut self, os: &dyn Os, role: &Role) {
        if !std::mem::replace(&mut self.catches_termination, true) {
            for signal in TERMINATION {
                self.choose_disposition(os, role, signal);
            }
        }
    }

    pub fn choose_disposition(&mut self, os: &dyn Os, role: &Role, signal: Signal) {
        let is_essential = self.interrupt == Some(signal);
        let disposition = match self.signals.get(&signal) {
            _ if is_essential => Disposition::Catch,
            // Ignoring it would make children vanish unwaited.
            Some(action) if action.is_empty() && signal == Signal::CHLD => Disposition::Default,
            Some(action) if action.is_empty() => Disposition::Ignore,
            Some(_) => Disposition::Catch,
            None if role.is_interactive()
                && (SURVIVED.contains(&signal) || matches!(signal, Signal::INT | Signal::HUP)) =>
            {
                Disposition::Catch
            }
            None if role.serves && signal == Signal::INT => Disposition::Catch,
            None if self.has(Event::Exit) && DEADLY.contains(&signal) => Disposition::Catch,
            None if self.catches_termination && TERMINATION.contains(&signal) => Disposition::Catch,
            None if role.watched && !role.subshell && signal == Signal::TERM => Disposition::Catch,
            None => Disposition::Default,
        };
        let previous = os.set_disposition(signal, disposition);
        if previous == Ok(Disposition::Ignore)
            && self.chosen & bit(signal) == 0
            && !is_essential
            && !role.interactive
        {
            // What was ignored when the shell started stays so.
            let _ = os.set_disposition(signal, Disposition::Ignore);
            if let Some(action) = Rc::make_mut(&mut self.signals).get_mut(&signal) {
                *action = Str::EMPTY;
            }
        } else {
            self.chosen |= bit(signal);
        }
    }

    /// What a background job does without job control.
    pub fn ignore_keyboard_signals(&mut self, os: &dyn Os) {
        for signal in [Signal::INT, Signal::QUIT] {
            if os.set_disposition(signal, Disposition::Ignore) != Ok(Disposition::Ignore) {
                self.chosen |= bit(signal);
            }
        }
    }

    #[inline]
    pub fn hide(&mut self, options: Options, traced: bool) -> Option<Box<HiddenTraps>> {
        if INHERITABLE.iter().all(|&event| !self.has(event)) {
            return None;
        }
        let had_error_trap = self.has(Event::Error);
        let actions = INHERITABLE.map(|event| {
            if self.inherits(options, event) || (traced && event != Event::Error) {
                None
            } else {
                self.take(event)
            }
        });
        Some(Box::new(HiddenTraps {
            actions,
            had_error_trap,
        }))
    }

    /// Whether functions and subshells get a trap for `event`.
    pub fn inherits(&self, options: Options, event: Event) -> bool {
        self.has(event)
            && options.has(if event == Event::Error {
                Opt::ERRTRACE
            } else {
                Opt::FUNCTRACE
            })
    }

    /// Notes what `trap` shows in a subshell.
    pub fn inherit(&mut self) {
        self.inherited = Some(self.all()).filter(|all| !all.is_empty()).map(Rc::from);
    }

    /// A subshell that shares its parent's process leaves the signals that have traps to the parent.
    pub fn reset(&mut self, options: Options, has_own_process: bool) {
        if has_own_process {
            self.inherit();
            if self.catches_signals() {
                Rc::make_mut(&mut self.signals).retain(|_, action| action.is_empty());
            }
            (self.pending, self.interrupt, self.catches_termination) = (0, None, false);
        }
        self.take(Event::Exit);
        self.hide(options, false);
    }
}
