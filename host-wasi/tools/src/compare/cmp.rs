use crate::support::prelude::*;
use tellin_text::bytes;

options! {
    mod opt;
    QUIET = "-s, --quiet, --silent": "print nothing",
    VERBOSE = "-l, --verbose": "list every byte that differs",
    PRINT_BYTES = "-b, --print-bytes": "show the bytes",
    BYTES = "-n, --bytes=LIMIT": "compare at most LIMIT bytes",
    IGNORE_INITIAL = "-i, --ignore-initial=SKIP": "skip SKIP bytes, or SKIP1:SKIP2",
}

pub const CMP: Utility = utility!(
    cmp,
    "Usage: cmp [OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]
Compare two files, byte by byte.",
    opt
)
.failing_with(2);

async fn cmp(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, 4)?;
    let (paths, quiet) = (
        [0, 1].map(|side| args.operands.get(side).map_or(&b"-"[..], |path| path)),
        args.has(opt::QUIET),
    );
    if quiet && args.has(opt::VERBOSE) {
        usage!("options -l and -s are incompatible");
    }
    let (mut readers, mut left) = (
        Vec::new(),
        count_option(args, opt::BYTES, "--bytes value")?.map_or(u64::MAX, |limit| limit as u64),
    );
    let mut most = left.min(i64::MAX as u64);
    for (side, path) in paths.into_iter().enumerate() {
        let mut reader = cx.input(path).await.map_err(|message| {
            if quiet {
                Failure::Status(2)
            } else {
                message.into()
            }
        })?;
        let given = args
            .values(opt::IGNORE_INITIAL)
            .filter_map(|pair| pair.splitn(2, |&byte| byte == b':').take(side + 1).last());
        let mut skip = 0;
        for text in given.chain(args.operands.get(2 + side).map(Vec::as_slice)) {
            let size = crate::support::numbers::parse_size(text);
            skip = size
                .ok_or_else(|| format!("invalid --ignore-initial value {}", quote(text)))?
                .max(skip);
        }
        reader.skip(skip).await?;
        most = cx
            .os
            .fstat(reader.fd())
            .ok()
            .filter(Metadata::is_file)
            .map_or(most, |file| most.min(file.size.saturating_sub(skip)));
        readers.push(reader);
    }
    let ([a, b], mut offset, mut newlines, mut last) = (&mut readers[..], 0u64, 0, b'\n') else {
        return Ok(());
    };
    let shown = |byte: u8| {
        let mut text = format!("{byte:3o} ").into_bytes();
        crate::support::quote::push_visible(&mut text, byte);
        show(
            &text[..if args.has(opt::PRINT_BYTES) {
                text.len()
            } else {
                3
            }],
        )
    };
    while left > 0 {
        let (ours, theirs) = (a.fill_to(1).await?, b.fill_to(1).await?);
        let count = (ours.len().min(theirs.len()) as u64).min(left) as usize;
        if count == 0 && ours.len() != theirs.len() && !quiet {
            let line = if args.has(opt::VERBOSE) {
                String::new()
            } else if last == b'\n' {
                format!(", line {newlines}")
            } else {
                format!(", in line {}", newlines + 1)
            };
            let place = if offset == 0 {
                "which is empty".into()
            } else {
                format!("after byte {offset}{line}")
            };
            cx.warn(format!(
                "EOF on {} {place}",
                show(paths[usize::from(theirs.is_empty())])
            ));
        }
        if count == 0 {
            cx.status |= i32::from(ours.len() != theirs.len());
            break;
        }
        let (ours, theirs) = (a.consume(count), b.consume(count));
        let common = bytes::common_prefix(ours, theirs);
        offset += common as u64;
        newlines += bytes::count(b'\n', &ours[..common]) as u64;
        last = ours[..common].last().copied().unwrap_or(last);
        for (&ours, &theirs) in ours[common..].iter().zip(&theirs[common..]) {
            offset += 1;
            if ours != theirs && args.has(opt::VERBOSE) {
                let width = if args.has(opt::PRINT_BYTES) { 8 } else { 3 };
                writeln!(
                    cx.out,
                    "{offset:0$} {1:width$} {2}",
                    most.to_string().len(),
                    shown(ours),
                    shown(theirs)
                );
                cx.status = 1;
            } else if ours != theirs {
                let bytes = if args.has(opt::PRINT_BYTES) {
                    format!(" is {} {}", shown(ours), shown(theirs))
                } else {
                    String::new()
                };
                (!quiet).then(|| {
                    writeln!(
                        cx.out,
                        "{} {} differ: byte {offset}, line {}{bytes}",
                        show(paths[0]),
                        show(paths[1]),
                        newlines + 1
                    )
                });
                return Err(Failure::Status(1));
            }
            (newlines, last) = (newlines + u64::from(ours == b'\n'), ours);
        }
        left -= count as u64;
        cx.out.spill().await?;
    }
    Ok(())
}
