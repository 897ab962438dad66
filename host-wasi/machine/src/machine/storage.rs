//! Snapshots, and the checkpoints from which a runner replaces a guest that it had to stop.

use super::Machine;
use crate::wire::Stored;
use std::io::{self, Write};
use std::rc::Rc;
use tellin_agent::CALLER_VARIABLE;
use tellin_shell::Dumpable;

/// About what a file's name and attributes take in a snapshot.
const BYTES_PER_FILE: u64 = 100;
/// Below this, a row of checkpoints is never worth replacing.
const SHORT_JOURNAL: u64 = 256 << 10;

/// What has been stored since the last whole snapshot.
#[derive(Default)]
pub struct Journal {
    bytes: u64,
    state: Vec<u8>,
    /// What that was made from.
    source: Option<Source>,
}

/// The leader's directory, and its shell.
type Source = (Rc<[u8]>, Dumpable);

fn is_same(earlier: Option<&Source>, present: Option<&Source>) -> bool {
    // It names the pipes of one request, and is unset when a state is restored.
    let passing = CALLER_VARIABLE.as_bytes();
    (earlier.zip(present)).is_some_and(|(earlier, present)| {
        earlier.0 == present.0 && earlier.1.is_like(&present.1, passing)
    })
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
        let source = self.source_of_state();
        let is_first = self.journal.is_none();
        let mut journal = self.journal.take().unwrap_or_default();
        // Most requests change no variable or function, and a state can be long.
        let new_state = (!is_same(journal.source.as_ref(), source.as_ref()))
            .then(|| self.state())
            .filter(|state| *state != journal.state);
        let has_new_state = new_state.is_some();
        (journal.state, journal.source) = (new_state.unwrap_or(journal.state), source);

        let fs = &mut self.scheduler.kernel.borrow_mut().fs;
        let files = fs.usage().bytes + fs.usage().files * BYTES_PER_FILE;
        let size = files + journal.state.len() as u64;
        let stored = if is_first || journal.bytes > SHORT_JOURNAL + 2 * size {
            fs.snapshot(&journal.state, output)?;
            fs.start_journal();
            journal.bytes = size;
            Stored::Snapshot
        } else if has_new_state || fs.has_unsaved_changes() {
            let state = has_new_state.then_some(&journal.state[..]);
            fs.checkpoint(state, &mut Counting(output, &mut journal.bytes))?;
            Stored::Checkpoint
        } else {
            Stored::Nothing
        };
        self.journal = Some(journal);
        Ok(stored)
    }

    fn source_of_state(&self) -> Option<Source> {
        let shell = self.resting.dumpable(&*self.own_os())?;
        Some((self.kernel().leader_place().directory, shell))
    }
}
