//! Bracket expressions.

use super::{PatternOptions, first_unit, fold_case};

type Class = fn(char) -> bool;

#[derive(Debug)]
pub struct Set {
    /// The answer for each ASCII character, worked out once.
    ascii: u128,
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
            ascii: 0,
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
                set.ascii = (0..128)
                    .filter(|&unit| set.work_out(unit))
                    .fold(0, |bits, unit| bits | 1 << unit);
                return Some((set, after));
            }
        }
    }

    #[inline]
    pub fn contains(&self, unit: u32) -> bool {
        if unit < 128 {
            self.ascii >> unit & 1 == 1
        } else {
            self.work_out(unit)
        }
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
