//! The utilities of the virtual host. Each is a [`Program`] that streams, takes any bytes, and gives the results of its
//! GNU namesake.

#![expect(dead_code, reason = "part of `support` serves utilities that are still to come")]

mod data;
mod files;
mod search;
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
    "cat" => files::cat::CAT,
    "clear" => system::trivial::CLEAR,
    "egrep" => search::grep::EGREP,
    "env" => system::env::ENV,
    "false" => system::trivial::FALSE,
    "fgrep" => search::grep::FGREP,
    "grep" => search::grep::GREP,
    "head" => text::ends::HEAD,
    "less" => files::cat::LESS,
    "ls" => files::ls::LS,
    "mkdir" => files::create::MKDIR,
    "mkfifo" => files::create::MKFIFO,
    "mktemp" => files::create::MKTEMP,
    "more" => files::cat::MORE,
    "printenv" => system::env::PRINTENV,
    "rm" => files::remove::RM,
    "rmdir" => files::remove::RMDIR,
    "seq" => data::seq::SEQ,
    "sleep" => system::trivial::SLEEP,
    "sort" => text::sort::SORT,
    "sync" => system::trivial::SYNC,
    "tail" => text::ends::TAIL,
    "tr" => text::tr::TR,
    "true" => system::trivial::TRUE,
    "truncate" => files::create::TRUNCATE,
    "unlink" => files::remove::UNLINK,
    "wc" => text::wc::WC,
    "yes" => system::trivial::YES,
};
