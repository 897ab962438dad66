//! What has changed between two sets of files, and the ways to show that.

mod headings;
mod histogram;
mod indentation;
pub mod lines;
pub mod merge;
mod patch;
pub mod renames;
pub mod report;
mod stat;

use crate::prelude::*;
use crate::worktree::attributes::State;
use std::rc::Rc;

/// How much of a file is searched for a NUL.
const SNIFFED: usize = 8000;

#[derive(Clone)]
pub struct Change {
    pub path: Vec<u8>,
    /// Both are `None` for a file in conflict.
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub origin: Option<Origin>,
}

/// Where a file was before it was renamed.
#[derive(Clone)]
pub struct Origin {
    pub path: Vec<u8>,
    /// In percent. `None` for two files that were only named together.
    pub similarity: Option<u64>,
}

impl Change {
    pub fn new(path: Vec<u8>, old: Option<Version>, new: Option<Version>) -> Self {
        Self {
            path,
            old,
            new,
            origin: None,
        }
    }

    pub fn conflict(path: &[u8]) -> Self {
        Self::new(path.into(), None, None)
    }

    pub fn old_path(&self) -> &[u8] {
        self.origin
            .as_ref()
            .map_or(&self.path, |origin| &origin.path)
    }

    pub fn similarity(&self) -> Option<u64> {
        self.origin.as_ref()?.similarity
    }

    pub fn letter(&self) -> u8 {
        match (self.old, self.new) {
            (None, None) => b'U',
            (None, _) => b'A',
            (_, None) => b'D',
            (Some(old), Some(new)) if !old.has_type_of(new) => b'T',
            _ if self.similarity().is_some() => b'R',
            _ => b'M',
        }
    }

    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        if let Some(origin) = &mut self.origin {
            std::mem::swap(&mut origin.path, &mut self.path);
        }
    }
}

pub fn has_nul(contents: &[u8]) -> bool {
    contents[..contents.len().min(SNIFFED)].contains(&0)
}

impl Repository {
    /// What a diff compares.
    pub async fn contents(&self, version: Option<Version>) -> Outcome<Rc<Vec<u8>>> {
        match version {
            None => Ok(Rc::default()),
            Some(Version {
                mode: mode::SUBMODULE,
                id,
            }) => Ok(Rc::new(format!("Subproject commit {id}\n").into())),
            Some(Version { id, .. }) => self.objects.blob(id).await,
        }
    }

    pub async fn is_binary(&self, path: &[u8], contents: &[u8]) -> Outcome<bool> {
        Ok(match self.attributes_of(path).await?.get("diff") {
            State::Unset => true,
            State::Set => false,
            State::Value(driver) => {
                for part in ["textconv", "command", "binary"] {
                    self.config
                        .refuse_unless(&format!("diff.{driver}.{part}"), "")?;
                }
                has_nul(contents)
            }
            State::Unspecified => has_nul(contents),
        })
    }
}
