//! What the agent features cost, each beside its yardstick: `cargo xtask build && cargo bench -p tellin-tests`.
//!
//! `TELLIN_TREE` names a source tree for `search`; without it, that row is left out.

use tellin_tests::measure::{compare, job, peak_memory, serve_peak_memory};
use tellin_tests::{Host, Process, Server, Workspace};

fn main() {
    serve_peak_memory();
    let workspace = &Workspace::default();
    let bash = || job(workspace, &["/bin/bash", "-c", "true"]);
    for host in Host::selected() {
        let server = Server::start(workspace, host);
        let mut client = server.connect();
        let mut hundred = || {
            for _ in 0..100 {
                client.write("true\n");
                assert!(client.receive_line().starts_with("{\"status\":0"));
            }
        };
        let mut bash = bash();
        let what = format!("100 round trips for true, {}", host.name());
        compare(
            &what,
            "100 of bash -c true",
            15,
            [&mut hundred, &mut || (0..100).for_each(|_| bash())],
        );
    }
    compare(
        "-c true",
        "bash",
        500,
        [&mut job(workspace, &["tellin", "-c", "true"]), &mut bash()],
    );
    compare(
        "--json -c true",
        "bash",
        500,
        [
            &mut job(workspace, &["tellin", "--json", "-c", "true"]),
            &mut bash(),
        ],
    );

    let make = "seq -f 'test module::case_%g ... ok' 7000000 | head -c 200000000 > log; echo 'error: the last' >> log";
    assert_eq!(
        Process::run(workspace.command("sh").args(["-c", make])).status,
        Some(0)
    );
    let mut through_json = job(
        workspace,
        &[
            "tellin",
            "--json",
            "-c",
            "rm -f copy $TMPDIR/*/*.log; dd if=log bs=64k",
        ],
    );
    let mut to_file = job(
        workspace,
        &[
            "/bin/bash",
            "-c",
            "rm -f copy $TMPDIR/*/*.log; dd if=log bs=64k > copy 2> /dev/null",
        ],
    );
    compare(
        "200 MB through --json",
        "writing a file",
        7,
        [&mut through_json, &mut to_file],
    );
    if let Ok(tree) = std::env::var("TELLIN_TREE") {
        let mut search = job(
            workspace,
            &["tellin", "-c", "search -l 'unsafe (fn|impl)' \"$0\"", &tree],
        );
        compare(
            "search -l",
            "rg -j1",
            9,
            [
                &mut search,
                &mut job(workspace, &["rg", "-j1", "-l", "unsafe (fn|impl)", &tree]),
            ],
        );
    }

    let peaks: [&[&str]; 4] = [
        &["peak memory of bash -c true", "/bin/bash", "-c", "true"],
        &["peak memory of -c true", "tellin", "-c", "true"],
        &[
            "peak memory of ten seconds of yes",
            "tellin",
            "--json",
            "-t",
            "10",
            "-c",
            "yes",
        ],
        &[
            "peak memory of bash-smart on 200 MB",
            "tellin",
            "bash-smart",
            "--",
            "cat",
            "log",
        ],
    ];
    for args in peaks {
        println!(
            "{:<44}{:>7.1} MB",
            args[0],
            peak_memory(workspace, &args[1..]) / 1e6
        );
    }
}
