//! Bracket expressions.

use super::{PatternOptions, first_unit, fold_case};

type Class = fn(char) -> bool;

#[derive(Debug)]
pub struct Set {
    /// A bit for each byte: the answer for an ASCII character, worked out once, and 1 for any other.
    bytes: [u64; 4],
    ranges: Vec<(u32, u32)>,
    classes: Vec<Class>,
    negated: bool,
    ignore_case: bool,
}

impl Set {
    /// Reads what follows a `[`. Also returns what follows the `]`.
    pub fn parse(source: &[u8], options: PatternOptions) -> Option<(Self, &[u8])> {
        let negated = matches!(source.first(), Some(b'!' | b'^'));
        let mut rest = &source[usize::from(negated)..];
        let mut set = Self {
            bytes: [0; 4],
            ranges: Vec::new(),
            classes: Vec::new(),
            negated,
            ignore_case: options.ignore_case,
        };
        loop {
            if let Some((name, after)) = delimited(rest, b':') {
                set.classes.extend(class(name));
                rest = after;
            } else {
                let low = member(&mut rest, options)?;
                let mut high = low;
                if rest.first() == Some(&b'-') && rest.get(1) != Some(&b']') {
                    rest = &rest[1..];
                    high = member(&mut rest, options)?;
                }
                set.ranges.push((set.fold(low), set.fold(high)));
            }
            if let Some(after) = rest.strip_prefix(b"]") {
                let ascii = set.ascii_members();
                set.bytes = [ascii as u64, (ascii >> 64) as u64, u64::MAX, u64::MAX];
                return Some((set, after));
            }
        }
    }

    #[inline]
    pub fn contains(&self, unit: u32) -> bool {
        if unit < 128 {
            self.may_hold(unit as u8)
        } else {
            self.work_out(unit)
        }
    }

    /// Whether `byte` could be part of a member.
    #[inline(always)]
    pub fn may_hold(&self, byte: u8) -> bool {
        self.bytes[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    fn ascii_members(&self) -> u128 {
        if self.ignore_case || !self.classes.is_empty() {
            return (0..128)
                .filter(|&unit| self.work_out(unit))
                .fold(0, |bits, unit| bits | 1 << unit);
        }
        let from = |unit: u32| u128::MAX.unbounded_shl(unit);
        let ranges = self
            .ranges
            .iter()
            .map(|&(low, high)| from(low) & !from(high.saturating_add(1)));
        let listed = ranges.fold(0, |bits, range| bits | range);
        if self.negated { !listed } else { listed }
    }

    fn work_out(&self, unit: u32) -> bool {
        let folded = self.fold(unit);
        let listed = self
            .ranges
            .iter()
            .any(|&(low, high)| (low..=high).contains(&folded))
            || char::from_u32(unit)
                .is_some_and(|character| self.classes.iter().any(|class| class(character)));
        listed != self.negated
    }

    fn fold(&self, unit: u32) -> u32 {
        if self.ignore_case {
            fold_case(unit)
        } else {
            unit
        }
    }
}

/// Reads `[:name:]`, `[=name=]` or `[.name.]`.
fn delimited(source: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    let inside = source.strip_prefix(&[b'[', mark])?;
    let end = memchr::memmem::find(inside, &[mark, b']'])?;
    Some((&inside[..end], &inside[end + 2..]))
}

fn member(rest: &mut &[u8], options: PatternOptions) -> Option<u32> {
    if let Some((name, after)) = delimited(rest, b'=').or_else(|| delimited(rest, b'.')) {
        *rest = after;
        return first_unit(name, options)
            .map(|(unit, length)| if length == name.len() { unit } else { u32::MAX });
    }
    let text = rest.strip_prefix(b"\\").unwrap_or(rest);
    let (unit, length) = first_unit(text, options)?;
    *rest = &text[length..];
    Some(unit)
}

fn class(name: &[u8]) -> Option<Class> {
    Some(match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| !c.is_control() && !c.is_whitespace() && !c.is_alphanumeric(),
        b"space" => char::is_whitespace,
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => return None,
    })
}
