//! What is done to a draft whenever it is looked at: an abandoned apply is settled, and what has expired goes.

use super::Store;
use super::folder::{self, Locked, TRASH};
use crate::apply::{Applier, Keeper};
use crate::disk::Tree;
use crate::error::{At, Result, shown};
use crate::log::{Log, Record};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tellin_machine::vfs::Time;

const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// It has an empty file for each draft that may be in the middle of an apply or an undo.
const APPLYING: &str = ".applying";

fn has_expired(time: Time) -> bool {
    time < Time::from(SystemTime::now() - LIFETIME)
}

/// A draft that is locked, read and whole.
pub struct Opened {
    pub folder: Locked,
    pub log: Log,
    pub tree: Tree,
}

impl Store {
    /// Gives `None` if there is no such draft, or `is_wanted` says no to it.
    pub(crate) fn open_if(
        &self,
        name: &str,
        is_wanted: impl Fn(&Log) -> bool,
    ) -> Result<Option<Opened>> {
        let Some(folder) = Locked::open(&self.folder.join(name))? else {
            return Ok(None);
        };
        if !folder.log_path().try_exists().at(|| folder.log_path())? {
            return if folder.is_live()? {
                Ok(None)
            } else {
                folder.remove().map(|()| None)
            };
        }
        let mut log = Log::open(&folder.log_path())?;
        if !is_wanted(&log) {
            return Ok(None);
        }
        let tree = Tree::new(log.about.folders());
        self.bring_up_to_date(&folder, &mut log, &tree)?;
        let ledger = &log.ledger;
        let is_stale =
            ledger.is_rehearsal && ledger.applied.is_empty() && has_expired(ledger.edited);
        if (ledger.is_empty() || is_stale) && !folder.is_live()? {
            return folder.remove().map(|()| None);
        }
        Ok(Some(Opened { folder, log, tree }))
    }

    pub(crate) fn bring_up_to_date(
        &self,
        folder: &Locked,
        log: &mut Log,
        tree: &Tree,
    ) -> Result<()> {
        log.catch_up()?;
        if log.ledger.journal.is_some() {
            for path in (Applier {
                log,
                tree,
                folder: &folder.path,
            })
            .recover()?
            {
                self.note(format!(
                    "an apply was cut short, and what was written meanwhile is in {}",
                    shown(&path)
                ));
            }
            self.unmark(folder);
        }
        while let Some(oldest) = log
            .ledger
            .applied
            .first()
            .filter(|oldest| has_expired(oldest.at))
        {
            Keeper {
                tree,
                plan: &oldest.plan,
                folder: &folder.path,
            }
            .discard_kept()?;
            log.append(Record::Expired)?;
        }
        Ok(())
    }

    fn marker(&self, folder: &Locked) -> PathBuf {
        self.folder
            .join(APPLYING)
            .join(folder.path.file_name().unwrap_or_default())
    }

    /// Lets others find the draft if this process dies while it changes the disk.
    pub(crate) fn mark(&self, folder: &Locked) -> Result<()> {
        let marker = self.marker(folder);
        folder::make_private(&self.folder.join(APPLYING))
            .and_then(|()| File::create(&marker))
            .map(drop)
            .at(|| marker)
    }

    pub(crate) fn unmark(&self, folder: &Locked) {
        // One that stays only costs a look at the draft.
        let _ = fs::remove_file(self.marker(folder));
    }

    /// Settles what other drafts have left half done in `roots`. The caller must hold no draft's lock.
    pub(crate) fn settle_abandoned(&self, roots: &[PathBuf]) {
        let overlaps = |other: &PathBuf| {
            roots
                .iter()
                .any(|root| root.starts_with(other) || other.starts_with(root))
        };
        for name in names_in(&self.folder.join(APPLYING)) {
            match self.open_if(&name, |log| log.about.folders().iter().any(overlaps)) {
                Ok(Some(opened)) => self.unmark(&opened.folder),
                Ok(None) if !self.folder.join(&name).exists() => {
                    _ = fs::remove_file(self.folder.join(APPLYING).join(name));
                }
                Ok(None) => {}
                Err(error) => self.note(format!("draft {name}: {error}")),
            }
        }
    }

    /// Clears away what has expired, without reading the drafts that are too young for that.
    pub(crate) fn sweep(&self) {
        for name in names_in(&self.folder) {
            let path = self.folder.join(&name);
            let written = fs::metadata(path.join("log"))
                .or_else(|_| fs::metadata(&path))
                .and_then(|found| found.modified());
            if name.starts_with(TRASH) {
                let _ = folder::remove_all(&path);
            } else if super::is_valid_name(&name)
                && written.is_ok_and(|time| has_expired(time.into()))
            {
                // Whoever lists the drafts is told of one that cannot be read.
                let _ = self.open_if(&name, |_| true);
            }
        }
    }
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scope;
    use tellin_machine::vfs::Disk;
    use tellin_machine::{Builder, Shell};

    /// Keeps a change to `file`, and dates it and its apply so many days back. Returns the draft's name.
    fn keep(
        store: &Store,
        project: &Path,
        file: &str,
        is_rehearsal: bool,
        applies: bool,
        days: u64,
    ) -> String {
        fs::write(project.join(file), "old").unwrap();
        let recorder = store.record(None).unwrap().rehearsal(is_rehearsal);
        let recorder = recorder.mount("/workspace", Disk::read_only(project).unwrap());
        let mut shell = recorder.open(Shell::builder(), Builder::build).unwrap();
        shell.write_file(file, "new").unwrap();
        let draft = shell.runner().draft().unwrap();
        if applies {
            draft.apply(&Scope::default()).unwrap();
        }
        drop(shell);
        let Opened { mut log, .. } = store.open_if(draft.name(), |_| true).unwrap().unwrap();
        let (mut ledger, then) = (
            log.ledger.clone(),
            SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60),
        );
        ledger.edited = then.into();
        ledger
            .applied
            .iter_mut()
            .for_each(|applied| applied.at = then.into());
        log.append(Record::Whole(Box::new(ledger))).unwrap();
        File::open(store.folder.join(draft.name()).join("log"))
            .unwrap()
            .set_modified(then)
            .unwrap();
        draft.name().into()
    }

    #[test]
    fn rehearsals_and_undo_records_expire_after_thirty_days_and_nothing_else_does() {
        let (state, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let store = Store::at(state.path()).unwrap();
        let cases = [
            (true, false, 31, false),
            (true, false, 29, true),
            (false, false, 999, true),
            (false, true, 31, false),
            (true, true, 29, true),
        ];
        for (index, (is_rehearsal, applies, days, stays)) in cases.into_iter().enumerate() {
            let name = keep(
                &store,
                project.path(),
                &index.to_string(),
                is_rehearsal,
                applies,
                days,
            );
            store.sweep();
            assert_eq!(state.path().join(name).exists(), stays, "case {index}");
        }
    }
}
