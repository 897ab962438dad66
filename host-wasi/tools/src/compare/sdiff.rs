use super::diff::options::opt as diff;
use crate::support::prelude::*;
use tellin_text::options::Flag;

options! {
    mod opt;
    WIDTH = "-w, --width=NUM": "the width in all, by default 130",
    LEFT_COLUMN = "-l, --left-column": "show what is the same only on the left",
    SUPPRESS_COMMON_LINES = "-s, --suppress-common-lines": "or not at all",
    EXPAND_TABS = "-t, --expand-tabs": "print spaces for tabs",
    TABSIZE = "--tabsize=NUM": "the distance between tab stops, by default 8",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    IGNORE_TAB_EXPANSION = "-E, --ignore-tab-expansion": "take a tab as the spaces that it stands for",
    IGNORE_TRAILING_SPACE = "-Z, --ignore-trailing-space": "ignore space at the end of a line",
    IGNORE_SPACE_CHANGE = "-b, --ignore-space-change": "ignore the amount of space",
    IGNORE_ALL_SPACE = "-W, --ignore-all-space": "ignore all space",
    IGNORE_BLANK_LINES = "-B, --ignore-blank-lines": "ignore changes of blank lines only",
    IGNORE_MATCHING_LINES = "-I, --ignore-matching-lines=RE": "ignore changes of lines that all match",
    STRIP_TRAILING_CR = "--strip-trailing-cr": "remove a carriage return before each newline",
    TEXT = "-a, --text": "take every file as text",
    MINIMAL = "-d, --minimal": "find the fewest changes, even among thousands",
    @no_effect
    "-H, --speed-large-files": "the time never grows faster than the files",
}

pub const SDIFF: Utility = utility!(
    sdiff,
    "Usage: sdiff [OPTION]... FILE1 FILE2
Show two files side by side, with their differences marked.",
    opt
)
.failing_with(2);

const EQUIVALENTS: [(Opt, Opt); 15] = [
    (opt::MINIMAL, diff::MINIMAL),
    (opt::WIDTH, diff::WIDTH),
    (opt::LEFT_COLUMN, diff::LEFT_COLUMN),
    (opt::SUPPRESS_COMMON_LINES, diff::SUPPRESS_COMMON_LINES),
    (opt::EXPAND_TABS, diff::EXPAND_TABS),
    (opt::TABSIZE, diff::TABSIZE),
    (opt::IGNORE_CASE, diff::IGNORE_CASE),
    (opt::IGNORE_TAB_EXPANSION, diff::IGNORE_TAB_EXPANSION),
    (opt::IGNORE_TRAILING_SPACE, diff::IGNORE_TRAILING_SPACE),
    (opt::IGNORE_SPACE_CHANGE, diff::IGNORE_SPACE_CHANGE),
    (opt::IGNORE_ALL_SPACE, diff::IGNORE_ALL_SPACE),
    (opt::IGNORE_BLANK_LINES, diff::IGNORE_BLANK_LINES),
    (opt::IGNORE_MATCHING_LINES, diff::IGNORE_MATCHING_LINES),
    (opt::STRIP_TRAILING_CR, diff::STRIP_TRAILING_CR),
    (opt::TEXT, diff::TEXT),
];

async fn sdiff(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut flags = vec![Flag {
        name: diff::SIDE_BY_SIDE,
        value: Vec::new(),
        position: 0,
    }];
    for (ours, name) in EQUIVALENTS {
        flags.extend(args.values(ours).map(|value| Flag {
            name,
            value: value.into(),
            position: 0,
        }));
    }
    super::diff::diff(
        cx,
        &Arguments {
            flags,
            operands: args.operands.clone(),
        },
    )
    .await
}
