//! Finds the lines that are unlike the rest, knowing nothing of the tool.

use super::lines::Line;
use std::collections::HashMap;

const MOST_SHAPES: usize = 8192;
const MOST_BYTES: usize = 2 << 20;
/// A shape with more lines than this is never rare.
const MOST_RARE: usize = 24;
/// A shape whose first or last word varies more than this has no usual one.
const MOST_WORDINGS: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shape {
    /// Its punctuation and its words in capitals. Names, numbers and other words all look alike.
    skeleton: u64,
    /// Its first and last plain words.
    wording: [u64; 2],
}

pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(seed, |hash, &byte| {
        (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

impl Shape {
    pub fn of(text: &[u8]) -> Self {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_./-".contains(byte);
        let (mut skeleton, mut previous) = (
            u64::from(text.first().is_some_and(u8::is_ascii_whitespace)),
            &b""[..],
        );
        let (mut first, mut last) = (None, &b""[..]);
        for token in text
            .chunk_by(|left, right| is_word(left) && is_word(right))
            .filter(|token| *token != b" ")
        {
            let is_shouted = token.len() > 2 && token.iter().all(u8::is_ascii_uppercase);
            let class = if is_word(&token[0]) && !is_shouted {
                b"a"
            } else {
                token
            };
            if std::mem::replace(&mut previous, class) != class {
                skeleton = hash(skeleton, class);
            }
            if token.len() > 1 && token.iter().all(u8::is_ascii_alphabetic) {
                (first, last) = (first.or(Some(token)), token);
            }
        }
        Self {
            skeleton,
            wording: [first.unwrap_or_default(), last].map(|word| hash(0, word)),
        }
    }
}

/// Some lines that have something in common: how many, and while they are few, which.
#[derive(Default)]
struct Sample {
    count: u64,
    lines: Vec<Line>,
}

#[derive(Default)]
struct Family {
    all: Sample,
    wordings: [Vec<(u64, Sample)>; 2],
}

#[derive(Default)]
pub struct Shapes {
    families: HashMap<u64, Family>,
    total: u64,
    bytes: usize,
}

impl Sample {
    fn add(&mut self, line: Option<&Line>, most: usize, bytes: &mut usize) {
        self.count += 1;
        if self.count > most as u64 {
            *bytes -= std::mem::take(&mut self.lines)
                .iter()
                .map(Line::size)
                .sum::<usize>();
        } else if let Some(line) = line.filter(|_| *bytes < MOST_BYTES) {
            *bytes += line.size();
            self.lines.push(line.clone());
        }
    }
}

impl Shapes {
    /// Counts a line. It can turn out to be odd only if it is `eligible`.
    pub fn add(&mut self, line: &Line, eligible: bool) {
        if line.text.trim_ascii().is_empty() {
            return;
        }
        self.total += 1;
        let Shape { skeleton, wording } = Shape::of(&line.text);
        if self.families.len() == MOST_SHAPES && !self.families.contains_key(&skeleton) {
            return;
        }
        let (Family { all, wordings }, line) = (
            self.families.entry(skeleton).or_default(),
            eligible.then_some(line),
        );
        all.add(line, MOST_RARE, &mut self.bytes);
        for (wordings, wording) in wordings
            .iter_mut()
            .zip(wording)
            .filter(|(known, _)| known.len() <= MOST_WORDINGS)
        {
            let known = wordings
                .iter()
                .position(|(known, _)| *known == wording)
                .unwrap_or_else(|| {
                    wordings.push((wording, Sample::default()));
                    wordings.len() - 1
                });
            wordings[known].1.add(line, 5, &mut self.bytes);
        }
    }

    /// Whether lines like this one make up much of the log so far.
    pub fn is_usual(&self, text: &[u8]) -> bool {
        let Shape { skeleton, wording } = Shape::of(text);
        self.families
            .get(&skeleton)
            .is_some_and(|Family { all, wordings }| {
                let is_usual_word = |(wordings, word): (&Vec<(u64, Sample)>, u64)| {
                    wordings.len() > MOST_WORDINGS
                        || wordings
                            .iter()
                            .any(|(known, sample)| *known == word && sample.count > 5)
                };
                all.count >= (self.total / 8).max(8)
                    && wordings.iter().zip(wording).all(is_usual_word)
            })
    }

    /// In no set order.
    pub fn into_odd_lines(self) -> Vec<Line> {
        let odd = |Family { all, wordings }| match all.count {
            count if count <= (self.total / 16).clamp(4, MOST_RARE as u64) => all.lines,
            count => {
                let regular = wordings
                    .into_iter()
                    .filter(|wordings| wordings.len() <= MOST_WORDINGS)
                    .flatten();
                let rare = regular.filter(|(_, sample)| sample.count * 10 <= count);
                rare.flat_map(|(_, sample)| sample.lines).collect()
            }
        };
        self.families.into_values().flat_map(odd).collect()
    }
}
