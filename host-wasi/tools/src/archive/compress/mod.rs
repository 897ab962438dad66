//! `gzip`, `bzip2`, `xz` and `zstd`: what each takes on its command line.

mod files;

use super::format::Format;
use crate::support::prelude::*;
use files::{Action, Job, Statuses};

options! {
    mod common;
    DECOMPRESS = "-d, --decompress, --uncompress": "expand",
    STDOUT = "-c, --stdout, --to-stdout": "write to standard output, and keep the files",
    KEEP = "-k, --keep": "keep the files",
    FORCE = "-f, --force": "overwrite; with -cd, pass on what is not compressed",
    TEST = "-t, --test": "check compressed files",
    QUIET = "-q, --quiet": "print no warnings",
    VERBOSE = "-v, --verbose": "report on each file",
}

options! {
    mod effort;
    LEVEL = "-NUM": "the effort, up to 9",
    FAST = "--fast": "the least effort",
    BEST = "--best": "same as -9",
}

options! {
    mod direction;
    COMPRESS = "-z, --compress": "compress, whatever came before",
}

options! {
    mod naming;
    SUFFIX = "-S, --suffix=SUFFIX": "end compressed files with SUFFIX",
}

options! {
    mod walking;
    RECURSIVE = "-r, --recursive": "do every file in folders",
}

options! {
    mod gzip;
    LIST = "-l, --list": "print the sizes of compressed files",
    NO_NAME = "-n, --no-name": "do not record the name and time",
    NAME = "-N, --name": "restore them",
    @no_effect
    "--rsyncable": "it changes only where blocks end",
    "--synchronous": "a file is always on lasting storage before the one it was made from is removed",
}

options! {
    mod bzip2;
    @no_effect
    "-s, --small": "it changes only the use of memory and the size of blocks",
}

options! {
    mod xz;
    FORMAT = "-F, --format=FORMAT": "xz, lzma or auto",
    @no_effect
    "-T, --threads=NUM": "there is one thread",
    "-e, --extreme": "it changes only how hard matches are sought",
}

options! {
    mod zstd;
    OUTPUT = "-o FILE": "write to FILE",
    REMOVE = "--rm": "remove the files, which are kept otherwise",
    @no_effect
    "-NUM, --ultra, --fast[=NUM], --long[=NUM]": "there is one level of compression",
    "-T, --threads=NUM": "there is one thread",
    "--no-progress": "progress is never shown",
}

pub const GZIP: Utility = utility!(
    gzip,
    "Usage: gzip [OPTION]... [FILE]...
Compress files, or expand them, in place.",
    common,
    gzip,
    effort,
    naming,
    walking
);

pub const BZIP2: Utility = utility!(
    bzip2,
    "Usage: bzip2 [OPTION]... [FILE]...
Compress files with bzip2, or expand them, in place.",
    common,
    direction,
    effort,
    bzip2
);

pub const XZ: Utility = utility!(
    xz,
    "Usage: xz [OPTION]... [FILE]...
Compress files with LZMA, or expand them, in place.",
    common,
    direction,
    effort,
    naming,
    xz
);

pub const ZSTD: Utility = utility!(
    zstd,
    "Usage: zstd [OPTION]... [FILE]...
Compress files with Zstandard, or expand them.",
    common,
    direction,
    walking,
    zstd
);

pub const GUNZIP: Utility = GZIP.rewriting(|args| args.insert(0, b"-d".into()));
pub const ZCAT: Utility = GZIP.rewriting(|args| args.insert(0, b"-cd".into()));
pub const BUNZIP2: Utility = BZIP2.rewriting(|args| args.insert(0, b"-d".into()));
pub const BZCAT: Utility = BZIP2.rewriting(|args| args.insert(0, b"-cd".into()));
pub const UNXZ: Utility = XZ.rewriting(|args| args.insert(0, b"-d".into()));
pub const XZCAT: Utility = XZ.rewriting(|args| args.insert(0, b"-cd".into()));
pub const UNZSTD: Utility = ZSTD.rewriting(|args| args.insert(0, b"-d".into()));
pub const ZSTDCAT: Utility = ZSTD.rewriting(|args| args.insert(0, b"-cdf".into()));

/// What the options that they share ask for.
fn job<'a>(
    cx: &mut Context,
    args: &'a Arguments,
    formats: &'static [Format],
    statuses: Statuses,
) -> Outcome<Job<'a>> {
    cx.name = formats[0].name();
    let least = u32::from(!matches!(formats[0], Format::Xz | Format::Lzma));
    let level = match args.last_of(&[effort::LEVEL, effort::FAST, effort::BEST]) {
        None => None,
        Some(effort::FAST) => Some(least),
        Some(effort::BEST) => Some(9),
        // Each digit is an option of its own.
        Some(_) => args
            .value(effort::LEVEL)
            .and_then(<[u8]>::last)
            .map(|digit| u32::from(digit - b'0')),
    };
    if level.is_some_and(|level| level < least) {
        usage!("invalid option -- '0'");
    } else if args.value(naming::SUFFIX) == Some(b"") {
        fail!("invalid suffix ''");
    }
    let chattiness = args.last_of(&[common::QUIET, common::VERBOSE]);
    Ok(Job {
        formats,
        statuses,
        action: match args.last_of(&[common::DECOMPRESS, common::TEST, direction::COMPRESS]) {
            _ if args.has(gzip::LIST) => Action::List,
            None | Some(direction::COMPRESS) => Action::Compress,
            Some(common::DECOMPRESS) if !(args.has(common::TEST) && formats == [Format::Gzip]) => {
                Action::Expand
            }
            Some(_) => Action::Test,
        },
        level,
        output: args.has(common::STDOUT).then_some(b"-"),
        keeps: args.has(common::KEEP),
        forces: args.has(common::FORCE),
        recurses: args.has(walking::RECURSIVE),
        is_quiet: chattiness == Some(common::QUIET),
        // For bzip2, the two do not undo each other.
        is_verbose: chattiness == Some(common::VERBOSE)
            || (formats == [Format::Bzip2] && args.has(common::VERBOSE)),
        suffix: args.value(naming::SUFFIX),
        uses_origin: args
            .last_of(&[gzip::NAME, gzip::NO_NAME])
            .map(|last| last == gzip::NAME),
    })
}

async fn gzip(cx: &mut Context, args: &Arguments) -> Outcome {
    let statuses = Statuses {
        skipped: 2,
        exists: 2,
        compressed_already: 0,
        damaged: 1,
        trailer: 2,
    };
    job(cx, args, &[Format::Gzip], statuses)?
        .run(cx, &args.operands)
        .await
}

async fn bzip2(cx: &mut Context, args: &Arguments) -> Outcome {
    let statuses = Statuses {
        skipped: 1,
        exists: 1,
        compressed_already: 1,
        damaged: 2,
        trailer: 0,
    };
    job(cx, args, &[Format::Bzip2], statuses)?
        .run(cx, &args.operands)
        .await
}

async fn xz(cx: &mut Context, args: &Arguments) -> Outcome {
    let formats: &[Format] = match choose(
        xz::FORMAT,
        args.value(xz::FORMAT).unwrap_or(b"auto"),
        &["auto", "xz", "lzma", "alone"],
    )? {
        "auto" => &[Format::Xz, Format::Lzma],
        "xz" => &[Format::Xz],
        _ => &[Format::Lzma],
    };
    let statuses = Statuses {
        skipped: 2,
        exists: 1,
        compressed_already: 2,
        damaged: 1,
        trailer: 1,
    };
    job(cx, args, formats, statuses)?
        .run(cx, &args.operands)
        .await
}

async fn zstd(cx: &mut Context, args: &Arguments) -> Outcome {
    let statuses = Statuses {
        skipped: 1,
        exists: 1,
        compressed_already: 0,
        damaged: 1,
        trailer: 1,
    };
    let formats: &[Format] = &[Format::Zstd, Format::Gzip, Format::Xz, Format::Lzma];
    let mut job = job(cx, args, formats, statuses)?;
    job.keeps = args.last_of(&[common::KEEP, zstd::REMOVE]) != Some(zstd::REMOVE);
    if args.last_of(&[common::STDOUT, zstd::OUTPUT]) == Some(zstd::OUTPUT) {
        let is_folder = |path: &[u8]| cx.os.stat(path).is_ok_and(|found| found.is_dir());
        let walks = job.recurses && args.operands.iter().any(|path| is_folder(path));
        if args.operands.len() > 1 || walks {
            return Err(cx.unsupported("-o with several files"));
        }
        job.output = args.value(zstd::OUTPUT);
    }
    job.run(cx, &args.operands).await
}
