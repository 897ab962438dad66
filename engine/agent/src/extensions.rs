//! The commands that tellin adds to bash's builtins.

use crate::call::{Call, Outcome};
use crate::edit::{replace, write_file};
use crate::inspect::explain;
use crate::table::{condition, filters, formats, git, sources};
use crate::{search, smart, timeout};
use tellin_os::Task;
use tellin_shell::{Extension, Flow, Shell, Str};

fn conclude<'a>(
    shell: &'a mut Shell,
    args: &[Str],
    body: impl AsyncFnOnce(&mut Shell, &Call) -> Outcome + 'a,
) -> Task<'a, Result<i32, Flow>> {
    let call = Call::new(shell, args);
    Box::pin(async move {
        let outcome = body(shell, &call).await;
        Ok(call.conclude(outcome).await)
    })
}

/// A name, its help, and a function of the call, or with `with_shell` of the shell and the call.
macro_rules! command {
    ($name:literal, $usage:expr, $module:ident $(:: $run:ident)+) => {
        command!($name, $usage, with_shell async |_, call| $module $(:: $run)+(call).await)
    };
    ($name:literal, $usage:expr, with_shell $body:expr) => {
        Extension {
            name: $name,
            usage: $usage.split_at("usage: ".len()).1,
            takes_angle_after: |_| false,
            run: |shell, args| conclude(shell, args, $body),
        }
    };
}

pub const EXTENSIONS: &[Extension] = &[
    command!("timeout", timeout::HELP, with_shell timeout::run),
    command!("bash-smart", smart::HELP, with_shell smart::run),
    command!(
        "read-file",
        smart::pages::READ_FILE,
        smart::pages::read_file
    ),
    command!("explain", explain::HELP, with_shell explain::run),
    command!("replace", replace::HELP, replace::run),
    command!("write-file", write_file::HELP, write_file::run),
    command!("search", search::HELP, search::run),
    command!("git-status", git::HELP, with_shell git::run),
    command!("ports", sources::PORTS, sources::ports),
    command!("changes", sources::CHANGES, sources::changes),
    command!("history", sources::HISTORY, sources::history),
    command!("from", formats::FROM, formats::from),
    Extension {
        takes_angle_after: condition::expects_operator,
        ..command!("where", filters::WHERE, filters::r#where)
    },
    command!("select", filters::SELECT, filters::select),
    command!("sort-by", filters::SORT_BY, filters::sort_by),
    command!("first", filters::FIRST, filters::first),
    command!("last", filters::LAST, with_shell filters::last),
    command!("count", filters::COUNT, filters::count),
    command!("get", filters::GET, filters::get),
    command!("to", formats::TO, formats::to),
];

/// Whether this command takes typed rows on its standard input.
pub fn reads_table(name: &str) -> bool {
    [
        "where", "select", "sort-by", "first", "last", "count", "get", "to", "replace",
    ]
    .contains(&name)
}
