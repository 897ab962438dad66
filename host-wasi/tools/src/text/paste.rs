use crate::support::prelude::*;

options! {
    mod opt;
    DELIMITERS = "-d, --delimiters=LIST": "use these characters in turn, not tabs",
    SERIAL = "-s, --serial": "join all the lines of each file",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
}

pub const PASTE: Utility = utility!(
    paste,
    "Usage: paste [OPTION]... [FILE]...
Join the lines of files, side by side.",
    opt
);

/// `None` is the empty delimiter.
fn delimiters(mut list: &[u8]) -> Outcome<Vec<Option<u8>>> {
    let mut found = Vec::new();
    while let Some(&byte) = list.split_off_first() {
        found.push(
            match if byte == b'\\' {
                list.split_off_first()
            } else {
                None
            } {
                None if byte == b'\\' => fail!("delimiter list ends with an unescaped backslash"),
                Some(b'0') => None,
                Some(letter) => Some(
                    b"btnvfr"
                        .iter()
                        .position(|known| known == letter)
                        .map_or(*letter, |index| 8 + index as u8),
                ),
                None => Some(byte),
            },
        );
    }
    Ok(if found.is_empty() { vec![None] } else { found })
}

async fn paste(cx: &mut Context, args: &Arguments) -> Outcome {
    let (delimiters, end) = (
        delimiters(args.value(opt::DELIMITERS).unwrap_or(b"\t"))?,
        line_end(args, opt::ZERO_TERMINATED),
    );
    let paths = inputs(&args.operands);
    if args.has(opt::SERIAL) {
        for path in paths {
            let mut gaps = [&None].into_iter().chain(delimiters.iter().cycle());
            let each = &mut |line: &[u8], out: &mut Writer| {
                out.extend(gaps.next().and_then(|gap| *gap));
                out.put(line);
            };
            cx.filter_lines(&[path.to_vec()], end, each).await?;
            cx.out.push(end);
        }
        return Ok(());
    }
    let mut readers = vec![cx.input(b"-").await?];
    let mut columns = Vec::new();
    for path in paths {
        if path != b"-" {
            readers.push(cx.input(path).await?);
        }
        columns.push(if path == b"-" { 0 } else { readers.len() - 1 });
    }
    loop {
        let (start, mut any) = (cx.out.len(), false);
        for (&column, gap) in columns
            .iter()
            .zip([&None].into_iter().chain(delimiters.iter().cycle()))
        {
            cx.out.extend(gap);
            any |= readers[column]
                .next_line(end)
                .await?
                .map(|line| cx.out.put(line))
                .is_some();
        }
        if !any {
            cx.out.truncate(start);
            return Ok(());
        }
        cx.out.push(end);
        cx.out.spill().await?;
    }
}
