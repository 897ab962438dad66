//! Commits that a session makes.

use crate::{draft, edit, fails, project, succeeds};
use tellin_tests::{Host, Workspace};

const PROJECT: &str =
    "git init -qb main; git config user.name Ann; git config user.email ann@example.org
    echo one > file; git add file; git commit -qm First; echo mine > untracked";
const COMMITTING: &str =
    "echo two >> file; git commit -qam 'Add a line'; git add -A; git commit -qm $'Add \\e[1m more'";
/// Has git write the index anew, with nothing else staged.
const REFRESHING: &str = "touch -d yesterday file; git status > /dev/null";
const STATE: &str = "git fsck --strict --no-dangling 2>&1; git log --format=%s; git status -s";

fn committed(host: Host, setup: &str) -> Workspace {
    let workspace = project(&format!("{PROJECT}; {setup}"));
    edit(&workspace, host, COMMITTING);
    workspace
}

fn hosts() -> Vec<Host> {
    let walled = |host: &Host| *host != Host::Native;
    Host::selected().into_iter().filter(walled).collect()
}

#[test]
fn they_are_shown_by_subject_and_can_be_applied_and_undone() {
    for (host, setup) in hosts()
        .into_iter()
        .flat_map(|host| [(host, ":"), (host, "git gc -q")])
    {
        let workspace = committed(host, setup);
        let start = workspace.bash("git rev-parse --short HEAD");
        for form in ["show", "show --stat"] {
            let shown = succeeds(draft(&workspace, form)).stdout;
            let lines = Vec::from_iter(shown.lines());
            assert!(
                lines[0].starts_with(&format!("# branch main: from {} to ", start.trim()))
                    && lines[1].ends_with(" more")
                    && lines[2].ends_with(": Add a line")
                    && !shown.contains(".git")
                    && !shown.contains('\x1b'),
                "{shown}"
            );
        }
        workspace.bash(&format!("{REFRESHING}; git hash-object -w untracked"));
        assert!(!succeeds(draft(&workspace, "apply")).stderr.contains("held"));
        assert_eq!(
            workspace.bash(STATE),
            "Add \x1b[1m more\nAdd a line\nFirst\n"
        );
        workspace.bash(REFRESHING);
        succeeds(draft(&workspace, "undo"));
        assert_eq!(workspace.bash(STATE), "First\n?? untracked\n");
    }
}

#[test]
fn they_are_not_applied_once_the_branch_or_the_index_has_moved() {
    for (setup, meanwhile, path) in [
        (
            ":",
            "git commit -q --allow-empty -m Other",
            "refs/heads/main",
        ),
        (
            "git gc -q",
            "git commit -q --allow-empty -m Other; git gc -q",
            "refs/heads/main",
        ),
        (":", "git add untracked", ".git/index"),
        (":", "git checkout -qb other", "HEAD"),
    ] {
        let workspace = committed(Host::Vfs, setup);
        let before = workspace.bash(&format!("{meanwhile}; {STATE}"));
        fails(draft(&workspace, "apply"), path);
        assert_eq!(workspace.bash(STATE), before);
    }
}

#[test]
fn no_reference_is_left_without_its_objects() {
    let workspace = committed(Host::Vfs, ":");
    succeeds(draft(&workspace, "apply -- .git/refs/heads/main"));
    workspace.bash("git fsck --strict");
    for keeping in [
        "git branch kept",
        "git tag -am kept kept",
        "git update-ref refs/remotes/origin/kept HEAD",
    ] {
        let workspace = committed(Host::Vfs, ":");
        succeeds(draft(&workspace, "apply"));
        workspace.bash(keeping);
        fails(draft(&workspace, "undo"), "kept");
    }
}

#[test]
fn what_is_not_an_ordinary_commit_is_spelled_out() {
    let object = ".git/objects/ab/cdef0123456789abcdef0123456789abcdef01";
    for (script, path) in [
        (
            format!("mkdir -p .git/objects/ab; cp $(find .git/objects -type f | head -1) {object}"),
            object,
        ),
        (
            "echo /tmp > .git/objects/info/alternates".into(),
            "alternates",
        ),
        ("echo > .git/logs/HEAD".into(), "logs/HEAD"),
        ("echo code > .git/refs/odd".into(), "refs/odd"),
    ] {
        let workspace = project(PROJECT);
        edit(&workspace, Host::Vfs, &script);
        assert!(
            succeeds(draft(&workspace, "show")).stdout.contains(path),
            "{script}"
        );
    }
}

#[test]
fn an_index_that_would_reveal_a_secret_or_stage_a_hook_is_held_back() {
    for staging in [
        "git add .env",
        "git add key",
        "git update-index --assume-unchanged file",
        "mkdir .husky; echo : > .husky/pre-commit; git add .husky",
        "git update-index --split-index",
    ] {
        let workspace = project(&format!(
            "{PROJECT}; echo A=1 > .env; echo '-----BEGIN RSA PRIVATE KEY-----' > key
            cp .git/index made; export GIT_INDEX_FILE=made; {staging}"
        ));
        edit(&workspace, Host::Vfs, "cp made .git/index");
        fails(draft(&workspace, "apply"), ".git/index\n");
    }
}
