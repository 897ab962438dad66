//! What an overlay adds to drafts. The tests in `tests/drafts` try random scripts on this host too.

use crate::{COMMIT, project, run, serve, stdout};
use serde_json::{Value, json};
use tellin_tests::{Host, Workspace};

const DRAFT: [&str; 2] = ["--draft", "d"];
const IGNORES: &str = "printf 'target\\n*.log\\n' > .gitignore";

/// Each as its state and its path from the top.
fn listed(workspace: &Workspace, changes: &Value) -> String {
    let top = format!("{}/", workspace.path("work").display());
    let line = |change: &Value| {
        format!(
            "{} {}",
            change["state"].as_str().unwrap(),
            change["path"].as_str().unwrap().replace(&top, "")
        )
    };
    Vec::from_iter(changes.as_array().into_iter().flatten().map(line)).join(", ")
}

#[test]
fn the_disk_is_unchanged_until_the_draft_is_applied() {
    let workspace = project!(&format!("mkdir d; echo old | tee a b d/c; {COMMIT}"));
    let (before, server) = (workspace.listing("."), serve(&workspace, &DRAFT));
    let mut client = server.connect();
    let reply = client.run("echo new > a; touch b; rm -r d; git status > /dev/null");
    assert_eq!(
        listed(&workspace, &reply["changes"]),
        "modified a, deleted d/c"
    );
    let reply = client.run("echo new > e");
    assert_eq!(
        (
            listed(&workspace, &reply["request_changes"]),
            &reply["draft"]
        ),
        ("added e".into(), &json!("d"))
    );
    assert_eq!(client.run("true")["request_changes"], Value::Null);
    assert_eq!(workspace.listing("."), before);
    assert_eq!(
        workspace.bash("tellin draft apply; git status --short"),
        " M a\n D d/c\n?? e\n"
    );
    workspace.bash("tellin draft undo");
    assert_eq!(workspace.listing("."), before);
}

#[test]
fn a_folder_can_be_renamed_and_the_apply_renames_its_files() {
    let workspace = project!(&format!(
        "mkdir -p src/locked other; echo a > src/a; echo b > src/locked/b; echo c > other/c; chmod 555 src/locked; {IGNORES}; {COMMIT}
         mkdir src/target; echo kept | tee src/own.log src/target/t"
    ));
    let inode = workspace.bash("stat -c %i src/a");
    let script = "git mv src lib; python3 -c 'import os; os.rename(\"other/\", \"lib/other\")'; ls; stat -c %a lib/locked";
    assert_eq!(stdout(&workspace, &DRAFT, script), "lib\n555\n");
    assert!(
        workspace
            .bash("tellin draft show")
            .contains("rename from src/locked/b\nrename to lib/locked/b\n")
    );
    // What Git ignores has to go along, or the apply would lose it.
    let after = workspace.bash("tellin draft apply; ls; cat lib/own.log lib/target/t lib/other/c; stat -c %i lib/a; chmod 755 lib/locked");
    assert_eq!(after, format!("lib\nkept\nkept\nc\n{inode}"));
}

#[test]
fn what_git_ignores_is_kept_summed_up_and_applied_only_when_named() {
    let workspace = project!(&format!(
        "{IGNORES}; mkdir target; echo old | tee tracked.log target/old; git init -q; git add -f tracked.log; {COMMIT}"
    ));
    let script = "echo built > target/new; rm target/old; echo a | tee run.log > tracked.log
        mkdir cache; echo '*' > cache/.gitignore; changes | get path | xargs basename -a";
    assert_eq!(stdout(&workspace, &DRAFT, script), "tracked.log\n");
    assert_eq!(
        stdout(&workspace, &DRAFT, "ls target; cat run.log"),
        "new\na\n"
    );
    let shown = workspace.bash("tellin draft show --stat");
    assert_eq!(
        shown,
        "# ignored by Git, and applied only when named: cache, run.log, target\nmodified       +1 -1  tracked.log\n"
    );
    assert_eq!(
        workspace.bash("tellin draft apply -- .; ls . target"),
        ".:\ntarget\ntracked.log\n\ntarget:\nold\n"
    );
    assert!(
        workspace
            .bash("tellin draft show -- target")
            .contains("+built\n")
    );
    assert_eq!(
        workspace.bash("tellin draft apply; ls target; tellin draft apply -- target; ls target"),
        "old\nnew\n"
    );
    assert_eq!(
        workspace.bash("tellin draft undo; tellin draft apply; ls target"),
        "old\n"
    );
}

#[test]
fn a_new_rule_takes_paths_out_of_the_draft_and_its_removal_puts_them_back() {
    let workspace = project!("");
    let server = serve(&workspace, &[]);
    let mut client = server.connect();
    for (script, changes) in [
        ("mkdir out; echo a > out/a", "added out/a"),
        ("echo out > .gitignore", "added .gitignore"),
        ("rm .gitignore", "added out/a"),
    ] {
        assert_eq!(listed(&workspace, &client.run(script)["changes"]), changes);
    }
}

#[test]
fn an_unnamed_draft_is_not_kept_for_a_build_alone() {
    let workspace = project!(IGNORES);
    let server = serve(&workspace, &[]);
    assert_eq!(
        server.connect().run("mkdir target; touch target/a")["changes"],
        json!([])
    );
    server.process.signal("SIGTERM");
    server.process.finish();
    assert_eq!(workspace.bash("ls -A ~/.local/state/tellin/drafts"), "");
}

#[test]
fn a_session_sees_what_the_user_does_meanwhile_and_never_overwrites_it() {
    let workspace = project!("echo old | tee read touched edited applied");
    let server = serve(&workspace, &DRAFT);
    let mut client = server.connect();
    client.run("echo ours > applied; mkdir new; cd new; echo ours > inner");
    workspace.bash("tellin draft apply");
    client.run("cat ../read ../missing; touch ../touched; echo ours >> ../edited");
    workspace.bash(
        "for f in read missing touched edited applied; do echo theirs > new/f; mv new/f $f; done",
    );
    assert_eq!(
        client.stdout("cat inner; cd ..; cat read missing touched applied"),
        format!("ours\n{}", "theirs\n".repeat(4))
    );
    let output = workspace.run(Host::Native, &["draft", "apply"]);
    assert!(
        output
            .stderr
            .ends_with("changed on disk meanwhile: edited\n"),
        "{output:?}"
    );
}

#[test]
fn a_file_that_the_user_changes_during_a_request_is_a_conflict() {
    let workspace = project!("echo old > f; mkdir ../tmp/signs");
    let server = serve(
        &workspace,
        &[
            "--mount",
            ".",
            "--mount",
            "../tmp/signs:/signs:rw",
            "--draft",
            "d",
        ],
    );
    let mut client = server.connect();
    client.send(json!({ "command": "echo ours >> f; sleep 0.05; touch /signs/a; until [ -e /signs/b ]; do sleep 0.01; done" }));
    workspace.bash(
        "until [ -e ../tmp/signs/a ]; do sleep 0.01; done; echo theirs > f; touch ../tmp/signs/b",
    );
    client.receive();
    assert_eq!(workspace.bash("tellin draft apply || cat f"), "theirs\n");
}

#[test]
fn a_job_that_has_a_file_open_loses_nothing_to_an_apply() {
    let workspace = project!("");
    let server = serve(&workspace, &DRAFT);
    let mut client = server.connect();
    client.run("exec 5> out; echo one >&5");
    workspace.bash("tellin draft apply");
    client.run("echo two >&5");
    assert_eq!(workspace.bash("tellin draft apply; cat out"), "one\ntwo\n");
}

#[test]
fn modes_and_links_neither_hide_a_change_nor_lead_the_draft_outside() {
    let workspace = project!("echo secret > ~/note");
    let script = "mkdir -p d/e; echo a > d/e/f; ln -s ~/note out; ln -s ~/note .gitignore; mkfifo d/.gitignore; chmod 0 d/e/f d/e d";
    stdout(&workspace, &DRAFT, script);
    let shown = workspace.bash("tellin draft show");
    assert!(
        shown.contains("+a\n") && shown.contains("# mode 0: d/e/f\n") && !shown.contains("secret"),
        "{shown}"
    );
    assert_eq!(
        stdout(
            &workspace,
            &DRAFT,
            "stat -c %a d; chmod -R u+rwx d; cat d/e/f"
        ),
        "0\na\n"
    );
}

#[test]
fn a_killed_session_has_kept_its_last_reply() {
    let workspace = project!(IGNORES);
    let server = serve(&workspace, &DRAFT);
    server
        .connect()
        .run("head -c 3M /dev/urandom | tee large > build.log");
    server.process.signal("SIGKILL");
    server.process.finish();
    assert_eq!(
        stdout(&workspace, &DRAFT, "cmp large build.log && wc -c < large"),
        "3145728\n"
    );
}

#[test]
fn a_rehearsal_prints_its_diff_and_applies_only_what_was_like_a_real_run() {
    let workspace = project!("echo old > f");
    let rehearse = |script| workspace.run(Host::Confine, &["--apply", "--rehearse", script]);
    for (script, departure) in [
        (
            "echo new | tee f ~/note",
            "/home/note, which is outside the mounts",
        ),
        ("echo new > f; sleep 1000 &", "it left a job running"),
    ] {
        let output = rehearse(script);
        assert!(
            output.status == Some(1) && output.stderr.contains(departure),
            "{output:?}"
        );
    }
    assert_eq!(workspace.read("f"), "old\n");
    let output =
        rehearse("echo said; mkdir ~/.cache; touch ~/.cache/a /tmp/b; perl -pi -e s/old/new/ f");
    assert_eq!(
        output.stdout,
        "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+new\n"
    );
    assert_eq!(
        (&*output.stderr, &*workspace.read("f")),
        ("said\ntellin: applied 1 change\n", "new\n")
    );
    assert_eq!(run(&workspace, &[], "changes --undo").status, Some(1));
}
