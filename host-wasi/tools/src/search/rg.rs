use super::events::{self, Statistics};
use super::grep::{patterns, read_context};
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

pub const RG: Utility = utility!(
    rg,
    "Usage: rg [OPTION]... PATTERN [PATH]...
Search folders for lines that match, skipping hidden, ignored and binary files.
  -e, --regexp=PATTERN       use PATTERN
  -f, --file=FILE            read patterns from FILE
  -F, --fixed-strings        patterns are plain text
  -P, --pcre2                allow look-around and back-references
  -i, --ignore-case          ignore case
  -S, --smart-case           ignore it unless the pattern has a capital
  -s, --case-sensitive       do not
  -w, --word-regexp          match whole words
  -x, --line-regexp          match whole lines
  -v, --invert-match         select the lines that do not match
  -U, --multiline            let matches span lines
  --multiline-dotall         and let . match a newline
  -m, --max-count=NUM        stop after NUM lines in each file
  -g, --glob=GLOB            search only files that match, or with ! those that do not
  --iglob=GLOB               likewise, ignoring case
  -t, --type=TYPE            search only files of TYPE
  -T, --type-not=TYPE        skip them
  --type-add=TYPE:GLOB       add to a type
  --type-list                list the types
  -., --hidden               search hidden files
  --no-ignore                search ignored files
  --no-ignore-vcs            do not read .gitignore
  --no-require-git           read it outside a repository too
  --ignore-file=FILE         also obey FILE
  -u, --unrestricted         --no-ignore; twice, also --hidden; three times, also --binary
  --binary                   search binary files
  -a, --text                 and print their lines
  -L, --follow               follow links
  --max-depth=NUM, --maxdepth=NUM  go only NUM deep
  --max-filesize=SIZE        skip larger files
  --sort=KEY                 path (the default), modified, accessed or none
  --sortr=KEY                the reverse
  --files                    list the files that would be searched
  -l, --files-with-matches   print only the names of files that match
  --files-without-match      or of those that do not
  -c, --count                print a count of lines for each file
  --count-matches            or of matches
  --include-zero             also when it is 0
  -q, --quiet                print nothing
  -o, --only-matching        print only the parts that match
  -r, --replace=TEXT         print TEXT for each match; $1 and $name stand for groups
  --passthru, --passthrough  print every line
  -A, --after-context=NUM    print NUM lines after each match
  -B, --before-context=NUM   print NUM lines before it
  -C, --context=NUM          both
  --context-separator=SEP    print SEP between groups of lines
  --no-context-separator     print nothing there
  -n, --line-number          print each line's number
  -N, --no-line-number       do not
  -H, --with-filename        print each line's file name
  -I, --no-filename          do not
  --heading                  print the name once, above its lines
  --no-heading               do not
  --column                   print the column of the first match
  --vimgrep                  print each match with its file, line and column
  -b, --byte-offset          print each line's offset
  -M, --max-columns=NUM      leave out longer lines
  --max-columns-preview      but for their start
  --trim                     remove indentation
  -0, --null                 end file names with NUL
  --color=WHEN               always, auto or never
  -p, --pretty               same as --color=always --heading -n
  --json                     print JSON lines
  --stats                    end with counts of files, lines and matches
  --no-messages              say nothing of unreadable files
  -j, --threads=NUM          ignored
  --no-config, --line-buffered, --sort-files  ignored"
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
    let (spanning, on_terminal) = (args.has("-U"), cx.os.is_terminal(cx.out.fd()));
    let has_capital = |pattern: &Vec<u8>| {
        (0..pattern.len()).any(|at| pattern[at].is_ascii_uppercase() && !pattern[..at].ends_with(b"\\"))
    };
    let flavor = if args.has("-F") {
        Flavor::Fixed
    } else if args.has("-P") {
        Flavor::Perl
    } else {
        Flavor::Rust
    };
    let options = RegexOptions {
        ignore_case: match args.last_of(&["-i", "-s", "-S"]) {
            Some("-S") => !patterns.iter().any(has_capital),
            option => option == Some("-i"),
        },
        multiline: true,
        extent: if args.has("-x") {
            Extent::Line
        } else if args.has("-w") {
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
    let prefix: &[u8] = if args.has("--multiline-dotall") && flavor != Flavor::Fixed { b"(?s)" } else { b"" };
    let patterns: Vec<_> = patterns.iter().map(|pattern| [prefix, pattern].concat()).collect();
    let regex = Regex::any_of(&patterns.iter().map(Vec::as_slice).collect::<Vec<_>>(), options)
        .map_err(|error| error.to_string())?;
    let numbers = args.last_of(&["-n", "-N", "-p", "--column", "--vimgrep"]);
    let mut settings = Settings {
        report: match args.last_of(&["-c", "--count-matches"]) {
            _ if args.has_any(&["-q", "-l", "--files-without-match"]) => Report::Nothing,
            Some("-c") if !args.has("-o") => Report::Count,
            Some(_) => Report::CountMatches,
            None => Report::Lines,
        },
        delimiter: b'\n',
        whole_blocks: flavor == Flavor::Fixed,
        spanning,
        invert: args.has("-v"),
        only_matching: args.has("-o"),
        line_per_match: args.has("--vimgrep"),
        line_numbers: numbers.map_or(on_terminal || args.has("--json"), |option| option != "-N"),
        columns: args.has_any(&["--column", "--vimgrep"]),
        byte_offsets: args.has("-b"),
        null_after_name: args.has("-0"),
        trim: args.has("--trim"),
        max_columns: count_option(args, "-M", "number of columns")?.filter(|&most| most > 0),
        previews: args.has("--max-columns-preview"),
        replacement: args.value("-r").map(|text| replacement(text, &regex)),
        palette: args
            .value("--color")
            .filter(|when| *when != b"auto")
            .map_or(on_terminal || args.has("-p"), |when| when != b"never")
            .then_some(PALETTE),
        passes_all: args.has("--passthru"),
        ..Settings::default()
    };
    settings.json = args.has("--json") && settings.report == Report::Lines;
    settings.counts_matches = settings.report == Report::CountMatches || args.has_any(&["--json", "--stats"]);
    let separator = args.value("--context-separator").unwrap_or(b"--");
    read_context(args, Some(separator).filter(|_| !args.has("--no-context-separator")), &mut settings)?;
    settings.group_separator.take_if(|_| settings.before == 0 && settings.after == 0);
    Ok(Searcher { regex, settings, printed: false })
}

fn file_types(args: &Arguments) -> Outcome<Types> {
    let mut types = TypesBuilder::new();
    if args.has_any(&["-t", "-T", "--type-list"]) {
        types.add_defaults();
    }
    for flag in &args.flags {
        let value = String::from_utf8_lossy(&flag.value);
        match flag.name {
            "--type-add" => types.add_def(&value).map_err(|error| error.to_string())?,
            "-t" => _ = types.select(&value),
            "-T" => _ = types.negate(&value),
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
                "-g" | "--iglob" => {
                    let glob = String::from_utf8_lossy(&flag.value);
                    let added = globs.case_insensitive(flag.name == "--iglob").and_then(|globs| globs.add(&glob));
                    added.map_err(|error| error.to_string())?;
                }
                "--ignore-file" => extra_rules.push(cx.contents(&flag.value).await?),
                _ => {}
            }
        }
        Ok(Self {
            args,
            globs: globs.build().map_err(|error| error.to_string())?,
            types: file_types(args)?,
            extra_ignores: parse_rules(&extra_rules.join(&b'\n'), Dialect::Ripgrep, false),
            liberty: args.values("-u").count(),
        })
    }

    fn ignore_sources(&self, cx: &Context) -> Sources {
        let obeys = self.liberty == 0 && !self.args.has("--no-ignore");
        let obeys_git = obeys && !self.args.has("--no-ignore-vcs");
        Sources {
            dialect: Dialect::Ripgrep,
            other_names: if obeys { vec![".rgignore", ".ignore"] } else { Vec::new() },
            gitignore: obeys_git,
            needs_repository: !self.args.has("--no-require-git"),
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
        let is_visible =
            !base_name(path).starts_with(b".") || self.args.has("-.") || self.liberty > 1 || ignored == Some(false);
        ignored != Some(true) && verdict(self.types.matched(text, is_dir)).map_or(is_visible, |excluded| !excluded)
    }

    /// Adds the files under the folder `root`.
    async fn collect(&self, cx: &mut Context, root: &[u8], files: &mut Vec<(Vec<u8>, bool)>) -> Outcome {
        let deepest = count_option(self.args, "--max-depth", "depth")?.unwrap_or(usize::MAX);
        let largest = count_option(self.args, "--max-filesize", "size")?;
        let has_paths = self.args.operands.len() > usize::from(takes_pattern(self.args));
        let hidden_prefix = if has_paths { 0 } else { "./".len() };
        let mut ignores = Ignores::new(&*cx.os, root, self.ignore_sources(cx)).await?;
        let mut walk = Walk::new(&cx.os, root, if self.args.has("-L") { Follow::Always } else { Follow::Root });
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
    !args.has_any(&["--files", "-e", "-f"])
}

fn complain(cx: &mut Context, args: &Arguments, path: &[u8], error: Errno) {
    cx.status = cx.trouble;
    if !args.has("--no-messages") {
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
        .last_of(&["--heading", "--no-heading", "-p", "--vimgrep"])
        .map_or(cx.os.is_terminal(cx.out.fd()), |option| matches!(option, "--heading" | "-p"));
    searcher.settings.heading = heading && named;
    let clock = |cx: &Context| if args.has_any(&["--json", "--stats"]) { cx.os.monotonic() } else { Duration::ZERO };
    let start = clock(cx);
    let found = searcher.search(cx, &mut reader, (named || searcher.settings.json).then_some(name)).await?;
    let (settings, matched, time) = (&searcher.settings, found.lines > 0, clock(cx).saturating_sub(start));
    statistics.add(&found, time);
    let listing = args.last_of(&["-l", "--files-without-match"]);
    let succeeded = matched != (listing == Some("--files-without-match"));
    match (settings.report, found.binary_at) {
        _ if args.has("-q") && succeeded && !settings.counts_matches => return Err(Failure::Status(0)),
        _ if args.has("-q") => {}
        _ if settings.json && (matched || found.printed > 0) => events::end(&mut cx.out, name, &found, time),
        (Report::Nothing, _) if succeeded => settings.push_name(&mut cx.out, name, b'\n'),
        (Report::Count | Report::CountMatches, _) if matched || args.has("--include-zero") => {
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
    if args.has("--type-list") {
        for file_type in file_types(args)?.definitions() {
            writeln!(cx.out, "{}: {}", file_type.name(), file_type.globs().join(", "));
        }
        return Ok(());
    }
    let (lists, start, mut statistics) = (args.has("--files"), cx.os.monotonic(), Statistics::default());
    let (patterns, roots) = if lists { (Vec::new(), &args.operands[..]) } else { patterns(cx, args).await? };
    let (mut searcher, selector) = (searcher(cx, args, &patterns)?, Selector::new(cx, args).await?);
    let has_input = !lists && cx.os.fstat(STDIN).is_ok_and(|input| input.kind != FileKind::CharDevice);
    let (mut files, mut several) = (Vec::new(), roots.len() > 1 || args.has("--vimgrep"));
    for root in if roots.is_empty() && !has_input { vec![&b"."[..]] } else { inputs(roots) } {
        match cx.os.stat(root).map(|file| file.is_dir()) {
            Ok(true) if root != b"-" => several = selector.collect(cx, root, &mut files).await.map(|()| true)?,
            Err(error) if root != b"-" => complain(cx, args, root, error),
            _ => files.push((root.to_vec(), true)),
        }
    }
    if let Some(option) = args.last_of(&["--sort", "--sortr"]) {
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
        if option == "--sortr" {
            files.reverse();
        }
    }
    let (named, mut succeeded) = (args.last_of(&["-H", "-I"]).map_or(several, |option| option == "-H"), false);
    let output = cx.os.fstat(cx.out.fd()).ok().filter(Metadata::is_file);
    for (path, is_operand) in &files {
        let shows_binary = *is_operand || args.has("--binary") || selector.liberty > 2;
        searcher.settings.binary = if args.has("-a") {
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
    if args.has("--json") {
        statistics.summarise_in_json(&mut cx.out, total);
    } else if args.has("--stats") {
        statistics.summarise(&mut cx.out, total);
    }
    cx.status = cx.status.max((!succeeded).into());
    Ok(())
}
