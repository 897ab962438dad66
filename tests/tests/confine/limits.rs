//! Each limit is enforced, or else refused.

use crate::{assert_refused, project, run, serve};
use serde_json::json;
use tellin_tests::{Output, Process, Workspace, measure};

/// As an unprivileged user, and then as whoever runs the tests. Only those who cannot have a control group may refuse.
fn enforced(workspace: &Workspace, flags: &[&str], script: &str) -> Vec<Output> {
    let unprivileged = run(workspace, flags, script);
    let mut command = measure::command(
        workspace,
        &[&["tellin", "--confine"], flags, &["-c", script]].concat(),
    );
    let own = Process::run(command.env("PATH", "/usr/bin:/bin"));
    let (refused, ran): (Vec<_>, _) = [unprivileged, own]
        .into_iter()
        .partition(|output| output.status == Some(2));
    refused
        .into_iter()
        .for_each(|output| assert_refused(output, "needs a control group"));
    ran
}

#[test]
fn a_deadline_ends_all_of_a_request_and_the_session_goes_on() {
    let workspace = project!("");
    let server = serve(&workspace, &[]);
    let mut client = server.connect();
    client.run("kept=yes; sleep 2000 &");
    let reply =
        client.ask(json!({ "command": "(setsid sleep 1000 &); sleep 1000", "timeout": 0.5 }));
    assert_eq!(reply["status"], 124);
    assert_eq!(
        client.stdout("echo $kept; ps -eo args | grep ^sleep"),
        "yes\nsleep 2000\n"
    );
}

#[test]
fn processes_are_limited() {
    let workspace = project!("");
    let script = "exec python3 -c '
import os, time
count = 1
try:
    while count < 100:
        os.fork() or (time.sleep(100), os._exit(0))
        count += 1
finally: print(count)' 2> /dev/null";
    let outputs = enforced(&workspace, &["--max-processes", "20"], script);
    assert!(
        !outputs.is_empty() && outputs.iter().all(|output| output.stdout == "20\n"),
        "{outputs:?}"
    );
}

#[test]
fn memory_is_limited() {
    let workspace = project!("");
    let script = "for size in 10 300; do python3 -c \"b'x' * ($size << 20)\"; echo $?; done";
    for output in enforced(&workspace, &["--max-memory", "100M"], script) {
        assert_eq!(output.stdout, "0\n137\n", "{output:?}");
    }
}

#[test]
fn files_are_limited_wherever_they_are_written() {
    let workspace = project!("");
    let script = "for d in . ~ /tmp /var/tmp /run /dev/shm; do
        head -c 900K /dev/zero > $d/a; a=$?; head -c 900K /dev/zero > b; echo -n $a$?; rm $d/a b; done";
    assert_eq!(
        run(&workspace, &["--max-file-bytes", "1M"], script).stdout,
        "01".repeat(6)
    );
    let made = run(
        &workspace,
        &["--max-files", "20"],
        "touch {1..100} 2> /dev/null; ls | wc -l",
    )
    .stdout;
    assert!((10..=20).contains(&made.trim().parse().unwrap()), "{made}");
    let sparse = run(
        &workspace,
        &["--max-file-bytes", "1M", "--json"],
        "truncate -s 100G holes",
    )
    .json();
    assert!(
        sparse["stderr"]
            .as_str()
            .unwrap()
            .contains("the draft is not saved: with holes"),
        "{sparse}"
    );
    assert_refused(
        run(&workspace, &["--max-files", "9", "--mount", ".:rw"], "echo"),
        "cannot be enforced on an rw mount",
    );
    assert_refused(
        run(
            &workspace,
            &["--max-file-bytes", "9", "--draft", "d"],
            "echo",
        ),
        "cannot be used with --draft",
    );
}
