//! Brings what Git ignores from a draft's layer into its log, once a person has named it.

use super::upper::{self, Mark, Marks, Upper};
use crate::change::{Change, State};
use crate::disk::Tree;
use crate::draft::Scope;
use crate::error::{At, Result};
use crate::key::Key;
use crate::log::{Log, Record};
use crate::review::keys_for;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;
use tellin_machine::vfs::Kind;

/// `draft` is the draft's folder. Returns the paths that had no change before.
pub fn take_in_named(
    log: &mut Log,
    tree: &Tree,
    draft: &Path,
    scope: &Scope,
) -> Result<BTreeSet<Key>> {
    let mut edits = BTreeMap::new();
    for path in &scope.paths {
        for key in keys_for(path, log, tree)? {
            if key.is_among(&log.ledger.ignored) {
                read(
                    log,
                    tree,
                    &super::folder_in(draft, key.root),
                    &key,
                    scope,
                    &mut edits,
                )?;
            }
        }
    }
    let pending = &log.ledger.pending;
    edits.retain(|key, change| pending.get(key) != change.as_ref());
    let new = edits
        .keys()
        .filter(|key| !pending.contains_key(key))
        .cloned()
        .collect();
    if edits.is_empty() {
        return log.cut_back().map(|()| new);
    }
    let (at, edits) = (SystemTime::now().into(), edits.into_iter().collect());
    log.append(Record::Edits { at, edits }).map(|()| new)
}

fn read(
    log: &mut Log,
    tree: &Tree,
    layer: &Path,
    named: &Key,
    scope: &Scope,
    edits: &mut BTreeMap<Key, Option<Change>>,
) -> Result<()> {
    let (mut marks, here) = (Marks::new(), || tree.real(named));
    let upper = File::open(layer)
        .and_then(|folder| Upper::of(&Rc::new(folder)))
        .at(here)?;
    upper.add_marks(named, &mut marks).at(here)?;
    let mut paths: BTreeSet<Key> = marks.keys().chain([named]).cloned().collect();
    for folder in named.ancestors() {
        if let Some(mark) = upper.mark(&folder).at(here)? {
            if mark.is_folder() && folder.is_among(&log.ledger.ignored) {
                paths.insert(folder.clone());
            }
            marks.insert(folder, mark);
        }
    }
    for (key, _) in marks
        .iter()
        .filter(|(key, mark)| mark.covers() && key.is_within(named))
    {
        upper::add_disk_paths(tree, key, &mut paths)?;
    }
    if upper::is_covered(&marks, named) {
        upper::add_disk_paths(tree, named, &mut paths)?;
    }
    log.index_contents();
    edits.extend(
        named
            .below(&log.ledger.pending)
            .map(|(key, _)| (key.clone(), None)),
    );
    for key in paths {
        scope.check()?;
        let before = match tree.look(&key)?.map(|found| found.state) {
            Some(state) if state.has_contents() => Some(tree.with_digest(&key, state)?),
            other => other,
        };
        let after = match marks.get(&key) {
            Some(mark) if !mark.is_removal() => Some(store(log, &upper, tree, &key, mark)?),
            None if !upper::is_covered(&marks, &key) => before.clone(),
            _ => None,
        };
        // Build tools go by these times. The base is the disk as it is now: nothing has noted an earlier one.
        let (has_base, origin, keeps_time) = (true, None, true);
        let change = Change {
            before,
            after,
            has_base,
            origin,
            keeps_time,
        };
        edits.insert(key, Some(change).filter(|change| !change.is_void()));
    }
    Ok(())
}

fn store(log: &mut Log, upper: &Upper, tree: &Tree, key: &Key, mark: &Mark) -> Result<State> {
    let (state, here) = (State::of(&mark.metadata()), || tree.real(key));
    let (digest, offset) = match state.kind {
        Kind::File => log.store(state.size, &mut upper.open(key).at(here)?)?,
        Kind::Symlink => log.store(state.size, &mut &upper.read_link(key).at(here)?[..])?,
        _ => return Ok(state),
    };
    Ok(State {
        digest: Some(digest),
        stored: Some(offset),
        ..state
    })
}
