//! Reads unified diffs, with git's headers or without.

use crate::paths::unquoted;
use crate::prelude::*;

#[derive(Default)]
pub struct Hunk<'a> {
    /// Before and after, from 1.
    pub starts: [usize; 2],
    /// Each with its newline, if it has one.
    pub sides: [Vec<&'a [u8]>; 2],
    pub ends_in_context: bool,
}

/// Each pair is before and after.
#[derive(Default)]
pub struct FilePatch<'a> {
    /// `None` where there is no file.
    pub names: [Option<Vec<u8>>; 2],
    pub modes: [Option<u32>; 2],
    pub is_copy: bool,
    /// Its names start at the top of the work tree, and it says so if it creates a file.
    pub is_from_git: bool,
    pub hunks: Vec<Hunk<'a>>,
}

impl FilePatch<'_> {
    pub fn reverse(&mut self) {
        self.names.reverse();
        self.modes.reverse();
        for hunk in &mut self.hunks {
            hunk.starts.reverse();
            hunk.sides.reverse();
        }
    }
}

pub struct Parser<'a> {
    lines: Vec<&'a [u8]>,
    next: usize,
    /// How many folders to drop from each name, if the user says.
    strip: Option<usize>,
    /// Whether a hunk goes on as far as it looks like one, whatever its counts say.
    recounts: bool,
}

fn bare(line: &[u8]) -> &[u8] {
    line.lines().next().unwrap_or_default()
}

/// Up to the tab before a date.
fn name_in(text: &[u8]) -> Vec<u8> {
    unquoted(text).map_or_else(
        || bare(text).split_str("\t").next().unwrap_or_default().into(),
        |(name, _)| name,
    )
}

/// The start and the count.
fn parse_span(text: &[u8]) -> Option<(usize, usize)> {
    let (start, count) = text.split_once_str(",").unwrap_or((text, b"1"));
    Some((number(start)?, number(count)?))
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], strip: Option<usize>, recounts: bool) -> Self {
        Self {
            lines: text.lines_with_terminator().collect(),
            next: 0,
            strip,
            recounts,
        }
    }

    fn starts(&self, ahead: usize, start: &str) -> Option<&'a [u8]> {
        self.lines
            .get(self.next + ahead)?
            .strip_prefix(start.as_bytes())
    }

    fn corrupt(&self) -> Failure {
        Failure::Fatal(format!("corrupt patch at line {}", self.next + 1))
    }

    fn stripped(&self, name: &[u8]) -> Option<Vec<u8>> {
        let count = self.strip.unwrap_or(usize::from(name.contains(&b'/')));
        name.splitn_str(count + 1, "/").nth(count).map(Vec::from)
    }

    /// From a `---` or `+++` line.
    fn side_name(&self, text: &[u8]) -> Outcome<Option<Vec<u8>>> {
        match name_in(text) {
            name if name.starts_with(b"/dev/null")
                || text.contains_str("\t1970-01-01 00:00:00") =>
            {
                Ok(None)
            }
            name => self.stripped(&name).map(Some).ok_or_else(|| self.corrupt()),
        }
    }

    /// The name that a `diff --git` line has twice.
    fn repeated_name(&self, text: &[u8]) -> Option<Vec<u8>> {
        if let Some((name, _)) = unquoted(text) {
            return self.stripped(&name);
        }
        let text = bare(text);
        text.find_iter(" ").find_map(|space| {
            self.stripped(&text[..space])
                .filter(|name| Some(name) == self.stripped(&text[space + 1..]).as_ref())
        })
    }

    fn git_header(&mut self, names: &[u8]) -> Outcome<FilePatch<'a>> {
        let name = self.repeated_name(names);
        let mut patch = FilePatch {
            names: [name.clone(), name],
            is_from_git: true,
            ..FilePatch::default()
        };
        let mode = |digits: &[u8]| {
            u32::from_str_radix(&show(bare(digits)), 8)
                .ok()
                .map(mode::canonical)
        };
        let moved = |text: &[u8]| {
            name_in(text)
                .splitn_str(self.strip.unwrap_or(1).max(1), "/")
                .last()
                .map(Vec::from)
        };
        let mut ahead = 1;
        loop {
            let starts = |start| self.starts(ahead, start);
            match () {
                _ if let Some(text) = starts("--- ") => patch.names[0] = self.side_name(text)?,
                _ if let Some(text) = starts("+++ ") => patch.names[1] = self.side_name(text)?,
                _ if let Some(digits) = starts("old mode ") => patch.modes[0] = mode(digits),
                _ if let Some(digits) = starts("new mode ") => patch.modes[1] = mode(digits),
                _ if let Some(digits) = starts("new file mode ") => {
                    (patch.names[0], patch.modes[1]) = (None, mode(digits))
                }
                _ if let Some(digits) = starts("deleted file mode ") => {
                    (patch.names[1], patch.modes[0]) = (None, mode(digits))
                }
                _ if let Some(text) = starts("rename from ") => patch.names[0] = moved(text),
                _ if let Some(text) = starts("copy from ") => {
                    (patch.names[0], patch.is_copy) = (moved(text), true)
                }
                _ if let Some(text) = starts("rename to ").or(starts("copy to ")) => {
                    patch.names[1] = moved(text)
                }
                _ if starts("index ").is_some_and(|text| bare(text).ends_with(b" 160000")) => {
                    unsupported!("a patch to a submodule")
                }
                _ if starts("index ")
                    .or(starts("similarity index "))
                    .or(starts("dissimilarity index "))
                    .is_some() => {}
                _ if starts("GIT binary patch")
                    .or(starts("Binary files "))
                    .is_some() =>
                {
                    unsupported!("a binary patch")
                }
                _ => break,
            }
            ahead += 1;
        }
        self.next += ahead;
        Ok(patch)
    }

    fn plain_header(&mut self, old: &[u8], new: &[u8]) -> Outcome<FilePatch<'a>> {
        let names = match [self.side_name(old)?, self.side_name(new)?] {
            // Of `file` and `file.orig`, the shorter is meant.
            [Some(old), Some(new)] => {
                let name = if new.starts_with(&old) { old } else { new };
                [Some(name.clone()), Some(name)]
            }
            names => names,
        };
        self.next += 2;
        Ok(FilePatch {
            names,
            ..FilePatch::default()
        })
    }

    fn hunk(&mut self, header: &[u8]) -> Outcome<Hunk<'a>> {
        let spans = header
            .split_once_str(" @@")
            .and_then(|(spans, _)| spans.split_once_str(" +"));
        let (old, new) = spans
            .and_then(|(old, new)| parse_span(old).zip(parse_span(new)))
            .ok_or_else(|| self.corrupt())?;
        let (mut hunk, mut has_change) = (
            Hunk {
                starts: [old.0, new.0],
                ..Hunk::default()
            },
            false,
        );
        self.next += 1;
        loop {
            let line = self.lines.get(self.next).copied().unwrap_or_default();
            let is_over = match self.recounts {
                true => !matches!(line, [b' ' | b'+' | b'-' | b'\n', ..]),
                false => [hunk.sides[0].len(), hunk.sides[1].len()] == [old.1, new.1],
            };
            if is_over {
                return if has_change || self.recounts {
                    Ok(hunk)
                } else {
                    Err(self.corrupt())
                };
            }
            let (sides, mut text) = match line {
                b"\n" => (0..2, line),
                [b' ', .., b'\n'] => (0..2, &line[1..]),
                [b'-', .., b'\n'] => (0..1, &line[1..]),
                [b'+', .., b'\n'] => (1..2, &line[1..]),
                _ => return Err(self.corrupt()),
            };
            self.next += 1;
            if self.starts(0, "\\ ").is_some() {
                (text, self.next) = (&text[..text.len() - 1], self.next + 1);
            }
            hunk.ends_in_context = sides.len() == 2;
            has_change |= !hunk.ends_in_context;
            sides.for_each(|side| hunk.sides[side].push(text));
        }
    }

    /// Passes over whatever lies between the patches.
    pub fn next_patch(&mut self) -> Outcome<Option<FilePatch<'a>>> {
        let mut patch = loop {
            match (
                self.starts(0, "--- "),
                self.starts(1, "+++ "),
                self.starts(2, "@@ -"),
            ) {
                _ if self.next >= self.lines.len() => return Ok(None),
                _ if let Some(names) = self.starts(0, "diff --git ") => {
                    break self.git_header(names)?;
                }
                (Some(old), Some(new), Some(_)) => break self.plain_header(old, new)?,
                _ if self.starts(0, "@@ -").is_some() => {
                    fatal!("patch fragment without header at line {}", self.next + 1)
                }
                _ => self.next += 1,
            }
        };
        while let Some(header) = self.starts(0, "@@ -") {
            patch.hunks.push(self.hunk(header)?);
        }
        let does_nothing = patch.hunks.is_empty()
            && patch.names[0] == patch.names[1]
            && patch.modes[0] == patch.modes[1];
        if does_nothing || patch.names == [None, None] {
            fatal!("patch with only garbage at line {}", self.next + 1);
        }
        Ok(Some(patch))
    }
}
