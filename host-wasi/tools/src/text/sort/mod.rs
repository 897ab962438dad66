mod key;
mod refine;

use crate::support::prelude::*;
use key::{Key, Rules, compare_lines};
use refine::{BATCH, Line, warm};
use tellin_text::bytes::same;

options! {
    mod opt;
    IGNORE_LEADING_BLANKS = "-b, --ignore-leading-blanks": "skip blanks at the start of a key",
    DICTIONARY_ORDER = "-d, --dictionary-order": "look only at blanks, letters and digits",
    IGNORE_CASE = "-f, --ignore-case": "fold lower case to upper",
    GENERAL_NUMERIC_SORT = "-g, --general-numeric-sort": "compare floating-point numbers",
    HUMAN_NUMERIC_SORT = "-h, --human-numeric-sort": "compare sizes such as 2K and 1G",
    IGNORE_NONPRINTING = "-i, --ignore-nonprinting": "look only at printable characters",
    MONTH_SORT = "-M, --month-sort": "compare names of months",
    NUMERIC_SORT = "-n, --numeric-sort": "compare decimal numbers",
    RANDOM_SORT = "-R, --random-sort": "shuffle, keeping equal keys together",
    REVERSE = "-r, --reverse": "reverse the order",
    VERSION_SORT = "-V, --version-sort": "compare version numbers",
    SORT = "--sort=WORD": "general-numeric, human-numeric, month, numeric, random or version",
    CHECK = "-c, --check[=quiet]": "check that the input is sorted",
    CHECK_QUIETLY = "-C": "likewise, silently",
    KEY = "-k, --key=F[.C][OPTS][,F[.C][OPTS]]": "sort by part of the line",
    MERGE = "-m, --merge": "merge sorted files",
    OUTPUT = "-o, --output=FILE": "write to FILE, which may be an input",
    STABLE = "-s, --stable": "keep the order of lines with equal keys",
    FIELD_SEPARATOR = "-t, --field-separator=SEP": "fields end at SEP, not at blanks",
    UNIQUE = "-u, --unique": "keep the first of lines with equal keys",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
    FILES0_FROM = "--files0-from=FILE": "read NUL-terminated names from FILE",
    RANDOM_SOURCE = "--random-source=FILE": "take the seed for -R from FILE",
    @no_effect
    "--batch-size=N, --compress-program=PROGRAM": "there are no temporary files",
    "-S, --buffer-size=SIZE": "the input is sorted in memory",
    "-T, --temporary-directory=DIR": "the input is sorted in memory",
    "--parallel=N": "there is one thread",
}

pub const SORT: Utility = utility!(
    sort,
    "Usage: sort [OPTION]... [FILE]...
Sort lines.",
    opt
)
.failing_with(2);

async fn salt(cx: &Context, args: &Arguments) -> Outcome<key::Salt> {
    let mut bytes = [0; 16];
    let is_wanted = args.has(opt::RANDOM_SORT)
        || args.values(opt::SORT).any(|word| word.starts_with(b"r"))
        || args.values(opt::KEY).any(|key| key.contains(&b'R'));
    match args.value(opt::RANDOM_SOURCE).filter(|_| is_wanted) {
        Some(path) => match cx
            .input(path)
            .await?
            .fill_to(bytes.len())
            .await?
            .first_chunk()
        {
            Some(first) => bytes = *first,
            None => fail!("{}: end of file", quote(path)),
        },
        None => cx.os.fill_random(&mut bytes),
    }
    Ok(key::Salt {
        bytes,
        ends_with_nul: cx.utf8,
    })
}

/// The keys that were asked for, and the one that breaks their ties.
async fn keys(cx: &Context, args: &Arguments) -> Outcome<(Vec<Key>, Key)> {
    let salt = salt(cx, args).await?;
    let mut letters = Vec::new();
    let mut rules = Rules::default();
    for flag in &args.flags {
        const WORDS: [&str; 6] = [
            "general-numeric",
            "human-numeric",
            "month",
            "numeric",
            "random",
            "version",
        ];
        let letter = match flag.name {
            opt::SORT => {
                let word = choose(opt::SORT, &flag.value, &WORDS)?;
                b"ghMnRV"[WORDS.iter().position(|known| *known == word).unwrap_or(0)]
            }
            opt::IGNORE_LEADING_BLANKS => b'b',
            opt::DICTIONARY_ORDER => b'd',
            opt::IGNORE_CASE => b'f',
            opt::GENERAL_NUMERIC_SORT => b'g',
            opt::HUMAN_NUMERIC_SORT => b'h',
            opt::IGNORE_NONPRINTING => b'i',
            opt::MONTH_SORT => b'M',
            opt::NUMERIC_SORT => b'n',
            opt::RANDOM_SORT => b'R',
            opt::REVERSE => b'r',
            opt::VERSION_SORT => b'V',
            _ => continue,
        };
        rules.add(letter, 0..2, salt);
        letters.push(letter);
    }
    let own_letters = args.values(opt::KEY).map(|key| {
        key.iter()
            .copied()
            .filter(u8::is_ascii_alphabetic)
            .collect::<Vec<_>>()
    });
    for own in own_letters.chain((!args.has(opt::KEY)).then(Vec::new)) {
        let letters = if own.is_empty() { &letters } else { &own };
        if ["n", "g", "h", "M", "RVdi"]
            .iter()
            .filter(|kind| kind.bytes().any(|letter| letters.contains(&letter)))
            .count()
            > 1
        {
            fail!("options '-{}' are incompatible", show(letters));
        }
    }
    let separator = match args.value(opt::FIELD_SEPARATOR) {
        None => None,
        Some(b"\\0") => Some(0),
        Some(&[separator]) => Some(separator),
        Some([]) => fail!("empty tab"),
        Some(other) => fail!("multi-character tab {}", quote_value(other)),
    };
    let mut keys = args
        .values(opt::KEY)
        .map(|spec| Key::parse(spec, separator, rules, salt))
        .collect::<Outcome<Vec<_>>>()?;
    if keys.is_empty() {
        keys.push(Key::whole_line(rules));
    }
    let mut bytes = Key::default();
    bytes.rules.reverse = rules.reverse;
    Ok((keys, bytes))
}

async fn check(cx: &mut Context, args: &Arguments, keys: &[Key]) -> Outcome {
    expect_operands(args, 0, 1)?;
    let path = inputs(&args.operands)[0];
    let mut reader = cx
        .input(path)
        .await
        .map_err(|message| format!("open failed: {message}"))?;
    let (unique, delimiter) = (args.has(opt::UNIQUE), line_end(args, opt::ZERO_TERMINATED));
    let (mut carried, mut number) = (Vec::new(), 0u64);
    while let Some(block) = reader.next_lines(delimiter).await? {
        let mut previous = &carried[..];
        for line in lines(block, delimiter) {
            number += 1;
            let order = compare_lines(keys, previous, line);
            if number > 1 && (order.is_gt() || (order.is_eq() && unique)) {
                if args
                    .value(opt::CHECK)
                    .is_some_and(|how| !how.starts_with(b"q") && !how.starts_with(b"s"))
                {
                    cx.warn(format!("{}:{number}: disorder: {}", show(path), show(line)));
                }
                return Err(Failure::Status(1));
            }
            previous = line;
        }
        carried = previous.to_vec();
    }
    Ok(())
}

/// Takes the least of the inputs' first lines, again and again. `starts` says where each input begins.
fn merge(all: &[u8], mut lines: &[Line], starts: &[usize], keys: &[Key]) -> Vec<Line> {
    let mut merged = Vec::with_capacity(lines.len());
    let mut inputs: Vec<&[Line]> = starts
        .iter()
        .rev()
        .filter_map(|&start| lines.split_off(start..))
        .filter(|input| !input.is_empty())
        .collect();
    inputs.reverse();
    while inputs.len() > 1 {
        let (mut chosen, mut least) = (0, inputs[0][0].text(all));
        for (index, input) in inputs.iter().enumerate().skip(1) {
            let line = input[0].text(all);
            if compare_lines(keys, least, line).is_gt() {
                (chosen, least) = (index, line);
            }
        }
        merged.push(inputs[chosen][0]);
        inputs[chosen] = &inputs[chosen][1..];
        if inputs[chosen].is_empty() {
            inputs.remove(chosen);
        }
    }
    merged.extend_from_slice(inputs.pop().unwrap_or_default());
    merged
}

async fn sort(cx: &mut Context, args: &Arguments) -> Outcome {
    let (mut keys, last_resort) = keys(cx, args).await?;
    let (unique, delimiter) = (args.has(opt::UNIQUE), line_end(args, opt::ZERO_TERMINATED));
    let is_plain = !args.has(opt::KEY) && keys[0].rules == last_resort.rules;
    let stable = (unique || args.has(opt::STABLE)) && !is_plain;
    if !stable && !is_plain {
        keys.push(last_resort);
    }
    if args.has_any(&[opt::CHECK, opt::CHECK_QUIETLY]) {
        if args.has(opt::OUTPUT) || (args.has(opt::CHECK) && args.has(opt::CHECK_QUIETLY)) {
            fail!("only one of -c, -C and -o may be given");
        }
        return check(cx, args, &keys).await;
    }
    let source = args.value(opt::FILES0_FROM);
    expect_operands(args, 0, if source.is_some() { 0 } else { usize::MAX })?;
    let listed = if let Some(path) = source {
        cx.contents(path).await?
    } else {
        Vec::new()
    };
    let (mut all, mut sorted, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for path in if source.is_some() {
        lines(&listed, 0).collect()
    } else {
        inputs(&args.operands)
    } {
        let mut reader = cx
            .input(path)
            .await
            .map_err(|message| format!("cannot read: {message}"))?;
        starts.push(sorted.len());
        if let Ok(size) = usize::try_from(cx.os.fstat(reader.fd()).map_or(0, |file| file.size)) {
            // Failing here only means that it grows in steps.
            let _ = all.try_reserve(size.saturating_add(1));
        }
        while let Some(block) = reader.next_lines(delimiter).await? {
            if u32::try_from(all.len() + block.len() + 1).is_err() {
                fail!("the input is larger than 4 GiB");
            }
            let mut start = all.len() as u32;
            all.extend_from_slice(block);
            for line in lines(block, delimiter) {
                sorted.push(Line::new(start, start + line.len() as u32));
                start += line.len() as u32 + 1;
            }
            all.resize(start as usize, delimiter);
        }
    }
    if args.has(opt::MERGE) {
        sorted = merge(&all, &sorted, &starts, &keys);
    } else {
        refine::sort(&*cx.os, &all, &mut sorted, &keys, stable).await;
    }
    if let Some(path) = args.value(opt::OUTPUT) {
        cx.redirect(path)
            .await
            .map_err(|error| format!("open failed: {}: {error}", maybe_quote(path)))?;
    }
    let mut previous = None;
    for line in sorted.chunks(BATCH).flat_map(|batch| warm(&all, batch)) {
        let line = line.text(&all);
        let repeats = |previous| {
            if is_plain {
                same(previous, line)
            } else {
                compare_lines(&keys, previous, line).is_eq()
            }
        };
        if !(unique && previous.replace(line).is_some_and(repeats)) {
            cx.out.record(line, delimiter);
        }
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
    }
    Ok(())
}
