//! Utilities that number lines, break them, or change their tabs.

use crate::support::prelude::*;
use crate::support::unicode::is_blank;
use tellin_text::printf::Spec;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

options! {
    mod nl;
    BODY_NUMBERING = "-b, --body-numbering=STYLE": "a (all), t (not empty), n (none), or pREGEX",
    HEADER_NUMBERING = "-h, --header-numbering=STYLE": "likewise, after a line of \\:\\:\\:",
    FOOTER_NUMBERING = "-f, --footer-numbering=STYLE": "likewise, after a line of \\:",
    LINE_INCREMENT = "-i, --line-increment=NUMBER": "the step",
    NUMBER_FORMAT = "-n, --number-format=FORMAT": "ln, rn or rz",
    JOIN_BLANK_LINES = "-l, --join-blank-lines=NUMBER": "with the style a, count NUMBER empty lines as one",
    SECTION_DELIMITER = "-d, --section-delimiter=CC": "sections start with CC, not with \\:",
    NO_RENUMBER = "-p, --no-renumber": "do not start again in each section",
    NUMBER_SEPARATOR = "-s, --number-separator=STRING": "put STRING after each number",
    STARTING_LINE_NUMBER = "-v, --starting-line-number=NUMBER": "the first number",
    NUMBER_WIDTH = "-w, --number-width=NUMBER": "the width of the numbers",
}

pub const NL: Utility = utility!(
    nl,
    "Usage: nl [OPTION]... [FILE]...
Number lines.",
    nl
);

options! {
    mod fold;
    BYTES = "-b, --bytes": "count bytes, not columns",
    SPACES = "-s, --spaces": "break after blanks",
    WIDTH = "-w, --width=WIDTH": "use WIDTH columns, not 80",
    NUMBER = "-NUM": "the same",
}

pub const FOLD: Utility = utility!(
    fold,
    "Usage: fold [OPTION]... [FILE]...
Break long lines.",
    fold
);

options! {
    mod expand;
    INITIAL = "-i, --initial": "only those at the start of a line",
    TABS = "-t, --tabs=LIST": "the distance between tab stops, or their columns",
    NUMBER = "-NUM": "the same",
}

pub const EXPAND: Utility = utility!(
    expand,
    "Usage: expand [OPTION]... [FILE]...
Turn tabs into spaces.",
    expand
);

options! {
    mod unexpand;
    ALL = "-a, --all": "also those further on",
    FIRST_ONLY = "--first-only": "never those",
    TABS = "-t, --tabs=LIST": "the distance between tab stops, or their columns; implies -a",
    NUMBER = "-NUM": "the same, without -a",
}

pub const UNEXPAND: Utility = utility!(
    unexpand,
    "Usage: unexpand [OPTION]... [FILE]...
Turn spaces at the start of a line into tabs.",
    unexpand
);

async fn nl(cx: &mut Context, args: &Arguments) -> Outcome {
    let style = |option, default: &'static [u8]| {
        let pattern: &[u8] = match args.value(option).unwrap_or(default) {
            b"a" => b"",
            b"t" => b".",
            b"n" => return Ok(None),
            [b'p', pattern @ ..] => pattern,
            other => usage!("invalid numbering style: {}", quote_value(other)),
        };
        let options = RegexOptions {
            utf8: cx.utf8 && pattern != b".",
            ..RegexOptions::new(Flavor::Basic)
        };
        Ok(Some(
            Regex::new(pattern, options).map_err(|error| error.to_string())?,
        ))
    };
    let styles = [
        style(nl::FOOTER_NUMBERING, b"n")?,
        style(nl::BODY_NUMBERING, b"t")?,
        style(nl::HEADER_NUMBERING, b"n")?,
    ];
    let signed = |option| {
        args.value(option).map_or(Ok(1), |text| {
            parse::<i64>(text).ok_or_else(|| format!("invalid number: {}", quote_value(text)))
        })
    };
    let (first, step, separator) = (
        signed(nl::STARTING_LINE_NUMBER)?,
        signed(nl::LINE_INCREMENT)?,
        args.value(nl::NUMBER_SEPARATOR).unwrap_or(b"\t"),
    );
    let format = choose(
        "--number-format",
        args.value(nl::NUMBER_FORMAT).unwrap_or(b"rn"),
        &["ln", "rn", "rz"],
    )?;
    let width = width_option(args, nl::NUMBER_WIDTH, "line number field width", 6)?;
    let spec = Spec {
        left: format == "ln",
        zero: format == "rz",
        width,
        ..Spec::default()
    };
    let (mut number, mut section, mut empty_lines) = (first, 1, 0);
    let joined = width_option(args, nl::JOIN_BLANK_LINES, "line number of blank lines", 1)?;
    let joins = [
        nl::FOOTER_NUMBERING,
        nl::BODY_NUMBERING,
        nl::HEADER_NUMBERING,
    ]
    .map(|option| args.value(option) == Some(b"a"));
    let delimiter = match args.value(nl::SECTION_DELIMITER).unwrap_or(br"\:") {
        &[only] => vec![only, b':'],
        given => given.to_vec(),
    };
    let marks = [1, 2, 3].map(|count| delimiter.repeat(count));
    let each = &mut |mut line: &[u8], out: &mut Writer| {
        empty_lines = if line.is_empty() && joins[section] {
            (empty_lines + 1) % joined
        } else {
            0
        };
        if let Some(started) = marks
            .iter()
            .position(|mark| mark == line && !line.is_empty())
        {
            (section, line) = (started, b"");
            number = if args.has(nl::NO_RENUMBER) {
                number
            } else {
                first
            };
        } else if empty_lines == 0
            && styles[section]
                .as_ref()
                .is_some_and(|regex| regex.is_match(line))
        {
            spec.integer(b'd', number, out);
            out.put(separator);
            number = number.saturating_add(step);
        } else {
            out.extend(std::iter::repeat_n(b' ', width + separator.len()));
        }
        out.line(line);
    };
    cx.filter_lines(&args.operands, b'\n', each).await?;
    Ok(styles.iter().flatten().try_for_each(Regex::check)?)
}

async fn fold(cx: &mut Context, args: &Arguments) -> Outcome {
    let width = width_option(
        args,
        args.last_of(&[fold::WIDTH, fold::NUMBER])
            .unwrap_or(fold::WIDTH),
        "number of columns",
        80,
    )?;
    let (bytes, spaces) = (args.has(fold::BYTES), args.has(fold::SPACES));
    let advance = |column: usize, byte: &u8| match byte {
        _ if bytes => column + 1,
        b'\t' => column + 8 - column % 8,
        b'\r' => 0,
        8 => column.saturating_sub(1),
        _ => column + 1,
    };
    let each = &mut |block: &[u8], out: &mut Writer| {
        let (mut start, mut column) = (0, 0);
        for (at, byte) in block.iter().enumerate() {
            while *byte != b'\n' && at > start && advance(column, byte) > width {
                let blank = block[start..at]
                    .iter()
                    .rposition(|&byte| spaces && is_blank(byte));
                let end = blank.map_or(at, |blank| start + blank + 1);
                out.line(&block[start..end]);
                (start, column) = (end, block[end..at].iter().fold(0, advance));
            }
            column = advance(column, byte);
            if *byte == b'\n' {
                out.put(&block[start..=at]);
                (start, column) = (at + 1, 0);
            }
        }
        out.put(&block[start..]);
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}

struct TabStops {
    listed: Vec<usize>,
    /// After those: the column that the rest count from, and the distance between them.
    repeating: Option<(usize, usize)>,
}

impl TabStops {
    fn new(args: &Arguments, options: [Opt; 2]) -> Outcome<Self> {
        let (mut listed, mut repeating) = (Vec::new(), None);
        let lists = args
            .flags
            .iter()
            .filter(|flag| options.contains(&flag.name));
        for item in lists.flat_map(|flag| flag.value.split(|byte| b", ".contains(byte))) {
            match (
                item.first(),
                parse::<u16>(item.strip_prefix(b"/").unwrap_or(item)).map(usize::from),
            ) {
                (_, None) => fail!("invalid tab size: {}", quote_value(item)),
                (_, Some(0)) => fail!("tab size cannot be 0"),
                (Some(mark @ (b'/' | b'+')), Some(size)) if repeating.is_none() => {
                    repeating = Some((*mark == b'+', size))
                }
                (Some(b'/' | b'+'), _) => fail!("only the last tab size may have a / or a +"),
                (_, Some(stop)) if listed.last() >= Some(&stop) => {
                    fail!("tab sizes must be ascending")
                }
                (_, Some(stop)) => listed.push(stop),
            }
        }
        let repeating = match (repeating, &listed[..]) {
            (Some((true, size)), [.., last]) => Some((*last, size)),
            (Some((_, size)), _) | (None, &[size]) => Some((0, size)),
            (None, []) => Some((0, 8)),
            (None, _) => None,
        };
        Ok(Self { listed, repeating })
    }

    fn after(&self, column: usize) -> Option<usize> {
        let next_repeat = || {
            self.repeating
                .map(|(start, size)| column + size - (column - start) % size)
        };
        self.listed
            .iter()
            .copied()
            .find(|&stop| stop > column)
            .or_else(next_repeat)
    }
}

async fn expand(cx: &mut Context, args: &Arguments) -> Outcome {
    let (stops, initial) = (
        TabStops::new(args, [expand::TABS, expand::NUMBER])?,
        args.has(expand::INITIAL),
    );
    let each = &mut |block: &[u8], out: &mut Writer| {
        let (mut column, mut converting) = (0, true);
        for &byte in block {
            if byte == b'\t' && converting {
                let stop = stops.after(column).unwrap_or(column + 1);
                out.extend(std::iter::repeat_n(b' ', stop - column));
                column = stop;
                continue;
            }
            out.push(byte);
            (column, converting) = match byte {
                b'\n' => (0, true),
                _ => (
                    if byte == 8 {
                        column.saturating_sub(1)
                    } else {
                        column + 1
                    },
                    converting && (!initial || byte == b' '),
                ),
            };
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}

async fn unexpand(cx: &mut Context, args: &Arguments) -> Outcome {
    let (stops, all) = (
        TabStops::new(args, [unexpand::TABS, unexpand::NUMBER])?,
        args.has_any(&[unexpand::ALL, unexpand::TABS]) && !args.has(unexpand::FIRST_ONLY),
    );
    let each = &mut |block: &[u8], out: &mut Writer| {
        let mut column = 0;
        for run in block.chunk_by(|&a, &b| is_blank(a) && is_blank(b)) {
            let end = run.iter().fold(column, |column, byte| match byte {
                b'\t' => stops.after(column).unwrap_or(column + 1),
                b'\n' => 0,
                _ => column + 1,
            });
            if is_blank(run[0])
                && (column == 0 || (all && run != b" "))
                && stops.after(column).is_some()
            {
                while let Some(stop) = stops.after(column).filter(|&stop| stop <= end) {
                    out.push(b'\t');
                    column = stop;
                }
                // Beyond the last stop, blanks stay as they are.
                match stops.after(column) {
                    Some(_) => out.extend(std::iter::repeat_n(b' ', end - column)),
                    None => out.put(&run[run.len() - (end - column)..]),
                }
            } else {
                out.put(run);
            }
            column = end;
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}
