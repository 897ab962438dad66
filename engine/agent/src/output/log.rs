//! Private files that hold full output, and the limits on them.

use crate::files::{folder_of, make_parents};
use std::rc::Rc;
use tellin_os::{Errno, Fd, OpenOptions, Os, Result, finish_now};

/// Set in a virtual machine that runs once, whose logs are then copied to the same paths on the real disk.
pub const PREFIX_VARIABLE: &str = "TELLIN_LOG_PREFIX";
pub const LARGEST_LOG: u64 = 256 << 20;
/// How much of its end an oversized log keeps.
const KEPT_END: usize = 1 << 20;
const KEPT_START: u64 = LARGEST_LOG - KEPT_END as u64;
const LARGEST_TOTAL: u64 = 2 << 30;
const LONGEST_LIFE_SECONDS: i64 = 7 * 24 * 3600;
/// Its time says when old logs were last removed.
const SWEPT: &[u8] = b".swept";

/// Where a user's logs go. Nothing is created until the first one.
#[derive(Clone)]
pub struct LogFolder {
    os: Rc<dyn Os>,
    name: &'static str,
    temporary: Option<Rc<[u8]>>,
    /// The start of every log's path, if the host has chosen it.
    prefix: Option<Rc<[u8]>>,
}

/// Calls on regular files never have to wait for another process, on any host.
fn at_once<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    finish_now(call).unwrap_or(Err(Errno::WouldBlock))
}

impl LogFolder {
    /// `name` is what the shell calls itself, and `temporary` the value of `TMPDIR`.
    pub fn new(os: Rc<dyn Os>, name: &'static str, temporary: Option<&[u8]>) -> Self {
        Self {
            os,
            name,
            temporary: temporary
                .filter(|path| path.starts_with(b"/"))
                .map(Rc::from),
            prefix: None,
        }
    }

    pub(crate) fn with_prefix(self, prefix: Option<Vec<u8>>) -> Self {
        Self {
            prefix: prefix.map(Rc::from),
            ..self
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The folder, with a final slash. It is under `/tmp` if `TMPDIR` cannot hold it.
    pub fn path(&self) -> Result<Vec<u8>> {
        if let Some(prefix) = &self.prefix {
            return make_parents(&*self.os, prefix, 0o700).map(|()| folder_of(prefix).to_vec());
        }
        let preferred = self
            .temporary
            .as_deref()
            .and_then(|parent| self.make_under(parent).ok());
        preferred.map_or_else(|| self.make_under(b"/tmp"), Ok)
    }

    fn make_under(&self, parent: &[u8]) -> Result<Vec<u8>> {
        let uid = self.os.credentials().effective_uid;
        let mut path = parent.strip_suffix(b"/").unwrap_or(parent).to_vec();
        path.extend(format!("/{}-output-{uid}", self.name).bytes());
        if let Err(error) = self.os.mkdir(&path, 0o700) {
            // Anyone can make this name first, so an existing one has to be private.
            let found = self.os.lstat(&path).map_err(|_| error)?;
            if !found.is_dir() || found.uid != uid || found.mode & 0o077 != 0 {
                return Err(Errno::Other("the log folder is not private to this user"));
            }
        }
        path.push(b'/');
        Ok(path)
    }

    /// Makes an empty log whose name ends in `-LABEL.log`. Returns its descriptor and path.
    pub fn create_file(&self, label: &str) -> Result<(Fd, Vec<u8>)> {
        let folder = self.path()?;
        let now = self.os.now();
        if !self
            .os
            .stat(&[&folder, SWEPT].concat())
            .is_ok_and(|swept| swept.modified.seconds + 60 > now.seconds)
        {
            self.sweep(&folder);
        }
        let mut stamp = now.seconds * 1000 + i64::from(now.nanoseconds / 1_000_000);
        loop {
            let path = [
                self.prefix.as_deref().unwrap_or(&folder),
                format!("{stamp}-{}-{label}.log", self.os.pid()).as_bytes(),
            ]
            .concat();
            let options = OpenOptions {
                append: true,
                ..OpenOptions::CREATE_NEW.with_mode(0o600)
            };
            match at_once(self.os.open(&path, options)) {
                Err(Errno::Exists) => stamp += 1,
                opened => return Ok((opened?, path)),
            }
        }
    }

    pub fn create(&self, label: &str) -> Result<Log> {
        self.create_file(label).map(|(fd, path)| self.log(fd, path))
    }

    /// Saves a log that was made elsewhere. `path` must be a new name in this folder.
    pub fn adopt(&self, path: Vec<u8>, contents: &[u8]) -> Result<()> {
        let fd = at_once(
            self.os
                .open(&path, OpenOptions::CREATE_NEW.with_mode(0o600)),
        )?;
        let mut log = self.log(fd, path);
        contents.chunks(KEPT_END).for_each(|chunk| log.write(chunk));
        log.finish().map(drop)
    }

    fn log(&self, fd: Fd, path: Vec<u8>) -> Log {
        Log {
            folder: self.clone(),
            fd,
            path,
            size: 0,
            end: Vec::new(),
            failure: None,
        }
    }

    /// Removes the logs that are too old, and then the oldest until the rest fit.
    fn sweep(&self, folder: &[u8]) {
        let os = &self.os;
        let _ = at_once(os.open(&[folder, SWEPT].concat(), OpenOptions::CREATE))
            .and_then(|fd| os.close(fd));
        let names = os
            .read_dir(folder)
            .unwrap_or_default()
            .into_iter()
            .map(|entry| entry.name);
        let paths = names
            .filter(|name| name.ends_with(b".log"))
            .map(|name| [folder, &name].concat());
        let mut logs: Vec<_> = paths
            .filter_map(|path| Some((os.lstat(&path).ok()?, path)))
            .collect();
        logs.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified));
        let oldest = os.now().seconds - LONGEST_LIFE_SECONDS;
        let most = os.space(folder).map_or(LARGEST_TOTAL, |space| {
            LARGEST_TOTAL.min(space.total_bytes / 2)
        });
        let mut total = 0;
        for (metadata, path) in logs {
            // The newest is the one that a reply is about to name.
            let is_newest = total == 0;
            total += metadata.stored_size();
            if (total > most && !is_newest) || metadata.modified.seconds < oldest {
                let _ = os.unlink(&path);
            }
        }
    }
}

/// A log that is being written. Past its size limit it keeps both ends, with a notice between them.
pub struct Log {
    folder: LogFolder,
    fd: Fd,
    path: Vec<u8>,
    /// Of everything that was offered.
    size: u64,
    /// The latest of what did not go straight to the file.
    end: Vec<u8>,
    failure: Option<Errno>,
}

impl Log {
    fn append(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.failure = at_once(self.folder.os.write_all(self.fd, bytes)).err();
        }
    }

    /// A failure is kept for [`Log::finish`].
    pub fn write(&mut self, bytes: &[u8]) {
        let room = KEPT_START.saturating_sub(self.size);
        let (straight, late) = bytes.split_at(room.min(bytes.len() as u64) as usize);
        self.size += bytes.len() as u64;
        self.append(straight);
        self.end.extend_from_slice(late);
        if self.end.len() > 4 * KEPT_END {
            self.end.drain(..self.end.len() - KEPT_END);
        }
    }

    /// Fails if something could not be written.
    pub fn path(&self) -> Result<Vec<u8>> {
        self.failure.map_or_else(|| Ok(self.path.clone()), Err)
    }

    /// Returns the path. A log that could not be written in full is removed.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        const NOTICE_ROOM: usize = 256;
        let mut end = std::mem::take(&mut self.end);
        if self.size > LARGEST_LOG {
            end.drain(..end.len() - (KEPT_END - NOTICE_ROOM));
            let (name, omitted) = (self.folder.name, self.size - KEPT_START - end.len() as u64);
            let limit = LARGEST_LOG >> 20;
            self.append(
                format!(
                    "\n[{name}: {omitted} bytes omitted, as a log holds at most {limit} MiB]\n"
                )
                .as_bytes(),
            );
        }
        self.append(&end);
        let closed = self.folder.os.close(self.fd);
        if let Some(error) = self.failure.or(closed.err()) {
            let _ = self.folder.os.unlink(&self.path);
            return Err(error);
        }
        if self.size > KEPT_END as u64 {
            self.folder.sweep(&self.folder.path()?);
        }
        Ok(self.path)
    }

    pub fn discard(self) {
        let _ = self.folder.os.close(self.fd);
        let _ = self.folder.os.unlink(&self.path);
    }
}
