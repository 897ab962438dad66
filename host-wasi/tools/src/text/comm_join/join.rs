//! `join`.

use super::{Side, conclude, next_order, report_disorder, sorted};
use crate::support::prelude::*;
use std::cmp::Ordering;
use std::ops::Range;
use tellin_text::bytes::{LANES, compare, equal, find_near, load};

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

/// With `-z`, a line may hold newlines.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

fn compare_folded(a: &[u8], b: &[u8]) -> Ordering {
    let upper = u8::to_ascii_uppercase;
    a.iter().map(upper).cmp(b.iter().map(upper))
}

#[inline(always)]
fn find_blank(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    while at < text.len() {
        let lanes = load(&text[at..]);
        let blanks = (equal(lanes, b' ') | equal(lanes, b'\t') | equal(lanes, b'\n')).to_bitmask();
        if blanks != 0 {
            return Some(at + blanks.trailing_zeros() as usize);
        }
        at += LANES;
    }
    None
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
        if args
            .values(join::SEPARATOR)
            .any(|tab| Some(tab) != args.value(join::SEPARATOR))
        {
            fail!("incompatible tabs");
        }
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
                        let others =
                            (0..joiner.fields(side.line()).count()).filter(|&field| field != key);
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
                    find_blank(text)
                }
            };
            rest = end.map(|end| &text[end + 1..]);
            Some(&text[..end.unwrap_or(text.len())])
        })
    }

    /// Where the key of a line is.
    #[inline(always)]
    fn locate(&self, file: usize, line: &[u8]) -> Range<usize> {
        let end = match (self.keys[file], self.separator, line) {
            (0, Some(separator), _) => find_near(separator, line),
            (0, None, [first, ..]) if !is_blank(*first) => find_blank(line),
            (field, ..) => return self.locate_field(field, line),
        };
        0..end.unwrap_or(line.len())
    }

    #[inline(always)]
    fn is_one_field(&self, line: &[u8]) -> bool {
        self.separator.is_none() && find_blank(line).is_none()
    }

    fn locate_field(&self, field: usize, line: &[u8]) -> Range<usize> {
        let key = self.fields(Some(line)).nth(field).unwrap_or_default();
        let start = key.first().and_then(|first| line.element_offset(first));
        start.map_or(0..0, |start| start..start + key.len())
    }

    #[inline(always)]
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if self.ignores_case {
            compare_folded(a, b)
        } else {
            compare(a, b)
        }
    }

    /// `key` is that of the first line in `pair`.
    fn print(&self, key: &[u8], pair: [Option<&[u8]>; 2], out: &mut Writer) {
        let mut put = |field: &[u8]| {
            out.record(
                if field.is_empty() { self.filler } else { field },
                self.separator.unwrap_or(b' '),
            )
        };
        if self.format.is_empty() {
            put(key);
            for (line, key_field) in pair.into_iter().zip(self.keys) {
                let is_all_key = |line: &[u8]| key_field == 0 && self.is_one_field(line);
                let Some(line) = line.filter(|line| !is_all_key(line)) else {
                    continue;
                };
                if let (Some(separator), 0, []) = (self.separator, key_field, self.filler) {
                    // All after the key goes out as it stands.
                    if let Some(end) = find_near(separator, line) {
                        put(&line[end + 1..]);
                    }
                    continue;
                }
                self.fields(Some(line))
                    .enumerate()
                    .filter(|field| field.0 != key_field)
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

    #[inline(always)]
    fn advance(&self, cx: &mut Context, file: usize, side: &mut Side, unpaired: bool) -> Outcome {
        if side.advance(
            unpaired,
            |line| self.locate(file, line),
            |a, b| self.compare(a, b),
        ) {
            self.report_disorder(cx, file, side)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn report_disorder(&self, cx: &mut Context, file: usize, side: &Side) -> Outcome {
        let (name, line) = (
            show(&self.args.operands[file]),
            show(side.line().unwrap_or_default()),
        );
        report_disorder(
            cx,
            self.args,
            format!("{name}:{}: is not sorted: {line}", side.number),
        )
    }

    /// Finds the key of a line that was read without regard to it.
    fn find_key(&self, file: usize, side: &mut Side) {
        let key = self.locate(file, side.line().unwrap_or_default());
        side.key = side.line.start + key.start..side.line.start + key.end;
    }
}

#[inline(always)]
fn take_line<'a>(text: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let (line, rest) = text.split_at(find_near(end, text)?);
    *text = &rest[1..];
    Some(line)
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
    if args.has(join::HEADER) && sides.iter().any(|side| !side.has_ended) {
        let keyed = usize::from(sides[0].has_ended);
        joiner.find_key(keyed, &mut sides[keyed]);
        joiner.print(
            sides[keyed].key().unwrap_or_default(),
            sides.each_ref().map(Side::line),
            &mut cx.out,
        );
        for side in &mut sides {
            side.skip_line().await?;
        }
    }
    for (file, side) in sides.iter_mut().enumerate() {
        joiner.find_key(file, side);
    }
    let (mut unpaired, shows_pairs) = (false, !args.has(join::ONLY_UNPAIRED));
    while let Some(order) = next_order(&sides, |a, b| joiner.compare(a, b)) {
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
        if order.is_ne() {
            let file = usize::from(order.is_gt());
            let side = &mut sides[file];
            if shows_unpaired[file] {
                let pair = [0, 1].map(|index| side.line().filter(|_| index == file));
                joiner.print(side.key().unwrap_or_default(), pair, &mut cx.out);
            }
            if side.is_drained() {
                side.refill().await?;
            }
            joiner.advance(cx, file, side, unpaired)?;
            unpaired |= !sides[1 - file].has_ended;
            continue;
        }
        // Each side goes past its lines that have this key, and holds them.
        let lines_before = sides[0].number + sides[1].number;
        let left_key =
            sides[0].key.start - sides[0].line.start..sides[0].key.end - sides[0].line.start;
        for (file, side) in sides.iter_mut().enumerate() {
            let start = side.line.start;
            let first_key = side.key.start - start..side.key.end - start;
            side.held = Some(start);
            loop {
                if side.is_drained() {
                    side.refill().await?;
                }
                joiner.advance(cx, file, side, unpaired)?;
                let differs = |key| {
                    joiner
                        .compare(key, &side.held_lines()[first_key.clone()])
                        .is_ne()
                };
                if side.key().is_none_or(differs) {
                    break;
                }
            }
        }
        let mut lefts = if shows_pairs {
            sides[0].held_lines()
        } else {
            b""
        };
        // A lone pair needs no search for its lines or its key.
        let is_lone_pair = sides[0].number + sides[1].number == lines_before + 2
            && !sides[0].has_ended
            && !sides[1].has_ended;
        if is_lone_pair && let ([left @ .., _], [right @ .., _]) = (lefts, sides[1].held_lines()) {
            joiner.print(&left[left_key], [Some(left), Some(right)], &mut cx.out);
            lefts = b"";
        }
        while let Some(left) = take_line(&mut lefts, joiner.end) {
            let (key, mut rights) = (&left[joiner.locate(0, left)], sides[1].held_lines());
            while let Some(right) = take_line(&mut rights, joiner.end) {
                joiner.print(key, [Some(left), Some(right)], &mut cx.out);
            }
            if cx.out.is_full() {
                cx.out.flush().await?;
            }
        }
        sides.iter_mut().for_each(|side| side.held = None);
    }
    conclude(&sides)
}
