//! `--rehearse` and `--apply`, beside bash and `git apply`.

use std::io::Write;
use std::process::Stdio;
use tellin_tests::{Host, Process, Workspace, eventually};

const PROJECT: &str = r#"
    mkdir -p src/deep gone; seq 30 | sed 's/^1/old /' > src/a; printf 'old end' > 'src/deep/b c'; echo old > $'é\t"'
    printf '\0old\1' > binary; echo x | tee gone/x run.sh moved becomes-link becomes-folder; ln -s src/a link"#;
const SCRIPT: &str = "
    grep -rlZ old . | xargs -0 sed -i s/old/new/; rm -r gone; chmod +x run.sh; mv moved src/; ln -sf run.sh link
    ln -sf src becomes-link; rm becomes-folder; mkdir becomes-folder; : > becomes-folder/empty; printf '\\0' > added";

fn project() -> Workspace {
    let workspace = Workspace::default();
    workspace.bash(PROJECT);
    workspace
}

#[test]
fn the_diff_and_apply_both_give_the_tree_that_bash_does() {
    let real = project();
    real.bash(SCRIPT);
    for host in Host::selected_virtual() {
        let (patched, applied) = (project(), project());
        let before = patched.listing(".");
        let output = patched.run(host, &["--rehearse", &format!("{SCRIPT}; printf said")]);
        assert!(output.status == Some(0) && output.stdout.starts_with("said\n"), "{output:?}");
        assert_eq!(patched.listing("."), before);
        let git = Process::run_with_input(patched.command("git").arg("apply"), output.stdout);
        assert_eq!((git.status, patched.listing(".")), (Some(0), real.listing(".")), "{git:?}");
        let output = applied.run(host, &["--rehearse", SCRIPT, "--apply"]);
        assert_eq!((output.status, applied.listing(".")), (Some(0), real.listing(".")), "{output:?}");
    }
}

#[test]
fn nothing_is_applied_after_a_failure_or_a_missing_command() {
    for host in Host::selected_virtual() {
        let workspace = project();
        let before = workspace.listing(".");
        for (script, reason) in [
            ("exit 3", "failed with status 3"),
            ("cargo fmt 2> /dev/null; true", "not found: cargo"),
            ("x=$(sh -c 'prettier .') || true", "not found: prettier"),
            ("echo a | xargs gofmt; true", "not found: gofmt"),
            ("find . -name a -exec black {} +; true", "not found: black"),
            ("./configure; true", "not found: ./configure"),
        ] {
            let output = workspace.run(host, &["--apply", "--rehearse", &format!("rm binary; {script}")]);
            assert!(output.status != Some(0) && output.stderr.contains(reason), "{output:?}");
            assert_eq!(workspace.listing("."), before);
        }
        let output = workspace.run(host, &["--apply", "--rehearse", "command -v cargo || env rm binary"]);
        assert_eq!((output.status, &*output.stderr), (Some(0), "tellin: applied 1 change\n"));
    }
}

#[test]
fn nothing_is_applied_if_the_disk_has_changed_meanwhile() {
    for host in Host::selected_virtual() {
        for (meanwhile, path) in
            [("echo y > run.sh", "run.sh"), ("echo theirs > new", "new"), ("mv src real; ln -s real src", "src")]
        {
            let workspace = project();
            let script = "echo ours | tee -a run.sh new src/a; read -r";
            let mut process =
                Process::start(workspace.tellin(host).args(["--apply", "--rehearse", script]).stdin(Stdio::piped()));
            assert!(eventually(|| process.stdout() == "ours\n"));
            workspace.bash(meanwhile);
            let expected = workspace.listing(".");
            process.take_stdin().write_all(b"\n").unwrap();
            let output = process.finish();
            assert!(
                output.status == Some(1) && output.stderr.contains(&format!("changed on disk meanwhile: {path}")),
                "{output:?}"
            );
            assert_eq!(workspace.listing("."), expected);
        }
    }
}

#[test]
fn without_a_host_it_takes_the_sandbox() {
    if Host::selected().contains(&Host::Sandbox) {
        let output =
            project().run(Host::Native, &["--max-memory", "32M", "--rehearse", "s=x; while :; do s+=$s; done"]);
        assert!(output.stderr.contains("--max-memory"), "{output:?}");
    }
}
