//! A session's work is on the disk before each reply, and stays until it is dropped.

use crate::{draft, edit, fails, project, succeeds};
use serde_json::json;
use tellin_tests::{Host, Process, Server, Workspace};

const DRAFTS: &str = "~/.local/state/tellin/drafts";

#[test]
fn a_server_that_is_killed_has_lost_nothing() {
    for host in Host::selected_virtual() {
        let workspace = project("echo one > a; seq 100000 > big");
        let server = Server::start_with(&workspace, host, &["--mount", "."]);
        let reply = server
            .connect()
            .run("echo two >> a; mv big moved; seq 400000 > new");
        server.process.signal("SIGKILL");
        server.process.finish();
        let listed = draft(&workspace, "list --json").json();
        assert_eq!(
            (
                &listed[0]["name"],
                &listed[0]["changes"],
                &listed[0]["live"]
            ),
            (&reply["draft"], &json!(4), &json!(false))
        );
        assert_eq!(
            workspace.bash(&format!("stat -c %a {DRAFTS} {DRAFTS}/* {DRAFTS}/*/log")),
            "700\n700\n600\n"
        );
        succeeds(draft(&workspace, "apply"));
        assert_eq!(
            workspace.bash("cat a; seq 100000 | cmp - moved; seq 400000 | cmp - new; ls"),
            "one\ntwo\na\nmoved\nnew\n"
        );
    }
}

#[test]
fn a_named_draft_is_continued_by_one_process_at_a_time() {
    for host in Host::selected_virtual() {
        let workspace = project("echo one > a; mkdir other");
        edit(&workspace, host, "mv a b; ln b twin; seq 400000 > big");
        workspace.bash("rm a");
        assert_eq!(
            edit(&workspace, host, "echo two >> twin; cat b; wc -l < big"),
            "one\ntwo\n400000\n"
        );
        fails(
            workspace.run(host, &["--mount", "other", "--draft", "d", "-c", ":"]),
            "draft d is for",
        );
        let server = Server::start_with(&workspace, host, &["--mount", ".", "--draft", "d"]);
        assert_eq!(server.connect().stdout("cat b"), "one\ntwo\n");
        fails(
            workspace.run(host, &["--mount", ".", "--draft", "d", "-c", ":"]),
            "in use by another session",
        );
        fails(draft(&workspace, "drop d"), "in use");
        drop(server);
        succeeds(draft(&workspace, "drop d"));
        fails(draft(&workspace, "show d"), "there is no draft d");
        fails(
            workspace.run(host, &["--mount", ".", "--draft", "../d", "-c", ":"]),
            "cannot name a draft",
        );
        fails(
            workspace.run(host, &["--draft", "d", "-c", ":"]),
            "needs a copy-on-write mount",
        );
    }
}

#[test]
fn an_empty_draft_is_not_kept() {
    for host in Host::selected_virtual() {
        let workspace = project("echo one > a");
        edit(&workspace, host, "echo new > b");
        edit(&workspace, host, "rm b; echo one > a");
        succeeds(workspace.run(host, &["--rehearse", "touch a"]));
        succeeds(workspace.run(host, &["--mount", ".", "-c", "echo unnamed and single > b"]));
        assert_eq!(workspace.bash(&format!("ls -A {DRAFTS}")), "");
    }
}

#[test]
fn a_live_session_goes_on_from_what_was_applied_or_undone() {
    for host in Host::selected_virtual() {
        let workspace = project("echo one | tee a b");
        let server = Server::start_with(&workspace, host, &["--mount", "."]);
        let mut client = server.connect();
        client.run("echo two | tee -a a b");
        succeeds(draft(&workspace, "apply -- a"));
        workspace.bash("echo person >> a");
        let reply = client.run("cat a b");
        assert_eq!(reply["stdout"], "one\ntwo\nperson\none\ntwo\n");
        assert_eq!(
            reply["changes"],
            json!([{ "path": "/workspace/b", "state": "modified" }])
        );
        client.run("echo three >> a");
        succeeds(draft(&workspace, "apply"));
        assert_eq!(
            workspace.bash("cat a b"),
            "one\ntwo\nperson\nthree\none\ntwo\n"
        );
        succeeds(draft(&workspace, "undo"));
        assert_eq!(workspace.bash("cat a b"), "one\ntwo\nperson\none\n");
        assert_eq!(
            client.stdout("cat a b"),
            "one\ntwo\nperson\nthree\none\ntwo\n"
        );
    }
}

#[test]
fn a_reply_lists_a_hundred_changes_and_counts_the_rest() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let server = Server::start_with(&workspace, host, &["--mount", "."]);
        let mut client = server.connect();
        assert_eq!(
            client.run("touch f{1..250}")["request_changes_omitted"],
            150
        );
        let reply = client.run("echo hi");
        assert_eq!(
            (
                reply["changes"].as_array().unwrap().len(),
                &reply["changes_omitted"]
            ),
            (100, &json!(150))
        );
        assert_eq!(
            (
                reply.get("request_changes"),
                client.stdout("changes | count")
            ),
            (None, "250\n".into())
        );
    }
}

#[test]
fn a_draft_that_cannot_be_saved_says_so_and_catches_up() {
    for host in Host::selected_virtual() {
        let workspace = project("chmod 500 ~");
        let server = Server::start_with(&workspace, host, &["--mount", "."]);
        let mut client = server.connect();
        for script in ["echo one > a; echo two > b", "rm b"] {
            let reply = client.run(script);
            assert!(
                reply["stderr"]
                    .as_str()
                    .unwrap()
                    .contains("the draft is not saved"),
                "{reply}"
            );
        }
        assert!(
            succeeds(workspace.run(host, &["--rehearse", "echo x > c"]))
                .stdout
                .ends_with("+x\n")
        );
        fails(
            workspace.run(host, &["--apply", "--rehearse", "echo x > c"]),
            "no draft can be kept",
        );
        workspace.bash("chmod 700 ~");
        assert_eq!(client.run(":")["stderr"], "");
        succeeds(draft(&workspace, "apply"));
        assert_eq!(workspace.bash("grep -r ."), "a:one\n");
    }
}

#[test]
fn a_log_that_was_cut_short_keeps_its_whole_records_and_a_damaged_one_is_refused() {
    let workspace = Workspace::default();
    edit(&workspace, Host::Vfs, "echo first > a");
    edit(&workspace, Host::Vfs, "echo second > b");
    workspace.bash(&format!(
        "cp -r {DRAFTS}/d {DRAFTS}/damaged; truncate -s -3 {DRAFTS}/d/log"
    ));
    assert_eq!(edit(&workspace, Host::Vfs, "ls; echo third > c"), "a\n");
    workspace.bash(&format!("sed -i s/first/worst/ {DRAFTS}/damaged/log"));
    fails(
        draft(&workspace, "apply damaged"),
        "not those that the draft recorded",
    );
    assert_eq!(workspace.bash("ls -A"), "");
    workspace.bash(&format!(
        "printf '\\2' | dd of={DRAFTS}/damaged/log bs=1 seek=8 conv=notrunc"
    ));
    let listed = succeeds(draft(&workspace, "list"));
    assert!(
        listed.stderr.contains("has version 2") && listed.stdout.contains("\nd "),
        "{listed:?}"
    );
    succeeds(draft(&workspace, "drop damaged"));
}

#[test]
fn a_file_that_is_rewritten_many_times_does_not_fill_the_store() {
    let workspace = Workspace::default();
    let server = Server::start_with(&workspace, Host::Vfs, &["--mount", "."]);
    let mut client = server.connect();
    client.run("echo kept > small; head -c 1000000 /dev/zero > big");
    (0..30).for_each(|_| drop(client.run("echo >> big")));
    assert!(
        workspace
            .bash(&format!("stat -c %s {DRAFTS}/*/log"))
            .trim()
            .parse::<u64>()
            .unwrap()
            < 12_000_000
    );
    succeeds(draft(&workspace, "apply"));
    assert_eq!(workspace.bash("cat small; wc -c < big"), "kept\n1000030\n");
}

#[test]
fn no_mount_shows_the_store() {
    for (host, mode) in Host::selected_virtual()
        .into_iter()
        .flat_map(|host| ["cow", "rw"].map(|mode| (host, mode)))
    {
        let workspace = Workspace::default();
        edit(&workspace, host, "echo kept > a");
        let script = "cd .local/state; ls tellin; rm -rf tellin; mv tellin t; mkdir tellin/drafts; echo x > tellin/drafts/d/log";
        assert_eq!(
            workspace
                .run(host, &["--mount", &format!("../home:{mode}"), "-c", script])
                .stdout,
            ""
        );
        assert_eq!(edit(&workspace, host, "cat a"), "kept\n");
    }
}

/// `tests/fixtures/version-1.draft` was kept by `echo new >> a; mv b c; mkdir -m 700 d; ln -s a e`, in a folder with
/// these files. It must open for ever, so never write it again.
#[test]
fn a_draft_of_version_1_opens() {
    let workspace = project(&format!("mkdir -p {DRAFTS}/d"));
    let log = workspace.path("home/.local/state/tellin/drafts/d/log");
    std::fs::write(&log, include_bytes!("../../fixtures/version-1.draft")).unwrap();
    workspace.hand_over(&log);
    let diff = Process::run(workspace.tellin(Host::Native).args(["draft", "show", "d"])).stdout;
    for part in [
        "# new directory, mode 700: d\n",
        " a\n+new\n",
        "rename from b\nrename to c\n",
        "new file mode 120000\n",
    ] {
        assert!(diff.contains(part), "{part} in {diff}");
    }
}

#[test]
fn an_interactive_shell_keeps_a_draft_and_names_it_at_the_end() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let mut python = workspace.command("python3");
        python
            .args([
                "-c",
                "import pty, sys; pty.spawn(sys.argv[1:])",
                "tellin",
                "--mount",
                ".",
            ])
            .args(host.flags());
        let output = Process::run_with_input(python.env("TERM", "dumb"), "echo typed > a; exit\n");
        assert!(
            output.stdout.contains("`tellin draft show work-"),
            "{output:?}"
        );
        assert!(draft(&workspace, "show").stdout.ends_with("+typed\n"));
    }
}
