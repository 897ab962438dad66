//! Utilities that turn their input round or shuffle it.

use crate::support::numbers::Random;
use crate::support::prelude::*;
use crate::support::unicode::characters;
use std::collections::BTreeMap;
use std::ops::Range;
use tellin_text::regex::{Captures, Flavor, Regex, RegexOptions};

options! {
    mod tac;
    BEFORE = "-b, --before": "the separator starts a line",
    SEPARATOR = "-s, --separator=STRING": "use STRING, not a newline",
    REGEX = "-r, --regex": "STRING is a regular expression",
}

pub const TAC: Utility = utility!(
    tac,
    "Usage: tac [OPTION]... [FILE]...
Print each file with its last line first.",
    tac
);

pub const REV: Utility = utility!(
    rev,
    "Usage: rev [FILE]...
Reverse the characters of each line."
);

options! {
    mod shuf;
    ECHO = "-e, --echo": "take the operands as the lines",
    INPUT_RANGE = "-i, --input-range=LO-HI": "take these numbers as the lines",
    HEAD_COUNT = "-n, --head-count=COUNT": "print at most COUNT lines",
    OUTPUT = "-o, --output=FILE": "write to FILE",
    REPEAT = "-r, --repeat": "lines may come more than once",
    RANDOM_SOURCE = "--random-source=FILE": "take the random bytes from FILE",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
}

pub const SHUF: Utility = utility!(
    shuf,
    "Usage: shuf [OPTION]... [FILE]
Print lines in a random order.",
    shuf
);

pub const TSORT: Utility = utility!(
    tsort,
    "Usage: tsort [FILE]
Order words so that the first of each pair comes before the second."
);

/// The match that starts last. It looks at ever longer ends of the text, so as not to read it all for each line.
fn last_match(regex: &Regex, text: &[u8]) -> Option<Range<usize>> {
    let (mut captures, mut window) = (Captures::default(), 64);
    loop {
        let (mut from, mut last) = (text.len().saturating_sub(window), None);
        while from < text.len()
            && regex.captures_at(text, from, &mut captures)
            && captures.whole().start < text.len()
        {
            (from, last) = (captures.whole().start + 1, Some(captures.whole()));
        }
        if last.is_some() || window >= text.len() {
            return last;
        }
        window *= 2;
    }
}

async fn tac(cx: &mut Context, args: &Arguments) -> Outcome {
    let separator =
        args.value(tac::SEPARATOR).map_or(
            &b"\n"[..],
            |text| if text.is_empty() { b"\0" } else { text },
        );
    let options = RegexOptions {
        utf8: cx.utf8,
        ..RegexOptions::new(Flavor::Emacs)
    };
    let regex = args
        .has(tac::REGEX)
        .then(|| Regex::new(separator, options))
        .transpose()
        .map_err(|error| error.to_string())?;
    let (finder, is_before) = (
        memchr::memmem::FinderRev::new(separator),
        args.has(tac::BEFORE),
    );
    for path in inputs(&args.operands) {
        let opened = cx
            .open(path)
            .await
            .map_err(|error| format!("failed to open {} for reading: {error}", quote(path)));
        let Some(mut reader) = cx.check(opened) else {
            continue;
        };
        let text = reader.read_all().await?;
        let mut end = text.len();
        let find_before = |limit: usize| match &regex {
            Some(regex) => last_match(regex, &text[..limit]),
            None => finder
                .rfind(&text[..limit])
                .map(|at| at..at + separator.len()),
        };
        let separators = std::iter::successors(find_before(end), |later| find_before(later.start));
        for start in separators
            .map(|found| if is_before { found.start } else { found.end })
            .chain([0])
        {
            regex.iter().try_for_each(Regex::check)?;
            cx.out.put(&text[start..end]);
            end = start;
            cx.out.spill().await?;
        }
    }
    Ok(())
}

async fn rev(cx: &mut Context, args: &Arguments) -> Outcome {
    let utf8 = cx.utf8;
    let each = &mut |block: &[u8], out: &mut Writer| {
        for line in block.split_inclusive(|&byte| byte == b'\n') {
            let (text, start) = (line.strip_suffix(b"\n").unwrap_or(line), out.len());
            if !utf8 || text.is_ascii() {
                out.put(text);
            } else {
                characters(text, utf8).for_each(|character| out.extend(character.iter().rev()));
            }
            out[start..].reverse();
            out.put(&line[text.len()..]);
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}

enum Chance {
    Seeded(Random),
    /// The bytes of a file, spent as GNU's shuf spends them. `value` is what is left of them, out of `range` values.
    Given {
        reader: Reader,
        value: u128,
        range: u128,
    },
}

impl Chance {
    async fn below(&mut self, limit: u64) -> Outcome<u64> {
        let (reader, value, range) = match self {
            Self::Seeded(random) => return Ok(random.below(limit)),
            Self::Given {
                reader,
                value,
                range,
            } => (reader, value, range),
        };
        let limit = u128::from(limit);
        loop {
            while *range < limit {
                if reader.fill_to(1).await?.is_empty() {
                    fail!("the random source has ended");
                }
                (*value, *range) = (*value << 8 | u128::from(reader.consume(1)[0]), *range << 8);
            }
            // The values beyond the last whole multiple of the limit would favour small choices.
            let (choice, is_fair) = (*value % limit, *value / limit < *range / limit);
            if is_fair {
                (*value, *range) = (*value / limit, *range / limit);
                return Ok(choice as u64);
            }
            (*value, *range) = (choice, *range % limit);
        }
    }
}

async fn shuf(cx: &mut Context, args: &Arguments) -> Outcome {
    let (end, wanted) = (
        line_end(args, shuf::ZERO_TERMINATED),
        count_option(args, shuf::HEAD_COUNT, "line count")?.map_or(u64::MAX, |count| count as u64),
    );
    let mut random = match args.value(shuf::RANDOM_SOURCE) {
        Some(path) => Chance::Given {
            reader: cx.input(path).await?,
            value: 0,
            range: 1,
        },
        None => Chance::Seeded(Random::from_host(&*cx.os)),
    };
    if args.has(shuf::ECHO) && args.has(shuf::INPUT_RANGE) {
        usage!("cannot combine -e and -i options");
    }
    let reads = !args.has_any(&[shuf::ECHO, shuf::INPUT_RANGE]);
    expect_operands(
        args,
        0,
        if args.has(shuf::ECHO) {
            usize::MAX
        } else {
            reads.into()
        },
    )?;
    let text = if reads {
        cx.contents(inputs(&args.operands)[0]).await?
    } else {
        Vec::new()
    };
    let items: Vec<&[u8]> = if reads {
        lines(&text, end).collect()
    } else {
        args.operands.iter().map(Vec::as_slice).collect()
    };
    let range = |text: &[u8]| {
        let dash = memchr::memchr(b'-', text)?;
        let low = parse::<u64>(&text[..dash])?;
        Some((
            low,
            parse::<u64>(&text[dash + 1..])?
                .checked_add(1)?
                .checked_sub(low)?,
        ))
    };
    let (low, count) = match args.value(shuf::INPUT_RANGE) {
        Some(text) => {
            range(text).ok_or_else(|| format!("invalid input range: {}", quote_value(text)))?
        }
        None => (0, items.len() as u64),
    };
    if let Some(path) = args.value(shuf::OUTPUT) {
        cx.redirect(path)
            .await
            .map_err(|error| format!("{}: {error}", maybe_quote(path)))?;
    }
    let repeats = args.has(shuf::REPEAT);
    if repeats && count == 0 && wanted > 0 {
        fail!("no lines to repeat");
    }
    // A shuffle that stores only the places it has disturbed, so that a few of a huge range cost little.
    let mut moved = BTreeMap::new();
    for done in 0..if repeats { wanted } else { wanted.min(count) } {
        let mut chosen = if repeats {
            random.below(count).await?
        } else {
            done + random.below(count - done).await?
        };
        if !repeats {
            let displaced = moved.get(&done).copied().unwrap_or(done);
            chosen = moved.insert(chosen, displaced).unwrap_or(chosen);
            moved.remove(&done);
        }
        match items.get(chosen as usize) {
            Some(item) => cx.out.put(item),
            None => push_number(&mut cx.out, low + chosen, 0),
        }
        cx.out.push(end);
        cx.out.spill().await?;
    }
    Ok(())
}

async fn tsort(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 1)?;
    let path = inputs(&args.operands)[0];
    let text = cx.contents(path).await?;
    let words: Vec<&[u8]> = text
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
        .collect();
    let (pairs, []) = words.as_chunks() else {
        fail!(
            "{}: input contains an odd number of tokens",
            maybe_quote(path)
        )
    };
    let mut names = words.clone();
    crate::support::order::sort_with(&mut names, &|a, b| a.cmp(b));
    names.dedup();
    let (mut blockers, mut followers) = (vec![0usize; names.len()], vec![Vec::new(); names.len()]);
    for [before, after] in pairs
        .iter()
        .map(|pair| pair.map(|word| names.partition_point(|name| *name < word)))
    {
        if before != after {
            blockers[after] += 1;
            followers[before].push(after);
        }
    }
    let mut order: Vec<usize> = (0..names.len())
        .filter(|&index| blockers[index] == 0)
        .collect();
    for done in 0..names.len() {
        if done == order.len() {
            cx.error(format!("{}: input contains a loop", maybe_quote(path)));
            order.extend(
                blockers
                    .iter()
                    .position(|&count| count > 0)
                    .inspect(|&freed| blockers[freed] = 0),
            );
        }
        let next = order[done];
        cx.out.line(names[next]);
        for &follower in followers[next].iter().rev() {
            order.extend((blockers[follower] == 1).then_some(follower));
            blockers[follower] = blockers[follower].saturating_sub(1);
        }
    }
    Ok(())
}
