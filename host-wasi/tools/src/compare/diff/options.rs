//! What `diff` takes on its command line.

use crate::support::prelude::*;

options! {
    pub(in crate::compare) mod opt;
    UNIFIED = "-u, --unified[=NUM]": "the unified format, with 3 lines of context",
    UNIFIED_LINES = "-U NUM": "with NUM lines",
    CONTEXT = "-c, --context[=NUM]": "the context format",
    CONTEXT_LINES = "-C NUM": "with NUM lines",
    BARE_LINES = "-NUM": "with -u or -c, NUM lines",
    NORMAL = "--normal": "the normal format (the default)",
    ED = "-e, --ed": "a script for ed",
    RCS = "-n, --rcs": "the format of RCS",
    SIDE_BY_SIDE = "-y, --side-by-side": "two columns",
    WIDTH = "-W, --width=NUM": "their width in all, by default 130",
    SUPPRESS_COMMON_LINES = "--suppress-common-lines": "leave out of them what is the same",
    LEFT_COLUMN = "--left-column": "or show it only on the left",
    IFDEF = "-D, --ifdef=NAME": "merge the files, with #ifdef NAME",
    LINE_FORMAT = "--line-format=FORMAT": "print each line by FORMAT, with %L, %l, %dn and %c'C'",
    OLD_LINE_FORMAT = "--old-line-format=FORMAT": "likewise, for lines of FILE1",
    NEW_LINE_FORMAT = "--new-line-format=FORMAT": "for lines of FILE2",
    UNCHANGED_LINE_FORMAT = "--unchanged-line-format=FORMAT": "for lines of both",
    CHANGED_GROUP_FORMAT = "--changed-group-format=FORMAT": "print each change by FORMAT, with %<, %>, %d[eflmnEFLMN] and %(A=B?YES:NO)",
    OLD_GROUP_FORMAT = "--old-group-format=FORMAT": "likewise, if it only removes lines",
    NEW_GROUP_FORMAT = "--new-group-format=FORMAT": "if it only adds them",
    UNCHANGED_GROUP_FORMAT = "--unchanged-group-format=FORMAT": "likewise the lines between changes, with %=",
    BRIEF = "-q, --brief": "say only whether files differ",
    REPORT_IDENTICAL_FILES = "-s, --report-identical-files": "also say when they do not",

    SHOW_C_FUNCTION = "-p, --show-c-function": "name the function that each change is in",
    SHOW_FUNCTION_LINE = "-F, --show-function-line=RE": "show the last line before it that matches",
    LABEL = "-L, --label=LABEL": "use LABEL for a file's name and time",
    EXPAND_TABS = "-t, --expand-tabs": "print spaces for tabs",
    INITIAL_TAB = "-T, --initial-tab": "put a tab before each line",
    TABSIZE = "--tabsize=NUM": "the distance between tab stops, by default 8",
    SUPPRESS_BLANK_EMPTY = "--suppress-blank-empty": "put no space before an empty line",
    COLOR = "--color[=WHEN]": "always, auto or never",
    PALETTE = "--palette=COLORS": "such as ad=32:de=31:hd=1:ln=36:rs=0",

    RECURSIVE = "-r, --recursive": "compare subfolders",
    NO_DEREFERENCE = "--no-dereference": "compare links, not what they point to",
    NEW_FILE = "-N, --new-file": "take a missing file as empty",
    UNIDIRECTIONAL_NEW_FILE = "-P, --unidirectional-new-file": "only if it is the first",
    IGNORE_FILE_NAME_CASE = "--ignore-file-name-case": "pair names whatever their case",
    NO_IGNORE_FILE_NAME_CASE = "--no-ignore-file-name-case": "do not (the default)",
    EXCLUDE = "-x, --exclude=PATTERN": "skip names that match",
    EXCLUDE_FROM = "-X, --exclude-from=FILE": "read such patterns from FILE",
    STARTING_FILE = "-S, --starting-file=NAME": "skip the names before NAME",
    FROM_FILE = "--from-file=FILE1": "compare FILE1 with each operand",
    TO_FILE = "--to-file=FILE2": "compare each operand with FILE2",

    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    IGNORE_TAB_EXPANSION = "-E, --ignore-tab-expansion": "take a tab as the spaces that it stands for",
    IGNORE_TRAILING_SPACE = "-Z, --ignore-trailing-space": "ignore space at the end of a line",
    IGNORE_SPACE_CHANGE = "-b, --ignore-space-change": "ignore the amount of space",
    IGNORE_ALL_SPACE = "-w, --ignore-all-space": "ignore all space",
    IGNORE_BLANK_LINES = "-B, --ignore-blank-lines": "ignore changes of blank lines only",
    IGNORE_MATCHING_LINES = "-I, --ignore-matching-lines=RE": "ignore changes of lines that all match",
    STRIP_TRAILING_CR = "--strip-trailing-cr": "remove a carriage return before each newline",
    TEXT = "-a, --text": "take every file as text",
    HORIZON_LINES = "--horizon-lines=NUM": "let changes slide NUM lines into the common start and end",
    MINIMAL = "-d, --minimal": "find the fewest changes, even among thousands",
    @no_effect
    "-H, --speed-large-files": "the time never grows faster than the files",
    "--binary": "it has none in the original",
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Normal,
    Unified,
    Context,
    Ed,
    Rcs,
    Columns,
    Custom,
}

/// The format, and its lines of context.
pub fn format(args: &Arguments) -> Outcome<(Format, usize)> {
    let (mut chosen, mut context) = (None, None);
    for flag in &args.flags {
        let format = match flag.name {
            opt::NORMAL => Format::Normal,
            opt::UNIFIED | opt::UNIFIED_LINES => Format::Unified,
            opt::CONTEXT | opt::CONTEXT_LINES => Format::Context,
            opt::ED => Format::Ed,
            opt::RCS => Format::Rcs,
            opt::SIDE_BY_SIDE => Format::Columns,
            opt::IFDEF
            | opt::LINE_FORMAT
            | opt::OLD_LINE_FORMAT
            | opt::NEW_LINE_FORMAT
            | opt::UNCHANGED_LINE_FORMAT
            | opt::CHANGED_GROUP_FORMAT
            | opt::OLD_GROUP_FORMAT
            | opt::NEW_GROUP_FORMAT
            | opt::UNCHANGED_GROUP_FORMAT => Format::Custom,
            _ => continue,
        };
        if chosen
            .replace(format)
            .is_some_and(|earlier| earlier != format)
        {
            usage!("conflicting output style options");
        } else if matches!(format, Format::Unified | Format::Context) {
            let lines = if flag.value.is_empty() {
                Some(3)
            } else {
                parse::<usize>(&flag.value)
            };
            let Some(lines) = lines else {
                usage!("invalid context length {}", quote(&flag.value))
            };
            context = context.max(Some(lines));
        }
    }
    if let Some(lines) =
        count_option(args, opt::BARE_LINES, "context length")?.filter(|_| context.is_some())
    {
        context = if args.has_any(&[opt::UNIFIED_LINES, opt::CONTEXT_LINES]) {
            context.max(Some(lines))
        } else {
            Some(lines)
        };
    }
    Ok(match chosen {
        None if args.has(opt::SHOW_C_FUNCTION) => (Format::Context, 3),
        _ => (chosen.unwrap_or(Format::Normal), context.unwrap_or(0)),
    })
}
