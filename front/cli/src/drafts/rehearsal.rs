//! What follows a rehearsed script: its diff, how it departed from the real machine, and perhaps its apply.

use super::{Stopper, wording};
use crate::settings::Settings;
use std::io::{self, Write};
use std::time::Instant;
use tellin_drafts::{Draft, Error, Report, Scope, Store, View};
use tellin_session::GRACE;
use tempfile::TempDir;

pub struct Rehearsal {
    pub store: Store,
    pub draft: Draft,
    pub departures: Vec<String>,
    pub applies: bool,
    /// The limit that the script had, and that its diff keeps to.
    pub memory: u64,
    /// Holds the store, if that is a temporary one.
    pub scratch: Option<TempDir>,
}

pub struct Conclusion {
    pub status: i32,
    pub messages: Vec<String>,
    /// Its name, if it is kept.
    pub draft: Option<String>,
}

/// Fails rather than take more than so many bytes.
struct Bounded<'a>(&'a mut dyn Write, u64);

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let too_large = || io::Error::other("it is too large for a JSON reply under --max-memory");
        self.1 = self
            .1
            .checked_sub(bytes.len() as u64)
            .ok_or_else(too_large)?;
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Rehearsal {
    pub fn conclude(
        self,
        settings: &Settings,
        run: &tellin_session::Report,
        diff: &mut dyn Write,
    ) -> Conclusion {
        // Only a limit that was asked for counts here, since the diff may be going to a pager.
        let left = settings
            .line
            .time_limit
            .filter(|limit| !limit.is_zero())
            .map(|limit| limit.saturating_sub(run.duration));
        let left = left.map(|left| if run.timed_out { GRACE } else { left });
        let stopper = Stopper {
            deadline: left.and_then(|left| Instant::now().checked_add(left)),
            ..Stopper::default()
        };
        let scope = Scope {
            stop: stopper.question(),
            ..Scope::default()
        };
        let shown = self.show(&scope, settings.line.json, diff);
        let is_kept = !matches!(shown, Err(Error::Missing(_))) && self.scratch.is_none();
        let (name, mut status) = (self.draft.name(), run.ending.status);
        let mut messages: Vec<_> = self
            .departures
            .iter()
            .map(|what| format!("unlike a real run: {what}"))
            .collect();
        let refusal = match shown {
            Err(error) if !matches!(error, Error::Missing(_)) => {
                status = stopper.status_for(&error);
                Some(match error {
                    Error::Stopped => format!("the diff is not whole: {}", stop_reason(&stopper)),
                    error => error.to_string(),
                })
            }
            shown if !self.applies => {
                messages.extend(wording::held_back(&shown.unwrap_or_default(), name));
                None
            }
            _ if status != 0 => Some(format!("the script failed with status {status}")),
            _ if !self.departures.is_empty() => {
                Some("the rehearsal was not like a real run".into())
            }
            _ => self.apply(&scope, &stopper, &mut status, &mut messages),
        };
        if let Some(why) = refusal {
            status = status.max(1);
            messages.push(if self.applies {
                format!("nothing was applied: {why}")
            } else {
                why
            });
            messages.extend(
                is_kept.then(|| format!("the draft is kept: `tellin draft show {name}` shows it")),
            );
        }
        messages.extend(self.store.take_notices());
        Conclusion {
            status,
            messages,
            draft: is_kept.then(|| name.into()),
        }
    }

    fn show(&self, scope: &Scope, is_json: bool, diff: &mut dyn Write) -> Result<Report, Error> {
        // Both sides of a file are held, with an index of their lines. A JSON reply is held whole, and then again.
        let memory = self.memory / 4;
        if is_json {
            self.draft.show(
                scope,
                View {
                    only_utf8: true,
                    memory,
                    ..View::default()
                },
                &mut Bounded(diff, memory),
            )
        } else {
            self.draft.show(
                scope,
                View {
                    memory,
                    ..super::view_for_stdout()
                },
                diff,
            )
        }
    }

    /// Returns why nothing was applied, if that is so.
    fn apply(
        &self,
        scope: &Scope,
        stopper: &Stopper,
        status: &mut i32,
        messages: &mut Vec<String>,
    ) -> Option<String> {
        let report = match self.draft.apply(scope) {
            Ok(report) => report,
            Err(Error::Missing(_)) => Report::default(),
            Err(error) => {
                *status = stopper.status_for(&error);
                messages.extend(matches!(error, Error::Unfinished(_)).then(|| error.to_string()));
                return match error {
                    Error::Unfinished(_) => None,
                    Error::Stopped => Some(stop_reason(stopper).into()),
                    error => Some(error.to_string()),
                };
            }
        };
        *status = wording::status_after(&report);
        messages.extend(wording::applied(&report, self.draft.name()));
        None
    }
}

fn stop_reason(stopper: &Stopper) -> &'static str {
    if stopper.signal.get().is_some() {
        "it was interrupted"
    } else {
        "it timed out (-t sets the limit)"
    }
}
