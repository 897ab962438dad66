//! The utilities of the virtual host. Each is a [`Program`] that streams, takes any bytes, and gives the results of its
//! GNU namesake.

#![expect(dead_code, reason = "part of `support` serves utilities that are still to come")]

mod awk;
mod data;
mod files;
mod search;
mod sed;
mod support;
mod system;
mod text;

use tellin_os::Program;

pub struct Tool {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    pub program: Program,
}

macro_rules! tools {
    ($($name:literal => $utility:path,)*) => {
        &[$(Tool { name: $name, summary: $utility.summary(), program: |call| $utility.start($name, call) }),*]
    };
}

/// Every utility, in the order of their names.
pub static TOOLS: &[Tool] = tools! {
    "awk" => awk::AWK,
    "cat" => files::cat::CAT,
    "clear" => system::trivial::CLEAR,
    "column" => text::column::COLUMN,
    "comm" => text::combine::COMM,
    "cut" => text::cut::CUT,
    "egrep" => search::grep::EGREP,
    "env" => system::env::ENV,
    "envsubst" => text::envsubst::ENVSUBST,
    "expand" => text::margins::EXPAND,
    "false" => system::trivial::FALSE,
    "fgrep" => search::grep::FGREP,
    "fmt" => text::fmt::FMT,
    "fold" => text::margins::FOLD,
    "gawk" => awk::GAWK,
    "grep" => search::grep::GREP,
    "head" => text::ends::HEAD,
    "iconv" => text::iconv::ICONV,
    "join" => text::combine::JOIN,
    "less" => files::cat::LESS,
    "ls" => files::ls::LS,
    "mkdir" => files::create::MKDIR,
    "mkfifo" => files::create::MKFIFO,
    "mktemp" => files::create::MKTEMP,
    "more" => files::cat::MORE,
    "nl" => text::margins::NL,
    "paste" => text::combine::PASTE,
    "printenv" => system::env::PRINTENV,
    "rev" => text::reorder::REV,
    "rm" => files::remove::RM,
    "rmdir" => files::remove::RMDIR,
    "sed" => sed::SED,
    "seq" => data::seq::SEQ,
    "shuf" => text::reorder::SHUF,
    "sleep" => system::trivial::SLEEP,
    "sort" => text::sort::SORT,
    "sync" => system::trivial::SYNC,
    "tac" => text::reorder::TAC,
    "tail" => text::ends::TAIL,
    "tr" => text::tr::TR,
    "true" => system::trivial::TRUE,
    "truncate" => files::create::TRUNCATE,
    "tsort" => text::reorder::TSORT,
    "unexpand" => text::margins::UNEXPAND,
    "uniq" => text::uniq::UNIQ,
    "unlink" => files::remove::UNLINK,
    "wc" => text::wc::WC,
    "yes" => system::trivial::YES,
};
