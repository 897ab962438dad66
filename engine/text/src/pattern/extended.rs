//! Matches patterns with groups, by carrying forward every offset at which a match could stand.

use super::parse::{Instruction, Node};
use super::{PatternOptions, boundaries};
use std::collections::BTreeSet;

/// The offsets, in order, at which `nodes` can end when they begin at one of `starts`, which are in order too.
pub fn ends(
    nodes: &[Node],
    text: &[u8],
    starts: Vec<usize>,
    options: PatternOptions,
) -> Vec<usize> {
    nodes.iter().fold(starts, |starts, node| {
        let Some(&first) = starts.first() else {
            return starts;
        };
        match node {
            Node::Instruction(step) => starts
                .into_iter()
                .filter_map(|at| Some(at + step.at_start(&text[at..], options)?))
                .collect(),
            Node::Star => boundaries(text, first, options).collect(),
            Node::Group(kind, alternatives) => group(*kind, alternatives, text, &starts, options)
                .into_iter()
                .collect(),
        }
    })
}

fn group(
    kind: u8,
    alternatives: &[Vec<Node>],
    text: &[u8],
    starts: &[usize],
    options: PatternOptions,
) -> BTreeSet<usize> {
    let once = |starts: &[usize]| -> BTreeSet<usize> {
        alternatives
            .iter()
            .flat_map(|nodes| ends(nodes, text, starts.to_vec(), options))
            .collect()
    };
    let mut reached = BTreeSet::new();
    if kind == b'!' {
        for &start in starts {
            let matched = once(&[start]);
            reached.extend(boundaries(text, start, options).filter(|end| !matched.contains(end)));
        }
        return reached;
    }
    let mut frontier = starts.to_vec();
    while !frontier.is_empty() {
        frontier = once(&frontier)
            .into_iter()
            .filter(|&end| reached.insert(end))
            .collect();
        if matches!(kind, b'?' | b'@') {
            break;
        }
    }
    if matches!(kind, b'?' | b'*') {
        reached.extend(starts);
    }
    reached
}

pub fn starts_with_dot(nodes: &[Node]) -> bool {
    for node in nodes {
        match node {
            Node::Instruction(Instruction::Text(text)) => return text.starts_with(b"."),
            Node::Group(kind, inner)
                if *kind != b'!' && inner.iter().any(|nodes| starts_with_dot(nodes)) =>
            {
                return true;
            }
            Node::Group(b'?' | b'*', _) => {}
            _ => break,
        }
    }
    false
}
