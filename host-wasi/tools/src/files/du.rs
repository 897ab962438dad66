use crate::support::numbers::SizeFormat;
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use std::collections::BTreeSet;
use tellin_os::Time;
use tellin_text::pattern::Pattern;
use tellin_text::printf::format_date;

options! {
    mod du;
    ALL = "-a, --all": "also print files",
    SUMMARIZE = "-s, --summarize": "print only the operands",
    MAX_DEPTH = "-d, --max-depth=N": "print only N levels",
    TOTAL = "-c, --total": "add a total",
    SEPARATE_DIRS = "-S, --separate-dirs": "do not count subfolders",
    APPARENT_SIZE = "--apparent-size": "count bytes, not blocks",
    BYTES = "-b, --bytes": "likewise, and print bytes",
    INODES = "--inodes": "count files",
    HUMAN_READABLE = "-h, --human-readable": "print sizes such as 1K",
    SI = "--si": "likewise, in powers of 1000",
    KIBIBYTES = "-k": "print KiB (the default)",
    MEBIBYTES = "-m": "print MiB",
    BLOCK_SIZE = "-B, --block-size=SIZE": "print units of SIZE",
    THRESHOLD = "-t, --threshold=SIZE": "print only what is at least SIZE, or with - at most",
    TIME = "--time[=WORD]": "add the latest time of modification, or atime or ctime",
    TIME_STYLE = "--time-style=STYLE": "full-iso, long-iso, iso or +FORMAT",
    FILES0_FROM = "--files0-from=FILE": "read NUL-terminated names from FILE",
    EXCLUDE_FROM = "-X, --exclude-from=FILE": "skip files that match a pattern in FILE",
    NO_DEREFERENCE = "-P, --no-dereference": "follow no links (the default)",
    EXCLUDE = "--exclude=PATTERN": "skip files that match",
    DEREFERENCE = "-L, --dereference": "follow links",
    DEREFERENCE_ARGS = "-H, -D, --dereference-args": "follow links that are operands",
    COUNT_LINKS = "-l, --count-links": "count a file once for each name",
    ONE_FILE_SYSTEM = "-x, --one-file-system": "stay on one filesystem",
    NULL = "-0, --null": "end lines with NUL",
}

pub const DU: Utility = utility!(
    du,
    "Usage: du [OPTION]... [FILE]...
Print the space that each folder takes.",
    du
);

/// What the last of the options about units asks for. `options` are those of `-h`, `--si`, `-k`, `-m` and `-B`, and then
/// any that ask for plain counts.
pub fn size_format(cx: &Context, args: &Arguments, options: &[Opt]) -> Result<SizeFormat, String> {
    let last = args
        .last_of(options)
        .and_then(|last| options.iter().position(|&option| option == last));
    Ok(match last {
        Some(0) => SizeFormat::Human { base: 1024 },
        Some(1) => SizeFormat::Human { base: 1000 },
        None => SizeFormat::inherited(cx, &format!("{}_BLOCK_SIZE", cx.name.to_ascii_uppercase()))
            .unwrap_or(SizeFormat::blocks(1024)),
        Some(2) => SizeFormat::blocks(1024),
        Some(3) => SizeFormat::blocks(1 << 20),
        Some(4) => SizeFormat::parse(args.value(options[4]).unwrap_or_default())?,
        Some(_) => SizeFormat::blocks(1),
    })
}

/// What a file comes to, or a folder with all that it holds.
#[derive(Clone, Copy)]
struct Tally {
    size: u64,
    latest: Time,
}

impl Tally {
    const NOTHING: Self = Self {
        size: 0,
        latest: Time {
            seconds: i64::MIN,
            nanoseconds: 0,
        },
    };

    fn add(&mut self, other: Self) {
        *self = Self {
            size: self.size.saturating_add(other.size),
            latest: self.latest.max(other.latest),
        };
    }
}

struct Counter<'a> {
    args: &'a Arguments,
    format: SizeFormat,
    clock: &'static str,
    time_format: Option<(Vec<u8>, jiff::tz::TimeZone)>,
    deepest: usize,
    shown_sizes: std::ops::RangeInclusive<u64>,
    excluded: Vec<Pattern>,
    seen: BTreeSet<(u64, u64)>,
    total: Tally,
}

impl<'a> Counter<'a> {
    async fn new(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let depth = count_option(args, du::MAX_DEPTH, "maximum depth")?;
        if args.has(du::SUMMARIZE) && (args.has(du::ALL) || depth.is_some_and(|depth| depth > 0)) {
            usage!("cannot both summarize and show more entries");
        }
        let threshold = args.value(du::THRESHOLD).unwrap_or(b"0");
        let size =
            crate::support::numbers::parse_size(threshold.strip_prefix(b"-").unwrap_or(threshold));
        let size =
            size.ok_or_else(|| format!("invalid --threshold argument {}", quote(threshold)))?;
        let mut excluded: Vec<_> = args
            .values(du::EXCLUDE)
            .map(|pattern| cx.pattern(pattern, false))
            .collect();
        for path in args.values(du::EXCLUDE_FROM) {
            excluded.extend(
                lines(&cx.contents(path).await?, b'\n').map(|pattern| cx.pattern(pattern, false)),
            );
        }
        let time_format = match args
            .value(du::TIME_STYLE)
            .or(cx.var("TIME_STYLE"))
            .unwrap_or(b"long-iso")
        {
            _ if !args.has(du::TIME) => None,
            [b'+', format @ ..] => Some(format),
            style => Some(
                match choose("time style", style, &["full-iso", "long-iso", "iso"])? {
                    "full-iso" => &b"%F %T.%N %z"[..],
                    "long-iso" => b"%F %R",
                    _ => b"%F",
                },
            ),
        };
        let units = [
            du::HUMAN_READABLE,
            du::SI,
            du::KIBIBYTES,
            du::MEBIBYTES,
            du::BLOCK_SIZE,
            du::BYTES,
        ];
        Ok(Self {
            args,
            format: match size_format(cx, args, &units)? {
                SizeFormat::Blocks { .. } if args.has(du::INODES) => SizeFormat::blocks(1),
                format => format,
            },
            clock: match args.value(du::TIME).unwrap_or_default() {
                b"" => "mtime",
                word => choose(
                    du::TIME,
                    word,
                    &["atime", "access", "use", "ctime", "status"],
                )?,
            },
            time_format: time_format
                .map(<[u8]>::to_vec)
                .zip(Some(cx.time_zone().await)),
            deepest: if args.has(du::SUMMARIZE) {
                0
            } else {
                depth.unwrap_or(usize::MAX)
            },
            shown_sizes: if threshold.starts_with(b"-") {
                0..=size
            } else {
                size..=u64::MAX
            },
            excluded,
            seen: BTreeSet::new(),
            total: Tally::NOTHING,
        })
    }

    fn is_excluded(&self, path: &[u8]) -> bool {
        let mut starts = [0]
            .into_iter()
            .chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1));
        !self.excluded.is_empty()
            && starts.any(|start| {
                self.excluded
                    .iter()
                    .any(|pattern| pattern.matches(&path[start..]))
            })
    }

    fn measure(&self, file: &Metadata) -> Tally {
        let size = match self.args.has_any(&[du::BYTES, du::APPARENT_SIZE]) {
            _ if self.args.has(du::INODES) => 1,
            true => file.size,
            false => file.blocks * 512,
        };
        let latest = match self.clock {
            "mtime" => file.modified,
            "ctime" | "status" => file.changed,
            _ => file.accessed,
        };
        Tally { size, latest }
    }

    fn print(&self, tally: Tally, path: &[u8], out: &mut Writer) {
        write!(out, "{}\t", self.format.show(tally.size));
        if let Some((format, zone)) = &self.time_format {
            format_date(format, tally.latest, zone, out);
            out.push(b'\t');
        }
        out.record(path, line_end(self.args, du::NULL));
    }

    async fn count(&mut self, cx: &mut Context, root: &[u8]) -> Outcome {
        let args = self.args;
        let follow =
            match args.last_of(&[du::DEREFERENCE, du::DEREFERENCE_ARGS, du::NO_DEREFERENCE]) {
                Some(du::DEREFERENCE) => Follow::Always,
                Some(du::DEREFERENCE_ARGS) => Follow::Root,
                _ => Follow::Never,
            };
        let (mut walk, mut open, mut device) = (Walk::new(&cx.os, root, follow), Vec::new(), None);
        while let Some(visit) = walk.next() {
            cx.breathe().await?;
            let (entry, tally) = match visit {
                Visit::Enter(entry) => {
                    let file = entry.metadata(&*cx.os)?;
                    let is_foreign = *device.get_or_insert(file.device) != file.device
                        && args.has(du::ONE_FILE_SYSTEM);
                    if self.is_excluded(&entry.path)
                        || is_foreign
                        || !(self.seen.insert((file.device, file.inode))
                            || args.has(du::COUNT_LINKS))
                    {
                        walk.prune();
                        continue;
                    }
                    let tally = self.measure(&file);
                    self.total.add(tally);
                    if entry.is_dir() {
                        open.push(tally);
                        continue;
                    }
                    (entry, tally)
                }
                Visit::Leave(entry) => (entry, open.pop().unwrap_or(Tally::NOTHING)),
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    cx.error(format!("cannot access {}: {error}", quote(&path)));
                    continue;
                }
            };
            if let Some(parent) = open
                .last_mut()
                .filter(|_| !(entry.is_dir() && args.has(du::SEPARATE_DIRS)))
            {
                parent.add(tally);
            }
            let is_listed = entry.depth == 0 || entry.is_dir() || args.has(du::ALL);
            if is_listed && entry.depth <= self.deepest && self.shown_sizes.contains(&tally.size) {
                self.print(tally, &entry.path, &mut cx.out);
            }
        }
        Ok(())
    }
}

async fn du(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut counter = Counter::new(cx, args).await?;
    if args.has(du::INODES) && args.has_any(&[du::BYTES, du::APPARENT_SIZE]) {
        cx.warn("warning: options --apparent-size and -b are ineffective with --inodes".into());
    }
    let roots = match args.value(du::FILES0_FROM) {
        Some(path) => {
            expect_operands(args, 0, 0)?;
            lines(&cx.contents(path).await?, 0)
                .map(<[u8]>::to_vec)
                .collect()
        }
        None if args.operands.is_empty() => vec![b".".to_vec()],
        None => args.operands.clone(),
    };
    for root in roots {
        counter.count(cx, &root).await?;
    }
    if args.has(du::TOTAL) {
        counter.print(counter.total, b"total", &mut cx.out);
    }
    Ok(())
}
