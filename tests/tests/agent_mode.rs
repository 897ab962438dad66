//! `--agent`, `--json` and `-t` on a script that runs once.

use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use tellin_tests::{Host, Process, Server, Workspace, eventually, is_running};

fn numbers(range: std::ops::RangeInclusive<u32>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

/// The last word of `text`, without a closing bracket.
fn named_path(text: &str) -> &str {
    text.trim_end()
        .trim_end_matches(']')
        .rsplit(' ')
        .next()
        .unwrap()
}

#[test]
fn agent_mode_sets_the_environment_and_nested_shells_inherit_it() {
    let names = "$PAGER $GIT_PAGER $MANPAGER $GIT_TERMINAL_PROMPT $GIT_EDITOR $DEBIAN_FRONTEND $PIP_NO_INPUT $NO_COLOR";
    let script = format!("tellin -c 'echo {names} $CLICOLOR $TELLIN_AGENT'");
    Host::each(|host, workspace| {
        let expected = "cat cat cat 0 true noninteractive 1 1 0 1\n";
        assert_eq!(
            workspace.run(host, &["--agent", "-c", &script]).stdout,
            expected
        );
        for variable in ["TELLIN_AGENT", "GRFSH_AGENT"] {
            let mut command = workspace.tellin(host);
            assert_eq!(
                Process::run(
                    command
                        .env(variable, "1")
                        .env("PAGER", "less")
                        .args(["-c", &script])
                )
                .stdout,
                expected
            );
        }
    });
}

#[test]
fn a_terminal_is_out_of_reach() {
    let workspace = Workspace::default();
    let at_terminal = |flag| {
        let script = "[ -t 0 ] && echo stdin; { : < /dev/tty; } 2> /dev/null && echo tty; echo end";
        let mut python = workspace.command("python3");
        python.args([
            "-c",
            "import pty, sys; pty.spawn(sys.argv[1:])",
            "tellin",
            flag,
            "-c",
            script,
        ]);
        Process::run(&mut python).stdout
    };
    assert_eq!(at_terminal("--norc"), "stdin\r\ntty\r\nend\r\n");
    assert_eq!(at_terminal("--agent"), "end\r\n");
}

#[test]
fn standard_error_is_merged_in_order_and_piped_input_arrives() {
    Host::each(|host, workspace| {
        let script = "echo 1; echo 2 >&2; cat; seq 4 4 >&2; echo 5";
        let output = Process::run_with_input(
            workspace.tellin(host).args(["--agent", "-c", script]),
            "3\n",
        );
        assert_eq!(
            (output.stdout, output.stderr),
            (numbers(1..=5), String::new())
        );
    });
}

#[test]
fn the_reply_has_nine_fields_in_order() {
    Host::each(|host, workspace| {
        let output = workspace.run(
            host,
            &[
                "--json",
                "-c",
                "cd /; export MODE=test; echo out; echo err >&2; exit 3",
            ],
        );
        let duration = &output.json()["duration_ms"];
        // That host has a copy-on-write mount unasked.
        let changes = if host == Host::Confine {
            r#","changes":[]"#
        } else {
            ""
        };
        let expected = format!(
            r#"{{"status":3,"stdout":"out\n","stderr":"err\n","duration_ms":{duration},"cwd":"/","env":{{"MODE":"test"}},"truncated":false,"stdout_log":null,"stderr_log":null{changes}}}"#
        );
        assert_eq!((output.stdout, output.status), (expected + "\n", Some(3)));
    });
}

#[test]
fn the_reply_comes_however_the_script_ends() {
    Host::each(|host, workspace| {
        for (ending, status) in [
            ("exec sh -c 'exit 4'", 4),
            ("exec no-such-command", 127),
            ("if then", 2),
            ("set -e; false; true", 1),
            ("trap 'exit 5' EXIT", 5),
            ("exec >&- 2>&- 3>&- 4>&-", 0),
            ("sleep 0", 0),
            ("kill $$; sleep 100; :", 143),
        ] {
            let output = workspace.run(
                host,
                &[
                    "--json",
                    "-c",
                    &format!("cd /; unset HOME; echo hi\n{ending}"),
                ],
            );
            let reply = output.json();
            let found = json!([
                output.status,
                reply["status"],
                reply["stdout"],
                reply["cwd"],
                reply["env"]
            ]);
            assert_eq!(
                found,
                json!([status, status, "hi\n", "/", { "HOME": null }]),
                "{ending}"
            );
        }
        let reply = workspace
            .run(host, &["--json", "-c", "echo hi; kill -9 $$"])
            .json();
        assert_eq!(
            json!([reply["status"], reply["stdout"]]),
            json!([137, "hi\n"])
        );
    });
}

#[test]
fn long_output_keeps_its_halves_and_a_private_log() {
    Host::each(|host, workspace| {
        let shown = workspace.run(host, &["--agent", "-c", "seq 3521"]).stdout;
        let (log, head, tail) = (named_path(&shown), numbers(1..=200), numbers(3322..=3521));
        assert_eq!(
            shown,
            format!(
                "{head}[tellin: 3121 lines omitted]\n{tail}[tellin: full output saved to {log}]\n"
            )
        );
        assert_eq!(fs::read_to_string(log).unwrap(), numbers(1..=3521));
        assert_eq!(
            fs::metadata(log).unwrap().permissions().mode() & 0o777,
            0o600
        );
    });
}

#[test]
fn the_budget_follows_its_variables_and_the_name_of_the_program() {
    Host::each(|host, workspace| {
        let run = |name, variable, value| {
            Process::run(
                workspace
                    .tellin(host)
                    .arg0(name)
                    .env(variable, value)
                    .args(["--agent", "-c", "seq 500"]),
            )
        };
        assert_eq!(
            run("tellin", "TELLIN_OUTPUT_LINES", "0").stdout,
            numbers(1..=500)
        );
        assert!(
            run("grfsh", "GRFSH_OUTPUT_LINES", "2")
                .stdout
                .starts_with("1\n[grfsh: 498 lines omitted]\n500\n[grfsh: f")
        );
        assert!(
            run("tellin", "TELLIN_OUTPUT_BYTES", "8")
                .stdout
                .starts_with("1\n2\n[tellin: 497 lines omitted]\n500\n")
        );
        assert!(
            run("tellin", "TELLIN_OUTPUT_LINES", "many")
                .stderr
                .contains("TELLIN_OUTPUT_LINES must be a whole number")
        );
    });
}

#[test]
fn odd_bytes_and_long_lines_give_valid_json_and_an_exact_log() {
    Host::each(|host, workspace| {
        let reply = workspace
            .run(
                host,
                &[
                    "--json",
                    "-c",
                    r"printf 'a\0\xff\n'; printf '€%.0s' {1..2005}; seq 3 >&2",
                ],
            )
            .json();
        let shown = format!("a\0\u{fffd}\n{} [5 more characters]\n", "€".repeat(2000));
        assert!(
            reply["stdout"].as_str().unwrap().starts_with(&shown),
            "{reply}"
        );
        assert_eq!(
            json!([reply["truncated"], reply["stderr"], reply["stderr_log"]]),
            json!([true, "1\n2\n3\n", null])
        );
        let log = fs::read(reply["stdout_log"].as_str().unwrap()).unwrap();
        assert_eq!(log, [b"a\0\xff\n", "€".repeat(2005).as_bytes()].concat());
    });
}

#[test]
fn the_first_half_is_printed_live() {
    Host::each(|host, workspace| {
        let process =
            Process::start(
                workspace
                    .tellin(host)
                    .args(["--agent", "-c", "echo first; sleep 100"]),
            );
        assert!(eventually(|| process.stdout() == "first\n"));
    });
}

#[test]
fn only_what_reaches_the_caller_is_trimmed() {
    let script = "seq 1000 | wc -l; seq 1000 > f; wc -l < f; x=$(seq 1000); echo ${#x}
        tellin -c 'seq 1000' | wc -l; tellin --agent -c 'seq 1000' > f; wc -l < f; x=$(tellin -c 'seq 1000'); echo ${#x}
        { echo piped & wait; } | cat; tellin -c 'echo nested & wait' | cat";
    Host::each(|host, workspace| {
        let reply = workspace.run(host, &["--json", "-c", script]).json();
        assert_eq!(
            reply["stdout"],
            "1000\n1000\n3892\n".repeat(2) + "piped\nnested\n"
        );
    });
}

#[test]
fn a_job_that_outlasts_its_request_writes_to_a_log() {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        let mut client = server.connect();
        let job = "{ echo out; echo err >&2; : > started; until [ -e go ]; do sleep 0.01; done; echo late; }";
        let script = format!("{job} & echo $!; until [ -e started ]; do sleep 0.01; done");
        let reply = client.ask(json!({ "command": script }));
        let (pid, notice) = (
            reply["stdout"].as_str().unwrap().trim(),
            reply["stderr"].as_str().unwrap(),
        );
        let log = named_path(notice);
        assert_eq!(
            notice,
            format!("tellin: background job {pid} writes its output to {log}\n")
        );
        assert_eq!(
            client.stdout(&format!(": > go; wait; cat {log}")),
            "out\nerr\nlate\n"
        );
    });
}

#[test]
fn a_job_that_ends_within_its_request_has_its_output_in_the_reply() {
    let script = "echo A & echo B & wait; echo C; (echo D & wait); bash -c 'echo E & wait'
        echo quiet > f 2>&1 & { echo F >&2; } > f & wait
        echo H & wait > f; echo G; cat f";
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        let in_session = server.connect().ask(json!({ "command": script }));
        for reply in [
            in_session,
            workspace.run(host, &["--json", "-c", script]).json(),
        ] {
            assert_eq!(reply["stdout"], "A\nB\nC\nD\nE\nF\nG\nH\n");
            assert_eq!(reply["stderr"], "");
        }
        let left = server
            .connect()
            .stdout("cd ${TMPDIR-/tmp}/tellin-output-* && echo *-job.log");
        assert_eq!(left, "*-job.log\n");
    });
}

#[test]
fn a_shell_that_is_replaced_or_stopped_still_names_the_logs_of_its_jobs() {
    Host::each(|host, workspace| {
        for script in [
            "(sleep 9 & cat /dev/null)",
            "(sleep 9 & exec cat /dev/null)",
            "(sleep 9 & kill $BASHPID; sleep 9)",
        ] {
            let reply = workspace.run(host, &["--json", "-c", script]).json();
            let notices = reply["stderr"]
                .as_str()
                .unwrap()
                .matches("writes its output to");
            assert_eq!(notices.count(), 1, "{script}: {reply}");
        }
    });
}

#[test]
fn read_file_promises_only_the_lines_that_fit_the_budget() {
    Host::each(|host, workspace| {
        let shown = |script: &str| workspace.run(host, &["--agent", "-c", script]).stdout;
        let lines = |last| String::from_iter((1..=last).map(|number| format!("{number}\n")));
        assert_eq!(
            shown("seq 399 > f; read-file f"),
            format!("f:1-399\n{}", lines(399))
        );
        let hint = "… next page — tellin read-file f --lines 399:1000\n";
        assert_eq!(
            shown("seq 1000 > f; read-file f"),
            format!("f:1-398\n{}{hint}", lines(398))
        );
        assert_eq!(
            shown("seq 1000 > f; read-file f | sed -n '1p; $p'"),
            "f:1-1000\n1000\n"
        );
    });
}

#[test]
fn the_pages_of_read_file_fit_a_budget_of_bytes_and_add_up_to_the_file() {
    Host::each(|host, workspace| {
        let page = |script: &str| {
            let script = format!("seq -f 'this is line %g' 200 > 'a b'; {script}");
            let mut command = workspace.tellin(host);
            Process::run(
                command
                    .env("TELLIN_OUTPUT_BYTES", "2000")
                    .args(["--agent", "-c", &script]),
            )
            .stdout
        };
        let (mut next, mut seen) = (Some("read-file -n 'a b'".to_owned()), 0);
        while let Some(script) = next.take() {
            let text = page(&script);
            let mut lines = text.lines();
            let heading = lines.next().unwrap();
            let first = seen + 1;
            for line in lines {
                if let Some(hint) = line.strip_prefix("… next page — ") {
                    next = Some(hint.into());
                    continue;
                }
                seen += 1;
                assert_eq!(line, format!("{seen:6}\tthis is line {seen}"));
            }
            assert_eq!(heading, format!("a b:{first}-{seen}"));
        }
        assert_eq!(seen, 200);
    });
}

#[test]
fn what_python_has_printed_survives_term() {
    let script = "python3 -c 'import os; print(\"so far\"); os.kill(os.getpid(), 15)'";
    let reply = Workspace::default()
        .run(Host::Native, &["--json", "-c", script])
        .json();
    assert_eq!(reply["stdout"], "so far\n");
}

#[test]
fn a_fold_can_be_opened_after_the_run() {
    Host::each(|host, workspace| {
        let shown = workspace
            .run(host, &["--agent", "-c", "bash-smart -- seq 1000"])
            .stdout;
        let way_back = shown
            .lines()
            .find_map(|line| Some(&line[line.find("tellin ")?..]))
            .unwrap();
        assert_eq!(
            workspace
                .run(Host::Native, &["-c", &format!("{way_back} | grep -x 500")])
                .stdout,
            "500\n"
        );
    });
}

#[test]
fn the_log_of_a_job_stays_within_the_limit() {
    let script = "{ echo start; head -c 280000000 /dev/zero; echo end; } & wait";
    let workspace = Workspace::default();
    let notice = workspace
        .run(Host::Native, &["--agent", "-c", script])
        .stdout;
    let log = named_path(&notice);
    assert!(eventually(|| fs::metadata(log).unwrap().len() <= 256 << 20));
    let ends = || {
        Process::run(
            workspace
                .command("sh")
                .args(["-c", "head -c 6 $0; tail -c 4 $0", log]),
        )
        .stdout
    };
    assert!(eventually(|| ends() == "start\nend\n"));
}

#[test]
fn the_reply_does_not_wait_for_whoever_holds_the_output() {
    Host::each(|host, workspace| {
        let script = "bash -c 'sleep 100 & echo $! > pid'; echo done";
        assert_eq!(
            workspace.run(host, &["--json", "-c", script]).json()["stdout"],
            "done\n"
        );
        if host == Host::Native {
            assert_eq!(
                workspace.run(host, &["-c", "kill $(< pid)"]).status,
                Some(0)
            );
        }
    });
}

#[test]
fn a_daemon_can_go_on_writing_after_the_reply() {
    let workspace = Workspace::default();
    let script = "mkfifo go; bash -c '{ read < go; echo late && touch alive; } &'";
    assert_eq!(
        workspace
            .run(Host::Native, &["--json", "-c", script])
            .status,
        Some(0)
    );
    workspace.run(Host::Native, &["-c", "echo > go"]);
    assert!(eventually(|| workspace
        .run(Host::Native, &["-c", "ls alive; cat $TMPDIR/*/*-late.log"])
        .stdout
        == "alive\nlate\n"));
}

#[test]
fn a_time_limit_keeps_the_output_so_far() {
    Host::each(|host, workspace| {
        for hang in [
            "sleep 100",
            "while :; do :; done",
            "trap '' TERM; sleep 100",
        ] {
            let output = workspace.run(host, &["-t", "2", "-c", &format!("echo before; {hang}")]);
            assert_eq!(
                (output.status, &*output.stdout),
                (Some(124), "before\n"),
                "{hang}"
            );
        }
    });
}

#[test]
fn a_time_limit_leaves_no_descendant() {
    let workspace = Workspace::default();
    let script = r#"sleep 100 & echo $! > pids; (sleep 100 & echo $! >> pids)
        bash -c 'set -m; trap "" TERM; sleep 100 & echo $! >> pids'; sleep 100"#;
    assert_eq!(
        workspace
            .run(Host::Native, &["--json", "-t", "3", "-c", script])
            .json()["status"],
        124
    );
    assert_eq!(
        workspace
            .read("pids")
            .lines()
            .map(is_running)
            .collect::<Vec<_>>(),
        [false; 3]
    );
}

#[test]
fn a_closed_output_pipe_ends_the_run() {
    Host::each(|host, workspace| {
        let script = format!(
            "tellin {} -t 100 -c yes | head -n 1; echo ${{PIPESTATUS[0]}}",
            host.flags().join(" ")
        );
        assert_eq!(
            workspace.run(Host::Native, &["-c", &script]).stdout,
            "y\n141\n"
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    Host::each(|host, workspace| {
        for mode in ["--norc", "--agent", "--json"] {
            let script = format!(
                "tellin {} {mode} -c 'echo hi' > /dev/full",
                host.flags().join(" ")
            );
            let output = workspace.run(Host::Native, &["-c", &script]);
            assert!(
                output.status == Some(1) && output.stderr.contains("No space left on device"),
                "{output:?}"
            );
        }
    });
}

#[test]
fn a_log_that_cannot_be_written_costs_only_the_log() {
    let script = "ulimit -f 1; tellin --json -c 'seq 100000'";
    let reply = Workspace::default()
        .run(Host::Native, &["-c", script])
        .json();
    assert!(
        reply["stdout"]
            .as_str()
            .unwrap()
            .ends_with("100000\n[tellin: the full output could not be saved: File too large]\n")
    );
    assert_eq!(
        json!([reply["status"], reply["truncated"], reply["stdout_log"]]),
        json!([0, true, null])
    );
}

#[test]
fn nothing_needs_a_home_or_the_temporary_folder() {
    Host::each(|host, workspace| {
        let mut command = workspace.tellin(host);
        command.env_remove("HOME").env("TMPDIR", "/no/such/folder");
        let reply = Process::run(command.args(["--json", "-c", "cat <<< \"$(seq 5000)\""])).json();
        let log = reply["stdout_log"].as_str().unwrap();
        assert_eq!(fs::read_to_string(log).unwrap(), numbers(1..=5000));
        fs::remove_file(log).unwrap();
    });
}

#[test]
fn old_logs_are_removed() {
    let script = "mkdir -m 700 $TMPDIR/tellin-output-$UID; cd $TMPDIR/tellin-output-$UID
        touch -t 202001010000 old.log; touch new.log; tellin --agent -c 'seq 500' > /dev/null; echo [no]*.log";
    assert_eq!(
        Workspace::default()
            .run(Host::Native, &["-c", script])
            .stdout,
        "new.log\n"
    );
}

#[test]
fn help_fits_a_screen_and_starts_with_examples() {
    let help = Workspace::default().run(Host::Native, &["--help"]).stdout;
    assert!(
        help.starts_with("tellin -c ") && help.lines().count() <= 24,
        "{help}"
    );
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");
}

#[test]
fn what_is_exported_cannot_swell_the_reply() {
    Host::each(|host, workspace| {
        let script = "printf -v A '%100000s'; export A B=small; for n in {1..99}; do export V$n=\"${A::5000}\"; done";
        let reply = workspace.run(host, &["--json", "-c", script]);
        assert!(reply.stdout.len() < 70_000, "{}", reply.stdout.len());
        let env = &reply.json()["env"];
        assert_eq!(env["A"], " ".repeat(8192) + "[91808 more characters]");
        assert_eq!(
            (&env["B"], &env["[omitted]"]),
            (&json!("small"), &json!("88 more variables"))
        );
    });
}

#[test]
fn the_logs_of_jobs_leave_room_on_a_virtual_disk() {
    let script =
        "for n in 1 2 3; do { echo first; head -c 9000000 /dev/zero; echo; echo last; } & done 2> /dev/null; wait > /dev/null
        head -c 3000000 /dev/zero > f && cat /tmp/tellin-output-*/*-job.log | tr -d '\\0' | sort | uniq -c | tr -s ' '";
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let server = Server::start_with(&workspace, host, &["--max-file-bytes", "4000000"]);
        let found = server.connect().stdout(script);
        assert!(
            found.contains(" 3 [tellin: output omitted here")
                && found.contains(" 3 first\n 3 last\n"),
            "{found}"
        );
    }
}

#[test]
fn a_job_that_is_writing_while_its_log_is_cut_loses_none_of_its_end() {
    // The job numbers lines without a pause until the room that its log takes has shrunk.
    let script = r#"
        { echo first; head -c 255M /dev/zero; echo
          perl -e '$| = 1; do { $most = $now; print ++$n, "\n"; $now = (stat STDOUT)[12] } until $now < $most - 100000;
                   print ++$n, "\n" for 1..100; print "last\n"'
        } & wait
        log=$(echo "$TMPDIR"/tellin-output-*/*-job.log)
        until (( $(stat -c %s "$log") <= 256 << 20 )); do sleep 0.05; done
        head -1 "$log"; grep -ac 'output omitted here' "$log"; tail -1 "$log"
        tail -c 500000 "$log" | sed '1d; $d' | awk 'NR > 1 && $1 != before + 1 { gaps++ } { before = $1 } END { print gaps + 0 }'"#;
    let output = Workspace::default().run(Host::Native, &["--agent", "-c", script]);
    assert!(
        output.stdout.starts_with("first\n1\nlast\n0\n"),
        "{}",
        output.stdout
    );
}

#[test]
fn a_request_without_input_does_not_empty_a_file() {
    Host::each(|host, workspace| {
        let server = Server::start(workspace, host);
        let mut client = server.connect();
        client.ask(json!({ "command": "write-file f", "stdin": "kept\n" }));
        assert_eq!(
            client.stdout("write-file f; (write-file f; :); x=$(write-file f); cat f"),
            "kept\n"
        );
        for script in [
            "write-file f < /dev/null",
            "(:; write-file f < /dev/null; :)",
            ": | write-file f",
        ] {
            assert_eq!(
                client
                    .stdout(&format!("echo full > f; {script}; wc -c < f"))
                    .trim(),
                "0",
                "{script}"
            );
        }
    });
}
