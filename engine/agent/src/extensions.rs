//! The commands that tellin adds to bash's builtins, and those that follow its own name.

use crate::call::Call;
use crate::command::{AddedCommand, command};
use crate::edit::{replace, write_file};
use crate::inspect::{check, explain};
use crate::mode::own_name;
use crate::smart::pages;
use crate::table::{condition, filters, formats, git, sources};
use crate::{search, smart, timeout};
use tellin_os::Task;
use tellin_shell::{Extension, Flow, RunExtension, Shell, Str};

const BASH_SMART: AddedCommand =
    command!("bash-smart", smart::HELP, with_shell smart::run).options_first();
const READ_FILE: AddedCommand =
    command!("read-file", pages::READ_FILE, with_shell pages::read_file);

/// As the first argument, these are never the name of a script.
pub const SUBCOMMANDS: &[AddedCommand] = &[
    BASH_SMART,
    READ_FILE,
    command!("expand", pages::EXPAND, with_shell pages::expand),
];

/// The flags that take the place of running a script.
pub const INSPECTIONS: &[AddedCommand] = &[
    command!("--explain", explain::HELP, with_shell explain::run).options_first(),
    command!("--check", check::HELP, with_shell check::run),
];

fn subcommand_named(name: &[u8]) -> Option<&'static AddedCommand> {
    SUBCOMMANDS
        .iter()
        .find(|command| command.name.as_bytes() == name)
}

/// Folds say `tellin expand ...`, which must work in this shell even if tellin is not in `PATH`.
pub fn stand_in(words: &[Str]) -> Option<RunExtension> {
    let [program, name, ..] = words else {
        return None;
    };
    let is_ours = program == own_name(program) && subcommand_named(name).is_some();
    is_ours.then_some(|shell, words| match subcommand_named(&words[1]) {
        Some(command) => start(command, shell, &words[1..]),
        None => Box::pin(async { Ok(127) }),
    })
}

fn start<'a>(
    command: &'static AddedCommand,
    shell: &'a mut Shell,
    args: &'a [Str],
) -> Task<'a, Result<i32, Flow>> {
    let mut call = Call::new(shell, command.name);
    call.precedes_table = shell.next_stage().is_some_and(reads_table);
    Box::pin(async move { Ok(command.run(shell, call, &args[1..]).await) })
}

macro_rules! extension {
    ($command:expr) => {{
        const COMMAND: AddedCommand = $command;
        Extension {
            name: COMMAND.name,
            usage: COMMAND.help.split_at("usage: ".len()).1,
            takes_angle_after: |_| false,
            run: |shell, args| start(&COMMAND, shell, args),
        }
    }};
}

pub const EXTENSIONS: &[Extension] = &[
    extension!(
        command!("timeout", timeout::HELP, with_shell timeout::run)
            .options_first()
            .failing_with(timeout::FAILED)
    ),
    extension!(BASH_SMART),
    extension!(READ_FILE),
    extension!(command!("explain", explain::HELP, with_shell explain::run).options_first()),
    extension!(command!("replace", replace::HELP, replace::run).options_first()),
    extension!(command!("write-file", write_file::HELP, write_file::run)),
    extension!(command!("search", search::HELP, search::run)),
    extension!(command!("git-status", git::HELP, with_shell git::run)),
    extension!(command!("ports", sources::PORTS, sources::ports)),
    extension!(command!("changes", sources::CHANGES, sources::changes)),
    extension!(command!("history", sources::HISTORY, sources::history)),
    extension!(command!("from", formats::FROM, formats::from)),
    Extension {
        takes_angle_after: condition::expects_operator,
        ..extension!(command!("where", filters::WHERE, filters::r#where).unparsed())
    },
    extension!(command!("select", filters::SELECT, filters::select)),
    extension!(command!("sort-by", filters::SORT_BY, filters::sort_by)),
    extension!(command!("first", filters::FIRST, filters::first)),
    extension!(command!("last", filters::LAST, with_shell filters::last).unparsed()),
    extension!(command!("count", filters::COUNT, filters::count)),
    extension!(command!("get", filters::GET, filters::get)),
    extension!(command!("to", formats::TO, formats::to)),
];

/// Whether this command takes typed rows on its standard input.
fn reads_table(name: &str) -> bool {
    [
        "where", "select", "sort-by", "first", "last", "count", "get", "to", "replace",
    ]
    .contains(&name)
}
