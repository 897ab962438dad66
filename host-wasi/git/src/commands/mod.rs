//! One file for each command, or for a few that share their work.

mod add;
mod apply;
mod blame;
mod branch;
mod checkout;
mod clean;
mod commit;
mod config;
mod diff;
mod grep;
mod init;
mod listings;
mod log;
mod merge;
mod mv;
mod plumbing;
mod reset;
mod restore;
mod rm;
mod stash;
mod status;
mod tag;

use crate::diff::report::shown;
use crate::history::format::pretty;
use crate::prelude::*;
use tellin_os::Task;
use tellin_tools::declared::Table;

pub struct Command {
    pub name: &'static str,
    pub operands: &'static str,
    pub options: &'static [Table],
    pub needs_repository: bool,
    pub run: for<'a> fn(&'a Repository, &'a Arguments, &'a mut Writer) -> Task<'a, Outcome>,
}

macro_rules! command {
    ($name:literal $operands:literal, $run:path $(, $($options:ident)::+)*) => {
        Command {
            name: $name,
            operands: $operands,
            options: &[$($($options)::+::DECLARED),*],
            needs_repository: true,
            run: |repo, args, out| Box::pin($run(repo, args, out)),
        }
    };
}

const fn anywhere(command: Command) -> Command {
    Command {
        needs_repository: false,
        ..command
    }
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command!("add" "[PATH]...", add::run, add::opt),
    anywhere(command!("apply" "[PATCH]...", apply::run, apply::opt)),
    command!("blame" "[REVISION] FILE", blame::run, blame::opt),
    command!("branch" "[NAME [START]]", branch::run, branch::opt),
    command!("cat-file" "[KIND] OBJECT", plumbing::cat_file, plumbing::cat_file),
    command!("check-ignore" "PATH...", listings::check_ignore, listings::check_ignore),
    command!("checkout" "[BRANCH | COMMIT] | [TREE] [--] PATH...", checkout::checkout, checkout::checkout, checkout::opt),
    command!("cherry-pick" "COMMIT", merge::cherry_pick, merge::opt),
    command!("clean" "[PATH]...", clean::run, clean::opt),
    command!("commit" "[PATH]...", commit::run, commit::opt),
    anywhere(command!("config" "[NAME [VALUE]]", config::run, config::opt)),
    anywhere(command!("diff" "[REVISION [REVISION]] [--] [PATH]...", diff::run, diff::opt, shown)),
    command!("grep" "PATTERN [TREE]... [--] [PATH]...", grep::run, grep::opt),
    anywhere(command!("hash-object" "[FILE]...", plumbing::hash_object, plumbing::hash_object)),
    anywhere(command!("init" "[FOLDER]", init::run, init::opt)),
    command!("log" "[REVISION | RANGE]... [--] [PATH]...", log::log, log::counts, log::limits, log::opt, pretty, shown),
    command!("ls-files" "[PATH]...", listings::ls_files, listings::ls_files),
    command!("ls-tree" "TREE [PATH]...", listings::ls_tree, listings::ls_tree),
    command!("merge" "COMMIT", merge::merge, merge::merge),
    command!("merge-base" "COMMIT COMMIT", plumbing::merge_base, plumbing::merge_base),
    command!("mv" "SOURCE... DESTINATION", mv::run, mv::opt),
    command!("reflog" "[show] [REFERENCE]", log::reflog, log::counts, pretty),
    command!("remote" "[get-url NAME | add NAME URL]", config::remote, config::remote),
    command!("reset" "[COMMIT] | [TREE] [--] PATH...", reset::run, reset::opt),
    command!("restore" "PATH...", restore::run, restore::opt),
    command!("rev-list" "(REVISION | RANGE)... [--] [PATH]...", log::rev_list, log::counts, log::limits, log::rev_list),
    command!("rev-parse" "[REVISION]...", plumbing::rev_parse, plumbing::rev_parse),
    command!("revert" "COMMIT", merge::revert, merge::opt),
    command!("rm" "PATH...", rm::run, rm::opt),
    command!("show" "[OBJECT]... [--] [PATH]...", log::show_objects, log::counts, pretty, shown),
    command!("stash" "[push [PATH]... | save [MESSAGE] | list | clear | (show | pop | apply | drop) [STASH]]", stash::run, stash::opt),
    command!("status" "[PATH]...", status::run, status::opt),
    command!("switch" "BRANCH", checkout::switch, checkout::switch, checkout::opt),
    command!("symbolic-ref" "NAME", plumbing::symbolic_ref, plumbing::symbolic_ref),
    command!("tag" "[NAME [OBJECT]]", tag::run, tag::opt),
    command!("write-tree" "", plumbing::write_tree),
];
