//! `zip` and `unzip`. An archive is held in memory, as its index is at the end.

use super::deflate::{Deflater, Inflater};
use super::unpack::{Content, Unpacker};
use crate::support::mode::kind_bits;
use crate::support::path::{base_name, components, create_parents, join};
use crate::support::prelude::*;
use crate::support::time::{civil_from_seconds, seconds_from_civil};
use crate::support::walk::{Entry, Follow, Visit, Walk};
use jiff::tz::TimeZone;
use tellin_os::{Fd, STDOUT};
use tellin_text::stream::BLOCK;

options! {
    mod zip;
    RECURSE_PATHS = "-r, --recurse-paths": "add what folders hold",
    JUNK_PATHS = "-j, --junk-paths": "record only the last part of each name",
    NO_DIR_ENTRIES = "-D, --no-dir-entries": "record no folders",
    SYMLINKS = "-y, --symlinks": "record links as links",
    DELETE = "-d, --delete": "remove these members",
    EXCLUDE = "-x, --exclude": "skip names that match the patterns that follow",
    INCLUDE = "-i, --include": "take only those",
    QUIET = "-q, --quiet": "print nothing",
    LEVEL = "-NUM": "the effort, from 0 to 9",
    @no_effect
    "-X": "no extra attributes are recorded",
}

pub const ZIP: Utility = utility!(
    zip,
    "Usage: zip [OPTION]... ARCHIVE FILE... [-x PATTERN...] [-i PATTERN...]
Add files to a zip archive.",
    zip
)
.failing_with(16);

options! {
    mod unzip;
    LIST = "-l": "list the members",
    INFO = "-Z": "with -1, list only their names",
    NAMES_ONLY = "-1": "see -Z",
    TEST = "-t": "check them",
    PIPE = "-p": "unpack to standard output",
    DIRECTORY = "-d DIR": "unpack into DIR",
    JUNK_PATHS = "-j": "unpack without folders",
    OVERWRITE = "-o": "overwrite files",
    NEVER_OVERWRITE = "-n": "never do so",
    EXCLUDE = "-x": "skip names that match the patterns that follow",
    QUIET = "-q": "print less",
}

pub const UNZIP: Utility = utility!(
    unzip,
    "Usage: unzip [OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...]
List or unpack a zip archive. Nothing is unpacked outside the target folder.",
    unzip
)
.failing_with(9);

const LOCAL: &[u8] = b"PK\x03\x04";
const CENTRAL: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const DEFLATED: u32 = 8;

#[derive(Default)]
struct Member {
    name: Vec<u8>,
    flags: u32,
    method: u32,
    /// In the form of MS-DOS.
    stamp: u32,
    checksum: u32,
    size: u32,
    /// With the bits of its type, or 0.
    mode: u32,
    data: Vec<u8>,
}

/// Each part of a stamp: where it starts, its bits, and what its unit and its zero stand for.
const STAMP: [(u32, u32, i64, i64); 6] =
    [(25, 127, 1, 1980), (21, 15, 1, 0), (16, 31, 1, 0), (11, 31, 1, 0), (5, 63, 1, 0), (0, 31, 2, 0)];

fn read_members(archive: &[u8]) -> Option<Vec<Member>> {
    let number = |at: usize, size: usize| {
        Some(archive.get(at..)?.get(..size)?.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
    };
    let count = |at, size| number(at, size).map(|value| value as usize);
    let end = memchr::memmem::rfind(archive, END)?;
    let (mut at, mut members, mut unclaimed) = (count(end + 16, 4)?, Vec::new(), archive.len());
    for _ in 0..count(end + 10, 2)? {
        archive.get(at..)?.strip_prefix(CENTRAL)?;
        let (local, length) = (count(at + 42, 4).filter(|&local| local < archive.len())?, count(at + 20, 4)?);
        // Members that overlap could expand without bound.
        unclaimed = unclaimed.checked_sub(length)?;
        members.push(Member {
            name: archive.get(at + 46..)?.get(..count(at + 28, 2)?)?.to_vec(),
            flags: number(at + 8, 2)?,
            method: number(at + 10, 2)?,
            stamp: number(at + 12, 4)?,
            checksum: number(at + 16, 4)?,
            size: number(at + 24, 4)?,
            mode: number(at + 40, 2)?,
            data: archive.get(local + 30 + count(local + 26, 2)? + count(local + 28, 2)?..)?.get(..length)?.to_vec(),
        });
        at += 46 + count(at + 28, 2)? + count(at + 30, 2)? + count(at + 32, 2)?;
    }
    Some(members)
}

fn write_members(members: &[Member]) -> Option<Vec<u8>> {
    let fields = |values: &[(u32, usize)]| {
        values.iter().flat_map(|(value, size)| value.to_le_bytes().into_iter().take(*size)).collect::<Vec<u8>>()
    };
    let (mut archive, mut index) = (Vec::new(), Vec::new());
    for Member { name, flags, method, stamp, checksum, size, mode, data } in members {
        let shared = fields(&[
            (if *method == 0 { 10 } else { 20 }, 2),
            (flags & !8, 2),
            (*method, 2),
            (*stamp, 4),
            (*checksum, 4),
            (data.len() as u32, 4),
            (*size, 4),
            (name.len() as u32, 2),
            (0, 2),
        ]);
        index.extend(
            [CENTRAL, b"\x1e\x03", &shared, &fields(&[(0, 4), (0, 4), (*mode, 2), (archive.len() as u32, 4)]), name]
                .concat(),
        );
        archive.extend([LOCAL, &shared, name, data].concat());
    }
    let count = u16::try_from(members.len()).ok()?.into();
    let end = fields(&[
        (0, 4),
        (count, 2),
        (count, 2),
        (index.len() as u32, 4),
        (u32::try_from(archive.len()).ok()?, 4),
        (0, 2),
    ]);
    Some([&archive, &index, END, &end].concat())
}

/// The operands after the archive: those before any of `-x` and `-i`, and the patterns after each.
fn operand_lists(args: &Arguments) -> [Vec<&[u8]>; 3] {
    let mut lists = [Vec::new(), Vec::new(), Vec::new()];
    for (index, operand) in args.operands.iter().enumerate().skip(1) {
        let option = args
            .flags
            .iter()
            .rfind(|flag| flag.position <= index && [zip::EXCLUDE, unzip::EXCLUDE, zip::INCLUDE].contains(&flag.name));
        lists[option.map_or(0, |flag| if flag.name != zip::INCLUDE { 1 } else { 2 })].push(&operand[..]);
    }
    lists
}

fn any_matches(cx: &Context, patterns: &[&[u8]], name: &[u8]) -> bool {
    patterns.iter().any(|pattern| cx.pattern(pattern.strip_prefix(b"./").unwrap_or(pattern), false).matches(name))
}

async fn pack(cx: &Context, args: &Arguments, entry: &Entry, name: Vec<u8>, zone: &TimeZone) -> Outcome<Member> {
    let (file, level) = (entry.metadata(&*cx.os)?, args.value(zip::LEVEL).and_then(parse).unwrap_or(6u32).min(9));
    let contents = match file.kind {
        FileKind::Directory => Vec::new(),
        FileKind::Symlink => cx.os.read_link(&entry.path)?,
        _ => cx.contents(&entry.path).await?,
    };
    let (mut deflater, mut data) = (Deflater::new(level), Vec::new());
    for chunk in contents.chunks(BLOCK).chain([&[][..]]) {
        deflater.push(chunk, &mut data);
        cx.os.yield_now().await;
    }
    let time = civil_from_seconds(file.modified.seconds, zone).unwrap_or_default();
    let stamp = time
        .iter()
        .zip(STAMP)
        .map(|(part, (shift, most, unit, zero))| (((part - zero) / unit).clamp(0, most.into()) as u32) << shift)
        .sum();
    let size = u32::try_from(contents.len()).map_err(|_| "a member cannot reach 4 GiB".to_owned())?;
    let (method, data) = if data.len() < contents.len() { (DEFLATED, data) } else { (0, contents) };
    let flags = if name.is_ascii() { 0 } else { 1 << 11 };
    Ok(Member {
        name,
        flags,
        method,
        stamp,
        checksum: deflater.check.sum(),
        size,
        mode: file.mode | kind_bits(file.kind),
        data,
    })
}

async fn zip(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 2, usize::MAX)?;
    let given = &args.operands[0][..];
    let path = [given, if base_name(given).contains(&b'.') || given == b"-" { b"" } else { b".zip" }].concat();
    let ([roots, excluded, included], zone, quiet) =
        (operand_lists(args), cx.time_zone().await, args.has(zip::QUIET) || given == b"-");
    let existing = cx.os.read_file(&path).await.unwrap_or_default();
    let mut members = if existing.is_empty() {
        Vec::new()
    } else {
        read_members(&existing).ok_or_else(|| format!("{}: Zip file structure invalid", show(&path)))?
    };
    let mut changed = false;
    for member in members
        .extract_if(.., |member| args.has(zip::DELETE) && any_matches(cx, &roots, &member.name))
        .collect::<Vec<_>>()
    {
        (!quiet).then(|| writeln!(cx.out, "deleting: {}", show(&member.name)));
        changed = true;
    }
    let mut places: std::collections::BTreeMap<_, _> =
        members.iter().map(|member| member.name.clone()).zip(0..).collect();
    for root in roots.iter().filter(|_| !args.has(zip::DELETE)) {
        let mut walk = Walk::new(&cx.os, root, if args.has(zip::SYMLINKS) { Follow::Never } else { Follow::Always });
        while let Some(visit) = walk.next() {
            let Visit::Enter(entry) = visit else {
                if let Visit::Missing(path, _) | Visit::Unreadable(path, _) = visit
                    && !quiet
                {
                    writeln!(cx.out, "\tzip warning: name not matched: {}", show(&path));
                }
                continue;
            };
            if !args.has(zip::RECURSE_PATHS) {
                walk.prune();
            }
            let parts: Vec<_> =
                components(if args.has(zip::JUNK_PATHS) { base_name(&entry.path) } else { &entry.path }).collect();
            let name = [&parts.join(&b'/')[..], if entry.is_dir() { b"/" } else { b"" }].concat();
            let is_unwanted =
                any_matches(cx, &excluded, &name) || !(included.is_empty() || any_matches(cx, &included, &name));
            if is_unwanted
                || parts.is_empty()
                || (entry.is_dir() && args.has_any(&[zip::JUNK_PATHS, zip::NO_DIR_ENTRIES]))
                || components(&path).eq(components(&entry.path))
            {
                continue;
            }
            let (place, member) =
                (*places.entry(name.clone()).or_insert(members.len()), pack(cx, args, &entry, name, &zone).await?);
            let saved =
                (200 * (u64::from(member.size) - member.data.len() as u64) / u64::from(member.size.max(1))).div_ceil(2);
            let (verb, how) = (
                if place < members.len() { "updating" } else { "  adding" },
                if member.method == 0 { "stored" } else { "deflated" },
            );
            (!quiet).then(|| writeln!(cx.out, "{verb}: {} ({how} {saved}%)", show(&member.name)));
            members.splice(place..members.len().min(place + 1), [member]);
            changed = true;
        }
    }
    if !changed {
        writeln!(cx.out, "\nzip error: Nothing to do! ({})", show(&path));
        return Err(Failure::Status(12));
    }
    let archive = write_members(&members).ok_or("an archive cannot reach 4 GiB or 65536 members".to_owned())?;
    Ok(if given == b"-" {
        cx.out.send(&archive).await
    } else {
        cx.write_file(&path, OpenOptions::CREATE, &archive).await
    }?)
}

impl Member {
    fn time(&self) -> [i64; 6] {
        STAMP.map(|(shift, most, unit, zero)| i64::from(self.stamp >> shift & most) * unit + zero)
    }

    /// Writes the contents to `to`. Returns the last block, which for a short member is all of them.
    async fn expand(&self, os: &dyn Os, to: Option<Fd>) -> Outcome<Vec<u8>> {
        if self.flags & 1 != 0 || ![0, DEFLATED].contains(&self.method) {
            fail!("it is encrypted, or compressed with other than deflate");
        }
        let (mut inflater, mut rest, mut block, mut ended) = (Inflater::new(), &self.data[..], Vec::new(), false);
        while !ended {
            block.clear();
            if self.method == DEFLATED {
                (rest, ended) = inflater
                    .pull(rest, &mut block)
                    .map(|(used, ended)| (&rest[used..], ended))
                    .map_err(String::from)?;
            } else {
                inflater.check.update(rest);
                (block, ended) = (rest.to_vec(), true);
            }
            if let Some(fd) = to {
                os.write_all(fd, &block).await?;
            }
            os.yield_now().await;
        }
        if inflater.check.sum() == self.checksum { Ok(block) } else { fail!("bad CRC") }
    }

    async fn unpack(&self, cx: &mut Context, args: &Arguments, unpacker: &mut Unpacker, zone: &TimeZone) -> Outcome {
        let (os, is_folder) = (cx.os.clone(), self.name.ends_with(b"/"));
        let path = if args.has(unzip::JUNK_PATHS) { base_name(&self.name) } else { &self.name };
        if os.lstat(path).is_ok() && (is_folder || args.has(unzip::NEVER_OVERWRITE))
            || (is_folder && args.has(unzip::JUNK_PATHS))
        {
            return Ok(());
        } else if os.lstat(path).is_ok() && !args.has(unzip::OVERWRITE) {
            cx.note(format!("{} exists, and is kept: use -o to replace it", show(path)));
            cx.status = cx.status.max(1);
            return Ok(());
        }
        let (content, verb) = match self.mode & 0o170000 {
            _ if is_folder => (Content::Folder, "creating"),
            0o120000 => (Content::Symlink(self.expand(&*os, None).await?), "linking"),
            _ => (Content::File, if self.method == 0 { "extracting" } else { "inflating" }),
        };
        let mode = if self.mode != 0 { self.mode & 0o777 } else { !cx.umask() & if is_folder { 0o777 } else { 0o666 } };
        let time = seconds_from_civil(self.time(), zone).unwrap_or(0);
        if let Some(fd) = unpacker.create(&*os, path, &content, mode, time).await? {
            let outcome = self.expand(&*os, Some(fd)).await;
            Unpacker::close(&*os, fd, path, mode, time).map_err(Failure::from).and(outcome)?;
        }
        let shown = show(&join(args.value(unzip::DIRECTORY).unwrap_or_default(), path));
        (!args.has(unzip::QUIET))
            .then(|| writeln!(cx.out, "{verb:>11}: {}", if is_folder { shown } else { format!("{shown:22}  ") }));
        Ok(())
    }
}

fn list(members: &[Member], framed: bool, out: &mut Writer) {
    framed.then(|| writeln!(out, "  Length      Date    Time    Name\n---------  ---------- -----   ----"));
    for member in members {
        let [year, month, day, hour, minute, _] = member.time();
        writeln!(out, "{:9}  {year}-{month:02}-{day:02} {hour:02}:{minute:02}   {}", member.size, show(&member.name));
    }
    let (total, ending) =
        (members.iter().map(|member| u64::from(member.size)).sum::<u64>(), if members.len() == 1 { "" } else { "s" });
    framed.then(|| writeln!(out, "{:30}-------\n{total:9}{:21}{} file{ending}", "---------", "", members.len()));
}

async fn unzip(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let given = &args.operands[0][..];
    let path = [given, if cx.os.stat(given).is_ok_and(|file| !file.is_dir()) { b"" } else { b".zip" }].concat();
    let archive = cx
        .os
        .read_file(&path)
        .await
        .map_err(|_| format!("cannot find or open {0}, {0}.zip or {0}.ZIP.", show(given)))?;
    let ([wanted, excluded, _], zone, quietness) =
        (operand_lists(args), cx.time_zone().await, args.values(unzip::QUIET).count());
    (!args.has_any(&[unzip::QUIET, unzip::PIPE, unzip::INFO])).then(|| writeln!(cx.out, "Archive:  {}", show(&path)));
    let mut members = read_members(&archive)
        .ok_or_else(|| format!("{} is not a zip archive, is damaged, or needs Zip64", show(&path)))?;
    for pattern in wanted
        .iter()
        .filter(|pattern| !members.iter().any(|member| any_matches(cx, &[pattern], &member.name)))
        .collect::<Vec<_>>()
    {
        cx.note(format!("caution: filename not matched:  {}", show(pattern)));
        cx.status = 11;
    }
    members.retain(|member| {
        (wanted.is_empty() || any_matches(cx, &wanted, &member.name)) && !any_matches(cx, &excluded, &member.name)
    });
    match args.last_of(&[unzip::LIST, unzip::INFO]) {
        Some(unzip::LIST) => list(&members, quietness < 2, &mut cx.out),
        Some(_) if args.has(unzip::NAMES_ONLY) => members.iter().for_each(|member| cx.out.line(&member.name)),
        Some(_) => usage!("-Z needs -1"),
        None => {
            if let Some(folder) = args.value(unzip::DIRECTORY) {
                create_parents(&*cx.os, &join(folder, b"x"))
                    .and_then(|()| cx.os.chdir(folder))
                    .map_err(|error| format!("{}: {error}", show(folder)))?;
            }
            cx.trouble = 2;
            let mut unpacker = Unpacker::default();
            for member in &members {
                let outcome = match args.last_of(&[unzip::PIPE, unzip::TEST]) {
                    Some(option) => member.expand(&*cx.os, (option == unzip::PIPE).then_some(STDOUT)).await.map(drop),
                    None => member.unpack(cx, args, &mut unpacker, &zone).await,
                };
                match outcome {
                    Err(Failure::Fatal(problem)) => cx.error(format!("{}: {problem}", show(&member.name))),
                    _ if args.has(unzip::TEST) && quietness == 0 => {
                        writeln!(cx.out, "    testing: {:22}   OK", show(&member.name))
                    }
                    _ => cx.breathe().await?,
                }
            }
            (args.has(unzip::TEST) && cx.status == 0 && quietness < 2)
                .then(|| writeln!(cx.out, "No errors detected in compressed data of {}.", show(&path)));
            unpacker.finish(&*cx.os)?;
        }
    }
    Ok(())
}
