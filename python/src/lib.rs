//! `tellin._native`: a sandbox on a thread of its own, and the store of drafts. `tellin/_native.pyi` describes it.

mod commands;
mod doorbell;
mod drafts;
mod mailbox;
mod sandbox;
mod service;
mod threads;

use pyo3::exceptions::PyException;
use pyo3::{create_exception, pymodule};

create_exception!(
    tellin,
    Error,
    PyException,
    "tellin could not do what it was asked."
);
create_exception!(
    tellin,
    ConflictError,
    Error,
    "A draft does not fit the disk, or has not been reviewed."
);
create_exception!(
    tellin._native,
    FileFailure,
    Error,
    "Its message is the system's for some errno."
);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        ConflictError, Error, FileFailure,
        commands::CommandEvents,
        drafts::{apply_draft, discard_draft, draft_changes, draft_diff, list_drafts, undo_draft},
        mailbox::Mailbox,
        sandbox::Sandbox,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
