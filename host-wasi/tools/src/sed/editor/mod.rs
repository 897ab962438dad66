//! Runs a script on lines.

mod actions;
mod addresses;
mod idle;
mod input;
mod output;
mod sweep;

use super::script::{Action, Address, Script};
use crate::support::prelude::*;
use addresses::Range;
use idle::Triggers;
use input::open_to_read;
use output::{Appended, OutputFile};
use std::rc::Rc;
use tellin_os::SeekFrom;
use tellin_text::bytes::append;
use tellin_text::regex::{Captures, Regex};

/// How many bytes of branching work pass between yields.
const FUEL: usize = 1 << 16;

/// The pattern space or the hold space.
#[derive(Default)]
struct Space {
    text: Vec<u8>,
    /// Whether its line lacked a newline, and so is printed without one.
    unfinished: bool,
}

impl Space {
    fn copy(&mut self, other: &Self) {
        self.text.clear();
        append(&mut self.text, &other.text);
        self.unfinished = other.unfinished;
    }
}

enum CycleEnd {
    Print,
    Silent,
    /// Start again without reading.
    Again,
    Quit,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub quiet: bool,
    pub delimiter: u8,
    pub line_length: u64,
    pub unbuffered: bool,
    /// Whether `N` prints the pattern space when there is no next line.
    pub keeps_last_line: bool,
}

pub struct Editor<'a> {
    pub cx: &'a mut Context,
    script: &'a Script,
    settings: Settings,
    reader: Option<Reader>,
    /// The files still to open.
    waiting: &'a [&'a [u8]],
    name: &'a [u8],
    line: u64,
    pattern: Space,
    hold: Space,
    spare: Vec<u8>,
    captures: Captures,
    last_regex: Option<&'a Rc<Regex>>,
    ranges: Vec<Range>,
    appended: Vec<Appended<'a>>,
    replaced: bool,
    /// Whether the last output lacked its newline.
    owes_newline: bool,
    inputs: Vec<Option<Reader>>,
    outputs: Vec<OutputFile>,
    work: usize,
    triggers: Option<Triggers>,
    steps: Vec<sweep::Step<'a>>,
}

impl<'a> Editor<'a> {
    pub async fn new(cx: &'a mut Context, script: &'a Script, settings: Settings) -> Outcome<Self> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for name in &script.inputs {
            inputs.push(open_to_read(cx, name).await.ok());
        }
        for name in &script.outputs {
            outputs.push(OutputFile::open(cx, name, settings.unbuffered).await?);
        }
        Ok(Self {
            cx,
            script,
            settings,
            reader: None,
            waiting: &[],
            name: b"-",
            line: 0,
            pattern: Space::default(),
            hold: Space::default(),
            spare: Vec::new(),
            captures: Captures::default(),
            last_regex: None,
            ranges: Vec::new(),
            appended: Vec::new(),
            replaced: false,
            owes_newline: false,
            inputs,
            outputs,
            work: 0,
            triggers: Triggers::of(script).filter(|_| settings.delimiter == b'\n'),
            steps: sweep::steps(script, settings),
        })
    }

    /// Treats `files` as one input. Returns false if the script quit.
    pub async fn edit(&mut self, files: &'a [&'a [u8]]) -> Outcome<bool> {
        let commands = &self.script.commands;
        (self.waiting, self.reader, self.line) = (files, None, 0);
        self.hold.text.clear();
        self.ranges.clear();
        // Each input has the files of `R` from their start, if they can be read again.
        self.inputs
            .iter_mut()
            .flatten()
            .for_each(|reader| _ = reader.seek(SeekFrom::Start(0)));
        for command in commands {
            let from_start = matches!(command.first, Some(Address::Line(0)));
            self.ranges.push(if from_start {
                Range::Active(u64::MAX)
            } else {
                Range::Waiting
            });
            if let (true, None, Action::ReadFile(name)) =
                (from_start, &command.last, &command.action)
            {
                self.copy_file(name).await?;
            }
        }
        let mut ending = CycleEnd::Silent;
        loop {
            if !matches!(ending, CycleEnd::Again) {
                self.pattern.text.clear();
                self.replaced = false;
                self.pass_idle_lines();
                if !self.steps.is_empty() {
                    let busy_lines = self
                        .triggers
                        .as_mut()
                        .map_or(usize::MAX, Triggers::take_pause);
                    self.sweep(busy_lines);
                }
                if !self.take_line() && !self.read_line().await? {
                    return Ok(true);
                }
            }
            let mut next = 0;
            ending = loop {
                self.work += 16 + self.pattern.text.len() / 16;
                if self.work > FUEL {
                    self.work = 0;
                    self.flush().await?;
                    self.cx.os.yield_now().await;
                }
                let (index, Some(command)) = (next, commands.get(next)) else {
                    break CycleEnd::Print;
                };
                next += 1;
                let is_dollar = |address| matches!(address, &Some(Address::Last));
                let is_last = (is_dollar(&command.first) || is_dollar(&command.last))
                    && !self.has_buffered()
                    && self.at_end().await?;
                let selected = match (&command.first, &command.last) {
                    (None, _) => true,
                    (Some(first), None) => self.matches(first, is_last)?,
                    (Some(first), Some(last)) => self.in_range(index, first, last, is_last)?,
                };
                let ending = match &command.action {
                    Action::Block(end) if selected == command.negated => {
                        next = *end;
                        continue;
                    }
                    _ if selected == command.negated => continue,
                    Action::Branch(condition, target) => {
                        if condition
                            .is_none_or(|wanted| wanted == std::mem::take(&mut self.replaced))
                        {
                            next = *target;
                        }
                        continue;
                    }
                    Action::Substitute(s)
                        if !self.substitute(s)? || !(s.print || s.execute || s.write.is_some()) =>
                    {
                        continue;
                    }
                    Action::Block(_) => continue,
                    Action::Plain(letter) if !matches!(letter, b'n' | b'N') => self.plain(*letter),
                    _ => self.perform(index, command).await?,
                };
                if let Some(ending) = ending {
                    break ending;
                }
            };
            match ending {
                CycleEnd::Print if !self.settings.quiet => self.print(self.pattern.text.len()),
                CycleEnd::Quit => {
                    self.reader
                        .iter_mut()
                        .for_each(|reader| reader.give_back(0));
                    return Ok(false);
                }
                _ => {}
            }
            if !self.appended.is_empty() {
                self.print_appended().await?;
            }
        }
    }

    /// Forgets what the last output lacked, as it is about to change.
    pub fn start_output(&mut self) {
        self.owes_newline = false;
    }
}
