//! Matching by trying each choice in turn, for what an automaton cannot do. Its stacks are on the heap, and both they
//! and its steps are limited.

mod program;

use super::automaton::Automaton;
use super::tree::{Node, Verb};
use super::{Captures, RegexError, next_character};
use program::{Address, Instruction, Program, Register};
use regex_automata::util::look::LookMatcher;
use std::cell::RefCell;
use std::ops::Range;

/// A search may take steps in proportion to its text, and draw on a reserve that those it did not need fill again. So
/// many costly lines cannot keep a caller from its next look at the deadline.
const STEPS_PER_BYTE: usize = 1000;
const FULL_RESERVE: usize = 50_000_000;
const MOST_ENTRIES: usize = 4 << 20;
const UNSET: usize = usize::MAX;

pub(super) struct TooCostly;

pub(super) struct Backtracker {
    program: Program,
    /// Quickly rules out most text that cannot match.
    sieve: Option<Automaton>,
    /// POSIX's rule, in place of taking the first match.
    longest: bool,
    memory: RefCell<Memory>,
}

/// Where to go on after a failure.
struct Fork {
    address: Address,
    place: usize,
    /// A run gives back characters until it reaches this place.
    floor: usize,
    /// The length that the trail had.
    trail: usize,
}

#[derive(Default)]
struct Memory {
    /// The program's, then the start of the running call's frame, then the end of all frames.
    registers: Vec<usize>,
    forks: Vec<Fork>,
    /// The values that registers had before.
    trail: Vec<(Register, usize)>,
    /// For each call: its group, where it returns to, how many forks there were, and the caller's registers. Backtracking may go back into a call
    /// that has returned, so a frame stays until its call is undone.
    frames: Vec<usize>,
    /// How much of the reserve of steps is used up.
    debt: usize,
}

impl Memory {
    #[inline]
    fn set(&mut self, register: Register, value: usize) {
        self.trail.push((
            register,
            std::mem::replace(&mut self.registers[register], value),
        ));
    }

    fn group(&self, group: usize) -> Option<Range<usize>> {
        Some(self.registers[2 * group]..self.registers[2 * group + 1])
            .filter(|range| range.end != UNSET)
    }

    fn undo_to(&mut self, length: usize) {
        for (register, value) in self.trail.drain(length..).rev() {
            self.registers[register] = value;
        }
    }

    fn call(&mut self, group: usize, resume: Address) {
        let frame_register = self.registers.len() - 2;
        let frame = self.registers[frame_register + 1];
        self.frames.truncate(frame);
        self.frames.extend([group, resume, self.forks.len()]);
        self.frames
            .extend_from_slice(&self.registers[..=frame_register]);
        self.set(frame_register, frame);
        self.set(frame_register + 1, self.frames.len());
    }

    fn frame(&self) -> usize {
        self.registers[self.registers.len() - 2]
    }

    /// Gives the caller its registers back, but for the start of the match.
    fn end_call(&mut self) -> Address {
        let frame = self.frame();
        for register in 1..self.registers.len() - 1 {
            let callers = self.frames[frame + 3 + register];
            if self.registers[register] != callers {
                self.set(register, callers);
            }
        }
        self.frames[frame + 1]
    }
}

/// What came of trying one starting place.
enum Attempt {
    Matched,
    Failed,
    /// With the next place worth trying.
    Abandoned(usize),
}

struct Search<'a> {
    program: &'a Program,
    memory: &'a mut Memory,
    text: &'a [u8],
    start: usize,
    steps_left: usize,
    address: Address,
    place: usize,
}

impl Backtracker {
    pub fn new(
        pattern: &Node,
        groups: usize,
        utf8: bool,
        longest: bool,
    ) -> Result<Self, RegexError> {
        let program = program::compile(pattern, groups, utf8)?;
        Ok(Self {
            program,
            sieve: Automaton::new(pattern.to_hir(), false).ok(),
            longest,
            memory: RefCell::default(),
        })
    }

    pub fn captures_at(
        &self,
        text: &[u8],
        start: usize,
        captures: &mut Captures,
    ) -> Result<bool, TooCostly> {
        if self
            .sieve
            .as_ref()
            .is_some_and(|sieve| sieve.earliest_end(text, start).is_none())
        {
            return Ok(false);
        }
        let (program, memory) = (&self.program, &mut *self.memory.borrow_mut());
        let mut search = Search::new(program, memory, text, start);
        let mut from = start;
        while from <= text.len() {
            if let Instruction::Literal(prefix) = &program.instructions[0] {
                let Some(skipped) = memchr::memchr(prefix[0], &text[from..]) else {
                    break;
                };
                from += skipped;
            }
            let next = next_character(text, from, program.utf8);
            from =
                match search.attempt(from, if self.longest { text.len() } else { 0 }, captures)? {
                    Attempt::Matched => return Ok(true),
                    Attempt::Failed => next,
                    Attempt::Abandoned(further) => further.max(next),
                };
        }
        Ok(false)
    }

    /// Finds the groups of a match that is known to be the longest. Returns false if that is too costly.
    pub fn ending_at(&self, text: &[u8], found: Range<usize>, captures: &mut Captures) -> bool {
        let memory = &mut *self.memory.borrow_mut();
        let attempt = Search::new(&self.program, memory, text, found.start).attempt(
            found.start,
            found.end,
            captures,
        );
        matches!(attempt, Ok(Attempt::Matched))
    }
}

fn character_before(text: &[u8], place: usize, utf8: bool) -> usize {
    place
        - if utf8 && !text[place - 1].is_ascii() {
            bstr::decode_last_utf8(&text[..place]).1
        } else {
            1
        }
}

/// The length of the start of `text` that is `wanted` in any case.
fn caseless_prefix(text: &[u8], mut wanted: &[u8], utf8: bool) -> Option<usize> {
    let mut length = 0;
    while let Some(byte) = wanted.first() {
        let (ours, theirs) = (
            bstr::decode_utf8(&text[length..]),
            bstr::decode_utf8(wanted),
        );
        let (used, matched) = match (ours.0, theirs.0) {
            (Some(a), Some(b)) if utf8 && a.to_lowercase().eq(b.to_lowercase()) => {
                (ours.1, theirs.1)
            }
            _ if text.get(length)?.eq_ignore_ascii_case(byte) => (1, 1),
            _ => return None,
        };
        (length, wanted) = (length + used, &wanted[matched..]);
    }
    Some(length)
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        self.memory.debt = FULL_RESERVE.saturating_sub(self.steps_left);
    }
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, memory: &'a mut Memory, text: &'a [u8], start: usize) -> Self {
        memory.trail.clear();
        memory.registers.clear();
        memory.registers.resize(program.registers + 1, UNSET);
        memory.registers.push(0);
        let steps_left = STEPS_PER_BYTE
            .saturating_mul(1 + text.len() - start)
            .saturating_add(FULL_RESERVE - memory.debt);
        Self {
            program,
            memory,
            text,
            start,
            steps_left,
            address: 0,
            place: start,
        }
    }

    /// Takes the first match that reaches `far_enough`, or else the longest.
    fn attempt(
        &mut self,
        from: usize,
        far_enough: usize,
        captures: &mut Captures,
    ) -> Result<Attempt, TooCostly> {
        self.memory.forks.clear();
        self.memory.undo_to(0);
        self.memory.registers[0] = from;
        (self.address, self.place) = (0, from);
        let mut best_end = None;
        loop {
            let Memory {
                forks,
                trail,
                frames,
                ..
            } = &*self.memory;
            if self.steps_left == 0 || forks.len() + trail.len() + frames.len() / 4 > MOST_ENTRIES {
                return Err(TooCostly);
            }
            self.steps_left -= 1;
            self.address += 1;
            match &self.program.instructions[self.address - 1] {
                Instruction::Match if best_end < Some(self.place) => {
                    best_end = Some(self.place);
                    let whole = self.memory.registers[0].min(self.place)..self.place;
                    let groups =
                        (1..self.program.routines.len()).map(|group| self.memory.group(group));
                    captures.set([Some(whole)].into_iter().chain(groups));
                    if self.place >= far_enough {
                        return Ok(Attempt::Matched);
                    }
                }
                // Within a call, a verb only makes that call fail.
                Instruction::Abandon(_) if self.memory.frame() != UNSET => {
                    let forks_before = self.memory.frames[self.memory.frame() + 2];
                    self.memory.forks.truncate(forks_before);
                }
                Instruction::Abandon(Verb::Commit) => return Ok(Attempt::Abandoned(usize::MAX)),
                Instruction::Abandon(Verb::Prune) => return Ok(Attempt::Failed),
                Instruction::Abandon(Verb::Skip) => return Ok(Attempt::Abandoned(self.place)),
                instruction if self.perform(instruction).is_some() => continue,
                _ => {}
            }
            if !self.backtrack() {
                return Ok(if best_end.is_some() {
                    Attempt::Matched
                } else {
                    Attempt::Failed
                });
            }
        }
    }

    fn fork(&mut self, address: Address, floor: usize) {
        self.memory.forks.push(Fork {
            address,
            place: self.place,
            floor,
            trail: self.memory.trail.len(),
        });
    }

    fn backtrack(&mut self) -> bool {
        let Some(Fork {
            address,
            place,
            floor,
            trail,
        }) = self.memory.forks.pop()
        else {
            return false;
        };
        self.memory.undo_to(trail);
        (self.address, self.place) = (address, place);
        if floor < place {
            let is_unicode = match self.program.instructions[address - 1] {
                Instruction::Run { set, .. } => self.program.sets[set].is_unicode,
                _ => false,
            };
            self.place = character_before(self.text, place, is_unicode);
            if floor < self.place {
                self.fork(address, floor);
            }
        }
        true
    }

    /// Matching a long text costs as much as many steps.
    fn advance(&mut self, length: usize) {
        self.place += length;
        self.steps_left = self.steps_left.saturating_sub(length / 8);
    }

    fn run(&mut self, set: usize, least: u32, most: u32) -> Option<()> {
        let (set, rest) = (&self.program.sets[set], &self.text[self.place..]);
        let (mut length, mut count, mut needed) = (0, 0, 0);
        while count < most
            && let Some(more) = set.length_at_start(&rest[length..])
        {
            (length, count) = (length + more, count + 1);
            needed = if count <= least { length } else { needed };
        }
        let floor = self.place + needed;
        self.advance(length);
        if length > needed {
            self.fork(self.address, floor);
        }
        (count >= least).then_some(())
    }

    /// `None` is a failure to match.
    #[inline]
    fn perform(&mut self, instruction: &Instruction) -> Option<()> {
        let expect = |holds: bool| holds.then_some(());
        let (memory, text, place, utf8) =
            (&mut *self.memory, self.text, self.place, self.program.utf8);
        match *instruction {
            Instruction::Literal(ref bytes) => {
                self.advance(expect(text[place..].starts_with(bytes)).map(|()| bytes.len())?)
            }
            Instruction::Run { set, least, most } => self.run(set, least, most)?,
            Instruction::Look(look) => expect(LookMatcher::new().matches(look, text, place))?,
            Instruction::Fork(address) => self.fork(address, place),
            Instruction::Jump(address) => self.address = address,
            Instruction::SavePlace(register) => memory.set(register, place),
            Instruction::ReturnToPlace(register) => self.place = memory.registers[register],
            Instruction::ExpectPlace(register) => expect(memory.registers[register] == place)?,
            Instruction::JumpAtPlace(register, address) if memory.registers[register] == place => {
                self.address = address
            }
            Instruction::JumpAtPlace(..) => {}
            Instruction::Back(count) => {
                self.place = (0..count).try_fold(place, |at, _| {
                    (at > 0).then(|| character_before(text, at, utf8))
                })?;
            }
            Instruction::CloseGroup { group, start } => {
                memory.set(2 * group, memory.registers[start]);
                memory.set(2 * group + 1, place);
            }
            Instruction::SaveForks(register) => memory.set(register, memory.forks.len()),
            Instruction::DropForks(register) => memory.forks.truncate(memory.registers[register]),
            Instruction::Reference {
                ref groups,
                ignore_case,
            } => {
                let wanted = &text[groups.iter().find_map(|&group| memory.group(group))?];
                self.advance(match ignore_case {
                    true => caseless_prefix(&text[place..], wanted, utf8)?,
                    false => expect(text[place..].starts_with(wanted)).map(|()| wanted.len())?,
                });
            }
            Instruction::HasMatched(ref groups) => {
                _ = groups.iter().find_map(|&group| memory.group(group))?
            }
            Instruction::InCall(group) => {
                let running = memory.frames.get(memory.frame())?;
                expect(group.is_none_or(|group| group == *running))?;
            }
            Instruction::Call(group) => {
                memory.call(group, self.address);
                self.address = self.program.routines[group]?;
            }
            Instruction::Return => self.address = memory.end_call(),
            Instruction::SearchStart => expect(place == self.start)?,
            Instruction::Fail | Instruction::Match | Instruction::Abandon(_) => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_crates_number_assertions_alike() {
        for look in regex_syntax::hir::LookSet::full().iter() {
            let same = regex_automata::util::look::Look::from_repr(look.as_repr()).unwrap();
            assert_eq!(format!("{look:?}"), format!("{same:?}"));
        }
    }
}
