//! The form of a rule, and the machinery that matches them all at once.

use super::formats;
use super::formats::RULES;
use super::lines::Line;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, PatternID};
use std::collections::HashMap;

/// What a line is. Among failures, the earlier roles are the surer ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// The full report of one failed test.
    Test,
    /// A diagnostic that calls itself an error.
    Error,
    /// A failed test named in passing, which may be reported in full elsewhere.
    Mention,
    /// A message about a place in a file, with no severity.
    Located,
    /// An exception, a panic, or an error with no place.
    Crash,
    Warning,
    /// A line that shouts of failure.
    Alarm,
    /// A known tool's own count of its tests.
    Total,
    /// Some count of errors, failures or passes.
    Tally,
    /// A statement of how things ended.
    Outcome,
    /// A complaint about a failure that was reported before it.
    Consequence,
    /// A line that may have to do with a failure.
    Hint,
    /// A caution in a program's own log.
    Notice,
    /// It introduces the diagnostic that follows.
    Context,
    /// It only looks like a failure.
    Plain,
    /// Nothing went wrong, so it is never worth showing.
    Routine,
}

/// Which of the following lines belong with a line.
#[derive(Clone, Copy)]
pub enum Extent {
    Line,
    /// Those that are indented further, or that continue a diagnostic.
    Indented,
    /// The same, across blank lines.
    Spaced,
    /// Up to a blank line.
    Paragraph,
    /// Up to a line that matches.
    Until(&'static str),
    /// Python's frames, the exception, and the exceptions chained to it.
    Traceback,
    /// Up to where the log returns to its usual lines.
    Unfamiliar,
}

/// Which earlier lines belong with a line, besides any of [`Role::Context`] just before it.
#[derive(Clone, Copy)]
pub enum Lead {
    None,
    /// The last line that was not indented.
    Heading,
    /// Those after the last line that matches.
    Since(&'static str),
}

type Condense = fn(Vec<Line>, &mut Matcher) -> Vec<Line>;

#[derive(Clone, Copy)]
pub struct Rule {
    pub role: Role,
    pattern: &'static str,
    pub extent: Extent,
    pub lead: Lead,
    /// If lines within match this, each is a failure and the whole is not.
    pub parts: Option<&'static str>,
    /// Drops the lines that a reader can do without, of those after its title.
    pub condense: Option<Condense>,
}

pub const fn rule(role: Role, pattern: &'static str) -> Rule {
    Rule {
        role,
        pattern,
        extent: Extent::Line,
        lead: Lead::None,
        parts: None,
        condense: None,
    }
}

impl Rule {
    pub const fn through(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    pub const fn after(self, lead: Lead) -> Self {
        Self { lead, ..self }
    }

    pub const fn condensed(self, condense: Condense) -> Self {
        Self {
            condense: Some(condense),
            ..self
        }
    }

    pub const fn parts(self, pattern: &'static str) -> Self {
        Self {
            parts: Some(pattern),
            ..self
        }
    }
}

fn compile<'a>(patterns: impl Iterator<Item = &'a str>) -> Regex {
    let expand = |pattern: &str| {
        pattern
            .replace("{FILE}", formats::FILE)
            .replace("{PLACE}", formats::PLACE)
    };
    let config = Regex::config()
        .utf8_empty(false)
        .auto_prefilter(false)
        .hybrid_cache_capacity(6 << 20);
    let syntax = syntax::Config::new()
        .unicode(false)
        .utf8(false)
        .multi_line(true);
    let built = Regex::builder()
        .configure(config)
        .syntax(syntax)
        .build_many(&patterns.map(expand).collect::<Vec<_>>());
    built.expect("a test compiles every pattern")
}

/// Compiles each pattern when it is first needed.
#[derive(Default)]
pub struct Matcher {
    rules: Option<Regex>,
    /// By the address of the pattern, which is quicker to hash than its text.
    others: HashMap<(usize, usize), Regex>,
}

impl Matcher {
    fn rules(&mut self) -> &Regex {
        self.rules
            .get_or_insert_with(|| compile(RULES.iter().map(|rule| rule.pattern)))
    }

    fn regex(&mut self, pattern: &'static str) -> &Regex {
        self.others
            .entry((pattern.as_ptr().addr(), pattern.len()))
            .or_insert_with(|| compile([pattern].into_iter()))
    }

    /// The index of the first rule that matches at the start of `text`.
    pub fn classify(&mut self, text: &[u8]) -> Option<usize> {
        self.rules()
            .search_half(&Input::new(text).anchored(Anchored::Yes))
            .map(|found| found.pattern().as_usize())
    }

    /// What the group `name` of a rule that matches `text` holds.
    pub fn name<'a>(&mut self, rule: usize, text: &'a [u8]) -> Option<&'a [u8]> {
        let (rules, rule) = (self.rules(), PatternID::must(rule));
        let mut captures = rules.create_captures();
        rules.search_captures(
            &Input::new(text).anchored(Anchored::Pattern(rule)),
            &mut captures,
        );
        captures.get_group_by_name("name").map(|span| &text[span])
    }

    pub fn starts(&mut self, pattern: &'static str, text: &[u8]) -> bool {
        self.regex(pattern)
            .is_match(Input::new(text).anchored(Anchored::Yes))
    }

    pub fn find_all<'a>(
        &mut self,
        pattern: &'static str,
        text: &'a [u8],
    ) -> impl Iterator<Item = &'a [u8]> {
        self.regex(pattern)
            .find_iter(text)
            .map(|found| &text[found.range()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        let mut matcher = Matcher::default();
        assert_eq!(matcher.rules().pattern_len(), RULES.len());
        for rule in RULES {
            let until = if let Extent::Until(pattern) = rule.extent {
                Some(pattern)
            } else {
                None
            };
            let since = if let Lead::Since(pattern) = rule.lead {
                Some(pattern)
            } else {
                None
            };
            for pattern in [until, since, rule.parts].into_iter().flatten() {
                assert_eq!(matcher.regex(pattern).pattern_len(), 1);
            }
        }
    }
}
