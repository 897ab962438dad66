use crate::support::numbers::parse_count;
use crate::support::order::sort_with;
use crate::support::prelude::*;
use std::ops::Range;
use tellin_text::bytes::{Positions, equal, line_spans};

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

/// The fields to print.
struct Fields<'a> {
    ranges: &'a [Range<usize>],
    delimiter: u8,
    /// `None` if it is the delimiter, so that neighbours can be copied as one.
    joiner: Option<&'a [u8]>,
}

impl Fields<'_> {
    /// Returns false, and prints nothing, if the line has no delimiter.
    #[inline(always)]
    fn push(&self, block: &[u8], line: Range<usize>, out: &mut Writer) -> bool {
        let mut ends = Positions::within(block, line.clone(), |lanes| equal(lanes, self.delimiter));
        if ends.peek().is_none() {
            return false;
        }
        // The number of the field that starts there.
        let (mut start, mut number, mut printed) = (line.start, 0, false);
        for range in self.ranges {
            if range.start > number {
                let Some(end) = ends.nth(range.start - number - 1) else {
                    break;
                };
                (start, number) = (end + 1, range.start);
            }
            while number < range.end {
                let count = if self.joiner.is_some() {
                    1
                } else {
                    range.end - number
                };
                let end = ends.nth(count - 1);
                match self.joiner {
                    _ if !std::mem::replace(&mut printed, true) => {}
                    Some(joiner) => out.put(joiner),
                    None => out.push(self.delimiter),
                }
                out.put_part(block, start..end.unwrap_or(line.end));
                let Some(end) = end else { return true };
                (start, number) = (end + 1, number + count);
            }
        }
        true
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
    let chosen = Fields {
        ranges: &ranges,
        delimiter: delimiter[0],
        joiner: Some(joiner).filter(|joiner| *joiner != delimiter),
    };
    if fields && delimiter == [end] {
        // The whole input is then one line.
        for path in inputs(&args.operands) {
            let text = cx.contents(path).await?;
            let line = text.strip_suffix(&delimiter).unwrap_or(&text);
            let wants_first = ranges.first().is_some_and(|range| range.start == 0);
            if !chosen.push(line, 0..line.len(), &mut cx.out) && wants_first {
                cx.out.put(line);
            }
            cx.out.extend((!text.is_empty()).then_some(end));
        }
        return Ok(());
    }
    let cut_fields = &mut |block: &[u8], out: &mut Writer| {
        for line in line_spans(block, end) {
            if chosen.push(block, line.clone(), out) {
                out.push(end);
            } else if !only_delimited {
                out.record(&block[line], end);
            }
        }
    };
    let cut_bytes = &mut |block: &[u8], out: &mut Writer| {
        for line in line_spans(block, end) {
            let present = ranges.iter().take_while(|range| range.start < line.len());
            for (index, range) in present.enumerate() {
                if index > 0 {
                    out.put(joiner);
                }
                out.put_part(
                    block,
                    line.start + range.start..line.start + range.end.min(line.len()),
                );
            }
            out.push(end);
        }
    };
    cx.filter_blocks(
        &args.operands,
        end,
        if fields { cut_fields } else { cut_bytes },
    )
    .await
}
