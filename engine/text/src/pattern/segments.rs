//! Matches patterns without groups. The pieces between stars have fixed lengths, so placing each as early (or as
//! late) as it fits is always right, and nothing backtracks.

use super::parse::{Instruction, Node};
use super::{Extent, PatternOptions, first_unit, last_unit};
use bstr::ByteSlice;

/// A start and an end.
type Span = (usize, usize);

#[derive(Debug)]
pub struct Segments {
    head: Segment,
    /// Each follows a star.
    starred: Vec<Segment>,
}

#[derive(Debug)]
struct Segment {
    steps: Vec<Instruction>,
    options: PatternOptions,
}

impl Segments {
    pub fn new(nodes: Vec<Node>, options: PatternOptions) -> Self {
        let empty = || Segment {
            steps: Vec::new(),
            options,
        };
        let mut segments = Self {
            head: empty(),
            starred: Vec::new(),
        };
        for node in nodes {
            match node {
                Node::Instruction(step) => segments
                    .starred
                    .last_mut()
                    .unwrap_or(&mut segments.head)
                    .steps
                    .push(step),
                Node::Star | Node::Group(..) => segments.starred.push(empty()),
            }
        }
        segments
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        let Some(at) = self.head.forward(text, 0) else {
            return false;
        };
        let Some((last, middle)) = self.starred.split_last() else {
            return at == text.len();
        };
        let rest = &text[at..];
        last.backward(rest, rest.len())
            .and_then(|end| place_early(middle, &rest[..end], 0))
            .is_some()
    }

    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        self.finish_prefix(text, self.head.forward(text, 0)?, extent)
    }

    #[inline]
    fn finish_prefix(&self, text: &[u8], at: usize, extent: Extent) -> Option<usize> {
        let Some((last, middle)) = self.starred.split_last() else {
            return Some(at);
        };
        let at = place_early(middle, text, at)?;
        let rest = &text[at..];
        Some(
            at + if extent == Extent::Longest {
                last.latest(rest)?.1
            } else {
                last.earliest(rest)?.1
            },
        )
    }

    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let Some((last, middle)) = self.starred.split_last() else {
            return self.head.backward(text, text.len());
        };
        let mut end = last.backward(text, text.len())?;
        for segment in middle.iter().rev() {
            end = segment.latest(&text[..end])?.0;
        }
        let rest = &text[..end];
        Some(if extent == Extent::Longest {
            self.head.earliest(rest)?.0
        } else {
            self.head.latest(rest)?.0
        })
    }

    pub fn find(&self, text: &[u8]) -> Option<Span> {
        let (start, at) = self.head.earliest(text)?;
        Some((start, self.finish_prefix(text, at, Extent::Longest)?))
    }

    pub fn literal(&self) -> Option<&[u8]> {
        match &self.head.steps[..] {
            _ if !self.starred.is_empty() => None,
            [] => Some(b""),
            [Instruction::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn starts_with_dot(&self) -> bool {
        matches!(self.head.steps.first(), Some(Instruction::Text(text)) if text.starts_with(b"."))
    }
}

#[inline(always)]
fn place_early(segments: &[Segment], text: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    for segment in segments {
        at += segment.earliest(&text[at..])?.1;
    }
    Some(at)
}

impl Segment {
    /// Where a match that starts at `start` ends.
    #[inline(always)]
    fn forward(&self, text: &[u8], start: usize) -> Option<usize> {
        let mut at = start;
        for step in &self.steps {
            at += step.at_start(&text[at..], self.options)?;
        }
        Some(at)
    }

    /// Where a match that ends at `end` starts.
    #[inline(always)]
    fn backward(&self, text: &[u8], end: usize) -> Option<usize> {
        let mut at = end;
        for step in self.steps.iter().rev() {
            at -= step.at_end(&text[..at], self.options)?;
        }
        Some(at)
    }

    fn earliest(&self, text: &[u8]) -> Option<Span> {
        let mut start = 0;
        loop {
            start += match self.steps.first() {
                Some(Instruction::Text(literal)) => text[start..].find_byte(literal[0])?,
                Some(Instruction::Set(set)) => {
                    text[start..].iter().position(|&byte| set.may_hold(byte))?
                }
                _ => 0,
            };
            if let Some(end) = self.forward(text, start) {
                return Some((start, end));
            }
            start += first_unit(&text[start..], self.options)?.1;
        }
    }

    fn latest(&self, text: &[u8]) -> Option<Span> {
        let mut end = text.len();
        loop {
            end = match self.steps.last() {
                Some(Instruction::Text(literal)) => {
                    text[..end].rfind_byte(literal[literal.len() - 1])? + 1
                }
                Some(Instruction::Set(set)) => {
                    text[..end].iter().rposition(|&byte| set.may_hold(byte))? + 1
                }
                _ => end,
            };
            if let Some(start) = self.backward(text, end) {
                return Some((start, end));
            }
            end -= last_unit(&text[..end], self.options)?.1;
        }
    }
}
