//! `replace`: exact edits to one file, or to the files and lines that `search` found.

use super::blocks;
use super::matching::{Change, Scope};
use super::signals::Deferred;
use super::staged::Staged;
use super::turn::Turn;
use crate::call::{Call, Outcome, at, failure, misuse, usage};
use crate::files::has_only_returns;
use crate::table::{RowReader, Value};
use bstr::ByteSlice;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hasher};
use tellin_os::{Errno, OpenOptions, Os, STDIN, STDOUT};
use tellin_text::encoding::{Utf16, looks_wide};
use tellin_text::options::{Arguments, Order};
use tellin_text::stream::Reader;

pub const HELP: &str = "usage: replace [-n] [-v] [--all] (FILE OLD NEW | FILE < BLOCKS | OLD NEW < MATCHES)
Replaces the text OLD, which must appear exactly once, with NEW. Nothing is written unless everything applies.
Each of BLOCKS is the line '<<<<<<< old', old lines, '=======', new lines, '>>>>>>> new'.
The markers '<<<<<<< SEARCH' and '>>>>>>> REPLACE' work too.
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
fn read_arguments(call: &Call) -> Arguments {
    let mut arguments = call.arguments.clone();
    let names_file = arguments
        .operands
        .first()
        .is_some_and(|first| call.os.stat(first).is_ok_and(|file| !file.is_dir()));
    while let [before @ .., last] = &arguments.operands[..] {
        let could_be_text =
            before.len() < 1 + usize::from(!names_file) || (names_file && before.len() == 2);
        let trailing =
            Arguments::parse(HELP, Order::Anywhere, std::slice::from_ref(last)).unwrap_or_default();
        if could_be_text || trailing.flags.is_empty() {
            break;
        }
        arguments.flags.extend(trailing.flags);
        arguments.operands.pop();
    }
    arguments
}

/// Reads `path:line:text` or a bare path. A path may hold colons, so the files that exist decide.
fn split_match(os: &dyn Os, line: &[u8]) -> Outcome<(Vec<u8>, Option<usize>)> {
    let is_file = |path: &[u8]| os.stat(path).is_ok_and(|found| found.is_file());
    if is_file(line) {
        return Ok((line.to_vec(), None));
    }
    let mut readings = line.find_iter(":").filter_map(|colon| {
        let number = line[colon + 1..]
            .split_once_str(":")?
            .0
            .to_str()
            .ok()?
            .parse()
            .ok()?;
        is_file(&line[..colon]).then(|| (line[..colon].to_vec(), Some(number)))
    });
    match (readings.next(), readings.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(failure(format!(
            "'{}' fits two files; pipe from search directly",
            line.as_bstr()
        ))),
        _ => Err(failure(format!(
            "'{:.200}' is neither a file nor path:line:text",
            line.to_str_lossy()
        ))),
    }
}

async fn read_targets(call: &Call) -> Outcome<Vec<Target>> {
    let mut input = RowReader::open(call).await?;
    let columns = if input.is_typed() {
        Some((input.require(b"path").await?, input.position(b"line")))
    } else {
        None
    };
    let is_match = input.position(b"match");
    let (mut targets, mut known) = (Vec::<Target>::new(), HashMap::new());
    while let Some(row) = input.next().await? {
        let (path, line) = match columns {
            None if row[0].text().is_empty() => continue,
            None => split_match(&*call.os, row[0].text())?,
            Some((path, line)) => {
                let number = |cell: &Value| {
                    cell.text()
                        .to_str()
                        .ok()
                        .and_then(|text| text.parse().ok())
                        .unwrap_or(0)
                };
                (
                    row[path].text().to_vec(),
                    line.map(|line| number(&row[line])),
                )
            }
        };
        if is_match.is_some_and(|column| row[column] == Value::boolean(false)) {
            continue;
        }
        let index = match targets.last() {
            Some(last) if last.path == path => targets.len() - 1,
            // One file under two names must be edited once.
            _ => *known
                .entry(call.os.real_path(&path).map_err(at(&path))?)
                .or_insert_with(|| {
                    targets.push(Target {
                        path,
                        lines: Some(BTreeSet::new()),
                    });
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

/// What to do to each file.
struct Plan<'a> {
    call: &'a Call,
    changes: Vec<Change>,
    /// The files came from `search`, so one that lacks the old text is no failure.
    is_fed: bool,
    replaces_all: bool,
    previews: bool,
}

/// One file's new contents, not yet in place.
#[derive(Default)]
struct Rewrite {
    /// Of the contents that it started from.
    base: u64,
    count: usize,
    preview: Vec<u8>,
    staged: Option<Staged>,
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// The text in UTF-8, if it was in UTF-16.
fn decode(bytes: Vec<u8>) -> Result<Vec<u8>, &'static str> {
    match Utf16::of(&bytes) {
        Some(order) => order.decode(&bytes).ok_or("its UTF-16 is damaged"),
        None if looks_wide(&bytes) => {
            Err("it is in UTF-32, or UTF-16 with no byte-order mark; convert it with iconv")
        }
        None => Ok(bytes),
    }
}

/// Whether `change` would put UTF-8 into a file in an older encoding. Nothing in such a file says which that is.
fn mixes_encodings(text: &[u8], change: &Change) -> bool {
    let has_accents_in_utf8 = |bytes: &[u8]| !bytes.is_ascii() && bytes.is_utf8();
    has_accents_in_utf8(&change.new) && !has_accents_in_utf8(&change.old) && !text.is_utf8()
}

impl Plan<'_> {
    async fn read(&self, path: &[u8]) -> Outcome<Vec<u8>> {
        if !self.call.os.stat(path).map_err(at(path))?.is_file() {
            return Err(at(path)(Errno::Other("not a regular file")));
        }
        self.call.os.read_file(path).await.map_err(at(path))
    }

    async fn rewrite(&self, Target { path, lines }: &Target, bytes: Vec<u8>) -> Outcome<Rewrite> {
        let refusal = |reason: &str| failure(format!("{}: {reason}", path.as_bstr()));
        let (mut rewrite, encoding) = (
            Rewrite {
                base: digest(&bytes),
                ..Rewrite::default()
            },
            Utf16::of(&bytes),
        );
        let mut text = decode(bytes).map_err(refusal)?;
        let spells_returns = self
            .changes
            .iter()
            .any(|change| change.old.contains(&b'\r') || change.new.contains(&b'\r'));
        let swaps_returns = !spells_returns && has_only_returns(&text) && !text.contains(&0);
        if swaps_returns {
            text = text.replace("\r", "\n");
        }
        let every = if self.replaces_all {
            Scope::All
        } else {
            Scope::Only
        };
        for (index, change) in self.changes.iter().enumerate() {
            let block = if change.is_block {
                format!("block {}: ", index + 1)
            } else {
                String::new()
            };
            let edits = match change.locate(&text, lines.as_ref().map_or(every, Scope::Lines)) {
                Ok(edits) => edits,
                Err(_) if self.is_fed => break,
                Err(reason) => return Err(refusal(&(block + &reason))),
            };
            if edits.count() > 0 && mixes_encodings(&text, change) {
                return Err(refusal(
                    "the file is not in UTF-8, as the new text is; convert either with iconv",
                ));
            }
            if self.previews {
                edits.preview(path, &mut rewrite.preview);
            }
            rewrite.count += edits.count();
            text = edits.apply();
        }
        if swaps_returns {
            text = text.replace("\n", "\r");
        }
        if let Some(order) = encoding {
            text = order
                .encode(&text)
                .ok_or_else(|| refusal("the file is in UTF-16, and the texts are not UTF-8"))?;
        }
        if rewrite.count > 0 && !self.previews {
            let mut file = Staged::begin(&self.call.os, path).await.map_err(at(path))?;
            file.write(&text)
                .await
                .and_then(|()| file.seal())
                .map_err(at(path))?;
            rewrite.staged = Some(file);
        }
        Ok(rewrite)
    }

    /// Starts again from what the file holds now, if another command has changed it since the rewrite was made.
    async fn commit(&self, target: &Target, rewrite: &mut Rewrite, signals: &Deferred) -> Outcome {
        let path = &target.path;
        let _turn = Turn::take(&self.call.os, path, OpenOptions::READ, signals)
            .await
            .map_err(at(path))?;
        let current = self.read(path).await?;
        if digest(&current) != rewrite.base {
            *rewrite = self.rewrite(target, current).await?;
        }
        match rewrite.staged.take() {
            Some(staged) => staged.commit().await.map_err(at(path)),
            None => Ok(()),
        }
    }

    /// Gives a rewrite for each target. None is put in place until all are written.
    async fn apply(&self, targets: &[Target], signals: &Deferred) -> Outcome<Vec<Rewrite>> {
        let mut rewrites = Vec::new();
        for target in targets {
            rewrites.push(self.rewrite(target, self.read(&target.path).await?).await?);
            self.call.os.yield_now().await;
            signals.check()?;
        }
        let mut changed: Vec<_> = targets.iter().zip(&mut rewrites).collect();
        changed.retain(|(_, rewrite)| rewrite.staged.is_some());
        // A file that stays locked must show before the first is changed.
        for (Target { path, .. }, _) in changed.iter().skip(1) {
            Turn::take(&self.call.os, path, OpenOptions::READ, signals)
                .await
                .map_err(at(path))?;
        }
        for (target, rewrite) in changed {
            self.commit(target, rewrite, signals).await?;
            signals.finish_regardless();
        }
        Ok(rewrites)
    }
}

async fn read_blocks(call: &Call) -> Outcome<Vec<Change>> {
    let input = decode(Reader::new(&call.os, STDIN).read_all().await?);
    blocks::parse(&input.map_err(|reason| misuse(format!("standard input: {reason}")))?)
        .map_err(misuse)
}

pub async fn run(call: &Call) -> Outcome<i32> {
    let arguments = read_arguments(call);
    let change = |old: &[u8], new: &[u8]| match old {
        [] => Err(misuse("the old text is empty")),
        _ => Ok(vec![Change {
            old: old.into(),
            new: new.into(),
            ..Change::default()
        }]),
    };
    let whole = |path: &[u8]| {
        vec![Target {
            path: path.into(),
            lines: None,
        }]
    };
    let has_input = !call.os.is_terminal(STDIN);
    let (changes, targets) = match &arguments.operands[..] {
        [path, old, new] => (change(old, new)?, whole(path)),
        [old, new] if has_input => (change(old, new)?, read_targets(call).await?),
        [path] if has_input => (read_blocks(call).await?, whole(path)),
        _ => return Err(usage(HELP)),
    };
    if targets.is_empty() {
        return Err(failure(
            "standard input lists no matches (to edit one file: replace FILE OLD NEW)",
        ));
    }
    let (is_fed, previews) = (arguments.operands.len() == 2, arguments.has("-n"));
    let plan = Plan {
        call,
        changes,
        is_fed,
        replaces_all: is_fed || arguments.has("-a"),
        previews,
    };
    let rewrites = Deferred::around(&call.os, async |signals| {
        plan.apply(&targets, signals).await
    })
    .await?;
    if rewrites.iter().all(|rewrite| rewrite.count == 0) {
        return Err(failure("the old text is in none of the matches"));
    }
    let mut report = Vec::new();
    for (Target { path, .. }, Rewrite { count, preview, .. }) in targets.iter().zip(&rewrites) {
        report.extend(preview);
        if *count > 0 && (arguments.has("-v") || (is_fed && !previews)) {
            report.extend([path, format!(": {count} replacements\n").as_bytes()].concat());
        }
    }
    call.os.write_all(STDOUT, &report).await?;
    Ok(0)
}
