//! During a rehearsal, notes whatever may have gone otherwise on the real machine.

use super::exec::BIN;
use super::{Kernel, convert};
use crate::protocol::{Bytes, Departures};
use std::collections::{BTreeMap, BTreeSet};
use tellin_os::Errno;
use tellin_vfs::{Error, Kind, Links, Location, Metadata, join};

const MOST_REMARKS: usize = 20;
const MOST_PATHS: usize = 10_000;
const SCRATCH_FOLDERS: [&[u8]; 2] = [b"/tmp", b"/var/tmp"];

type Files = BTreeMap<Vec<u8>, Metadata>;

#[derive(Default)]
pub struct Rehearsal {
    remarks: BTreeSet<String>,
    missed: BTreeSet<Vec<u8>>,
    listed: BTreeSet<Vec<u8>>,
    /// What was made outside the mounts by way of `..`. That it lies in `/tmp` is then chance.
    strayed: BTreeSet<Vec<u8>>,
    /// The machine's own files as they were at the start.
    own_files: Files,
}

impl Rehearsal {
    fn remark(&mut self, remark: String) {
        if self.remarks.len() < MOST_REMARKS {
            self.remarks.insert(remark);
        }
    }

    fn note_path(&mut self, set: fn(&mut Self) -> &mut BTreeSet<Vec<u8>>, path: Vec<u8>) {
        if set(self).len() < MOST_PATHS {
            set(self).insert(path);
        } else {
            self.remark("it used more paths outside the mounts than can be checked".into());
        }
    }

    /// Whether the script's work at `path` is meant to be thrown away.
    fn is_scratch(&self, path: &[u8]) -> bool {
        let Some(inside) = SCRATCH_FOLDERS
            .iter()
            .find_map(|folder| path.strip_prefix(&join(folder, b"")[..]))
        else {
            return false;
        };
        let first = &path
            [..path.len() - inside.len() + memchr::memchr(b'/', inside).unwrap_or(inside.len())];
        // A folder that was there from the start leads to a mount, and stands for a real one.
        !self.own_files.contains_key(first) && !self.strayed.contains(first)
    }
}

fn shown(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into()
}

impl Kernel {
    pub fn begin_rehearsal(&mut self) {
        self.rehearsal = Some(Rehearsal {
            own_files: self.own_files(),
            ..Rehearsal::default()
        });
    }

    pub fn end_rehearsal(&mut self) -> Departures {
        let Some(rehearsal) = self.rehearsal.take() else {
            return Departures::default();
        };
        let (before, after) = (&rehearsal.own_files, self.own_files());
        let stamp = |found: &Metadata| {
            (
                found.mode,
                (found.kind != Kind::Directory).then_some((found.size, found.changed)),
            )
        };
        let differs = |path: &&Vec<u8>| before.get(*path).map(stamp) != after.get(*path).map(stamp);
        let mut left: BTreeSet<_> = before
            .keys()
            .chain(after.keys())
            .filter(differs)
            .cloned()
            .collect();
        left.retain(|path| !rehearsal.is_scratch(path));
        let programs = self.fs.changes(BIN.as_bytes()).unwrap_or_default();
        left.extend(
            programs
                .iter()
                .map(|change| join(BIN.as_bytes(), &change.path)),
        );
        let paths =
            |set: BTreeSet<Vec<u8>>| set.into_iter().take(MOST_PATHS).map(Bytes::from).collect();
        Departures {
            remarks: rehearsal.remarks.into_iter().collect(),
            missed: paths(rehearsal.missed),
            listed: paths(rehearsal.listed),
            left_outside: paths(left),
        }
    }

    fn own_files(&self) -> Files {
        let (mut found, mut waiting) = (Files::new(), vec![b"/".to_vec()]);
        while let Some(path) = waiting.pop() {
            if let Some(metadata) = self
                .fs
                .metadata(&path, Links::Keep)
                .ok()
                .filter(|found| found.device == 0)
            {
                let entries = (metadata.kind == Kind::Directory)
                    .then(|| self.fs.read_dir(&path).unwrap_or_default());
                waiting.extend(
                    entries
                        .into_iter()
                        .flatten()
                        .map(|entry| join(&path, &entry.name)),
                );
                found.insert(path, metadata);
            }
        }
        found
    }

    pub fn note_departure(&mut self, remark: impl FnOnce() -> String) {
        if let Some(rehearsal) = &mut self.rehearsal {
            rehearsal.remark(remark());
        }
    }

    /// Where `location` leads, if this is a rehearsal and that is not in one of the caller's mounts.
    fn outside(&self, location: Location) -> Option<Vec<u8>> {
        self.rehearsal.as_ref()?;
        let (path, device) = self.fs.furthest(location)?;
        [0, self.devices, self.programs_device]
            .contains(&device)
            .then_some(path)
    }

    /// The engine's word for an error of the filesystem.
    pub(super) fn refusal(&mut self, error: Error) -> Errno {
        let errno = convert::errno(error);
        if matches!(error, Error::ByteQuota | Error::FileQuota) {
            self.note_departure(|| format!("it reached a limit: {errno}"));
        }
        errno
    }

    /// As [`Kernel::refusal`], for a call that only looks at `location`.
    pub(super) fn refusal_at(&mut self, error: Error, location: Location) -> Errno {
        match error {
            Error::Hidden => self.note_departure(|| {
                format!(
                    "it used a hidden file: {}; --show reveals it",
                    shown(location.path)
                )
            }),
            Error::NotFound if let Some(path) = self.outside(location) => self.note_missed(path),
            _ => {}
        }
        self.refusal(error)
    }

    fn note_missed(&mut self, path: Vec<u8>) {
        // A search of PATH passes here on its way to a program that the machine does have.
        let is_on_the_way = path
            .strip_prefix(b"/usr/local/bin/")
            .is_some_and(|name| (self.programs.position)(name).is_some());
        if let Some(rehearsal) = self.rehearsal.as_mut().filter(|_| !is_on_the_way) {
            rehearsal.note_path(|rehearsal| &mut rehearsal.missed, path);
        }
    }

    /// Takes note of a call that would make or change `location`, and failed with `error` if that is given.
    pub(super) fn note_write(&mut self, location: Location, error: Option<Error>) {
        let Some(path) = self.outside(location) else {
            return;
        };
        let parent = &path[..memchr::memrchr(b'/', &path).unwrap_or(0)];
        if error == Some(Error::NotFound) {
            self.note_missed(path.clone());
            if self.fs.metadata(parent, Links::Follow).is_err() {
                self.note_missed(parent.to_vec());
            }
        } else if let Some(rehearsal) = &mut self.rehearsal
            && location
                .path
                .split(|&byte| byte == b'/')
                .any(|name| name == b"..")
        {
            rehearsal.note_path(|rehearsal| &mut rehearsal.strayed, path);
        }
    }

    /// Takes note of a file or folder that was opened to be read.
    pub(super) fn note_read(&mut self, location: Location) {
        let (Some(path), Some(rehearsal)) = (self.outside(location), &mut self.rehearsal) else {
            return;
        };
        match rehearsal.own_files.get(&path).map(|found| found.kind) {
            Some(Kind::Directory) => rehearsal.note_path(|rehearsal| &mut rehearsal.listed, path),
            Some(_) if path.starts_with(b"/etc/") => {
                rehearsal.remark(format!(
                    "it read {}, which is not the real one",
                    shown(&path)
                ));
            }
            _ => {}
        }
    }
}
