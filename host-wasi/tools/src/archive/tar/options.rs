//! What `tar` takes on its command line.

use crate::support::prelude::*;

options! {
    pub(in crate::archive::tar) mod opt;
    CREATE = "-c, --create": "create an archive",
    APPEND = "-r, --append": "add files to one",
    UPDATE = "-u, --update": "add those that are newer than its own",
    CONCATENATE = "-A, --catenate, --concatenate": "add the members of other archives",
    DELETE = "--delete": "remove members",
    LIST = "-t, --list": "list the members",
    EXTRACT = "-x, --extract, --get": "unpack them",
    COMPARE = "-d, --diff, --compare": "say how they differ from the files",
    TEST_LABEL = "--test-label": "print the archive's label, or check it",
    FILE = "-f, --file=ARCHIVE": "use ARCHIVE, not standard input or output",

    GZIP = "-z, --gzip, --gunzip, --ungzip": "compress with gzip; reading needs no such option",
    BZIP2 = "-j, --bzip2": "with bzip2",
    XZ = "-J, --xz": "with xz",
    LZMA = "--lzma": "with xz, in its old format",
    ZSTD = "--zstd": "with zstd",
    PROGRAM = "-I, --use-compress-program=COMMAND": "with COMMAND, which must take -d",
    AUTO_COMPRESS = "-a, --auto-compress": "as the archive's name says",
    NO_AUTO_COMPRESS = "--no-auto-compress": "do not go by the name",
    FORMAT = "-H, --format=FORMAT": "gnu (the default), oldgnu, pax, posix, ustar or v7",
    POSIX = "--posix": "same as --format=posix",
    PORTABILITY = "--portability, --old-archive": "same as --format=v7",
    PAX_OPTION = "--pax-option=LIST": "delete=PATTERN and exthdr.name=TEMPLATE",
    LABEL = "-V, --label=TEXT": "start the archive with a label",
    BLOCKING_FACTOR = "-b, --blocking-factor=BLOCKS": "pad it to a multiple of BLOCKS times 512 bytes",
    RECORD_SIZE = "--record-size=BYTES": "or of BYTES",
    IGNORE_ZEROS = "-i, --ignore-zeros": "read on after the end of an archive",

    DIRECTORY = "-C, --directory=DIR": "take the names that follow in DIR",
    FILES_FROM = "-T, --files-from=FILE": "read names from FILE",
    ADD_FILE = "--add-file=FILE": "a name, even if it starts with a dash",
    NULL = "--null": "names in the lists that follow end with NUL, and are as they stand",
    NO_NULL = "--no-null": "they end with a newline",
    VERBATIM = "--verbatim-files-from": "lines of lists are never options",
    NO_VERBATIM = "--no-verbatim-files-from": "they may be (the default)",
    UNQUOTE = "--unquote": "read backslash escapes in names (the default)",
    NO_UNQUOTE = "--no-unquote": "do not",
    RECURSION = "--recursion": "folders stand for their contents too (the default)",
    NO_RECURSION = "--no-recursion": "they do not",
    WILDCARDS = "--wildcards": "the names that follow are patterns, as those to exclude are by default",
    NO_WILDCARDS = "--no-wildcards": "they are not",
    ANCHORED = "--anchored": "they match from the start of a name, as members do by default",
    NO_ANCHORED = "--no-anchored": "or after any slash",
    IGNORE_CASE = "--ignore-case": "they ignore case",
    NO_IGNORE_CASE = "--no-ignore-case": "they do not (the default)",
    MATCH_SLASH = "--wildcards-match-slash": "* and ? match a slash (the default)",
    NO_MATCH_SLASH = "--no-wildcards-match-slash": "they do not",
    EXCLUDE = "--exclude=PATTERN": "skip names that match",
    EXCLUDE_FROM = "-X, --exclude-from=FILE": "read such patterns from FILE",
    EXCLUDE_VCS = "--exclude-vcs": "skip .git and the like",
    EXCLUDE_BACKUPS = "--exclude-backups": "skip editors' backups",
    EXCLUDE_VCS_IGNORES = "--exclude-vcs-ignores": "read patterns from each folder's .gitignore",
    EXCLUDE_IGNORE = "--exclude-ignore=FILE, --exclude-ignore-recursive=FILE": "or from each folder's FILE",
    EXCLUDE_TAG = "--exclude-tag=FILE": "of a folder that holds FILE, skip all else",
    EXCLUDE_TAG_UNDER = "--exclude-tag-under=FILE": "skip all its contents",
    EXCLUDE_TAG_ALL = "--exclude-tag-all=FILE": "skip the folder too",
    EXCLUDE_CACHES = "--exclude-caches": "likewise, with a CACHEDIR.TAG",
    EXCLUDE_CACHES_UNDER = "--exclude-caches-under": "skip all its contents",
    EXCLUDE_CACHES_ALL = "--exclude-caches-all": "skip the folder too",
    NEWER = "-N, --newer=DATE, --after-date=DATE": "take only files that changed since DATE, or since the file ./DATE",
    NEWER_MTIME = "--newer-mtime=DATE": "only those that were modified since",
    ONE_FILE_SYSTEM = "--one-file-system": "stay on one filesystem",
    STARTING_FILE = "-K, --starting-file=NAME": "skip the members before NAME",
    OCCURRENCE = "--occurrence[=NUMBER]": "take only the first member of each name, or the NUMBERth",
    CONFIRMATION = "-w, --interactive, --confirmation": "ask about each file",

    DEREFERENCE = "-h, --dereference": "archive what symbolic links point to",
    HARD_DEREFERENCE = "--hard-dereference": "archive each name of a file in full",
    CHECK_LINKS = "-l, --check-links": "warn if not every name of a file is archived",
    SORT = "--sort=ORDER": "name, inode, or none, which is by name too",
    MTIME = "--mtime=DATE": "record this time, or that of the file ./DATE",
    CLAMP_MTIME = "--clamp-mtime": "but only for files that are newer",
    MODE = "--mode=CHANGES": "change the modes that are recorded, as chmod does",
    OWNER = "--owner=NAME": "record this owner: a name, a number, or both with a colon",
    GROUP = "--group=NAME": "record this group",
    OWNER_MAP = "--owner-map=FILE": "each line of FILE has an owner, or + and a number, then the one to record for it",
    GROUP_MAP = "--group-map=FILE": "likewise for groups",
    NUMERIC_OWNER = "--numeric-owner": "use no names of owners",
    IGNORE_FAILED_READ = "--ignore-failed-read": "do not fail for a file that cannot be read",
    REMOVE_FILES = "--remove-files": "remove the files once they are archived",
    VERIFY = "-W, --verify": "compare the archive with the files afterwards",

    ABSOLUTE_NAMES = "-P, --absolute-names": "keep a leading / or .., and unpack outside the target folder",
    TRANSFORM = "--transform=EXPRESSION, --xform=EXPRESSION": "change names with an s command of sed",
    STRIP_COMPONENTS = "--strip-components=N": "unpack without N leading parts of each name",
    ONE_TOP_LEVEL = "--one-top-level[=DIR]": "unpack into DIR, or a folder named for the archive",
    TO_STDOUT = "-O, --to-stdout": "unpack to standard output",
    TO_COMMAND = "--to-command=COMMAND": "hand each file to COMMAND, with TAR_FILENAME and TAR_SIZE set",
    IGNORE_COMMAND_ERROR = "--ignore-command-error": "do not fail if it does",
    NO_IGNORE_COMMAND_ERROR = "--no-ignore-command-error": "do (the default)",
    KEEP_OLD_FILES = "-k, --keep-old-files": "fail rather than replace a file",
    SKIP_OLD_FILES = "--skip-old-files": "skip it silently",
    KEEP_NEWER_FILES = "--keep-newer-files": "skip it unless it is older",
    OVERWRITE = "--overwrite": "write into it, so that its other names see the change",
    UNLINK_FIRST = "-U, --unlink-first": "remove it first, and an empty folder too",
    RECURSIVE_UNLINK = "--recursive-unlink": "remove a folder with all that it holds",
    OVERWRITE_DIR = "--overwrite-dir": "give a folder that exists the member's mode and time (the default)",
    NO_OVERWRITE_DIR = "--no-overwrite-dir": "do not",
    KEEP_DIRECTORY_SYMLINK = "--keep-directory-symlink": "keep a link to a folder that is in a folder's place",
    BACKUP = "--backup[=HOW]": "rename what is in the way; HOW is simple, numbered, existing or none",
    SUFFIX = "--suffix=SUFFIX": "end simple backups with SUFFIX, not ~",
    TOUCH = "-m, --touch": "do not restore times",
    SAME_PERMISSIONS = "-p, --preserve-permissions, --same-permissions": "ignore the umask",
    NO_SAME_PERMISSIONS = "--no-same-permissions": "apply it",
    SAME_OWNER = "--same-owner": "restore owners",
    NO_SAME_OWNER = "-o, --no-same-owner": "do not",

    VERBOSE = "-v, --verbose": "list the members; with -t or twice, in detail",
    INDEX_FILE = "--index-file=FILE": "list them in FILE",
    BLOCK_NUMBER = "-R, --block-number": "with the block at which each starts",
    FULL_TIME = "--full-time": "with seconds",
    UTC = "--utc": "in detail, with times in UTC",
    SHOW_STORED_NAMES = "--show-stored-names, --show-transformed-names": "by the names that they are given",
    SHOW_OMITTED_DIRS = "--show-omitted-dirs": "name the folders that are not taken",
    QUOTING_STYLE = "--quoting-style=STYLE": "escape (the default), literal, c, shell and the others of ls",
    QUOTE_CHARS = "--quote-chars=STRING": "also quote these characters",
    NO_QUOTE_CHARS = "--no-quote-chars=STRING": "but not these",
    CHECKPOINT = "--checkpoint[=NUMBER]": "report after every 10 records, or NUMBER; with a dot before it, by a dot",
    CHECKPOINT_ACTION = "--checkpoint-action=ACTION": "dot, or echo",
    TOTALS = "--totals": "end with the number of bytes",
    WARNING = "--warning=KEYWORD": "with none, no-cachedir, no-ignore-archive and the like, leave warnings out",
    @no_effect
    "-S, --sparse, --hole-detection=METHOD": "holes are archived as the zeros that they read as",
    "--atime-preserve[=METHOD]": "reading a file does not change its times",
    "--delay-directory-restore, --no-delay-directory-restore": "folders always get their modes and times last",
    "-n, --seek, --no-seek, -B, --read-full-records": "an archive is read as a stream",
    "-s, --preserve-order, --same-order": "it only saves memory",
    "--force-local": "an archive is never on another host",
    "--check-device, --no-check-device": "they are about incremental archives",
    "--restrict": "it is about archives of several volumes",
    "--no-xattrs, --no-acls, --no-selinux": "such attributes are never recorded or restored",
}

/// In the old style, as in `tar czf x`, letters have no dash and their values follow in order.
pub fn modernise(args: &mut Vec<Vec<u8>>) {
    let Some(letters) = args
        .first()
        .filter(|first| !first.starts_with(b"-"))
        .cloned()
    else {
        return;
    };
    let mut rest = args.split_off(1).into_iter();
    args.clear();
    for letter in letters {
        args.push(vec![b'-', letter]);
        if b"bfgCFHIKLNTVX".contains(&letter) {
            args.extend(rest.next());
        }
    }
    args.extend(rest);
}

/// Gives a warning, unless `--warning` turned off its kind.
pub fn warn(cx: &mut Context, args: &Arguments, keyword: &str, message: String) {
    let verdict = |value: &[u8]| match value.strip_prefix(b"no-") {
        _ if value == b"none" => Some(false),
        Some(kind) => (kind == keyword.as_bytes()).then_some(false),
        None => (value == b"all" || value == keyword.as_bytes()).then_some(true),
    };
    if args.values(opt::WARNING).filter_map(verdict).last() != Some(false) {
        cx.warn(message);
    }
}

/// The value of an option that takes a date, or a file whose name starts with a dot or a slash.
pub async fn time_option(
    cx: &Context,
    args: &Arguments,
    option: Opt,
) -> Outcome<Option<tellin_os::Time>> {
    Ok(Some(match args.value(option) {
        None => return Ok(None),
        Some(path @ [b'.' | b'/', ..]) => {
            cx.os
                .stat(path)
                .map_err(|error| format!("{}: Cannot stat: {error}", show(path)))?
                .modified
        }
        Some(text) => crate::support::dates::parse_date(text, cx.os.now(), &cx.time_zone().await)
            .ok_or_else(|| format!("invalid date {}", quote_value(text)))?,
    }))
}
