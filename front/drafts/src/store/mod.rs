//! The folder in which a user's drafts are kept.

mod folder;
#[cfg(target_os = "linux")]
mod scratch;
mod upkeep;

pub(crate) use folder::Locked;
#[cfg(target_os = "linux")]
pub use scratch::Scratch;
pub(crate) use upkeep::Opened;

use crate::change;
use crate::disk::{self, path_of};
use crate::draft::Draft;
use crate::error::{At, Error, Result, shown};
use crate::log::{About, Log};
use crate::record::Recorder;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use tellin_machine::vfs::{Time, work_tree};

const LONGEST_NAME: usize = 100;

/// Nothing is made on the disk until a draft needs it.
#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    notices: Rc<RefCell<Vec<String>>>,
}

/// One line of [`Store::list`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    pub name: String,
    /// The real folders that it changes.
    pub folders: Vec<PathBuf>,
    /// How many changes wait to be applied.
    pub changes: usize,
    /// How many applies can be undone.
    pub applies: usize,
    pub edited: SystemTime,
    /// Whether it expires.
    pub is_rehearsal: bool,
    /// Whether a session has it.
    pub is_live: bool,
    created: SystemTime,
    shown: Option<SystemTime>,
    applied: Option<SystemTime>,
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

fn is_valid_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && !name.starts_with(['.', '-'])
        && name.chars().all(is_name_character)
}

fn checked_name(name: &str) -> Result<String> {
    if is_valid_name(name) {
        return Ok(name.into());
    }
    let rule = "letters, digits, '.', '_' and '-', and starts with neither '.' nor '-'";
    Err(Error::Other(format!(
        "{name:?} cannot name a draft: a name has up to {LONGEST_NAME} {rule}"
    )))
}

/// A new name that tells which folder the draft is for.
pub(crate) fn fresh_name(folder: &Path) -> String {
    let own = folder.file_name().unwrap_or_default().to_string_lossy();
    let start: String = own
        .chars()
        .filter(|&character| is_name_character(character))
        .take(30)
        .collect();
    let start = Some(start.trim_start_matches(['.', '-']))
        .filter(|start| !start.is_empty())
        .unwrap_or("draft");
    format!("{start}-{:08x}", fastrand::u32(..))
}

fn moment(time: Time) -> SystemTime {
    UNIX_EPOCH + Duration::new(time.seconds.try_into().unwrap_or(0), time.nanoseconds)
}

impl Store {
    /// `$XDG_STATE_HOME/tellin/drafts`, where that variable defaults to `~/.local/state`.
    pub fn of_user() -> Result<Self> {
        let chosen = std::env::var_os("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        let state = chosen.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let state = state
            .ok_or_else(|| Error::Other("drafts need HOME or XDG_STATE_HOME to be set".into()))?;
        Self::at(&state.join("tellin/drafts"))
    }

    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self {
            folder: disk::without_links(folder).at(|| folder.into())?,
            notices: Rc::default(),
        })
    }

    /// Absolute, and free of links.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the folder now, and so finds out whether drafts can be kept in it.
    pub fn create(&self) -> Result<()> {
        let check = || {
            Ok(rustix::fs::access(
                &self.folder,
                rustix::fs::Access::WRITE_OK,
            )?)
        };
        folder::make_private(&self.folder)
            .and_then(|()| check())
            .at(|| self.folder.clone())
    }

    /// What the user should be told that belongs to no result, such as that a draft had to be passed over.
    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    pub(crate) fn note(&self, notice: String) {
        self.notices.borrow_mut().push(notice);
    }

    /// Prepares a session that keeps its draft here. With a name, it continues that draft if there is one.
    pub fn record(&self, name: Option<&str>) -> Result<Recorder> {
        Ok(Recorder::new(
            self.clone(),
            name.map(checked_name).transpose()?,
        ))
    }

    /// Whether it exists is found out when it is used.
    pub fn draft(&self, name: &str) -> Result<Draft> {
        Ok(Draft::new(self.clone(), checked_name(name)?))
    }

    /// The last edited first.
    pub fn list(&self) -> Result<Vec<Summary>> {
        match std::fs::read_dir(&self.folder) {
            Err(error) if !disk::is_absence(&error) => {
                return Err(error).at(|| self.folder.clone());
            }
            _ => self.sweep(),
        }
        Ok(self.summaries(|_| true))
    }

    fn summaries(&self, is_wanted: impl Fn(&About) -> bool) -> Vec<Summary> {
        let summarise = |name: &str| {
            let opened = self.open_if(name, |log| is_wanted(&log.about))?;
            let opened = opened.filter(|opened| !opened.log.ledger.is_empty());
            opened
                .map(|Opened { folder, log, .. }| Ok(Summary::of(name, &log, folder.is_live()?)))
                .transpose()
        };
        let mut all = Vec::new();
        for name in upkeep::names_in(&self.folder)
            .iter()
            .filter(|name| is_valid_name(name))
        {
            all.extend(summarise(name).unwrap_or_else(|error: Error| {
                self.note(format!("draft {name}: {error}"));
                None
            }));
        }
        all.sort_by_key(|summary| std::cmp::Reverse(summary.edited));
        all
    }

    /// The drafts for `folder`, or if there are none, those for the rest of its repository.
    fn drafts_of(&self, folder: &Path) -> Result<Vec<Summary>> {
        let folder = folder.canonicalize().at(|| folder.into())?;
        let own = self.summaries(|about| {
            path_of(&about.started_in) == folder
                || about.folders().iter().any(|root| folder.starts_with(root))
        });
        let found = match work_tree(&folder) {
            Some(top) if own.is_empty() => self.summaries(|about| {
                about
                    .folders()
                    .iter()
                    .any(|root| work_tree(root) == Some(top))
            }),
            _ => own,
        };
        match found.is_empty() {
            true => Err(Error::Other(format!(
                "there is no draft for {}",
                folder.display()
            ))),
            false => Ok(found),
        }
    }

    /// The draft for `folder` that was edited last.
    pub fn newest(&self, folder: &Path) -> Result<Draft> {
        self.draft(&self.drafts_of(folder)?[0].name)
    }

    /// As [`Store::newest`], unless it is another one that the user has just looked at.
    pub fn newest_to_apply(&self, folder: &Path) -> Result<Draft> {
        let all = self.drafts_of(folder)?;
        let (name, known_since) = (&all[0].name, all[0].shown.unwrap_or(all[0].created));
        match all
            .iter()
            .filter(|other| other.changes > 0 && other.shown > Some(known_since))
            .max_by_key(|other| other.shown)
        {
            Some(Summary { name: other, .. }) => Err(Error::Other(format!(
                "{name} is the newest draft, but {other} was shown last: name one"
            ))),
            None => self.draft(name),
        }
    }

    /// The draft for `folder` that was applied last.
    pub fn last_applied(&self, folder: &Path) -> Result<Draft> {
        let applied = self
            .drafts_of(folder)?
            .into_iter()
            .filter(|summary| summary.applied.is_some());
        let last = applied.max_by_key(|summary| summary.applied);
        self.draft(
            &last
                .ok_or_else(|| {
                    Error::Other(format!("there is no apply to undo in {}", shown(folder)))
                })?
                .name,
        )
    }
}

impl Summary {
    fn of(name: &str, Log { about, ledger, .. }: &Log, is_live: bool) -> Self {
        Self {
            name: name.into(),
            folders: about.folders(),
            changes: change::listed(&ledger.pending).count(),
            applies: ledger.applied.len(),
            edited: moment(ledger.edited),
            is_rehearsal: ledger.is_rehearsal,
            is_live,
            created: moment(about.created),
            shown: ledger.review.as_ref().map(|review| moment(review.at)),
            applied: ledger.applied.last().map(|applied| moment(applied.at)),
        }
    }
}
