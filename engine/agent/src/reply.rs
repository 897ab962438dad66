//! The result of a run, as one JSON object.

use crate::output::Captured;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::time::Duration;

/// The status of a run that passed its time limit.
pub const TIMED_OUT: i32 = 124;

/// The bytes of one value in `env`, and of all its names and values.
const LONGEST_VALUE: usize = 8 << 10;
const LARGEST_ENV: usize = 64 << 10;
/// The entry that counts the variables for which there was no room. No variable can have this name.
const OMITTED: &str = "[omitted]";

/// How a run left its shell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ending {
    pub status: i32,
    /// The shell has ended, so no request can follow.
    pub exited: bool,
    pub cwd: String,
    /// Exported variables that changed. `None` is one that was removed.
    pub env: BTreeMap<String, Option<String>>,
    #[serde(skip)]
    pub extra: Extra,
}

/// Fields that a host adds to the reply. They are encoded at once, which for a long list is much quicker than a tree.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Extra(BTreeMap<String, Box<RawValue>>);

impl Extra {
    pub fn set(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(
            name.into(),
            serde_json::value::to_raw_value(&value).expect("every key is a string"),
        );
    }
}

/// The fields are in the order in which they are printed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reply {
    /// A job that still runs has none.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub duration_ms: u64,
    pub cwd: String,
    pub env: BTreeMap<String, Option<String>>,
    pub truncated: bool,
    pub stdout_log: Option<String>,
    pub stderr_log: Option<String>,
    #[serde(flatten)]
    pub session: Option<SessionFields>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What the reply to a session's request adds.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SessionFields {
    /// Exactly as the request spelled it.
    pub id: Option<Box<RawValue>>,
    pub timed_out: bool,
    pub exited: bool,
}

impl Reply {
    pub fn new(ending: Ending, stdout: Captured, stderr: Captured, duration: Duration) -> Self {
        Self {
            status: Some(ending.status),
            stdout: text(stdout.text),
            stderr: text(stderr.text),
            duration_ms: duration.as_millis() as u64,
            cwd: ending.cwd,
            env: within_budget(ending.env),
            truncated: stdout.truncated || stderr.truncated,
            stdout_log: stdout.log.map(text),
            stderr_log: stderr.log.map(text),
            session: None,
            extra: ending.extra,
        }
    }

    /// One line, with its newline.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string") + "\n"
    }
}

fn within_budget(changes: BTreeMap<String, Option<String>>) -> BTreeMap<String, Option<String>> {
    let (mut kept, mut room, mut omitted) = (BTreeMap::new(), LARGEST_ENV, 0);
    for (name, mut value) in changes {
        if let Some(value) = value.as_mut().filter(|value| value.len() > LONGEST_VALUE) {
            let rest = value.split_off(value.floor_char_boundary(LONGEST_VALUE));
            value.push_str(&format!("[{} more characters]", rest.chars().count()));
        }
        match room.checked_sub(name.len() + value.as_ref().map_or(0, String::len)) {
            Some(left) => {
                room = left;
                kept.insert(name, value);
            }
            None => omitted += 1,
        }
    }
    kept.extend((omitted > 0).then(|| (OMITTED.into(), Some(format!("{omitted} more variables")))));
    kept
}

/// Bytes that are not UTF-8 become U+FFFD.
pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}
