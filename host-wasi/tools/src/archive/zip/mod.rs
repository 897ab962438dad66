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
    let is_listed = |index: usize| {
        let last = args.flags.iter().rfind(|flag| flag.position <= index);
        last.map(|flag| flag.name).filter(|name| markers.contains(name)) == marker
    };
    (1..args.operands.len()).filter(|&index| is_listed(index)).map(|index| &args.operands[index][..]).collect()
}

fn patterns(cx: &Context, sources: &[&[u8]], ignore_case: bool) -> Vec<Pattern> {
    sources.iter().map(|source| cx.pattern(source.strip_prefix(b"./").unwrap_or(source), ignore_case)).collect()
}

fn any_matches(patterns: &[Pattern], name: &[u8]) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}
