mod attempt;
mod locate;
mod parse;
mod rejects;
mod saving;
mod targets;

use crate::support::backup::Backups;
use crate::support::prelude::*;
use crate::support::quote::{QUOTING_STYLES, in_style};
use crate::support::unicode::replace_all;
use parse::{FilePatch, Format, Hunk, parse_patches};
use std::collections::BTreeSet;
use tellin_text::encoding::BYTE_ORDER_MARK;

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
    if text.starts_with(BYTE_ORDER_MARK) {
        text.drain(..BYTE_ORDER_MARK.len());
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
