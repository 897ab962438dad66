//! Which lines count as the same, and which changes do not count.

use super::options::opt;
use crate::compare::edits::{Change, changes, fewest_changes};
use crate::support::prelude::*;
use crate::support::unicode::is_space;
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use tellin_text::bytes::{line_spans, same};
use tellin_text::regex::{Flavor, Regex, RegexOptions};

/// The lines of two files, with their newlines.
pub type Lines<'a> = [&'a [&'a [u8]]; 2];

#[derive(Default)]
pub struct Likeness {
    /// The strongest of `-w`, `-b` and `-Z`.
    spacing: Option<Opt>,
    /// With `-E`, the distance between tab stops.
    tab_size: Option<usize>,
    ignores_case: bool,
    ignores_blank_lines: bool,
    pub ignored: Option<Regex>,
    is_minimal: bool,
}

/// What counts of a line. In the guest, the call of `memcmp` that `==` makes is slower than [`same`].
struct Key<'a>(Cow<'a, [u8]>);

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        same(&self.0, &other.0)
    }
}

impl Eq for Key<'_> {}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0);
    }
}

/// How many lines at the start and at the end are the same in both files, and further than `horizon` from a change.
fn common_ends([a, b]: Lines, horizon: usize) -> (usize, usize) {
    let agree = |(a, b): &(&&[u8], &&[u8])| same(a, b);
    let head = a.iter().zip(b).take_while(agree).count();
    let from_the_end = a[head..].iter().rev().zip(b[head..].iter().rev());
    let tail = from_the_end.take_while(agree).count();
    (head.saturating_sub(horizon), tail.saturating_sub(horizon))
}

pub fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    let with_newline = |line: Range<usize>| &text[line.start..text.len().min(line.end + 1)];
    line_spans(text, b'\n').map(with_newline).collect()
}

pub fn expand_tabs(line: &[u8], tab_size: usize) -> Vec<u8> {
    let (mut expanded, mut column) = (Vec::new(), 0);
    for &byte in line {
        let width = if byte == b'\t' {
            tab_size - column % tab_size
        } else {
            1
        };
        expanded.extend(std::iter::repeat_n(
            if byte == b'\t' { b' ' } else { byte },
            width,
        ));
        column = match byte {
            b'\r' => 0,
            b'\t' | b' '..=b'~' => column + width,
            _ => column,
        };
    }
    expanded
}

/// One expression that matches what any of `sources` does.
pub fn any_of(cx: &Context, sources: &[&[u8]]) -> Outcome<Option<Regex>> {
    let options = RegexOptions {
        utf8: cx.utf8,
        ..RegexOptions::new(Flavor::Basic)
    };
    Ok((!sources.is_empty())
        .then(|| Regex::any_of(sources, options))
        .transpose()
        .map_err(|error| error.to_string())?)
}

impl Likeness {
    pub fn new(cx: &Context, args: &Arguments, tab_size: usize) -> Outcome<Self> {
        let spacings = [
            opt::IGNORE_ALL_SPACE,
            opt::IGNORE_SPACE_CHANGE,
            opt::IGNORE_TRAILING_SPACE,
        ];
        Ok(Self {
            spacing: spacings.into_iter().find(|&option| args.has(option)),
            tab_size: args.has(opt::IGNORE_TAB_EXPANSION).then_some(tab_size),
            is_minimal: args.has(opt::MINIMAL),
            ignores_case: args.has(opt::IGNORE_CASE),
            ignores_blank_lines: args.has(opt::IGNORE_BLANK_LINES),
            ignored: any_of(
                cx,
                &args.values(opt::IGNORE_MATCHING_LINES).collect::<Vec<_>>(),
            )?,
        })
    }

    fn compares_bytes(&self) -> bool {
        self.spacing.is_none() && self.tab_size.is_none() && !self.ignores_case
    }

    /// Whether every difference counts.
    pub fn is_strict(&self) -> bool {
        self.compares_bytes() && !self.ignores_blank_lines && self.ignored.is_none()
    }

    fn key<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let mut key = Cow::Borrowed(if self.spacing.is_some() {
            line.trim_ascii_end()
        } else {
            line
        });
        if self.spacing == Some(opt::IGNORE_ALL_SPACE) {
            key.to_mut().retain(|&byte| !is_space(byte));
        } else if self.spacing == Some(opt::IGNORE_SPACE_CHANGE) {
            key.to_mut()
                .iter_mut()
                .filter(|byte| is_space(**byte))
                .for_each(|byte| *byte = b' ');
            key.to_mut().dedup_by(|a, b| [*a, *b] == *b"  ");
        } else if let Some(tab_size) = self.tab_size {
            key = expand_tabs(&key, tab_size).into();
        }
        if self.ignores_case {
            key.to_ascii_lowercase().into()
        } else {
            key
        }
    }

    /// Gives equal lines equal numbers, and says how many there are.
    fn number(&self, lines: Lines) -> ([Vec<u32>; 2], usize) {
        let hasher = foldhash::fast::FixedState::default();
        let mut known =
            indexmap::IndexSet::<Key, _>::with_capacity_and_hasher(lines[0].len(), hasher);
        let numbers = lines.map(|lines| {
            // Most lines of the second file follow each other as in the first, which spares a search of the table.
            let mut next = 0;
            let numbers = lines.iter().map(|line| Key(self.key(line))).map(|key| {
                let number = if known.get_index(next) == Some(&key) {
                    next
                } else {
                    known.insert_full(key).0
                };
                next = number + 1;
                number as u32
            });
            numbers.collect()
        });
        (numbers, known.len())
    }

    pub async fn changes(&self, os: &dyn Os, lines: Lines<'_>, horizon: usize) -> Vec<Change> {
        let (head, tail) = match self.compares_bytes() {
            true => common_ends(lines, horizon),
            false => (0, 0),
        };
        let (numbers, kinds) = self.number(lines.map(|lines| &lines[head..lines.len() - tail]));
        let numbers = numbers.each_ref().map(Vec::as_slice);
        let mut found = if self.is_minimal {
            fewest_changes(os, numbers, kinds, horizon).await
        } else {
            changes(Some(os), numbers, kinds, horizon).await
        };
        for range in found.as_flattened_mut() {
            *range = head + range.start..head + range.end;
        }
        found
    }

    pub fn counts(&self, lines: Lines, change: &Change) -> bool {
        let is_ignored = |line: &&[u8]| {
            let text = line.strip_suffix(b"\n").unwrap_or(line);
            let is_blank = if self.spacing.is_some() {
                text.trim_ascii()
            } else {
                text
            }
            .is_empty();
            (self.ignores_blank_lines && is_blank)
                || self
                    .ignored
                    .as_ref()
                    .is_some_and(|regex| regex.is_match(text))
        };
        !(0..2).all(|side| lines[side][change[side].clone()].iter().all(is_ignored))
    }
}
