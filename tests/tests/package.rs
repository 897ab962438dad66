//! The case files on a fourth host: the npm package, under Node. `cargo xtask test` builds it first.

use std::process::Command;
use std::time::Duration;
use tellin_tests::{Host, Output, Process, cases};

#[test]
fn every_case_of_the_sandbox_passes_through_the_package() {
    if !Host::selected().contains(&Host::Sandbox) {
        return;
    }
    let files = cases::load(&std::env::var("TELLIN_CASES").unwrap_or_default());
    let all = files
        .iter()
        .flat_map(|file| file.cases.iter().map(move |case| (file, case)));
    let cases: Vec<_> = all
        .filter(|(_, case)| case.hosts.contains(&Host::Sandbox))
        .collect();
    let scripts = tempfile::tempfile().unwrap();
    serde_json::to_writer(
        &scripts,
        &Vec::from_iter(cases.iter().map(|(_, case)| case.command())),
    )
    .unwrap();
    std::io::Seek::rewind(&mut &scripts).unwrap();

    let runner = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../web/shell/build/run-cases.js"
    );
    let node = Process::start(Command::new("node").arg(runner).stdin(scripts))
        .finish_within(Duration::from_secs(900));
    assert_eq!(node.status, Some(0), "{}", node.stderr);
    let results: Vec<(i32, Vec<u8>, Vec<u8>)> = serde_json::from_str(&node.stdout).unwrap();
    assert_eq!(results.len(), cases.len());

    let failures =
        cases
            .iter()
            .zip(results)
            .filter_map(|((file, case), (status, stdout, stderr))| {
                let difference = case.difference(&Output::new(Some(status), &stdout, &stderr))?;
                Some(format!(
                    "{}:{}: {}\n{difference}",
                    file.path.display(),
                    case.line,
                    case.name
                ))
            });
    let failures: Vec<_> = failures.collect();
    assert!(
        failures.is_empty(),
        "{}{} of {} failed",
        failures.concat(),
        failures.len(),
        cases.len()
    );
}
