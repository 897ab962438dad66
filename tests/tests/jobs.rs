//! Requests that go on as jobs, over the socket.

use serde_json::{Value, json};
use tellin_tests::{Client, Host, Server, Workspace, eventually, is_running};

/// Longer than any test, so that a wait which ends has ended for its own reason.
const LONG: u32 = 1000;

fn on_each_host(test: impl Fn(&Server, &mut Client)) {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        test(&server, &mut server.connect());
    });
}

fn natively(test: impl FnOnce(&Server, &mut Client)) {
    let workspace = Workspace::default();
    let server = Server::start(&workspace, Host::Native);
    test(&server, &mut server.connect());
}

/// Returns the job, and the output so far.
fn start(client: &mut Client, request: Value) -> (Value, String) {
    let reply = client.ask(request);
    assert!(
        reply["status"].is_null() && reply["job"].is_string(),
        "{reply}"
    );
    (reply["job"].clone(), text(&reply).into())
}

fn on_terminal(client: &mut Client, command: &str) -> (Value, String) {
    start(
        client,
        json!({ "command": command, "tty": true, "wait": LONG }),
    )
}

fn visit(client: &mut Client, job: &Value, mut fields: Value) -> Value {
    fields["job"] = job.clone();
    if fields["wait"].is_null() {
        fields["wait"] = LONG.into();
    }
    client.ask(fields)
}

fn type_in(client: &mut Client, job: &Value, keys: &str) -> Value {
    visit(client, job, json!({ "stdin": keys }))
}

fn text(reply: &Value) -> &str {
    reply["stdout"].as_str().unwrap()
}

#[test]
fn a_request_that_ends_within_its_wait_is_like_any_other() {
    on_each_host(|_, client| {
        client.run("sleep 100 & earlier=$!; shell=$$; exec 3> >(cat > copied; echo > closed)");
        let command = "x=1; cd /; kill $earlier; wait $earlier; echo $? $((shell == $$))";
        let reply = client.ask(json!({ "command": command, "wait": LONG }));
        assert_eq!(
            json!([reply["status"], text(&reply), reply["job"]]),
            json!([0, "143 1\n", null])
        );
        let command = "cd - > /dev/null; echo $x >&3; exec 3>&-; until [ -e closed ]; do sleep 0.01; done; cat copied";
        assert_eq!(
            text(&client.ask(json!({ "command": command, "wait": LONG }))),
            "1\n"
        );
    });
}

#[test]
fn a_job_goes_on_as_if_in_parentheses_and_holds_nobody_up() {
    for wait in [
        json!({ "wait": 0 }),
        json!({ "wait": 0.05 }),
        json!({ "until": "^begun$" }),
    ] {
        on_each_host(|_, client| {
            client.run("mkfifo gate; x=before; trap 'echo session' EXIT; trap 'echo usr1' USR1; here=$PWD; umask 027");
            let mut request = wait.clone();
            request["command"] = "x=job; trap 'echo bye' EXIT; umask 0; cd /; echo begun; read < $here/gate; echo $x; exit 7".into();
            let (job, first) = start(client, request);
            let state = client.stdout("echo $x; [ $PWD = $here ] && umask; kill -USR1 $$; x=after");
            assert_eq!(state, "before\n0027\nusr1\n");
            client.run("echo > gate");
            let last = visit(client, &job, json!({}));
            assert_eq!(first + text(&last), "begun\njob\nbye\n");
            assert_eq!(
                json!([last["status"], last["exited"], last["job"]]),
                json!([7, false, null])
            );
            assert_eq!(client.stdout("echo $x"), "after\n");
        });
    }
}

#[test]
fn earlier_background_jobs_stay_in_the_table_after_a_request_becomes_a_job() {
    on_each_host(|_, client| {
        client.run("sleep 100 &");
        start(client, json!({ "command": "sleep 100", "wait": 0.05 }));
        assert_eq!(
            client.stdout("jobs -r | wc -l; kill %1; wait; jobs -r | wc -l"),
            "1\n0\n"
        );
    });
}

#[test]
fn a_jobs_output_comes_once_within_the_budget_and_is_whole_in_its_log() {
    on_each_host(|_, client| {
        let command = "seq 1000; read; echo err >&2; seq 1001 1002";
        let (job, first) = start(client, json!({ "command": command, "until": "^1000$" }));
        assert!(
            first.contains("\n200\n[tellin: 600 lines omitted]\n801\n"),
            "{first}"
        );
        assert_eq!(text(&visit(client, &job, json!({ "wait": 0 }))), "");
        let last = type_in(client, &job, "\n");
        assert_eq!(
            json!([text(&last), last["stderr"], last["truncated"]]),
            json!(["1001\n1002\n", "err\n", false])
        );
        assert_eq!(
            client.stdout(&format!(
                "seq 1002 | cmp - {} && echo same",
                last["stdout_log"]
            )),
            "same\n"
        );
    });
}

#[test]
fn until_sees_what_was_written_between_visits() {
    on_each_host(|_, client| {
        let command = r"printf '\e[1mready\e[0m on 80\n' >&2; : > written; sleep 100";
        let (job, _) = start(client, json!({ "command": command, "wait": 0 }));
        client.run("until [ -e written ]; do sleep 0.01; done");
        let reply = visit(client, &job, json!({ "until": r"ready on \d+" }));
        assert!(reply["status"].is_null(), "{reply}");
    });
}

#[test]
fn a_job_takes_input_until_that_is_closed() {
    on_each_host(|_, client| {
        let (job, _) = start(
            client,
            json!({ "command": "wc -c", "stdin": "first\n", "wait": 0 }),
        );
        let reply = type_in(client, &job, &"x".repeat(300_000));
        assert_eq!(reply["waiting_for_input"], true);
        assert_eq!(
            text(&visit(client, &job, json!({ "close_stdin": true }))),
            "300006\n"
        );

        let (job, _) = start(
            client,
            json!({ "command": "cat; sleep 100", "close_stdin": true, "wait": 0 }),
        );
        let reply = type_in(client, &job, "late");
        assert!(
            reply["status"] == 2
                && reply["stderr"]
                    .as_str()
                    .unwrap()
                    .contains("input is closed")
        );
    });
}

#[test]
fn signals_and_timeouts_reach_one_job_and_no_other() {
    on_each_host(|_, client| {
        let mut sleeper = |name: &str, timeout: u32| {
            let command = format!("(sleep 100 & echo $! > {name}); echo up; sleep 100; echo no");
            start(
                client,
                json!({ "command": command, "until": "up", "timeout": timeout }),
            )
            .0
        };
        let [timed, term, kill, _] = [("timed", 3), ("term", 0), ("kill", 0), ("spared", 0)]
            .map(|(name, timeout)| sleeper(name, timeout));
        let replies = [
            visit(client, &term, json!({ "signal": "TERM" })),
            visit(client, &kill, json!({ "signal": 9 })),
            visit(client, &timed, json!({})),
        ];
        let ends =
            replies.map(|reply| json!([reply["status"], reply["timed_out"], reply["stdout"]]));
        assert_eq!(
            json!(ends),
            json!([[143, false, ""], [137, false, ""], [124, true, ""]])
        );
        let alive = "for name in timed term kill spared; do kill -0 $(< $name) && echo $name; done";
        assert_eq!(client.stdout(alive), "spared\n");
    });
}

#[test]
fn a_job_that_handles_a_signal_goes_on() {
    on_each_host(|_, client| {
        let server = "bash -c 'trap \"echo reloaded\" HUP; echo up; while :; do sleep 0.05; done'";
        let (job, _) = start(client, json!({ "command": server, "until": "up" }));
        let reply = visit(
            client,
            &job,
            json!({ "signal": "SIGHUP", "until": "reloaded" }),
        );
        assert!(reply["status"].is_null(), "{reply}");
        assert!(visit(client, &job, json!({ "wait": 0.5 }))["status"].is_null());
        assert!(visit(client, &job, json!({ "signal": "KILL" }))["status"].is_number());
    });
}

#[test]
fn what_cannot_be_done_is_refused_with_the_cause() {
    on_each_host(|_, client| {
        let (job, _) = start(client, json!({ "command": "sleep 100", "wait": 0 }));
        let (done, _) = start(client, json!({ "command": "true", "wait": 0 }));
        assert_eq!(visit(client, &done, json!({}))["status"], 0);
        let listed = format!("Live jobs: {}\n", job.as_str().unwrap());
        for (message, cause) in [
            (json!({ "job": done }), &listed[..]),
            (json!({ "job": 7 }), &listed),
            (json!({ "job": job, "signal": "NOPE" }), "not a signal"),
            (json!({ "job": job, "until": "(" }), "regular expression"),
            (
                json!({ "job": job, "command": "ls" }),
                "unknown field \"command\"",
            ),
            (
                json!({ "command": "echo ran", "wait": -1 }),
                "cannot be negative",
            ),
            (
                json!({ "command": "echo ran", "until": "(" }),
                "regular expression",
            ),
            (
                json!({ "command": "echo ran", "cwd": "nowhere" }),
                "nowhere: No such file",
            ),
        ] {
            let reply = client.ask(message);
            assert!(
                reply["status"].as_u64() > Some(0) && text(&reply).is_empty(),
                "{reply}"
            );
            assert!(reply["stderr"].as_str().unwrap().contains(cause), "{reply}");
        }
    });
}

#[test]
fn the_number_of_jobs_is_limited_and_quick_commands_still_run() {
    on_each_host(|_, client| {
        let sleeper = json!({ "command": "sleep 100", "wait": 0 });
        let jobs = Vec::from_iter((0..64).map(|_| start(client, sleeper.clone()).0));
        for request in [
            sleeper.clone(),
            json!({ "command": "sleep 100", "wait": 0.01 }),
        ] {
            let reply = client.ask(request);
            assert!(
                reply["job"].is_null()
                    && reply["stderr"]
                        .as_str()
                        .unwrap()
                        .contains("at most 64 jobs"),
                "{reply}"
            );
        }
        assert_eq!(
            text(&client.ask(json!({ "command": "echo quick", "wait": LONG }))),
            "quick\n"
        );
        visit(client, &jobs[0], json!({ "signal": "KILL" }));
        start(client, sleeper);
    });
}

#[test]
fn cwd_holds_for_its_request_alone() {
    on_each_host(|_, client| {
        let home = client.run("mkdir -p a/b; OLDPWD=/tmp")["cwd"].clone();
        let reply = client.ask(json!({ "command": "echo ${PWD##*/}; cd b; x=kept", "cwd": "a" }));
        assert_eq!(json!([text(&reply), reply["cwd"]]), json!(["a\n", home]));
        assert_eq!(client.stdout("echo $x $OLDPWD *"), "kept /tmp a\n");
        let (job, _) = start(client, json!({ "command": "ls", "cwd": "a", "wait": 0 }));
        assert_eq!(text(&visit(client, &job, json!({}))), "b\n");
    });
}

#[test]
fn a_visit_with_an_id_waits_for_nothing_else_and_a_client_that_leaves_loses_no_output() {
    on_each_host(|server, client| {
        let (job, _) = start(
            client,
            json!({ "command": "read; echo kept; : > written; sleep 100", "wait": 0 }),
        );
        assert_eq!(visit(client, &job, json!({}))["waiting_for_input"], true);
        client.send(json!({ "job": job, "wait": LONG, "until": "never", "id": "long" }));
        assert_eq!(client.stdout("echo quick"), "quick\n");
        assert_eq!(
            client.ask(json!({ "cancel": true, "id": "long" }))["job"],
            job
        );

        let mut other = server.connect();
        other.send(json!({ "job": job, "wait": LONG, "stdin": "\n" }));
        client.run("until [ -e written ]; do sleep 0.01; done");
        drop(other);
        client.run("sleep 0.3");
        assert_eq!(
            text(&visit(client, &job, json!({ "until": "kept" }))),
            "kept\n"
        );
    });
}

#[test]
fn a_prompt_is_reported_and_answered() {
    on_each_host(|_, client| {
        let command = r#"echo 'Not a prompt? '; sleep 0.2; read -p 'Name? ' name; read -sp 'Key? ' key < /dev/tty; read -n1 y; echo " $name $key $y""#;
        let reply = client.ask(json!({ "command": command, "tty": true, "wait": LONG }));
        assert_eq!(
            json!([text(&reply), reply["waiting_for_input"]]),
            json!(["Not a prompt?\nName? ", true])
        );
        let job = &reply["job"];
        assert_eq!(text(&type_in(client, job, "Adé\x7fa\r")), "Ada\nKey? ");
        assert_eq!(text(&type_in(client, job, "secret\n")), "");
        let last = type_in(client, job, "y");
        assert_eq!(
            json!([text(&last), last["status"]]),
            json!(["y Ada secret y\n", 0])
        );
    });
}

#[test]
fn a_terminal_is_one_and_shows_text() {
    on_each_host(|_, client| {
        client.run("sleep 100 & earlier=$!; TERM=dumb");
        let command = r"[ -t 0 -a -t 1 -a -t 2 ] && printf '\e[31m%s\e[0m\n10%%\r100%%\n' $TERM >&2; x=kept; sleep 100 & later=$!";
        let reply = client.ask(json!({ "command": command, "tty": true }));
        assert!(
            text(&reply).starts_with("xterm-256color\n100%\n") && reply["status"] == 0,
            "{reply}"
        );
        assert_eq!(client.stdout("echo $x $TERM; kill -0 $earlier && kill -0 $later && echo alive; : < /dev/tty || echo none"), "kept dumb\nalive\nnone\n");
    });
}

#[test]
fn control_keys_end_input_and_interrupt() {
    on_each_host(|_, client| {
        let (job, _) = on_terminal(client, "wc -l; wc -c; cat; echo no");
        assert_eq!(text(&type_in(client, &job, "a\nb\n\x04")), "a\nb\n2\n");
        assert_eq!(
            text(&visit(
                client,
                &job,
                json!({ "stdin": "abc", "close_stdin": true })
            )),
            "abc3\n"
        );
        let last = type_in(client, &job, "\x03");
        assert!(
            last["status"] == 130 && !text(&last).contains("no"),
            "{last}"
        );
    });
}

#[test]
fn a_nested_shell_is_driven_line_by_line() {
    on_each_host(|_, client| {
        let (job, first) = on_terminal(client, "PS1='in> ' bash --norc -i; echo left $?");
        assert_eq!(first, "in> ");
        assert_eq!(
            text(&type_in(client, &job, "echo $((6 * 7))\n")),
            "echo $((6 * 7))\n42\nin> "
        );
        let busy = visit(
            client,
            &job,
            json!({ "stdin": "(echo u''p; exec sleep 100)\n", "until": "up" }),
        );
        assert_eq!(busy["waiting_for_input"], false);
        assert!(text(&type_in(client, &job, "\x03")).ends_with("in> "));
        assert!(text(&type_in(client, &job, "exit 5\n")).ends_with("left 5\n"));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn every_way_of_waiting_for_a_terminal_is_seen_and_no_other_wait_is() {
    natively(|_, client| {
        let python = |code: &str| {
            format!("/usr/bin/python3 -c 'import os, select; r, w = os.pipe(); {code}'")
        };
        for (fd, is_seen) in [("0", true), ("r", false)] {
            for code in [
                "os.read(FD, 1)",
                "select.select([FD], [], [])",
                "p = select.poll(); p.register(FD, select.POLLIN); p.poll()",
                "p = select.epoll(); p.register(FD, select.EPOLLIN); p.poll()",
            ] {
                let wait = if is_seen { LONG.into() } else { 0.5 };
                let reply = client.ask(json!({ "command": python(&code.replace("FD", fd)), "tty": true, "wait": wait }));
                assert_eq!(reply["waiting_for_input"], is_seen, "{code} {fd}: {reply}");
            }
        }
        // As with sudo, /proc tells nothing about it.
        let secretive =
            python("import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.read(0, 1)");
        on_terminal(client, &secretive);
    });
}

#[test]
fn children_that_end_meanwhile_keep_no_job_from_starting() {
    natively(|_, client| {
        start(
            client,
            json!({ "command": "while :; do (: &); done", "wait": 0 }),
        );
        for _ in 0..100 {
            let (job, _) = start(client, json!({ "command": "exit 3", "wait": 0 }));
            assert_eq!(visit(client, &job, json!({}))["status"], 3);
        }
    });
}

#[test]
fn jobs_end_with_the_session() {
    natively(|server, client| {
        let mut pids = String::new();
        for tty in [false, true] {
            let command = "(trap '' TERM HUP; exec sleep 100) & echo $$ $! up; sleep 100";
            let (_, output) = start(
                client,
                json!({ "command": command, "until": "up", "tty": tty }),
            );
            pids += output.lines().last().unwrap().trim_end_matches("up");
        }
        client.run("exit");
        assert!(
            eventually(|| !server.socket.exists() && !pids.split_whitespace().any(is_running)),
            "{pids}"
        );
        assert_eq!(pids.split_whitespace().count(), 4);
    });
}
