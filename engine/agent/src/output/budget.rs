//! Cuts a stream down to its two ends, in bounded memory.

use crate::files::{count_lines, starts_character};
use memchr::{memchr, memrchr_iter};

const LINE_CHARACTERS: usize = 2000;

/// How much of a stream the caller sees. 0 turns a limit off; with both off, long lines are left whole too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub lines: usize,
    pub bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            lines: 400,
            bytes: 0,
        }
    }
}

impl Budget {
    pub const UNLIMITED: Self = Self { lines: 0, bytes: 0 };

    /// Applies the settings among the environment's variables. The error names one that is not a number.
    pub fn configured(self, variable: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self, String> {
        let setting = |names: &[&str], default| {
            let set = names
                .iter()
                .find_map(|name| Some((name, variable(name).filter(|value| !value.is_empty())?)));
            set.map_or(Ok(default), |(name, value)| {
                let value = String::from_utf8_lossy(&value);
                value.trim().parse().map_err(|_| {
                    format!("{name} must be a whole number (0 for no limit), not {value:?}")
                })
            })
        };
        Ok(Self {
            lines: setting(&["TELLIN_OUTPUT_LINES", "GRFSH_OUTPUT_LINES"], self.lines)?,
            bytes: setting(&["TELLIN_OUTPUT_BYTES"], self.bytes)?,
        })
    }
}

fn count_characters(bytes: &[u8]) -> usize {
    // Sums of bytes vectorise far better than sums of words.
    let count = |chunk: &[u8]| {
        chunk
            .iter()
            .map(|&byte| u8::from(starts_character(byte)))
            .sum::<u8>()
    };
    bytes
        .chunks(192)
        .map(|chunk| usize::from(count(chunk)))
        .sum()
}

/// Where the last `count` lines start. An unfinished line counts as one.
fn start_of_last_lines(bytes: &[u8], count: usize) -> usize {
    let Some(earlier) = count.checked_sub(1) else {
        return bytes.len();
    };
    let body = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    memrchr_iter(b'\n', body)
        .nth(earlier)
        .map_or(0, |at| at + 1)
}

/// The line that is being read.
#[derive(Default)]
struct Line {
    characters: usize,
    bytes: usize,
    /// Characters past the limit, once it is reached.
    excess: Option<usize>,
}

impl Line {
    /// The part of `piece` that is within the limit.
    fn admit<'a>(&mut self, piece: &'a [u8]) -> &'a [u8] {
        let mut end = 0;
        if self.excess.is_none() {
            for &byte in piece {
                // The bound on bytes stops a run of bytes that continue no character.
                let full = starts_character(byte) && self.characters == LINE_CHARACTERS;
                if full || self.bytes == 4 * LINE_CHARACTERS {
                    break;
                }
                self.characters += usize::from(starts_character(byte));
                self.bytes += 1;
                end += 1;
            }
        }
        if end < piece.len() {
            *self.excess.get_or_insert(0) += count_characters(&piece[end..]);
        }
        &piece[..end]
    }
}

pub(super) struct Trimmer {
    budget: Budget,
    line: Line,
    shortened: bool,
    head_lines: usize,
    head_bytes: usize,
    head_ends_line: bool,
    /// What came after the head and may yet be shown; `None` while the head has room.
    tail: Option<Vec<u8>>,
    /// The tail is cut back when it grows past this.
    tail_slack: usize,
    omitted_lines: usize,
    omitted_bytes: usize,
}

impl Trimmer {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            line: Line::default(),
            shortened: false,
            head_lines: 0,
            head_bytes: 0,
            head_ends_line: true,
            tail: None,
            tail_slack: 0,
            omitted_lines: 0,
            omitted_bytes: 0,
        }
    }

    fn is_unlimited(&self) -> bool {
        self.budget == Budget::UNLIMITED
    }

    fn line_limit(&self) -> usize {
        if self.budget.lines == 0 {
            usize::MAX
        } else {
            self.budget.lines
        }
    }

    fn byte_limit(&self) -> usize {
        if self.budget.bytes == 0 {
            usize::MAX
        } else {
            self.budget.bytes
        }
    }

    /// Appends to `shown` whatever belongs to the head.
    pub fn push(&mut self, mut bytes: &[u8], shown: &mut Vec<u8>) {
        if self.is_unlimited() {
            return shown.extend_from_slice(bytes);
        }
        let mut skipped = false;
        while !bytes.is_empty() {
            if self.tail.is_some() && !skipped {
                bytes = self.skip_middle(bytes);
                skipped = true;
            }
            let (piece, rest) = memchr(b'\n', bytes)
                .map_or((bytes, None), |at| (&bytes[..at], Some(&bytes[at + 1..])));
            let admitted = self.line.admit(piece);
            self.keep(admitted, shown);
            let Some(rest) = rest else { break };
            self.end_line(shown);
            self.keep(b"\n", shown);
            bytes = rest;
        }
        if self
            .tail
            .as_ref()
            .is_some_and(|tail| tail.len() > self.tail_slack)
        {
            self.cut_tail();
        }
    }

    /// Passes over lines that those after them push out of the tail, which is what makes a flood cheap.
    fn skip_middle<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let most = (self.line_limit() - self.head_lines).min(self.byte_limit());
        let (middle, rest) = bytes.split_at(start_of_last_lines(bytes, most.max(1)));
        if !middle.is_empty() {
            let tail = self.tail.replace(Vec::new()).unwrap_or_default();
            self.omit(&tail);
            self.omit(middle);
            self.line = Line::default();
        }
        rest
    }

    fn omit(&mut self, bytes: &[u8]) {
        self.omitted_lines += count_lines(bytes);
        self.omitted_bytes += bytes.len();
    }

    fn end_line(&mut self, shown: &mut Vec<u8>) {
        if let Some(excess) = std::mem::take(&mut self.line).excess {
            self.shortened = true;
            self.keep(
                format!(" [{} more characters]", excess.max(1)).as_bytes(),
                shown,
            );
        }
    }

    /// Takes a newline, or a piece of a line.
    fn keep(&mut self, piece: &[u8], shown: &mut Vec<u8>) {
        if let Some(tail) = &mut self.tail {
            return tail.extend_from_slice(piece);
        }
        let room = (self.byte_limit() / 2).saturating_sub(self.head_bytes);
        let end = if self.head_lines == self.line_limit().div_ceil(2) {
            0
        } else if piece.len() <= room || (piece == b"\n" && !self.head_ends_line) {
            piece.len()
        } else if self.head_ends_line && self.head_lines > 0 {
            0
        } else {
            piece[..=room]
                .iter()
                .rposition(|&byte| starts_character(byte))
                .unwrap_or(0)
        };
        let (head, rest) = piece.split_at(end);
        if !head.is_empty() {
            shown.extend_from_slice(head);
            self.head_bytes += head.len();
            self.head_ends_line = head == b"\n";
            self.head_lines += usize::from(self.head_ends_line);
        }
        if !rest.is_empty() {
            self.tail = Some(rest.to_vec());
        }
    }

    fn cut_tail(&mut self) {
        let Some(mut tail) = self.tail.take() else {
            return;
        };
        // A head of one line leaves no line for the tail, but the unfinished one has yet to be counted.
        let mut start = start_of_last_lines(&tail, (self.line_limit() - self.head_lines).max(1));
        let earliest = tail
            .len()
            .saturating_sub(self.byte_limit().saturating_sub(self.head_bytes).max(1));
        if start < earliest {
            let next_line = memchr(b'\n', &tail[earliest - 1..tail.len() - 1]);
            let next_character = || {
                tail[earliest..]
                    .iter()
                    .position(|&byte| starts_character(byte))
            };
            start = earliest + next_line.or_else(next_character).unwrap_or(0);
        }
        self.omit(&tail[..start]);
        tail.drain(..start);
        self.tail_slack = 2 * tail.len() + 4096;
        self.tail = Some(tail);
    }

    /// Appends the rest to `shown`. Returns whether anything was left out, in which case `shown` ends a line.
    pub fn finish(&mut self, name: &str, shown: &mut Vec<u8>) -> bool {
        self.end_line(shown);
        self.cut_tail();
        let mut tail = self.tail.take().unwrap_or_default();
        if self.head_lines == self.line_limit() && !tail.is_empty() {
            self.omitted_lines += 1;
            self.omitted_bytes += std::mem::take(&mut tail).len();
        }
        let mut ends_line = self.head_ends_line;
        if self.omitted_bytes > 0 {
            let (count, unit) = match self.omitted_lines {
                0 => (self.omitted_bytes, "bytes"),
                lines => (lines, "lines"),
            };
            let gap = if ends_line { "" } else { "\n" };
            shown.extend(format!("{gap}[{name}: {count} {unit} omitted]\n").bytes());
            ends_line = true;
        }
        shown.extend_from_slice(&tail);
        let truncated = self.shortened || self.omitted_bytes > 0;
        if truncated && !tail.last().map_or(ends_line, |&byte| byte == b'\n') {
            shown.push(b'\n');
        }
        truncated
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trim(budget: Budget, input: &[u8], chunk: usize) -> String {
        let (mut trimmer, mut shown) = (Trimmer::new(budget), Vec::new());
        input
            .chunks(chunk)
            .for_each(|chunk| trimmer.push(chunk, &mut shown));
        trimmer.finish("tellin", &mut shown);
        String::from_utf8(shown).unwrap()
    }

    fn numbers(range: std::ops::RangeInclusive<usize>) -> String {
        range.map(|number| format!("{number}\n")).collect()
    }

    #[test]
    fn keeps_both_halves_however_the_input_is_split() {
        for lines in [1, 2, 5, 400] {
            for total in [0, 1, lines, lines + 1, 3521] {
                let expected = match total <= lines {
                    true => numbers(1..=total),
                    false => {
                        let (head, tail) = (
                            numbers(1..=lines.div_ceil(2)),
                            numbers(total - lines / 2 + 1..=total),
                        );
                        format!("{head}[tellin: {} lines omitted]\n{tail}", total - lines)
                    }
                };
                for chunk in [1, 7, 1000, 1 << 16] {
                    assert_eq!(
                        trim(
                            Budget { lines, bytes: 0 },
                            numbers(1..=total).as_bytes(),
                            chunk
                        ),
                        expected
                    );
                }
            }
        }
    }

    #[test]
    fn an_unfinished_last_line_counts() {
        assert_eq!(trim(Budget { lines: 2, bytes: 0 }, b"a\nb", 1), "a\nb");
        assert_eq!(
            trim(Budget { lines: 2, bytes: 0 }, b"a\nb\nc", 9),
            "a\n[tellin: 1 lines omitted]\nc\n"
        );
    }

    #[test]
    fn long_lines_are_cut_between_characters() {
        let exact = "é".repeat(2000);
        for chunk in [1, 3, 1 << 16] {
            assert_eq!(trim(Budget::default(), exact.as_bytes(), chunk), exact);
            let input = format!("{exact}€€€\nnext\n");
            assert_eq!(
                trim(Budget::default(), input.as_bytes(), chunk),
                format!("{exact} [3 more characters]\nnext\n")
            );
        }
    }

    #[test]
    fn the_byte_budget_keeps_both_ends() {
        let budget = Budget {
            lines: 0,
            bytes: 12,
        };
        assert_eq!(trim(budget, numbers(1..=6).as_bytes(), 64), numbers(1..=6));
        assert_eq!(
            trim(budget, numbers(1..=99).as_bytes(), 64),
            "1\n2\n3\n[tellin: 94 lines omitted]\n98\n99\n"
        );
        assert_eq!(
            trim(budget, "a€€€€€€€z".as_bytes(), 64),
            "a€\n[tellin: 12 bytes omitted]\n€€z\n"
        );
    }
}
