use crate::support::mode::kind_name;
use crate::support::path::{ancestors, base_name, join};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};

options! {
    mod rm;
    DIR = "-d, --dir": "remove empty folders",
    FORCE = "-f, --force": "ignore missing files, and never ask",
    ASK_ALWAYS = "-i": "ask before each removal",
    ASK_ONCE = "-I": "ask once, if recursive or given more than three files",
    RECURSIVE = "-r, -R, --recursive": "remove folders and their contents",
    VERBOSE = "-v, --verbose": "name each file removed",
    NO_PRESERVE_ROOT = "--no-preserve-root": "allow removing /",
    PRESERVE_ROOT = "--preserve-root[=all]": "refuse to remove / (the default); with all, also any mount point",
    ONE_FILE_SYSTEM = "--one-file-system": "stay on each operand's filesystem",
    INTERACTIVE = "--interactive[=WHEN]": "ask never, once or always",
}

pub const RM: Utility = utility!(
    rm,
    "Usage: rm [OPTION]... FILE...
Remove files and folders.",
    rm
);

options! {
    mod rmdir;
    IGNORE_FAIL_ON_NON_EMPTY = "--ignore-fail-on-non-empty": "accept folders that are not empty",
    PARENTS = "-p, --parents": "remove each folder's parents too",
    VERBOSE = "-v, --verbose": "name each folder",
}

pub const RMDIR: Utility = utility!(
    rmdir,
    "Usage: rmdir [OPTION]... DIRECTORY...
Remove empty folders.",
    rmdir
);

pub const UNLINK: Utility = utility!(
    unlink,
    "Usage: unlink FILE
Remove one name of a file."
);

#[derive(Clone, Copy, Default)]
pub struct Removal {
    pub recursive: bool,
    pub empty_folders: bool,
    pub force: bool,
    pub ask: bool,
    pub verbose: bool,
    pub one_filesystem: bool,
}

impl Removal {
    /// Returns false if it tried and failed.
    async fn remove_one(self, cx: &mut Context, entry: &Entry) -> bool {
        let path = &entry.path;
        let is_filled = || {
            entry.is_dir()
                && !self.recursive
                && cx
                    .os
                    .read_dir(path)
                    .is_ok_and(|entries| !entries.is_empty())
        };
        if self.ask && !is_filled() {
            let kind = kind_name(
                entry.kind,
                entry.metadata(&*cx.os).map_or(0, |file| file.size),
            );
            if !cx.confirm(format!("remove {kind} {}", quote(path))).await {
                return true;
            }
        }
        let result = if entry.is_dir() {
            cx.os.rmdir(path)
        } else {
            cx.os.unlink(path)
        };
        match result {
            Ok(()) if self.verbose => {
                writeln!(
                    cx.out,
                    "removed {}{}",
                    if entry.is_dir() { "directory " } else { "" },
                    quote(path)
                );
            }
            Ok(()) => {}
            Err(Errno::NotFound | Errno::NotDirectory) if self.force => return true,
            Err(error) => cx.error(format!("cannot remove {}: {error}", quote(path))),
        }
        result.is_ok()
    }

    pub async fn remove(self, cx: &mut Context, root: &[u8]) -> Outcome {
        let device = |cx: &Context, path: &[u8]| cx.os.lstat(path).map(|file| file.device);
        let mut walk = Walk::new(&cx.os, root, Follow::Never);
        // Folders above this depth hold something that stayed, so their own failure needs no message.
        let mut kept_above = 0;
        while let Some(visit) = walk.next() {
            match visit {
                Visit::Missing(_, Errno::NotFound | Errno::NotDirectory) if self.force => {}
                Visit::Missing(path, error) => {
                    cx.error(format!("cannot remove {}: {error}", quote(&path)))
                }
                Visit::Unreadable(..) => {}
                Visit::Enter(entry) if entry.is_dir() && self.recursive => {
                    kept_above = kept_above.min(entry.depth);
                    let is_filled = self.ask
                        && cx
                            .os
                            .read_dir(&entry.path)
                            .is_ok_and(|entries| !entries.is_empty());
                    let is_foreign =
                        self.one_filesystem && device(cx, &entry.path) != device(cx, root);
                    if is_foreign {
                        cx.error(format!(
                            "skipping {}, since it's on a different device",
                            quote(&entry.path)
                        ));
                    }
                    if is_foreign
                        || (is_filled
                            && !cx
                                .confirm(format!("descend into directory {}", quote(&entry.path)))
                                .await)
                    {
                        walk.prune();
                        kept_above = entry.depth;
                    }
                }
                Visit::Enter(entry) if entry.is_dir() && !self.empty_folders => {
                    cx.error(format!(
                        "cannot remove {}: Is a directory",
                        quote(&entry.path)
                    ));
                    walk.prune();
                }
                Visit::Leave(entry) if entry.depth < kept_above => {}
                Visit::Enter(entry) | Visit::Leave(entry) => {
                    walk.prune();
                    if !self.remove_one(cx, &entry).await {
                        kept_above = entry.depth;
                    }
                }
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

async fn rm(cx: &mut Context, args: &Arguments) -> Outcome {
    let (mut caution, mut force) = (None, false);
    for flag in &args.flags {
        let when = if flag.value.is_empty() {
            b"always"
        } else {
            &flag.value[..]
        };
        caution = match flag.name {
            rm::FORCE => None,
            rm::ASK_ALWAYS | rm::ASK_ONCE => Some(flag.name),
            rm::INTERACTIVE => {
                match choose(
                    rm::INTERACTIVE,
                    when,
                    &["never", "no", "none", "once", "always", "yes"],
                )? {
                    "once" => Some(rm::ASK_ONCE),
                    "always" | "yes" => Some(rm::ASK_ALWAYS),
                    _ => None,
                }
            }
            _ => continue,
        };
        force = flag.name == rm::FORCE || (force && caution.is_none());
    }
    let removal = Removal {
        recursive: args.has(rm::RECURSIVE),
        empty_folders: args.has(rm::DIR),
        force,
        ask: caution == Some(rm::ASK_ALWAYS),
        verbose: args.has(rm::VERBOSE),
        one_filesystem: args.has(rm::ONE_FILE_SYSTEM),
    };
    expect_operands(args, usize::from(!removal.force), usize::MAX)?;
    let count = args.operands.len();
    if caution == Some(rm::ASK_ONCE)
        && (removal.recursive || count > 3)
        && !cx.confirm(format!("remove {count} arguments")).await
    {
        return Ok(());
    }
    let guards_root =
        args.last_of(&[rm::PRESERVE_ROOT, rm::NO_PRESERVE_ROOT]) != Some(rm::NO_PRESERVE_ROOT);
    let root = cx
        .os
        .stat(b"/")
        .ok()
        .filter(|_| removal.recursive && guards_root);
    let guards_mounts = args.values(rm::PRESERVE_ROOT).any(|which| which == b"all");
    let is_mount_point = |os: &dyn Os, path: &[u8]| matches!((os.lstat(path), os.stat(&join(path, b".."))), (Ok(own), Ok(parent)) if own.is_dir() && own.device != parent.device);
    for path in &args.operands {
        if removal.recursive && matches!(base_name(path), b"." | b"..") {
            cx.error(format!(
                "refusing to remove '.' or '..' directory: skipping {}",
                quote(path)
            ));
        } else if root
            .is_some_and(|root| cx.os.lstat(path).is_ok_and(|file| file.is_same_file(&root)))
        {
            cx.error(format!(
                "it is dangerous to operate recursively on {}",
                quote(path)
            ));
            cx.error("use --no-preserve-root to override this failsafe".into());
        } else if guards_mounts && is_mount_point(&*cx.os, path) {
            cx.error(format!(
                "skipping {}, since it's on a different device",
                quote(path)
            ));
        } else {
            removal.remove(cx, path).await?;
        }
    }
    Ok(())
}

async fn rmdir(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    for path in &args.operands {
        let parents: Vec<_> = ancestors(path)
            .filter(|_| args.has(rmdir::PARENTS))
            .collect();
        for (index, folder) in [&path[..]]
            .into_iter()
            .chain(parents.into_iter().rev())
            .enumerate()
        {
            if args.has(rmdir::VERBOSE) {
                writeln!(cx.out, "rmdir: removing directory, {}", quote(folder));
            }
            match cx.os.rmdir(folder) {
                Ok(()) => continue,
                Err(Errno::NotEmpty) if args.has(rmdir::IGNORE_FAIL_ON_NON_EMPTY) => {}
                Err(error) => {
                    cx.error(format!(
                        "failed to remove {}{}: {error}",
                        if index > 0 { "directory " } else { "" },
                        quote(folder)
                    ));
                }
            }
            break;
        }
    }
    Ok(())
}

async fn unlink(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, 1)?;
    let path = &args.operands[0];
    Ok(cx
        .os
        .unlink(path)
        .map_err(|error| format!("cannot unlink {}: {error}", quote(path)))?)
}
