//! Brace expansion. As in bash it works on a word's source, before the word means anything.

use crate::cursor::{Dialect, MAX_NESTING, Parser, Text};
use crate::tree::{Part, Word};
use std::ops::Range;
use tellin_text::bytes::find_near;

pub const MAX_WORDS: u64 = 10_000_000;
const MAX_BYTES: u64 = 256 << 20;

/// The expansion would pass [`MAX_WORDS`], 256 MiB, or the limit on nesting.
#[derive(Debug)]
pub struct TooLarge;

/// The pieces of a word. It expands to each way of choosing one text from every piece.
#[derive(Debug)]
pub struct Braces(Vec<Piece>);

#[derive(Debug)]
enum Piece {
    Text(Vec<u8>),
    Choice(Vec<Braces>),
    Sequence(Sequence),
}

#[derive(Debug)]
struct Sequence {
    first: i64,
    step: i128,
    count: u64,
    width: usize,
    letters: bool,
}

/// An unquoted pair of braces.
struct Pair {
    open: usize,
    close: usize,
    commas: Vec<usize>,
}

impl Braces {
    /// `None` if `word` has nothing to expand.
    pub fn of(word: &Word, dialect: &dyn Dialect) -> Option<Result<Self, TooLarge>> {
        if !word
            .parts()
            .iter()
            .any(|part| matches!(part, Part::Literal(text) if find_near(b'{', text).is_some()))
        {
            return None;
        }
        let pairs = pairs(word.source(), dialect);
        match Self::read(word.source(), 0..word.source().len(), &pairs, 0) {
            Ok(braces) if braces.0.iter().all(|piece| matches!(piece, Piece::Text(_))) => None,
            Ok(braces) if braces.count() > MAX_WORDS || braces.bytes() > MAX_BYTES => {
                Some(Err(TooLarge))
            }
            result => Some(result),
        }
    }

    fn read(
        source: &[u8],
        range: Range<usize>,
        pairs: &[Pair],
        depth: u32,
    ) -> Result<Self, TooLarge> {
        if depth > MAX_NESTING {
            return Err(TooLarge);
        }
        let mut pieces = Vec::new();
        let mut at = range.start;
        let inside = &pairs[pairs.partition_point(|pair| pair.open < range.start)..];
        for pair in inside.iter().take_while(|pair| pair.open < range.end) {
            let piece = if pair.open < at {
                continue;
            } else if !pair.commas.is_empty() {
                let starts = [pair.open].into_iter().chain(pair.commas.iter().copied());
                let ends = pair.commas.iter().copied().chain([pair.close]);
                let choices = starts
                    .zip(ends)
                    .map(|(start, end)| Self::read(source, start + 1..end, pairs, depth + 1));
                Piece::Choice(choices.collect::<Result<_, _>>()?)
            } else if let Some(sequence) = Sequence::read(&source[pair.open + 1..pair.close]) {
                Piece::Sequence(sequence)
            } else {
                continue;
            };
            pieces.extend([Piece::Text(source[at..pair.open].to_vec()), piece]);
            at = pair.close + 1;
        }
        pieces.push(Piece::Text(source[at..range.end].to_vec()));
        Ok(Self(pieces))
    }

    fn count(&self) -> u64 {
        self.0.iter().map(Piece::count).fold(1, u64::saturating_mul)
    }

    fn bytes(&self) -> u64 {
        self.count().saturating_mul(self.longest())
    }

    fn longest(&self) -> u64 {
        let longest = |piece: &Piece| match piece {
            Piece::Text(text) => text.len() as u64,
            Piece::Choice(choices) => choices.iter().map(Self::longest).max().unwrap_or(0),
            Piece::Sequence(sequence) => sequence.width.max(8) as u64,
        };
        self.0.iter().map(longest).sum()
    }

    /// Calls `emit` with the source of each word, in order.
    pub fn expand(&self, emit: &mut dyn FnMut(&[u8])) {
        let nested: Vec<Vec<Vec<u8>>> = self.0.iter().map(Piece::nested_texts).collect();
        let counts: Vec<u64> = self.0.iter().map(Piece::count).collect();
        let mut chosen = vec![0; self.0.len()];
        let mut word = Vec::new();
        loop {
            word.clear();
            for ((piece, texts), &index) in self.0.iter().zip(&nested).zip(&chosen) {
                match piece {
                    Piece::Text(text) => word.extend_from_slice(text),
                    Piece::Choice(_) => word.extend_from_slice(&texts[index as usize]),
                    Piece::Sequence(sequence) => sequence.push(index, &mut word),
                }
            }
            emit(&word);
            let Some(place) = (0..chosen.len()).rfind(|&place| chosen[place] + 1 < counts[place])
            else {
                return;
            };
            chosen[place] += 1;
            chosen[place + 1..].fill(0);
        }
    }
}

impl Piece {
    fn count(&self) -> u64 {
        match self {
            Self::Text(_) => 1,
            Self::Choice(choices) => choices
                .iter()
                .map(Braces::count)
                .fold(0, u64::saturating_add),
            Self::Sequence(sequence) => sequence.count,
        }
    }

    fn nested_texts(&self) -> Vec<Vec<u8>> {
        let mut texts = Vec::new();
        if let Self::Choice(choices) = self {
            choices
                .iter()
                .for_each(|choice| choice.expand(&mut |text| texts.push(text.to_vec())));
        }
        texts
    }
}

impl Sequence {
    fn read(text: &[u8]) -> Option<Self> {
        if !text
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        {
            return None;
        }
        let mut fields = str::from_utf8(text).ok()?.splitn(3, "..");
        let (from, to) = (fields.next()?, fields.next()?);
        let stride = fields
            .next()
            .map_or(Ok(1), str::parse::<i64>)
            .ok()?
            .unsigned_abs()
            .max(1);
        let letter = |text: &str| {
            text.parse()
                .ok()
                .filter(char::is_ascii_alphabetic)
                .map(|letter| letter as i64)
        };
        let letters = letter(from).zip(letter(to));
        let (first, last) = letters.or_else(|| from.parse().ok().zip(to.parse().ok()))?;
        let padded = [from, to]
            .iter()
            .any(|end| matches!(end.trim_start_matches('-').as_bytes(), [b'0', _, ..]));
        Some(Self {
            first,
            step: if last < first {
                -i128::from(stride)
            } else {
                stride.into()
            },
            count: (first.abs_diff(last) / stride).saturating_add(1),
            width: if padded { from.len().max(to.len()) } else { 0 },
            letters: letters.is_some(),
        })
    }

    fn push(&self, index: u64, word: &mut Vec<u8>) {
        let value = (i128::from(self.first) + self.step * i128::from(index)) as i64;
        if !self.letters {
            let spec = tellin_text::printf::Spec {
                zero: true,
                width: self.width,
                ..Default::default()
            };
            spec.integer(b'd', value, word);
        } else if value as u8 == b'\\' {
            word.extend(b"''");
        } else {
            word.push(value as u8);
        }
    }
}

/// The pairs in `source`, in the order that they open.
fn pairs(source: &[u8], dialect: &dyn Dialect) -> Vec<Pair> {
    let mut text = Text(source);
    let mut parser = Parser::new(&mut text, dialect, 1);
    let (mut open, mut closed) = (Vec::new(), Vec::new());
    while let Some((at, byte)) = parser.next_unquoted() {
        match byte {
            b'{' => open.push(Pair {
                open: at,
                close: 0,
                commas: Vec::new(),
            }),
            b',' => open
                .last_mut()
                .into_iter()
                .for_each(|pair| pair.commas.push(at)),
            b'}' => closed.extend(open.pop().map(|pair| Pair { close: at, ..pair })),
            _ => {}
        }
    }
    closed.sort_by_key(|pair| pair.open);
    closed
}
