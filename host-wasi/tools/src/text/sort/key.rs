//! The parts of a line that `sort` compares, and how.

use crate::data::hashes::Md5;
use crate::support::numbers::{parse_count, split_digits};
use crate::support::order::{compare_digits, compare_versions};
use crate::support::prelude::*;
use crate::support::unicode::{blanks, is_blank};
use std::cmp::Ordering;
use std::ops::Range;
use tellin_text::bytes::{compare, equal, find_near, positions};
use tellin_text::printf::parse_float_prefix;

/// `-R` orders keys by the MD5 sum of these bytes and the key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Salt {
    pub bytes: [u8; 16],
    /// Outside the C locale, the sum also covers a NUL after the key.
    pub ends_with_nul: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Text,
    Numeric,
    General,
    Human,
    Month,
    Version,
    Random(Salt),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Rules {
    pub kind: Kind,
    pub reverse: bool,
    pub fold: bool,
    pub dictionary: bool,
    pub printable: bool,
    /// Whether blanks are skipped at the start, and at the end.
    skip_blanks: [bool; 2],
}

impl Rules {
    /// Applies an option's letter. `ends` says which ends `b` is about.
    pub fn add(&mut self, letter: u8, ends: Range<usize>, salt: Salt) -> bool {
        match letter {
            b'b' => self.skip_blanks[ends].fill(true),
            b'd' => self.dictionary = true,
            b'f' => self.fold = true,
            b'i' => self.printable = true,
            b'r' => self.reverse = true,
            b'n' => self.kind = Kind::Numeric,
            b'g' => self.kind = Kind::General,
            b'h' => self.kind = Kind::Human,
            b'M' => self.kind = Kind::Month,
            b'V' => self.kind = Kind::Version,
            b'R' => self.kind = Kind::Random(salt),
            _ => return false,
        }
        true
    }
}

#[derive(Clone, Copy, Default)]
pub struct Key {
    /// Fields and characters to skip.
    start: (usize, usize),
    /// Fields to skip, and characters to take; 0 takes the whole field.
    end: Option<(usize, usize)>,
    separator: Option<u8>,
    pub rules: Rules,
}

/// A number as `sort -n` reads it.
pub struct Decimal<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    rest: &'a [u8],
}

fn skip_blanks(line: &[u8], from: usize) -> usize {
    from + line[from..]
        .iter()
        .take_while(|&&byte| is_blank(byte))
        .count()
}

impl<'a> Decimal<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let text = &text[skip_blanks(text, 0)..];
        let negative = text.starts_with(b"-");
        let (whole, rest) = split_digits(&text[usize::from(negative)..]);
        let (fraction, rest) = rest
            .strip_prefix(b".")
            .map_or((&[][..], rest), split_digits);
        let fraction = &fraction[..fraction
            .iter()
            .rposition(|&digit| digit != b'0')
            .map_or(0, |last| last + 1)];
        Self {
            negative,
            whole,
            fraction,
            rest,
        }
    }

    fn sign(&self) -> i32 {
        let is_zero = self.fraction.is_empty() && self.whole.iter().all(|&digit| digit == b'0');
        if is_zero {
            0
        } else {
            1 - 2 * i32::from(self.negative)
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitude =
            compare_digits(self.whole, other.whole).then_with(|| self.fraction.cmp(other.fraction));
        self.sign().cmp(&other.sign()).then(if self.negative {
            magnitude.reverse()
        } else {
            magnitude
        })
    }

    fn unit(&self, fold: bool) -> i32 {
        let letter = self.rest.first().map(|&letter| {
            if fold || letter == b'k' {
                letter.to_ascii_uppercase()
            } else {
                letter
            }
        });
        self.sign()
            * b"KMGTPEZY"
                .iter()
                .position(|&unit| Some(unit) == letter)
                .map_or(0, |power| power as i32 + 1)
    }

    /// An integer in the same order, if a double holds the value exactly enough.
    pub fn ordinal(&self) -> Option<u64> {
        if self.whole.len() + self.fraction.len() > 15 {
            return None;
        }
        let scale = 10i64.pow(self.fraction.len() as u32);
        Some(float_ordinal(self.digits() as f64 / scale as f64))
    }

    /// An integer in the order of `-h`, if there is room for the unit above the number in thousandths.
    fn ordinal_with_unit(&self, fold: bool) -> Option<u64> {
        if self.whole.len() > 14 || self.fraction.len() > 3 {
            return None;
        }
        let thousandths = self.digits() * 10i64.pow(3 - self.fraction.len() as u32);
        let ordinal = (i64::from(self.unit(fold)) << 59) + thousandths;
        Some(ordinal.cast_unsigned() ^ 1 << 63)
    }

    /// With its sign, and without its point.
    fn digits(&self) -> i64 {
        let all = self.whole.iter().chain(self.fraction);
        let value = all.fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        if self.negative { -value } else { value }
    }
}

fn float_ordinal(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 1 {
        !bits
    } else {
        bits | 1 << 63
    }
}

impl Key {
    pub fn whole_line(rules: Rules) -> Self {
        Self {
            rules,
            ..Self::default()
        }
    }

    /// Reads `F[.C][OPTS][,F[.C][OPTS]]`. A key with no letters of its own takes `inherited`.
    pub fn parse(
        spec: &[u8],
        separator: Option<u8>,
        inherited: Rules,
        salt: Salt,
    ) -> Outcome<Self> {
        let bad = |why: &str| format!("{why}: invalid field specification {}", quote_value(spec));
        let mut key = Self {
            separator,
            ..Self::default()
        };
        for (side, part) in spec.splitn(2, |&byte| byte == b',').enumerate() {
            let number = |text, place| {
                let (digits, rest) = split_digits(text);
                let missing = || {
                    format!(
                        "invalid number {place}: invalid count at start of {}",
                        quote_value(text)
                    )
                };
                parse_count(digits)
                    .map(|count| (count.min(u32::MAX as u64 / 4) as usize, rest))
                    .ok_or_else(missing)
            };
            let (field, rest) = number(part, ["at field start", "after ','"][side])?;
            let (character, letters) = rest
                .strip_prefix(b".")
                .map_or(Ok((1 - side, rest)), |rest| number(rest, "after '.'"))?;
            let field = field
                .checked_sub(1)
                .ok_or_else(|| bad("field number is zero"))?;
            if side == 0 {
                key.start = (
                    field,
                    character
                        .checked_sub(1)
                        .ok_or_else(|| bad("character offset is zero"))?,
                );
            } else {
                key.end = Some((field, character));
            }
            if !letters
                .iter()
                .all(|&letter| key.rules.add(letter, side..side + 1, salt))
            {
                return Err(bad("stray character in field spec").into());
            }
        }
        if key.rules == Rules::default() {
            key.rules = inherited;
        }
        Ok(key)
    }

    fn field_end(&self, line: &[u8], from: usize) -> usize {
        match self.separator {
            Some(separator) => {
                find_near(separator, &line[from..]).map_or(line.len(), |at| from + at)
            }
            None => {
                let from = skip_blanks(line, from);
                positions(&line[from..], blanks)
                    .next()
                    .map_or(line.len(), |at| from + at)
            }
        }
    }

    fn skip_fields(&self, line: &[u8], at: usize, count: usize) -> usize {
        let Some(earlier) = count.checked_sub(1) else {
            return at;
        };
        let rest = &line[at..];
        let end = match self.separator {
            Some(separator) => positions(rest, |lanes| equal(lanes, separator))
                .nth(earlier)
                .map(|end| end + 1),
            None => {
                let ends_field = |&blank: &usize| blank > 0 && !is_blank(rest[blank - 1]);
                positions(rest, blanks).filter(ends_field).nth(earlier)
            }
        };
        end.map_or(line.len(), |end| at + end)
    }

    #[inline]
    pub fn locate(&self, line: &[u8]) -> Range<usize> {
        let offset = |at, side: usize, count: usize| {
            (if self.rules.skip_blanks[side] {
                skip_blanks(line, at)
            } else {
                at
            } + count)
                .min(line.len())
        };
        let field = self.skip_fields(line, 0, self.start.0);
        let start = offset(field, 0, self.start.1);
        let end = self.end.map_or(line.len(), |(fields, characters)| {
            let at = match fields.checked_sub(self.start.0) {
                Some(more) => self.skip_fields(line, field, more),
                None => self.skip_fields(line, 0, fields),
            };
            if characters == 0 {
                self.field_end(line, at)
            } else {
                offset(at, 1, characters)
            }
        });
        start..end.max(start)
    }

    fn significant<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = u8> + use<'a> {
        let Rules {
            fold,
            dictionary,
            printable,
            ..
        } = self.rules;
        let counts = move |byte: &u8| match dictionary {
            true => byte.is_ascii_alphanumeric() || is_blank(*byte),
            false => !printable || (b' '..=b'~').contains(byte),
        };
        text.iter().copied().filter(counts).map(move |byte| {
            if fold {
                byte.to_ascii_uppercase()
            } else {
                byte
            }
        })
    }

    /// An integer that orders the key's `text` completely, for the kinds that have one.
    pub fn ordinal(&self, text: &[u8]) -> Option<u64> {
        let trimmed = &text[skip_blanks(text, 0)..];
        match self.rules.kind {
            Kind::Numeric => Decimal::new(text).ordinal(),
            Kind::General => Some(match parse_float_prefix(trimmed) {
                (_, 0) => 0,
                (value, _) if value.is_nan() => 1,
                (value, _) => float_ordinal(value),
            }),
            Kind::Month => {
                let mut months = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC".chunks(3);
                let found = months.position(|month| {
                    trimmed
                        .get(..3)
                        .is_some_and(|name| name.eq_ignore_ascii_case(month))
                });
                Some(found.map_or(0, |month| month as u64 + 1))
            }
            Kind::Random(salt) => {
                let mut key: Vec<u8> = self.significant(text).collect();
                if salt.ends_with_nul && key.last().is_some_and(|&last| last != 0) {
                    key.push(0);
                }
                let mut sum = Md5::new();
                sum.update(&salt.bytes);
                sum.update(&key);
                sum.finish().first_chunk().copied().map(u64::from_be_bytes)
            }
            Kind::Human => Decimal::new(text).ordinal_with_unit(self.rules.fold),
            Kind::Text | Kind::Version => None,
        }
    }

    /// Whether it is the whole line, in the order of its bytes.
    #[inline]
    fn is_plain(&self) -> bool {
        self.start == (0, 0) && self.end.is_none() && self.rules == Rules::default()
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let (a, b) = (&a[self.locate(a)], &b[self.locate(b)]);
        let Rules {
            kind,
            fold,
            dictionary,
            printable,
            reverse,
            ..
        } = self.rules;
        let order = match kind {
            Kind::Text if fold || dictionary || printable => {
                self.significant(a).cmp(self.significant(b))
            }
            Kind::Text => compare(a, b),
            Kind::Numeric => Decimal::new(a).compare(&Decimal::new(b)),
            Kind::Human => {
                let (a, b) = (Decimal::new(a), Decimal::new(b));
                a.unit(fold).cmp(&b.unit(fold)).then_with(|| a.compare(&b))
            }
            Kind::Version if fold || dictionary || printable => compare_versions(
                &self.significant(a).collect::<Vec<_>>(),
                &self.significant(b).collect::<Vec<_>>(),
            ),
            Kind::Version => compare_versions(a, b),
            Kind::General | Kind::Month | Kind::Random(_) => self.ordinal(a).cmp(&self.ordinal(b)),
        };
        if reverse { order.reverse() } else { order }
    }
}

#[inline]
pub fn compare_lines(keys: &[Key], a: &[u8], b: &[u8]) -> Ordering {
    if keys.first().is_some_and(Key::is_plain) {
        return compare(a, b);
    }
    keys.iter()
        .map(|key| key.compare(a, b))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}
