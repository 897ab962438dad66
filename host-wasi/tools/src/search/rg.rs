use super::events::{self, Statistics};
use super::grep::{common, patterns, read_context};
use super::searcher::{Binary, Palette, Piece, Report, Searcher, Settings};
use crate::support::order::sort_with;
use crate::support::path::base_name;
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use std::time::Duration;
use tellin_text::ignores::{
    Dialect, GitUser, Gitignore, Ignores, Override, OverrideBuilder, Sources, Types, TypesBuilder, parse_rules, verdict,
};
use tellin_text::regex::{Extent, Flavor, Regex, RegexOptions};

options! {
    mod opt;
    FIXED_STRINGS = "-F, --fixed-strings": "patterns are plain text",
    PCRE2 = "-P, --pcre2": "allow look-around and back-references",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    SMART_CASE = "-S, --smart-case": "ignore it unless the pattern has a capital",
    CASE_SENSITIVE = "-s, --case-sensitive": "do not",
    WORD_REGEXP = "-w, --word-regexp": "match whole words",
    LINE_REGEXP = "-x, --line-regexp": "match whole lines",
    INVERT_MATCH = "-v, --invert-match": "select the lines that do not match",
    MULTILINE = "-U, --multiline": "let matches span lines",
    MULTILINE_DOTALL = "--multiline-dotall": "and let . match a newline",
    GLOB = "-g, --glob=GLOB": "search only files that match, or with ! those that do not",
    IGLOB = "--iglob=GLOB": "likewise, ignoring case",
    TYPE = "-t, --type=TYPE": "search only files of TYPE",
    TYPE_NOT = "-T, --type-not=TYPE": "skip them",
    TYPE_ADD = "--type-add=TYPE:GLOB": "add to a type",
    TYPE_LIST = "--type-list": "list the types",
    HIDDEN = "-., --hidden": "search hidden files",
    NO_IGNORE = "--no-ignore": "search ignored files",
    NO_IGNORE_VCS = "--no-ignore-vcs": "do not read .gitignore",
    NO_REQUIRE_GIT = "--no-require-git": "read it outside a repository too",
    IGNORE_FILE = "--ignore-file=FILE": "also obey FILE",
    UNRESTRICTED = "-u, --unrestricted": "--no-ignore; twice, also --hidden; three times, also --binary",
    BINARY = "--binary": "search binary files",
    TEXT = "-a, --text": "and print their lines",
    FOLLOW = "-L, --follow": "follow links",
    MAX_DEPTH = "--max-depth=NUM, --maxdepth=NUM": "go only NUM deep",
    MAX_FILESIZE = "--max-filesize=SIZE": "skip larger files",
    SORT = "--sort=KEY": "path (the default), modified, accessed or none",
    SORTR = "--sortr=KEY": "the reverse",
    FILES = "--files": "list the files that would be searched",
    FILES_WITH_MATCHES = "-l, --files-with-matches": "print only the names of files that match",
    FILES_WITHOUT_MATCH = "--files-without-match": "or of those that do not",
    COUNT = "-c, --count": "print a count of lines for each file",
    COUNT_MATCHES = "--count-matches": "or of matches",
    INCLUDE_ZERO = "--include-zero": "also when it is 0",
    QUIET = "-q, --quiet": "print nothing",
    ONLY_MATCHING = "-o, --only-matching": "print only the parts that match",
    REPLACE = "-r, --replace=TEXT": "print TEXT for each match; $1 and $name stand for groups",
    PASSTHRU = "--passthru, --passthrough": "print every line",
    CONTEXT_SEPARATOR = "--context-separator=SEP": "print SEP between groups of lines",
    NO_CONTEXT_SEPARATOR = "--no-context-separator": "print nothing there",
    LINE_NUMBER = "-n, --line-number": "print each line's number",
    NO_LINE_NUMBER = "-N, --no-line-number": "do not",
    WITH_FILENAME = "-H, --with-filename": "print each line's file name",
    NO_FILENAME = "-I, --no-filename": "do not",
    HEADING = "--heading": "print the name once, above its lines",
    NO_HEADING = "--no-heading": "do not",
    COLUMN = "--column": "print the column of the first match",
    VIMGREP = "--vimgrep": "print each match with its file, line and column",
    BYTE_OFFSET = "-b, --byte-offset": "print each line's offset",
    MAX_COLUMNS = "-M, --max-columns=NUM": "leave out longer lines",
    MAX_COLUMNS_PREVIEW = "--max-columns-preview": "but for their start",
    TRIM = "--trim": "remove indentation",
    NULL = "-0, --null": "end file names with NUL",
    COLOR = "--color=WHEN": "always, auto or never",
    PRETTY = "-p, --pretty": "same as --color=always --heading -n",
    JSON = "--json": "print JSON lines",
    STATS = "--stats": "end with counts of files, lines and matches",
    NO_MESSAGES = "--no-messages": "say nothing of unreadable files",
    @no_effect
    "-j, --threads=NUM": "there is one thread",
    "--no-config, --line-buffered, --sort-files": "no configuration is read, lines are written before more input is awaited, and files are in order",
}

pub const RG: Utility = utility!(
    rg,
    "Usage: rg [OPTION]... PATTERN [PATH]...
Search folders for lines that match, skipping hidden, ignored and binary files.",
    common,
    opt
)
.failing_with(2);

const PALETTE: Palette = Palette {
    matched: "\x1b[0m\x1b[1m\x1b[31m",
    name: "\x1b[0m\x1b[35m",
    number: "\x1b[0m\x1b[32m",
    separator: "",
    reset: "\x1b[0m",
};

fn replacement(mut text: &[u8], regex: &Regex) -> Vec<Piece> {
    let (names, mut pieces) = (regex.group_names(), Vec::new());
    while let Some(&byte) = text.split_off_first() {
        let braced = usize::from(text.starts_with(b"{"));
        let name = &text[braced..]
            [..text[braced..].iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()];
        if byte != b'$' || name.is_empty() || (braced == 1 && text.get(1 + name.len()) != Some(&b'}')) {
            text = &text[usize::from(byte == b'$' && text.starts_with(b"$"))..];
            pieces.push(Piece::Text(vec![byte]));
            continue;
        }
        let named = || names.iter().position(|known| known.as_ref().is_some_and(|known| known.as_bytes() == name));
        pieces.extend(parse(name).or_else(named).filter(|&group| group < names.len()).map(Piece::Group));
        text = &text[name.len() + 2 * braced..];
    }
    pieces
}

fn searcher(cx: &Context, args: &Arguments, patterns: &[Vec<u8>]) -> Outcome<Searcher> {
    let (spanning, on_terminal) = (args.has(opt::MULTILINE), cx.os.is_terminal(cx.out.fd()));
    let has_capital = |pattern: &Vec<u8>| {
        (0..pattern.len()).any(|at| pattern[at].is_ascii_uppercase() && !pattern[..at].ends_with(b"\\"))
    };
    let flavor = if args.has(opt::FIXED_STRINGS) {
        Flavor::Fixed
    } else if args.has(opt::PCRE2) {
        Flavor::Perl
    } else {
        Flavor::Rust
    };
    let options = RegexOptions {
        ignore_case: match args.last_of(&[opt::IGNORE_CASE, opt::CASE_SENSITIVE, opt::SMART_CASE]) {
            Some(opt::SMART_CASE) => !patterns.iter().any(has_capital),
            option => option == Some(opt::IGNORE_CASE),
        },
        multiline: true,
        extent: if args.has(opt::LINE_REGEXP) {
            Extent::Line
        } else if args.has(opt::WORD_REGEXP) {
            Extent::Word
        } else {
            Extent::Anywhere
        },
        ..RegexOptions::new(flavor)
    };
    let names_newline = |pattern: &Vec<u8>| {
        pattern.chunk_by(|&a, _| a == b'\\').any(|piece| piece == br"\n") && !pattern.contains(&b'[')
    };
    if !spanning && flavor == Flavor::Rust && patterns.iter().any(names_newline) {
        fail!("the literal \"\\n\" is not allowed in a regex without --multiline (-U)");
    }
    let prefix: &[u8] = if args.has(opt::MULTILINE_DOTALL) && flavor != Flavor::Fixed { b"(?s)" } else { b"" };
    let patterns: Vec<_> = patterns.iter().map(|pattern| [prefix, pattern].concat()).collect();
    let regex = Regex::any_of(&patterns.iter().map(Vec::as_slice).collect::<Vec<_>>(), options)
        .map_err(|error| error.to_string())?;
    let numbers = args.last_of(&[opt::LINE_NUMBER, opt::NO_LINE_NUMBER, opt::PRETTY, opt::COLUMN, opt::VIMGREP]);
    let mut settings = Settings {
        report: match args.last_of(&[opt::COUNT, opt::COUNT_MATCHES]) {
            _ if args.has_any(&[opt::QUIET, opt::FILES_WITH_MATCHES, opt::FILES_WITHOUT_MATCH]) => Report::Nothing,
            Some(opt::COUNT) if !args.has(opt::ONLY_MATCHING) => Report::Count,
            Some(_) => Report::CountMatches,
            None => Report::Lines,
        },
        delimiter: b'\n',
        whole_blocks: flavor == Flavor::Fixed,
        spanning,
        invert: args.has(opt::INVERT_MATCH),
        only_matching: args.has(opt::ONLY_MATCHING),
        line_per_match: args.has(opt::VIMGREP),
        line_numbers: numbers.map_or(on_terminal || args.has(opt::JSON), |option| option != opt::NO_LINE_NUMBER),
        columns: args.has_any(&[opt::COLUMN, opt::VIMGREP]),
        byte_offsets: args.has(opt::BYTE_OFFSET),
        null_after_name: args.has(opt::NULL),
        trim: args.has(opt::TRIM),
        max_columns: count_option(args, opt::MAX_COLUMNS, "number of columns")?.filter(|&most| most > 0),
        previews: args.has(opt::MAX_COLUMNS_PREVIEW),
        replacement: args.value(opt::REPLACE).map(|text| replacement(text, &regex)),
        palette: args
            .value(opt::COLOR)
            .filter(|when| *when != b"auto")
            .map_or(on_terminal || args.has(opt::PRETTY), |when| when != b"never")
            .then_some(PALETTE),
        passes_all: args.has(opt::PASSTHRU),
        ..Settings::default()
    };
    settings.json = args.has(opt::JSON) && settings.report == Report::Lines;
    settings.counts_matches = settings.report == Report::CountMatches || args.has_any(&[opt::JSON, opt::STATS]);
    let separator = args.value(opt::CONTEXT_SEPARATOR).unwrap_or(b"--");
    read_context(args, Some(separator).filter(|_| !args.has(opt::NO_CONTEXT_SEPARATOR)), &mut settings)?;
    settings.group_separator.take_if(|_| settings.before == 0 && settings.after == 0);
    Ok(Searcher { regex, settings, printed: false })
}

fn file_types(args: &Arguments) -> Outcome<Types> {
    let mut types = TypesBuilder::new();
    if args.has_any(&[opt::TYPE, opt::TYPE_NOT, opt::TYPE_LIST]) {
        types.add_defaults();
    }
    for flag in &args.flags {
        let value = String::from_utf8_lossy(&flag.value);
        match flag.name {
            opt::TYPE_ADD => types.add_def(&value).map_err(|error| error.to_string())?,
            opt::TYPE => _ = types.select(&value),
            opt::TYPE_NOT => _ = types.negate(&value),
            _ => {}
        }
    }
    Ok(types.build().map_err(|error| error.to_string())?)
}

/// Decides which files of a folder are searched.
struct Selector<'a> {
    args: &'a Arguments,
    globs: Override,
    types: Types,
    extra_ignores: Gitignore,
    liberty: usize,
}

impl<'a> Selector<'a> {
    async fn new(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let (mut globs, mut extra_rules) = (OverrideBuilder::new("."), Vec::new());
        for flag in &args.flags {
            match flag.name {
                opt::GLOB | opt::IGLOB => {
                    let glob = String::from_utf8_lossy(&flag.value);
                    let added = globs.case_insensitive(flag.name == opt::IGLOB).and_then(|globs| globs.add(&glob));
                    added.map_err(|error| error.to_string())?;
                }
                opt::IGNORE_FILE => extra_rules.push(cx.contents(&flag.value).await?),
                _ => {}
            }
        }
        Ok(Self {
            args,
            globs: globs.build().map_err(|error| error.to_string())?,
            types: file_types(args)?,
            extra_ignores: parse_rules(&extra_rules.join(&b'\n'), Dialect::Ripgrep, false),
            liberty: args.values(opt::UNRESTRICTED).count(),
        })
    }

    fn ignore_sources(&self, cx: &Context) -> Sources {
        let obeys = self.liberty == 0 && !self.args.has(opt::NO_IGNORE);
        let obeys_git = obeys && !self.args.has(opt::NO_IGNORE_VCS);
        Sources {
            dialect: Dialect::Ripgrep,
            other_names: if obeys { vec![".rgignore", ".ignore"] } else { Vec::new() },
            gitignore: obeys_git,
            needs_repository: !self.args.has(opt::NO_REQUIRE_GIT),
            exclude: obeys_git,
            global: obeys_git.then(|| GitUser::new(|name| cx.var(name).map(<[u8]>::to_vec))),
            parents: true,
            index: false,
        }
    }

    fn admits(&self, entry: &Entry, ignored: Option<bool>) -> bool {
        let (path, is_dir) = (entry.path.strip_prefix(b"./").unwrap_or(&entry.path), entry.is_dir());
        let text = &*String::from_utf8_lossy(path);
        if let Some(excluded) = verdict(self.globs.matched(text, is_dir)) {
            return !excluded;
        }
        let ignored = ignored.or_else(|| verdict(self.extra_ignores.matched(text, is_dir)));
        let is_visible = !base_name(path).starts_with(b".")
            || self.args.has(opt::HIDDEN)
            || self.liberty > 1
            || ignored == Some(false);
        ignored != Some(true) && verdict(self.types.matched(text, is_dir)).map_or(is_visible, |excluded| !excluded)
    }

    /// Adds the files under the folder `root`.
    async fn collect(&self, cx: &mut Context, root: &[u8], files: &mut Vec<(Vec<u8>, bool)>) -> Outcome {
        let deepest = count_option(self.args, opt::MAX_DEPTH, "depth")?.unwrap_or(usize::MAX);
        let largest = count_option(self.args, opt::MAX_FILESIZE, "size")?;
        let has_paths = self.args.operands.len() > usize::from(takes_pattern(self.args));
        let hidden_prefix = if has_paths { 0 } else { "./".len() };
        let mut ignores = Ignores::new(&*cx.os, root, self.ignore_sources(cx)).await?;
        let mut walk = Walk::new(&cx.os, root, if self.args.has(opt::FOLLOW) { Follow::Always } else { Follow::Root });
        while let Some(visit) = walk.next() {
            match visit {
                Visit::Enter(entry) if entry.depth == 0 => {}
                Visit::Enter(entry) => {
                    ignores.visit(entry.depth, base_name(&entry.path));
                    let fits = || {
                        largest.is_none_or(|most| entry.metadata(&*cx.os).is_ok_and(|file| file.size <= most as u64))
                    };
                    if entry.depth > deepest || !self.admits(&entry, ignores.decide(entry.is_dir())) {
                        walk.prune();
                    } else if entry.is_dir() {
                        ignores.enter(&*cx.os).await;
                    } else if entry.kind == FileKind::File && fits() {
                        files.push((entry.path[hidden_prefix..].to_vec(), false));
                    }
                }
                Visit::Leave(_) => {}
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => complain(cx, self.args, &path, error),
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

fn takes_pattern(args: &Arguments) -> bool {
    !args.has_any(&[opt::FILES, common::REGEXP, common::FILE])
}

fn complain(cx: &mut Context, args: &Arguments, path: &[u8], error: Errno) {
    cx.status = cx.trouble;
    if !args.has(opt::NO_MESSAGES) {
        cx.note(format!("{}: {error}{}", show(path), if error == Errno::NotFound { " (os error 2)" } else { "" }));
    }
}

/// Returns whether the file counts as a success.
async fn search(
    cx: &mut Context,
    args: &Arguments,
    searcher: &mut Searcher,
    path: &[u8],
    named: bool,
    statistics: &mut Statistics,
) -> Outcome<bool> {
    let name = if path == b"-" { b"<stdin>" } else { path };
    let Ok(mut reader) = cx.open(path).await.map_err(|error| complain(cx, args, path, error)) else { return Ok(false) };
    let heading = args
        .last_of(&[opt::HEADING, opt::NO_HEADING, opt::PRETTY, opt::VIMGREP])
        .map_or(cx.os.is_terminal(cx.out.fd()), |option| matches!(option, opt::HEADING | opt::PRETTY));
    searcher.settings.heading = heading && named;
    let clock = |cx: &Context| if args.has_any(&[opt::JSON, opt::STATS]) { cx.os.monotonic() } else { Duration::ZERO };
    let start = clock(cx);
    let found = searcher.search(cx, &mut reader, (named || searcher.settings.json).then_some(name)).await?;
    let (settings, matched, time) = (&searcher.settings, found.lines > 0, clock(cx).saturating_sub(start));
    statistics.add(&found, time);
    let listing = args.last_of(&[opt::FILES_WITH_MATCHES, opt::FILES_WITHOUT_MATCH]);
    let succeeded = matched != (listing == Some(opt::FILES_WITHOUT_MATCH));
    match (settings.report, found.binary_at) {
        _ if args.has(opt::QUIET) && succeeded && !settings.counts_matches => return Err(Failure::Status(0)),
        _ if args.has(opt::QUIET) => {}
        _ if settings.json && (matched || found.printed > 0) => events::end(&mut cx.out, name, &found, time),
        (Report::Nothing, _) if succeeded => settings.push_name(&mut cx.out, name, b'\n'),
        (Report::Count | Report::CountMatches, _) if matched || args.has(opt::INCLUDE_ZERO) => {
            named.then(|| settings.push_name(&mut cx.out, name, b':'));
            writeln!(cx.out, "{}", if settings.report == Report::Count { found.lines } else { found.matches });
        }
        (Report::Lines, Some(offset)) => {
            let prefix = if named { show(name) + ": " } else { String::new() };
            writeln!(cx.out, "{prefix}binary file matches (found \"\\0\" byte around offset {offset})");
        }
        _ => {}
    }
    Ok(succeeded)
}

async fn rg(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(opt::TYPE_LIST) {
        for file_type in file_types(args)?.definitions() {
            writeln!(cx.out, "{}: {}", file_type.name(), file_type.globs().join(", "));
        }
        return Ok(());
    }
    let (lists, start, mut statistics) = (args.has(opt::FILES), cx.os.monotonic(), Statistics::default());
    let (patterns, roots) = if lists { (Vec::new(), &args.operands[..]) } else { patterns(cx, args).await? };
    let (mut searcher, selector) = (searcher(cx, args, &patterns)?, Selector::new(cx, args).await?);
    let has_input = !lists && cx.os.fstat(STDIN).is_ok_and(|input| input.kind != FileKind::CharDevice);
    let (mut files, mut several) = (Vec::new(), roots.len() > 1 || args.has(opt::VIMGREP));
    for root in if roots.is_empty() && !has_input { vec![&b"."[..]] } else { inputs(roots) } {
        match cx.os.stat(root).map(|file| file.is_dir()) {
            Ok(true) if root != b"-" => several = selector.collect(cx, root, &mut files).await.map(|()| true)?,
            Err(error) if root != b"-" => complain(cx, args, root, error),
            _ => files.push((root.to_vec(), true)),
        }
    }
    if let Some(option) = args.last_of(&[opt::SORT, opt::SORTR]) {
        let key = choose(
            option,
            args.value(option).unwrap_or_default(),
            &["path", "none", "modified", "accessed", "created"],
        )?;
        let time = |path: &[u8]| {
            cx.os.stat(path).ok().map(|file| if key == "accessed" { file.accessed } else { file.modified })
        };
        if !matches!(key, "path" | "none") {
            sort_with(&mut files, &|a, b| time(&a.0).cmp(&time(&b.0)));
        }
        if option == opt::SORTR {
            files.reverse();
        }
    }
    let (named, mut succeeded) = (
        args.last_of(&[opt::WITH_FILENAME, opt::NO_FILENAME]).map_or(several, |option| option == opt::WITH_FILENAME),
        false,
    );
    let output = cx.os.fstat(cx.out.fd()).ok().filter(Metadata::is_file);
    for (path, is_operand) in &files {
        let shows_binary = *is_operand || args.has(opt::BINARY) || selector.liberty > 2;
        searcher.settings.binary = if args.has(opt::TEXT) {
            Binary::Text
        } else if shows_binary {
            Binary::Summarise
        } else {
            Binary::Skip
        };
        if lists {
            searcher.settings.push_name(&mut cx.out, path, b'\n');
            succeeded = true;
        } else if output.is_none_or(|output| !cx.os.stat(path).is_ok_and(|file| file.is_same_file(&output))) {
            succeeded |= search(cx, args, &mut searcher, path, named, &mut statistics).await?;
        }
        cx.breathe().await?;
    }
    let total = cx.os.monotonic().saturating_sub(start);
    if args.has(opt::JSON) {
        statistics.summarise_in_json(&mut cx.out, total);
    } else if args.has(opt::STATS) {
        statistics.summarise(&mut cx.out, total);
    }
    cx.status = cx.status.max((!succeeded).into());
    Ok(())
}
