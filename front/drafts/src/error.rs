//! Why something could not be done to a draft.

use std::path::{Path, PathBuf};
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

const MOST_NAMED: usize = 50;

/// After any of these but [`Error::Unfinished`], an apply or an undo has left the tree as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// These paths are no longer what the draft knew them as.
    Conflict(Vec<PathBuf>),
    /// The session has changed these paths since the draft was last shown.
    Unreviewed(Vec<PathBuf>),
    /// There is no draft of this name. An empty one is not kept.
    Missing(String),
    /// [`Scope::stop`](crate::Scope::stop) said so.
    Stopped,
    Machine(tellin_machine::Error),
    Io {
        path: PathBuf,
        cause: io::Error,
    },
    /// An apply or an undo could be neither finished nor taken back. The next use of the draft goes on with it.
    Unfinished(Box<Error>),
    Other(String),
}

/// The text on one line, with every character that a terminal acts on spelled out.
pub fn printable(text: &str) -> String {
    let escape = |character: char| {
        if character.is_control() {
            character.escape_default().to_string()
        } else {
            character.into()
        }
    };
    text.chars().map(escape).collect()
}

/// A path for a message: [`printable`], and from the current folder if it lies inside.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).unwrap_or(path).to_string_lossy();
    printable(if short.is_empty() { "." } else { &short })
}

fn listed(paths: &[PathBuf]) -> String {
    let mut names: Vec<_> = paths
        .iter()
        .take(MOST_NAMED)
        .map(|path| shown(path))
        .collect();
    names.extend(
        (paths.len() > MOST_NAMED).then(|| format!("and {} more", paths.len() - MOST_NAMED)),
    );
    names.join(", ")
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conflict(paths) => {
                write!(formatter, "changed on disk meanwhile: {}", listed(paths))
            }
            Self::Unreviewed(paths) => {
                write!(
                    formatter,
                    "changed in the draft since it was shown, so show it again: {}",
                    listed(paths)
                )
            }
            Self::Missing(name) => write!(formatter, "there is no draft {name}"),
            Self::Stopped => formatter.write_str("it was stopped before its end"),
            Self::Machine(error) => error.fmt(formatter),
            Self::Io { path, cause } => {
                let cause = cause.to_string();
                write!(
                    formatter,
                    "{}: {}",
                    shown(path),
                    cause.split(" (os error").next().unwrap_or_default()
                )
            }
            Self::Unfinished(cause) => {
                write!(
                    formatter,
                    "{cause}; nothing is lost, and the next `tellin draft` command goes on from here"
                )
            }
            Self::Other(message) => formatter.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

impl From<tellin_machine::Error> for Error {
    fn from(error: tellin_machine::Error) -> Self {
        Self::Machine(error)
    }
}

pub(crate) trait At<T> {
    /// Says which path an error is about.
    fn at(self, path: impl FnOnce() -> PathBuf) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, path: impl FnOnce() -> PathBuf) -> Result<T> {
        // One of ours may have travelled through a reader or a writer.
        self.map_err(|cause| {
            cause.into().downcast().unwrap_or_else(|cause| Error::Io {
                path: path(),
                cause,
            })
        })
    }
}
