//! `git-status`: what git says of the working tree, as a table.

use super::sources::no_arguments;
use super::{Row, RowWriter, Value};
use crate::call::{Call, Failure, Outcome, failure, find_program};
use bstr::ByteSlice;
use std::ffi::{CStr, CString};
use tellin_os::{Command, STDOUT};
use tellin_shell::Shell;
use tellin_text::stream::Reader;

pub const HELP: &str = "usage: git-status
Lists the changed files of a git repository, as the columns path, state, staged, unstaged and from.
The states are modified, added, deleted, renamed, copied, untracked, conflict and typechange.";

/// A path from the top of the repository, as seen from the folder `prefix` within it.
fn relative(mut path: &[u8], mut prefix: &[u8]) -> Value {
    while let Some((folder, rest)) = prefix.split_once_str("/")
        && let Some(inside) = path
            .strip_prefix(folder)
            .and_then(|inside| inside.strip_prefix(b"/"))
    {
        (path, prefix) = (inside, rest);
    }
    Value::text_of([&b"../".repeat(prefix.find_iter("/").count()), path].concat())
}

fn state(index: u8, tree: u8) -> &'static str {
    match (index, tree) {
        (b'?', _) => "untracked",
        (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D') => "conflict",
        (b'D', _) | (_, b'D') => "deleted",
        (b'R', _) | (_, b'R') => "renamed",
        (b'C', _) | (_, b'C') => "copied",
        (b'A', _) | (_, b'A') => "added",
        (b'T', _) | (_, b'T') => "typechange",
        _ => "modified",
    }
}

/// Prints what `git status --porcelain -z` said, with paths as seen from the folder `prefix`.
async fn print(call: &Call, listing: &[u8], prefix: &[u8]) -> Outcome<i32> {
    let mut output =
        RowWriter::with_columns(call, &["path", "state", "staged", "unstaged", "from"]);
    let mut entries = tellin_text::stream::lines(listing, 0);
    while let Some(entry) = entries.next() {
        let &[index, tree, b' ', ref path @ ..] = entry else {
            return Err(failure(format!(
                "git gave an entry of an unknown form: {:?}",
                entry.as_bstr()
            )));
        };
        let state = state(index, tree);
        let staged = !b" ?".contains(&index) && state != "conflict";
        let mut row: Row = vec![
            relative(path, prefix),
            Value::text_of(state),
            Value::boolean(staged),
            Value::boolean(tree != b' '),
        ];
        if [index, tree].iter().any(|letter| b"RC".contains(letter)) {
            row.extend(entries.next().map(|from| relative(from, prefix)));
        }
        output.row(row).await?;
    }
    output.finish().await
}

/// What git prints. If it fails, it has said why itself.
async fn ask(shell: &Shell, git: &[u8], args: &[&CStr]) -> Outcome<Vec<u8>> {
    let os = shell.os();
    let args: Vec<CString> = [c"git", c"--no-optional-locks"]
        .iter()
        .chain(args)
        .map(|&arg| arg.into())
        .collect();
    let (reader, writer) = os.pipe()?;
    let mut reader = Reader::owning(os, reader);
    let started = os.spawn(&Command {
        path: git,
        args: &args,
        env: &shell.exported(),
        dups: &[(writer, STDOUT)],
        group: None,
    });
    os.close(writer)?;
    let (pid, output) = (started?, reader.read_all().await?);
    if os.wait(pid).await?.code() == 0 {
        Ok(output)
    } else {
        Err(Failure::Status(1))
    }
}

pub async fn run(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    no_arguments(call, HELP)?;
    let Some(git) = find_program(shell, b"git") else {
        call.warn("it needs git, and this host has none in PATH")
            .await;
        return Err(Failure::Status(127));
    };
    let prefix = ask(shell, &git, &[c"rev-parse", c"--show-prefix"]).await?;
    let listing = ask(
        shell,
        &git,
        &[c"status", c"--porcelain", c"-z", c"--untracked-files=all"],
    )
    .await?;
    print(
        call,
        &listing,
        prefix.strip_suffix(b"\n").unwrap_or(&prefix),
    )
    .await
}
