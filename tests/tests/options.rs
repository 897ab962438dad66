//! Every option of every utility has a case in `tests/options`, whose result depends on it.

use tellin_tests::Host;
use tellin_tests::cases::{Case, Shell};
use tellin_tests::trials::options::{control, load, outputs, without_a_case};

#[test]
fn every_option_has_a_case() {
    let missing = without_a_case(&load());
    let lines: String = missing
        .iter()
        .map(|option| format!("{} {}\n", option.utilities[0], option.names.join(", ")))
        .collect();
    assert!(
        missing.is_empty(),
        "add these to tests/grammars, and run `cargo run -p tellin-tests -- fill-options`:\n{lines}"
    );
}

#[test]
fn every_case_passes_with_its_option_and_fails_without() {
    let files = load();
    let cases: Vec<&Case> = files.iter().flat_map(|file| &file.cases).collect();
    let scripts: Vec<String> = cases
        .iter()
        .flat_map(|case| [case.command().into(), control(case)])
        .collect();
    let mut report = String::new();
    for host in Host::selected_virtual() {
        for (case, [with, without]) in cases
            .iter()
            .zip(outputs(Shell::Tellin(host), &scripts).as_chunks().0)
        {
            let problem = case.difference(with).or(case
                .difference(without)
                .is_none()
                .then(|| "  the option changes nothing\n".into()));
            report.extend(problem.map(|problem| {
                format!(
                    "{} on {}: {}\n{problem}",
                    case.name,
                    host.name(),
                    case.command()
                )
            }));
        }
    }
    assert!(report.is_empty(), "{report}");
}
