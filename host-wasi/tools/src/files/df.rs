use super::du::size_format;
use crate::support::numbers::SizeFormat;
use crate::support::prelude::*;

options! {
    mod opt;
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
    opt
);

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
            opt::HUMAN_READABLE,
            opt::SI,
            opt::KIBIBYTES,
            opt::MEBIBYTES,
            opt::BLOCK_SIZE,
        ],
    )? {
        SizeFormat::Blocks { .. } if args.has(opt::INODES) => SizeFormat::blocks(1),
        format => format,
    };
    let names_ours = |option| args.values(option).any(|kind| kind == b"tmpfs");
    if names_ours(opt::EXCLUDE_TYPE) || (args.has(opt::TYPE) && !names_ours(opt::TYPE)) {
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
        _ if args.has(opt::INODES) => ("Inodes".into(), "IFree", "IUse%"),
        SizeFormat::Human { .. } => ("Size".into(), "Avail", "Use%"),
        SizeFormat::Blocks { size, .. } if args.has(opt::PORTABILITY) => {
            (format!("{size}-blocks"), "Available", "Capacity")
        }
        SizeFormat::Blocks { size, .. } => {
            let unit = crate::support::numbers::human_size(*size, 1024).replace(".0", "");
            (
                format!("{unit}{}-blocks", if *size < 1024 { "B" } else { "" }),
                if args.has(opt::OUTPUT) {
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
            if args.has(opt::INODES) {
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
        let (total, free) = if args.has(opt::INODES) {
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
        args.has(opt::TOTAL)
            .then(|| row(["total", "-", "-"], grand_total, all_free)),
    );
    let mut columns: Vec<usize> = (0..FIELDS.len())
        .filter(|&index| !args.has(opt::OUTPUT) && (index != 1 || args.has(opt::PRINT_TYPE)))
        .collect();
    for word in args
        .values(opt::OUTPUT)
        .flat_map(|list| list.split(|&byte| byte == b','))
    {
        if matches!(word, b"itotal" | b"iused" | b"iavail" | b"ipcent" | b"file") {
            return Err(cx.unsupported(format!("the field {}", show(word))));
        }
        let field = choose(opt::OUTPUT, word, &FIELDS)?;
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
