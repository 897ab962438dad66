//! What a person does with a draft: show, apply, undo and drop it.

use crate::apply::{self, Applier};
use crate::change;
use crate::error::{Error, Result};
#[cfg(target_os = "linux")]
use crate::layer::take_in_named;
use crate::log::{Log, Record};
use crate::review::{Diff, HeldBack, Selection, View};
use crate::store::{Locked, Opened, Store};
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::SystemTime;
use tellin_machine::vfs::State;

/// Each call locks the draft only while it needs to, so a session may be adding to it all along.
pub struct Draft {
    store: Store,
    name: String,
}

/// The part of a draft to work on.
#[derive(Clone, Default)]
pub struct Scope {
    /// None stands for all that is not held back. One that is held back has to be named itself.
    pub paths: Vec<PathBuf>,
    /// Asked now and then. Once it says yes, the work ends with [`Error::Stopped`].
    pub stop: Option<Rc<dyn Fn() -> bool>>,
    /// Whether to apply what the session has changed since the draft was shown.
    pub unreviewed: bool,
}

/// What was shown, applied or undone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    pub changes: usize,
    pub held_back: Vec<HeldBack>,
    /// After [`Draft::show`], the paths that have changed on the disk and would make an apply fail.
    pub conflicts: Vec<PathBuf>,
}

impl Scope {
    pub(crate) fn check(&self) -> Result<()> {
        if self.stop.as_ref().is_some_and(|stop| stop()) {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }
}

/// Only Linux has drafts with layers.
#[cfg(not(target_os = "linux"))]
fn take_in_named(
    _: &mut Log,
    _: &crate::disk::Tree,
    _: &std::path::Path,
    _: &Scope,
) -> Result<std::collections::BTreeSet<crate::key::Key>> {
    Ok(Default::default())
}

impl Draft {
    pub(crate) fn new(store: Store, name: String) -> Self {
        Self { store, name }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn missing(&self) -> Error {
        Error::Missing(self.name.clone())
    }

    fn open(&self) -> Result<Opened> {
        self.store
            .open_if(&self.name, |_| true)?
            .ok_or_else(|| self.missing())
    }

    /// The real paths that differ, those that an apply would hold back included.
    pub fn changes(&self) -> Result<Vec<(PathBuf, State)>> {
        let Opened { log, tree, .. } = self.open()?;
        let listed = change::listed(&log.ledger.pending).map(|(key, change)| {
            let state = match (&change.before, &change.after) {
                (None, _) => State::Added,
                (_, None) => State::Deleted,
                _ => State::Modified,
            };
            (tree.real(key), state)
        });
        Ok(listed.collect())
    }

    /// Writes the changes as a patch. What a patch cannot hold, or an apply would hold back, comes first as comments.
    pub fn show(&self, scope: &Scope, view: View, output: &mut dyn Write) -> Result<Report> {
        let Opened {
            folder,
            mut log,
            tree,
        } = self.open()?;
        take_in_named(&mut log, &tree, &folder.path, scope)?;
        let selection = Selection::new(&log, &tree, &scope.paths)?;
        if !view.stat {
            // A full disk must not keep anyone from reading a draft.
            let _ = log.append(Record::Shown {
                at: SystemTime::now().into(),
                paths: selection.named.clone(),
            });
        }
        let conflicts = apply::conflicts(&log, &tree, &selection.chosen, &|| scope.check())?;
        // The reader may be a pager, and the session must not wait for that.
        drop(folder);
        Diff {
            log: &log,
            tree: &tree,
            selection: &selection,
            view,
            deadline: &|| scope.check(),
        }
        .write(output)?;
        let conflicts = conflicts.iter().map(|key| tree.real(key)).collect();
        Ok(Report {
            changes: change::listed(&selection.chosen).count(),
            held_back: selection.held_back(&tree),
            conflicts,
        })
    }

    /// Writes all of the scope's changes to the disk, or none.
    pub fn apply(&self, scope: &Scope) -> Result<Report> {
        self.change_disk(|mut applier| {
            let taken_in = take_in_named(applier.log, applier.tree, applier.folder, scope)?;
            let (log, tree) = (&*applier.log, applier.tree);
            let selection = Selection::new(log, tree, &scope.paths)?;
            selection.check_rest_survives(log, tree)?;
            let edited = log
                .ledger
                .review
                .iter()
                .flat_map(|review| &review.changed_since);
            let unseen: Vec<_> = edited
                .filter(|key| selection.chosen.contains_key(key) && !taken_in.contains(key))
                .map(|key| tree.real(key))
                .collect();
            if !unseen.is_empty() && !scope.unreviewed {
                return Err(Error::Unreviewed(unseen));
            }
            let (changes, held_back) = (
                change::listed(&selection.chosen).count(),
                selection.held_back(tree),
            );
            if changes > 0 {
                applier.apply(selection.chosen, &|| scope.check())?;
            }
            Ok(Report {
                changes,
                held_back,
                ..Report::default()
            })
        })
    }

    /// Takes back the last apply, wholly or not at all. Its changes are in the draft again afterwards.
    pub fn undo(&self) -> Result<Report> {
        self.change_disk(|mut applier| {
            let last = applier.log.ledger.applied.last();
            let last = last
                .ok_or_else(|| Error::Other(format!("draft {} has no apply to undo", self.name)))?;
            let changes = change::listed(&last.changes).count();
            applier.undo().map(|()| Report {
                changes,
                ..Report::default()
            })
        })
    }

    fn change_disk(&self, work: impl FnOnce(Applier) -> Result<Report>) -> Result<Report> {
        self.store
            .settle_abandoned(&self.roots().unwrap_or_default());
        let Opened {
            folder,
            mut log,
            tree,
        } = self.open()?;
        self.store.mark(&folder)?;
        let outcome = work(Applier {
            log: &mut log,
            tree: &tree,
            folder: &folder.path,
        });
        if log.ledger.journal.is_none() {
            self.store.unmark(&folder);
        }
        outcome
    }

    /// Removes the draft, and with it the means to undo its applies.
    pub fn discard(self) -> Result<()> {
        let folder = match self.open() {
            Ok(opened) => opened.folder,
            // Its folder may hold the only copy of a file, as long as there is a tree to put that back in.
            Err(error @ Error::Unfinished(_)) if self.has_all_roots() => return Err(error),
            // One that is damaged must not stay for ever.
            Err(_) => Locked::open(&self.path())?.ok_or_else(|| self.missing())?,
        };
        if folder.is_live()? {
            return Err(Error::Other(format!(
                "draft {} is in use by a session",
                self.name
            )));
        }
        folder.remove()
    }

    fn path(&self) -> PathBuf {
        self.store.folder().join(&self.name)
    }

    /// The real folders, which can be read without the lock.
    fn roots(&self) -> Result<Vec<PathBuf>> {
        Ok(Log::open(&self.path().join("log"))?.about.folders())
    }

    fn has_all_roots(&self) -> bool {
        self.roots()
            .is_ok_and(|roots| roots.iter().all(|root| root.exists()))
    }
}
