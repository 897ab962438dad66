//! A pattern that may need backtracking, and its relation to those that an automaton can run.

use regex_syntax::hir::{self, Class, ClassBytes, Hir, HirKind, Look};

/// Ends the attempt at one starting place, when backtracking reaches it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    /// No other start is tried.
    Commit,
    /// The next start is tried.
    Prune,
    /// The next start is where the verb stood.
    Skip,
}

#[derive(Clone)]
pub(super) enum Node {
    Literal(Vec<u8>),
    Class(Class),
    Look(Look),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Capture(usize, Box<Node>),
    Repeat {
        least: u32,
        most: Option<u32>,
        greedy: bool,
        body: Box<Node>,
    },
    Atomic(Box<Node>),
    Ahead(Box<Node>),
    Behind(Box<Node>),
    /// Matches nothing where its pattern does not match.
    Not(Box<Node>),
    /// The text of the first of these groups that has matched.
    Reference {
        groups: Vec<usize>,
        ignore_case: bool,
    },
    /// Runs the pattern of a group, or for 0 the whole.
    Call(usize),
    /// A test, and the patterns for its success and its failure.
    Condition(Box<[Node; 3]>),
    /// A test that one of these groups has matched.
    HasMatched(Vec<usize>),
    /// A test that a call, of this group or of any, is running.
    InCall(Option<usize>),
    /// `\K`
    Keep,
    /// `\G`
    SearchStart,
    Verb(Verb),
}

impl Node {
    pub const EMPTY: Self = Self::Sequence(Vec::new());

    pub fn fail() -> Self {
        Self::Class(Class::Bytes(ClassBytes::empty()))
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Condition(parts) => &parts[..],
            Self::Capture(_, body)
            | Self::Repeat { body, .. }
            | Self::Atomic(body)
            | Self::Ahead(body)
            | Self::Behind(body)
            | Self::Not(body) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    /// The first part, itself included, of which `wanted` holds.
    pub fn find(&self, wanted: &impl Fn(&Self) -> bool) -> Option<&Self> {
        if wanted(self) {
            Some(self)
        } else {
            self.children().iter().find_map(|child| child.find(wanted))
        }
    }

    /// The fewest characters that it can match, and the most if that is known.
    pub fn width(&self, utf8: bool) -> (usize, Option<usize>) {
        let either = |parts: &[Self]| {
            let widths = parts.iter().map(|part| part.width(utf8));
            widths
                .reduce(|a, b| (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b))))
                .unwrap_or((0, Some(0)))
        };
        match self {
            Self::Literal(bytes) => {
                let count = bytes
                    .iter()
                    .filter(|&&byte| !utf8 || byte & 0xC0 != 0x80)
                    .count();
                (count, Some(count))
            }
            Self::Class(_) => (1, Some(1)),
            Self::Sequence(parts) => {
                parts
                    .iter()
                    .map(|part| part.width(utf8))
                    .fold((0, Some(0)), |sum, part| {
                        (
                            sum.0.saturating_add(part.0),
                            sum.1.zip(part.1).and_then(|(a, b)| a.checked_add(b)),
                        )
                    })
            }
            Self::Choice(parts) => either(parts),
            Self::Condition(parts) => either(&parts[1..]),
            Self::Capture(_, body) | Self::Atomic(body) => body.width(utf8),
            Self::Repeat {
                least, most, body, ..
            } => {
                let (shortest, longest) = body.width(utf8);
                let longest = longest
                    .zip(*most)
                    .and_then(|(width, most)| width.checked_mul(most as usize));
                (shortest.saturating_mul(*least as usize), longest)
            }
            Self::Reference { .. } | Self::Call(_) => (0, None),
            _ => (0, Some(0)),
        }
    }

    /// Whether an automaton finds the same match. A backtracker has its own way with a repeated empty match.
    pub fn is_regular(&self) -> bool {
        let is_plain = match self {
            Self::Repeat { most, body, .. } => {
                *most != Some(0) && (*most == Some(1) || body.width(false).0 > 0)
            }
            Self::Literal(_) | Self::Class(_) | Self::Look(_) => true,
            Self::Sequence(_) | Self::Choice(_) | Self::Capture(..) => true,
            _ => false,
        };
        is_plain && self.children().iter().all(Self::is_regular)
    }

    /// A pattern that matches wherever this one does, and only there if this one is regular.
    pub fn to_hir(&self) -> Hir {
        let all = |parts: &[Self]| parts.iter().map(Self::to_hir).collect();
        let repeat = |min, max, greedy, sub| {
            Hir::repetition(hir::Repetition {
                min,
                max,
                greedy,
                sub: Box::new(sub),
            })
        };
        match self {
            Self::Literal(bytes) => Hir::literal(&bytes[..]),
            Self::Class(class) => Hir::class(class.clone()),
            Self::Look(look) => Hir::look(*look),
            Self::Sequence(parts) => Hir::concat(all(parts)),
            Self::Choice(parts) => Hir::alternation(all(parts)),
            Self::Condition(parts) => Hir::alternation(all(&parts[1..])),
            Self::Capture(group, body) => Hir::capture(hir::Capture {
                index: *group as u32,
                name: None,
                sub: Box::new(body.to_hir()),
            }),
            Self::Repeat {
                least,
                most,
                greedy,
                body,
            } => repeat(*least, *most, *greedy, body.to_hir()),
            Self::Atomic(body) => body.to_hir(),
            Self::Reference { .. } | Self::Call(_) => {
                repeat(0, None, false, Hir::dot(hir::Dot::AnyByte))
            }
            _ => Hir::empty(),
        }
    }

    /// Reads the translation of a POSIX pattern, where a group named `rN_G` stands in for the Nth back-reference, which
    /// is to group G. The stand-ins upset the count, so a real group after one is named `g_G`.
    pub fn from_hir(hir: &Hir, ignore_case: bool) -> Self {
        let convert = |part: &Hir| Self::from_hir(part, ignore_case);
        match hir.kind() {
            HirKind::Empty => Self::EMPTY,
            HirKind::Literal(literal) => Self::Literal(literal.0.to_vec()),
            HirKind::Class(class) => Self::Class(class.clone()),
            HirKind::Look(look) => Self::Look(*look),
            HirKind::Concat(parts) => Self::Sequence(parts.iter().map(convert).collect()),
            HirKind::Alternation(parts) => Self::Choice(parts.iter().map(convert).collect()),
            HirKind::Repetition(hir::Repetition {
                min,
                max,
                greedy,
                sub,
            }) => Self::Repeat {
                least: *min,
                most: *max,
                greedy: *greedy,
                body: Box::new(convert(sub)),
            },
            HirKind::Capture(capture) => {
                let (kind, number) = capture
                    .name
                    .as_ref()
                    .and_then(|name| name.split_once('_'))
                    .unwrap_or_default();
                let group = number.parse().unwrap_or(capture.index as usize);
                match kind.starts_with('r') {
                    true => Self::Reference {
                        groups: vec![group],
                        ignore_case,
                    },
                    false => Self::Capture(group, Box::new(convert(&capture.sub))),
                }
            }
        }
    }

    /// Runs of plain text that every match holds.
    pub fn required_literals(&self, found: &mut Vec<Vec<u8>>) {
        match self {
            Self::Literal(bytes) => found.push(bytes.clone()),
            Self::Sequence(_)
            | Self::Capture(..)
            | Self::Atomic(_)
            | Self::Repeat { least: 1.., .. } => {
                self.children()
                    .iter()
                    .for_each(|child| child.required_literals(found));
            }
            _ => {}
        }
    }
}
