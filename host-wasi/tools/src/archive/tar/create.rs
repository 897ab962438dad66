use super::header::{BLOCK, Header};
use super::{Listing, excluded, has_name, opt};
use crate::archive::deflate::Deflater;
use crate::sed::Renaming;
use crate::support::dates::parse_date;
use crate::support::path::{join, trim_slashes};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use std::collections::BTreeMap;
use tellin_os::{Fd, STDOUT};

const RECORD: u64 = 20 * BLOCK as u64;

struct Packer<'a> {
    args: &'a Arguments,
    out: Writer,
    deflater: Option<Deflater>,
    written: u64,
    time: Option<i64>,
    /// The first name of each file that has several.
    linked: BTreeMap<(u64, u64), Vec<u8>>,
    listing: Listing,
    renaming: Renaming,
    /// For `--remove-files`, as absolute names.
    archived: Vec<Vec<u8>>,
}

impl Packer<'_> {
    async fn write(&mut self, bytes: &[u8]) -> Outcome {
        self.written += bytes.len() as u64;
        match &mut self.deflater {
            Some(deflater) if !bytes.is_empty() => deflater.push(bytes, &mut self.out),
            _ => self.out.put(bytes),
        }
        Ok(self.out.spill().await?)
    }

    async fn pad(&mut self, unit: u64) -> Outcome {
        self.write(&vec![0; (self.written.next_multiple_of(unit) - self.written) as usize]).await
    }

    fn header(&mut self, cx: &Context, name: &[u8], path: &[u8], file: &Metadata) -> Outcome<Header> {
        let mut header = Header {
            name: name.to_vec(),
            mode: file.mode,
            time: self.time.unwrap_or(file.modified.seconds),
            ..Header::default()
        };
        (header.ids, header.owners) =
            ([file.uid.into(), file.gid.into()], [cx.user_name(file.uid).into(), cx.group_name(file.gid).into()]);
        for (index, option) in [opt::OWNER, opt::GROUP].into_iter().enumerate() {
            if let Some(owner) = self.args.value(option) {
                (header.ids[index], header.owners[index]) = parse(owner)
                    .map_or((0, owner.to_vec()), |id| (id, if id == 0 { b"root".into() } else { Vec::new() }));
            }
            header.owners[index].retain(|_| !self.args.has(opt::NUMERIC_OWNER));
        }
        match file.kind {
            _ if let Some(first) = self.linked.get(&(file.device, file.inode)) => {
                (header.kind, header.link) = (b'1', first.clone())
            }
            FileKind::File => (header.kind, header.size) = (b'0', file.size),
            FileKind::Symlink => (header.kind, header.link) = (b'2', cx.os.read_link(path)?),
            FileKind::Directory => (header.kind, header.name) = (b'5', [trim_slashes(name), b"/"].concat()),
            FileKind::Fifo => header.kind = b'6',
            _ => fail!("{}: devices and sockets cannot be archived", show(path)),
        }
        if file.links > 1 && header.kind == b'0' {
            self.linked.insert((file.device, file.inode), name.to_vec());
        }
        Ok(header)
    }

    async fn add(&mut self, cx: &mut Context, entry: &Entry, skipped: usize) -> Outcome {
        let (path, file) = (&entry.path, entry.metadata(&*cx.os)?);
        if cx.os.fstat(self.out.fd()).is_ok_and(|archive| archive.is_same_file(&file)) {
            cx.warn(format!("{}: file is the archive; not dumped", show(path)));
            return Ok(());
        }
        let mut header = self.header(cx, if path.len() > skipped { &path[skipped..] } else { b"." }, path, &file)?;
        let opened = if header.size > 0 { Some(Reader::open(&cx.os, path).await) } else { None };
        let mut reader = opened.transpose().map_err(|error| format!("{}: Cannot open: {error}", show(path)))?;
        self.listing.announce(cx, &header, &[&path[..skipped], &header.name].concat());
        header.rename(&self.renaming);
        if self.args.has(opt::REMOVE_FILES) {
            self.archived.push(if path.starts_with(b"/") { path.clone() } else { join(&cx.os.cwd()?, path) });
        }
        self.write(&header.encode()).await?;
        let mut left = header.size;
        while let Some(reader) = reader.as_mut().filter(|_| left > 0) {
            // A file that shrinks is filled out with zeros.
            let chunk = reader.next_chunk().await?.unwrap_or(&[0; BLOCK]);
            let chunk = &chunk[..left.min(chunk.len() as u64) as usize];
            left -= chunk.len() as u64;
            self.write(chunk).await?;
        }
        self.pad(BLOCK as u64).await
    }

    async fn add_tree(&mut self, cx: &mut Context, root: &[u8]) -> Outcome {
        let (args, patterns) = (self.args, excluded(cx, self.args).await?);
        let climbs =
            memchr::memmem::rfind(root, b"../").filter(|&at| at == 0 || root[at - 1] == b'/').map_or(0, |at| at + 3);
        let skipped = climbs + root[climbs..].iter().take_while(|&&byte| byte == b'/').count();
        if skipped > 0 {
            cx.warn(format!("Removing leading `{}' from member names", show(&root[..skipped])));
        }
        let mut walk = Walk::new(&cx.os, root, if args.has(opt::DEREFERENCE) { Follow::Always } else { Follow::Never });
        while let Some(visit) = walk.next() {
            let outcome = match visit {
                Visit::Enter(entry) if has_name(&patterns, &entry.path) => {
                    walk.prune();
                    continue;
                }
                Visit::Enter(entry) => self.add(cx, &entry, skipped).await,
                Visit::Leave(_) => Ok(()),
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    Err(format!("{}: Cannot stat: {error}", show(&path)).into())
                }
            };
            if args.has(opt::NO_RECURSION) {
                walk.prune();
            }
            cx.carry_on(outcome).await?;
        }
        Ok(())
    }
}

/// Writes members at the position of `fd`, which is `written` bytes into the archive.
pub async fn create(cx: &mut Context, args: &Arguments, fd: Fd, written: u64, compressed: bool) -> Outcome {
    let (zone, now) = (cx.time_zone().await, cx.os.now());
    let time = args
        .value(opt::MTIME)
        .map(|text| parse_date(text, now, &zone).ok_or_else(|| format!("invalid date {}", quote_value(text))))
        .transpose()?;
    let listing = Listing::new(cx, args.values(opt::VERBOSE).count(), fd == STDOUT).await;
    let (out, deflater, time) =
        (Writer::new(&cx.os, fd), compressed.then(|| Deflater::new(6)), time.map(|time| time.seconds));
    let mut packer = Packer {
        args,
        out,
        deflater,
        written,
        time,
        linked: BTreeMap::new(),
        listing,
        renaming: Renaming::new(args.values(opt::TRANSFORM))?,
        archived: Vec::new(),
    };
    if compressed {
        Deflater::gzip_header(None, 0, &mut packer.out);
    }
    for position in 0..=args.operands.len() {
        for flag in args.flags.iter().filter(|flag| flag.position == position) {
            if flag.name == opt::DIRECTORY {
                super::enter(cx, &flag.value)?;
            } else if flag.name == opt::FILES_FROM {
                for root in lines(&cx.contents(&flag.value).await?, if args.has(opt::NULL) { 0 } else { b'\n' })
                    .filter(|root| !root.is_empty())
                {
                    packer.add_tree(cx, root).await?;
                }
            }
        }
        if let Some(root) = args.operands.get(position) {
            packer.add_tree(cx, root).await?;
        }
    }
    packer.write(&[0; 2 * BLOCK]).await?;
    packer.pad(RECORD).await?;
    packer.deflater.into_iter().for_each(|deflater| deflater.finish_gzip(&mut packer.out));
    packer.out.flush().await?;
    for path in packer.archived.iter().rev().filter(|_| cx.status == 0).collect::<Vec<_>>() {
        cx.check(
            cx.os
                .unlink(path)
                .or_else(|_| cx.os.rmdir(path))
                .map_err(|error| format!("{}: Cannot unlink: {error}", show(path))),
        );
    }
    Ok(())
}
