//! `--serve` and `--client`.

use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::{fs, thread};
use tellin_tests::{Client, Host, Server, Workspace, eventually, is_running};

fn on_each_host(test: impl Fn(&Server, &mut Client)) {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        test(&server, &mut server.connect());
    });
}

/// Sends a command that prints at once, and returns when it has.
fn begin(client: &mut Client, command: &str) {
    let chunk = client
        .ask(json!({ "command": format!("echo up; {command}"), "stream": true, "id": "slow" }));
    assert_eq!(
        chunk,
        json!({ "id": "slow", "stream": "stdout", "data": "up\n" })
    );
}

#[test]
fn state_persists_between_clients() {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        assert_eq!(
            fs::metadata(&server.socket).unwrap().permissions().mode() & 0o777,
            0o600
        );
        let client = |args: &[&str]| {
            workspace.run(
                Host::Native,
                &[&["--client", server.socket.to_str().unwrap()], args].concat(),
            )
        };
        client(&["cd /; x=1; f() { echo f$x; }; alias a='echo alias'"]);
        let output = client(&["-t", "60", "pwd; f; a; echo err >&2; (exit 3)"]);
        assert_eq!(
            (output.status, &*output.stdout, &*output.stderr),
            (Some(3), "/\nf1\nalias\n", "err\n")
        );
        assert_eq!(
            client(&["--json", "export x"]).json()["env"],
            json!({ "x": "1" })
        );
        assert_eq!(client(&["--json", ":"]).json()["env"], json!({}));
        assert_eq!(client(&["-t", "0.1", "sleep 100"]).status, Some(124));
    });
}

#[test]
fn requests_are_plain_lines_or_json() {
    on_each_host(|_, client| {
        client
            .write("cd /; echo plain\n{\"command\": \"echo json\", \"timeout\": 120, \"id\": 7}\n");
        assert_eq!(client.receive()["stdout"], "plain\n");
        let line = client.receive_line();
        let rest = r#""cwd":"/","env":{},"truncated":false,"stdout_log":null,"stderr_log":null,"id":7,"timed_out":false,"exited":false}"#;
        assert!(
            line.starts_with(r#"{"status":0,"stdout":"json\n","stderr":"","#)
                && line
                    .replace(r#","changes":[]"#, "")
                    .trim_end()
                    .ends_with(rest),
            "{line}"
        );
    });
}

#[test]
fn commands_read_their_own_input_and_never_the_socket() {
    on_each_host(|_, client| {
        client.write("cat; read x; echo $?\necho next\n");
        assert_eq!(
            [&client.receive()["stdout"], &client.receive()["stdout"]],
            ["1\n", "next\n"]
        );
        let input = "line\n".repeat(100_000);
        assert_eq!(
            client.ask(json!({ "command": "read x; echo $x", "stdin": input }))["stdout"],
            "line\n"
        );
        assert_eq!(client.stdout("cat"), "");
    });
}

#[test]
fn a_failure_costs_only_its_request() {
    on_each_host(|_, client| {
        client.run("kept=yes; f() { echo $kept; }");
        for (command, status) in [
            ("set -e; false; echo no", 1),
            ("set +e -u; echo $missing; echo no", 1),
            ("set +u; if then", 2),
            ("echo 'unclosed", 2),
            ("cat <<END", 0),
            ("exec sh -c 'exit 4'; echo no", 4),
            ("exec no-such-command", 127),
            ("exec > file 2>&1 < /dev/null", 0),
            ("exec >&- 2>&- <&- 3>&- 4>&-", 0),
            ("mkdir gone; cd gone; rmdir ../gone", 0),
            ("(exit 9)", 9),
            ("r() { r; }; r", 1),
            ("kill $$; sleep 1", 143),
        ] {
            let reply = client.run(command);
            assert_eq!(
                json!([reply["status"], reply["stdout"], reply["exited"]]),
                json!([status, "", false]),
                "{command}"
            );
            assert_eq!(client.stdout("f"), "yes\n", "after {command}");
        }
    });
}

#[test]
fn a_killed_shell_comes_back_with_its_state() {
    let workspace = Workspace::default();
    let server = Server::start(&workspace, Host::Native);
    let mut client = server.connect();
    client.run("cd /; list=(a b); f() { echo $PWD ${list[1]}; }; unset HOME");
    assert_eq!(client.run("kill -9 $$")["status"], 137);
    assert_eq!(client.stdout("f; echo ${HOME-gone}"), "/ b\ngone\n");
}

#[test]
fn a_malformed_request_gets_a_reply_that_names_the_cause() {
    on_each_host(|_, client| {
        for (line, cause) in [
            (&br#"{"command": "ls"#[..], "EOF while parsing"),
            (br#"{"id": 1}"#, "\"command\" is missing"),
            (
                br#"{"command": "ls", "timout": 1}"#,
                "unknown field \"timout\"",
            ),
            (&vec![b' '; (64 << 20) + 1], "at most 64 MiB"),
        ] {
            client.write([line, b"\n"].concat());
            let reply = client.receive();
            assert!(
                reply["status"] == 2 && reply["stderr"].as_str().unwrap().contains(cause),
                "{reply}"
            );
        }
        assert_eq!(client.stdout("echo fine"), "fine\n");
    });
}

#[test]
fn a_timeout_stops_whatever_is_running_and_keeps_the_session() {
    on_each_host(|_, client| {
        client.run("mkfifo p; sleep 100 & earlier=$!");
        for hang in [
            "sleep 100",
            "while :; do :; done",
            "read x <> p",
            "wait",
            "read x < p",
            "yes | cat > /dev/null",
        ] {
            let reply =
                client.ask(json!({ "command": format!("{hang}; echo after"), "timeout": 0.2 }));
            assert_eq!(
                json!([reply["status"], reply["timed_out"], reply["stdout"]]),
                json!([124, true, ""]),
                "{hang}"
            );
        }
        let stubborn = "echo before; sleep 100 & echo $! > job; sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 100'";
        let reply = client.ask(json!({ "command": stubborn, "timeout": 2 }));
        assert_eq!(reply["stdout"], "before\n");
        assert!(
            reply["duration_ms"].as_u64().unwrap() >= 4000,
            "KILL came early: {reply}"
        );
        assert_eq!(
            client.stdout("for p in $(< job) $(< pid) $earlier; do kill -0 $p; echo $?; done"),
            "1\n1\n0\n"
        );
    });
}

#[test]
fn logs_are_readable_by_the_next_request() {
    on_each_host(|_, client| {
        let reply = client.run("seq 1000");
        assert_eq!(
            client.stdout(&format!("sed -n 500p {}", reply["stdout_log"])),
            "500\n"
        );
        let reply = client.run("{ echo from the job; : > written; sleep 100; } & until [ -e written ]; do sleep 0.01; done");
        let log = reply["stderr"]
            .as_str()
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap();
        assert_eq!(client.stdout(&format!("cat {log}")), "from the job\n");
    });
}

#[test]
fn late_output_never_lands_in_another_reply() {
    on_each_host(|_, client| {
        client.run("mkfifo go done; bash -c '{ read < go; echo late; echo > done; } &'");
        assert_eq!(client.stdout("echo > go; read < done; echo mine"), "mine\n");
    });
}

#[test]
fn streamed_chunks_add_up_to_the_reply() {
    on_each_host(|_, client| {
        let command = r"printf '\xe2\x82'; sleep 0.05; printf '\xac\n'; seq 1000; echo err >&2";
        let (mut line, mut texts) = (
            client.ask(json!({ "command": command, "stream": true })),
            [String::new(), String::new()],
        );
        while let Value::String(data) = &line["data"] {
            texts[usize::from(line["stream"] == "stderr")] += data;
            line = client.receive();
        }
        assert!(texts[0].starts_with("€\n1\n"));
        assert_eq!(json!(texts), json!([line["stdout"], line["stderr"]]));
    });
}

#[test]
fn a_request_can_be_cancelled_or_abandoned() {
    on_each_host(|server, client| {
        begin(client, "sleep 100");
        assert_eq!(
            client.ask(json!({ "cancel": true, "id": "slow" }))["status"],
            143
        );
        begin(&mut server.connect(), "sleep 100");
        assert_eq!(client.stdout("echo free"), "free\n");
    });
}

#[test]
fn a_smart_request_is_summarised_and_its_folds_open() {
    on_each_host(|_, client| {
        let reply =
            client.ask(json!({ "command": "seq 300; echo 'a.c:1:2: error: no'; seq 300; false", "smart": true }));
        let summary = reply["stdout"].as_str().unwrap();
        assert!(
            summary.starts_with("FAILED — exit 1: 1 error, 0 warnings\n301 a.c:1:2: error: no\n"),
            "{summary}"
        );
        let way_back = summary.lines().find_map(|line| {
            Some(&line[line.find("tellin ").filter(|_| line.starts_with('…'))?..])
        });
        assert_eq!(
            client.stdout(&format!("{} | grep -c 'error: no'", way_back.unwrap())),
            "1\n"
        );
    });
}

#[test]
fn clients_take_turns_and_a_stalled_one_blocks_nobody() {
    on_each_host(|server, client| {
        let (mut unfinished, mut deaf, mut eager) =
            (server.connect(), server.connect(), server.connect());
        unfinished.write("echo half a line");
        deaf.write("printf '%01999d\\n' {1..400}\n".repeat(8));
        client.run("n=0");
        begin(&mut eager, "sleep 100");
        eager.write("((++n))\n".repeat(50));
        client.write("echo $n\n");
        eager.send(json!({ "cancel": true, "id": "slow" }));
        let overtaken_by: u32 = client.receive()["stdout"]
            .as_str()
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        assert!(overtaken_by <= 1, "{overtaken_by}");
    });
}

#[test]
fn every_request_is_in_the_command_log() {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        let mut client = server.connect();
        client.run("echo 'a\tb'\nfalse");
        let rows = client.stdout("history --table | select status command | to json");
        assert_eq!(
            rows,
            "[{\"status\":1,\"command\":\"echo 'a\\tb'\\nfalse\"}]\n"
        );
        let log =
            fs::read_to_string(workspace.path("home/.local/share/tellin/commands.tsv")).unwrap();
        assert_eq!(log.lines().count(), 2);
    });
}

#[test]
fn a_home_that_cannot_be_written_costs_only_the_command_log() {
    let workspace = Workspace::default();
    fs::set_permissions(workspace.path("home"), fs::Permissions::from_mode(0o500)).unwrap();
    let server = Server::start(&workspace, Host::Native);
    assert_eq!(server.connect().stdout("echo fine"), "fine\n");
    assert!(eventually(|| server
        .process
        .stderr()
        .contains("Permission denied; requests are not being recorded")));
}

#[test]
fn exit_stops_the_server_and_removes_the_socket() {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        let reply = server.connect().run("trap 'echo bye' EXIT; exit 3");
        assert_eq!(
            json!([reply["status"], reply["stdout"], reply["exited"]]),
            json!([3, "bye\n", true])
        );
        assert_eq!(server.process.finish().status, Some(3));
        assert!(!server.socket.exists());
        assert_eq!(
            workspace
                .run(
                    Host::Native,
                    &["--client", server.socket.to_str().unwrap(), "true"]
                )
                .status,
            Some(2)
        );
    });
}

#[test]
fn stopping_the_server_stops_its_jobs() {
    let workspace = Workspace::default();
    let server = Server::start(&workspace, Host::Native);
    let pids = server
        .connect()
        .stdout("echo $$; sleep 100 & echo $!; (trap '' TERM; sleep 100 & echo $!)");
    server.process.signal("SIGTERM");
    assert_eq!(server.process.finish().status, Some(143));
    assert_eq!(pids.lines().map(is_running).collect::<Vec<_>>(), [false; 3]);
    assert!(!server.socket.exists());
}

#[test]
fn only_a_stale_socket_is_replaced() {
    let workspace = Workspace::default();
    drop(UnixListener::bind(workspace.path("tmp/socket")).unwrap());
    workspace.hand_over(&workspace.path("tmp/socket"));
    let server = Server::start(&workspace, Host::Native);
    workspace.write("file", "kept");
    for (path, cause) in [
        (server.socket.to_str().unwrap(), "already listening"),
        ("file", "not a socket"),
        (&"x".repeat(120), "too long"),
    ] {
        let output = workspace.run(Host::Native, &["--serve", path]);
        assert!(
            output.status == Some(2) && output.stderr.contains(cause),
            "{output:?}"
        );
    }
    assert_eq!(server.connect().stdout("cat file"), "kept");
}

/// `TELLIN_SOAK` sets the number of requests.
#[cfg(target_os = "linux")]
#[test]
fn many_clients_get_the_right_replies_and_nothing_leaks() {
    const CLIENTS: usize = 16;
    let total: usize = std::env::var("TELLIN_SOAK").map_or(1600, |count| count.parse().unwrap());
    let load = |server: &Server, seed: usize| {
        let (mut client, mut random) = (server.connect(), fastrand::Rng::with_seed(seed as u64));
        for id in (0..total / CLIENTS / 2).map(|index| index * CLIENTS * 2 + seed) {
            let (command, status) = match random.u8(..100) {
                0 => ("true & wait; echo ID", 0),
                1 => ("(sleep 0 > /dev/null 2>&1 &); echo ID", 0),
                2..10 => ("cat | tr -d x", 0),
                10..20 => ("echo ID\nif then", 2),
                20..30 => ("echo \"$(< /dev/stdin)\"; : ${missing?}", 1),
                30..40 => ("f() { local v=$1; echo $v; }; f ID; false", 1),
                _ => ("export V=ID; echo $V", 0),
            };
            let reply = client.ask(
                json!({ "command": command.replace("ID", &id.to_string()), "id": id, "stdin": format!("{id}\n") }),
            );
            assert_eq!(
                json!([reply["id"], reply["status"], reply["stdout"]]),
                json!([id, status, format!("{id}\n")]),
                "{command}"
            );
        }
    };
    on_each_host(|server, client| {
        let round = |first: usize| {
            thread::scope(|scope| {
                (first..first + CLIENTS)
                    .for_each(|seed| _ = scope.spawn(move || load(server, seed)))
            })
        };
        round(0);
        client.run(":");
        let before = server.holdings();
        round(CLIENTS);
        let settled = eventually(|| {
            let (status, now) = (client.run(":")["status"].take(), server.holdings());
            status == 0
                && now.processes <= before.processes
                && now.descriptors <= before.descriptors
        });
        let after = server.holdings();
        println!("half way: {before:?}; at the end: {after:?}");
        assert!(settled && after.kilobytes < before.kilobytes + 4096);
    });
}
