//! Checksums of files: printed, or checked against a list.

use super::algorithm::Algorithm;
use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use tellin_text::encoding::without_byte_order_mark;

options! {
    mod checking;
    CHECK = "-c, --check": "read digests from the files, and check them",
    IGNORE_MISSING = "--ignore-missing": "when checking, skip files that are not there",
    QUIET = "--quiet": "when checking, do not print OK",
    STATUS = "--status": "when checking, print nothing",
    STRICT = "--strict": "when checking, fail on a malformed line",
    WARN = "-w, --warn": "when checking, name each malformed line",
    TAG = "--tag": "print in the BSD style",
}

options! {
    mod ending;
    ZERO = "-z, --zero": "end lines with NUL",
}

options! {
    mod marking;
    BINARY = "-b, --binary": "mark names with *",
    TEXT = "-t, --text": "do not (the default)",
}

options! {
    mod sizing;
    LENGTH = "-l, --length=BITS": "the size of a BLAKE2b digest, a multiple of 8",
}

options! {
    mod shasum;
    ALGORITHM = "-a, --algorithm=BITS": "1 (the default), 224, 256, 384 or 512",
    QUIET = "-q": "same as --quiet",
    STATUS = "-s": "same as --status",
}

options! {
    mod cksum;
    ALGORITHM = "-a, --algorithm=TYPE": "crc (the default), bsd, sysv, md5, sha1, sha224, sha256, sha384, sha512, blake2b or sm3",
    UNTAGGED = "--untagged": "print as md5sum does",
}

macro_rules! digest {
    ($name:literal, $kind:literal $(, $more:ident)?) => {
        utility!(
            sum,
            concat!("Usage: ", $name, " [OPTION]... [FILE]...\nPrint or check ", $kind, " digests."),
            checking,
            marking,
            ending
            $(, $more)?
        )
    };
}

pub const MD5SUM: Utility = digest!("md5sum", "MD5");
pub const SHA1SUM: Utility = digest!("sha1sum", "SHA-1");
pub const SHA224SUM: Utility = digest!("sha224sum", "SHA-224");
pub const SHA256SUM: Utility = digest!("sha256sum", "SHA-256");
pub const SHA384SUM: Utility = digest!("sha384sum", "SHA-384");
pub const SHA512SUM: Utility = digest!("sha512sum", "SHA-512");
pub const B2SUM: Utility = digest!("b2sum", "BLAKE2b", sizing);

pub const SHASUM: Utility = utility!(
    shasum,
    "Usage: shasum [OPTION]... [FILE]...
Print or check SHA digests.",
    shasum,
    checking,
    marking
);

options! {
    mod old;
    BSD = "-r": "use BSD's sum, and blocks of 1024 bytes (the default)",
    SYSV = "-s, --sysv": "use that of System V, and blocks of 512",
}

pub const SUM: Utility = utility!(
    old_sum,
    "Usage: sum [OPTION]... [FILE]...
Print 16-bit checksums and counts of blocks.",
    old
);

pub const CKSUM: Utility = utility!(
    cksum,
    "Usage: cksum [OPTION]... [FILE]...
Print or check checksums.",
    cksum,
    sizing,
    checking,
    ending
);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Nothing,
    Failures,
    Verdicts,
    MalformedLines,
}

fn detail(args: &Arguments, utility: &str) -> Detail {
    match args.last_of(&[
        checking::STATUS,
        shasum::STATUS,
        checking::QUIET,
        shasum::QUIET,
        checking::WARN,
    ]) {
        _ if utility == "shasum" && args.has_any(&[checking::STATUS, shasum::STATUS]) => {
            Detail::Nothing
        }
        _ if utility == "shasum" && args.has_any(&[checking::QUIET, shasum::QUIET]) => {
            Detail::Failures
        }
        Some(checking::STATUS) => Detail::Nothing,
        Some(checking::WARN) => Detail::MalformedLines,
        Some(_) => Detail::Failures,
        None => Detail::Verdicts,
    }
}

async fn digest_of(cx: &Context, algorithm: Algorithm, path: &[u8]) -> Result<String, Errno> {
    let (mut reader, mut hasher) = (cx.open(path).await?, algorithm.start());
    while let Some(chunk) = reader.next_chunk().await? {
        hasher.update(chunk);
    }
    Ok(hasher.finish())
}

/// A line of a list of digests.
struct Listed<'a> {
    algorithm: Algorithm,
    digest: &'a [u8],
    name: Vec<u8>,
}

impl<'a> Listed<'a> {
    /// Reads a line in either style. With no algorithm `expected`, only the BSD style will do.
    fn parse(line: &'a [u8], expected: Option<Algorithm>) -> Option<Self> {
        let line = line.strip_suffix(b"\r").unwrap_or(line).trim_ascii_start();
        let plain = line.strip_prefix(b"\\").unwrap_or(line);
        let digits = plain
            .iter()
            .take_while(|byte| byte.is_ascii_hexdigit())
            .count();
        let (algorithm, digest, name) = match plain.split_at(digits) {
            (digest @ [_, ..], [b' ', b' ' | b'*', name @ ..] | [b' ' | b'\t', name @ ..]) => {
                (expected?.for_digits(digits)?, digest, name)
            }
            _ => {
                let (open, close) = (memchr::memchr(b'(', plain)?, memchr::memrchr(b')', plain)?);
                let digest = plain[close + 1..]
                    .trim_ascii_start()
                    .strip_prefix(b"=")?
                    .trim_ascii_start();
                let algorithm = Algorithm::tagged(plain[..open].trim_ascii_end())?;
                let fits = expected
                    .is_none_or(|expected| expected.for_digits(digest.len()) == Some(algorithm));
                let is_whole =
                    algorithm.digits() == digest.len() && digest.iter().all(u8::is_ascii_hexdigit);
                (
                    Some(algorithm).filter(|_| fits && is_whole)?,
                    digest,
                    plain.get(open + 1..close)?,
                )
            }
        };
        Some(Self {
            algorithm,
            digest,
            name: if plain == line {
                name.to_vec()
            } else {
                unescaped(name)?
            },
        })
    }
}

fn escaped(name: &[u8]) -> Vec<u8> {
    replace_all(
        &replace_all(&replace_all(name, br"\", br"\\"), b"\n", br"\n"),
        b"\r",
        br"\r",
    )
}

fn unescaped(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut name = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        name.push(
            match if byte == b'\\' {
                Some(text.split_off_first()?)
            } else {
                None
            } {
                None | Some(b'\\') => byte,
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                Some(_) => return None,
            },
        );
    }
    Some(name)
}

async fn check(
    cx: &mut Context,
    args: &Arguments,
    expected: Option<Algorithm>,
    list: &[u8],
) -> Outcome {
    let (text, detail) = (cx.contents(list).await?, detail(args, cx.name));
    let list_name = maybe_quote(if list == b"-" {
        b"standard input"
    } else {
        list
    });
    let [
        mut good,
        mut malformed,
        mut unreadable,
        mut wrong,
        mut skipped,
    ] = [0; 5];
    let all_lines = lines(without_byte_order_mark(&text), b'\n').zip(1..);
    for (line, number) in all_lines.filter(|(line, _)| !matches!(line, [] | [b'\r'] | [b'#', ..])) {
        let Some(Listed {
            algorithm,
            digest,
            name,
        }) = Listed::parse(line, expected)
        else {
            malformed += 1;
            if detail == Detail::MalformedLines || (cx.name == "shasum" && args.has(checking::WARN))
            {
                let tag = expected.map_or(String::new(), |algorithm| algorithm.tag() + " ");
                cx.warn(format!(
                    "{list_name}: {number}: improperly formatted {tag}checksum line"
                ));
            }
            continue;
        };
        let (count, verdict) = match digest_of(cx, algorithm, &name).await {
            Ok(actual) if actual.as_bytes().eq_ignore_ascii_case(digest) => (
                &mut good,
                if detail == Detail::Failures { "" } else { "OK" },
            ),
            Ok(_) => (&mut wrong, "FAILED"),
            Err(Errno::NotFound) if args.has(checking::IGNORE_MISSING) => (&mut skipped, ""),
            Err(error) => {
                cx.warn(format!("{}: {error}", maybe_quote(&name)));
                (&mut unreadable, "FAILED open or read")
            }
        };
        *count += 1;
        if detail != Detail::Nothing && !verdict.is_empty() {
            cx.out.put(&if name.contains(&b'\n') {
                [b"\\", &escaped(&name)[..]].concat()
            } else {
                name
            });
            writeln!(cx.out, ": {verdict}");
        }
        cx.breathe().await?;
    }
    match (good + unreadable + wrong, skipped) {
        (0, 0) => fail!("{list_name}: no properly formatted checksum lines found"),
        (0, _) if detail == Detail::Nothing => cx.status = 1,
        (0, _) => fail!("{list_name}: no file was verified"),
        _ => {}
    }
    let warnings = [
        (malformed, "line is", "lines are", "improperly formatted"),
        (
            unreadable,
            "listed file",
            "listed files",
            "could not be read",
        ),
        (
            wrong,
            "computed checksum",
            "computed checksums",
            "did NOT match",
        ),
    ];
    for (count, one, many, problem) in warnings
        .into_iter()
        .filter(|(count, ..)| *count > 0 && detail != Detail::Nothing)
    {
        cx.warn(format!(
            "WARNING: {count} {} {problem}",
            if count == 1 { one } else { many }
        ));
    }
    cx.status |= i32::from(unreadable + wrong > 0 || (malformed > 0 && args.has(checking::STRICT)));
    Ok(())
}

async fn print(cx: &mut Context, args: &Arguments, algorithm: Algorithm, path: &[u8]) -> Outcome {
    let digest = digest_of(cx, algorithm, path)
        .await
        .map_err(|error| format!("{}: {error}", maybe_quote(path)))?;
    let end = line_end(args, ending::ZERO);
    if !algorithm.is_digest() {
        cx.out.put(digest.as_bytes());
        cx.out.record(
            &if args.operands.is_empty() {
                Vec::new()
            } else {
                [b" ", path].concat()
            },
            end,
        );
        return Ok(());
    }
    let name = if end == 0 {
        path.to_vec()
    } else {
        escaped(path)
    };
    let is_tagged = args
        .last_of(&[checking::TAG, cksum::UNTAGGED])
        .map_or(cx.name == "cksum", |last| last == checking::TAG);
    let (before, after) = if is_tagged {
        (format!("{} (", algorithm.tag()), format!(") = {digest}"))
    } else {
        let is_marked = args.last_of(&[marking::BINARY, marking::TEXT]) == Some(marking::BINARY);
        (
            format!("{digest} {}", if is_marked { '*' } else { ' ' }),
            String::new(),
        )
    };
    cx.out.extend((name != path).then_some(b'\\'));
    cx.out
        .record(&[before.as_bytes(), &name, after.as_bytes()].concat(), end);
    Ok(())
}

fn refuse_conflicts(args: &Arguments) -> Outcome {
    let for_printing = [ending::ZERO, checking::TAG, marking::BINARY, marking::TEXT];
    let for_checking = [
        checking::IGNORE_MISSING,
        checking::QUIET,
        checking::STATUS,
        checking::STRICT,
        checking::WARN,
        shasum::QUIET,
        shasum::STATUS,
    ];
    match (
        args.has(checking::CHECK),
        args.last_of(&for_printing),
        args.last_of(&for_checking),
    ) {
        (true, Some(option), _) => {
            usage!("the {option} option is meaningless when verifying checksums")
        }
        (false, _, Some(option)) => {
            usage!("the {option} option is meaningful only when verifying checksums")
        }
        (false, ..)
            if args.has(checking::TAG)
                && args.last_of(&for_printing[1..]) == Some(marking::TEXT) =>
        {
            usage!("--tag does not support --text mode")
        }
        _ => Ok(()),
    }
}

/// With no algorithm, a list says its own, and what is printed is POSIX's checksum.
async fn run(cx: &mut Context, args: &Arguments, mut algorithm: Option<Algorithm>) -> Outcome {
    refuse_conflicts(args)?;
    match (
        count_option(args, sizing::LENGTH, "length")?,
        &mut algorithm,
    ) {
        (None | Some(0), _) => {}
        (Some(bits @ ..=512), Some(Algorithm::Blake2b { bytes })) if bits % 8 == 0 => {
            *bytes = bits / 8
        }
        (Some(bits), Some(Algorithm::Blake2b { .. })) => fail!("invalid length: ‘{bits}’"),
        _ => fail!("--length is only supported with --algorithm=blake2b"),
    }
    if args.has(checking::CHECK) && algorithm.is_some_and(|algorithm| !algorithm.is_digest()) {
        fail!("--check needs an algorithm other than bsd, sysv and crc");
    }
    for path in inputs(&args.operands) {
        let outcome = match args.has(checking::CHECK) {
            true => check(cx, args, algorithm, path).await,
            false => print(cx, args, algorithm.unwrap_or(Algorithm::Crc), path).await,
        };
        cx.carry_on(outcome).await?;
    }
    Ok(())
}

async fn sum(cx: &mut Context, args: &Arguments) -> Outcome {
    let name = if cx.name == "b2sum" {
        "blake2b"
    } else {
        cx.name.trim_end_matches("sum")
    };
    run(cx, args, Algorithm::named(name.as_bytes())).await
}

async fn old_sum(cx: &mut Context, args: &Arguments) -> Outcome {
    let is_sysv = args.last_of(&[old::BSD, old::SYSV]) == Some(old::SYSV);
    run(
        cx,
        args,
        Some(if is_sysv {
            Algorithm::Sysv
        } else {
            Algorithm::Bsd
        }),
    )
    .await
}

async fn shasum(cx: &mut Context, args: &Arguments) -> Outcome {
    let algorithm = match args.value(shasum::ALGORITHM) {
        None | Some(b"1" | b"224" | b"256" | b"384" | b"512") if args.has(checking::CHECK) => {
            Algorithm::AnySha
        }
        None => Algorithm::Sha1,
        Some(bits @ (b"512224" | b"512256")) => {
            return Err(cx.unsupported(format!("algorithm {}", show(bits))));
        }
        Some(bits) => {
            Algorithm::named(&[b"sha", bits].concat()).ok_or("Unrecognized algorithm".to_owned())?
        }
    };
    run(cx, args, Some(algorithm)).await
}

async fn cksum(cx: &mut Context, args: &Arguments) -> Outcome {
    let read = |name| {
        Algorithm::named(name)
            .ok_or_else(|| format!("invalid argument {} for ‘--algorithm’", quote_value(name)))
    };
    run(
        cx,
        args,
        args.value(cksum::ALGORITHM).map(read).transpose()?,
    )
    .await
}
