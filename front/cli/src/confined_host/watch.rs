//! Learns which paths of the mounted folders have changed on the disk.

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tellin_machine::vfs::join;

pub struct Watch {
    top: PathBuf,
    /// `None` once the system has run out of watches.
    events: Option<OwnedFd>,
    folders: HashMap<i32, Vec<u8>>,
}

pub enum News {
    /// From the top.
    Paths(BTreeSet<Vec<u8>>),
    /// Anything may have changed.
    Unknown,
}

impl Watch {
    pub fn new(top: &Path) -> Self {
        Self {
            top: top.into(),
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            folders: HashMap::new(),
        }
    }

    pub fn add(&mut self, folder: &[u8]) {
        let Some(events) = &self.events else { return };
        let changes = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB;
        let path = self.top.join(OsStr::from_bytes(folder));
        match inotify::add_watch(
            events,
            path,
            changes | WatchFlags::DONT_FOLLOW | WatchFlags::ONLYDIR,
        ) {
            Ok(number) => _ = self.folders.insert(number, folder.into()),
            // To keep the others would starve the user's editor of them.
            Err(rustix::io::Errno::NOSPC | rustix::io::Errno::NOMEM) => self.events = None,
            Err(_) => {}
        }
    }

    pub fn take_news(&mut self) -> News {
        let Some(events) = &self.events else {
            return News::Unknown;
        };
        let (mut buffer, mut paths, mut has_gaps) =
            ([MaybeUninit::uninit(); 4096], BTreeSet::new(), false);
        let mut reader = inotify::Reader::new(events, &mut buffer);
        // A writer that never pauses must not hold up the request.
        for _ in 0..100_000 {
            let Ok(event) = reader.next() else {
                return if has_gaps {
                    News::Unknown
                } else {
                    News::Paths(paths)
                };
            };
            has_gaps |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            } else if let Some((folder, name)) =
                self.folders.get(&event.wd()).zip(event.file_name())
            {
                paths.insert(join(folder, name.to_bytes()));
            }
        }
        News::Unknown
    }
}
