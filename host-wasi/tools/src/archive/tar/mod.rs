//! `tar`: opens the archive, and does what was asked with it.

mod create;
mod extract;
mod header;
mod listing;
mod members;
mod names;
mod options;
mod read;
mod sink;
mod skip;
mod transform;

use super::decode::Source;
use super::format::Format;
use crate::support::children::{shell_command, spawn};
use crate::support::edit::Edit;
use crate::support::path::trim_slashes;
use crate::support::prelude::*;
use create::Packer;
use header::kind;
use members::Members;
use names::Names;
use options::opt;
use sink::Sink;
use std::ops::Range;
use tellin_os::{Fd, Pid, STDOUT, SeekFrom, WaitStatus};

pub const TAR: Utility = utility!(
    tar,
    "Usage: tar (-c | -r | -u | -A | --delete | -t | -x | -d) [OPTION]... [FILE]...
Create, list or unpack an archive. Without -P, nothing is unpacked outside the target folder.",
    opt
)
.failing_with(2)
.rewriting(options::modernise);

const ACTIONS: [Opt; 9] = [
    opt::CREATE,
    opt::APPEND,
    opt::UPDATE,
    opt::CONCATENATE,
    opt::DELETE,
    opt::LIST,
    opt::EXTRACT,
    opt::COMPARE,
    opt::TEST_LABEL,
];
const COMPRESSORS: [(Opt, Format); 5] = [
    (opt::GZIP, Format::Gzip),
    (opt::BZIP2, Format::Bzip2),
    (opt::XZ, Format::Xz),
    (opt::LZMA, Format::Lzma),
    (opt::ZSTD, Format::Zstd),
];

fn requested_format(args: &Arguments) -> Outcome<Option<Format>> {
    let mut given = COMPRESSORS
        .iter()
        .filter(|(option, _)| args.has(*option))
        .map(|(_, format)| *format);
    let format = given.next();
    if given.next().is_some() || (format.is_some() && args.has(opt::PROGRAM)) {
        usage!("Conflicting compression options");
    }
    Ok(format)
}

async fn open(cx: &Context, path: &[u8], options: OpenOptions) -> Outcome<Fd> {
    match path {
        b"-" => Ok(if options.write { STDOUT } else { STDIN }),
        _ => Ok(cx
            .os
            .open(path, options)
            .await
            .map_err(|error| format!("{}: Cannot open: {error}", show(path)))?),
    }
}

/// Puts the command of `-I` between this process and the archive. Returns our end of the pipe.
fn start_filter(cx: &Context, command: &[u8], archive: Fd, expands: bool) -> Outcome<(Fd, Pid)> {
    let (reading, writing) = cx.os.pipe()?;
    let (ours, theirs, script, dups) = match expands {
        true => (
            reading,
            writing,
            [command, b" -d"].concat(),
            [(archive, STDIN), (writing, STDOUT)],
        ),
        false => (
            writing,
            reading,
            command.to_vec(),
            [(reading, STDIN), (archive, STDOUT)],
        ),
    };
    let child = spawn(&*cx.os, &shell_command(&script), &cx.invocation.env, &dups)?;
    cx.os.close(theirs)?;
    Ok((ours, child))
}

async fn finish_filter(cx: &Context, filter: Option<(Fd, Pid)>) -> Outcome {
    let Some((fd, child)) = filter else {
        return Ok(());
    };
    cx.os.close(fd)?;
    match cx.os.wait(child).await? {
        WaitStatus::Exited(0) => Ok(()),
        status => fail!("Child returned status {}", status.code()),
    }
}

/// Returns how many bytes were read.
async fn examine(
    cx: &mut Context,
    args: &Arguments,
    action: Opt,
    path: &[u8],
    names: &mut Names,
) -> Outcome<u64> {
    let fd = open(cx, path, OpenOptions::READ).await?;
    let filter = args
        .value(opt::PROGRAM)
        .map(|command| start_filter(cx, command, fd, true))
        .transpose()?;
    let source = Source::new(
        Reader::new(&cx.os, filter.map_or(fd, |(fd, _)| fd)),
        &Format::ALL,
    )
    .await?;
    if let Some(format) = requested_format(args)?.filter(|&format| source.format != Some(format)) {
        fail!("{}: not in {} format", show(path), format.name());
    } else if let Some((option, _)) = COMPRESSORS.iter().find(|(option, format)| {
        path == b"-" && source.format == Some(*format) && !args.has(*option)
    }) {
        fail!("Archive is compressed. Use {option} option");
    }
    let mut members = Members::new(source, args.has(opt::IGNORE_ZEROS));
    if action == opt::TEST_LABEL {
        match members
            .next(&*cx.os)
            .await?
            .filter(|first| first.kind == kind::LABEL)
        {
            Some(label) if names.list.is_empty() => cx.out.line(&label.name),
            Some(label) if names.choose(&label.name, None).is_some() => {}
            _ => cx.status = (!names.list.is_empty()).into(),
        }
        members.drain(&*cx.os).await?;
    } else if args.has(opt::LABEL) && !args.has(opt::CREATE) {
        return Err(cx.unsupported("checking a label while reading"));
    } else {
        read::read(cx, args, action, &mut members, names).await?;
    }
    finish_filter(cx, filter)
        .await
        .map(|()| members.source.position)
}

/// The members of an archive that is to be changed.
async fn plain_members(cx: &Context, args: &Arguments, fd: Fd) -> Outcome<Members> {
    let source = Source::new(Reader::new(&cx.os, fd), &Format::ALL).await?;
    if source.format.or(requested_format(args)?).is_some() || args.has(opt::PROGRAM) {
        fail!("Cannot update compressed archives");
    }
    Ok(Members::new(source, args.has(opt::IGNORE_ZEROS)))
}

async fn copy_range(cx: &Context, from: Fd, range: Range<u64>, sink: &mut Sink) -> Outcome {
    let (mut reader, mut left) = (Reader::new(&cx.os, from), range.end - range.start);
    cx.os.seek(from, SeekFrom::Start(range.start))?;
    while left > 0 {
        let chunk = reader
            .next_chunk()
            .await?
            .ok_or("Unexpected EOF in archive".to_owned())?;
        let chunk = &chunk[..left.min(chunk.len() as u64) as usize];
        left -= chunk.len() as u64;
        sink.write(chunk).await?;
    }
    Ok(())
}

async fn delete(
    cx: &mut Context,
    args: &Arguments,
    path: &[u8],
    names: &mut Names,
) -> Outcome<u64> {
    // It is read twice, which a pipe cannot be.
    let fd = if path == b"-" {
        cx.os.open_bytes(&cx.contents(path).await?)?
    } else {
        open(cx, path, OpenOptions::READ).await?
    };
    let (mut members, occurrence) = (plain_members(cx, args, fd).await?, read::occurrence(args)?);
    let (mut kept, mut start) = (Vec::new(), 0);
    while let Some(header) = members.next(&*cx.os).await? {
        if !names.list.is_empty() && names.choose(&header.name, occurrence).is_some() {
            kept.push(start..members.start);
            start = members.end;
        }
    }
    kept.push(start..members.start);
    let edit = if path == b"-" {
        None
    } else {
        Some(Edit::begin_through_links(cx, path).await?)
    };
    let rewrite = async {
        let mut sink = Sink::new(cx, args, cx.out.fd(), None, 0)?;
        for range in kept {
            copy_range(cx, fd, range, &mut sink).await?;
        }
        sink.finish().await
    };
    let outcome = rewrite.await;
    let size = match edit {
        Some(edit) => edit.conclude(cx, outcome, None).await?,
        None => outcome?,
    };
    names.report_missing(cx, occurrence);
    Ok(size)
}

async fn concatenate(
    cx: &mut Context,
    args: &Arguments,
    mut sink: Sink,
    names: &Names,
) -> Outcome<u64> {
    for name in &names.list {
        names::enter(cx, &name.folder)?;
        let other = Reader::owning(&cx.os, open(cx, &name.text, OpenOptions::READ).await?);
        let mut members = plain_members(cx, args, other.fd()).await?;
        while members.next(&*cx.os).await?.is_some() {}
        copy_range(cx, other.fd(), 0..members.start, &mut sink).await?;
    }
    sink.finish().await
}

/// Adds to an archive where its members end. If that fails, the end is marked there again.
async fn append(
    cx: &mut Context,
    args: &Arguments,
    action: Opt,
    path: &[u8],
    names: &Names,
) -> Outcome<u64> {
    let mut packer = Packer::new(cx, args, false).await?;
    let fd = open(cx, path, OpenOptions::READ_WRITE).await?;
    let mut members = plain_members(cx, args, fd).await?;
    while let Some(header) = members.next(&*cx.os).await? {
        if action == opt::UPDATE {
            let time = packer
                .present
                .entry(trim_slashes(&header.name).to_vec())
                .or_insert(i64::MIN);
            *time = header.time.seconds.max(*time);
        }
    }
    packer.archive = cx.os.fstat(fd).ok();
    let sink_at_end = |cx: &Context| {
        Sink::new(
            cx,
            args,
            fd,
            None,
            cx.os.seek(fd, SeekFrom::Start(members.start))?,
        )
    };
    let sink = sink_at_end(cx)?;
    let outcome = if action == opt::CONCATENATE {
        concatenate(cx, args, sink, names).await
    } else {
        packer.pack(cx, sink, names).await
    };
    if outcome.is_err() {
        cx.os.truncate(fd, members.start)?;
        sink_at_end(cx)?.finish().await?;
    } else if args.has(opt::REMOVE_FILES) {
        cx.os.sync(fd)?;
        packer.remove_files(cx);
    }
    outcome
}

async fn create(cx: &mut Context, args: &Arguments, path: &[u8], names: &Names) -> Outcome<u64> {
    if names.list.is_empty() && !args.has(opt::FILES_FROM) {
        usage!("Cowardly refusing to create an empty archive");
    }
    let goes_by_name =
        args.last_of(&[opt::AUTO_COMPRESS, opt::NO_AUTO_COMPRESS]) == Some(opt::AUTO_COMPRESS);
    let implied = Format::ALL
        .into_iter()
        .find(|format| goes_by_name && format.expanded_name(path).is_some());
    let (format, program) = (
        implied.or(requested_format(args)?),
        args.value(opt::PROGRAM).filter(|_| implied.is_none()),
    );
    if args.has(opt::VERIFY) && (format.is_some() || program.is_some() || path == b"-") {
        usage!("Cannot verify an archive that is compressed, or on standard output");
    }
    let (mut packer, home) = (Packer::new(cx, args, path == b"-").await?, cx.os.cwd()?);
    let fd = open(cx, path, OpenOptions::CREATE).await?;
    packer.archive = cx.os.fstat(fd).ok();
    let filter = program
        .map(|command| start_filter(cx, command, fd, false))
        .transpose()?;
    let sink = Sink::new(cx, args, filter.map_or(fd, |(fd, _)| fd), format, 0)?;
    let size = packer.pack(cx, sink, names).await?;
    finish_filter(cx, filter).await?;
    if args.has(opt::VERIFY) {
        names::enter(cx, &home)?;
        let (mut all, mut plain) = (Names::default(), Arguments::default());
        all.folder.clone_from(&names.folder);
        plain.flags.extend(
            args.flags
                .iter()
                .filter(|flag| [opt::DEREFERENCE, opt::ABSOLUTE_NAMES].contains(&flag.name))
                .cloned(),
        );
        examine(cx, &plain, opt::COMPARE, path, &mut all).await?;
    }
    if args.has(opt::REMOVE_FILES) && cx.status != 1 {
        packer
            .archive
            .filter(Metadata::is_file)
            .map(|_| cx.os.sync(fd))
            .transpose()?;
        packer.remove_files(cx);
    }
    Ok(size)
}

async fn tar(cx: &mut Context, args: &Arguments) -> Outcome {
    let [action] = ACTIONS
        .into_iter()
        .filter(|&action| args.has(action))
        .collect::<Vec<_>>()[..]
    else {
        usage!("You must specify one of the '-Acdtrux', '--delete' or '--test-label' options");
    };
    sink::record_size(args)?;
    let (path, mut names) = (
        args.value(opt::FILE)
            .or(cx.var("TAPE"))
            .unwrap_or(b"-")
            .to_vec(),
        Names::read(cx, args).await?,
    );
    let (size, verb) = match action {
        opt::APPEND | opt::UPDATE | opt::CONCATENATE if path == b"-" => {
            usage!("Options '-Aru' are incompatible with '-f -'")
        }
        opt::CREATE => (create(cx, args, &path, &names).await?, "written"),
        opt::APPEND | opt::UPDATE | opt::CONCATENATE => {
            (append(cx, args, action, &path, &names).await?, "written")
        }
        opt::DELETE => (delete(cx, args, &path, &mut names).await?, "written"),
        _ => (examine(cx, args, action, &path, &mut names).await?, "read"),
    };
    if args.has(opt::TOTALS) {
        cx.note(format!("Total bytes {verb}: {size}"));
    }
    if cx.status == cx.trouble {
        fail!("Exiting with failure status due to previous errors")
    } else {
        Ok(())
    }
}
