//! `comm` and `join`, which read two sorted files side by side.

use crate::support::prelude::*;
use std::cmp::Ordering;
use std::ops::Range;
use tellin_text::bytes::{append, compare, find_near};

options! {
    mod sorted;
    CHECK_ORDER = "--check-order": "stop if an input is not sorted",
    NOCHECK_ORDER = "--nocheck-order": "do not check",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
}

options! {
    mod comm;
    HIDE_FIRST = "-1": "leave out lines that only FILE1 has",
    HIDE_SECOND = "-2": "leave out lines that only FILE2 has",
    HIDE_COMMON = "-3": "leave out lines that both have",
    OUTPUT_DELIMITER = "--output-delimiter=STR": "put STR between columns",
    TOTAL = "--total": "print the counts",
}

pub const COMM: Utility = utility!(
    comm,
    "Usage: comm [OPTION]... FILE1 FILE2
Compare two sorted files, in three columns.",
    comm,
    sorted
);

options! {
    mod join;
    FIRST_FIELD = "-1 FIELD": "join on this field of FILE1",
    SECOND_FIELD = "-2 FIELD": "join on this field of FILE2",
    FIELD = "-j FIELD": "both",
    ALSO_UNPAIRED = "-a FILENUM": "also print the unpaired lines of that file",
    ONLY_UNPAIRED = "-v FILENUM": "print only those",
    FILLER = "-e STRING": "put STRING for missing fields",
    FORMAT = "-o FORMAT": "the fields to print, such as 0,1.2,2.3, or auto",
    SEPARATOR = "-t CHAR": "fields end at CHAR, not at blanks",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    HEADER = "--header": "pair the first lines, whatever they hold",
}

pub const JOIN: Utility = utility!(
    join,
    "Usage: join [OPTION]... FILE1 FILE2
Join the lines of two sorted files on a common field.",
    join,
    sorted
);

type Compare<'a> = &'a dyn Fn(&[u8], &[u8]) -> Ordering;
/// Finds the key of a line.
type Locate<'a> = &'a dyn Fn(&[u8]) -> Range<usize>;

/// One of two inputs that should be sorted.
struct Side {
    reader: Reader,
    line: Option<Vec<u8>>,
    /// The part of `line` that it is sorted by.
    key: Range<usize>,
    previous: Vec<u8>,
    number: u64,
    disordered: bool,
    end: u8,
    /// `None` checks the order only once a line has found no partner.
    checks_order: Option<bool>,
}

impl Side {
    async fn open(cx: &Context, args: &Arguments, index: usize) -> Outcome<Self> {
        let mut reader = cx.input(&args.operands[index]).await?;
        let line = reader
            .next_line(line_end(args, sorted::ZERO_TERMINATED))
            .await?
            .map(<[u8]>::to_vec);
        let checks_order = args
            .last_of(&[sorted::CHECK_ORDER, sorted::NOCHECK_ORDER])
            .map(|option| option == sorted::CHECK_ORDER);
        Ok(Self {
            reader,
            key: 0..line.as_ref().map_or(0, Vec::len),
            line,
            previous: Vec::new(),
            number: 1,
            disordered: false,
            end: line_end(args, sorted::ZERO_TERMINATED),
            checks_order,
        })
    }

    fn key(&self) -> Option<&[u8]> {
        Some(&self.line.as_ref()?[self.key.clone()])
    }

    /// Returns whether the next line is the first to be out of order.
    async fn advance(
        &mut self,
        unpaired: bool,
        locate: Locate<'_>,
        compare: Compare<'_>,
    ) -> Outcome<bool> {
        let previous_key = std::mem::take(&mut self.key);
        let mut room = std::mem::replace(&mut self.previous, self.line.take().unwrap_or_default());
        if let Some(next) = self.reader.next_line(self.end).await? {
            room.clear();
            append(&mut room, next);
            self.key = locate(next);
            self.line = Some(room);
        }
        let checks = !self.disordered && self.checks_order.unwrap_or(unpaired);
        let is_before = |key| compare(&self.previous[previous_key], key).is_gt();
        let is_news = checks && self.key().is_some_and(is_before);
        (self.number, self.disordered) = (self.number + 1, self.disordered || is_news);
        Ok(is_news)
    }
}

fn report_disorder(cx: &mut Context, args: &Arguments, message: String) -> Outcome {
    cx.warn(message);
    if args.has(sorted::CHECK_ORDER) {
        Err(Failure::Status(1))
    } else {
        Ok(())
    }
}

/// Which side comes first, until both have ended.
fn next_order(sides: &[Side; 2], compare: Compare) -> Option<Ordering> {
    match (sides[0].key(), sides[1].key()) {
        (None, None) => None,
        (Some(left), Some(right)) => Some(compare(left, right)),
        (left, right) => Some(left.is_none().cmp(&right.is_none())),
    }
}

fn conclude(sides: &[Side; 2]) -> Outcome {
    if sides.iter().any(|side| side.disordered) {
        fail!("input is not in sorted order")
    } else {
        Ok(())
    }
}

async fn comm(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 2, 2)?;
    let mut sides = [
        Side::open(cx, args, 0).await?,
        Side::open(cx, args, 1).await?,
    ];
    let (shown, gap) = (
        [comm::HIDE_FIRST, comm::HIDE_SECOND, comm::HIDE_COMMON].map(|option| !args.has(option)),
        args.value(comm::OUTPUT_DELIMITER).unwrap_or(b"\t"),
    );
    let mut totals = [0u64; 3];
    while let Some(order) = next_order(&sides, &compare) {
        let column = if order.is_eq() {
            2
        } else {
            usize::from(order.is_gt())
        };
        totals[column] += 1;
        if let Some(line) = sides[column % 2].line.as_ref().filter(|_| shown[column]) {
            shown[..column]
                .iter()
                .filter(|&&shown| shown)
                .for_each(|_| cx.out.put(gap));
            cx.out.record(line, sides[0].end);
        }
        for index in (0..2).filter(|&index| column == index || column == 2) {
            if sides[index]
                .advance(totals[0] + totals[1] > 0, &|line| 0..line.len(), &compare)
                .await?
            {
                report_disorder(
                    cx,
                    args,
                    format!("file {} is not in sorted order", index + 1),
                )?;
            }
        }
        cx.out.spill().await?;
    }
    if args.has(comm::TOTAL) {
        totals
            .iter()
            .for_each(|total| write!(cx.out, "{total}{}", show(gap)));
        cx.out
            .record(b"total", line_end(args, sorted::ZERO_TERMINATED));
    }
    conclude(&sides)
}

/// With `-z`, a line may hold newlines.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

struct Joiner<'a> {
    args: &'a Arguments,
    separator: Option<u8>,
    end: u8,
    ignores_case: bool,
    filler: &'a [u8],
    keys: [usize; 2],
    /// Pairs of file and field. `None` is the key.
    format: Vec<Option<(usize, usize)>>,
}

impl<'a> Joiner<'a> {
    fn new(args: &'a Arguments, sides: &[Side; 2]) -> Outcome<Self> {
        let field = |text: &[u8]| {
            parse::<usize>(text)
                .and_then(|number| number.checked_sub(1))
                .ok_or_else(|| format!("invalid field number: {}", quote_value(text)))
        };
        let key = |option| {
            args.value(option)
                .or(args.value(join::FIELD))
                .map_or(Ok(0), field)
        };
        let separator = match args.value(join::SEPARATOR) {
            None => None,
            Some([]) => Some(b'\n'),
            Some(b"\\0") => Some(0),
            Some(&[byte]) => Some(byte),
            Some(other) => fail!("multi-character tab {}", quote_value(other)),
        };
        let (end, ignores_case, filler) = (
            line_end(args, sorted::ZERO_TERMINATED),
            args.has(join::IGNORE_CASE),
            args.value(join::FILLER).unwrap_or_default(),
        );
        let mut joiner = Self {
            args,
            separator,
            end,
            ignores_case,
            filler,
            keys: [key(join::FIRST_FIELD)?, key(join::SECOND_FIELD)?],
            format: Vec::new(),
        };
        for item in args
            .values(join::FORMAT)
            .flat_map(|list| list.split(|byte| b", ".contains(byte)))
        {
            match item {
                b"auto" if args.values(join::FORMAT).any(|list| list != b"auto") => {}
                b"auto" => {
                    joiner.format = vec![None];
                    for (file, (side, key)) in sides.iter().zip(joiner.keys).enumerate() {
                        let others = (0..joiner.fields(side.line.as_deref()).count())
                            .filter(|&field| field != key);
                        joiner
                            .format
                            .extend(others.map(|field| Some((file, field))));
                    }
                }
                b"0" => joiner.format.push(None),
                [file @ (b'1' | b'2'), b'.', number @ ..] => joiner
                    .format
                    .push(Some(((file - b'1').into(), field(number)?))),
                _ => fail!("invalid field specifier: {}", quote_value(item)),
            }
        }
        Ok(joiner)
    }

    fn fields<'l>(&self, line: Option<&'l [u8]>) -> impl Iterator<Item = &'l [u8]> {
        let (mut rest, separator) = (line.filter(|line| !line.is_empty()), self.separator);
        std::iter::from_fn(move || {
            let mut text = rest?;
            let end = match separator {
                Some(separator) => find_near(separator, text),
                None => {
                    // Blanks at the end of a line leave an empty field, unless they are all that it has.
                    let is_first = Some(text.len()) == line.map(<[u8]>::len);
                    text = &text[text
                        .iter()
                        .position(|&byte| !is_blank(byte))
                        .or((!is_first).then_some(text.len()))?..];
                    text.iter().position(|&byte| is_blank(byte))
                }
            };
            rest = end.map(|end| &text[end + 1..]);
            Some(&text[..end.unwrap_or(text.len())])
        })
    }

    fn key<'l>(&self, file: usize, line: &'l [u8]) -> &'l [u8] {
        self.fields(Some(line))
            .nth(self.keys[file])
            .unwrap_or_default()
    }

    fn locate(&self, file: usize, line: &[u8]) -> Range<usize> {
        let key = self.key(file, line);
        let start = key.first().and_then(|first| line.element_offset(first));
        start.map_or(0..0, |start| start..start + key.len())
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if self.ignores_case {
            a.iter()
                .map(u8::to_ascii_uppercase)
                .cmp(b.iter().map(u8::to_ascii_uppercase))
        } else {
            compare(a, b)
        }
    }

    fn print(&self, pair: [Option<&[u8]>; 2], out: &mut Writer) {
        let keyed = usize::from(pair[0].is_none());
        let key = self.key(keyed, pair[keyed].unwrap_or_default());
        let mut put = |field: &[u8]| {
            out.record(
                if field.is_empty() { self.filler } else { field },
                self.separator.unwrap_or(b' '),
            )
        };
        if self.format.is_empty() {
            put(key);
            for (line, key) in pair.into_iter().zip(self.keys) {
                if let (Some(separator), Some(line), 0, []) =
                    (self.separator, line, key, self.filler)
                {
                    // All after the key goes out as it stands.
                    if let Some(end) = find_near(separator, line) {
                        put(&line[end + 1..]);
                    }
                    continue;
                }
                self.fields(line)
                    .enumerate()
                    .filter(|field| field.0 != key)
                    .for_each(|field| put(field.1));
            }
        }
        for item in &self.format {
            put(item.map_or(key, |(file, field)| {
                self.fields(pair[file]).nth(field).unwrap_or_default()
            }));
        }
        out.pop();
        out.push(self.end);
    }

    async fn advance(
        &self,
        cx: &mut Context,
        file: usize,
        side: &mut Side,
        unpaired: bool,
    ) -> Outcome {
        let disordered = side
            .advance(unpaired, &|line| self.locate(file, line), &|a, b| {
                self.compare(a, b)
            })
            .await?;
        if disordered {
            let (name, next) = (
                show(&self.args.operands[file]),
                show(side.line.as_deref().unwrap_or_default()),
            );
            report_disorder(
                cx,
                self.args,
                format!("{name}:{}: is not sorted: {next}", side.number),
            )?;
        }
        Ok(())
    }
}

/// The lines of one file that have the same key, each with its delimiter.
#[derive(Default)]
struct Group(Vec<u8>);

impl Group {
    fn add(&mut self, line: &[u8], end: u8) {
        append(&mut self.0, line);
        self.0.push(end);
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

async fn join(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 2, 2)?;
    let mut sides = [
        Side::open(cx, args, 0).await?,
        Side::open(cx, args, 1).await?,
    ];
    let joiner = Joiner::new(args, &sides)?;
    let mut shows_unpaired = [false; 2];
    for file in args
        .values(join::ALSO_UNPAIRED)
        .chain(args.values(join::ONLY_UNPAIRED))
    {
        let [digit @ (b'1' | b'2')] = file else {
            fail!("invalid field number: {}", quote_value(file))
        };
        shows_unpaired[usize::from(digit - b'1')] = true;
    }
    if args.has(join::HEADER) && sides.iter().any(|side| side.line.is_some()) {
        joiner.print(
            sides.each_ref().map(|side| side.line.as_deref()),
            &mut cx.out,
        );
        for side in &mut sides {
            side.advance(false, &|_| 0..0, &|_, _| Ordering::Less)
                .await?;
        }
    }
    for (file, side) in sides.iter_mut().enumerate() {
        side.key = joiner.locate(file, side.line.as_deref().unwrap_or_default());
    }
    let (mut unpaired, mut key, mut groups, shows_pairs) = (
        false,
        Vec::new(),
        [Group::default(), Group::default()],
        !args.has(join::ONLY_UNPAIRED),
    );
    while let Some(order) = next_order(&sides, &|a, b| joiner.compare(a, b)) {
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
        if order.is_ne() {
            let file = usize::from(order.is_gt());
            if shows_unpaired[file] {
                joiner.print(
                    [0, 1].map(|index| sides[file].line.as_deref().filter(|_| index == file)),
                    &mut cx.out,
                );
            }
            joiner.advance(cx, file, &mut sides[file], unpaired).await?;
            unpaired |= sides[1 - file].line.is_some();
            continue;
        }
        key.clear();
        append(&mut key, sides[0].key().unwrap_or_default());
        groups.iter_mut().for_each(Group::clear);
        for (file, side) in sides.iter_mut().enumerate() {
            while side
                .key()
                .is_some_and(|own| joiner.compare(own, &key).is_eq())
            {
                joiner.advance(cx, file, side, unpaired).await?;
                groups[file].add(&side.previous, joiner.end);
            }
        }
        for left in lines(&groups[0].0, joiner.end).filter(|_| shows_pairs) {
            lines(&groups[1].0, joiner.end)
                .for_each(|right| joiner.print([Some(left), Some(right)], &mut cx.out));
            cx.out.spill().await?;
        }
    }
    conclude(&sides)
}
