//! `cp`, `mv`, `ln` and `install`: one or more sources, and a target that may be a folder.

options! {
    mod target;
    TARGET_DIRECTORY = "-t, --target-directory=DIR": "put every SOURCE in DIR",
    NO_TARGET_DIRECTORY = "-T, --no-target-directory": "never take DEST as a folder to put things in",
    BACKUP = "-b, --backup[=HOW]": "rename what is in the way; HOW is simple, numbered, existing or none",
    SUFFIX = "-S, --suffix=SUFFIX": "end simple backups with SUFFIX, not ~",
    VERBOSE = "-v, --verbose": "say what is done",
}

options! {
    mod replace;
    INTERACTIVE = "-i, --interactive": "ask before overwriting",
    NO_CLOBBER = "-n, --no-clobber": "never overwrite",
    UPDATE = "-u, --update": "overwrite only what is older",
    STRIP_TRAILING_SLASHES = "--strip-trailing-slashes": "remove them from each SOURCE",
}

pub mod cp;
pub mod install;
pub mod ln;
pub mod mv;

use crate::support::backup::Backups;
use crate::support::path::{base_name, dir_name, join, trim_slashes};
use crate::support::prelude::*;
use std::collections::BTreeMap;

/// Each source, with where it goes. `name` says what it is called in a folder.
fn destinations<'a>(
    cx: &Context,
    args: &'a Arguments,
    follows: bool,
    name: fn(&[u8]) -> &[u8],
) -> Outcome<Vec<(&'a [u8], Vec<u8>)>> {
    let as_folder = |path| {
        let file = if follows {
            cx.os.stat(path)
        } else {
            cx.os.lstat(path)
        }?;
        if file.is_dir() {
            Ok(path)
        } else {
            Err(Errno::NotDirectory)
        }
    };
    let (sources, folder) = match (&args.operands[..], args.value(target::TARGET_DIRECTORY)) {
        ([], _) => usage!("missing file operand"),
        (_, Some(_)) if args.has(target::NO_TARGET_DIRECTORY) => {
            fail!("cannot combine --target-directory (-t) and --no-target-directory (-T)")
        }
        (sources, Some(folder)) => (
            sources,
            as_folder(folder)
                .map_err(|error| format!("target directory {}: {error}", quote(folder)))?,
        ),
        ([_], None) if cx.name == "ln" && !args.has(target::NO_TARGET_DIRECTORY) => {
            (&args.operands[..], &b"."[..])
        }
        ([only], None) => usage!("missing destination file operand after {}", quote(only)),
        ([source, target], None)
            if args.has(target::NO_TARGET_DIRECTORY) || as_folder(target).is_err() =>
        {
            if args.has(cp::opt::PARENTS) {
                usage!("with --parents, the destination must be a directory");
            }
            // The original's first try, which is all that a new name needs, is with the slashes.
            let trims = args.has(replace::STRIP_TRAILING_SLASHES)
                && cx.name == "mv"
                && cx.os.lstat(target).is_ok();
            return Ok(vec![(
                if trims { trim_slashes(source) } else { source },
                target.clone(),
            )]);
        }
        ([_, _, extra, ..], None) if args.has(target::NO_TARGET_DIRECTORY) => {
            usage!("extra operand {}", quote(extra))
        }
        ([sources @ .., folder], None) => (
            sources,
            as_folder(folder).map_err(|error| format!("target {}: {error}", quote(folder)))?,
        ),
    };
    let place = |source: &'a Vec<u8>| {
        let inside = if name(source) == b".." {
            b"."
        } else {
            name(source)
        };
        let source = if args.has(replace::STRIP_TRAILING_SLASHES) {
            trim_slashes(source)
        } else {
            source
        };
        (
            source,
            join(
                folder,
                &inside[inside.iter().take_while(|&&byte| byte == b'/').count()..],
            ),
        )
    };
    Ok(sources.iter().map(place).collect())
}

/// Whether two paths name one entry of one folder, and not merely one file.
fn is_same_entry(os: &dyn Os, a: &[u8], b: &[u8]) -> bool {
    let folders = (os.stat(dir_name(a)), os.stat(dir_name(b)));
    base_name(a) == base_name(b) && matches!(folders, (Ok(a), Ok(b)) if a.is_same_file(&b))
}

/// Whether removing `to` would take away the file that `from` is, or points to.
fn depends_on(os: &dyn Os, from: &[u8], to: &[u8]) -> bool {
    is_same_entry(os, from, to)
        || os
            .real_path(from)
            .is_ok_and(|real| is_same_entry(os, &real, to))
}

fn same_file(from: &[u8], to: &[u8]) -> String {
    format!("{} and {} are the same file", quote(from), quote(to))
}

/// Decides what becomes of the files that are in the way.
#[derive(Default)]
struct Clearing {
    /// The last of `-f`, `-i` and `-n`.
    policy: Option<Opt>,
    only_older: bool,
    backups: Option<Backups>,
    /// The destinations of earlier operands, each with its source.
    made: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Clearing {
    fn new(cx: &Context, args: &Arguments) -> Outcome<Self> {
        // Only mv's `-f` overrides the other two. That of cp has the same names, and another meaning.
        let policies = [replace::INTERACTIVE, replace::NO_CLOBBER, mv::opt::FORCE];
        let policy = args.last_of(if cx.name == "mv" {
            &policies
        } else {
            &policies[..2]
        });
        if policy == Some(replace::NO_CLOBBER) && args.has_any(&[target::BACKUP, target::SUFFIX]) {
            usage!("options --backup and --no-clobber are mutually exclusive");
        }
        let backups = Backups::new(cx, args.value(target::BACKUP), args.value(target::SUFFIX))?;
        Ok(Self {
            policy,
            only_older: args.has(replace::UPDATE),
            backups,
            made: BTreeMap::new(),
        })
    }

    fn keeps_everything(&self) -> bool {
        self.policy == Some(replace::NO_CLOBBER)
    }

    /// Whether `source` may take the place of the existing `target`.
    async fn allows(
        &self,
        cx: &mut Context,
        names: [&[u8]; 2],
        source: &Metadata,
        target: &Metadata,
    ) -> Result<bool, String> {
        let [from, to] = names.map(quote);
        let (moves, is_backed_up) = (cx.name == "mv", self.backups.is_some());
        let is_merge = source.is_dir() && !moves;
        let is_current = self.only_older && !source.is_dir() && target.modified >= source.modified;
        let asks = self.policy == Some(replace::INTERACTIVE);
        if is_current
            || (!is_merge
                && (self.keeps_everything()
                    || (asks && !cx.confirm(format!("overwrite {to}")).await)))
        {
            return Ok(false);
        }
        match (source.is_dir(), target.is_dir()) {
            _ if moves && is_backed_up => {}
            (true, false) => {
                return Err(format!(
                    "cannot overwrite non-directory {to} with directory {from}"
                ));
            }
            (false, true) => {
                return Err(format!(
                    "cannot overwrite directory {to} with non-directory"
                ));
            }
            _ => {}
        }
        if !target.is_dir()
            && self.made.contains_key(names[1])
            && !self.backups.as_ref().is_some_and(Backups::are_numbered)
        {
            return Err(format!("will not overwrite just-created {to} with {from}"));
        }
        Ok(true)
    }

    /// Renames `to` if backups were asked for, and returns its new name.
    fn back_up(&self, os: &dyn Os, from: &[u8], to: &[u8]) -> Result<Option<Vec<u8>>, String> {
        let Some(backups) = self.backups.as_ref().filter(|_| os.lstat(to).is_ok()) else {
            return Ok(None);
        };
        let backup = backups.name(os, to);
        if depends_on(os, from, &backup) {
            return Err(format!(
                "backing up {} might destroy source {}",
                quote(to),
                quote(from)
            ));
        }
        os.rename(to, &backup)
            .map_err(|error| format!("cannot backup {}: {error}", quote(to)))?;
        Ok(Some(backup))
    }
}

/// Puts a backup back, since nothing came to take its place.
fn restore(os: &dyn Os, backup: Option<&[u8]>, to: &[u8]) {
    // If this fails too, the file is still safe under its other name.
    let _ = backup.map(|backup| os.rename(backup, to));
}

/// What `-v` says.
fn announcement(from: &[u8], to: &[u8], backup: Option<&[u8]>) -> String {
    let note = backup.map_or(String::new(), |backup| {
        format!(" (backup: {})", quote(backup))
    });
    format!("{} -> {}{note}", quote(from), quote(to))
}

/// Makes a link or the like in the place of `to`, which is lost only once that has worked.
fn replace_with(
    os: &dyn Os,
    to: &[u8],
    make: &dyn Fn(&[u8]) -> Result<(), Errno>,
) -> Result<(), Errno> {
    let temporary = join(dir_name(to), &crate::support::path::random_name(os, 8));
    make(&temporary)?;
    let renamed = os.rename(&temporary, to);
    // It is also left if both were names of one file.
    let _ = os.unlink(&temporary);
    renamed
}

async fn copy_contents(
    cx: &Context,
    from: &[u8],
    to: &[u8],
    mode: u32,
    force: bool,
) -> Result<(), String> {
    let mut reader = Reader::open(&cx.os, from)
        .await
        .map_err(|error| format!("cannot open {} for reading: {error}", quote(from)))?;
    let mut opened = cx.os.open(to, OpenOptions::CREATE.with_mode(mode)).await;
    if opened.is_err() && force && cx.os.unlink(to).is_ok() {
        opened = cx.os.open(to, OpenOptions::CREATE.with_mode(mode)).await;
    }
    let named = |error| {
        if error == Errno::IsDirectory && to.ends_with(b"/") {
            Errno::NotDirectory
        } else {
            error
        }
    };
    let fd = opened
        .map_err(|error| format!("cannot create regular file {}: {}", quote(to), named(error)))?;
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
