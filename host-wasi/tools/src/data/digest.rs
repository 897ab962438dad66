use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use sha2::digest::DynDigest;

macro_rules! digest {
    ($name:literal, $kind:literal) => {
        utility!(
            sum,
            concat!(
                "Usage: ",
                $name,
                " [OPTION]... [FILE]...\nPrint or check ",
                $kind,
                " digests.
  -c, --check       read digests from the files, and check them
  --ignore-missing  when checking, skip files that are not there
  --quiet           when checking, do not print OK
  --status          when checking, print nothing
  --strict          when checking, fail on a malformed line
  --tag             print in the BSD style
  -b, --binary      mark names with *
  -z, --zero        end lines with NUL
  -t, --text, -w, --warn  ignored"
            )
        )
    };
}

pub const MD5SUM: Utility = digest!("md5sum", "MD5");
pub const SHA1SUM: Utility = digest!("sha1sum", "SHA-1");
pub const SHA224SUM: Utility = digest!("sha224sum", "SHA-224");
pub const SHA256SUM: Utility = digest!("sha256sum", "SHA-256");
pub const SHA384SUM: Utility = digest!("sha384sum", "SHA-384");
pub const SHA512SUM: Utility = digest!("sha512sum", "SHA-512");

pub const SHASUM: Utility = utility!(
    shasum,
    "Usage: shasum [OPTION]... [FILE]...
Print or check SHA digests.
  -a, --algorithm=BITS  1 (the default), 224, 256, 384 or 512
  -c, --check           read digests from the files, and check them
  --quiet, -q           when checking, do not print OK
  --status, -s          when checking, print nothing"
);

pub const CKSUM: Utility = utility!(
    cksum,
    "Usage: cksum [FILE]...
Print the POSIX checksum and the size of files."
);

fn hasher(utility: &str) -> Box<dyn DynDigest> {
    match utility {
        "md5sum" => Box::new(md5::Md5::default()),
        "sha1sum" => Box::new(sha1::Sha1::default()),
        "sha224sum" => Box::new(sha2::Sha224::default()),
        "sha256sum" => Box::new(sha2::Sha256::default()),
        "sha384sum" => Box::new(sha2::Sha384::default()),
        _ => Box::new(sha2::Sha512::default()),
    }
}

async fn digest_of(cx: &Context, path: &[u8]) -> Result<String, Errno> {
    let (mut reader, mut hasher) = (cx.open(path).await?, hasher(cx.name));
    while let Some(chunk) = reader.next_chunk().await? {
        hasher.update(chunk);
    }
    let mut digest = vec![0; hasher.output_size()];
    hasher.finalize_into_reset(&mut digest).map_err(|_| Errno::Invalid)?;
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The digest and the name, from a line in either style.
fn parse_line(line: &[u8], digits: usize) -> Option<(&[u8], Vec<u8>)> {
    let line = line.trim_ascii_start().strip_suffix(b"\r").unwrap_or(line.trim_ascii_start());
    let plain = line.strip_prefix(b"\\").unwrap_or(line);
    let is_digest = |text: &[u8]| text.iter().all(u8::is_ascii_hexdigit);
    let (digest, name) = match plain.split_at_checked(digits)? {
        (digest, [b' ', b' ' | b'*', name @ ..] | [b' ' | b'\t', name @ ..]) if is_digest(digest) => (digest, name),
        _ => {
            let (head, digest) = plain.split_at(plain.len() - digits);
            (digest, head[memchr::memchr(b'(', head)? + 1..].strip_suffix(b") = ").filter(|_| is_digest(digest))?)
        }
    };
    Some((
        digest,
        if plain == line { name.to_vec() } else { replace_all(&replace_all(name, br"\n", b"\n"), br"\\", br"\") },
    ))
}

async fn check(cx: &mut Context, args: &Arguments, list: &[u8]) -> Outcome {
    let (text, silent) = (cx.contents(list).await?, args.has("--status"));
    let [mut good, mut malformed, mut unreadable, mut wrong, mut skipped] = [0; 5];
    for line in lines(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text), b'\n')
        .filter(|line| !matches!(line, [] | [b'#', ..]))
    {
        let Some((expected, name)) = parse_line(line, 2 * hasher(cx.name).output_size()) else {
            malformed += 1;
            continue;
        };
        let (count, verdict) = match digest_of(cx, &name).await {
            Ok(digest) if digest.as_bytes().eq_ignore_ascii_case(expected) => {
                (&mut good, if args.has("--quiet") { "" } else { "OK" })
            }
            Ok(_) => (&mut wrong, "FAILED"),
            Err(Errno::NotFound) if args.has("--ignore-missing") => (&mut skipped, ""),
            Err(error) => {
                cx.warn(format!("{}: {error}", maybe_quote(&name)));
                (&mut unreadable, "FAILED open or read")
            }
        };
        *count += 1;
        if !silent && !verdict.is_empty() {
            writeln!(cx.out, "{}: {verdict}", show(&name));
        }
        cx.breathe().await?;
    }
    if good + unreadable + wrong == 0 {
        let problem = if skipped > 0 { "no file was verified" } else { "no properly formatted checksum lines found" };
        fail!("{}: {problem}", maybe_quote(if list == b"-" { b"standard input" } else { list }));
    }
    let warnings = [
        (malformed, "line is", "lines are", "improperly formatted"),
        (unreadable, "listed file", "listed files", "could not be read"),
        (wrong, "computed checksum", "computed checksums", "did NOT match"),
    ];
    for (count, one, many, problem) in warnings.into_iter().filter(|(count, ..)| *count > 0 && !silent) {
        cx.warn(format!("WARNING: {count} {} {problem}", if count == 1 { one } else { many }));
    }
    cx.status |= i32::from(unreadable + wrong > 0 || (malformed > 0 && args.has("--strict")));
    Ok(())
}

async fn print(cx: &mut Context, args: &Arguments, path: &[u8]) -> Outcome {
    let digest = digest_of(cx, path).await.map_err(|error| format!("{}: {error}", maybe_quote(path)))?;
    let name =
        if args.has("-z") { path.to_vec() } else { replace_all(&replace_all(path, br"\", br"\\"), b"\n", br"\n") };
    let (before, after) = match args.has("--tag") {
        true => (format!("{} (", cx.name.trim_end_matches("sum").to_ascii_uppercase()), format!(") = {digest}")),
        false => (format!("{digest} {}", if args.has("-b") { '*' } else { ' ' }), String::new()),
    };
    cx.out.extend((name != path).then_some(b'\\'));
    cx.out.record(&[before.as_bytes(), &name, after.as_bytes()].concat(), line_end(args));
    Ok(())
}

async fn sum(cx: &mut Context, args: &Arguments) -> Outcome {
    for path in inputs(&args.operands) {
        let outcome = if args.has("-c") { check(cx, args, path).await } else { print(cx, args, path).await };
        cx.carry_on(outcome).await?;
    }
    Ok(())
}

async fn shasum(cx: &mut Context, args: &Arguments) -> Outcome {
    let wanted = [b"sha", args.value("-a").unwrap_or(b"1"), b"sum"].concat();
    let names = ["sha1sum", "sha224sum", "sha256sum", "sha384sum", "sha512sum"];
    cx.name = names.into_iter().find(|name| name.as_bytes() == wanted).ok_or("Unrecognized algorithm".to_owned())?;
    sum(cx, args).await
}

async fn cksum(cx: &mut Context, args: &Arguments) -> Outcome {
    let table: Vec<u32> =
        (0..256u32).map(|byte| (0..8).fold(byte << 24, |crc, _| crc << 1 ^ (0x04c1_1db7 * (crc >> 31)))).collect();
    let add = |crc: u32, byte: &u8| crc << 8 ^ table[usize::from((crc >> 24) as u8 ^ byte)];
    for path in inputs(&args.operands) {
        let Some(mut reader) = cx.input_or_report(path).await else { continue };
        let (mut crc, mut size) = (0, 0u64);
        while let Some(chunk) = reader.next_chunk().await? {
            (crc, size) = (chunk.iter().fold(crc, add), size + chunk.len() as u64);
        }
        write!(cx.out, "{} {size}", !size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8].iter().fold(crc, add));
        cx.out.line(&if args.operands.is_empty() { Vec::new() } else { [b" ", path].concat() });
    }
    Ok(())
}
