//! `tellin draft`.

use super::{Stopper, wording};
use crate::{caller, signals};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use tellin_drafts::{Draft, Error, Scope, Store, Summary, View, shown};
use tellin_session::Stream;

const HELP: &str = include_str!("help.txt");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    List,
    Show,
    Apply,
    Undo,
    Drop,
}

const ACTIONS: [(&str, Action); 5] = [
    ("list", Action::List),
    ("show", Action::Show),
    ("apply", Action::Apply),
    ("undo", Action::Undo),
    ("drop", Action::Drop),
];

struct Command {
    action: Action,
    name: Option<String>,
    json: bool,
    stat: bool,
    paths: Vec<PathBuf>,
}

/// A script that happens to be called `draft` still runs, unless what follows is one of the actions.
pub fn is_command(args: &[Vec<u8>]) -> bool {
    let is_action = |word: &Vec<u8>| ACTIONS.iter().any(|(name, _)| name.as_bytes() == word);
    args.get(1).is_some_and(|first| first == b"draft")
        && (args.get(2).is_some_and(is_action) || !Path::new("draft").is_file())
}

fn parse(args: &[Vec<u8>]) -> Result<Command, String> {
    let mut parts = args.splitn(2, |arg| arg == b"--");
    let (mut words, paths) = (
        parts
            .next()
            .unwrap_or_default()
            .iter()
            .map(|word| String::from_utf8_lossy(word)),
        parts.next(),
    );
    let word = words.next().unwrap_or_default();
    let action = ACTIONS
        .iter()
        .find(|(name, _)| *name == word)
        .map(|&(_, action)| action);
    let action = action
        .ok_or("draft needs one of list, show, apply, undo and drop; see `tellin draft --help`")?;
    let mut command = Command {
        action,
        name: None,
        json: false,
        stat: false,
        paths: Vec::new(),
    };
    for arg in words {
        match (&*arg, action) {
            ("--json", Action::List) => command.json = true,
            ("--stat", Action::Show) => command.stat = true,
            (flag, _) if flag.starts_with('-') => {
                return Err(format!("draft {word} has no option {flag}"));
            }
            (_, Action::List) => return Err("draft list takes no name".into()),
            _ if command.name.is_some() => {
                return Err(format!(
                    "draft {word} takes one name, and paths only after --"
                ));
            }
            _ => command.name = Some(arg.into()),
        }
    }
    match (paths, action) {
        (None, Action::Drop) if command.name.is_none() => {
            return Err("draft drop needs the draft's name".into());
        }
        (None, _) => {}
        // A list of paths that came out empty must not mean all of them.
        (Some(paths), Action::Show | Action::Apply)
            if paths.is_empty() || paths.iter().any(Vec::is_empty) =>
        {
            return Err("-- needs paths after it, and none can be empty".into());
        }
        (Some(paths), Action::Show | Action::Apply) => command
            .paths
            .extend(paths.iter().map(|path| OsStr::from_bytes(path).into())),
        (Some(_), _) => return Err(format!("draft {word} takes no paths")),
    }
    Ok(command)
}

/// `args` are those after `draft`.
#[inline(never)]
pub fn run(own_name: &'static str, args: &[Vec<u8>]) -> Result<i32, String> {
    if args
        .iter()
        .take_while(|arg| *arg != b"--")
        .any(|arg| arg == b"--help" || arg == b"-h")
    {
        return Ok(caller::delivered(
            own_name,
            0,
            caller::print(Stream::Stdout, HELP.as_bytes()),
        ));
    }
    let (command, store) = (
        parse(args)?,
        Store::of_user().map_err(|error| error.to_string())?,
    );
    signals::catch_signals();
    let stopper = Stopper::default();
    let (status, messages) = command.perform(&store, &stopper).unwrap_or_else(|error| {
        let message = match command.action {
            Action::Apply => wording::failure("applied", &error),
            Action::Undo => wording::failure("undone", &error),
            _ => error.to_string(),
        };
        (
            stopper.status_for(&error),
            Vec::from_iter((!super::is_broken_pipe(&error)).then_some(message)),
        )
    });
    store
        .take_notices()
        .iter()
        .chain(&messages)
        .for_each(|message| caller::complain(own_name, message));
    Ok(status)
}

impl Command {
    fn draft(&self, store: &Store) -> Result<Draft, Error> {
        let here = Path::new(".");
        match (&self.name, self.action) {
            (Some(name), _) => store.draft(name),
            (None, Action::Apply) => store.newest_to_apply(here),
            (None, Action::Undo) => store.last_applied(here),
            (None, _) => store.newest(here),
        }
    }

    /// Returns the status, and the lines for standard error.
    fn perform(&self, store: &Store, stopper: &Stopper) -> Result<(i32, Vec<String>), Error> {
        let scope = Scope {
            paths: self.paths.clone(),
            stop: stopper.question(),
            unreviewed: false,
        };
        match self.action {
            Action::List => {
                let text = if self.json {
                    as_json(&store.list()?)
                } else {
                    as_table(&store.list()?)
                };
                let written = std::io::Write::write_all(&mut caller::Stdout, text.as_bytes());
                written
                    .map(|()| (0, Vec::new()))
                    .map_err(|cause| Error::Io {
                        path: "the list".into(),
                        cause,
                    })
            }
            Action::Show => {
                let draft = self.draft(store)?;
                let report = draft.show(
                    &scope,
                    View {
                        stat: self.stat,
                        ..super::view_for_stdout()
                    },
                    &mut caller::Stdout,
                )?;
                let mut messages = wording::held_back(&report, draft.name());
                messages.extend(
                    (!report.conflicts.is_empty())
                        .then(|| Error::Conflict(report.conflicts).to_string()),
                );
                Ok((0, messages))
            }
            Action::Apply => {
                let draft = self.draft(store)?;
                let report = draft.apply(&scope)?;
                Ok((
                    wording::status_after(&report),
                    wording::applied(&report, draft.name()),
                ))
            }
            Action::Undo => {
                let draft = self.draft(store)?;
                let changes = wording::changes(draft.undo()?.changes);
                Ok((
                    0,
                    vec![format!(
                        "undid {changes}, which draft {} has again",
                        draft.name()
                    )],
                ))
            }
            Action::Drop => self.draft(store)?.discard().map(|()| (0, Vec::new())),
        }
    }
}

fn as_json(all: &[Summary]) -> String {
    let describe = |draft: &Summary| {
        serde_json::json!({
            "name": draft.name,
            "folders": Vec::from_iter(draft.folders.iter().map(|folder| folder.to_string_lossy())),
            "changes": draft.changes,
            "applies": draft.applies,
            "edited": draft.edited.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            "rehearsal": draft.is_rehearsal,
            "live": draft.is_live,
        })
    };
    format!(
        "{}\n",
        serde_json::Value::from_iter(all.iter().map(describe))
    )
}

fn age(draft: &Summary) -> String {
    match draft.edited.elapsed().unwrap_or_default().as_secs() / 60 {
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

fn as_table(all: &[Summary]) -> String {
    let row = |draft: &Summary| {
        let marks = [
            (draft.is_live, "live"),
            (draft.is_rehearsal, "rehearsal"),
            (draft.applies > 0, "applied"),
        ];
        let marks: Vec<_> = marks
            .into_iter()
            .filter_map(|(applies, mark)| applies.then_some(mark))
            .collect();
        let folders: Vec<_> = draft.folders.iter().map(|folder| shown(folder)).collect();
        [
            draft.name.clone(),
            draft.changes.to_string(),
            age(draft),
            marks.join(", "),
            folders.join(", "),
        ]
    };
    let heading = (!all.is_empty())
        .then(|| ["name", "changes", "edited", "state", "folders"].map(String::from));
    let rows: Vec<[String; 5]> = heading.into_iter().chain(all.iter().map(row)).collect();
    let [first, second, third, fourth] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |[name, changes, age, marks, folders]: &[String; 5]| {
        format!("{name:first$}  {changes:>second$}  {age:third$}  {marks:fourth$}  {folders}\n")
    };
    rows.iter().map(line).collect()
}
