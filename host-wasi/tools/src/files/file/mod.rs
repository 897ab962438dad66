//! Says what kind of data a file holds.

mod formats;
mod languages;

use crate::support::prelude::*;
use languages::Guesser;
use tellin_text::encoding::{Mark, Utf16};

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

/// Texts that are named by their first line alone.
const ARMOURS: [(&str, &str); 5] = [
    ("CERTIFICATE", "PEM certificate"),
    ("CERTIFICATE REQUEST", "PEM certificate request"),
    ("RSA PRIVATE KEY", "PEM RSA private key"),
    ("EC PRIVATE KEY", "PEM EC private key"),
    ("OPENSSH PRIVATE KEY", "OpenSSH private key"),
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

fn describe_text(data: &[u8], guesser: &Guesser) -> Option<Verdict> {
    let (name, encoding, text) = match Mark::split(data) {
        Some((Mark::Utf16(Utf16::LittleEndian), rest)) => (
            "Unicode text, UTF-16, little-endian",
            "utf-16le",
            rest.iter().step_by(2).map(|&byte| byte.max(7)).collect(),
        ),
        Some((Mark::Utf16(Utf16::BigEndian), rest)) => (
            "Unicode text, UTF-16, big-endian",
            "utf-16be",
            rest.iter()
                .skip(1)
                .step_by(2)
                .map(|&byte| byte.max(7))
                .collect(),
        ),
        Some((Mark::Utf8, rest)) => ("Unicode text, UTF-8 (with BOM)", "utf-8", rest.to_vec()),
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
    let armour =
        |(label, _): &&(&str, _)| text.starts_with(format!("-----BEGIN {label}-----").as_bytes());
    let named_alone = |description: &str, mime| {
        Some(Verdict {
            description: description.into(),
            mime,
            encoding,
        })
    };
    if let Some((_, description)) = ARMOURS.iter().find(armour) {
        return named_alone(description, "text/plain");
    }
    let (mut description, mime) = match guesser.guess(&text) {
        Some((language, mime @ "image/svg+xml")) => return named_alone(&language, mime),
        Some((_, mime @ "text/x-perl")) => return named_alone("Perl script text executable", mime),
        Some((language, mime)) => (format!("{language}, {name} text"), mime),
        None => (format!("{name} text"), "text/plain"),
    };
    if languages::interpreter(&text).is_some() || description.starts_with("Python") {
        description += " executable";
    }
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

async fn examine(
    cx: &Context,
    path: &[u8],
    follows: bool,
    guesser: &Guesser,
) -> Result<Verdict, Errno> {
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
    let (description, mime) = match data.len() {
        0 => ("empty".into(), "inode/x-empty"),
        1 => (
            "very short file (no magic)".into(),
            "application/octet-stream",
        ),
        length if let Some(format) = formats::describe(data, length < SAMPLE) => format,
        _ if let Some(verdict) = describe_text(data, guesser) => return Ok(verdict),
        _ => ("data".into(), "application/octet-stream"),
    };
    Ok(binary(description, mime))
}

async fn file(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let label = |path: &[u8]| format!("{}:", show(if path == b"-" { b"/dev/stdin" } else { path }));
    let widths = args.operands.iter().map(|path| label(path).chars().count());
    let width = widths.max().filter(|_| !args.has(opt::NO_PAD)).unwrap_or(0);
    let follows = args.last_of(&[opt::DEREFERENCE, opt::NO_DEREFERENCE]) == Some(opt::DEREFERENCE);
    let wants_type = args.has_any(&[opt::MIME, opt::MIME_TYPE]);
    let wants_encoding = args.has_any(&[opt::MIME, opt::MIME_ENCODING]);
    let guesser = Guesser::default();
    for path in &args.operands {
        let answer = match examine(cx, path, follows, &guesser).await {
            Err(error) => format!("cannot open `{}' ({error})", show(path)),
            Ok(verdict) => match (wants_type, wants_encoding) {
                (false, false) => verdict.description,
                (false, true) => verdict.encoding.into(),
                (true, true) if !verdict.description.starts_with("broken") => {
                    format!("{}; charset={}", verdict.mime, verdict.encoding)
                }
                (true, _) => verdict.mime.into(),
            },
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
