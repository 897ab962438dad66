//! What the caller asks of a wall.

use std::ffi::{OsStr, OsString};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
    /// Writes go to `upper` in the folder that is given, or else in one that ends with the wall.
    CopyOnWrite(Option<PathBuf>),
}

#[derive(Clone, Debug)]
pub struct Mount {
    /// Absolute, and free of links.
    pub real: PathBuf,
    pub point: PathBuf,
    pub access: Access,
}

impl Mount {
    /// Where this mount shows a path of the real disk, if it does.
    pub fn place_of(&self, real: &Path) -> Option<PathBuf> {
        let inside = real.strip_prefix(&self.real).ok()?;
        Some(self.point.components().chain(inside.components()).collect())
    }

    /// Whether this folder has `path`, or has a say in where that leads.
    pub fn lies_on_the_way_to(&self, path: &Path) -> bool {
        let mut steps = path.ancestors().filter_map(|step| step.canonicalize().ok());
        steps.any(|step| step.starts_with(&self.real))
    }
}

/// Each is for all that runs inside, together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub memory: Option<u64>,
    pub processes: Option<u64>,
    pub file_bytes: Option<u64>,
    pub files: Option<u64>,
}

impl Limits {
    /// Whether all that is written has to go to one filesystem in memory, which has a size.
    pub fn bounds_files(&self) -> bool {
        self.file_bytes.or(self.files).is_some()
    }
}

#[derive(Debug)]
pub struct Plan {
    pub mounts: Vec<Mount>,
    /// An empty folder for whatever else is written. The caller removes it afterwards.
    pub scratch: PathBuf,
    /// Where programs start.
    pub start: PathBuf,
    /// Added to the few variables that are kept.
    pub env: Vec<(OsString, OsString)>,
    /// Real paths that nothing may show.
    pub secrets: Vec<PathBuf>,
    /// Whether a name, of a folder or not, is that of a credential. No toolchain shows one at its top.
    pub is_credential: fn(&OsStr, bool) -> bool,
    /// Folders that are empty and writable inside, beside `/tmp` and the home.
    pub empty_folders: Vec<PathBuf>,
    /// Real files to be shown at the same paths.
    pub files: Vec<PathBuf>,
    /// Addresses of the inner loopback on which the caller will listen.
    pub ports: Vec<SocketAddr>,
    /// Names in the inner `/dev` at which it will.
    pub sockets: Vec<&'static str>,
    pub limits: Limits,
}
