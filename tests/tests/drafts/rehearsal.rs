//! `--rehearse` and `--apply`, beside bash and `git apply`.

use crate::{draft, fails, succeeds};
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
    crate::project(PROJECT)
}

#[test]
fn the_diff_and_apply_both_give_the_tree_that_bash_does() {
    let real = project();
    real.bash(SCRIPT);
    for host in Host::selected_virtual() {
        let (patched, applied) = (project(), project());
        let before = patched.listing(".");
        let output = patched.run(host, &["--rehearse", &format!("{SCRIPT}; printf said")]);
        assert!(
            output.status == Some(0) && !output.stdout.contains("said") && output.stderr == "said",
            "{output:?}"
        );
        assert_eq!(patched.listing("."), before);
        let git = Process::run_with_input(patched.command("git").arg("apply"), output.stdout);
        assert_eq!(
            (git.status, patched.listing(".")),
            (Some(0), real.listing(".")),
            "{git:?}"
        );
        let output = applied.run(host, &["--rehearse", SCRIPT, "--apply"]);
        assert_eq!(
            (output.status, applied.listing(".")),
            (Some(0), real.listing(".")),
            "{output:?}"
        );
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
            let output = workspace.run(
                host,
                &["--apply", "--rehearse", &format!("rm binary; {script}")],
            );
            assert!(
                output.status != Some(0) && output.stderr.contains(reason),
                "{output:?}"
            );
            assert_eq!(workspace.listing("."), before);
        }
        let output = workspace.run(
            host,
            &["--apply", "--rehearse", "command -v cargo || env rm binary"],
        );
        assert_eq!(
            (output.status, &*output.stderr),
            (Some(0), "tellin: applied 1 change\n")
        );
    }
}

#[test]
fn nothing_is_applied_if_the_disk_has_changed_meanwhile() {
    for host in Host::selected_virtual() {
        for (meanwhile, path) in [
            ("echo y > run.sh", "run.sh"),
            ("echo theirs > new", "new"),
            ("mv src real; ln -s real src", "src"),
        ] {
            let workspace = project();
            let script = "echo ours | tee -a run.sh new src/a; read -r";
            let mut process = Process::start(
                workspace
                    .tellin(host)
                    .args(["--apply", "--rehearse", script])
                    .stdin(Stdio::piped()),
            );
            assert!(eventually(|| process.stderr() == "ours\n"));
            workspace.bash(meanwhile);
            let expected = workspace.listing(".");
            process.take_stdin().write_all(b"\n").unwrap();
            let output = process.finish();
            assert!(
                output.status == Some(1)
                    && output
                        .stderr
                        .contains(&format!("changed on disk meanwhile: {path}")),
                "{output:?}"
            );
            assert_eq!(workspace.listing("."), expected);
        }
    }
}

#[test]
fn a_rehearsal_that_was_unlike_a_real_run_says_how_and_keeps_its_draft() {
    for host in Host::selected_virtual() {
        let workspace =
            crate::project("seq 3 | tee a f ../tmp/outside; cp /bin/true real; echo S=1 > .env");
        let before = workspace.listing(".");
        for (script, reason) in [
            ("mv a ../a.bak", "a.bak, which is outside the mounts"),
            ("mv a ~/a.bak", "a.bak, which is outside the mounts"),
            ("./real > f; echo done", "a real program cannot run here"),
            ("(exec python3) > f; echo done", "not found: python3"),
            ("sort --no-such-option a > b; mv b a", "--no-such-option"),
            ("(sleep .1; echo x) > f &", "a job was still running"),
            ("seq 100000 > f; true", "it reached a limit"),
            ("cd nowhere; rm a", "cd failed"),
            (
                "cat ../tmp/outside > f; true",
                "outside, which is only on the real disk",
            ),
            ("ls .. > f", "which has more in it on the real disk"),
            (
                "command -v perl > f; true",
                "perl, a program that only the real machine has",
            ),
            ("cat .env > f; true", "hidden file: .env"),
        ] {
            let output = workspace.run(
                host,
                &["--max-file-bytes", "100K", "--apply", "--rehearse", script],
            );
            assert!(
                output.stderr.contains("nothing was applied") && output.stderr.contains("is kept"),
                "{output:?}"
            );
            assert_eq!(succeeds(draft(&workspace, "show")).stdout, output.stdout);
            fails(output, reason);
            assert_eq!(workspace.listing("."), before);
        }
        let scratch = "t=$(mktemp); sort -r a > $t; cp $t a; cat /nowhere 2> /dev/null || search -q zzz || rg -q zzz a; :";
        succeeds(workspace.run(host, &["--apply", "--rehearse", scratch]));
        assert_eq!(workspace.read("a"), "3\n2\n1\n");
    }
}

#[test]
fn the_folder_is_where_it_is_on_the_real_disk() {
    for host in Host::selected_virtual() {
        let workspace =
            crate::project("mkdir docs; touch README.md docs/{a,b}.md; ln -s ../work ../tmp/link");
        let tellin = format!("tellin --{}", host.name());
        workspace.bash(&format!(
            r#"{tellin} --apply --rehearse "cd $PWD/docs; rm a*.md""#
        ));
        workspace.bash(&format!(
            r#"cd ../tmp/link; {tellin} --apply --rehearse "cd $PWD/docs; rm *.md""#
        ));
        assert_eq!(
            workspace.bash(&format!(
                r#"{tellin} --mount . -c "pwd; find $PWD -type f -printf %P""#
            )),
            "/workspace\nREADME.md"
        );
    }
}

#[test]
fn the_time_limit_covers_the_diff_and_the_apply() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        // The reader is slow, so that the limit passes while the diff is written.
        let script = format!(
            "tellin --{} -t 3 --apply --rehearse 'seq 50000 | tee a b c > /dev/null' | {{ sleep 4; cat > /dev/null; }}; exit $PIPESTATUS",
            host.name()
        );
        let output = Process::run(workspace.command("bash").args(["-c", &script]));
        assert!(
            output.status == Some(124) && output.stderr.contains("nothing was applied"),
            "{output:?}"
        );
        assert_eq!(workspace.bash("ls -A"), "");
    }
}

#[test]
fn without_a_host_it_takes_the_sandbox() {
    if Host::selected().contains(&Host::Sandbox) {
        let output = project().run(
            Host::Native,
            &[
                "--max-memory",
                "32M",
                "--rehearse",
                "s=x; while :; do s+=$s; done",
            ],
        );
        assert!(output.stderr.contains("--max-memory"), "{output:?}");
    }
}
