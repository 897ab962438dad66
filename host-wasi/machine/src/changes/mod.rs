//! What the copy-on-write mounts hold that their backends do not.

mod binary;
mod hunks;
pub mod patch;

use crate::protocol::{ChangedPath, Changes};
use patch::{Patcher, Shape, Side};
use std::io::Cursor;
use tellin_vfs::{Change, Difference, Fs, Listing, Result, Version, join};

/// What `changes --diff` takes for granted about modes.
const UMASK: u32 = 0o022;

impl From<Listing> for Changes {
    fn from(Listing { first, omitted }: Listing) -> Self {
        let convert = |Difference { path, state }| ChangedPath {
            path: tellin_agent::reply::text(path),
            state,
        };
        Self {
            listed: first.into_iter().map(convert).collect(),
            omitted,
        }
    }
}

pub(crate) fn json(fs: &mut Fs) -> Vec<u8> {
    let changes = Changes::from(fs.differences(usize::MAX));
    (serde_json::to_string(&changes.listed).expect("every key is a string") + "\n").into_bytes()
}

/// With one mount, paths start at its top. With more, they start at the root.
pub(crate) fn diff(fs: &Fs) -> Result<Vec<u8>> {
    let (mut text, is_alone) = (Vec::new(), fs.tracked_points().count() == 1);
    for point in fs.tracked_points() {
        write_diff(
            fs,
            &fs.changes(point)?,
            if is_alone { b"" } else { &point[1..] },
            &mut text,
        )?;
    }
    Ok(text)
}

fn shape(side: &Option<Version>) -> Option<Shape> {
    side.as_ref().map(|version| Shape {
        kind: version.metadata.kind,
        mode: version.metadata.mode,
    })
}

/// These are binary, and `git add` alone makes many.
fn is_git_record(path: &[u8]) -> bool {
    let mut names = path
        .split(|&byte| byte == b'/')
        .skip_while(|name| *name != b".git");
    matches!(names.nth(1), Some(b"objects" | b"index"))
}

fn write_diff(fs: &Fs, changes: &[Change], prefix: &[u8], text: &mut Vec<u8>) -> Result<()> {
    for (index, change) in changes.iter().enumerate() {
        let (before, after) = (shape(&change.before), shape(&change.after));
        let has_contents = changes
            .get(index + 1)
            .is_some_and(|next| next.path.starts_with(&join(&change.path, b"")));
        if !(has_contents && patch::is_implied_by_contents(before, after, UMASK)) {
            let path = patch::quoted(
                "",
                &join(
                    prefix,
                    if change.path.is_empty() {
                        b"."
                    } else {
                        &change.path
                    },
                ),
            );
            text.extend(
                patch::remarks(before, after, UMASK)
                    .iter()
                    .flat_map(|remark| format!("# {remark}: {path}\n").into_bytes()),
            );
        }
    }
    let side = |side: &Option<Version>| {
        let (Some(version), Some(git_mode)) = (side, shape(side).and_then(Shape::git_mode)) else {
            return Ok(None);
        };
        let bytes = fs.contents(version)?;
        Result::Ok(Some(Side {
            git_mode,
            size: bytes.len() as u64,
            contents: Box::new(Cursor::new(bytes)),
        }))
    };
    let patcher = Patcher {
        memory: u64::MAX,
        only_utf8: false,
        check: &|| Ok(()),
    };
    let (records, files): (Vec<_>, Vec<_>) = changes
        .iter()
        .partition(|change| is_git_record(&change.path));
    if !records.is_empty() {
        text.extend(b"# Git's objects or index change too: `git log` and `git status` show how\n");
    }
    for change in files {
        patcher.write(
            text,
            &join(prefix, &change.path),
            side(&change.before)?,
            side(&change.after)?,
        )?;
    }
    Ok(())
}
