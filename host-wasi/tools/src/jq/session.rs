//! What a running filter can reach, and the guard that keeps it from hanging the machine.
//!
//! jaq cannot pause. So a filter that computes for too long without a result is abandoned, other processes get their
//! turn, and it is run again with more time. That is sound because all its effects go through the session.

use super::value::{Answer, Value, refuse};
use jaq_core::data::HasLut;
use jaq_core::{DataT, Exn, Lut};
use jiff::tz::TimeZone;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use tellin_os::Os;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

/// What a filter halts with when its time is up, and when it recurses too deeply. No program can give these.
pub const OUT_OF_TIME: i32 = -1;
pub const TOO_DEEP: i32 = -2;
const STACK_BYTES: usize = 1 << 20;

pub struct Host;

impl DataT for Host {
    type V<'a> = Value;
    type Data<'a> = &'a Session<'a>;
}

pub struct Session<'a> {
    pub lut: &'a Lut<Host>,
    pub os: Rc<dyn Os>,
    pub zone: TimeZone,
    /// The inputs that have been read, each with its file's name and line, and the index of the next.
    pub inputs: RefCell<Vec<(Value, Value, usize)>>,
    pub next_input: Cell<usize>,
    /// For standard error.
    pub reports: RefCell<Vec<u8>>,
    pub guard: Guard,
    pub patterns: RefCell<Vec<(String, Rc<Regex>)>>,
}

impl<'a> HasLut<'a, Host> for &'a Session<'a> {
    fn lut(&self) -> &'a Lut<Host> {
        self.lut
    }
}

#[derive(Default)]
pub struct Guard {
    steps: Cell<u32>,
    allowance: Cell<Duration>,
    deadline: Cell<Option<Duration>>,
    stack_start: Cell<usize>,
}

#[inline(never)]
fn stack_position() -> usize {
    std::ptr::from_ref(std::hint::black_box(&0u8.wrapping_add(std::hint::black_box(0)))).addr()
}

impl Guard {
    /// Call before asking for each result.
    pub fn start(&self, allowance: Duration) {
        self.allowance.set(allowance);
        self.deadline.set(None);
        self.stack_start.set(stack_position());
    }
}

impl Session<'_> {
    /// Called for each step of a recursion or a range.
    pub fn step<'e>(&self) -> Result<(), Exn<'e, Value>> {
        let guard = &self.guard;
        guard.steps.set(guard.steps.get().wrapping_add(1));
        if stack_position().abs_diff(guard.stack_start.get()) > STACK_BYTES {
            return Err(Exn::halt(TOO_DEEP));
        } else if guard.steps.get().is_multiple_of(256) {
            let now = self.os.monotonic();
            guard.deadline.set(guard.deadline.get().or(Some(now + guard.allowance.get())));
            if Some(now) > guard.deadline.get() {
                return Err(Exn::halt(OUT_OF_TIME));
            }
        }
        Ok(())
    }

    pub fn take_input(&self) -> Option<Value> {
        let input = self.inputs.borrow().get(self.next_input.get())?.0.clone();
        self.next_input.set(self.next_input.get() + 1);
        Some(input)
    }

    /// The file and line of the last input.
    pub fn place(&self) -> Option<(Value, usize)> {
        self.inputs.borrow().get(self.next_input.get().checked_sub(1)?).map(|(_, name, line)| (name.clone(), *line))
    }

    pub fn regex(&self, pattern: &str, flags: &str) -> Answer<Rc<Regex>> {
        if !flags.chars().all(|flag| "gixnspl".contains(flag)) {
            return refuse(format!("{flags} is not a valid modifier string"));
        }
        let modes = [('i', "(?i)"), ('x', "(?x)"), ('p', "(?s)")].into_iter().filter(|(flag, _)| flags.contains(*flag));
        let source: String = modes.map(|(_, mode)| mode).chain([pattern]).collect();
        let mut patterns = self.patterns.borrow_mut();
        if let Some((_, regex)) = patterns.iter().find(|(known, _)| *known == source) {
            return Ok(regex.clone());
        }
        let regex = Regex::new(source.as_bytes(), RegexOptions::new(Flavor::Perl)).map(Rc::new);
        let regex = regex.or_else(|error| refuse(format!("Regex failure: {error}")))?;
        patterns.truncate(63);
        patterns.push((source, regex.clone()));
        Ok(regex)
    }
}
