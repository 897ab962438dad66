//! Tells the patterns in which the next byte decides every choice, such as `[A-Z][a-z]*` or `(in|out)put`.
//!
//! There is only one way through such a pattern, so the match that a backtracker prefers is also the longest, and no
//! second search need look for a longer one.

use super::sieve::{Members, mark_bytes, overlap, union};
use regex_syntax::hir::{Hir, HirKind};

const NONE: Members = [false; 256];

pub(super) fn is_decided(pattern: &Hir) -> bool {
    first_bytes(pattern, NONE).is_some()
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
            for branch in branches {
                let own = first_bytes(branch, after)?;
                if branch.properties().minimum_len()? == 0 || overlap(&bytes, &own) {
                    return None;
                }
                bytes = union(&bytes, &own);
            }
        }
    }
    Some(bytes)
}
