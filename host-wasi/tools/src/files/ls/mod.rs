mod layout;

use crate::support::numbers::SizeFormat;
use crate::support::order::{compare_versions, sort_with};
use crate::support::path::join;
use crate::support::prelude::*;
use crate::support::walk::sorted_entries;
use layout::{Layout, Style};
use std::cmp::Ordering;
use tellin_os::{DirEntry, Time};
use tellin_text::pattern::Pattern;

pub const LS: Utility = utility!(
    ls,
    "Usage: ls [OPTION]... [FILE]...
List files and the contents of folders.
  -a, --all                  include names that start with a dot
  -A, --almost-all           likewise, except . and ..
  -b, --escape               show odd characters as C escapes
  --block-size=SIZE          show sizes in units of SIZE
  -B, --ignore-backups       leave out names that end with ~
  -c                         use the time of the last change of status
  -C                         list in columns
  --color[=WHEN]             always, auto or never
  -d, --directory            list folders, not their contents
  -f                         same as -aU
  -F, --classify[=WHEN]      append one of */=@| to names
  --file-type                likewise, except *
  --format=WORD              across, commas, long, single-column or vertical
  --full-time                same as -l --time-style=full-iso
  -g                         like -l, without the owner
  --group-directories-first  list folders before files
  -G, --no-group             leave out the group
  -h, --human-readable       show sizes like 1K and 234M
  --si                       likewise, in powers of 1000
  -H, --dereference-command-line  follow links that are operands
  --hide=PATTERN             like -I, unless -a or -A is given
  --indicator-style=WORD     none, slash, file-type or classify
  -i, --inode                show inode numbers
  -I, --ignore=PATTERN       leave out names that match
  -k, --kibibytes            count blocks of 1024 bytes
  -l                         use the long format
  -L, --dereference          follow every link
  -m                         separate names with commas
  -n, --numeric-uid-gid      like -l, with numeric owners
  -N, --literal              do not quote names
  -o                         like -l, without the group
  -p                         append / to folders
  -q, --hide-control-chars   show control characters as ?
  -Q, --quote-name           put names in double quotes
  --quoting-style=WORD       literal, shell, shell-always, shell-escape, shell-escape-always, c or escape
  -r, --reverse              reverse the order
  -R, --recursive            list subfolders too
  -s, --size                 show the space that each file takes
  -S                         sort by size, largest first
  --sort=WORD                none, name, size, time, version or extension
  --time=WORD                atime, ctime or mtime
  --time-style=STYLE         full-iso, long-iso, iso, locale or +FORMAT
  -t                         sort by time, newest first
  -T, --tabsize=COLS         assume tab stops every COLS
  -u                         use the time of the last access
  -U                         do not sort
  -v                         sort numbers within names by value
  -w, --width=COLS           the width of the output; 0 is unlimited
  -x                         list in rows
  -X                         sort by extension
  --zero                     end each line with NUL
  -1                         list one name on each line"
)
.failing_with(2);

struct File {
    name: Vec<u8>,
    path: Vec<u8>,
    metadata: Metadata,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clock {
    Modified,
    Accessed,
    Changed,
}

impl Clock {
    fn of(self, file: &File) -> Time {
        match self {
            Self::Modified => file.metadata.modified,
            Self::Accessed => file.metadata.accessed,
            Self::Changed => file.metadata.changed,
        }
    }
}

struct Lister<'a> {
    args: &'a Arguments,
    style: Style,
    sort: &'static str,
    ignored: Vec<Pattern>,
}

fn extension(name: &[u8]) -> &[u8] {
    memchr::memrchr(b'.', name).map_or(b"", |dot| &name[dot..])
}

impl<'a> Lister<'a> {
    async fn new(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let style = Style::new(cx, args).await?;
        let sort = match args.last_of(&["-t", "-S", "-U", "-f", "-v", "-X", "--sort"]) {
            Some("--sort") => {
                let words = ["none", "name", "size", "time", "version", "extension"];
                choose("--sort", args.value("--sort").unwrap_or_default(), &words)?
            }
            Some("-t") => "time",
            Some("-S") => "size",
            Some("-v") => "version",
            Some("-X") => "extension",
            Some(_) => "none",
            None if style.clock != Clock::Modified && style.layout != Layout::Long => "time",
            None => "name",
        };
        let hidden = args.values("--hide").filter(|_| !args.has_any(&["-a", "-A"]));
        let backups = args.values("-B").map(|_| &b"*~"[..]);
        let ignored = args.values("-I").chain(hidden).chain(backups).map(|source| cx.pattern(source, false)).collect();
        Ok(Self { args, style, sort, ignored })
    }

    fn sort(&self, cx: &Context, files: &mut Vec<File>) {
        if self.sort == "none" {
            return;
        }
        let (reverse, clock) = (self.args.has("-r"), self.style.clock);
        let grouped = self.args.has("--group-directories-first");
        let is_dir = |file: &File| grouped && cx.os.stat(&file.path).is_ok_and(|target| target.is_dir());
        sort_with(files, &|a, b| {
            let order = match self.sort {
                "time" => clock.of(b).cmp(&clock.of(a)),
                "size" => b.metadata.size.cmp(&a.metadata.size),
                "version" => compare_versions(&a.name, &b.name),
                "extension" => extension(&a.name).cmp(extension(&b.name)),
                _ => Ordering::Equal,
            };
            let order = order.then_with(|| a.name.cmp(&b.name));
            is_dir(b).cmp(&is_dir(a)).then(if reverse { order.reverse() } else { order })
        });
    }

    fn operand(&self, cx: &Context, path: &[u8]) -> Result<Metadata, Errno> {
        if self.args.has_any(&["-L", "-H"]) {
            return cx.os.stat(path);
        }
        let follows = !self.args.has_any(&["-d", "-F"]) && self.style.layout != Layout::Long;
        cx.os.stat(path).ok().filter(|target| follows && target.is_dir()).map_or_else(|| cx.os.lstat(path), Ok)
    }

    fn contents(&self, cx: &mut Context, folder: &[u8]) -> Result<Vec<File>, Errno> {
        let mut entries = sorted_entries(&*cx.os, folder)?;
        let shown = self.args.last_of(&["-a", "-A", "-f"]);
        if shown.is_some_and(|option| option != "-A") {
            entries.splice(..0, [".", ".."].map(|name| DirEntry { name: name.into(), kind: FileKind::Directory }));
        }
        let mut files = Vec::new();
        for DirEntry { name, .. } in entries {
            let hidden = name.starts_with(b".");
            let ignores = |pattern: &Pattern| pattern.matches(&name) && (!hidden || pattern.names_leading_dot());
            if (hidden && shown.is_none()) || self.ignored.iter().any(ignores) {
                continue;
            }
            let path = join(folder, &name);
            let target = if self.args.has("-L") { cx.os.stat(&path).ok() } else { None };
            match target.map_or_else(|| cx.os.lstat(&path), Ok) {
                Ok(metadata) => files.push(File { name, path, metadata }),
                Err(error) => {
                    cx.warn(format!("cannot access {}: {error}", quote(&path)));
                    cx.status = cx.status.max(1);
                }
            }
        }
        self.sort(cx, &mut files);
        Ok(files)
    }
}

async fn ls(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut lister = Lister::new(cx, args).await?;
    let here = [b".".to_vec()];
    let mut files = Vec::new();
    for path in if args.operands.is_empty() { &here[..] } else { &args.operands } {
        match lister.operand(cx, path) {
            Ok(metadata) => files.push(File { name: path.clone(), path: path.clone(), metadata }),
            Err(error) => cx.error(format!("cannot access {}: {error}", quote(path))),
        }
    }
    lister.sort(cx, &mut files);
    let (folders, files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.metadata.is_dir() && !args.has("-d"));
    lister.style.list(cx, &files, &folders);

    let mut first = files.is_empty();
    let mut waiting: Vec<(File, usize)> = folders.into_iter().rev().map(|folder| (folder, 0)).collect();
    let mut ancestors: Vec<Metadata> = Vec::new();
    while let Some((folder, depth)) = waiting.pop() {
        ancestors.truncate(depth);
        if ancestors.iter().any(|ancestor| ancestor.is_same_file(&folder.metadata)) {
            cx.error(format!("{}: not listing already-listed directory", maybe_quote(&folder.path)));
            continue;
        }
        ancestors.push(folder.metadata);
        let files = match lister.contents(cx, &folder.path) {
            Ok(files) => files,
            Err(error) => {
                cx.warn(format!("cannot open directory {}: {error}", quote(&folder.path)));
                cx.status = cx.status.max(if depth == 0 { 2 } else { 1 });
                continue;
            }
        };
        if args.operands.len() > 1 || args.has("-R") {
            cx.out.put(if std::mem::take(&mut first) { b"" } else { b"\n" });
            cx.out.extend(lister.style.quoted(&folder.path));
            cx.out.line(b":");
        }
        if lister.style.layout == Layout::Long || args.has("-s") {
            let blocks: u64 = files.iter().map(|file| file.metadata.blocks).sum();
            writeln!(cx.out, "total {}", SizeFormat::show(&lister.style.blocks, blocks * 512));
        }
        lister.style.list(cx, &files, &[]);
        let descends =
            |file: &File| args.has("-R") && file.metadata.is_dir() && !matches!(&file.name[..], b"." | b"..");
        waiting.extend(files.into_iter().rev().filter(descends).map(|file| (file, depth + 1)));
        cx.breathe().await?;
    }
    Ok(())
}
