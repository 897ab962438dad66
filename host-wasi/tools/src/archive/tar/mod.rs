mod create;
mod header;

use super::deflate::Source;
use super::unpack::{Content, Unpacker};
use crate::sed::Renaming;
use crate::support::mode::describe;
use crate::support::path::{ancestors, trim_slashes};
use crate::support::prelude::*;
use crate::support::quote::c_escape;
use header::{BLOCK, Header};
use jiff::tz::TimeZone;
use tellin_os::{Fd, STDOUT, SeekFrom, Time};
use tellin_text::pattern::Pattern;
use tellin_text::printf::strftime;

options! {
    mod opt;
    CREATE = "-c, --create": "create an archive",
    APPEND = "-r, --append": "add to one",
    LIST = "-t, --list": "list one",
    EXTRACT = "-x, --extract, --get": "unpack one",
    FILE = "-f, --file=ARCHIVE": "use ARCHIVE, not standard input or output",
    GZIP = "-z, --gzip, --gunzip": "compress with gzip; reading needs no option",
    AUTO_COMPRESS = "-a, --auto-compress": "do so if the name ends in .gz or .tgz",
    DIRECTORY = "-C, --directory=DIR": "work in DIR",
    VERBOSE = "-v, --verbose": "list the members; with -t or twice, in detail",
    FILES_FROM = "-T, --files-from=FILE": "archive the files that FILE names",
    NULL = "--null": "its names end with NUL",
    EXCLUDE = "--exclude=PATTERN": "skip names that match",
    EXCLUDE_FROM = "-X, --exclude-from=FILE": "read such patterns from FILE",
    EXCLUDE_VCS = "--exclude-vcs": "skip .git and the like",
    NO_RECURSION = "--no-recursion": "archive folders without their contents",
    DEREFERENCE = "-h, --dereference": "archive what links point to",
    MTIME = "--mtime=DATE": "record this time",
    OWNER = "--owner=NAME": "record this owner",
    GROUP = "--group=NAME": "record this group",
    NUMERIC_OWNER = "--numeric-owner": "record no names of owners",
    STRIP_COMPONENTS = "--strip-components=N": "unpack without N leading parts of each name",
    TRANSFORM = "--transform=EXPRESSION": "change names with an s command of sed",
    REMOVE_FILES = "--remove-files": "remove the files once they are archived",
    WILDCARDS = "--wildcards": "the names to list or unpack are patterns",
    TO_STDOUT = "-O, --to-stdout": "unpack to standard output",
    KEEP_OLD_FILES = "-k, --keep-old-files": "fail rather than replace a file",
    SKIP_OLD_FILES = "--skip-old-files": "skip it silently",
    TOUCH = "-m, --touch": "do not restore times",
    PRESERVE_PERMISSIONS = "-p, --preserve-permissions, --same-permissions": "ignore the umask",
    @no_effect
    "--sort=ORDER": "members are always in the order of their names",
    "-o, --no-same-owner": "owners are not restored",
}

pub const TAR: Utility = utility!(
    tar,
    "Usage: tar (-c | -r | -t | -x) [OPTION]... [FILE]...
Create, list or unpack an archive. Nothing is unpacked outside the target folder.",
    opt
)
.failing_with(2)
.rewriting(|args| {
    // In the old style, as in `tar czf x`, letters have no dash and their values follow in order.
    let Some(letters) = args.first().filter(|first| !first.starts_with(b"-")).cloned() else { return };
    let mut rest = args.split_off(1).into_iter();
    *args = letters
        .iter()
        .flat_map(|&letter| [Some(vec![b'-', letter]), b"fCTX".contains(&letter).then(|| rest.next()).flatten()])
        .flatten()
        .collect();
    args.extend(rest);
});

struct Listing {
    detail: usize,
    to_stderr: bool,
    /// Of the owner and the size together. It only grows.
    width: usize,
    zone: TimeZone,
}

impl Listing {
    async fn new(cx: &Context, detail: usize, to_stderr: bool) -> Self {
        Self { detail, to_stderr, width: 19, zone: cx.time_zone().await }
    }

    fn announce(&mut self, cx: &mut Context, header: &Header, name: &[u8]) {
        let mut line = c_escape(name, "");
        if self.detail > 1 {
            let (letter, link) = match header.kind {
                b'1' => ('h', " link to "),
                b'2' => ('l', " -> "),
                kind => (
                    if kind == b'5' {
                        'd'
                    } else if kind == b'6' {
                        'p'
                    } else {
                        '-'
                    },
                    "",
                ),
            };
            let owner = [0, 1]
                .map(|index| {
                    if header.owners[index].is_empty() {
                        header.ids[index].to_string()
                    } else {
                        show(&header.owners[index])
                    }
                })
                .join("/");
            self.width = self.width.max(owner.len() + 1 + header.size.to_string().len());
            let (mut time, width) = (Vec::new(), self.width - owner.len());
            strftime(b"%F %R", Time { seconds: header.time, nanoseconds: 0 }, &self.zone, &mut time);
            line = format!(
                "{letter}{} {owner}{:width$} {} {line}{link}{}",
                &describe(FileKind::File, header.mode)[1..],
                header.size,
                show(&time),
                c_escape(&header.link, "")
            );
        }
        match self.detail {
            0 => {}
            _ if self.to_stderr => cx.note(line),
            _ => cx.out.line(line.as_bytes()),
        }
    }
}

async fn excluded(cx: &Context, args: &Arguments) -> Outcome<Vec<Pattern>> {
    let mut text = args.values(opt::EXCLUDE).collect::<Vec<_>>().join(&b'\n');
    if args.has(opt::EXCLUDE_VCS) {
        text.extend(b"\n.git\n.gitignore\n.gitattributes\n.gitmodules\n.hg\n.hgignore\n.svn\nCVS");
    }
    for path in args.values(opt::EXCLUDE_FROM) {
        text.extend([&b"\n"[..], &cx.contents(path).await?].concat());
    }
    Ok(lines(&text, b'\n').filter(|line| !line.is_empty()).map(|line| cx.pattern(trim_slashes(line), false)).collect())
}

/// Whether a pattern matches the end of `path`, from the start of any of its parts.
fn has_name(patterns: &[Pattern], path: &[u8]) -> bool {
    let path = trim_slashes(path);
    [0].into_iter()
        .chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1))
        .any(|start| patterns.iter().any(|pattern| pattern.matches(&path[start..])))
}

fn enter(cx: &Context, folder: &[u8]) -> Outcome {
    Ok(cx.os.chdir(folder).map_err(|error| format!("{}: Cannot open: {error}", show(folder)))?)
}

/// Reads a member's data, and writes it to `to`.
async fn transfer(cx: &Context, source: &mut Source, header: &Header, to: Option<Fd>) -> Outcome {
    let mut left = header.size;
    while left > 0 {
        let wanted = left.min(tellin_text::stream::BLOCK as u64) as usize;
        let data = source
            .next(wanted.next_multiple_of(BLOCK))
            .await?
            .get(..wanted)
            .ok_or("Unexpected EOF in archive".to_owned())?;
        if let Some(fd) = to {
            cx.os.write_all(fd, data).await?;
        }
        left -= wanted as u64;
        cx.os.yield_now().await;
    }
    Ok(())
}

async fn unpack(
    cx: &mut Context,
    args: &Arguments,
    unpacker: &mut Unpacker,
    source: &mut Source,
    header: &Header,
) -> Outcome {
    let count = count_option(args, opt::STRIP_COMPONENTS, "number of elements")?.unwrap_or(0);
    let strip = |name: &[u8]| {
        name.split(|&byte| byte == b'/').filter(|part| !part.is_empty()).skip(count).collect::<Vec<_>>().join(&b'/')
    };
    let (path, os) = (strip(&header.name), cx.os.clone());
    let content = match header.kind {
        b'0' if !header.name.ends_with(b"/") => Ok(Content::File),
        b'0' | b'5' => Ok(Content::Folder),
        b'1' => Ok(Content::HardLink(strip(&header.link))),
        b'2' => Ok(Content::Symlink(header.link.clone())),
        b'6' => Ok(Content::Fifo),
        _ => Err(Errno::Other("this kind of member is not supported")),
    };
    let mode = if args.has(opt::PRESERVE_PERMISSIONS) || os.credentials().effective_uid == 0 {
        header.mode
    } else {
        header.mode & 0o777 & !cx.umask()
    };
    let time = if args.has(opt::TOUCH) { os.now().seconds } else { header.time };
    let is_old = header.kind != b'5' && os.lstat(&path).is_ok();
    let created = match content {
        _ if path.is_empty() || (is_old && args.has(opt::SKIP_OLD_FILES)) => Ok(None),
        _ if is_old && args.has(opt::KEEP_OLD_FILES) => Err(Errno::Exists),
        Ok(content) => unpacker.create(&*os, &path, &content, mode, time).await,
        Err(error) => Err(error),
    };
    let fd = cx.check(created.map_err(|error| format!("{}: Cannot open: {error}", show(&header.name)))).flatten();
    transfer(cx, source, header, fd).await?;
    Ok(fd.map_or(Ok(()), |fd| Unpacker::close(&*os, fd, &path, mode, time))?)
}

async fn read(cx: &mut Context, args: &Arguments, mut source: Source) -> Outcome {
    let (patterns, lists, mut unpacker) = (excluded(cx, args).await?, args.has(opt::LIST), Unpacker::default());
    args.values(opt::DIRECTORY).try_for_each(|folder| enter(cx, folder))?;
    let mut listing =
        Listing::new(cx, args.values(opt::VERBOSE).count() + usize::from(lists), args.has(opt::TO_STDOUT)).await;
    let mut wanted: Vec<_> =
        args.operands.iter().map(|name| (trim_slashes(name), cx.pattern(trim_slashes(name), false), false)).collect();
    let renaming = Renaming::new(args.values(opt::TRANSFORM))?;
    while let Some(mut header) = Header::read(&mut source).await? {
        let ways: Vec<&[u8]> = ancestors(&header.name).chain([trim_slashes(&header.name)]).collect();
        let mut is_chosen = wanted.is_empty();
        for (_, _, seen) in wanted.iter_mut().filter(|(name, pattern, _)| {
            ways.iter().any(|way| way == name || (args.has(opt::WILDCARDS) && pattern.matches(way)))
        }) {
            (*seen, is_chosen) = (true, true);
        }
        is_chosen &= !ways.iter().any(|way| has_name(&patterns, way));
        if is_chosen {
            listing.announce(cx, &header, &header.name);
        }
        if is_chosen && !lists && !args.has(opt::TO_STDOUT) {
            header.rename(&renaming);
            unpack(cx, args, &mut unpacker, &mut source, &header).await?;
        } else {
            transfer(cx, &mut source, &header, (is_chosen && !lists).then_some(STDOUT)).await?;
        }
        cx.breathe().await?;
    }
    // The writer of a pipe should not be cut off, and a compressed file's checksum is at its end.
    while !source.next(tellin_text::stream::BLOCK).await?.is_empty() {
        cx.breathe().await?;
    }
    wanted
        .iter()
        .filter(|(.., seen)| !seen)
        .for_each(|(name, ..)| cx.error(format!("{}: Not found in archive", show(name))));
    Ok(unpacker.finish(&*cx.os)?)
}

/// Where the members of an archive end.
async fn end_of_members(cx: &Context, fd: Fd) -> Outcome<u64> {
    let (mut source, mut end) = (Source::new(Reader::new(&cx.os, fd)).await?, 0);
    if source.is_compressed {
        fail!("Cannot update compressed archives");
    }
    while let Some(header) = Header::read(&mut source).await? {
        transfer(cx, &mut source, &header, None).await?;
        end = source.position;
    }
    Ok(cx.os.seek(fd, SeekFrom::Start(end))?)
}

async fn tar(cx: &mut Context, args: &Arguments) -> Outcome {
    let [action] = [opt::CREATE, opt::APPEND, opt::LIST, opt::EXTRACT]
        .into_iter()
        .filter(|&action| args.has(action))
        .collect::<Vec<_>>()[..]
    else {
        usage!("You must specify one of the '-crtx' options");
    };
    let path = args.value(opt::FILE).unwrap_or(b"-");
    let cannot_open = |error| format!("{}: Cannot open: {error}", show(path));
    if matches!(action, opt::LIST | opt::EXTRACT) {
        let source = Source::new(cx.open(path).await.map_err(cannot_open)?).await?;
        read(cx, args, source).await?;
    } else if args.operands.is_empty() && !args.has(opt::FILES_FROM) {
        usage!("Cowardly refusing to create an empty archive");
    } else {
        let options = if action == opt::APPEND { OpenOptions::READ_WRITE } else { OpenOptions::CREATE };
        let fd = if path == b"-" { STDOUT } else { cx.os.open(path, options).await.map_err(cannot_open)? };
        let written = if action == opt::APPEND { end_of_members(cx, fd).await? } else { 0 };
        create::create(
            cx,
            args,
            fd,
            written,
            action == opt::CREATE && (args.has(opt::GZIP) || (args.has(opt::AUTO_COMPRESS) && path.ends_with(b"gz"))),
        )
        .await?;
    }
    if cx.status != 0 { fail!("Exiting with failure status due to previous errors") } else { Ok(()) }
}
