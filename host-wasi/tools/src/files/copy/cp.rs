use super::{
    Clearing, announcement, copy_contents, depends_on, destinations, is_same_entry, replace,
    replace_with, restore, same_file, target,
};
use crate::support::path::{ancestors, base_name, dir_name, join, trim_slashes};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use std::collections::BTreeMap;
use tellin_os::Links;

options! {
    pub(super) mod opt;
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
    ATTRIBUTES_ONLY = "--attributes-only": "copy no contents",
    COPY_CONTENTS = "--copy-contents": "with -r, read from named pipes",
    ONE_FILE_SYSTEM = "-x, --one-file-system": "stay on each SOURCE's filesystem",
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

/// Which attributes a copy takes from its source.
#[derive(Clone, Copy, Default)]
struct Preserved {
    mode: bool,
    ownership: bool,
    timestamps: bool,
    links: bool,
    /// Whether a new file has the usual mode, whatever its source has.
    ignores_mode: bool,
}

impl Preserved {
    const ALL: Self = Self {
        mode: true,
        ownership: true,
        timestamps: true,
        links: true,
        ignores_mode: false,
    };

    fn new(args: &Arguments) -> Outcome<Self> {
        let mut preserved = Self::default();
        for flag in &args.flags {
            let list: &[u8] = match flag.name {
                opt::ARCHIVE => b"all",
                opt::KEEP_LINKS => b"links",
                opt::PRESERVE if flag.value.is_empty() => b"mode,ownership,timestamps",
                opt::PRESERVE | opt::NO_PRESERVE => &flag.value,
                _ => continue,
            };
            let wanted = flag.name != opt::NO_PRESERVE;
            for word in list.split(|&byte| byte == b',') {
                let word = choose(
                    flag.name,
                    word,
                    &[
                        "mode",
                        "ownership",
                        "timestamps",
                        "links",
                        "all",
                        "xattr",
                        "context",
                    ],
                )?;
                let Self {
                    mode,
                    ownership,
                    timestamps,
                    links,
                    ignores_mode,
                } = &mut preserved;
                for (name, setting) in [
                    ("mode", mode),
                    ("ownership", ownership),
                    ("timestamps", timestamps),
                    ("links", links),
                ] {
                    *setting = if word == name || word == "all" {
                        wanted
                    } else {
                        *setting
                    };
                }
                *ignores_mode = if word == "mode" || word == "all" {
                    !wanted
                } else {
                    *ignores_mode
                };
            }
        }
        Ok(preserved)
    }

    fn apply(self, os: &dyn Os, source: &Metadata, to: &[u8]) -> Result<(), String> {
        let links = if source.kind == FileKind::Symlink {
            Links::Keep
        } else {
            Links::Follow
        };
        // Only the superuser may give a file away.
        let _ = self
            .ownership
            .then(|| os.chown(to, Some(source.uid), Some(source.gid), links));
        let timed = if self.timestamps {
            os.set_times(to, Some(source.accessed), Some(source.modified), links)
        } else {
            Ok(())
        };
        let moded = if self.mode && links == Links::Follow {
            os.chmod(to, source.mode)
        } else {
            Ok(())
        };
        timed
            .and(moded)
            .map_err(|error| format!("preserving attributes of {}: {error}", quote(to)))
    }

    /// Of a new file, before the umask.
    fn first_mode(self, source: &Metadata) -> u32 {
        match (self.ignores_mode, source.is_dir()) {
            (true, true) => 0o777,
            (true, false) => 0o666,
            (false, true) => source.mode & 0o1777,
            (false, false) => source.mode & 0o777,
        }
    }
}

/// What is made for a source.
enum Product {
    Folder,
    Contents,
    Fifo,
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
}

struct Copier<'a> {
    args: &'a Arguments,
    follow: Follow,
    recursive: bool,
    preserved: Preserved,
    clearing: Clearing,
    /// Where each file with several names was first copied to.
    copies: BTreeMap<(u64, u64), Vec<u8>>,
}

impl Copier<'_> {
    fn product(&self, os: &dyn Os, entry: &Entry, source: &Metadata) -> Result<Product, String> {
        let (args, from) = (self.args, &entry.path[..]);
        let unreadable = |error| format!("cannot stat {}: {error}", quote(from));
        Ok(match source.kind {
            FileKind::Symlink
                if self.follow == Follow::Always
                    || (self.follow == Follow::Root && entry.depth == 0) =>
            {
                return Err(unreadable(Errno::NotFound));
            }
            FileKind::Directory => Product::Folder,
            _ if args.has(opt::SYMBOLIC_LINK) => Product::Symlink(from.into()),
            _ if args.has(opt::LINK) && entry.followed => {
                Product::HardLink(os.real_path(from).map_err(unreadable)?)
            }
            _ if args.has(opt::LINK) => Product::HardLink(from.into()),
            _ if let Some(first) = self.copies.get(&(source.device, source.inode)) => {
                Product::HardLink(first.clone())
            }
            FileKind::Symlink => Product::Symlink(os.read_link(from).map_err(unreadable)?),
            FileKind::Fifo if self.recursive && !args.has(opt::COPY_CONTENTS) => Product::Fifo,
            _ => Product::Contents,
        })
    }

    /// Returns whether to go on. With `writes_through`, the contents go into whatever `to` is or points to.
    async fn clear_way(
        &self,
        cx: &mut Context,
        [from, to]: [&[u8]; 2],
        source: &Metadata,
        writes_through: bool,
    ) -> Result<bool, String> {
        let os = cx.os.clone();
        let Ok(own) = os.lstat(to) else {
            return Ok(true);
        };
        let Ok(target) = (if writes_through { os.stat(to) } else { Ok(own) }) else {
            return Err(format!(
                "not writing through dangling symlink {}",
                quote(to)
            ));
        };
        let is_same = source.is_same_file(&target);
        let is_spared =
            self.clearing.backups.is_some() && source.kind == FileKind::Symlink && !is_same;
        if self.clearing.keeps_everything() && !source.is_dir()
            || (is_same && self.args.has(opt::LINK) && !source.is_dir())
        {
            return Ok(false);
        } else if if writes_through || source.is_dir() {
            is_same
        } else {
            depends_on(&*os, from, to) && !is_spared
        } {
            return Err(same_file(from, to));
        }
        self.clearing.allows(cx, [from, to], source, &target).await
    }

    /// Returns whether `to` is a new folder.
    async fn copy_entry(
        &mut self,
        cx: &mut Context,
        entry: &Entry,
        to: &[u8],
    ) -> Result<bool, String> {
        let (os, args, from) = (cx.os.clone(), self.args, &entry.path[..]);
        let source = entry
            .metadata(&*os)
            .map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
        let product = self.product(&*os, entry, &source)?;
        let removes = args.has(opt::REMOVE_DESTINATION);
        let writes_through =
            matches!(product, Product::Contents) && !removes && self.clearing.backups.is_none();
        if !self
            .clear_way(cx, [from, to], &source, writes_through)
            .await?
            || (source.is_dir() && os.lstat(to).is_ok())
        {
            return Ok(false);
        }
        let backup = self.clearing.back_up(&*os, from, to)?;
        let only_links = args.has_any(&[opt::LINK, opt::SYMBOLIC_LINK]);
        // The links that are kept are the source's, so the other names of `to` must not get its new contents.
        let parts_from_links = self.preserved.links
            && !args.has(opt::ATTRIBUTES_ONLY)
            && os.stat(to).is_ok_and(|old| old.links > 1);
        let replaces = (!writes_through || parts_from_links)
            && (removes || !only_links || args.has(opt::FORCE))
            && os.lstat(to).is_ok();
        if args.has(target::VERBOSE) {
            if replaces && (removes || !only_links) {
                writeln!(cx.out, "removed {}", quote(to));
            }
            writeln!(cx.out, "{}", announcement(from, to, backup.as_deref()));
        }
        let make = |what, make: &dyn Fn(&[u8]) -> Result<(), Errno>| {
            let made = if replaces {
                replace_with(&*os, to, make)
            } else {
                make(to)
            };
            made.map_err(|error| format!("cannot create {what} {}: {error}", quote(to)))
        };
        let mode = self.preserved.first_mode(&source);
        let is_here = || is_same_entry(&*os, b"name", &join(dir_name(to), b"name"));
        let made = match &product {
            Product::Symlink(_)
                if args.has(opt::SYMBOLIC_LINK) && !from.starts_with(b"/") && !is_here() =>
            {
                Err(format!(
                    "{}: can make relative symbolic links only in current directory",
                    maybe_quote(to)
                ))
            }
            Product::Folder => make("directory", &|path| os.mkdir(path, mode | 0o700)),
            Product::Symlink(target) => make("symbolic link", &|path| os.symlink(target, path)),
            Product::HardLink(other) => make("hard link", &|path| os.link(other, path)),
            Product::Fifo => make("fifo", &|path| os.mkfifo(path, mode)),
            Product::Contents => self.copy_file(cx, from, to, mode, replaces).await,
        };
        made.inspect_err(|_| restore(&*os, backup.as_deref(), to))?;
        if entry.depth == 0 {
            self.clearing.made.insert(to.into(), from.into());
        }
        if source.is_dir() || only_links {
            return Ok(source.is_dir());
        } else if self.preserved.links && (source.links > 1 || self.follow != Follow::Never) {
            self.copies
                .insert((source.device, source.inode), to.to_vec());
        }
        self.preserved.apply(&*os, &source, to).map(|()| false)
    }

    async fn copy_file(
        &self,
        cx: &Context,
        from: &[u8],
        to: &[u8],
        mode: u32,
        replaces: bool,
    ) -> Result<(), String> {
        if replaces {
            cx.os
                .access(from, tellin_os::Access::Read)
                .map_err(|error| format!("cannot open {} for reading: {error}", quote(from)))?;
            cx.os
                .unlink(to)
                .map_err(|error| format!("cannot remove {}: {error}", quote(to)))?;
        }
        if self.args.has(opt::ATTRIBUTES_ONLY) {
            let made = cx
                .write_file(to, OpenOptions::APPEND.with_mode(mode), b"")
                .await;
            return made
                .map_err(|error| format!("cannot create regular file {}: {error}", quote(to)));
        }
        copy_contents(cx, from, to, mode, self.args.has(opt::FORCE)).await
    }

    /// A new folder was made writable, so that it could be filled.
    fn finish_folder(
        &self,
        cx: &Context,
        source: &Metadata,
        to: &[u8],
        is_new: bool,
    ) -> Result<(), String> {
        let mode = self.preserved.first_mode(source);
        if is_new && mode & 0o700 != 0o700 {
            cx.os
                .chmod(to, mode & !cx.umask())
                .map_err(|error| format!("setting permissions for {}: {error}", quote(to)))?;
        }
        self.preserved.apply(&*cx.os, source, to)
    }

    async fn copy(&mut self, cx: &mut Context, root: &[u8], target: &[u8]) -> Outcome {
        let moved = |entry: &Entry| match &entry.path[root.len()..] {
            [] => target.to_vec(),
            rest => join(target, rest.strip_prefix(b"/").unwrap_or(rest)),
        };
        let os = cx.os.clone();
        let is_target = |entry: &Entry| matches!((entry.metadata(&*os), os.stat(target)), (Ok(folder), Ok(copy)) if copy.is_same_file(&folder));
        let device = os.stat(root).map(|file| file.device);
        let (mut walk, mut created) = (Walk::new(&cx.os, root, self.follow), Vec::new());
        while let Some(visit) = walk.next() {
            let result = match visit {
                Visit::Enter(entry) if entry.is_dir() && !self.recursive => Err(format!(
                    "-r not specified; omitting directory {}",
                    quote(root)
                )),
                Visit::Enter(entry) if entry.depth > 0 && entry.is_dir() && is_target(&entry) => {
                    Err(format!(
                        "cannot copy a directory, {}, into itself, {}",
                        quote(root),
                        quote(target)
                    ))
                }
                Visit::Enter(entry) => match self.copy_entry(cx, &entry, &moved(&entry)).await {
                    Ok(is_new)
                        if entry.is_dir()
                            && self.args.has(opt::ONE_FILE_SYSTEM)
                            && os.stat(&entry.path).map(|file| file.device) != device =>
                    {
                        walk.prune();
                        self.finish_folder(cx, &entry.metadata(&*os)?, &moved(&entry), is_new)
                    }
                    other => other.map(|is_new| created.extend(entry.is_dir().then_some(is_new))),
                },
                Visit::Leave(entry) => self.finish_folder(
                    cx,
                    &entry.metadata(&*os)?,
                    &moved(&entry),
                    created.pop() == Some(true),
                ),
                Visit::Missing(path, error) => {
                    Err(format!("cannot stat {}: {error}", quote(&path)))
                }
                Visit::Unreadable(path, error) => {
                    Err(format!("cannot access {}: {error}", quote(&path)))
                }
            };
            if cx.check(result).is_none() {
                walk.prune();
            }
            cx.breathe().await?;
        }
        Ok(())
    }

    /// For `--parents`. `target` ends as `source` does.
    async fn copy_with_parents(
        &mut self,
        cx: &mut Context,
        source: &[u8],
        target: &[u8],
    ) -> Outcome {
        let (mut parents, source_length) = (Vec::new(), trim_slashes(source).len());
        for from in ancestors(source) {
            let to = &target[..target.len() - (source_length - from.len())];
            let folder = cx
                .os
                .stat(from)
                .map_err(|error| format!("failed to get attributes of {}: {error}", quote(from)))?;
            let is_new = !cx.os.stat(to).is_ok_and(|file| file.is_dir());
            if is_new {
                let made = if folder.is_dir() {
                    cx.os.mkdir(to, self.preserved.first_mode(&folder) | 0o700)
                } else {
                    Err(Errno::NotDirectory)
                };
                made.map_err(|error| format!("cannot make directory {}: {error}", quote(to)))?;
                self.args
                    .has(target::VERBOSE)
                    .then(|| cx.out.line(&[from, b" -> ", to].concat()));
            }
            parents.push((folder, to, is_new));
        }
        self.copy(cx, source, target).await?;
        Ok(parents
            .iter()
            .rev()
            .try_for_each(|(folder, to, is_new)| self.finish_folder(cx, folder, to, *is_new))?)
    }
}

/// Copies a tree with all its attributes.
pub(super) async fn duplicate(cx: &mut Context, from: &[u8], to: &[u8]) -> Outcome {
    let args = &Arguments::default();
    let (clearing, copies) = Default::default();
    Copier {
        args,
        follow: Follow::Never,
        recursive: true,
        preserved: Preserved::ALL,
        clearing,
        copies,
    }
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
        None if !recursive || args.has(opt::LINK) => Follow::Always,
        _ => Follow::Never,
    };
    if let Some(when) = args.value(opt::REFLINK)
        && (when.is_empty()
            || choose(opt::REFLINK, when, &["auto", "always", "never"])? == "always")
    {
        return Err(cx.unsupported("cloning a file"));
    }
    if args.has(opt::LINK) && args.has(opt::SYMBOLIC_LINK) {
        usage!("cannot make both hard and symbolic links");
    }
    let (preserved, clearing) = (Preserved::new(args)?, Clearing::new(cx, args)?);
    let mut copier = Copier {
        args,
        follow,
        recursive,
        preserved,
        clearing,
        copies: BTreeMap::new(),
    };
    for (source, target) in destinations(
        cx,
        args,
        true,
        if args.has(opt::PARENTS) {
            trim_slashes
        } else {
            base_name
        },
    )? {
        if copier.clearing.backups.is_none()
            && copier
                .clearing
                .made
                .get(&target)
                .is_some_and(|earlier| earlier == source)
        {
            cx.warn(format!(
                "warning: source file {} specified more than once",
                quote(source)
            ));
        } else if args.has(opt::PARENTS) {
            let outcome = copier.copy_with_parents(cx, source, &target).await;
            cx.carry_on(outcome).await?;
        } else {
            copier.copy(cx, source, &target).await?;
        }
    }
    Ok(())
}
