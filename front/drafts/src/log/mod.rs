//! The file that holds a draft: a row of records that only grows. `docs/drafts.md` specifies it.

mod ledger;

pub use ledger::{About, Applied, Journal, Ledger, Phase, Record, Root};

use crate::change::{Digest, State, Verified, copy_and_digest};
use crate::disk::Span;
use crate::error::{At, Error, Result};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const MAGIC: &[u8; 8] = b"\x89draft\r\n";
const VERSION: u32 = 1;
/// The magic, the version, and the eight random bytes with which each of this log's records begins.
const HEAD_LEN: u64 = 20;
/// Those eight bytes, a length and a checksum.
const FRAME_LEN: usize = 20;
/// Less waste than this is never worth writing the log anew.
const SLACK: u64 = 4 << 20;

pub struct Log {
    path: PathBuf,
    file: File,
    mark: [u8; 8],
    /// Of the records that have been read or synced.
    end: u64,
    /// Contents lie between `end` and here until a record refers to them.
    written: u64,
    /// Where contents are, as far as this process has stored or noted them.
    contents: HashMap<Digest, u64>,
    /// The length at which to look for waste again.
    checked_until: u64,
    pub about: About,
    pub ledger: Ledger,
}

fn frame(mark: [u8; 8], record: &Record) -> Vec<u8> {
    let mut bytes =
        postcard::to_extend(record, vec![0; FRAME_LEN]).expect("every record has an encoding");
    let (head, body) = bytes.split_at_mut(FRAME_LEN);
    head.copy_from_slice(
        &[
            &mark[..],
            &(body.len() as u64).to_le_bytes(),
            &crc32fast::hash(body).to_le_bytes(),
        ]
        .concat(),
    );
    bytes
}

/// The record at `offset` and the offset after it, unless it is not whole.
fn read_record(
    file: &File,
    mark: [u8; 8],
    offset: u64,
    file_len: u64,
) -> io::Result<Option<(Record, u64)>> {
    let (mut head, start) = ([0; FRAME_LEN], offset + FRAME_LEN as u64);
    if start > file_len {
        return Ok(None);
    }
    file.read_exact_at(&mut head, offset)?;
    let len = u64::from_le_bytes(std::array::from_fn(|index| head[8 + index]));
    if head[..8] != mark || len > file_len - start {
        return Ok(None);
    }
    let mut body = vec![0; len as usize];
    file.read_exact_at(&mut body, start)?;
    let record = (head[16..] == crc32fast::hash(&body).to_le_bytes())
        .then(|| postcard::from_bytes(&body).ok());
    Ok(record.flatten().map(|record| (record, start + len)))
}

impl Log {
    /// The log appears whole or not at all. `fill` may store contents, and gives the state to start from.
    fn write_new(
        path: &Path,
        about: About,
        fill: impl FnOnce(&mut Self) -> Result<Ledger>,
    ) -> Result<Self> {
        let (partial, here) = (path.with_extension("new"), || path.into());
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&partial)
            .at(here)?;
        let mark = fastrand::u64(..).to_le_bytes();
        let head = [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &mark,
            &frame(mark, &Record::About(about.clone())),
        ]
        .concat();
        file.write_all_at(&head, 0).at(here)?;
        let mut log = Self::starting(path, file, mark, about, head.len() as u64);
        let filled = fill(&mut log).and_then(|mut ledger| {
            let ignored = std::mem::take(&mut ledger.ignored);
            log.append(Record::Whole(Box::new(ledger)))?;
            match ignored.is_empty() {
                true => Ok(()),
                false => log.append(Record::Ignored(ignored)),
            }
        });
        filled.inspect_err(|_| _ = fs::remove_file(&partial))?;
        fs::rename(&partial, path).at(here)?;
        path.parent()
            .map_or(Ok(()), |folder| File::open(folder)?.sync_all())
            .at(here)?;
        Ok(log)
    }

    fn starting(path: &Path, file: File, mark: [u8; 8], about: About, end: u64) -> Self {
        let (contents, ledger) = Default::default();
        Self {
            path: path.into(),
            file,
            mark,
            end,
            written: end,
            contents,
            checked_until: SLACK,
            about,
            ledger,
        }
    }

    pub fn create(path: &Path, about: About, is_rehearsal: bool) -> Result<Self> {
        let edited = about.created;
        Self::write_new(path, about, |_| {
            Ok(Ledger {
                is_rehearsal,
                edited,
                ..Ledger::default()
            })
        })
    }

    /// Reads only what the draft is about. [`Log::catch_up`] reads the rest.
    pub fn open(path: &Path) -> Result<Self> {
        let here = || path.into();
        let file = File::options().read(true).write(true).open(path).at(here)?;
        let (file_len, mut head) = (file.metadata().at(here)?.len(), [0; HEAD_LEN as usize]);
        let refuse = |why: String| Err(io::Error::other(why)).at(here);
        if file_len >= HEAD_LEN {
            file.read_exact_at(&mut head, 0).at(here)?;
        }
        let mark = std::array::from_fn(|index| head[12 + index]);
        match u32::from_le_bytes(std::array::from_fn(|index| head[8 + index])) {
            _ if !head.starts_with(MAGIC) => refuse("not a tellin draft".into()),
            VERSION => match read_record(&file, mark, HEAD_LEN, file_len).at(here)? {
                Some((Record::About(about), end)) => {
                    Ok(Self::starting(path, file, mark, about, end))
                }
                _ => refuse("the draft is damaged".into()),
            },
            version => refuse(format!(
                "the draft has version {version}, and this tellin reads only {VERSION}"
            )),
        }
    }

    fn here<T>(&self, result: io::Result<T>) -> Result<T> {
        result.at(|| self.path.clone())
    }

    pub fn metadata(&self) -> Result<fs::Metadata> {
        self.here(self.file.metadata())
    }

    /// The file as it is now. Its offsets stay good after the log has been written anew.
    pub fn hold(&self) -> Result<File> {
        self.here(self.file.try_clone())
    }

    /// Whether another process has written to it. This needs no lock.
    pub fn has_grown(&self) -> Result<bool> {
        Ok(self.metadata()?.len() != self.end)
    }

    /// Reads what has been added, and cuts off what a process that died has left unfinished.
    pub fn catch_up(&mut self) -> Result<()> {
        let (file_len, mut offset) = (self.metadata()?.len(), self.end);
        while let Some((record, next)) =
            self.here(read_record(&self.file, self.mark, offset, file_len))?
        {
            if let Record::Contents { len } = record {
                offset = next.saturating_add(len).min(file_len);
            } else {
                self.ledger.enter(record);
                (offset, self.end, self.written) = (next, next, next);
            }
        }
        if file_len == self.end {
            return Ok(());
        }
        if self.here(self.has_record_after(offset, file_len))? {
            return self.here(Err(io::Error::other(format!(
                "the draft is damaged at byte {offset}"
            ))));
        }
        self.cut_back()
    }

    /// A record is written only once all before it is on the disk, so one that is whole proves damage before it.
    fn has_record_after(&self, mut offset: u64, file_len: u64) -> io::Result<bool> {
        let mut block = vec![0; 1 << 20];
        while offset + FRAME_LEN as u64 <= file_len {
            let count = block.len().min((file_len - offset) as usize);
            self.file.read_exact_at(&mut block[..count], offset)?;
            for at in memchr::memmem::find_iter(&block[..count], &self.mark) {
                let found = read_record(&self.file, self.mark, offset + at as u64, file_len)?;
                if found.is_some_and(|(record, _)| !matches!(record, Record::Contents { .. })) {
                    return Ok(true);
                }
            }
            offset += (count - self.mark.len()) as u64;
        }
        Ok(false)
    }

    /// Drops whatever follows the last record that is known to be on the disk.
    pub fn cut_back(&mut self) -> Result<()> {
        let end = self.end;
        if std::mem::replace(&mut self.written, end) != end {
            self.contents.retain(|_, offset| *offset < end);
        }
        if self.has_grown()? {
            self.here(self.file.set_len(end).and_then(|()| self.file.sync_data()))
        } else {
            Ok(())
        }
    }

    /// Returns once the record, and all contents before it, are on the disk.
    pub fn append(&mut self, record: Record) -> Result<()> {
        let bytes = frame(self.mark, &record);
        let write = || {
            if self.written != self.end {
                // Contents that were dropped again may lie beyond.
                self.file.set_len(self.written)?;
                self.file.sync_data()?;
            }
            self.file.write_all_at(&bytes, self.written)?;
            self.file.sync_data()
        };
        self.here(write()).inspect_err(|_| _ = self.cut_back())?;
        self.written += bytes.len() as u64;
        self.end = self.written;
        self.ledger.enter(record);
        Ok(())
    }

    /// Notes where the pending contents are, so that they are not stored again.
    pub fn index_contents(&mut self) {
        let known = self
            .ledger
            .states_mut()
            .filter_map(|state| Some((state.digest?, state.stored?)));
        self.contents.extend(known);
    }

    pub fn find(&self, digest: &Digest) -> Option<u64> {
        self.contents.get(digest).copied()
    }

    /// The bytes of the contents that no record refers to yet.
    pub fn unrecorded_bytes(&self) -> u64 {
        self.written - self.end
    }

    /// Stores `len` bytes, unless it has them already. Returns their digest, and where they are.
    pub fn store(&mut self, len: u64, contents: &mut dyn Read) -> Result<(Digest, u64)> {
        let head = frame(self.mark, &Record::Contents { len });
        let mut output = io::BufWriter::new(Span {
            file: &self.file,
            offset: self.written,
        });
        let copied = output
            .write_all(&head)
            .and_then(|()| copy_and_digest(&mut contents.take(len), &mut output));
        let (digest, count) =
            self.here(copied.and_then(|copied| output.flush().map(|()| copied)))?;
        drop(output);
        if count != len {
            return Err(Error::Other(
                "a file became shorter while it was being saved".into(),
            ));
        }
        let offset = self.written + head.len() as u64;
        if *self.contents.entry(digest).or_insert(offset) == offset {
            self.written = offset + len;
        }
        Ok((digest, self.contents[&digest]))
    }

    pub fn read(&self, state: &State) -> Option<impl Read + use<'_>> {
        Some(Verified::new(
            Span {
                file: &self.file,
                offset: state.stored?,
            },
            state,
        ))
    }

    /// Writes the log anew once more than half of it is waste. Over time that costs in proportion to what is stored.
    pub fn compact(&mut self) -> Result<()> {
        if self.end < self.checked_until {
            return Ok(());
        }
        let needed: HashMap<u64, u64> = self
            .ledger
            .states_mut()
            .filter_map(|state| Some((state.stored?, state.size)))
            .collect();
        let overhead = frame(self.mark, &Record::Whole(Box::new(self.ledger.clone()))).len() as u64;
        self.checked_until = self.end + self.end / 2;
        if self.end <= SLACK + 2 * (overhead + needed.values().sum::<u64>()) {
            return Ok(());
        }
        let written = Self::write_new(&self.path, self.about.clone(), |fresh| {
            let mut ledger = self.ledger.clone();
            for state in ledger.states_mut() {
                let Some(mut contents) = self.read(state) else {
                    continue;
                };
                state.stored = match state.digest.and_then(|digest| fresh.find(&digest)) {
                    Some(offset) => Some(offset),
                    None => Some(fresh.store(state.size, &mut contents)?.1),
                };
            }
            Ok(ledger)
        });
        // Whether or not it has failed, the new file may have taken the place of the old.
        *self = written.or_else(|_| {
            let mut present = Self {
                checked_until: self.checked_until,
                ..Self::open(&self.path)?
            };
            present.catch_up().map(|()| present)
        })?;
        Ok(())
    }
}
