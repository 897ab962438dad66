//! The changes that an apply takes only when they are named.

use super::git::GitControls;
use super::views::Views;
use crate::change::{AFTER, BEFORE, Change};
use crate::disk::{Tree, path_of};
use crate::error::Result;
use crate::key::Key;
use crate::log::Log;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use tellin_machine::vfs::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is a hook or a setting of Git's.
    RunsCode,
    /// It is a link that leads out of the mount.
    LeadsOut,
    /// It came from a snapshot, which does not say what the file was before.
    NoBase,
    /// It needs another change that is held back.
    Depends,
    /// Git ignores it.
    Ignored,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldBack {
    pub path: PathBuf,
    pub reason: Reason,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::RunsCode => "it can make Git run code",
            Self::LeadsOut => "the link leads out of the mount",
            Self::NoBase => "it is from a snapshot, and the file may have changed since",
            Self::Ignored => "Git ignores it",
            Self::Depends => "it needs a change that is held back",
        })
    }
}

struct Links<'a> {
    views: &'a Views<'a>,
    /// The links that go, by their inode numbers.
    departed: HashMap<u64, &'a Path>,
}

impl Links<'_> {
    /// A part of the draft may be applied without the rest, so the link has to stay inside either way.
    fn leads_out(&self, path: &Path, change: &Change, root: &Path) -> bool {
        let Some(link) = change
            .after
            .as_ref()
            .filter(|state| state.kind == Kind::Symlink)
        else {
            return false;
        };
        let Some(target) = self.views.read(path, Kind::Symlink, AFTER) else {
            return true;
        };
        let start = path.with_file_name("").join(path_of(&target));
        let ends = [BEFORE, AFTER].map(|side| self.views.resolve(&start, side));
        let former_end = self
            .departed
            .get(&link.inode)
            .and_then(|old| self.views.resolve(old, BEFORE));
        ends.iter()
            .flatten()
            .any(|end| !end.starts_with(root) && Some(end) != former_end.as_ref())
    }
}

pub fn find(log: &Log, tree: &Tree) -> Result<BTreeMap<Key, Reason>> {
    let (pending, views) = (&log.ledger.pending, Views::new(log, tree));
    let changed: Vec<_> = pending
        .iter()
        .map(|(key, change)| (tree.real(key), change))
        .collect();
    let git = GitControls::new(&views, &changed);
    let old_links = changed.iter().filter_map(|(path, change)| {
        let old = change
            .before
            .as_ref()
            .filter(|old| old.kind == Kind::Symlink)?;
        Some((old.inode, path.as_path()))
    });
    let links = Links {
        views: &views,
        departed: old_links.collect(),
    };
    let reason = |key: &Key, path: &Path, change: &Change| {
        // Through another name, a later draft could edit a hook unnoticed.
        let shared = change
            .origin
            .as_ref()
            .filter(|_| change.after.as_ref().is_some_and(|new| new.links > 1));
        if git.is_affected_by(path, change)
            || shared.is_some_and(|origin| git.is_obeyed(&tree.real(origin)))
        {
            Some(Reason::RunsCode)
        } else if links.leads_out(path, change, &tree.real(&Key::top(key.root))) {
            Some(Reason::LeadsOut)
        } else if key.is_among(&log.ledger.ignored) {
            Some(Reason::Ignored)
        } else {
            (!change.has_base && change.before.is_some()).then_some(Reason::NoBase)
        }
    };
    let all = pending.keys().zip(&changed);
    let reasons = all
        .filter_map(|(key, (path, change))| Some((key.clone(), reason(key, path, change)?)))
        .collect();
    views.finish().map(|()| reasons)
}
