//! Moves a window along one stream, and cuts out of it the blocks that the rules describe.

use super::findings::{Finding, Findings};
use super::formats::{CAPTION, CONTINUATION, FILLER, FOREIGN, RULES};
use super::lines::Line;
use super::rules::{Extent, Lead, Matcher, Role};
use super::shapes::Shapes;

/// The most lines that a block can have after its first, and before it.
const AHEAD: usize = 800;
const BEHIND: usize = 80;
/// How many lines a pattern can see.
const SIGHT: usize = 8;
const LONGEST_UNFAMILIAR: usize = 24;
const MOST_NOTES: usize = 4;

/// Lines, and their text in one piece so that patterns can look ahead.
#[derive(Default)]
struct Window {
    lines: Vec<Line>,
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Window {
    fn view(&self, index: usize) -> &[u8] {
        &self.text[self.starts[index]
            ..self
                .starts
                .get(index + SIGHT)
                .copied()
                .unwrap_or(self.text.len())]
    }

    /// `None` for a blank line.
    fn indent(&self, index: usize) -> Option<usize> {
        let text = &self.lines[index].text;
        let count = text.iter().position(|byte| !byte.is_ascii_whitespace())?;
        Some(
            text[..count]
                .iter()
                .map(|&byte| if byte == b'\t' { 8 } else { 1 })
                .sum(),
        )
    }

    fn forget(&mut self, count: usize) {
        let bytes = self.starts[count];
        self.lines.drain(..count);
        self.text.drain(..bytes);
        self.starts.drain(..count);
        self.starts.iter_mut().for_each(|start| *start -= bytes);
    }
}

#[derive(Default)]
pub struct Scanner {
    stream: usize,
    pub shapes: Shapes,
    window: Window,
    next: usize,
    /// How many lines of context come just before the next.
    context: usize,
    heading: Option<Line>,
}

impl Scanner {
    pub fn new(stream: usize) -> Self {
        Self {
            stream,
            ..Self::default()
        }
    }

    pub fn push(&mut self, line: Line, matcher: &mut Matcher, findings: &mut Findings) {
        self.window.starts.push(self.window.text.len());
        self.window.text.extend_from_slice(&line.text);
        self.window.text.push(b'\n');
        self.window.lines.push(line);
        if self.window.lines.len() - self.next > AHEAD + AHEAD / 2 {
            self.scan(self.window.lines.len() - AHEAD, matcher, findings);
            let passed = self.next.saturating_sub(BEHIND);
            self.window.forget(passed);
            self.next -= passed;
        }
    }

    /// Returns the last `count` lines.
    pub fn finish(
        &mut self,
        count: usize,
        matcher: &mut Matcher,
        findings: &mut Findings,
    ) -> Vec<Line> {
        self.scan(self.window.lines.len(), matcher, findings);
        self.window
            .lines
            .split_off(self.window.lines.len().saturating_sub(count))
    }

    fn scan(&mut self, until: usize, matcher: &mut Matcher, findings: &mut Findings) {
        while self.next < until {
            let head = self.next;
            let is_text =
                self.window.indent(head).is_some() && !is_binary(&self.window.lines[head]);
            let index = is_text
                .then(|| matcher.classify(self.window.view(head)))
                .flatten();
            let role = index.map_or(Role::Plain, |index| RULES[index].role);
            self.next = index.map_or(head + 1, |index| {
                self.end_of_block(head, RULES[index].extent, matcher)
            });
            if let Some(index) = index.filter(|_| role < Role::Context) {
                findings.add(self.cut(head, index, matcher), matcher);
            }
            self.context = if role == Role::Context {
                (self.context + self.next - head).min(BEHIND)
            } else {
                0
            };
            if role >= Role::Alarm {
                self.window.lines[head..self.next]
                    .iter()
                    .for_each(|line| self.shapes.add(line, role != Role::Routine));
            }
            if self.window.indent(head) == Some(0)
                && self.window.lines.get(head + 1).is_some_and(is_indented)
            {
                self.heading = Some(self.window.lines[head].clone());
            }
        }
    }

    fn end_of_block(&self, head: usize, extent: Extent, matcher: &mut Matcher) -> usize {
        let window = &self.window;
        let (limit, depth) = (window.lines.len().min(head + AHEAD), window.indent(head));
        let role = |matcher: &mut Matcher, index| {
            matcher
                .classify(window.view(index))
                .map(|rule| RULES[rule].role)
        };
        let is_apart = |role| {
            matches!(
                role,
                Some(Role::Test | Role::Error | Role::Mention | Role::Warning | Role::Routine)
            )
        };
        let is_continued = |matcher: &mut Matcher, index| {
            (window.indent(index) > depth || matcher.starts(CONTINUATION, window.view(index)))
                && !is_apart(role(matcher, index))
        };
        let mut belongs = |index: usize| match extent {
            Extent::Line => false,
            Extent::Indented => window.indent(index).is_some() && is_continued(matcher, index),
            Extent::Spaced => match window.indent(index) {
                None => {
                    index + 1 < limit
                        && window.indent(index + 1).is_some()
                        && is_continued(matcher, index + 1)
                }
                Some(_) => is_continued(matcher, index),
            },
            Extent::Paragraph => window.indent(index).is_some() && !is_apart(role(matcher, index)),
            Extent::Until(pattern) => !matcher.starts(pattern, window.view(index)),
            Extent::Traceback => {
                let chain = r"\n?(The above exception was|During handling of the above)|[ +]*\| ";
                let is_chained =
                    |index: usize| index > head && matcher.starts(chain, window.view(index));
                let is_frame = |index| window.indent(index) > depth;
                is_frame(index)
                    || is_frame(index - 1)
                    || (index.saturating_sub(2)..=index).any(is_chained)
            }
            Extent::Unfamiliar => {
                let is_mild = matches!(role(matcher, index), None | Some(Role::Hint));
                let is_detail = window.indent(index) > depth
                    || !self.shapes.is_usual(&window.lines[index].text);
                is_mild && is_detail && index - head < LONGEST_UNFAMILIAR
            }
        };
        (head + 1..limit)
            .find(|&index| !belongs(index))
            .unwrap_or(limit)
    }

    /// What introduces the failure at `start`. In a format that no rule knows, that may be any line just before it.
    fn caption(&self, start: usize, role: Role, matcher: &mut Matcher) -> Option<Line> {
        let window = &self.window;
        let mut before = (start.saturating_sub(2)..start)
            .rev()
            .filter(|&index| window.indent(index).is_some());
        let found = before.find(|&index| {
            let is_guess = matches!(role, Role::Alarm | Role::Crash) && index + 1 == start;
            let view = window.view(index);
            matcher.classify(view).is_none()
                && !matcher.starts(FILLER, view)
                && (is_guess || matcher.starts(CAPTION, view))
        });
        found.map(|index| window.lines[index].clone())
    }

    /// The block that starts at `head`, without what says nothing.
    fn cut(&self, head: usize, index: usize, matcher: &mut Matcher) -> Finding {
        let (window, rule) = (&self.window, &RULES[index]);
        let start = match rule.lead {
            Lead::Since(pattern) => {
                let earliest = head.saturating_sub(BEHIND);
                (earliest..head)
                    .rfind(|&index| matcher.starts(pattern, window.view(index)))
                    .map_or(earliest, |at| at + 1)
            }
            _ => head - self.context,
        };
        let mut lines = Vec::from_iter(
            self.heading
                .clone()
                .filter(|_| matches!(rule.lead, Lead::Heading)),
        );
        let (mut title, mut parts, mut notes, mut hidden_depth) = (None, 0, 0, None);
        for index in start..self.next {
            let (view, is_only) = (window.view(index), self.next - start == 1);
            if !is_only && matcher.starts(FILLER, view) {
                continue;
            }
            let mut is_foreign = || {
                let is_note = matcher.starts(r"\S+: note: ", view);
                let is_foreign = matcher.starts(FOREIGN, view);
                notes += usize::from(is_note && !is_foreign);
                is_foreign || (is_note && notes > MOST_NOTES)
            };
            if index >= head && title.is_none() {
                title = Some(lines.len());
            } else if hidden_depth.is_some_and(|depth| window.indent(index) > Some(depth)) {
                continue;
            } else if is_foreign() {
                hidden_depth = window.indent(index);
                continue;
            }
            hidden_depth = None;
            parts += u64::from(
                rule.parts
                    .is_some_and(|pattern| matcher.starts(pattern, view)),
            );
            lines.push(window.lines[index].clone());
        }
        let title = title.unwrap_or_else(|| {
            lines.push(window.lines[head].clone());
            lines.len() - 1
        });
        if let Some(condense) = rule.condense {
            let details = lines.split_off(title + 1);
            lines.extend(condense(details, matcher));
        }
        let name = (rule.role == Role::Mention)
            .then(|| matcher.name(index, window.view(head)))
            .flatten()
            .map(Vec::from);
        let last = window.lines[self.next - 1].number;
        let caption = (rule.role <= Role::Alarm && rule.role != Role::Warning)
            .then(|| self.caption(start, rule.role, matcher))
            .flatten();
        Finding {
            stream: self.stream,
            last,
            caption,
            rule: index,
            role: rule.role,
            lines,
            title,
            name,
            weight: parts.max(1),
        }
    }
}

/// No rule is about such a line, and trying them on it is slow.
fn is_binary(line: &Line) -> bool {
    line.text
        .iter()
        .filter(|byte| (1..7).contains(*byte))
        .count()
        * 100
        > line.text.len()
        && str::from_utf8(&line.text).is_err()
}

fn is_indented(line: &Line) -> bool {
    line.text.first().is_some_and(u8::is_ascii_whitespace)
}
