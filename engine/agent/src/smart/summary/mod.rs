//! Turns a command's two streams into a verdict, its failures, and a folded log, in bounded memory.
//!
//! `lines` cleans the bytes, `scanner` cuts out blocks by the rules in `formats`, `findings` counts them, `shapes`
//! finds odd lines, `selection` chooses what to show, and `printing` writes it.

mod findings;
mod formats;
mod lines;
mod printing;
mod python;
mod rules;
mod scanner;
mod selection;
mod shapes;

use super::Store;
use crate::output::{Captured, LogFolder, STREAM_NAMES, Spool, Stream};
use findings::Findings;
use lines::{Line, Splitter};
use rules::{Matcher, Role};
use scanner::Scanner;
use selection::{Item, Selection};
use tellin_text::regex::Regex;

/// Output of up to this many lines in all is shown as it is.
const SHORT: usize = 80;
const START_LINES: usize = 2;
const END_LINES: usize = 6;
/// The most bytes for each end of a stream, apart from its very last line.
const END_BYTES: usize = 400;
const MOST_LIFTED_BYTES: usize = 8 << 20;

/// What to print on standard output, and on standard error.
pub type Summary = [Captured; 2];

/// All that is kept of one stream.
struct Side {
    spool: Spool,
    size: u64,
    splitter: Splitter,
    scanner: Scanner,
    start: Vec<Line>,
    end: Vec<Line>,
    /// Once a fold or a preview has needed it: the raw log's path, and its ID.
    saved: Option<tellin_os::Result<(Vec<u8>, Option<String>)>>,
}

/// The lines that the user's patterns match.
#[derive(Default)]
struct Lifted {
    patterns: Vec<Regex>,
    lines: Vec<(usize, Line)>,
    bytes: usize,
    dropped: u64,
}

pub struct Summariser {
    /// What begins the commands that give lines back.
    program: String,
    store: Option<Store>,
    sides: [Side; 2],
    matcher: Matcher,
    findings: Findings,
    lifted: Lifted,
}

impl Lifted {
    fn consider(&mut self, stream: usize, line: &Line) {
        if !self
            .patterns
            .iter()
            .any(|pattern| pattern.is_match(&line.text))
        {
            return;
        }
        self.bytes += line.size() + 100;
        if self.bytes > MOST_LIFTED_BYTES {
            self.dropped += 1
        } else {
            self.lines.push((stream, line.clone()))
        }
    }
}

fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Summariser {
    /// Without a `store`, folds name the raw log. Lines that match one of `patterns` are lifted above the folds.
    pub fn new(folder: &LogFolder, store: Option<Store>, patterns: Vec<Regex>) -> Self {
        let side = |stream: usize| Side {
            spool: Spool::new(folder.clone(), STREAM_NAMES[stream]),
            size: 0,
            splitter: Splitter::default(),
            scanner: Scanner::new(stream),
            start: Vec::new(),
            end: Vec::new(),
            saved: None,
        };
        let (matcher, findings, lifted) = (
            Matcher::default(),
            Findings::default(),
            Lifted {
                patterns,
                ..Lifted::default()
            },
        );
        Self {
            program: folder.name().into(),
            store,
            sides: [0, 1].map(side),
            matcher,
            findings,
            lifted,
        }
    }

    pub(super) fn naming(self, program: &str) -> Self {
        Self {
            program: program.into(),
            ..self
        }
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        let side = &mut self.sides[stream as usize];
        side.spool.push(bytes);
        side.size += bytes.len() as u64;
        let mut splitter = std::mem::take(&mut side.splitter);
        splitter.push(bytes, |line| self.take_line(stream as usize, line));
        self.sides[stream as usize].splitter = splitter;
    }

    fn take_line(&mut self, stream: usize, line: Line) {
        let side = &mut self.sides[stream];
        if side.start.len() < SHORT {
            side.start.push(line.clone());
        }
        self.lifted.consider(stream, &line);
        side.scanner
            .push(line, &mut self.matcher, &mut self.findings);
    }

    /// `remark` says how the run was cut short, if it was.
    pub fn finish(self, status: i32, remark: Option<&str>) -> Summary {
        self.finish_checked(status, remark).0
    }

    /// Also says whether the patterns could be tried on every line.
    pub(super) fn finish_checked(
        mut self,
        status: i32,
        remark: Option<&str>,
    ) -> (Summary, Result<(), String>) {
        for stream in 0..2 {
            if let Some(line) = self.sides[stream].splitter.finish() {
                self.take_line(stream, line);
            }
            let side = &mut self.sides[stream];
            side.end = side
                .scanner
                .finish(END_LINES, &mut self.matcher, &mut self.findings);
        }
        let verdict = self.verdict(status, remark);
        let is_short = self
            .sides
            .iter()
            .map(|side| side.splitter.count)
            .sum::<u64>()
            <= SHORT as u64;
        let raw = self
            .sides
            .each_ref()
            .map(|side| side.spool.whole().map(Vec::from));
        let mut texts = if is_short {
            [0, 1].map(|stream| self.whole(stream))
        } else {
            [self.folded(status != 0), Vec::new()]
        };
        // A summary that saves nothing is worse than the log itself.
        let is_longer = texts.iter().map(|text| text.len() as u64).sum::<u64>()
            > self.sides[0].size + self.sides[1].size;
        if let (true, [Some(stdout), Some(stderr)]) = (is_longer, raw) {
            texts = [stdout, stderr].map(|raw| lines::cleaned(&raw));
            self.sides.iter_mut().for_each(|side| side.saved = None);
        }
        texts[0].splice(..0, verdict.bytes());
        let mut saved = self.sides.map(|side| side.saved).into_iter();
        let summary = texts.map(|text| {
            let saved = saved.next().flatten();
            Captured {
                text,
                truncated: saved.is_some(),
                log: saved.and_then(Result::ok).map(|(path, _)| path),
            }
        });
        (
            summary,
            self.lifted.patterns.iter().try_for_each(Regex::check),
        )
    }

    fn verdict(&self, status: i32, remark: Option<&str>) -> String {
        let (errors, warnings) = (
            self.findings.errors(status != 0),
            self.findings.count(Role::Warning),
        );
        let mut verdict = format!(
            "{} — exit {status}",
            if status == 0 { "ok" } else { "FAILED" }
        );
        if status != 0 || errors + warnings > 0 {
            verdict += &format!(
                ": {}, {}",
                plural(errors, "error"),
                plural(warnings, "warning")
            );
        }
        verdict
            + &remark
                .map(|remark| format!(" ({remark})"))
                .unwrap_or_default()
            + "\n"
    }

    /// Cuts the two ends of a stream back to what is short and not already shown, and marks them as shown.
    fn settle_ends(&mut self, stream: usize, selection: &mut Selection) {
        let side = &mut self.sides[stream];
        let kept = |lines: &mut dyn Iterator<Item = &Line>, mut room: usize| {
            let mut fits = |line: &Line| {
                room.checked_sub(line.size())
                    .inspect(|&left| room = left)
                    .is_some()
            };
            lines
                .take_while(|line| !selection.shown.contains(&(stream, line.number)) && fits(line))
                .count()
        };
        let last = side.end.last().map_or(0, Line::size);
        side.end.drain(
            ..side.end.len()
                - kept(
                    &mut side
                        .end
                        .iter()
                        .rev()
                        .take_while(|line| line.number > selection.reach[stream]),
                    END_BYTES + last,
                ),
        );
        let end_starts = side.end.first().map_or(u64::MAX, |line| line.number);
        // A fold of a few short lines would be longer than they are.
        let most = if side.splitter.count <= (END_LINES + 2 * START_LINES) as u64 {
            SHORT
        } else {
            START_LINES
        };
        side.start.truncate(kept(
            &mut side
                .start
                .iter()
                .take(most)
                .take_while(|line| line.number < end_starts),
            END_BYTES,
        ));
        selection.shown.extend(
            side.start
                .iter()
                .chain(&side.end)
                .map(|line| (stream, line.number)),
        );
    }

    fn select(&mut self, failed: bool) -> Vec<Item> {
        let usual_ends = self.sides.each_ref().map(|side| {
            // Of the lines that the log is full of, one at its end is enough.
            side.end
                .iter()
                .rposition(|line| side.scanner.shapes.is_usual(&line.text) && !line.text.is_empty())
        });
        let mut odd = Vec::new();
        for (stream, side) in self.sides.iter_mut().enumerate() {
            side.end.drain(..usual_ends[stream].unwrap_or(0));
            odd.extend(
                std::mem::take(&mut side.scanner.shapes)
                    .into_odd_lines()
                    .into_iter()
                    .map(|line| (stream, line)),
            );
        }
        let mut selection = Selection::default();
        selection.add_failures(&self.findings, failed);
        let is_at_end = |(stream, line): &(usize, Line)| {
            self.sides[*stream]
                .end
                .first()
                .is_some_and(|end| end.number <= line.number)
        };
        let is_in_report = |(stream, line): &(usize, Line)| line.number <= selection.reach[*stream];
        odd.retain(|line| is_in_report(line) || !is_at_end(line));
        let is_unexplained = failed && !self.findings.are_sure();
        if failed {
            selection.add_odd_lines(
                &odd,
                if is_unexplained { 4 << 10 } else { 600 },
                (!is_unexplained).then_some(3),
            );
        }
        selection.sort_from(0);
        selection.add_warnings(&self.findings);
        self.lifted
            .lines
            .iter()
            .for_each(|(stream, line)| selection.add_line(*stream, line));
        if self.lifted.dropped > 0 {
            selection.items.push(Item::Remark(format!(
                "{} more lines match, in the folded lines",
                self.lifted.dropped
            )));
        }
        (0..2).for_each(|stream| self.settle_ends(stream, &mut selection));
        let conclusions = selection.items.len();
        selection.add_conclusions(&self.findings);
        if !failed {
            selection.add_odd_lines(&odd, 800, None);
        }
        selection.sort_from(conclusions);
        selection.items
    }
}
