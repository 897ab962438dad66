//! Snapshots, and the checkpoints from which a runner replaces a guest that it had to stop.

use super::Machine;
use crate::wire::Stored;
use std::io::{self, Write};

/// About what a file's name and attributes take in a snapshot.
const BYTES_PER_FILE: u64 = 100;
/// Below this, a row of checkpoints is never worth replacing.
const SHORT_JOURNAL: u64 = 256 << 10;

/// What has been stored since the last whole snapshot.
#[derive(Default)]
pub struct Journal {
    bytes: u64,
    state: Vec<u8>,
}

/// The shell's state is its directory, a NUL, and a script.
pub fn split_state(state: &[u8]) -> Option<(&[u8], &[u8])> {
    let (directory, rest) = state.split_at(memchr::memchr(0, state)?);
    Some((
        if directory.starts_with(b"/") {
            directory
        } else {
            b"/"
        },
        &rest[1..],
    ))
}

struct Counting<'a>(&'a mut dyn Write, &'a mut u64);

impl Write for Counting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .write(bytes)
            .inspect(|&count| *self.1 += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Machine {
    fn state(&self) -> Vec<u8> {
        let directory = self.kernel().leader_place().directory;
        [&directory, &b"\0"[..], &self.resting.script(self.own_os())].concat()
    }

    pub fn revision(&self) -> u32 {
        self.kernel().fs.revision()
    }

    pub fn snapshot(&self, output: &mut dyn Write) -> io::Result<()> {
        let state = self.state();
        self.kernel().fs.snapshot(&state, output)
    }

    /// Stores what changed since the last call. Once the checkpoints outweigh the files it stores everything instead,
    /// which bounds their size and, over time, still costs in proportion to the changes.
    pub fn checkpoint(&mut self, output: &mut dyn Write) -> io::Result<Stored> {
        let state = self.state();
        let fs = &mut self.scheduler.kernel.borrow_mut().fs;
        let size = fs.usage().bytes + fs.usage().files * BYTES_PER_FILE + state.len() as u64;
        match &mut self.journal {
            Some(journal) if journal.state == state && !fs.has_unsaved_changes() => {
                Ok(Stored::Nothing)
            }
            Some(journal) if journal.bytes <= SHORT_JOURNAL + 2 * size => {
                fs.checkpoint(
                    (journal.state != state).then_some(&state),
                    &mut Counting(output, &mut journal.bytes),
                )?;
                journal.state = state;
                Ok(Stored::Checkpoint)
            }
            _ => {
                fs.snapshot(&state, output)?;
                fs.start_journal();
                self.journal = Some(Journal { bytes: size, state });
                Ok(Stored::Snapshot)
            }
        }
    }
}
