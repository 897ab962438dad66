//! Utilities that take file names apart or resolve them.

use crate::support::path::{Missing, base_name, canonical, dir_name, relative};
use crate::support::prelude::*;

options! {
    mod names;
    ZERO = "-z, --zero": "end each name with NUL",
}

options! {
    mod resolving;
    CANONICALIZE_EXISTING = "-e, --canonicalize-existing": "follow every link; no part may be missing",
    CANONICALIZE_MISSING = "-m, --canonicalize-missing": "follow every link; any part may be missing",
}

options! {
    mod basename;
    MULTIPLE = "-a, --multiple": "take every operand as a name",
    SUFFIX = "-s, --suffix=SUFFIX": "remove SUFFIX; implies -a",
}

pub const BASENAME: Utility = utility!(
    basename,
    "Usage: basename NAME [SUFFIX], or basename OPTION... NAME...
Print the last part of a file name.",
    basename,
    names
)
.options_first();

pub const DIRNAME: Utility = utility!(
    dirname,
    "Usage: dirname [OPTION] NAME...
Print a file name without its last part.",
    names
);

options! {
    mod readlink;
    CANONICALIZE = "-f, --canonicalize": "follow every link; the last part may be missing",
    NO_NEWLINE = "-n, --no-newline": "print no newline",
    QUIET = "-q, -s, --quiet, --silent": "say nothing of errors (the default)",
    VERBOSE = "-v, --verbose": "report them",
}

pub const READLINK: Utility = utility!(
    readlink,
    "Usage: readlink [OPTION]... FILE...
Print what a symbolic link points to.",
    readlink,
    resolving,
    names
);

options! {
    mod realpath;
    STRIP = "-s, --strip, --no-symlinks": "do not follow links",
    LOGICAL = "-L, --logical": "resolve .. before links",
    PHYSICAL = "-P, --physical": "resolve links as they come (the default)",
    RELATIVE_TO = "--relative-to=DIR": "print names relative to DIR",
    RELATIVE_BASE = "--relative-base=DIR": "do so only for those under DIR",
    QUIET = "-q, --quiet": "say nothing of errors",
}

pub const REALPATH: Utility = utility!(
    realpath,
    "Usage: realpath [OPTION]... FILE...
Print absolute names, with links resolved.",
    realpath,
    resolving,
    names
);

async fn basename(cx: &mut Context, args: &Arguments) -> Outcome {
    let multiple = args.has_any(&[basename::MULTIPLE, basename::SUFFIX]);
    expect_operands(args, 1, if multiple { usize::MAX } else { 2 })?;
    let suffix = if multiple {
        args.value(basename::SUFFIX)
    } else {
        args.operands.get(1).map(Vec::as_slice)
    };
    for name in args
        .operands
        .iter()
        .take(if multiple { usize::MAX } else { 1 })
        .map(|path| base_name(path))
    {
        cx.out.record(
            suffix
                .and_then(|suffix| name.strip_suffix(suffix))
                .filter(|rest| !rest.is_empty())
                .unwrap_or(name),
            line_end(args, names::ZERO),
        );
    }
    Ok(())
}

async fn dirname(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    args.operands
        .iter()
        .for_each(|path| cx.out.record(dir_name(path), line_end(args, names::ZERO)));
    Ok(())
}

fn missing(args: &Arguments) -> Missing {
    match args.last_of(&[
        resolving::CANONICALIZE_EXISTING,
        readlink::CANONICALIZE,
        resolving::CANONICALIZE_MISSING,
    ]) {
        Some(resolving::CANONICALIZE_EXISTING) => Missing::None,
        Some(resolving::CANONICALIZE_MISSING) => Missing::Any,
        _ => Missing::Last,
    }
}

type Resolve<'a> = &'a dyn Fn(&dyn Os, &[u8]) -> Result<Vec<u8>, Errno>;

fn print_each(cx: &mut Context, args: &Arguments, quiet: bool, resolve: Resolve) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    for path in &args.operands {
        match resolve(&*cx.os, path) {
            Ok(name) if args.has(readlink::NO_NEWLINE) && args.operands.len() == 1 => {
                cx.out.put(&name)
            }
            Ok(name) => cx.out.record(&name, line_end(args, names::ZERO)),
            Err(_) if quiet => cx.status = 1,
            Err(error) => cx.error(format!("{}: {error}", maybe_quote(path))),
        }
    }
    Ok(())
}

async fn readlink(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(readlink::NO_NEWLINE) && args.operands.len() > 1 {
        cx.warn("ignoring --no-newline with multiple arguments".into());
    }
    print_each(
        cx,
        args,
        args.last_of(&[readlink::QUIET, readlink::VERBOSE]) != Some(readlink::VERBOSE),
        &|os, path| match args.has_any(&[
            resolving::CANONICALIZE_EXISTING,
            readlink::CANONICALIZE,
            resolving::CANONICALIZE_MISSING,
        ]) {
            true => canonical(os, path, missing(args), true),
            false => os.read_link(path),
        },
    )
}

async fn realpath(cx: &mut Context, args: &Arguments) -> Outcome {
    let resolve = |os: &dyn Os, path: &[u8]| match args.last_of(&[
        realpath::STRIP,
        realpath::LOGICAL,
        realpath::PHYSICAL,
    ]) {
        Some(realpath::LOGICAL) => canonical(
            os,
            &canonical(os, path, missing(args), false)?,
            missing(args),
            true,
        ),
        how => canonical(os, path, missing(args), how != Some(realpath::STRIP)),
    };
    let folder = |option| {
        args.value(option)
            .map(|path| {
                resolve(&*cx.os, path).map_err(|error| format!("{}: {error}", maybe_quote(path)))
            })
            .transpose()
    };
    let (base, start) = (
        folder(realpath::RELATIVE_BASE)?,
        folder(realpath::RELATIVE_TO)?,
    );
    let is_inside = |path: &[u8]| {
        base.as_ref().is_none_or(|base| {
            relative(path, base).split(|&byte| byte == b'/').next() != Some(b"..")
        })
    };
    print_each(cx, args, args.has(realpath::QUIET), &|os, path| {
        let path = resolve(os, path)?;
        Ok(start
            .as_ref()
            .or(base.as_ref())
            .filter(|start| is_inside(start) && is_inside(&path))
            .map_or(path.clone(), |start| relative(&path, start)))
    })
}
