//! `--save` and `--load`.

use tellin_tests::{Host, Server, Workspace};

/// `tests/fixtures/version-1.snapshot` was saved after this script. It must load for ever, so never save it again.
const SETUP: &str = r#"
    mkdir -p notes/old; printf 'a\0\xff' > notes/bytes; ln notes/bytes hard; ln -s notes soft; chmod 600 hard; touch -d @86400 hard
    name=snapshot; export SHOWN=$'two\nlines'; list=(a 'b c'); declare -A map=([k]=v); declare -ri fixed=7; unset USER
    greet() { echo hello $name; }; shopt -s expand_aliases nullglob; alias hi=greet; set -o pipefail; umask 027; cd soft/old"#;
const INSPECT: &str = r#"
    pwd; umask; stat -c '%a %h %Y' ../bytes; od -An -tx1 /workspace/hard; printenv SHOWN; echo ${USER-unset} none*
    hi; declare -p list map fixed; false | true; echo $?"#;
const SEEN: &str = r#"/workspace/soft/old
0027
600 2 86400
 61 00 ff
two
lines
unset
hello snapshot
declare -a list=([0]="a" [1]="b c")
declare -A map=([k]="v" )
declare -ir fixed="7"
1
"#;
const VERSION_1: &[u8] = include_bytes!("../fixtures/version-1.snapshot");

#[test]
fn what_one_host_saves_every_host_loads() {
    let workspace = Workspace::default();
    workspace.write("version-1", VERSION_1);
    let mut names = vec!["version-1"];
    for host in Host::selected_virtual() {
        assert_eq!(
            workspace
                .run(host, &["--save", host.name(), "-c", SETUP])
                .stderr,
            ""
        );
        assert_eq!(
            workspace.bash(&format!("stat -c %a {}", host.name())),
            "600\n"
        );
        names.push(host.name());
    }
    for (host, name) in Host::selected_virtual()
        .into_iter()
        .flat_map(|host| names.iter().map(move |name| (host, name)))
    {
        let output = workspace.run(host, &["--load", name, "-c", INSPECT]);
        assert_eq!(
            (&*output.stdout, &*output.stderr),
            (SEEN, ""),
            "{name} on {host:?}"
        );
    }
}

#[test]
fn a_server_saves_when_it_ends() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let server = Server::start_with(&workspace, host, &["--save", "state"]);
        server.connect().run("x=1; echo 2 > file");
        server.process.signal("SIGTERM");
        server.process.finish();
        let output = workspace.run(
            host,
            &[
                "--load",
                "state",
                "--env",
                "Y=3",
                "-c",
                "echo $x $(<file) $Y",
            ],
        );
        assert_eq!(output.stdout, "1 2 3\n");
    }
}

#[test]
fn changes_to_a_mount_are_saved_and_need_the_mount_again() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        workspace.bash("mkdir project; echo a > project/a; echo b > project/b");
        workspace.run(
            host,
            &[
                "--mount",
                "project",
                "--save",
                "state",
                "-c",
                "echo more >> a; rm b",
            ],
        );
        assert_eq!(
            workspace
                .run(
                    host,
                    &["--mount", "project", "--load", "state", "-c", "cat *"]
                )
                .stdout,
            "a\nmore\n"
        );
        assert!(
            workspace
                .run(host, &["--load", "state", "-c", ":"])
                .stderr
                .contains("mount it again")
        );
    }
}

#[test]
fn a_bad_file_is_refused_with_the_cause_and_left_alone() {
    let changed = |offset: usize| {
        let mut bytes = VERSION_1.to_vec();
        bytes[offset] ^= 2;
        bytes
    };
    for host in Host::selected_virtual() {
        for (bytes, cause) in [
            (Vec::new(), "cut short"),
            (VERSION_1[..VERSION_1.len() / 2].to_vec(), "cut short"),
            (changed(VERSION_1.len() - 20), "damaged"),
            (changed(8), "version 3, newer"),
            (b"echo hello\n".to_vec(), "not a tellin snapshot"),
        ] {
            let workspace = Workspace::default();
            let path = workspace.write("state", &bytes);
            let output = workspace.run(
                host,
                &["--load", "state", "--save", "state", "-c", "echo ran"],
            );
            assert!(
                output.status == Some(2)
                    && output.stdout.is_empty()
                    && output.stderr.contains(cause),
                "{cause}: {output:?}"
            );
            assert_eq!(std::fs::read(path).unwrap(), bytes);
        }
    }
}

/// `tests/fixtures/version-1-mount.snapshot` was saved by release 06d5fe8, with these files mounted, after
/// `echo agent >> edited; rm -r gone; mv dir there; mv moved there/; chmod 700 tool; mkdir new; ln -s ../tool new/link`.
#[test]
fn the_changes_to_a_mount_in_a_released_snapshot_load_whole() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        workspace.bash(
            "mkdir dir gone; for f in edited moved tool dir/inner gone/x; do echo $f > $f; done",
        );
        workspace.write(
            "../tmp/st",
            include_bytes!("../fixtures/version-1-mount.snapshot"),
        );
        let expected = "edited:agent\nedited:edited\nnew/link:tool\nthere/inner:dir/inner\nthere/moved:moved\ntool:tool\n700\n";
        let inspect = "grep -R . | sort; stat -c %a tool";
        assert_eq!(
            workspace
                .run(
                    host,
                    &[
                        "--mount",
                        ".",
                        "--draft",
                        "d",
                        "--load",
                        "../tmp/st",
                        "-c",
                        inspect
                    ]
                )
                .stdout,
            expected
        );
        assert_eq!(
            workspace.bash(&format!("tellin draft apply -- .; {inspect}")),
            expected
        );
    }
}

#[test]
fn a_moved_file_is_saved_with_its_contents() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        workspace.write("a", "contents\n");
        workspace.run(
            host,
            &["--mount", ".", "--save", "../tmp/st", "-c", "mv a b"],
        );
        workspace.bash("rm a");
        assert_eq!(
            workspace
                .run(
                    host,
                    &["--mount", ".", "--load", "../tmp/st", "-c", "cat b"]
                )
                .stdout,
            "contents\n"
        );
    }
}

#[test]
fn of_two_sessions_that_save_to_one_file_neither_is_lost() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        workspace.run(host, &["--save", "st", "-c", ":"]);
        let server = Server::start_with(&workspace, host, &["--load", "st", "--save", "st"]);
        let mut client = server.connect();
        client.run("echo slow > f");
        assert_eq!(
            workspace
                .run(
                    host,
                    &["--load", "st", "--save", "st", "-c", "echo quick > f"]
                )
                .status,
            Some(0)
        );
        client.run("exit");
        let output = server.process.finish();
        assert!(
            output.status == Some(1) && output.stderr.ends_with("/st.1\n"),
            "{output:?}"
        );
        assert_eq!(
            ["st", "st.1"].map(|name| workspace.run(host, &["--load", name, "-c", "cat f"]).stdout),
            ["quick\n", "slow\n"]
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_save_to_a_full_disk_says_so_and_leaves_the_old_file() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        workspace.write("st", "old");
        let save = |name: &str, option: &str| {
            let mut strace = workspace.command("strace");
            strace
                .args(["-o", "../tmp/trace", "-e", option, "tellin"])
                .args(host.flags());
            tellin_tests::Process::run(strace.args(["--save", name, "-c", ":"]))
        };
        save("../tmp/st", "trace=write");
        let earlier_writes = workspace
            .read("../tmp/trace")
            .lines()
            .position(|line| line.contains(r"\211tellin"));
        let output = save(
            "st",
            &format!(
                "inject=write:error=ENOSPC:when={}",
                earlier_writes.unwrap() + 1
            ),
        );
        assert_eq!(
            (output.status, &*output.stderr),
            (Some(1), "tellin: --save st: No space left on device\n")
        );
        assert_eq!(workspace.bash("ls -A; cat st"), "st\nold");
    }
}
