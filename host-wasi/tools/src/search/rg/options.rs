//! The options, and how later ones take back earlier ones.

use crate::search::grep::common;
use crate::support::options::declarations;
use crate::support::prelude::*;
use tellin_text::options::Order;

options! {
    pub(in crate::search::rg) mod opt;
    FIXED_STRINGS = "-F, --fixed-strings": "patterns are plain text",
    NO_FIXED_STRINGS = "--no-fixed-strings": "they are not",
    PCRE2 = "-P, --pcre2": "allow look-around and back-references",
    NO_PCRE2 = "--no-pcre2": "do not",
    ENGINE = "--engine=NAME": "default, pcre2, or auto for pcre2 where it is needed",
    AUTO_HYBRID_REGEX = "--auto-hybrid-regex": "same as --engine=auto",
    NO_UNICODE = "--no-unicode, --no-pcre2-unicode": "take each byte as a character",
    UNICODE = "--unicode, --pcre2-unicode": "do not",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    SMART_CASE = "-S, --smart-case": "ignore it unless the pattern has a capital",
    CASE_SENSITIVE = "-s, --case-sensitive": "do not",
    WORD_REGEXP = "-w, --word-regexp": "match whole words",
    LINE_REGEXP = "-x, --line-regexp": "match whole lines",
    INVERT_MATCH = "-v, --invert-match": "select the lines that do not match",
    MULTILINE = "-U, --multiline": "let matches span lines",
    NO_MULTILINE = "--no-multiline": "do not",
    MULTILINE_DOTALL = "--multiline-dotall": "and let . match a newline",
    CRLF = "--crlf": "lines may end with CRLF",
    NULL_DATA = "--null-data": "lines end with NUL",
    ENCODING = "-E, --encoding=NAME": "the encoding of files without a byte-order mark; none ignores marks",
    SEARCH_ZIP = "-z, --search-zip": "search inside compressed files",
    PRE = "--pre=PROGRAM": "search what PROGRAM makes of each file",
    PRE_GLOB = "--pre-glob=GLOB": "only of files that match",
    GLOB = "-g, --glob=GLOB": "search only files that match, or with ! those that do not",
    IGLOB = "--iglob=GLOB": "likewise, ignoring case",
    GLOB_CASE_INSENSITIVE = "--glob-case-insensitive": "ignore case in every glob",
    TYPE = "-t, --type=TYPE": "search only files of TYPE",
    TYPE_NOT = "-T, --type-not=TYPE": "skip them",
    TYPE_ADD = "--type-add=TYPE:GLOB": "add to a type",
    TYPE_CLEAR = "--type-clear=TYPE": "empty a type",
    TYPE_LIST = "--type-list": "list the types",
    HIDDEN = "-., --hidden": "search hidden files",
    NO_HIDDEN = "--no-hidden": "do not",
    NO_IGNORE = "--no-ignore": "search ignored files",
    IGNORE = "--ignore": "do not",
    NO_IGNORE_DOT = "--no-ignore-dot": "do not read .ignore and .rgignore",
    NO_IGNORE_EXCLUDE = "--no-ignore-exclude": "do not read .git/info/exclude",
    NO_IGNORE_GLOBAL = "--no-ignore-global": "do not read Git's global rules",
    NO_IGNORE_PARENT = "--no-ignore-parent": "do not read the rules of folders further up",
    NO_IGNORE_FILES = "--no-ignore-files": "do not read those of --ignore-file",
    NO_IGNORE_VCS = "--no-ignore-vcs": "do not read .gitignore",
    IGNORE_VCS = "--ignore-vcs": "do read it",
    NO_REQUIRE_GIT = "--no-require-git": "read it outside a repository too",
    IGNORE_FILE = "--ignore-file=FILE": "also obey FILE",
    IGNORE_FILE_CASE_INSENSITIVE = "--ignore-file-case-insensitive": "ignore case in the rules of folders",
    UNRESTRICTED = "-u, --unrestricted": "--no-ignore; twice, also --hidden; three times, also --binary",
    BINARY = "--binary": "search binary files",
    TEXT = "-a, --text": "and print their lines",
    NO_TEXT = "--no-text, --no-binary": "do neither",
    FOLLOW = "-L, --follow": "follow links",
    NO_FOLLOW = "--no-follow": "do not",
    ONE_FILE_SYSTEM = "--one-file-system": "do not enter other file systems",
    MAX_DEPTH = "-d, --max-depth=NUM, --maxdepth=NUM": "go only NUM deep",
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
    FIELD_MATCH_SEPARATOR = "--field-match-separator=SEP": "print SEP in place of : after a name or number",
    FIELD_CONTEXT_SEPARATOR = "--field-context-separator=SEP": "and in place of -",
    PATH_SEPARATOR = "--path-separator=BYTE": "print BYTE in place of / in names",
    LINE_NUMBER = "-n, --line-number": "print each line's number",
    NO_LINE_NUMBER = "-N, --no-line-number": "do not",
    WITH_FILENAME = "-H, --with-filename": "print each line's file name",
    NO_FILENAME = "-I, --no-filename": "do not",
    HEADING = "--heading": "print the name once, above its lines",
    NO_HEADING = "--no-heading": "do not",
    COLUMN = "--column": "print the column of the first match",
    NO_COLUMN = "--no-column": "do not",
    VIMGREP = "--vimgrep": "print each match with its file, line and column",
    BYTE_OFFSET = "-b, --byte-offset": "print each line's offset",
    MAX_COLUMNS = "-M, --max-columns=NUM": "leave out longer lines",
    MAX_COLUMNS_PREVIEW = "--max-columns-preview": "but for their start",
    TRIM = "--trim": "remove indentation",
    NULL = "-0, --null": "end file names with NUL",
    COLOR = "--color=WHEN": "always, auto or never",
    COLORS = "--colors=PART:KIND:VALUE": "such as match:fg:blue, path:style:bold or line:none",
    PRETTY = "-p, --pretty": "same as --color=always --heading -n",
    JSON = "--json": "print JSON lines",
    STATS = "--stats": "end with counts of files, lines and matches",
    NO_MESSAGES = "--no-messages": "say nothing of unreadable files",
    MMAP = "--mmap": "a NUL in a file ends no line, as when there are up to ten operands, and all are files",
    NO_MMAP = "--no-mmap": "it does",
    NO_CONFIG = "--no-config": "do not read the file that RIPGREP_CONFIG_PATH names",
    VERSION = "-V": "print the version",
    @no_effect
    "-j, --threads=NUM": "there is one thread",
    "--line-buffered, --block-buffered": "lines are written before more input is awaited",
    "--sort-files": "files are in order already",
    "--dfa-size-limit=SIZE, --regex-size-limit=SIZE": "the limits are fixed, at 100 MiB for a compiled pattern",
    "--no-ignore-messages": "a rule that cannot be read is passed over in silence",
}

/// Each option that takes back earlier ones, and those.
const OVERRIDES: &[(Opt, &[Opt])] = &[
    (opt::NO_FIXED_STRINGS, &[opt::FIXED_STRINGS]),
    (
        opt::NO_PCRE2,
        &[opt::PCRE2, opt::AUTO_HYBRID_REGEX, opt::ENGINE],
    ),
    (opt::UNICODE, &[opt::NO_UNICODE]),
    (opt::NO_MULTILINE, &[opt::MULTILINE]),
    (opt::NO_HIDDEN, &[opt::HIDDEN]),
    (opt::IGNORE, &[opt::NO_IGNORE]),
    (opt::IGNORE_VCS, &[opt::NO_IGNORE_VCS]),
    (opt::NO_FOLLOW, &[opt::FOLLOW]),
    (opt::NO_TEXT, &[opt::TEXT, opt::BINARY]),
    (opt::TEXT, &[opt::BINARY]),
    (opt::BINARY, &[opt::TEXT]),
    (opt::NO_COLUMN, &[opt::COLUMN]),
    (opt::CRLF, &[opt::NULL_DATA]),
    (opt::NULL_DATA, &[opt::CRLF]),
    (opt::MMAP, &[opt::NO_MMAP]),
    (opt::NO_MMAP, &[opt::MMAP]),
    (
        opt::PASSTHRU,
        &[
            common::AFTER_CONTEXT,
            common::BEFORE_CONTEXT,
            common::CONTEXT,
        ],
    ),
    (common::AFTER_CONTEXT, &[opt::PASSTHRU]),
    (common::BEFORE_CONTEXT, &[opt::PASSTHRU]),
    (common::CONTEXT, &[opt::PASSTHRU]),
];

/// The arguments in the file that `RIPGREP_CONFIG_PATH` names, one on each line.
async fn configured(cx: &mut Context) -> Outcome<Arguments> {
    let Some(path) = cx
        .var("RIPGREP_CONFIG_PATH")
        .filter(|path| !path.is_empty())
    else {
        return Ok(Arguments::default());
    };
    let text = cx.contents(path).await.unwrap_or_else(|problem| {
        cx.warn(format!(
            "cannot read the file that RIPGREP_CONFIG_PATH names: {problem}"
        ));
        Vec::new()
    });
    let words = lines(&text, b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !matches!(line, [] | [b'#', ..]));
    let (table, words) = (
        declarations(&[common::DECLARED, opt::DECLARED]),
        words.map(<[u8]>::to_vec),
    );
    let parsed = Arguments::parse_declared(&table, Order::Anywhere, &words.collect::<Vec<_>>());
    Ok(parsed.map_err(|error| format!("in the file that RIPGREP_CONFIG_PATH names: {error}"))?)
}

/// The arguments that count: after the configured ones, and without those that were taken back.
pub async fn in_effect(cx: &mut Context, given: &Arguments) -> Outcome<Arguments> {
    let mut args = if given.has(opt::NO_CONFIG) {
        Arguments::default()
    } else {
        configured(cx).await?
    };
    for flag in std::mem::take(&mut args.flags)
        .into_iter()
        .chain(given.flags.iter().cloned())
    {
        if let Some((_, earlier)) = OVERRIDES.iter().find(|(later, _)| *later == flag.name) {
            args.flags.retain(|flag| !earlier.contains(&flag.name));
        }
        args.flags.push(flag);
    }
    args.operands.extend(given.operands.iter().cloned());
    Ok(args)
}
