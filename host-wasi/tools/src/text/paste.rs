use crate::support::prelude::*;
use tellin_text::bytes::line_spans;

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
            let each = &mut |block: &[u8], out: &mut Writer| {
                for line in line_spans(block, end) {
                    if let Some(&Some(gap)) = gaps.next() {
                        out.push(gap);
                    }
                    out.put_part(block, line);
                }
            };
            cx.filter_blocks(&[path.to_vec()], end, each).await?;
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
    let gaps = [&None].into_iter().chain(delimiters.iter().cycle());
    let columns: Vec<(usize, Option<u8>)> = columns.into_iter().zip(gaps.copied()).collect();
    loop {
        let (start, mut any) = (cx.out.len(), false);
        for &(column, gap) in &columns {
            if let Some(gap) = gap {
                cx.out.push(gap);
            }
            let reader = &mut readers[column];
            let length = match reader.buffered_line(end) {
                Some(length) => length,
                None => reader.fill_line(end).await?,
            };
            if length > 0 {
                let text = reader.buffered();
                cx.out
                    .put_part(text, 0..length - usize::from(text[length - 1] == end));
                reader.consume(length);
                any = true;
            }
        }
        if !any {
            cx.out.truncate(start);
            return Ok(());
        }
        cx.out.push(end);
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
    }
}
