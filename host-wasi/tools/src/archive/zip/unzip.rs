use super::container::Archive;
use super::member::{Member, STORED};
use super::{any_matches, listing, operands_after, patterns};
use crate::archive::unpack::{Content, Unpacker};
use crate::support::path::{base_name, join};
use crate::support::prelude::*;
use jiff::tz::TimeZone;
use tellin_os::{STDOUT, Time};

options! {
    mod opt;
    LIST = "-l": "list the members",
    VERBOSE = "-v": "with how each is packed",
    INFO = "-Z": "list them as zipinfo does",
    NAMES_ONLY = "-1": "with -Z, only their names",
    SHOW = "-c": "unpack to standard output, each under its name",
    TEST = "-t": "check them",
    COMMENT = "-z": "print the archive's comment",
    PIPE = "-p": "unpack to standard output",
    DIRECTORY = "-d DIR": "unpack into DIR",
    JUNK_PATHS = "-j": "unpack without folders",
    OVERWRITE = "-o": "overwrite files",
    NEVER_OVERWRITE = "-n": "never do so",
    UPDATE = "-u": "overwrite only files that are older",
    FRESHEN = "-f": "likewise, and make no new ones",
    EXCLUDE = "-x": "skip names that match the patterns that follow",
    IGNORE_CASE = "-C": "ignore case in patterns",
    PASSWORD = "-P PASSWORD": "decrypt with PASSWORD",
    QUIET = "-q": "print less",
}

pub const UNZIP: Utility = utility!(
    unzip,
    "Usage: unzip [OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...]
List or unpack a zip archive. Nothing is unpacked outside the target folder.",
    opt
)
.failing_with(10);

pub const ZIPINFO: Utility = UNZIP.rewriting(|args| args.insert(0, b"-Z".into()));

const WARNING: i32 = 1;
const DAMAGED: i32 = 2;
const NO_ARCHIVE: i32 = 9;
const NOT_MATCHED: i32 = 11;
const UNKNOWN_METHOD: i32 = 81;
const WRONG_PASSWORD: i32 = 82;

fn verb(member: &Member) -> &'static str {
    if member.method == STORED {
        "extracting"
    } else {
        "inflating"
    }
}

struct Extractor<'a> {
    args: &'a Arguments,
    zone: TimeZone,
    unpacker: Unpacker,
    /// What is said of the links at the end.
    links: String,
}

impl Extractor<'_> {
    fn password(&self) -> &[u8] {
        self.args.value(opt::PASSWORD).unwrap_or_default()
    }

    fn is_due(&self, cx: &mut Context, member: &Member, path: &[u8]) -> bool {
        let args = self.args;
        let Ok(file) = cx.os.lstat(path) else {
            return !args.has(opt::FRESHEN);
        };
        let is_current = args.has_any(&[opt::UPDATE, opt::FRESHEN])
            && file.modified.seconds >= member.seconds(&self.zone);
        if (file.is_dir() && member.name.ends_with(b"/"))
            || args.has(opt::NEVER_OVERWRITE)
            || is_current
        {
            return false;
        } else if !args.has(opt::OVERWRITE) {
            cx.note(format!(
                "{} exists, and is kept: use -o to replace it",
                show(path)
            ));
            cx.status = cx.status.max(WARNING);
        }
        args.has(opt::OVERWRITE)
    }

    async fn unpack(&mut self, cx: &mut Context, member: &Member<'_>) -> Outcome {
        let (args, os, is_folder) = (self.args, cx.os.clone(), member.name.ends_with(b"/"));
        let path = if args.has(opt::JUNK_PATHS) {
            base_name(&member.name)
        } else {
            &member.name
        };
        if (is_folder && args.has(opt::JUNK_PATHS)) || !self.is_due(cx, member, path) {
            return Ok(());
        }
        let (content, verb) = match member.mode().map(|mode| mode & 0o170000) {
            _ if is_folder => (Content::Folder, "creating"),
            Some(0o120000) => (
                Content::Symlink(member.expand(&*os, self.password(), None).await?),
                "linking",
            ),
            _ => (Content::File, verb(member)),
        };
        let mode = member.mode().map_or(
            !cx.umask() & if is_folder { 0o777 } else { 0o666 },
            |mode| mode & 0o777,
        );
        let time = if matches!(content, Content::Symlink(_)) {
            os.now()
        } else {
            Time {
                seconds: member.seconds(&self.zone),
                nanoseconds: 0,
            }
        };
        if let Some(fd) = self
            .unpacker
            .create(&*os, path, &content, mode, Some(time))
            .await?
        {
            let outcome = member.expand(&*os, self.password(), Some(fd)).await;
            Unpacker::close(&*os, fd, path, mode, Some(time))
                .map_err(Failure::from)
                .and(outcome)?;
        }
        let shown = show(&join(args.value(opt::DIRECTORY).unwrap_or_default(), path));
        match content {
            _ if args.has(opt::QUIET) => {}
            Content::Folder => writeln!(cx.out, "{verb:>11}: {shown}"),
            Content::Symlink(target) => {
                writeln!(cx.out, "{verb:>11}: {shown:22}  -> {} ", show(&target));
                self.links += &format!("  {shown:22} -> {}\n", show(&target));
            }
            _ => writeln!(cx.out, "{verb:>11}: {shown:22}  "),
        }
        Ok(())
    }

    /// The status and the reason, for a member that cannot be read.
    fn obstacle(&self, cx: &Context, member: &Member) -> Option<(i32, String)> {
        match self.args.value(opt::PASSWORD) {
            _ if !member.can_be_expanded() => Some((
                UNKNOWN_METHOD,
                cx.lacking(format!(
                    "compression method {} is not supported",
                    member.method
                )),
            )),
            None if member.is_encrypted() => {
                Some((5, "unable to get password: give it with -P".into()))
            }
            Some(password) if member.is_encrypted() && !member.opens_with(password) => {
                Some((WRONG_PASSWORD, "incorrect password".into()))
            }
            _ => None,
        }
    }

    async fn extract(&mut self, cx: &mut Context, members: &[Member<'_>]) -> Outcome {
        let args = self.args;
        let destination = args.last_of(&[opt::PIPE, opt::SHOW, opt::TEST]);
        if let Some(folder) = args.value(opt::DIRECTORY).filter(|_| destination.is_none()) {
            let made = if cx.os.stat(folder).is_ok() {
                Ok(())
            } else {
                cx.os.mkdir(folder, 0o777)
            };
            made.and_then(|()| cx.os.chdir(folder)).map_err(|error| {
                format!(
                    "cannot create extraction directory: {}: {error}",
                    show(folder)
                )
            })?;
        }
        for member in members {
            if let Some((status, reason)) = self.obstacle(cx, member) {
                cx.note(format!("   skipping: {:22}  {reason}", show(&member.name)));
                cx.status = cx.status.max(status);
                continue;
            }
            let is_labelled = destination == Some(opt::SHOW) && !args.has(opt::QUIET);
            if is_labelled {
                writeln!(cx.out, "{:>11}: {:22}  ", verb(member), show(&member.name));
            }
            cx.out.flush().await?;
            let outcome = match destination {
                Some(option) => member
                    .expand(
                        &*cx.os,
                        self.password(),
                        (option != opt::TEST).then_some(STDOUT),
                    )
                    .await
                    .map(drop),
                None => self.unpack(cx, member).await,
            };
            match outcome {
                Err(Failure::Fatal(problem)) => {
                    cx.error(format!("{}: {problem}", show(&member.name)))
                }
                _ if is_labelled => cx.out.push(b'\n'),
                _ if destination == Some(opt::TEST) && !args.has(opt::QUIET) => {
                    writeln!(cx.out, "    testing: {:22}   OK", show(&member.name))
                }
                _ => {}
            }
            cx.breathe().await?;
        }
        if !self.links.is_empty() {
            write!(cx.out, "finishing deferred symbolic links:\n{}", self.links);
        }
        Ok(self.unpacker.finish(&*cx.os)?)
    }
}

async fn unzip(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    if args.has(opt::NAMES_ONLY) && !args.has(opt::INFO) {
        usage!("-1 needs -Z");
    } else if let Some(other) = args.flags.iter().find(|flag| {
        args.has(opt::INFO)
            && ![opt::INFO, opt::NAMES_ONLY, opt::EXCLUDE, opt::IGNORE_CASE].contains(&flag.name)
    }) {
        return Err(cx.unsupported(format!("zipinfo's {}", other.name)));
    }
    cx.trouble = NO_ARCHIVE;
    let given = &args.operands[0][..];
    let path = [
        given,
        if cx.os.stat(given).is_ok_and(|file| !file.is_dir()) {
            b""
        } else {
            b".zip"
        },
    ]
    .concat();
    let bytes = cx
        .os
        .read_file(&path)
        .await
        .map_err(|_| format!("cannot find or open {0}, {0}.zip or {0}.ZIP.", show(given)))?;
    let is_chatty = !args.has_any(&[opt::QUIET, opt::PIPE, opt::INFO]);
    if is_chatty {
        writeln!(cx.out, "Archive:  {}", show(&path));
    }
    let Archive {
        mut members,
        comment,
        ..
    } = Archive::read(&bytes).ok_or_else(|| {
        format!(
            "{} is not a zip archive, is damaged, or is in parts",
            show(&path)
        )
    })?;
    if (is_chatty || args.has(opt::COMMENT)) && !comment.is_empty() {
        cx.out.line(comment.strip_suffix(b"\n").unwrap_or(comment));
    }
    cx.trouble = DAMAGED;
    if args.has(opt::COMMENT) {
        return Ok(());
    } else if members.is_empty() {
        cx.note(format!("warning [{}]:  zipfile is empty", show(&path)));
        return Err(Failure::Status(WARNING));
    }
    let sources =
        [None, Some(opt::EXCLUDE)].map(|marker| operands_after(args, &[opt::EXCLUDE], marker));
    let [wanted, excluded] = sources
        .each_ref()
        .map(|sources| patterns(cx, sources, args.has(opt::IGNORE_CASE)));
    let is_unmatched = |index: &usize| {
        !members
            .iter()
            .any(|member| wanted[*index].matches(&member.name))
    };
    let unmatched: Vec<usize> = (0..wanted.len()).filter(is_unmatched).collect();
    members.retain(|member| {
        (wanted.is_empty() || any_matches(&wanted, &member.name))
            && !any_matches(&excluded, &member.name)
    });
    let (zone, quietness) = (cx.time_zone().await, args.values(opt::QUIET).count());
    if args.has(opt::NAMES_ONLY) {
        members.iter().for_each(|member| cx.out.line(&member.name));
    } else if args.has(opt::INFO) {
        listing::as_zipinfo(
            &members,
            (args.operands.len() == 1).then_some((&path, bytes.len())),
            &zone,
            &mut cx.out,
        );
    } else if args.has_any(&[opt::LIST, opt::VERBOSE]) {
        let list = if args.has(opt::VERBOSE) {
            listing::in_detail
        } else {
            listing::briefly
        };
        list(&members, quietness < 2, &zone, &mut cx.out);
        cx.status = if members.is_empty() { NOT_MATCHED } else { 0 };
        return Ok(());
    } else {
        Extractor {
            args,
            zone,
            unpacker: Unpacker::default(),
            links: String::new(),
        }
        .extract(cx, &members)
        .await?;
    }
    for index in unmatched {
        let caution = format!(
            "caution: filename not matched:  {}",
            show(sources[0][index])
        );
        if args.has(opt::TEST) {
            cx.out.line(caution.as_bytes())
        } else {
            cx.note(caution)
        }
        cx.status = NOT_MATCHED;
    }
    match (args.has(opt::TEST) && quietness < 2, cx.status) {
        (true, 0) if wanted.is_empty() && excluded.is_empty() => {
            writeln!(
                cx.out,
                "No errors detected in compressed data of {}.",
                show(&path)
            )
        }
        (true, 0) => {
            let ending = if members.len() == 1 { "" } else { "s" };
            writeln!(
                cx.out,
                "No errors detected in {} for the {} file{ending} tested.",
                show(&path),
                members.len()
            );
        }
        (true, _) => writeln!(
            cx.out,
            "At least one error was detected in {}.",
            show(&path)
        ),
        (false, 0) if members.is_empty() => cx.status = NOT_MATCHED,
        _ => {}
    }
    Ok(())
}
