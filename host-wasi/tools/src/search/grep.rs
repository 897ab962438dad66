use super::searcher::{Binary, Palette, Report, Searcher, Settings};
use crate::support::children::spawn;
use crate::support::numbers::parse_count;
use crate::support::path::base_name;
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use std::task::Poll;
use tellin_os::WaitOptions;
use tellin_text::pattern::Pattern;
use tellin_text::regex::{Checks, Extent, Flavor, Regex, RegexOptions};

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

/// The colours that `GREP_COLORS` and the older `GREP_COLOR` ask for.
fn palette(cx: &Context) -> Outcome<Palette> {
    let older = cx
        .var("GREP_COLOR")
        .filter(|code| !code.is_empty())
        .map(|code| format!("mt={}:", show(code)));
    let chosen = older.unwrap_or_default() + &show(cx.var("GREP_COLORS").unwrap_or_default());
    let entries: Vec<_> = chosen
        .split(':')
        .map(|entry| entry.split_once('=').unwrap_or((entry, "")))
        .collect();
    if entries
        .iter()
        .any(|&(name, code)| name == "rv" || (matches!(name, "sl" | "cx") && !code.is_empty()))
    {
        return Err(cx.unsupported("sl, cx or rv in GREP_COLORS"));
    }
    let erases = !entries.iter().any(|(name, _)| *name == "ne");
    let start = |names: &[&str], usual: &str| match entries
        .iter()
        .rfind(|entry| names.contains(&entry.0))
        .map_or(usual, |entry| entry.1)
    {
        "" => String::new(),
        code => format!("\x1b[{code}m{}", if erases { "\x1b[K" } else { "" }),
    };
    Ok(Palette {
        matched: start(&["mt", "ms"], "01;31"),
        name: start(&["fn"], "35"),
        line: start(&["ln"], "32"),
        column: String::new(),
        offset: start(&["bn"], "32"),
        separator: start(&["se"], "36"),
        reset: if erases { "\x1b[m\x1b[K" } else { "\x1b[m" },
    })
}

/// The patterns from `-e`, `-f` or the first operand, and the operands that remain.
pub async fn patterns<'a>(
    cx: &Context,
    args: &'a Arguments,
) -> Outcome<(Vec<Vec<u8>>, &'a [Vec<u8>])> {
    // To grep, each line is a pattern.
    let split = |text: &[u8]| {
        text.split(|&byte| byte == b'\n' && cx.name != "rg")
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    if !args.has_any(&[common::REGEXP, common::FILE]) {
        let Some((first, files)) = args.operands.split_first() else {
            usage!("no pattern given")
        };
        return Ok((split(first), files));
    }
    let mut patterns: Vec<_> = args.values(common::REGEXP).flat_map(split).collect();
    for path in args.values(common::FILE) {
        patterns.extend(lines(&cx.contents(path).await?, b'\n').map(<[u8]>::to_vec));
    }
    Ok((patterns, &args.operands))
}

/// Sets the options about context, which `rg` shares.
pub fn read_context(
    args: &Arguments,
    separator: Option<&[u8]>,
    settings: &mut Settings,
) -> Outcome {
    let lines = |option| match args.value(option).or(args
        .last_of(&[common::CONTEXT, opt::NUMBER])
        .and_then(|option| args.value(option)))
    {
        None => Ok(0),
        Some(text) => match parse_count(text) {
            Some(count) => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
            None => Err(format!("{}: invalid context length argument", show(text))),
        },
    };
    (settings.before, settings.after) = (
        lines(common::BEFORE_CONTEXT)?,
        lines(common::AFTER_CONTEXT)?,
    );
    settings.group_separator = separator
        .filter(|_| {
            args.has_any(&[
                common::AFTER_CONTEXT,
                common::BEFORE_CONTEXT,
                common::CONTEXT,
                opt::NUMBER,
            ])
        })
        .map(<[u8]>::to_vec);
    settings.most = match args.value(common::MAX_COUNT) {
        None | Some([b'-', ..]) => None,
        Some(text) => Some(parse_count(text).ok_or("invalid max count".to_owned())?),
    };
    Ok(())
}

fn searcher(cx: &Context, args: &Arguments, patterns: &[Vec<u8>]) -> Outcome<Searcher> {
    let flavors = [
        opt::EXTENDED_REGEXP,
        opt::FIXED_STRINGS,
        opt::BASIC_REGEXP,
        opt::PERL_REGEXP,
    ];
    if flavors.iter().filter(|&&option| args.has(option)).count() > 1 {
        fail!("conflicting matchers specified");
    }
    let flavor = match args.last_of(&flavors) {
        Some(opt::EXTENDED_REGEXP) => Flavor::Extended,
        Some(opt::FIXED_STRINGS) => Flavor::Fixed,
        Some(opt::PERL_REGEXP) => Flavor::GrepPerl,
        _ => Flavor::Basic,
    };
    if flavor == Flavor::GrepPerl && patterns.iter().any(|pattern| *pattern != patterns[0]) {
        fail!("the -P option only supports a single pattern");
    }
    let by_lines = !args.has(opt::NULL_DATA);
    let options = RegexOptions {
        flavor,
        ignore_case: args.last_of(&[opt::IGNORE_CASE, opt::NO_IGNORE_CASE])
            == Some(opt::IGNORE_CASE),
        utf8: cx.utf8,
        multiline: by_lines && flavor != Flavor::GrepPerl,
        within_lines: by_lines,
        checks: Checks::Grep,
        gnu_operators: true,
        extent: if args.has(opt::LINE_REGEXP) {
            Extent::Line
        } else if args.has(opt::WORD_REGEXP) {
            Extent::Word
        } else {
            Extent::Anywhere
        },
    };
    let patterns: Vec<&[u8]> = patterns.iter().map(Vec::as_slice).collect();
    let regex = Regex::any_of(&patterns, options).map_err(|error| error.to_string())?;
    let binary = match args.last_of(&[opt::TEXT, opt::SKIP_BINARY, opt::BINARY_FILES]) {
        Some(opt::BINARY_FILES) => choose(
            opt::BINARY_FILES,
            args.value(opt::BINARY_FILES).unwrap_or_default(),
            &["binary", "text", "without-match"],
        )?,
        Some(opt::TEXT) => "text",
        Some(_) => "without-match",
        None => "binary",
    };
    let mut settings = Settings {
        report: match args.has(opt::COUNT) {
            _ if args.has_any(&[
                opt::QUIET,
                opt::FILES_WITH_MATCHES,
                opt::FILES_WITHOUT_MATCH,
            ]) =>
            {
                Report::Nothing
            }
            true => Report::Count,
            false => Report::Lines,
        },
        binary: match binary {
            "text" => Binary::Text,
            "binary" => Binary::Summarise,
            _ => Binary::Skip,
        },
        delimiter: line_end(args, opt::NULL_DATA),
        whole_blocks: by_lines && flavor != Flavor::GrepPerl,
        strict_encoding: cx.utf8 && !matches!(binary, "text"),
        invert: args.has(opt::INVERT_MATCH),
        only_matching: args.has(opt::ONLY_MATCHING),
        line_numbers: args.has(opt::LINE_NUMBER),
        byte_offsets: args.has(opt::BYTE_OFFSET),
        null_after_name: args.has(opt::NULL),
        initial_tab: args.has(opt::INITIAL_TAB),
        palette: match args.value(opt::COLOR) {
            Some(b"always" | b"yes" | b"force") => Some(palette(cx)?),
            Some(b"" | b"auto" | b"tty" | b"if-tty") => cx
                .os
                .is_terminal(cx.out.fd())
                .then(|| palette(cx))
                .transpose()?,
            None | Some(b"never" | b"no" | b"none") => None,
            Some(other) => usage!("invalid argument {} for ‘--color’", quote_value(other)),
        },
        ..Settings::default()
    };
    let is_separated = args.last_of(&[opt::GROUP_SEPARATOR, opt::NO_GROUP_SEPARATOR])
        != Some(opt::NO_GROUP_SEPARATOR);
    read_context(
        args,
        is_separated.then_some(args.value(opt::GROUP_SEPARATOR).unwrap_or(b"--")),
        &mut settings,
    )?;
    Ok(Searcher {
        regex,
        settings,
        printed: false,
    })
}

/// `--include`, `--exclude` and `--exclude-dir`.
struct Filter {
    files: Vec<(Pattern, bool)>,
    folders: Vec<(Pattern, bool)>,
}

impl Filter {
    async fn new(cx: &Context, args: &Arguments) -> Outcome<Self> {
        let mut filter = Self {
            files: Vec::new(),
            folders: Vec::new(),
        };
        for flag in &args.flags {
            match flag.name {
                opt::INCLUDE | opt::EXCLUDE => filter
                    .files
                    .push((cx.pattern(&flag.value, false), flag.name == opt::INCLUDE)),
                opt::EXCLUDE_DIR => filter.folders.push((
                    cx.pattern(crate::support::path::trim_slashes(&flag.value), false),
                    false,
                )),
                opt::EXCLUDE_FROM => {
                    let globs = cx.contents(&flag.value).await?;
                    filter
                        .files
                        .extend(lines(&globs, b'\n').map(|glob| (cx.pattern(glob, false), false)));
                }
                _ => {}
            }
        }
        Ok(filter)
    }

    /// The last rule that matches decides. With none, the first rule says what the default is not.
    fn admits(&self, path: &[u8], is_dir: bool, is_operand: bool) -> bool {
        let rules = if is_dir { &self.folders } else { &self.files };
        let matches = |pattern: &Pattern| match is_operand {
            true => {
                pattern.matches(path)
                    || memchr::memchr_iter(b'/', path)
                        .any(|slash| pattern.matches(&path[slash + 1..]))
            }
            false => pattern.matches(base_name(path)),
        };
        let decided = rules
            .iter()
            .rfind(|(pattern, _)| matches(pattern))
            .map(|(_, admits)| *admits);
        decided.unwrap_or_else(|| rules.first().is_none_or(|(_, admits)| !admits))
    }
}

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
