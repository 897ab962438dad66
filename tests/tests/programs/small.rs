//! `--program`.

use crate::{command, is_selected, program};
use serde_json::json;
use tellin_tests::{Client, Host, Server, Workspace};

const GROW_ALL: &str =
    "(loop $more (br_if $more (i32.ne (memory.grow (i32.const 16)) (i32.const -1))))";
/// For an hour.
const SLEEP: &str =
    "(i32.store (i32.const 16) (i32.const 1)) (i64.store (i32.const 24) (i64.const 3600000000000))
    (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))";
const SAY: &str =
    "(i64.store (i32.const 200) (i64.const 0x1000000d0)) (i32.store (i32.const 208) (i32.const 10))
    (drop (call $write (i32.const 1) (i32.const 200) (i32.const 1) (i32.const 212)))";

fn in_session(flags: &[&str], test: impl FnOnce(&mut Client, &Workspace)) {
    if !is_selected() {
        return;
    }
    let workspace = Workspace::default();
    let commands = [
        ("spin", "(loop $again (br $again))".into()),
        ("abort", "unreachable".into()),
        (
            "divide",
            "(drop (i32.div_u (i32.const 1) (i32.const 0)))".into(),
        ),
        ("recurse", "(call $start) (call $start)".into()),
        ("stray", "(drop (i32.load (i32.const -4)))".into()),
        (
            "misdirect",
            "(drop (call $write (i32.const 1) (i32.const -8) (i32.const 1) (i32.const 0)))".into(),
        ),
        ("grow", format!("{GROW_ALL} (call $exit (i32.const 3))")),
        (
            "hoard",
            format!("{GROW_ALL} {SAY} (loop $again (br $again))"),
        ),
        ("doze", SLEEP.into()),
    ];
    let mut all = Vec::from(program(&workspace, "copy", include_str!("copy.wat")));
    for (name, body) in commands {
        all.extend(program(&workspace, name, &command(&body)));
    }
    let all = Vec::from_iter(all.iter().map(String::as_str).chain(flags.iter().copied()));
    let server = Server::start_with(&workspace, Host::Sandbox, &all);
    test(&mut server.connect(), &workspace);
}

#[test]
fn a_program_streams_through_pipes_and_files() {
    in_session(&[], |client, _| {
        for (script, expected) in [
            ("type copy", "copy is /usr/bin/copy\n"),
            (
                "yes | copy | copy | head -n 2; echo ${PIPESTATUS[*]}",
                "y\ny\n141 141 141 0\n",
            ),
            (
                "seq 300000 > a; copy a b; copy < b | cmp a - && echo same",
                "same\n",
            ),
            ("copy <(echo given) 3< a", "given\n"),
            ("copy missing; echo $?; copy /tmp; echo $?", "44\n31\n"),
            ("(umask 077; copy a private); stat -c %a private", "600\n"),
            ("cp /usr/bin/copy other; echo copied | ./other", "copied\n"),
            (
                "printf '#!/usr/bin/copy\\nitself\\n' > script; chmod +x script; ./script",
                "#!/usr/bin/copy\nitself\n",
            ),
        ] {
            assert_eq!(client.stdout(script), expected, "{script}");
        }
    });
}

#[test]
fn a_path_starts_at_the_directory_or_at_the_root_as_it_was_given() {
    in_session(&[], |client, _| {
        client.run("mkdir -p place/tmp; cd place; echo near > tmp/a; echo far > /tmp/a");
        let script =
            "copy tmp/a; copy /tmp/a; copy ../place/tmp/a etc; copy /tmp/a tmp/b; cat etc tmp/b";
        assert_eq!(client.stdout(script), "near\nfar\nnear\nfar\n");
    });
}

#[test]
fn a_program_reaches_no_more_than_a_utility() {
    in_session(&["--mount", ".:/real:ro"], |client, workspace| {
        workspace.write(".env", "TOKEN=1");
        let outside = workspace.path("bin/tellin");
        let script = format!(
            "for from in /real/.env /real/../../..{}; do copy $from; echo $?; done; copy /etc/group /real/new; echo $?",
            outside.display()
        );
        assert_eq!(client.stdout(&script), "2\n44\n69\n");
    });
}

#[test]
fn a_busy_program_starves_nobody_and_signals_stop_it() {
    in_session(&[], |client, _| {
        let script = "spin & first=$!; spin & doze & seq 1000 | copy | tail -n 1
            kill -STOP $first; ps -o stat= -p $first; kill -KILL $first; wait $first; echo $?
            kill $(jobs -p); wait; timeout 0.1 spin; echo $?; timeout 0.1 doze; echo $?; kept=yes";
        assert_eq!(client.stdout(script), "1000\nT\n137\n124\n124\n");
        let stopped = client.ask(json!({ "command": "echo made > file; spin", "timeout": 0.5 }));
        assert_eq!(stopped["status"], 124, "{stopped}");
        assert_eq!(
            client.stdout("cat file; echo $kept; pgrep spin"),
            "made\nyes\n"
        );
    });
}

#[test]
fn a_trap_ends_one_process_with_a_message() {
    in_session(&[], |client, _| {
        for (name, status, message) in [
            ("abort", 134, "unreachable"),
            ("divide", 134, "divide by zero"),
            ("recurse", 139, "overflowed its stack"),
            ("stray", 139, "outside its memory"),
            ("misdirect", 139, "outside its memory"),
        ] {
            let reply = client.run(&format!("{name}; echo $?"));
            let stderr = reply["stderr"].as_str().unwrap();
            assert_eq!(reply["stdout"], format!("{status}\n"), "{reply}");
            assert!(
                stderr.starts_with(&format!("{name}: ")) && stderr.contains(message),
                "{reply}"
            );
        }
    });
}

#[test]
fn the_memory_of_all_programs_counts_against_the_limit() {
    in_session(&["--max-memory", "96M"], |client, _| {
        let mut expect = |script: &str, stdout: &str, name: &str| {
            let reply = client.run(script);
            let complaint = format!(
                "{name}: out of memory (the limit on memory, 96 MiB; --max-memory raises it)"
            );
            assert_eq!(reply["stdout"], stdout, "{reply}");
            assert!(
                reply["stderr"].as_str().unwrap().contains(&complaint),
                "{reply}"
            );
        };
        expect("grow; echo $?; grow; echo $?", "3\n3\n", "grow");
        // While one holds all there is, another cannot start. The shell's own needs come first, though.
        let hoarding = "exec 4< <(exec hoard); hoarder=$!; read -u 4";
        expect(
            &format!("{hoarding}; copy < /dev/null; echo $?; kill $hoarder"),
            "126\n",
            "copy",
        );
        let script =
            format!("{hoarding}; head -c 30M /dev/zero | tr '\\0' x > big; wait $hoarder; echo $?");
        expect(&script, "137\n", "hoard");
    });
}

#[test]
fn what_is_no_preview_1_command_is_refused_with_the_cause() {
    if !is_selected() {
        return;
    }
    let workspace = Workspace::default();
    let module = |text: &str| wat::parse_str(format!("(module {text})")).unwrap();
    let start = r#"(memory (export "memory") 1) (func (export "_start"))"#;
    let whole = module(start);
    for (bytes, cause) in [
        (b"#!/bin/sh".to_vec(), "not a WebAssembly module"),
        (Vec::new(), "not a WebAssembly module"),
        (b"\0asm\x0d\0\x01\0".to_vec(), "a component"),
        (whole[..whole.len() - 1].to_vec(), "not a valid module"),
        (module(r#"(func (export "_initialize"))"#), "no `_start`"),
        (
            module(r#"(func (export "_start") (param i32))"#),
            "`_start` is not",
        ),
        (
            module(&format!(r#"(import "env" "fetch" (func)) {start}"#)),
            r#"imports "fetch" from "env""#,
        ),
        (
            module(&format!(
                r#"(import "wasi_snapshot_preview1" "fd_close" (func)) {start}"#
            )),
            "fd_close",
        ),
    ] {
        workspace.write("bad.wasm", bytes);
        let output = workspace.run(
            Host::Sandbox,
            &["--program", "bad=bad.wasm", "-c", "echo ran"],
        );
        assert!(
            (output.status, &*output.stdout) == (Some(2), "")
                && output.stderr.contains("bad.wasm: ")
                && output.stderr.contains(cause),
            "{cause}: {output:?}"
        );
    }
    workspace.write("good.wasm", whole);
    for (host, value, cause) in [
        (Host::Sandbox, "a=missing.wasm", "No such file"),
        (Host::Sandbox, "a=.", "not a regular file"),
        (Host::Sandbox, "good.wasm", "NAME=FILE.wasm"),
        (Host::Sandbox, "cd=good.wasm", "built into the shell"),
        (Host::Sandbox, "a/b=good.wasm", "cannot be the name"),
        (Host::Vfs, "a=good.wasm", "--program needs --sandbox"),
        (Host::Native, "a=good.wasm", "--program needs --sandbox"),
    ] {
        let output = workspace.run(host, &["--program", value, "-c", ":"]);
        assert!(
            output.status == Some(2) && output.stderr.contains(cause),
            "{value}: {output:?}"
        );
    }
}

#[test]
fn programs_beside_the_binary_need_no_flag_and_are_not_read_until_they_run() {
    if !is_selected() {
        return;
    }
    let workspace = Workspace::default();
    let stderr = |host, script| workspace.run(host, &["-c", script]).stderr;
    assert!(stderr(Host::Sandbox, "python").contains("`cargo xtask programs` builds it"));
    program(&workspace, "seven", &command("(call $exit (i32.const 7))"));
    workspace.bash(
        "folder=../bin/tellin-programs; mkdir -p $folder/lib/data; mv seven.wasm $folder
        echo text > $folder/broken.wasm; echo shown > $folder/lib/data/file",
    );
    let script = "seven; echo $?; cat /usr/lib/data/file; broken; echo $?";
    let output = workspace.run(Host::Sandbox, &["-c", script]);
    assert_eq!(output.stdout, "7\nshown\n126\n");
    assert!(
        output
            .stderr
            .starts_with("broken: it is not a WebAssembly module")
    );
    for name in ["seven", "python3"] {
        assert!(stderr(Host::Vfs, name).contains("needs --sandbox"));
    }
}
