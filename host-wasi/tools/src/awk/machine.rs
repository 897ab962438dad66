//! Runs instructions. It never blocks: it stops, and says what it needs.

use super::code::{Builtin, Op, Phase, Place, Program, slot};
use super::random::Sequence;
use super::record::{Record, RecordRule};
use super::sorting::{KeyLoop, Sort};
use super::streams::{Need, Streams};
use super::tree::{Arithmetic, Comparison, Dialect};
use super::value::{Map, Numerals, Text, Value, as_integer};
use super::variables::field_number;
use crate::support::prelude::*;
use jiff::tz::TimeZone;
use std::cmp::Ordering;
use std::rc::Rc;
use tellin_text::bytes::{append, compare};
use tellin_text::regex::{Captures, Regex};

const MAX_CALL_DEPTH: usize = 200_000;
/// How many jumps and calls pass between yields.
const FUEL: u32 = 4096;

/// An error is fatal.
pub type Run<T = ()> = Result<T, String>;

struct Frame {
    resume: usize,
    base: usize,
    loops: usize,
}

pub struct Machine<'a> {
    pub cx: &'a mut Context,
    pub program: &'a Program,
    /// What messages call the program.
    pub source: String,
    pub next: usize,
    pub stack: Vec<Value>,
    /// Where the current function's variables start on the stack.
    pub base: usize,
    frames: Vec<Frame>,
    /// The keys that each running `for (k in a)` has left.
    loops: Vec<KeyLoop>,
    pub globals: Vec<Value>,
    pub record: Record,
    pub record_rule: RecordRule,
    pub streams: Streams,
    pub patterns: Vec<Rc<Regex>>,
    pub computed_patterns: Map<Text, Rc<Regex>>,
    pub captures: Captures,
    pub scratch: Vec<u8>,
    pub seed: f64,
    /// Made from the seed when it is first needed.
    pub random: Option<Box<Sequence>>,
    /// For each watched expression: its last text that was used as a number, and `NR` at the time.
    noted: Map<u32, (Text, f64)>,
    /// The value of `TZ` that it was read for, and the zone.
    pub zone: Option<(Option<Text>, TimeZone)>,
    pub sorts: Vec<Sort>,
    phase: Phase,
}

#[inline(always)]
pub fn calculate(operator: Arithmetic, left: f64, right: f64) -> Run<f64> {
    Ok(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide if right == 0.0 => return Err("division by zero attempted".into()),
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => match (as_integer(left), as_integer(right)) {
            (_, Some(0)) => return Err("division by zero attempted in `%'".into()),
            (Some(left @ 0..=0xffff_ffff), Some(right @ 1..=0xffff_ffff)) => {
                (left as u32 % right as u32).into()
            }
            (Some(left @ 0..), Some(right)) => (left % right) as f64,
            _ => left % right,
        },
        // gawk multiplies if it can, which rounds otherwise.
        Arithmetic::Power if f64::from(right as i32) == right => left.powi(right as i32),
        Arithmetic::Power => pxfm::f_pow(left, right),
    })
}

impl<'a> Machine<'a> {
    pub fn new(cx: &'a mut Context, program: &'a Program, source: String) -> Self {
        Self {
            record: Record::new(
                cx.utf8,
                if program.dialect == Dialect::Posix {
                    Numerals::C
                } else {
                    Numerals::Decimal
                },
            ),
            cx,
            program,
            source,
            next: 0,
            stack: Vec::new(),
            base: 0,
            frames: Vec::new(),
            loops: Vec::new(),
            globals: vec![Value::Unset; program.globals.len()],
            record_rule: RecordRule::Byte(b'\n'),
            streams: Streams::default(),
            patterns: Vec::new(),
            computed_patterns: Map::default(),
            captures: Captures::default(),
            scratch: Vec::new(),
            seed: 1.0,
            random: None,
            noted: Map::default(),
            zone: None,
            sorts: Vec::new(),
            phase: Phase::Begin,
        }
    }

    /// Where the program is, for a message.
    pub fn location(&self) -> String {
        let line = self.program.lines[self.next.saturating_sub(1)];
        match self.global_text(slot::FNR) {
            number if *number == *b"0" => format!("{}:{line}:", self.source),
            number => {
                let name = self.global_text(slot::FILENAME);
                format!(
                    "{}:{line}: (FILENAME={} FNR={})",
                    self.source,
                    show(&name),
                    show(&number)
                )
            }
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    /// Pops values that are not needed. Most own nothing, and need no call to be dropped.
    #[inline(always)]
    pub fn discard(&mut self, count: usize) {
        for _ in 0..count {
            match self.stack.last() {
                Some(
                    Value::Number(_)
                    | Value::Text(Text::Inline(..))
                    | Value::Input(Text::Inline(..)),
                ) => std::mem::forget(self.stack.pop()),
                _ => self.stack.truncate(self.stack.len().saturating_sub(1)),
            }
        }
    }

    #[inline(always)]
    fn pop_number(&mut self) -> f64 {
        let top = self.stack.last();
        let number = top.map_or(0.0, |top| top.number(self.record.numerals));
        self.discard(1);
        number
    }

    #[inline(always)]
    fn pop_truth(&mut self) -> bool {
        let truth = match self.stack.last() {
            Some(Value::Number(number)) => *number != 0.0,
            top => top.is_some_and(|top| top.is_true(self.record.numerals)),
        };
        self.discard(1);
        truth
    }

    #[inline]
    pub fn text(&self, value: &Value) -> Text {
        value.to_text(&self.record.format)
    }

    pub fn pop_text(&mut self) -> Text {
        let value = self.pop();
        self.text(&value)
    }

    /// Replaces the top of the stack with its sum, product or the like with `right`.
    #[inline(always)]
    fn calculate_top(&mut self, operator: Arithmetic, right: f64) -> Run {
        match self.stack.last_mut() {
            Some(Value::Number(left)) => *left = calculate(operator, *left, right)?,
            Some(left) => {
                *left = Value::Number(calculate(
                    operator,
                    left.number(self.record.numerals),
                    right,
                )?)
            }
            None => {}
        }
        Ok(())
    }

    fn order(&self, left: &Value, right: &Value) -> Option<Ordering> {
        let number =
            |value: &Value, other: &Value| value.numeric_beside(other, self.record.numerals);
        match number(right, left).and_then(|second| Some((number(left, right)?, second))) {
            Some((left, right)) => left.partial_cmp(&right),
            None => Some(self.compare_texts(left, right)),
        }
    }

    #[inline(always)]
    fn compare(&mut self, comparison: Comparison) -> bool {
        let start = self.stack.len() - 2;
        let order = match (&self.stack[start], &self.stack[start + 1]) {
            (Value::Number(left), Value::Number(right)) => left.partial_cmp(right),
            (left, right) => self.order(left, right),
        };
        self.discard(2);
        order.map_or(
            comparison == Comparison::Unequal,
            |order| match comparison {
                Comparison::Less => order.is_lt(),
                Comparison::AtMost => order.is_le(),
                Comparison::Equal => order.is_eq(),
                Comparison::Unequal => order.is_ne(),
                Comparison::AtLeast => order.is_ge(),
                Comparison::Greater => order.is_gt(),
            },
        )
    }

    fn compare_texts(&self, left: &Value, right: &Value) -> Ordering {
        compare(
            &self.folded(self.text(left)),
            &self.folded(self.text(right)),
        )
    }

    /// Joins the top `count` values into `scratch`, and pops them.
    fn join(&mut self, count: u32, separator: &[u8]) {
        self.scratch.clear();
        let start = self.stack.len() - count as usize;
        for (index, value) in self.stack[start..].iter().enumerate() {
            if index > 0 && !separator.is_empty() {
                append(&mut self.scratch, separator);
            }
            value.push_to(&self.record.format, &mut self.scratch);
        }
        self.stack.truncate(start);
    }

    fn append(&mut self, place: Place, count: u32) -> Run {
        self.join(count - 1, b"");
        let mut text = self.pop_text();
        // With the variable emptied, the text is no longer shared and grows in place.
        self.store(place, Value::Unset)?;
        text.append(&self.scratch);
        self.store(place, Value::Text(text))
    }

    /// The text on top of the stack if it came from the input, and `NR`.
    fn input_on_top(&self) -> Option<(Text, f64)> {
        let Value::Input(text) = self.stack.last()? else {
            return None;
        };
        Some((
            text.clone(),
            self.globals[slot::NR as usize].number(self.record.numerals),
        ))
    }

    fn unwind(&mut self, to: u32) {
        (self.next, self.base) = (to as usize, 0);
        self.stack.clear();
        self.frames.clear();
        self.loops.clear();
        self.sorts.clear();
    }

    pub fn call(&mut self, function: u32, given: u32) -> Run {
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(format!("functions nested more than {MAX_CALL_DEPTH} deep"));
        }
        let (start, parameters) = self.program.functions[function as usize];
        self.frames.push(Frame {
            resume: self.next,
            base: self.base,
            loops: self.loops.len(),
        });
        (self.next, self.base) = (start as usize, self.stack.len() - given as usize);
        self.stack
            .resize(self.base + parameters as usize, Value::Unset);
        Ok(())
    }

    pub fn function_named(&self, name: &[u8]) -> Run<u32> {
        let found = str::from_utf8(name)
            .ok()
            .and_then(|name| self.program.functions.get_index_of(name));
        found
            .map(|index| index as u32)
            .ok_or_else(|| format!("function `{}' not defined", show(name)))
    }

    /// How many calls are running.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    pub fn run(&mut self) -> Run<Need> {
        let (ops, mut fuel) = (&self.program.ops[..], FUEL);
        macro_rules! jump {
            ($to:expr) => {{
                self.next = $to as usize;
                fuel -= 1;
                if fuel == 0 {
                    return Ok(Need::Yield);
                }
            }};
        }
        // Work on long strings counts as many jumps.
        macro_rules! spend {
            ($bytes:expr) => {
                fuel = fuel.saturating_sub(($bytes / 64) as u32).max(1)
            };
        }
        macro_rules! push {
            ($value:expr) => {{
                let value = $value;
                self.stack.push(value);
            }};
        }
        macro_rules! attend {
            ($need:expr) => {
                if let Some(need) = $need {
                    return Ok(need);
                }
            };
        }
        loop {
            self.next += 1;
            match ops[self.next - 1] {
                Op::Number(value) => push!(Value::Number(value)),
                Op::Constant(index) => push!(self.program.constants[index as usize].clone()),
                Op::Load(place) if let Some(&mut number) = self.held_number(place) => {
                    push!(Value::Number(number))
                }
                Op::Load(Place::Special(slot::NF)) => push!(Value::count(self.record.count())),
                Op::Load(Place::Field) => {
                    let number = field_number(self.pop_number(), false)?;
                    push!(self.record.field(number));
                }
                Op::Load(place) => match self.load(place)? {
                    Value::Array(_) => return Err(self.misused_array(place)),
                    unset @ (Value::Unset | Value::Alias(_)) => push!(self.settle(place, unset)?),
                    value => self.stack.push(value),
                },
                Op::LoadAny(place) => push!(self.load_any(place)?),
                Op::LoadArgument(place) => push!(self.load_argument(place)?),
                Op::LoadArray(Place::Global(index))
                    if let Value::Array(array) = &self.globals[index as usize] =>
                {
                    push!(Value::Array(array.clone()))
                }
                Op::LoadArray(place) => push!(Value::Array(self.load_array(place)?)),
                Op::LoadField(number) => push!(self.record.field(number as usize)),
                Op::LoadFieldNumber(number) => {
                    push!(Value::Number(self.record.field_number(number as usize)))
                }
                Op::Store { place, keep } => {
                    let value = self.pop();
                    let kept = keep.then(|| value.clone());
                    self.store(place, value)?;
                    if let Some(value) = kept {
                        self.stack.push(value);
                    }
                }
                Op::Update {
                    place,
                    operator,
                    keep,
                } => {
                    let operand = self.pop_number();
                    let (_, new) = self.update(place, operator, operand)?;
                    if keep {
                        push!(Value::Number(new));
                    }
                }
                Op::Step {
                    place,
                    by,
                    keep: false,
                } if let Some(number) = self.held_number(place) => *number += f64::from(by),
                Op::Step { place, by, keep } => {
                    let (old, _) = self.update(place, Arithmetic::Add, by.into())?;
                    if keep {
                        push!(Value::Number(old));
                    }
                }
                Op::Append(place, count) => {
                    self.append(place, count)?;
                    spend!(self.scratch.len());
                }
                Op::NoteNumber(watch) => {
                    if let Some(input) = self.input_on_top() {
                        self.noted.insert(watch, input);
                    }
                }
                Op::TextIfNoted(watch) => {
                    if self
                        .noted
                        .get(&watch)
                        .is_some_and(|noted| self.input_on_top().as_ref() == Some(noted))
                    {
                        push!(Value::Text(self.pop_text()));
                    }
                }
                Op::Create(place) => self.create(place)?,
                Op::Pop => self.discard(1),
                Op::PopUnder(count) => {
                    let top = self.stack.len() - 1;
                    self.stack.drain(top - count as usize..top);
                }
                Op::Copy => push!(self.stack.last().cloned().unwrap_or_default()),
                Op::Lift(count) => {
                    let top = self.stack.len() - 1;
                    (top - count as usize..top).for_each(|at| self.stack.swap(at, at + 1));
                }
                Op::Arithmetic(operator) => {
                    let right = self.pop_number();
                    self.calculate_top(operator, right)?;
                }
                Op::ArithmeticWith(operator, right) => self.calculate_top(operator, right)?,
                Op::Compare(comparison) => push!(Value::flag(self.compare(comparison))),
                Op::Not => push!(Value::flag(!self.pop_truth())),
                Op::Concat(count) => {
                    self.join(count, b"");
                    spend!(self.scratch.len());
                    push!(Value::text(&self.scratch));
                }
                Op::Subscript(count) => {
                    self.join(count, &self.global_text(slot::SUBSEP));
                    push!(Value::text(&self.scratch));
                }
                Op::Matches => {
                    let pattern = self.pop();
                    push!(Value::flag(
                        self.regex(&pattern)?.is_match(&self.pop_text())
                    ));
                }
                Op::RecordMatches(index) => {
                    push!(Value::flag(
                        self.patterns[index as usize].is_match(self.record.text())
                    ))
                }
                Op::In => {
                    let (array, subscript) = (self.pop_array(), self.pop());
                    let key = self.key_in(&array, &subscript);
                    push!(Value::flag(array.borrow().0.contains_key(&key)));
                }
                Op::Delete => {
                    let (array, key) = self.pop_element();
                    array.borrow_mut().0.swap_remove(&key);
                }
                Op::Clear => self.pop_array().borrow_mut().0.clear(),
                Op::Jump(to) => jump!(to),
                Op::JumpIf(wanted, to) => {
                    if self.pop_truth() == wanted {
                        jump!(to);
                    }
                }
                Op::CompareJump(comparison, wanted, to) => {
                    if self.compare(comparison) == wanted {
                        jump!(to);
                    }
                }
                Op::StartKeys => match self.loop_keys()? {
                    Some(keys) => {
                        spend!(64 * keys.remaining());
                        self.loops.push(keys);
                    }
                    None => jump!(self.next),
                },
                Op::NextKey(done) => match self.loops.last_mut().and_then(Iterator::next) {
                    Some(key) => push!(key),
                    None => jump!(done),
                },
                Op::EndKeys => drop(self.loops.pop()),
                Op::Call { function, given } => {
                    self.call(function, given)?;
                    jump!(self.next);
                }
                Op::CallNamed(given) => {
                    let name = self.pop_text();
                    self.call(self.function_named(&name)?, given)?;
                    jump!(self.next);
                }
                Op::Return => {
                    let result = self.pop();
                    self.stack.truncate(self.base);
                    self.stack.push(result);
                    if let Some(frame) = self.frames.pop() {
                        (self.next, self.base) = (frame.resume, frame.base);
                        self.loops.truncate(frame.loops);
                    }
                }
                Op::Builtin(builtin @ (Builtin::Asort | Builtin::Asorti), count) => {
                    self.sort(builtin, count as usize)?;
                    spend!(
                        64 * self
                            .stack
                            .last()
                            .map_or(0, |count| count.number(self.record.numerals) as usize)
                            .min(FUEL as usize)
                    );
                    jump!(self.next);
                }
                Op::Builtin(Builtin::Strftime | Builtin::Mktime, _) if !self.has_zone()? => {
                    return Ok(self.retry(Need::Zone));
                }
                Op::Builtin(Builtin::System, _) => return Ok(Need::System(self.pop_text())),
                Op::Builtin(Builtin::Close, _) => return Ok(Need::Close(self.pop_text())),
                Op::Builtin(Builtin::Fflush, count) => {
                    return Ok(Need::Flush((count > 0).then(|| self.pop_text())));
                }
                Op::Builtin(builtin, count) => {
                    let mut stack = std::mem::take(&mut self.stack);
                    let start = stack.len() - count as usize;
                    let result = self.builtin(builtin, &stack[start..])?;
                    spend!(
                        stack[start..]
                            .iter()
                            .chain([&result])
                            .map(Value::size)
                            .sum::<usize>()
                    );
                    stack.truncate(start);
                    stack.push(result);
                    self.stack = stack;
                }
                Op::Substitute { place, all } => {
                    push!(self.substitute(place, all)?);
                    spend!(self.scratch.len());
                }
                Op::Print {
                    formatted,
                    count,
                    to,
                } => attend!(self.print(formatted, count as usize, to)?),
                Op::Getline(from) => attend!(self.getline(from)),
                Op::HasInput => push!(Value::flag(self.streams.main.is_some())),
                Op::OpenInput(none_left) => match self.streams.main {
                    Some(_) => {}
                    None if self.streams.unreadable.is_some() => {}
                    None if self.streams.exhausted => jump!(none_left),
                    None => return Ok(self.retry(Need::NextFile)),
                },
                Op::ReadRecord(at_end) => match self.read_record() {
                    Ok(true) => {}
                    Ok(false) => jump!(at_end),
                    Err(need) => return Ok(self.retry(need)),
                },
                Op::CloseInput => return Ok(Need::CloseFile),
                Op::Unwind(_) if self.phase != Phase::Records => {
                    return Err("`next' cannot be called from a BEGIN or END rule".into());
                }
                Op::Unwind(to) => {
                    self.unwind(to);
                    jump!(to);
                }
                Op::Exit(end_rules) if self.phase != Phase::End => self.unwind(end_rules),
                Op::SetStatus => {
                    self.cx.status = self.pop().number(self.record.numerals) as i32 & 0xff
                }
                Op::Enter(phase) => self.phase = phase,
                Op::Refuse => return Err(show(&self.pop_text())),
                Op::Exit(_) | Op::Halt => return Ok(Need::Finish),
            }
        }
    }

    /// Has the current instruction run again once `need` is met.
    pub fn retry(&mut self, need: Need) -> Need {
        self.next -= 1;
        need
    }
}
