//! `expand` and `read-file`: the exact lines behind a fold.

use super::Store;
use crate::call::{Call, Outcome, at, failure, misuse, usage, whole_number};
use crate::caller::reaches_caller;
use crate::files::count_lines;
use crate::output::Budget;
use bstr::ByteSlice;
use tellin_os::{Result, STDOUT, SeekFrom};
use tellin_shell::{Preview, Shell};
use tellin_text::stream::{Reader, Writer};

pub const EXPAND: &str = "usage: expand ID [--offset N] [--limit N]
Prints a page of the raw log that a fold of bash-smart named, and then the command for the next page.
  --offset=N  skip N lines
  --limit=N   print N lines rather than 400";

pub const READ_FILE: &str = "usage: read-file PATH [--lines A:B] [-n]
Prints PATH:A-B, and then those lines of the file exactly. Under the output budget it stops at what fits, and then
gives the command for the next page.
  --lines=A:B   counted from 1; without A from the start, without B to the end
  -n, --number  put its number and a tab before each line";

const PAGE: u64 = 400;
/// What `-n` puts before a line, at the least.
const NUMBER_WIDTH: usize = 6;
/// For a heading and a hint, besides the path or the program that they name.
const FRAME_BYTES: usize = 128;

/// Passes over `count` lines, and adds them to `out` if there is one. Returns how many there were.
async fn advance(reader: &mut Reader, count: u64, mut out: Option<&mut Writer>) -> Result<u64> {
    let (mut passed, mut unfinished) = (0, false);
    while passed < count && !reader.fill_to(1).await?.is_empty() {
        let wanted = usize::try_from(count - passed).unwrap_or(usize::MAX);
        let last_newline = memchr::memchr_iter(b'\n', reader.buffered()).nth(wanted - 1);
        let length = last_newline.map_or(reader.buffered().len(), |at| at + 1);
        let chunk = reader.consume(length);
        passed += count_lines(chunk) as u64;
        unfinished = !chunk.ends_with(b"\n");
        if let Some(out) = &mut out {
            out.put(chunk);
            out.spill().await?;
        }
    }
    Ok(passed + u64::from(unfinished))
}

/// The budget that standard output is under, if it is.
fn budget(shell: &Shell) -> Option<Budget> {
    let variable = |name: &str| shell.get(name.as_bytes()).map(|value| value.to_vec());
    let budget = Budget::default().configured(variable).unwrap_or_default();
    (reaches_caller(shell, STDOUT) && budget != Budget::UNLIMITED).then_some(budget)
}

/// What a page may take.
struct Room {
    lines: u64,
    bytes: u64,
}

impl Room {
    /// What `budget` leaves after so many lines and bytes of other text.
    fn within(budget: Budget, lines: usize, bytes: usize) -> Self {
        let left = |limit: usize, taken| match limit {
            0 => u64::MAX,
            _ => limit.saturating_sub(taken) as u64,
        };
        Self {
            lines: left(budget.lines, lines),
            bytes: left(budget.bytes, bytes),
        }
    }

    /// How many of the next `most` lines fit, if each has `margin` bytes before it. One always does.
    async fn fitting(&self, reader: &mut Reader, most: u64, margin: u64) -> Result<u64> {
        let start = reader.seek(SeekFrom::Current(0))?;
        let mut count = most.min(self.lines);
        if self.bytes != u64::MAX {
            let mut fitting = 0;
            while fitting < count && advance(reader, 1, None).await? == 1 {
                let size = reader.seek(SeekFrom::Current(0))? - start;
                if size + margin * (fitting + 1) > self.bytes {
                    break;
                }
                fitting += 1;
            }
            count = fitting;
        }
        reader.seek(SeekFrom::Start(start))?;
        Ok(count.max(1))
    }
}

pub async fn expand(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let [id] = &call.arguments.operands[..] else {
        return Err(usage(EXPAND));
    };
    let number = |flag| {
        call.arguments
            .value(flag)
            .map(|text| whole_number(text, flag))
            .transpose()
    };
    let (offset, limit) = (number("--offset")?.unwrap_or(0), number("--limit")?);
    let store = Store::locate(call.os.clone(), |name| call.variable(name));
    let Some(path) = store.and_then(|store| store.find(id)) else {
        return Err(failure(format!(
            "unknown or expired ID '{}': logs are kept for 7 days, and 2 GiB in all",
            id.as_bstr()
        )));
    };
    let mut log = Reader::open(&call.os, &path).await.map_err(at(&path))?;
    let skipped = advance(&mut log, offset, None).await?;
    if log.fill_to(1).await?.is_empty() {
        return Err(failure(format!("the log has only {skipped} lines")));
    }
    let count = match (limit, budget(shell)) {
        (Some(limit), _) => limit,
        (None, None) => PAGE,
        (None, Some(budget)) => {
            Room::within(budget, 1, FRAME_BYTES + call.program().len())
                .fitting(&mut log, PAGE, 0)
                .await?
        }
    };
    let mut out = Writer::new(&call.os, STDOUT);
    let next = offset + advance(&mut log, count, Some(&mut out)).await?;
    if !log.fill_to(1).await?.is_empty() {
        let hint = format!(
            "… next page — {} expand {} --offset {next}",
            call.program(),
            id.as_bstr()
        );
        match limit {
            // Whoever sets the limit asks for just those lines, so they stay apart from the hint.
            Some(limit) => out.diagnose(format!("{hint} --limit {limit}\n").into()),
            None => out.line(hint.as_bytes()),
        }
    }
    out.flush().await?;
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

pub async fn read_file(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let [path] = &call.arguments.operands[..] else {
        return Err(usage(READ_FILE));
    };
    let (first, last) = line_range(call.arguments.value("--lines").unwrap_or_default())?;
    let is_numbered = call.arguments.has("-n");
    let mut file = Reader::open(&call.os, path).await.map_err(at(path))?;
    if !call.os.fstat(file.fd())?.is_file() {
        return Err(failure(format!("{}: not a regular file", path.as_bstr())));
    }
    // The heading says where the range really ends, so the lines are counted first.
    let last = advance(&mut file, last, None).await.map_err(at(path))?;
    if first > last.max(1) {
        return Err(failure(format!("{} has only {last} lines", path.as_bstr())));
    }
    file.seek(SeekFrom::Start(0))?;
    advance(&mut file, first - 1, None).await?;

    let (mut count, quoted_path) = (last + 1 - first, Preview::show(path));
    if let Some(budget) = budget(shell).filter(|_| count > 0) {
        let margin = if is_numbered {
            NUMBER_WIDTH.max(last.to_string().len()) + 1
        } else {
            0
        } as u64;
        let frame = FRAME_BYTES + call.program().len() + path.len() + quoted_path.len();
        // Besides the heading, the hint needs a line if there is to be a next page.
        for other_lines in [1, 2] {
            count = Room::within(budget, other_lines, frame)
                .fitting(&mut file, count, margin)
                .await?;
            if first + count > last {
                break;
            }
        }
    }
    let next = first + count;

    let mut out = Writer::new(&call.os, STDOUT);
    out.put(path);
    writeln!(out, ":{}-{}", first.min(last), next - 1);
    if is_numbered {
        for number in first..next {
            write!(out, "{number:NUMBER_WIDTH$}\t");
            advance(&mut file, 1, Some(&mut out)).await?;
        }
    } else {
        advance(&mut file, count, Some(&mut out)).await?;
    }
    if next <= last {
        let (flag, start) = (
            if is_numbered { " -n" } else { "" },
            if path.starts_with(b"-") { "./" } else { "" },
        );
        writeln!(
            out,
            "… next page — {} read-file {start}{quoted_path} --lines {next}:{last}{flag}",
            call.program()
        );
    }
    out.flush().await?;
    Ok(0)
}
