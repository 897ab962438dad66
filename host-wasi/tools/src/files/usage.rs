//! How much space files and filesystems take.

use crate::support::numbers::SizeFormat;
use crate::support::path::base_name;
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use std::collections::BTreeSet;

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
    THRESHOLD = "-t, --threshold=SIZE": "print only what is at least SIZE",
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
fn size_format(args: &Arguments, options: &[Opt]) -> Result<SizeFormat, String> {
    let last = args.last_of(options).and_then(|last| options.iter().position(|&option| option == last));
    Ok(match last {
        Some(0) => SizeFormat::Human { base: 1024 },
        Some(1) => SizeFormat::Human { base: 1000 },
        Some(2) | None => SizeFormat::blocks(1024),
        Some(3) => SizeFormat::blocks(1 << 20),
        Some(4) => SizeFormat::parse(args.value(options[4]).unwrap_or_default())?,
        Some(_) => SizeFormat::blocks(1),
    })
}

async fn du(cx: &mut Context, args: &Arguments) -> Outcome {
    let format = size_format(
        args,
        &[du::HUMAN_READABLE, du::SI, du::KIBIBYTES, du::MEBIBYTES, du::BLOCK_SIZE, du::BYTES, du::INODES],
    )?;
    let deepest = count_option(args, du::MAX_DEPTH, "maximum depth")?.unwrap_or(if args.has(du::SUMMARIZE) {
        0
    } else {
        usize::MAX
    });
    let least = count_option(args, du::THRESHOLD, "--threshold argument")?.unwrap_or(0) as u64;
    let excluded: Vec<_> = args.values(du::EXCLUDE).map(|pattern| cx.pattern(pattern, false)).collect();
    let follow = if args.has(du::DEREFERENCE) {
        Follow::Always
    } else if args.has(du::DEREFERENCE_ARGS) {
        Follow::Root
    } else {
        Follow::Never
    };
    let print = |out: &mut Writer, size, path: &[u8]| {
        write!(out, "{}\t", format.show(size));
        out.record(path, if args.has(du::NULL) { 0 } else { b'\n' });
    };
    let (mut seen, mut total) = (BTreeSet::new(), 0);
    for root in if args.operands.is_empty() { vec![&b"."[..]] } else { inputs(&args.operands) } {
        let (mut walk, mut open, mut device) = (Walk::new(&cx.os, root, follow), Vec::new(), None);
        while let Some(visit) = walk.next() {
            cx.breathe().await?;
            let (entry, size) = match visit {
                Visit::Enter(entry) => {
                    let file = entry.metadata(&*cx.os)?;
                    if excluded
                        .iter()
                        .any(|pattern| pattern.matches(base_name(&entry.path)) || pattern.matches(&entry.path))
                        || (*device.get_or_insert(file.device) != file.device && args.has(du::ONE_FILE_SYSTEM))
                        || (!seen.insert((file.device, file.inode)) && !args.has(du::COUNT_LINKS))
                    {
                        walk.prune();
                        continue;
                    }
                    let size = if args.has(du::INODES) {
                        1
                    } else if args.has_any(&[du::BYTES, du::APPARENT_SIZE]) {
                        file.size
                    } else {
                        file.blocks * 512
                    };
                    total += size;
                    if entry.is_dir() {
                        open.push(size);
                        continue;
                    }
                    (entry, size)
                }
                Visit::Leave(entry) => (entry, open.pop().unwrap_or(0)),
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    cx.error(format!("cannot access {}: {error}", quote(&path)));
                    continue;
                }
            };
            if let Some(parent) = open.last_mut().filter(|_| !(entry.is_dir() && args.has(du::SEPARATE_DIRS))) {
                *parent += size;
            }
            if entry.depth <= deepest && size >= least && (entry.depth == 0 || entry.is_dir() || args.has(du::ALL)) {
                print(&mut cx.out, size, &entry.path);
            }
        }
    }
    if args.has(du::TOTAL) {
        print(&mut cx.out, total, b"total");
    }
    Ok(())
}

/// The outermost folder above `path` on the same filesystem.
fn mount_point(os: &dyn Os, path: &[u8]) -> Result<String, Errno> {
    let (path, device) = (os.real_path(path)?, os.stat(path)?.device);
    let mut folders = [&b"/"[..]].into_iter().chain(crate::support::path::ancestors(&path));
    Ok(show(folders.find(|folder| os.stat(folder).is_ok_and(|file| file.device == device)).unwrap_or(&path)))
}

async fn df(cx: &mut Context, args: &Arguments) -> Outcome {
    const FIELDS: [&str; 7] = ["source", "fstype", "size", "used", "avail", "pcent", "target"];
    const WIDTHS: [usize; 7] = [14, 4, 5, 5, 5, 4, 0];
    let format =
        size_format(args, &[df::HUMAN_READABLE, df::SI, df::KIBIBYTES, df::MEBIBYTES, df::BLOCK_SIZE, df::INODES])?;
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
                if args.has(df::OUTPUT) { "Avail" } else { "Available" },
                "Use%",
            )
        }
    };
    let mut rows = vec![
        ["Filesystem", "Type", &size, if args.has(df::INODES) { "IUsed" } else { "Used" }, free, share, "Mounted on"]
            .map(String::from),
    ];
    for path in if args.operands.is_empty() { vec![&b"/"[..]] } else { inputs(&args.operands) } {
        let found = cx.os.space(path).and_then(|space| Ok((space, mount_point(&*cx.os, path)?)));
        let Some((space, target)) = cx.check(found.map_err(|error| format!("{}: {error}", maybe_quote(path)))) else {
            continue;
        };
        let (total, free) = if args.has(df::INODES) {
            (space.total_files, space.free_files)
        } else {
            (space.total_bytes, space.free_bytes)
        };
        let used = total.saturating_sub(free);
        let share = format!("{}%", (u128::from(used) * 100).div_ceil(total.max(1).into()));
        rows.push([
            "tmpfs".into(),
            "tmpfs".into(),
            format.show(total),
            format.show(used),
            format.show(free),
            share,
            target,
        ]);
    }
    let mut columns: Vec<usize> =
        (0..FIELDS.len()).filter(|&index| !args.has(df::OUTPUT) && (index != 1 || args.has(df::PRINT_TYPE))).collect();
    for word in args.values(df::OUTPUT).flat_map(|list| list.split(|&byte| byte == b',')) {
        let field = choose(df::OUTPUT, word, &FIELDS)?;
        columns.extend(FIELDS.iter().position(|known| *known == field));
    }
    for row in rows.iter().filter(|_| rows.len() > 1) {
        let cells = columns.iter().map(|&index| {
            let width = rows.iter().map(|row| row[index].len()).fold(WIDTHS[index], usize::max);
            if (2..6).contains(&index) { format!("{:>width$}", row[index]) } else { format!("{:width$}", row[index]) }
        });
        cx.out.line(cells.collect::<Vec<_>>().join(" ").trim_end().as_bytes());
    }
    Ok(())
}
