use crate::support::mode::{describe, kind_bits, kind_name};
use crate::support::prelude::*;
use jiff::tz::TimeZone;
use tellin_os::Time;
use tellin_text::printf::{Escapes, Spec, format_date, unescape};

options! {
    mod opt;
    DEREFERENCE = "-L, --dereference": "follow links",
    FORMAT = "-c, --format=FORMAT": "print FORMAT and a newline",
    PRINTF = "--printf=FORMAT": "likewise, with backslash escapes and no newline",
    TERSE = "-t, --terse": "print one line of bare values",
    FILE_SYSTEM = "-f, --file-system": "describe the filesystem: %b %f %a blocks of %S bytes, %c %d files, %l %T",
    @no_effect
    "--cached=MODE": "no filesystem here keeps stale facts",
}

pub const STAT: Utility = utility!(
    stat,
    "Usage: stat [OPTION]... FILE...
Print what is known about files.

Formats: %a %A %f mode, %F type, %s size, %b %B %o blocks, %d %D device, %i inode, %h links, %n %N name,
%u %U %g %G owner, %x %y %z %w times of access, modification, change and birth, %X %Y %Z %W in seconds",
    opt
);

const USUAL: &str = "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: 0,%d\tInode: %-11i Links: %h
Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n Birth: %w\n";

const USUAL_FOR_FILESYSTEM: &str = "  File: \"%n\"\n    ID: %-8i Namelen: %-7l Type: %T
Block size: %-10s Fundamental block size: %S\nBlocks: Total: %-10b Free: %-10f Available: %a\nInodes: Total: %-10c Free: %d\n";

fn push_filesystem_directive(
    cx: &mut Context,
    spec: Spec,
    letter: u8,
    path: &[u8],
    space: &tellin_os::Space,
) {
    const BLOCK: u64 = 4096;
    let number = match letter {
        b'a' | b'f' => space.free_bytes / BLOCK,
        b'b' => space.total_bytes / BLOCK,
        b'c' => space.total_files,
        b'd' => space.free_files,
        b'i' => 0,
        b'l' => 255,
        b's' | b'S' => BLOCK,
        b'n' => return spec.string(path, &mut cx.out),
        b't' => return spec.string(b"1021994", &mut cx.out),
        b'T' => return spec.string(b"tmpfs", &mut cx.out),
        _ => return cx.out.push(if letter == b'%' { b'%' } else { b'?' }),
    };
    spec.integer(b'u', number as i64, &mut cx.out);
}

fn push_directive(
    cx: &mut Context,
    spec: Spec,
    letter: u8,
    path: &[u8],
    file: &Metadata,
    zone: &TimeZone,
) {
    let time: Time = match letter.to_ascii_lowercase() {
        b'x' => file.accessed,
        b'y' => file.modified,
        _ => file.changed,
    };
    let number = match letter {
        b'a' => return spec.integer(b'o', file.mode.into(), &mut cx.out),
        b'f' => return spec.integer(b'x', (file.mode | kind_bits(file.kind)).into(), &mut cx.out),
        b'D' => return spec.integer(b'x', file.device as i64, &mut cx.out),
        b'b' => file.blocks,
        b'B' => 512,
        b'd' => file.device,
        b'g' => file.gid.into(),
        b'h' => file.links,
        b'i' => file.inode,
        b'o' => 4096,
        b's' => file.size,
        b'u' => file.uid.into(),
        b'r' | b'R' | b't' | b'T' | b'W' => 0,
        b'X' | b'Y' | b'Z' => {
            let digits = format!(".{:09}", time.nanoseconds);
            let fraction = spec.precision.map_or("", |count| {
                &digits[..=if count == 0 { 9 } else { count.min(9) }]
            });
            return Spec {
                precision: None,
                ..spec
            }
            .string(
                format!("{}{fraction}", time.seconds).as_bytes(),
                &mut cx.out,
            );
        }
        _ => {
            let mut text = Vec::new();
            match letter {
                b'x' | b'y' | b'z' => format_date(b"%F %T.%N %z", time, zone, &mut text),
                b'n' => text.extend_from_slice(path),
                b'N' => {
                    let target = cx
                        .os
                        .read_link(path)
                        .ok()
                        .filter(|_| file.kind == FileKind::Symlink);
                    text = (quote(path)
                        + &target
                            .map_or(String::new(), |target| format!(" -> {}", quote(&target))))
                        .into();
                }
                b'm' => {
                    text = super::df::mount_point(&*cx.os, path)
                        .unwrap_or("?".into())
                        .into()
                }
                b'A' => text = describe(file.kind, file.mode).into(),
                b'F' => text = kind_name(file.kind, file.size).into(),
                b'U' => text = cx.user_name(file.uid).into(),
                b'G' => text = cx.group_name(file.gid).into(),
                _ => text.push(if letter == b'w' {
                    b'-'
                } else if letter == b'%' {
                    b'%'
                } else {
                    b'?'
                }),
            }
            return spec.string(&text, &mut cx.out);
        }
    };
    spec.integer(b'u', number as i64, &mut cx.out);
}

async fn stat(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let (zone, mut format) = (cx.time_zone().await, Vec::new());
    let option = args
        .last_of(&[opt::FORMAT, opt::PRINTF])
        .or(args.last_of(&[opt::TERSE]));
    match option.zip(option.and_then(|option| args.value(option))) {
        Some((opt::FORMAT, text)) => format = [text, &b"\n"[..]].concat(),
        Some((opt::PRINTF, text)) => _ = unescape(text, Escapes::Format, &mut format),
        Some(_) if args.has(opt::FILE_SYSTEM) => {
            format = b"%n %i %l %t %s %S %b %f %a %c %d\n".into()
        }
        None if args.has(opt::FILE_SYSTEM) => format = USUAL_FOR_FILESYSTEM.into(),
        Some(_) => format = b"%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n".into(),
        None => format = USUAL.into(),
    }
    for path in &args.operands {
        let found = if path == b"-" {
            cx.os.fstat(STDIN)
        } else if args.has(opt::DEREFERENCE) {
            cx.os.stat(path)
        } else {
            cx.os.lstat(path)
        };
        let Some(file) =
            cx.check(found.map_err(|error| format!("cannot statx {}: {error}", quote(path))))
        else {
            continue;
        };
        let space = args
            .has(opt::FILE_SYSTEM)
            .then(|| cx.os.space(path))
            .transpose()?;
        if option.is_none() && space.is_none() {
            let target = cx
                .os
                .read_link(path)
                .ok()
                .filter(|_| file.kind == FileKind::Symlink);
            cx.out.line(
                &[
                    &b"  File: "[..],
                    &path[..],
                    &target.map_or(Vec::new(), |target| [b" -> ", &target[..]].concat()),
                ]
                .concat(),
            );
        }
        let mut rest = &format[..];
        while let Some(&byte) = rest.split_off_first() {
            let (spec, length) = Spec::parse(rest, || 0);
            // C's length modifiers mean something else here.
            let length = rest[..length]
                .iter()
                .position(u8::is_ascii_alphabetic)
                .unwrap_or(length);
            match rest.get(length).filter(|_| byte == b'%') {
                Some(b'H' | b'L' | b'C') if space.is_none() => {
                    return Err(cx.unsupported(format!("%{}", char::from(rest[length]))));
                }
                Some(&letter) => {
                    match &space {
                        Some(space) => push_filesystem_directive(cx, spec, letter, path, space),
                        None => push_directive(cx, spec, letter, path, &file, &zone),
                    }
                    rest = &rest[length + 1..];
                }
                None => cx.out.push(byte),
            }
        }
        cx.breathe().await?;
    }
    Ok(())
}
