//! `cp`, `mv`, `ln` and `install`: one or more sources, and a target that may be a folder.

options! {
    mod target;
    TARGET_DIRECTORY = "-t, --target-directory=DIR": "put every SOURCE in DIR",
    NO_TARGET_DIRECTORY = "-T, --no-target-directory": "never take DEST as a folder to put things in",
    BACKUP = "-b, --backup[=HOW]": "rename what is in the way; HOW is simple, numbered or none",
    SUFFIX = "-S, --suffix=SUFFIX": "end simple backups with SUFFIX, not ~",
    VERBOSE = "-v, --verbose": "say what is done",
}

options! {
    mod replace;
    INTERACTIVE = "-i, --interactive": "ask before overwriting",
    NO_CLOBBER = "-n, --no-clobber": "never overwrite",
    UPDATE = "-u, --update": "overwrite only what is older",
}

pub mod cp;
pub mod install;
pub mod ln;
pub mod mv;

use crate::support::path::join;
use crate::support::prelude::*;

/// Each source, with where it goes. `name` says what it is called in a folder.
fn destinations<'a>(
    cx: &Context,
    args: &'a Arguments,
    follows: bool,
    name: fn(&[u8]) -> &[u8],
) -> Outcome<Vec<(&'a [u8], Vec<u8>)>> {
    let as_folder = |path| {
        let file = if follows { cx.os.stat(path) } else { cx.os.lstat(path) }?;
        if file.is_dir() { Ok(path) } else { Err(Errno::NotDirectory) }
    };
    let (sources, folder) = match (&args.operands[..], args.value(target::TARGET_DIRECTORY)) {
        ([], _) => usage!("missing file operand"),
        (sources, Some(folder)) => {
            (sources, as_folder(folder).map_err(|error| format!("target directory {}: {error}", quote(folder)))?)
        }
        ([_], None) if cx.name == "ln" => (&args.operands[..], &b"."[..]),
        ([only], None) => usage!("missing destination file operand after {}", quote(only)),
        ([source, target], None) if args.has(target::NO_TARGET_DIRECTORY) || as_folder(target).is_err() => {
            return Ok(vec![(source, target.clone())]);
        }
        ([_, _, extra, ..], None) if args.has(target::NO_TARGET_DIRECTORY) => usage!("extra operand {}", quote(extra)),
        ([sources @ .., folder], None) => {
            (sources, as_folder(folder).map_err(|error| format!("target {}: {error}", quote(folder)))?)
        }
    };
    Ok(sources.iter().map(|source| (&source[..], join(folder, name(source)))).collect())
}

/// Renames `path` if backups were asked for, and returns what `-v` says of that.
fn back_up(os: &dyn Os, args: &Arguments, path: &[u8]) -> Result<String, String> {
    let numbered = |number: u32| [path, format!(".~{number}~").as_bytes()].concat();
    let free = || (1..).find(|&number| os.lstat(&numbered(number)).is_err()).unwrap_or(1);
    let backup = match args.value(target::BACKUP).or(args.value(target::SUFFIX).map(|_| &b""[..])) {
        None | Some(b"none" | b"off") => return Ok(String::new()),
        _ if os.lstat(path).is_err() => return Ok(String::new()),
        Some(b"numbered" | b"t") => numbered(free()),
        Some(b"" | b"existing" | b"nil") if free() > 1 => numbered(free()),
        Some(b"" | b"existing" | b"nil" | b"simple" | b"never") => {
            [path, args.value(target::SUFFIX).unwrap_or(b"~")].concat()
        }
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
        (names.map(quote), args.last_of(&[mv::opt::FORCE, replace::INTERACTIVE, replace::NO_CLOBBER]));
    if policy == Some(replace::NO_CLOBBER) && !(source.is_dir() && cx.name == "cp") {
        return Ok(false);
    } else if source.is_same_file(target) {
        return Err(format!("{from} and {to} are the same file"));
    }
    match (source.is_dir(), target.is_dir()) {
        (true, false) => Err(format!("cannot overwrite non-directory {to} with directory {from}")),
        (false, true) => Err(format!("cannot overwrite directory {to} with non-directory")),
        (true, true) => Ok(true),
        _ if args.has(replace::UPDATE) && target.modified >= source.modified => Ok(false),
        _ => Ok(policy != Some(replace::INTERACTIVE) || cx.confirm(format!("overwrite {to}")).await),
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
