//! Two files side by side.

use super::layout::{Color, Layout};
use super::options::opt;
use crate::compare::edits::Change;
use crate::support::prelude::*;
use crate::support::unicode::{characters, display_width};

const GUTTER: usize = 3;

struct Columns<'a, 'b> {
    layout: &'a mut Layout<'b>,
    /// The width of each.
    width: usize,
    /// Where the second starts.
    offset: usize,
}

impl Columns<'_, '_> {
    fn next_stop(&self, column: usize) -> usize {
        (column + 1).next_multiple_of(self.layout.style.tab_size)
    }

    fn pad(&mut self, mut from: usize, to: usize) {
        while !self.layout.style.expands_tabs && self.next_stop(from) <= to {
            self.layout.out.push(b'\t');
            from = self.next_stop(from);
        }
        self.layout
            .out
            .extend(std::iter::repeat_n(b' ', to.saturating_sub(from)));
    }

    /// Prints as much of a line as fits, and returns its width.
    fn half(&mut self, line: &[u8], margin: usize) -> usize {
        let (mut reached, mut printed) = (0, 0);
        for character in characters(line.strip_suffix(b"\n").unwrap_or(line), true) {
            match character {
                b"\r" => {
                    self.layout.out.push(b'\r');
                    self.pad(0, margin);
                    (reached, printed) = (0, 0);
                }
                b"\t" => {
                    let stop = self.next_stop(reached);
                    if reached == printed && (self.layout.style.expands_tabs || stop < self.width) {
                        self.pad(printed, stop.min(self.width));
                        printed = stop.min(self.width);
                    }
                    reached = stop;
                }
                _ => {
                    reached += display_width(character);
                    if reached <= self.width {
                        self.layout.out.put(character);
                        printed = reached;
                    }
                }
            }
        }
        printed
    }

    fn row(&mut self, numbers: [Option<usize>; 2], mark: u8) {
        let [left, right] =
            [0, 1].map(|side| numbers[side].map(|number| self.layout.lines[side][number]));
        let ends = [left, right].map(|line| line.is_some_and(|line| line.ends_with(b"\n")));
        let start = self.layout.out.len();
        let mut column = left.map_or(0, |line| self.half(line, 0));
        if mark != b' ' {
            let middle = (self.width + self.offset).saturating_sub(1) / 2;
            self.pad(column, middle);
            self.layout.out.push(match (mark, ends) {
                (b'|', [true, false]) => b'/',
                (b'|', [false, true]) => b'\\',
                _ => mark,
            });
            column = middle + 1;
        }
        if let Some(line) = right.filter(|line| *line != b"\n") {
            self.pad(column, self.offset);
            self.half(line, self.offset);
        }
        let ending = ends.contains(&true).then_some(b'\n');
        if let Some(side) = b"<>".iter().position(|&known| known == mark) {
            let row_end = self.layout.out.len();
            self.layout
                .style
                .paint(Color::SIDES[side], start, self.layout.out);
            // In this format the colour ends after the newline.
            let reset =
                memchr::memrchr(0x1b, self.layout.out).filter(|_| self.layout.out.len() > row_end);
            let at = reset.unwrap_or(self.layout.out.len());
            self.layout.out.splice(at..at, ending);
        } else {
            self.layout.out.extend(ending);
        }
    }

    /// `marks` are for a pair of lines, and for one that is only on the left or on the right.
    async fn rows(&mut self, [mut old, mut new]: Change, marks: &[u8; 3]) -> Outcome {
        loop {
            match [old.next(), new.next()] {
                [None, None] => return Ok(()),
                numbers @ [Some(_), Some(_)] => self.row(numbers, marks[0]),
                numbers => self.row(numbers, marks[1 + usize::from(numbers[0].is_none())]),
            }
            self.layout.out.spill().await?;
        }
    }
}

pub async fn side_by_side(
    layout: &mut Layout<'_>,
    args: &Arguments,
    changes: &[Change],
) -> Outcome {
    let (whole, ends) = (
        width_option(args, opt::WIDTH, "width", 130)?,
        layout.lines.map(|lines| lines.len()..lines.len()),
    );
    let unit = if layout.style.expands_tabs {
        1
    } else {
        layout.style.tab_size
    };
    let offset = (whole + unit + GUTTER) / (2 * unit) * unit;
    let width = offset
        .saturating_sub(GUTTER)
        .min(whole.saturating_sub(offset));
    let (mut columns, mut at) = (
        Columns {
            layout,
            width,
            offset: if width > 0 { offset } else { whole },
        },
        [0, 0],
    );
    for change in changes.iter().cloned().chain([ends]) {
        let [old, new] = [0, 1].map(|side| at[side]..change[side].start);
        if !args.has(opt::SUPPRESS_COMMON_LINES) {
            columns
                .rows(
                    [
                        old,
                        if args.has(opt::LEFT_COLUMN) {
                            0..0
                        } else {
                            new
                        },
                    ],
                    b" ()",
                )
                .await?;
        }
        at = change.each_ref().map(|range| range.end);
        columns.rows(change, b"|<>").await?;
    }
    Ok(())
}
