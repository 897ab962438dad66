//! `head` and `tail`.

use crate::support::numbers::{parse_size, split_digits};
use crate::support::prelude::*;
use std::time::Duration;
use tellin_os::{SeekFrom, Signal};
use tellin_text::bytes::{self, equal, positions};
use tellin_text::stream::BLOCK;

options! {
    mod common;
    QUIET = "-q, --quiet, --silent": "never print file names",
    VERBOSE = "-v, --verbose": "always print file names",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
}

options! {
    mod head;
    BYTES = "-c, --bytes=NUM": "print the first NUM bytes; with -NUM, all but the last NUM",
    LINES = "-n, --lines=NUM": "print the first NUM lines; with -NUM, all but the last NUM",
}

pub const HEAD: Utility = utility!(
    head,
    "Usage: head [OPTION]... [FILE]...
Print the first 10 lines of each file.",
    head,
    common
)
.rewriting(|args| modernise(args, b"-"));

options! {
    mod tail;
    BYTES = "-c, --bytes=NUM": "print the last NUM bytes; with +NUM, start at byte NUM",
    LINES = "-n, --lines=NUM": "print the last NUM lines; with +NUM, start at line NUM",
    FOLLOW = "-f, --follow[=HOW]": "print what is added later; HOW is name or descriptor",
    FOLLOW_NAME = "-F": "same as --follow=name --retry",
    PID = "--pid=PID": "with -f, stop when that process has ended",
    RETRY = "--retry": "keep trying to open a missing file",
    @no_effect
    "-s, --sleep-interval=N": "files are looked at a hundred times a second",
    "--max-unchanged-stats=N": "a replaced file is noticed at once",
}

pub const TAIL: Utility = utility!(
    tail,
    "Usage: tail [OPTION]... [FILE]...
Print the last 10 lines of each file.",
    tail,
    common
)
.rewriting(|args| modernise(args, b"-+"));

/// Rewrites a leading `-5`, `-20f` or `+3`.
fn modernise(args: &mut Vec<Vec<u8>>, signs: &[u8]) {
    let Some([sign, rest @ ..]) = args.first().map(Vec::as_slice) else {
        return;
    };
    let (digits, letters) = split_digits(rest);
    if !signs.contains(sign) || digits.is_empty() {
        return;
    }
    let option = if letters.contains(&b'c') {
        b"-c"
    } else {
        b"-n"
    };
    let mut modern = vec![
        [
            &option[..],
            if *sign == b'+' { &b"+"[..] } else { b"" },
            digits,
        ]
        .concat(),
    ];
    modern.extend(
        letters
            .iter()
            .filter(|letter| !b"cl".contains(letter))
            .map(|&letter| vec![b'-', letter]),
    );
    args.splice(..1, modern);
}

#[derive(Clone, Copy)]
struct Amount {
    count: u64,
    sign: Option<u8>,
    /// `None` counts bytes.
    delimiter: Option<u8>,
}

impl Amount {
    fn new(args: &Arguments, bytes: Opt, lines: Opt) -> Outcome<Self> {
        let option = args.last_of(&[bytes, lines]).unwrap_or(lines);
        let text = args.value(option).unwrap_or(b"10");
        let sign = text.first().copied().filter(|sign| b"+-".contains(sign));
        let Some(count) = parse_size(text[usize::from(sign.is_some())..].trim_ascii_start()) else {
            fail!(
                "invalid number of {}: {}",
                if option == bytes { "bytes" } else { "lines" },
                quote_value(text)
            );
        };
        Ok(Self {
            count,
            sign,
            delimiter: (option == lines).then(|| line_end(args, common::ZERO_TERMINATED)),
        })
    }

    /// How much of `chunk` the remaining count covers. The count goes down by as much.
    fn take(&mut self, chunk: &[u8]) -> usize {
        let Some(delimiter) = self.delimiter else {
            let length = self.count.min(chunk.len() as u64);
            self.count -= length;
            return length as usize;
        };
        let present = bytes::count(delimiter, chunk) as u64;
        if present < self.count {
            self.count -= present;
            return chunk.len();
        }
        let skipped = std::mem::take(&mut self.count) as usize - 1;
        let last = positions(chunk, |lanes| equal(lanes, delimiter)).nth(skipped);
        last.map_or(chunk.len(), |end| end + 1)
    }

    /// Where the last `count` units of `text` start, if it has more than that.
    fn last_start(self, text: &[u8]) -> Option<usize> {
        let count = usize::try_from(self.count).ok()?;
        match self.delimiter {
            Some(delimiter) if count > 0 => {
                let (mut end, mut wanted) = (text.len().checked_sub(1)?, count);
                for piece in text[..end].rchunks(1024) {
                    let present = bytes::count(delimiter, piece);
                    end -= piece.len();
                    if let Some(skipped) = present.checked_sub(wanted) {
                        let mut ends = positions(piece, |lanes| equal(lanes, delimiter));
                        return ends.nth(skipped).map(|at| end + at + 1);
                    }
                    wanted -= present;
                }
                None
            }
            _ => text.len().checked_sub(count),
        }
    }

    /// Reads to the end, leaving only the last units buffered. What comes before them goes to `out`, if given.
    async fn keep_last(self, reader: &mut Reader, mut out: Option<&mut Writer>) -> Outcome {
        while !reader.ended() {
            reader.fill_to(2 * reader.buffered().len() + 1).await?;
            let earlier = reader.consume(self.last_start(reader.buffered()).unwrap_or(0));
            if let Some(out) = &mut out {
                out.send(earlier).await?;
            }
        }
        Ok(())
    }
}

struct Headers {
    wanted: bool,
    last: Option<usize>,
}

impl Headers {
    fn new(args: &Arguments) -> Self {
        Self {
            wanted: args
                .last_of(&[common::QUIET, common::VERBOSE])
                .map_or(args.operands.len() > 1, |option| option == common::VERBOSE),
            last: None,
        }
    }

    fn announce(&mut self, out: &mut Writer, index: usize, path: &[u8]) {
        if self.wanted && self.last != Some(index) {
            out.put(if self.last.replace(index).is_some() {
                b"\n==> "
            } else {
                b"==> "
            });
            out.put(if path == b"-" {
                b"standard input"
            } else {
                path
            });
            out.line(b" <==");
        }
    }

    async fn open(&mut self, cx: &mut Context, index: usize, path: &[u8]) -> Option<Reader> {
        let result = cx.open(path).await;
        if matches!(result, Ok(_) | Err(Errno::IsDirectory)) {
            self.announce(&mut cx.out, index, path);
        }
        cx.check(result.map_err(|error| match error {
            Errno::IsDirectory => format!("error reading {}: {error}", quote(path)),
            _ => format!("cannot open {} for reading: {error}", quote(path)),
        }))
    }
}

async fn head(cx: &mut Context, args: &Arguments) -> Outcome {
    let amount = Amount::new(args, head::BYTES, head::LINES)?;
    let mut headers = Headers::new(args);
    for (index, path) in inputs(&args.operands).into_iter().enumerate() {
        let Some(mut reader) = headers.open(cx, index, path).await else {
            continue;
        };
        let mut left = amount;
        if amount.sign == Some(b'-') {
            amount.keep_last(&mut reader, Some(&mut cx.out)).await?;
        } else if amount.delimiter.is_none() {
            // Reads no more than it needs, so that the rest of a pipe stays for the next reader.
            let mut buffer = vec![0; left.count.min(BLOCK as u64) as usize];
            while left.count > 0 {
                let wanted = left.count.min(BLOCK as u64) as usize;
                let count = cx.os.read(reader.fd(), &mut buffer[..wanted]).await?;
                cx.out.send(&buffer[..count]).await?;
                left.count = if count == 0 {
                    0
                } else {
                    left.count - count as u64
                };
                cx.breathe().await?;
            }
        } else {
            while left.count > 0 && !reader.fill_to(1).await?.is_empty() {
                let length = left.take(reader.buffered());
                cx.out.send(reader.consume(length)).await?;
            }
        }
        reader.give_back(0);
    }
    Ok(())
}

/// Moves to shortly before the last units of a large file, so that the rest need not be read.
async fn skip_ahead(os: &dyn Os, reader: &mut Reader, amount: Amount) -> Outcome {
    let Some(file) = os
        .fstat(reader.fd())
        .ok()
        .filter(|file| file.is_file() && file.size > BLOCK as u64)
    else {
        return Ok(());
    };
    let start = reader.seek(SeekFrom::Current(0))?;
    let mut window = BLOCK as u64 / 4;
    while start + window < file.size {
        reader.seek(SeekFrom::Start(file.size - window))?;
        if amount
            .last_start(reader.fill_to(usize::MAX).await?)
            .is_some()
        {
            return Ok(());
        }
        window *= 4;
    }
    reader.seek(SeekFrom::Start(start))?;
    Ok(())
}

async fn tail(cx: &mut Context, args: &Arguments) -> Outcome {
    let amount = Amount::new(args, tail::BYTES, tail::LINES)?;
    let mut headers = Headers::new(args);
    if amount.count == 0
        && amount.sign != Some(b'+')
        && !args.has_any(&[tail::FOLLOW, tail::FOLLOW_NAME])
    {
        return Ok(());
    }
    let paths = inputs(&args.operands);
    let mut followed = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let mut reader = headers.open(cx, index, path).await;
        if let Some(reader) = &mut reader {
            if amount.sign == Some(b'+') {
                let mut left = Amount {
                    count: amount.count.saturating_sub(1),
                    ..amount
                };
                while left.count > 0 && !reader.fill_to(1).await?.is_empty() {
                    reader.consume(left.take(reader.buffered()));
                }
            } else {
                skip_ahead(&*cx.os, reader, amount).await?;
                amount.keep_last(reader, None).await?;
                reader.consume(amount.last_start(reader.buffered()).unwrap_or(0));
            }
            cx.pass_on(reader).await?;
        }
        let is_file = |reader: &Reader| cx.os.fstat(reader.fd()).is_ok_and(|file| file.is_file());
        if args.has_any(&[tail::FOLLOW, tail::FOLLOW_NAME])
            && reader
                .as_ref()
                .map_or(args.has_any(&[tail::FOLLOW_NAME, tail::RETRY]), is_file)
        {
            followed.push((index, *path, reader));
        }
    }
    if followed.is_empty() {
        if args.has(tail::FOLLOW) && cx.status != 0 {
            fail!("no files remaining");
        }
        return Ok(());
    }
    follow(cx, args, headers, followed).await
}

async fn follow(
    cx: &mut Context,
    args: &Arguments,
    mut headers: Headers,
    mut files: Vec<(usize, &[u8], Option<Reader>)>,
) -> Outcome {
    let by_name = args.has(tail::FOLLOW_NAME)
        || args
            .value(tail::FOLLOW)
            .is_some_and(|how| how.starts_with(b"n"));
    let pid = args
        .value(tail::PID)
        .map(|text| parse(text).ok_or_else(|| format!("invalid PID: {}", quote_value(text))))
        .transpose()?;
    loop {
        let last_round =
            pid.is_some_and(|pid| cx.os.kill(pid, Signal::NONE) == Err(Errno::NoProcess));
        for (index, path, slot) in &mut files {
            let current = slot
                .as_ref()
                .and_then(|reader| cx.os.fstat(reader.fd()).ok());
            let replaced = |named: Metadata| {
                current.is_none_or(|current| by_name && !current.is_same_file(&named))
            };
            if cx.os.stat(path).is_ok_and(replaced) {
                let change = if slot.is_some() {
                    "has been replaced"
                } else {
                    "has appeared"
                };
                cx.warn(format!("{} {change};  following new file", quote(path)));
                *slot = cx.open(path).await.ok();
            }
            let Some(reader) = slot else { continue };
            if reader.seek(SeekFrom::Current(0))? > cx.os.fstat(reader.fd())?.size {
                cx.warn(format!("{}: file truncated", maybe_quote(path)));
                reader.seek(SeekFrom::Start(0))?;
            }
            if reader.fill().await? {
                headers.announce(&mut cx.out, *index, path);
                cx.pass_on(reader).await?;
            }
        }
        cx.out.flush().await?;
        if last_round {
            return Ok(());
        }
        // With nothing to write, only an empty write can tell that the reader has gone.
        if cx.os.poll_write(cx.out.fd(), b"") == std::task::Poll::Ready(Err(Errno::BrokenPipe)) {
            return Err(Failure::Status(128 + Signal::PIPE.number()));
        }
        cx.os.sleep(Duration::from_millis(10)).await;
    }
}
