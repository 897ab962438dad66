//! Matching in linear time, with POSIX's rule that the longest match wins.

use super::backtrack::Backtracker;
use super::chain::Chain;
use super::decided::is_decided;
use super::sieve::{Sieve, mark_bytes};
use super::tree::Node;
use super::trie::share_starts;
use super::{Captures, Groups, RegexError};
use regex_automata::meta::{self, Cache};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind, Look};
use std::cell::{OnceCell, RefCell};
use std::ops::{Range, RangeInclusive};

const SIZE_LIMIT: usize = 100 << 20;
/// The states that a search has worked out are kept in so many bytes for each part of the pattern, within these bounds.
/// The library falls back on its slowest engine if they do not fit.
const CACHE_PER_PART: usize = 4 << 10;
const CACHE_SIZES: RangeInclusive<usize> = 2 << 20..=64 << 20;

fn count_parts(pattern: &Hir) -> usize {
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        other => 1 + other.subs().iter().map(count_parts).sum::<usize>(),
    }
}

struct Compiled {
    regex: meta::Regex,
    cache: RefCell<Cache>,
}

impl Compiled {
    fn new(pattern: &Hir, kind: MatchKind) -> Result<Box<Self>, RegexError> {
        let wanted = count_parts(pattern).saturating_mul(CACHE_PER_PART);
        let config = meta::Config::new()
            .hybrid_cache_capacity(wanted.clamp(*CACHE_SIZES.start(), *CACHE_SIZES.end()))
            .match_kind(kind)
            .utf8_empty(false)
            .nfa_size_limit(Some(SIZE_LIMIT))
            .dfa(false);
        let built = meta::Builder::new()
            .configure(config)
            .build_from_hir(pattern);
        let regex = built.map_err(|_| RegexError("Regular expression too big".into()))?;
        Ok(Box::new(Self {
            cache: RefCell::new(regex.create_cache()),
            regex,
        }))
    }

    fn end(&self, input: &Input) -> Option<usize> {
        self.regex
            .search_half_with(&mut self.cache.borrow_mut(), input)
            .map(|found| found.offset())
    }

    fn captures(&self, input: &Input, captures: &mut Captures) -> bool {
        captures.0.clear();
        captures.0.resize(self.regex.group_info().slot_len(), None);
        self.regex
            .search_slots_with(&mut self.cache.borrow_mut(), input, &mut captures.0)
            .is_some()
    }
}

pub(super) struct Automaton {
    /// Finds where the leftmost match starts, and the end that a backtracker would prefer.
    preferred: Box<Compiled>,
    ambiguous: Option<Ambiguous>,
    sieve: Option<Sieve>,
    /// Does the work of `preferred` more quickly, if the pattern is simple enough.
    chain: Option<Box<Chain>>,
    /// Whether it does so even when only the end of a match is wanted.
    chain_finds_ends: bool,
    pub stays_within_lines: bool,
    /// In bytes.
    longest_match: usize,
}

/// What finds longer matches than the preferred one. Many uses never need it.
struct Ambiguous {
    pattern: Hir,
    longest: OnceCell<Option<Box<Compiled>>>,
    to_the_end: OnceCell<Option<Box<Compiled>>>,
    backtracker: OnceCell<Option<Box<Backtracker>>>,
}

impl Automaton {
    pub fn new(pattern: Hir, ambiguous: bool) -> Result<Self, RegexError> {
        let keeps_order = !ambiguous || pattern.properties().explicit_captures_len() > 0;
        let pattern = share_starts(pattern, keeps_order);
        let preferred = Compiled::new(&pattern, MatchKind::LeftmostFirst)?;
        let (sieve, lead) = Sieve::with_lead(&pattern).unzip();
        let chain = Chain::new(&pattern, lead, preferred.regex.group_info().slot_len());
        // At a word boundary beyond ASCII, the library falls back on its slowest engine.
        let chain_finds_ends = sieve.as_ref().is_some_and(Sieve::is_selective)
            || chain.as_ref().is_some_and(|chain| chain.is_anchored())
            || pattern.properties().look_set().contains_word_unicode();
        let (mut bytes, looks) = ([false; 256], pattern.properties().look_set());
        mark_bytes(&pattern, &mut bytes);
        // The library decodes a stray byte at the start of a line together with the newline before it.
        let decodes_backwards =
            looks.contains(Look::WordStartHalfUnicode) || looks.contains(Look::WordUnicodeNegate);
        let stays_within_lines = !bytes[usize::from(b'\n')]
            && !decodes_backwards
            && !looks.contains_anchor_haystack()
            && !looks.contains_anchor_crlf();
        let longest_match = pattern.properties().maximum_len().unwrap_or(usize::MAX);
        let ambiguous = (ambiguous && !is_decided(&pattern)).then(|| Ambiguous {
            pattern,
            longest: OnceCell::new(),
            to_the_end: OnceCell::new(),
            backtracker: OnceCell::new(),
        });
        Ok(Self {
            preferred,
            ambiguous,
            sieve,
            chain,
            chain_finds_ends,
            stays_within_lines,
            longest_match,
        })
    }

    pub fn sieve(&self) -> Option<&Sieve> {
        self.sieve.as_ref()
    }

    pub fn has_chain(&self) -> bool {
        self.chain.is_some()
    }

    /// The preferred match or the lack of one, if that can be told without the library. Otherwise, where that may begin.
    #[inline]
    fn find_quickly(
        &self,
        text: &[u8],
        start: usize,
        captures: Option<&mut Captures>,
    ) -> Result<Option<Range<usize>>, usize> {
        match (&self.chain, self.sieve()) {
            (Some(chain), sieve) => chain.find(sieve, text, start, captures).or(Err(start)),
            (None, Some(sieve)) if sieve.is_selective() => match sieve.find(text, start) {
                Some(place) => Err(start.max(place.saturating_sub(self.longest_match))),
                None => Ok(None),
            },
            (None, _) => Err(start),
        }
    }

    pub fn groups(&self) -> Groups {
        let info = self.preferred.regex.group_info();
        let names = info
            .all_names()
            .filter_map(|(_, group, name)| Some((name?.into(), group)))
            .collect();
        Groups {
            count: info.all_group_len() - 1,
            names,
        }
    }

    /// The end of the leftmost match, or of one that ends before it.
    pub fn earliest_end(&self, text: &[u8], mut start: usize) -> Option<usize> {
        if self.chain_finds_ends {
            match self.find_quickly(text, start, None) {
                Ok(found) => return found.map(|found| found.end),
                Err(later) => start = later,
            }
        }
        self.preferred
            .end(&Input::new(text).range(start..).earliest(true))
    }

    pub fn find_at(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let Compiled { regex, cache } = &*self.preferred;
        let found = self
            .find_quickly(text, start, None)
            .unwrap_or_else(|start| {
                let input = Input::new(text).range(start..);
                Some(regex.search_with(&mut cache.borrow_mut(), &input)?.range())
            })?;
        Some(found.start..self.longer_end(text, &found).unwrap_or(found.end))
    }

    pub fn captures_at(&self, text: &[u8], start: usize, captures: &mut Captures) -> bool {
        let matches = match self.find_quickly(text, start, Some(captures)) {
            Ok(found) => found.is_some(),
            Err(start) => self
                .preferred
                .captures(&Input::new(text).range(start..), captures),
        };
        if !matches {
            return false;
        }
        let found = captures.whole();
        let (Some(end), Some(ambiguous)) = (self.longer_end(text, &found), &self.ambiguous) else {
            return true;
        };
        let Ambiguous {
            pattern,
            to_the_end,
            backtracker,
            ..
        } = ambiguous;
        // Cutting the text at the end of the match would hide what an assertion there looks at.
        let looks = pattern.properties().look_set();
        if looks.contains_word() || looks.contains(Look::End) || looks.contains(Look::EndLF) {
            let groups = self.preferred.regex.group_info().all_group_len() - 1;
            let build = || {
                Backtracker::new(&Node::from_hir(pattern, false), groups, true, true)
                    .ok()
                    .map(Box::new)
            };
            let found_again =
                |backtracker: &Backtracker| backtracker.ending_at(text, found.start..end, captures);
            if backtracker
                .get_or_init(build)
                .as_deref()
                .is_some_and(found_again)
            {
                return true;
            }
        }
        let build = || {
            Compiled::new(
                &Hir::concat(vec![pattern.clone(), Hir::look(Look::End)]),
                MatchKind::LeftmostFirst,
            )
            .ok()
        };
        let input = Input::new(&text[..end])
            .range(found.start..)
            .anchored(Anchored::Yes);
        to_the_end
            .get_or_init(build)
            .as_ref()
            .is_some_and(|compiled| compiled.captures(&input, captures))
            || self.preferred.captures(
                &Input::new(text)
                    .range(found.start..end)
                    .anchored(Anchored::Yes),
                captures,
            )
    }

    #[inline]
    fn longer_end(&self, text: &[u8], found: &Range<usize>) -> Option<usize> {
        let Ambiguous {
            pattern, longest, ..
        } = self.ambiguous.as_ref()?;
        if found.end == text.len() {
            return None;
        }
        let longest = longest
            .get_or_init(|| Compiled::new(pattern, MatchKind::All).ok())
            .as_ref()?;
        longest
            .end(
                &Input::new(text)
                    .range(found.start..)
                    .anchored(Anchored::Yes),
            )
            .filter(|&end| end > found.end)
    }
}
