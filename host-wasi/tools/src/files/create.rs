//! Utilities that make empty things.

use crate::support::mode;
use crate::support::numbers::parse_size;
use crate::support::path::{ancestors, join, random_name};
use crate::support::prelude::*;

options! {
    mod mkdir;
    MODE = "-m, --mode=MODE": "set the permissions, as chmod does",
    PARENTS = "-p, --parents": "create parents too, and accept a folder that exists",
    VERBOSE = "-v, --verbose": "name each folder created",
}

pub const MKDIR: Utility = utility!(
    mkdir,
    "Usage: mkdir [OPTION]... DIRECTORY...
Create folders.",
    mkdir
);

options! {
    mod mkfifo;
    MODE = "-m, --mode=MODE": "set the permissions, as chmod does",
}

pub const MKFIFO: Utility = utility!(
    mkfifo,
    "Usage: mkfifo [OPTION]... NAME...
Create named pipes.",
    mkfifo
);

options! {
    mod mktemp;
    DIRECTORY = "-d, --directory": "create a folder",
    DRY_RUN = "-u, --dry-run": "only print a name",
    QUIET = "-q, --quiet": "say nothing about a failure to create",
    SUFFIX = "--suffix=SUFF": "append SUFF to the template",
    FOLDER = "-p DIR": "take the template as relative to DIR",
    TMPDIR = "--tmpdir[=DIR]": "likewise, with $TMPDIR or /tmp as the default",
    IN_TMPDIR = "-t": "same as --tmpdir",
}

pub const MKTEMP: Utility = utility!(
    mktemp,
    "Usage: mktemp [OPTION]... [TEMPLATE]
Create a temporary file or folder, and print its name.",
    mktemp
);

options! {
    mod truncate;
    NO_CREATE = "-c, --no-create": "do not create files",
    REFERENCE = "-r, --reference=RFILE": "start from the size of RFILE",
    IO_BLOCKS = "-o, --io-blocks": "SIZE counts blocks of 4096 bytes",
    SIZE = "-s, --size=SIZE": "the size, after an optional + - < > / or %",
}

pub const TRUNCATE: Utility = utility!(
    truncate,
    "Usage: truncate OPTION... FILE...
Shrink or extend files.",
    truncate
);

fn requested_mode(
    cx: &Context,
    text: Option<&[u8]>,
    start: u32,
    is_dir: bool,
) -> Outcome<Option<u32>> {
    let read = |text| {
        mode::apply(text, start, is_dir, cx.umask())
            .ok_or_else(|| format!("invalid mode {}", quote_value(text)))
    };
    Ok(text.map(read).transpose()?)
}

/// Creates a folder, with `-p` and `-v` as `mkdir` has them.
pub fn make_folder(
    cx: &mut Context,
    path: &[u8],
    parents: bool,
    announcement: Option<&str>,
) -> Result<(), String> {
    let leading = ancestors(path)
        .filter(|_| parents)
        .map(|folder| (folder, false));
    for (folder, is_last) in leading.chain([(path, true)]) {
        let error = match cx.os.mkdir(folder, 0o777) {
            Ok(()) => {
                announcement
                    .inspect(|words| writeln!(cx.out, "{}: {words} {}", cx.name, quote(folder)));
                continue;
            }
            Err(_) if parents && cx.os.stat(folder).is_ok_and(|file| file.is_dir()) => continue,
            Err(Errno::Exists) if !is_last && cx.os.stat(folder).is_ok() => Errno::NotDirectory,
            Err(error) => error,
        };
        return Err(format!(
            "cannot create directory {}: {error}",
            quote_value(folder)
        ));
    }
    Ok(())
}

async fn mkdir(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let mode = requested_mode(cx, args.value(mkdir::MODE), 0o777, true)?;
    for path in &args.operands {
        let mode = mode.filter(|_| cx.os.lstat(path).is_err());
        let result = make_folder(
            cx,
            path,
            args.has(mkdir::PARENTS),
            args.has(mkdir::VERBOSE).then_some("created directory"),
        );
        if let (Some(()), Some(mode)) = (cx.check(result), mode) {
            cx.os.chmod(path, mode)?;
        }
        cx.breathe().await?;
    }
    Ok(())
}

async fn mkfifo(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let mode = requested_mode(cx, args.value(mkfifo::MODE), 0o666, false)?;
    for path in &args.operands {
        if let Err(error) = cx
            .os
            .mkfifo(path, 0o666)
            .and_then(|()| mode.map_or(Ok(()), |mode| cx.os.chmod(path, mode)))
        {
            cx.error(format!("cannot create fifo {}: {error}", quote(path)));
        }
    }
    Ok(())
}

async fn mktemp(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.operands.len() > 1 {
        usage!("too many templates");
    }
    let template = args
        .operands
        .first()
        .map_or(&b"tmp.XXXXXXXXXX"[..], Vec::as_slice);
    let end = memchr::memrchr(b'X', template).map_or(0, |last| last + 1);
    let count = template[..end]
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'X')
        .count();
    if count < 3 {
        fail!("too few X's in template {}", quote_value(template));
    }
    if args.has(mktemp::IN_TMPDIR) && template.contains(&b'/') {
        fail!(
            "invalid template, {}, contains directory separator",
            quote_value(template)
        );
    }
    let mut prefix = template[..end - count].to_vec();
    let suffix = [
        &template[end..],
        args.value(mktemp::SUFFIX).unwrap_or_default(),
    ]
    .concat();
    if args.operands.is_empty()
        || args.has_any(&[mktemp::FOLDER, mktemp::TMPDIR, mktemp::IN_TMPDIR])
    {
        let given = args
            .last_of(&[mktemp::FOLDER, mktemp::TMPDIR])
            .and_then(|option| args.value(option));
        let folders = if args.has(mktemp::IN_TMPDIR) {
            [cx.var("TMPDIR"), given]
        } else {
            [given, cx.var("TMPDIR")]
        };
        prefix = join(
            folders
                .into_iter()
                .flatten()
                .find(|folder| !folder.is_empty())
                .unwrap_or(b"/tmp"),
            &prefix,
        );
    }
    let mut result = Ok(());
    for _ in 0..1000 {
        let path = [&prefix[..], &random_name(&*cx.os, count), &suffix].concat();
        result = match (args.has(mktemp::DRY_RUN), args.has(mktemp::DIRECTORY)) {
            (true, _) => cx.os.lstat(&path).map_or(Ok(()), |_| Err(Errno::Exists)),
            (false, true) => cx.os.mkdir(&path, 0o700),
            (false, false) => {
                cx.write_file(&path, OpenOptions::CREATE_NEW.with_mode(0o600), b"")
                    .await
            }
        };
        match result {
            Err(Errno::Exists) => continue,
            Err(_) => {}
            Ok(()) => cx.out.line(&path),
        }
        break;
    }
    match result {
        Ok(()) => Ok(()),
        Err(_) if args.has(mktemp::QUIET) => Err(Failure::Status(1)),
        Err(error) => {
            let template = quote_value(&[prefix, vec![b'X'; count], suffix].concat());
            fail!(
                "failed to create {} via template {template}: {error}",
                if args.has(mktemp::DIRECTORY) {
                    "directory"
                } else {
                    "file"
                }
            )
        }
    }
}

async fn truncate(cx: &mut Context, args: &Arguments) -> Outcome {
    let reference = args.value(truncate::REFERENCE).map(|path| {
        cx.os
            .stat(path)
            .map_err(|error| format!("cannot stat {}: {error}", quote(path)))
    });
    let reference = reference.transpose()?.map(|file| file.size);
    let (operator, digits) = match args.value(truncate::SIZE) {
        None if reference.is_none() => usage!("you must specify either ‘--size’ or ‘--reference’"),
        None => (b'+', &b"0"[..]),
        Some(
            [
                operator @ (b'+' | b'-' | b'<' | b'>' | b'/' | b'%'),
                digits @ ..,
            ],
        ) => (*operator, digits),
        Some(digits) => (b'=', digits),
    };
    let amount =
        parse_size(digits).ok_or_else(|| format!("Invalid number: {}", quote_value(digits)))?;
    let amount = amount.saturating_mul(if args.has(truncate::IO_BLOCKS) {
        4096
    } else {
        1
    });
    if operator == b'=' && reference.is_some() {
        usage!("you must specify a relative ‘--size’ with ‘--reference’");
    } else if args.has(truncate::IO_BLOCKS) && !args.has(truncate::SIZE) {
        usage!("‘--io-blocks’ was specified but ‘--size’ was not");
    } else if amount == 0 && matches!(operator, b'/' | b'%') {
        fail!("division by zero");
    }
    if args.operands.is_empty() {
        usage!("missing file operand");
    }
    for path in &args.operands {
        let fd = match cx
            .os
            .open(
                path,
                OpenOptions {
                    create: !args.has(truncate::NO_CREATE),
                    ..OpenOptions::WRITE
                },
            )
            .await
        {
            Ok(fd) => fd,
            Err(Errno::NotFound) if args.has(truncate::NO_CREATE) => continue,
            Err(error) => {
                cx.error(format!("cannot open {} for writing: {error}", quote(path)));
                continue;
            }
        };
        let old = reference.unwrap_or(cx.os.fstat(fd)?.size);
        let size = match operator {
            b'+' => old.saturating_add(amount),
            b'-' => old.saturating_sub(amount),
            b'<' => old.min(amount),
            b'>' => old.max(amount),
            b'/' => old / amount * amount,
            b'%' => old.div_ceil(amount).saturating_mul(amount),
            _ => amount,
        };
        if let Err(error) = cx.os.truncate(fd, size) {
            cx.error(format!(
                "failed to truncate {} at {size} bytes: {error}",
                quote(path)
            ));
        }
        cx.os.close(fd)?;
    }
    Ok(())
}
