use super::deflate::{Deflater, Source};
use crate::support::path::base_name;
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use tellin_os::Links;
use tellin_text::stream::BLOCK;

options! {
    mod opt;
    DECOMPRESS = "-d, --decompress, --uncompress": "expand",
    STDOUT = "-c, --stdout, --to-stdout": "write to standard output, and keep the files",
    KEEP = "-k, --keep": "keep the files",
    FORCE = "-f, --force": "overwrite; with -cd, pass on what is not compressed",
    TEST = "-t, --test": "check compressed files",
    LIST = "-l, --list": "print their sizes",
    NO_NAME = "-n, --no-name": "do not record the name and time",
    RECURSIVE = "-r, --recursive": "do every file in folders",
    SUFFIX = "-S, --suffix=SUFFIX": "use SUFFIX, not .gz",
    QUIET = "-q, --quiet": "print no warnings",
    LEVEL = "-NUM": "the effort, from 1 to 9",
    FAST = "--fast": "same as -1",
    BEST = "--best": "same as -9",
}

pub const GZIP: Utility = utility!(
    gzip,
    "Usage: gzip [OPTION]... [FILE]...
Compress files, or expand them, in place.",
    opt
);

pub const GUNZIP: Utility = GZIP.rewriting(|args| args.insert(0, b"-d".to_vec()));
pub const ZCAT: Utility = GZIP.rewriting(|args| args.insert(0, b"-cd".to_vec()));

fn level(args: &Arguments) -> u32 {
    args.value(opt::LEVEL)
        .and_then(parse)
        .unwrap_or(if args.has(opt::FAST) {
            1
        } else if args.has(opt::BEST) {
            9
        } else {
            6
        })
        .min(9)
}

async fn convert(cx: &mut Context, args: &Arguments, path: &[u8], mut reader: Reader, out: &mut Writer) -> Outcome {
    if !args.has_any(&[opt::DECOMPRESS, opt::TEST]) {
        let original = cx.os.fstat(reader.fd()).ok().filter(|file| file.is_file() && !args.has(opt::NO_NAME));
        let name = Some(base_name(path)).filter(|_| original.is_some() && path != b"-");
        Deflater::gzip_header(name, original.map_or(0, |file| file.modified.seconds as u32), out);
        let mut deflater = Deflater::new(level(args));
        while let Some(chunk) = reader.next_chunk().await? {
            deflater.push(chunk, out);
            out.spill().await?;
        }
        deflater.finish_gzip(out);
        return Ok(out.flush().await?);
    }
    let mut source = Source::new(reader).await?;
    let passes_plain = args.has(opt::FORCE) && args.has(opt::STDOUT);
    if !source.is_compressed && !passes_plain {
        fail!("not in gzip format");
    }
    while let chunk @ [_, ..] = source.next(BLOCK).await? {
        out.send(if args.has(opt::TEST) { b"" } else { chunk }).await?;
        cx.os.yield_now().await;
    }
    Ok(())
}

fn decline(cx: &mut Context, args: &Arguments, reason: String, status: i32) -> Outcome {
    if !args.has(opt::QUIET) {
        cx.warn(reason);
        cx.status = if cx.status == 0 { status } else { cx.status };
    }
    Ok(())
}

async fn list(cx: &mut Context, path: &[u8]) -> Outcome {
    let data = cx.contents(path).await?;
    let ([0x1f, 0x8b, _, flags, _, _, _, _, _, _, rest @ ..], Some(size)) = (&data[..], data.last_chunk()) else {
        fail!("{}: not in gzip format", show(path))
    };
    let name = if flags & 8 != 0 { memchr::memchr(0, rest).map_or(0, |end| end + 1) } else { 0 };
    let (size, packed) = (u32::from_le_bytes(*size), rest.len().saturating_sub(name + 8));
    let saved = if size == 0 { 0.0 } else { 100.0 - 100.0 * packed as f64 / f64::from(size) };
    writeln!(cx.out, "{:19} {size:19} {saved:5.1}% {}", data.len(), show(path.strip_suffix(b".gz").unwrap_or(path)));
    Ok(())
}

async fn process(cx: &mut Context, args: &Arguments, path: &[u8]) -> Outcome {
    let (suffix, name) = (args.value(opt::SUFFIX).unwrap_or(b".gz"), show(if path == b"-" { b"stdin" } else { path }));
    let named = |failure| {
        if let Failure::Fatal(problem) = failure { Failure::Fatal(format!("{name}: {problem}")) } else { failure }
    };
    let reader = match cx.open(path).await {
        Err(Errno::IsDirectory) => return decline(cx, args, format!("{name} is a directory -- ignored"), 2),
        opened => opened.map_err(|error| named(error.into()))?,
    };
    cx.out.flush().await?;
    if path == b"-" || args.has_any(&[opt::STDOUT, opt::TEST]) {
        return convert(cx, args, path, reader, &mut Writer::new(&cx.os, cx.out.fd())).await.map_err(named);
    }
    let target = match (args.has(opt::DECOMPRESS), path.strip_suffix(suffix), path.strip_suffix(b".tgz")) {
        (false, Some(_), _) if !args.has(opt::FORCE) => {
            return decline(cx, args, format!("{name} already has {} suffix -- unchanged", show(suffix)), 0);
        }
        (false, ..) => [path, suffix].concat(),
        (true, Some(stem), _) => stem.to_vec(),
        (true, _, Some(stem)) => [stem, b".tar"].concat(),
        (true, ..) => return decline(cx, args, format!("{name}: unknown suffix -- ignored"), 2),
    };
    if cx.os.lstat(&target).is_ok() && !(args.has(opt::FORCE) && target != path && cx.os.unlink(&target).is_ok()) {
        return decline(cx, args, format!("{} already exists;\tnot overwritten", show(&target)), 2);
    }
    let original = cx.os.fstat(reader.fd())?;
    let fd = cx
        .os
        .open(&target, OpenOptions::CREATE_NEW.with_mode(0o600))
        .await
        .map_err(|error| format!("{}: {error}", show(&target)))?;
    let outcome =
        convert(cx, args, path, reader, &mut Writer::new(&cx.os, fd)).await.and(cx.os.close(fd).map_err(Failure::from));
    outcome.map_err(named).inspect_err(|_| _ = cx.os.unlink(&target))?;
    cx.os.chmod(&target, original.mode)?;
    cx.os.set_times(&target, Some(original.accessed), Some(original.modified), Links::Keep)?;
    Ok(if args.has(opt::KEEP) { Ok(()) } else { cx.os.unlink(path) }?)
}

async fn gzip(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.name = "gzip";
    args.has(opt::LIST)
        .then(|| writeln!(cx.out, "{:>19} {:>19}  ratio uncompressed_name", "compressed", "uncompressed"));
    for root in inputs(&args.operands) {
        let is_implied =
            args.has(opt::DECOMPRESS) && root != b"-" && !root.ends_with(b".gz") && cx.os.lstat(root).is_err();
        let mut paths = vec![[root, if is_implied { b".gz" } else { b"" }].concat()];
        if args.has(opt::RECURSIVE) && cx.os.stat(root).is_ok_and(|file| file.is_dir()) {
            let entries = Walk::new(&cx.os, root, Follow::Root)
                .filter_map(|visit| if let Visit::Enter(entry) = visit { Some(entry) } else { None });
            paths = entries
                .filter(|entry| {
                    entry.kind == FileKind::File
                        && entry.path.ends_with(b".gz") == args.has_any(&[opt::DECOMPRESS, opt::TEST])
                })
                .map(|entry| entry.path)
                .collect();
        }
        for path in paths {
            let outcome = if args.has(opt::LIST) { list(cx, &path).await } else { process(cx, args, &path).await };
            cx.carry_on(outcome).await?;
        }
    }
    Ok(())
}
