//! The formats in which `diff` shows changes one after another.

use super::likeness::{Lines, any_of, expand_tabs};
use super::options::{Format, opt};
use crate::compare::edits::Change;
use crate::support::prelude::*;
use std::ops::Range;
use tellin_text::regex::Regex;

/// The parts that have a colour, in the order of [`Style::palette`].
#[derive(Clone, Copy)]
pub enum Color {
    Old,
    New,
    Header,
    Numbers,
    Reset,
}

impl Color {
    pub const SIDES: [Self; 2] = [Self::Old, Self::New];
}

/// What the options say of the output's looks.
pub struct Style {
    pub tab_size: usize,
    pub expands_tabs: bool,
    initial_tab: bool,
    trims_empty_lines: bool,
    pub function: Option<Regex>,
    palette: Option<[String; 5]>,
}

impl Style {
    pub fn new(cx: &Context, args: &Arguments) -> Outcome<Self> {
        let when = args
            .value(opt::COLOR)
            .map(|when| if when.is_empty() { b"auto" } else { when });
        let is_colored = match choose(
            opt::COLOR,
            when.unwrap_or(b"never"),
            &["always", "auto", "never"],
        )? {
            "auto" => cx.os.is_terminal(cx.out.fd()),
            when => when == "always",
        };
        let palette = [
            ("de=", "31"),
            ("ad=", "32"),
            ("hd=", "1"),
            ("ln=", "36"),
            ("rs=", "0"),
        ]
        .map(|(name, usual)| {
            let settings = args.values(opt::PALETTE).flat_map(|list| lines(list, b':'));
            settings
                .filter_map(|setting| setting.strip_prefix(name.as_bytes()))
                .last()
                .map_or(usual.into(), show)
        });
        let of_c = args
            .values(opt::SHOW_C_FUNCTION)
            .map(|_| &b"^[[:alpha:]$_]"[..]);
        Ok(Self {
            tab_size: width_option(args, opt::TABSIZE, "tabsize", 8)?,
            expands_tabs: args.has(opt::EXPAND_TABS),
            initial_tab: args.has(opt::INITIAL_TAB),
            trims_empty_lines: args.has(opt::SUPPRESS_BLANK_EMPTY),
            function: any_of(
                cx,
                &args
                    .values(opt::SHOW_FUNCTION_LINE)
                    .chain(of_c)
                    .collect::<Vec<_>>(),
            )?,
            palette: is_colored.then_some(palette),
        })
    }

    /// Colours what follows `start`, up to the end of its line.
    pub fn paint(&self, color: Color, start: usize, out: &mut Vec<u8>) {
        let Some(palette) = &self.palette else { return };
        let text = out.split_off(start);
        let (line, rest) = text.split_at(memchr::memchr(b'\n', &text).unwrap_or(text.len()));
        let [on, off] =
            [color, Color::Reset].map(|color| format!("\x1b[{}m", palette[color as usize]));
        out.extend([on.as_bytes(), line, off.as_bytes(), rest].concat());
    }

    pub fn push_text(&self, text: &[u8], out: &mut Vec<u8>) {
        if self.expands_tabs {
            out.extend(expand_tabs(text, self.tab_size))
        } else {
            out.extend_from_slice(text)
        }
    }
}

pub struct Layout<'a> {
    pub style: &'a Style,
    pub lines: Lines<'a>,
    pub out: &'a mut Writer,
    /// How many lines have been searched for a function's, and the last that was one.
    pub function: (usize, Option<&'a [u8]>),
}

/// Such as `3,5`, counting from 1. An empty range is named by the line before it.
pub fn inclusive_range(range: &Range<usize>) -> String {
    if range.len() > 1 {
        format!("{},{}", range.start + 1, range.end)
    } else {
        range.end.to_string()
    }
}

/// Such as `3,2`, with a count after the comma.
pub fn counted_range(range: &Range<usize>) -> String {
    if range.len() == 1 {
        range.end.to_string()
    } else {
        format!(
            "{},{}",
            range.start + usize::from(!range.is_empty()),
            range.len()
        )
    }
}

/// Call after printing `line`.
pub fn note_missing_newline(line: &[u8], out: &mut Vec<u8>) {
    if !line.ends_with(b"\n") {
        out.extend_from_slice(b"\n\\ No newline at end of file\n");
    }
}

/// The command of ed that makes a change.
pub fn change_letter([old, new]: &Change) -> char {
    match (old.is_empty(), new.is_empty()) {
        (true, _) => 'a',
        (_, true) => 'd',
        _ => 'c',
    }
}

impl Layout<'_> {
    /// A `mark` that ends with a space has a tab there with `-T`. The others get one after them.
    fn marked(&mut self, mark: &str, side: usize, range: Range<usize>) {
        let tabbed = self
            .style
            .initial_tab
            .then(|| format!("{}\t", mark.strip_suffix(' ').unwrap_or(mark)));
        for line in &self.lines[side][range] {
            let start = self.out.len();
            let shown = match &tabbed {
                _ if self.style.trims_empty_lines && *line == b"\n" => mark.trim_end(),
                Some(tabbed) => tabbed,
                None => mark,
            };
            self.out.put(shown.as_bytes());
            self.style.push_text(line, self.out);
            // Only the unified format has a mark this short for its context, which belongs to neither side.
            if mark != " " {
                self.style.paint(Color::SIDES[side], start, self.out);
            }
            note_missing_newline(line, self.out);
        }
    }

    fn numbers(&mut self, text: std::fmt::Arguments) {
        let start = self.out.len();
        self.out.write_fmt(text);
        self.style.paint(Color::Numbers, start, self.out);
    }

    fn normal(&mut self, change @ [old, new]: &Change) {
        let letter = change_letter(change);
        self.numbers(format_args!(
            "{}{letter}{}\n",
            inclusive_range(old),
            inclusive_range(new)
        ));
        self.marked("< ", 0, old.clone());
        self.out.put(if letter == 'c' { b"---\n" } else { b"" });
        self.marked("> ", 1, new.clone());
    }

    fn ed(&mut self, change @ [old, new]: &Change) {
        writeln!(
            self.out,
            "{}{}",
            inclusive_range(old),
            change_letter(change)
        );
        let mut is_inserting = !new.is_empty();
        for line in self.lines[1][new.clone()]
            .iter()
            .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
        {
            self.out.put(if is_inserting { b"" } else { b"a\n" });
            // A lone dot would end the insertion.
            is_inserting = line != b".";
            self.style
                .push_text(if is_inserting { line } else { b"..\n.\ns/.//" }, self.out);
            self.out.push(b'\n');
        }
        self.out.put(if is_inserting { b".\n" } else { b"" });
    }

    fn rcs(&mut self, [old, new]: &Change) {
        (!old.is_empty()).then(|| writeln!(self.out, "d{} {}", old.start + 1, old.len()));
        (!new.is_empty()).then(|| writeln!(self.out, "a{} {}", old.end, new.len()));
        self.lines[1][new.clone()]
            .iter()
            .for_each(|line| self.style.push_text(line, self.out));
    }

    /// The lines that a group of changes covers, with its context.
    fn span(&self, group: &[Change], context: usize) -> Change {
        [0, 1].map(|side| {
            group[0][side].start.saturating_sub(context)
                ..group[group.len() - 1][side]
                    .end
                    .saturating_add(context)
                    .min(self.lines[side].len())
        })
    }

    fn end_heading(&mut self, start: usize) {
        if let Some(regex) = &self.style.function {
            let (searched, last) = self.function;
            let mut fresh = self.lines[0][searched.min(start)..start].iter().copied();
            self.function = (
                start,
                fresh
                    .rfind(|line| regex.is_match(line.strip_suffix(b"\n").unwrap_or(line)))
                    .or(last),
            );
        }
        if let Some(line) = self.function.1.map(<[u8]>::trim_ascii_start) {
            self.out.push(b' ');
            self.out.put(line[..line.len().min(40)].trim_ascii_end());
        }
        self.out.push(b'\n');
    }

    fn unified(&mut self, group: &[Change], context: usize) {
        let span = self.span(group, context);
        self.numbers(format_args!(
            "@@ -{} +{} @@",
            counted_range(&span[0]),
            counted_range(&span[1])
        ));
        self.end_heading(span[0].start);
        let mut at = span[0].start;
        for [old, new] in group {
            self.marked(" ", 0, at..old.start);
            self.marked("-", 0, old.clone());
            self.marked("+", 1, new.clone());
            at = old.end;
        }
        self.marked(" ", 0, at..span[0].end);
    }

    fn copied_context(&mut self, group: &[Change], context: usize) {
        let span = self.span(group, context);
        self.out.put(b"***************");
        self.end_heading(span[0].start);
        for (side, (rule, mark)) in [("***", "- "), ("---", "+ ")].into_iter().enumerate() {
            self.numbers(format_args!(
                "{rule} {} {rule}{}\n",
                inclusive_range(&span[side]),
                &rule[..1]
            ));
            if group.iter().all(|change| change[side].is_empty()) {
                continue;
            }
            let mut at = span[side].start;
            for change in group {
                self.marked("  ", side, at..change[side].start);
                self.marked(
                    if change[1 - side].is_empty() {
                        mark
                    } else {
                        "! "
                    },
                    side,
                    change[side].clone(),
                );
                at = change[side].end;
            }
            self.marked("  ", side, at..span[side].end);
        }
    }

    /// Only the formats with context have more than one change in a group.
    pub fn group(&mut self, format: Format, group: &[Change], context: usize) {
        match format {
            Format::Unified => self.unified(group, context),
            Format::Context => self.copied_context(group, context),
            Format::Ed => self.ed(&group[0]),
            Format::Rcs => self.rcs(&group[0]),
            _ => self.normal(&group[0]),
        }
    }
}
