//! `cp`, `mv`, `ln` and `install`: one or more sources, and a target that may be a folder.

use super::create::make_folder;
use super::remove::Removal;
use crate::support::mode;
use crate::support::path::{Missing, ancestors, base_name, canonical, create_parents, dir_name, join, relative};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use std::collections::BTreeMap;
use tellin_os::Links;

macro_rules! with_target_options {
    ($help:literal) => {
        concat!(
            $help,
            "
  -t, --target-directory=DIR  put every SOURCE in DIR
  -T, --no-target-directory   never take DEST as a folder to put things in
  -b, --backup[=HOW]          rename what is in the way; HOW is simple, numbered or none
  -S, --suffix=SUFFIX         end simple backups with SUFFIX, not ~
  -v, --verbose               say what is done"
        )
    };
}

pub const CP: Utility = utility!(
    cp,
    with_target_options!(
        "Usage: cp [OPTION]... SOURCE... DEST
Copy files.
  -r, -R, --recursive         copy folders
  -a, --archive               same as -dr --preserve=all
  -p, --preserve[=LIST]       keep mode, ownership and timestamps, or those of LIST
  --no-preserve=LIST          do not keep these
  -P, --no-dereference        copy links as links
  -d                          likewise, and keep hard links
  -L, --dereference           follow every link
  -H                          follow links that are operands
  -f, --force                 remove a DEST that cannot be opened
  --remove-destination        always remove DEST first
  -i, --interactive           ask before overwriting
  -n, --no-clobber            never overwrite
  -u, --update                overwrite only what is older
  -l, --link                  make hard links
  -s, --symbolic-link         make symbolic links
  --parents                   keep each SOURCE's whole path under DEST
  --reflink[=WHEN], --sparse[=WHEN]  ignored"
    )
);

pub const MV: Utility = utility!(
    mv,
    with_target_options!(
        "Usage: mv [OPTION]... SOURCE... DEST
Rename or move files.
  -f, --force                 do not ask
  -i, --interactive           ask before overwriting
  -n, --no-clobber            never overwrite
  -u, --update                overwrite only what is older"
    )
);

pub const LN: Utility = utility!(
    ln,
    with_target_options!(
        "Usage: ln [OPTION]... SOURCE... [DEST]
Make links.
  -s, --symbolic              make symbolic links
  -r, --relative              make them relative to where they are
  -f, --force                 remove what is in the way
  -i, --interactive           ask first
  -n, --no-dereference        do not take a link to a folder as a folder
  -L, --logical               link to what SOURCE points to
  -P, --physical              link to SOURCE itself (the default)"
    )
);

pub const INSTALL: Utility = utility!(
    install,
    with_target_options!(
        "Usage: install [OPTION]... SOURCE... DEST
Copy files and set their mode.
  -m, --mode=MODE             use MODE, not 755
  -o, --owner=OWNER           set the owner
  -g, --group=GROUP           set the group
  -d, --directory             create every operand as a folder
  -D                          create the folders that lead to DEST
  -p, --preserve-timestamps   keep the times
  -C, --compare               leave DEST alone if it is the same
  -c                          ignored"
    )
);

/// Each source, with where it goes.
fn destinations<'a>(cx: &Context, args: &'a Arguments, follows: bool) -> Outcome<Vec<(&'a [u8], Vec<u8>)>> {
    let as_folder = |path| {
        let file = if follows { cx.os.stat(path) } else { cx.os.lstat(path) }?;
        if file.is_dir() { Ok(path) } else { Err(Errno::NotDirectory) }
    };
    let (sources, folder) = match (&args.operands[..], args.value("-t")) {
        ([], _) => usage!("missing file operand"),
        (sources, Some(folder)) => {
            (sources, as_folder(folder).map_err(|error| format!("target directory {}: {error}", quote(folder)))?)
        }
        ([_], None) if cx.name == "ln" => (&args.operands[..], &b"."[..]),
        ([only], None) => usage!("missing destination file operand after {}", quote(only)),
        ([source, target], None) if args.has("-T") || as_folder(target).is_err() => {
            return Ok(vec![(source, target.clone())]);
        }
        ([_, _, extra, ..], None) if args.has("-T") => usage!("extra operand {}", quote(extra)),
        ([sources @ .., folder], None) => {
            (sources, as_folder(folder).map_err(|error| format!("target {}: {error}", quote(folder)))?)
        }
    };
    let name = |source: &'a [u8]| if args.has("--parents") { source } else { base_name(source) };
    Ok(sources.iter().map(|source| (&source[..], join(folder, name(source)))).collect())
}

/// Renames `path` if backups were asked for, and returns what `-v` says of that.
fn back_up(os: &dyn Os, args: &Arguments, path: &[u8]) -> Result<String, String> {
    let numbered = |number: u32| [path, format!(".~{number}~").as_bytes()].concat();
    let free = || (1..).find(|&number| os.lstat(&numbered(number)).is_err()).unwrap_or(1);
    let backup = match args.value("-b").or(args.value("-S").map(|_| &b""[..])) {
        None | Some(b"none" | b"off") => return Ok(String::new()),
        _ if os.lstat(path).is_err() => return Ok(String::new()),
        Some(b"numbered" | b"t") => numbered(free()),
        Some(b"" | b"existing" | b"nil") if free() > 1 => numbered(free()),
        Some(b"" | b"existing" | b"nil" | b"simple" | b"never") => [path, args.value("-S").unwrap_or(b"~")].concat(),
        Some(other) => return Err(format!("invalid argument {} for ‘backup type’", quote_value(other))),
    };
    os.rename(path, &backup).map_err(|error| format!("cannot backup {}: {error}", quote(path)))?;
    Ok(format!(" (backup: {})", quote(&backup)))
}

/// Whether `source` may take the place of the existing `target`.
async fn may_replace(
    cx: &mut Context,
    args: &Arguments,
    names: [&[u8]; 2],
    source: &Metadata,
    target: &Metadata,
) -> Result<bool, String> {
    let ([from, to], policy) =
        (names.map(quote), args.last_of(if cx.name == "mv" { &["-f", "-i", "-n"] } else { &["-i", "-n"] }));
    if policy == Some("-n") && !(source.is_dir() && cx.name == "cp") {
        return Ok(false);
    } else if source.is_same_file(target) {
        return Err(format!("{from} and {to} are the same file"));
    }
    match (source.is_dir(), target.is_dir()) {
        (true, false) => Err(format!("cannot overwrite non-directory {to} with directory {from}")),
        (false, true) => Err(format!("cannot overwrite directory {to} with non-directory")),
        (true, true) => Ok(true),
        _ if args.has("-u") && target.modified >= source.modified => Ok(false),
        _ => Ok(policy != Some("-i") || cx.confirm(format!("overwrite {to}")).await),
    }
}

async fn copy_contents(cx: &Context, from: &[u8], to: &[u8], mode: u32, force: bool) -> Result<(), String> {
    let mut reader = Reader::open(&cx.os, from)
        .await
        .map_err(|error| format!("cannot open {} for reading: {error}", quote(from)))?;
    let mut opened = cx.os.open(to, OpenOptions::CREATE.with_mode(mode)).await;
    if opened.is_err() && force && cx.os.unlink(to).is_ok() {
        opened = cx.os.open(to, OpenOptions::CREATE.with_mode(mode)).await;
    }
    let named = |error| if error == Errno::IsDirectory && to.ends_with(b"/") { Errno::NotDirectory } else { error };
    let fd = opened.map_err(|error| format!("cannot create regular file {}: {}", quote(to), named(error)))?;
    let copied = async {
        while let Some(chunk) = reader.next_chunk().await? {
            cx.os.write_all(fd, chunk).await?;
        }
        Ok(())
    };
    copied
        .await
        .and(cx.os.close(fd))
        .map_err(|error| format!("error copying {} to {}: {error}", quote(from), quote(to)))
}

struct Copier<'a> {
    args: &'a Arguments,
    follow: Follow,
    recursive: bool,
    keeps: [bool; 4],
    /// Where each file with several names was first copied to.
    copies: BTreeMap<(u64, u64), Vec<u8>>,
}

impl Copier<'_> {
    const KEPT: [&'static str; 4] = ["mode", "ownership", "timestamps", "links"];

    fn keep_attributes(&self, os: &dyn Os, source: &Metadata, to: &[u8]) -> Result<(), String> {
        let [mode, ownership, timestamps, _] = self.keeps;
        // Only the superuser may give a file away.
        let _ = ownership.then(|| os.chown(to, Some(source.uid), Some(source.gid), Links::Keep));
        let timed = if timestamps {
            os.set_times(to, Some(source.accessed), Some(source.modified), Links::Keep)
        } else {
            Ok(())
        };
        let moded = if mode && source.kind != FileKind::Symlink { os.chmod(to, source.mode) } else { Ok(()) };
        timed.and(moded).map_err(|error| format!("preserving attributes of {}: {error}", quote(to)))
    }

    /// Returns whether `to` is a new folder.
    async fn copy_entry(&mut self, cx: &mut Context, entry: &Entry, to: &[u8]) -> Result<bool, String> {
        let (os, args, from) = (cx.os.clone(), self.args, &entry.path[..]);
        let source = entry.metadata(&*os).map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
        if source.kind == FileKind::Symlink
            && self.follow != Follow::Never
            && (entry.depth == 0 || self.follow == Follow::Always)
        {
            return Err(format!("cannot stat {}: {}", quote(from), Errno::NotFound));
        }
        let first_copy = self.copies.get(&(source.device, source.inode));
        let is_special = source.kind == FileKind::Symlink || (source.kind == FileKind::Fifo && self.recursive);
        let replaces = is_special
            || first_copy.is_some()
            || args.has("--remove-destination")
            || (args.has("-f") && args.has_any(&["-l", "-s"]));
        let mut backup = String::new();
        if let Ok(target) = if replaces { os.lstat(to) } else { os.stat(to) } {
            if !may_replace(cx, args, [from, to], &source, &target).await? || source.is_dir() {
                return Ok(false);
            }
            backup = back_up(&*os, args, to)?;
            let _ = replaces.then(|| os.unlink(to));
        }
        if args.has("-v") && cx.name != "mv" {
            writeln!(cx.out, "{} -> {}{backup}", quote(from), quote(to));
        }
        let (what, result) = match source.kind {
            FileKind::Directory => ("directory", os.mkdir(to, source.mode | 0o700)),
            _ if args.has("-s") => ("symbolic link", os.symlink(from, to)),
            _ if args.has("-l") || first_copy.is_some() => {
                ("hard link", os.link(first_copy.map_or(from, |first| first), to))
            }
            FileKind::Symlink => ("symbolic link", os.read_link(from).and_then(|target| os.symlink(&target, to))),
            _ if is_special => ("fifo", os.mkfifo(to, source.mode)),
            _ => {
                let is_plain = args
                    .values("--no-preserve")
                    .any(|list| list == b"all" || list.windows(4).any(|word| word == b"mode"));
                (
                    "",
                    Ok(copy_contents(cx, from, to, if is_plain { 0o666 } else { source.mode & 0o777 }, args.has("-f"))
                        .await?),
                )
            }
        };
        result.map_err(|error| format!("cannot create {what} {}: {error}", quote(to)))?;
        if source.is_dir() {
            return Ok(true);
        } else if self.keeps[3] && source.links > 1 {
            self.copies.insert((source.device, source.inode), to.to_vec());
        }
        self.keep_attributes(&*os, &source, to).map(|()| false)
    }

    async fn copy(&mut self, cx: &mut Context, root: &[u8], target: &[u8]) -> Outcome {
        let moved = |entry: &Entry| match &entry.path[root.len()..] {
            [] => target.to_vec(),
            rest => join(target, rest.strip_prefix(b"/").unwrap_or(rest)),
        };
        let (mut walk, mut created) = (Walk::new(&cx.os, root, self.follow), Vec::new());
        while let Some(visit) = walk.next() {
            let result = match visit {
                Visit::Enter(entry) if entry.is_dir() && !self.recursive => {
                    Err(format!("-r not specified; omitting directory {}", quote(root)))
                }
                Visit::Enter(entry)
                    if entry.depth > 0
                        && entry.is_dir()
                        && entry
                            .metadata(&*cx.os)
                            .is_ok_and(|folder| cx.os.stat(target).is_ok_and(|copy| copy.is_same_file(&folder))) =>
                {
                    Err(format!("cannot copy a directory, {}, into itself, {}", quote(root), quote(target)))
                }
                Visit::Enter(entry) => self
                    .copy_entry(cx, &entry, &moved(&entry))
                    .await
                    .map(|is_new| created.extend(entry.is_dir().then_some(is_new))),
                Visit::Leave(entry) => {
                    let (source, to) = (entry.metadata(&*cx.os)?, moved(&entry));
                    if created.pop() == Some(true) && source.mode & 0o700 != 0o700 {
                        cx.os.chmod(&to, source.mode & !cx.umask())?;
                    }
                    self.keep_attributes(&*cx.os, &source, &to)
                }
                Visit::Missing(path, error) => Err(format!("cannot stat {}: {error}", quote(&path))),
                Visit::Unreadable(path, error) => Err(format!("cannot access {}: {error}", quote(&path))),
            };
            if cx.check(result).is_none() {
                walk.prune();
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

async fn cp(cx: &mut Context, args: &Arguments) -> Outcome {
    let recursive = args.has_any(&["-r", "-a"]);
    let follow = match args.last_of(&["-a", "-d", "-P", "-L", "-H"]) {
        Some("-L") => Follow::Always,
        Some("-H") => Follow::Root,
        None if !recursive => Follow::Root,
        _ => Follow::Never,
    };
    let mut keeps = [false; 4];
    for flag in &args.flags {
        let list: &[u8] = match flag.name {
            "-a" => b"all",
            "-d" => b"links",
            "-p" if flag.value.is_empty() => b"mode,ownership,timestamps",
            "-p" | "--no-preserve" => &flag.value,
            _ => continue,
        };
        for word in list.split(|&byte| byte == b',') {
            let word = choose("--preserve", word, &[&Copier::KEPT[..], &["all", "xattr", "context"]].concat())?;
            keeps
                .iter_mut()
                .zip(Copier::KEPT)
                .filter(|(_, name)| word == "all" || word == *name)
                .for_each(|(keep, _)| *keep = flag.name != "--no-preserve");
        }
    }
    let mut copier = Copier { args, follow, recursive, keeps, copies: BTreeMap::new() };
    for (source, target) in destinations(cx, args, true)? {
        if args.has("--parents") && cx.os.lstat(source).is_ok() {
            create_parents(&*cx.os, &target)
                .map_err(|error| format!("cannot make directory {}: {error}", quote(dir_name(&target))))?;
        }
        copier.copy(cx, source, &target).await?;
    }
    Ok(())
}

async fn move_one(cx: &mut Context, args: &Arguments, from: &[u8], to: &[u8]) -> Outcome {
    let source = cx.os.lstat(from).map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
    if let Ok(target) = cx.os.lstat(to)
        && !may_replace(cx, args, [from, to], &source, &target).await?
    {
        return Ok(());
    }
    let backup = back_up(&*cx.os, args, to)?;
    match cx.os.rename(from, to) {
        Ok(()) => {}
        Err(Errno::CrossDevice) => {
            let earlier = std::mem::take(&mut cx.status);
            let _ = cx.os.unlink(to);
            let mut copier = Copier {
                args: &Arguments::default(),
                follow: Follow::Never,
                recursive: true,
                keeps: [true; 4],
                copies: BTreeMap::new(),
            };
            copier.copy(cx, from, to).await?;
            if cx.status == 0 {
                Removal { recursive: true, force: true, ..Removal::default() }.remove(cx, from).await?;
            }
            cx.status |= earlier;
        }
        Err(Errno::Invalid) => fail!("cannot move {} to a subdirectory of itself, {}", quote(from), quote(to)),
        Err(error) => fail!("cannot move {} to {}: {error}", quote(from), quote(to)),
    }
    if args.has("-v") {
        writeln!(cx.out, "renamed {} -> {}{backup}", quote(from), quote(to));
    }
    Ok(())
}

async fn mv(cx: &mut Context, args: &Arguments) -> Outcome {
    for (source, target) in destinations(cx, args, true)? {
        let outcome = move_one(cx, args, source, &target).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}

async fn link_one(cx: &mut Context, args: &Arguments, source: &[u8], name: &[u8]) -> Outcome {
    let (os, symbolic) = (cx.os.clone(), args.has("-s"));
    let resolve = |path| canonical(&*os, path, Missing::Any, true);
    if !symbolic && os.lstat(source).map_err(|error| format!("failed to access {}: {error}", quote(source)))?.is_dir() {
        fail!("{}: hard link not allowed for directory", maybe_quote(source));
    }
    let target = match (symbolic, args.has("-r")) {
        (true, true) => relative(&resolve(source)?, &resolve(dir_name(name))?),
        (false, true) => fail!("cannot do --relative without --symbolic"),
        (false, false) if args.has("-L") => resolve(source)?,
        _ => source.to_vec(),
    };
    back_up(&*os, args, name)?;
    if let (Ok(existing), Some(policy)) = (os.lstat(name), args.last_of(&["-f", "-i"])) {
        if existing.is_dir() {
            fail!("{}: cannot overwrite directory", maybe_quote(name));
        } else if existing.links == 1 && os.stat(source).is_ok_and(|file| file.is_same_file(&existing)) {
            fail!("{} and {} are the same file", quote(source), quote(name));
        } else if policy == "-i" && !cx.confirm(format!("replace {}", quote(name))).await {
            return Ok(());
        }
        os.unlink(name).map_err(|error| format!("cannot remove {}: {error}", quote(name)))?;
    }
    let (kind, arrow, result) =
        if symbolic { ("symbolic", "->", os.symlink(&target, name)) } else { ("hard", "=>", os.link(&target, name)) };
    result.map_err(|error| format!("failed to create {kind} link {}: {error}", quote(name)))?;
    if args.has("-v") {
        writeln!(cx.out, "{} {arrow} {}", quote(name), quote(&target));
    }
    Ok(())
}

async fn ln(cx: &mut Context, args: &Arguments) -> Outcome {
    for (source, name) in destinations(cx, args, !args.has("-n"))? {
        let outcome = link_one(cx, args, source, &name).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}

fn set_attributes(cx: &Context, args: &Arguments, path: &[u8], mode: u32) -> Outcome {
    let (user, group) =
        super::attributes::owner(cx, args.value("-o").unwrap_or_default(), args.value("-g").unwrap_or_default())?;
    if user.or(group).is_some() {
        cx.os
            .chown(path, user, group, Links::Follow)
            .map_err(|error| format!("cannot change ownership of {}: {error}", quote(path)))?;
    }
    Ok(cx.os.chmod(path, mode).map_err(|error| format!("cannot change permissions of {}: {error}", quote(path)))?)
}

async fn install_one(cx: &mut Context, args: &Arguments, from: &[u8], to: &[u8], mode: u32) -> Outcome {
    let source = cx.os.stat(from).map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
    if source.is_dir() {
        fail!("omitting directory {}", quote(from));
    } else if let Ok(target) = cx.os.stat(to) {
        may_replace(cx, args, [from, to], &source, &target).await?;
        if args.has("-C") && target.mode == mode && cx.contents(from).await == cx.contents(to).await {
            return Ok(());
        }
    }
    let backup = back_up(&*cx.os, args, to)?;
    if cx.os.unlink(to).is_ok() && args.has("-v") {
        writeln!(cx.out, "removed {}", quote(to));
    }
    copy_contents(cx, from, to, 0o600, false).await?;
    if args.has("-v") {
        writeln!(cx.out, "{} -> {}{backup}", quote(from), quote(to));
    }
    if args.has("-p") {
        cx.os.set_times(to, Some(source.accessed), Some(source.modified), Links::Follow)?;
    }
    set_attributes(cx, args, to, mode)
}

async fn install(cx: &mut Context, args: &Arguments) -> Outcome {
    let text = args.value("-m").unwrap_or(b"755");
    let mode = mode::apply(text, 0, args.has("-d"), 0).ok_or_else(|| format!("invalid mode {}", quote_value(text)))?;
    let announcement = args.has("-v").then_some("creating directory");
    if args.has("-d") {
        expect_operands(args, 1, usize::MAX)?;
        for path in &args.operands {
            let outcome = make_folder(cx, path, true, announcement)
                .map_err(Failure::Fatal)
                .and_then(|()| set_attributes(cx, args, path, mode));
            cx.carry_on(outcome).await?;
        }
        return Ok(());
    }
    if let Some(folder) =
        args.value("-t").or_else(|| ancestors(args.operands.last()?).last()).filter(|_| args.has("-D"))
    {
        make_folder(cx, folder, true, announcement)?;
    }
    for (source, target) in destinations(cx, args, true)? {
        let outcome = install_one(cx, args, source, &target, mode).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
