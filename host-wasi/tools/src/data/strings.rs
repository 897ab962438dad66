use crate::support::prelude::*;
use tellin_text::printf::Spec;

pub const STRINGS: Utility = utility!(
    strings,
    "Usage: strings [OPTION]... [FILE]...
Print the runs of printable characters in files.
  -n, --bytes=NUM        only runs of at least NUM, by default 4
  -NUM                   the same
  -t, --radix=RADIX      with their offsets in d, o or x
  -f, --print-file-name  with the file's name
  -a, --all              ignored"
);

async fn strings(cx: &mut Context, args: &Arguments) -> Outcome {
    let least = width_option(args, args.last_of(&["-NUM"]).unwrap_or("-n"), "minimum string length", 4)?;
    let radix = args.value("-t").map(|radix| choose("--radix", radix, &["d", "o", "x"])).transpose()?;
    for path in inputs(&args.operands) {
        let Some(mut reader) = cx.input_or_report(path).await else { continue };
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
                    args.has("-f").then(|| write!(cx.out, "{}: ", show(path)));
                    if let Some(radix) = radix {
                        Spec { width: 7, ..Spec::default() }.integer(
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
