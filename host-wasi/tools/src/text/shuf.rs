use crate::support::numbers::Random;
use crate::support::prelude::*;
use std::collections::BTreeMap;

options! {
    mod opt;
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
    opt
);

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

/// The numbers from 0 on, while they are being shuffled.
enum Deck {
    Whole(Vec<u32>),
    /// Only the places that have been disturbed, so that a few of a huge range cost little.
    Moved(BTreeMap<u64, u64>),
}

impl Deck {
    fn new(count: u64, drawn: u64) -> Self {
        const LARGEST_WHOLE: u64 = 1 << 24;
        if count <= LARGEST_WHOLE.min(drawn.saturating_mul(16)) {
            Self::Whole((0..count as u32).collect())
        } else {
            Self::Moved(BTreeMap::new())
        }
    }

    /// Takes the number at `chosen`, and puts the one at `top` in its place.
    fn draw(&mut self, top: u64, chosen: u64) -> u64 {
        match self {
            Self::Whole(numbers) => {
                numbers.swap(top as usize, chosen as usize);
                numbers[top as usize].into()
            }
            Self::Moved(moved) => {
                let displaced = moved.get(&top).copied().unwrap_or(top);
                let drawn = moved.insert(chosen, displaced).unwrap_or(chosen);
                moved.remove(&top);
                drawn
            }
        }
    }
}

async fn shuf(cx: &mut Context, args: &Arguments) -> Outcome {
    let (end, wanted) = (
        line_end(args, opt::ZERO_TERMINATED),
        count_option(args, opt::HEAD_COUNT, "line count")?.map_or(u64::MAX, |count| count as u64),
    );
    let mut random = match args.value(opt::RANDOM_SOURCE) {
        Some(path) => Chance::Given {
            reader: cx.input(path).await?,
            value: 0,
            range: 1,
        },
        None => Chance::Seeded(Random::from_host(&*cx.os)),
    };
    if args.has(opt::ECHO) && args.has(opt::INPUT_RANGE) {
        usage!("cannot combine -e and -i options");
    }
    let reads = !args.has_any(&[opt::ECHO, opt::INPUT_RANGE]);
    expect_operands(
        args,
        0,
        if args.has(opt::ECHO) {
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
    let (low, count) = match args.value(opt::INPUT_RANGE) {
        Some(text) => {
            range(text).ok_or_else(|| format!("invalid input range: {}", quote_value(text)))?
        }
        None => (0, items.len() as u64),
    };
    if let Some(path) = args.value(opt::OUTPUT) {
        cx.redirect(path)
            .await
            .map_err(|error| format!("{}: {error}", maybe_quote(path)))?;
    }
    let repeats = args.has(opt::REPEAT);
    if repeats && count == 0 && wanted > 0 {
        fail!("no lines to repeat");
    }
    let rounds = if repeats { wanted } else { wanted.min(count) };
    let mut deck = Deck::new(if repeats { 0 } else { count }, rounds);
    for done in 0..rounds {
        let least = if repeats { 0 } else { done };
        let mut chosen = least
            + match &mut random {
                Chance::Seeded(random) => random.below(count - least),
                given => given.below(count - least).await?,
            };
        if !repeats {
            chosen = deck.draw(done, chosen);
        }
        match items.get(chosen as usize) {
            Some(item) => cx.out.put(item),
            None => push_number(&mut cx.out, low + chosen, 0),
        }
        cx.out.push(end);
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
    }
    Ok(())
}
