//! Runs many small commands in one shell, to compare the emulated utilities with the real ones.
//!
//! Each command has a subshell of its own, among the files that `prelude.sh` makes. One that changes files calls `fresh`
//! first. A generator is a function that makes a command from [`Dice`], or a [`Grammar`]; [`compare`] tries it.

mod dice;
mod grammar;
pub mod options;

pub use dice::Dice;
pub use grammar::{Grammar, choose};

/// The text of `tests/grammars/FAMILY.grammar`.
pub fn grammar_text(family: &str) -> String {
    let path = format!("{}/grammars/{family}.grammar", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

use crate::cases::Shell;
use crate::{Host, Process, Workspace};
use std::fmt;
use std::time::Duration;

const PRELUDE: &str = include_str!("prelude.sh");
const MARK: &str = "=end of trial=";
/// Linux takes no longer argument than 128 KiB.
const MOST_SCRIPT_BYTES: usize = 100_000;
const TIME_LIMIT: Duration = Duration::from_secs(300);
/// The C library takes for ever to compile some patterns. A trial whose real utility is stopped is left out.
const REAL_CPU_SECONDS: u32 = 5;
/// 128 and SIGXCPU.
const OUT_OF_TIME: i32 = 152;

/// What came of one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trial {
    pub stdout: String,
    pub status: i32,
    /// Whether it wrote to standard error.
    pub complained: bool,
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let message = if self.complained {
            " and a message"
        } else {
            ""
        };
        write!(
            formatter,
            "status {}{message}, {:?}",
            self.status, self.stdout
        )
    }
}

/// Runs as many of the first commands as fit in one script.
fn run_batch(shell: Shell, commands: &[String]) -> Vec<Trial> {
    let (mut script, mut count) = (PRELUDE.to_owned(), 0);
    if matches!(shell, Shell::Bash) {
        script += &format!("cpu_seconds={REAL_CPU_SECONDS}\n");
    }
    while count < commands.len() && script.len() < MOST_SCRIPT_BYTES {
        script += &format!(
            "trial {count} '{}'\n",
            commands[count].replace('\'', r"'\''")
        );
        count += 1;
    }
    let workspace = Workspace::default();
    let mut command = match shell {
        Shell::Bash => workspace.command("bash"),
        Shell::Tellin(host) => workspace.tellin(host),
    };
    let output = Process::start(command.arg("-c").arg(script)).finish_within(TIME_LIMIT);
    let parts: Vec<&str> = output.stdout.split(MARK).collect();
    let read = |[stdout, ending]: &[&str; 2]| Trial {
        stdout: (*stdout).to_owned(),
        status: ending
            .trim_end_matches('!')
            .parse()
            .expect("a trial ends with its status"),
        complained: ending.ends_with('!'),
    };
    let trials: Vec<Trial> = parts.as_chunks().0.iter().map(read).collect();
    assert_eq!(
        trials.len(),
        count,
        "{shell:?} stopped at {}\n{}",
        commands[trials.len()],
        output.stderr
    );
    trials
}

pub fn run(shell: Shell, commands: &[String]) -> Vec<Trial> {
    let mut trials = Vec::new();
    while trials.len() < commands.len() {
        trials.extend(run_batch(shell, &commands[trials.len()..]));
    }
    trials
}

pub fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{variable} is not a number"))
    })
}

/// Runs commands from `generate` under bash and on each virtual host, and fails with those whose results differ.
/// A difference is silent if ours succeeded.
pub fn compare(generate: impl Fn(&mut Dice) -> String) {
    compare_some(120, generate);
}

/// Likewise, with `count` commands unless `TELLIN_TRIALS` is set.
pub fn compare_some(count: u64, generate: impl Fn(&mut Dice) -> String) {
    let mut dice = Dice::new(setting("TELLIN_SEED", 1));
    let mut commands: Vec<String> = (0..setting("TELLIN_TRIALS", count))
        .map(|_| generate(&mut dice))
        .collect();
    commands.sort();
    commands.dedup();
    let expected = run(Shell::Bash, &commands);
    assert!(
        expected.iter().any(|trial| trial.status == 0),
        "every command fails, as does {}",
        commands[0]
    );
    let mut differences = Vec::new();
    for host in Host::selected_virtual() {
        for ((command, real), ours) in commands
            .iter()
            .zip(&expected)
            .zip(run(Shell::Tellin(host), &commands))
        {
            if ours != *real && real.status != OUT_OF_TIME {
                let kind = if ours.status == 0 { "silent" } else { "loud" };
                differences.push(format!(
                    "{kind} on {}: {command}\n  real: {real}\n  ours: {ours}\n",
                    host.name()
                ));
            }
        }
    }
    assert!(
        differences.is_empty(),
        "{} of {} differ\n{}",
        differences.len(),
        commands.len(),
        differences.concat()
    );
}
