use super::container::Archive;
use super::member::{Member, STORED};
use super::{any_matches, operands_after, patterns};
use crate::support::edit::Edit;
use crate::support::path::{base_name, components};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use jiff::tz::TimeZone;
use std::collections::BTreeMap;
use tellin_text::pattern::Pattern;

options! {
    mod opt;
    RECURSE_PATHS = "-r, --recurse-paths": "add what folders hold",
    JUNK_PATHS = "-j, --junk-paths": "record only the last part of each name",
    NO_DIR_ENTRIES = "-D, --no-dir-entries": "record no folders",
    SYMLINKS = "-y, --symlinks": "record links as links",
    NO_EXTRA = "-X, --no-extra": "record times only as local ones, to two seconds",
    UPDATE = "-u, --update": "replace only members that are older than their files",
    FRESHEN = "-f, --freshen": "likewise, and add no new ones",
    DELETE = "-d, --delete": "remove these members",
    MOVE = "-m, --move": "remove the files afterwards",
    NAMES_FROM_INPUT = "-@, --names-stdin": "read more names from standard input",
    EXCLUDE = "-x[PATTERN], --exclude[=PATTERN]": "skip names that match it, or else the patterns that follow, up to an @; @FILE lists more",
    INCLUDE = "-i[PATTERN], --include[=PATTERN]": "take only those",
    PASSWORD = "-P, --password=PASSWORD": "encrypt the new members, with zip's weak cipher",
    TEST = "-T, --test": "check the members before the archive is written",
    QUIET = "-q, --quiet": "print nothing",
    LEVEL = "-NUM": "the effort, from 0 to 9",
}

pub const ZIP: Utility = utility!(
    zip,
    "Usage: zip [OPTION]... ARCHIVE FILE... [-x PATTERN...] [-i PATTERN...]
Add files to a zip archive.",
    opt
)
.failing_with(16);

const MARKERS: [Opt; 2] = [opt::EXCLUDE, opt::INCLUDE];
const FAILED_TEST: i32 = 8;
const NOTHING_TO_DO: i32 = 12;
const CANNOT_WRITE: i32 = 15;
const CANNOT_READ: i32 = 18;

struct Zipper<'a> {
    args: &'a Arguments,
    archive: Archive<'a>,
    /// The archive's own file.
    own: Option<Metadata>,
    excluded: Vec<Pattern>,
    included: Vec<Pattern>,
    zone: TimeZone,
    is_quiet: bool,
    changed: bool,
    /// For `-m`.
    packed: Vec<Entry>,
}

impl Zipper<'_> {
    fn say(&self, cx: &mut Context, start: &str, name: &[u8], end: &str) {
        if !self.is_quiet {
            cx.out
                .line(&[start.as_bytes(), name, end.as_bytes()].concat());
        }
    }

    fn is_wanted(&self, name: &[u8]) -> bool {
        !any_matches(&self.excluded, name)
            && (self.included.is_empty() || any_matches(&self.included, name))
    }

    async fn delete(&mut self, cx: &mut Context, sources: &[&[u8]]) -> Outcome {
        let doomed = patterns(cx, sources, false);
        for (source, pattern) in sources.iter().zip(&doomed) {
            if !self
                .archive
                .members
                .iter()
                .any(|member| pattern.matches(&member.name))
            {
                self.say(cx, "\tzip warning: name not matched: ", source, "");
            }
        }
        for member in std::mem::take(&mut self.archive.members) {
            if any_matches(&doomed, &member.name) && self.is_wanted(&member.name) {
                self.say(cx, "deleting: ", &member.name, "");
                self.changed = true;
            } else {
                self.archive.members.push(member);
            }
            cx.breathe().await?;
        }
        Ok(())
    }

    /// The files under `roots`, each with its name as a member.
    async fn gather(&self, cx: &mut Context, roots: &[&[u8]]) -> Outcome<Vec<(Vec<u8>, Entry)>> {
        let (args, mut found, mut sources) = (self.args, Vec::new(), BTreeMap::new());
        for root in roots {
            let mut walk = Walk::new(
                &cx.os,
                root,
                if args.has(opt::SYMLINKS) {
                    Follow::Never
                } else {
                    Follow::Always
                },
            );
            while let Some(visit) = walk.next() {
                cx.breathe().await?;
                let entry = match visit {
                    Visit::Enter(entry)
                        if entry.kind != FileKind::Symlink || args.has(opt::SYMLINKS) =>
                    {
                        entry
                    }
                    Visit::Leave(_) => continue,
                    Visit::Enter(Entry { path, .. })
                    | Visit::Missing(path, _)
                    | Visit::Unreadable(path, _) => {
                        self.say(cx, "\tzip warning: name not matched: ", &path, "");
                        continue;
                    }
                };
                if !args.has(opt::RECURSE_PATHS) {
                    walk.prune();
                }
                let parts: Vec<_> = components(if args.has(opt::JUNK_PATHS) {
                    base_name(&entry.path)
                } else {
                    &entry.path
                })
                .collect();
                let name = [
                    &parts.join(&b'/')[..],
                    if entry.is_dir() { b"/" } else { b"" },
                ]
                .concat();
                let is_own = self.own.is_some_and(|own| {
                    entry
                        .metadata(&*cx.os)
                        .is_ok_and(|file| file.is_same_file(&own))
                });
                let is_skipped = match entry.kind {
                    FileKind::Directory => {
                        parts.is_empty() || args.has_any(&[opt::JUNK_PATHS, opt::NO_DIR_ENTRIES])
                    }
                    FileKind::File | FileKind::Symlink => is_own,
                    _ => true,
                };
                let whole = components(&entry.path).collect::<Vec<_>>().join(&b'/');
                if is_skipped || !self.is_wanted(if entry.is_dir() { &name } else { &whole }) {
                    continue;
                }
                match sources.insert(name.clone(), whole.clone()) {
                    None => found.push((name, entry)),
                    Some(earlier) if earlier == whole => {}
                    Some(_) => fail!("cannot repeat names in zip file: {}", show(&name)),
                }
            }
        }
        Ok(found)
    }

    async fn pack(
        &self,
        cx: &Context,
        entry: &Entry,
        name: Vec<u8>,
    ) -> Result<Member<'static>, Errno> {
        let file = entry.metadata(&*cx.os)?;
        let contents = match file.kind {
            FileKind::Directory => Vec::new(),
            FileKind::Symlink => cx.os.read_link(&entry.path)?,
            _ => cx.os.read_file(&entry.path).await?,
        };
        let level = self
            .args
            .value(opt::LEVEL)
            .and_then(<[u8]>::last)
            .map_or(6, |digit| u32::from(digit - b'0'));
        let mut member = Member::pack(&*cx.os, name, &file, contents, level, &self.zone).await;
        if self.args.has(opt::NO_EXTRA) {
            member.extras = Default::default();
        }
        Ok(member)
    }

    async fn test(&self, cx: &mut Context, path: &[u8]) -> Outcome {
        for member in &self.archive.members {
            if member.is_encrypted() && !self.args.has(opt::PASSWORD) || !member.can_be_expanded() {
                return Err(cx.unsupported(format!("testing {}", show(&member.name))));
            } else if member
                .expand(
                    &*cx.os,
                    self.args.value(opt::PASSWORD).unwrap_or_default(),
                    None,
                )
                .await
                .is_err()
            {
                cx.trouble = FAILED_TEST;
                fail!("test of {} FAILED", show(path));
            }
        }
        self.say(cx, "test of ", path, " OK");
        Ok(())
    }

    async fn add(&mut self, cx: &mut Context, roots: &[&[u8]]) -> Outcome {
        let places: BTreeMap<_, usize> = self
            .archive
            .members
            .iter()
            .map(|member| member.name.clone())
            .zip(0..)
            .collect();
        let mut files = self.gather(cx, roots).await?;
        let place_of = |name: &[u8]| places.get(name).copied().unwrap_or(usize::MAX);
        crate::support::order::sort_with(&mut files, &|a, b| place_of(&a.0).cmp(&place_of(&b.0)));
        let (freshens, only_newer) = (
            self.args.has(opt::FRESHEN),
            self.args.has_any(&[opt::UPDATE, opt::FRESHEN]),
        );
        for (name, entry) in files {
            let place = places.get(&name).copied();
            let is_stale = |place: usize| {
                entry
                    .metadata(&*cx.os)
                    .is_ok_and(|file| self.archive.members[place].is_older_than(&file, &self.zone))
            };
            if place.map_or(freshens, |place| only_newer && !is_stale(place)) {
                self.packed.extend(place.map(|_| entry));
                continue;
            }
            let Ok(mut member) = self
                .pack(cx, &entry, name)
                .await
                .map_err(|error| cx.warn(format!("{}: {error}", show(&entry.path))))
            else {
                cx.status = CANNOT_READ;
                continue;
            };
            let saved =
                (200 * (member.size - member.data.len() as u64) / member.size.max(1)).div_ceil(2);
            let verb = match place {
                None => "  adding: ",
                Some(_) if freshens => "freshening: ",
                Some(_) => "updating: ",
            };
            self.say(
                cx,
                verb,
                &member.name,
                &format!(
                    " ({} {saved}%)",
                    if member.method == STORED {
                        "stored"
                    } else {
                        "deflated"
                    }
                ),
            );
            if let Some(password) = self.args.value(opt::PASSWORD).filter(|_| !entry.is_dir()) {
                member.encrypt(&*cx.os, password).await;
            }
            match place {
                Some(place) => self.archive.members[place] = member,
                None => self.archive.members.push(member),
            }
            self.changed = true;
            self.packed.push(entry);
        }
        Ok(())
    }
}

async fn save(cx: &mut Context, path: &[u8], exists: bool, bytes: &[u8]) -> Outcome {
    if path == b"-" {
        return Ok(cx.out.send(bytes).await?);
    } else if exists {
        let edit = Edit::begin_through_links(cx, path).await?;
        let outcome = cx.out.send(bytes).await.map_err(Failure::from);
        return edit.conclude(cx, outcome, None).await;
    }
    let written = cx
        .write_file(path, OpenOptions::CREATE, bytes)
        .await
        .inspect_err(|_| _ = cx.os.unlink(path));
    Ok(written
        .map_err(|error| format!("Could not create output file ({}): {error}", show(path)))?)
}

/// The patterns of `-x` or `-i`.
async fn filter(cx: &Context, args: &Arguments, marker: Opt) -> Outcome<Vec<Pattern>> {
    let (attached, mut found) = (
        args.values(marker).filter(|source| !source.is_empty()),
        Vec::new(),
    );
    for source in attached.chain(operands_after(args, &MARKERS, Some(marker))) {
        match source.strip_prefix(b"=").unwrap_or(source) {
            [b'@', path @ ..] => {
                let text = cx.contents(path).await?;
                found.extend(patterns(
                    cx,
                    &lines(&text, b'\n')
                        .map(<[u8]>::trim_ascii_end)
                        .collect::<Vec<_>>(),
                    false,
                ));
            }
            source => found.extend(patterns(cx, &[source], false)),
        }
    }
    Ok(found)
}

async fn zip(cx: &mut Context, args: &Arguments) -> Outcome {
    if [opt::DELETE, opt::UPDATE, opt::FRESHEN]
        .iter()
        .filter(|&&action| args.has(action))
        .count()
        > 1
    {
        usage!("Invalid command arguments (specify just one action)");
    }
    let Some(given) = args.operands.first() else {
        return Err(cx.unsupported("packing standard input"));
    };
    let path = [
        &given[..],
        if base_name(given).contains(&b'.') || given == b"-" {
            &b""[..]
        } else {
            b".zip"
        },
    ]
    .concat();
    let own = cx.os.stat(&path).ok().filter(|_| given != b"-");
    let existing = if own.is_some() {
        cx.contents(&path).await?
    } else {
        Vec::new()
    };
    let Some(archive) = (if own.is_some() {
        Archive::read(&existing)
    } else {
        Some(Archive::default())
    }) else {
        cx.trouble = 3;
        fail!("Zip file structure invalid ({})", show(&path));
    };
    let listed = if args.has(opt::NAMES_FROM_INPUT) {
        cx.contents(b"-").await?
    } else {
        Vec::new()
    };
    let old_names: Vec<Vec<u8>> = archive
        .members
        .iter()
        .map(|member| member.name.clone())
        .collect();
    let mut roots: Vec<&[u8]> = lines(&listed, b'\n')
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        .collect();
    roots.extend(operands_after(args, &MARKERS, None));
    let refreshes = args.has_any(&[opt::UPDATE, opt::FRESHEN]);
    if roots.contains(&&b"-"[..]) {
        return Err(cx.unsupported("packing standard input"));
    } else if roots.is_empty() && refreshes {
        roots.extend(
            old_names
                .iter()
                .map(Vec::as_slice)
                .filter(|name| cx.os.lstat(name).is_ok()),
        );
    }
    // A name that no file has is a pattern for the members, which are then packed again.
    let mut matched = Vec::new();
    for root in roots
        .iter()
        .filter(|root| !args.has(opt::DELETE) && cx.os.lstat(root).is_err())
    {
        let pattern = cx.pattern(root, false);
        let names = old_names
            .iter()
            .filter(|name| pattern.matches(name) && cx.os.lstat(name).is_ok());
        matched.extend(names.map(|name| (*root, &name[..])));
    }
    roots.retain(|root| !matched.iter().any(|(pattern, _)| pattern == root));
    roots.extend(matched.iter().map(|(_, name)| name));
    let (excluded, included) = (
        filter(cx, args, opt::EXCLUDE).await?,
        filter(cx, args, opt::INCLUDE).await?,
    );
    let (zone, is_quiet) = (cx.time_zone().await, args.has(opt::QUIET) || given == b"-");
    let mut zipper = Zipper {
        args,
        archive,
        own,
        excluded,
        included,
        zone,
        is_quiet,
        changed: false,
        packed: Vec::new(),
    };
    if args.has(opt::DELETE) {
        zipper.delete(cx, &roots).await?
    } else {
        zipper.add(cx, &roots).await?
    }
    if args.has(opt::TEST) && (zipper.changed || own.is_some()) {
        zipper.test(cx, &path).await?;
        if !zipper.changed {
            return Ok(());
        }
    }
    if !zipper.changed {
        if !refreshes && given != b"-" {
            writeln!(cx.out, "\nzip error: Nothing to do! ({})", show(&path));
        }
        return Err(Failure::Status(cx.status.max(NOTHING_TO_DO)));
    } else if zipper.archive.members.is_empty() {
        zipper.say(cx, "\tzip warning: zip file empty", b"", "");
    }
    cx.trouble = CANNOT_WRITE;
    save(cx, &path, own.is_some(), &zipper.archive.write()).await?;
    for entry in zipper.packed.iter().rev().filter(|_| args.has(opt::MOVE)) {
        // A folder stays if something in it was not packed.
        let removed = if entry.is_dir() && !entry.followed {
            cx.os.rmdir(&entry.path).or(Ok(()))
        } else {
            cx.os.unlink(&entry.path)
        };
        if let Err(error) = removed {
            cx.warn(format!("error deleting {}: {error}", show(&entry.path)));
        }
    }
    Ok(())
}
