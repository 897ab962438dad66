//! jq's own tests, which are not part of this project.

use serde_json::Value;
use tellin_tests::Host;
use tellin_tests::cases::Shell;
use tellin_tests::trials;

const LEAST_PERCENT: usize = 98;
const COMPILE_ERROR: i32 = 3;

struct Case<'a> {
    filter: &'a str,
    input: &'a str,
    /// `None` if it must not compile.
    results: Option<Vec<&'a str>>,
}

fn cases(text: &str) -> Vec<Case<'_>> {
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();
    let paragraphs = lines.split(|line| line.trim().is_empty());
    let cases = paragraphs.filter_map(|lines| match *lines {
        [mark, filter, ..] if mark.starts_with("%%FAIL") => Some(Case {
            filter,
            input: "",
            results: None,
        }),
        [filter, input, ref results @ ..] => Some(Case {
            filter,
            input,
            results: Some(results.to_vec()),
        }),
        _ => None,
    });
    let needs_modules = |case: &Case| {
        ["import ", "include ", "module"]
            .iter()
            .any(|word| case.filter.starts_with(word))
    };
    cases.filter(|case| !needs_modules(case)).collect()
}

/// As in jq's own runner, `1.0` is `1`.
fn is_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(left, right)| is_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| is_equal(left, right)))
        }
        _ => left == right,
    }
}

fn is_same_json(left: &str, right: &str) -> bool {
    let values = serde_json::from_str(left)
        .ok()
        .zip(serde_json::from_str(right).ok());
    left == right || values.is_some_and(|(left, right)| is_equal(&left, &right))
}

#[test]
#[ignore = "needs TELLIN_JQ_SOURCE, a checkout of jq 1.8"]
fn jqs_own_tests_pass() {
    let folder = std::env::var("TELLIN_JQ_SOURCE").expect("TELLIN_JQ_SOURCE is set") + "/tests";
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "test")
    });
    let text: String = paths
        .map(|path| std::fs::read_to_string(path).unwrap() + "\n\n")
        .collect();
    let cases = cases(&text);
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let command = |case: &Case| {
        format!(
            "PAGER=less jq -c -- {} <<< {}",
            quoted(case.filter),
            quoted(case.input)
        )
    };
    let commands: Vec<String> = cases.iter().map(command).collect();
    for host in Host::selected_virtual() {
        let mut passed = 0;
        for (case, trial) in cases
            .iter()
            .zip(trials::run(Shell::Tellin(host), &commands))
        {
            let ours: Vec<&str> = trial.stdout.lines().collect();
            let passes = case
                .results
                .as_ref()
                .map_or(trial.status == COMPILE_ERROR, |results| {
                    results.len() == ours.len()
                        && results
                            .iter()
                            .zip(&ours)
                            .all(|(real, ours)| is_same_json(real, ours))
                });
            passed += usize::from(passes);
            if !passes {
                println!(
                    "{}\n  input: {:.200}\n  real: {:?}\n  ours: {trial}",
                    case.filter, case.input, case.results
                );
            }
        }
        println!("{}: {passed} of {} pass", host.name(), cases.len());
        assert!(passed * 100 >= cases.len() * LEAST_PERCENT);
    }
}
