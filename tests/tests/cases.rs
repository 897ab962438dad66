//! Every case file, on every host.

use tellin_tests::Host;
use tellin_tests::cases::{self, Shell};

#[test]
fn every_case_passes_on_every_host() {
    let files = cases::load(&std::env::var("TELLIN_CASES").unwrap_or_default());
    let (mut total, mut failures) = (0, 0);
    for host in Host::selected() {
        let (passed, failed) = Shell::Tellin(host).check(&files);
        println!("{}: {passed} passed, {failed} failed", host.name());
        total += passed + failed;
        failures += failed;
    }
    assert!(total > 0, "no case was selected");
    assert_eq!(failures, 0, "of {total} runs");
}
