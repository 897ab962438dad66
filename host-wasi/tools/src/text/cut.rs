use crate::support::numbers::parse_count;
use crate::support::order::sort_with;
use crate::support::prelude::*;
use std::ops::Range;
use tellin_text::stream::find_near;

options! {
    mod opt;
    BYTES = "-b, --bytes=LIST": "select these bytes; LIST is such as 1,3-5,8-",
    CHARACTERS = "-c, --characters=LIST": "the same",
    FIELDS = "-f, --fields=LIST": "select these fields",
    DELIMITER = "-d, --delimiter=DELIM": "fields end at DELIM, not at a tab",
    ONLY_DELIMITED = "-s, --only-delimited": "skip lines that have no delimiter",
    COMPLEMENT = "--complement": "select all the rest",
    OUTPUT_DELIMITER = "--output-delimiter=STRING": "put STRING between the parts",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
    @no_effect
    "-n": "it has none in the original",
}

pub const CUT: Utility = utility!(
    cut,
    "Usage: cut OPTION... [FILE]...
Print parts of each line.",
    opt
);

/// Reads a list such as `1,3-5,8-` into ranges that count from 0, in order and without overlap.
pub fn parse_list(list: &[u8], fields: bool) -> Outcome<Vec<Range<usize>>> {
    let (one, many) = if fields {
        ("field value", "fields")
    } else {
        ("byte/character position", "byte/character positions")
    };
    let mut ranges = Vec::new();
    for item in list.split(|byte| b", ".contains(byte)) {
        let number = |text: &[u8], default| match parse_count(text) {
            _ if text.is_empty() && item.len() > 1 => Ok(default),
            Some(number @ 1..) => Ok(usize::try_from(number).unwrap_or(usize::MAX)),
            None if !text.is_empty() => usage!("invalid {one} {}", quote_value(text)),
            _ if item == b"-" => usage!("invalid range with no endpoint: -"),
            _ => usage!("{many} are numbered from 1"),
        };
        let (first, last) = memchr::memchr(b'-', item)
            .map_or((item, item), |dash| (&item[..dash], &item[dash + 1..]));
        match number(first, 1)? - 1..number(last, usize::MAX)? {
            range if range.is_empty() => usage!("invalid decreasing range"),
            range => ranges.push(range),
        }
    }
    sort_with(&mut ranges, &|a, b| a.start.cmp(&b.start));
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps {
            kept.end.max(next.end)
        } else {
            kept.end
        };
        overlaps
    });
    Ok(ranges)
}

fn complement(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([usize::MAX]);
    starts
        .zip(ends)
        .map(|(start, end)| start..end)
        .filter(|range| !range.is_empty())
        .collect()
}

#[inline]
fn push_fields(
    line: &[u8],
    ranges: &[Range<usize>],
    delimiter: u8,
    joiner: &[u8],
    out: &mut Writer,
) {
    let (mut at, mut number, mut printed) = (0, 0, false);
    for range in ranges {
        while number < range.end {
            let Some(rest) = line.get(at..) else { return };
            let length = find_near(delimiter, rest).unwrap_or(rest.len());
            if number >= range.start {
                if std::mem::replace(&mut printed, true) {
                    out.put(joiner);
                }
                out.put(&rest[..length]);
            }
            (at, number) = (at + length + 1, number + 1);
        }
    }
}

async fn cut(cx: &mut Context, args: &Arguments) -> Outcome {
    let lists: Vec<_> = args
        .flags
        .iter()
        .filter(|flag| [opt::BYTES, opt::CHARACTERS, opt::FIELDS].contains(&flag.name))
        .collect();
    let (list, fields) = match lists[..] {
        [] => usage!("you must specify a list of bytes, characters, or fields"),
        [flag] => (&flag.value, flag.name == opt::FIELDS),
        _ => usage!("only one list may be specified"),
    };
    let delimiter = match args.value(opt::DELIMITER).unwrap_or(b"\t") {
        _ if !fields && args.has(opt::DELIMITER) => {
            usage!("an input delimiter may be specified only when operating on fields")
        }
        _ if !fields && args.has(opt::ONLY_DELIMITED) => {
            usage!("suppressing non-delimited lines makes sense only when operating on fields")
        }
        [] => [0],
        [byte] => [*byte],
        _ => usage!("the delimiter must be a single character"),
    };
    let ranges = parse_list(list, fields)?;
    let ranges = if args.has(opt::COMPLEMENT) {
        complement(&ranges)
    } else {
        ranges
    };
    let joiner = args
        .value(opt::OUTPUT_DELIMITER)
        .unwrap_or(if fields { &delimiter } else { b"" });
    let (end, only_delimited) = (
        line_end(args, opt::ZERO_TERMINATED),
        args.has(opt::ONLY_DELIMITED),
    );
    if fields && delimiter == [end] {
        // The whole input is then one line.
        for path in inputs(&args.operands) {
            let text = cx.contents(path).await?;
            push_fields(
                text.strip_suffix(&delimiter).unwrap_or(&text),
                &ranges,
                end,
                joiner,
                &mut cx.out,
            );
            cx.out.extend((!text.is_empty()).then_some(end));
        }
        return Ok(());
    }
    let each = &mut |line: &[u8], out: &mut Writer| {
        if !fields {
            for (index, range) in ranges
                .iter()
                .take_while(|range| range.start < line.len())
                .enumerate()
            {
                out.put(if index > 0 { joiner } else { b"" });
                out.put(&line[range.start..range.end.min(line.len())]);
            }
        } else if find_near(delimiter[0], line).is_some() {
            push_fields(line, &ranges, delimiter[0], joiner, out);
        } else if only_delimited {
            return;
        } else {
            out.put(line);
        }
        out.push(end);
    };
    cx.filter_lines(&args.operands, end, each).await
}
