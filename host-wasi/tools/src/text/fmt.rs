use crate::support::prelude::*;
use crate::support::unicode::is_space;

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
    text: Vec<u8>,
    space: usize,
    ends_sentence: bool,
}

impl Word {
    fn has_period(&self) -> bool {
        self.text
            .iter()
            .rfind(|byte| !b")]'\"".contains(byte))
            .is_some_and(|byte| b".?!".contains(byte))
    }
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

fn push_space(out: &mut Vec<u8>, mut column: usize, space: usize, with_tabs: bool) {
    let goal = column + space;
    if with_tabs && column + 1 < goal / 8 * 8 {
        out.extend(std::iter::repeat_n(b'\t', goal / 8 - column / 8));
        column = goal / 8 * 8;
    }
    out.extend(std::iter::repeat_n(b' ', goal - column));
}

impl Filler<'_> {
    /// What starts a line, with its space in the form in which it is written.
    fn margin(&mut self, lead: &[u8]) -> Vec<u8> {
        self.saw_tabs |= lead.contains(&b'\t');
        let (mut margin, (marked, space)) =
            (Vec::new(), lead.split_at(lead.trim_ascii_end().len()));
        let column = width_after(0, marked);
        margin.extend_from_slice(marked);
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
            [.., last] if last.has_period() => {
                if last.ends_sentence {
                    -50 * 50
                } else {
                    600 * 600
                }
            }
            [.., last] if last.text.last().is_some_and(u8::is_ascii_punctuation) => -40 * 40,
            [.., earlier, last] if earlier.ends_sentence => 200 * 200 / length(last),
            _ => 0,
        };
        let before = match word.text[0] {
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
        for start in (0..count).rev() {
            let mut length = width_after(0, if start == 0 { first } else { other })
                + self.words[start].text.len();
            best[start].0 = i64::MAX;
            for next in start + 1..=count {
                let square = |other: usize| (10 * length.abs_diff(other) as i64).saturating_pow(2);
                let ragged = if best[next].1 < count {
                    square(best[next].2) / 2
                } else {
                    0
                };
                let cost = best[next].0
                    + if next < count {
                        square(self.goal) + ragged
                    } else {
                        0
                    };
                if cost < best[start].0 {
                    best[start] = (cost, next, length);
                }
                length += self.words[next - 1].space
                    + self.words.get(next).map_or(0, |word| word.text.len());
                if length >= self.width {
                    break;
                }
            }
            best[start].0 += self.break_cost(start);
        }
        let mut start = 0;
        while start < count {
            out.put(if start == 0 { first } else { other });
            let line = &self.words[start..best[start].1];
            let mut column = width_after(0, if start == 0 { first } else { other });
            for (index, word) in line.iter().enumerate() {
                out.put(&word.text);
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
        while !rest.is_empty() {
            let (text, gap);
            (text, rest) = rest.split_at(
                1 + rest[1..]
                    .iter()
                    .take_while(|&&byte| !is_space(byte))
                    .count(),
            );
            (gap, rest) = rest.split_at(rest.iter().take_while(|&&byte| is_space(byte)).count());
            column += text.len();
            self.saw_tabs |= gap.contains(&b'\t');
            let mut word = Word {
                text: text.to_vec(),
                space: width_after(column, gap) - column,
                ends_sentence: false,
            };
            column += word.space;
            word.ends_sentence = word.has_period() && (rest.is_empty() || word.space > 1);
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
            block
                .split_inclusive(|&byte| byte == b'\n')
                .for_each(|line| filler.add(line, out))
        };
        cx.filter_blocks(&[path.to_vec()], b'\n', each).await?;
        filler.fill(&mut cx.out);
        filler.saw_tabs = false;
    }
    Ok(())
}
