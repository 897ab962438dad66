//! Finds and prints the matching lines of one file, for `grep` and `rg`.

use super::events;
use crate::support::prelude::*;
use crate::support::unicode::characters;
use memchr::memmem::{self, Finder};
use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};
use std::ops::Range;
use tellin_text::regex::{Captures, Regex};
use tellin_text::stream::find_near;

/// How many bytes are enough to tell which part of a pattern is rare.
const SAMPLE: usize = 2048;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Report {
    #[default]
    Lines,
    Count,
    CountMatches,
    /// Prints nothing, and stops at the first selected line unless matches are counted.
    Nothing,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Binary {
    /// Stops printing, and only finds out whether it matches.
    #[default]
    Summarise,
    Skip,
    Text,
}

/// What surrounds each coloured part.
pub struct Palette {
    pub matched: &'static str,
    pub name: &'static str,
    pub number: &'static str,
    pub separator: &'static str,
    pub reset: &'static str,
}

/// A piece of the text that stands in for each match.
pub enum Piece {
    Text(Vec<u8>),
    Group(usize),
}

#[derive(Default)]
pub struct Settings {
    pub report: Report,
    pub binary: Binary,
    pub delimiter: u8,
    /// Whether a search of many lines at once finds exactly the lines that match.
    pub whole_blocks: bool,
    /// Matches may span lines, so the whole file is searched at once.
    pub spanning: bool,
    /// Lines that are not UTF-8 count as binary.
    pub strict_encoding: bool,
    pub invert: bool,
    pub only_matching: bool,
    /// Repeats a line for each of its matches.
    pub line_per_match: bool,
    pub line_numbers: bool,
    pub columns: bool,
    pub byte_offsets: bool,
    pub null_after_name: bool,
    pub initial_tab: bool,
    pub trim: bool,
    /// A file's name goes above its lines.
    pub heading: bool,
    /// Every line counts as context.
    pub passes_all: bool,
    pub max_columns: Option<usize>,
    /// A longer line keeps its start.
    pub previews: bool,
    pub json: bool,
    /// Whether to work out [`Found::matches`].
    pub counts_matches: bool,
    pub before: usize,
    pub after: usize,
    pub most: Option<u64>,
    /// Goes between groups of lines, when context was asked for.
    pub group_separator: Option<Vec<u8>>,
    pub replacement: Option<Vec<Piece>>,
    pub palette: Option<Palette>,
}

#[derive(Default)]
pub struct Found {
    pub lines: u64,
    pub matches: u64,
    /// In bytes.
    pub searched: u64,
    pub printed: u64,
    /// A selected line was held back, because of a byte at this offset.
    pub binary_at: Option<u64>,
}

pub struct Searcher {
    pub regex: Regex,
    pub settings: Settings,
    /// Whether any file has printed a line.
    pub printed: bool,
}

/// A place in a file: the number of its line, and its offset.
#[derive(Clone, Copy, Default)]
struct Place {
    line: u64,
    offset: u64,
}

/// The search of one file.
struct Scan<'a> {
    regex: &'a Regex,
    settings: &'a Settings,
    name: Option<&'a [u8]>,
    printed: &'a mut bool,
    found: Found,
    /// Numbers are padded to it.
    number_width: usize,
    first_nul: Option<u64>,
    /// Of the first byte that has been neither printed nor passed over.
    place: Place,
    /// Where the last printed line ended.
    printed_to: Option<u64>,
    after_left: usize,
    /// The last lines passed over, which the next match may need as context.
    history: Vec<u8>,
    rare_literal: Option<Finder<'a>>,
    done: bool,
    captures: Captures,
}

impl Searcher {
    /// `name` goes before each line, if given.
    pub async fn search(&mut self, cx: &mut Context, reader: &mut Reader, name: Option<&[u8]>) -> Outcome<Found> {
        let (settings, out) = (&self.settings, &mut cx.out);
        let largest_number = || match cx.os.fstat(reader.fd()) {
            Ok(file) if file.is_file() => file.size + u64::from(settings.line_numbers),
            _ => i64::MAX as u64,
        };
        let number_width = if settings.initial_tab { largest_number().to_string().len() } else { 0 };
        let mut scan = Scan {
            regex: &self.regex,
            settings,
            name,
            printed: &mut self.printed,
            found: Found::default(),
            number_width,
            first_nul: None,
            place: Place { line: 1, offset: 0 },
            printed_to: None,
            after_left: 0,
            history: Vec::new(),
            rare_literal: None,
            done: settings.most == Some(0),
            captures: Captures::default(),
        };
        if settings.spanning {
            reader.fill_to(usize::MAX).await?;
        }
        while !scan.done || scan.after_left > 0 {
            let rest = if settings.spanning {
                reader.next_chunk().await?
            } else {
                reader.next_lines(settings.delimiter).await?
            };
            let Some(block) = rest else { break };
            let held = out.len();
            let used = scan.block(block, out);
            scan.found.searched += used as u64;
            scan.found.printed += (out.len() - held) as u64;
            let unread = block.len() - used;
            if scan.done && scan.after_left == 0 && settings.most.is_some() {
                reader.give_back(unread);
            }
            if self.regex.gave_up() {
                fail!("the regular expression needs too much backtracking");
            }
            if reader.fd() == STDIN || out.is_full() {
                out.flush().await?;
            }
        }
        Ok(scan.found)
    }
}

impl Settings {
    pub fn paint(&self, out: &mut Vec<u8>, color: fn(&Palette) -> &'static str, text: &[u8]) {
        match self.palette.as_ref().filter(|palette| !color(palette).is_empty() && !text.is_empty()) {
            Some(palette) => out.extend([color(palette).as_bytes(), text, palette.reset.as_bytes()].concat()),
            None => out.extend_from_slice(text),
        }
    }

    pub fn push_name(&self, out: &mut Vec<u8>, name: &[u8], separator: u8) {
        self.paint(out, |palette| palette.name, name);
        match separator {
            _ if self.null_after_name => out.push(0),
            b'\n' => out.push(separator),
            _ => self.paint(out, |palette| palette.separator, &[separator]),
        }
    }
}

impl Scan<'_> {
    /// The start of the line after the one that holds `at`.
    fn line_end(&self, block: &[u8], at: usize) -> usize {
        find_near(self.settings.delimiter, &block[at..]).map_or(block.len(), |end| at + end + 1)
    }

    fn content<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        line.strip_suffix(&[self.settings.delimiter]).unwrap_or(line)
    }

    /// The next matching line at or after `from`; several lines, if the match spans them.
    fn next_match(&self, block: &[u8], mut from: usize) -> Option<Range<usize>> {
        let line_start = |from: usize, at: usize| {
            memrchr(self.settings.delimiter, &block[from..at]).map_or(from, |end| from + end + 1)
        };
        if self.settings.spanning {
            let found = self.regex.find_at(block, from).filter(|found| found.start < block.len())?;
            return Some(
                line_start(from, found.start)..self.line_end(block, found.start.max(found.end.saturating_sub(1))),
            );
        }
        while from < block.len() {
            if let Some(literal) = &self.rare_literal {
                from = line_start(from, from + literal.find(&block[from..])?);
            } else if self.settings.whole_blocks {
                let end = self.regex.earliest_end(self.content(block), from)?;
                return Some(line_start(from, end)..self.line_end(block, end));
            }
            let end = self.line_end(block, from);
            if self.regex.is_match(self.content(&block[from..end])) {
                return Some(from..end);
            }
            from = end;
        }
        None
    }

    /// Searches whole lines, and returns how many bytes of them it used.
    fn block(&mut self, block: &[u8], out: &mut Writer) -> usize {
        let settings = self.settings;
        if settings.binary != Binary::Text && settings.delimiter != 0 && self.first_nul.is_none() {
            self.first_nul = memchr(0, block).map(|at| self.place.offset + at as u64);
            if self.first_nul.is_some() && settings.binary == Binary::Skip {
                (self.done, self.after_left) = (true, 0);
                return 0;
            }
        }
        if self.rare_literal.is_none()
            && let Some(sample) = block.get(..SAMPLE)
        {
            let counted = self
                .regex
                .required_literals()
                .iter()
                .map(|literal| (memmem::find_iter(sample, literal).count(), literal));
            let rarest = counted.min_by_key(|(count, literal)| (*count, usize::MAX - literal.len()));
            self.rare_literal =
                rarest.filter(|(count, _)| *count < SAMPLE / 128).map(|(_, literal)| Finder::new(literal));
        }
        let (mut at, mut passed) = (0, 0);
        while at < block.len() && !self.done {
            let found = self.next_match(block, at);
            let mut chosen = match (settings.invert, &found) {
                (true, _) => at..found.as_ref().map_or(block.len(), |found| found.start),
                (false, Some(found)) => found.clone(),
                (false, None) => break,
            };
            while !chosen.is_empty() && !self.done {
                let end = if settings.invert { self.line_end(block, chosen.start) } else { chosen.end };
                self.pass_over(&block[passed..chosen.start], out);
                self.select(&block[chosen.start..end], out);
                (chosen.start, passed) = (end, end);
            }
            at = found.map_or(block.len(), |found| found.end);
        }
        self.pass_over(&block[passed..], out);
        if self.done { passed } else { block.len() }
    }

    /// Deals with lines that were not selected, some of which may be context.
    fn pass_over(&mut self, mut text: &[u8], out: &mut Writer) {
        let Settings { delimiter, before, line_numbers, .. } = *self.settings;
        while (self.after_left > 0 || self.settings.passes_all) && !text.is_empty() {
            let line;
            (line, text) = text.split_at(self.line_end(text, 0));
            self.after_left = self.after_left.saturating_sub(1);
            self.print(line, false, out);
        }
        if before > 0 && !text.is_empty() {
            let last_lines = |text: &[u8]| memrchr_iter(delimiter, text).nth(before).map_or(0, |end| end + 1);
            self.history.extend_from_slice(&text[last_lines(text)..]);
            self.history.drain(..last_lines(&self.history));
        }
        if line_numbers && !text.is_empty() {
            self.place.line += memchr_iter(delimiter, text).count() as u64;
        }
        self.place.offset += text.len() as u64;
    }

    fn select(&mut self, line: &[u8], out: &mut Writer) {
        let settings = self.settings;
        self.found.lines += 1;
        if settings.counts_matches {
            self.found.matches += self.matches(self.content(line)).len() as u64;
        }
        self.done =
            (settings.report == Report::Nothing && !settings.counts_matches) || Some(self.found.lines) == settings.most;
        if settings.report != Report::Lines {
            return;
        }
        if self.first_nul.is_some() {
            (self.found.binary_at, self.done, self.after_left) = (self.first_nul, true, 0);
            return;
        }
        if !self.history.is_empty() {
            let history = std::mem::take(&mut self.history);
            self.place.offset -= history.len() as u64;
            self.place.line = self.place.line.saturating_sub(memchr_iter(settings.delimiter, &history).count() as u64);
            history.split_inclusive(|&byte| byte == settings.delimiter).for_each(|line| self.print(line, false, out));
        }
        self.print(line, true, out);
        self.after_left = settings.after;
    }

    fn next_part(&self, text: &[u8], from: &mut usize) -> Option<Range<usize>> {
        while *from <= text.len() {
            let found = self.regex.find_at(text, *from)?;
            *from = if found.is_empty() { self.regex.step(text, found.end) } else { found.end };
            if !found.is_empty() {
                return Some(found);
            }
        }
        None
    }

    fn matches(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut from = 0;
        std::iter::from_fn(|| self.next_part(text, &mut from)).collect()
    }

    fn print(&mut self, line: &[u8], selected: bool, out: &mut Writer) {
        let (settings, text, place) = (self.settings, self.content(line), self.place);
        let spanned = if settings.spanning { memchr_iter(b'\n', text).count() as u64 } else { 0 };
        self.place = Place { line: place.line + 1 + spanned, offset: place.offset + line.len() as u64 };
        if settings.strict_encoding && !settings.only_matching && !text.is_ascii() && str::from_utf8(text).is_err() {
            self.found.binary_at = Some(place.offset);
            return;
        }
        if settings.json {
            return self.print_event(line, place, selected, out);
        } else if let Some(name) = self.name.take_if(|_| settings.heading) {
            out.extend(self.printed.then_some(b'\n'));
            settings.push_name(out, name, b'\n');
        } else if let Some(separator) = &settings.group_separator
            && *self.printed
            && self.printed_to != Some(place.offset)
        {
            settings.paint(out, |palette| palette.separator, separator);
            out.push(b'\n');
        }
        (*self.printed, self.printed_to) = (true, Some(self.place.offset));
        let has_matches = selected != settings.invert;
        if settings.only_matching || (settings.line_per_match && has_matches) {
            let mut from = 0;
            while has_matches && let Some(found) = self.next_part(text, &mut from) {
                let earlier =
                    if settings.spanning { memchr_iter(b'\n', &text[..found.start]).count() as u64 } else { 0 };
                let place = Place { line: place.line + earlier, offset: place.offset + found.start as u64 };
                let shown = if settings.only_matching { found.clone() } else { 0..text.len() };
                self.print_part(text, shown, place, Some(found.start), selected, out);
            }
        } else {
            let first = (settings.columns && has_matches).then(|| self.regex.find_at(text, 0)).flatten();
            self.print_part(text, 0..text.len(), place, first.map(|found| found.start), selected, out);
        }
    }

    #[cold]
    fn print_event(&mut self, text: &[u8], place: Place, selected: bool, out: &mut Writer) {
        let path = self.name.unwrap_or_default();
        if self.printed_to.replace(self.place.offset).is_none() {
            events::begin(out, path);
        }
        let (number, matches) = (self.settings.line_numbers.then_some(place.line), self.matches(self.content(text)));
        events::line(out, path, events::Line { selected, text, number, offset: place.offset, matches });
    }

    fn print_prefix(&self, place: Place, column: Option<usize>, selected: bool, out: &mut Writer) {
        let settings = self.settings;
        let (separator, start) = (if selected { b':' } else { b'-' }, out.len());
        if let Some(name) = self.name {
            settings.push_name(out, name, separator);
        }
        let column = column.filter(|_| settings.columns).map(|column| column as u64 + 1);
        let numbers =
            [settings.line_numbers.then_some(place.line), column, settings.byte_offsets.then_some(place.offset)];
        for number in numbers.into_iter().flatten() {
            let mut digits = itoa::Buffer::new();
            let digits = digits.format(number).as_bytes();
            out.extend(std::iter::repeat_n(b' ', self.number_width.saturating_sub(digits.len())));
            settings.paint(out, |palette| palette.number, digits);
            settings.paint(out, |palette| palette.separator, &[separator]);
        }
        if settings.initial_tab && out.len() > start {
            out.push(b'\t');
        }
    }

    fn print_part(
        &mut self,
        text: &[u8],
        mut shown: Range<usize>,
        place: Place,
        column: Option<usize>,
        selected: bool,
        out: &mut Writer,
    ) {
        let settings = self.settings;
        self.print_prefix(place, column, selected, out);
        if settings.trim {
            shown.start = shown.end - text[shown.clone()].trim_ascii_start().len();
        }
        let body = out.len();
        if (settings.palette.is_some() || settings.replacement.is_some()) && selected != settings.invert {
            let mut from = shown.start;
            while let Some(found) = self.next_part(text, &mut from).filter(|found| found.end <= shown.end) {
                out.put(&text[shown.start..found.start]);
                shown.start = found.end;
                let replaced = settings.replacement.as_ref().map(|pieces| self.replace(pieces, text, found.start));
                settings.paint(out, |palette| palette.matched, replaced.as_deref().unwrap_or(&text[found]));
            }
        }
        out.put(&text[shown]);
        if let Some(most) = settings.max_columns.filter(|&most| out.len() - body >= most) {
            let kept = characters(&out[body..], true).take(if settings.previews { most } else { 0 });
            let end = body + kept.map(<[u8]>::len).sum::<usize>();
            out.truncate(end);
            out.put(match (settings.previews, selected) {
                (true, _) => b" [... omitted end of long line]",
                (_, true) => b"[Omitted long matching line]",
                (_, false) => b"[Omitted long context line]",
            });
        }
        if settings.spanning {
            let lines = out.split_off(body);
            for (index, line) in lines.strip_suffix(b"\n").unwrap_or(&lines).split(|&byte| byte == b'\n').enumerate() {
                if index > 0 {
                    out.push(b'\n');
                    self.print_prefix(Place { line: place.line + index as u64, ..place }, column, selected, out);
                }
                out.put(line);
            }
        }
        out.push(settings.delimiter);
    }

    fn replace(&mut self, pieces: &[Piece], text: &[u8], start: usize) -> Vec<u8> {
        self.regex.captures_at(text, start, &mut self.captures);
        let parts = pieces.iter().flat_map(|piece| match piece {
            Piece::Text(literal) => &literal[..],
            Piece::Group(group) => self.captures.get(*group).map_or(&[][..], |range| &text[range]),
        });
        parts.copied().collect()
    }
}
