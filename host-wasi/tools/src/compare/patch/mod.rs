mod locate;
mod parse;

use super::layout::{counted_range, push_marked_line};
use crate::support::edit::Edit;
use crate::support::path::{ancestors, base_name, create_parents, stays_inside};
use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use locate::{Target, context};
use parse::{FilePatch, Hunk, parse_patches};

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
    NO_BACKUP_IF_MISMATCH = "--no-backup-if-mismatch": "do not keep it when the diff fits badly",
    REMOVE_EMPTY_FILES = "-E, --remove-empty-files": "remove a file that ends up empty",
    BINARY = "--binary": "keep carriage returns in the diff",
    QUIET = "-s, --quiet, --silent": "report only problems",
    @no_effect
    "-u, --unified, -c, --context, -n, --normal": "the format is told from the diff",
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
    let Some(count) = count else { return Some(base_name(name)) };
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
    written: Vec<Vec<u8>>,
}

/// What came of one file's hunks.
#[derive(Default)]
struct Attempt {
    text: Vec<u8>,
    rejects: Vec<u8>,
    failed: usize,
    inexact: bool,
    skipped: bool,
}

impl Attempt {
    fn reject(&mut self, hunk: &Hunk, growth: isize) {
        let [old, new] = [0, 1].map(|side| {
            let start = hunk.starts[side].saturating_add_signed(growth);
            counted_range(&(start..start + hunk.side(side).count()))
        });
        self.rejects.extend([format!("@@ -{old} +{new} @@").as_bytes(), hunk.heading, b"\n"].concat());
        hunk.lines.iter().for_each(|&(mark, line)| push_marked_line(&mut self.rejects, &show(&[mark]), line));
        self.failed += 1;
    }
}

impl Patcher<'_> {
    fn say(&mut self, line: String) {
        if !self.args.has(opt::QUIET) {
            self.cx.out.line(line.as_bytes());
        }
    }

    /// Deals with a diff that seems to go the wrong way. Returns whether it was turned round.
    fn turn_round(&mut self, patch: &mut FilePatch, suspicion: &str) -> bool {
        let (question, action) =
            if self.args.has(opt::REVERSE) { ("Ignore", "Ignoring") } else { ("Assume", "Assuming") };
        match self.args.has(opt::BATCH) {
            _ if self.args.has(opt::FORWARD) => writeln!(self.cx.out, "{suspicion}  Skipping patch."),
            false => writeln!(self.cx.out, "{suspicion}  {question} -R? [n] \nApply anyway? [n] \nSkipping patch."),
            true => {
                writeln!(self.cx.out, "{suspicion}  {action} -R.");
                patch.reverse();
                return true;
            }
        }
        false
    }

    async fn attempt(&mut self, patch: &mut FilePatch<'_>, original: &[u8]) -> Outcome<Attempt> {
        let lines = original.split_inclusive(|&byte| byte == b'\n').collect();
        let mut target = Target { lines, done: 0, offset: 0, loose: self.args.has(opt::IGNORE_WHITESPACE) };
        let (os, mut attempt, mut growth) = (self.cx.os.clone(), Attempt::default(), 0);
        for index in 0..patch.hunks.len() {
            let mut found = None;
            for fuzz in 0..=context(&patch.hunks[index]).into_iter().fold(0, usize::max).min(self.fuzz) {
                if attempt.skipped || found.is_some() {
                    break;
                }
                found = target.locate(&*os, &patch.hunks[index], fuzz).await.map(|start| (start, fuzz));
                if found.is_none() && index == 0 && !self.args.has(opt::FORCE) {
                    let mut reversed = patch.hunks[0].clone();
                    reversed.reverse();
                    let Some(start) = target.locate(&*os, &reversed, fuzz).await else { continue };
                    let suspicion = if self.args.has(opt::REVERSE) {
                        "Unreversed patch detected!"
                    } else {
                        "Reversed (or previously applied) patch detected!"
                    };
                    (attempt.skipped, attempt.inexact) = (!self.turn_round(patch, suspicion), true);
                    found = (!attempt.skipped).then_some((start, fuzz));
                }
            }
            let (hunk, number) = (&patch.hunks[index], index + 1);
            let Some((start, fuzz)) = found else {
                let is_crlf = |line: Option<&[u8]>| line.is_some_and(|line| line.ends_with(b"\r\n"));
                let why = if is_crlf(hunk.side(0).next()) != is_crlf(target.lines.first().copied()) {
                    " (different line endings)"
                } else {
                    ""
                };
                if !attempt.skipped {
                    self.say(format!("Hunk #{number} FAILED at {}{why}.", hunk.starts[0] as isize + growth + 1));
                }
                attempt.reject(hunk, growth);
                continue;
            };
            target.apply(hunk, start, &mut attempt.text);
            if fuzz > 0 || target.offset != 0 {
                let fuzz = if fuzz > 0 { format!(" with fuzz {fuzz}") } else { String::new() };
                let offset = if target.offset != 0 {
                    format!(" (offset {} line{})", target.offset, plural(target.offset as usize))
                } else {
                    String::new()
                };
                self.say(format!("Hunk #{number} succeeded at {}{fuzz}{offset}.", start as isize + growth + 1));
                attempt.inexact = true;
            }
            growth += hunk.side(1).count() as isize - hunk.side(0).count() as isize;
            self.cx.breathe().await?;
        }
        target.copy_to(usize::MAX, &mut attempt.text);
        Ok(attempt)
    }

    fn is_first_write(&mut self, path: &[u8]) -> bool {
        let is_first = !self.written.iter().any(|known| known == path);
        self.written.extend(is_first.then(|| path.to_vec()));
        is_first
    }

    async fn append(&mut self, path: &[u8], text: &[u8]) -> Outcome {
        if path == b"-" {
            self.cx.out.put(text);
            return Ok(());
        }
        let options = if self.is_first_write(path) { OpenOptions::CREATE } else { OpenOptions::APPEND };
        Ok(self
            .cx
            .write_file(path, options, text)
            .await
            .map_err(|error| format!("**** Can't write {} : {error}", maybe_quote(path)))?)
    }

    fn remove(&self, path: &[u8]) -> Outcome {
        self.cx.os.unlink(path)?;
        _ = ancestors(path).collect::<Vec<_>>().iter().rev().try_for_each(|folder| self.cx.os.rmdir(folder));
        Ok(())
    }

    async fn save(
        &mut self,
        patch: &FilePatch<'_>,
        [from, to]: [&[u8]; 2],
        original: &[u8],
        attempt: &Attempt,
    ) -> Outcome {
        let (args, os) = (self.args, self.cx.os.clone());
        if let Some(path) = args.value(opt::OUTPUT) {
            return self.append(path, &attempt.text).await;
        }
        let fits_badly = (attempt.inexact || attempt.failed > 0) && !args.has(opt::NO_BACKUP_IF_MISMATCH);
        let backup = [to, args.value(opt::SUFFIX).unwrap_or(b".orig")].concat();
        create_parents(&*os, to)?;
        if (args.has_any(&[opt::BACKUP, opt::SUFFIX]) || fits_badly) && self.is_first_write(to) {
            self.append(&backup, original).await?;
        }
        if attempt.text.is_empty() && (patch.absent[1] || args.has(opt::REMOVE_EMPTY_FILES)) && os.lstat(to).is_ok() {
            return self.remove(to);
        }
        let mode = patch.modes[1].or(os.stat(from).ok().map(|file| file.mode));
        if os.stat(to).is_ok() {
            let edit = Edit::begin(self.cx, to).await?;
            self.cx.out.put(&attempt.text);
            edit.conclude(self.cx, Ok(()), None).await?;
        } else {
            self.cx
                .write_file(to, OpenOptions::CREATE_NEW, &attempt.text)
                .await
                .map_err(|error| format!("**** Can't create file {} : {error}", maybe_quote(to)))?;
        }
        mode.map(|mode| os.chmod(to, mode & 0o777)).transpose()?;
        if patch.origin == Some("renamed") && from != to { self.remove(from) } else { Ok(()) }
    }

    /// The file to read and the one to write.
    fn choose_files(&mut self, patch: &FilePatch) -> Option<[Vec<u8>; 2]> {
        if let Some(path) = self.args.operands.first() {
            return Some([path.clone(), path.clone()]);
        }
        let mut names: Vec<&[u8]> =
            patch.names.iter().flatten().filter_map(|name| stripped(name, self.strip)).collect();
        for name in names.extract_if(.., |name| !stays_inside(&*self.cx.os, name)) {
            writeln!(self.cx.out, "Ignoring potentially dangerous file name {}", maybe_quote(name));
        }
        if let (Some(_), [from, to]) = (patch.origin, &names[..])
            && self.cx.os.stat(from).is_ok()
        {
            return Some([from.to_vec(), to.to_vec()]);
        }
        let best = |name: &&&[u8]| (name.iter().filter(|&&byte| byte == b'/').count(), name.len());
        let existing = names.iter().filter(|name| self.cx.os.stat(name).is_ok()).min_by_key(best);
        let may_be_missing = patch.absent.contains(&true)
            || patch.hunks.first().is_some_and(|hunk| hunk.starts[0] == 0 && hunk.side(0).next().is_none());
        existing
            .or(names.iter().rev().min_by_key(best).filter(|_| may_be_missing))
            .map(|name| [name.to_vec(), name.to_vec()])
    }

    fn give_up(&mut self, patch: &FilePatch, count: usize, how: &str, note: &str) {
        self.cx.status = 1;
        if count > 0 {
            writeln!(self.cx.out, "{count} out of {} hunk{} {how}{note}", patch.hunks.len(), plural(patch.hunks.len()));
        }
    }

    fn report_no_file(&mut self, patch: &FilePatch) {
        let advice = if self.strip.is_some() { "used the wrong" } else { "should have used the" };
        self.say(format!(
            "can't find file to patch at input line {}\nPerhaps you {advice} -p or --strip option?",
            patch.line
        ));
        let (rule, out) = ("-".repeat(26), &mut self.cx.out);
        writeln!(out, "The text leading up to this was:\n{rule}");
        patch.preamble.iter().for_each(|line| write!(out, "|{}", show(line)));
        let dialogue = if self.args.has_any(&[opt::BATCH, opt::FORCE]) {
            "No file to patch.  "
        } else {
            "File to patch: \nSkip this patch? [y] \n"
        };
        writeln!(out, "{rule}\n{dialogue}Skipping patch.");
        self.give_up(patch, patch.hunks.len(), "ignored", "");
    }

    async fn apply(&mut self, mut patch: FilePatch<'_>) -> Outcome {
        let (args, is_trial) = (self.args, self.args.has(opt::DRY_RUN));
        let Some([from, to]) = self.choose_files(&patch) else {
            self.report_no_file(&patch);
            return Ok(());
        };
        let (existing, name) = (self.cx.os.lstat(&from).ok(), maybe_quote(&to));
        let refusal = match existing {
            _ if patch.is_binary => Some(format!("File {name}: git binary diffs are not supported.")),
            _ if patch.modes.contains(&Some(0o120000)) => {
                Some(format!("File {name}: diffs of symbolic links are not supported."))
            }
            Some(file) if !file.is_file() => Some(format!("File {name} is not a regular file -- refusing to patch")),
            _ => None,
        };
        let conflict = match existing {
            Some(file) if patch.absent[0] && file.size > 0 => Some(("create", "already exists")),
            None if patch.absent[1] => Some(("delete", "does not exist")),
            _ => None,
        };
        let when = if args.has(opt::REVERSE) { ", when reversed," } else { "" };
        if refusal.map(|refusal| self.cx.out.line(refusal.as_bytes())).is_some()
            || conflict.is_some_and(|(verb, state)| {
                !self.turn_round(
                    &mut patch,
                    &format!("The next patch{when} would {verb} the file {name},\nwhich {state}!"),
                )
            })
        {
            self.give_up(&patch, patch.hunks.len(), "ignored", "");
            return Ok(());
        }
        let result = args.value(opt::OUTPUT).unwrap_or(&to);
        let source = if result == from {
            String::new()
        } else {
            format!(" ({} from {})", patch.origin.unwrap_or("read"), maybe_quote(&from))
        };
        let announcement =
            format!("{} file {}{source}", if is_trial { "checking" } else { "patching" }, maybe_quote(result));
        if result != b"-" {
            self.say(announcement)
        } else if !args.has(opt::QUIET) {
            self.cx.note(announcement)
        }
        let original = if existing.is_some() { self.cx.contents(&from).await? } else { Vec::new() };
        let attempt = self.attempt(&mut patch, &original).await?;
        if !is_trial && !attempt.skipped {
            self.save(&patch, [&from, &to], &original, &attempt).await?;
        }
        if attempt.failed > 0 {
            let path = args.value(opt::REJECT_FILE).map_or([result, b".rej"].concat(), <[u8]>::to_vec);
            let mut note = String::new();
            if !is_trial && path != b"-" {
                let [old, new] = patch
                    .names
                    .each_ref()
                    .map(|name| name.as_ref().and_then(|name| stripped(name, self.strip)).unwrap_or(b"/dev/null"));
                self.append(&path, &[b"--- ", old, b"\n+++ ", new, b"\n", &attempt.rejects].concat()).await?;
                note = format!(" -- saving rejects to file {}", maybe_quote(&path));
            }
            self.give_up(&patch, attempt.failed, if attempt.skipped { "ignored" } else { "FAILED" }, &note);
        }
        Ok(())
    }
}

async fn patch(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 2)?;
    if let Some(folder) = args.value(opt::DIRECTORY) {
        cx.os
            .chdir(folder)
            .map_err(|error| format!("**** Can't change to directory {} : {error}", maybe_quote(folder)))?;
    }
    let source = args.operands.get(1).map(Vec::as_slice).or(args.value(opt::INPUT)).unwrap_or(b"-");
    let mut text = cx.contents(source).await.map_err(|problem| format!("**** Can't open patch file {problem}"))?;
    if text.starts_with("\u{feff}".as_bytes()) {
        text.drain(..3);
    }
    let has_returns =
        !args.has(opt::BINARY) && lines(&text, b'\n').any(|line| line.starts_with(b"@@ -") && line.ends_with(b"\r"));
    if has_returns {
        text = replace_all(&text, b"\r\n", b"\n");
    }
    text.extend(text.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
    let lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let (patches, problem) = parse_patches(&lines);
    let (strip, fuzz) =
        (count_option(args, opt::STRIP, "strip count")?, count_option(args, opt::FUZZ, "fuzz factor")?.unwrap_or(2));
    let mut patcher = Patcher { cx, args, strip, fuzz, written: Vec::new() };
    for mut patch in patches {
        if args.has(opt::REVERSE) {
            patch.reverse();
        }
        if has_returns {
            patcher.say("(Stripping trailing CRs from patch; use --binary to disable.)".into());
        }
        patcher.apply(patch).await?;
    }
    problem.map_or(Ok(()), |problem| fail!("**** {problem}"))
}
