//! `pr`: pages and columns.

mod row;

use crate::support::numbers::split_digits;
use crate::support::prelude::*;
use crate::support::unicode::display_width;
use row::Row;
use tellin_text::printf::format_date;

options! {
    mod opt;
    COLUMNS = "--columns=NUM": "fill NUM columns, downwards",
    BARE_COLUMNS = "-NUM": "the same",
    ACROSS = "-a, --across": "fill them across",
    MERGE = "-m, --merge": "give each file a column",
    PAGES = "--pages=FIRST[:LAST]": "print only these pages, as does +FIRST[:LAST]",
    LENGTH = "-l, --length=LINES": "the length of a page, by default 66",
    WIDTH = "-w, --width=WIDTH": "the width of a page of columns, by default 72",
    PAGE_WIDTH = "-W, --page-width=WIDTH": "likewise, and always cut longer lines",
    JOIN_LINES = "-J, --join-lines": "neither cut nor align the columns",
    SEPARATOR = "-s[CHAR], --separator[=CHAR]": "put CHAR between them; without -w, as for -J",
    SEP_STRING = "-S[STRING], --sep-string[=STRING]": "put STRING between them",
    INDENT = "-o, --indent=MARGIN": "start each line with MARGIN spaces",
    DOUBLE_SPACE = "-d, --double-space": "follow each line with an empty one",
    NUMBER_LINES = "-n[SEP[DIGITS]], --number-lines[=SEP[DIGITS]]": "number the lines",
    FIRST_LINE_NUMBER = "-N, --first-line-number=NUMBER": "start at NUMBER",
    HEADER = "-h, --header=HEADER": "head each page with HEADER, not the file's name",
    DATE_FORMAT = "-D, --date-format=FORMAT": "the format of its date",
    FORM_FEED = "-F, -f, --form-feed": "end pages with a form feed, not with empty lines",
    OMIT_HEADER = "-t, --omit-header": "print no headings, and do not fill pages",
    OMIT_PAGINATION = "-T, --omit-pagination": "likewise, and drop form feeds",
    EXPAND_TABS = "-e[CHAR[WIDTH]], --expand-tabs[=CHAR[WIDTH]]": "turn tabs into spaces",
    OUTPUT_TABS = "-i[CHAR[WIDTH]], --output-tabs[=CHAR[WIDTH]]": "turn spaces into tabs",
    SHOW_CONTROL_CHARS = "-c, --show-control-chars": "show control characters as ^G",
    SHOW_NONPRINTING = "-v, --show-nonprinting": "show them in octal",
    NO_FILE_WARNINGS = "-r, --no-file-warnings": "say nothing of a file that cannot be opened",
}

pub const PR: Utility = utility!(
    pr,
    "Usage: pr [OPTION]... [FILE]...
Arrange files in pages or columns.",
    opt
)
.rewriting(|args| {
    let ranges = args
        .iter_mut()
        .take_while(|arg| *arg != b"--")
        .filter(|arg| matches!(arg[..], [b'+', b'0'..=b'9', ..]));
    ranges.for_each(|range| _ = range.splice(..1, *b"--pages="));
});

/// The lines that a page's heading takes, and as many again at its foot.
const HEADING: usize = 5;
const FORM_FEED: u8 = 12;

/// The value of `-e`, `-i` or `-n`.
#[derive(Clone, Copy)]
struct Tabs {
    character: u8,
    width: usize,
}

impl Tabs {
    const USUAL: Self = Self {
        character: b'\t',
        width: 8,
    };

    fn from_option(args: &Arguments, option: Opt, usual_width: u16) -> Outcome<Option<Self>> {
        let (character, digits) = match args.value(option) {
            None => return Ok(None),
            Some([character, digits @ ..]) if !character.is_ascii_digit() => (*character, digits),
            Some(digits) => (b'\t', digits),
        };
        let Some(width @ 1..) = (if digits.is_empty() {
            Some(usual_width)
        } else {
            parse(digits)
        }) else {
            usage!(
                "invalid number in the argument of {option}: {}",
                quote_value(digits)
            );
        };
        Ok(Some(Self {
            character,
            width: width.into(),
        }))
    }
}

struct Layout<'a> {
    columns: usize,
    /// `None` if lines are neither cut nor aligned.
    column_width: Option<usize>,
    page_width: usize,
    separator: &'a [u8],
    margin: usize,
    is_merge: bool,
    numbers: Option<Tabs>,
    input_tabs: Option<Tabs>,
    output_tabs: Option<Tabs>,
    shows_carets: bool,
    shows_octal: bool,
}

impl<'a> Layout<'a> {
    fn new(args: &'a Arguments, files: usize) -> Outcome<Self> {
        let (counted, is_merge) = (
            args.last_of(&[opt::COLUMNS, opt::BARE_COLUMNS]),
            args.has(opt::MERGE),
        );
        if is_merge && (counted.is_some() || args.has(opt::ACROSS)) {
            fail!(
                "cannot specify number of columns, or printing across, when printing in parallel"
            );
        }
        let columns = if is_merge {
            files
        } else {
            width_option(
                args,
                counted.unwrap_or(opt::COLUMNS),
                "number of columns",
                1,
            )?
        };
        let sized = args
            .last_of(&[opt::PAGE_WIDTH])
            .or(args.last_of(&[opt::WIDTH]));
        let is_joined = args.has(opt::JOIN_LINES)
            || (args.has(opt::SEPARATOR) && sized.is_none() && !args.has(opt::SEP_STRING));
        let separator: &[u8] = match args.value(opt::SEP_STRING).or(args.value(opt::SEPARATOR)) {
            Some(b"\t") if !is_joined => b" ",
            Some(b"") if is_joined && !args.has(opt::SEP_STRING) => b"\t",
            Some(given) => given,
            None if is_joined => b"\t",
            None => b" ",
        };
        let implied_tabs = (columns > 1).then_some(Tabs::USUAL);
        let mut layout = Self {
            columns,
            column_width: None,
            page_width: width_option(args, sized.unwrap_or(opt::WIDTH), "page width", 72)?,
            separator,
            margin: count_option(args, opt::INDENT, "line offset")?
                .unwrap_or(0)
                .min(1 << 20),
            is_merge,
            numbers: Tabs::from_option(args, opt::NUMBER_LINES, 5)?,
            input_tabs: Tabs::from_option(args, opt::EXPAND_TABS, 8)?.or(implied_tabs),
            output_tabs: Tabs::from_option(args, opt::OUTPUT_TABS, 8)?.or(implied_tabs),
            shows_carets: args.has(opt::SHOW_CONTROL_CHARS),
            shows_octal: args.has(opt::SHOW_NONPRINTING),
        };
        let room = layout
            .page_width
            .saturating_sub(layout.shared_number_width() + (columns - 1) * separator.len());
        if room < columns {
            fail!("page width too narrow");
        }
        layout.column_width = (!is_joined
            && (columns > 1
                || args.has(opt::PAGE_WIDTH)
                || (sized.is_some() && (is_merge || counted.is_some()))))
        .then_some(room / columns);
        Ok(layout)
    }

    fn number_width(&self) -> usize {
        self.numbers.map_or(0, |Tabs { character, width }| {
            if character == b'\t' {
                Tabs::USUAL.next_stop(width)
            } else {
                width + 1
            }
        })
    }

    /// Merged files have one number for the whole row.
    fn shared_number_width(&self) -> usize {
        if self.is_merge {
            self.number_width()
        } else {
            0
        }
    }
}

/// Takes at most `most` lines from `text`, and none after a form feed. Returns whether there was one.
fn take_page<'a>(text: &mut &'a [u8], most: usize) -> (Vec<&'a [u8]>, bool) {
    let mut lines = Vec::new();
    while !text.is_empty() && (lines.len() < most || text[0] == FORM_FEED) {
        let (line, rest) =
            text.split_at(memchr::memchr2(b'\n', FORM_FEED, text).unwrap_or(text.len()));
        *text = rest.get(1..).unwrap_or_default();
        if rest.first() == Some(&FORM_FEED) {
            lines.extend((!line.is_empty()).then_some(line));
            *text = text.strip_prefix(b"\n").unwrap_or(text);
            return (lines, true);
        }
        lines.push(line);
    }
    (lines, false)
}

struct Printer<'a> {
    args: &'a Arguments,
    layout: Layout<'a>,
    has_headings: bool,
    /// The lines between a page's heading and its foot.
    body: usize,
    pages: std::ops::RangeInclusive<u64>,
}

impl Printer<'_> {
    fn spacing(&self) -> usize {
        1 + usize::from(self.args.has(opt::DOUBLE_SPACE))
    }

    fn runs_down(&self) -> bool {
        self.layout.columns > 1 && !self.layout.is_merge && !self.args.has(opt::ACROSS)
    }

    /// The empty lines before a form feed, on a page with `count` lines of the `most` that fit. GNU's pr spaces out the
    /// row in which it finds that no line is left.
    fn lines_before_feed(&self, count: usize, most: usize) -> usize {
        let last_row_is_whole = self.layout.is_merge || count.is_multiple_of(self.layout.columns);
        if count == 0 {
            self.spacing()
        } else if self.runs_down() || (count < most && last_row_is_whole) {
            self.spacing() - 1
        } else {
            0
        }
    }

    fn heading(&self, date: &[u8], title: &[u8], page: u64, out: &mut Writer) {
        let (page, margin) = (format!("Page {page}"), self.layout.margin);
        let room = self
            .layout
            .page_width
            .saturating_sub(display_width(date) + display_width(title) + page.len());
        let [left, right] = [room / 2, room.div_ceil(2)].map(|gap| b" ".repeat(gap.max(1)));
        write!(out, "{:margin$}\n\n{:margin$}", "", "");
        out.put(&[date, &left, title, &right, page.as_bytes(), b"\n\n\n"].concat());
    }

    /// For each column, its lines with their places on the page.
    fn deal<'t>(&self, mut pages: Vec<Vec<&'t [u8]>>) -> Vec<Vec<(usize, &'t [u8])>> {
        if self.layout.is_merge {
            return pages
                .into_iter()
                .map(|lines| lines.into_iter().enumerate().collect())
                .collect();
        }
        let (lines, count) = (pages.pop().unwrap_or_default(), self.layout.columns);
        let mut rest = lines.iter().copied().enumerate();
        let column = |column| match self.args.has(opt::ACROSS) {
            true => rest.clone().skip(column).step_by(count).collect(),
            false => rest
                .by_ref()
                .take(lines.len() / count + usize::from(column < lines.len() % count))
                .collect(),
        };
        (0..count.min(lines.len())).map(column).collect()
    }

    /// Returns how many lines it printed.
    fn print_body(
        &self,
        columns: &[Vec<(usize, &[u8])>],
        first_number: i64,
        out: &mut Writer,
    ) -> usize {
        let (layout, rows) = (
            &self.layout,
            columns.iter().map(Vec::len).max().unwrap_or(0),
        );
        for index in 0..rows {
            let mut row = Row::new(layout, out);
            for (column, lines) in columns
                .iter()
                .enumerate()
                .filter(|(_, lines)| layout.is_merge || index < lines.len())
            {
                let (place, line) = lines.get(index).copied().unwrap_or((index, b""));
                row.enter(column);
                (column == 0 || !layout.is_merge).then(|| row.number(first_number + place as i64));
                row.text(line);
            }
            out.put(&b"\n".repeat(self.spacing()));
        }
        // Columns that run downwards end without their empty line.
        let dropped = if self.runs_down() && rows > 0 {
            self.spacing() - 1
        } else {
            0
        };
        let end = out.len() - dropped;
        out.truncate(end);
        rows * self.spacing() - dropped
    }

    async fn print(
        &self,
        cx: &mut Context,
        mut texts: Vec<&[u8]>,
        title: &[u8],
        time: tellin_os::Time,
    ) -> Outcome {
        let (args, mut date) = (self.args, Vec::new());
        format_date(
            args.value(opt::DATE_FORMAT).unwrap_or(b"%F %R"),
            time,
            &cx.time_zone().await,
            &mut date,
        );
        let start = args.value(opt::FIRST_LINE_NUMBER).map(|text| {
            parse::<i32>(text).ok_or_else(|| format!("invalid line number: {}", quote_value(text)))
        });
        let (start, rows) = (start.transpose()?, (self.body / self.spacing()).max(1));
        let (mut number, mut page) = (1, 0);
        while texts.iter().any(|text| !text.is_empty()) && page < *self.pages.end() {
            page += 1;
            let most = if self.layout.is_merge {
                rows
            } else {
                rows.saturating_mul(self.layout.columns)
            };
            let (pages, form_feeds): (Vec<_>, Vec<_>) =
                texts.iter_mut().map(|text| take_page(text, most)).unzip();
            let count = pages.iter().map(Vec::len).max().unwrap_or(0) as i64;
            number = start
                .filter(|_| page == *self.pages.start())
                .map_or(number, i64::from);
            if self.pages.contains(&page) {
                self.has_headings.then(|| {
                    self.heading(
                        &date,
                        args.value(opt::HEADER).unwrap_or(title),
                        page,
                        &mut cx.out,
                    )
                });
                let printed = self.print_body(&self.deal(pages), number, &mut cx.out);
                match self.has_headings {
                    true if args.has(opt::FORM_FEED) => {
                        let lines = self.lines_before_feed(count as usize, most);
                        cx.out.put(&b"\n".repeat(lines));
                        cx.out.push(FORM_FEED);
                    }
                    true => cx.out.put(
                        &b"\n".repeat((rows * self.spacing()).saturating_sub(printed) + HEADING),
                    ),
                    false => cx.out.extend(
                        (form_feeds.contains(&true)
                            && args.last_of(&[opt::OMIT_HEADER, opt::OMIT_PAGINATION])
                                != Some(opt::OMIT_PAGINATION))
                        .then_some(FORM_FEED),
                    ),
                }
            }
            number += count;
            cx.breathe().await?;
        }
        if page.max(1) < *self.pages.start() {
            cx.warn(format!(
                "starting page number {} exceeds page count {page}",
                self.pages.start()
            ));
        }
        Ok(())
    }
}

fn page_range(text: &[u8]) -> Option<std::ops::RangeInclusive<u64>> {
    let (first, rest) = split_digits(text);
    let last = if rest.is_empty() {
        u64::MAX
    } else {
        parse(rest.strip_prefix(b":")?)?
    };
    Some(parse(first).filter(|first| (1..=last).contains(first))?..=last)
}

async fn pr(cx: &mut Context, args: &Arguments) -> Outcome {
    let (paths, length) = (
        inputs(&args.operands),
        width_option(args, opt::LENGTH, "page length", 66)?,
    );
    let has_headings =
        length > 2 * HEADING && !args.has_any(&[opt::OMIT_HEADER, opt::OMIT_PAGINATION]);
    let pages = args.value(opt::PAGES).unwrap_or(b"1");
    let pages =
        page_range(pages).ok_or_else(|| format!("invalid page range {}", quote_value(pages)))?;
    let body = if has_headings {
        length - 2 * HEADING
    } else {
        length
    };
    let printer = Printer {
        args,
        layout: Layout::new(args, paths.len())?,
        has_headings,
        body,
        pages,
    };
    for group in paths.chunks(if args.has(opt::MERGE) { paths.len() } else { 1 }) {
        let mut texts = Vec::new();
        for path in group {
            match cx.contents(path).await {
                Ok(text) => texts.push(text),
                Err(_) if args.has(opt::NO_FILE_WARNINGS) => cx.status = 1,
                Err(message) => cx.error(message),
            }
        }
        let name = Some(group[0]).filter(|path| !args.has(opt::MERGE) && *path != b"-");
        let time = name
            .and_then(|path| cx.os.stat(path).ok())
            .map_or(cx.os.now(), |file| file.modified);
        printer
            .print(
                cx,
                texts.iter().map(Vec::as_slice).collect(),
                name.unwrap_or_default(),
                time,
            )
            .await?;
    }
    Ok(())
}
