mod attempt;
mod locate;
mod parse;
mod rejects;

use crate::support::backup::Backups;
use crate::support::dates::parse_date;
use crate::support::edit::Edit;
use crate::support::path::{ancestors, base_name, create_parents, stays_inside};
use crate::support::prelude::*;
use crate::support::quote::{QUOTING_STYLES, in_style};
use crate::support::unicode::replace_all;
use attempt::Attempt;
use jiff::tz::TimeZone;
use parse::{FilePatch, Format, Hunk, parse_patches};
use std::collections::BTreeSet;
use tellin_os::{Access, Links};

options! {
    mod opt;
    STRIP = "-p, --strip=NUM": "remove NUM leading parts from file names",
    INPUT = "-i, --input=PATCH": "read PATCH, not standard input",
    REVERSE = "-R, --reverse": "undo the diff",
    FORWARD = "-N, --forward": "skip a diff that seems to be applied already",
    BATCH = "-t, --batch": "undo such a diff",
    FORCE = "-f, --force": "never suspect that",
    FUZZ = "-F, --fuzz=LINES": "ignore up to LINES lines of context, by default 2",
    IGNORE_WHITESPACE = "-l, --ignore-whitespace": "match lines whatever their spacing",
    DRY_RUN = "--dry-run": "change nothing",
    DIRECTORY = "-d, --directory=DIR": "work in DIR",
    OUTPUT = "-o, --output=FILE": "write the result to FILE",
    REJECT_FILE = "-r, --reject-file=FILE": "write failed hunks to FILE, or with - nowhere",
    BACKUP = "-b, --backup": "keep each original",
    SUFFIX = "-z, --suffix=SUFFIX": "end its name with SUFFIX, not .orig",
    PREFIX = "-B, --prefix=PREFIX": "start its path with PREFIX instead",
    BASENAME_PREFIX = "-Y, --basename-prefix=PREFIX": "or the last part of its path",
    VERSION_CONTROL = "-V, --version-control=HOW": "simple, numbered or existing",
    BACKUP_IF_MISMATCH = "--backup-if-mismatch": "keep it when the diff fits badly (the default)",
    NO_BACKUP_IF_MISMATCH = "--no-backup-if-mismatch": "do not",
    REMOVE_EMPTY_FILES = "-E, --remove-empty-files": "remove a file that ends up empty",
    BINARY = "--binary": "keep carriage returns in the diff",
    QUIET = "-s, --quiet, --silent": "report only problems",
    VERBOSE = "--verbose": "report on every hunk",
    QUOTING_STYLE = "--quoting-style=STYLE": "shell (the default), literal, c and the others of ls",
    UNIFIED = "-u, --unified": "read only unified diffs",
    CONTEXT = "-c, --context": "only context diffs",
    NORMAL = "-n, --normal": "only normal diffs",
    REJECT_FORMAT = "--reject-format=FORMAT": "write failed hunks in the context or the unified format",
    IFDEF = "-D, --ifdef=NAME": "keep the old lines too, with #ifdef NAME",
    SET_TIME = "-T, --set-time": "give each file the local time in the diff",
    SET_UTC = "-Z, --set-utc": "likewise, taken as UTC",
    READ_ONLY = "--read-only=HOW": "warn (the default), ignore or fail, for a file that may not be written",
    POSIX = "--posix": "keep no backups unasked, remove no files, and take the first name that exists",
    @no_effect
    "-g, --get=NUM": "no file is under RCS or SCCS",
}

pub const PATCH: Utility = utility!(
    patch,
    "Usage: patch [OPTION]... [FILE [PATCH]]
Apply a diff. It asks no questions, and takes the usual answers.",
    opt
)
.failing_with(2);

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn stripped(mut name: &[u8], count: Option<usize>) -> Option<&[u8]> {
    let Some(count) = count else {
        return Some(base_name(name));
    };
    for _ in 0..count {
        name = &name[memchr::memchr(b'/', name)?..];
        name = &name[name.iter().take_while(|&&byte| byte == b'/').count()..];
    }
    Some(name)
}

struct Patcher<'a> {
    cx: &'a mut Context,
    args: &'a Arguments,
    strip: Option<usize>,
    fuzz: usize,
    /// Files that this run has written, and so appends to or does not back up again.
    written: BTreeSet<Vec<u8>>,
    is_verbose: bool,
    quoting: &'static str,
    reject_format: Option<Format>,
    read_only: &'static str,
    backups: Option<Backups>,
}

impl<'a> Patcher<'a> {
    fn new(cx: &'a mut Context, args: &'a Arguments) -> Outcome<Self> {
        let word = |option, words: &[&'static str]| {
            args.value(option)
                .map(|word| choose(option, word, words))
                .transpose()
        };
        let reject_format = word(opt::REJECT_FORMAT, &["context", "unified"])?;
        let method = args
            .value(opt::VERSION_CONTROL)
            .or(cx.var("PATCH_VERSION_CONTROL"))
            .unwrap_or_default();
        let suffix = args
            .value(opt::SUFFIX)
            .or(cx.var("SIMPLE_BACKUP_SUFFIX"))
            .unwrap_or(b".orig");
        Ok(Self {
            args,
            strip: count_option(args, opt::STRIP, "strip count")?,
            fuzz: count_option(args, opt::FUZZ, "fuzz factor")?.unwrap_or(2),
            written: BTreeSet::new(),
            is_verbose: args.last_of(&[opt::VERBOSE, opt::QUIET]) == Some(opt::VERBOSE),
            quoting: word(opt::QUOTING_STYLE, &QUOTING_STYLES)?.unwrap_or("shell"),
            reject_format: reject_format.map(|name| {
                if name == "context" {
                    Format::Context
                } else {
                    Format::Unified
                }
            }),
            read_only: word(opt::READ_ONLY, &["ignore", "warn", "fail"])?.unwrap_or("warn"),
            backups: Backups::new(cx, Some(method), Some(suffix))?,
            cx,
        })
    }

    fn say(&mut self, line: String) {
        if self.is_verbose || !self.args.has(opt::QUIET) {
            self.cx.out.line(line.as_bytes());
        }
    }

    fn quoted(&self, name: &[u8]) -> String {
        show(&in_style(self.quoting, name, ""))
    }

    fn reject_format(&self, hunk: &Hunk) -> Format {
        self.reject_format.unwrap_or(hunk.format)
    }

    fn is_first_write(&mut self, path: &[u8]) -> bool {
        self.written.insert(path.to_vec())
    }

    async fn append(&mut self, path: &[u8], text: &[u8]) -> Outcome {
        if path == b"-" {
            self.cx.out.put(text);
            return Ok(());
        }
        let options = if self.is_first_write(path) {
            OpenOptions::CREATE
        } else {
            OpenOptions::APPEND
        };
        Ok(self
            .cx
            .write_file(path, options, text)
            .await
            .map_err(|error| format!("**** Can't write {} : {error}", maybe_quote(path)))?)
    }

    fn remove(&self, path: &[u8]) -> Outcome {
        self.cx.os.unlink(path)?;
        _ = ancestors(path)
            .collect::<Vec<_>>()
            .iter()
            .rev()
            .try_for_each(|folder| self.cx.os.rmdir(folder));
        Ok(())
    }

    fn backup_name(&self, path: &[u8]) -> Vec<u8> {
        let value = |option| self.args.value(option).unwrap_or_default();
        let (folder, name) = path.split_at(path.len() - base_name(path).len());
        match &self.backups {
            _ if self
                .args
                .has_any(&[opt::PREFIX, opt::BASENAME_PREFIX, opt::SUFFIX]) =>
            {
                [
                    value(opt::PREFIX),
                    folder,
                    value(opt::BASENAME_PREFIX),
                    name,
                    value(opt::SUFFIX),
                ]
                .concat()
            }
            Some(backups) => backups.name(&*self.cx.os, path),
            None => [path, b".orig"].concat(),
        }
    }

    async fn back_up(&mut self, path: &[u8], original: &[u8], keeps_times: bool) -> Outcome {
        let (backup, os) = (self.backup_name(path), self.cx.os.clone());
        let (file, failed) = (os.stat(path).ok(), |error| {
            format!("**** Can't write {} : {error}", maybe_quote(&backup))
        });
        create_parents(&*os, &backup).map_err(failed)?;
        // An older backup may be a link, which must not be written through.
        let _ = os.unlink(&backup);
        let options =
            OpenOptions::CREATE_NEW.with_mode(file.map_or(0o666, |file| file.mode & 0o777));
        self.cx
            .write_file(&backup, options, original)
            .await
            .map_err(failed)?;
        Ok(file.filter(|_| keeps_times).map_or(Ok(()), |file| {
            os.set_times(
                &backup,
                Some(file.accessed),
                Some(file.modified),
                Links::Keep,
            )
        })?)
    }

    /// For `-T` and `-Z`. `old` is the file as it was.
    async fn set_time(
        &mut self,
        patch: &FilePatch<'_>,
        path: &[u8],
        old: Option<Metadata>,
        fits_badly: bool,
    ) -> Outcome {
        let zone = if self.args.has(opt::SET_UTC) {
            TimeZone::UTC
        } else {
            self.cx.time_zone().await
        };
        let [before, after] = patch
            .stamps
            .each_ref()
            .map(|stamp| parse_date(stamp, self.cx.os.now(), &zone).filter(|_| !stamp.is_empty()));
        let is_other_version = old
            .zip(before)
            .is_some_and(|(file, time)| file.modified != time && !patch.absent[0]);
        if after.is_some() && !self.args.has(opt::FORCE) && (is_other_version || fits_badly) {
            let what = if is_other_version { "time" } else { "contents" };
            writeln!(
                self.cx.out,
                "Not setting time of file {} ({what} mismatch)",
                self.quoted(path)
            );
            return Ok(());
        }
        Ok(self.cx.os.set_times(path, after, after, Links::Keep)?)
    }

    async fn save(
        &mut self,
        patch: &FilePatch<'_>,
        [from, to]: [&[u8]; 2],
        original: &[u8],
        attempt: &Attempt,
    ) -> Outcome {
        let (args, os) = (self.args, self.cx.os.clone());

        let fits_badly = attempt.inexact || attempt.failed > 0;
        let policy = args.last_of(&[opt::BACKUP_IF_MISMATCH, opt::NO_BACKUP_IF_MISMATCH]);
        let is_cautious = policy.map_or(!args.has(opt::POSIX), |last| {
            last == opt::BACKUP_IF_MISMATCH
        });
        create_parents(&*os, to)?;
        if (args.has(opt::BACKUP) || (fits_badly && is_cautious)) && self.is_first_write(to) {
            self.back_up(
                to,
                original,
                attempt.failed < patch.hunks.len() || original.is_empty(),
            )
            .await?;
        }
        if attempt.text.is_empty()
            && ((patch.absent[1] && !args.has(opt::POSIX)) || args.has(opt::REMOVE_EMPTY_FILES))
        {
            return if os.lstat(to).is_ok() {
                self.remove(to)
            } else {
                Ok(())
            };
        }
        let old = os.stat(from).ok();
        if old.is_none() && attempt.failed > 0 {
            fail!(
                "**** Can't reopen file {} : {}",
                self.quoted(from),
                Errno::NotFound
            );
        } else if os.stat(to).is_err() {
            let written = self
                .cx
                .write_file(to, OpenOptions::CREATE_NEW, &attempt.text)
                .await;
            written
                .map_err(|error| format!("**** Can't create file {} : {error}", maybe_quote(to)))?;
        } else if attempt.failed < patch.hunks.len().max(1) || from != to {
            let edit = Edit::begin(self.cx, to).await?;
            self.cx.out.put(&attempt.text);
            edit.conclude(self.cx, Ok(()), None).await?;
        }
        patch.modes[1]
            .or(old.map(|file| file.mode))
            .map(|mode| os.chmod(to, mode & 0o777))
            .transpose()?;
        if args.has_any(&[opt::SET_TIME, opt::SET_UTC]) {
            self.set_time(patch, to, old, fits_badly).await?;
        }
        if patch.origin == Some("renamed") && from != to {
            self.remove(from)
        } else {
            Ok(())
        }
    }

    /// The file to read and the one to write.
    fn choose_files(&mut self, patch: &FilePatch) -> Option<[Vec<u8>; 2]> {
        if let Some(path) = self.args.operands.first() {
            return Some([path.clone(), path.clone()]);
        }
        let mut names: Vec<&[u8]> = patch
            .names
            .iter()
            .flatten()
            .filter_map(|name| stripped(name, self.strip))
            .collect();
        for name in names.extract_if(.., |name| !stays_inside(&*self.cx.os, name)) {
            writeln!(
                self.cx.out,
                "Ignoring potentially dangerous file name {}",
                maybe_quote(name)
            );
        }
        if let (Some(_), [from, to]) = (patch.origin, &names[..])
            && self.cx.os.stat(from).is_ok()
        {
            return Some([from.to_vec(), to.to_vec()]);
        }
        let best = |name: &&&[u8]| {
            (
                name.iter().filter(|&&byte| byte == b'/').count(),
                name.len(),
            )
        };
        let mut existing = names.iter().filter(|name| self.cx.os.stat(name).is_ok());
        let existing = if self.args.has(opt::POSIX) {
            existing.next()
        } else {
            existing.min_by_key(best)
        };
        let may_be_missing = patch.is_empty(0) || patch.is_empty(1);
        existing
            .or(names
                .iter()
                .rev()
                .min_by_key(best)
                .filter(|_| may_be_missing))
            .map(|name| [name.to_vec(), name.to_vec()])
    }

    fn give_up(&mut self, patch: &FilePatch, count: usize, how: &str, note: &str) {
        self.cx.status = 1;
        if count > 0 {
            writeln!(
                self.cx.out,
                "{count} out of {} hunk{} {how}{note}",
                patch.hunks.len(),
                plural(patch.hunks.len())
            );
        }
    }

    fn show_preamble(&mut self, patch: &FilePatch) {
        let (rule, out) = ("-".repeat(26), &mut self.cx.out);
        if !patch.preamble.is_empty() {
            writeln!(out, "The text leading up to this was:\n{rule}");
            patch
                .preamble
                .iter()
                .for_each(|line| write!(out, "|{}", show(line)));
            writeln!(out, "{rule}");
        }
    }

    fn report_no_file(&mut self, patch: &FilePatch) {
        let advice = if self.strip.is_some() {
            "used the wrong"
        } else {
            "should have used the"
        };
        self.say(format!(
            "can't find file to patch at input line {}\nPerhaps you {advice} -p or --strip option?",
            patch.line
        ));
        self.show_preamble(patch);
        let dialogue = if self.args.has_any(&[opt::BATCH, opt::FORCE]) {
            "No file to patch.  "
        } else {
            "File to patch: \nSkip this patch? [y] \n"
        };
        let is_hushed = self.args.has(opt::QUIET) && !self.args.has_any(&[opt::BATCH, opt::FORCE]);
        write!(
            self.cx.out,
            "{dialogue}{}",
            if is_hushed { "" } else { "Skipping patch.\n" }
        );
        self.give_up(patch, patch.hunks.len(), "ignored", "");
    }

    /// Why the file cannot be patched at all, if it cannot.
    fn refusal(
        &mut self,
        patch: &FilePatch,
        path: &[u8],
        existing: Option<Metadata>,
    ) -> Option<String> {
        let name = self.quoted(path);
        let is_read_only = self.read_only != "ignore"
            && !self.args.has(opt::OUTPUT)
            && self.cx.os.access(path, Access::Write).is_err();
        match existing {
            _ if patch.is_binary => {
                Some(format!("File {name}: git binary diffs are not supported."))
            }
            _ if patch.modes.contains(&Some(0o120000)) => Some(self.cx.lacking(format!(
                "File {name}: diffs of symbolic links are not supported."
            ))),
            Some(file) if !file.is_file() => Some(format!(
                "File {name} is not a regular file -- refusing to patch"
            )),
            Some(_) if is_read_only && self.read_only == "fail" => {
                Some(format!("File {name} is read-only; refusing to patch"))
            }
            Some(_) if is_read_only => {
                writeln!(
                    self.cx.out,
                    "File {name} is read-only; trying to patch anyway"
                );
                None
            }
            _ => None,
        }
    }

    /// What speaks against the diff's direction, going by whether the file is there and has lines.
    fn suspicion(
        &self,
        patch: &FilePatch,
        path: &[u8],
        existing: Option<Metadata>,
    ) -> Option<String> {
        let (verb, state) = match existing.map(|file| file.size) {
            Some(1..) if patch.absent[0] => ("create", "already exists"),
            Some(0) if patch.is_empty(1) && !patch.hunks.is_empty() => {
                ("empty out", "is already empty")
            }
            None if patch.is_empty(1) => ("delete", "does not exist"),
            _ => return None,
        };
        let when = if patch.is_reversed {
            ", when reversed,"
        } else {
            ""
        };
        Some(format!(
            "The next patch{when} would {verb} the file {},\nwhich {state}!",
            self.quoted(path)
        ))
    }

    async fn save_rejects(
        &mut self,
        patch: &FilePatch<'_>,
        result: &[u8],
        rejects: &[u8],
    ) -> Outcome<String> {
        let path = self
            .args
            .value(opt::REJECT_FILE)
            .map_or([result, b".rej"].concat(), <[u8]>::to_vec);
        let Some(first) = patch
            .hunks
            .first()
            .filter(|_| !self.args.has(opt::DRY_RUN) && path != b"-")
        else {
            return Ok(String::new());
        };
        let marks = if self.reject_format(first) == Format::Unified {
            [b"--- ", b"+++ "]
        } else {
            [b"*** ", b"--- "]
        };
        let headers = [0, 1].map(|side| {
            let name = patch.names[side]
                .as_ref()
                .and_then(|name| stripped(name, self.strip))
                .unwrap_or(b"/dev/null");
            [marks[side], name, &patch.stamps[side], b"\n"].concat()
        });
        self.append(&path, &[&headers.concat()[..], rejects].concat())
            .await?;
        Ok(format!(" -- saving rejects to file {}", self.quoted(&path)))
    }

    async fn apply(&mut self, mut patch: FilePatch<'_>) -> Outcome {
        let (args, is_trial) = (self.args, self.args.has(opt::DRY_RUN));
        let files = self.choose_files(&patch);
        let existing = files
            .as_ref()
            .and_then(|[from, _]| self.cx.os.lstat(from).ok());
        let suspicion = files
            .as_ref()
            .and_then(|[_, to]| self.suspicion(&patch, to, existing));
        let is_skipped =
            suspicion.is_some_and(|suspicion| !self.turn_round(&mut patch, &suspicion));
        if patch.indent > 0 && !is_skipped {
            self.say(format!(
                "(Patch is indented {} space{}.)",
                patch.indent,
                plural(patch.indent)
            ));
        }
        let Some([from, to]) = files else {
            self.report_no_file(&patch);
            return Ok(());
        };
        self.is_verbose.then(|| self.show_preamble(&patch));
        if is_skipped {
            self.give_up(&patch, patch.hunks.len(), "ignored", "");
            return Ok(());
        } else if let Some(refusal) = self.refusal(&patch, &from, existing) {
            self.cx.out.line(refusal.as_bytes());
            let mut text = Vec::new();
            patch
                .hunks
                .iter()
                .for_each(|hunk| rejects::push_hunk(hunk, 0, self.reject_format(hunk), &mut text));
            let note = self.save_rejects(&patch, &to, &text).await?;
            self.give_up(&patch, patch.hunks.len(), "ignored", &note);
            return Ok(());
        }
        let result = args.value(opt::OUTPUT).unwrap_or(&to);
        let source = if result == from {
            String::new()
        } else {
            format!(
                " ({} from {})",
                patch.origin.unwrap_or("read"),
                self.quoted(&from)
            )
        };
        let announcement = format!(
            "{} file {}{source}",
            if is_trial { "checking" } else { "patching" },
            self.quoted(result)
        );
        if result != b"-" {
            self.say(announcement)
        } else if !args.has(opt::QUIET) {
            self.cx.note(announcement)
        }
        self.is_verbose.then(|| self.say("Using Plan A...".into()));
        let original = if existing.is_some() {
            self.cx.contents(&from).await?
        } else {
            Vec::new()
        };
        let mut attempt = self.attempt(&mut patch, &original).await?;
        if patch.absent[1] && !attempt.skipped && !attempt.text.is_empty() && !args.has(opt::OUTPUT)
        {
            self.say(format!(
                "Not deleting file {} as content differs from patch",
                self.quoted(&to)
            ));
            (self.cx.status, attempt.inexact) = (1, true);
        }
        if let Some(path) = args.value(opt::OUTPUT) {
            self.append(path, if attempt.skipped { b"" } else { &attempt.text })
                .await?;
        } else if !is_trial && !attempt.skipped {
            self.save(&patch, [&from, &to], &original, &attempt).await?;
        }
        if attempt.failed > 0 {
            let note = self.save_rejects(&patch, result, &attempt.rejects).await?;
            self.give_up(
                &patch,
                attempt.failed,
                if attempt.skipped { "ignored" } else { "FAILED" },
                &note,
            );
        }
        Ok(())
    }
}

async fn patch(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    if let Some(folder) = args.value(opt::DIRECTORY) {
        cx.os.chdir(folder).map_err(|error| {
            format!(
                "**** Can't change to directory {} : {error}",
                maybe_quote(folder)
            )
        })?;
    }
    let source = args
        .operands
        .get(1)
        .map(Vec::as_slice)
        .or(args.value(opt::INPUT))
        .unwrap_or(b"-");
    let mut text = cx
        .contents(source)
        .await
        .map_err(|problem| format!("**** Can't open patch file {problem}"))?;
    if text.starts_with("\u{feff}".as_bytes()) {
        text.drain(..3);
    }
    let has_returns = !args.has(opt::BINARY)
        && lines(&text, b'\n').any(|line| line.starts_with(b"@@ -") && line.ends_with(b"\r"));
    if has_returns {
        text = replace_all(&text, b"\r\n", b"\n");
    }
    // A last line that has no end may have been cut anywhere, so it does not count.
    let whole = memchr::memrchr(b'\n', &text).map_or(0, |last| last + 1);
    let is_cut = !matches!(text[whole..], [] | [b'\\', ..]);
    if is_cut {
        text.truncate(whole);
    }
    let lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let format = args
        .last_of(&[opt::UNIFIED, opt::CONTEXT, opt::NORMAL])
        .map(|option| match option {
            opt::UNIFIED => Format::Unified,
            opt::CONTEXT => Format::Context,
            _ => Format::Normal,
        });
    let (mut patches, mut problem) = parse_patches(&lines, format);
    // A normal diff looks too much like other text to be taken for one unless a file is named.
    let is_nameless = |patch: &FilePatch| {
        patch.names == [None, None] && patch.hunks.iter().all(|hunk| hunk.format == Format::Normal)
    };
    patches.retain(|patch| !args.operands.is_empty() || !is_nameless(patch));
    if patches.is_empty() && problem.is_none() && lines.contains(&&b".\n"[..]) {
        return Err(cx.unsupported("a script for ed"));
    } else if patches.is_empty() && (is_cut || !lines.is_empty()) {
        problem.get_or_insert("Only garbage was found in the patch input.".into());
    }
    let mut patcher = Patcher::new(cx, args)?;
    if let Some(path) = args.value(opt::OUTPUT).filter(|path| *path != b"-") {
        let created = patcher
            .cx
            .write_file(path, OpenOptions::APPEND.with_mode(0o600), b"")
            .await;
        created
            .map_err(|error| format!("**** Can't create file {} : {error}", maybe_quote(path)))?;
    }

    for (index, mut patch) in patches.into_iter().enumerate() {
        if patcher.is_verbose {
            let format = patch
                .hunks
                .first()
                .map_or(Format::Unified, |hunk| hunk.format);
            let kind = ["unified", "new-style context", "normal"][format as usize];
            patcher.say(format!(
                "Hmm...  {} like a {kind} diff to me...",
                if index == 0 {
                    "Looks"
                } else {
                    "The next patch looks"
                }
            ));
        }
        if args.has(opt::REVERSE) {
            patch.reverse();
        }
        if has_returns {
            patcher.say("(Stripping trailing CRs from patch; use --binary to disable.)".into());
        }
        patcher.apply(patch).await?;
    }
    if is_cut {
        patcher
            .cx
            .out
            .line(b"patch unexpectedly ends in middle of line");
    }
    (patcher.is_verbose && problem.is_none()).then(|| patcher.say("done".into()));
    problem.map_or(Ok(()), |problem| fail!("**** {problem}"))
}
