//! Each line of `commands.txt` has the output, the status and the requests that it has with the real programs.

use crate::server::Server;
use tellin_tests::{Host, Process, Workspace};

const COMMANDS: &str = include_str!("commands.txt");
const END: &str = "=end of line=\n";

#[test]
fn commands_agree() {
    let servers = [Server::start(), Server::start()];
    let [first, second] = servers.each_ref().map(|server| &server.address[..]);
    let line =
        |line| format!("(cd \"$(mktemp -d)\"; {line}); echo \" [status $?]\"; printf '{END}'\n");
    let script = format!(
        "A=http://{first} B=http://{second}\n{}",
        String::from_iter(COMMANDS.lines().map(line))
    );
    let workspace = Workspace::default();
    let expected = Process::run(workspace.command("bash").args(["-c", &script])).stdout;
    assert!(expected.starts_with("GET /echo HTTP/1.1\n"), "{expected}");
    let requests = servers
        .each_ref()
        .map(|server| server.take_requests().len());
    for host in Host::selected_virtual() {
        let found = workspace.run(
            host,
            &["--allow-net", first, "--allow-net", second, "-c", &script],
        );
        let outputs = expected.split(END).zip(found.stdout.split(END));
        let differences = COMMANDS
            .lines()
            .zip(outputs)
            .filter(|(_, (real, ours))| real != ours);
        let report = differences
            .map(|(line, (real, ours))| format!("=== {line}\n--- real\n{real}--- ours\n{ours}"));
        let report = String::from_iter(report);
        assert!(report.is_empty(), "on {}:\n{report}", host.name());
        assert_eq!(found.stdout, expected);
        assert_eq!(
            servers
                .each_ref()
                .map(|server| server.take_requests().len()),
            requests
        );
    }
}
