use crate::support::prelude::*;
use crate::support::unicode::is_blank;
use std::ops::Range;
use tellin_text::bytes::{append, between, common_prefix, equal, line_spans, positions};

options! {
    mod opt;
    WIDTH = "-w, --width=WIDTH": "the longest line, by default 75",
    NUMBER = "-NUM": "the same",
    GOAL = "-g, --goal=WIDTH": "the preferred length, by default 93% of that",
    CROWN_MARGIN = "-c, --crown-margin": "keep the indentation of the first two lines",
    TAGGED_PARAGRAPH = "-t, --tagged-paragraph": "likewise, and the two must differ",
    PREFIX = "-p, --prefix=STRING": "fill only lines that start with STRING",
    SPLIT_ONLY = "-s, --split-only": "break long lines, but join none",
    UNIFORM_SPACING = "-u, --uniform-spacing": "one space between words, and two after a sentence",
}

pub const FMT: Utility = utility!(
    fmt,
    "Usage: fmt [OPTION]... [FILE]...
Fill paragraphs to an even width.",
    opt
);

/// A paragraph with more words, or more bytes in them, is filled in parts. These are GNU's limits, as they move the breaks.
const MOST_WORDS: usize = 998;
const MOST_BYTES: usize = 5000;
/// How much worse a line may be than the one before it, and still be a better place to start the next part.
const LATER_CREDIT: i64 = 9;

struct Word {
    /// Within [`Filler::text`].
    text: Range<usize>,
    space: usize,
    has_period: bool,
    ends_sentence: bool,
}

#[derive(Clone, Copy)]
struct Line {
    /// With that of all the lines after it.
    cost: i64,
    /// The word that starts the next.
    end: usize,
    length: usize,
}

fn has_period(word: &[u8]) -> bool {
    let last = word
        .iter()
        .rfind(|byte| !matches!(byte, b')' | b']' | b'\'' | b'"'));
    matches!(last, Some(b'.' | b'?' | b'!'))
}

#[derive(Default)]
struct Filler<'a> {
    width: usize,
    goal: usize,
    crown: bool,
    tagged: bool,
    /// Where the later lines of the last paragraph started.
    last_margin: usize,
    split_only: bool,
    uniform: bool,
    /// Once the input has had one, space is written with tabs too.
    saw_tabs: bool,
    /// Without the spaces around it.
    prefix: &'a [u8],
    /// The least indentation of a line that is filled, and the least width from there to its text.
    prefix_room: (usize, usize),
    /// The column of the paragraph's prefix.
    indent: usize,
    /// The lines of the paragraph.
    text: Vec<u8>,
    words: Vec<Word>,
    /// The length of all of `words`.
    bytes: usize,
    /// The length of the last line, if a part of the paragraph has been printed.
    printed_length: Option<usize>,
    /// The columns at which the text of its first line starts, and that of its others.
    first_margin: Option<usize>,
    other_margin: Option<usize>,
}

fn width_after(column: usize, text: &[u8]) -> usize {
    text.iter().fold(column, |column, &byte| {
        if byte == b'\t' {
            column + 8 - column % 8
        } else {
            column + 1
        }
    })
}

#[inline]
fn push_space(out: &mut Vec<u8>, mut column: usize, space: usize, with_tabs: bool) {
    let goal = column + space;
    if with_tabs && column + 1 < goal / 8 * 8 {
        out.extend(std::iter::repeat_n(b'\t', goal / 8 - column / 8));
        column = goal / 8 * 8;
    }
    push_spaces(out, goal - column);
}

impl Filler<'_> {
    /// Writes space up to `indent`, the prefix, and space up to `column`. Returns the column reached.
    fn push_margin(&self, out: &mut Vec<u8>, indent: usize, prefix: &[u8], column: usize) -> usize {
        push_space(out, 0, indent, self.saw_tabs);
        append(out, prefix);
        let reached = indent + prefix.len();
        push_space(out, reached, column.saturating_sub(reached), self.saw_tabs);
        reached.max(column)
    }

    /// Takes the blanks from the start of `rest`, which is at `column`. Returns the column after them.
    #[inline]
    fn pass_blanks(&mut self, rest: &mut &[u8], column: usize) -> usize {
        let blanks;
        (blanks, *rest) = rest.split_at(rest.iter().take_while(|&&byte| is_blank(byte)).count());
        self.saw_tabs |= !blanks.iter().all(|&byte| byte == b' ');
        width_after(column, blanks)
    }

    /// What it costs to start a line with this word. Sentences should start lines, and not be left in scraps.
    fn break_cost(&self, index: usize) -> i64 {
        let (word, length) = (&self.words[index], |word: &Word| word.text.len() as i64 + 2);
        let after = match &self.words[..index] {
            [.., last] if last.has_period => {
                if last.ends_sentence {
                    -50 * 50
                } else {
                    600 * 600
                }
            }
            [.., last] if self.text[last.text.end - 1].is_ascii_punctuation() => -40 * 40,
            [.., earlier, last] if earlier.ends_sentence => 200 * 200 / length(last),
            _ => 0,
        };
        let before = match self.text[word.text.start] {
            b'(' | b'[' | b'\'' | b'`' | b'"' => -40 * 40,
            _ if word.ends_sentence => 150 * 150 / length(word),
            _ => 0,
        };
        70 * 70 + after + before
    }

    /// The best line to start at each word, worked out from the last word back.
    fn choose_lines(&self, margins: [usize; 2]) -> Vec<Line> {
        let (count, mut column) = (self.words.len(), 0);
        let place = |word: &Word| {
            let place = column..column + word.text.end - word.text.start;
            column = place.end + word.space;
            place
        };
        // Where each word would be, if all were in one line.
        let places: Vec<_> = self.words.iter().map(place).collect();
        let square = |a: usize, b: usize| (a.abs_diff(b).min(1 << 24) as i64).pow(2);
        let empty = Line {
            cost: 0,
            end: count,
            length: 0,
        };
        let (mut best, mut furthest) = (vec![empty; count + 1], count);
        for start in (0..count).rev() {
            let length_to =
                |end: usize| margins[start.min(1)] + places[end - 1].end - places[start].start;
            if start == 0 {
                // Its margin may leave more room.
                furthest = count;
            }
            while furthest > start + 1 && length_to(furthest) >= self.width {
                furthest -= 1;
            }
            let followers = &best[start + 1..furthest + 1];
            let least = followers
                .iter()
                .fold(i64::MAX, |least, next| least.min(next.cost));
            let mut chosen = Line {
                cost: i64::MAX,
                ..empty
            };
            for (end, next) in (start + 1..furthest + 1).zip(followers).rev() {
                let length = length_to(end);
                let misfit = if end < count {
                    100 * square(length, self.goal)
                } else {
                    0
                };
                // Shorter lines can only be worse.
                if length <= self.goal && least + misfit > chosen.cost {
                    break;
                }
                let unevenness = if next.end < count {
                    50 * square(length, next.length)
                } else {
                    0
                };
                let above = self.printed_length.filter(|_| start == 0);
                let step = above.map_or(0, |above| 50 * square(length, above));
                let cost = next.cost + misfit + unevenness + step;
                if cost <= chosen.cost {
                    chosen = Line { cost, end, length };
                }
            }
            chosen.cost += self.break_cost(start);
            best[start] = chosen;
        }
        best
    }

    /// Prints the paragraph with the breaks that cost least in all.
    fn fill(&mut self, out: &mut Writer) {
        let count = self.words.len();
        let (Some(last), Some(first)) = (self.words.last_mut(), self.first_margin.take()) else {
            return;
        };
        self.last_margin = match self.other_margin.take() {
            Some(other) => other,
            None if !self.tagged => first,
            None if self.last_margin != first => self.last_margin,
            None if first == 0 => 3,
            None => 0,
        };
        last.ends_sentence = true;
        let margins = [first, self.last_margin];
        self.print_lines(&self.choose_lines(margins), count, margins, out);
        self.words.clear();
        self.text.clear();
        (self.bytes, self.printed_length) = (0, None);
    }

    /// Makes room in a long paragraph, by printing it up to a line that costs little. The last `unread` bytes of the text
    /// are in no word yet.
    #[cold]
    fn fill_part(&mut self, unread: usize, out: &mut Writer) {
        let (count, first) = (self.words.len(), self.first_margin.unwrap_or(0));
        let margins = [first, self.other_margin.unwrap_or(first)];
        let best = self.choose_lines(margins);
        let (mut cut, mut to_beat, mut start) = (count, i64::MAX, best[0].end);
        while start < count {
            let cost = best[start].cost - best[best[start].end].cost;
            if cost < to_beat {
                (cut, to_beat) = (start, cost);
            }
            (to_beat, start) = (to_beat + LATER_CREDIT, best[start].end);
        }
        self.print_lines(&best, cut, margins, out);
        self.words.drain(..cut);
        let passed = self
            .words
            .first()
            .map_or(self.text.len() - unread, |word| word.text.start);
        self.text.drain(..passed);
        self.bytes = 0;
        for Word { text, .. } in &mut self.words {
            *text = text.start - passed..text.end - passed;
            self.bytes += text.len();
        }
    }

    /// Prints the first `count` words.
    fn print_lines(&mut self, best: &[Line], count: usize, margins: [usize; 2], out: &mut Writer) {
        let mut start = 0;
        while start < count {
            let line = &self.words[start..best[start].end];
            let mut column = self.push_margin(out, self.indent, self.prefix, margins[start.min(1)]);
            for (index, word) in line.iter().enumerate() {
                out.put_part(&self.text, word.text.clone());
                column += word.text.len();
                let space = if index + 1 < line.len() {
                    word.space
                } else {
                    0
                };
                push_space(out, column, space, self.saw_tabs);
                column += space;
            }
            out.push(b'\n');
            self.printed_length = Some(best[start].length);
            start += line.len();
        }
    }

    fn add(&mut self, whole: &[u8], out: &mut Writer) {
        let line = whole.strip_suffix(b"\n").unwrap_or(whole);
        let (mut rest, (least_indent, least_width)) = (line, self.prefix_room);
        let mut column = self.pass_blanks(&mut rest, 0);
        let indent = if self.prefix.is_empty() {
            column.min(least_indent)
        } else {
            column
        };
        let prefix;
        (prefix, rest) = rest.split_at(common_prefix(rest, self.prefix));
        column += prefix.len();
        let has_prefix = prefix.len() == self.prefix.len();
        if has_prefix {
            column = self.pass_blanks(&mut rest, column);
        }
        if rest.is_empty() || indent < least_indent || column < indent + least_width {
            self.fill(out);
            let is_kept = column > indent || !rest.is_empty();
            if is_kept {
                self.push_margin(
                    out,
                    indent,
                    prefix,
                    if rest.is_empty() { 0 } else { column },
                );
            }
            out.put(rest);
            let ends_line = line.len() < whole.len() || (is_kept && has_prefix && rest.is_empty());
            return out.extend(ends_line.then_some(b'\n'));
        }
        let continues = match (self.first_margin, self.other_margin) {
            (None, _) => false,
            (_, Some(other)) => other == column,
            (Some(first), None) => self.crown || (first == column) != self.tagged,
        };
        if !continues || indent != self.indent || self.split_only {
            self.fill(out);
        }
        self.other_margin = self.first_margin.and(Some(column));
        self.first_margin.get_or_insert(column);
        self.indent = indent;
        append(&mut self.text, rest);
        while !rest.is_empty() {
            let text;
            let spaces = |lanes| equal(lanes, b' ') | between(lanes, b'\t', b'\r');
            let end = positions(&rest[1..], spaces).next();
            (text, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            let unread = text.len() + rest.len();
            while self.words.len() == MOST_WORDS
                || (self.bytes + text.len() > MOST_BYTES && !self.words.is_empty())
            {
                self.fill_part(unread, out);
            }
            let start = self.text.len() - unread;
            self.bytes += text.len();
            column += text.len();
            let mut word = Word {
                text: start..start + text.len(),
                has_period: has_period(text),
                space: self.pass_blanks(&mut rest, column) - column,
                ends_sentence: false,
            };
            column += word.space;
            word.ends_sentence = word.has_period && (rest.is_empty() || word.space > 1);
            if rest.is_empty() || self.uniform {
                word.space = 1 + usize::from(word.ends_sentence);
            }
            self.words.push(word);
        }
    }
}

async fn fmt(cx: &mut Context, args: &Arguments) -> Outcome {
    let goal = width_option(args, opt::GOAL, "width", 0)?;
    let width = width_option(
        args,
        args.last_of(&[opt::WIDTH, opt::NUMBER])
            .unwrap_or(opt::WIDTH),
        "width",
        if goal > 0 { goal + 10 } else { 75 },
    )?;
    if width > 2500 {
        fail!("invalid width: ‘{width}’: Numerical result out of range");
    }
    let prefix = args.value(opt::PREFIX).unwrap_or_default();
    let unindented = prefix.trim_ascii_start().len();
    let mut filler = Filler {
        width,
        goal: if goal > 0 { goal } else { width * 187 / 200 },
        crown: args.has(opt::CROWN_MARGIN),
        tagged: args.has(opt::TAGGED_PARAGRAPH)
            && !args.has_any(&[opt::CROWN_MARGIN, opt::SPLIT_ONLY]),
        split_only: args.has(opt::SPLIT_ONLY),
        uniform: args.has(opt::UNIFORM_SPACING),
        prefix: prefix.trim_ascii(),
        prefix_room: (prefix.len() - unindented, unindented),
        ..Filler::default()
    };
    for path in inputs(&args.operands) {
        let each = &mut |block: &[u8], out: &mut Writer| {
            for line in line_spans(block, b'\n') {
                filler.add(&block[line.start..block.len().min(line.end + 1)], out);
            }
        };
        cx.filter_blocks(&[path.to_vec()], b'\n', each).await?;
        filler.fill(&mut cx.out);
        filler.saw_tabs = false;
    }
    Ok(())
}
