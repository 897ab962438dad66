//! Passes quickly over text in which a pattern cannot match.
//!
//! Most patterns have a stretch of fixed width that every match holds. Its three rarest places are probed, at many
//! positions at once. A pattern with a choice has one such window for each branch.

use crate::bytes::{LANES, Lanes, Quarters, STRIPE, Stripe, highest_bits, load, quarters};
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look, Repetition};

const MOST_WINDOWS: usize = 8;
/// How many rounds of a repetition join a stretch.
const MOST_ROUNDS: u32 = 12;
/// A sieve that lets through more than this share of all positions saves nothing.
const SELECTIVE: f32 = 0.02;
/// How much rarer a stretch must be to make up for a varying distance from the start of the match.
const DRIFT_PENALTY: f32 = 4.0;

pub(super) type Members = [bool; 256];

pub(super) fn union(a: &Members, b: &Members) -> Members {
    std::array::from_fn(|byte| a[byte] | b[byte])
}

pub(super) fn overlap(a: &Members, b: &Members) -> bool {
    a.iter().zip(b).any(|(a, b)| a & b)
}

/// A guess at the share of `byte` in text, logs and code.
const fn share(byte: u8) -> f32 {
    match byte {
        b' ' => 0.14,
        b'e' | b't' => 0.065,
        b'a' | b'i' | b'n' | b'o' | b'r' | b's' => 0.045,
        b'c' | b'd' | b'h' | b'l' | b'm' | b'p' | b'u' | b'\n' | b'0'..=b'2' => 0.022,
        b'j' | b'q' | b'x' | b'z' => 0.002,
        b'a'..=b'z' | b'3'..=b'9' | b'.' | b',' | b'"' | b'/' | b'-' | b':' | b'_' => 0.012,
        b'!'..=b'~' | b'\t' => 0.003,
        // These start the letters of whole alphabets.
        0xc3 | 0xce..=0xd1 | 0xe0..=0xe9 => 0.004,
        0x80..=0xbf => 0.001,
        _ => 0.0002,
    }
}

/// The shares of all the bytes below each.
static SHARES_BELOW: [f32; 257] = {
    let (mut sums, mut byte) = ([0.0; 257], 0);
    while byte < 256 {
        sums[byte + 1] = sums[byte] + share(byte as u8);
        byte += 1;
    }
    sums
};

fn share_of(low: u8, high: u8) -> f32 {
    SHARES_BELOW[usize::from(high) + 1] - SHARES_BELOW[usize::from(low)]
}

/// A test that some bytes pass, and few others.
#[derive(Clone, Copy)]
struct Hull {
    /// Set in a byte before it is compared, to take both cases of a letter.
    fold: u8,
    low: u8,
    high: u8,
    /// Whether all bytes beyond ASCII pass too.
    or_beyond: bool,
    share: f32,
}

impl Hull {
    fn between(low: u8, high: u8) -> Self {
        Self {
            fold: 0,
            low,
            high,
            or_beyond: false,
            share: share_of(low, high),
        }
    }

    fn around(bytes: impl Iterator<Item = u8> + Clone) -> Self {
        const CASE: u8 = 0x20;
        let ends = |fold: u8| {
            let folded = bytes.clone().map(|byte| byte | fold);
            folded.clone().min().zip(folded.max()).unwrap_or_default()
        };
        let ((low, high), (folded_low, folded_high)) = (ends(0), ends(CASE));
        let plain = Self::between(low, high);
        let share =
            share_of(folded_low, folded_high) + share_of(folded_low & !CASE, folded_high & !CASE);
        if share < plain.share {
            Self {
                fold: CASE,
                share,
                ..Self::between(folded_low, folded_high)
            }
        } else {
            plain
        }
    }
}

/// A [`Hull`] in every lane, and how far from the start of its stretch it looks.
#[derive(Clone, Copy)]
struct Probe {
    /// One more than the distance, since `^` looks at the byte before.
    reach: usize,
    fold: Lanes,
    low: Lanes,
    width: Lanes,
    beyond: Lanes,
    /// Whether only `low` passes, which takes half the work to test.
    is_single: bool,
}

impl Probe {
    fn new((reach, hull): (usize, Hull)) -> Self {
        Self {
            reach,
            fold: Lanes::splat(hull.fold),
            low: Lanes::splat(hull.low),
            width: Lanes::splat(hull.high - hull.low),
            beyond: Lanes::splat(u8::from(hull.or_beyond) << 7),
            is_single: hull.low == hull.high && !hull.or_beyond,
        }
    }

    #[inline(always)]
    fn passes(&self, lanes: Lanes) -> Lanes {
        let distance = (lanes | self.fold) - self.low;
        distance.min(self.width).simd_eq(distance) | (lanes & self.beyond)
    }

    /// As [`Probe::test`], for a whole stripe. `None` near an end of the text.
    #[inline(always)]
    fn test_stripe(&self, text: &[u8], at: usize) -> Option<Quarters> {
        let stripe: &Stripe = text
            .get((at + self.reach).checked_sub(1)?..)?
            .first_chunk()?;
        let part = |index: usize| load(&stripe[index * LANES..]);
        Some(if self.is_single {
            quarters(|index| (part(index) | self.fold).simd_eq(self.low))
        } else {
            quarters(|index| self.passes(part(index)))
        })
    }

    /// Sets the highest bit for each stretch that passes, of those that start from `at` on.
    #[inline(always)]
    fn test(&self, text: &[u8], at: usize) -> Lanes {
        let from = (at + self.reach).wrapping_sub(1);
        let lanes = match text.get(from..).and_then(<[u8]>::first_chunk) {
            Some(full) => Lanes::from_array(*full),
            None => load_at_edge(text, from),
        };
        if self.is_single {
            (lanes | self.fold).simd_eq(self.low)
        } else {
            self.passes(lanes)
        }
    }
}

/// Newlines surround the text, so that one probe serves for its ends and for those of its lines.
#[inline(always)]
fn load_at_edge(text: &[u8], from: usize) -> Lanes {
    static NEWLINES_AFTER: [[u8; LANES]; 2] = [[0; LANES], [b'\n'; LANES]];
    let is_before = from == usize::MAX;
    let rest = text
        .get(if is_before { 0 } else { from }..)
        .unwrap_or_default();
    let lanes =
        load(rest) | load(&NEWLINES_AFTER.as_flattened()[LANES.saturating_sub(rest.len())..]);
    if is_before {
        after_newline(lanes)
    } else {
        lanes
    }
}

#[cold]
fn after_newline(lanes: Lanes) -> Lanes {
    let moved = u128::from_le_bytes(lanes.to_array()) << 8 | u128::from(b'\n');
    Lanes::from_array(moved.to_le_bytes())
}

/// What a match holds before some point.
#[derive(Clone)]
pub(super) struct Lead {
    pub bytes: Members,
    pub shortest: usize,
    pub longest: usize,
}

impl Lead {
    fn or(&self, other: &Self) -> Self {
        Self {
            bytes: union(&self.bytes, &other.bytes),
            shortest: self.shortest.min(other.shortest),
            longest: self.longest.max(other.longest),
        }
    }

    fn then(&self, next: &Self) -> Self {
        Self {
            bytes: union(&self.bytes, &next.bytes),
            shortest: self.shortest.saturating_add(next.shortest),
            longest: self.longest.saturating_add(next.longest),
        }
    }
}

#[derive(Clone)]
struct Window {
    probes: [Probe; 3],
}

impl Window {
    #[inline(always)]
    fn test(&self, text: &[u8], at: usize) -> Lanes {
        let [first, second, third] = &self.probes;
        first.test(text, at) & second.test(text, at) & third.test(text, at)
    }

    #[inline(always)]
    fn test_stripe(&self, text: &[u8], at: usize) -> Option<Quarters> {
        let mut all = [Lanes::splat(0xff); 4];
        for probe in &self.probes {
            let passing = probe.test_stripe(text, at)?;
            all = quarters(|index| all[index] & passing[index]);
        }
        Some(all)
    }
}

#[derive(Clone, Default)]
pub struct Sieve {
    windows: Vec<Window>,
    /// A guess at the share of all positions that pass.
    share: f32,
}

impl Sieve {
    /// With what comes before the stretch, whichever window passes.
    pub(super) fn with_lead(pattern: &Hir) -> Option<(Self, Lead)> {
        let lead = Lead {
            bytes: [false; 256],
            shortest: 0,
            longest: 0,
        };
        let mut survey = Survey {
            places: Vec::new(),
            width: 0,
            before_stretch: lead.clone(),
            so_far: lead,
            best: None,
        };
        survey.walk(pattern);
        survey.end_stretch();
        survey.best.map(|(_, sieve, lead)| (sieve, lead))
    }

    fn for_any(branches: &[Hir]) -> Option<(Self, Lead)> {
        let (first, others) = branches.split_first()?;
        let add = |(sieve, lead): (Self, Lead), branch| {
            let (other, other_lead) = Self::with_lead(branch)?;
            Some((sieve.or(&other)?, lead.or(&other_lead)))
        };
        others.iter().try_fold(Self::with_lead(first)?, add)
    }

    /// Passes what either does, unless that takes too many probes.
    pub fn or(mut self, other: &Self) -> Option<Self> {
        self.windows.extend_from_slice(&other.windows);
        self.share += other.share;
        (self.windows.len() <= MOST_WINDOWS).then_some(self)
    }

    pub fn has_choice(&self) -> bool {
        self.windows.len() > 1
    }

    /// Whether it is likely to be worth asking before the pattern is run.
    pub fn is_selective(&self) -> bool {
        self.share < SELECTIVE
    }

    /// The first position from `from` on that passes. Every match that starts there or later holds or touches one. That
    /// is also so for the matches within each line of `text`, as if the pattern had been given that line alone.
    #[inline]
    pub fn find(&self, text: &[u8], from: usize) -> Option<usize> {
        let mut at = from;
        while at <= text.len() && !self.windows.is_empty() {
            let passing = match &self.windows[..] {
                [only] => only.test(text, at),
                windows => windows
                    .iter()
                    .fold(Lanes::splat(0), |any, window| any | window.test(text, at)),
            };
            let passing = passing.to_bitmask();
            if passing != 0 {
                return Some(at + passing.trailing_zeros() as usize).filter(|&at| at <= text.len());
            }
            at += LANES;
            if at + 2 * STRIPE <= text.len() {
                match self.find_in_stripes(text, at) {
                    Ok(found) => return Some(found),
                    Err(reached) => at = reached,
                }
            }
        }
        None
    }

    /// The first position that passes, or else where the end of the text came too near.
    fn find_in_stripes(&self, text: &[u8], mut at: usize) -> Result<usize, usize> {
        loop {
            let mut any = [Lanes::splat(0); 4];
            for window in &self.windows {
                let passing = window.test_stripe(text, at).ok_or(at)?;
                any = quarters(|index| any[index] | passing[index]);
            }
            if (any[0] | any[1] | any[2] | any[3]).to_bitmask() != 0 {
                return Ok(at + highest_bits(any).trailing_zeros() as usize);
            }
            at += STRIPE;
        }
    }
}

/// Goes through a pattern in search of its rarest stretch.
struct Survey {
    /// Of the current stretch, each with its [`Probe::reach`].
    places: Vec<(usize, Hull)>,
    width: usize,
    before_stretch: Lead,
    so_far: Lead,
    /// With its cost.
    best: Option<(f32, Sieve, Lead)>,
}

/// Adds the bytes that a match of `pattern` can hold.
pub(super) fn mark_bytes(pattern: &Hir, bytes: &mut Members) {
    match pattern.kind() {
        HirKind::Literal(literal) => {
            for &byte in &literal.0 {
                bytes[usize::from(byte)] = true;
            }
        }
        HirKind::Class(Class::Bytes(class)) => {
            for range in class.iter() {
                bytes[range.start().into()..=range.end().into()].fill(true);
            }
        }
        HirKind::Class(Class::Unicode(class)) => {
            for range in class.iter().take_while(|range| range.start().is_ascii()) {
                bytes[range.start() as usize..=(range.end() as usize).min(0x7f)].fill(true);
            }
            if !class.is_ascii() {
                bytes[0x80..].fill(true);
            }
        }
        other => other.subs().iter().for_each(|sub| mark_bytes(sub, bytes)),
    }
}

/// The encodings of a few characters that are equally long, such as the cases of a letter.
fn alike_encodings(class: &ClassUnicode) -> Option<Vec<String>> {
    const FEW: usize = 4;
    let characters = class.iter().flat_map(|range| range.start()..=range.end());
    let encodings: Vec<String> = characters.take(FEW + 1).map(String::from).collect();
    (encodings.len() <= FEW && class.minimum_len() == class.maximum_len()).then_some(encodings)
}

impl Survey {
    fn walk(&mut self, pattern: &Hir) {
        let newline = Hull::between(b'\n', b'\n');
        match pattern.kind() {
            HirKind::Look(Look::Start | Look::StartLF) => self.places.push((self.width, newline)),
            HirKind::Look(Look::End | Look::EndLF) => self.places.push((self.width + 1, newline)),
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                for &byte in &literal.0 {
                    self.add_place(Hull::between(byte, byte));
                }
                self.pass(pattern, 1, Some(1));
            }
            HirKind::Class(class) => self.walk_class(pattern, class),
            HirKind::Capture(group) => self.walk(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.walk(part)),
            HirKind::Repetition(repetition) => self.walk_repetition(repetition),
            HirKind::Alternation(branches) => {
                let before = self.so_far.clone();
                self.pass(pattern, 1, Some(1));
                self.end_stretch();
                if let Some((either, lead)) = Sieve::for_any(branches) {
                    self.consider(either.share, either, before.then(&lead));
                }
            }
        }
    }

    fn walk_class(&mut self, pattern: &Hir, class: &Class) {
        let mut bytes = [false; 256];
        mark_bytes(pattern, &mut bytes);
        let members = (0..=255).filter(|&byte| bytes[usize::from(byte)]);
        self.pass(pattern, 1, Some(1));
        let class = match class {
            Class::Unicode(class) if !class.is_ascii() => class,
            _ => return self.add_place(Hull::around(members)),
        };
        if let Some(encodings) = alike_encodings(class) {
            for at in 0..encodings[0].len() {
                let bytes = encodings.iter().map(|encoding| encoding.as_bytes()[at]);
                self.add_place(Hull::around(bytes));
            }
            return;
        }
        let ascii = Hull::around(members.filter(u8::is_ascii));
        self.add_place(Hull {
            or_beyond: true,
            share: ascii.share + share_of(0xc0, 0xff) / 4.0,
            ..ascii
        });
        self.end_stretch();
    }

    fn walk_repetition(&mut self, repetition: &Repetition) {
        let Repetition { min, max, sub, .. } = repetition;
        let is_simple = sub.kind().subs().is_empty();
        let rounds = (*min).min(if is_simple { MOST_ROUNDS } else { 1 });
        (0..rounds).for_each(|_| self.walk(sub));
        if *max != Some(rounds) {
            self.pass(sub, min - rounds, max.map(|max| max - rounds));
            self.end_stretch();
        }
    }

    fn add_place(&mut self, hull: Hull) {
        self.width += 1;
        self.places.push((self.width, hull));
    }

    /// Adds from `least` to `most` matches of `pattern` to the lead.
    fn pass(&mut self, pattern: &Hir, least: u32, most: Option<u32>) {
        let (lead, lengths) = (&mut self.so_far, pattern.properties());
        mark_bytes(pattern, &mut lead.bytes);
        let shortest = lengths.minimum_len().unwrap_or(0);
        lead.shortest = lead
            .shortest
            .saturating_add(shortest.saturating_mul(least as usize));
        lead.longest = match lengths.maximum_len().zip(most) {
            Some((longest, most)) => lead
                .longest
                .saturating_add(longest.saturating_mul(most as usize)),
            None => usize::MAX,
        };
    }

    fn end_stretch(&mut self) {
        if let Some(&first) = self.places.first() {
            let (mut rarest, mut share) = ([first; 3], 1.0);
            for chosen in &mut rarest {
                let shares = self.places.iter().map(|(_, hull)| hull.share).enumerate();
                if let Some((index, least)) = shares.min_by(|a, b| a.1.total_cmp(&b.1)) {
                    *chosen = self.places.swap_remove(index);
                    share *= least.min(1.0);
                }
            }
            let drifts = self.before_stretch.shortest != self.before_stretch.longest;
            let windows = vec![Window {
                probes: rarest.map(Probe::new),
            }];
            let cost = share * if drifts { DRIFT_PENALTY } else { 1.0 };
            self.consider(cost, Sieve { windows, share }, self.before_stretch.clone());
        }
        self.places.clear();
        (self.width, self.before_stretch) = (0, self.so_far.clone());
    }

    fn consider(&mut self, cost: f32, sieve: Sieve, lead: Lead) {
        if self.best.as_ref().is_none_or(|best| cost < best.0) {
            self.best = Some((cost, sieve, lead));
        }
    }
}
