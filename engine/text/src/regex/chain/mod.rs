//! The fast path for patterns with few choices, in which only single characters repeat, such as `/(item|user)/([0-9]+)`.
//!
//! An automaton goes over a match up to three times: for its end, its start and its groups. A chain lets the sieve point
//! at a place, and follows its links from there once. It takes back characters as a backtracker does, and leaves the
//! search to the automaton when that stops being linear.

use super::Captures;
use super::sieve::{Lead, Members, Sieve, mark_bytes, overlap, union};
use crate::bytes::same;
use regex_automata::util::look::{self, LookMatcher};
use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};
use std::cell::Cell;
use std::ops::Range;

const MOST_LINKS: usize = 64;
const MOST_BRANCHES: usize = 8;
/// How many bytes are looked at one by one.
const NEAR: usize = 16;
/// A search may take this many steps for each byte that it has got ahead.
const STEPS_PER_BYTE: usize = 4;
const HEAD_START: usize = 64;
/// A search that is finished earns one, and one that is given up costs many. In debt, the chain is not tried again.
const FULL_CREDIT: i32 = 64;
const COST_OF_GIVING_UP: i32 = 8;

/// From `least` to `most` characters of a class, as many as possible.
struct Run {
    /// The members that are one byte long, and the others.
    bytes: Members,
    beyond_ascii: Vec<ClassUnicodeRange>,
    least: usize,
    most: usize,
    /// The bytes with which the rest of the pattern can start, if taking fewer characters could ever help it.
    giving_back_for: Option<Box<Members>>,
}

enum Link {
    Text(Box<[u8]>),
    Run(Box<Run>),
    Look(Look),
    /// The start or the end of a group.
    Slot(usize),
    /// Goes on, or else passes over so many links. With the bytes that can start each of the two ways.
    Fork(usize, Box<[Members; 2]>),
    /// Passes over so many links.
    Skip(usize),
}

pub(super) struct Chain {
    links: Vec<Link>,
    /// It only matches at the start of the text.
    is_anchored: bool,
    first_bytes: Members,
    /// What comes before the place that the sieve points at.
    lead: Option<Lead>,
    slots: usize,
    looks: LookMatcher,
    credit: Cell<i32>,
}

/// The search was too costly, and has no result.
pub(super) struct GaveUp;

impl Run {
    fn new(character: &Hir, least: u32, most: Option<u32>) -> Option<Self> {
        let mut bytes = [false; 256];
        mark_bytes(character, &mut bytes);
        let wide_class = match character.kind() {
            HirKind::Class(Class::Unicode(class)) => Some(class.clone()),
            HirKind::Class(Class::Bytes(_)) => None,
            HirKind::Literal(literal) if literal.0.len() == 1 => None,
            HirKind::Literal(literal) => {
                let only = str::from_utf8(&literal.0).ok()?.parse().ok()?;
                Some(ClassUnicode::new([ClassUnicodeRange::new(only, only)]))
            }
            _ => return None,
        };
        let mut beyond_ascii = Vec::new();
        if let Some(class) = wide_class {
            bytes[0x80..].fill(false);
            beyond_ascii.extend(class.iter().filter(|range| !range.end().is_ascii()));
        }
        Some(Self {
            bytes,
            beyond_ascii,
            least: least as usize,
            most: most.map_or(usize::MAX, |most| most as usize),
            giving_back_for: None,
        })
    }

    fn first_bytes(&self) -> Members {
        let mut bytes = self.bytes;
        if !self.beyond_ascii.is_empty() {
            bytes[0x80..].fill(true);
        }
        bytes
    }

    /// The length of the member beyond ASCII that `text` starts with.
    fn wide_member(&self, text: &[u8]) -> Option<usize> {
        let (character, length) = bstr::decode_utf8(text);
        let character = character?;
        let index = self
            .beyond_ascii
            .partition_point(|range| range.end() < character);
        (self.beyond_ascii.get(index)?.start() <= character).then_some(length)
    }

    /// Where the longest run from `at` ends, and how many characters it has.
    #[inline(always)]
    fn longest(&self, text: &[u8], mut at: usize) -> (usize, usize) {
        let mut count = 0;
        while count < self.most
            && let Some(&byte) = text.get(at)
        {
            if self.bytes[usize::from(byte)] {
                at += 1;
            } else if !byte.is_ascii()
                && let Some(length) = self.wide_member(&text[at..])
            {
                at += length;
            } else {
                break;
            }
            count += 1;
        }
        (at, count)
    }
}

fn add_links(pattern: &Hir, links: &mut Vec<Link>) -> Option<()> {
    let run = |character, least, most| Some(Link::Run(Run::new(character, least, most)?.into()));
    let link = match pattern.kind() {
        HirKind::Empty => return Some(()),
        HirKind::Concat(parts) => return parts.iter().try_for_each(|part| add_links(part, links)),
        HirKind::Literal(literal) => Link::Text(literal.0.clone()),
        HirKind::Class(_) => run(pattern, 1, Some(1))?,
        HirKind::Look(look) => Link::Look(*look),
        HirKind::Repetition(repeat) if repeat.greedy => run(&repeat.sub, repeat.min, repeat.max)?,
        HirKind::Capture(group) => {
            links.push(Link::Slot(2 * group.index as usize));
            add_links(&group.sub, links)?;
            Link::Slot(2 * group.index as usize + 1)
        }
        HirKind::Alternation(branches)
            if branches.len() <= MOST_BRANCHES
                && pattern.properties().explicit_captures_len() == 0 =>
        {
            return add_branches(branches, links);
        }
        HirKind::Repetition(_) | HirKind::Alternation(_) => return None,
    };
    links.push(link);
    (links.len() <= MOST_LINKS).then_some(())
}

/// Each branch but the last lies between a fork and a skip. None may hold a group, which it would leave set if it failed.
fn add_branches(branches: &[Hir], links: &mut Vec<Link>) -> Option<()> {
    let (first, others) = branches.split_first()?;
    if others.is_empty() {
        return add_links(first, links);
    }
    let fork = links.len();
    links.push(Link::Skip(0));
    add_links(first, links)?;
    let skip = links.len();
    links.push(Link::Skip(0));
    add_branches(others, links)?;
    links[skip] = Link::Skip(links.len() - skip - 1);
    links[fork] = Link::Fork(skip - fork, Box::new([[true; 256]; 2]));
    Some(())
}

/// Works out, from the end, which runs may have to give back and which bytes lead where at a fork. Returns the bytes
/// with which a match can start.
fn plan(links: &mut [Link]) -> Members {
    let (mut next_bytes, mut can_fail) = ([true; 256], false);
    // The same two, for each place that has been passed.
    let mut later = Vec::new();
    for link in links.iter_mut().rev() {
        later.push((next_bytes, can_fail));
        let after = |skipped: usize| later[later.len() - 1 - skipped];
        match link {
            Link::Slot(_) => {}
            Link::Look(_) => can_fail = true,
            Link::Skip(count) => (next_bytes, can_fail) = after(*count),
            Link::Fork(count, ways) => {
                **ways = [next_bytes, after(*count).0];
                (next_bytes, can_fail) = (union(&ways[0], &ways[1]), true);
            }
            Link::Text(text) => {
                (next_bytes, can_fail) = ([false; 256], true);
                next_bytes[usize::from(text[0])] = true;
            }
            Link::Run(run) => {
                let own = run.first_bytes();
                if can_fail && overlap(&own, &next_bytes) && run.least < run.most {
                    run.giving_back_for = Some(next_bytes.into());
                }
                next_bytes = match run.least {
                    0 => union(&own, &next_bytes),
                    _ => own,
                };
                can_fail |= run.least > 0;
            }
        }
    }
    next_bytes
}

impl Chain {
    pub fn new(pattern: &Hir, lead: Option<Lead>, slots: usize) -> Option<Box<Self>> {
        let mut links = Vec::new();
        add_links(pattern, &mut links)?;
        Some(Box::new(Self {
            is_anchored: pattern.properties().look_set_prefix().contains(Look::Start),
            first_bytes: plan(&mut links),
            links,
            lead,
            slots,
            looks: LookMatcher::new(),
            credit: Cell::new(FULL_CREDIT),
        }))
    }

    pub fn is_anchored(&self) -> bool {
        self.is_anchored
    }

    /// For a lone link, such as `[,;]`, `[0-9]+` or `$`, whose match is so near that a search would cost more than the way there.
    #[inline(always)]
    fn find_near(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        match &self.links[..] {
            [Link::Look(Look::Start)] if from == 0 => Some(0..0),
            [Link::Look(Look::End)] if from <= text.len() => Some(text.len()..text.len()),
            [Link::Run(run)] if run.least > 0 => {
                let mut near = text.get(from..)?.iter().take(NEAR);
                let start = from + near.position(|&byte| self.first_bytes[usize::from(byte)])?;
                let (end, count) = run.longest(text, start);
                (count >= run.least).then_some(start..end)
            }
            _ => None,
        }
    }

    /// The match from `from` on that a backtracker would prefer. `sieve` is the pattern's own.
    #[inline]
    pub fn find(
        &self,
        sieve: Option<&Sieve>,
        text: &[u8],
        from: usize,
        captures: Option<&mut Captures>,
    ) -> Result<Option<Range<usize>>, GaveUp> {
        if captures.is_none()
            && let Some(found) = self.find_near(text, from)
        {
            return Ok(Some(found));
        } else if self.credit.get() < 0 {
            return Err(GaveUp);
        }
        let slots = captures.map_or(&mut [][..], |captures| {
            captures.0.resize(self.slots, None);
            &mut captures.0
        });
        let mut search = Search {
            chain: self,
            text,
            slots,
            from,
            furthest: from,
            steps: 0,
        };
        let found = search.leftmost(sieve);
        let earned = if found.is_ok() { 1 } else { -COST_OF_GIVING_UP };
        self.credit
            .update(|credit| FULL_CREDIT.min(credit + earned));
        if let (Ok(Some(found)), [start, end, ..]) = (&found, search.slots) {
            (*start, *end) = (NonMaxUsize::new(found.start), NonMaxUsize::new(found.end));
        }
        found
    }
}

struct Search<'a> {
    chain: &'a Chain,
    text: &'a [u8],
    /// Empty if the groups are not wanted.
    slots: &'a mut [Option<NonMaxUsize>],
    from: usize,
    furthest: usize,
    steps: usize,
}

impl Search<'_> {
    fn leftmost(&mut self, sieve: Option<&Sieve>) -> Result<Option<Range<usize>>, GaveUp> {
        let (chain, text, mut start) = (self.chain, self.text, self.from);
        while start <= text.len() {
            let mut last_start = text.len();
            if chain.is_anchored {
                last_start = 0;
            } else if let Some((sieve, lead)) = sieve.zip(chain.lead.as_ref()) {
                let Some(place) = sieve.find(text, start.saturating_add(lead.shortest)) else {
                    break;
                };
                last_start = place - lead.shortest;
                let earliest = start.max(place.saturating_sub(lead.longest));
                let can_lead = |byte: &&u8| lead.bytes[usize::from(**byte)];
                let before = text[earliest..last_start].iter().rev();
                start = last_start - before.take_while(can_lead).count();
            }
            while start <= last_start {
                let can_start = |&byte: &u8| chain.first_bytes[usize::from(byte)];
                if !text.get(start).is_none_or(can_start) {
                    start += 1;
                } else if let Some(end) = self.follow(&chain.links, start)? {
                    return Ok(Some(start..end));
                } else {
                    start = self.next_start(start);
                }
            }
            if chain.is_anchored {
                break;
            }
        }
        Ok(None)
    }

    /// If the pattern starts with a run of any length, no start within that run can do better than its first.
    #[inline(always)]
    fn next_start(&self, failed: usize) -> usize {
        let mut links = self.chain.links.iter();
        match links.find(|link| !matches!(link, Link::Slot(_))) {
            Some(Link::Run(run)) if run.most == usize::MAX => {
                let is_member = |byte: &&u8| run.bytes[usize::from(**byte)];
                failed
                    + self.text[failed..]
                        .iter()
                        .take_while(is_member)
                        .count()
                        .max(1)
            }
            _ => failed + 1,
        }
    }

    #[inline(always)]
    fn spend(&mut self, steps: usize, reached: usize) -> Result<(), GaveUp> {
        (self.steps, self.furthest) = (self.steps + steps, self.furthest.max(reached));
        let is_linear = self.steps / STEPS_PER_BYTE <= self.furthest - self.from + HEAD_START;
        if is_linear { Ok(()) } else { Err(GaveUp) }
    }

    /// Where the match of `links` from `at` ends.
    fn follow(&mut self, mut links: &[Link], mut at: usize) -> Result<Option<usize>, GaveUp> {
        let text = self.text;
        while let Some(link) = links.split_off_first() {
            match link {
                Link::Slot(slot) => {
                    if let Some(slot) = self.slots.get_mut(*slot) {
                        *slot = NonMaxUsize::new(at);
                    }
                }
                Link::Look(look) if self.holds(*look, at) => {}
                Link::Look(_) => return Ok(None),
                Link::Skip(count) => links = &links[*count..],
                Link::Fork(count, ways) => {
                    let is_open =
                        |way: &Members| text.get(at).is_none_or(|&byte| way[usize::from(byte)]);
                    self.spend(1, at)?;
                    if is_open(&ways[0]) {
                        if !is_open(&ways[1]) {
                            continue;
                        } else if let Some(end) = self.follow(links, at)? {
                            return Ok(Some(end));
                        }
                    }
                    links = &links[*count..];
                }
                Link::Text(wanted) => {
                    let is_there = match (&wanted[..], text.get(at..at + wanted.len())) {
                        ([only], Some([byte])) => only == byte,
                        (_, part) => part.is_some_and(|part| same(part, wanted)),
                    };
                    self.spend(1 + wanted.len() / 16, at)?;
                    if !is_there {
                        return Ok(None);
                    }
                    at += wanted.len();
                }
                Link::Run(run) => {
                    let (end, count) = run.longest(text, at);
                    self.spend(count, end)?;
                    let Some(spare) = count.checked_sub(run.least) else {
                        return Ok(None);
                    };
                    if let Some(next_bytes) = run.giving_back_for.as_ref().filter(|_| spare > 0) {
                        return self.give_back(run, next_bytes, spare, links, end);
                    }
                    at = end;
                }
            }
        }
        Ok(Some(at))
    }

    /// Tries `rest` at the `end` of a run, and then before each of its last `spare` characters.
    fn give_back(
        &mut self,
        run: &Run,
        next_bytes: &Members,
        mut spare: usize,
        rest: &[Link],
        mut end: usize,
    ) -> Result<Option<usize>, GaveUp> {
        let (text, is_wide) = (self.text, !run.beyond_ascii.is_empty());
        loop {
            if text
                .get(end)
                .is_none_or(|&byte| next_bytes[usize::from(byte)])
                && let Some(found) = self.follow(rest, end)?
            {
                return Ok(Some(found));
            } else if spare == 0 {
                return Ok(None);
            }
            (spare, end) = (spare - 1, end - 1);
            while is_wide && text[end] & 0xc0 == 0x80 {
                end -= 1;
            }
        }
    }

    #[inline(always)]
    fn holds(&self, look: Look, at: usize) -> bool {
        // Outside the text is as good as a newline.
        let byte = |at: usize| self.text.get(at).copied().unwrap_or(b'\n');
        let (before, after) = (byte(at.wrapping_sub(1)), byte(at));
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        match look {
            Look::Start => at == 0,
            Look::End => at == self.text.len(),
            Look::StartLF => before == b'\n',
            Look::EndLF => after == b'\n',
            _ if !(before | after).is_ascii() => self.holds_by_library(look, at),
            Look::WordUnicode => is_word(before) != is_word(after),
            Look::WordStartHalfUnicode => !is_word(before),
            Look::WordEndHalfUnicode => !is_word(after),
            _ => self.holds_by_library(look, at),
        }
    }

    fn holds_by_library(&self, look: Look, at: usize) -> bool {
        // The two crates number their assertions alike.
        look::Look::from_repr(look.as_repr())
            .is_some_and(|look| self.chain.looks.matches(look, self.text, at))
    }
}

#[cfg(test)]
mod tests;
