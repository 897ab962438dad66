//! `replace`: exact edits to one file, or to the files and lines that `search` found.

use super::blocks;
use super::matching::{Change, Scope};
use super::staged::Staged;
use crate::call::{Call, Outcome, at, failure, misuse, usage};
use crate::table::{Input, Value};
use bstr::ByteSlice;
use std::collections::{BTreeSet, HashMap};
use tellin_os::{Errno, Os, STDIN, STDOUT};
use tellin_text::options::{Arguments, Order};
use tellin_text::stream::Reader;

pub const HELP: &str = "usage: replace [-n] [-v] [--all] (FILE OLD NEW | FILE < BLOCKS | OLD NEW < MATCHES)
Replaces the text OLD, which must appear exactly once, with NEW. Nothing is written unless everything applies.
Each of BLOCKS is the line '<<<<<<< old', old lines, '=======', new lines, '>>>>>>> new'.
MATCHES come from `search` (replace on those lines) or `search -l` (replace throughout those files).
  -a, --all      replace every occurrence
  -n, --dry-run  show the change without writing
  -v, --verbose  report the number of replacements";

/// A file to change, and the lines to keep to.
struct Target {
    path: Vec<u8>,
    lines: Option<BTreeSet<usize>>,
}

/// The texts may well start with a dash, so a flag after them counts only where it cannot be one of them.
fn read_arguments(call: &Call) -> Outcome<Arguments> {
    let mut arguments = call.options(HELP, Order::OptionsFirst)?;
    let names_file =
        arguments.operands.first().is_some_and(|first| call.os.stat(first).is_ok_and(|file| !file.is_dir()));
    while let [before @ .., last] = &arguments.operands[..] {
        let could_be_text = before.len() < 1 + usize::from(!names_file) || (names_file && before.len() == 2);
        let trailing = Arguments::parse(HELP, Order::Anywhere, std::slice::from_ref(last)).unwrap_or_default();
        if could_be_text || trailing.flags.is_empty() {
            break;
        }
        arguments.flags.extend(trailing.flags);
        arguments.operands.pop();
    }
    Ok(arguments)
}

/// Reads `path:line:text` or a bare path. A path may hold colons, so the files that exist decide.
fn split_match(os: &dyn Os, line: &[u8]) -> Outcome<(Vec<u8>, Option<usize>)> {
    let is_file = |path: &[u8]| os.stat(path).is_ok_and(|found| found.is_file());
    if is_file(line) {
        return Ok((line.to_vec(), None));
    }
    let mut readings = line.find_iter(":").filter_map(|colon| {
        let number = line[colon + 1..].split_once_str(":")?.0.to_str().ok()?.parse().ok()?;
        is_file(&line[..colon]).then(|| (line[..colon].to_vec(), Some(number)))
    });
    match (readings.next(), readings.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(failure(format!("'{}' fits two files; pipe from search directly", line.as_bstr()))),
        _ => Err(failure(format!("'{:.200}' is neither a file nor path:line:text", line.to_str_lossy()))),
    }
}

async fn read_targets(call: &Call) -> Outcome<Vec<Target>> {
    let mut input = Input::open(call).await?;
    let columns = if input.is_typed() { Some((input.require(b"path").await?, input.position(b"line"))) } else { None };
    let (mut targets, mut known) = (Vec::<Target>::new(), HashMap::new());
    while let Some(row) = input.next().await? {
        let (path, line) = match columns {
            None if row[0].text().is_empty() => continue,
            None => split_match(&*call.os, row[0].text())?,
            Some((path, line)) => {
                let number = |cell: &Value| cell.text().to_str().ok().and_then(|text| text.parse().ok()).unwrap_or(0);
                (row[path].text().to_vec(), line.map(|line| number(&row[line])))
            }
        };
        let index = match targets.last() {
            Some(last) if last.path == path => targets.len() - 1,
            // One file under two names must be edited once.
            _ => *known.entry(call.os.real_path(&path).map_err(at(&path))?).or_insert_with(|| {
                targets.push(Target { path, lines: Some(BTreeSet::new()) });
                targets.len() - 1
            }),
        };
        match (&mut targets[index].lines, line) {
            (Some(lines), Some(line)) => _ = lines.insert(line),
            (lines, _) => *lines = None,
        }
    }
    Ok(targets)
}

pub async fn run(call: &Call) -> Outcome {
    let arguments = read_arguments(call)?;
    let change = |old: &[u8], new: &[u8]| match old {
        [] => Err(misuse("the old text is empty")),
        _ => Ok(vec![Change { old: old.into(), new: new.into(), ..Change::default() }]),
    };
    let whole = |path: &[u8]| vec![Target { path: path.into(), lines: None }];
    let has_input = !call.os.is_terminal(STDIN);
    let (changes, targets) = match &arguments.operands[..] {
        [path, old, new] => (change(old, new)?, whole(path)),
        [old, new] if has_input => (change(old, new)?, read_targets(call).await?),
        [path] if has_input => {
            (blocks::parse(&Reader::new(&call.os, STDIN).read_all().await?).map_err(misuse)?, whole(path))
        }
        _ => return Err(usage(HELP)),
    };
    if targets.is_empty() {
        return Err(failure("standard input lists no matches (to edit one file: replace FILE OLD NEW)"));
    }
    let (fed, preview) = (arguments.operands.len() == 2, arguments.has("-n"));
    let (mut report, mut staged, mut total) = (Vec::new(), Vec::new(), 0);
    for Target { path, lines } in &targets {
        if !call.os.stat(path).map_err(at(path))?.is_file() {
            return Err(at(path)(Errno::Other("not a regular file")));
        }
        let mut text = call.os.read_file(path).await.map_err(at(path))?;
        let every = if fed || arguments.has("-a") { Scope::All } else { Scope::Only };
        let mut count = 0;
        for (index, change) in changes.iter().enumerate() {
            let block = if change.is_block { format!("block {}: ", index + 1) } else { String::new() };
            let edits = match change.locate(&text, lines.as_ref().map_or(every, Scope::Lines)) {
                Ok(edits) => edits,
                Err(_) if fed => break,
                Err(reason) => return Err(failure(format!("{}: {block}{reason}", path.as_bstr()))),
            };
            if preview {
                edits.preview(path, &mut report);
            }
            count += edits.count();
            text = edits.apply();
        }
        if count > 0 && !preview {
            let mut file = Staged::begin(&call.os, path).await.map_err(at(path))?;
            file.write(&text).await.and_then(|()| file.seal()).map_err(at(path))?;
            staged.push((file, path));
        }
        if count > 0 && (arguments.has("-v") || (fed && !preview)) {
            report.extend([path, format!(": {count} replacements\n").as_bytes()].concat());
        }
        total += count;
    }
    if total == 0 {
        return Err(failure("the old text is in none of the matches"));
    }
    staged.into_iter().try_for_each(|(file, path)| file.commit().map_err(at(path)))?;
    call.os.write_all(STDOUT, &report).await?;
    Ok(0)
}
