//! What a draft has to know of the files in `.git`.

use crate::change::{Changes, State};
use crate::disk::Tree;
use crate::key::Key;
use crate::log::Log;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use tellin_machine::vfs::{Kind, Time};
use tellin_text::git_index::read_entries;

pub const LARGEST_INDEX: u64 = 256 << 20;
const STAGE_BITS: u16 = 0x3000;

/// The `.git` that `key` is in, and the path from there.
pub fn split(key: &Key) -> Option<(Key, &[u8])> {
    let folder = key.ancestors().find(|folder| folder.name() == b".git")?;
    let inside = &key.path[folder.path.len() + 1..];
    Some((folder, inside))
}

/// The name of the loose object at this path in `.git`.
pub fn object_name(inside: &[u8]) -> Option<String> {
    let (first, rest) = str::from_utf8(inside)
        .ok()?
        .strip_prefix("objects/")?
        .split_once('/')?;
    let name = format!("{first}{rest}");
    (first.len() == 2 && name.len() == 40).then_some(name)
}

/// What an index says of a file, less how it looked when Git last saw it.
#[derive(PartialEq, Eq)]
pub struct Staged {
    pub mode: u32,
    object: Vec<u8>,
    pub is_unwatched: bool,
    is_only_intended: bool,
}

/// By path and stage. `None` for an index that is damaged, or has its entries in other files too.
pub fn staged(index: &[u8]) -> Option<BTreeMap<(Vec<u8>, u16), Staged>> {
    const ASSUMED_UNCHANGED: u16 = 0x8000;
    const SKIPS_WORK_TREE: u16 = 0x4000;
    const ONLY_INTENDED: u16 = 0x2000;
    let (mut entries, mut has_twins) = (BTreeMap::new(), false);
    let extensions = read_entries(index, 20, &mut |raw| {
        let [.., mode, _, _, _] = raw.numbers;
        let entry = Staged {
            mode,
            object: raw.hash.into(),
            is_unwatched: raw.flags & ASSUMED_UNCHANGED != 0
                || raw.more_flags & SKIPS_WORK_TREE != 0,
            is_only_intended: raw.more_flags & ONLY_INTENDED != 0,
        };
        has_twins |= entries
            .insert((raw.path.into(), raw.flags & STAGE_BITS), entry)
            .is_some();
    })?;
    let are_caches = extensions
        .iter()
        .all(|(name, _)| name[0].is_ascii_uppercase());
    (are_caches && !has_twins).then_some(entries)
}

/// Whether the file at `key` is an index that stages what `expected` did. Even `git status` writes one anew.
pub fn is_refreshed_index(
    log: &Log,
    tree: &Tree,
    key: &Key,
    expected: &State,
    found: &State,
) -> bool {
    let entries = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.take(LARGEST_INDEX).read_to_end(&mut bytes).ok()?;
        staged(&bytes)
    };
    let compare =
        || Some(entries(&mut log.read(expected)?)? == entries(&mut tree.read(key, found).ok()?)?);
    key.name() == b"index"
        && split(key).is_some()
        && [expected, found]
            .iter()
            .all(|state| state.kind == Kind::File)
        && compare() == Some(true)
}

/// The references that were made `since` an apply and may lead to its objects, which an undo would take away.
pub fn later_references(tree: &Tree, applied: &Changes, since: Time) -> Vec<Key> {
    let mut added: BTreeMap<Key, BTreeSet<String>> = BTreeMap::new();
    for (key, _) in applied.iter().filter(|(_, change)| change.before.is_none()) {
        if let Some((folder, name)) =
            split(key).and_then(|(folder, inside)| Some((folder, object_name(inside)?)))
        {
            added.entry(folder).or_default().insert(name);
        }
    }
    let mut found = Vec::new();
    for (folder, objects) in added {
        let remotes = folder.child(b"refs").child(b"remotes");
        let mut waiting = vec![folder.child(b"refs")];
        while let Some(key) = waiting.pop() {
            let Ok(Some(seen)) = tree.look(&key) else {
                continue;
            };
            let names_added = || {
                fs::read_to_string(tree.real(&key)).is_ok_and(|text| objects.contains(text.trim()))
            };
            if seen.state.is_directory() {
                let entries = tree.with(&key, |name| name.entries()).unwrap_or_default();
                waiting.extend(entries.iter().map(|entry| key.child(entry.text())));
            } else if seen.state.kind == Kind::File
                && !applied.contains_key(&key)
                // A fetch moves those of the remotes all the time.
                && (names_added() || (seen.changed > since && !key.is_within(&remotes)))
            {
                found.push(key);
            }
        }
    }
    found
}
