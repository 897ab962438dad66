//! `jq` and `yq` against the real ones.
//!
//! Few systems have jq 1.8 or this yq, so the results of one seed are recorded in `tests/fixtures`. With
//! `TELLIN_REFERENCE` set to a folder that holds the real programs, they are run instead, and `TELLIN_SEED` and
//! `TELLIN_TRIALS` apply. `TELLIN_RECORD=1` then writes the record anew.

mod expressions;
mod filters;
mod suite;

use serde_json::{Value, json};
use std::path::Path;
use tellin_tests::Host;
use tellin_tests::cases::Shell;
use tellin_tests::trials::{self, Dice, Trial};

const RECORDED_TRIALS: usize = 200;

fn line_of(command: &str, trial: &Trial) -> Value {
    json!([command, trial.stdout, trial.status, trial.complained])
}

fn agrees(name: &str, generate: fn(&mut Dice) -> String) {
    let record =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/{name}-trials.jsonl"));
    if let Ok(folder) = std::env::var("TELLIN_REFERENCE") {
        let with_reference = |command: &String| format!("PATH={folder}:$PATH; {command}");
        if std::env::var_os("TELLIN_RECORD").is_none() {
            return trials::compare(|dice| with_reference(&generate(dice)));
        }
        let mut dice = Dice::new(1);
        let commands: Vec<String> = (0..RECORDED_TRIALS).map(|_| generate(&mut dice)).collect();
        let real = trials::run(
            Shell::Bash,
            &commands.iter().map(with_reference).collect::<Vec<_>>(),
        );
        let lines = commands
            .iter()
            .zip(&real)
            .map(|(command, trial)| format!("{}\n", line_of(command, trial)));
        std::fs::write(&record, lines.collect::<String>()).unwrap();
    }
    let text = std::fs::read_to_string(record).unwrap();
    let expected: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let commands: Vec<String> = expected
        .iter()
        .map(|line| line[0].as_str().unwrap().into())
        .collect();
    assert_eq!(commands.len(), RECORDED_TRIALS);
    for host in Host::selected_virtual() {
        for ((command, real), ours) in commands
            .iter()
            .zip(&expected)
            .zip(trials::run(Shell::Tellin(host), &commands))
        {
            assert_eq!(line_of(command, &ours), *real, "on {}", host.name());
        }
    }
}

#[test]
fn jq_agrees() {
    agrees("jq", filters::command);
}

#[test]
fn yq_agrees() {
    agrees("yq", expressions::command);
}
