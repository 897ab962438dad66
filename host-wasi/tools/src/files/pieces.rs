//! Utilities that copy a stream to several files, or part of one to another.

use crate::support::numbers::parse_size;
use crate::support::prelude::*;
use tellin_os::{Disposition, Fd, STDOUT, SeekFrom, Signal};

options! {
    mod tee;
    APPEND = "-a, --append": "add to the files",
    IGNORE_INTERRUPTS = "-i, --ignore-interrupts": "ignore SIGINT",
    OUTPUT_ERROR = "-p, --output-error[=MODE]": "go on when a pipe closes",
}

pub const TEE: Utility = utility!(
    tee,
    "Usage: tee [OPTION]... [FILE]...
Copy standard input to files and to standard output.",
    tee
);

options! {
    mod split;
    LINES = "-l, --lines=NUMBER": "NUMBER lines to a piece, by default 1000",
    BARE_LINES = "-NUM": "the same",
    BYTES = "-b, --bytes=SIZE": "SIZE bytes",
    LINE_BYTES = "-C, --line-bytes=SIZE": "whole lines, up to SIZE bytes",
    NUMBER = "-n, --number=CHUNKS": "N pieces; l/N of whole lines; r/N dealt in turn; K/N prints only the Kth",
    NUMERIC_SUFFIXES = "-d, --numeric-suffixes[=FROM]": "number the pieces",
    SUFFIX_LENGTH = "-a, --suffix-length=N": "use N letters or digits, by default 2",
    ADDITIONAL_SUFFIX = "--additional-suffix=SUFFIX": "end each name with SUFFIX",
    ELIDE_EMPTY_FILES = "-e, --elide-empty-files": "make no empty pieces",
    VERBOSE = "--verbose": "name each piece",
}

pub const SPLIT: Utility = utility!(
    split,
    "Usage: split [OPTION]... [FILE [PREFIX]]
Cut a file into pieces named PREFIXaa, PREFIXab and so on.",
    split
);

pub const DD: Utility = utility!(
    dd,
    "Usage: dd [OPERAND]...
Copy blocks of a file.

Operands  if=FILE of=FILE bs=SIZE ibs=SIZE obs=SIZE count=N skip=N seek=N status=none|noxfer|progress
          conv=notrunc,ucase,lcase,sync,excl,nocreat,fsync  iflag=fullblock,skip_bytes,count_bytes  oflag=append,seek_bytes"
);

async fn tee(cx: &mut Context, args: &Arguments) -> Outcome {
    for (_, signal) in [(tee::IGNORE_INTERRUPTS, Signal::INT), (tee::OUTPUT_ERROR, Signal::PIPE)]
        .into_iter()
        .filter(|&(option, _)| args.has(option))
    {
        cx.os.set_disposition(signal, Disposition::Ignore)?;
    }
    let mut outputs: Vec<(Fd, &[u8])> = vec![(STDOUT, b"standard output")];
    for path in &args.operands {
        let opened =
            cx.os.open(path, if args.has(tee::APPEND) { OpenOptions::APPEND } else { OpenOptions::CREATE }).await;
        outputs.extend(
            cx.check(opened.map_err(|error| format!("{}: {error}", maybe_quote(path)))).map(|fd| (fd, &path[..])),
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
                Err(Errno::BrokenPipe) if args.has(tee::OUTPUT_ERROR) => {}
                Err(error) => cx.error(format!("{}: {error}", maybe_quote(name))),
            }
        }
    }
    Ok(())
}

/// Names and opens the pieces.
struct Pieces<'a> {
    args: &'a Arguments,
    next: u64,
    length: usize,
    open: Option<Fd>,
}

impl Pieces<'_> {
    fn suffix(&self) -> Option<Vec<u8>> {
        let alphabet: &[u8] =
            if self.args.has(split::NUMERIC_SUFFIXES) { b"0123456789" } else { b"abcdefghijklmnopqrstuvwxyz" };
        let (base, mut number, mut length, mut suffix) =
            (alphabet.len() as u64, self.next, self.length as u32, Vec::new());
        // Unless the length is fixed, the last letter starts longer names, which still sort in order.
        let grows = !self.args.has_any(&[split::SUFFIX_LENGTH, split::NUMBER])
            && self.args.value(split::NUMERIC_SUFFIXES).is_none_or(<[u8]>::is_empty);
        while grows && let Some(rest) = number.checked_sub((base - 1) * base.pow(length - 1)) {
            suffix.push(alphabet[alphabet.len() - 1]);
            (number, length) = (rest, length + 1);
        }
        suffix.extend((0..length).rev().map(|place| alphabet[(number / base.saturating_pow(place) % base) as usize]));
        (number < base.saturating_pow(length)).then_some(suffix)
    }

    fn finish(&mut self, cx: &Context) -> Result<(), Errno> {
        self.open.take().map_or(Ok(()), |fd| cx.os.close(fd))
    }

    async fn write(&mut self, cx: &mut Context, bytes: &[u8]) -> Outcome {
        let fd = match self.open {
            Some(fd) => fd,
            None => {
                let suffix = self.suffix().ok_or("output file suffixes exhausted".to_owned())?;
                let prefix = self.args.operands.get(1).map_or(&b"x"[..], |prefix| prefix);
                let name = [prefix, &suffix, self.args.value(split::ADDITIONAL_SUFFIX).unwrap_or_default()].concat();
                self.args.has(split::VERBOSE).then(|| writeln!(cx.out, "creating file {}", quote(&name)));
                self.next += 1;
                cx.breathe().await?;
                *self.open.insert(
                    cx.os
                        .open(&name, OpenOptions::CREATE)
                        .await
                        .map_err(|error| format!("{}: {error}", maybe_quote(&name)))?,
                )
            }
        };
        Ok(cx.os.write_all(fd, bytes).await?)
    }

    async fn by_number(&mut self, cx: &mut Context, spec: &[u8], text: &[u8]) -> Outcome {
        let (how, numbers) = if let [how @ (b'l' | b'r'), b'/', rest @ ..] = spec { (*how, rest) } else { (0, spec) };
        let (only, count) = match numbers.split(|&byte| byte == b'/').map(parse::<usize>).collect::<Vec<_>>()[..] {
            [Some(count @ 1..)] => (None, count),
            [Some(only @ 1..), Some(count)] if only <= count => (Some(only - 1), count),
            _ => fail!("invalid number of chunks: {}", quote_value(spec)),
        };
        if !self.args.has(split::SUFFIX_LENGTH) {
            self.length = self.length.max(
                (count - 1).max(1).ilog(if self.args.has(split::NUMERIC_SUFFIXES) { 10 } else { 26 }) as usize + 1,
            );
        }
        let boundary = |index: usize| match (text.len() / count).max(1).saturating_mul(index).min(text.len()) {
            _ if index == count => text.len(),
            end @ 1.. if how == b'l' => {
                memchr::memchr(b'\n', &text[end - 1..]).map_or(text.len(), |length| end + length)
            }
            end => end,
        };
        for index in only.map_or(0..count, |only| only..only + 1) {
            let piece = match how {
                b'r' => {
                    text.split_inclusive(|&byte| byte == b'\n').skip(index).step_by(count).flatten().copied().collect()
                }
                _ => text[boundary(index)..boundary(index + 1)].to_vec(),
            };
            if only.is_some() {
                cx.out.put(&piece);
            } else if !piece.is_empty() || !self.args.has(split::ELIDE_EMPTY_FILES) {
                self.write(cx, &piece).await?;
                self.finish(cx)?;
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

async fn split(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    let path = inputs(&args.operands)[0];
    let mut reader =
        cx.open(path).await.map_err(|error| format!("cannot open {} for reading: {error}", quote(path)))?;
    let next = args.value(split::NUMERIC_SUFFIXES).and_then(parse).unwrap_or(0);
    let mut pieces =
        Pieces { args, next, length: width_option(args, split::SUFFIX_LENGTH, "suffix length", 2)?, open: None };
    if let Some(spec) = args.value(split::NUMBER) {
        return pieces.by_number(cx, spec, &reader.read_all().await?).await;
    }
    let unit =
        args.last_of(&[split::LINES, split::BARE_LINES, split::BYTES, split::LINE_BYTES]).unwrap_or(split::LINES);
    let size @ 1.. = count_option(args, unit, "size")?.unwrap_or(1000) else { fail!("invalid size: ‘0’") };
    let mut left = size;
    while let text @ [_, ..] =
        reader.fill_to(if unit == split::LINE_BYTES { size.saturating_add(1) } else { 1 }).await?
    {
        let (length, used) = match unit {
            split::BYTES => (text.len().min(left), text.len().min(left)),
            split::LINE_BYTES => (
                text.get(..size).map_or(text.len(), |most| memchr::memrchr(b'\n', most).map_or(size, |end| end + 1)),
                size,
            ),
            _ => match memchr::memchr_iter(b'\n', text).take(left).zip(1..).last() {
                Some((end, count)) if count == left => (end + 1, count),
                last => (text.len(), last.map_or(0, |(_, count)| count)),
            },
        };
        pieces.write(cx, reader.consume(length)).await?;
        left -= used;
        if left == 0 {
            left = pieces.finish(cx).map(|()| size)?;
        }
    }
    Ok(())
}

async fn dd(cx: &mut Context, args: &Arguments) -> Outcome {
    const MAX_BLOCK: u64 = 256 << 20;
    const FLAGS: &str = "notrunc ucase lcase sync excl nocreat fsync fdatasync noerror fullblock skip_bytes count_bytes append seek_bytes direct dsync";
    let value = |name: &str| {
        args.operands.iter().rev().find_map(|operand| operand.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
    };
    let is_known = |operand: &&Vec<u8>| {
        "if= of= bs= ibs= obs= count= skip= seek= status= conv= iflag= oflag="
            .split(' ')
            .any(|name| operand.starts_with(name.as_bytes()))
    };
    let flags = |name| value(name).into_iter().flat_map(|list| list.split(|&byte| byte == b','));
    if let Some(unknown) = args.operands.iter().find(|operand| !is_known(operand)) {
        usage!("unrecognized operand {}", quote_value(unknown));
    } else if let Some(unknown) = ["conv", "iflag", "oflag"]
        .into_iter()
        .flat_map(flags)
        .find(|flag| !FLAGS.split(' ').any(|known| known.as_bytes() == *flag))
    {
        usage!("invalid conversion or flag: {}", quote_value(unknown));
    }
    let has = |name, flag: &str| flags(name).any(|given| given == flag.as_bytes());
    let number = |name| {
        value(name)
            .map(|text| parse_size(text).ok_or_else(|| format!("invalid number: {}", quote_value(text))))
            .transpose()
    };
    let (size, out_size) =
        (number("bs")?.or(number("ibs")?).unwrap_or(512), number("bs")?.or(number("obs")?).unwrap_or(512));
    if !(1..=MAX_BLOCK).contains(&size) || out_size == 0 {
        fail!("a block must have from 1 to {MAX_BLOCK} bytes");
    }
    let in_bytes = |name, side, size: u64| {
        Ok::<_, String>(
            number(name)?.map(|count| count.saturating_mul(if has(side, &format!("{name}_bytes")) { 1 } else { size })),
        )
    };
    let (mut skip, mut left, seek) = (
        in_bytes("skip", "iflag", size)?.unwrap_or(0),
        in_bytes("count", "iflag", size)?.unwrap_or(u64::MAX),
        in_bytes("seek", "oflag", out_size)?.unwrap_or(0),
    );
    let open = async |name, options, default| match value(name) {
        Some(path) => {
            cx.os.open(path, options).await.map_err(|error| format!("failed to open {}: {error}", quote(path)))
        }
        None => Ok(default),
    };
    let options = OpenOptions {
        create: !has("conv", "nocreat"),
        exclusive: has("conv", "excl"),
        append: has("oflag", "append"),
        ..OpenOptions::WRITE
    };
    let (input, output, started) =
        (open("if", OpenOptions::READ, STDIN).await?, open("of", options, STDOUT).await?, cx.os.monotonic());
    if value("of").is_some() && !has("conv", "notrunc") && cx.os.fstat(output)?.is_file() {
        cx.os.truncate(output, seek)?;
    }
    if seek > 0 {
        cx.os.seek(output, SeekFrom::Start(seek))?;
    }
    let (mut block, mut reads, mut total) = (vec![0; size as usize], [0u64; 2], 0u64);
    if cx.os.seek(input, SeekFrom::Current(skip as i64)).is_ok() {
        skip = 0;
    }
    while left > 0 {
        let wanted = size.min(if skip > 0 { skip } else { left }) as usize;
        let mut count = cx.os.read(input, &mut block[..wanted]).await?;
        while has("iflag", "fullblock")
            && count < wanted
            && let more @ 1.. = cx.os.read(input, &mut block[count..wanted]).await?
        {
            count += more;
        }
        if count == 0 {
            break;
        } else if skip > 0 {
            skip -= count as u64;
            continue;
        }
        reads[usize::from(count < block.len())] += 1;
        if has("conv", "sync") {
            block[count..].fill(0);
            count = block.len();
        }
        has("conv", "ucase").then(|| block.make_ascii_uppercase());
        has("conv", "lcase").then(|| block.make_ascii_lowercase());
        cx.os
            .write_all(output, &block[..count])
            .await
            .map_err(|error| format!("error writing {}: {error}", quote(value("of").unwrap_or(b"standard output"))))?;
        (left, total) = (left - wanted as u64, total + count as u64);
        if size > 4096 { cx.os.yield_now().await } else { cx.breathe().await? }
    }
    let writes = if value("bs").is_some() { reads } else { [total / out_size, (total % out_size).min(1)] };
    let seconds = (cx.os.monotonic() - started).as_secs_f64().max(1e-6);
    if value("status") != Some(b"none") {
        cx.note(format!("{}+{} records in\n{}+{} records out", reads[0], reads[1], writes[0], writes[1]));
    }
    if !matches!(value("status"), Some(b"none" | b"noxfer")) {
        let sizes = [(1000u64, ["kB", "MB", "GB"]), (1024, ["KiB", "MiB", "GiB"])]
            .into_iter()
            .filter(|(base, _)| total >= *base)
            .map(|(base, units)| {
                let power = total.ilog(base).min(3);
                let amount = total as f64 / base.pow(power) as f64;
                format!("{amount:.0$} {1}", usize::from(amount < 9.95), units[power as usize - 1])
            });
        let sizes = if total < 1000 { String::new() } else { format!(" ({})", sizes.collect::<Vec<_>>().join(", ")) };
        cx.note(format!(
            "{total} byte{}{sizes} copied, {seconds:.6} s, {:.1} MB/s",
            if total == 1 { "" } else { "s" },
            total as f64 / seconds / 1e6
        ));
    }
    Ok(())
}
