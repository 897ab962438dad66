//! Turns a pattern into instructions for the backtracker.

use crate::regex::RegexError;
use crate::regex::tree::{Node, Verb};
use regex_automata::util::look::Look;
use regex_syntax::hir::Class;

const MOST_INSTRUCTIONS: usize = 1 << 20;

/// An index into [`Program::instructions`].
pub type Address = usize;
/// An index into the values that backtracking restores. The first are where each group starts and ends.
pub type Register = usize;

pub struct Set {
    /// The members that are one byte long.
    bytes: [bool; 256],
    beyond_ascii: Vec<(char, char)>,
    pub is_unicode: bool,
}

impl Set {
    fn new(class: &Class) -> Self {
        let mut set = Self {
            bytes: [false; 256],
            beyond_ascii: Vec::new(),
            is_unicode: false,
        };
        match class {
            Class::Bytes(class) => {
                class.iter().for_each(|range| {
                    set.bytes[range.start().into()..=range.end().into()].fill(true)
                });
            }
            Class::Unicode(class) => {
                set.is_unicode = true;
                for range in class.iter() {
                    (range.start()..=range.end().min('\x7f'))
                        .for_each(|member| set.bytes[member as usize] = true);
                    set.beyond_ascii
                        .extend((!range.end().is_ascii()).then_some((range.start(), range.end())));
                }
            }
        }
        set
    }

    /// The length of the member that `text` starts with.
    #[inline]
    pub fn length_at_start(&self, text: &[u8]) -> Option<usize> {
        let &first = text.first()?;
        if first.is_ascii() || !self.is_unicode {
            return self.bytes[usize::from(first)].then_some(1);
        }
        let character = bstr::decode_utf8(text).0?;
        let range = self.beyond_ascii.get(
            self.beyond_ascii
                .partition_point(|range| range.1 < character),
        )?;
        (range.0 <= character).then(|| character.len_utf8())
    }
}

pub enum Instruction {
    Literal(Vec<u8>),
    /// As many members of a set as it can have, given back one by one.
    Run {
        set: usize,
        least: u32,
        most: u32,
    },
    Look(Look),
    /// Goes on, and on failure comes back to try this address.
    Fork(Address),
    Jump(Address),
    Fail,
    SavePlace(Register),
    ReturnToPlace(Register),
    ExpectPlace(Register),
    /// Jumps if nothing has matched since the place was saved.
    JumpAtPlace(Register, Address),
    /// Steps back over characters.
    Back(usize),
    CloseGroup {
        group: usize,
        start: Register,
    },
    SaveForks(Register),
    /// Forgets the forks that came after those were saved.
    DropForks(Register),
    Reference {
        groups: Vec<usize>,
        ignore_case: bool,
    },
    HasMatched(Vec<usize>),
    InCall(Option<usize>),
    Call(usize),
    Return,
    SearchStart,
    Abandon(Verb),
    Match,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    pub sets: Vec<Set>,
    /// For each group, where a call of it goes.
    pub routines: Vec<Option<Address>>,
    pub registers: usize,
    pub utf8: bool,
}

struct Compiler<'a> {
    program: Program,
    /// The class that each set was made from.
    classes: Vec<&'a Class>,
    called: Vec<usize>,
    /// Counts the nodes compiled, since a repeated one may give no instruction.
    work: usize,
}

pub fn compile(pattern: &Node, groups: usize, utf8: bool) -> Result<Program, RegexError> {
    let routines = vec![None; groups + 1];
    let program = Program {
        instructions: Vec::new(),
        sets: Vec::new(),
        routines,
        registers: 2 * (groups + 1),
        utf8,
    };
    let mut compiler = Compiler {
        program,
        classes: Vec::new(),
        called: Vec::new(),
        work: 0,
    };
    compiler.node(pattern)?;
    compiler.emit(Instruction::Match);
    while let Some(group) = compiler.called.pop() {
        if compiler.program.routines[group].is_none() {
            compiler.program.routines[group] = Some(compiler.here());
            let is_wanted =
                |node: &Node| matches!(node, Node::Capture(number, _) if *number == group);
            compiler.node(
                pattern
                    .find(&is_wanted)
                    .map_or(pattern, |capture| &capture.children()[0]),
            )?;
            compiler.emit(Instruction::Return);
        }
    }
    Ok(compiler.program)
}

type Compiled = Result<(), RegexError>;

impl<'a> Compiler<'a> {
    fn here(&self) -> Address {
        self.program.instructions.len()
    }

    fn emit(&mut self, instruction: Instruction) -> Address {
        self.program.instructions.push(instruction);
        self.here() - 1
    }

    /// Points earlier jumps at the next instruction.
    fn land(&mut self, jumps: &[Address]) {
        let here = self.here();
        for &jump in jumps {
            if let Instruction::Fork(to) | Instruction::Jump(to) | Instruction::JumpAtPlace(_, to) =
                &mut self.program.instructions[jump]
            {
                *to = here;
            }
        }
    }

    /// Emits `instruction` with a new register.
    fn save(&mut self, instruction: fn(Register) -> Instruction) -> Register {
        self.program.registers += 1;
        self.emit(instruction(self.program.registers - 1));
        self.program.registers - 1
    }

    fn run(&mut self, class: &'a Class, least: u32, most: u32) {
        let set = self
            .classes
            .iter()
            .rev()
            .take(32)
            .position(|known| *known == class);
        if set.is_none() {
            self.classes.push(class);
            self.program.sets.push(Set::new(class));
        }
        self.emit(Instruction::Run {
            set: self.classes.len() - 1 - set.unwrap_or(0),
            least,
            most,
        });
    }

    fn node(&mut self, node: &'a Node) -> Compiled {
        self.work += 1;
        if self.work > MOST_INSTRUCTIONS {
            return Err(RegexError("Regular expression too big".into()));
        }
        match node {
            Node::Literal(bytes) => _ = self.emit(Instruction::Literal(bytes.clone())),
            Node::Class(class) => self.run(class, 1, 1),
            // Both crates give a kind of assertion the same number.
            Node::Look(look) => {
                _ = self.emit(
                    Look::from_repr(look.as_repr()).map_or(Instruction::Fail, Instruction::Look),
                )
            }
            Node::Sequence(parts) => parts.iter().try_for_each(|part| self.node(part))?,
            Node::Choice(parts) => self.choice(parts, Self::node)?,
            Node::Capture(group, body) => {
                let start = self.save(Instruction::SavePlace);
                self.node(body)?;
                self.emit(Instruction::CloseGroup {
                    group: *group,
                    start,
                });
            }
            Node::Repeat {
                least,
                most,
                greedy: true,
                body,
            } if let Node::Class(class) = &**body => {
                self.run(class, *least, most.unwrap_or(u32::MAX));
            }
            Node::Repeat {
                least,
                most,
                greedy,
                body,
            } => self.repeat(*least, *most, *greedy, body)?,
            Node::Atomic(body) => self.atomic(|compiler| compiler.node(body))?,
            Node::Ahead(body) => {
                let place = self.save(Instruction::SavePlace);
                self.atomic(|compiler| compiler.node(body))?;
                self.emit(Instruction::ReturnToPlace(place));
            }
            Node::Behind(body) => self.atomic(|compiler| match &**body {
                Node::Choice(parts) => compiler.choice(parts, Self::behind),
                only => compiler.behind(only),
            })?,
            Node::Not(test) => {
                let failure = self.test(test)?;
                self.emit(Instruction::Fail);
                self.land(&[failure]);
            }
            Node::Condition(parts) => {
                let failure = self.test(&parts[0])?;
                self.node(&parts[1])?;
                let end = self.emit(Instruction::Jump(0));
                self.land(&[failure]);
                self.node(&parts[2])?;
                self.land(&[end]);
            }
            Node::Reference {
                groups,
                ignore_case,
            } => {
                self.emit(Instruction::Reference {
                    groups: groups.clone(),
                    ignore_case: *ignore_case,
                });
            }
            Node::Call(group) => {
                self.called.push(*group);
                self.emit(Instruction::Call(*group));
            }
            Node::HasMatched(groups) => _ = self.emit(Instruction::HasMatched(groups.clone())),
            Node::InCall(group) => _ = self.emit(Instruction::InCall(*group)),
            Node::Keep => _ = self.emit(Instruction::SavePlace(0)),
            Node::SearchStart => _ = self.emit(Instruction::SearchStart),
            Node::Verb(verb) => {
                self.emit(Instruction::Fork(self.here() + 2));
                self.emit(Instruction::Jump(self.here() + 2));
                self.emit(Instruction::Abandon(*verb));
            }
        }
        Ok(())
    }

    fn atomic(&mut self, body: impl FnOnce(&mut Self) -> Compiled) -> Compiled {
        let forks = self.save(Instruction::SaveForks);
        body(self)?;
        self.emit(Instruction::DropForks(forks));
        Ok(())
    }

    /// Returns the jump that is taken if `test` fails.
    fn test(&mut self, test: &'a Node) -> Result<Address, RegexError> {
        let failure = self.here() + 1;
        self.atomic(|compiler| {
            compiler.emit(Instruction::Fork(0));
            compiler.node(test)
        })?;
        Ok(failure)
    }

    fn choice(&mut self, parts: &'a [Node], each: fn(&mut Self, &'a Node) -> Compiled) -> Compiled {
        let Some((last, others)) = parts.split_last() else {
            return Ok(());
        };
        let mut ends = Vec::new();
        for part in others {
            let next = self.emit(Instruction::Fork(0));
            each(self, part)?;
            ends.push(self.emit(Instruction::Jump(0)));
            self.land(&[next]);
        }
        each(self, last)?;
        self.land(&ends);
        Ok(())
    }

    /// Matches `body` so that it ends here, from the nearest start that serves.
    fn behind(&mut self, body: &'a Node) -> Compiled {
        let (place, (least, most)) = (
            self.save(Instruction::SavePlace),
            body.width(self.program.utf8),
        );
        self.emit(Instruction::Back(least));
        if most != Some(least) {
            let start = self.emit(Instruction::Jump(self.here() + 2));
            self.emit(Instruction::Back(1));
            self.emit(Instruction::Fork(start + 1));
        }
        self.node(body)?;
        self.emit(Instruction::ExpectPlace(place));
        Ok(())
    }

    fn repeat(&mut self, least: u32, most: Option<u32>, greedy: bool, body: &'a Node) -> Compiled {
        // An endless repetition's last needed round is the first of its loop.
        let mut entry = None;
        (0..least.saturating_sub(most.is_none().into())).try_for_each(|_| self.node(body))?;
        if most.is_none() && least > 0 {
            entry = Some(self.emit(Instruction::Jump(0)));
        }
        let (start, mut exits) = (self.here(), Vec::new());
        for _ in 0..most.map_or(1, |most| most - least) {
            if greedy {
                exits.push(self.emit(Instruction::Fork(0)));
            } else {
                self.emit(Instruction::Fork(self.here() + 2));
                exits.push(self.emit(Instruction::Jump(0)));
            }
            self.land(entry.as_slice());
            // A round that matches nothing is the last.
            let may_stall = most.is_none() && body.width(false).0 == 0;
            let place = may_stall.then(|| self.save(Instruction::SavePlace));
            self.node(body)?;
            exits.extend(place.map(|place| self.emit(Instruction::JumpAtPlace(place, 0))));
        }
        if most.is_none() {
            self.emit(Instruction::Jump(start));
        }
        self.land(&exits);
        Ok(())
    }
}
