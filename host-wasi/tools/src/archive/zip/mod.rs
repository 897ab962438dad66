//! `zip` and `unzip`. An archive is held in memory, as its index is at the end.

pub mod add;
mod container;
mod listing;
mod member;
pub mod unzip;

use crate::support::prelude::*;
use tellin_text::pattern::Pattern;

/// The operands after the archive's name that follow `marker`, and not another of `markers`; or those that follow none.
fn operands_after<'a>(args: &'a Arguments, markers: &[Opt], marker: Option<Opt>) -> Vec<&'a [u8]> {
    let (mut flags, mut current, mut found) = (args.flags.iter().peekable(), None, Vec::new());
    for (index, operand) in args.operands.iter().enumerate() {
        while let Some(flag) = flags.next_if(|flag| flag.position <= index) {
            current =
                Some(flag.name).filter(|name| markers.contains(name) && flag.value.is_empty());
        }
        if operand == b"@" && current.is_some() {
            current = None;
        } else if index > 0 && current == marker {
            found.push(&operand[..]);
        }
    }
    found
}

fn patterns(cx: &Context, sources: &[&[u8]], ignore_case: bool) -> Vec<Pattern> {
    sources
        .iter()
        .map(|source| cx.pattern(source.strip_prefix(b"./").unwrap_or(source), ignore_case))
        .collect()
}

fn any_matches(patterns: &[Pattern], name: &[u8]) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}
