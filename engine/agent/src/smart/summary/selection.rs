//! Chooses which lines of a long log go above the folds, within a budget for each kind.

use super::findings::{Finding, Findings, Group};
use super::formats::{FILLER, FOREIGN};
use super::lines::Line;
use super::rules::{Matcher, Role};
use bstr::ByteSlice;
use std::cmp::Reverse;
use std::collections::HashSet;

const MOST_PLACES_LISTED: usize = 6;
/// Up to this many findings that differ in more than their place are each shown.
const FEW: usize = 6;

pub enum Item {
    Line(usize, Line),
    Remark(String),
}

#[derive(Default)]
pub struct Selection {
    pub items: Vec<Item>,
    /// The stream and number of each line that is shown, here or elsewhere.
    pub shown: HashSet<(usize, u64)>,
    /// For each stream, the last line of any block that is shown.
    pub reach: [u64; 2],
    matcher: Matcher,
    /// The bytes left for the kind that is being added.
    room: usize,
}

impl Selection {
    pub fn add_line(&mut self, stream: usize, line: &Line) {
        if self.shown.insert((stream, line.number)) {
            self.room = self.room.saturating_sub(line.size());
            self.items.push(Item::Line(stream, line.clone()));
        }
    }

    fn add_whole(&mut self, finding: &Finding) {
        self.reach[finding.stream] = self.reach[finding.stream].max(finding.last);
        finding
            .caption
            .iter()
            .chain(&finding.lines)
            .for_each(|line| self.add_line(finding.stream, line));
    }

    /// What it is and where.
    fn add_briefly(&mut self, finding: &Finding) {
        let place = self.place(finding).map(|(index, _)| index);
        let is_error = |line: &Line| {
            self.matcher
                .starts(r"E | *[\w.]*(Error|Exception)\b", &line.text)
        };
        let message = finding.lines.iter().rposition(is_error);
        let heading = (finding.title == 1).then_some(0);
        for (index, line) in finding.lines.iter().enumerate() {
            if [Some(finding.title), place, message, heading].contains(&Some(index)) {
                self.add_line(finding.stream, line);
            }
        }
    }

    /// The first place that a finding names, with the index of its line.
    fn place(&mut self, finding: &Finding) -> Option<(usize, Vec<u8>)> {
        let mut lines = finding.lines.iter().enumerate().skip(finding.title);
        let mut find = |pattern, line: &Line| {
            self.matcher
                .find_all(pattern, &line.text)
                .next()
                .map(Vec::from)
        };
        if let Some(position) = find(r"^ +\d+:\d+", finding.title()) {
            return Some((
                0,
                [
                    finding.lines[0].text.trim_ascii(),
                    b":",
                    position.trim_ascii(),
                ]
                .concat(),
            ));
        }
        lines.find_map(|(index, line)| Some((index, find("{PLACE}", line)?)))
    }

    fn message<'a>(&mut self, finding: &'a Finding) -> &'a [u8] {
        let title = &finding.title().text;
        &title[self
            .matcher
            .find_all(r"^ *({PLACE}|\d+:\d+)", title)
            .next()
            .map_or(0, <[u8]>::len)..]
    }

    fn add_group(&mut self, Group { findings, count }: &Group, whole: bool) {
        let [first, others @ ..] = &findings[..] else {
            return;
        };
        let message = self.message(first);
        let is_repeat = others.iter().all(|other| self.message(other) == message);
        let is_caution = matches!(first.role, Role::Warning | Role::Notice);
        let shown = match is_caution {
            true if is_repeat || findings.len() > FEW => 1,
            false if *count > findings.len() as u64 => 3.min(findings.len()),
            _ => findings.len(),
        };
        for (index, finding) in findings[..shown].iter().enumerate() {
            if whole && (index == 0 || !is_caution) {
                self.add_whole(finding)
            } else {
                self.add_briefly(finding)
            }
        }
        if (first.role >= Role::Located || !others.is_empty()) && *count > shown as u64 {
            let places = findings[shown..]
                .iter()
                .filter_map(|finding| self.place(finding))
                .map(|(_, place)| place);
            let places: Vec<_> = places.take(MOST_PLACES_LISTED).collect();
            let (more, list) = (count - shown as u64, bstr::join(", ", &places));
            let list = match places.len() as u64 {
                0 => String::new(),
                listed => format!(
                    ", at {}{}",
                    list.as_bstr(),
                    if listed < more { ", …" } else { "" }
                ),
            };
            self.items.push(Item::Remark(format!(
                "{more} more like it ({count} in all){list}"
            )));
        }
    }

    /// Whole while half the budget lasts, then briefly, and then only as a number.
    fn add_groups<'a>(
        &mut self,
        groups: impl Iterator<Item = &'a Group>,
        mut left_out: u64,
        budget: usize,
        what: &str,
    ) {
        self.room = budget;
        for group in groups {
            match self.room {
                0 => left_out += group.count,
                room => self.add_group(group, room > budget / 2),
            }
        }
        if left_out > 0 && !what.is_empty() {
            self.items.push(Item::Remark(format!(
                "{left_out} more {what}, in the folded lines"
            )));
        }
    }

    fn add_role(&mut self, findings: &Findings, role: Role, budget: usize, what: &str) {
        if let Some(of_role) = findings.roles.get(&role) {
            self.add_groups(of_role.groups.iter(), of_role.dropped, budget, what);
        }
    }

    /// The last ones matter most when there is no room for all.
    fn add_latest(&mut self, findings: &Findings, role: Role, budget: usize) {
        let groups = findings.groups(role);
        let mut size = 0;
        let overflows = |group: &Group| {
            size += group
                .findings
                .iter()
                .take(3)
                .map(Finding::size)
                .sum::<usize>();
            size > budget
        };
        let start = groups
            .iter()
            .rposition(overflows)
            .map_or(0, |at| (at + 1).min(groups.len() - 1));
        self.add_groups(groups[start..].iter(), 0, 3 * budget, "");
    }

    /// Those of tests that no full report is about.
    fn add_mentions(&mut self, findings: &Findings) {
        let groups = |role| findings.groups(role).iter();
        let reports = groups(Role::Test).flat_map(|group| &group.findings);
        let titles = reports
            .flat_map(|report| report.lines[report.title..].iter().take(2))
            .map(|line| &line.text);
        let titles = bstr::join("\n", titles);
        // Of several mentions of one test, the last is the one with a message.
        let mut names = HashSet::new();
        let mut is_news = |finding: &Finding| match &finding.name {
            Some(name) => !titles.contains_str(name) && names.insert(name.clone()),
            None => titles.is_empty(),
        };
        let mut news: Vec<_> = groups(Role::Mention).collect();
        news.reverse();
        news.retain(|group| is_news(&group.findings[0]));
        self.add_groups(news.into_iter().rev(), 0, 12 << 10, "failed tests");
    }

    pub fn add_failures(&mut self, findings: &Findings, failed: bool) {
        let guess = |when_needed| {
            if failed && !findings.are_sure() {
                when_needed
            } else {
                1 << 10
            }
        };
        self.add_role(findings, Role::Error, 24 << 10, "errors");
        self.add_role(findings, Role::Test, 32 << 10, "failed tests");
        self.add_mentions(findings);
        self.add_role(
            findings,
            Role::Located,
            if failed { 16 << 10 } else { 2 << 10 },
            "messages",
        );
        self.add_latest(
            findings,
            Role::Crash,
            if failed { 12 << 10 } else { 1 << 10 },
        );
        self.add_latest(findings, Role::Alarm, guess(8 << 10));
        if failed && !findings.are_sure() {
            self.add_latest(findings, Role::Hint, 4 << 10);
        }
    }

    pub fn add_warnings(&mut self, findings: &Findings) {
        self.add_role(findings, Role::Warning, 8 << 10, "warnings");
        self.add_latest(findings, Role::Notice, 1 << 10);
    }

    pub fn add_conclusions(&mut self, findings: &Findings) {
        for role in [Role::Total, Role::Tally, Role::Outcome, Role::Consequence] {
            let groups = findings.groups(role).iter().rev().take(4).rev();
            for finding in groups.flat_map(|group| group.findings.iter().take(4)) {
                self.add_line(finding.stream, finding.title());
            }
        }
    }

    /// Puts the items from `start` on in the order of the log. A remark stays with the line before it.
    pub fn sort_from(&mut self, start: usize) {
        let mut place = (0, 0);
        let mut with_place = |item| {
            if let Item::Line(stream, line) = &item {
                place = (*stream, line.number);
            }
            (place, item)
        };
        let mut placed: Vec<_> = self.items.drain(start..).map(&mut with_place).collect();
        placed.sort_by_key(|(place, _)| *place);
        self.items.extend(placed.into_iter().map(|(_, item)| item));
    }

    /// Those nearest to what is already shown come first. With `reach`, none is further away than that.
    pub fn add_odd_lines(&mut self, odd: &[(usize, Line)], mut budget: usize, reach: Option<u64>) {
        let mut shown: Vec<_> = self.shown.iter().copied().collect();
        shown.sort_unstable();
        let distance = |stream: usize, number: u64| {
            let after = shown.partition_point(|&place| place < (stream, number));
            let near = shown[after.saturating_sub(1)..]
                .iter()
                .take(2)
                .filter(|place| place.0 == stream);
            near.map(|place| place.1.abs_diff(number)).min()
        };
        let mut ranked = Vec::new();
        for (stream, line) in odd
            .iter()
            .filter(|(stream, line)| !self.shown.contains(&(*stream, line.number)))
        {
            let distance = distance(*stream, line.number).unwrap_or(u64::MAX);
            let says_nothing = [FILLER, FOREIGN]
                .iter()
                .any(|pattern| self.matcher.starts(pattern, &line.text));
            if !says_nothing && reach.is_none_or(|reach| distance <= reach) {
                ranked.push((distance, *stream, line));
            }
        }
        ranked.sort_by_key(|&(distance, stream, line)| (distance, stream, Reverse(line.number)));
        for (_, stream, line) in ranked {
            if let Some(left) = budget.checked_sub(line.size()) {
                budget = left;
                self.add_line(stream, line);
            }
        }
    }
}
