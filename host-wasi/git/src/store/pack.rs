//! Reads a pack and its index in pieces.

use super::object::{HASH, Object};
use crate::prelude::*;
use flate2::{Decompress, FlushDecompress, Status};
use gix_pack::data::{Entry, entry::Header};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tellin_os::{Fd, SeekFrom};

const PAGE: u64 = 16 << 10;
const MOST_PAGES: usize = 512;
/// How many bytes of objects are kept for the deltas that are based on them.
const MOST_KEPT_BYTES: usize = 32 << 20;
pub const LARGEST_OBJECT: usize = 1 << 30;
/// git makes no chain longer than 4095.
const LONGEST_CHAIN: usize = 10_000;

const INDEX_MAGIC: &[u8] = b"\xfftOc\0\0\0\x02";
const IDS_START: u64 = 8 + 256 * 4;
/// A size of ten bytes, and the name of a base.
const LONGEST_ENTRY_HEADER: usize = 30;
/// The pack's checksum follows its last entry, so any entry has this many bytes from its start.
const CHECKSUM_LENGTH: usize = 20;

struct PagedFile {
    os: Rc<dyn Os>,
    path: Vec<u8>,
    fd: Cell<Option<Fd>>,
    pages: RefCell<Map<u64, Rc<Vec<u8>>>>,
}

impl Drop for PagedFile {
    fn drop(&mut self) {
        self.fd.get().map(|fd| self.os.close(fd));
    }
}

impl PagedFile {
    fn new(os: &Rc<dyn Os>, path: Vec<u8>) -> Self {
        Self {
            os: os.clone(),
            path,
            fd: Cell::new(None),
            pages: RefCell::default(),
        }
    }

    fn damage(&self) -> Failure {
        Failure::Fatal(format!("{} is corrupt", show(&self.path)))
    }

    async fn load(&self, number: u64) -> Result<Rc<Vec<u8>>, Errno> {
        let fd = match self.fd.get() {
            Some(fd) => fd,
            None => self.os.open(&self.path, OpenOptions::READ).await?,
        };
        self.fd.set(Some(fd));
        self.os.seek(fd, SeekFrom::Start(number * PAGE))?;
        let (mut page, mut filled) = (vec![0; PAGE as usize], 0);
        while filled < page.len()
            && let count @ 1.. = self.os.read(fd, &mut page[filled..]).await?
        {
            filled += count;
        }
        page.truncate(filled);
        let (page, mut pages) = (Rc::new(page), self.pages.borrow_mut());
        if pages.len() == MOST_PAGES {
            pages.clear();
        }
        pages.insert(number, page.clone());
        Ok(page)
    }

    /// The page that holds the byte at `offset`, and where that is in it.
    async fn page_at(&self, offset: u64) -> Outcome<(Rc<Vec<u8>>, usize)> {
        let known = self.pages.borrow().get(&(offset / PAGE)).cloned();
        let page = match known {
            Some(page) => page,
            None => self
                .load(offset / PAGE)
                .await
                .about("cannot read", &self.path)?,
        };
        let at = (offset % PAGE) as usize;
        if at < page.len() {
            Ok((page, at))
        } else {
            Err(self.damage())
        }
    }

    async fn fill(&self, mut offset: u64, mut bytes: &mut [u8]) -> Outcome {
        while !bytes.is_empty() {
            let (page, at) = self.page_at(offset).await?;
            let count = bytes.len().min(page.len() - at);
            bytes[..count].copy_from_slice(&page[at..at + count]);
            (offset, bytes) = (offset + count as u64, &mut bytes[count..]);
        }
        Ok(())
    }

    async fn array<const N: usize>(&self, offset: u64) -> Outcome<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(offset, &mut bytes).await.map(|()| bytes)
    }

    async fn inflate(&self, offset: u64, size: usize) -> Outcome<Vec<u8>> {
        let (mut inflater, mut data) = (Decompress::new(true), room_for(size + 1)?);
        loop {
            let progress = (inflater.total_in(), data.len());
            let (page, at) = self.page_at(offset + inflater.total_in()).await?;
            match inflater.decompress_vec(&page[at..], &mut data, FlushDecompress::None) {
                Ok(Status::StreamEnd) if data.len() == size => return Ok(data),
                Ok(Status::Ok) if progress != (inflater.total_in(), data.len()) => {}
                _ => return Err(self.damage()),
            }
        }
    }
}

fn room_for(size: usize) -> Outcome<Vec<u8>> {
    let mut room = Vec::new();
    if size > LARGEST_OBJECT || room.try_reserve_exact(size).is_err() {
        unsupported!("an object of {size} bytes or more");
    }
    Ok(room)
}

/// Seven bits to a byte, lowest first.
fn take_size(rest: &mut &[u8]) -> Option<usize> {
    let mut size = 0u64;
    for shift in (0..42).step_by(7) {
        let byte = *rest.split_off_first()?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(size.min(LARGEST_OBJECT as u64 + 1) as usize);
        }
    }
    None
}

/// A delta copies ranges of its base, and adds bytes of its own.
fn run_delta(base: &[u8], mut delta: &[u8], size: usize, result: &mut Vec<u8>) -> Option<()> {
    while let Some(&instruction) = delta.split_off_first() {
        let piece = if instruction < 0x80 {
            delta.split_off(..usize::from(instruction))?
        } else {
            // Its bits say which of the four bytes of the offset, and the three of the length, are given.
            let mut bytes = [0; 8];
            for bit in (0..7).filter(|bit| instruction & 1 << bit != 0) {
                bytes[bit] = *delta.split_off_first()?;
            }
            let both = u64::from_le_bytes(bytes);
            let (offset, length) = (both as u32 as usize, (both >> 32) as usize);
            base.get(offset..)?
                .get(..if length == 0 { 0x10000 } else { length })?
        };
        (result.len() + piece.len() <= size).then(|| result.extend_from_slice(piece))?;
    }
    (result.len() == size).then_some(())
}

enum Stored {
    Whole(Kind),
    /// With the offset of its base.
    Delta(u64),
}

pub struct Pack {
    index: PagedFile,
    data: PagedFile,
    /// For each first byte, how many names start with that or a lower one.
    counts: Vec<u32>,
    kept: RefCell<Map<u64, Object>>,
    kept_bytes: Cell<usize>,
}

impl Pack {
    /// `stem` lacks `.idx` and `.pack`.
    pub async fn open(os: &Rc<dyn Os>, stem: &[u8]) -> Outcome<Self> {
        let index = PagedFile::new(os, joined!(stem, ".idx"));
        let mut head = vec![0; IDS_START as usize];
        index.fill(0, &mut head).await?;
        let Some(counts) = head.strip_prefix(INDEX_MAGIC) else {
            unsupported!("the format of {}", show(&index.path))
        };
        Ok(Self {
            counts: counts
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_be_bytes)
                .collect(),
            data: PagedFile::new(os, joined!(stem, ".pack")),
            index,
            kept: RefCell::default(),
            kept_bytes: Cell::new(0),
        })
    }

    pub fn count(&self) -> u64 {
        self.counts[255].into()
    }

    /// The names are in order.
    pub async fn id_at(&self, position: u64) -> Outcome<Option<Id>> {
        if position >= self.count() {
            return Ok(None);
        }
        let bytes: [u8; 20] = self.index.array(IDS_START + 20 * position).await?;
        Ok(Some(Id(bytes.into())))
    }

    /// The position of the first name that is not less than `id`.
    pub async fn seek(&self, id: Id) -> Outcome<u64> {
        let first = usize::from(id.0.first_byte());
        let mut low = u64::from(first.checked_sub(1).map_or(0, |lower| self.counts[lower]));
        let mut high = u64::from(self.counts[first]);
        while low < high {
            let middle = low.midpoint(high);
            if self.id_at(middle).await? < Some(id) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    pub async fn offset_of(&self, id: Id) -> Outcome<Option<u64>> {
        const IS_LARGE: u32 = 1 << 31;
        let position = self.seek(id).await?;
        if self.id_at(position).await? != Some(id) {
            return Ok(None);
        }
        // After the names come their checksums, their offsets, and the offsets that need eight bytes.
        let offsets = IDS_START + 24 * self.count();
        let offset = u32::from_be_bytes(self.index.array(offsets + 4 * position).await?);
        if offset & IS_LARGE == 0 {
            return Ok(Some(offset.into()));
        }
        let large = offsets + 4 * self.count() + 8 * u64::from(offset - IS_LARGE);
        Ok(Some(u64::from_be_bytes(self.index.array(large).await?)))
    }

    async fn entry(&self, offset: u64) -> Outcome<(Stored, Vec<u8>)> {
        let mut head = [0; LONGEST_ENTRY_HEADER];
        let (certain, further) = head.split_at_mut(CHECKSUM_LENGTH);
        self.data.fill(offset, certain).await?;
        // If the pack ends here, so has the header.
        let _ = (self.data.fill(offset + CHECKSUM_LENGTH as u64, further)).await;
        let entry = Entry::from_bytes(&head, offset, HASH).map_err(|_| self.data.damage())?;
        let stored = match entry.header {
            Header::OfsDelta { base_distance } => entry
                .checked_base_pack_offset(base_distance)
                .map(Stored::Delta),
            Header::RefDelta { base_id } => self.offset_of(Id(base_id)).await?.map(Stored::Delta),
            whole => whole.as_kind().map(Stored::Whole),
        };
        let stored = stored.ok_or_else(|| self.data.damage())?;
        let size = entry.decompressed_size.min(LARGEST_OBJECT as u64) as usize;
        Ok((stored, self.data.inflate(entry.data_offset, size).await?))
    }

    fn keep(&self, offset: u64, object: &Object) {
        let mut kept = self.kept.borrow_mut();
        if self.kept_bytes.get() > MOST_KEPT_BYTES {
            kept.clear();
            self.kept_bytes.set(0);
        }
        self.kept_bytes.update(|bytes| bytes + object.data.len());
        kept.insert(offset, object.clone());
    }

    pub async fn read(&self, mut offset: u64) -> Outcome<Object> {
        let mut deltas = Vec::new();
        let mut object = loop {
            let known = self.kept.borrow().get(&offset).cloned();
            if let Some(object) = known {
                break object;
            }
            match self.entry(offset).await? {
                (Stored::Whole(kind), data) => {
                    break Object {
                        kind,
                        data: Rc::new(data),
                    };
                }
                _ if deltas.len() == LONGEST_CHAIN => return Err(self.data.damage()),
                (Stored::Delta(base), delta) => {
                    deltas.push((std::mem::replace(&mut offset, base), delta))
                }
            }
        };
        for (delta_offset, delta) in deltas.into_iter().rev() {
            self.keep(offset, &object);
            let mut instructions = &delta[..];
            let fits_base = take_size(&mut instructions) == Some(object.data.len());
            let size = take_size(&mut instructions)
                .filter(|_| fits_base)
                .ok_or_else(|| self.data.damage())?;
            let mut data = room_for(size)?;
            run_delta(&object.data, instructions, size, &mut data)
                .ok_or_else(|| self.data.damage())?;
            (offset, object.data) = (delta_offset, Rc::new(data));
            self.data.os.yield_now().await;
        }
        Ok(object)
    }
}
