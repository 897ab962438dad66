//! Repositories that the real git has made, and what it says of ours.

use serde_json::json;
use tellin_tests::{Host, Output, Workspace};

const IDENTITY: &str = "export GIT_{AUTHOR,COMMITTER}_NAME=Ann GIT_{AUTHOR,COMMITTER}_EMAIL=ann@example.org \
    GIT_{AUTHOR,COMMITTER}_DATE='1700000000 +0100'";

/// Makes `origin`, with merges, a renaming, tags, and files that pack as deltas.
const HISTORY: &str = r#"
    git init -q -b main origin; cd origin; mkdir src
    commit() { export GIT_{AUTHOR,COMMITTER}_DATE="$((1600000000 + 60 * ++count)) +0100"; git add -A; git commit -qm "$1"; }
    seq 3000 > src/big; seq 40 > small; echo 'Ann Proper <ann@example.org>' > .mailmap; commit first
    for n in 1 2 3 4 5 6; do sed -i "${n}00s/$/ round $n/" src/big; commit "round $n"; done
    git tag -a v1 -m release; git checkout -qb side HEAD~2; echo side >> small; commit side
    git checkout -q main; git merge -q --no-edit side; git mv small src/moved; commit moved
    git notes add -m remark; cd .."#;

const CHANGES: &str =
    "cd project; sed -i 5d src/big; echo new > new; git add new; echo loose > loose";

const READING: &str = "git status; git diff; git diff HEAD~1 --stat; git log --all --decorate --stat; git log --oneline -- src/big
    git show v1 2> /dev/null; git blame -s src/big | cksum; git blame HEAD src/moved | tail -2; git branch -avv; git remote
    git grep -n round; git ls-files -s; git cat-file -p $(git rev-parse --short HEAD)";

/// `then` makes `project` from `origin`.
fn project(then: &str) -> Workspace {
    let workspace = Workspace::default();
    workspace.bash(&format!("{IDENTITY}; {HISTORY}\n({then})\n{CHANGES}"));
    workspace
}

/// Runs a script in `project`, with the whole workspace at its real path.
fn run(workspace: &Workspace, host: Host, mode: &str, script: &str) -> Output {
    let mount = format!("{0}:{0}:{mode}", workspace.path("work").display());
    workspace.run(
        host,
        &[
            "--json",
            "--env",
            "TELLIN_OUTPUT_LINES=0",
            "--mount",
            &mount,
            "-c",
            &format!(
                "{IDENTITY}; cd {}; {script}",
                workspace.path("work/project").display()
            ),
        ],
    )
}

fn stdout(output: &Output) -> String {
    output.json()["stdout"].as_str().unwrap().into()
}

#[test]
fn repositories_are_read_as_people_have_them_and_stay_unchanged() {
    for making in [
        "mv origin project",
        "mv origin project; cd project; git gc -q --aggressive; git update-index --index-version 4",
        "mv origin project; cd project; git -c repack.useDeltaBaseOffset=false repack -qadf",
        "git clone -q --depth 2 file://$PWD/origin project",
        "git clone -q --shared origin project; cd project; git commit -q --allow-empty -m ahead",
        "cd origin; git worktree add -q ../project",
        "mv origin project; cd project; git sparse-checkout set src; git sparse-checkout disable",
    ] {
        let workspace = project(making);
        let expected = workspace.bash(&format!("set +e; cd project; {READING}"));
        for host in Host::selected_virtual() {
            let output = run(&workspace, host, "cow", READING);
            assert_eq!(
                stdout(&output),
                expected,
                "{making}: {}",
                output.json()["stderr"]
            );
            assert_eq!(output.json()["changes"], json!([]), "{making}");
        }
    }
}

#[test]
fn the_real_git_accepts_what_ours_writes() {
    const WRITING: &str = "git stash -u; git checkout side; git stash pop; git add -A; git commit -m more; git tag -d v1
        git tag -a v2 -m next; git branch -m side other; git checkout main; git merge --no-edit other; git mv src lib; git add -N .";
    const CHECKING: &str = "cd project; git fsck --strict --no-dangling 2>&1; git status -sb; git for-each-ref; git ls-files -s
        git reflog; git config --get-regexp ^branch";
    let making = "git clone -q origin project; cd project; git gc -q";
    let real = project(making);
    real.bash(&format!("{IDENTITY}; cd project; {WRITING}"));
    let expected = real
        .bash(CHECKING)
        .replace(real.path("work").to_str().unwrap(), "");
    for host in Host::selected_virtual() {
        let workspace = project(making);
        let output = run(&workspace, host, "rw", &format!("set -e; {WRITING}"));
        assert_eq!(output.status, Some(0), "{output:?}");
        assert_eq!(
            workspace
                .bash(CHECKING)
                .replace(workspace.path("work").to_str().unwrap(), ""),
            expected
        );
    }
}

#[test]
fn a_large_rewrite_has_the_hunks_of_the_real_git() {
    let workspace = Workspace::default();
    workspace.bash(
        r#"mkdir project; cd project
        make() { awk -v seed=$1 -v odds=$2 'BEGIN { srand(seed); for (n = 0; n < 2500; n++) print (rand() < odds ? int(rand() * 60) : n * n % 61) }'; }
        make 1 0.1 > a; make 2 0.1 > b; make 3 0.9 > c"#,
    );
    let script =
        "for how in '' --histogram; do git diff $how a b | cksum; git diff $how a c | cksum; done";
    for host in Host::selected_virtual() {
        assert_eq!(
            stdout(&run(&workspace, host, "ro", script)),
            workspace.bash(&format!("cd project; {script}"))
        );
    }
}

#[test]
fn what_cannot_be_done_is_refused_and_changes_nothing() {
    let workspace = project("mv origin project");
    for (setup, command, reason) in [
        (":", "git rebase side", "`git rebase` is not supported"),
        (":", "git add -p", "`git add -p` is not supported"),
        (":", "git log --graph --oneline", "`--graph`"),
        (
            "echo 'big filter=lfs' > src/.gitattributes",
            "git add -A",
            "the filter 'lfs'",
        ),
        (
            "git config core.sparseCheckout true",
            "git status",
            "core.sparsecheckout",
        ),
        (
            "git config commit.gpgSign true",
            "git commit -m signed",
            "commit.gpgsign",
        ),
        (
            "git update-index --split-index",
            "git add -A",
            "a split index",
        ),
        (
            "git clone -q . inner; git add inner 2> /dev/null; echo more >> inner/src/big",
            "git status",
            "a submodule with changes",
        ),
        (
            "touch .git/index.lock",
            "git add -A",
            "index.lock': File exists",
        ),
        (
            "touch .git/refs/heads/side.lock",
            "git branch -f side HEAD~1",
            "side.lock': File exists",
        ),
        (
            "git clone -q . inner; git add inner 2> /dev/null; touch inner/more",
            "git status",
            "a submodule with untracked files",
        ),
        ("git config extensions.future 1", "git status", "extensions.future"),
        (
            "git config uploadpack.allowFilter 1; git clone -q --filter=blob:none file://$PWD part; cp -a part ../part
            cd ..; rm -rf project; mv part project",
            "git log -p",
            "this partial clone",
        ),
        (
            "git gc -q; chmod u+w .git/objects/pack/*; truncate -s 40 .git/objects/pack/*.pack",
            "git reset --hard",
            "is corrupt",
        ),
        (
            "truncate -s 100 .git/index",
            "git status",
            "index file corrupt",
        ),
        (
            r"printf -- '--- /dev/null\n+++ b/.git/hooks/x\n@@ -0,0 +1 @@\n+x\n' > p",
            "git apply p",
            "invalid path",
        ),
        (
            r"ln -s .git l; printf -- '--- /dev/null\n+++ b/l/x\n@@ -0,0 +1 @@\n+x\n' > p",
            "git apply p",
            "beyond a symbolic link",
        ),
        (
            r#"git tag odd $(git commit-tree -m odd $(printf '40000 tree %s\t..\n' $(git rev-parse HEAD:src) | git mktree))"#,
            "git reset --hard odd",
            "invalid path",
        ),
    ] {
        workspace.bash(&format!("{IDENTITY}; [[ -e whole ]] || cp -a project whole; rm -rf project; cp -a whole project; cd project; {setup}"));
        for host in Host::selected_virtual() {
            let output = run(&workspace, host, "cow", command);
            let reply = output.json();
            assert!(
                output.status != Some(0) && reply["stderr"].as_str().unwrap().contains(reason),
                "{command}: {reply}"
            );
            assert_eq!(reply["changes"], json!([]), "{command}");
        }
    }
}

#[test]
fn hooks_can_stop_a_commit_and_change_its_message() {
    let workspace = project("mv origin project");
    workspace.bash(
        r#"cd project/.git/hooks; echo '! git diff --cached | grep -q ^+forbidden' > pre-commit
        printf '#!/bin/sh\necho "Checked: yes" >> "$1"\n' > commit-msg; chmod +x pre-commit commit-msg"#,
    );
    let script = "echo forbidden >> src/big; git commit -qam one; echo $?; git status -s; git commit -qm two; git log -1 --format=%B";
    let ours: Vec<_> = Host::selected_virtual()
        .into_iter()
        .map(|host| stdout(&run(&workspace, host, "cow", script)))
        .collect();
    let expected = workspace.bash(&format!("set +e; {IDENTITY}; cd project; {script}"));
    assert!(expected.starts_with("1\n") && expected.contains("Checked: yes"));
    ours.iter().for_each(|ours| assert_eq!(*ours, expected));
}

#[test]
fn a_signal_leaves_no_lock_behind() {
    let workspace = project("mv origin project");
    // It holds the index while it reads the message.
    let script = "mkfifo /tmp/message; exec 3<> /tmp/message; git commit -F - < /tmp/message &
        until [[ -e .git/index.lock ]]; do sleep 0.01; done; kill $!; wait $!; echo $?";
    for host in Host::selected_virtual() {
        let output = run(&workspace, host, "cow", script);
        assert_eq!(stdout(&output), "143\n");
        assert_eq!(output.json()["changes"], json!([]));
    }
}
