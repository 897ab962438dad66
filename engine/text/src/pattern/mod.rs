//! Glob patterns, as in `case`, file name expansion and `find -name`. A backslash makes the next character literal.

mod extended;
mod framed;
mod parse;
mod segments;
mod set;

pub use framed::Framed;

use parse::{Instruction, Node};
use segments::Segments;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PatternOptions {
    /// Read `?(..)`, `*(..)`, `+(..)`, `@(..)` and `!(..)`.
    pub extended: bool,
    pub ignore_case: bool,
    /// Take each byte as a character, as the C locale does. Otherwise text is UTF-8.
    pub bytes: bool,
}

/// Which match to prefer when several share an anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Shortest,
    Longest,
}

/// Any bytes make a valid pattern: what is malformed stands for itself.
#[derive(Debug)]
pub struct Pattern {
    shape: Shape,
    options: PatternOptions,
    is_mismeasured: bool,
}

#[derive(Debug)]
enum Shape {
    Plain(Segments),
    Extended(Vec<Node>),
}

impl Pattern {
    pub fn new(source: &[u8], options: PatternOptions) -> Self {
        let nodes = parse::parse(source, options);
        let has_bracket_first = |set: &[u8]| matches!(set, [b'[', b'!' | b'^', b']']);
        let is_mismeasured = source.windows(3).any(has_bracket_first)
            && nodes
                .iter()
                .any(|node| matches!(node, Node::Instruction(Instruction::Set(_))))
            && !nodes
                .iter()
                .any(|node| matches!(node, Node::Star | Node::Group(..)));
        let shape = if nodes.iter().any(|node| matches!(node, Node::Group(..))) {
            Shape::Extended(nodes)
        } else {
            Shape::Plain(Segments::new(nodes, options))
        };
        Self {
            shape,
            options,
            is_mismeasured,
        }
    }

    /// For `${name/pattern/text}`, bash works out the length of what a pattern without `*` matches. It takes `[^]]` for
    /// two characters there, and so finds no match.
    pub fn is_mismeasured(&self) -> bool {
        self.is_mismeasured
    }

    /// Whether the whole of `text` matches.
    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        match &self.shape {
            Shape::Plain(segments) => segments.matches(text),
            Shape::Extended(_) => self.prefix(text, Extent::Longest) == Some(text.len()),
        }
    }

    /// The length of a matching prefix.
    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.shape {
            Shape::Plain(segments) => segments.prefix(text, extent),
            Shape::Extended(nodes) => {
                let ends = extended::ends(nodes, text, vec![0], self.options);
                if extent == Extent::Longest {
                    ends.last().copied()
                } else {
                    ends.first().copied()
                }
            }
        }
    }

    /// Where a matching suffix starts.
    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.shape {
            Shape::Plain(segments) => segments.suffix(text, extent),
            Shape::Extended(_) => {
                let starts: Vec<usize> = boundaries(text, 0, self.options).collect();
                let mut matching = starts
                    .into_iter()
                    .filter(|&start| self.matches(&text[start..]));
                if extent == Extent::Longest {
                    matching.next()
                } else {
                    matching.next_back()
                }
            }
        }
    }

    /// The start and end of the leftmost match, made as long as it can be.
    pub fn find(&self, text: &[u8]) -> Option<(usize, usize)> {
        match &self.shape {
            Shape::Plain(segments) => segments.find(text),
            Shape::Extended(_) => boundaries(text, 0, self.options).find_map(|start| {
                Some((start, start + self.prefix(&text[start..], Extent::Longest)?))
            }),
        }
    }

    /// The one text that matches, if the pattern has no wildcard.
    pub fn literal(&self) -> Option<&[u8]> {
        match &self.shape {
            Shape::Plain(segments) => segments.literal(),
            Shape::Extended(_) => None,
        }
    }

    /// Whether a match can begin with a dot that the pattern spells out, as hidden files require.
    pub fn names_leading_dot(&self) -> bool {
        match &self.shape {
            Shape::Plain(segments) => segments.starts_with_dot(),
            Shape::Extended(nodes) => extended::starts_with_dot(nodes),
        }
    }
}

/// Appends `text` to a pattern so that it stands for itself.
pub fn escape_into(pattern: &mut Vec<u8>, text: &[u8]) {
    for &byte in text {
        if b"\\*?[]()|!+@^-:".contains(&byte) {
            pattern.push(b'\\');
        }
        pattern.push(byte);
    }
}

/// Bytes that are not UTF-8 map above every real character, so that each matches only itself.
const INVALID_BASE: u32 = 0x11_0000;

/// The first character of `text`, and its length.
#[inline]
fn first_unit(text: &[u8], options: PatternOptions) -> Option<(u32, usize)> {
    let byte = *text.first()?;
    if byte.is_ascii() {
        return Some((byte.into(), 1));
    }
    Some(match bstr::decode_utf8(text) {
        (Some(character), length) if !options.bytes => (character.into(), length),
        _ => (INVALID_BASE + u32::from(byte), 1),
    })
}

#[inline]
fn last_unit(text: &[u8], options: PatternOptions) -> Option<(u32, usize)> {
    let byte = *text.last()?;
    if byte.is_ascii() {
        return Some((byte.into(), 1));
    }
    match bstr::decode_last_utf8(text) {
        (Some(character), length) if !options.bytes => Some((character.into(), length)),
        _ => first_unit(&text[text.len().checked_sub(1)?..], options),
    }
}

fn fold_case(unit: u32) -> u32 {
    char::from_u32(unit)
        .and_then(|character| character.to_lowercase().next())
        .map_or(unit, u32::from)
}

/// Each offset between characters, from `start` to the end of `text`.
fn boundaries(text: &[u8], start: usize, options: PatternOptions) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), move |&at| {
        Some(at + first_unit(&text[at..], options)?.1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extended(source: &str) -> Pattern {
        Pattern::new(
            source.as_bytes(),
            PatternOptions {
                extended: true,
                ..Default::default()
            },
        )
    }

    #[test]
    fn many_stars_fail_without_backtracking() {
        let text = "a".repeat(10_000);
        assert!(!extended(&("*a".repeat(20) + "b")).matches(text.as_bytes()));
        assert!(!extended("+(a|aa)+(a|aa)b").matches(&text.as_bytes()[..500]));
    }

    #[test]
    fn framed_text_matches_as_its_pattern_does() {
        let subjects = [
            "",
            "a",
            "ab",
            "aéb",
            "baab",
            "ééa",
            "abab",
            &"ab ".repeat(20),
        ];
        for text in ["", "a", "ab", "é", "b a"] {
            for (before, after) in [("", ""), ("*", ""), ("", "*"), ("*", "*")] {
                let pattern = extended(&[before, text, after].concat());
                let framed = Framed {
                    star_before: before == "*",
                    text: text.as_bytes(),
                    star_after: after == "*",
                };
                for subject in subjects.map(str::as_bytes) {
                    assert_eq!(
                        framed.matches(subject),
                        pattern.matches(subject),
                        "{framed:?}"
                    );
                    for extent in [Extent::Shortest, Extent::Longest] {
                        assert_eq!(
                            framed.prefix(subject, extent),
                            pattern.prefix(subject, extent),
                            "{framed:?}"
                        );
                        assert_eq!(
                            framed.suffix(subject, extent),
                            pattern.suffix(subject, extent),
                            "{framed:?}"
                        );
                    }
                }
            }
        }
    }

    /// Wrapping a pattern in `@(..)` changes the matcher but not the language.
    #[test]
    fn both_matchers_agree() {
        let pieces = ["", "a", "b", "*", "?", "[!a]", "é"];
        let texts = ["", "a", "ab", "aéb", "baab", "ééa", "abab"];
        for index in 0..pieces.len().pow(4) {
            let source: String = (0..4)
                .map(|place| pieces[index / pieces.len().pow(place) % pieces.len()])
                .collect();
            let (plain, grouped) = (extended(&source), extended(&format!("@({source})")));
            for text in texts.map(str::as_bytes) {
                assert_eq!(plain.matches(text), grouped.matches(text), "{source}");
                assert_eq!(plain.find(text), grouped.find(text), "{source}");
                for extent in [Extent::Shortest, Extent::Longest] {
                    assert_eq!(
                        plain.prefix(text, extent),
                        grouped.prefix(text, extent),
                        "{source}"
                    );
                    assert_eq!(
                        plain.suffix(text, extent),
                        grouped.suffix(text, extent),
                        "{source}"
                    );
                }
            }
        }
    }
}
