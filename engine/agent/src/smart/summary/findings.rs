//! What was found in a log: kept within bounds, grouped where it repeats, and counted once.

use super::lines::Line;
use super::rules::{Matcher, Role};
use super::shapes::hash;
use std::collections::{BTreeMap, HashMap, HashSet};

/// For each role.
const MOST_BYTES: usize = 1 << 20;
const MOST_REMEMBERED: usize = 200_000;
const MOST_IN_GROUP: usize = 12;
/// Errors that are alike stand apart up to this many, so that a flood of one kind cannot crowd out the others.
const MOST_ALIKE: u64 = 20;
/// A longer block keeps its two ends, and what stands out between them.
const LONGEST_BLOCK: usize = 70;
const STANDS_OUT: &str = r"E |>| *[-+]|.*({PLACE}|(?i:error|expected|actual|assert|panic))";
const COUNT_AFTER: &str = r"(?i)(expected )?\b(failed|failures|errors) *[:=] *\d+|\bfail \d+";
const COUNT_BEFORE: &str =
    r"(?i)\b\d+ (tests? |checks? |specs? |examples? )?(failed|failing|failures?|errors?)\b";

pub struct Finding {
    pub stream: usize,
    pub rule: usize,
    pub role: Role,
    pub lines: Vec<Line>,
    /// The number of its last line, whether or not that was kept.
    pub last: u64,
    /// The index of the line that says what it is.
    pub title: usize,
    /// An earlier line that says what was going on.
    pub caption: Option<Line>,
    /// Of the test that it mentions.
    pub name: Option<Vec<u8>>,
    /// How many failures it stands for.
    pub weight: u64,
}

impl Finding {
    pub fn title(&self) -> &Line {
        &self.lines[self.title]
    }

    pub fn size(&self) -> usize {
        self.lines.iter().map(Line::size).sum()
    }

    fn shorten(&mut self, matcher: &mut Matcher) {
        let (count, title, end) = (self.lines.len(), self.title, LONGEST_BLOCK / 4);
        let (mut index, mut room) = (0, 2 * end);
        self.lines.retain(|line| {
            index += 1;
            let is_at_end = index <= title + end || index > count - end;
            let stands_out = !is_at_end && room > 0 && matcher.starts(STANDS_OUT, &line.text);
            room -= usize::from(stands_out);
            is_at_end || stands_out
        });
    }

    /// Equal for findings that differ only in places, numbers and quoted names.
    fn likeness(&self) -> u64 {
        let words = self.title().text.split(u8::is_ascii_whitespace);
        let is_fixed = |word: &&[u8]| {
            word.iter()
                .all(|byte| byte.is_ascii_alphabetic() || b"-:,[]".contains(byte))
        };
        words.filter(is_fixed).fold(self.rule as u64, hash)
    }
}

/// Findings that are alike. Failed tests are never grouped.
pub struct Group {
    pub findings: Vec<Finding>,
    /// With those that were not kept, and exact repeats.
    pub count: u64,
}

#[derive(Default)]
pub struct OfRole {
    pub groups: Vec<Group>,
    positions: HashMap<u64, usize>,
    bytes: usize,
    /// How many had no room.
    pub dropped: u64,
    /// For each rule, the number of distinct failures or the sum of the counts.
    by_rule: BTreeMap<usize, u64>,
}

#[derive(Default)]
pub struct Findings {
    pub roles: BTreeMap<Role, OfRole>,
    seen: HashSet<u64>,
    /// How many errors there have been of each likeness.
    alike: HashMap<u64, u64>,
}

/// The failures that a line such as `2 failed, 1 error` counts.
fn stated_failures(text: &[u8], matcher: &mut Matcher) -> u64 {
    let number = |phrase: &[u8]| {
        let digits = phrase.iter().filter(|byte| byte.is_ascii_digit()).take(9);
        digits.fold(0, |number, digit| number * 10 + u64::from(digit - b'0'))
    };
    let labelled: Vec<_> = matcher.find_all(COUNT_AFTER, text).collect();
    let phrases = if labelled.is_empty() {
        matcher.find_all(COUNT_BEFORE, text).collect()
    } else {
        labelled
    };
    phrases
        .into_iter()
        .filter(|phrase| !phrase.starts_with(b"expected"))
        .map(number)
        .sum()
}

impl Findings {
    /// Returns whether it is new.
    fn remember(&mut self, identity: u64) -> bool {
        if self.seen.len() < MOST_REMEMBERED {
            self.seen.insert(identity)
        } else {
            !self.seen.contains(&identity)
        }
    }

    pub fn add(&mut self, mut finding: Finding, matcher: &mut Matcher) {
        let role = finding.role;
        // Context is printed only the first time that a tool reports something.
        let own = &finding.lines[if matches!(role, Role::Test) || finding.title == 1 {
            0
        } else {
            finding.title
        }..];
        let identity = own
            .iter()
            .fold(0, |identity, line| hash(identity, line.text.trim_ascii()));
        let is_new = self.remember(identity);
        // A closing list repeats an alarm without its details.
        let counts = is_new
            && (role != Role::Alarm || self.remember(hash(1, finding.title().text.trim_ascii())));
        let is_one_of_many =
            role == Role::Error && is_new && self.alike.len() < MOST_REMEMBERED && {
                let alike = self.alike.entry(finding.likeness()).or_default();
                *alike += 1;
                *alike > MOST_ALIKE
            };
        let of_role = self.roles.entry(role).or_default();
        let count = of_role.by_rule.entry(finding.rule).or_default();
        match role {
            Role::Total => *count += stated_failures(&finding.title().text, matcher),
            Role::Tally => *count = stated_failures(&finding.title().text, matcher).max(*count),
            _ if counts => *count += finding.weight,
            _ => {}
        }
        let key = match role {
            Role::Test | Role::Error | Role::Mention if !is_one_of_many => identity,
            Role::Located if finding.lines.len() > 1 => identity,
            Role::Located => finding
                .title()
                .text
                .split(u8::is_ascii_whitespace)
                .skip(1)
                .fold(0, hash),
            _ => finding.likeness(),
        };
        let has_room = of_role.bytes < MOST_BYTES;
        let position = match of_role.positions.get(&key) {
            Some(&position) => position,
            None if has_room => {
                of_role.groups.push(Group {
                    findings: Vec::new(),
                    count: 0,
                });
                *of_role
                    .positions
                    .entry(key)
                    .or_insert(of_role.groups.len() - 1)
            }
            None => return of_role.dropped += 1,
        };
        let group = &mut of_role.groups[position];
        group.count += 1;
        if group.findings.is_empty() || (is_new && has_room && group.findings.len() < MOST_IN_GROUP)
        {
            if finding.lines.len() > LONGEST_BLOCK {
                finding.shorten(matcher);
            }
            of_role.bytes += finding.size() + 200;
            group.findings.push(finding);
        }
    }

    fn counts(&self, role: Role) -> impl Iterator<Item = u64> {
        self.roles
            .get(&role)
            .into_iter()
            .flat_map(|of_role| of_role.by_rule.values().copied())
    }

    pub fn count(&self, role: Role) -> u64 {
        self.counts(role).sum()
    }

    /// The failed tests. Each kind of evidence may miss some, and none counts one twice.
    fn failed_tests(&self) -> u64 {
        match self.count(Role::Test).max(self.count(Role::Total)) {
            0 => self.counts(Role::Mention).max().unwrap_or(0),
            count => count,
        }
    }

    pub fn groups(&self, role: Role) -> &[Group] {
        self.roles.get(&role).map_or(&[], |of_role| &of_role.groups)
    }

    /// Whether formats that the rules know have reported the failures, with their details.
    pub fn are_sure(&self) -> bool {
        let has_details = self
            .groups(Role::Test)
            .iter()
            .any(|group| group.findings[0].lines.len() > 1);
        has_details || (self.count(Role::Error) > 0 && self.failed_tests() == 0)
    }

    /// The distinct failures, by the surest evidence there is. A run that succeeded can only have failed tests.
    pub fn errors(&self, failed: bool) -> u64 {
        if !failed {
            return self.failed_tests();
        }
        let evidence = [
            self.failed_tests() + self.count(Role::Error),
            self.counts(Role::Tally).max().unwrap_or(0),
            self.count(Role::Located),
            self.count(Role::Crash),
            self.count(Role::Alarm),
            (self.count(Role::Consequence) + self.count(Role::Hint)).min(1),
        ];
        evidence.into_iter().find(|&count| count > 0).unwrap_or(0)
    }
}
