//! Prints the lines that a search has chosen.

use super::{Cursor, Palette, Piece, Position, Scan, Settings};
use crate::search::events;
use crate::support::prelude::*;
use crate::support::unicode::{characters, is_space};
use memchr::memchr_iter;
use std::ops::Range;
use tellin_text::bytes::is_ascii;

/// Drops the white space at the start of a line that is printed in pieces. It holds whether that is still to be done.
struct Trimmer(bool);

impl Trimmer {
    fn pass<'a>(&mut self, piece: &'a [u8]) -> &'a [u8] {
        let is_dropped = |byte: &&u8| self.0 && is_space(**byte);
        let rest = &piece[piece.iter().take_while(is_dropped).count()..];
        self.0 &= rest.is_empty();
        rest
    }
}

impl Settings {
    /// Whether text goes out as it is, with no more before it than a name and a line's number.
    pub(super) fn prints_bare(&self) -> bool {
        let adds_more = self.columns
            || self.byte_offsets
            || self.initial_tab
            || self.null_after_name
            || self.field_separators.iter().any(Option::is_some);
        let changes_text = self.trim
            || self.spanning
            || self.max_columns.is_some()
            || self.replacement.is_some()
            || self.palette.is_some();
        !adds_more && !changes_text
    }
}

impl Scan<'_> {
    pub(super) fn print(&mut self, line: &[u8], selected: bool, out: &mut Writer) {
        let (settings, text, position) = (self.settings, self.content(line), self.position);
        self.enter(line);
        let spanned = if settings.spanning {
            lines(text, b'\n').count() as u64 - 1
        } else {
            0
        };
        self.position = Position {
            line: position.line + 1 + spanned,
            offset: position.offset + line.len() as u64,
        };
        if settings.strict_encoding
            && !settings.only_matching
            && !is_ascii(text)
            && str::from_utf8(text).is_err()
        {
            self.found.binary_at = Some(position.offset);
            return;
        }
        if settings.json {
            return self.print_event(line, position, selected, out);
        } else if settings.heading && self.printed_to.is_none() {
            out.put(if *self.printed {
                settings.line_end()
            } else {
                b""
            });
            if let Some(name) = self.name.take() {
                settings.push_name(out, name, settings.line_end());
            }
        } else if let Some(separator) = &settings.group_separator
            && *self.printed
            && self.printed_to != Some(position.offset)
        {
            settings.paint(out, |palette| &palette.separator, separator);
            out.put(if settings.like_ripgrep {
                settings.line_end()
            } else {
                b"\n"
            });
        }
        (*self.printed, self.printed_to) = (true, Some(self.position.offset));
        let has_matches = selected != settings.invert
            && (!self.skips_line_end || self.next_part(text, &mut Cursor::default()).is_some());
        if (settings.only_matching && !settings.like_ripgrep)
            || (has_matches && (settings.only_matching || settings.line_per_match))
        {
            // Places are counted in the line as it is with its replacements.
            let (mut from, mut growth) = (Cursor::default(), 0);
            while has_matches && let Some(found) = self.next_part(text, &mut from) {
                let earlier = if settings.spanning {
                    memchr_iter(b'\n', &text[..found.start]).count() as u64
                } else {
                    0
                };
                let start = found.start.saturating_add_signed(growth);
                if let Some(pieces) = settings.replacement.as_ref().filter(|_| !settings.spanning) {
                    growth += self.replace(pieces, text, found.start).len() as isize
                        - found.len() as isize;
                }
                let position = Position {
                    line: position.line + earlier,
                    offset: position.offset + start as u64,
                };
                let shown = if settings.only_matching {
                    found.clone()
                } else {
                    0..text.len()
                };
                self.print_part(text, shown, position, Some(start), selected, out);
                out.put(settings.line_end());
            }
        } else {
            let first = (settings.columns && has_matches)
                .then(|| self.regex.find_at(text, 0))
                .flatten();
            self.print_part(
                text,
                0..text.len(),
                position,
                first.map(|found| found.start),
                selected,
                out,
            );
            out.put(if line.len() > text.len() {
                &line[text.len()..]
            } else {
                settings.line_end()
            });
        }
    }

    #[cold]
    fn print_event(&mut self, text: &[u8], position: Position, selected: bool, out: &mut Writer) {
        let path = self.name.unwrap_or_default();
        if self.printed_to.replace(self.position.offset).is_none() {
            events::begin(out, path);
        }
        let (number, matches) = (
            self.settings.line_numbers.then_some(position.line),
            self.matches(self.content(text)),
        );
        events::line(
            out,
            path,
            events::Line {
                selected,
                text,
                number,
                offset: position.offset,
                matches,
            },
        );
    }

    fn print_prefix(
        &self,
        position: Position,
        column: Option<usize>,
        selected: bool,
        out: &mut Writer,
    ) {
        let settings = self.settings;
        let chosen = settings.field_separators[usize::from(selected)].as_deref();
        let separator = chosen.unwrap_or(if selected { b":" } else { b"-" });
        if let Some(name) = self.name {
            settings.push_name(out, name, separator);
        }
        let column = column
            .filter(|_| settings.columns)
            .map(|column| column as u64 + 1);
        let numbers = [
            settings.line_numbers.then_some(position.line),
            column,
            settings.byte_offsets.then_some(position.offset),
        ];
        let colors: [fn(&Palette) -> &str; 3] = [
            |palette| &palette.line,
            |palette| &palette.column,
            |palette| &palette.offset,
        ];
        for (number, color) in numbers.into_iter().zip(colors) {
            let Some(number) = number else { continue };
            let mut digits = itoa::Buffer::new();
            let digits = digits.format(number).as_bytes();
            push_spaces(out, self.number_width.saturating_sub(digits.len()));
            settings.paint(out, color, digits);
            settings.paint(out, |palette| &palette.separator, separator);
        }
    }

    #[inline(always)]
    fn print_part(
        &mut self,
        text: &[u8],
        shown: Range<usize>,
        position: Position,
        column: Option<usize>,
        selected: bool,
        out: &mut Writer,
    ) {
        if !self.prints_bare {
            return self.print_dressed(text, shown, position, column, selected, out);
        }
        let separator = if selected { b':' } else { b'-' };
        if let Some(name) = self.name {
            out.record(name, separator);
        }
        if self.settings.line_numbers {
            out.record(
                itoa::Buffer::new().format(position.line).as_bytes(),
                separator,
            );
        }
        out.put_part(text, shown);
    }

    fn print_dressed(
        &mut self,
        text: &[u8],
        mut shown: Range<usize>,
        position: Position,
        column: Option<usize>,
        selected: bool,
        out: &mut Writer,
    ) {
        let (settings, start) = (self.settings, out.len());
        self.print_prefix(position, column, selected, out);
        if settings.initial_tab && out.len() > start && !shown.is_empty() {
            out.push(b'\t');
        }
        let untrimmed = shown.start;
        let mut trimmer = Trimmer(settings.trim);
        shown.start = shown.end - Trimmer(settings.trim).pass(&text[shown.clone()]).len();
        let (body, mut omission) = (out.len(), None);
        if let Some(most) = settings
            .max_columns
            .filter(|&most| shown.len() >= most && !settings.spanning)
        {
            let kept = characters(&text[shown.clone()], true).take(if settings.previews {
                most
            } else {
                0
            });
            shown.end = shown.start + kept.map(<[u8]>::len).sum::<usize>();
            omission = Some(self.omission(text, shown.end, selected));
        }
        if (settings.palette.is_some() || settings.replacement.is_some())
            && selected != settings.invert
        {
            // A match may start in the blanks, and its replacement may bring new ones.
            shown.start = untrimmed;
            let mut from = Cursor {
                next: shown.start,
                last_end: None,
            };
            while let Some(found) = self
                .next_part(text, &mut from)
                .filter(|found| found.end <= shown.end)
            {
                out.put(trimmer.pass(&text[shown.start..found.start]));
                shown.start = found.end;
                let replaced = settings
                    .replacement
                    .as_ref()
                    .map(|pieces| self.replace(pieces, text, found.start));
                settings.paint(
                    out,
                    |palette| &palette.matched,
                    trimmer.pass(replaced.as_deref().unwrap_or(&text[found])),
                );
                if settings.only_matching {
                    break;
                }
            }
        }
        out.put(trimmer.pass(&text[shown]));
        if let Some(omission) = omission {
            out.put(omission.as_bytes());
        }
        if settings.spanning {
            let (spanned, mut position) = (out.split_off(body), position);
            for (index, line) in
                lines(&spanned, b'\n')
                    .enumerate()
                    .take(if settings.line_per_match {
                        1
                    } else {
                        usize::MAX
                    })
            {
                if index > 0 {
                    out.push(b'\n');
                    self.print_prefix(position, column, selected, out);
                }
                let is_long = settings.max_columns.is_some_and(|most| line.len() >= most);
                out.put(if is_long {
                    b"[Omitted long matching line]"
                } else {
                    line
                });
                position = Position {
                    line: position.line + 1,
                    offset: position.offset + line.len() as u64 + 1,
                };
            }
        }
    }

    /// What stands for the part of a long line from `cut` on. Ripgrep counts matches only if it has had to find them.
    fn omission(&self, text: &[u8], cut: usize, selected: bool) -> String {
        let Settings {
            palette,
            replacement,
            columns,
            counts_matches,
            only_matching,
            previews,
            ..
        } = self.settings;
        let are_known = selected
            && !only_matching
            && (palette.is_some() || replacement.is_some() || *columns || *counts_matches);
        let left = are_known.then(|| {
            self.matches(text)
                .iter()
                .filter(|found| found.start >= cut)
                .count()
        });
        match (previews, left) {
            (true, None) => " [... omitted end of long line]".into(),
            (true, Some(count)) => format!(
                " [... {count} more match{}]",
                if count == 1 { "" } else { "es" }
            ),
            (false, Some(count)) => format!("[Omitted long line with {count} matches]"),
            (false, None) => format!(
                "[Omitted long {} line]",
                if selected { "matching" } else { "context" }
            ),
        }
    }

    fn replace(&mut self, pieces: &[Piece], text: &[u8], start: usize) -> Vec<u8> {
        self.regex.captures_at(text, start, &mut self.captures);
        let parts = pieces.iter().flat_map(|piece| match piece {
            Piece::Text(literal) => &literal[..],
            Piece::Group(group) => self
                .captures
                .get(*group)
                .map_or(&[][..], |range| &text[range]),
        });
        parts.copied().collect()
    }
}
