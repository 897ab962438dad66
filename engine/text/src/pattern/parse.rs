//! Reads a pattern into nodes.

use super::set::Set;
use super::{PatternOptions, first_unit, fold_case, last_unit};

/// Groups nested deeper than this stand for themselves, which bounds the matcher's recursion.
const MAX_GROUP_DEPTH: usize = 64;

#[derive(Debug)]
pub enum Node {
    Instruction(Instruction),
    Star,
    /// The byte before the parenthesis, and the alternatives.
    Group(u8, Vec<Vec<Node>>),
}

/// Matches a fixed number of characters.
#[derive(Debug)]
pub enum Instruction {
    Text(Vec<u8>),
    /// A letter in either case.
    Folded(u32),
    Any,
    Set(Set),
}

impl Instruction {
    /// How many bytes this takes from the start of `text`.
    #[inline(always)]
    pub fn at_start(&self, text: &[u8], options: PatternOptions) -> Option<usize> {
        match self {
            Self::Text(literal) => {
                same(text.get(..literal.len())?, literal).then_some(literal.len())
            }
            _ => self.accept(first_unit(text, options)?),
        }
    }

    /// How many bytes this takes from the end of `text`.
    #[inline(always)]
    pub fn at_end(&self, text: &[u8], options: PatternOptions) -> Option<usize> {
        match self {
            Self::Text(literal) => same(&text[text.len().checked_sub(literal.len())?..], literal)
                .then_some(literal.len()),
            _ => self.accept(last_unit(text, options)?),
        }
    }

    #[inline(always)]
    fn accept(&self, (unit, length): (u32, usize)) -> Option<usize> {
        let accepted = match self {
            Self::Folded(letter) => fold_case(unit) == *letter,
            Self::Set(set) => set.contains(unit),
            Self::Any | Self::Text(_) => true,
        };
        accepted.then_some(length)
    }
}

/// Literals are a few bytes long, for which a loop beats a call to `memcmp`.
fn same(left: &[u8], right: &[u8]) -> bool {
    left.iter().zip(right).all(|(left, right)| left == right)
}

pub fn parse(source: &[u8], options: PatternOptions) -> Vec<Node> {
    sequence(source, options, 0)
}

fn sequence(mut source: &[u8], options: PatternOptions, depth: usize) -> Vec<Node> {
    let mut nodes = Vec::new();
    // Once a search for a closing bracket has failed, so would every later one.
    let (mut sets_close, mut groups_close) = (true, options.extended && depth < MAX_GROUP_DEPTH);
    while let Some(&byte) = source.first() {
        if groups_close && b"?*+@!".contains(&byte) && source.get(1) == Some(&b'(') {
            if let Some((alternatives, rest)) = alternatives(&source[2..], options) {
                let parsed = alternatives
                    .iter()
                    .map(|text| sequence(text, options, depth + 1))
                    .collect();
                nodes.push(Node::Group(byte, parsed));
                source = rest;
                continue;
            }
            groups_close = false;
        }
        if byte == b'[' && sets_close {
            if let Some((set, rest)) = Set::parse(&source[1..], options) {
                nodes.push(Node::Instruction(Instruction::Set(set)));
                source = rest;
                continue;
            }
            sets_close = source.contains(&b']');
        }
        let mut length = 1;
        match byte {
            b'*' if matches!(nodes.last(), Some(Node::Star)) => {}
            b'*' => nodes.push(Node::Star),
            b'?' => nodes.push(Node::Instruction(Instruction::Any)),
            _ => {
                if byte == b'\\' && source.len() > 1 {
                    source = &source[1..];
                }
                length = push_literal(&mut nodes, source, options);
            }
        }
        source = &source[length..];
    }
    nodes
}

/// Adds the first character of `source`, and returns its length.
fn push_literal(nodes: &mut Vec<Node>, source: &[u8], options: PatternOptions) -> usize {
    let Some((unit, length)) = first_unit(source, options) else {
        return 0;
    };
    if options.ignore_case && char::from_u32(unit).is_some_and(char::is_alphabetic) {
        nodes.push(Node::Instruction(Instruction::Folded(fold_case(unit))));
    } else if let Some(Node::Instruction(Instruction::Text(text))) = nodes.last_mut() {
        text.extend_from_slice(&source[..length]);
    } else {
        nodes.push(Node::Instruction(Instruction::Text(
            source[..length].to_vec(),
        )));
    }
    length
}

/// Splits the inside of a group at its bars. Also returns what follows the closing parenthesis.
fn alternatives(source: &[u8], options: PatternOptions) -> Option<(Vec<&[u8]>, &[u8])> {
    let mut found = Vec::new();
    let (mut start, mut at, mut depth) = (0, 0, 0);
    loop {
        match *source.get(at)? {
            b'\\' => at += 1,
            b'[' => {
                if let Some((_, rest)) = Set::parse(&source[at + 1..], options) {
                    at = source.len() - rest.len() - 1;
                }
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            byte @ (b'|' | b')') if depth == 0 => {
                found.push(&source[start..at]);
                start = at + 1;
                if byte == b')' {
                    return Some((found, &source[start..]));
                }
            }
            _ => {}
        }
        at += 1;
    }
}
