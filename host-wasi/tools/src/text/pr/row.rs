//! One line of a page, put together from the lines of its columns.

use super::{Layout, Tabs};
use crate::support::prelude::*;
use std::borrow::Cow;

pub struct Row<'a> {
    layout: &'a Layout<'a>,
    out: &'a mut Writer,
    position: usize,
    /// Spaces that are held back, since they may become tabs or end the line.
    blanks: usize,
}

impl Tabs {
    pub fn next_stop(self, position: usize) -> usize {
        (position + 1).next_multiple_of(self.width)
    }
}

impl<'a> Row<'a> {
    pub fn new(layout: &'a Layout, out: &'a mut Writer) -> Self {
        Self {
            layout,
            out,
            position: 0,
            blanks: 0,
        }
    }

    fn release_blanks(&mut self) {
        let goal = self.position + std::mem::take(&mut self.blanks);
        while let Some(tabs) = self.layout.output_tabs
            && goal > self.position + 1
            && tabs.next_stop(self.position) <= goal
        {
            self.out.push(tabs.character);
            self.position = tabs.next_stop(self.position);
        }
        self.out
            .extend(std::iter::repeat_n(b' ', goal - self.position));
        self.position = goal;
    }

    fn put(&mut self, text: &[u8]) {
        for &byte in text {
            if byte == b' ' && self.layout.output_tabs.is_some() {
                self.blanks += 1;
            } else {
                if self.blanks > 0 {
                    self.release_blanks();
                }
                self.out.push(byte);
                self.position += usize::from(matches!(byte, b' '..=b'~'));
            }
        }
    }

    /// Moves to the start of a column.
    pub fn enter(&mut self, column: usize) {
        let layout = self.layout;
        match layout.column_width {
            _ if column == 0 => self.blanks = layout.margin,
            Some(width) => {
                let start = layout.margin
                    + layout.shared_number_width()
                    + column * (width + layout.separator.len());
                self.blanks = (start - layout.separator.len()).saturating_sub(self.position);
            }
            None => {}
        }
        if column > 0 {
            self.put(layout.separator);
            self.position += layout
                .separator
                .iter()
                .filter(|&&byte| byte == b'\t')
                .count();
        }
        if layout.columns > 1 || layout.output_tabs.is_none() {
            self.release_blanks();
        }
    }

    pub fn number(&mut self, number: i64) {
        let Some(Tabs { character, width }) = self.layout.numbers else {
            return;
        };
        let digits = format!("{number:width$}");
        self.put(&digits.as_bytes()[digits.len() - width..]);
        if character == b'\t' && self.layout.columns > 1 {
            self.put(&b" ".repeat(self.layout.number_width() - width));
        } else {
            self.put(&[character]);
            self.position = if character == b'\t' {
                Tabs::USUAL.next_stop(self.position)
            } else {
                self.position
            };
        }
    }

    pub fn text(&mut self, line: &[u8]) {
        let layout = self.layout;
        let mut reached = if layout.column_width.is_some() {
            layout.number_width() - layout.shared_number_width()
        } else {
            0
        };
        for (index, &byte) in line.iter().enumerate() {
            // In one column, GNU's measures a line's first character before it has printed the number.
            let from = if index == 0 && layout.columns == 1 {
                0
            } else {
                reached
            };
            let tabs = layout
                .input_tabs
                .filter(|tabs| tabs.character == byte)
                .or((byte == b'\t').then_some(Tabs::USUAL));
            let itself = &line[index..=index];
            let (shown, width) = match (tabs, byte) {
                (Some(tabs), _) if layout.input_tabs.is_none() => {
                    (Cow::Borrowed(itself), tabs.next_stop(from) - from)
                }
                (Some(tabs), _) => (
                    b" ".repeat(tabs.next_stop(from) - from).into(),
                    tabs.next_stop(from) - from,
                ),
                (_, b' '..=b'~') => (itself.into(), 1),
                (_, ..0x80) if layout.shows_carets && !layout.shows_octal => {
                    (vec![b'^', byte ^ 0x40].into(), 2)
                }
                _ if layout.shows_carets || layout.shows_octal => {
                    (format!("\\{byte:03o}").into_bytes().into(), 4)
                }
                _ => (itself.into(), 0),
            };
            reached += width;
            if layout.column_width.is_some_and(|most| reached > most) {
                return;
            }
            self.put(&shown);
        }
    }
}
