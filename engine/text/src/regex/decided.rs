//! Tells the patterns in which the next bytes decide every choice, such as `[A-Z][a-z]*` or `(in|out)put`.
//!
//! There is only one way through such a pattern, so the match that a backtracker prefers is also the longest, and no
//! second search need look for a longer one.

use super::sieve::{Members, mark_bytes, overlap, union};
use regex_syntax::hir::{Hir, HirKind};

const NONE: Members = [false; 256];

pub(super) fn is_decided(pattern: &Hir) -> bool {
    first_bytes(pattern, NONE).is_some()
}

/// Empty if it starts with anything but plain text.
fn leading_text(pattern: &Hir) -> &[u8] {
    match pattern.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Concat(parts) => leading_text(&parts[0]),
        _ => &[],
    }
}

/// Whether no two can match at one place, as in `read|rest`.
fn start_with_distinct_texts(branches: &[Hir]) -> bool {
    let mut texts: Vec<_> = branches.iter().map(leading_text).collect();
    texts.sort();
    texts.windows(2).all(|pair| !pair[1].starts_with(pair[0]))
}

/// The bytes that can come first in `pattern` and what follows it, which starts with one of `after`. `None` if some byte
/// leaves a choice open.
fn first_bytes(pattern: &Hir, after: Members) -> Option<Members> {
    let mut bytes = NONE;
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => bytes = after,
        HirKind::Literal(literal) => bytes[usize::from(literal.0[0])] = true,
        HirKind::Class(_) => mark_bytes(pattern, &mut bytes),
        HirKind::Capture(group) => bytes = first_bytes(&group.sub, after)?,
        HirKind::Concat(parts) => {
            let mut backwards = parts.iter().rev();
            bytes = backwards.try_fold(after, |after, part| first_bytes(part, after))?;
        }
        HirKind::Repetition(repeat) => {
            let is_simple = matches!(repeat.sub.kind(), HirKind::Literal(_) | HirKind::Class(_));
            if !is_simple || !repeat.greedy {
                return None;
            }
            bytes = first_bytes(&repeat.sub, NONE)?;
            if repeat.max != Some(repeat.min) && overlap(&bytes, &after) {
                return None;
            } else if repeat.min == 0 {
                bytes = union(&bytes, &after);
            }
        }
        HirKind::Alternation(branches) => {
            let are_distinct = start_with_distinct_texts(branches);
            for branch in branches {
                let own = first_bytes(branch, after)?;
                let is_open = !are_distinct && overlap(&bytes, &own);
                if is_open || branch.properties().minimum_len()? == 0 {
                    return None;
                }
                bytes = union(&bytes, &own);
            }
        }
    }
    Some(bytes)
}
