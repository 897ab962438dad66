use super::diff::layout::{change_letter, inclusive_range};
use super::diff::likeness::{Likeness, split_lines};
use super::edits::Change;
use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use std::ops::Range;

options! {
    mod opt;
    MERGE = "-m, --merge": "print MINE with the changes from OLDER to YOURS, by default as for -A",
    ED = "-e, --ed": "print a script for ed that makes those changes",
    SHOW_OVERLAP = "-E, --show-overlap": "likewise, and bracket conflicts",
    SHOW_ALL = "-A, --show-all": "likewise, with the lines of OLDER",
    OVERLAP_ONLY = "-x, --overlap-only": "make only the changes that conflict",
    EASY_ONLY = "-3, --easy-only": "make only those that do not",
    SAVE = "-i": "end the script with w and q",
    LABEL = "-L, --label=LABEL": "use LABEL for a file's name, up to three times",
    INITIAL_TAB = "-T, --initial-tab": "put a tab before each line",
    STRIP_TRAILING_CR = "--strip-trailing-cr": "remove a carriage return before each newline",
    TEXT = "-a, --text": "take every file as text",
}

pub const DIFF3: Utility = utility!(
    diff3,
    "Usage: diff3 [OPTION]... MINE OLDER YOURS
Compare three files, or merge two that come from one.",
    opt
)
.failing_with(2);

const MINE: usize = 0;
const OLDER: usize = 1;
const YOURS: usize = 2;
const HORIZON: usize = 100;

/// A stretch in which the files are not all the same.
struct Block {
    ranges: [Range<usize>; 3],
    /// The file that differs from the other two, if those agree.
    odd: Option<usize>,
}

type Files<'a> = [&'a [&'a [u8]]; 3];

/// Compares the other two files with the `common` one, and joins the changes that touch in it.
async fn blocks(os: &dyn Os, files: Files<'_>, common: usize) -> Vec<Block> {
    let (others, mut changes) = ([MINE, 3 - common], Vec::<(usize, Change)>::new());
    for other in others {
        let found = Likeness::default()
            .changes(os, [files[other], files[common]], HORIZON)
            .await;
        changes.extend(found.into_iter().map(|change| (other, change)));
    }
    crate::support::order::sort_with(&mut changes, &|a, b| a.1[1].start.cmp(&b.1[1].start));
    let (mut blocks, mut rest, mut growth) = (Vec::new(), changes.into_iter().peekable(), [0; 3]);
    while let Some(start) = rest.peek().map(|(_, change)| change[1].start) {
        let (before, mut end) = (growth, start);
        while let Some((file, [own, shared])) = rest.next_if(|(_, change)| change[1].start <= end) {
            (end, growth[file]) = (end.max(shared.end), own.end as isize - shared.end as isize);
        }
        let ranges = [0, 1, 2].map(|file| {
            start.saturating_add_signed(before[file])..end.saturating_add_signed(growth[file])
        });
        let text = |file: usize| &files[file % 3][ranges[file % 3].clone()];
        let odd = (0..3).find(|&file| text(file + 1) == text(file + 2));
        blocks.push(Block { ranges, odd });
    }
    blocks
}

struct Printer<'a> {
    files: Files<'a>,
    labels: [String; 3],
    /// One of `-e`, `-E`, `-A`, `-x` and `-3`.
    mode: Opt,
    out: &'a mut Writer,
}

impl<'a> Printer<'a> {
    fn text(&self, block: &Block, file: usize) -> &'a [&'a [u8]] {
        &self.files[file][block.ranges[file].clone()]
    }

    fn describe(&mut self, block: &Block, margin: &str) {
        writeln!(
            self.out,
            "===={}",
            block.odd.map_or(String::new(), |odd| (odd + 1).to_string())
        );
        // Of two that agree, the lines are shown once, after both.
        let unshown = block.odd.map(|odd| usize::from(odd == MINE));
        for file in if block.odd == Some(OLDER) {
            [MINE, YOURS, OLDER]
        } else {
            [MINE, OLDER, YOURS]
        } {
            let range = &block.ranges[file];
            writeln!(
                self.out,
                "{}:{}{}",
                file + 1,
                inclusive_range(range),
                if range.is_empty() { 'a' } else { 'c' }
            );
            for line in self
                .text(block, file)
                .iter()
                .filter(|_| Some(file) != unshown)
            {
                self.out.put(&[margin.as_bytes(), line].concat());
                super::diff::layout::note_missing_newline(line, self.out);
            }
        }
    }

    /// Whether the block is bracketed as a conflict, or `None` if MINE stays as it is.
    fn is_conflict(&self, block: &Block) -> Option<bool> {
        match block.odd {
            Some(OLDER) if self.mode == opt::SHOW_ALL => Some(true),
            Some(YOURS) if self.mode != opt::OVERLAP_ONLY => Some(false),
            None if self.mode != opt::EASY_ONLY => {
                Some([opt::SHOW_ALL, opt::SHOW_OVERLAP].contains(&self.mode))
            }
            _ => None,
        }
    }

    /// What a conflict puts before MINE's lines, and after them.
    fn brackets(&self, block: &Block) -> [Vec<u8>; 2] {
        let [mine, older, yours] = &self.labels;
        let (old_lines, closing) = (
            self.text(block, OLDER).concat(),
            format!(">>>>>>> {yours}\n"),
        );
        if block.odd.is_some() {
            return [
                [
                    format!("<<<<<<< {older}\n").as_bytes(),
                    &old_lines,
                    b"=======\n",
                ]
                .concat(),
                closing.into(),
            ];
        }
        let middle = if self.mode == opt::SHOW_ALL {
            [format!("||||||| {older}\n").into(), old_lines].concat()
        } else {
            Vec::new()
        };
        let after = [
            &middle[..],
            b"=======\n",
            &self.text(block, YOURS).concat(),
            closing.as_bytes(),
        ]
        .concat();
        [format!("<<<<<<< {mine}\n").into(), after]
    }

    fn merge(&mut self, blocks: &[Block]) {
        let mut at = 0;
        for block in blocks {
            let Some(is_conflict) = self.is_conflict(block) else {
                continue;
            };
            self.out
                .put(&self.files[MINE][at..block.ranges[MINE].start].concat());
            if is_conflict {
                self.out.put(
                    &self
                        .brackets(block)
                        .join(&self.text(block, MINE).concat()[..]),
                );
            } else {
                self.out.put(&self.text(block, YOURS).concat());
            }
            at = block.ranges[MINE].end;
        }
        self.out.put(&self.files[MINE][at..].concat());
    }

    /// Ends an insertion of `text`. A line that starts with a dot gets another, which a command then takes from `lines`.
    fn insert(&mut self, text: &[u8], lines: Range<usize>) {
        let escaped = replace_all(&[b"\n", text].concat(), b"\n.", b"\n..");
        self.out.put(&escaped[1..]);
        self.out.put(if escaped.ends_with(b"\n") {
            b".\n"
        } else {
            b"\n.\n"
        });
        if escaped.len() > text.len() + 1 {
            writeln!(self.out, "{}s/^\\.//", inclusive_range(&lines));
        }
    }

    fn script(&mut self, block: &Block) {
        let [mine, older, yours] = block.ranges.clone();
        match self.is_conflict(block) {
            None => {}
            Some(true) => {
                let [before, after] = self.brackets(block);
                writeln!(self.out, "{}a", mine.end);
                let shown = yours.len()
                    + if self.mode == opt::SHOW_ALL {
                        older.len() + 1
                    } else {
                        0
                    };
                self.insert(&after, mine.end + 1..mine.end + 1 + shown);
                writeln!(self.out, "{}a", mine.start);
                self.insert(&before, mine.start + 1..mine.start + 1 + older.len());
            }
            Some(false) => {
                writeln!(
                    self.out,
                    "{}{}",
                    inclusive_range(&mine),
                    change_letter(&[mine.clone(), yours.clone()])
                );
                if !yours.is_empty() {
                    self.insert(
                        &self.text(block, YOURS).concat(),
                        mine.start..mine.start + yours.len(),
                    );
                }
            }
        }
    }
}

async fn diff3(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 3, 3)?;
    let modes = [
        opt::ED,
        opt::SHOW_OVERLAP,
        opt::SHOW_ALL,
        opt::OVERLAP_ONLY,
        opt::EASY_ONLY,
    ];
    let mode = args
        .last_of(&modes)
        .or(args.has(opt::MERGE).then_some(opt::SHOW_ALL));
    let has_brackets = matches!(mode, Some(opt::SHOW_ALL | opt::SHOW_OVERLAP));
    if modes.iter().filter(|&&mode| args.has(mode)).count() > 1
        || (args.has(opt::SAVE) && args.has(opt::MERGE))
        || args.values(opt::LABEL).count() > if has_brackets { 3 } else { 0 }
    {
        usage!("incompatible options");
    }
    let mut texts: [Vec<u8>; 3] = Default::default();
    for (text, path) in texts.iter_mut().zip(&args.operands) {
        *text = cx.contents(path).await?;
        if !args.has(opt::TEXT) && super::diff::is_binary(text) {
            fail!("{} is a binary file", maybe_quote(path));
        } else if args.has(opt::STRIP_TRAILING_CR) {
            *text = replace_all(text, b"\r\n", b"\n");
        }
    }
    let files = texts.each_ref().map(|text| split_lines(text));
    let files = files.each_ref().map(Vec::as_slice);
    let blocks = blocks(&*cx.os, files, if mode.is_some() { OLDER } else { YOURS }).await;
    let mut labels = args.values(opt::LABEL);
    let labels = [0, 1, 2].map(|file| show(labels.next().unwrap_or(&args.operands[file])));
    let mut printer = Printer {
        files,
        labels,
        mode: mode.unwrap_or(opt::ED),
        out: &mut cx.out,
    };
    if args.has(opt::MERGE) {
        printer.merge(&blocks);
    } else if mode.is_some() {
        blocks.iter().rev().for_each(|block| printer.script(block));
        printer
            .out
            .put(if args.has(opt::SAVE) { b"w\nq\n" } else { b"" });
    } else {
        blocks.iter().for_each(|block| {
            printer.describe(
                block,
                if args.has(opt::INITIAL_TAB) {
                    "\t"
                } else {
                    "  "
                },
            )
        });
    }
    cx.status = blocks
        .iter()
        .any(|block| printer.is_conflict(block) == Some(true))
        .into();
    Ok(())
}
