use crate::support::prelude::*;
use crate::support::unicode::is_space;
use std::ops::Range;
use tellin_text::bytes::{append, between, equal, line_spans, positions};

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

/// A paragraph of more words is filled in parts.
const MOST_WORDS: usize = 5000;

struct Word {
    /// Within [`Filler::text`].
    text: Range<usize>,
    space: usize,
    has_period: bool,
    ends_sentence: bool,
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
    /// With `-t`, what started the later lines of the last paragraph.
    tag_margin: Vec<u8>,
    split_only: bool,
    uniform: bool,
    /// Once the input has had one, space is written with tabs too.
    saw_tabs: bool,
    prefix: &'a [u8],
    /// The lines of the paragraph.
    text: Vec<u8>,
    words: Vec<Word>,
    /// What starts the paragraph's first line and its others.
    leads: Vec<Vec<u8>>,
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
    /// What starts a line, with its space in the form in which it is written.
    fn margin(&mut self, lead: &[u8]) -> Vec<u8> {
        self.saw_tabs |= lead.contains(&b'\t');
        let (mut margin, (marked, space)) =
            (Vec::new(), lead.split_at(lead.trim_ascii_end().len()));
        let column = width_after(0, marked);
        append(&mut margin, marked);
        push_space(
            &mut margin,
            column,
            width_after(column, space) - column,
            self.saw_tabs,
        );
        margin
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

    /// Chooses the breaks that cost least in all, from the last word back.
    fn fill(&mut self, out: &mut Writer) {
        let count = self.words.len();
        if let ([first], true) = (&self.leads[..], self.tagged) {
            if *first == self.tag_margin {
                self.tag_margin = if first.is_empty() {
                    b"   ".into()
                } else {
                    Vec::new()
                };
            }
            self.leads.push(self.tag_margin.clone());
        } else if let [_, .., other] = &self.leads[..] {
            self.tag_margin.clone_from(other);
        }
        let (Some(last), [first, .., other] | [first @ other]) =
            (self.words.last_mut(), &self.leads[..])
        else {
            return;
        };
        last.ends_sentence = true;
        // For a line that starts at each word: the cost from there on, where the next starts, and its length.
        let mut best = vec![(0, count, 0); count + 1];
        let margins = [width_after(0, first), width_after(0, other)];
        for start in (0..count).rev() {
            let mut length = margins[start.min(1)] + self.words[start].text.len();
            let mut chosen = (i64::MAX, count, 0);
            for (next, &(later_cost, later_end, later_length)) in
                (start + 1..).zip(&best[start + 1..])
            {
                let square =
                    |other: usize| (10 * length.abs_diff(other).min(1 << 24) as i64).pow(2);
                let ragged = if later_end < count {
                    square(later_length) / 2
                } else {
                    0
                };
                let cost = later_cost
                    + if next < count {
                        square(self.goal) + ragged
                    } else {
                        0
                    };
                if cost < chosen.0 {
                    chosen = (cost, next, length);
                }
                length += self.words[next - 1].space
                    + self.words.get(next).map_or(0, |word| word.text.len());
                if length >= self.width {
                    break;
                }
            }
            chosen.0 += self.break_cost(start);
            best[start] = chosen;
        }
        let mut start = 0;
        while start < count {
            out.put(if start == 0 { first } else { other });
            let line = &self.words[start..best[start].1];
            let mut column = margins[start.min(1)];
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
            start += line.len();
        }
        self.words.clear();
        self.text.clear();
        self.leads.clear();
    }

    fn add(&mut self, whole: &[u8], out: &mut Writer) {
        let line = whole.strip_suffix(b"\n").unwrap_or(whole);
        let Some(mut rest) = line
            .trim_ascii_start()
            .strip_prefix(self.prefix)
            .map(<[u8]>::trim_ascii_start)
        else {
            self.fill(out);
            let indent = line
                .iter()
                .take_while(|&&byte| byte == b' ' || byte == b'\t')
                .count();
            let margin = self.margin(&line[..indent]);
            return out.put(
                &[
                    if indent < line.len() {
                        &margin[..]
                    } else {
                        b""
                    },
                    &whole[indent..],
                ]
                .concat(),
            );
        };
        let lead = &self.margin(&line[..line.len() - rest.len()])[..];
        if rest.iter().all(|&byte| is_space(byte)) {
            self.fill(out);
            return out.line(lead.trim_ascii_end());
        }
        let continues = match &self.leads[..] {
            [] => false,
            [_] if self.crown => true,
            [first] if self.tagged => first != lead,
            [.., last] => last == lead,
        };
        if !continues || self.split_only || self.words.len() > MOST_WORDS {
            self.fill(out);
        }
        self.leads.push(lead.to_vec());
        let mut column = width_after(0, lead);
        append(&mut self.text, rest);
        while !rest.is_empty() {
            let (text, gap);
            let start = self.text.len() - rest.len();
            let spaces = |lanes| equal(lanes, b' ') | between(lanes, b'\t', b'\r');
            let end = positions(&rest[1..], spaces).next();
            (text, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            (gap, rest) = rest.split_at(rest.iter().take_while(|&&byte| is_space(byte)).count());
            column += text.len();
            self.saw_tabs |= gap.contains(&b'\t');
            let mut word = Word {
                text: start..start + text.len(),
                has_period: has_period(text),
                space: width_after(column, gap) - column,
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
    let mut filler = Filler {
        width,
        goal: if goal > 0 { goal } else { width * 187 / 200 },
        crown: args.has(opt::CROWN_MARGIN),
        tagged: args.has(opt::TAGGED_PARAGRAPH)
            && !args.has_any(&[opt::CROWN_MARGIN, opt::SPLIT_ONLY]),
        split_only: args.has(opt::SPLIT_ONLY),
        uniform: args.has(opt::UNIFORM_SPACING),
        prefix: args.value(opt::PREFIX).unwrap_or_default().trim_ascii(),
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
