//! Logs are named in replies, so each has to be at the same path inside and on the disk. They are copied, since no
//! other session's may be seen.

use super::folders::path_of;
use rustix::fs::OFlags;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use tellin_agent::output::{LogFolder, PREFIX_VARIABLE};
use tellin_confine::Wall;

/// So that a script cannot fill the folder.
const MOST_KEPT: usize = 1000;
const MOST_BYTES: u64 = 512 << 20;

/// A job's log comes again each time that it has grown.
pub fn copy_in(wall: &Wall, path: &Path) -> io::Result<()> {
    // A program may have put a FIFO in its place.
    let mut copy = wall.open(path, OFlags::RDWR | OFlags::CREATE | OFlags::NONBLOCK)?;
    let (mut log, mut copied) = (File::open(path)?, copy.seek(SeekFrom::End(0))?);
    let last_bytes = |file: &File| {
        let mut bytes = vec![0; copied.min(4096) as usize];
        let start = copied - bytes.len() as u64;
        file.read_exact_at(&mut bytes, start).ok().map(|()| bytes)
    };
    // A very long log loses its middle.
    if last_bytes(&log) != last_bytes(&copy) {
        copy.set_len(0)?;
        copied = 0;
    }
    log.seek(SeekFrom::Start(copied))?;
    copy.seek(SeekFrom::Start(copied))?;
    io::copy(&mut log, &mut copy).map(drop)
}

/// The logs that the shell makes inside, and that are to end up on the disk.
pub struct KeptLogs {
    real: LogFolder,
    /// How their paths begin.
    prefix: Vec<u8>,
}

impl KeptLogs {
    pub fn new(real: LogFolder) -> Option<Self> {
        let prefix = [
            real.path().ok()?,
            format!("c{}-", std::process::id()).into(),
        ]
        .concat();
        Some(Self { real, prefix })
    }

    /// Tells the shell what to call them.
    pub fn variable(&self) -> (OsString, OsString) {
        (
            PREFIX_VARIABLE.into(),
            OsString::from_vec(self.prefix.clone()),
        )
    }

    /// Nothing may be running inside any more.
    pub fn copy_out(&self, wall: &Wall) -> io::Result<()> {
        let Self { real, prefix } = self;
        let folder = &prefix[..memchr::memrchr(b'/', prefix).map_or(0, |slash| slash + 1)];
        let Ok(inner) = wall.open(path_of(folder), OFlags::DIRECTORY) else {
            return Ok(());
        };
        let is_plain = |name: &[u8]| {
            name.iter()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(byte))
        };
        let mut room = MOST_BYTES;
        for entry in rustix::fs::Dir::new(inner)?.take(MOST_KEPT) {
            let entry = entry?;
            let (name, mut contents) = (entry.file_name().to_bytes(), Vec::new());
            let path = [folder, name].concat();
            if entry.file_type().is_file()
                && is_plain(name)
                && name.ends_with(b".log")
                && path.starts_with(prefix)
            {
                room -= wall
                    .open(path_of(&path), OFlags::RDONLY)?
                    .take(room)
                    .read_to_end(&mut contents)? as u64;
                real.adopt(path, &contents)
                    .map_err(|error| io::Error::other(error.to_string()))?;
            }
        }
        Ok(())
    }
}
