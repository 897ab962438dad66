use crate::support::prelude::*;
use crate::support::unicode::{characters, display_width, first_char};
use tellin_os::SeekFrom;
use tellin_text::bytes::{self, between, equal, for_stripes, low_bits, mask, ones, positions};
use tellin_text::stream::BLOCK;

options! {
    mod opt;
    LINES = "-l, --lines": "count newlines",
    WORDS = "-w, --words": "count words",
    CHARS = "-m, --chars": "count characters",
    BYTES = "-c, --bytes": "count bytes",
    MAX_LINE_LENGTH = "-L, --max-line-length": "show the width of the widest line",
    FILES0_FROM = "--files0-from=FILE": "read NUL-terminated names from FILE",
}

pub const WC: Utility = utility!(
    wc,
    "Usage: wc [OPTION]... [FILE]...
Count lines, words and bytes.",
    opt
);

const OPTIONS: [Opt; 5] = [
    opt::LINES,
    opt::WORDS,
    opt::CHARS,
    opt::BYTES,
    opt::MAX_LINE_LENGTH,
];
const WIDEST: usize = 4;

/// In the order of [`OPTIONS`].
type Counts = [u64; 5];

/// The valid characters beyond ASCII that start in a stripe, each with its place there.
#[inline(always)]
fn wide_characters<'a>(
    stripe: &bytes::Stripe,
    rest: &'a [u8],
) -> impl Iterator<Item = (usize, char)> + use<'a> {
    let leads = mask(stripe, |lanes| between(lanes, 0xc2, 0xf4));
    ones(leads).filter_map(|at| Some((at, first_char(&rest[at..]).0?)))
}

/// Characters that do not print neither start a word nor end one.
fn count_words(text: &[u8], utf8: bool, in_word: &mut bool) -> u64 {
    let mut words = 0;
    for_stripes(text, |stripe, start, _| {
        let mut printing = mask(stripe, |lanes| between(lanes, b'!', b'~'));
        let mut spaces = mask(stripe, |lanes| {
            equal(lanes, b' ') | between(lanes, b'\t', b'\r')
        });
        if utf8 && printing | spaces != u64::MAX {
            for (at, character) in wide_characters(stripe, &text[start..]) {
                spaces |= u64::from(character.is_whitespace()) << at;
                printing |= u64::from(!character.is_whitespace() && !character.is_control()) << at;
            }
        }
        // The carry of an addition takes a word on through the silent bytes that follow it.
        let (silent, before) = (!(printing | spaces), u64::from(*in_word));
        let carried = silent.wrapping_add((printing << 1 | before) & silent);
        let within = printing | (silent & !carried);
        words += u64::from((printing & !(within << 1 | before)).count_ones());
        *in_word = within >> 63 == 1;
    });
    words
}

/// Bytes that are part of no character do not count.
fn count_characters(text: &[u8]) -> u64 {
    let mut count = 0;
    for_stripes(text, |stripe, start, length| {
        let ascii = !mask(stripe, |lanes| lanes) & low_bits(length);
        count +=
            u64::from(ascii.count_ones()) + wide_characters(stripe, &text[start..]).count() as u64;
    });
    count
}

fn widest_line(text: &[u8], utf8: bool) -> u64 {
    let (mut widest, mut column, mut counted) = (0, 0, 0);
    // Each of the bytes between these takes one column.
    for at in positions(text, |lanes| !between(lanes, b' ', b'~')) {
        let Some(plain) = at.checked_sub(counted) else {
            continue;
        };
        let character = characters(&text[at..], utf8).next().unwrap_or_default();
        (column, counted) = (column + plain, at + character.len());
        match character {
            [b'\n' | b'\r' | 0x0c] => (widest, column) = (widest.max(column), 0),
            [b'\t'] => column += 8 - column % 8,
            [0x80..=0xff] => {}
            _ => column += display_width(character),
        }
    }
    widest.max(column + text.len() - counted) as u64
}

/// Passes over all but the end of a large file, whose size tells as much. Returns how many bytes that were.
fn skip_by_size(os: &dyn Os, reader: &mut Reader) -> Result<u64, Errno> {
    let file = os.fstat(reader.fd())?;
    if !file.is_file() || file.size <= BLOCK as u64 {
        return Ok(0);
    }
    let start = reader.seek(SeekFrom::Current(0))?;
    Ok(reader.seek(SeekFrom::Start(start.max(file.size - 1)))? - start)
}

async fn count(
    os: &dyn Os,
    reader: &mut Reader,
    wanted: [bool; 5],
    utf8: bool,
) -> Result<Counts, Errno> {
    let mut counts = Counts::default();
    let mut in_word = false;
    let decodes = wanted[1] || wanted[2] || wanted[WIDEST];
    if !decodes && !wanted[0] {
        counts[3] = skip_by_size(os, reader).unwrap_or(0);
    }
    while let Some(text) = if decodes {
        reader.next_lines(b'\n').await?
    } else {
        reader.next_chunk().await?
    } {
        counts[3] += text.len() as u64;
        if wanted[0] {
            counts[0] += bytes::count(b'\n', text) as u64;
        }
        if wanted[1] {
            counts[1] += count_words(text, utf8, &mut in_word);
        }
        if wanted[2] {
            counts[2] += if utf8 {
                count_characters(text)
            } else {
                text.len() as u64
            };
        }
        if wanted[WIDEST] {
            counts[WIDEST] = counts[WIDEST].max(widest_line(text, utf8));
        }
    }
    Ok(counts)
}

/// Wide enough for the files' total size, or 7 if some size cannot be known.
fn column_width(os: &dyn Os, paths: &[&[u8]]) -> usize {
    let files = paths.iter().filter_map(|&path| {
        if path == b"-" {
            os.fstat(STDIN)
        } else {
            os.stat(path)
        }
        .ok()
    });
    let (total, least) = files.fold((0, 1), |(total, least), file| {
        if file.is_file() {
            (total + file.size, least)
        } else {
            (total, 7)
        }
    });
    total.to_string().len().max(least)
}

async fn wc(cx: &mut Context, args: &Arguments) -> Outcome {
    let wanted = if args.has_any(&OPTIONS) {
        OPTIONS.map(|option| args.has(option))
    } else {
        [true, true, false, true, false]
    };
    let source = args.value(opt::FILES0_FROM);
    expect_operands(args, 0, if source.is_some() { 0 } else { usize::MAX })?;
    let listed = if let Some(path) = source {
        cx.contents(path).await?
    } else {
        Vec::new()
    };
    let paths = if source.is_some() {
        lines(&listed, 0).collect()
    } else {
        inputs(&args.operands)
    };
    let lone = paths.len() == 1 && wanted.iter().filter(|&&wanted| wanted).count() == 1;
    let width = if lone || source == Some(b"-") {
        1
    } else {
        column_width(&*cx.os, &paths)
    };
    let report = |out: &mut Writer, counts: Counts, name: Option<&[u8]>| {
        for (count, _) in counts.into_iter().zip(wanted).filter(|(_, wanted)| *wanted) {
            push_number(out, count, width);
            out.push(b' ');
        }
        if name.is_none() {
            out.pop();
        }
        out.line(name.unwrap_or_default());
    };
    let mut total = Counts::default();
    for &path in &paths {
        let counts = match cx.input_or_report(path).await {
            Some(mut reader) => count(&*cx.os, &mut reader, wanted, cx.utf8).await?,
            None if cx.os.stat(path).is_ok_and(|file| file.is_dir()) => Counts::default(),
            None => continue,
        };
        report(
            &mut cx.out,
            counts,
            (source.is_some() || !args.operands.is_empty()).then_some(path),
        );
        total = std::array::from_fn(|at| {
            if at == WIDEST {
                total[at].max(counts[at])
            } else {
                total[at] + counts[at]
            }
        });
        cx.breathe().await?;
    }
    if paths.len() > 1 {
        report(&mut cx.out, total, Some(b"total"));
    }
    Ok(())
}

#[test]
fn stripes_count_what_single_characters_do() {
    let pieces = [
        "a", " ", "\x01", "\n", "\t", "é", "\u{2003}", "\u{85}", "\u{9f}", "語", "\r",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let kinds = random.usize(1..=pieces.len());
        let mut text: Vec<u8> = (0..random.usize(..90))
            .flat_map(|_| {
                pieces[random.usize(..kinds)]
                    .repeat(random.usize(1..4).pow(3))
                    .into_bytes()
            })
            .collect();
        text.retain(|_| random.usize(..40) > 0);
        let valid: String = text.utf8_chunks().map(|chunk| chunk.valid()).collect();
        assert_eq!(count_characters(&text), valid.chars().count() as u64);

        let prints = |word: &&str| !word.chars().all(char::is_control);
        let words = valid.split_whitespace().filter(prints).count();
        assert_eq!(count_words(&text, true, &mut false), words as u64);

        let advance = |column: usize, character: char| match character {
            '\t' => column + 8 - column % 8,
            _ => column + display_width(character.to_string().as_bytes()),
        };
        let widths = valid
            .split(['\n', '\r'])
            .map(|line| line.chars().fold(0, advance));
        assert_eq!(widest_line(&text, true), widths.max().unwrap_or(0) as u64);
    }
}
