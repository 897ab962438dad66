//! Keeps a session's draft up to date.

mod capture;
mod claim;
#[cfg(target_os = "linux")]
mod layered;
mod recording;
mod replay;
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
mod rounds;
mod runner;
mod watched;

#[cfg(target_os = "linux")]
pub use layered::{Layered, Prepared};
pub use runner::Recorded;

use crate::disk::path_of;
use crate::error::{Error, Result};
use crate::log::{About, Root};
use crate::store::{self, Store};
use claim::Claim;
use recording::Recording;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::SystemTime;
use tellin_machine::vfs::{Disk, MountMode};
use tellin_machine::{Builder, Limits, Runner, Shell, VirtualHost};
use watched::Watched;

/// Made by [`Store::record`].
#[must_use]
pub struct Recorder {
    store: Store,
    name: Option<String>,
    mounts: Vec<(Vec<u8>, Disk)>,
    is_rehearsal: bool,
    umask: u32,
}

impl Recorder {
    pub(crate) fn new(store: Store, name: Option<String>) -> Self {
        Self {
            store,
            name,
            mounts: Vec::new(),
            is_rehearsal: false,
            umask: 0o022,
        }
    }

    /// Mounts `disk` copy-on-write at the absolute path `point`, and keeps its changes in the draft.
    pub fn mount(mut self, point: impl AsRef<[u8]>, disk: Disk) -> Self {
        self.mounts
            .push((point.as_ref().into(), disk.leaving_out(self.store.folder())));
        self
    }

    /// Lets the draft expire, unless it has been given a name.
    pub fn rehearsal(self, is_rehearsal: bool) -> Self {
        Self {
            is_rehearsal,
            ..self
        }
    }

    /// The creation mask of the session. A diff remarks on the modes that differ from what it gives.
    pub fn umask(self, umask: u32) -> Self {
        Self { umask, ..self }
    }

    /// Builds the shell with `build`, such as [`Builder::build`]. It starts with the draft's changes in place.
    pub fn open<R: Runner>(
        self,
        builder: Builder,
        build: impl FnOnce(Builder) -> tellin_machine::Result<Shell<R>>,
    ) -> Result<Shell<Recorded<R>>> {
        let (builder, waiting) = self.prepare(builder)?;
        let shell = build(builder)?;
        let limits = shell.limits();
        shell.wrap_runner(|runner| waiting.record(runner, limits))
    }

    /// The same for a front end that has a driver of its own.
    #[doc(hidden)]
    pub fn open_host<R: Runner>(
        self,
        builder: Builder,
        build: impl FnOnce(Builder) -> tellin_machine::Result<VirtualHost<R>>,
    ) -> Result<VirtualHost<Recorded<R>>> {
        let (builder, waiting) = self.prepare(builder)?;
        let host = build(builder)?;
        let limits = host.limits();
        host.wrap(|runner| waiting.record(runner, limits))
    }

    /// Adds the mounts to `builder`.
    fn prepare(self, mut builder: Builder) -> Result<(Builder, Waiting)> {
        let (claim, mounts) = self.claim(false)?;
        for mount in &mounts {
            builder = builder.mount(mount.point(), mount.clone(), MountMode::CopyOnWrite);
        }
        let waiting = Waiting {
            claim,
            mounts,
            is_restored: builder.restores(),
        };
        Ok((builder, waiting))
    }

    fn claim(mut self, is_bypassed: bool) -> Result<(Claim, Vec<Watched>)> {
        // A draft numbers its folders, whatever the order in which they are given.
        self.mounts
            .sort_by(|(_, first), (_, second)| first.directory().cmp(second.directory()));
        let root = |(point, disk): &(Vec<u8>, Disk)| Root {
            folder: disk.directory().as_os_str().as_bytes().into(),
            point: point.clone(),
        };
        let about = About {
            roots: self.mounts.iter().map(root).collect(),
            started_in: std::env::current_dir()
                .unwrap_or_default()
                .into_os_string()
                .into_vec(),
            created: SystemTime::now().into(),
            umask: self.umask,
        };
        let first = about
            .roots
            .first()
            .ok_or_else(|| Error::Other("a draft needs a copy-on-write mount".into()))?;
        self.store.settle_abandoned(&about.folders());
        let claim = match self.name {
            Some(name) => Claim::by_name(self.store, name, about)?,
            None => Claim::fresh(
                self.store,
                store::fresh_name(path_of(&first.folder)),
                about,
                self.is_rehearsal,
            ),
        };
        let watch = |(point, disk)| Watched::new(point, disk, is_bypassed);
        Ok((claim, self.mounts.into_iter().map(watch).collect()))
    }
}

/// A draft that waits for its machine.
struct Waiting {
    claim: Claim,
    mounts: Vec<Watched>,
    is_restored: bool,
}

impl Waiting {
    fn record<R: Runner>(self, mut runner: R, limits: Limits) -> Result<Recorded<R>> {
        let mut recording = Recording::new(self.claim, self.mounts, limits);
        recording.begin(&mut runner, self.is_restored)?;
        Ok(Recorded::new(runner, Some(recording)))
    }
}
