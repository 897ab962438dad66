//! Real directories in the virtual hosts: what shows through, and that nothing gets out.

use serde_json::json;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tellin_tests::{Host, Process, Server, Workspace};

/// `project` is to be mounted, and `outside` lies beside it.
fn project() -> Workspace {
    let workspace = Workspace::default();
    workspace.bash(
        "mkdir -p project/src outside; echo one > project/src/a; echo two > project/b; echo secret > outside/secret
         chmod 750 project/b; touch -d @86400 project/b; ln -s src/a project/link",
    );
    workspace
}

#[test]
fn modes_times_and_links_show_through_and_writes_stay_in_memory() {
    for host in Host::selected_virtual() {
        let workspace = project();
        let before = workspace.listing(".");
        let script = "stat -c '%a %Y' b; readlink link; cat link; echo more >> link; cat src/a; rm b; mkdir -p c/d; : > c/e";
        let reply = workspace
            .run(host, &["--json", "--mount", "project", "-c", script])
            .json();
        assert_eq!(reply["stdout"], "750 86400\nsrc/a\none\none\nmore\n");
        let changes = [
            ("b", "deleted"),
            ("c/d", "added"),
            ("c/e", "added"),
            ("src/a", "modified"),
        ];
        assert_eq!(
            reply["changes"],
            json!(changes.map(
                |(path, state)| json!({ "path": format!("/workspace/{path}"), "state": state })
            ))
        );
        assert_eq!(workspace.listing("."), before);
    }
}

#[test]
fn the_changes_command_gives_a_table_and_a_diff() {
    for host in Host::selected_virtual() {
        let script = "echo new > src/a; touch b; changes | where state == modified | get path; changes --diff";
        let diff =
            "diff --git a/src/a b/src/a\n--- a/src/a\n+++ b/src/a\n@@ -1 +1 @@\n-one\n+new\n";
        assert_eq!(
            project()
                .run(host, &["--mount", "project", "-c", script])
                .stdout,
            format!("/workspace/src/a\n{diff}")
        );
    }
}

#[test]
fn a_read_only_mount_refuses_every_write_and_a_writable_one_takes_them() {
    for host in Host::selected_virtual() {
        let workspace = project();
        let before = workspace.listing(".");
        let writes = [
            "echo x > b",
            "echo x > new",
            "rm b",
            "mv b c",
            "mkdir d",
            "chmod 600 b",
            "touch b",
            "ln b h",
            "ln -s b s",
        ];
        let script = format!("cd /data; {}", writes.join("; "));
        let reply = workspace
            .run(
                host,
                &["--json", "--mount", "project:/data:ro", "-c", &script],
            )
            .json();
        assert_eq!(
            reply["stderr"]
                .as_str()
                .unwrap()
                .matches("Read-only file system")
                .count(),
            writes.len(),
            "{reply}"
        );
        assert_eq!(
            (reply.get("changes"), workspace.listing(".")),
            (None, before)
        );
        workspace.run(
            host,
            &["--mount", "project:rw", "-c", "echo more >> b; mv b src/c"],
        );
        assert_eq!(workspace.read("project/src/c"), "two\nmore\n");
    }
}

#[test]
fn no_path_link_or_rename_leaves_a_mount() {
    for (host, mode) in Host::selected_virtual()
        .into_iter()
        .flat_map(|host| ["ro", "cow", "rw"].map(|mode| (host, mode)))
    {
        let workspace = project();
        workspace.bash(
            r#"cd project; ln -s ../outside up; ln -s "${PWD%/*}/outside" absolute; ln -s ../outside/new dangling"#,
        );
        let (before, real) = (workspace.listing("outside"), workspace.path("work/outside"));
        let script = r#"
            ln -s ../outside own; ln -s "$1" own-absolute; echo x > dangling
            for place in ../outside src/../../outside "$1" up absolute own own-absolute; do
                cat "$place/secret"; ls "$place/"; ln "$place/secret" hard; cat hard; mv "$place/secret" taken; cat taken
                echo x > "$place/secret"; echo x > "$place/new"; ln b "$place/hard"; mv b "$place/moved"
                chmod 0 "$place/secret"; touch "$place/secret"; rm "$place/secret"
            done; cat src/a"#;
        let output = workspace.run(
            host,
            &[
                "--mount",
                &format!("project:{mode}"),
                "-c",
                script,
                "-",
                real.to_str().unwrap(),
            ],
        );
        assert_eq!(
            (&*output.stdout, workspace.listing("outside")),
            ("one\n", before),
            "{host:?} {mode}"
        );
        assert_eq!(workspace.bash("stat -c %h outside/secret"), "1\n");
    }
}

#[test]
fn a_directory_that_is_swapped_for_a_link_meanwhile_leads_nowhere() {
    for host in Host::selected_virtual() {
        let workspace = project();
        let (before, done) = (workspace.listing("outside"), AtomicBool::new(false));
        let [place, directory, link] =
            ["place", "src", "way-out"].map(|name| workspace.path("work/project").join(name));
        symlink("../outside", &link).unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| {
                for stand_in in [&directory, &link]
                    .into_iter()
                    .cycle()
                    .take_while(|_| !done.load(Relaxed))
                {
                    fs::rename(stand_in, &place)
                        .and_then(|()| fs::rename(&place, stand_in))
                        .unwrap();
                }
            });
            let script = "for ((i = 0; i < 2000; i++)); do read -r x < place/secret && echo $x; : > place/new; done 2> /dev/null; echo end";
            let output = workspace.run(host, &["--mount", "project:rw", "-c", script]);
            done.store(true, Relaxed);
            output
        });
        assert_eq!(
            (&*output.stdout, workspace.listing("outside")),
            ("end\n", before)
        );
    }
}

#[test]
fn a_real_fifo_or_socket_is_never_opened() {
    for host in Host::selected_virtual() {
        let workspace = project();
        workspace.bash("mkfifo project/fifo");
        let _listener =
            std::os::unix::net::UnixListener::bind(workspace.path("work/project/socket")).unwrap();
        let script =
            "for special in fifo socket; do cat $special || echo > $special || echo refused; done";
        for mount in ["project:ro", "project:cow", "project:rw"] {
            assert_eq!(
                workspace
                    .run(host, &["--mount", mount, "-c", script])
                    .stdout,
                "refused\nrefused\n",
                "{mount}"
            );
        }
    }
}

#[test]
fn a_session_sees_the_disk_change_where_it_has_not_written() {
    for host in Host::selected_virtual() {
        let workspace = project();
        let server = Server::start_with(&workspace, host, &["--mount", "project"]);
        let mut client = server.connect();
        client.run("echo mine > b; cat src/a");
        workspace.bash("echo theirs | tee project/b project/src/a");
        assert_eq!(client.stdout("cat b src/a"), "mine\ntheirs\n");
    }
}

#[test]
fn a_mount_that_cannot_be_made_is_refused_with_the_cause() {
    for host in Host::selected_virtual() {
        let workspace = project();
        for (mounts, cause) in [
            (&["nowhere"][..], "No such file"),
            (&["project/b"], "Not a directory"),
            (&["project", "outside"], "two directories"),
        ] {
            let output = Process::run(
                workspace
                    .tellin(host)
                    .args(mounts.iter().flat_map(|mount| ["--mount", mount]))
                    .args(["-c", "echo ran"]),
            );
            assert!(
                output.status == Some(2)
                    && output.stdout.is_empty()
                    && output.stderr.contains(cause),
                "{output:?}"
            );
        }
    }
}

#[test]
fn appends_to_a_writable_mount_from_two_sessions_all_arrive() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let script = "for ((i = 0; i < 2000; i++)); do echo $1 $i >> log; done";
        let start = |name| {
            Process::start(
                workspace
                    .tellin(host)
                    .args(["--mount", ".:rw", "-c", script, "-", name]),
            )
        };
        assert_eq!(
            ["a", "b"].map(start).map(|session| session.finish().status),
            [Some(0); 2]
        );
        assert_eq!(workspace.bash("sort -u log | wc -l"), "4000\n");
    }
}

#[test]
fn flock_on_a_writable_mount_excludes_real_processes_both_ways() {
    for host in Host::selected_virtual()
        .into_iter()
        .filter(|_| cfg!(target_os = "linux"))
    {
        let workspace = Workspace::default();
        let server = Server::start_with(&workspace, host, &["--mount", ".:rw"]);
        let mut client = server.connect();
        client.run("exec 9> lock; flock 9");
        assert_eq!(workspace.bash("flock -n lock true || echo held"), "held\n");
        client.run("exec 9>&-");
        let held = fs::File::open(workspace.path("work/lock")).unwrap();
        held.lock().unwrap();
        assert_eq!(client.stdout("flock -n lock true || echo held"), "held\n");
        client.send(json!({ "command": "flock lock echo mine" }));
        drop(held);
        assert_eq!(client.receive()["stdout"], "mine\n");
    }
}

#[test]
fn writes_to_a_writable_mount_count_against_the_limits() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let script = "yes > big; wc -c < big; rm big; seq 9 > small; for i in {1..999}; do : > f$i || break; done";
        let output = workspace.run(
            host,
            &[
                "--mount",
                ".:rw",
                "--max-file-bytes",
                "1M",
                "--max-files",
                "200",
                "-c",
                script,
            ],
        );
        assert!(
            output.stderr.contains("--max-file-bytes") && output.stderr.contains("--max-files"),
            "{output:?}"
        );
        assert!(output.stdout.trim().parse::<u32>().unwrap() <= 1 << 20);
        assert_eq!(
            workspace.bash("wc -l < small; [ $(ls | wc -l) -le 200 ]"),
            "9\n"
        );
    }
}

#[test]
fn editors_on_a_writable_mount_keep_a_files_owner() {
    for host in Host::selected_virtual() {
        let workspace = project();
        // Only root can give a file away, so this runs as the user of the suite.
        let owners = || {
            Process::run(
                Command::new("ls")
                    .arg("-n")
                    .arg(workspace.path("work/project/b")),
            )
            .stdout
        };
        let owner = |listing: String| {
            listing
                .split(' ')
                .skip(2)
                .take(2)
                .collect::<Vec<_>>()
                .join(":")
        };
        let before = owner(owners());
        let mut command = Command::new(workspace.path("bin/tellin"));
        let script = "set -e; sed -i s/two/one/ b; replace b one three; echo four | write-file b";
        command
            .args(host.flags())
            .args(["--mount", "project:rw", "-c", script])
            .current_dir(workspace.path("work"));
        assert_eq!(Process::run(&mut command).status, Some(0));
        assert_eq!(
            (owner(owners()), workspace.read("project/b")),
            (before, "four\n".into())
        );
    }
}
