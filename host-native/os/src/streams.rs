//! Batches line-sized reads and writes, in ways that no other process can tell from unbatched ones.
//!
//! A line is read from a regular file by reading a block, and the offset is put back before anything could observe
//! it. Those of a short here document come from memory, and are taken out of its pipe at such a time.
//!
//! Of consecutive writes to a file or pipe the first goes straight through, so that errors show, and the rest
//! are held until the process does anything else. Standard output and errors count as one if they lead to one place.

use crate::{descriptors, files, platform};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Read;
use std::mem::ManuallyDrop;
use tellin_os::{Errno, Fd, FileKind, Result, STDERR, STDOUT, SeekFrom};

const FIRST_BLOCK: usize = 1024;
const LARGEST_BLOCK: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// With its device and inode.
    File(u64, u64),
    Pipe(u64, u64),
    /// A pipe that this process has filled with the block, and has shown to no other.
    Document,
    /// /dev/null, which needs no writing to.
    Null,
    Other,
}

/// Which descriptors may lead to the pipe of a here document, besides the one that reads it.
#[derive(Clone, Copy, PartialEq)]
enum Copies {
    None,
    One(Fd),
    Unknown,
}

/// What has been learnt of standard output and errors since either last changed.
#[derive(Clone, Copy)]
struct Outputs {
    /// For each: it is open, and programs inherit it.
    inherited: [bool; 2],
    /// For each: a write has succeeded.
    written: [bool; 2],
    /// Whether a write to one does what a write to the other would.
    are_one: Option<bool>,
}

impl Outputs {
    const UNKNOWN: Self = Self {
        inherited: [false; 2],
        written: [false; 2],
        are_one: None,
    };

    fn index(fd: Fd) -> Option<usize> {
        [STDOUT, STDERR].iter().position(|&output| output == fd)
    }
}

struct Streams {
    outputs: Outputs,
    /// What recently used descriptors refer to.
    targets: Vec<(Fd, Target)>,
    reader: Option<(Fd, Target)>,
    block: Vec<u8>,
    consumed: usize,
    copies: Copies,
    /// A pipe, and a copy of what was at its front.
    foreseen: Option<(Fd, VecDeque<u8>)>,
    /// Where the last write went, if it succeeded.
    writer: Option<Fd>,
    held: Vec<u8>,
    /// A failure to write held bytes that no caller has heard of yet.
    failure: Option<(Fd, Errno)>,
}

thread_local! {
    // Never dropped, which spares every use a check for the thread's end.
    static STREAMS: ManuallyDrop<RefCell<Streams>> = const {
        ManuallyDrop::new(RefCell::new(Streams {
            targets: Vec::new(),
            reader: None,
            block: Vec::new(),
            consumed: 0,
            copies: Copies::None,
            outputs: Outputs::UNKNOWN,
            foreseen: None,
            writer: None,
            held: Vec::new(),
            failure: None,
        }))
    };
}

fn with<T>(action: impl FnOnce(&mut Streams) -> T) -> T {
    STREAMS.with(|streams| action(&mut streams.borrow_mut()))
}

/// Writes what is held.
pub fn flush() {
    with(Streams::flush);
}

/// Writes what is held. Fails if bytes that were accepted for `fd` could not be written.
pub fn flush_to(fd: Fd) -> Result<()> {
    flush();
    with(|streams| streams.take_failure(fd))
}

/// Writes what is held, and gives back what was read ahead.
pub fn settle() {
    with(|streams| {
        streams.flush();
        streams.unread();
        streams.foreseen = None;
    });
}

/// Prepares for `fd` to close or change. Fails if bytes that were accepted for it could not be written.
pub fn release(fd: Fd) -> Result<()> {
    with(|streams| {
        streams.flush();
        if streams.reader == Some((fd, Target::Document)) && streams.copies == Copies::None {
            // The pipe goes with it.
            streams.forget_block();
        } else if streams.reader.is_some_and(|(reader, _)| reader == fd) {
            streams.unread();
        } else if streams.copies == Copies::One(fd) {
            streams.copies = Copies::None;
        }
        if Outputs::index(fd).is_some() {
            streams.outputs = Outputs::UNKNOWN;
        }
        streams.foreseen.take_if(|foreseen| foreseen.0 == fd);
        streams.writer.take_if(|writer| *writer == fd);
        streams.targets.retain(|&(known, _)| known != fd);
        streams.take_failure(fd)
    })
}

/// Notes all that `fd` holds, which has just been made for a here document.
pub fn foresee(fd: Fd, contents: &[u8]) {
    if contents.len() <= descriptors::LONGEST_PIPED {
        with(|streams| {
            streams.unread();
            (streams.reader, streams.copies) = (Some((fd, Target::Document)), Copies::None);
            streams.block.extend_from_slice(contents);
        });
    }
}

/// A here document is read through the copy that a redirection makes of it.
pub fn follow_copy(from: Fd, to: Fd) {
    with(|streams| {
        if streams.reader == Some((from, Target::Document)) && streams.copies == Copies::None {
            (streams.reader, streams.copies) = (Some((to, Target::Document)), Copies::One(from));
        } else {
            streams.copies = Copies::Unknown;
        }
    });
}

/// Notes a new descriptor that could lead to a here document, as a copy or as `/dev/stdin` does.
pub fn note_new_descriptor() {
    with(|streams| streams.copies = Copies::Unknown);
}

/// Every `>&2` asks this, so the answer is kept for the outputs.
pub fn closes_on_exec(fd: Fd) -> Result<bool> {
    with(|streams| {
        let inherited = Outputs::index(fd).map(|index| &mut streams.outputs.inherited[index]);
        if inherited.as_deref() == Some(&true) {
            return Ok(false);
        }
        let closes = descriptors::control(fd, libc::F_GETFD, 0)? & libc::FD_CLOEXEC != 0;
        if let Some(inherited) = inherited {
            *inherited = !closes;
        }
        Ok(closes)
    })
}

pub fn write(fd: Fd, bytes: &[u8]) -> Result<usize> {
    with(|streams| streams.write(fd, bytes))
}

pub fn read_until(fd: Fd, delimiter: u8, limit: usize, line: &mut Vec<u8>) -> Result<usize> {
    with(|streams| streams.read_until(fd, delimiter, limit, line))
}

impl Streams {
    fn target(&mut self, fd: Fd) -> Target {
        if let Some(&(_, target)) = self.targets.iter().find(|(known, _)| *known == fd) {
            return target;
        }
        let Ok(metadata) = files::fstat(fd) else {
            return Target::Other;
        };
        let target = match metadata.kind {
            // Files in /proc and /sys occupy no blocks, and act on each write.
            FileKind::File if metadata.blocks > 0 => Target::File(metadata.device, metadata.inode),
            // An ordinary file that is still empty looks the same, so ask again next time.
            FileKind::File => return Target::Other,
            FileKind::Fifo => Target::Pipe(metadata.device, metadata.inode),
            FileKind::CharDevice if files::is_null_device(&metadata) => Target::Null,
            _ => Target::Other,
        };
        self.targets.push((fd, target));
        target
    }

    fn take_failure(&mut self, fd: Fd) -> Result<()> {
        self.failure
            .take_if(|(failed, _)| *failed == fd)
            .map_or(Ok(()), |(_, error)| Err(error))
    }

    fn flush(&mut self) {
        if !self.held.is_empty()
            && let Some(fd) = self.writer
        {
            if let Err(error) = descriptors::write_all(fd, &self.held) {
                // Standard output is what is asked about at the end.
                let is_shared = fd == STDERR && self.outputs.are_one == Some(true);
                self.failure = Some((if is_shared { STDOUT } else { fd }, error));
                (self.writer, self.outputs) = (None, Outputs::UNKNOWN);
            }
            self.held.clear();
        }
    }

    fn unread(&mut self) {
        if let Some((fd, target)) = self.reader.take() {
            let ahead = self.block.len() - self.consumed;
            if target == Target::Document {
                let used = &mut self.block[..self.consumed];
                let _ = descriptors::file(fd).map(|mut pipe| pipe.read_exact(used));
            } else if ahead > 0 {
                let _ = descriptors::seek(fd, SeekFrom::Current(-(ahead as i64)));
            }
            self.forget_block();
        }
    }

    fn forget_block(&mut self) {
        self.block.clear();
        (self.reader, self.consumed) = (None, 0);
    }

    fn is_reading(&self, target: Target) -> bool {
        self.reader.is_some_and(|(_, read)| read == target)
    }

    fn write(&mut self, fd: Fd, bytes: &[u8]) -> Result<usize> {
        let output = Outputs::index(fd);
        let is_proven = output.is_some_and(|index| self.outputs.written[index]);
        if is_proven && self.targets.contains(&(fd, Target::Null)) {
            return Ok(bytes.len());
        }
        let follows_other_output = is_proven && self.writer == Some(STDOUT + STDERR - fd);
        if self.writer == Some(fd) || (follows_other_output && self.outputs.are_one == Some(true)) {
            let capacity = match self.target(fd) {
                target if self.is_reading(target) => 0,
                Target::File(..) => LARGEST_BLOCK / 4,
                // Larger writes to a pipe may be split, which would let another writer cut into a line.
                Target::Pipe(..) => libc::PIPE_BUF,
                Target::Null => return Ok(bytes.len()),
                Target::Document | Target::Other => 0,
            };
            if self.held.len() + bytes.len() > capacity {
                self.flush();
            }
            if bytes.len() < capacity / 2 && self.writer.is_some() {
                self.held.extend_from_slice(bytes);
                return Ok(bytes.len());
            }
        }
        self.flush();
        self.take_failure(fd)?;
        if matches!(self.reader, Some((_, Target::File(..)))) {
            let target = self.target(fd);
            if self.is_reading(target) {
                self.unread();
            }
        }
        let written = if follows_other_output && self.outputs.are_one.is_none() {
            self.write_and_compare_outputs(fd, bytes)
        } else {
            descriptors::write(fd, bytes)
        };
        self.writer = written.is_ok().then_some(fd);
        if let Some(index) = output {
            self.outputs.written[index] = written.is_ok();
        }
        written
    }

    /// The outputs are one if they are the same pipe, or the same file with one offset, which the write then moves.
    /// A system that gives its pipes no inode cannot tell them apart.
    fn write_and_compare_outputs(&mut self, fd: Fd, bytes: &[u8]) -> Result<usize> {
        let offsets_agree = || {
            let offset = |fd| descriptors::seek(fd, SeekFrom::Current(0)).ok();
            offset(STDOUT).is_some_and(|first| Some(first) == offset(STDERR))
        };
        let target = self.target(STDOUT);
        let is_same = target == self.target(STDERR);
        let agreed = is_same && matches!(target, Target::File(..)) && offsets_agree();
        let written = descriptors::write(fd, bytes)?;
        let share_offset = agreed && written > 0 && offsets_agree();
        self.outputs.are_one =
            Some(share_offset || (is_same && matches!(target, Target::Pipe(_, 1..))));
        Ok(written)
    }

    /// A pipe cannot be rewound, so this looks ahead for the line's length and then takes exactly that much.
    fn read_from_pipe(
        &mut self,
        fd: Fd,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
    ) -> Result<usize> {
        let known = self
            .foreseen
            .take()
            .filter(|foreseen| foreseen.0 == fd && !foreseen.1.is_empty());
        let mut ahead = known.map_or_else(
            || platform::peek_into_pipe(fd).into(),
            |foreseen| foreseen.1,
        );
        let length = ahead
            .iter()
            .position(|&byte| byte == delimiter)
            .map_or(ahead.len(), |at| at + 1)
            .min(limit);
        if length == 0 {
            return read_bytewise(fd, delimiter, limit, line);
        }
        let start = line.len();
        line.resize(start + length, 0);
        let count = descriptors::read(fd, &mut line[start..]);
        line.truncate(start + count.unwrap_or(0));
        if ahead.drain(..length).eq(line[start..].iter().copied()) {
            self.foreseen = Some((fd, ahead));
        }
        count
    }

    fn read_until(
        &mut self,
        fd: Fd,
        delimiter: u8,
        limit: usize,
        line: &mut Vec<u8>,
    ) -> Result<usize> {
        if limit == 1 {
            self.foreseen = None;
        }
        if self.reader.is_none_or(|(reader, _)| reader != fd) {
            self.flush();
            self.unread();
            match self.target(fd) {
                target @ Target::File(..) => self.reader = Some((fd, target)),
                Target::Pipe(..) if limit > 1 => {
                    return self.read_from_pipe(fd, delimiter, limit, line);
                }
                _ => return read_bytewise(fd, delimiter, limit, line),
            }
        }
        if self.consumed == self.block.len() {
            self.flush();
            if self.is_reading(Target::Document) && self.copies == Copies::None {
                return Ok(0);
            } else if self.is_reading(Target::Document) {
                self.unread();
                return read_bytewise(fd, delimiter, limit, line);
            }
            self.block
                .resize((self.block.len() * 2).clamp(FIRST_BLOCK, LARGEST_BLOCK), 0);
            let count = descriptors::read(fd, &mut self.block);
            self.block.truncate(count.unwrap_or(0));
            self.consumed = 0;
            count?;
        }
        let rest = &self.block[self.consumed..];
        let rest = &rest[..rest.len().min(limit)];
        let count = memchr::memchr(delimiter, rest).map_or(rest.len(), |at| at + 1);
        line.extend_from_slice(&rest[..count]);
        self.consumed += count;
        Ok(count)
    }
}

/// Returns as soon as it would have to wait for more, so that the caller can keep a deadline.
fn read_bytewise(fd: Fd, delimiter: u8, limit: usize, line: &mut Vec<u8>) -> Result<usize> {
    let mut available: libc::c_int = 0;
    // SAFETY: this request writes one integer.
    unsafe { libc::ioctl(fd, libc::FIONREAD, &mut available) };
    let mut count = 0;
    let mut byte = [0];
    while count < limit.min(available.max(1) as usize) {
        match descriptors::read(fd, &mut byte) {
            Ok(1) => line.push(byte[0]),
            Err(error) if count == 0 => return Err(error),
            _ => break,
        }
        count += 1;
        if byte[0] == delimiter {
            break;
        }
    }
    Ok(count)
}
