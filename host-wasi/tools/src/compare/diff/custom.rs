//! `-D`, `--line-format`, `--changed-group-format` and their relatives.

use super::layout::Layout;
use super::options::opt;
use crate::compare::edits::Change;
use crate::support::numbers::split_digits;
use crate::support::prelude::*;
use std::ops::Range;
use tellin_text::printf::Spec;

const MAX_NESTING: usize = 100;

/// The value of each letter that a format may name.
type Numbers<'a> = &'a dyn Fn(u8) -> Option<usize>;

/// Reads what follows a `%` in either kind of format: `%`, `c'C'`, or a number's conversion. Returns the rest.
fn common_directive<'a>(format: &'a [u8], numbers: Numbers, out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (spec, length) = Spec::parse(format, || 0);
    match (format, &format[length..]) {
        (
            [byte @ b'%', rest @ ..] | [b'c', b'\'', byte @ (..b'\\' | b']'..), b'\'', rest @ ..],
            _,
        ) => {
            out.push(*byte);
            Some(rest)
        }
        ([b'c', b'\'', b'\\', rest @ ..], _) => {
            let (digits, rest) = split_digits(rest);
            let rest = rest.strip_prefix(b"'")?;
            out.push(u8::from_str_radix(&show(digits), 8).ok()?);
            Some(rest)
        }
        (_, [conversion @ (b'd' | b'o' | b'x' | b'X'), letter, rest @ ..]) => {
            spec.integer(*conversion, numbers(*letter)? as i64, out);
            Some(rest)
        }
        _ => None,
    }
}

/// Reads `A=B?`.
fn condition<'a>(mut format: &'a [u8], numbers: Numbers) -> Option<(bool, &'a [u8])> {
    let mut operand = |end: &[u8]| {
        let (value, rest) = match split_digits(format) {
            ([], [letter, rest @ ..]) => (numbers(*letter)?, rest),
            (digits, rest) => (parse(digits)?, rest),
        };
        format = rest.strip_prefix(end)?;
        Some(value)
    };
    Some((operand(b"=")? == operand(b"?")?, format))
}

struct Merger<'a, 'b> {
    layout: &'a mut Layout<'b>,
    args: &'a Arguments,
}

impl Merger<'_, '_> {
    fn lines(&mut self, option: Opt, side: usize, range: Range<usize>) {
        let format = self
            .args
            .value(option)
            .or(self.args.value(opt::LINE_FORMAT))
            .unwrap_or(b"%l\n");
        let Layout {
            style, lines, out, ..
        } = self.layout;
        for (number, line) in range.map(|index| (index + 1, lines[side][index])) {
            let mut rest = format;
            while let Some(&byte) = rest.split_off_first() {
                match (byte, rest) {
                    (b'%', [letter @ (b'l' | b'L'), tail @ ..]) => {
                        style.push_text(
                            line.strip_suffix(b"\n")
                                .filter(|_| *letter == b'l')
                                .unwrap_or(line),
                            out,
                        );
                        rest = tail;
                    }
                    (b'%', _)
                        if let Some(tail) = common_directive(
                            rest,
                            &|letter| (letter == b'n').then_some(number),
                            out,
                        ) =>
                    {
                        rest = tail
                    }
                    _ => out.push(byte),
                }
            }
        }
    }

    /// Prints `format` up to the byte `end`, and returns what follows that.
    fn group<'f>(
        &mut self,
        mut format: &'f [u8],
        end: Option<u8>,
        change: &Change,
        depth: usize,
    ) -> &'f [u8] {
        let numbers = |letter: u8| {
            let range = &change[usize::from(letter.is_ascii_uppercase())];
            let values = [
                range.start,
                range.start + 1,
                range.end,
                range.end + 1,
                range.len(),
            ];
            Some(values[memchr::memchr(letter.to_ascii_lowercase(), b"eflmn")?])
        };
        while let Some(&byte) = format.split_off_first().filter(|&&byte| Some(byte) != end) {
            match (byte, format) {
                (b'%', [mark @ (b'<' | b'>' | b'='), rest @ ..]) => {
                    let (option, side) = match mark {
                        b'<' => (opt::OLD_LINE_FORMAT, 0),
                        b'>' => (opt::NEW_LINE_FORMAT, 1),
                        _ => (opt::UNCHANGED_LINE_FORMAT, 0),
                    };
                    self.lines(option, side, change[side].clone());
                    format = rest;
                }
                (b'%', [b'(', rest @ ..])
                    if let Some((holds, rest)) =
                        condition(rest, &numbers).filter(|_| depth < MAX_NESTING) =>
                {
                    format = rest;
                    for (end, is_wanted) in [(b':', holds), (b')', !holds)] {
                        let start = self.layout.out.len();
                        format = self.group(format, Some(end), change, depth + 1);
                        self.layout
                            .out
                            .truncate(if is_wanted { usize::MAX } else { start });
                    }
                }
                (b'%', _)
                    if let Some(rest) = common_directive(format, &numbers, self.layout.out) =>
                {
                    format = rest
                }
                _ => self.layout.out.push(byte),
            }
        }
        format
    }
}

/// For groups that are unchanged, only old, only new, and changed.
fn group_formats(args: &Arguments) -> [Vec<u8>; 4] {
    if let Some(name) = args.value(opt::IFDEF) {
        let name = show(name).replace('%', "%%");
        let removal = format!("#ifndef {name}\n%<#endif /* ! {name} */\n");
        let addition = format!("#ifdef {name}\n%>#endif /* {name} */\n");
        let change = format!("#ifndef {name}\n%<#else /* {name} */\n%>#endif /* {name} */\n");
        return ["%=".into(), removal.into(), addition.into(), change.into()];
    }
    let changed = args.value(opt::CHANGED_GROUP_FORMAT);
    let old = args
        .value(opt::OLD_GROUP_FORMAT)
        .or(changed)
        .unwrap_or(b"%<");
    let new = args
        .value(opt::NEW_GROUP_FORMAT)
        .or(changed)
        .unwrap_or(b"%>");
    let unchanged = args.value(opt::UNCHANGED_GROUP_FORMAT).unwrap_or(b"%=");
    [
        unchanged.into(),
        old.into(),
        new.into(),
        changed.map_or([old, new].concat(), Vec::from),
    ]
}

pub async fn merge(layout: &mut Layout<'_>, args: &Arguments, changes: &[Change]) -> Outcome {
    let (formats, ends) = (
        group_formats(args),
        layout.lines.map(|lines| lines.len()..lines.len()),
    );
    let (mut merger, mut at) = (Merger { layout, args }, [0, 0]);
    for change in changes.iter().cloned().chain([ends]) {
        let kind = usize::from(!change[0].is_empty()) + 2 * usize::from(!change[1].is_empty());
        for (format, group) in [
            (&formats[0], [0, 1].map(|side| at[side]..change[side].start)),
            (&formats[kind], change.clone()),
        ] {
            if group.iter().any(|range| !range.is_empty()) {
                merger.group(format, None, &group, 0);
            }
        }
        at = change.map(|range| range.end);
        merger.layout.out.spill().await?;
    }
    Ok(())
}
