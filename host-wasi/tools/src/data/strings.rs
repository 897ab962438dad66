use crate::support::prelude::*;
use tellin_text::printf::Spec;

options! {
    mod opt;
    BYTES = "-n, --bytes=NUM": "only runs of at least NUM, by default 4",
    NUMBER = "-NUM": "the same",
    RADIX = "-t, --radix=RADIX": "with their offsets in d, o or x",
    PRINT_FILE_NAME = "-f, --print-file-name": "with the file's name",
    @no_effect
    "-a, --all": "the whole file is always scanned",
}

pub const STRINGS: Utility = utility!(
    strings,
    "Usage: strings [OPTION]... [FILE]...
Print the runs of printable characters in files.",
    opt
);

async fn strings(cx: &mut Context, args: &Arguments) -> Outcome {
    let least = width_option(
        args,
        args.last_of(&[opt::NUMBER]).unwrap_or(opt::BYTES),
        "minimum string length",
        4,
    )?;
    let radix = args
        .value(opt::RADIX)
        .map(|radix| choose("--radix", radix, &["d", "o", "x"]))
        .transpose()?;
    for path in inputs(&args.operands) {
        let Some(mut reader) = cx.input_or_report(path).await else {
            continue;
        };
        let (mut run, mut offset, mut ended) = (Vec::new(), 0, false);
        while !ended {
            for &byte in reader.next_chunk().await?.unwrap_or_else(|| {
                ended = true;
                b"\0"
            }) {
                offset += 1;
                if matches!(byte, b' '..=b'~' | b'\t') {
                    run.push(byte);
                    continue;
                } else if run.len() >= least {
                    args.has(opt::PRINT_FILE_NAME)
                        .then(|| write!(cx.out, "{}: ", show(path)));
                    if let Some(radix) = radix {
                        Spec {
                            width: 7,
                            ..Spec::default()
                        }
                        .integer(
                            radix.as_bytes()[0],
                            offset - 1 - run.len() as i64,
                            &mut cx.out,
                        );
                        cx.out.push(b' ');
                    }
                    cx.out.line(&run);
                }
                run.clear();
            }
            cx.out.flush().await?;
        }
    }
    Ok(())
}
