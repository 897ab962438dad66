//! Writes and copies files without losing what a diff does not show: owners, extended attributes, times and holes.

use super::Span;
use super::name::{Found, Name};
use rustix::fs::{self, AtFlags, Gid, OFlags, Uid, XattrFlags};
use rustix::io::Errno;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use tellin_machine::vfs::Kind;

const BLOCK: usize = 4096;
const PIECE: usize = 64 * BLOCK;

/// Replaces `piece` with the next bytes, of which there are fewer than [`PIECE`] only at the end.
fn next_piece(from: &mut dyn Read, piece: &mut Vec<u8>) -> io::Result<usize> {
    piece.clear();
    from.take(PIECE as u64).read_to_end(piece)
}

/// Writes the runs of blocks that `is_needed` picks, by their range in `piece`.
fn write_blocks(
    file: &File,
    offset: u64,
    piece: &[u8],
    is_needed: impl Fn(usize, &[u8]) -> bool,
) -> io::Result<()> {
    let needed: Vec<bool> = piece
        .chunks(BLOCK)
        .enumerate()
        .map(|(index, block)| is_needed(index * BLOCK, block))
        .collect();
    let mut start = 0;
    for run in needed.chunk_by(PartialEq::eq) {
        let end = piece.len().min(start + run.len() * BLOCK);
        if run[0] {
            file.write_all_at(&piece[start..end], offset + start as u64)?;
        }
        start = end;
    }
    Ok(())
}

fn is_zero(block: &[u8]) -> bool {
    block == &[0; BLOCK][..block.len()]
}

/// Fills a new file. With `has_holes`, blocks of zeros take no space.
pub fn write_leaving_holes(from: &mut dyn Read, to: &File, has_holes: bool) -> io::Result<()> {
    let (mut piece, mut offset) = (Vec::new(), 0);
    while next_piece(from, &mut piece)? > 0 {
        write_blocks(to, offset, &piece, |_, block| !has_holes || !is_zero(block))?;
        offset += piece.len() as u64;
    }
    if has_holes && offset > 0 {
        to.set_len(offset)
    } else {
        Ok(())
    }
}

pub fn is_sparse(found: &Found) -> bool {
    found.allocated < found.state.size
}

/// Gives `target` the contents and the time of `source`, in place. Blocks that are the same already are not written.
pub fn overwrite(source: &Name, target: &Name) -> io::Result<()> {
    let (wanted, mut from, present) = (source.look()?.state, source.open()?, target.open()?);
    // It is opened for writing only if it differs, so that taking back a step that never began cannot fail.
    let open = || target.open_with(OFlags::WRONLY);
    let (mut piece, mut old, mut offset, mut opened) = (Vec::new(), Vec::new(), 0, None);
    while next_piece(&mut from, &mut piece)? > 0 {
        next_piece(
            &mut Span {
                file: &present,
                offset,
            },
            &mut old,
        )?;
        old.resize(piece.len(), 0);
        if old != piece {
            let file = opened.take().map_or_else(open, Ok)?;
            write_blocks(opened.insert(file), offset, &piece, |at, block| {
                old[at..at + block.len()] != *block
            })?;
        }
        offset += piece.len() as u64;
    }
    if present.metadata()?.len() != offset {
        opened.map_or_else(open, Ok)?.set_len(offset)?;
    }
    let found = target.look()?;
    if found.is_own() && found.state.modified != wanted.modified {
        target.set_modified(wanted.modified)
    } else {
        Ok(())
    }
}

/// Whether each byte of `target` is that of one of the `sources`, as after an overwrite that was cut short.
pub fn is_mixture(target: &Name, sources: [&Name; 2]) -> io::Result<bool> {
    let (mut present, mut sources) = (target.open()?, [sources[0].open()?, sources[1].open()?]);
    let (mut piece, mut pieces) = (Vec::new(), [Vec::new(), Vec::new()]);
    while next_piece(&mut present, &mut piece)? > 0 {
        next_piece(&mut sources[0], &mut pieces[0])?;
        next_piece(&mut sources[1], &mut pieces[1])?;
        if piece
            .iter()
            .enumerate()
            .any(|(at, byte)| pieces.iter().all(|source| source.get(at) != Some(byte)))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Calls `ask` with ever more room, until that is enough.
fn sized(ask: impl Fn(&mut [u8]) -> rustix::io::Result<usize>) -> rustix::io::Result<Vec<u8>> {
    let mut bytes = vec![0; 256];
    loop {
        match ask(&mut bytes) {
            Err(Errno::RANGE) => bytes.resize(bytes.len() * 4, 0),
            len => return Ok(bytes[..len?].to_vec()),
        }
    }
}

fn attribute_names(file: &File) -> io::Result<Vec<Vec<u8>>> {
    match sized(|buffer| fs::flistxattr(file, buffer)) {
        Err(Errno::NOTSUP) => Ok(Vec::new()),
        list => Ok(list?
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(Vec::from)
            .collect()),
    }
}

fn copy_extended_attributes(from: &File, to: &File) -> io::Result<()> {
    // The system sets these itself, and a write would clear a file's capabilities.
    let is_ours = |name: &Vec<u8>| !name.starts_with(b"security.") || name == b"security.selinux";
    let names = attribute_names(from)?;
    for inherited in attribute_names(to)?
        .iter()
        .filter(|name| name.starts_with(b"system.") && !names.contains(name))
    {
        fs::fremovexattr(to, &inherited[..])?;
    }
    for name in names.iter().filter(|name| is_ours(name)) {
        let value = sized(|buffer| fs::fgetxattr(from, &name[..], buffer))?;
        match fs::fsetxattr(to, &name[..], &value, XattrFlags::empty()) {
            // The copy is on another kind of filesystem, or the label is not ours to choose.
            Err(Errno::NOTSUP) => {}
            Err(Errno::ACCESS | Errno::PERM) if name.starts_with(b"security.") => {}
            set => set?,
        }
    }
    Ok(())
}

/// Gives `to` the owner, as far as this process may, and the extended attributes of what was `found` at `from`.
pub fn copy_attributes(from: &Name, found: &Found, to: &Name) -> io::Result<()> {
    let give = |uid| {
        fs::chownat(
            &*to.folder,
            &to.name[..],
            uid,
            Some(Gid::from_raw(found.gid)),
            AtFlags::SYMLINK_NOFOLLOW,
        )
    };
    let present = to.look()?;
    if (present.uid, present.gid) != (found.uid, found.gid) {
        match give(found.is_own().then(|| Uid::from_raw(found.uid))) {
            Err(Errno::PERM) if !found.can_be_matched() => {}
            given => given?,
        }
    }
    if !matches!(found.state.kind, Kind::File | Kind::Directory) {
        return Ok(());
    }
    match from.open() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        source => copy_extended_attributes(&source?, &to.open()?),
    }
}

impl Name {
    /// Makes `to` a copy of this, with all that is in it.
    pub fn copy_to(&self, to: &Self) -> io::Result<()> {
        let found = self.look()?;
        match found.state.kind {
            Kind::File => write_leaving_holes(&mut self.open()?, &to.create()?, is_sparse(&found))?,
            Kind::Symlink => to.make_symlink(&self.read_link()?)?,
            Kind::Directory => {
                to.make_folder()?;
                let folder = to.open_folder()?;
                self.entries()?
                    .iter()
                    .try_for_each(|entry| entry.copy_to(&Self::new(&folder, &entry.name)))?;
            }
            kind => to.make_special(kind)?,
        }
        copy_attributes(self, &found, to)?;
        if found.state.kind != Kind::Symlink {
            // A copy that has become ours must not run with our rights.
            let set_ids = if found.can_be_matched() || found.state.is_directory() {
                found.set_ids
            } else {
                0
            };
            to.set_all_mode_bits(found.state.mode | set_ids)?;
        }
        to.set_modified(found.state.modified)
    }
}
