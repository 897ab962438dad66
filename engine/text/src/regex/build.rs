//! Compiles patterns for the engine that suits them.

use super::automaton::Automaton;
use super::backtrack::Backtracker;
use super::options::{Extent, Flavor, RegexOptions};
use super::perl;
use super::translate::{Translation, translate};
use super::tree::Node;
use super::trie::without_groups;
use super::{Engine, Groups, RegexError};
use regex_automata::util::syntax;
use regex_syntax::hir::Hir;
use std::cell::OnceCell;

fn translate_all(
    patterns: &[&[u8]],
    options: RegexOptions,
    widen: bool,
) -> Result<Translation, RegexError> {
    let posix = options.flavor != Flavor::Rust;
    let (before, after) = match options.extent {
        Extent::Anywhere => ("(?:", ")"),
        Extent::Word => (r"\b{start-half}(?:", r")\b{end-half}"),
        Extent::Line => ("^(?:", ")$"),
    };
    let mut out = Translation {
        text: before.into(),
        ambiguous: posix && patterns.len() > 1,
        word_boundaries: options.extent == Extent::Word,
        ..Translation::default()
    };
    for (index, pattern) in patterns.iter().enumerate() {
        out.text.push_str(if index > 0 { "|" } else { "" });
        if posix {
            translate(pattern, options, widen, &mut out)?;
        } else {
            out.text.push_str(
                str::from_utf8(pattern)
                    .map_err(|_| RegexError("the pattern is not UTF-8".into()))?,
            );
        }
    }
    out.text
        .push_str(if patterns.is_empty() { "[a&&b]" } else { "" });
    out.text.push_str(after);
    if !posix && options.extent == Extent::Anywhere && !patterns.is_empty() {
        // Unwrapped, so that an error shows the user's own text.
        out.text = out.text[before.len()..out.text.len() - after.len()].into();
    }
    Ok(out)
}

/// Reads the syntax of the `regex` crate.
fn parse(text: &str, options: RegexOptions) -> Result<Hir, RegexError> {
    let config = syntax::Config::new()
        .utf8(false)
        .unicode(options.utf8)
        .case_insensitive(options.ignore_case);
    syntax::parse_with(text, &config.multi_line(options.multiline))
        .map_err(|error| RegexError(error.to_string()))
}

/// What an automaton must find out, besides where a match starts.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// The longest match may not be the preferred one.
    ambiguous: bool,
    /// The groups of a list of patterns, which nothing asks for. Each state would need room for all of them.
    drops_groups: bool,
}

pub(super) fn automaton(
    text: &str,
    options: RegexOptions,
    goal: Goal,
) -> Result<Automaton, RegexError> {
    let mut pattern = parse(text, options)?;
    if goal.drops_groups {
        pattern = without_groups(&pattern);
    }
    Automaton::new(pattern, goal.ambiguous)
}

/// A compiled pattern, its groups, and pieces of text that every match holds.
type Built = (Engine, Groups, Vec<Vec<u8>>);

pub(super) fn build_perl(patterns: &[&[u8]], options: RegexOptions) -> Result<Built, RegexError> {
    let joined = if patterns.is_empty() {
        b"(*FAIL)".to_vec()
    } else {
        patterns.join(&b'|')
    };
    let ((pattern, groups), mut literals) = (perl::parse(&joined, options)?, Vec::new());
    pattern.required_literals(&mut literals);
    let engine = match pattern
        .is_regular()
        .then(|| Automaton::new(pattern.to_hir(), false))
    {
        Some(Ok(automaton)) => Engine::Automaton(automaton),
        _ => Engine::Backtracker(Box::new(Backtracker::new(
            &pattern,
            groups.count,
            options.utf8,
            false,
        )?)),
    };
    Ok((engine, groups, literals))
}

pub(super) fn build(patterns: &[&[u8]], options: RegexOptions) -> Result<Built, RegexError> {
    let Translation {
        text,
        groups,
        back_references,
        ambiguous,
        word_boundaries,
        large_classes,
        mut literals,
        has_choice,
    } = translate_all(patterns, options, false)?;
    literals.retain(|run| {
        !run.is_empty() && !has_choice && patterns.len() == 1 && !options.ignore_case
    });
    let goal = Goal {
        ambiguous,
        drops_groups: groups > 0
            && back_references == 0
            && patterns.len() > 1
            && options.flavor != Flavor::Rust,
    };
    let mut groups = Groups {
        count: if goal.drops_groups { 0 } else { groups },
        names: Vec::new(),
    };
    let engine = if back_references > 0 {
        let pattern = Node::from_hir(&parse(&text, options)?, options.ignore_case);
        Engine::Backtracker(Box::new(Backtracker::new(
            &pattern,
            groups.count,
            options.utf8,
            true,
        )?))
    } else if large_classes && !word_boundaries && !options.ignore_case {
        let wide = automaton(&translate_all(patterns, options, true)?.text, options, goal)?;
        Engine::AsciiFirst {
            wide,
            exact: OnceCell::new(),
            text,
            goal,
        }
    } else {
        let automaton = automaton(&text, options, goal)?;
        if options.flavor == Flavor::Rust {
            groups = automaton.groups();
        }
        Engine::Automaton(automaton)
    };
    Ok((engine, groups, literals))
}
