//! The cases in `tests/options`: at least one for each option of each utility.
//!
//! A case is named for a utility and an option, the latter exactly as its script has it, value included: `sort -k 2`.
//! Its script runs as a trial, so the files and functions of `prelude.sh` are there.

use super::{Trial, run};
use crate::Output;
use crate::cases::{Case, CaseFile, Shell};
use std::path::Path;

pub fn load() -> Vec<CaseFile> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("options");
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(CaseFile::read).collect()
}

/// What comes of each script, in the form that a case checks.
pub fn outputs(shell: Shell, scripts: &[String]) -> Vec<Output> {
    let output = |Trial { stdout, status, complained }| Output {
        status: Some(status),
        stdout,
        stderr: if complained { "a message\n".into() } else { String::new() },
    };
    run(shell, scripts).into_iter().map(output).collect()
}

/// The utility, and the option with any value.
pub fn subject(case: &Case) -> (&str, &str) {
    case.name.split_once(' ').unwrap_or_else(|| panic!("{}: the name is not a utility and an option", case.name))
}

/// The script without its option.
pub fn control(case: &Case) -> String {
    let (utility, option) = subject(case);
    let (script, word) = (case.command(), format!(" {option}"));
    let start = script.find(utility).unwrap_or_else(|| panic!("{}: the script does not call {utility}", case.name));
    let is_whole =
        |&at: &usize| at > start && script[at + word.len()..].chars().next().is_none_or(|next| " ;)\n".contains(next));
    let at = script.rmatch_indices(&word).map(|(at, _)| at).find(is_whole);
    let at = at.unwrap_or_else(|| panic!("{}: the script does not have the option", case.name));
    [&script[..at], &script[at + word.len()..]].concat()
}

/// Records the real utilities' results for the cases that have none.
pub fn record() {
    for CaseFile { path, mut text, mut cases } in load() {
        cases.retain(|case| case.results.is_empty() && case.like_bash);
        let scripts: Vec<String> = cases.iter().map(|case| case.command().into()).collect();
        for (case, output) in cases.iter().zip(outputs(Shell::Bash, &scripts)).rev() {
            text.replace_range(case.results.clone(), &case.sections(&output));
        }
        std::fs::write(path, text).expect("the case file is writable");
    }
}
