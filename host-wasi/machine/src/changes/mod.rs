//! What the copy-on-write mounts hold that their backends do not.

mod binary;
mod diff;

pub use diff::diff;

use crate::protocol::{ChangedPath, State};
use tellin_vfs::{Change, Fs, Result, Version, join};

/// A directory that was added or deleted is listed only if nothing in it is.
pub(crate) fn list(fs: &Fs, points: &[Vec<u8>]) -> Result<Vec<ChangedPath>> {
    let mut listed = Vec::new();
    for point in points {
        let changes = fs.changes(point)?;
        for change in telling(&changes) {
            let state = match (&change.before, &change.after) {
                (None, _) => State::Added,
                (_, None) => State::Deleted,
                _ => State::Modified,
            };
            let path = if change.path.is_empty() { point.clone() } else { join(point, &change.path) };
            listed.push(ChangedPath { path: tellin_agent::reply::text(path), state });
        }
    }
    Ok(listed)
}

/// The changes that the others do not imply.
fn telling(changes: &[Change]) -> impl Iterator<Item = &Change> {
    let is_implied = |index: usize, change: &Change| {
        let comes_or_goes =
            matches!((&change.before, &change.after), (None, Some(only)) | (Some(only), None) if only.is_directory());
        comes_or_goes && changes.get(index + 1).is_some_and(|next| next.path.starts_with(&join(&change.path, b"")))
    };
    changes.iter().enumerate().filter(move |&(index, change)| !is_implied(index, change)).map(|(_, change)| change)
}

pub(crate) fn json(fs: &Fs, points: &[Vec<u8>]) -> Result<Vec<u8>> {
    Ok((serde_json::json!(list(fs, points)?).to_string() + "\n").into_bytes())
}

/// With one mount, paths start at its top. With more, they start at the root.
pub(crate) fn diff_all(fs: &Fs, points: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for point in points {
        text.extend(diff(fs, &fs.changes(point)?, if points.len() == 1 { b"" } else { &point[1..] })?);
    }
    Ok(text)
}

/// The mode that git would give a file or link. It knows nothing else.
fn git_mode(version: &Version) -> Option<u32> {
    match version.metadata.kind {
        tellin_vfs::Kind::Symlink => Some(0o120_000),
        tellin_vfs::Kind::File if version.metadata.mode & 0o100 != 0 => Some(0o100_755),
        tellin_vfs::Kind::File => Some(0o100_644),
        _ => None,
    }
}
