//! git for the virtual hosts. It works on real repositories, gives the output and statuses of git 2.47, and refuses by
//! name whatever it cannot do. A command that only reads writes nothing, not even a fresher index.

mod commands;
mod config;
mod diff;
mod history;
mod paths;
mod pathspec;
mod prelude;
mod repository;
mod signals;
mod store;
mod worktree;

use commands::{COMMANDS, Command};
use prelude::*;
use tellin_os::{Invocation, STDOUT, Task};
use tellin_text::options::{OptionError, Order};
use tellin_tools::declared::{declarations, write_help};

pub const SUMMARY: &str = "Read and change a Git repository.";

const FATAL: i32 = 128;
const MISUSED: i32 = 129;

options! {
    mod opt;
    FOLDER = "-C PATH": "start in PATH",
    SETTING = "-c NAME=VALUE": "override a setting",
    VERSION = "-v": "print the version of git that this follows",
    @no_effect
    "-P, --no-pager": "there is no pager",
    "--no-optional-locks": "reading takes no locks",
}

pub fn program(invocation: Invocation) -> Task<'static, i32> {
    let os = invocation.os.clone();
    Box::pin(async move { signals::with_cleanup(&*os, Box::pin(run_and_report(invocation))).await })
}

async fn run_and_report(invocation: Invocation) -> i32 {
    let os = invocation.os.clone();
    let mut out = Writer::new(&os, STDOUT);
    let (status, message) = match run(invocation, &mut out).await {
        Ok(()) => (0, None),
        Err(Failure::Status(status)) => (status, None),
        Err(Failure::Error(message)) => (1, Some(format!("error: {message}"))),
        Err(Failure::Fatal(message)) => (FATAL, Some(format!("fatal: {message}"))),
        Err(Failure::Usage(message)) => (MISUSED, Some(format!("error: {message}"))),
        Err(Failure::Unsupported(what)) => {
            os.note_departure(&format!("git: {what} is not supported"));
            let message = format!("fatal: {what} is not supported by tellin's git");
            (FATAL, Some(message))
        }
    };
    if let Some(message) = message {
        note(&mut out, message);
    }
    let Err(error) = out.flush().await else {
        return status;
    };
    note(
        &mut out,
        format!("fatal: write failure on standard output: {error}"),
    );
    let _ = out.flush().await;
    FATAL
}

fn list_commands(out: &mut Writer) -> Outcome {
    out.line(b"usage: git [OPTION]... COMMAND [ARGUMENT]...");
    write_help(&[opt::DECLARED], out);
    out.line(b"\nAny other command is refused. `git COMMAND --help` lists the options of each.");
    for command in COMMANDS {
        writeln!(out, "  {:13} {}", command.name, command.operands);
    }
    Ok(())
}

fn print_version(out: &mut Writer) -> Outcome {
    out.line(b"git version 2.47.3.tellin");
    Ok(())
}

fn refusal(error: OptionError, words: &str) -> Failure {
    match error {
        OptionError::Invalid(message) => Failure::Usage(message),
        other => {
            let message = other.to_string();
            let option = message.split('\'').nth(1).unwrap_or_default();
            let dash = if option.starts_with('-') { "" } else { "-" };
            Failure::Unsupported(format!("`{words} {dash}{option}`"))
        }
    }
}

/// `None` if help was asked for.
fn parse(command: &Command, words: &[Vec<u8>]) -> Outcome<Option<Arguments>> {
    let dashes = words.iter().position(|word| word == b"--");
    let before = &words[..dashes.unwrap_or(words.len())];
    let table = declarations(command.options);
    let spellings = || {
        table
            .iter()
            .flat_map(|(_, names)| names.split([',', ' ', '=', '[']))
    };
    // What looks like an abbreviation may be the whole name of an option that only the real git has.
    for word in before.iter().filter(|word| word.starts_with(b"--")) {
        let name = show(word.split_str("=").next().unwrap_or_default());
        if spellings().any(|known| known.starts_with(&name))
            && spellings().all(|known| known != name)
        {
            unsupported!("`git {} {name}`", command.name);
        }
    }
    // The parser does not tell an empty value from none.
    let before = Vec::from_iter(before.iter().map(|word| match &word[..] {
        b"--pretty=" => b"--format=".into(),
        _ => word.clone(),
    }));
    match tellin_tools::declared::Arguments::parse_declared(&table, Order::Anywhere, &before) {
        Ok(parsed) => Ok(Some(Arguments {
            parsed,
            paths: dashes.map(|at| words[at + 1..].to_vec()),
        })),
        Err(OptionError::Help) => Ok(None),
        Err(_) if words == [b"-h"] => Ok(None),
        Err(error) => Err(refusal(error, &format!("git {}", command.name))),
    }
}

/// Replaces the first word by its alias, if that is plain words.
fn expand_alias(repo: &Repository, words: &mut Vec<Vec<u8>>) {
    let alias = repo
        .config
        .text(&format!("alias.{}", show(&words[0]).to_lowercase()));
    let is_plain =
        |alias: &&[u8]| alias.find_byteset(b"!'\"\\").is_none() && !alias.trim_ascii().is_empty();
    if let Some(alias) = alias.filter(is_plain) {
        words.splice(
            ..1,
            alias.fields_with(char::is_whitespace).map(<[u8]>::to_vec),
        );
    }
}

async fn run(invocation: Invocation, out: &mut Writer) -> Outcome {
    let table = declarations(&[opt::DECLARED]);
    let words = invocation.args.get(1..).unwrap_or_default();
    let global =
        match tellin_tools::declared::Arguments::parse_declared(&table, Order::OptionsFirst, words)
        {
            Ok(global) if global.has(opt::VERSION) => return print_version(out),
            Ok(global) => global,
            Err(OptionError::Help) => return list_commands(out),
            Err(OptionError::Version) => return print_version(out),
            Err(error) => return Err(refusal(error, "git")),
        };
    let mut words = global.operands.clone();
    match words.first().map(Vec::as_slice) {
        None => return list_commands(out).and(Err(Failure::Status(1))),
        Some(b"help") => return list_commands(out),
        Some(b"version") => return print_version(out),
        Some(_) => {}
    }
    for folder in global
        .values(opt::FOLDER)
        .filter(|folder| !folder.is_empty())
    {
        invocation
            .os
            .chdir(folder)
            .about("cannot change to", folder)?;
    }
    let overrides: Vec<&[u8]> = global.values(opt::SETTING).collect();
    let repo = Repository::discover(invocation, &overrides).await?;
    let named = |name: &[u8]| {
        COMMANDS
            .iter()
            .find(|command| command.name.as_bytes() == name)
    };
    if named(&words[0]).is_none() {
        expand_alias(&repo, &mut words);
    }
    let Some(command) = named(&words[0]) else {
        unsupported!("`git {}`", show(&words[0]))
    };
    let Some(args) = parse(command, &words[1..])? else {
        writeln!(
            out,
            "usage: git {} [OPTION]... {}",
            command.name, command.operands
        );
        write_help(command.options, out);
        return Ok(());
    };
    if command.needs_repository {
        repo.require()?;
    }
    repo.config.refuse_unknown_effects(command.name)?;
    (command.run)(&repo, &args, out).await
}
