//! The log of the values that a reference has had.

use super::lock::{Lock, create_folders_of, write_file};
use super::refs::{BRANCHES, REMOTES};
use crate::history::identity::{Role, person};
use crate::prelude::*;
use crate::repository::read_optional;

pub struct LogEntry {
    pub id: Id,
    /// Who and when.
    pub signature: Vec<u8>,
    pub reason: Vec<u8>,
}

impl LogEntry {
    fn parse(line: &[u8]) -> Option<Self> {
        let (id, rest) = (Id::from_hex(line.get(41..81)?)?, line.get(82..)?);
        let (signature, reason) = rest.split_once_str("\t").unwrap_or((rest, b""));
        Some(Self {
            id,
            signature: signature.into(),
            reason: reason.into(),
        })
    }

    fn line(&self, previous: Id) -> Vec<u8> {
        let tab = if self.reason.is_empty() { "" } else { "\t" };
        joined!(
            format!("{previous} {} ", self.id),
            self.signature,
            tab,
            self.reason,
            "\n"
        )
    }

    /// What a checkout left, and what it went to.
    pub fn checkout(&self) -> Option<(String, String)> {
        let (from, to) = self
            .reason
            .strip_prefix(b"checkout: moving from ")?
            .split_once_str(" to ")?;
        Some((show(from), show(to)))
    }
}

impl Repository {
    fn log_path(&self, name: &str) -> Vec<u8> {
        joined!(self.folder_of_ref(name), "logs/", name)
    }

    /// The newest first.
    pub async fn reflog(&self, name: &str) -> Outcome<Vec<LogEntry>> {
        let text = read_optional(&*self.os, &self.log_path(name))
            .await?
            .unwrap_or_default();
        Ok(text.rsplit_str("\n").filter_map(LogEntry::parse).collect())
    }

    pub async fn append_to_log(
        &self,
        name: &str,
        old: Option<Id>,
        new: Id,
        reason: &[u8],
    ) -> Outcome {
        let path = self.log_path(name);
        let is_usual = name == "HEAD" || name.starts_with(BRANCHES) || name.starts_with(REMOTES);
        let is_wanted =
            name == "refs/stash" || (is_usual && self.config.flag("core.logallrefupdates", true));
        if !is_wanted && self.os.stat(&path).is_err() {
            return Ok(());
        }
        let signature = self
            .user_or(Role::Committer, ["unknown", "unknown"])
            .await?;
        let signature = joined!(person(&signature), format!(" {}", signature.time));
        let reason = bstr::join(
            " ",
            reason.fields_with(|letter| letter.is_ascii_whitespace()),
        );
        let line = LogEntry {
            id: new,
            signature,
            reason,
        }
        .line(old.unwrap_or_default());
        create_folders_of(&*self.os, &path)?;
        write_file(&*self.os, &path, OpenOptions::APPEND, &line).await
    }

    /// `entries` has the newest first.
    pub async fn replace_log(&self, name: &str, entries: &[LogEntry]) -> Outcome {
        let (mut text, mut previous) = (Vec::new(), Id::NONE);
        for entry in entries.iter().rev() {
            put!(text, entry.line(previous));
            previous = entry.id;
        }
        Lock::take(&self.os, self.log_path(name))
            .await?
            .commit(&text)
            .await
    }
}
