//! Commits: how they are named, walked and shown.

pub mod dates;
pub mod format;
pub mod identity;
pub mod revisions;
pub mod tracking;
pub mod walk;
