//! The lines being edited, with their marks and the record for undoing.

use std::ops::RangeInclusive;
use std::rc::Rc;

#[derive(Clone)]
pub struct Line {
    pub text: Rc<[u8]>,
    /// Follows the line when it moves, for the marks.
    identity: u64,
    /// Whether a global command has yet to visit it.
    pub is_chosen: bool,
}

/// How to take back one change: the number of lines before it, how many it added, and those that it removed.
struct Change(usize, usize, Vec<Line>);

struct Undo {
    changes: Vec<Change>,
    current: usize,
    is_modified: bool,
}

/// Lines are numbered from 1. There is a gap at the place of the last change, since the next is usually near.
#[derive(Default)]
pub struct Buffer {
    before_gap: Vec<Line>,
    /// In reverse order.
    after_gap: Vec<Line>,
    lines_made: u64,
    marks: [Option<u64>; 26],
    undo: Option<Undo>,
    /// No chosen line has this number or a lower one.
    visited: usize,
    pub current: usize,
    pub is_modified: bool,
}

impl Buffer {
    pub fn last(&self) -> usize {
        self.before_gap.len() + self.after_gap.len()
    }

    pub fn line(&self, number: usize) -> &Line {
        self.before_gap
            .get(number - 1)
            .unwrap_or_else(|| &self.after_gap[self.last() - number])
    }

    fn line_mut(&mut self, number: usize) -> &mut Line {
        let from_end = self.last() - number;
        self.before_gap
            .get_mut(number - 1)
            .unwrap_or_else(|| &mut self.after_gap[from_end])
    }

    pub fn texts(&self, range: RangeInclusive<usize>) -> Vec<Rc<[u8]>> {
        range.map(|number| self.line(number).text.clone()).collect()
    }

    /// Replaces the `count` lines that follow line `after`, and returns them.
    fn splice(&mut self, after: usize, count: usize, lines: Vec<Line>) -> Vec<Line> {
        let (kept, added) = (self.last() - after - count, lines.len());
        if self.after_gap.len() > kept {
            self.before_gap.extend(self.after_gap.drain(kept..).rev());
        }
        self.after_gap
            .extend(self.before_gap.drain(after + count..).rev());
        let removed = self.before_gap.split_off(after);
        self.before_gap.extend(lines);
        self.visited = if self.visited >= after + count {
            self.visited - count + added
        } else {
            self.visited.min(after)
        };
        self.is_modified |= count + added > 0;
        if let Some(undo) = self.undo.as_mut().filter(|_| count + added > 0) {
            undo.changes.push(Change(after, added, removed.clone()));
        }
        removed
    }

    /// The last new line, or else line `after`, becomes current.
    pub fn insert(&mut self, after: usize, texts: Vec<Rc<[u8]>>) {
        let first = self.lines_made;
        self.lines_made += texts.len() as u64;
        self.current = after + texts.len();
        let new = |(text, identity)| Line {
            text,
            identity,
            is_chosen: false,
        };
        self.splice(after, 0, texts.into_iter().zip(first..).map(new).collect());
    }

    pub fn delete(&mut self, first: usize, last: usize) {
        self.splice(first - 1, last + 1 - first, Vec::new());
        self.current = first.min(self.last());
    }

    /// `after` must not lie within the lines.
    pub fn move_lines(&mut self, first: usize, last: usize, after: usize) {
        if after == last || after + 1 == first {
            (self.current, self.is_modified) = (last, true);
            return;
        }
        let mut lines = self.splice(first - 1, last + 1 - first, Vec::new());
        lines.iter_mut().for_each(|line| line.is_chosen = false);
        let after = if after < first {
            after
        } else {
            after - lines.len()
        };
        self.current = after + lines.len();
        self.splice(after, 0, lines);
    }

    /// What follows is undone as one.
    pub fn begin_change(&mut self) {
        self.undo = Some(Undo {
            changes: Vec::new(),
            current: self.current,
            is_modified: self.is_modified,
        });
    }

    /// Returns false if there is nothing to undo. Undoing can itself be undone.
    pub fn undo(&mut self) -> bool {
        let Some(undo) = self.undo.take_if(|undo| !undo.changes.is_empty()) else {
            return false;
        };
        self.begin_change();
        for Change(after, added, removed) in undo.changes.into_iter().rev() {
            self.splice(after, added, removed);
        }
        (self.current, self.is_modified) = (undo.current, undo.is_modified);
        true
    }

    pub fn set_mark(&mut self, mark: usize, number: usize) {
        self.marks[mark] = Some(self.line(number).identity);
    }

    /// In an empty buffer, any mark stands for 0.
    pub fn marked(&self, mark: usize) -> Option<usize> {
        (1..=self.last())
            .find(|&number| Some(self.line(number).identity) == self.marks[mark])
            .or((self.last() == 0).then_some(0))
    }

    /// Starts a global command on the lines that are `wanted`.
    pub fn choose(&mut self, mut wanted: impl FnMut(usize, &[u8]) -> bool) {
        self.visited = 0;
        for number in 1..=self.last() {
            let line = self.line_mut(number);
            line.is_chosen = wanted(number, &line.text);
        }
    }

    pub fn next_chosen(&mut self) -> Option<usize> {
        self.visited =
            (self.visited + 1..=self.last()).find(|&number| self.line(number).is_chosen)?;
        self.line_mut(self.visited).is_chosen = false;
        Some(self.visited)
    }
}
