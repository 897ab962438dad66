//! The runner's side of mounts. The guest is not trusted, so each mount's mode is enforced again here.

use serde_bytes::Bytes;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_machine::vfs::{
    Backend, BackendFile, Edit, Error, Intent, LARGEST_SURVEY, LONGEST_RUN, MountMode, Result,
    is_plain_query,
};
use tellin_machine::wire::{
    FetchedFile, LARGEST_TRANSFER, MountAnswer, MountCall, OpenFileOperation, PathOperation,
};

pub struct Mount {
    pub point: Vec<u8>,
    pub backend: Rc<dyn Backend>,
    pub mode: MountMode,
}

#[derive(Default)]
pub struct Mounts {
    pub table: Vec<Mount>,
    files: BTreeMap<u32, OpenFile>,
    last_file: u32,
    buffer: Vec<u8>,
}

struct OpenFile {
    file: Box<dyn BackendFile>,
    writable: bool,
    /// Only on a read-write mount may a script get in the way of others.
    lockable: bool,
}

fn check_path(path: &[u8]) -> Result<()> {
    let is_plain = |name: &[u8]| !matches!(name, b"" | b"." | b"..");
    if path.is_empty() || path.split(|&byte| byte == b'/').all(is_plain) {
        Ok(())
    } else {
        Err(Error::PermissionDenied)
    }
}

/// Those of a run, each of which must be an entry of its folder.
fn checked_names<'a>(names: &[&'a Bytes]) -> Result<Vec<&'a [u8]>> {
    let checked = |&name: &&'a Bytes| match &name[..] {
        b"" | b"." | b".." => Err(Error::PermissionDenied),
        name if name.contains(&b'/') => Err(Error::PermissionDenied),
        name => Ok(name),
    };
    names.iter().take(LONGEST_RUN).map(checked).collect()
}

impl Mounts {
    pub fn close_files(&mut self) {
        self.files.clear();
    }

    pub fn answer(&mut self, encoded: &[u8]) -> MountAnswer<'_> {
        let answer = match postcard::from_bytes(encoded) {
            Ok(MountCall::Path {
                mount,
                path,
                operation,
            }) => self.on_path(mount, path, operation),
            Ok(MountCall::File { file, operation }) => self.on_file(file, operation),
            Err(_) => Err(Error::Invalid),
        };
        answer.unwrap_or_else(MountAnswer::Failed)
    }

    fn on_path(
        &mut self,
        mount: u32,
        path: &[u8],
        operation: PathOperation,
    ) -> Result<MountAnswer<'_>> {
        let Mount { backend, mode, .. } = self.table.get(mount as usize).ok_or(Error::Invalid)?;
        check_path(path)?;
        let writes = matches!(operation, PathOperation::Edit(_))
            || matches!(operation, PathOperation::Open(intent) if intent != Intent::Read);
        if writes && *mode != MountMode::ReadWrite {
            return Err(Error::ReadOnly);
        }
        match operation {
            PathOperation::Metadata => backend.metadata(path).map(MountAnswer::Metadata),
            PathOperation::ReadDir => backend.read_dir(path).map(MountAnswer::Entries),
            PathOperation::Survey(queries) => {
                let queries =
                    Vec::from_iter(queries.iter().take(LARGEST_SURVEY).map(|query| &query[..]));
                if !queries.iter().all(|query| is_plain_query(query)) {
                    return Err(Error::PermissionDenied);
                }
                let sights = backend.survey(&queries)?.into_iter();
                Ok(MountAnswer::Sights(sights.map(Into::into).collect()))
            }
            PathOperation::ReadLink => {
                self.buffer = backend.read_link(path)?;
                Ok(MountAnswer::Bytes(Bytes::new(&self.buffer)))
            }
            PathOperation::Open(intent) => {
                let file = backend.open(path, intent)?;
                Ok(MountAnswer::Number(self.keep(file, writes, *mode)))
            }
            PathOperation::Fetch => {
                let fetched = backend.fetch(path).ok_or(Error::Unsupported)?;
                let file = self.keep(fetched.file, false, *mode);
                let is_whole = fetched.contents.is_some();
                self.buffer = fetched.contents.unwrap_or_default();
                Ok(MountAnswer::Fetched {
                    file,
                    metadata: fetched.metadata,
                    contents: is_whole.then(|| Bytes::new(&self.buffer)),
                })
            }
            PathOperation::MetadataRun(names) => {
                let run = backend.metadata_run(path, &checked_names(&names)?);
                Ok(MountAnswer::MetadataRun(
                    run.ok_or(Error::Unsupported)?.collect(),
                ))
            }
            PathOperation::FetchRun(names) => {
                let (run, mode) = (backend.fetch_run(path, &checked_names(&names)?), *mode);
                let files = run.ok_or(Error::Unsupported)?.map(|fetched| FetchedFile {
                    file: self.keep(fetched.file, false, mode),
                    metadata: fetched.metadata,
                    contents: fetched.contents,
                });
                Ok(MountAnswer::FetchedRun(files.collect()))
            }
            PathOperation::CloseRun(files) => {
                for file in files {
                    self.files.remove(&file);
                }
                Ok(MountAnswer::Done)
            }
            PathOperation::PermitChange => backend.permit_change(path).map(|()| MountAnswer::Done),
            PathOperation::Edit(edit) => {
                if let Edit::MakeHardLink { existing: other } | Edit::Rename { to: other } = edit {
                    check_path(other)?;
                }
                backend.edit(path, edit).map(|()| MountAnswer::Done)
            }
        }
    }

    fn keep(&mut self, file: Box<dyn BackendFile>, writable: bool, mode: MountMode) -> u32 {
        let open = OpenFile {
            file,
            writable,
            lockable: mode == MountMode::ReadWrite,
        };
        self.last_file = self.last_file.wrapping_add(1);
        self.files.insert(self.last_file, open);
        self.last_file
    }

    fn on_file(&mut self, id: u32, operation: OpenFileOperation) -> Result<MountAnswer<'_>> {
        let OpenFile {
            file,
            writable,
            lockable,
        } = self.files.get(&id).ok_or(Error::Invalid)?;
        match operation {
            OpenFileOperation::Metadata => file.metadata().map(MountAnswer::Metadata),
            OpenFileOperation::Read { offset, len } => {
                let len = LARGEST_TRANSFER.min(len as usize);
                self.buffer.resize(len.max(self.buffer.len()), 0);
                let count = file.read_at(offset, &mut self.buffer[..len])?;
                Ok(MountAnswer::Bytes(Bytes::new(&self.buffer[..count])))
            }
            OpenFileOperation::Write { .. }
            | OpenFileOperation::Append(_)
            | OpenFileOperation::SetLen(_)
                if !writable =>
            {
                Err(Error::ReadOnly)
            }
            OpenFileOperation::Lock(_) if !lockable => Err(Error::ReadOnly),
            OpenFileOperation::Lock(lock) => file
                .try_lock(lock)
                .map(|taken| MountAnswer::Number(taken.into())),
            OpenFileOperation::Append(bytes) => file
                .append(bytes)
                .map(|count| MountAnswer::Number(count as u32)),
            OpenFileOperation::Write { offset, bytes } => file
                .write_at(offset, bytes)
                .map(|count| MountAnswer::Number(count as u32)),
            OpenFileOperation::SetLen(len) => file.set_len(len).map(|()| MountAnswer::Done),
            OpenFileOperation::Close => {
                self.files.remove(&id);
                Ok(MountAnswer::Done)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;
    use tellin_machine::RemoteBackend;
    use tellin_machine::vfs::{Disk, Fs, OpenOptions, Opened, Quota};

    thread_local!(static RUNNER: RefCell<(Mounts, usize)> = RefCell::default());

    fn exchange(call: &MountCall) -> Vec<u8> {
        RUNNER.with_borrow_mut(|(mounts, calls)| {
            *calls += 1;
            postcard::to_allocvec(&mounts.answer(&postcard::to_allocvec(call).unwrap())).unwrap()
        })
    }

    #[test]
    fn files_that_were_read_ahead_stay_open_only_while_they_are_used() {
        let folder = tempfile::tempdir().unwrap();
        for number in 100..200 {
            std::fs::write(folder.path().join(number.to_string()), number.to_string()).unwrap();
        }
        let mount = Mount {
            point: Vec::new(),
            backend: Rc::new(Disk::read_only(folder.path()).unwrap()),
            mode: MountMode::ReadOnly,
        };
        RUNNER.with_borrow_mut(|(mounts, _)| mounts.table.push(mount));
        let (mut fs, backend) = (
            Fs::new(Quota::default()),
            RemoteBackend { mount: 0, exchange },
        );
        fs.mount(b"/m", Rc::new(backend), MountMode::ReadOnly)
            .unwrap();
        fs.read_dir("/m").unwrap();
        let (reading, mut kept) = (
            OpenOptions {
                read: true,
                ..OpenOptions::default()
            },
            None,
        );
        for number in 100..190 {
            let Ok(Opened::File(handle)) = fs.open(&format!("/m/{number}"), reading) else {
                panic!()
            };
            if number == 170 {
                kept = Some(handle);
            } else {
                fs.close(handle);
            }
        }
        fs.refresh();
        let (open, calls) = RUNNER.with_borrow(|(mounts, calls)| (mounts.files.len(), *calls));
        assert!(open == 1 && calls < 30, "{open} open, after {calls} calls");
        std::fs::remove_file(folder.path().join("170")).unwrap();
        let (kept, mut contents) = (kept.unwrap(), [0; 3]);
        fs.read_at(&kept, 0, &mut contents).unwrap();
        assert_eq!(&contents, b"170");
        fs.close(kept);
        assert!(RUNNER.with_borrow(|(mounts, _)| mounts.files.is_empty()));
    }

    /// Sends what only a faulty guest would, to a backend that would itself allow writes.
    #[test]
    fn only_a_read_write_mount_can_be_written_to_and_only_inside() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("file"), "kept").unwrap();
        let mut mounts = Mounts::default();
        for mode in [
            MountMode::ReadOnly,
            MountMode::CopyOnWrite,
            MountMode::ReadWrite,
        ] {
            mounts.table.push(Mount {
                point: Vec::new(),
                backend: Rc::new(Disk::writable(folder.path()).unwrap()),
                mode,
            });
        }
        for mount in 0..2 {
            for operation in [
                PathOperation::Open(Intent::Write),
                PathOperation::Edit(Edit::RemoveFile),
            ] {
                assert_eq!(
                    mounts.on_path(mount, b"file", operation).unwrap_err(),
                    Error::ReadOnly
                );
            }
            let Ok(MountAnswer::Number(file)) =
                mounts.on_path(mount, b"file", PathOperation::Open(Intent::Read))
            else {
                panic!()
            };
            assert_eq!(
                mounts
                    .on_file(file, OpenFileOperation::SetLen(0))
                    .unwrap_err(),
                Error::ReadOnly
            );
        }
        for outside in [&b"../file"[..], b"/file"] {
            assert_eq!(
                mounts
                    .on_path(2, outside, PathOperation::Metadata)
                    .unwrap_err(),
                Error::PermissionDenied
            );
            let run = PathOperation::FetchRun(vec![Bytes::new(outside)]);
            assert_eq!(
                mounts.on_path(2, b"", run).unwrap_err(),
                Error::PermissionDenied
            );
            let rename = PathOperation::Edit(Edit::Rename { to: outside });
            assert_eq!(
                mounts.on_path(2, b"file", rename).unwrap_err(),
                Error::PermissionDenied
            );
        }
        assert_eq!(std::fs::read(folder.path().join("file")).unwrap(), b"kept");
    }
}
