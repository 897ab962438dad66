//! Keeps what a session does to real folders as a draft, which can be reviewed, applied whole and undone.
//!
//! ```
//! use tellin_drafts::{Scope, Store, View};
//! use tellin_machine::vfs::Disk;
//! use tellin_machine::{Builder, Shell};
//!
//! # let (state, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (store, project) = (Store::at(state.path())?, folder.path());
//! # /*
//! let store = Store::of_user()?;
//! # */
//! let recorder = store.record(Some("greeting"))?.mount("/workspace", Disk::read_only(project)?);
//! let mut shell = recorder.open(Shell::builder(), Builder::build)?;
//! shell.run("echo hello > greeting")?;
//! assert_eq!(store.list()?[0].changes, 1);
//!
//! let (draft, mut diff) = (store.draft("greeting")?, Vec::new());
//! draft.show(&Scope::default(), View::default(), &mut diff)?;
//! assert!(diff.ends_with(b"+hello\n"));
//! draft.apply(&Scope::default())?;
//! assert_eq!(std::fs::read(project.join("greeting"))?, b"hello\n");
//! draft.undo()?;
//! assert!(!project.join("greeting").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod change;
mod contents;
mod disk;
mod draft;
mod error;
mod key;
#[cfg(target_os = "linux")]
mod layer;
mod log;
mod record;
mod repository;
mod review;
mod store;

pub use draft::{Draft, Report, Scope};
pub use error::{Error, Result, printable, shown};
pub use record::{Recorded, Recorder};
pub use review::{HeldBack, Reason, View};
pub use store::{Store, Summary};
#[cfg(target_os = "linux")]
#[doc(hidden)]
pub use {
    record::{Layered, Prepared},
    store::Scratch,
};
