//! Puts files in an archive.

use super::header::{BLOCK, Dialect, Header, kind};
use super::listing::Listing;
use super::names::{Name, Names, enter, unsafe_prefix};
use super::options::{opt, time_option, warn};
use super::sink::Sink;
use super::skip::{Kept, LocalRules, find_tag};
use super::transform::Transforms;
use crate::support::mode;
use crate::support::path::{join, trim_slashes};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use std::collections::BTreeMap;
use tellin_os::{Time, UserKey};

fn dialect(cx: &Context, args: &Arguments) -> Outcome<Dialect> {
    let name = match args.last_of(&[opt::FORMAT, opt::POSIX, opt::PORTABILITY]) {
        None if !args.has(opt::PAX_OPTION) => "gnu",
        None | Some(opt::POSIX) => "posix",
        Some(opt::PORTABILITY) => "v7",
        Some(option) => choose(
            option,
            args.value(option).unwrap_or_default(),
            &["gnu", "oldgnu", "pax", "posix", "ustar", "v7"],
        )?,
    };
    let (mut template, mut omitted) = (b"%d/PaxHeaders/%f".to_vec(), Vec::new());
    for setting in args
        .values(opt::PAX_OPTION)
        .flat_map(|list| lines(list, b','))
    {
        match (
            setting.strip_prefix(b"delete="),
            setting.strip_prefix(b"exthdr.name="),
        ) {
            (Some(pattern), _) => omitted.push(cx.pattern(pattern, false)),
            (_, Some(given)) => template = given.to_vec(),
            _ => return Err(cx.unsupported(format!("--pax-option={}", show(setting)))),
        }
    }
    Ok(match name {
        "pax" | "posix" => Dialect::Pax { template, omitted },
        _ if args.has(opt::PAX_OPTION) => usage!("--pax-option can be used only on POSIX archives"),
        "ustar" => Dialect::Ustar,
        "v7" => Dialect::V7,
        _ => Dialect::Gnu,
    })
}

/// The number and the name that `--owner` or `--group` gives. A name that nobody has leaves the number alone.
fn forced_owner(cx: &Context, text: &[u8], is_group: bool) -> (Option<u64>, Vec<u8>) {
    let known_name = |id: u32| {
        if is_group {
            cx.os.group_name(id)
        } else {
            cx.os.user(UserKey::Id(id)).map(|user| user.name)
        }
    };
    match (memchr::memchr(b':', text), parse::<u32>(text)) {
        (Some(colon), _) => (parse(&text[colon + 1..]), text[..colon].to_vec()),
        (None, Some(id)) => (Some(id.into()), known_name(id).unwrap_or_default()),
        (None, None) => (
            cx.os
                .user(UserKey::Name(text))
                .map(|user| if is_group { user.gid } else { user.uid }.into()),
            text.to_vec(),
        ),
    }
}

/// Each line of an `--owner-map` or a `--group-map`.
type OwnerMap = Vec<[Vec<u8>; 2]>;

async fn owner_map(cx: &Context, path: Option<&[u8]>) -> Outcome<OwnerMap> {
    let Some(path) = path else {
        return Ok(Vec::new());
    };
    let mut map = Vec::new();
    for (line, number) in lines(&cx.contents(path).await?, b'\n').zip(1..) {
        let words = line
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        match words.take_while(|word| word[0] != b'#').collect::<Vec<_>>()[..] {
            [] => {}
            [old, new] => {
                map.push([old, new.strip_prefix(b"+").unwrap_or(new)].map(<[u8]>::to_vec))
            }
            _ => fail!("{}:{number}: malformed line", show(path)),
        }
    }
    Ok(map)
}

pub struct Packer<'a> {
    owner_maps: [OwnerMap; 2],
    args: &'a Arguments,
    listing: Listing<'a>,
    dialect: Dialect,
    by_inode: bool,
    transforms: Transforms,
    time: Option<Time>,
    /// Files from before then are skipped.
    since: Option<Time>,
    /// The file that is being written.
    pub archive: Option<Metadata>,
    /// For `-u`, the times of the members that it has.
    pub present: BTreeMap<Vec<u8>, i64>,
    /// The first name of each file that may come again, and how many of its other names have not.
    linked: BTreeMap<(u64, u64), (Vec<u8>, u64)>,
    /// Those that have been warned of.
    prefixes: Vec<Vec<u8>>,
    /// For `--remove-files`, as absolute names.
    archived: Vec<Vec<u8>>,
}

impl<'a> Packer<'a> {
    pub async fn new(cx: &Context, args: &'a Arguments, is_output_taken: bool) -> Outcome<Self> {
        let by_inode = choose(
            opt::SORT,
            args.value(opt::SORT).unwrap_or(b"name"),
            &["name", "none", "inode"],
        )? == "inode";

        if args
            .value(opt::MODE)
            .is_some_and(|changes| mode::apply(changes, 0, false, 0).is_none())
        {
            fail!("Invalid mode given on option");
        } else if args.has(opt::CLAMP_MTIME) && !args.has(opt::MTIME) {
            usage!("--clamp-mtime needs a date specified using --mtime");
        }
        let (present, linked, prefixes, archived) = Default::default();
        Ok(Self {
            args,
            owner_maps: [
                owner_map(cx, args.value(opt::OWNER_MAP)).await?,
                owner_map(cx, args.value(opt::GROUP_MAP)).await?,
            ],
            listing: Listing::new(cx, args, is_output_taken).await?,
            dialect: dialect(cx, args)?,
            transforms: Transforms::new(args)?,
            time: time_option(cx, args, opt::MTIME).await?,
            since: time_option(
                cx,
                args,
                args.last_of(&[opt::NEWER_MTIME]).unwrap_or(opt::NEWER),
            )
            .await?,
            by_inode,
            archive: None,
            present,
            linked,
            prefixes,
            archived,
        })
    }

    fn stored_name(&mut self, cx: &mut Context, path: &[u8]) -> Vec<u8> {
        let (prefix, name) = path.split_at(if self.args.has(opt::ABSOLUTE_NAMES) {
            0
        } else {
            unsafe_prefix(path)
        });
        if !prefix.is_empty() && !self.prefixes.iter().any(|known| known == prefix) {
            cx.warn(format!(
                "Removing leading `{}' from member names",
                show(prefix)
            ));
            self.prefixes.push(prefix.to_vec());
        }
        if name.is_empty() {
            b".".into()
        } else {
            trim_slashes(name).into()
        }
    }

    fn header(&self, cx: &Context, name: Vec<u8>, file: &Metadata) -> Header {
        let args = self.args;
        let mut header = Header {
            name,
            mode: args
                .value(opt::MODE)
                .and_then(|changes| mode::apply(changes, file.mode, file.is_dir(), cx.umask()))
                .unwrap_or(file.mode),
            time: self
                .time
                .filter(|&time| time < file.modified || !args.has(opt::CLAMP_MTIME))
                .unwrap_or(file.modified),
            ids: [file.uid.into(), file.gid.into()],
            owners: [
                cx.os.user(UserKey::Id(file.uid)).map(|user| user.name),
                cx.os.group_name(file.gid),
            ]
            .map(Option::unwrap_or_default),
            ..Header::default()
        };
        for (index, option) in [opt::OWNER, opt::GROUP].into_iter().enumerate() {
            let known_as = [
                header.owners[index].clone(),
                format!("+{}", header.ids[index]).into(),
            ];
            let mapped = self.owner_maps[index]
                .iter()
                .find(|[old, _]| known_as.contains(old))
                .map(|[_, new]| &new[..]);
            if let Some((id, name)) = mapped
                .or(args.value(option))
                .map(|text| forced_owner(cx, text, option == opt::GROUP))
            {
                (header.ids[index], header.owners[index]) = (id.unwrap_or(header.ids[index]), name);
            }
        }
        if args.has(opt::NUMERIC_OWNER) {
            header.owners = Default::default();
        }
        if !matches!(self.dialect, Dialect::Pax { .. }) {
            header.time.nanoseconds = 0;
        }
        header
    }

    fn cannot_read(&self, cx: &mut Context, path: &[u8], action: &str, error: Errno) {
        if self.args.has(opt::IGNORE_FAILED_READ) {
            warn(
                cx,
                self.args,
                "failed-read",
                format!("{}: Warning: Cannot {action}: {error}", show(path)),
            );
        } else {
            cx.error(format!("{}: Cannot {action}: {error}", show(path)));
        }
    }

    fn is_due(&self, name: &[u8], file: &Metadata) -> bool {
        let last = if self.args.has(opt::NEWER_MTIME) {
            file.modified
        } else {
            file.modified.max(file.changed)
        };
        let is_current = self
            .present
            .get(name)
            .is_some_and(|&time| file.is_dir() || time >= file.modified.seconds);
        !is_current && (file.is_dir() || self.since.is_none_or(|since| last >= since))
    }

    async fn add(&mut self, cx: &mut Context, sink: &mut Sink, entry: &Entry) -> Outcome {
        let (args, path) = (self.args, &entry.path[..]);
        let found = if args.has(opt::DEREFERENCE) {
            cx.os.stat(path)
        } else {
            cx.os.lstat(path)
        };
        if found == Err(Errno::NotFound) && entry.depth > 0 {
            warn(
                cx,
                args,
                "file-removed",
                format!("{}: File removed before we read it", show(path)),
            );
            cx.status = cx.status.max(1);
            return Ok(());
        }
        let Ok(file) = found.map_err(|error| self.cannot_read(cx, path, "stat", error)) else {
            return Ok(());
        };
        let name = self.stored_name(cx, path);
        if self
            .archive
            .is_some_and(|archive| archive.is_file() && archive.is_same_file(&file))
        {
            warn(
                cx,
                args,
                "ignore-archive",
                format!("{}: file is the archive; not dumped", show(path)),
            );
            return Ok(());
        } else if !self.is_due(&name, &file) {
            if self.since.is_some() && args.has(opt::VERBOSE) {
                warn(
                    cx,
                    args,
                    "file-unchanged",
                    format!("{}: file is unchanged; not dumped", show(path)),
                );
            }
            return Ok(());
        }
        let (mut header, identity) = (
            self.header(cx, name.clone(), &file),
            (file.device, file.inode),
        );
        match file.kind {
            _ if let Some((first, unseen)) = self.linked.get_mut(&identity) => {
                (header.kind, header.link, *unseen) =
                    (kind::HARD_LINK, first.clone(), unseen.saturating_sub(1));
            }
            FileKind::File => (header.kind, header.size) = (kind::FILE, file.size),
            FileKind::Symlink => {
                (header.kind, header.link) = (kind::SYMLINK, cx.os.read_link(path)?)
            }
            FileKind::Directory => header.kind = kind::FOLDER,
            FileKind::Fifo => header.kind = kind::FIFO,
            FileKind::Socket => {
                warn(
                    cx,
                    args,
                    "file-ignored",
                    format!("{}: socket ignored", show(path)),
                );
                return Ok(());
            }
            _ => {
                cx.error(cx.lacking(format!(
                    "{}: archiving a device is not supported",
                    show(path)
                )));
                return Ok(());
            }
        }
        let opened = if header.size > 0 {
            Some(Reader::open(&cx.os, path).await)
        } else {
            None
        };
        let Ok(mut reader) = opened
            .transpose()
            .map_err(|error| self.cannot_read(cx, path, "open", error))
        else {
            return Ok(());
        };
        self.transforms.apply(&mut header);
        let slash: &[u8] = if file.is_dir() { b"/" } else { b"" };
        header.name = [trim_slashes(&header.name), slash].concat();
        let encoded = header.encode(&self.dialect, [file.accessed, file.changed]);
        let Some(encoded) =
            cx.check(encoded.map_err(|problem| format!("{}: {problem}", show(path))))
        else {
            return Ok(());
        };
        let given = if file.is_dir() {
            join(trim_slashes(path), b"")
        } else {
            path.to_vec()
        };
        self.listing
            .announce(cx, &header, [&given, &header.name], sink.written)
            .await?;
        sink.write(&encoded).await?;
        let mut left = header.size;
        while let Some(reader) = reader.as_mut().filter(|_| left > 0) {
            let chunk = reader.next_chunk().await?;
            if chunk.is_none() && cx.status == 0 {
                warn(
                    cx,
                    args,
                    "file-shrank",
                    format!(
                        "{}: File shrank by {left} bytes; padding with zeros",
                        show(path)
                    ),
                );
                cx.status = 1;
            }
            let chunk = chunk.unwrap_or(&[0; BLOCK]);
            let chunk = &chunk[..left.min(chunk.len() as u64) as usize];
            left -= chunk.len() as u64;
            sink.write(chunk).await?;
        }
        if matches!(header.kind, kind::FILE | kind::SYMLINK) && !args.has(opt::HARD_DEREFERENCE) {
            self.linked.insert(identity, (name, file.links - 1));
        }
        if args.has(opt::REMOVE_FILES) {
            self.archived.push(if path.starts_with(b"/") {
                path.into()
            } else {
                join(&cx.os.cwd()?, path)
            });
        }
        sink.pad(BLOCK as u64).await?;
        self.listing.report_progress(cx, sink.written).await
    }

    async fn add_tree(
        &mut self,
        cx: &mut Context,
        sink: &mut Sink,
        names: &Names,
        root: &Name,
    ) -> Outcome {
        let args = self.args;
        enter(cx, &root.folder)?;
        let mut walk = Walk::new(
            &cx.os,
            trim_slashes(&root.text),
            if args.has(opt::DEREFERENCE) {
                Follow::Always
            } else {
                Follow::Never
            },
        );
        walk.by_inode = self.by_inode;
        let (mut rules, device) = (
            LocalRules::default(),
            cx.os.stat(&root.text).map(|file| file.device),
        );
        while let Some(visit) = walk.next() {
            cx.breathe().await?;
            let entry = match visit {
                Visit::Enter(entry) => entry,
                Visit::Leave(_) => continue,
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    self.cannot_read(cx, &path, "stat", error);
                    continue;
                }
            };
            let is_excluded = rules.excludes(&entry.path, entry.depth)
                || names.exclusions[..root.exclusions]
                    .iter()
                    .any(|exclusion| exclusion.matches(&entry.path))
                || (args.has(opt::CONFIRMATION)
                    && !cx
                        .confirm(format!("add {}", quote_value(&entry.path)))
                        .await);
            let tag = if entry.is_dir() && !is_excluded {
                find_tag(cx, args, &entry.path).await
            } else {
                None
            };
            if !is_excluded && tag.is_none_or(|(_, kept)| kept != Kept::Nothing) {
                self.add(cx, sink, &entry).await?;
            }
            if let Some((tag, kept)) = tag {
                if args.has(opt::VERBOSE) {
                    warn(
                        cx,
                        args,
                        "cachedir",
                        format!(
                            "{}/: contains a cache directory tag {}; not dumped",
                            show(&entry.path),
                            show(tag)
                        ),
                    );
                }
                if kept == Kept::FolderAndTag {
                    self.add(
                        cx,
                        sink,
                        &Entry {
                            path: join(&entry.path, tag),
                            ..entry.clone()
                        },
                    )
                    .await?;
                }
            }
            let is_foreign = args.has(opt::ONE_FILE_SYSTEM)
                && entry.metadata(&*cx.os).map(|file| file.device) != device;
            if is_excluded || tag.is_some() || is_foreign || root.matcher.matching.is_shallow {
                walk.prune();
            } else if entry.is_dir() {
                rules.enter(cx, args, &entry.path, entry.depth).await;
            }
        }
        Ok(())
    }

    /// Writes the members and the end of the archive. Returns its size.
    pub async fn pack(&mut self, cx: &mut Context, mut sink: Sink, names: &Names) -> Outcome<u64> {
        if let Some(label) = self.args.value(opt::LABEL).filter(|_| sink.written == 0) {
            let time = Time {
                nanoseconds: 0,
                ..self.time.unwrap_or(cx.os.now())
            };
            let header = Header {
                name: label.to_vec(),
                kind: kind::LABEL,
                time,
                ..Header::default()
            };
            self.listing.announce(cx, &header, [label; 2], 0).await?;
            sink.write(
                &header
                    .encode(&Dialect::V7, [time; 2])
                    .map_err(String::from)?,
            )
            .await?;
        }
        for root in &names.list {
            self.add_tree(cx, &mut sink, names, root).await?;
        }
        if let Some(option) = names.stray {
            cx.error(format!(
                "{option} has no effect, as it holds only for the names that follow it"
            ));
        }
        for (name, _) in self
            .linked
            .values()
            .filter(|(_, unseen)| *unseen > 0 && self.args.has(opt::CHECK_LINKS))
        {
            cx.warn(format!("Missing links to {}.", quote_value(name)));
        }
        let size = sink.finish().await?;
        self.listing.report_progress(cx, size).await.map(|()| size)
    }

    /// Call once the archive is safe.
    pub fn remove_files(&self, cx: &mut Context) {
        for path in self.archived.iter().rev() {
            match cx.os.unlink(path).or_else(|_| cx.os.rmdir(path)) {
                Ok(()) | Err(Errno::NotFound) => {}
                Err(error) => cx.error(format!("{}: Cannot remove: {error}", show(path))),
            }
        }
    }
}
