//! The cases in `tests/options`: at least one for each option of each utility.
//!
//! A case is named for a utility and an option, the latter exactly as its script has it, value included: `sort -k 2`.
//! Its script runs as a trial, so the files and functions of `prelude.sh` are there. Most are found by [`record`].

use super::grammar::is_named;
use super::{Dice, Grammar, Trial, grammar_text, run};
use crate::cases::{Case, CaseFile, Shell};
use crate::{Host, Output};
use std::path::{Path, PathBuf};

/// How many commands [`record`] tries for each option.
const ATTEMPTS: usize = 40;

fn files_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

pub fn load() -> Vec<CaseFile> {
    files_in("options")
        .into_iter()
        .map(CaseFile::read)
        .collect()
}

/// An option that is meant to have an effect.
#[derive(Debug)]
pub struct Declared {
    /// Several if they have all their options in common, as `gzip` and `gunzip` do.
    pub utilities: Vec<String>,
    pub names: Vec<String>,
}

/// The names that a line of `--help` declares.
fn names_in(line: &str) -> Option<Vec<String>> {
    let (names, help) = line
        .strip_prefix("  ")
        .filter(|line| line.starts_with('-'))?
        .split_once("  ")?;
    let bare = |name: &str| {
        name.split(['=', '[', ' '])
            .next()
            .unwrap_or(name)
            .to_owned()
    };
    (!help.trim_start().starts_with("no effect: ")).then(|| names.split(", ").map(bare).collect())
}

/// The options that none of the cases is about.
pub fn without_a_case(files: &[CaseFile]) -> Vec<Declared> {
    let script = r#"for program in /usr/bin/*; do [[ $(type -t "${program##*/}") = file ]] && "$program" --version | grep -q '(tellin)' &&
        echo "== ${program##*/}" && "$program" --help; done"#;
    let helps = format!(
        "\n{}",
        run(Shell::Tellin(Host::Vfs), &[script.into()])[0].stdout
    );
    let mut groups = std::collections::BTreeMap::<Vec<&str>, Vec<String>>::new();
    for help in helps.split("\n== ").skip(1) {
        let utility = help.lines().next().unwrap_or_default();
        groups
            .entry(
                help.lines()
                    .filter(|line| line.starts_with("  -"))
                    .collect(),
            )
            .or_default()
            .push(utility.into());
    }
    assert!(groups.len() > 50, "the utilities were not found: {helps}");
    let subjects: Vec<_> = files
        .iter()
        .flat_map(|file| &file.cases)
        .map(subject)
        .collect();
    let mut missing = Vec::new();
    for (lines, utilities) in groups {
        let is_covered = |names: &[String]| {
            subjects.iter().any(|(utility, option)| {
                utilities.iter().any(|name| name == utility) && is_named(option, names)
            })
        };
        let uncovered = lines
            .into_iter()
            .filter_map(names_in)
            .filter(|names| !is_covered(names));
        missing.extend(uncovered.map(|names| Declared {
            utilities: utilities.clone(),
            names,
        }));
    }
    missing
}

/// What comes of each script, in the form that a case checks.
pub fn outputs(shell: Shell, scripts: &[String]) -> Vec<Output> {
    let output = |Trial {
                      stdout,
                      status,
                      complained,
                  }| Output {
        status: Some(status),
        stdout,
        stderr: if complained {
            "a message\n".into()
        } else {
            String::new()
        },
    };
    run(shell, scripts).into_iter().map(output).collect()
}

/// The utility, and the option with any value.
pub fn subject(case: &Case) -> (&str, &str) {
    case.name
        .split_once(' ')
        .unwrap_or_else(|| panic!("{}: the name is not a utility and an option", case.name))
}

/// The script without its option.
pub fn control(case: &Case) -> String {
    let (utility, option) = subject(case);
    without_option(case.command(), utility, option)
        .unwrap_or_else(|| panic!("{}: the script does not have that", case.name))
}

fn without_option(script: &str, utility: &str, option: &str) -> Option<String> {
    let (start, word) = (script.find(utility)?, format!(" {option}"));
    let is_whole = |&at: &usize| {
        at > start
            && script[at + word.len()..]
                .chars()
                .next()
                .is_none_or(|next| " ;)\n".contains(next))
    };
    let at = script
        .rmatch_indices(&word)
        .map(|(at, _)| at)
        .find(is_whole)?;
    Some([&script[..at], &script[at + word.len()..]].concat())
}

/// A case's section holds plain text, in which no line looks like a heading. Other output is made so first.
fn recordable(command: &str, stdout: &str) -> String {
    let is_odd = |character: char| {
        character == char::REPLACEMENT_CHARACTER
            || (character.is_control() && !"\t\n".contains(character))
    };
    match stdout.contains(is_odd)
        || stdout
            .lines()
            .any(|line| line.starts_with("--- ") || line.starts_with("=== "))
    {
        true => format!("({command}) | cat -vn"),
        false => command.into(),
    }
}

/// Looks through the commands of a grammar for ones whose real result depends on an option that has no case. Returns
/// them as cases without results. Those that succeed are preferred.
fn find_cases(grammar: &Grammar, missing: &mut Vec<Declared>) -> String {
    let (mut dice, mut found) = (Dice::new(1), Vec::new());
    for attempt in 0..ATTEMPTS {
        let mut candidates = Vec::new();
        for (index, Declared { utilities, names }) in missing.iter().enumerate() {
            let others = (attempt / 4) % 3;
            let mut commands = utilities.iter().filter_map(|utility| {
                Some((
                    utility,
                    grammar.command_with(&mut dice, utility, names, others)?,
                ))
            });
            let Some((utility, [option, command])) = commands.next() else {
                continue;
            };
            let command = command.replace("  ", " ");
            candidates.extend(
                without_option(&command, utility, &option)
                    .map(|control| (index, format!("{utility} {option}"), [command, control])),
            );
        }
        let scripts: Vec<String> = candidates
            .iter()
            .flat_map(|(.., scripts)| scripts.clone())
            .collect();
        let results = run(Shell::Bash, &scripts);
        for ((index, name, [command, _]), [with, without]) in
            candidates.iter().zip(results.as_chunks().0).rev()
        {
            let is_telling = !with.complained || attempt >= ATTEMPTS * 3 / 4;
            if with != without && is_telling {
                found.push(format!(
                    "\n=== {name}\n{}\n",
                    recordable(command, &with.stdout)
                ));
                missing.remove(*index);
            }
        }
    }
    found.sort();
    found.concat()
}

/// Adds what cases the grammars offer for options that have none, and
/// records the real utilities' results for the cases that have none.
pub fn record() {
    let mut missing = without_a_case(&load());
    for grammar in files_in("grammars") {
        let family = grammar
            .file_stem()
            .and_then(|stem| stem.to_str())
            .expect("a grammar's name is text");
        let found = find_cases(&Grammar::parse(&grammar_text(family)), &mut missing);
        if !found.is_empty() {
            let path =
                Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("options/{family}.cases"));
            let text = std::fs::read_to_string(&path).unwrap_or_default() + &found;
            std::fs::write(path, text.trim_start()).expect("the case file is writable");
        }
    }
    missing.iter().for_each(|option| {
        println!(
            "no case was found for {} {}",
            option.utilities[0],
            option.names.join(", ")
        )
    });
    for CaseFile {
        path,
        mut text,
        mut cases,
    } in load()
    {
        cases.retain(|case| case.results.is_empty() && case.like_bash);
        let scripts: Vec<String> = cases.iter().map(|case| case.command().into()).collect();
        for (case, output) in cases.iter().zip(outputs(Shell::Bash, &scripts)).rev() {
            text.replace_range(case.results.clone(), &case.sections(&output));
        }
        std::fs::write(path, text).expect("the case file is writable");
    }
}
