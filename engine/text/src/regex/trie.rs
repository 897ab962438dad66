//! Makes the branches of a large choice share their starts, so that `ab.|ac+|d` becomes `a(b.|c+)|d`.
//!
//! A match may start anywhere, so at every byte an automaton is at the start of every branch. With thousands of them,
//! each of its states is too large to keep, and each byte costs as much as the whole pattern. The library shares starts
//! itself only if all the branches are plain text.

use super::sieve::{Members, mark_bytes, overlap};
use regex_syntax::hir::{Capture, Hir, HirKind, Repetition};

/// A smaller choice is left as it is.
const MANY_BRANCHES: usize = 16;
/// How often a branch may fork, which bounds the recursion here and in the library.
const DEEPEST: usize = 16;
/// How many forks a branch looks back over, for one that starts as it does.
const MOST_PASSED: usize = 256;

/// One of the things that a branch matches in a row.
#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    /// One character.
    Text(&'a [u8]),
    Other(&'a Hir),
}

impl Step<'_> {
    fn to_hir(self) -> Hir {
        match self {
            Self::Text(character) => Hir::literal(character),
            Self::Other(pattern) => pattern.clone(),
        }
    }

    /// Whether it matches in one way at most.
    fn is_certain(self) -> bool {
        match self {
            Self::Text(_) => true,
            Self::Other(pattern) => matches!(pattern.kind(), HirKind::Class(_) | HirKind::Look(_)),
        }
    }

    /// The bytes that it can start with, if it is one character.
    fn first_bytes(self) -> Option<Members> {
        let mut bytes = [false; 256];
        match self {
            Self::Text(character) => bytes[usize::from(character[0])] = true,
            Self::Other(class) if matches!(class.kind(), HirKind::Class(_)) => {
                mark_bytes(class, &mut bytes)
            }
            Self::Other(_) => return None,
        }
        Some(bytes)
    }

    /// Whether the two never match at the same place.
    fn excludes(self, other: Self) -> bool {
        if let (Self::Text(own), Self::Text(other)) = (self, other) {
            return !own.starts_with(other) && !other.starts_with(own);
        }
        let both = self.first_bytes().zip(other.first_bytes());
        both.is_some_and(|(own, other)| !overlap(&own, &other))
    }
}

fn steps(branch: &Hir) -> Vec<Step<'_>> {
    match branch.kind() {
        HirKind::Empty => Vec::new(),
        HirKind::Concat(parts) => parts.iter().flat_map(steps).collect(),
        HirKind::Literal(literal) => {
            let characters = literal.0.chunk_by(|_, next| next & 0xc0 == 0x80);
            characters.map(Step::Text).collect()
        }
        _ => vec![Step::Other(branch)],
    }
}

/// Sorts branches into forks, each of those with the same first step.
fn forks<'a, 'b>(branches: Vec<&'a [Step<'b>]>, keeps_order: bool) -> Vec<Vec<&'a [Step<'b>]>> {
    let mut forks: Vec<Vec<&[Step]>> = Vec::new();
    'branches: for branch in branches {
        let own = branch.first().copied();
        for fork in forks.iter_mut().rev().take(MOST_PASSED) {
            let other = fork[0].first().copied();
            if own == other && (!keeps_order || own.is_none_or(Step::is_certain)) {
                fork.push(branch);
                continue 'branches;
            }
            // To overtake a branch changes nothing if only one of the two can match.
            if keeps_order
                && !own
                    .zip(other)
                    .is_some_and(|(own, other)| own.excludes(other))
            {
                break;
            }
        }
        forks.push(vec![branch]);
    }
    forks
}

fn choice(branches: Vec<&[Step]>, depth: usize, keeps_order: bool) -> Hir {
    let row = |steps: &[Step]| Vec::from_iter(steps.iter().map(|step| step.to_hir()));
    if depth == DEEPEST {
        return Hir::alternation(
            branches
                .into_iter()
                .map(|steps| Hir::concat(row(steps)))
                .collect(),
        );
    }
    let join = |fork: Vec<&[Step]>| {
        let first = fork[0];
        let is_shared = |&at: &usize| {
            let is_alike = |branch: &&[Step]| branch.get(at) == Some(&first[at]);
            (!keeps_order || first[at].is_certain()) && fork[1..].iter().all(is_alike)
        };
        if fork.len() == 1 || first.is_empty() {
            return Hir::concat(row(first));
        }
        let shared = (0..first.len()).take_while(is_shared).count();
        let (mut parts, rests) = (
            row(&first[..shared]),
            fork.iter().map(|branch| &branch[shared..]),
        );
        parts.push(choice(rests.collect(), depth + 1, keeps_order));
        Hir::concat(parts)
    };
    Hir::alternation(forks(branches, keeps_order).into_iter().map(join).collect())
}

fn is_large_choice(pattern: &Hir) -> bool {
    let properties = pattern.properties();
    matches!(pattern.kind(), HirKind::Alternation(branches) if branches.len() >= MANY_BRANCHES)
        && !properties.is_alternation_literal()
        && properties.explicit_captures_len() == 0
}

fn has_large_choice(pattern: &Hir) -> bool {
    is_large_choice(pattern) || pattern.kind().subs().iter().any(has_large_choice)
}

/// `pattern` with each of its parts replaced.
fn map_parts(pattern: &Hir, each: &dyn Fn(&Hir) -> Hir) -> Hir {
    match pattern.kind() {
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(each).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(each).collect()),
        HirKind::Repetition(repeat) => Hir::repetition(Repetition {
            sub: each(&repeat.sub).into(),
            ..*repeat
        }),
        HirKind::Capture(group) => Hir::capture(Capture {
            index: group.index,
            name: group.name.clone(),
            sub: each(&group.sub).into(),
        }),
        _ => pattern.clone(),
    }
}

fn share_all(pattern: &Hir, keeps_order: bool) -> Hir {
    if !is_large_choice(pattern) {
        return map_parts(pattern, &|part| share_all(part, keeps_order));
    }
    let branches = Vec::from_iter(pattern.kind().subs().iter().map(steps));
    choice(branches.iter().map(Vec::as_slice).collect(), 0, keeps_order)
}

/// It matches the same. Only with `keeps_order` does it also prefer the same among the matches from one place.
pub(super) fn share_starts(pattern: Hir, keeps_order: bool) -> Hir {
    if has_large_choice(&pattern) {
        share_all(&pattern, keeps_order)
    } else {
        pattern
    }
}

pub(super) fn without_groups(pattern: &Hir) -> Hir {
    match pattern.kind() {
        HirKind::Capture(group) => without_groups(&group.sub),
        _ => map_parts(pattern, &without_groups),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;
    use regex_automata::{Anchored, Input, MatchKind, meta, util::syntax};

    #[test]
    fn sharing_starts_changes_no_match() {
        let atoms = Vec::from_iter(
            r"a a b b c ab é è [ab] [bc] (?i:a) a* b+ c? a*? . \b ^ $ (?:a|bc)".split(' '),
        );
        let (mut random, mut changed) = (Rng::with_seed(1), 0);
        for trial in 0..60 {
            let kinds = random.usize(8..=atoms.len());
            let mut branch = |_| {
                String::from_iter((0..random.usize(1..5)).map(|_| atoms[random.usize(..kinds)]))
            };
            let source = format!(
                "(?:{})c?",
                Vec::from_iter((0..24).map(&mut branch)).join("|")
            );
            let (plain, keeps_order) = (syntax::parse(&source).unwrap(), trial % 3 > 0);
            let shared = share_starts(plain.clone(), keeps_order);
            changed += usize::from(shared != plain);
            let kind = if keeps_order {
                MatchKind::LeftmostFirst
            } else {
                MatchKind::All
            };
            let config = meta::Config::new()
                .match_kind(kind)
                .auto_prefilter(false)
                .hybrid(false);
            let build = |pattern| {
                meta::Builder::new()
                    .configure(config.clone())
                    .build_from_hir(pattern)
                    .unwrap()
            };
            let (plain, shared) = (build(&plain), build(&shared));
            for _ in 0..60 {
                let text = String::from_iter(
                    (0..6)
                        .map(|_| ['a', 'a', 'b', 'b', 'c', 'é', 'è', 'A', ' '][random.usize(..9)]),
                );
                let input = Input::new(&text).anchored(Anchored::Yes);
                assert_eq!(
                    shared.search_half(&input),
                    plain.search_half(&input),
                    "{source} on {text}"
                );
            }
        }
        assert!(changed > 50, "{changed}");
    }
}
