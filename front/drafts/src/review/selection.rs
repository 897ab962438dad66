//! Which of a draft's changes the paths on a command line stand for.

use super::held::{self, HeldBack, Reason};
use crate::change::{self, AFTER, BEFORE, Changes};
use crate::contents::place_on_disk;
use crate::disk::{self, Tree, path_of};
use crate::error::{At, Error, Result, shown};
use crate::key::Key;
use crate::log::Log;
use crate::repository;
use std::collections::{BTreeMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Selection {
    /// The top of each folder, if no path was given.
    pub named: Vec<Key>,
    pub chosen: Changes,
    pub held: Changes,
    pub reasons: BTreeMap<Key, Reason>,
    /// What Git ignores, and was not named.
    pub ignored: Vec<Key>,
}

fn key_below(root: usize, inside: &Path) -> Option<Key> {
    let plain: PathBuf = inside
        .components()
        .filter(|component| *component != std::path::Component::CurDir)
        .collect();
    Key::checked(root, plain.as_os_str().as_bytes().into())
}

/// A path is taken as the real disk has it, or else as the machine did, or else as the diff shows it.
pub fn keys_for(path: &Path, log: &Log, tree: &Tree) -> Result<Vec<Key>> {
    let real = match (path.parent(), path.file_name()) {
        // A link stands for itself.
        (Some(parent), Some(name)) => {
            disk::without_links(&Path::new(".").join(parent)).map(|parent| parent.join(name))
        }
        _ => disk::without_links(path),
    };
    let (real, roots, pending) = (
        real.at(|| path.into())?,
        &log.about.roots,
        &log.ledger.pending,
    );
    let from_real = |real: &Path, root: usize| match real.strip_prefix(path_of(&roots[root].folder))
    {
        Ok(inside) => key_below(root, inside),
        Err(_) => path_of(&roots[root].folder)
            .starts_with(real)
            .then(|| Key::top(root)),
    };
    // Inside a mount, a path that matches nothing must not come to mean another file.
    let is_inside = roots
        .iter()
        .any(|root| real.starts_with(path_of(&root.folder)));
    let from_diff = super::diff::top(&log.ledger, tree).join(path);
    let readings: [&dyn Fn(usize) -> Option<Key>; 3] = [
        &|root| from_real(&real, root),
        &|root| key_below(root, path.strip_prefix(path_of(&roots[root].point)).ok()?),
        &|root| from_real(&from_diff, root).filter(|_| !is_inside),
    ];
    let has_changes = |key: &Key| {
        pending.contains_key(key)
            || key.below(pending).next().is_some()
            || key.is_among(&log.ledger.ignored)
    };
    let mut found = readings.iter().map(|reading| {
        (0..roots.len())
            .filter_map(reading)
            .filter(has_changes)
            .collect()
    });
    let found = found.find(|keys: &Vec<Key>| !keys.is_empty());
    found.ok_or_else(|| Error::Other(format!("{}: the draft has no change there", shown(path))))
}

impl Selection {
    pub fn new(log: &Log, tree: &Tree, paths: &[PathBuf]) -> Result<Self> {
        let (pending, ignored) = (&log.ledger.pending, &log.ledger.ignored);
        let given = paths
            .iter()
            .map(|path| keys_for(path, log, tree))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let named = if paths.is_empty() {
            (0..log.about.roots.len()).map(Key::top).collect()
        } else {
            given.clone()
        };
        let (mut given, all_reasons) = (HashSet::from_iter(given), held::find(log, tree)?);
        given.extend(objects_needed(&given, pending));
        let is_covered = |key: &Key| {
            given.contains(key) || key.ancestors().any(|folder| given.contains(&folder))
        };
        let is_released = |key: &Key, reason: Reason| match reason {
            Reason::NoBase => is_covered(key),
            Reason::Ignored => given
                .iter()
                .any(|path| key.is_within(path) && path.is_among(ignored)),
            _ => is_named_itself(key, &given, &all_reasons),
        };
        let still_held = all_reasons
            .iter()
            .filter(|(key, reason)| !is_released(key, **reason));
        let mut reasons: BTreeMap<_, _> = still_held
            .map(|(key, reason)| (key.clone(), *reason))
            .collect();
        hold_dependents(pending, &given, &mut reasons);

        let in_scope = pending
            .iter()
            .filter(|(key, _)| paths.is_empty() || is_covered(key));
        let owned = in_scope.map(|(key, change)| (key.clone(), change.clone()));
        let (mut held, mut chosen): (Changes, Changes) =
            owned.partition(|(key, _)| reasons.contains_key(key));
        for key in given
            .iter()
            .filter(|key| chosen.get(key).is_some_and(|change| change.after.is_some()))
            .collect::<Vec<_>>()
        {
            let folders = key
                .ancestors()
                .filter_map(|folder| Some((pending.get(&folder)?.clone(), folder)));
            chosen.extend(
                folders
                    .filter(|(change, _)| !change.keeps_directory())
                    .map(|(change, folder)| (folder, change)),
            );
        }
        // One line speaks for all of these.
        held.retain(|key, _| !key.is_among(ignored) || is_released(key, Reason::Ignored));
        let is_passed_over =
            |key: &&Key| !given.contains(key) && (paths.is_empty() || is_covered(key));
        Ok(Self {
            ignored: ignored.iter().filter(is_passed_over).cloned().collect(),
            named,
            chosen,
            held,
            reasons,
        })
    }

    pub fn held_back(&self, tree: &Tree) -> Vec<HeldBack> {
        change::listed(&self.held)
            .map(|(key, _)| HeldBack {
                path: tree.real(key),
                reason: self.reasons[key],
            })
            .collect()
    }

    /// A very large file that was moved is still only at its old path, which must not go without it.
    pub fn check_rest_survives(&self, log: &Log, tree: &Tree) -> Result<()> {
        for (key, change) in log
            .ledger
            .pending
            .iter()
            .filter(|(key, _)| !self.chosen.contains_key(key))
        {
            let source = place_on_disk(key, change, AFTER);
            let is_borrowed = change
                .after
                .as_ref()
                .is_some_and(|new| new.has_contents() && new.stored.is_none());
            if is_borrowed
                && self
                    .chosen
                    .get(source)
                    .is_some_and(|change| !change.keeps_contents())
            {
                let [from, to] = [source, key].map(|key| shown(&tree.real(key)));
                return Err(Error::Other(format!("{from} was moved to {to}: name both")));
            }
        }
        Ok(())
    }
}

/// A reference or an index is no use without the objects that it names.
fn objects_needed(given: &HashSet<Key>, pending: &Changes) -> Vec<Key> {
    let names_objects = |(_, inside): &(Key, &[u8])| {
        matches!(*inside, b"HEAD" | b"index" | b"packed-refs")
            || inside.starts_with(b"refs")
            || inside.starts_with(b"logs")
    };
    let named = given
        .iter()
        .filter_map(repository::split)
        .filter(names_objects);
    let folders: HashSet<Key> = named.map(|(folder, _)| folder).collect();
    let is_needed = |key: &Key| {
        repository::split(key).is_some_and(|(folder, inside)| {
            folders.contains(&folder) && repository::object_name(inside).is_some()
        })
    };
    let added = pending
        .iter()
        .filter(|(key, change)| change.before.is_none() && is_needed(key));
    added.map(|(key, _)| key.clone()).collect()
}

/// Naming the whole project must not let a hook through. Naming the folder of hooks does.
fn is_named_itself(key: &Key, given: &HashSet<Key>, reasons: &BTreeMap<Key, Reason>) -> bool {
    let is_about_git = |folder: &Key| {
        reasons.get(folder) == Some(&Reason::RunsCode)
            || folder.names().any(super::git::is_git_name)
    };
    given.contains(key)
        || key
            .ancestors()
            .any(|folder| given.contains(&folder) && is_about_git(&folder))
}

/// A directory cannot go while something in it stays, and nothing can come into a directory that does not.
fn hold_dependents(pending: &Changes, given: &HashSet<Key>, reasons: &mut BTreeMap<Key, Reason>) {
    let is_replaced = |key: &Key| {
        pending
            .get(key)
            .is_some_and(|change| !change.keeps_directory())
    };
    let staying = reasons
        .keys()
        .filter(|key| pending[key].side(BEFORE).is_some());
    for folder in staying
        .flat_map(Key::ancestors)
        .filter(is_replaced)
        .collect::<Vec<_>>()
    {
        reasons.entry(folder).or_insert(Reason::Depends);
    }
    for (key, _) in pending
        .iter()
        .filter(|(key, change)| change.after.is_some() && !given.contains(key))
    {
        if key
            .parent()
            .is_some_and(|parent| reasons.contains_key(&parent) && is_replaced(&parent))
        {
            reasons.entry(key.clone()).or_insert(Reason::Depends);
        }
    }
}
