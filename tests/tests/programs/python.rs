//! Python, and the sqlite3 shell.

use crate::is_selected;
use serde_json::json;
use tellin_tests::{Client, Host, Server, Workspace};

fn in_session(flags: &[&str], test: impl FnOnce(&mut Client, &Workspace)) {
    if is_selected() {
        let workspace = Workspace::with_programs();
        let server = Server::start_with(&workspace, Host::Sandbox, flags);
        test(&mut server.connect(), &workspace);
    }
}

#[test]
fn the_library_works_on_the_machine() {
    in_session(&["--mount", "."], |client, workspace| {
        workspace.write("in_the_machine.py", include_str!("in_the_machine.py"));
        let reply = client.run("python -m unittest in_the_machine");
        assert_eq!(reply["status"], 0, "{}", reply["stderr"].as_str().unwrap());
    });
}

#[test]
fn it_is_started_and_piped_like_any_program() {
    in_session(&[], |client, _| {
        for (script, expected) in [
            (
                "python3 -c 'import sys; print(sys.argv, sys.executable)' é",
                "['-c', 'é'] /usr/bin/python3\n",
            ),
            ("python <<< 'raise SystemExit(3)'; echo $?", "3\n"),
            (
                "printf '#!/usr/bin/env python3\\nprint(__file__)' > a; chmod +x a; ./a",
                "/workspace/./a\n",
            ),
            (
                "python -c 'print(open(3).read())' 3< <(printf given)",
                "given\n",
            ),
            (
                "seq inf | python -c 'while True: print(input())' 2> /dev/null | head -n 1",
                "1\n",
            ),
            (
                "python -c 'import os; os.execvp(\"echo\", [\"echo\", \"replaced\"])'",
                "replaced\n",
            ),
            (
                "sqlite3 -csv :memory: 'select 1, 2' '.once |rev' 'select 345'",
                "1,2\n543\n",
            ),
        ] {
            assert_eq!(
                client.stdout(script).replace('\r', ""),
                expected,
                "{script}"
            );
        }
    });
}

#[test]
fn the_prompt_asks_for_input_and_takes_ctrl_c() {
    in_session(&[], |client, _| {
        let first = client.ask(json!({ "command": "python -q", "tty": true, "wait": 1000 }));
        assert!(
            first["stdout"].as_str().unwrap().starts_with(">>>"),
            "{first}"
        );
        let mut type_in = |keys: &str, until: &str| {
            let reply = client
                .ask(json!({ "job": first["job"], "stdin": keys, "until": until, "wait": 1000 }));
            assert!(reply["stdout"].as_str().unwrap().contains(until), "{reply}");
        };
        type_in("print(6 * 7); sum(0 for _ in iter(int, 1))\n", "42");
        type_in("\x03", "KeyboardInterrupt");
        type_in("_ = input(str(7 * 8))\n", "56");
        type_in("\x03", "KeyboardInterrupt");
    });
}

#[test]
fn a_runaway_costs_one_request() {
    in_session(&["--max-memory", "128M"], |client, _| {
        for (code, seconds, status, message) in [
            ("while True: pass", 1, 124, ""),
            ("def again(): again()\nagain()", 60, 1, "RecursionError"),
            (
                "class A:\n def __repr__(self): return repr(self)\nrepr(A())",
                60,
                1,
                "RecursionError",
            ),
            (
                "all = []\nwhile True: all.append(bytes(10**6))",
                60,
                1,
                "--max-memory",
            ),
        ] {
            let command = format!("((++count)); python -c '{code}'");
            let reply = client.ask(json!({ "command": command, "timeout": seconds }));
            let stderr = reply["stderr"].as_str().unwrap();
            assert!(
                reply["status"] == status && stderr.contains(message),
                "{code}: {reply}"
            );
        }
        assert_eq!(client.stdout("python -c \"print($count)\""), "4\n");
    });
}

#[test]
fn compiled_modules_are_kept_for_the_session_and_out_of_the_draft() {
    in_session(&["--mount", "."], |client, workspace| {
        // Only the compiler warns of this.
        workspace.write("noisy.py", "1 is 1");
        let import = "python -c 'import noisy' 2>&1 | grep -c SyntaxWarning";
        assert_eq!(client.stdout(import), "1\n");
        let again = client.run(&format!(
            "{import}; python -m compileall -qf . 2> /dev/null; ls"
        ));
        assert_eq!(
            (&again["stdout"], &again["changes"]),
            (&json!("0\nnoisy.py\n"), &json!([]))
        );
        assert_eq!(client.stdout(&format!("echo >> noisy.py; {import}")), "1\n");
    });
}

#[test]
fn a_virtual_environment_of_another_python_lends_its_packages() {
    in_session(&["--mount", "."], |client, workspace| {
        workspace.bash(
            "mkdir -p .venv/bin .venv/lib/python3.11/site-packages; cd .venv
            echo 'home = /opt/elsewhere/bin' > pyvenv.cfg; ln -s /opt/elsewhere/bin/python3.11 bin/python
            echo 'print(\"loaded\")' > lib/python3.11/site-packages/package.py
            printf '#!%s\\nimport package' $PWD/bin/python > bin/tool; chmod +x bin/tool",
        );
        let script = ".venv/bin/python -m package; .venv/bin/tool; python -m package || echo absent
            export VIRTUAL_ENV=$PWD/.venv; PATH=$VIRTUAL_ENV/bin:$PATH; hash -r; python -m package";
        let reply = client.run(script);
        assert_eq!(
            reply["stdout"], "loaded\nloaded\nabsent\nloaded\n",
            "{reply}"
        );
    });
}

#[test]
fn an_error_has_the_machine_s_words() {
    in_session(&["--mount", "."], |client, workspace| {
        workspace.write(".env", "TOKEN=1");
        let reply = client.run("python -c 'open(\".env\")'");
        let expected = "PermissionError: [Errno 2] Permission denied (the file is hidden; --show reveals it): '.env'\n";
        assert!(
            reply["stderr"].as_str().unwrap().ends_with(expected),
            "{reply}"
        );
    });
}

#[test]
fn a_start_from_the_image_is_like_one_without() {
    in_session(&["--mount", "."], |client, workspace| {
        workspace.write("describe_start.py", include_str!("describe_start.py"));
        for command in [
            "python",
            "LC_ALL=C A=é PYTHONHASHSEED=0 python -uBW error::ImportWarning",
            "PYTHONPATH=/opt PYTHONIOENCODING=latin-1:replace python -sP",
        ] {
            // A variable that the image does not know rules it out.
            let reply = client.run(&format!(
                "{command} describe_start.py > /tmp/with &&
                PYTHON_OTHER=1 {command} describe_start.py > /tmp/without &&
                grep -q ^encodings.utf_8 /tmp/with && diff /tmp/with /tmp/without"
            ));
            assert_eq!(reply["status"], 0, "{command}: {reply}");
        }
    });
}

#[test]
fn each_run_has_its_own_secret_and_settings() {
    in_session(&[], |client, _| {
        for (script, expected) in [
            (
                "for _ in 1 2 3; do python -c 'print(hash(\"path\"), hash(b\"a\"))'; done | sort -u | wc -l",
                "3\n",
            ),
            (
                "for o in -u -u -S; do PYTHONHASHSEED=7 python $o -c 'print(hash(\"path\"))'; done | sort -u | wc -l",
                "1\n",
            ),
            (
                "for o in -E -I -u; do PYTHONHASHSEED=7 python $o -c 'print(hash(\"path\"))'; done | sort -u | wc -l",
                "3\n",
            ),
            (
                "python -S -c 'import sys; print(\"os\" in sys.modules)'",
                "False\n",
            ),
            ("python -uO -c 'print(__debug__)'", "False\n"),
            (
                "python -W ignore -X dev -c 'print(open(3).read())' 3<<< kept",
                "kept\n\n",
            ),
            (
                "LC_ALL=C PYTHONUTF8=0 python -c 'import os; print(ascii(os.environ[\"A\"]))'",
                "'\\udcc3\\udca9'\n",
            ),
        ] {
            assert_eq!(
                client.stdout(&format!("export A=é; {script}")),
                expected,
                "{script}"
            );
        }
    });
}
