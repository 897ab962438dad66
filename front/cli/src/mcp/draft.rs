//! What a client is told about the session's draft, and what it may do with it.

use crate::drafts::wording;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tellin_drafts::{Error, Report, Scope, Store};

pub const APPLY_CHANGES: &str = "Writes all of this session's changes to the real disk, or none if a file has changed \
there meanwhile. Git's hooks and settings, and links that lead out of the project, are left for the user to apply.";

/// The reply's own list is for programs. A model needs less.
const MOST_NAMED: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub name: String,
    pub may_apply: bool,
}

impl Terms {
    pub fn instructions(&self) -> String {
        let Self { name, may_apply } = self;
        let own_means = if *may_apply {
            " The tool apply_changes applies them too."
        } else {
            ""
        };
        format!(
            "Changes to the mounted project do not reach the user's disk: they are kept as the draft {name}. When the \
             work is done, tell the user to review it with `tellin draft show {name}` and to apply it with \
             `tellin draft apply {name}`, in a terminal of their own. `tellin draft undo {name}` takes that back.{own_means}"
        )
    }

    pub fn apply(&self) -> Result<String, String> {
        let scope = Scope {
            unreviewed: true,
            ..Scope::default()
        };
        let report = match Store::of_user().and_then(|store| store.draft(&self.name)?.apply(&scope))
        {
            Err(Error::Missing(_)) => Report::default(),
            applied => applied.map_err(|error| wording::failure("applied", &error))?,
        };
        let text = wording::applied(&report, &self.name).join("\n");
        if wording::status_after(&report) == 0 {
            Ok(text)
        } else {
            Err(text)
        }
    }
}

/// A line that says what a call changed on the copy-on-write mounts, if anything.
pub fn changes_of_call(reply: &Value) -> String {
    let Some(listed) = reply["request_changes"].as_array() else {
        return String::new();
    };
    let describe = |change: &Value| {
        let [state, path] =
            ["state", "path"].map(|field| change[field].as_str().unwrap_or_default());
        format!("{state} {}", path.replace(char::is_control, "?"))
    };
    let mut named: Vec<String> = listed.iter().take(MOST_NAMED).map(describe).collect();
    let more = (listed.len() - named.len()) as u64
        + reply["request_changes_omitted"].as_u64().unwrap_or(0);
    named.extend((more > 0).then(|| format!("and {more} more")));
    format!("[this call: {}]\n", named.join(", "))
}
