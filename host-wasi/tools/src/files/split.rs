use crate::support::children::{c_string, shell_command, spawn};
use crate::support::prelude::*;
use tellin_os::{Disposition, Fd, Pid, Signal};

options! {
    mod opt;
    LINES = "-l, --lines=NUMBER": "NUMBER lines to a piece, by default 1000",
    BARE_LINES = "-NUM": "the same",
    BYTES = "-b, --bytes=SIZE": "SIZE bytes",
    LINE_BYTES = "-C, --line-bytes=SIZE": "whole lines, up to SIZE bytes",
    NUMBER = "-n, --number=CHUNKS": "N pieces; l/N of whole lines; r/N dealt in turn; K/N prints only the Kth",
    NUMERIC_SUFFIXES = "-d, --numeric-suffixes[=FROM]": "number the pieces",
    HEX_SUFFIXES = "-x, --hex-suffixes[=FROM]": "number them in hexadecimal",
    SEPARATOR = "-t, --separator=SEP": "lines end with SEP",
    FILTER = "--filter=COMMAND": "hand each piece to COMMAND, with its name in $FILE",
    SUFFIX_LENGTH = "-a, --suffix-length=N": "use N letters or digits, by default 2",
    ADDITIONAL_SUFFIX = "--additional-suffix=SUFFIX": "end each name with SUFFIX",
    ELIDE_EMPTY_FILES = "-e, --elide-empty-files": "make no empty pieces",
    VERBOSE = "--verbose": "name each piece",
    @no_effect
    "-u, --unbuffered": "with -n, the whole input is read first",
}

pub const SPLIT: Utility = utility!(
    split,
    "Usage: split [OPTION]... [FILE [PREFIX]]
Cut a file into pieces named PREFIXaa, PREFIXab and so on.",
    opt
);

/// Names and opens the pieces.
struct Pieces<'a> {
    args: &'a Arguments,
    next: u64,
    length: usize,
    alphabet: &'static [u8],
    /// Unless the length is fixed, the last letter starts longer names, which still sort in order.
    grows: bool,
    separator: u8,
    input: Metadata,
    open: Option<Fd>,
    /// The command that reads the open piece.
    filter: Option<Pid>,
}

impl<'a> Pieces<'a> {
    fn new(args: &'a Arguments, input: Metadata) -> Outcome<Self> {
        let numbering = args.last_of(&[opt::NUMERIC_SUFFIXES, opt::HEX_SUFFIXES]);
        let alphabet: &[u8] = match numbering {
            Some(opt::NUMERIC_SUFFIXES) => b"0123456789",
            Some(_) => b"0123456789abcdef",
            None => b"abcdefghijklmnopqrstuvwxyz",
        };
        let mut starts = [opt::NUMERIC_SUFFIXES, opt::HEX_SUFFIXES]
            .into_iter()
            .flat_map(|option| args.values(option));
        let start = starts.find(|start| !start.is_empty());
        let read = |text| {
            u64::from_str_radix(&show(text), alphabet.len() as u32)
                .map_err(|_| format!("{}: invalid start value", quote_value(text)))
        };
        let separator = match args.value(opt::SEPARATOR).unwrap_or(b"\n") {
            br"\0" => 0,
            &[separator] => separator,
            other => fail!("multi-character separator {}", quote_value(other)),
        };
        Ok(Self {
            args,
            next: start.map_or(Ok(0), read)?,
            length: width_option(args, opt::SUFFIX_LENGTH, "suffix length", 2)?,
            alphabet,
            grows: start.is_none() && !args.has_any(&[opt::SUFFIX_LENGTH, opt::NUMBER]),
            separator,
            input,
            open: None,
            filter: None,
        })
    }

    fn suffix(&self) -> Option<Vec<u8>> {
        let alphabet = self.alphabet;
        let (base, mut number, mut length, mut suffix) = (
            alphabet.len() as u64,
            self.next,
            self.length as u32,
            Vec::new(),
        );
        while self.grows
            && let Some(rest) = number.checked_sub((base - 1) * base.pow(length - 1))
        {
            suffix.push(alphabet[alphabet.len() - 1]);
            (number, length) = (rest, length + 1);
        }
        suffix.extend(
            (0..length)
                .rev()
                .map(|place| alphabet[(number / base.saturating_pow(place) % base) as usize]),
        );
        (number < base.saturating_pow(length)).then_some(suffix)
    }

    async fn finish(&mut self, cx: &mut Context) -> Outcome {
        self.open.take().map_or(Ok(()), |fd| cx.os.close(fd))?;
        let Some(child) = self.filter.take() else {
            return Ok(());
        };
        match cx.os.wait(child).await?.code() {
            0 => Ok(()),
            status => {
                cx.warn(format!("exit {status} from the filter"));
                Err(Failure::Status(status))
            }
        }
    }

    async fn start(&mut self, cx: &mut Context) -> Outcome<Fd> {
        let suffix = self
            .suffix()
            .ok_or("output file suffixes exhausted".to_owned())?;
        let prefix = self.args.operands.get(1).map_or(&b"x"[..], |prefix| prefix);
        let name = [
            prefix,
            &suffix,
            self.args.value(opt::ADDITIONAL_SUFFIX).unwrap_or_default(),
        ]
        .concat();
        self.next += 1;
        cx.breathe().await?;
        let Some(command) = self.args.value(opt::FILTER) else {
            self.args
                .has(opt::VERBOSE)
                .then(|| writeln!(cx.out, "creating file {}", quote(&name)));
            if cx
                .os
                .stat(&name)
                .is_ok_and(|file| file.is_same_file(&self.input))
            {
                fail!("{} would overwrite input; aborting", quote(&name));
            }
            return Ok(cx
                .os
                .open(&name, OpenOptions::CREATE)
                .await
                .map_err(|error| format!("{}: {error}", maybe_quote(&name)))?);
        };
        self.args
            .has(opt::VERBOSE)
            .then(|| writeln!(cx.out, "executing with FILE={}", maybe_quote(&name)));
        cx.out.flush().await?;
        let env = [
            &cx.invocation.env[..],
            &[c_string(&[b"FILE=", &name[..]].concat())],
        ]
        .concat();
        let (reading, writing) = cx.os.pipe()?;
        cx.os.set_disposition(Signal::PIPE, Disposition::Default)?;
        self.filter = Some(spawn(
            &*cx.os,
            &shell_command(command),
            &env,
            &[(reading, STDIN)],
        )?);
        // The command need not read it all.
        cx.os
            .set_disposition(Signal::PIPE, Disposition::Ignore)
            .and(cx.os.close(reading))?;
        Ok(writing)
    }

    async fn write(&mut self, cx: &mut Context, bytes: &[u8]) -> Outcome {
        let fd = match self.open {
            Some(fd) => fd,
            None => self.start(cx).await?,
        };
        self.open = Some(fd);
        match cx.os.write_all(fd, bytes).await {
            Err(Errno::BrokenPipe) if self.filter.is_some() => Ok(()),
            other => Ok(other?),
        }
    }

    async fn by_number(&mut self, cx: &mut Context, spec: &[u8], text: &[u8]) -> Outcome {
        let (how, numbers) = if let [how @ (b'l' | b'r'), b'/', rest @ ..] = spec {
            (*how, rest)
        } else {
            (0, spec)
        };
        let (only, count) = match numbers
            .split(|&byte| byte == b'/')
            .map(parse::<usize>)
            .collect::<Vec<_>>()[..]
        {
            [Some(count @ 1..)] => (None, count),
            [Some(only @ 1..), Some(count)] if only <= count => (Some(only - 1), count),
            _ => fail!("invalid number of chunks: {}", quote_value(spec)),
        };
        let needed = (count - 1).max(1).ilog(self.alphabet.len()) as usize + 1;
        if only.is_some() && self.args.has(opt::FILTER) {
            usage!("--filter does not process a chunk extracted to stdout");
        } else if self.length < needed && self.args.has(opt::SUFFIX_LENGTH) {
            fail!("the suffix length needs to be at least {needed}");
        }
        let separator = self.separator;
        self.length = self.length.max(needed);
        let boundary = |index: usize| match (text.len() / count)
            .max(1)
            .saturating_mul(index)
            .min(text.len())
        {
            _ if index == count => text.len(),
            end @ 1.. if how == b'l' => memchr::memchr(separator, &text[end - 1..])
                .map_or(text.len(), |length| end + length),
            end => end,
        };
        for index in only.map_or(0..count, |only| only..only + 1) {
            let piece = match how {
                b'r' => text
                    .split_inclusive(|&byte| byte == separator)
                    .skip(index)
                    .step_by(count)
                    .flatten()
                    .copied()
                    .collect(),
                _ => text[boundary(index)..boundary(index + 1)].to_vec(),
            };
            if only.is_some() {
                cx.out.put(&piece);
            } else if !piece.is_empty() || !self.args.has(opt::ELIDE_EMPTY_FILES) {
                self.write(cx, &piece).await?;
                self.finish(cx).await?;
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

async fn split(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    let path = inputs(&args.operands)[0];
    let mut reader = cx
        .open(path)
        .await
        .map_err(|error| format!("cannot open {} for reading: {error}", quote(path)))?;
    let ways = [
        opt::LINES,
        opt::BARE_LINES,
        opt::BYTES,
        opt::LINE_BYTES,
        opt::NUMBER,
    ];
    if args
        .flags
        .iter()
        .filter(|flag| ways.contains(&flag.name))
        .count()
        > 1
    {
        usage!("cannot split in more than one way");
    }
    let mut pieces = Pieces::new(args, cx.os.fstat(reader.fd())?)?;
    if let Some(spec) = args.value(opt::NUMBER) {
        return pieces.by_number(cx, spec, &reader.read_all().await?).await;
    }
    let (unit, separator) = (args.last_of(&ways).unwrap_or(opt::LINES), pieces.separator);
    let size @ 1.. = count_option(args, unit, "size")?.unwrap_or(1000) else {
        fail!("invalid size: ‘0’")
    };
    let mut left = size;
    while let text @ [_, ..] = reader
        .fill_to(if unit == opt::LINE_BYTES {
            size.saturating_add(1)
        } else {
            1
        })
        .await?
    {
        let (length, used) = match unit {
            opt::BYTES => (text.len().min(left), text.len().min(left)),
            opt::LINE_BYTES => (
                text.get(..size).map_or(text.len(), |most| {
                    memchr::memrchr(separator, most).map_or(size, |end| end + 1)
                }),
                size,
            ),
            _ => match memchr::memchr_iter(separator, text)
                .take(left)
                .zip(1..)
                .last()
            {
                Some((end, count)) if count == left => (end + 1, count),
                last => (text.len(), last.map_or(0, |(_, count)| count)),
            },
        };
        pieces.write(cx, reader.consume(length)).await?;
        left -= used;
        if left == 0 {
            left = pieces.finish(cx).await.map(|()| size)?;
        }
    }
    pieces.finish(cx).await
}
