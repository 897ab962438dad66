//! Regular expressions over bytes: POSIX basic and extended with GNU's extensions, and their relatives.

mod automaton;
mod backtrack;
mod build;
mod chain;
mod decided;
mod options;
mod perl;
mod sieve;
mod translate;
mod tree;
mod trie;

use crate::bytes::{find_near, is_ascii};
use automaton::Automaton;
use backtrack::Backtracker;
use build::{Goal, automaton, build, build_perl};
use memchr::memmem::Finder;
pub use options::{Checks, Extent, Flavor, RegexOptions};
use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::Hir;
pub use sieve::Sieve;
use std::cell::{Cell, OnceCell};
use std::fmt;
use std::ops::Range;
pub use translate::awk_escape;

/// Displays as the GNU C library words it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegexError(String);

impl RegexError {
    pub fn is_bare_class(&self) -> bool {
        self.0 == translate::BARE_CLASS
    }
}

impl fmt::Display for RegexError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Where a match and its groups lie. Reuse one across searches.
#[derive(Clone, Debug, Default)]
pub struct Captures(Vec<Option<NonMaxUsize>>);

impl Captures {
    /// Group 0 is the whole match. `None` means that the group took no part.
    #[inline]
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        Some((*self.0.get(2 * group)?)?.get()..(*self.0.get(2 * group + 1)?)?.get())
    }

    #[inline]
    pub fn whole(&self) -> Range<usize> {
        self.get(0).unwrap_or_default()
    }

    #[inline]
    fn set_whole(&mut self, found: Range<usize>) {
        self.0.clear();
        self.0
            .extend_from_slice(&[NonMaxUsize::new(found.start), NonMaxUsize::new(found.end)]);
    }

    fn set(&mut self, groups: impl Iterator<Item = Option<Range<usize>>>) {
        self.0.clear();
        for group in groups {
            self.0.extend(group.map_or([None; 2], |range| {
                [range.start, range.end].map(NonMaxUsize::new)
            }));
        }
    }
}

enum Engine {
    Literal(Box<Finder<'static>>, OnceCell<Option<Sieve>>),
    Automaton(Automaton),
    /// `wide` matches all that the pattern does, and nothing else within ASCII. It is far quicker to compile than
    /// `exact`, which waits for a match that leaves ASCII.
    AsciiFirst {
        wide: Automaton,
        exact: OnceCell<Option<Automaton>>,
        text: String,
        goal: Goal,
    },
    Backtracker(Box<Backtracker>),
}

#[derive(Clone, Default)]
struct Groups {
    count: usize,
    /// Each with its group's number.
    names: Vec<(String, usize)>,
}

pub struct Regex {
    engine: Engine,
    options: RegexOptions,
    groups: Groups,
    literals: Vec<Vec<u8>>,
    gave_up: Cell<bool>,
}

fn next_character(text: &[u8], position: usize, utf8: bool) -> usize {
    let tail = text.get(position + 1..).unwrap_or_default();
    let starts_character = utf8 && text.get(position).is_some_and(|&byte| byte >= 0xC0);
    position
        + 1
        + tail
            .iter()
            .take(3)
            .take_while(|&&byte| starts_character && byte & 0xC0 == 0x80)
            .count()
}

impl Regex {
    pub fn new(pattern: &[u8], options: RegexOptions) -> Result<Self, RegexError> {
        Self::any_of(&[pattern], options)
    }

    /// Matches where any of `patterns` does. Several of a POSIX flavor report no groups.
    pub fn any_of(patterns: &[&[u8]], options: RegexOptions) -> Result<Self, RegexError> {
        let is_plain = |pattern: &[u8]| {
            options.flavor == Flavor::Fixed
                || !pattern.iter().any(|byte| br"\.[*^$+?(){|".contains(byte))
        };
        let (engine, groups, literals) = match patterns {
            [only]
                if is_plain(only) && !options.ignore_case && options.extent == Extent::Anywhere =>
            {
                (
                    Engine::Literal(Box::new(Finder::new(only).into_owned()), OnceCell::new()),
                    Groups::default(),
                    Vec::new(),
                )
            }
            _ if matches!(options.flavor, Flavor::Perl | Flavor::GrepPerl) => {
                build_perl(patterns, options)?
            }
            _ => build(patterns, options)?,
        };
        Ok(Self {
            engine,
            options,
            groups,
            literals,
            gave_up: Cell::new(false),
        })
    }

    /// How many parenthesised groups it has.
    pub fn groups(&self) -> usize {
        self.groups.count
    }

    /// Some pieces of text that every match holds. Looking for a rare one is quicker than running the pattern.
    pub fn required_literals(&self) -> &[Vec<u8>] {
        &self.literals
    }

    /// What tells the lines that may match from those that cannot, if the pattern allows that.
    pub fn sieve(&self) -> Option<&Sieve> {
        match &self.engine {
            Engine::Literal(finder, sieve) => {
                let build = || Some(Sieve::with_lead(&Hir::literal(finder.needle()))?.0);
                sieve.get_or_init(build).as_ref()
            }
            Engine::Automaton(automaton)
            | Engine::AsciiFirst {
                wide: automaton, ..
            } => automaton.sieve(),
            Engine::Backtracker(_) => None,
        }
    }

    /// Whether a search asks the sieve again after each place that fails, so that its caller need not.
    pub fn follows_sieve(&self) -> bool {
        match &self.engine {
            Engine::Automaton(automaton)
            | Engine::AsciiFirst {
                wide: automaton, ..
            } => automaton.has_chain(),
            Engine::Literal(..) | Engine::Backtracker(_) => false,
        }
    }

    /// Whether it is sure to find in many lines at once just what it finds in each alone.
    pub fn stays_within_lines(&self) -> bool {
        match &self.engine {
            Engine::Literal(finder, _) => !finder.needle().contains(&b'\n'),
            Engine::Automaton(automaton)
            | Engine::AsciiFirst {
                wide: automaton, ..
            } => automaton.stays_within_lines,
            Engine::Backtracker(_) => false,
        }
    }

    /// The name of each group from 0 on, for the flavors that have names.
    pub fn group_names(&self) -> Vec<Option<String>> {
        let name = |group| {
            self.groups
                .names
                .iter()
                .find(|(_, named)| *named == group)
                .map(|(name, _)| name.clone())
        };
        (0..=self.groups.count).map(name).collect()
    }

    /// Whether a search was abandoned as too costly, and so reported no match. Callers make that an error.
    #[inline]
    pub fn gave_up(&self) -> bool {
        self.gave_up.get()
    }

    /// Fails if a search has been abandoned since the last check. The pattern can then be used again.
    pub fn check(&self) -> Result<(), String> {
        if self.gave_up.take() {
            Err("the regular expression needs too much backtracking".into())
        } else {
            Ok(())
        }
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        match &self.engine {
            Engine::Automaton(automaton) => automaton.earliest_end(text, 0).is_some(),
            Engine::AsciiFirst { wide, .. } if is_ascii(text) => {
                wide.earliest_end(text, 0).is_some()
            }
            _ => self.find_at(text, 0).is_some(),
        }
    }

    /// The end of some match that overlaps or precedes the leftmost one at or after `start`. It is cheaper than
    /// [`Regex::find_at`], and enough to tell which line matches.
    pub fn earliest_end(&self, text: &[u8], start: usize) -> Option<usize> {
        match &self.engine {
            Engine::Automaton(automaton) => automaton.earliest_end(text, start),
            Engine::AsciiFirst { wide, .. } => match wide.earliest_end(text, start)? {
                end if is_ascii(&text[start..end]) => Some(end),
                _ => self.exact()?.earliest_end(text, start),
            },
            _ => self.find_at(text, start).map(|found| found.end),
        }
    }

    /// The leftmost match at or after `start`. Anchors still see the text before it.
    pub fn find_at(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        match &self.engine {
            Engine::Literal(finder, _) => match finder.needle() {
                [only] => find_near(*only, &text[start..]),
                _ => finder.find(&text[start..]),
            }
            .map(|at| start + at..start + at + finder.needle().len()),
            Engine::Automaton(automaton) => automaton.find_at(text, start),
            Engine::AsciiFirst { wide, .. } => match wide.find_at(text, start)? {
                found if is_ascii(&text[found.clone()]) => Some(found),
                found => self.exact()?.find_at(text, found.start),
            },
            Engine::Backtracker(backtracker) => {
                let mut captures = Captures::default();
                self.backtrack(backtracker, text, start, &mut captures)
                    .then(|| captures.whole())
            }
        }
    }

    /// Like [`Regex::find_at`], and fills `captures`.
    pub fn captures_at(&self, text: &[u8], start: usize, captures: &mut Captures) -> bool {
        match &self.engine {
            _ if self.groups.count == 0 => self
                .find_at(text, start)
                .map(|found| captures.set_whole(found)),
            Engine::Literal(..) => None,
            Engine::Automaton(automaton) => return automaton.captures_at(text, start, captures),
            Engine::AsciiFirst { wide, .. } => {
                return wide.captures_at(text, start, captures)
                    && (is_ascii(&text[captures.whole()])
                        || self
                            .exact()
                            .is_some_and(|exact| exact.captures_at(text, start, captures)));
            }
            Engine::Backtracker(backtracker) => {
                return self.backtrack(backtracker, text, start, captures);
            }
        }
        .is_some()
    }

    /// Where to search next after an empty match at `position`: one character on.
    pub fn step(&self, text: &[u8], position: usize) -> usize {
        next_character(text, position, self.options.utf8)
    }

    fn backtrack(
        &self,
        backtracker: &Backtracker,
        text: &[u8],
        start: usize,
        captures: &mut Captures,
    ) -> bool {
        !self.gave_up()
            && self.unless_abandoned(backtracker.captures_at(text, start, captures).map(Some))
                == Some(true)
    }

    fn exact(&self) -> Option<&Automaton> {
        let Engine::AsciiFirst {
            exact, text, goal, ..
        } = &self.engine
        else {
            return None;
        };
        let exact = exact.get_or_init(|| automaton(text, self.options, *goal).ok());
        self.unless_abandoned(exact.as_ref().ok_or(()).map(Some))
    }

    fn unless_abandoned<T, E>(&self, result: Result<Option<T>, E>) -> Option<T> {
        result.unwrap_or_else(|_| {
            self.gave_up.set(true);
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(flavor: Flavor, pattern: &str, text: &str) -> String {
        let regex = match Regex::new(pattern.as_bytes(), RegexOptions::new(flavor)) {
            Ok(regex) => regex,
            Err(error) => return error.to_string(),
        };
        let mut captures = Captures::default();
        if !regex.captures_at(text.as_bytes(), 0, &mut captures) {
            return "no match".into();
        }
        assert_eq!(regex.find_at(text.as_bytes(), 0), captures.get(0));
        let parts: Vec<_> = (0..=regex.groups())
            .map(|group| captures.get(group).map_or("-", |at| &text[at]))
            .collect();
        parts.join(",")
    }

    #[test]
    fn the_longest_match_wins() {
        assert_eq!(groups(Flavor::Extended, "a|ab|abc", "xabcd"), "abc");
        assert_eq!(
            groups(Flavor::Extended, "(a|ab)(c|bcd)?", "abcx"),
            "abc,ab,c"
        );
        assert_eq!(groups(Flavor::Extended, "x*(xy)?", "xxyz"), "xxy,xy");
        assert_eq!(groups(Flavor::Perl, "a|ab", "ab"), "a");
    }

    #[test]
    fn basic_operators_depend_on_their_place() {
        assert_eq!(
            groups(Flavor::Basic, r"*a^b$c+\(d\)\{2\}$", "*a^b$c+dd"),
            "*a^b$c+dd,d"
        );
        assert_eq!(
            groups(Flavor::Basic, r"\<\(.\)\(.\)\2\1\>", "a noon"),
            "noon,n,o"
        );
        assert_eq!(
            groups(Flavor::Extended, r"a{,2}{x[]\]+", r"aa{x]\"),
            r"aa{x]\"
        );
    }

    #[test]
    fn classes_reach_beyond_ascii() {
        assert_eq!(groups(Flavor::Extended, r"(\w+)", "→ café→"), "café,café");
        assert_eq!(groups(Flavor::Extended, "[^[:alpha:]]+", "é→1é"), "→1");
        assert_eq!(groups(Flavor::Awk, r"[\t\]]+\y", "a\t]b"), "\t]");
    }

    #[test]
    fn calls_nest_deeply_and_keep_their_groups_to_themselves() {
        let nested = format!("{}x{}", "(".repeat(300), ")".repeat(300));
        assert_eq!(
            groups(Flavor::Perl, r"\((?:[^()]|(?R))*\)", &nested),
            nested
        );
        assert_eq!(groups(Flavor::Perl, r"(\d)(?1)\1", "711 717"), "717,7");
    }

    #[test]
    fn only_grep_refuses_a_lookbehind_of_varying_length() {
        assert_eq!(groups(Flavor::Perl, "(?<=a+é?)b", "b aaéb"), "b");
        assert_eq!(
            groups(Flavor::GrepPerl, "(?<=a+)b", ""),
            "lookbehind assertion is not fixed length"
        );
    }

    #[test]
    fn endless_recursion_is_given_up() {
        let regex = Regex::new(b"(?R)a", RegexOptions::new(Flavor::Perl)).unwrap();
        assert!(!regex.is_match(b"a") && regex.gave_up());
    }

    #[test]
    fn errors_name_the_cause() {
        assert_eq!(groups(Flavor::Extended, "(a", ""), r"Unmatched ( or \(");
        assert_eq!(groups(Flavor::Basic, r"\1", ""), "Invalid back reference");
        assert_eq!(groups(Flavor::Basic, "[z-a]", ""), "Invalid range end");
    }
}
