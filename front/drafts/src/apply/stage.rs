//! Makes an apply's new files, under their temporary names.

use super::Deadline;
use super::check::Checked;
use super::planner::{Source, Staging};
use crate::change::{AFTER, Change};
use crate::contents::contents;
use crate::disk::{self, Name, OWNER_ALL, Tree};
use crate::error::{At, Result};
use crate::key::Key;
use crate::log::{Applied, Log};
use std::io::{self, Read};
use tellin_machine::vfs::Kind;

pub struct Stager<'a> {
    pub log: &'a Log,
    pub tree: &'a Tree,
    pub applied: &'a Applied,
    pub checked: &'a Checked,
}

impl Stager<'_> {
    pub fn stage_all(&self, all: &[Staging], deadline: Deadline) -> Result<()> {
        for Staging { slot, key, source } in all {
            deadline()?;
            let temporary = self.tree.name(self.applied.plan.temporary(*slot));
            temporary
                .and_then(|name| self.stage(key, source, &name))
                .at(|| self.tree.real(key))?;
        }
        Ok(())
    }

    fn stage(&self, key: &Key, source: &Source, name: &Name) -> io::Result<()> {
        let change: &Change = &self.applied.changes[key];
        let state = change
            .side(AFTER)
            .expect("only what exists afterwards is staged");
        let read = || contents(self.log, self.tree, key, change, AFTER).map_err(io::Error::other);
        let replaced = match source {
            Source::Link(existing) => return name.link_to(&self.tree.name(existing)?),
            Source::DraftAfter(old) => self.checked.found(old).map(|found| (old, found)),
            Source::Draft | Source::DraftAsPattern => None,
        };
        match state.kind {
            Kind::Directory => name.make_folder()?,
            Kind::Symlink => {
                let mut target = Vec::new();
                read()?.read_to_end(&mut target)?;
                name.make_symlink(&target)?;
            }
            Kind::File => {
                let has_holes = replaced.is_none_or(|(_, found)| disk::is_sparse(found));
                disk::write_leaving_holes(&mut read()?, &name.create()?, has_holes)?;
            }
            special => name.make_special(special)?,
        }
        if let Some((old, found)) = replaced {
            disk::copy_attributes(&self.tree.name(old)?, found, name)?;
        }
        // A file without a digest is known by its time.
        if change.keeps_time || (state.kind == Kind::File && state.digest.is_none()) {
            name.set_modified(state.modified)?;
        }
        match source {
            Source::DraftAsPattern => Ok(()),
            _ if state.is_directory() => name.set_mode(state.mode | OWNER_ALL),
            _ => name.set_mode(state.mode),
        }
    }
}
