//! Runs case files on one shell, or records their results from it.

use std::process::ExitCode;
use tellin_tests::Host;
use tellin_tests::cases::{self, CaseFile, Shell};

const USAGE: &str = "\
usage: cargo run -p tellin-tests -- check SHELL [FILTER]    compare with the expected results
       cargo run -p tellin-tests -- fill SHELL [FILTER]     record results for cases that have none
       cargo run -p tellin-tests -- fill-options            likewise for tests/options, from the real utilities
       cargo run -p tellin-tests -- refill SHELL FILTER     record results again, over those that are there
       cargo run -p tellin-tests -- oils CHECKOUT [FILTER]  what `cargo xtask conform` runs

SHELL is bash, native, vfs or sandbox. FILTER is part of `group/topic: name`.
To have the words of a message recorded, end the case with an empty `--- stderr` section.";

fn fill(shell: Shell, file: &CaseFile, again: bool) {
    let mut text = file.text.clone();
    for case in file.cases.iter().rev().filter(|case| shell.runs(case)) {
        if again || matches!(file.text[case.results.clone()].trim(), "" | "--- stderr") {
            let output = shell.run(case);
            assert!(
                output.status.is_some(),
                "{}:{}: it did not end",
                file.path.display(),
                case.line
            );
            text.replace_range(case.results.clone(), &case.sections(&output));
        }
    }
    if text != file.text {
        std::fs::write(&file.path, text).expect("the case file is writable");
        println!("filled {}", file.path.display());
    }
}

fn main() -> ExitCode {
    let argument = |index| std::env::args().nth(index).unwrap_or_default();
    let shell = match (
        argument(2).as_str(),
        Host::parse_list(&argument(2)).as_deref(),
    ) {
        ("bash", _) => Some(Shell::Bash),
        (_, Ok(&[host])) => Some(Shell::Tellin(host)),
        _ => None,
    };
    match (argument(1).as_str(), shell) {
        ("check", Some(shell)) => {
            let (passed, failed) = shell.check(&cases::load(&argument(3)));
            println!("{passed} passed, {failed} failed");
            ExitCode::from(u8::from(failed > 0 || passed == 0))
        }
        (action @ ("fill" | "refill"), Some(shell)) => {
            cases::load(&argument(3))
                .iter()
                .for_each(|file| fill(shell, file, action == "refill"));
            ExitCode::SUCCESS
        }
        ("oils", _) => match tellin_tests::oils::score(argument(2).as_ref(), &argument(3)) {
            Ok(()) => ExitCode::SUCCESS,
            Err(problem) => {
                eprintln!("{problem}");
                ExitCode::FAILURE
            }
        },
        ("fill-options", _) => {
            tellin_tests::trials::options::record();
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}
