//! Which lines count as the same, and which changes do not count.

use super::options::opt;
use crate::compare::edits::{Change, changes, fewest_changes};
use crate::support::prelude::*;
use crate::support::unicode::is_space;
use std::borrow::Cow;
use std::ops::Range;
use tellin_text::bytes::line_spans;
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
            indexmap::IndexSet::<Cow<[u8]>, _>::with_capacity_and_hasher(lines[0].len(), hasher);
        let numbers = lines.map(|lines| {
            // Most lines of the second file follow each other as in the first, which spares a search of the table.
            let mut next = 0;
            let numbers = lines.iter().map(|line| self.key(line)).map(|key| {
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
        let (numbers, kinds) = self.number(lines);
        let numbers = numbers.each_ref().map(Vec::as_slice);
        if self.is_minimal {
            fewest_changes(os, numbers, kinds, horizon).await
        } else {
            changes(Some(os), numbers, kinds, horizon).await
        }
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
