//! `expand` and `read-file`: the exact lines behind a fold.

use super::Store;
use crate::call::{Call, Outcome, at, failure, misuse, usage, whole_number};
use crate::files::count_lines;
use bstr::ByteSlice;
use tellin_os::{STDERR, STDOUT};
use tellin_text::stream::Reader;

pub const EXPAND: &str = "usage: expand ID [--offset N] [--limit N]
Prints a page of the raw log that a fold of bash-smart named, and then the command for the next page.
  --offset=N  skip N lines
  --limit=N   print N lines rather than 400";
pub const READ_FILE: &str = "usage: read-file PATH [--lines A:B]
Prints PATH:A-B, and then those lines of the file exactly.
  --lines=A:B  counted from 1; without A from the start, without B to the end";

const PAGE: u64 = 400;

/// Passes over `count` lines, and prints them if there is a call to print for. Returns how many there were.
async fn advance(reader: &mut Reader, count: u64, print: Option<&Call>) -> tellin_os::Result<u64> {
    let (mut passed, mut unfinished) = (0, false);
    while passed < count && !reader.fill_to(1).await?.is_empty() {
        let (chunk, wanted) = (
            reader.buffered(),
            usize::try_from(count - passed).unwrap_or(usize::MAX),
        );
        let length = memchr::memchr_iter(b'\n', chunk)
            .nth(wanted - 1)
            .map_or(chunk.len(), |at| at + 1);
        let chunk = reader.consume(length);
        passed += count_lines(chunk) as u64;
        unfinished = !chunk.ends_with(b"\n");
        if let Some(call) = print {
            call.os.write_all(STDOUT, chunk).await?;
        }
    }
    Ok(passed + u64::from(unfinished))
}

pub async fn expand(call: &Call) -> Outcome<i32> {
    let (store, name) = (
        Store::locate(call.os.clone(), |name| call.variable(name)),
        call.shell_name,
    );
    // Under the output budget, the hint needs a line too.
    let page = PAGE - u64::from(call.variable(crate::caller::CALLER_VARIABLE).is_some());
    let options = &call.arguments;
    let [id] = &options.operands[..] else {
        return Err(usage(EXPAND));
    };
    let number = |flag| {
        options
            .value(flag)
            .map(|text| whole_number(text, flag))
            .transpose()
    };
    let (offset, limit) = (number("--offset")?.unwrap_or(0), number("--limit")?);
    let unknown = || {
        failure(format!(
            "unknown or expired ID '{}': logs are kept for 7 days, and 2 GiB in all",
            id.as_bstr()
        ))
    };
    let path = store.and_then(|store| store.find(id)).ok_or_else(unknown)?;
    let mut log = Reader::open(&call.os, &path).await.map_err(at(&path))?;
    let skipped = advance(&mut log, offset, None).await?;
    if log.fill_to(1).await?.is_empty() {
        return Err(failure(format!("the log has only {skipped} lines")));
    }
    let next = offset + advance(&mut log, limit.unwrap_or(page), Some(call)).await?;
    if !log.fill_to(1).await?.is_empty() {
        // Whoever sets the limit asks for just those lines, so they stay apart from the hint.
        let (fd, flag) = limit.map_or((STDOUT, String::new()), |limit| {
            (STDERR, format!(" --limit {limit}"))
        });
        let hint = format!(
            "… next page — {name} expand {} --offset {next}{flag}\n",
            id.as_bstr()
        );
        call.os.write_all(fd, hint.as_bytes()).await?;
    }
    Ok(0)
}

fn line_range(text: &[u8]) -> Outcome<(u64, u64)> {
    let (first, last) = text
        .split_once_str(":")
        .or(text.split_once_str("-"))
        .unwrap_or((text, text));
    let number = |text: &[u8], default| {
        if text.is_empty() {
            Ok(default)
        } else {
            whole_number(text, "a line number")
        }
    };
    match (number(first, 1)?, number(last, u64::MAX)?) {
        (first @ 1.., last) if first <= last => Ok((first, last)),
        _ => Err(misuse(format!(
            "--lines needs A:B with 1 <= A <= B, not '{}'",
            text.as_bstr()
        ))),
    }
}

pub async fn read_file(call: &Call) -> Outcome<i32> {
    let options = &call.arguments;
    let [path] = &options.operands[..] else {
        return Err(usage(READ_FILE));
    };
    let (first, last) = line_range(options.value("--lines").unwrap_or_default())?;
    let mut file = Reader::open(&call.os, path).await.map_err(at(path))?;
    if !call.os.fstat(file.fd())?.is_file() {
        return Err(failure(format!("{}: not a regular file", path.as_bstr())));
    }
    // The heading says where the range really ends, so the lines are counted first.
    let last = advance(&mut file, last, None).await.map_err(at(path))?;
    if first > last.max(1) {
        return Err(failure(format!("{} has only {last} lines", path.as_bstr())));
    }
    call.os
        .write_all(
            STDOUT,
            &[path, format!(":{}-{last}\n", first.min(last)).as_bytes()].concat(),
        )
        .await?;
    file.seek(tellin_os::SeekFrom::Start(0))?;
    advance(&mut file, first - 1, None).await?;
    advance(&mut file, last + 1 - first, Some(call)).await?;
    Ok(0)
}
