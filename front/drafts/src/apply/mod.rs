//! Changes the real folders, wholly or not at all.
//!
//! A [`Plan`] is a set of renames to and from temporary names. An undo runs the same plan the other way. Which names
//! exist, together with the [`Phase`] in the log, tells exactly which steps were taken, so whoever finds an unfinished
//! plan can take it back.

mod check;
mod keep;
mod plan;
mod planner;
mod stage;
mod steps;

pub use check::conflicts;
pub use keep::Keeper;
pub use plan::Plan;

use crate::change::{AFTER, BEFORE, Changes};
use crate::disk::Tree;
use crate::error::{Error, Result};
use crate::log::{Applied, Journal, Log, Phase, Record};
use crate::repository::later_references;
use check::Checked;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use steps::Steps;

/// Fails once the caller wants the work to stop.
pub type Deadline<'a> = &'a dyn Fn() -> Result<()>;

/// Needs the draft's lock.
pub struct Applier<'a> {
    pub log: &'a mut Log,
    pub tree: &'a Tree,
    /// The draft's own folder.
    pub folder: &'a Path,
}

impl Applier<'_> {
    pub fn apply(&mut self, mut changes: Changes, deadline: Deadline) -> Result<()> {
        let _locks = self.tree.lock()?;
        check::accept_existing(self.tree, &mut changes)?;
        let checked = Checked::new(self.log, self.tree, &changes, BEFORE, deadline)?;
        let (plan, staging) = planner::plan(self.tree, &changes, &checked)?;
        let applied = Applied {
            at: SystemTime::now().into(),
            changes,
            plan,
        };
        self.run(
            Record::BeginApply(Box::new(applied)),
            &checked,
            deadline,
            |applier, journal| {
                stage::Stager {
                    log: applier.log,
                    tree: applier.tree,
                    applied: &journal.applied,
                    checked: &checked,
                }
                .stage_all(&staging, deadline)
            },
        )
    }

    /// Takes back the last apply.
    pub fn undo(&mut self) -> Result<()> {
        let _locks = self.tree.lock()?;
        let Some(applied) = self.log.ledger.applied.last() else {
            return Ok(());
        };
        let checked = Checked::new(self.log, self.tree, &applied.changes, AFTER, &|| Ok(()))?;
        check::refuse(
            self.tree,
            &later_references(self.tree, &applied.changes, applied.at),
        )?;
        self.run(
            Record::BeginUndo,
            &checked,
            &|| Ok(()),
            |applier, journal| applier.keeper(journal).fetch_all(),
        )
    }

    /// Finishes or takes back whatever a process that died was doing. Returns the files that it had to set aside,
    /// since somebody has written to them meanwhile.
    pub fn recover(&mut self) -> Result<Vec<PathBuf>> {
        let Some(journal) = self.log.ledger.journal.clone() else {
            return Ok(Vec::new());
        };
        let _locks = self.tree.lock()?;
        self.conclude(&journal, true)
            .map_err(|error| Error::Unfinished(Box::new(error)))
    }

    fn keeper<'a>(&'a self, journal: &'a Journal) -> Keeper<'a> {
        Keeper {
            tree: self.tree,
            plan: &journal.applied.plan,
            folder: self.folder,
        }
    }

    /// `bring` gives temporary names to all that is to come.
    fn run(
        &mut self,
        begin: Record,
        checked: &Checked,
        deadline: Deadline,
        bring: impl FnOnce(&Self, &Journal) -> Result<()>,
    ) -> Result<()> {
        self.log.append(begin)?;
        let journal = self
            .log
            .ledger
            .journal
            .clone()
            .expect("the record has begun one");
        let steps = Steps::new(self.tree, &journal);
        let attempt = || {
            steps.open_up(steps.from)?;
            bring(self, &journal)?;
            steps.back_up()?;
            // Bringing may have taken a while.
            checked.confirm(self.tree)?;
            deadline()?;
            steps.gather()?;
            self.log.append(Record::Phase(Phase::Placing))?;
            steps.place()?;
            if !journal.is_undo {
                self.keeper(&journal).prepare()?;
            }
            deadline()?;
            self.log.append(Record::Phase(Phase::Committed))
        };
        let outcome = attempt();
        // Clearing away can start over from any point, so a fault that passes need not leave anything behind.
        let concluded = self
            .conclude(&journal, false)
            .or_else(|_| self.conclude(&journal, false));
        concluded
            .map_err(|error| Error::Unfinished(Box::new(error)))
            .and(outcome)
    }

    /// Takes back a run that was not committed, and clears away the temporary names.
    fn conclude(&mut self, journal: &Journal, was_abandoned: bool) -> Result<Vec<PathBuf>> {
        // A record whose writing failed must not turn up later.
        self.log.cut_back()?;
        let Some(phase) = self
            .log
            .ledger
            .journal
            .as_ref()
            .map(|present| present.phase)
        else {
            return Ok(Vec::new());
        };
        let (steps, mut rescued) = (Steps::new(self.tree, journal), Vec::new());
        if phase == Phase::Placing {
            steps.unplace(was_abandoned, &mut rescued)?;
            self.log.append(Record::Phase(Phase::Gathering))?;
        }
        if phase != Phase::Committed {
            steps.ungather(&mut rescued)?;
        }
        let side = if phase == Phase::Committed {
            steps.to
        } else {
            steps.from
        };
        steps.open_up(side)?;
        let keeper = self.keeper(journal);
        // Where the tree is the old one, the old files are in their places, and what else there is of them is a copy.
        if side == AFTER {
            keeper.retire_all()?
        } else {
            keeper.discard_all()?
        }
        steps.discard_new(&mut rescued)?;
        steps.close_up(side)?;
        self.log.append(Record::Finished)?;
        Ok(rescued)
    }
}
