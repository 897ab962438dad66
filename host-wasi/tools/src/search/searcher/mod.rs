//! Finds and prints the matching lines of one file, for `grep` and `rg`.

mod printing;
mod runs;

use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use memchr::memmem::{self, Finder};
use memchr::{memchr, memrchr_iter};
use std::ops::Range;
use tellin_text::bytes::{append, count, find_near, rfind_near};
use tellin_text::regex::{Captures, Regex, Sieve};

/// How many bytes are enough to tell which part of a pattern is rare.
const SAMPLE: usize = 2048;
/// How much of a file grep and ripgrep look at for a NUL before they print anything.
const GREP_WINDOW: usize = 96 << 10;
const RIPGREP_WINDOW: usize = 64 << 10;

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
    pub matched: String,
    pub name: String,
    pub line: String,
    pub column: String,
    pub offset: String,
    pub separator: String,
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
    /// For ripgrep. To grep, it does so in any binary file.
    pub nul_ends_line: bool,
    /// A carriage return before the delimiter is no part of the line.
    pub crlf: bool,
    /// Empty matches count, and a line without a match is printed whole even with `only_matching`.
    pub like_ripgrep: bool,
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
    /// What stands for `-` after a name or a number, and for `:`.
    pub field_separators: [Option<Vec<u8>>; 2],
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
    /// A selected line was held back or the search was dropped, because of a byte at this offset.
    pub binary_at: Option<u64>,
}

pub struct Searcher {
    pub regex: Regex,
    pub settings: Settings,
    /// Whether any file has printed a line.
    pub printed: bool,
}

/// A position in a file: the number of its line, and its offset.
#[derive(Clone, Copy, Default)]
struct Position {
    line: u64,
    offset: u64,
}

/// How far the search for the matches within a line has come.
#[derive(Default)]
struct Cursor {
    next: usize,
    last_end: Option<usize>,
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
    position: Position,
    /// Where the last printed line ended.
    printed_to: Option<u64>,
    after_left: usize,
    /// The last lines passed over, which the next match may need as context.
    history: Vec<u8>,
    /// Two ways to pass over lines that cannot match.
    rare_literal: Option<Finder<'a>>,
    sieve: Option<&'a Sieve>,
    whole_blocks: bool,
    takes_runs: bool,
    prints_bare: bool,
    /// Whether an empty match at the end of the current line is left out, as ripgrep does if the line is unfinished.
    skips_line_end: bool,
    done: bool,
    captures: Captures,
}

impl Searcher {
    /// `name` goes before each line, if given.
    pub async fn search(
        &mut self,
        cx: &mut Context,
        reader: &mut Reader,
        name: Option<&[u8]>,
    ) -> Outcome<Found> {
        let (settings, out) = (&self.settings, &mut cx.out);
        let largest_number = || match cx.os.fstat(reader.fd()) {
            Ok(file) if file.is_file() => file.size + u64::from(settings.line_numbers),
            _ => i64::MAX as u64,
        };
        let number_width = if settings.initial_tab {
            largest_number().to_string().len()
        } else {
            0
        };
        let has_plain_ends = settings.line_end() == b"\n";
        let whole_blocks =
            settings.whole_blocks || (has_plain_ends && self.regex.stays_within_lines());
        // Given whole blocks, most patterns use their sieve by themselves.
        let needs_help = |sieve: &Sieve| sieve.has_choice() && !self.regex.follows_sieve();
        let helps = |sieve: &&Sieve| sieve.is_selective() && (needs_help(sieve) || !whole_blocks);
        let sieve = has_plain_ends
            .then(|| self.regex.sieve())
            .flatten()
            .filter(helps);
        let mut scan = Scan {
            regex: &self.regex,
            settings,
            name,
            printed: &mut self.printed,
            found: Found::default(),
            number_width,
            first_nul: None,
            position: Position { line: 1, offset: 0 },
            printed_to: None,
            after_left: 0,
            history: Vec::new(),
            rare_literal: None,
            sieve,
            whole_blocks,
            takes_runs: settings.takes_runs(name.is_some()),
            prints_bare: settings.prints_bare(),
            skips_line_end: false,
            done: settings.most == Some(0),
            captures: Captures::default(),
        };
        if settings.spanning {
            reader.fill_to(usize::MAX).await?;
        } else if !scan.done
            && reader.fill_to(1).await?.len() >= SAMPLE
            && cx.os.fstat(reader.fd())?.is_file()
        {
            reader
                .fill_to(if settings.like_ripgrep {
                    RIPGREP_WINDOW
                } else {
                    GREP_WINDOW
                })
                .await?;
            scan.look_for_nul(reader.buffered());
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
    #[inline]
    pub fn line_end(&self) -> &[u8] {
        if self.crlf {
            b"\r\n"
        } else {
            std::slice::from_ref(&self.delimiter)
        }
    }

    #[inline]
    pub fn paint(&self, out: &mut Vec<u8>, color: fn(&Palette) -> &str, text: &[u8]) {
        match self
            .palette
            .as_ref()
            .filter(|palette| !color(palette).is_empty() && !text.is_empty())
        {
            Some(palette) => {
                out.extend([color(palette).as_bytes(), text, palette.reset.as_bytes()].concat())
            }
            None => append(out, text),
        }
    }

    pub fn push_name(&self, out: &mut Vec<u8>, name: &[u8], separator: &[u8]) {
        self.paint(out, |palette| &palette.name, name);
        match separator {
            _ if self.null_after_name => out.push(0),
            b"\n" => out.push(b'\n'),
            _ => self.paint(out, |palette| &palette.separator, separator),
        }
    }
}

impl Scan<'_> {
    /// The start of the line after the one that holds `at`.
    #[inline]
    fn line_end(&self, block: &[u8], at: usize) -> usize {
        find_near(self.settings.delimiter, &block[at..]).map_or(block.len(), |end| at + end + 1)
    }

    /// What a match can cover.
    #[inline]
    fn content<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        if self.settings.spanning {
            return line;
        }
        match line {
            [text @ .., b'\r', b'\n'] if self.settings.crlf => text,
            [text @ .., last] if *last == self.settings.delimiter => text,
            _ => line,
        }
    }

    /// The next matching line at or after `from`; several lines, if the match spans them.
    fn next_match(&self, block: &[u8], mut from: usize) -> Option<Range<usize>> {
        let line_start = |from: usize, at: usize| {
            rfind_near(self.settings.delimiter, &block[from..at]).map_or(from, |end| from + end + 1)
        };
        if self.settings.spanning {
            return self.next_span(block, from);
        }
        while from < block.len() {
            if let Some(literal) = &self.rare_literal {
                from = line_start(from, from + literal.find(&block[from..])?);
            } else if let Some(sieve) = &self.sieve {
                from = line_start(from, sieve.find(self.content(block), from)?);
            } else if self.whole_blocks {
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

    fn look_for_nul(&mut self, text: &[u8]) {
        if self.settings.binary != Binary::Text
            && self.settings.delimiter != 0
            && self.first_nul.is_none()
        {
            self.first_nul = memchr(0, text).map(|at| self.position.offset + at as u64);
        }
    }

    /// The lines of the next match, and of any further ones that start within them.
    fn next_span(&self, block: &[u8], from: usize) -> Option<Range<usize>> {
        let mut cursor = Cursor {
            next: from,
            last_end: None,
        };
        let first = self.next_part(block, &mut cursor)?;
        let end_of = |found: &Range<usize>| {
            self.line_end(block, found.start.max(found.end.saturating_sub(1)))
        };
        let mut end = end_of(&first);
        while cursor.next < end
            && let Some(found) = self
                .next_part(block, &mut cursor)
                .filter(|found| found.start < end)
        {
            end = end_of(&found);
        }
        Some(
            rfind_near(self.settings.delimiter, &block[from..first.start])
                .map_or(from, |at| from + at + 1)..end,
        )
    }

    /// Searches whole lines, and returns how many bytes of them it used.
    fn block(&mut self, block: &[u8], out: &mut Writer) -> usize {
        let settings = self.settings;
        self.look_for_nul(block);
        if self.first_nul.is_some() && settings.binary == Binary::Skip {
            (self.found.binary_at, self.done, self.after_left) = (self.first_nul, true, 0);
            if !settings.like_ripgrep {
                self.found.lines = 0;
            }
            return 0;
        }
        let has_nul = match settings.binary {
            Binary::Text => {
                settings.nul_ends_line && settings.delimiter != 0 && memchr(0, block).is_some()
            }
            _ => self.first_nul.is_some() && (settings.nul_ends_line || !settings.like_ripgrep),
        };
        let split = has_nul.then(|| replace_all(block, b"\0", b"\n"));
        let block = split.as_deref().unwrap_or(block);
        if self.rare_literal.is_none()
            && let Some(sample) = block.get(..SAMPLE)
        {
            let counted = self
                .regex
                .required_literals()
                .iter()
                .map(|literal| (memmem::find_iter(sample, literal).count(), literal));
            let rarest =
                counted.min_by_key(|(count, literal)| (*count, usize::MAX - literal.len()));
            self.rare_literal = rarest
                .filter(|(count, _)| *count < SAMPLE / 128)
                .map(|(_, literal)| Finder::new(literal));
        }
        let (mut at, mut passed) = (0, 0);
        while at < block.len() && !self.done {
            let found = self.next_match(block, at);
            let mut chosen = match (settings.invert, &found) {
                (true, _) => at..found.as_ref().map_or(block.len(), |found| found.start),
                (false, Some(found)) => found.clone(),
                (false, None) => break,
            };
            if self.takes_runs && !chosen.is_empty() {
                self.position.offset += (chosen.start - passed) as u64;
                passed = chosen.start;
                if self.select_run(&block[chosen.clone()], out) {
                    (chosen.start, passed) = (chosen.end, chosen.end);
                }
            }
            while !chosen.is_empty() && !self.done {
                let end = if settings.invert {
                    self.line_end(block, chosen.start)
                } else {
                    chosen.end
                };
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
        let Settings {
            delimiter,
            before,
            line_numbers,
            ..
        } = *self.settings;
        while (self.after_left > 0 || self.settings.passes_all) && !text.is_empty() {
            let line;
            (line, text) = text.split_at(self.line_end(text, 0));
            self.after_left = self.after_left.saturating_sub(1);
            self.print(line, false, out);
        }
        if before > 0 && !text.is_empty() {
            let last_lines = |text: &[u8]| {
                memrchr_iter(delimiter, text)
                    .nth(before)
                    .map_or(0, |end| end + 1)
            };
            self.history.extend_from_slice(&text[last_lines(text)..]);
            self.history.drain(..last_lines(&self.history));
        }
        if line_numbers && !text.is_empty() {
            self.position.line += count(delimiter, text) as u64;
        }
        self.position.offset += text.len() as u64;
    }

    fn select(&mut self, line: &[u8], out: &mut Writer) {
        let settings = self.settings;
        self.found.lines += 1;
        if settings.counts_matches {
            self.enter(line);
            self.found.matches += self.matches(self.content(line)).len() as u64;
        }
        self.done = (settings.report == Report::Nothing && !settings.counts_matches)
            || Some(self.found.lines) == settings.most;
        if settings.report != Report::Lines {
            return;
        }
        if self.first_nul.is_some() {
            (self.found.binary_at, self.done, self.after_left) = (self.first_nul, true, 0);
            return;
        }
        if !self.history.is_empty() {
            let history = std::mem::take(&mut self.history);
            self.position.offset -= history.len() as u64;
            self.position.line = self
                .position
                .line
                .saturating_sub(count(settings.delimiter, &history) as u64);
            history
                .split_inclusive(|&byte| byte == settings.delimiter)
                .for_each(|line| self.print(line, false, out));
        }
        self.print(line, true, out);
        self.after_left = settings.after;
    }

    /// Call it before asking for the matches within `line`.
    #[inline]
    fn enter(&mut self, line: &[u8]) {
        let settings = self.settings;
        self.skips_line_end = settings.like_ripgrep
            && line.last() != Some(&settings.delimiter)
            && !settings.spanning
            && settings.replacement.is_none();
    }

    fn next_part(&self, text: &[u8], from: &mut Cursor) -> Option<Range<usize>> {
        while from.next <= text.len() {
            // No line starts after the last delimiter.
            let is_in_a_line = |found: &Range<usize>| {
                found.start < text.len()
                    || !(self.skips_line_end || text.ends_with(&[self.settings.delimiter]))
            };
            let found = self.regex.find_at(text, from.next).filter(is_in_a_line)?;
            let adjoins = from.last_end.replace(found.end) == Some(found.end);
            from.next = match found.is_empty() {
                // Ripgrep finds empty matches within a character too.
                true if self.settings.like_ripgrep => found.end + 1,
                true => self.regex.step(text, found.end),
                false => found.end,
            };
            if !found.is_empty() || (self.settings.like_ripgrep && !adjoins) {
                return Some(found);
            }
        }
        None
    }

    fn matches(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut from = Cursor::default();
        std::iter::from_fn(|| self.next_part(text, &mut from)).collect()
    }
}
