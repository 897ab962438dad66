use crate::support::prelude::*;
use tellin_text::printf::Spec;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

options! {
    mod opt;
    PREFIX = "-f, --prefix=PREFIX": "use PREFIX, not xx",
    SUFFIX_FORMAT = "-b, --suffix-format=FORMAT": "number the pieces by FORMAT, such as %03d.txt",
    DIGITS = "-n, --digits=DIGITS": "use DIGITS digits, not 2",
    KEEP_FILES = "-k, --keep-files": "keep the pieces after an error",
    ELIDE_EMPTY_FILES = "-z, --elide-empty-files": "make no empty pieces",
    SUPPRESS_MATCHED = "--suppress-matched": "leave out the lines that are cut at",
    QUIET = "-s, -q, --quiet, --silent": "do not print the sizes",
}

pub const CSPLIT: Utility = utility!(
    csplit,
    "Usage: csplit [OPTION]... FILE PATTERN...
Cut a file into pieces named xx00, xx01 and so on, at certain lines.

Patterns  LINE  /REGEX/[OFFSET]  %REGEX%[OFFSET] (which drops its piece)  {COUNT} or {*} (repeats the last)",
    opt
);

fn piece_name(args: &Arguments, number: usize) -> Outcome<Vec<u8>> {
    let usual = format!("%0{}d", width_option(args, opt::DIGITS, "number", 2)?);
    let format = args.value(opt::SUFFIX_FORMAT).unwrap_or(usual.as_bytes());
    let start = memchr::memchr(b'%', format)
        .ok_or("missing % conversion specification in suffix".to_owned())?;
    let (spec, length) = Spec::parse(&format[start + 1..], || 0);
    let [
        conversion @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X'),
        after @ ..,
    ] = &format[start + 1 + length..]
    else {
        fail!("invalid conversion specifier in suffix");
    };
    let mut name = [args.value(opt::PREFIX).unwrap_or(b"xx"), &format[..start]].concat();
    spec.integer(*conversion, number as i64, &mut name);
    Ok([&name, after].concat())
}

/// Adds the index of each line to cut before, and whether the piece that ends there is kept.
fn find_cuts(
    args: &Arguments,
    lines: &[&[u8]],
    utf8: bool,
    cuts: &mut Vec<(usize, bool)>,
) -> Outcome {
    let (mut patterns, mut searched) = (args.operands[1..].iter().peekable(), 0);
    while let Some(pattern) = patterns.next() {
        let problem = |what: &str| format!("{}: {what}", quote_value(pattern));
        let times = match patterns
            .next_if(|next| next.starts_with(b"{"))
            .map(Vec::as_slice)
        {
            None => Some(1),
            Some(b"{*}") => None,
            Some(count) => Some(
                count[1..]
                    .strip_suffix(b"}")
                    .and_then(parse::<u32>)
                    .ok_or_else(|| problem("invalid repeat count"))? as usize
                    + 1,
            ),
        };
        let (regex, number) = match &pattern[..] {
            [mark @ (b'/' | b'%'), rest @ ..] if let Some(end) = memchr::memrchr(*mark, rest) => {
                let regex = Regex::new(
                    &rest[..end],
                    RegexOptions {
                        utf8,
                        ..RegexOptions::new(Flavor::Basic)
                    },
                )
                .map_err(|error| error.to_string())?;
                (
                    Some(regex),
                    if end + 1 == rest.len() {
                        Some(0)
                    } else {
                        parse::<i32>(&rest[end + 1..])
                    },
                )
            }
            _ => (None, parse(pattern).filter(|&line| line > 0)),
        };
        let number = number.ok_or_else(|| problem("invalid pattern"))? as isize;
        for round in 1..=times.unwrap_or(usize::MAX) {
            let cut = match &regex {
                None => (number as usize)
                    .checked_mul(round)
                    .map(|line| line - 1)
                    .filter(|&cut| cut < lines.len()),
                Some(regex) => match (searched..lines.len())
                    .find(|&at| regex.is_match(lines[at].strip_suffix(b"\n").unwrap_or(lines[at])))
                {
                    None if let Err(cause) = regex.check() => return Err(problem(&cause).into()),
                    None if times.is_none() => return Ok(()),
                    None => return Err(problem("match not found").into()),
                    Some(at) => {
                        searched = at + 1;
                        at.checked_add_signed(number)
                            .filter(|&cut| cut <= lines.len())
                    }
                },
            };
            let cut = cut
                .filter(|&cut| cuts.last().is_none_or(|last| last.0 <= cut))
                .ok_or_else(|| problem("line number out of range"))?;
            searched = searched.max(cut);
            cuts.push((cut, pattern[0] != b'%'));
        }
    }
    Ok(())
}

async fn csplit(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 2, usize::MAX)?;
    let text = cx.contents(&args.operands[0]).await?;
    let (lines, mut cuts) = (
        text.split_inclusive(|&byte| byte == b'\n')
            .collect::<Vec<_>>(),
        Vec::new(),
    );
    let outcome = find_cuts(args, &lines, cx.utf8, &mut cuts);
    let (mut start, mut number) = (0, 0);
    for (end, is_kept) in cuts.into_iter().chain([(lines.len(), true)]) {
        let piece = lines[start.min(end)..end].concat();
        start = end + usize::from(args.has(opt::SUPPRESS_MATCHED));
        if is_kept && !(piece.is_empty() && args.has(opt::ELIDE_EMPTY_FILES)) {
            let name = piece_name(args, number)?;
            if outcome.is_ok() || args.has(opt::KEEP_FILES) {
                cx.write_file(&name, OpenOptions::CREATE, &piece)
                    .await
                    .map_err(|error| format!("{}: {error}", maybe_quote(&name)))?;
            }
            (!args.has(opt::QUIET)).then(|| writeln!(cx.out, "{}", piece.len()));
            number += 1;
        }
        cx.breathe().await?;
    }
    outcome
}
