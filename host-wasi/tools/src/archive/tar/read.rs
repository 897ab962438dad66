//! Goes through the chosen members of an archive, to list, unpack or compare them.

use super::extract::Extractor;
use super::header::{Header, kind};
use super::listing::Listing;
use super::members::Members;
use super::names::{Names, enter};
use super::options::{opt, time_option};
use super::transform::Transforms;
use crate::archive::format::Format;
use crate::support::path::{base_name, components, join, trim_slashes};
use crate::support::prelude::*;

pub fn occurrence(args: &Arguments) -> Outcome<Option<usize>> {
    if args.value(opt::OCCURRENCE) == Some(b"") {
        Ok(Some(1))
    } else {
        count_option(args, opt::OCCURRENCE, "number")
    }
}

/// Gives members the names that they have as files.
struct Placement {
    transforms: Transforms,
    stripped: usize,
    top: Option<Vec<u8>>,
    keeps_root: bool,
    warned: bool,
}

impl Placement {
    fn new(args: &Arguments) -> Outcome<Self> {
        let top = match args.value(opt::ONE_TOP_LEVEL) {
            Some(b"") => {
                let name = base_name(args.value(opt::FILE).unwrap_or_default());
                let plain = Format::ALL
                    .iter()
                    .find_map(|format| format.expanded_name(name));
                let stem = plain
                    .as_deref()
                    .unwrap_or(name)
                    .strip_suffix(b".tar")
                    .or(plain.as_deref());
                Some(
                    stem.ok_or(
                        "Cannot deduce top-level directory name; please set it explicitly with --one-top-level=DIR"
                            .to_owned(),
                    )?
                    .to_vec(),
                )
            }
            given => given.map(<[u8]>::to_vec),
        };
        let stripped =
            count_option(args, opt::STRIP_COMPONENTS, "number of elements")?.unwrap_or(0);
        let transforms = Transforms::new(args)?;
        Ok(Self {
            transforms,
            stripped,
            top,
            keeps_root: args.has(opt::ABSOLUTE_NAMES),
            warned: false,
        })
    }

    /// Empty if nothing is left of the name.
    fn place(&mut self, cx: &mut Context, mut name: &[u8]) -> Vec<u8> {
        let slashes = |name: &[u8]| name.iter().take_while(|&&byte| byte == b'/').count();
        if name.starts_with(b"/") && !self.keeps_root {
            if !std::mem::replace(&mut self.warned, true) {
                cx.warn("Removing leading `/' from member names".into());
            }
            name = if slashes(name) == name.len() {
                b"."
            } else {
                &name[slashes(name)..]
            };
        }
        for _ in 0..self.stripped.min(name.len()) {
            name = &name[slashes(name)..];
            name = &name[memchr::memchr(b'/', name).unwrap_or(name.len())..];
            name = &name[slashes(name)..];
        }
        match &self.top {
            Some(top)
                if !name.is_empty()
                    && !components(name)
                        .take(components(top).count())
                        .eq(components(top)) =>
            {
                join(top, name)
            }
            _ => name.to_vec(),
        }
    }

    fn apply(&mut self, cx: &mut Context, header: &Header) -> Header {
        let mut placed = header.clone();
        placed.name = trim_slashes(&placed.name).to_vec();
        self.transforms.apply(&mut placed);
        placed.name = self.place(cx, &placed.name);
        if header.kind == kind::HARD_LINK {
            placed.link = self.place(cx, &placed.link);
        } else if header.name.ends_with(b"/") && !placed.name.is_empty() {
            placed.name = join(&placed.name, b"");
        }
        placed
    }
}

async fn has_same_contents(cx: &Context, members: &mut Members, path: &[u8]) -> Outcome<bool> {
    let mut reader = Reader::open(&cx.os, path)
        .await
        .map_err(|error| format!("{}: Cannot open: {error}", show(path)))?;
    while let piece @ [_, ..] = members.next_piece().await? {
        if !reader.fill_to(piece.len()).await?.starts_with(piece) {
            return Ok(false);
        }
        reader.consume(piece.len());
    }
    Ok(true)
}

async fn compare(
    cx: &mut Context,
    args: &Arguments,
    members: &mut Members,
    header: &Header,
) -> Outcome {
    let path = trim_slashes(&header.name);
    let found = if args.has(opt::DEREFERENCE) {
        cx.os.stat(path)
    } else {
        cx.os.lstat(path)
    };
    let Ok(file) =
        found.map_err(|error| cx.warn(format!("{}: Warning: Cannot stat: {error}", show(path))))
    else {
        cx.status = cx.status.max(1);
        return Ok(());
    };
    let not_linked = format!("Not linked to {}", show(&header.link));
    let mode = ("Mode differs", file.mode != header.mode);
    let findings = match (header.kind, file.kind) {
        (kind::HARD_LINK, _) => {
            vec![(
                &*not_linked,
                !cx.os
                    .lstat(&header.link)
                    .is_ok_and(|other| other.is_same_file(&file)),
            )]
        }
        (kind::SYMLINK, FileKind::Symlink) => {
            vec![("Symlink differs", cx.os.read_link(path)? != header.link)]
        }
        (kind::FOLDER, FileKind::Directory) | (kind::FIFO, FileKind::Fifo) => vec![mode],
        (kind::FILE, FileKind::File) => vec![
            mode,
            ("Uid differs", u64::from(file.uid) != header.ids[0]),
            ("Gid differs", u64::from(file.gid) != header.ids[1]),
            (
                "Mod time differs",
                file.modified.seconds != header.time.seconds,
            ),
            ("Size differs", file.size != header.size),
            (
                "Contents differ",
                file.size == header.size && !has_same_contents(cx, members, path).await?,
            ),
        ],
        _ => vec![("File type differs", true)],
    };
    for (finding, _) in findings.iter().filter(|(_, holds)| *holds) {
        writeln!(cx.out, "{}: {finding}", show(path));
        cx.status = cx.status.max(1);
    }
    Ok(())
}

/// `action` is the option that asked for it.
pub async fn read(
    cx: &mut Context,
    args: &Arguments,
    action: Opt,
    members: &mut Members,
    names: &mut Names,
) -> Outcome {
    let mut listing = Listing::new(cx, args, args.has(opt::TO_STDOUT)).await?;
    let (mut placement, mut extractor, occurrence) = (
        Placement::new(args)?,
        Extractor::new(cx, args)?,
        occurrence(args)?,
    );
    if occurrence.is_some() && names.list.is_empty() {
        usage!("--occurrence is meaningless without a file list");
    }
    let since = time_option(
        cx,
        args,
        args.last_of(&[opt::NEWER_MTIME]).unwrap_or(opt::NEWER),
    )
    .await?;
    let (mut awaited, mut current) = (
        args.value(opt::STARTING_FILE).map(trim_slashes),
        cx.os.cwd()?,
    );
    while let Some(header) = members.next(&*cx.os).await? {
        cx.breathe().await?;
        listing.report_progress(cx, members.source.position).await?;
        awaited.take_if(|first| {
            trim_slashes(&header.name) == *first || header.name.starts_with(&join(first, b""))
        });
        let is_due = awaited.is_none() && since.is_none_or(|since| header.time >= since);
        let Some(folder) = names.choose(&header.name, occurrence).filter(|_| is_due) else {
            if header.kind == kind::FOLDER && args.has(opt::SHOW_OMITTED_DIRS) {
                cx.warn(format!("{}: Omitting", show(trim_slashes(&header.name))));
            }
            continue;
        };
        if action != opt::LIST && folder != current {
            extractor.unpacker.finish(&*cx.os)?;
            enter(cx, folder)?;
            current = folder.to_vec();
        }
        let placed = placement.apply(cx, &header);
        if action == opt::EXTRACT
            && args.has(opt::CONFIRMATION)
            && !cx
                .confirm(format!("extract {}", quote_value(&placed.name)))
                .await
        {
            continue;
        } else if action == opt::LIST || !placed.name.is_empty() {
            listing
                .announce(cx, &placed, [&header.name, &placed.name], members.start)
                .await?;
        }
        match action {
            _ if placed.name.is_empty() || header.kind == kind::LABEL => {}
            opt::EXTRACT => extractor.extract(cx, members, &placed).await?,
            opt::COMPARE => compare(cx, args, members, &placed).await?,
            _ => {}
        }
    }
    if members.source.position == 0 && members.source.format.is_none() {
        fail!("This does not look like a tar archive");
    }
    listing
        .announce_end(cx, members.start, members.saw_zeros)
        .await?;
    extractor.unpacker.finish(&*cx.os)?;
    members.drain(&*cx.os).await?;
    listing.report_progress(cx, members.source.position).await?;
    names.report_missing(cx, occurrence);
    awaited.map_or(Ok(()), |first| {
        fail!("{}: Not found in archive", show(first))
    })
}
