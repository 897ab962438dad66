//! The command log: one line of tab-separated fields for each request that a session has run.

use crate::tabbed::escape;
use std::rc::Rc;
use std::time::Duration;
use tellin_os::{Errno, OpenOptions, Os, Result, finish_now};

/// Past this size the log is renamed to `commands.tsv.old`, and a new one begins.
const LARGEST: u64 = 32 << 20;
const LARGEST_IN_MEMORY: u64 = 256 << 10;

pub struct Entry<'a> {
    pub status: i32,
    pub duration: Duration,
    pub cwd: &'a [u8],
    pub command: &'a [u8],
}

pub struct CommandLog {
    os: Rc<dyn Os>,
    home: Vec<u8>,
    name: &'static str,
    largest: u64,
}

fn push_escaped(line: &mut Vec<u8>, field: &[u8]) {
    line.push(b'\t');
    // A spreadsheet would run a cell that starts with one of these.
    if field.first().is_some_and(|first| b"=+-@\"".contains(first)) {
        line.push(b'\\');
    }
    escape(field, line);
}

impl CommandLog {
    pub fn new(os: Rc<dyn Os>, home: &[u8], name: &'static str) -> Self {
        Self {
            os,
            home: home.to_vec(),
            name,
            largest: LARGEST,
        }
    }

    /// Keeps fewer requests, for a filesystem whose files take up memory.
    pub fn in_memory(self) -> Self {
        Self {
            largest: LARGEST_IN_MEMORY,
            ..self
        }
    }

    pub(crate) fn old_path(&self) -> Vec<u8> {
        [&self.path()[..], b".old"].concat()
    }

    pub fn path(&self) -> Vec<u8> {
        [
            &self.home,
            format!("/.local/share/{}/commands.tsv", self.name).as_bytes(),
        ]
        .concat()
    }

    pub fn append(&self, entry: &Entry) -> Result<()> {
        let started = self.os.now().seconds - entry.duration.as_secs() as i64;
        let time = jiff::Timestamp::from_second(started).unwrap_or_default();
        let mut line =
            format!("{time}\t{}\t{}", entry.status, entry.duration.as_millis()).into_bytes();
        push_escaped(&mut line, entry.cwd);
        push_escaped(&mut line, entry.command);
        line.push(b'\n');
        finish_now(self.write(&line)).unwrap_or(Err(Errno::WouldBlock))
    }

    async fn write(&self, line: &[u8]) -> Result<()> {
        let (os, path, options) = (&*self.os, self.path(), OpenOptions::APPEND.with_mode(0o600));
        let fd = match os.open(&path, options).await {
            Err(Errno::NotFound) => {
                crate::files::make_parents(os, &path, 0o700)?;
                os.open(&path, options).await?
            }
            opened => opened?,
        };
        let written = os.write_all(fd, line).await;
        if os.fstat(fd).is_ok_and(|file| file.size > self.largest) {
            let _ = os.rename(&path, &self.old_path());
        }
        os.close(fd).and(written)
    }
}
