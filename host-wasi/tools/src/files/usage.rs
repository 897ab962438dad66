//! How much space files and filesystems take.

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

options! {
    mod df;
    HUMAN_READABLE = "-h, --human-readable": "print sizes such as 1K",
    SI = "-H, --si": "likewise, in powers of 1000",
    KIBIBYTES = "-k": "print KiB (the default)",
    MEBIBYTES = "-m": "print MiB",
    BLOCK_SIZE = "-B, --block-size=SIZE": "print units of SIZE",
    INODES = "-i, --inodes": "count files",
    PRINT_TYPE = "-T, --print-type": "add the type",
    PORTABILITY = "-P, --portability": "use POSIX's headings",
    OUTPUT = "--output=FIELDS": "some of source, fstype, size, used, avail, pcent and target",
    TYPE = "-t, --type=TYPE": "only filesystems of TYPE; all are tmpfs",
    EXCLUDE_TYPE = "-x, --exclude-type=TYPE": "only others",
    TOTAL = "--total": "add a total",
    @no_effect
    "-l, --local": "every filesystem is local",
    "-a, --all": "none is hidden",
    "--sync, --no-sync": "the figures are always current",
}

pub const DF: Utility = utility!(
    df,
    "Usage: df [OPTION]... [FILE]...
Print the space on the filesystems that hold files.",
    df
);

/// What the last of the options about units asks for. `options` are those of `-h`, `--si`, `-k`, `-m` and `-B`, and then
/// any that ask for plain counts.
fn size_format(cx: &Context, args: &Arguments, options: &[Opt]) -> Result<SizeFormat, String> {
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

/// The outermost folder above `path` on the same filesystem.
pub fn mount_point(os: &dyn Os, path: &[u8]) -> Result<String, Errno> {
    let (path, device) = (os.real_path(path)?, os.stat(path)?.device);
    let mut folders = [&b"/"[..]]
        .into_iter()
        .chain(crate::support::path::ancestors(&path));
    Ok(show(
        folders
            .find(|folder| os.stat(folder).is_ok_and(|file| file.device == device))
            .unwrap_or(&path),
    ))
}

async fn df(cx: &mut Context, args: &Arguments) -> Outcome {
    const FIELDS: [&str; 7] = [
        "source", "fstype", "size", "used", "avail", "pcent", "target",
    ];
    const WIDTHS: [usize; 7] = [14, 4, 5, 5, 5, 4, 0];
    let format = match size_format(
        cx,
        args,
        &[
            df::HUMAN_READABLE,
            df::SI,
            df::KIBIBYTES,
            df::MEBIBYTES,
            df::BLOCK_SIZE,
        ],
    )? {
        SizeFormat::Blocks { .. } if args.has(df::INODES) => SizeFormat::blocks(1),
        format => format,
    };
    let names_ours = |option| args.values(option).any(|kind| kind == b"tmpfs");
    if names_ours(df::EXCLUDE_TYPE) || (args.has(df::TYPE) && !names_ours(df::TYPE)) {
        fail!("no file systems processed");
    }
    let row = |[source, kind, target]: [&str; 3], total: u64, free: u64| {
        let used = total.saturating_sub(free);
        let share = format!(
            "{}%",
            (u128::from(used) * 100).div_ceil(total.max(1).into())
        );
        [
            source.into(),
            kind.into(),
            format.show(total),
            format.show(used),
            format.show(free),
            share,
            target.into(),
        ]
    };
    let (mut grand_total, mut all_free) = (0u64, 0u64);
    let (size, free, share) = match &format {
        _ if args.has(df::INODES) => ("Inodes".into(), "IFree", "IUse%"),
        SizeFormat::Human { .. } => ("Size".into(), "Avail", "Use%"),
        SizeFormat::Blocks { size, .. } if args.has(df::PORTABILITY) => {
            (format!("{size}-blocks"), "Available", "Capacity")
        }
        SizeFormat::Blocks { size, .. } => {
            let unit = crate::support::numbers::human_size(*size, 1024).replace(".0", "");
            (
                format!("{unit}{}-blocks", if *size < 1024 { "B" } else { "" }),
                if args.has(df::OUTPUT) {
                    "Avail"
                } else {
                    "Available"
                },
                "Use%",
            )
        }
    };
    let mut rows = vec![
        [
            "Filesystem",
            "Type",
            &size,
            if args.has(df::INODES) {
                "IUsed"
            } else {
                "Used"
            },
            free,
            share,
            "Mounted on",
        ]
        .map(String::from),
    ];
    for path in if args.operands.is_empty() {
        vec![&b"/"[..]]
    } else {
        inputs(&args.operands)
    } {
        let found = cx
            .os
            .space(path)
            .and_then(|space| Ok((space, mount_point(&*cx.os, path)?)));
        let Some((space, target)) =
            cx.check(found.map_err(|error| format!("{}: {error}", maybe_quote(path))))
        else {
            continue;
        };
        let (total, free) = if args.has(df::INODES) {
            (space.total_files, space.free_files)
        } else {
            (space.total_bytes, space.free_bytes)
        };
        rows.push(row(["tmpfs", "tmpfs", &target], total, free));
        (grand_total, all_free) = (
            grand_total.saturating_add(total),
            all_free.saturating_add(free),
        );
    }
    rows.extend(
        args.has(df::TOTAL)
            .then(|| row(["total", "-", "-"], grand_total, all_free)),
    );
    let mut columns: Vec<usize> = (0..FIELDS.len())
        .filter(|&index| !args.has(df::OUTPUT) && (index != 1 || args.has(df::PRINT_TYPE)))
        .collect();
    for word in args
        .values(df::OUTPUT)
        .flat_map(|list| list.split(|&byte| byte == b','))
    {
        if matches!(word, b"itotal" | b"iused" | b"iavail" | b"ipcent" | b"file") {
            return Err(cx.unsupported(format!("the field {}", show(word))));
        }
        let field = choose(df::OUTPUT, word, &FIELDS)?;
        columns.extend(FIELDS.iter().position(|known| *known == field));
    }
    for row in rows.iter().filter(|_| rows.len() > 1) {
        let cells = columns.iter().map(|&index| {
            let width = rows
                .iter()
                .map(|row| row[index].len())
                .fold(WIDTHS[index], usize::max);
            if (2..6).contains(&index) {
                format!("{:>width$}", row[index])
            } else {
                format!("{:width$}", row[index])
            }
        });
        cx.out
            .line(cells.collect::<Vec<_>>().join(" ").trim_end().as_bytes());
    }
    Ok(())
}
