use crate::support::prelude::*;
use tellin_os::{Disposition, Fd, STDOUT, Signal};

options! {
    mod opt;
    APPEND = "-a, --append": "add to the files",
    IGNORE_INTERRUPTS = "-i, --ignore-interrupts": "ignore SIGINT",
    OUTPUT_ERROR = "-p, --output-error[=MODE]": "warn, warn-nopipe (for -p), exit or exit-nopipe: what to do when a write fails",
}

pub const TEE: Utility = utility!(
    tee,
    "Usage: tee [OPTION]... [FILE]...
Copy standard input to files and to standard output.",
    opt
);

async fn tee(cx: &mut Context, args: &Arguments) -> Outcome {
    for (_, signal) in [
        (opt::IGNORE_INTERRUPTS, Signal::INT),
        (opt::OUTPUT_ERROR, Signal::PIPE),
    ]
    .into_iter()
    .filter(|&(option, _)| args.has(option))
    {
        cx.os.set_disposition(signal, Disposition::Ignore)?;
    }
    let mode = args
        .value(opt::OUTPUT_ERROR)
        .filter(|mode| !mode.is_empty())
        .unwrap_or(b"warn-nopipe");
    let mode = choose(
        opt::OUTPUT_ERROR,
        mode,
        &["warn", "warn-nopipe", "exit", "exit-nopipe"],
    )?;
    let mut outputs: Vec<(Fd, &[u8])> = vec![(STDOUT, b"standard output")];
    for path in &args.operands {
        let opened = cx
            .os
            .open(
                path,
                if args.has(opt::APPEND) {
                    OpenOptions::APPEND
                } else {
                    OpenOptions::CREATE
                },
            )
            .await;
        outputs.extend(
            cx.check(opened.map_err(|error| format!("{}: {error}", maybe_quote(path))))
                .map(|fd| (fd, &path[..])),
        );
    }
    cx.out.flush().await?;
    let mut reader = cx.input(b"-").await?;
    while !outputs.is_empty()
        && let Some(chunk) = reader.next_chunk().await?
    {
        for (fd, name) in std::mem::take(&mut outputs) {
            match cx.os.write_all(fd, chunk).await {
                Ok(()) => outputs.push((fd, name)),
                Err(Errno::BrokenPipe)
                    if args.has(opt::OUTPUT_ERROR) && mode.ends_with("nopipe") => {}
                Err(error) if mode.starts_with("exit") => fail!("{}: {error}", maybe_quote(name)),
                Err(error) => cx.error(format!("{}: {error}", maybe_quote(name))),
            }
        }
    }
    Ok(())
}
