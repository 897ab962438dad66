//! How much space files and filesystems take.

use crate::support::numbers::SizeFormat;
use crate::support::path::base_name;
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use std::collections::BTreeSet;

pub const DU: Utility = utility!(
    du,
    "Usage: du [OPTION]... [FILE]...
Print the space that each folder takes.
  -a, --all              also print files
  -s, --summarize        print only the operands
  -d, --max-depth=N      print only N levels
  -c, --total            add a total
  -S, --separate-dirs    do not count subfolders
  --apparent-size        count bytes, not blocks
  -b, --bytes            likewise, and print bytes
  --inodes               count files
  -h, --human-readable   print sizes such as 1K
  --si                   likewise, in powers of 1000
  -k                     print KiB (the default)
  -m                     print MiB
  -B, --block-size=SIZE  print units of SIZE
  -t, --threshold=SIZE   print only what is at least SIZE
  --exclude=PATTERN      skip files that match
  -L, --dereference      follow links
  -H, -D, --dereference-args  follow links that are operands
  -l, --count-links      count a file once for each name
  -x, --one-file-system  stay on one filesystem
  -0, --null             end lines with NUL"
);

pub const DF: Utility = utility!(
    df,
    "Usage: df [OPTION]... [FILE]...
Print the space on the filesystems that hold files.
  -h, --human-readable   print sizes such as 1K
  -H, --si               likewise, in powers of 1000
  -k                     print KiB (the default)
  -m                     print MiB
  -B, --block-size=SIZE  print units of SIZE
  -i, --inodes           count files
  -T, --print-type       add the type
  -P, --portability      use POSIX's headings
  --output=FIELDS        some of source, fstype, size, used, avail, pcent and target
  -l, -a                 ignored"
);

fn size_format(args: &Arguments, decimal: &'static str) -> Result<SizeFormat, String> {
    Ok(match args.last_of(&["-h", decimal, "-k", "-m", "-b", "-B", "--inodes", "-i"]) {
        Some("-h") => SizeFormat::Human { base: 1024 },
        Some("-m") => SizeFormat::blocks(1 << 20),
        Some("-b" | "--inodes" | "-i") => SizeFormat::blocks(1),
        Some("-B") => SizeFormat::parse(args.value("-B").unwrap_or_default())?,
        None | Some("-k") => SizeFormat::blocks(1024),
        Some(_) => SizeFormat::Human { base: 1000 },
    })
}

async fn du(cx: &mut Context, args: &Arguments) -> Outcome {
    let format = size_format(args, "--si")?;
    let deepest = count_option(args, "-d", "maximum depth")?.unwrap_or(if args.has("-s") { 0 } else { usize::MAX });
    let least = count_option(args, "-t", "--threshold argument")?.unwrap_or(0) as u64;
    let excluded: Vec<_> = args.values("--exclude").map(|pattern| cx.pattern(pattern, false)).collect();
    let follow = if args.has("-L") {
        Follow::Always
    } else if args.has("-H") {
        Follow::Root
    } else {
        Follow::Never
    };
    let print = |out: &mut Writer, size, path: &[u8]| {
        write!(out, "{}\t", format.show(size));
        out.record(path, if args.has("-0") { 0 } else { b'\n' });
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
                        || (*device.get_or_insert(file.device) != file.device && args.has("-x"))
                        || (!seen.insert((file.device, file.inode)) && !args.has("-l"))
                    {
                        walk.prune();
                        continue;
                    }
                    let size = if args.has("--inodes") {
                        1
                    } else if args.has_any(&["-b", "--apparent-size"]) {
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
            if let Some(parent) = open.last_mut().filter(|_| !(entry.is_dir() && args.has("-S"))) {
                *parent += size;
            }
            if entry.depth <= deepest && size >= least && (entry.depth == 0 || entry.is_dir() || args.has("-a")) {
                print(&mut cx.out, size, &entry.path);
            }
        }
    }
    if args.has("-c") {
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
    let format = size_format(args, "-H")?;
    let (size, free, share) = match &format {
        _ if args.has("-i") => ("Inodes".into(), "IFree", "IUse%"),
        SizeFormat::Human { .. } => ("Size".into(), "Avail", "Use%"),
        SizeFormat::Blocks { size, .. } if args.has("-P") => (format!("{size}-blocks"), "Available", "Capacity"),
        SizeFormat::Blocks { size, .. } => {
            let unit = crate::support::numbers::human_size(*size, 1024).replace(".0", "");
            (
                format!("{unit}{}-blocks", if *size < 1024 { "B" } else { "" }),
                if args.has("--output") { "Avail" } else { "Available" },
                "Use%",
            )
        }
    };
    let mut rows = vec![
        ["Filesystem", "Type", &size, if args.has("-i") { "IUsed" } else { "Used" }, free, share, "Mounted on"]
            .map(String::from),
    ];
    for path in if args.operands.is_empty() { vec![&b"/"[..]] } else { inputs(&args.operands) } {
        let found = cx.os.space(path).and_then(|space| Ok((space, mount_point(&*cx.os, path)?)));
        let Some((space, target)) = cx.check(found.map_err(|error| format!("{}: {error}", maybe_quote(path)))) else {
            continue;
        };
        let (total, free) =
            if args.has("-i") { (space.total_files, space.free_files) } else { (space.total_bytes, space.free_bytes) };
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
        (0..FIELDS.len()).filter(|&index| !args.has("--output") && (index != 1 || args.has("-T"))).collect();
    for word in args.values("--output").flat_map(|list| list.split(|&byte| byte == b',')) {
        let field = choose("--output", word, &FIELDS)?;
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
