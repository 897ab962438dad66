//! The user's drafts, by name. Whichever host made one, it is shown, applied and undone by this code.

use crate::{ConflictError, Error};
use pyo3::prelude::*;
use std::path::PathBuf;
use tellin_drafts::{self as drafts, Draft, Report, Scope, Store, View};
use tellin_machine::vfs::State;

fn to_python(error: drafts::Error) -> PyErr {
    match error {
        drafts::Error::Conflict(_) | drafts::Error::Unreviewed(_) => {
            ConflictError::new_err(error.to_string())
        }
        _ => Error::new_err(error.to_string()),
    }
}

/// The store keeps no draft that has never had a change, so one that is missing gives the default.
fn with_draft<T: Default + Send>(
    py: Python<'_>,
    name: &str,
    task: impl FnOnce(Draft) -> drafts::Result<T> + Send,
) -> PyResult<T> {
    let outcome = py.detach(
        || match Store::of_user().and_then(|store| task(store.draft(name)?)) {
            Err(drafts::Error::Missing(_)) => Ok(T::default()),
            outcome => outcome,
        },
    );
    outcome.map_err(to_python)
}

#[pyfunction]
pub fn list_drafts(py: Python<'_>) -> PyResult<Vec<String>> {
    let all = py.detach(|| Store::of_user()?.list()).map_err(to_python)?;
    Ok(all.into_iter().map(|draft| draft.name).collect())
}

#[pyfunction]
pub fn draft_changes(py: Python<'_>, name: &str) -> PyResult<Vec<(PathBuf, &'static str)>> {
    let word = |state| match state {
        State::Added => "added",
        State::Modified => "modified",
        State::Deleted => "deleted",
    };
    let changes = with_draft(py, name, |draft| draft.changes())?;
    Ok(changes
        .into_iter()
        .map(|(path, state)| (path, word(state)))
        .collect())
}

#[pyfunction]
pub fn draft_diff(py: Python<'_>, name: &str, paths: Vec<PathBuf>) -> PyResult<Vec<u8>> {
    with_draft(py, name, |draft| {
        let scope = Scope {
            paths,
            ..Scope::default()
        };
        let view = View {
            only_utf8: true,
            ..View::default()
        };
        let mut diff = Vec::new();
        draft.show(&scope, view, &mut diff).map(|_| diff)
    })
}

#[pyfunction]
pub fn apply_draft(
    py: Python<'_>,
    name: &str,
    paths: Vec<PathBuf>,
) -> PyResult<(usize, Vec<(PathBuf, String)>)> {
    let report: Report = with_draft(py, name, |draft| {
        draft.apply(&Scope {
            paths,
            ..Scope::default()
        })
    })?;
    let held_back = report.held_back.into_iter();
    Ok((
        report.changes,
        held_back
            .map(|held| (held.path, held.reason.to_string()))
            .collect(),
    ))
}

#[pyfunction]
pub fn undo_draft(py: Python<'_>, name: &str) -> PyResult<usize> {
    let undone = py.detach(|| Store::of_user()?.draft(name)?.undo());
    undone.map(|report| report.changes).map_err(to_python)
}

#[pyfunction]
pub fn discard_draft(py: Python<'_>, name: &str) -> PyResult<()> {
    with_draft(py, name, Draft::discard)
}
