//! The options that `diff`, `log`, `show` and `stash show` share, and the report that they ask for.

use super::lines::{self, Algorithm, Blanks, Method};
use super::renames::{self, FULL_SCORE, USUAL_SCORE};
use super::{Change, Origin, stat};
use crate::prelude::*;
use std::cell::Cell;
use std::rc::Rc;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

options! {
    pub mod shown;
    PATCH = "-p, -u, --patch": "print a patch",
    NO_PATCH = "-s, --no-patch": "print nothing about the changes",
    UNIFIED = "-U[N], --unified[=N]": "with N lines of context",
    STAT = "--stat[=WIDTH]": "print a bar for each file",
    NUMSTAT = "--numstat": "print two numbers for each",
    SHORTSTAT = "--shortstat": "print the totals",
    SUMMARY = "--summary": "say what is created, deleted or renamed",
    NAME_ONLY = "--name-only": "print only the paths",
    NAME_STATUS = "--name-status": "with a letter before each",
    NUL = "-z": "end paths with NUL, and do not quote them",
    FILTER = "--diff-filter=LETTERS": "only these kinds of change, or in small letters the others",
    PICKAXE = "-S TEXT": "only the files in which the count of TEXT changes",
    GREP = "-G PATTERN": "only those with a changed line that matches",
    FIND_RENAMES = "-M[N], --find-renames[=N]": "pair files that are so much alike, by default 50%",
    NO_RENAMES = "--no-renames": "pair none",
    REVERSE = "-R": "swap the two sides",
    TEXT = "-a, --text": "take every file for text",
    BINARY = "--binary": "print a patch, and refuse a binary file",
    FULL_INDEX = "--full-index": "do not shorten the names of objects",
    NO_PREFIX = "--no-prefix": "leave out a/ and b/",
    SRC_PREFIX = "--src-prefix=TEXT": "in place of a/",
    DST_PREFIX = "--dst-prefix=TEXT": "in place of b/",
    IGNORE_ALL_SPACE = "-w, --ignore-all-space": "compare lines without their blanks",
    IGNORE_SPACE_CHANGE = "-b, --ignore-space-change": "take any run of blanks for any other",
    IGNORE_SPACE_AT_EOL = "--ignore-space-at-eol": "compare lines without their last blanks",
    IGNORE_CR_AT_EOL = "--ignore-cr-at-eol": "or without a last carriage return",
    MINIMAL = "--minimal": "find the fewest changes",
    HISTOGRAM = "--histogram": "keep rare lines first",
    ALGORITHM = "--diff-algorithm=NAME": "myers, minimal or histogram",
    NO_INDENT_HEURISTIC = "--no-indent-heuristic": "put a change as late as it can be",
    COLOR = "--color[=WHEN]": "never or auto; there are no colours",
    @no_effect
    "--no-color": "there are no colours",
    "--no-ext-diff, --no-textconv": "no other program is ever run",
}

pub fn refuse_colors(when: Option<&[u8]>) -> Outcome {
    match when {
        None | Some(b"never" | b"auto") => Ok(()),
        Some(_) => unsupported!("output in colour"),
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Parts {
    pub names: bool,
    pub letters: bool,
    pub numbers: bool,
    pub bars: bool,
    pub totals: bool,
    pub summary: bool,
    pub patch: bool,
}

impl Parts {
    pub const NONE: Self = Self {
        names: false,
        letters: false,
        numbers: false,
        bars: false,
        totals: false,
        summary: false,
        patch: false,
    };
    pub const PATCH: Self = Self {
        patch: true,
        ..Self::NONE
    };
    pub const STAT: Self = Self {
        bars: true,
        ..Self::NONE
    };
    pub const LETTERS: Self = Self {
        names: true,
        letters: true,
        ..Self::NONE
    };

    /// `None` if no option says.
    fn asked_for(args: &Arguments) -> Option<Self> {
        let mut asked = None;
        for flag in &args.flags {
            let mut parts: Self = asked.unwrap_or_default();
            match flag.name {
                shown::NO_PATCH => parts = Self::NONE,
                shown::PATCH | shown::UNIFIED | shown::BINARY => parts.patch = true,
                shown::STAT => parts.bars = true,
                shown::NUMSTAT => parts.numbers = true,
                shown::SHORTSTAT => parts.totals = true,
                shown::SUMMARY => parts.summary = true,
                shown::NAME_ONLY => parts.names = true,
                shown::NAME_STATUS => (parts.names, parts.letters) = (true, true),
                _ => continue,
            }
            asked = Some(parts);
        }
        asked.map(|parts| {
            if parts.names {
                Self {
                    names: true,
                    letters: parts.letters,
                    ..Self::NONE
                }
            } else {
                parts
            }
        })
    }
}

pub struct Reporter<'a> {
    pub(super) repo: &'a Repository,
    pub parts: Parts,
    pub method: Method,
    /// The least score of a rename, if they are looked for.
    pub renames: Option<u64>,
    pub ends_with_nul: bool,
    pub(super) context: usize,
    pub(super) width: usize,
    pub(super) digits: Option<usize>,
    pub(super) prefixes: [Vec<u8>; 2],
    pub(super) takes_all_as_text: bool,
    pub(super) wants_binary: bool,
    pub(super) has_warned_of_headings: Cell<bool>,
    is_reversed: bool,
    letters: Vec<u8>,
    counted_text: Option<Vec<u8>>,
    changed_line: Option<Regex>,
}

/// `5`, `50` and `50%` are all a half.
fn parse_score(text: &[u8]) -> Option<u64> {
    let (digits, scale) = match text.strip_suffix(b"%") {
        _ if text.is_empty() => return Some(USUAL_SCORE),
        Some(digits) => (digits, 100),
        None => (text, 10u64.checked_pow(text.len() as u32)?),
    };
    Some((u64::from(number::<u32>(digits)?) * FULL_SCORE / scale).min(FULL_SCORE))
        .map(|score| if score == 0 { USUAL_SCORE } else { score })
}

fn algorithm_named(name: &[u8]) -> Option<Algorithm> {
    match name {
        b"myers" | b"default" => Some(Algorithm::Myers),
        b"minimal" => Some(Algorithm::Minimal),
        b"histogram" => Some(Algorithm::Histogram),
        _ => None,
    }
}

pub fn compile(patterns: &[&[u8]], options: RegexOptions) -> Outcome<Regex> {
    Regex::any_of(patterns, options)
        .map_err(|error| Failure::Fatal(format!("invalid regex: {error}")))
}

impl<'a> Reporter<'a> {
    pub fn new(repo: &'a Repository, parts: Parts) -> Self {
        let config = &repo.config;
        let algorithm = config
            .text("diff.algorithm")
            .and_then(algorithm_named)
            .unwrap_or(Algorithm::Myers);
        Self {
            repo,
            parts,
            method: Method {
                algorithm,
                blanks: Blanks::Count,
                follows_indentation: config.flag("diff.indentheuristic", true),
            },
            renames: config.flag("diff.renames", true).then_some(USUAL_SCORE),
            ends_with_nul: false,
            context: config.text("diff.context").and_then(number).unwrap_or(3),
            width: repo
                .var("COLUMNS")
                .and_then(number)
                .filter(|&width| width > 0)
                .unwrap_or(80),
            digits: None,
            prefixes: if config.flag("diff.noprefix", false) {
                ["", ""]
            } else {
                ["a/", "b/"]
            }
            .map(Vec::from),
            takes_all_as_text: false,
            wants_binary: false,
            has_warned_of_headings: Cell::new(false),
            is_reversed: false,
            letters: Vec::new(),
            counted_text: None,
            changed_line: None,
        }
    }

    /// `usual` is what is printed unless an option says otherwise.
    pub fn from_options(repo: &'a Repository, args: &Arguments, usual: Parts) -> Outcome<Self> {
        refuse_colors(args.value(shown::COLOR))?;
        let mut this = Self::new(repo, Parts::asked_for(args).unwrap_or(usual));
        for flag in &args.flags {
            let (name, value) = (flag.name, &flag.value[..]);
            let invalid =
                || Failure::Usage(format!("invalid argument to {name}: '{}'", show(value)));
            match name {
                shown::STAT if value.contains(&b',') => unsupported!("`--stat={}`", show(value)),
                shown::STAT if !value.is_empty() => {
                    this.width = number::<u16>(value).ok_or_else(invalid)?.into()
                }
                shown::UNIFIED if !value.is_empty() => {
                    this.context = number(value).ok_or_else(invalid)?
                }
                shown::FILTER
                    if value
                        .to_ascii_uppercase()
                        .find_not_byteset(b"ACDMRTUXB")
                        .is_some() =>
                {
                    return Err(invalid());
                }
                shown::FILTER => this.letters.extend(value),
                shown::PICKAXE => {
                    this.counted_text = Some(value.to_vec()).filter(|text| !text.is_empty())
                }
                shown::GREP => {
                    this.changed_line =
                        Some(compile(&[value], RegexOptions::new(Flavor::Extended))?)
                }
                shown::FIND_RENAMES => this.renames = Some(parse_score(value).ok_or_else(invalid)?),
                shown::NO_RENAMES => this.renames = None,
                shown::NO_PREFIX => this.prefixes = Default::default(),
                shown::SRC_PREFIX => this.prefixes[0] = value.into(),
                shown::DST_PREFIX => this.prefixes[1] = value.into(),
                shown::ALGORITHM => match algorithm_named(value) {
                    Some(algorithm) => this.method.algorithm = algorithm,
                    None => unsupported!("`--diff-algorithm={}`", show(value)),
                },
                shown::FULL_INDEX => this.digits = Some(40),
                shown::MINIMAL => this.method.algorithm = Algorithm::Minimal,
                shown::HISTOGRAM => this.method.algorithm = Algorithm::Histogram,
                shown::NO_INDENT_HEURISTIC => this.method.follows_indentation = false,
                _ => {}
            }
        }
        let laxest_first = [
            (shown::IGNORE_ALL_SPACE, Blanks::IgnoreAll),
            (shown::IGNORE_SPACE_CHANGE, Blanks::IgnoreAmount),
            (shown::IGNORE_SPACE_AT_EOL, Blanks::IgnoreAtEnd),
            (shown::IGNORE_CR_AT_EOL, Blanks::IgnoreFinalReturn),
        ];
        this.method.blanks = laxest_first
            .iter()
            .find(|(option, _)| args.has(*option))
            .map_or(Blanks::Count, |(_, blanks)| *blanks);
        this.ends_with_nul = args.has(shown::NUL);
        this.takes_all_as_text = args.has(shown::TEXT);
        this.wants_binary = args.has(shown::BINARY);
        this.is_reversed = args.has(shown::REVERSE);
        if this.is_reversed {
            this.prefixes.reverse();
        }
        Ok(this)
    }

    /// Whether some changes are left out for what they are.
    pub fn is_selective(&self) -> bool {
        !self.letters.is_empty() || self.counted_text.is_some() || self.changed_line.is_some()
    }

    /// The contents before and after, and whether either is binary.
    pub async fn sides(&self, change: &Change) -> Outcome<([Rc<Vec<u8>>; 2], bool)> {
        let (old, new) = (
            self.repo.contents(change.old).await?,
            self.repo.contents(change.new).await?,
        );
        let is_binary = self.repo.is_binary(change.old_path(), &old).await?
            || self.repo.is_binary(&change.path, &new).await?;
        Ok(([old, new], is_binary))
    }

    pub(super) fn lines_to_compare<'t>(&self, old: &'t [u8], new: &'t [u8]) -> [Vec<&'t [u8]>; 2] {
        if self.context == 0 {
            lines::without_common_end(old, new)
        } else {
            [old, new]
        }
        .map(lines::split)
    }

    async fn is_wanted(&self, change: &Change) -> Outcome<bool> {
        let letter = change.letter();
        let is_listed =
            self.letters.contains(&letter) || !self.letters.iter().any(u8::is_ascii_uppercase);
        if !is_listed || self.letters.contains(&letter.to_ascii_lowercase()) {
            return Ok(false);
        } else if self.counted_text.is_none() && self.changed_line.is_none() {
            return Ok(true);
        }
        let ([old, new], is_binary) = self.sides(change).await?;
        let Some(regex) = &self.changed_line else {
            let text = self.counted_text.as_deref().unwrap_or_default();
            return Ok(old.find_iter(text).count() != new.find_iter(text).count());
        };
        let texts = [lines::split(&old), lines::split(&new)];
        let edits = lines::compare(&*self.repo.os, [&texts[0], &texts[1]], Method::default()).await;
        let mut changed = edits
            .into_iter()
            .flat_map(|[gone, come]| texts[0][gone].iter().chain(&texts[1][come]));
        let is_found = (!is_binary || self.takes_all_as_text)
            && changed.any(|line| regex.is_match(line.strip_suffix(b"\n").unwrap_or(line)));
        regex.check().map(|()| is_found).map_err(Failure::Fatal)
    }

    /// Pairs the renamed files, and keeps the changes that the options ask for.
    pub async fn select(&self, mut changes: Vec<Change>) -> Outcome<Vec<Change>> {
        if self.is_reversed {
            changes.iter_mut().for_each(Change::reverse);
        }
        if let Some(least) = self.renames {
            changes = renames::detect(self.repo, changes, least).await?;
        }
        let mut wanted = Vec::new();
        for change in changes {
            if self.is_wanted(&change).await? {
                wanted.push(change);
            }
        }
        Ok(wanted)
    }

    /// Whether any change is more than blanks that are ignored.
    pub async fn any_counts(&self, changes: &[Change]) -> Outcome<bool> {
        Ok(!changes.is_empty()
            && (self.method.blanks == Blanks::Count || !self.tally(changes).await?.is_empty()))
    }

    fn put_name(&self, change: &Change, out: &mut Vec<u8>) {
        if self.parts.letters {
            let separator = if self.ends_with_nul { "\0" } else { "\t" };
            out.push(change.letter());
            if let Some(Origin {
                path,
                similarity: Some(similarity),
            }) = &change.origin
            {
                put!(
                    out,
                    format!("{similarity:03}"),
                    separator,
                    if self.ends_with_nul {
                        path.clone()
                    } else {
                        self.repo.quote(path)
                    }
                );
            }
            put!(out, separator);
        }
        let is_old_name = self.parts.letters && change.similarity().is_none();
        self.repo.put_path(
            out,
            if is_old_name {
                change.old_path()
            } else {
                &change.path
            },
            self.ends_with_nul,
        );
    }

    pub async fn print(&self, changes: &[Change], out: &mut Writer) -> Outcome {
        let (parts, start) = (self.parts, out.len());
        changes
            .iter()
            .filter(|_| parts.names)
            .for_each(|change| self.put_name(change, out));
        let has_counts = parts.numbers || parts.bars || parts.totals;
        if has_counts && let tallies @ [_, ..] = &self.tally(changes).await?[..] {
            if parts.numbers {
                self.put_numbers(tallies, out);
            }
            if parts.bars {
                self.put_bars(tallies, out);
                stat::put_totals(tallies, out);
            }
            if parts.totals {
                stat::put_totals(tallies, out);
            }
        }
        changes
            .iter()
            .filter(|_| parts.summary)
            .for_each(|change| self.put_summary(change, out));
        if parts.patch && !changes.is_empty() {
            if has_counts || out.len() > start {
                out.push(if self.ends_with_nul { 0 } else { b'\n' });
            }
            for change in changes {
                self.put_patch(change, out).await?;
                out.spill().await?;
            }
        }
        Ok(())
    }
}
