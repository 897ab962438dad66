//! `--rehearse` and `--apply`. All that is taken from the guest is a snapshot, which is checked as any other is. The
//! changes are then worked out here, against the real disk.

use super::apply::apply;
use super::flags::WORKSPACE;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;
use tellin_machine::protocol::Outcome;
use tellin_machine::vfs::{self, Backend, BackendFile, Change, Disk, Entry, Fs, Intent, Kind, Metadata, Time};
use tellin_machine::{Limits, Runner};

pub struct Rehearsal {
    directory: Watched,
    applies: bool,
    started: Time,
}

#[derive(Default)]
pub struct Report {
    pub diff: Vec<u8>,
    pub message: String,
    pub failed: bool,
}

/// The current directory, read-only, and what each path was when the script first looked at it.
#[derive(Clone)]
pub struct Watched {
    disk: Rc<Disk>,
    first_seen: Rc<RefCell<FirstSeen>>,
}

type FirstSeen = BTreeMap<Vec<u8>, Option<Metadata>>;

impl Backend for Watched {
    fn metadata(&self, path: &[u8]) -> vfs::Result<Metadata> {
        let found = self.disk.metadata(path);
        self.first_seen.borrow_mut().entry(path.into()).or_insert(found.ok());
        found
    }

    fn read_dir(&self, path: &[u8]) -> vfs::Result<Vec<Entry>> {
        self.disk.read_dir(path)
    }

    fn open(&self, path: &[u8], intent: Intent) -> vfs::Result<Box<dyn BackendFile>> {
        self.disk.open(path, intent)
    }

    fn read_link(&self, path: &[u8]) -> vfs::Result<Vec<u8>> {
        self.disk.read_link(path)
    }
}

impl Rehearsal {
    pub fn new(applies: bool) -> Result<Self, String> {
        let here = Path::new(".");
        let disk = Rc::new(Disk::read_only(here).map_err(|error| super::describe(here, error))?);
        Ok(Self { directory: Watched { disk, first_seen: Rc::default() }, applies, started: SystemTime::now().into() })
    }

    pub fn backend(&self) -> Watched {
        self.directory.clone()
    }

    pub fn conclude(self, runner: &mut impl Runner, outcome: &Outcome, limits: Limits) -> Report {
        let mut report = Report::default();
        let result = self.recover(runner, limits).and_then(|fs| {
            let changes = fs.changes(WORKSPACE.as_bytes())?;
            report.diff = tellin_machine::diff(&fs, &changes, b"")?;
            if self.applies {
                self.check(outcome, &changes)?;
                apply(&fs, &changes, &Disk::writable(Path::new("."))?)?;
                report.message =
                    format!("tellin: applied {} change{}\n", changes.len(), if changes.len() == 1 { "" } else { "s" });
            }
            Ok(())
        });
        match result {
            Ok(()) => report,
            Err(error) => Report { message: format!("tellin: {error}\n"), failed: true, ..report },
        }
    }

    fn recover(&self, runner: &mut impl Runner, limits: Limits) -> Result<Fs, Box<dyn Error>> {
        let mut snapshot = Vec::new();
        runner.snapshot(&mut snapshot)?;
        let (mut fs, _) = vfs::snapshot::restore(&mut &snapshot[..], limits.quota())?;
        if !fs.replace_backend(WORKSPACE.as_bytes(), self.directory.disk.clone()) {
            return Err("the sandbox did not return the workspace".into());
        }
        Ok(fs)
    }

    fn check(&self, outcome: &Outcome, changes: &[Change]) -> Result<(), String> {
        let moved = changes.iter().filter(|change| self.has_moved_on(change));
        let moved: Vec<_> = moved.map(|change| change.path.escape_ascii().to_string()).collect();
        let reason = if !outcome.missing.is_empty() {
            format!("a command was not found: {}", outcome.missing.join(", ").escape_debug())
        } else if outcome.status != 0 {
            format!("the script failed with status {}", outcome.status)
        } else if outcome.interrupted {
            "the script was stopped before its end".into()
        } else if !moved.is_empty() {
            format!("changed on disk meanwhile: {}", moved.join(", "))
        } else {
            return Ok(());
        };
        Err(format!("nothing was applied: {reason}"))
    }

    /// Whether what is on disk is not what the script began with.
    fn has_moved_on(&self, change: &Change) -> bool {
        // A directory's times follow its entries, each of which is checked for itself.
        let stamp = |found: Metadata| {
            let contents = (found.kind != Kind::Directory).then_some((found.size, found.modified, found.changed));
            (found.kind, found.inode, found.mode, contents)
        };
        let present = change.before.as_ref().map(|version| version.metadata);
        let first = self.directory.first_seen.borrow().get(&change.path).copied().flatten();
        let during_run = self.started..=SystemTime::now().into();
        first.map(stamp) != present.map(stamp)
            || present.is_some_and(|found| found.kind != Kind::Directory && during_run.contains(&found.changed))
    }
}
