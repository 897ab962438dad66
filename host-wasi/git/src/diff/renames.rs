//! Pairs files that have gone with new ones that are like them.

use super::{Change, Origin, has_nul};
use crate::paths::base_name;
use crate::prelude::*;
use std::cmp::Reverse;

/// The score of two files that are the same.
pub const FULL_SCORE: u64 = 60_000;
pub const USUAL_SCORE: u64 = FULL_SCORE / 2;
/// Among more pairs than this, git finds only the files that have not changed.
const MOST_PAIRS: usize = 1000 * 1000;
const CANDIDATES_PER_FILE: usize = 4;
const LONGEST_PIECE: usize = 64;
const HASH_MODULUS: u32 = 107_927;

/// How many bytes of a file lie in the lines, or pieces of long lines, that have each hash.
struct Fingerprint {
    size: u64,
    bytes_by_hash: Map<u32, u64>,
}

impl Fingerprint {
    fn new(contents: &[u8]) -> Self {
        let text = if has_nul(contents) {
            contents.into()
        } else {
            contents.replace("\r\n", "\n")
        };
        let mut bytes_by_hash = Map::default();
        for piece in text
            .lines_with_terminator()
            .flat_map(|line| line.chunks(LONGEST_PIECE))
        {
            let (low, high) = piece.iter().fold((0u32, 0u32), |(low, high), &byte| {
                (
                    (low << 7 ^ high >> 25).wrapping_add(byte.into()),
                    high << 7 ^ low >> 25,
                )
            });
            *bytes_by_hash
                .entry(low.wrapping_add(high.wrapping_mul(0x61)) % HASH_MODULUS)
                .or_default() += piece.len() as u64;
        }
        Self {
            size: contents.len() as u64,
            bytes_by_hash,
        }
    }

    fn score(&self, other: &Self, least: u64) -> u64 {
        let (smaller, larger) = (self.size.min(other.size), self.size.max(other.size));
        if smaller == 0 || smaller * FULL_SCORE < larger * least {
            return 0;
        }
        let shared = |(hash, &bytes): (&u32, &u64)| {
            other
                .bytes_by_hash
                .get(hash)
                .map_or(0, |&others| bytes.min(others))
        };
        self.bytes_by_hash.iter().map(shared).sum::<u64>() * FULL_SCORE / larger
    }
}

struct Matcher<'a> {
    repo: &'a Repository,
    changes: &'a [Change],
    /// Indices of the changes that are not paired yet.
    gone: Vec<usize>,
    come: Vec<usize>,
    /// Each with its score.
    pairs: Vec<(usize, usize, u64)>,
    fingerprints: Map<usize, Fingerprint>,
}

impl Matcher<'_> {
    fn pair(&mut self, from: usize, to: usize, score: u64) {
        if let (Ok(source), Ok(target)) =
            (self.gone.binary_search(&from), self.come.binary_search(&to))
        {
            self.pairs
                .push((self.gone.remove(source), self.come.remove(target), score));
        }
    }

    fn name(&self, index: usize) -> &[u8] {
        base_name(&self.changes[index].path)
    }

    fn version(&self, index: usize) -> Option<Version> {
        self.changes[index].old.or(self.changes[index].new)
    }

    fn pair_unchanged(&mut self) {
        let identity = |version: Option<Version>| {
            version.map(|version| (version.id, version.mode & mode::TYPE_BITS))
        };
        let mut sources: Map<_, Vec<usize>> = Map::default();
        self.gone.iter().for_each(|&from| {
            sources
                .entry(identity(self.version(from)))
                .or_default()
                .push(from)
        });
        for to in self.come.clone() {
            if let Some(same) = sources
                .get_mut(&identity(self.version(to)))
                .filter(|same| !same.is_empty())
            {
                let namesake = same
                    .iter()
                    .take(100)
                    .position(|&from| self.name(from) == self.name(to));
                self.pair(same.remove(namesake.unwrap_or(0)), to, FULL_SCORE);
            }
        }
    }

    async fn score(&mut self, from: usize, to: usize, least: u64) -> Outcome<u64> {
        for index in [from, to] {
            let version = self
                .version(index)
                .filter(|version| mode::is_regular(version.mode));
            if !self.fingerprints.contains_key(&index) {
                self.fingerprints
                    .insert(index, Fingerprint::new(&self.repo.contents(version).await?));
            }
        }
        self.repo.os.yield_now().await;
        Ok(self.fingerprints[&from].score(&self.fingerprints[&to], least))
    }

    /// A name that one file loses and one gains is enough, if the two are much alike.
    async fn pair_namesakes(&mut self, least: u64) -> Outcome {
        let mut by_name: Map<&[u8], [Vec<usize>; 2]> = Map::default();
        for (side, indices) in [&self.gone, &self.come].into_iter().enumerate() {
            indices.iter().for_each(|&index| {
                by_name
                    .entry(base_name(&self.changes[index].path))
                    .or_default()[side]
                    .push(index)
            });
        }
        for [gone, come] in by_name.values() {
            if let (&[from], &[to]) = (&gone[..], &come[..]) {
                let score = self.score(from, to, least).await?;
                if score >= least {
                    self.pair(from, to, score);
                }
            }
        }
        Ok(())
    }

    async fn pair_likest(&mut self, least: u64) -> Outcome {
        let mut candidates = Vec::new();
        for to in self.come.clone() {
            let mut own = Vec::new();
            for from in self.gone.clone() {
                let score = self.score(from, to, least).await?;
                own.extend(
                    (score >= least)
                        .then(|| (Reverse((score, self.name(from) == self.name(to))), to, from)),
                );
            }
            own.sort();
            candidates.extend(own.into_iter().take(CANDIDATES_PER_FILE));
        }
        candidates.sort();
        candidates
            .into_iter()
            .for_each(|(Reverse((score, _)), to, from)| self.pair(from, to, score));
        Ok(())
    }
}

/// A rename takes the place of the new file.
pub async fn detect(
    repo: &Repository,
    mut changes: Vec<Change>,
    least: u64,
) -> Outcome<Vec<Change>> {
    let with_letter = |letter| {
        Vec::from_iter((0..changes.len()).filter(|&index| changes[index].letter() == letter))
    };
    let mut matcher = Matcher {
        repo,
        changes: &changes,
        gone: with_letter(b'D'),
        come: with_letter(b'A'),
        pairs: Vec::new(),
        fingerprints: Map::default(),
    };
    matcher.pair_unchanged();
    if least < FULL_SCORE {
        matcher.pair_namesakes(least.midpoint(FULL_SCORE)).await?;
        if matcher.gone.len().saturating_mul(matcher.come.len()) <= MOST_PAIRS {
            matcher.pair_likest(least).await?;
        }
    }
    let mut paired = Set::default();
    for (from, to, score) in matcher.pairs {
        changes[to].old = changes[from].old;
        changes[to].origin = Some(Origin {
            path: changes[from].path.clone(),
            similarity: Some(score * 100 / FULL_SCORE),
        });
        paired.insert(from);
    }
    let kept = changes
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !paired.contains(index));
    Ok(kept.map(|(_, change)| change).collect())
}
