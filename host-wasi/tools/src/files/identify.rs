use crate::support::path::base_name;
use crate::support::prelude::*;

options! {
    mod opt;
    BRIEF = "-b, --brief": "leave out the names",
    MIME = "-i, --mime": "print MIME types and encodings",
    MIME_TYPE = "--mime-type": "only types",
    MIME_ENCODING = "--mime-encoding": "only encodings",
    DEREFERENCE = "-L, --dereference": "follow links",
    NO_DEREFERENCE = "-h, --no-dereference": "do not (the default)",
    NO_PAD = "-N, --no-pad": "do not align the descriptions",
}

pub const FILE: Utility = utility!(
    file,
    "Usage: file [OPTION]... FILE...
Say what kind of data files hold.",
    opt
);

/// How much of a file is looked at.
const SAMPLE: usize = 1 << 20;

/// An offset, the bytes there, a description and a type.
const SIGNATURES: [(usize, &[u8], &str, &str); 15] = [
    (0, b"\x89PNG\r\n\x1a\n", "PNG image data", "image/png"),
    (0, b"GIF89a", "GIF image data, version 89a", "image/gif"),
    (0, b"\xff\xd8\xff", "JPEG image data", "image/jpeg"),
    (
        8,
        b"WEBP",
        "RIFF (little-endian) data, Web/P image",
        "image/webp",
    ),
    (0, b"%PDF-", "PDF document", "application/pdf"),
    (0, b"\x1f\x8b", "gzip compressed data", "application/gzip"),
    (0, b"BZh", "bzip2 compressed data", "application/x-bzip2"),
    (0, b"\xfd7zXZ\0", "XZ compressed data", "application/x-xz"),
    (
        0,
        b"\x28\xb5\x2f\xfd",
        "Zstandard compressed data",
        "application/zstd",
    ),
    (0, b"PK\x03\x04", "Zip archive data", "application/zip"),
    (
        257,
        b"ustar  \0",
        "POSIX tar archive (GNU)",
        "application/x-tar",
    ),
    (257, b"ustar\0", "POSIX tar archive", "application/x-tar"),
    (0, b"\x7fELF", "ELF", "application/x-executable"),
    (
        0,
        b"\0asm",
        "WebAssembly (wasm) binary module version 0x1 (MVP)",
        "application/wasm",
    ),
    (
        0,
        b"SQLite format 3\0",
        "SQLite 3.x database",
        "application/vnd.sqlite3",
    ),
];

struct Verdict {
    description: String,
    mime: &'static str,
    encoding: &'static str,
}

fn binary(description: String, mime: &'static str) -> Verdict {
    Verdict {
        description,
        mime,
        encoding: "binary",
    }
}

fn details(mime: &str, data: &[u8]) -> Option<String> {
    let word = |at: usize| data.get(at..)?.first_chunk().copied();
    Some(match mime {
        "image/png" => {
            let [depth, colour] = *data.get(24..)?.first_chunk()?;
            let colour = [
                " grayscale",
                "",
                "/color RGB",
                " colormap",
                " gray+alpha",
                "",
                "/color RGBA",
            ]
            .get(usize::from(colour))?;
            let interlacing = if *data.get(28)? == 0 { "non-" } else { "" };
            format!(
                ", {} x {}, {depth}-bit{colour}, {interlacing}interlaced",
                u32::from_be_bytes(word(16)?),
                u32::from_be_bytes(word(20)?)
            )
        }
        "application/zip" => {
            let (version, method) = (
                data.get(4)?,
                if *data.get(8)? == 0 {
                    "store"
                } else {
                    "deflate"
                },
            );
            format!(
                ", at least v{}.{} to extract, compression method={method}",
                version / 10,
                version % 10
            )
        }
        "application/pdf" => format!(", version {}", show(data.get(5..8)?)),
        "application/gzip" => {
            let name = data
                .get(10..)?
                .split(|&byte| byte == 0)
                .next()
                .filter(|_| data[3] == 8);
            let name = name.map_or(String::new(), |name| format!(", was \"{}\"", show(name)));
            format!(
                "{name}, from Unix, original size modulo 2^32 {}",
                u32::from_le_bytes(word(data.len() - 4)?)
            )
        }
        _ => return None,
    })
}

/// How the description starts, and the type.
fn language(text: &[u8]) -> (String, &'static str) {
    let first = lines(text, b'\n')
        .next()
        .unwrap_or_default()
        .trim_ascii_end();
    let starts_line = |starts: &[&str]| {
        lines(text, b'\n').any(|line| {
            starts
                .iter()
                .any(|start| line.starts_with(start.as_bytes()))
        })
    };
    let is_python = |line: &[u8]| {
        let line = line.trim_ascii();
        (line.starts_with(b"def ") && line.ends_with(b"):"))
            || (line.starts_with(b"from ") && memchr::memmem::find(line, b" import ").is_some())
    };
    let lower = text[..text.len().min(4096)].to_ascii_lowercase();
    let has = |part: &str| memchr::memmem::find(&lower, part.as_bytes()).is_some();
    let (name, mime) = match first.strip_prefix(b"#!").map(<[u8]>::trim_ascii) {
        Some(command) => {
            match command
                .split(|&byte| byte == b' ')
                .map(base_name)
                .find(|word| *word != b"env")
                .unwrap_or_default()
            {
                b"bash" => ("Bourne-Again shell script", "text/x-shellscript"),
                b"sh" if command.starts_with(b"/bin/sh") => {
                    ("POSIX shell script", "text/x-shellscript")
                }
                b"node" => ("Node.js script", "application/javascript"),
                b"ruby" => ("Ruby script", "text/x-ruby"),
                name if name.starts_with(b"python") => ("Python script", "text/x-script.python"),
                _ => {
                    return (
                        format!(
                            "a {} script, ",
                            show(command.strip_prefix(b"/usr/bin/env ").unwrap_or(command))
                        ),
                        "text/plain",
                    );
                }
            }
        }
        None if first.starts_with(b"<svg") || (first.starts_with(b"<?xml") && has("<svg")) => {
            ("SVG Scalable Vector Graphics image", "image/svg+xml")
        }
        None if first.starts_with(b"<?xml") => ("XML 1.0 document", "text/xml"),
        None if first.starts_with(b"<?php") => ("PHP script", "text/x-php"),
        None if has("<!doctype html") || has("<html") || has("<head>") => {
            ("HTML document", "text/html")
        }
        None if first.starts_with(b"diff ") => ("unified diff output", "text/x-diff"),
        None if first.starts_with(b"--- ") && starts_line(&["@@ "]) => {
            ("unified diff output", "text/x-diff")
        }
        None if starts_line(&["#include <", "#include \""]) => ("C source", "text/x-c"),
        None if starts_line(&["all:", ".PHONY", "CFLAGS"]) => {
            ("makefile script", "text/x-makefile")
        }
        None if has("require(\"")
            || has("require('")
            || has("module.exports")
            || has("use strict") =>
        {
            ("JavaScript source", "application/javascript")
        }
        None if lines(text, b'\n').any(is_python) => ("Python script", "text/x-script.python"),
        None => return (String::new(), "text/plain"),
    };
    (format!("{name}, "), mime)
}

fn is_csv(text: &[u8]) -> bool {
    let commas = |line: &[u8]| {
        line.split(|&byte| byte == b'"')
            .step_by(2)
            .flatten()
            .filter(|&&byte| byte == b',')
            .count()
    };
    let counts: Vec<usize> = lines(text, b'\n').take(10).map(commas).collect();
    counts.len() > 2 && counts[0] > 0 && counts.iter().all(|&count| count == counts[0])
}

fn describe_text(data: &[u8]) -> Option<Verdict> {
    let (name, encoding, text) = match data {
        [0xff, 0xfe, rest @ ..] => (
            "Unicode text, UTF-16, little-endian",
            "utf-16le",
            rest.iter().step_by(2).map(|&byte| byte.max(7)).collect(),
        ),
        [0xfe, 0xff, rest @ ..] => (
            "Unicode text, UTF-16, big-endian",
            "utf-16be",
            rest.iter()
                .skip(1)
                .step_by(2)
                .map(|&byte| byte.max(7))
                .collect(),
        ),
        [0xef, 0xbb, 0xbf, rest @ ..] => ("Unicode text, UTF-8 (with BOM)", "utf-8", rest.to_vec()),
        _ if data.is_ascii() => ("ASCII", "us-ascii", data.to_vec()),
        _ if str::from_utf8(data).map_or_else(
            |error| error.error_len().is_none() && data.len() >= SAMPLE,
            |_| true,
        ) =>
        {
            ("Unicode text, UTF-8", "utf-8", data.to_vec())
        }
        _ if data.iter().any(|byte| (0x80..0xa0).contains(byte)) => {
            ("Non-ISO extended-ASCII", "unknown-8bit", data.to_vec())
        }
        _ => ("ISO-8859", "iso-8859-1", data.to_vec()),
    };
    if text
        .iter()
        .any(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31 | 127))
    {
        return None;
    } else if matches!(text.trim_ascii_start().first(), Some(b'{' | b'['))
        && let Some(count) = crate::jq::count_values(data)
    {
        let (kind, mime) = if count > 1 {
            ("New Line Delimited ", "application/x-ndjson")
        } else {
            ("", "application/json")
        };
        return Some(Verdict {
            description: format!("{kind}JSON text data"),
            mime,
            encoding,
        });
    } else if is_csv(&text) {
        return Some(Verdict {
            description: "CSV text".into(),
            mime: "text/csv",
            encoding,
        });
    }
    let (language, mime) = language(&text);
    if mime.starts_with("image/") {
        return Some(Verdict {
            description: language.trim_end_matches(", ").into(),
            mime,
            encoding,
        });
    }
    let mut description = format!(
        "{language}{name} text{}",
        if text.starts_with(b"#!") || language.starts_with("Python") {
            " executable"
        } else {
            ""
        }
    );
    if let Some(longest @ 301..) = lines(&text, b'\n')
        .map(|line| crate::support::unicode::count_chars(line, true))
        .max()
    {
        description += &format!(", with very long lines ({longest})");
    }
    let pairs = memchr::memmem::find_iter(&text, b"\r\n").count();
    let counts = [
        ("CRLF", pairs),
        ("CR", memchr::memchr_iter(b'\r', &text).count() - pairs),
        ("LF", memchr::memchr_iter(b'\n', &text).count() - pairs),
    ];
    match counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, _)| *name)
        .collect::<Vec<_>>()
        .join(", ")
        .as_str()
    {
        "LF" => {}
        endings => {
            description += &format!(
                ", with {} line terminators",
                if endings.is_empty() { "no" } else { endings }
            )
        }
    }
    description += if text.contains(&0x1b) {
        ", with escape sequences"
    } else {
        ""
    };
    Some(Verdict {
        description,
        mime,
        encoding,
    })
}

async fn examine(cx: &Context, path: &[u8], follows: bool) -> Result<Verdict, Errno> {
    match if path == b"-" {
        FileKind::File
    } else if follows {
        cx.os.stat(path)?.kind
    } else {
        cx.os.lstat(path)?.kind
    } {
        FileKind::File => {}
        FileKind::Directory => return Ok(binary("directory".into(), "inode/directory")),
        FileKind::Fifo => return Ok(binary("fifo (named pipe)".into(), "inode/fifo")),
        FileKind::Symlink => {
            let broken = if cx.os.stat(path).is_err() {
                "broken "
            } else {
                ""
            };
            return Ok(binary(
                format!("{broken}symbolic link to {}", show(&cx.os.read_link(path)?)),
                "inode/symlink",
            ));
        }
        _ => return Ok(binary("character special".into(), "inode/chardevice")),
    }
    let mut reader = cx.open(path).await?;
    let data = reader.fill_to(SAMPLE).await?;
    Ok(
        match SIGNATURES.iter().find(|(offset, magic, ..)| {
            data.get(*offset..)
                .is_some_and(|rest| rest.starts_with(magic))
        }) {
            _ if data.is_empty() => binary("empty".into(), "inode/x-empty"),
            _ if data.len() == 1 => binary(
                "very short file (no magic)".into(),
                "application/octet-stream",
            ),
            Some((.., name, mime)) => binary(
                format!("{name}{}", details(mime, data).unwrap_or_default()),
                mime,
            ),
            None => describe_text(data)
                .unwrap_or_else(|| binary("data".into(), "application/octet-stream")),
        },
    )
}

async fn file(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let label = |path: &[u8]| format!("{}:", show(if path == b"-" { b"/dev/stdin" } else { path }));
    let width = args
        .operands
        .iter()
        .map(|path| label(path).chars().count())
        .max()
        .filter(|_| !args.has(opt::NO_PAD))
        .unwrap_or(0);
    for path in &args.operands {
        let answer = match (
            examine(
                cx,
                path,
                args.last_of(&[opt::DEREFERENCE, opt::NO_DEREFERENCE]) == Some(opt::DEREFERENCE),
            )
            .await,
            if args.has(opt::MIME) || (args.has(opt::MIME_TYPE) && args.has(opt::MIME_ENCODING)) {
                Some(opt::MIME)
            } else {
                args.last_of(&[opt::MIME_TYPE, opt::MIME_ENCODING])
            },
        ) {
            (Err(error), _) => format!("cannot open `{}' ({error})", show(path)),
            (Ok(verdict), None) => verdict.description,
            (Ok(verdict), Some(opt::MIME)) if verdict.description.starts_with("broken") => {
                verdict.mime.into()
            }
            (Ok(verdict), Some(opt::MIME)) => {
                format!("{}; charset={}", verdict.mime, verdict.encoding)
            }
            (Ok(verdict), Some(opt::MIME_TYPE)) => verdict.mime.into(),
            (Ok(verdict), _) => verdict.encoding.into(),
        };
        if args.has(opt::BRIEF) {
            writeln!(cx.out, "{answer}")
        } else {
            writeln!(cx.out, "{:width$} {answer}", label(path))
        }
        cx.breathe().await?;
    }
    Ok(())
}
