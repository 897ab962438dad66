//! Changes as a patch that `git apply` accepts.

use super::{binary, git_mode, telling};
use std::collections::BTreeMap;
use std::ops::Range;
use tellin_os::finish_now;
use tellin_tools::edits;
use tellin_vfs::{Change, Fs, Kind, Result, Version, join};

const CONTEXT_LINES: usize = 3;

/// A file or link on one side of a patch.
struct Blob {
    mode: u32,
    bytes: Vec<u8>,
}

/// Paths start with `prefix`. What git cannot express comes first, in comments.
pub fn diff(fs: &Fs, changes: &[Change], prefix: &[u8]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for change in telling(changes) {
        let path = join(prefix, if change.path.is_empty() { b"." } else { &change.path });
        for note in notes(change) {
            text.extend(format!("# {note}: {}\n", quoted("", &path)).bytes());
        }
    }
    let blob = |side: &Option<Version>| {
        let Some((version, mode)) = side.as_ref().and_then(|version| Some((version, git_mode(version)?))) else {
            return Ok(None);
        };
        fs.contents(version).map(|bytes| Some(Blob { mode, bytes }))
    };
    for change in changes {
        let path = join(prefix, &change.path);
        match (blob(&change.before)?, blob(&change.after)?) {
            (None, None) => {}
            (Some(old), Some(new)) if old.mode >> 12 != new.mode >> 12 => {
                patch(&path, Some(&old), None, &mut text);
                patch(&path, None, Some(&new), &mut text);
            }
            (old, new) => patch(&path, old.as_ref(), new.as_ref(), &mut text),
        }
    }
    Ok(text)
}

fn notes(Change { before, after, .. }: &Change) -> Vec<String> {
    let noun = |version: &Version| if version.is_directory() { "directory" } else { "special file" };
    let is_plain = |version: &Version| matches!(version.metadata.mode, 0o644 | 0o755);
    match (before, after) {
        (Some(old), Some(new)) if old.metadata.kind == new.metadata.kind => {
            let (from, to) = (old.metadata.mode, new.metadata.mode);
            let git_shows_it = new.metadata.kind == Kind::File && is_plain(old) && is_plain(new);
            (from != to && !git_shows_it).then(|| format!("mode {from:o} becomes {to:o}")).into_iter().collect()
        }
        _ => {
            let deleted =
                before.iter().filter(|old| git_mode(old).is_none()).map(|old| format!("deleted {}", noun(old)));
            let added = after.iter().filter_map(|new| match new.metadata.kind {
                Kind::Symlink => None,
                Kind::File => (!is_plain(new)).then(|| format!("mode {:o}", new.metadata.mode)),
                _ => Some(format!("new {}", noun(new))),
            });
            deleted.chain(added).collect()
        }
    }
}

fn patch(path: &[u8], old: Option<&Blob>, new: Option<&Blob>, text: &mut Vec<u8>) {
    let modes = match (old, new) {
        (None, Some(new)) => format!("new file mode {:o}\n", new.mode),
        (Some(old), None) => format!("deleted file mode {:o}\n", old.mode),
        (Some(old), Some(new)) if old.mode != new.mode => format!("old mode {:o}\nnew mode {:o}\n", old.mode, new.mode),
        _ => String::new(),
    };
    let (before, after) = (old.map(|blob| &blob.bytes[..]), new.map(|blob| &blob.bytes[..]));
    let (from, to) = (before.unwrap_or_default(), after.unwrap_or_default());
    if from == to && modes.is_empty() {
        return;
    }
    text.extend(format!("diff --git {} {}\n{modes}", quoted("a/", path), quoted("b/", path)).bytes());
    if from == to {
        return;
    }
    if memchr::memchr(0, from).or_else(|| memchr::memchr(0, to)).is_some() {
        return binary::patch(before, after, text);
    }
    let tab = if path.contains(&b' ') { "\t" } else { "" };
    let label = |side: Option<&Blob>, prefix| side.map_or("/dev/null".into(), |_| quoted(prefix, path) + tab);
    text.extend(format!("--- {}\n+++ {}\n", label(old, "a/"), label(new, "b/")).bytes());
    hunks(from, to, text);
}

fn hunks(from: &[u8], to: &[u8], text: &mut Vec<u8>) {
    let [old, new]: [Vec<&[u8]>; 2] = [from, to].map(|side| side.split_inclusive(|&byte| byte == b'\n').collect());
    let span = |lines: Range<usize>| match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    };
    let mut kinds = BTreeMap::new();
    let numbered = [&old, &new].map(|lines| {
        let number = |line: &&[u8]| {
            let next = kinds.len() as u32;
            *kinds.entry(line.to_vec()).or_insert(next)
        };
        Vec::from_iter(lines.iter().map(number))
    });
    let search = edits::changes(None, [&numbered[0], &numbered[1]], kinds.len(), CONTEXT_LINES);
    let changes = finish_now(search).expect("it has nothing to wait for");
    for hunk in changes.chunk_by(|[left, _], [right, _]| right.start - left.end <= 2 * CONTEXT_LINES) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (lead, trail) = (first[0].start.min(CONTEXT_LINES), (old.len() - last[0].end).min(CONTEXT_LINES));
        let [from, to] = [0, 1].map(|side| first[side].start - lead..last[side].end + trail);
        text.extend(format!("@@ -{} +{} @@\n", span(from.clone()), span(to)).bytes());
        let mut shown = from.start;
        for [removed, added] in hunk {
            put_lines(b' ', &old[shown..removed.start], text);
            put_lines(b'-', &old[removed.clone()], text);
            put_lines(b'+', &new[added.clone()], text);
            shown = removed.end;
        }
        put_lines(b' ', &old[shown..from.end], text);
    }
}

fn put_lines(mark: u8, lines: &[&[u8]], text: &mut Vec<u8>) {
    for line in lines {
        text.push(mark);
        text.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            text.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}

/// As git writes a name: in quotes and with C's escapes, unless it is plain ASCII.
fn quoted(prefix: &str, path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    let escaped: String = path.iter().map(escape).collect();
    if escaped.len() == path.len() { format!("{prefix}{escaped}") } else { format!("\"{prefix}{escaped}\"") }
}
