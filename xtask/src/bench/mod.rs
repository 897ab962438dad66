//! Times tellin beside other programs. They take turns, so a busy machine slows them alike.

mod git;
mod groups;
mod mount;
mod scaling;
mod timing;

use crate::provision;
use crate::shell::{self, Result, cargo, target_folder};
use timing::Shell;

const GROUPS: [&str; 10] = [
    "language", "real", "spawn", "tools", "streams", "startup", "mount", "git", "scaling",
    "confine",
];

fn tellin() -> String {
    target_folder().join("release/tellin").display().to_string()
}

/// It needs sessions and an unprivileged user, so it is written with the tests' tools.
fn confine() -> Result {
    provision::bubblewrap()?;
    println!("\nconfine");
    let arguments = "bench --quiet --package tellin-tests --bench confine";
    shell::run(cargo().args(arguments.split(' ')))
}

/// Each argument is a group, or `NAME=COMMAND` for another shell that takes `-c`. Without groups, all are run.
pub fn bench(arguments: &[String]) -> Result {
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for argument in arguments {
        if let Some((name, command)) = argument.split_once('=') {
            others.push(Shell::new(name, command.split_whitespace()));
        } else if GROUPS.contains(&&argument[..]) {
            chosen.push(&argument[..]);
        } else {
            let known = GROUPS.join(", ");
            return Err(format!("there is no group {argument}; there are {known}").into());
        }
    }
    if chosen.is_empty() {
        chosen.extend(GROUPS);
    }
    chosen.into_iter().try_for_each(|group| match group {
        "confine" => confine(),
        "git" => git::bench(),
        "mount" => mount::bench(),
        "scaling" => scaling::bench(),
        "real" => provision::real_scripts().and_then(|()| groups::bench(group, &others)),
        _ => groups::bench(group, &others),
    })
}
