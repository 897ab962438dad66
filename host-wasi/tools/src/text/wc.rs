use crate::support::prelude::*;
use crate::support::unicode::{characters, display_width, is_space};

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

/// Characters that do not print neither start a word nor end one.
fn count_words(text: &[u8], utf8: bool, in_word: &mut bool) -> u64 {
    let mut words = 0;
    let mut see = |space: bool, prints: bool| {
        words += u64::from(prints & !*in_word);
        *in_word = (*in_word | prints) & !space;
    };
    if !utf8 || text.is_ascii() {
        text.iter()
            .for_each(|&byte| see(is_space(byte), byte.is_ascii_graphic()));
    } else {
        for character in text.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
            see(
                character.is_whitespace(),
                !character.is_whitespace() && !character.is_control(),
            );
        }
    }
    words
}

fn widest_line(text: &[u8], utf8: bool) -> u64 {
    let advance = |column: usize, bytes: &[u8]| match bytes {
        b"\t" => column + 8 - column % 8,
        [0x80..=0xff] => column,
        _ => column + display_width(bytes),
    };
    let lines = text.split(|byte| b"\n\r\x0c".contains(byte));
    lines
        .map(|line| characters(line, utf8).fold(0, advance) as u64)
        .max()
        .unwrap_or(0)
}

async fn count(reader: &mut Reader, wanted: [bool; 5], utf8: bool) -> Result<Counts, Errno> {
    let mut counts = Counts::default();
    let mut in_word = false;
    let decodes = wanted[1] || wanted[2] || wanted[WIDEST];
    while let Some(text) = if decodes {
        reader.next_lines(b'\n').await?
    } else {
        reader.next_chunk().await?
    } {
        counts[3] += text.len() as u64;
        if wanted[0] {
            counts[0] += memchr::memchr_iter(b'\n', text).count() as u64;
        }
        if wanted[1] {
            counts[1] += count_words(text, utf8, &mut in_word);
        }
        if wanted[2] {
            let decoded = || {
                text.utf8_chunks()
                    .map(|chunk| chunk.valid().chars().count())
                    .sum()
            };
            counts[2] += if utf8 { decoded() } else { text.len() } as u64;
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
            Some(mut reader) => count(&mut reader, wanted, cx.utf8).await?,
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
