//! The limits of the virtual hosts, and what a session has left after it has hit them.

use serde_json::json;
use tellin_tests::{Host, Server, Workspace};

#[test]
fn each_limit_has_a_flag_and_an_error_that_names_it() {
    for host in Host::selected_virtual() {
        for (flag, amount, script) in [
            ("--max-file-bytes", "100K", "yes > file"),
            ("--max-files", "50", "touch {1..100}"),
            (
                "--max-processes",
                "10",
                "for i in {1..20}; do sleep 9 & done",
            ),
        ] {
            let output = Workspace::default().run(host, &[flag, amount, "-c", script]);
            assert!(
                output.status != Some(0) && output.stderr.contains(flag),
                "{output:?}"
            );
        }
    }
}

#[test]
fn a_session_outlives_every_runaway() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let memory: &[&str] = if host == Host::Sandbox {
            &["--max-memory", "256M"]
        } else {
            &[]
        };
        let server = Server::start_with(
            &workspace,
            host,
            &[memory, &["--max-file-bytes", "8M"]].concat(),
        );
        let mut client = server.connect();
        client.run("mkdir place; cd place; echo kept > kept; declare -A map=([key]=value); show() { cat kept; echo ${map[key]}; }");
        // Each with its time limit, the status and part of the message to expect, and whether it needs the sandbox.
        for (script, seconds, status, message, needs_sandbox) in [
            (
                "bomb() { bomb | bomb & }; bomb; sleep 1",
                60.0,
                None,
                "",
                false,
            ),
            (
                "bomb() { bomb | bomb; }; bomb",
                2.0,
                None,
                "--max-processes",
                false,
            ),
            ("again() { again; }; again", 60.0, Some(1), "nesting", false),
            (
                "yes > file; status=$?; rm file; (exit $status)",
                60.0,
                Some(1),
                "No space left",
                false,
            ),
            ("echo {1..1000000000}", 60.0, Some(1), "limit", false),
            ("awk 'BEGIN { while (1) n++ }'", 1.0, Some(124), "", false),
            ("while :; do :; done", 1.0, Some(124), "", false),
            (
                "rm kept; unset map; s=x; while :; do s+=$s; done",
                60.0,
                Some(137),
                "--max-memory",
                true,
            ),
            ("jq -n 'last(repeat(1))'", 1.0, Some(124), "", false),
            // One substitution that takes hours, and never yields.
            (
                "rm kept; cd /; printf '%0900000d' 0 | sed -E 's/(0)(0*1\\1)?/x/g'",
                5.0,
                Some(124),
                "last finished request",
                true,
            ),
            ("jq -n 'def deep: 1 + deep; deep'", 60.0, None, "", true),
        ] {
            if needs_sandbox && host != Host::Sandbox {
                continue;
            }
            let reply = client
                .ask(json!({ "command": format!("echo so far; {script}"), "timeout": seconds }));
            assert_eq!(reply["stdout"], "so far\n", "{host:?} {script}");
            assert!(
                status.is_none_or(|status| reply["status"] == status),
                "{host:?} {script}: {reply}"
            );
            assert!(
                reply["stderr"].as_str().unwrap().contains(message),
                "{host:?} {script}: {reply}"
            );
            assert_eq!(
                client.stdout("show | cat"),
                "kept\nvalue\n",
                "{host:?} after {script}"
            );
        }
    }
}

#[test]
fn a_shell_that_is_killed_comes_back_as_its_last_request_left_it() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let server = Server::start(&workspace, host);
        let mut client = server.connect();
        client.run("x=kept; cd /tmp");
        for _ in 0..2 {
            assert_eq!(client.run("x=lost; cd /; kill -9 $$")["status"], 137);
            assert_eq!(client.stdout("echo $x; pwd -P"), "kept\n/tmp\n");
        }
    }
}

#[test]
fn nothing_is_inherited_and_there_is_no_network() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!(
            "echo $SECRET $GIVEN $HOME $PWD; ls -A; : < /dev/tcp/127.0.0.1/{}",
            listener.local_addr().unwrap().port()
        );
        let output = tellin_tests::Process::run(workspace.tellin(host).env("SECRET", "x").args([
            "--env",
            "GIVEN=a=b",
            "-c",
            &script,
        ]));
        assert_eq!(output.stdout, "a=b /home/user /workspace\n");
        assert!(
            output.stderr.contains("Network is unreachable"),
            "{output:?}"
        );
    }
}
