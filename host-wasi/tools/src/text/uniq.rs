use crate::support::prelude::*;
use crate::support::unicode::is_blank;
use tellin_text::bytes::{append, same};

options! {
    mod opt;
    COUNT = "-c, --count": "put the number of repeats before each line",
    REPEATED = "-d, --repeated": "print only repeated lines, once each",
    ALL_REPEATED = "-D, --all-repeated[=HOW]": "print all their copies; HOW is none, prepend or separate",
    UNIQUE = "-u, --unique": "print only lines that are not repeated",
    GROUP = "--group[=HOW]": "print all lines in groups; HOW is separate, prepend, append or both",
    SKIP_FIELDS = "-f, --skip-fields=N": "do not compare the first N fields",
    SKIP_CHARS = "-s, --skip-chars=N": "do not compare the first N bytes",
    CHECK_CHARS = "-w, --check-chars=N": "compare at most N bytes",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
}

pub const UNIQ: Utility = utility!(
    uniq,
    "Usage: uniq [OPTION]... [INPUT [OUTPUT]]
Merge adjacent lines that are equal.",
    opt
);

struct Groups {
    fields: usize,
    skipped: usize,
    width: usize,
    ignore_case: bool,
    counts: bool,
    singles: bool,
    repeats: bool,
    every_copy: bool,
    /// Whether a blank line goes before the first group, and before the others.
    blank_before: [bool; 2],
    end: u8,
    first: Vec<u8>,
    count: u64,
    printed: bool,
}

impl Groups {
    #[inline]
    fn key<'a>(&self, mut line: &'a [u8]) -> &'a [u8] {
        for _ in 0..self.fields.min(line.len()) {
            let blanks = line.iter().take_while(|&&byte| is_blank(byte)).count();
            line = &line[blanks
                + line[blanks..]
                    .iter()
                    .take_while(|&&byte| !is_blank(byte))
                    .count()..];
        }
        let line = &line[self.skipped.min(line.len())..];
        &line[..self.width.min(line.len())]
    }

    fn print_first(&mut self, out: &mut Writer) {
        if self.blank_before[usize::from(self.printed)] {
            out.push(self.end);
        }
        self.printed = true;
        if self.counts {
            push_number(out, self.count, 7);
            out.push(b' ');
        }
        out.record(&self.first, self.end);
    }

    fn close(&mut self, out: &mut Writer) {
        if (self.count == 1 && self.singles) || (self.count > 1 && self.repeats && !self.every_copy)
        {
            self.print_first(out);
        }
    }

    #[inline(always)]
    fn add(&mut self, line: &[u8], out: &mut Writer) {
        let (ours, theirs) = (self.key(&self.first), self.key(line));
        if self.count == 0
            || !if self.ignore_case {
                ours.eq_ignore_ascii_case(theirs)
            } else {
                same(ours, theirs)
            }
        {
            self.close(out);
            self.first.clear();
            append(&mut self.first, line);
            self.count = 0;
        } else if self.every_copy {
            if self.count == 1 {
                self.print_first(out);
            }
            out.record(line, self.end);
        }
        self.count += 1;
    }
}

async fn uniq(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    let every_copy = args.has_any(&[opt::ALL_REPEATED, opt::GROUP]);
    if args.has(opt::GROUP) && args.has_any(&[opt::REPEATED, opt::ALL_REPEATED, opt::UNIQUE]) {
        usage!("--group is mutually exclusive with -c/-d/-D/-u");
    } else if every_copy && args.has(opt::UNIQUE) {
        return Err(cx.unsupported("-D with -u"));
    } else if every_copy && args.has(opt::COUNT) {
        usage!("printing all duplicated lines and repeat counts is meaningless");
    }
    let spacing = match (args.value(opt::GROUP), args.value(opt::ALL_REPEATED)) {
        (Some(b""), _) => "separate",
        (Some(how), _) => choose(opt::GROUP, how, &["prepend", "append", "separate", "both"])?,
        (None, None | Some(b"")) => "none",
        (None, Some(how)) => choose("--all-repeated", how, &["none", "prepend", "separate"])?,
    };
    let mut groups = Groups {
        fields: count_option(args, opt::SKIP_FIELDS, "number of fields to skip")?.unwrap_or(0),
        skipped: count_option(args, opt::SKIP_CHARS, "number of bytes to skip")?.unwrap_or(0),
        width: count_option(args, opt::CHECK_CHARS, "number of bytes to compare")?
            .unwrap_or(usize::MAX),
        ignore_case: args.has(opt::IGNORE_CASE),
        counts: args.has(opt::COUNT),
        singles: !args.has_any(&[opt::REPEATED, opt::ALL_REPEATED]),
        repeats: !args.has(opt::UNIQUE),
        every_copy,
        blank_before: [matches!(spacing, "prepend" | "both"), spacing != "none"],
        end: line_end(args, opt::ZERO_TERMINATED),
        first: Vec::new(),
        count: 0,
        printed: false,
    };
    if let Some(path) = args.operands.get(1).filter(|path| *path != b"-") {
        cx.redirect(path)
            .await
            .map_err(|error| format!("{}: {error}", maybe_quote(path)))?;
    }
    let source = args.operands.get(..1).unwrap_or_default();
    let end = groups.end;
    let each = &mut |block: &[u8], out: &mut Writer| {
        for line in lines(block, end) {
            groups.add(line, out);
        }
    };
    cx.filter_blocks(source, end, each).await?;
    groups.close(&mut cx.out);
    cx.out
        .extend((groups.printed && matches!(spacing, "append" | "both")).then_some(groups.end));
    Ok(())
}
