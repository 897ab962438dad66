mod filter;
mod settings;

use super::searcher::{Binary, Report, Searcher};
use crate::support::children::spawn;
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use filter::Filter;
use settings::searcher;
pub use settings::{patterns, read_context};
use std::task::Poll;
use tellin_os::WaitOptions;

options! {
    pub(super) mod common;
    REGEXP = "-e, --regexp=PATTERNS": "use PATTERNS",
    FILE = "-f, --file=FILE": "read patterns from FILE",
    MAX_COUNT = "-m, --max-count=NUM": "stop after NUM selected lines",
    BEFORE_CONTEXT = "-B, --before-context=NUM": "print NUM lines before each match",
    AFTER_CONTEXT = "-A, --after-context=NUM": "print NUM lines after each match",
    CONTEXT = "-C, --context=NUM": "both",
}

options! {
    mod opt;
    EXTENDED_REGEXP = "-E, --extended-regexp": "patterns are extended regular expressions",
    FIXED_STRINGS = "-F, --fixed-strings, --fixed-regexp": "patterns are plain text",
    BASIC_REGEXP = "-G, --basic-regexp": "patterns are basic regular expressions (the default)",
    PERL_REGEXP = "-P, --perl-regexp": "patterns are Perl regular expressions",
    IGNORE_CASE = "-i, -y, --ignore-case": "ignore case",
    NO_IGNORE_CASE = "--no-ignore-case": "do not",
    WORD_REGEXP = "-w, --word-regexp": "match whole words",
    LINE_REGEXP = "-x, --line-regexp": "match whole lines",
    NULL_DATA = "-z, --null-data": "lines end with NUL",
    NO_MESSAGES = "-s, --no-messages": "say nothing of unreadable files",
    INVERT_MATCH = "-v, --invert-match": "select the lines that do not match",
    BYTE_OFFSET = "-b, --byte-offset": "print each line's offset",
    LINE_NUMBER = "-n, --line-number": "print each line's number",
    WITH_FILENAME = "-H, --with-filename": "print each line's file name",
    NO_FILENAME = "-h, --no-filename": "do not",
    LABEL = "--label=LABEL": "the name for standard input",
    ONLY_MATCHING = "-o, --only-matching": "print only the parts that match",
    QUIET = "-q, --quiet, --silent": "print nothing",
    BINARY_FILES = "--binary-files=TYPE": "binary, text or without-match",
    TEXT = "-a, --text": "same as --binary-files=text",
    SKIP_BINARY = "-I": "same as --binary-files=without-match",
    DIRECTORIES = "-d, --directories=ACTION": "read, recurse or skip",
    DEVICES = "-D, --devices=ACTION": "read or skip",
    RECURSIVE = "-r, --recursive": "search folders",
    DEREFERENCE_RECURSIVE = "-R, --dereference-recursive": "likewise, following every link",
    INCLUDE = "--include=GLOB": "search only files that match",
    EXCLUDE = "--exclude=GLOB": "skip files that match",
    EXCLUDE_FROM = "--exclude-from=FILE": "read such globs from FILE",
    EXCLUDE_DIR = "--exclude-dir=GLOB": "skip folders that match",
    FILES_WITHOUT_MATCH = "-L, --files-without-match": "print only the names of files with no selected line",
    FILES_WITH_MATCHES = "-l, --files-with-matches": "print only the names of files with one",
    COUNT = "-c, --count": "print only a count for each file",
    INITIAL_TAB = "-T, --initial-tab": "put a tab before each line's text",
    NULL = "-Z, --null": "end file names with NUL",
    NUMBER = "-NUM": "same as --context=NUM",
    GROUP_SEPARATOR = "--group-separator=SEP": "print SEP between groups of lines",
    NO_GROUP_SEPARATOR = "--no-group-separator": "print nothing there",
    COLOR = "--color[=WHEN], --colour[=WHEN]": "always, auto or never",
    VERSION = "-V": "print the version",
    @no_effect
    "--line-buffered": "lines are written before more input is awaited",
    "-U, --binary": "files have no text mode",
}

pub const GREP: Utility = utility!(
    grep,
    "Usage: grep [OPTION]... PATTERNS [FILE]...
Print lines that match patterns.",
    common,
    opt
)
.failing_with(2);

pub const EGREP: Utility = GREP.rewriting(|args| args.insert(0, b"-E".to_vec()));
pub const FGREP: Utility = GREP.rewriting(|args| args.insert(0, b"-F".to_vec()));

pub const ZGREP: Utility = GREP;

/// Reads `file` through `zcat -f`.
fn expanded(cx: &Context, file: &Reader) -> Result<Reader, Errno> {
    let (reading, writing) = cx.os.pipe()?;
    let child = spawn(
        &*cx.os,
        &[b"/bin/zcat".to_vec(), b"-f".to_vec()],
        &[],
        &[(file.fd(), STDIN), (writing, tellin_os::STDOUT)],
    );
    cx.os
        .close(writing)
        .and(child.and(Ok(Reader::owning(&cx.os, reading))))
}

struct Grep<'a> {
    args: &'a Arguments,
    searcher: Searcher,
    output: Option<Metadata>,
    matched: bool,
    /// As `zgrep`.
    expands: bool,
}

impl Grep<'_> {
    fn complain(&self, cx: &mut Context, name: &[u8], problem: &str) {
        cx.status = cx.trouble;
        if !self.args.has(opt::NO_MESSAGES) {
            cx.warn(format!("{}: {problem}", show(name)));
        }
    }

    async fn file(
        &mut self,
        cx: &mut Context,
        path: &[u8],
        mut name: &[u8],
        named: bool,
    ) -> Outcome {
        let args = self.args;
        let named = args
            .last_of(&[opt::WITH_FILENAME, opt::NO_FILENAME])
            .map_or(named, |option| option == opt::WITH_FILENAME);
        if path == b"-" {
            name = args.value(opt::LABEL).unwrap_or(b"(standard input)");
        }
        let opened = match cx.open(path).await {
            Ok(reader) if self.expands => expanded(cx, &reader),
            other => other,
        };
        let found = match opened {
            Ok(reader)
                if self.output.is_some_and(|output| {
                    cx.os
                        .fstat(reader.fd())
                        .is_ok_and(|file| file.is_same_file(&output))
                }) =>
            {
                self.complain(cx, name, "input file is also the output");
                return Ok(());
            }
            Ok(mut reader) => {
                self.searcher
                    .search(cx, &mut reader, named.then_some(name))
                    .await?
            }
            Err(error) => {
                self.complain(cx, name, error.message());
                if error != Errno::IsDirectory {
                    return Ok(());
                }
                Default::default()
            }
        };
        self.matched |= found.lines > 0;
        // Each `zcat` that has ended would otherwise keep its place among the processes.
        while self.expands
            && matches!(
                cx.os.poll_wait(
                    None,
                    WaitOptions {
                        block: false,
                        stops: false
                    }
                ),
                Poll::Ready(Ok(Some(_)))
            )
        {}
        let settings = &self.searcher.settings;
        match args.last_of(&[opt::FILES_WITH_MATCHES, opt::FILES_WITHOUT_MATCH]) {
            _ if args.has(opt::QUIET) => {
                return if self.matched {
                    Err(Failure::Status(0))
                } else {
                    Ok(())
                };
            }
            Some(option) if (option == opt::FILES_WITH_MATCHES) == (found.lines > 0) => {
                settings.push_name(&mut cx.out, name, b"\n")
            }
            None if settings.report == Report::Count => {
                if named {
                    settings.push_name(&mut cx.out, name, b":");
                }
                writeln!(cx.out, "{}", found.lines);
            }
            None if found.binary_at.is_some() && settings.binary == Binary::Summarise => {
                cx.warn(format!("{}: binary file matches", show(name)));
            }
            _ => {}
        }
        cx.breathe().await
    }
}

async fn grep(cx: &mut Context, args: &Arguments) -> Outcome {
    let expands = std::mem::replace(&mut cx.name, "grep") == "zgrep";
    if args.has(opt::VERSION) {
        cx.print_version();
        return Ok(());
    }
    let (patterns, files) = patterns(cx, args).await?;
    let searcher = searcher(cx, args, &patterns)?;
    let selects_nothing =
        searcher.settings.most == Some(0) || (patterns.is_empty() && !searcher.settings.invert);
    if selects_nothing && !args.has(opt::FILES_WITHOUT_MATCH) {
        return Err(Failure::Status(1));
    }
    let filter = Filter::new(cx, args).await?;
    let folders = args
        .value(opt::DIRECTORIES)
        .map(|action| choose("--directories", action, &["read", "recurse", "skip"]))
        .transpose()?;
    let skips_devices = args
        .value(opt::DEVICES)
        .map(|action| choose(opt::DEVICES, action, &["read", "skip"]))
        .transpose()?
        .map(|action| action == "skip");
    let is_device = |kind| {
        !matches!(
            kind,
            FileKind::File | FileKind::Directory | FileKind::Symlink
        )
    };
    let recursive =
        args.has_any(&[opt::RECURSIVE, opt::DEREFERENCE_RECURSIVE]) || folders == Some("recurse");
    let prints_lines =
        searcher.settings.report == Report::Lines && searcher.settings.most.is_none();
    let output = cx
        .os
        .fstat(cx.out.fd())
        .ok()
        .filter(|output| output.is_file() && prints_lines);
    let mut grep = Grep {
        args,
        searcher,
        output,
        matched: false,
        expands,
    };
    let implicit = recursive && files.is_empty();
    for root in if implicit {
        vec![&b"."[..]]
    } else {
        inputs(files)
    } {
        let is_dir = root != b"-" && cx.os.stat(root).is_ok_and(|file| file.is_dir());
        if (is_dir && folders == Some("skip"))
            || (!implicit && root != b"-" && !filter.admits(root, is_dir, true))
        {
            continue;
        }
        if skips_devices == Some(true)
            && root != b"-"
            && cx.os.stat(root).is_ok_and(|file| is_device(file.kind))
        {
            continue;
        }
        if !(is_dir && recursive) {
            grep.file(cx, root, root, files.len() > 1).await?;
            continue;
        }
        let follows = args.has(opt::DEREFERENCE_RECURSIVE);
        let reads_devices = skips_devices.map_or(follows, |skips| !skips);
        let mut walk = Walk::new(
            &cx.os,
            root,
            if follows {
                Follow::Always
            } else {
                Follow::Root
            },
        );
        while let Some(visit) = walk.next() {
            let skipped = if implicit { 2 } else { 0 };
            match visit {
                Visit::Enter(entry)
                    if entry.depth > 0 && !filter.admits(&entry.path, entry.is_dir(), false) =>
                {
                    walk.prune()
                }
                Visit::Enter(entry)
                    if entry.kind == FileKind::File
                        || (is_device(entry.kind) && reads_devices)
                        || (entry.kind == FileKind::Symlink && follows) =>
                {
                    grep.file(cx, &entry.path, &entry.path[skipped..], true)
                        .await?
                }
                Visit::Missing(path, Errno::Loop) => cx.warn(format!(
                    "{}: warning: recursive directory loop",
                    show(&path)
                )),
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    grep.complain(cx, path.get(skipped..).unwrap_or(&path), error.message());
                }
                _ => cx.breathe().await?,
            }
        }
    }
    if cx.status == 0 && !grep.matched {
        cx.status = 1;
    }
    Ok(())
}
