//! The mounts of a confined session, kept in step with the disk on one side and with the draft on the other.

use super::folders::{Folder, path_of};
use crate::virtual_host::flags::Flags;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tellin_confine::{Access, Mount, Overlay, Wall};
use tellin_drafts::{Layered, Prepared, Scratch, Store};
use tellin_machine::Limits;
use tellin_machine::vfs::MountMode;
use tellin_native_os::NativeOs;
use tempfile::TempDir;

/// What the draft takes from one request, where no flag says. A sparse file costs a script nothing.
const MOST_NEW_BYTES: u64 = 4 << 30;
/// After so long, the user may have installed a program that was missing.
const SYSTEM_PATIENCE: Duration = Duration::from_secs(1);

/// Where a session writes, outside the wall.
pub struct Storage {
    /// That of the draft.
    pub store: Store,
    pub scratch: Scratch,
    /// Holds both, if the user's own store cannot be written to.
    pub temporary: Option<TempDir>,
}

impl Storage {
    /// A draft that is not `kept` is still what `changes` reads. Only one that is `needed` cannot do without the store.
    pub fn new(is_kept: bool, is_needed: bool) -> Result<Self, String> {
        const PREFIX: &str = "tellin-draft-";
        let in_store = |store: Store| store.scratch().map(|scratch| (store, scratch));
        let ((store, scratch), temporary) = match Store::of_user().and_then(in_store) {
            Ok(found) => (found, None),
            Err(error) if is_needed => {
                return Err(format!(
                    "no draft can be kept: {error}; XDG_STATE_HOME says where drafts go"
                ));
            }
            Err(_) => {
                let folder = TempDir::with_prefix(PREFIX)
                    .or_else(|_| TempDir::with_prefix_in(PREFIX, "/tmp"));
                let folder =
                    folder.map_err(|error| format!("--confine has nowhere to write: {error}"))?;
                (
                    Store::at(folder.path())
                        .and_then(in_store)
                        .map_err(|error| error.to_string())?,
                    Some(folder),
                )
            }
        };
        let store = if is_kept {
            Ok(store)
        } else {
            Store::at(&scratch.path().join("drafts"))
        };
        Ok(Self {
            store: store.map_err(|error| error.to_string())?,
            scratch,
            temporary,
        })
    }
}

/// Before there is a wall.
pub struct Planned {
    folders: Vec<Folder>,
    draft: Option<Prepared>,
}

pub struct Project {
    pub draft: Option<Layered>,
    pub folders: Vec<Folder>,
    wall: Rc<Wall>,
    system_refreshed: Instant,
}

impl Planned {
    /// If the draft `holds_layers`, it keeps what Git ignores. The disk `is_watched` if more than one script will run.
    pub fn new(
        flags: &Flags,
        store: &Store,
        holds_layers: bool,
        is_watched: bool,
    ) -> Result<Self, String> {
        let mut recorder = store
            .record(flags.draft.as_deref())
            .map_err(|error| format!("--draft {error}"))?;
        let own_store = Store::of_user().ok();
        for mount in flags
            .mounts
            .iter()
            .filter(|mount| mount.mode == MountMode::CopyOnWrite)
        {
            recorder = recorder.mount(&mount.point, mount.open(&flags.hidden, own_store.as_ref())?);
        }
        let recorder = recorder.rehearsal(flags.rehearse).umask(flags.umask());
        let draft = flags
            .has_overlay()
            .then(|| recorder.prepare_layers(holds_layers))
            .transpose();
        let open = |mount| Folder::open(mount, flags, own_store.as_ref(), is_watched);
        Ok(Self {
            draft: draft.map_err(|error| error.to_string())?,
            folders: flags.mounts.iter().map(open).collect::<Result<_, _>>()?,
        })
    }

    pub fn mounts(&self) -> Vec<Mount> {
        let mount = |folder: &Folder| Mount {
            real: folder.real().into(),
            point: path_of(&folder.point).into(),
            access: match folder.mode {
                MountMode::ReadOnly => Access::ReadOnly,
                MountMode::ReadWrite => Access::ReadWrite,
                MountMode::CopyOnWrite => Access::CopyOnWrite(
                    self.draft
                        .as_ref()
                        .and_then(|draft| draft.layer_for(&folder.point)),
                ),
            },
        };
        self.folders.iter().map(mount).collect()
    }

    pub fn find_hidden(&mut self) {
        for folder in &mut self.folders {
            folder.look_through(b"");
        }
    }

    /// Call after [`Planned::find_hidden`]. `overlays` are the wall's.
    pub fn begin(
        self,
        wall: &Rc<Wall>,
        overlays: Vec<Overlay>,
        file_bytes: Option<u64>,
    ) -> Result<Project, String> {
        let Self { folders, draft } = self;
        let layered = folders
            .iter()
            .filter(|folder| folder.mode == MountMode::CopyOnWrite);
        let mut overlays: Vec<_> = layered.map(|folder| &folder.point).zip(overlays).collect();
        let overlay = |point: &[u8]| {
            let position = overlays.iter().position(|(known, _)| *known == point);
            let (_, Overlay { folder, merged }) =
                overlays.swap_remove(position.expect("each has an overlay"));
            [folder, merged]
        };
        let limits = Limits {
            file_bytes: file_bytes.unwrap_or(MOST_NEW_BYTES),
            ..Limits::default()
        };
        let refreshed = wall.clone();
        let refresh = move || refreshed.refresh_mounts().map_err(io::Error::other);
        let draft = draft.map(|draft| draft.begin(Rc::new(NativeOs), limits, overlay, refresh));
        let project = Project {
            draft: draft.transpose().map_err(|error| error.to_string())?,
            folders,
            wall: wall.clone(),
            system_refreshed: Instant::now(),
        };
        project.hide().map(|()| project)
    }
}

impl Project {
    /// Call whenever more of the disk may have come to show.
    pub fn hide(&self) -> Result<(), String> {
        let has_own = |point: &[u8], path: &[u8]| {
            self.draft
                .as_ref()
                .is_some_and(|draft| draft.has_own(point, path))
        };
        let hidden = self
            .folders
            .iter()
            .flat_map(|folder| folder.hidden(move |path| has_own(&folder.point, path)));
        match Vec::from_iter(hidden) {
            paths if paths.is_empty() => Ok(()),
            paths => self.wall.hide(paths),
        }
    }

    /// Lets the session see the disk as it is now. An error means that nothing may run; a complaint, that the draft
    /// could not follow.
    pub fn follow_the_disk(&mut self, complaints: &mut Vec<String>) -> Result<(), String> {
        if self.system_refreshed.elapsed() > SYSTEM_PATIENCE {
            self.wall.refresh_system()?;
            self.system_refreshed = Instant::now();
        }
        let (mut has_changed, mut is_stale) = (false, false);
        for folder in &mut self.folders {
            if folder.catch_up() {
                has_changed = true;
                is_stale |= folder.mode != MountMode::ReadWrite;
            }
        }
        match &mut self.draft {
            Some(draft) => {
                has_changed |= draft.is_behind();
                complaints.extend(
                    draft
                        .follow_the_disk(is_stale)
                        .err()
                        .map(|error| format!("the draft is not saved: {error}")),
                );
            }
            None if is_stale => self.wall.refresh_mounts()?,
            None => {}
        }
        if has_changed { self.hide() } else { Ok(()) }
    }
}
