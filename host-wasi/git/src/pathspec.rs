//! The words that choose paths in the work tree.

use crate::prelude::*;
use gix_glob::wildmatch::Mode;
use gix_pathspec::{Defaults, MagicSignature, SearchMode};
use std::cell::Cell;

pub struct Selector {
    pub written: Vec<u8>,
    /// From the top of the work tree.
    pub path: Vec<u8>,
    /// How much of it is matched byte for byte.
    literal: usize,
    /// Where the last folder of that part ends.
    pattern_start: usize,
    mode: Mode,
    excludes: bool,
    has_matched: Cell<bool>,
}

impl Selector {
    fn parse(repo: &Repository, written: &[u8]) -> Outcome<Self> {
        if written.is_empty() {
            fatal!(
                "empty string is not a valid pathspec. please use . instead if you meant to match all paths"
            );
        }
        let Ok(parsed) = gix_pathspec::parse(written, Defaults::default()) else {
            fatal!("Invalid pathspec magic in '{}'", show(written))
        };
        let has = |magic| parsed.signature.contains(magic);
        if has(MagicSignature::ICASE) || !parsed.attributes.is_empty() {
            unsupported!("the pathspec magic in '{}'", show(written));
        }
        let slash = if has(MagicSignature::MUST_BE_DIR) {
            "/"
        } else {
            ""
        };
        let (mut path, mut given) = (joined!(parsed.path(), slash), 0);
        if !has(MagicSignature::TOP) {
            path = repo.path_from_top(&path)?;
            // The current folder's name is never a pattern.
            let ends = repo.prefix.rfind_iter("/").map(|slash| slash + 1);
            let mut shared = ends.filter(|&end| path.starts_with(&repo.prefix[..end]));
            given = shared.next().unwrap_or(0);
        }
        let literal = match path[given..].find_byteset(b"*?[\\") {
            Some(at) if parsed.search_mode != SearchMode::Literal => given + at,
            _ => path.len(),
        };
        Ok(Self {
            written: written.into(),
            pattern_start: path[..literal]
                .rfind_byte(b'/')
                .map_or(0, |slash| slash + 1),
            path,
            literal,
            mode: match parsed.search_mode {
                SearchMode::PathAwareGlob => Mode::NO_MATCH_SLASH_LITERAL,
                _ => Mode::empty(),
            },
            excludes: parsed.is_excluded(),
            has_matched: Cell::new(false),
        })
    }

    pub fn has_wildcards(&self) -> bool {
        self.literal < self.path.len()
    }

    /// Without a final slash.
    pub fn name(&self) -> &[u8] {
        self.path.strip_suffix(b"/").unwrap_or(&self.path)
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let is_named = path.strip_prefix(&self.path[..]).is_some_and(|rest| {
            matches!(rest, [] | [b'/', ..]) || matches!(self.path[..], [] | [.., b'/'])
        });
        let (folder, pattern) = self.path.split_at(self.pattern_start);
        let fits = |rest: &[u8]| gix_glob::wildmatch(pattern.into(), rest.into(), self.mode);
        is_named || (self.has_wildcards() && path.strip_prefix(folder).is_some_and(fits))
    }
}

/// The paths that a command is limited to. With no selector it takes them all.
#[derive(Default)]
pub struct Pathspec(Vec<Selector>);

impl Pathspec {
    pub fn parse(repo: &Repository, words: &[Vec<u8>]) -> Outcome<Self> {
        let selectors = words.iter().map(|word| Selector::parse(repo, word));
        let mut pathspec = Self(selectors.collect::<Outcome<_>>()?);
        if !words.is_empty() && pathspec.selectors().next().is_none() {
            pathspec.0.push(Selector::parse(repo, b".")?);
        }
        Ok(pathspec)
    }

    /// With no words, it takes the current folder.
    pub fn parse_or_here(repo: &Repository, words: &[Vec<u8>]) -> Outcome<Self> {
        if words.is_empty() {
            Self::parse(repo, &[b".".into()])
        } else {
            Self::parse(repo, words)
        }
    }

    pub fn exactly(repo: &Repository, path: &[u8]) -> Outcome<Self> {
        Self::parse(repo, &[joined!(":(top,literal)", path)])
    }

    /// All that is in the folders where this may match.
    pub fn widened(&self, repo: &Repository) -> Outcome<Self> {
        let word = |selector: &Selector| {
            let end = if selector.has_wildcards() {
                selector.pattern_start
            } else {
                selector.literal
            };
            joined!(":(top,literal)", selector.path[..end])
        };
        Self::parse(repo, &Vec::from_iter(self.selectors().map(word)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that add paths.
    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.0.iter().filter(|selector| !selector.excludes)
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let mut is_chosen = self.is_empty();
        for selector in self.selectors().filter(|selector| selector.matches(path)) {
            selector.has_matched.set(true);
            is_chosen = true;
        }
        is_chosen
            && !self
                .0
                .iter()
                .any(|selector| selector.excludes && selector.matches(path))
    }

    /// `folder` ends in a slash.
    pub fn may_match_in(&self, folder: &[u8]) -> bool {
        let reaches = |selector: &Selector| {
            let literal = &selector.path[..selector.literal];
            literal.starts_with(folder) || folder.starts_with(literal)
        };
        self.is_empty() || self.selectors().any(reaches)
    }

    /// The selectors for which [`Pathspec::matches`] has seen no path.
    pub fn unmatched(&self) -> impl Iterator<Item = &Selector> {
        self.selectors()
            .filter(|selector| !selector.has_matched.get())
    }
}
