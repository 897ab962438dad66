mod layout;

use crate::support::numbers::SizeFormat;
use crate::support::order::{compare_versions, sort_with};
use crate::support::path::join;
use crate::support::prelude::*;
use crate::support::unicode::display_width;
use crate::support::walk::sorted_entries;
use layout::{Layout, Style};
use std::cmp::Ordering;
use tellin_os::{DirEntry, Time};
use tellin_text::pattern::Pattern;

options! {
    mod opt;
    ALL = "-a, --all": "include names that start with a dot",
    ALMOST_ALL = "-A, --almost-all": "likewise, except . and ..",
    AUTHOR = "--author": "with -l, show the author, who is the owner",
    FOLLOW_TO_FOLDERS = "--dereference-command-line-symlink-to-dir": "follow operands that are links to folders",
    SHOW_CONTROL_CHARS = "--show-control-chars": "undo -q",
    ESCAPE = "-b, --escape": "show odd characters as C escapes",
    BLOCK_SIZE = "--block-size=SIZE": "show sizes in units of SIZE",
    IGNORE_BACKUPS = "-B, --ignore-backups": "leave out names that end with ~",
    CHANGE_TIME = "-c": "use the time of the last change of status",
    COLUMNS = "-C": "list in columns",
    COLOR = "--color[=WHEN]": "always, auto or never",
    DIRECTORY = "-d, --directory": "list folders, not their contents",
    ALL_UNSORTED = "-f": "same as -aU",
    CLASSIFY = "-F, --classify[=WHEN]": "append one of */=@| to names",
    FILE_TYPE = "--file-type": "likewise, except *",
    FORMAT = "--format=WORD": "across, commas, long, single-column or vertical",
    FULL_TIME = "--full-time": "same as -l --time-style=full-iso",
    LONG_NO_OWNER = "-g": "like -l, without the owner",
    GROUP_DIRECTORIES_FIRST = "--group-directories-first": "list folders before files",
    NO_GROUP = "-G, --no-group": "leave out the group",
    HUMAN_READABLE = "-h, --human-readable": "show sizes like 1K and 234M",
    SI = "--si": "likewise, in powers of 1000",
    DEREFERENCE_COMMAND_LINE = "-H, --dereference-command-line": "follow links that are operands",
    HIDE = "--hide=PATTERN": "like -I, unless -a or -A is given",
    INDICATOR_STYLE = "--indicator-style=WORD": "none, slash, file-type or classify",
    INODE = "-i, --inode": "show inode numbers",
    IGNORE = "-I, --ignore=PATTERN": "leave out names that match",
    KIBIBYTES = "-k, --kibibytes": "count blocks of 1024 bytes",
    LONG = "-l": "use the long format",
    DEREFERENCE = "-L, --dereference": "follow every link",
    COMMAS = "-m": "separate names with commas",
    NUMERIC_UID_GID = "-n, --numeric-uid-gid": "like -l, with numeric owners",
    LITERAL = "-N, --literal": "do not quote names",
    LONG_NO_GROUP = "-o": "like -l, without the group",
    SLASH = "-p": "append / to folders",
    HIDE_CONTROL_CHARS = "-q, --hide-control-chars": "show control characters as ?",
    QUOTE_NAME = "-Q, --quote-name": "put names in double quotes",
    QUOTING_STYLE = "--quoting-style=WORD": "literal, shell, shell-always, shell-escape, shell-escape-always, c or escape",
    REVERSE = "-r, --reverse": "reverse the order",
    RECURSIVE = "-R, --recursive": "list subfolders too",
    SIZE = "-s, --size": "show the space that each file takes",
    BY_SIZE = "-S": "sort by size, largest first",
    SORT = "--sort=WORD": "none, name, size, time, version, extension or width",
    TIME = "--time=WORD": "atime, ctime or mtime",
    TIME_STYLE = "--time-style=STYLE": "full-iso, long-iso, iso, locale or +FORMAT",
    BY_TIME = "-t": "sort by time, newest first",
    TABSIZE = "-T, --tabsize=COLS": "assume tab stops every COLS",
    ACCESS_TIME = "-u": "use the time of the last access",
    UNSORTED = "-U": "do not sort",
    BY_VERSION = "-v": "sort numbers within names by value",
    WIDTH = "-w, --width=COLS": "the width of the output; 0 is unlimited",
    ROWS = "-x": "list in rows",
    BY_EXTENSION = "-X": "sort by extension",
    ZERO = "--zero": "end each line with NUL",
    ONE_PER_LINE = "-1": "list one name on each line",
}

pub const LS: Utility = utility!(
    ls,
    "Usage: ls [OPTION]... [FILE]...
List files and the contents of folders.",
    opt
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
        let sort = match args.last_of(&[
            opt::BY_TIME,
            opt::BY_SIZE,
            opt::UNSORTED,
            opt::ALL_UNSORTED,
            opt::BY_VERSION,
            opt::BY_EXTENSION,
            opt::SORT,
        ]) {
            Some(opt::SORT) => {
                let words = [
                    "none",
                    "name",
                    "size",
                    "time",
                    "version",
                    "extension",
                    "width",
                ];
                choose(opt::SORT, args.value(opt::SORT).unwrap_or_default(), &words)?
            }
            Some(opt::BY_TIME) => "time",
            Some(opt::BY_SIZE) => "size",
            Some(opt::BY_VERSION) => "version",
            Some(opt::BY_EXTENSION) => "extension",
            Some(_) => "none",
            None if style.clock != Clock::Modified && style.layout != Layout::Long => "time",
            None => "name",
        };
        let hidden = args
            .values(opt::HIDE)
            .filter(|_| !args.has_any(&[opt::ALL, opt::ALMOST_ALL]));
        let backups = args.values(opt::IGNORE_BACKUPS).map(|_| &b"*~"[..]);
        let ignored = args
            .values(opt::IGNORE)
            .chain(hidden)
            .chain(backups)
            .map(|source| cx.pattern(source, false))
            .collect();
        Ok(Self {
            args,
            style,
            sort,
            ignored,
        })
    }

    fn sort(&self, cx: &Context, files: &mut Vec<File>) {
        if self.sort == "none" {
            return;
        }
        let (reverse, clock) = (self.args.has(opt::REVERSE), self.style.clock);
        let grouped = self.args.has(opt::GROUP_DIRECTORIES_FIRST);
        let is_dir =
            |file: &File| grouped && cx.os.stat(&file.path).is_ok_and(|target| target.is_dir());
        let aligns = self.sort == "width" && self.style.aligns(files.iter());
        let width = |file: &File| {
            let quoted = self.style.quoted(&file.name);
            display_width(&quoted) + usize::from(aligns && quoted == file.name)
        };
        sort_with(files, &|a, b| {
            let order = match self.sort {
                "time" => clock.of(b).cmp(&clock.of(a)),
                "size" => b.metadata.size.cmp(&a.metadata.size),
                "version" => compare_versions(&a.name, &b.name),
                "extension" => extension(&a.name).cmp(extension(&b.name)),
                "width" => width(a).cmp(&width(b)),
                _ => Ordering::Equal,
            };
            let order = order.then_with(|| a.name.cmp(&b.name));
            is_dir(b)
                .cmp(&is_dir(a))
                .then(if reverse { order.reverse() } else { order })
        });
    }

    fn operand(&self, cx: &Context, path: &[u8]) -> Result<Metadata, Errno> {
        let follows = match self.args.last_of(&[
            opt::DEREFERENCE,
            opt::DEREFERENCE_COMMAND_LINE,
            opt::FOLLOW_TO_FOLDERS,
        ]) {
            Some(opt::FOLLOW_TO_FOLDERS) => true,
            Some(_) => return cx.os.stat(path),
            None => {
                !self.args.has(opt::DIRECTORY)
                    && self.style.marks != "classify"
                    && self.style.layout != Layout::Long
            }
        };
        cx.os
            .stat(path)
            .ok()
            .filter(|target| follows && target.is_dir())
            .map_or_else(|| cx.os.lstat(path), Ok)
    }

    fn contents(&self, cx: &mut Context, folder: &[u8]) -> Result<Vec<File>, Errno> {
        let mut entries = sorted_entries(&*cx.os, folder)?;
        let shown = self
            .args
            .last_of(&[opt::ALL, opt::ALMOST_ALL, opt::ALL_UNSORTED]);
        if shown.is_some_and(|option| option != opt::ALMOST_ALL) {
            entries.splice(
                ..0,
                [".", ".."].map(|name| DirEntry {
                    name: name.into(),
                    kind: FileKind::Directory,
                }),
            );
        }
        let mut files = Vec::new();
        for DirEntry { name, .. } in entries {
            let hidden = name.starts_with(b".");
            let ignores = |pattern: &Pattern| {
                pattern.matches(&name) && (!hidden || pattern.names_leading_dot())
            };
            if (hidden && shown.is_none()) || self.ignored.iter().any(ignores) {
                continue;
            }
            let path = join(folder, &name);
            let target = if self.args.has(opt::DEREFERENCE) {
                cx.os.stat(&path).ok()
            } else {
                None
            };
            match target.map_or_else(|| cx.os.lstat(&path), Ok) {
                Ok(metadata) => files.push(File {
                    name,
                    path,
                    metadata,
                }),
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
    for path in if args.operands.is_empty() {
        &here[..]
    } else {
        &args.operands
    } {
        match lister.operand(cx, path) {
            Ok(metadata) => files.push(File {
                name: path.clone(),
                path: path.clone(),
                metadata,
            }),
            Err(error) => cx.error(format!("cannot access {}: {error}", quote(path))),
        }
    }
    lister.sort(cx, &mut files);
    let (folders, files): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|file| file.metadata.is_dir() && !args.has(opt::DIRECTORY));
    lister.style.list(cx, &files, &folders);

    let mut first = files.is_empty();
    let mut waiting: Vec<(File, usize)> = folders
        .into_iter()
        .rev()
        .map(|folder| (folder, 0))
        .collect();
    let mut ancestors: Vec<Metadata> = Vec::new();
    while let Some((folder, depth)) = waiting.pop() {
        ancestors.truncate(depth);
        if ancestors
            .iter()
            .any(|ancestor| ancestor.is_same_file(&folder.metadata))
        {
            cx.error(format!(
                "{}: not listing already-listed directory",
                maybe_quote(&folder.path)
            ));
            continue;
        }
        ancestors.push(folder.metadata);
        let files = match lister.contents(cx, &folder.path) {
            Ok(files) => files,
            Err(error) => {
                cx.warn(format!(
                    "cannot open directory {}: {error}",
                    quote(&folder.path)
                ));
                cx.status = cx.status.max(if depth == 0 { 2 } else { 1 });
                continue;
            }
        };
        if args.operands.len() > 1 || args.has(opt::RECURSIVE) {
            cx.out.put(if std::mem::take(&mut first) {
                b""
            } else {
                b"\n"
            });
            cx.out.extend(lister.style.quoted(&folder.path));
            cx.out.line(b":");
        }
        if lister.style.layout == Layout::Long || lister.style.shows_blocks() {
            let blocks: u64 = files.iter().map(|file| file.metadata.blocks).sum();
            cx.out.record(
                format!(
                    "total {}",
                    SizeFormat::show(&lister.style.blocks, blocks * 512)
                )
                .as_bytes(),
                line_end(args, opt::ZERO),
            );
        }
        lister.style.list(cx, &files, &[]);
        let descends = |file: &File| {
            args.has(opt::RECURSIVE)
                && file.metadata.is_dir()
                && !matches!(&file.name[..], b"." | b"..")
        };
        waiting.extend(
            files
                .into_iter()
                .rev()
                .filter(descends)
                .map(|file| (file, depth + 1)),
        );
        cx.breathe().await?;
    }
    Ok(())
}
