use super::{back_up, copy_contents, destinations, may_replace, replace, target};
use crate::support::path::{base_name, create_parents, dir_name, join};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use std::collections::BTreeMap;
use tellin_os::Links;

options! {
    mod opt;
    RECURSIVE = "-r, -R, --recursive": "copy folders",
    ARCHIVE = "-a, --archive": "same as -dr --preserve=all",
    PRESERVE = "-p, --preserve[=LIST]": "keep mode, ownership and timestamps, or those of LIST",
    NO_PRESERVE = "--no-preserve=LIST": "do not keep these",
    NO_DEREFERENCE = "-P, --no-dereference": "copy links as links",
    KEEP_LINKS = "-d": "likewise, and keep hard links",
    DEREFERENCE = "-L, --dereference": "follow every link",
    FOLLOW_OPERANDS = "-H": "follow links that are operands",
    FORCE = "-f, --force": "remove a DEST that cannot be opened",
    REMOVE_DESTINATION = "--remove-destination": "always remove DEST first",
    LINK = "-l, --link": "make hard links",
    SYMBOLIC_LINK = "-s, --symbolic-link": "make symbolic links",
    PARENTS = "--parents": "keep each SOURCE's whole path under DEST",
    REFLINK = "--reflink[=WHEN]": "auto or never; always fails, as no filesystem here clones files",
    @no_effect
    "--sparse=WHEN": "holes read as zeros either way",
}

pub const CP: Utility = utility!(
    cp,
    "Usage: cp [OPTION]... SOURCE... DEST
Copy files.",
    opt,
    replace,
    target
);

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
            || args.has(opt::REMOVE_DESTINATION)
            || (args.has(opt::FORCE) && args.has_any(&[opt::LINK, opt::SYMBOLIC_LINK]));
        let mut backup = String::new();
        if let Ok(target) = if replaces { os.lstat(to) } else { os.stat(to) } {
            if !may_replace(cx, args, [from, to], &source, &target).await? || source.is_dir() {
                return Ok(false);
            }
            backup = back_up(&*os, args, to)?;
            let _ = replaces.then(|| os.unlink(to));
        }
        if args.has(target::VERBOSE) {
            writeln!(cx.out, "{} -> {}{backup}", quote(from), quote(to));
        }
        let (what, result) = match source.kind {
            FileKind::Directory => ("directory", os.mkdir(to, source.mode | 0o700)),
            _ if args.has(opt::SYMBOLIC_LINK) => ("symbolic link", os.symlink(from, to)),
            _ if args.has(opt::LINK) || first_copy.is_some() => {
                ("hard link", os.link(first_copy.map_or(from, |first| first), to))
            }
            FileKind::Symlink => ("symbolic link", os.read_link(from).and_then(|target| os.symlink(&target, to))),
            _ if is_special => ("fifo", os.mkfifo(to, source.mode)),
            _ => {
                let is_plain = args
                    .values(opt::NO_PRESERVE)
                    .any(|list| list == b"all" || list.windows(4).any(|word| word == b"mode"));
                (
                    "",
                    Ok(copy_contents(
                        cx,
                        from,
                        to,
                        if is_plain { 0o666 } else { source.mode & 0o777 },
                        args.has(opt::FORCE),
                    )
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

/// Copies a tree with all its attributes.
pub(super) async fn duplicate(cx: &mut Context, from: &[u8], to: &[u8]) -> Outcome {
    let args = &Arguments::default();
    Copier { args, follow: Follow::Never, recursive: true, keeps: [true; 4], copies: BTreeMap::new() }
        .copy(cx, from, to)
        .await
}

async fn cp(cx: &mut Context, args: &Arguments) -> Outcome {
    let recursive = args.has_any(&[opt::RECURSIVE, opt::ARCHIVE]);
    let follow = match args.last_of(&[
        opt::ARCHIVE,
        opt::KEEP_LINKS,
        opt::NO_DEREFERENCE,
        opt::DEREFERENCE,
        opt::FOLLOW_OPERANDS,
    ]) {
        Some(opt::DEREFERENCE) => Follow::Always,
        Some(opt::FOLLOW_OPERANDS) => Follow::Root,
        None if !recursive => Follow::Root,
        _ => Follow::Never,
    };
    if let Some(when) = args.value(opt::REFLINK)
        && (when.is_empty() || choose(opt::REFLINK, when, &["auto", "always", "never"])? == "always")
    {
        return Err(cx.unsupported("cloning a file"));
    }
    let mut keeps = [false; 4];
    for flag in &args.flags {
        let list: &[u8] = match flag.name {
            opt::ARCHIVE => b"all",
            opt::KEEP_LINKS => b"links",
            opt::PRESERVE if flag.value.is_empty() => b"mode,ownership,timestamps",
            opt::PRESERVE | opt::NO_PRESERVE => &flag.value,
            _ => continue,
        };
        for word in list.split(|&byte| byte == b',') {
            let word = choose("--preserve", word, &[&Copier::KEPT[..], &["all", "xattr", "context"]].concat())?;
            keeps
                .iter_mut()
                .zip(Copier::KEPT)
                .filter(|(_, name)| word == "all" || word == *name)
                .for_each(|(keep, _)| *keep = flag.name != opt::NO_PRESERVE);
        }
    }
    let mut copier = Copier { args, follow, recursive, keeps, copies: BTreeMap::new() };
    for (source, target) in destinations(cx, args, true, if args.has(opt::PARENTS) { |path| path } else { base_name })?
    {
        if args.has(opt::PARENTS) && cx.os.lstat(source).is_ok() {
            create_parents(&*cx.os, &target)
                .map_err(|error| format!("cannot make directory {}: {error}", quote(dir_name(&target))))?;
        }
        copier.copy(cx, source, &target).await?;
    }
    Ok(())
}
