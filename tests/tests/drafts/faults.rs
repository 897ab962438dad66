//! An apply and an undo that fail at each system call in turn, or are killed there. strace injects both.
#![cfg(target_os = "linux")]

use crate::{project, succeeds, tree};
use std::collections::BTreeMap;
use std::path::PathBuf;
use tellin_tests::{Host, Output, Process, Workspace};

const PROJECT: &str = "
    mkdir -p moved/closed gone/deep; echo a | tee edited moved/closed/b gone/deep/c linked replaced tool > /dev/null
    ln linked twin; ln -s edited link; chmod 555 moved/closed";
/// One of each kind of step.
const SCRIPT: &str = "
    echo more | tee -a edited linked > /dev/null; mv moved there; rm -r gone; ln -sf tool link; chmod +x tool
    rm replaced; mkdir replaced; echo new > replaced/inner; chmod 500 replaced";
/// The calls that leave the disk as it is. To be killed at one of them is to be killed after the one before.
const ONLY_LOOK: [&str; 11] = [
    "newfstatat",
    "statx",
    "fstat",
    "read",
    "pread64",
    "close",
    "getdents64",
    "readlink",
    "readlinkat",
    "flistxattr",
    "fcntl",
];

struct Bench {
    workspace: Workspace,
    state: PathBuf,
    _other_filesystem: Option<tempfile::TempDir>,
}

impl Bench {
    /// An apply copies the old files to a store on another filesystem, and renames them to one on the same.
    fn new(store_is_distant: bool) -> Self {
        let workspace = project(PROJECT);
        let other = store_is_distant.then(|| tempfile::tempdir_in("/dev/shm").unwrap());
        let folder = other
            .as_ref()
            .map_or(workspace.path("home"), |other| other.path().into());
        workspace.hand_over(&folder);
        Self {
            workspace,
            state: folder.join("state"),
            _other_filesystem: other,
        }
    }

    fn run(&self, program: &str, args: &[&str]) -> Output {
        Process::run(
            self.workspace
                .command(program)
                .args(args)
                .env("XDG_STATE_HOME", &self.state),
        )
    }

    fn traced(&self, action: &str, fault: &[&str]) -> Output {
        let strace = ["-qq", "-o", "../tmp/trace", "-e", "trace=%file,%desc"];
        self.run(
            "strace",
            &[&strace, fault, &["tellin", "draft", action, "d"]].concat(),
        )
    }

    fn bash(&self, script: &str) {
        succeeds(self.run("bash", &["-ec", script]));
    }

    /// Each call of `action` from its first use of the store on, by its name and its number among those of that name.
    fn calls(&self, action: &str) -> Vec<(String, usize)> {
        succeeds(self.traced(action, &[]));
        let (mut counts, mut calls) = (BTreeMap::new(), Vec::new());
        for line in self.workspace.read("../tmp/trace").lines() {
            let name = line.split('(').next().unwrap().to_owned();
            let number = *counts
                .entry(name.clone())
                .and_modify(|count| *count += 1)
                .or_insert(1);
            if (!calls.is_empty() || line.contains("drafts/d/log")) && name != "mmap" {
                calls.push((name, number));
            }
        }
        calls
    }
}

fn every_fault_leaves_a_whole_tree(action: &str, store_is_distant: bool, kills: bool) {
    let bench = Bench::new(store_is_distant);
    let first = tree(&bench.workspace, true);
    succeeds(
        bench.run(
            "tellin",
            &[
                Host::Vfs.flags(),
                &["--mount", ".", "--draft", "d", "-c", SCRIPT],
            ]
            .concat(),
        ),
    );
    if action == "undo" {
        succeeds(bench.run("tellin", &["draft", "apply", "d"]));
    }
    let start = tree(&bench.workspace, false);
    bench.bash("cp -a . ../tmp/work; cp -a $XDG_STATE_HOME ../tmp/state");
    let calls = bench.calls(action);
    let end = tree(&bench.workspace, false);
    assert!(start != end && calls.len() > 100, "{calls:?}");

    let mut endings = [0, 0];
    for (name, number) in calls
        .iter()
        .filter(|(name, _)| !kills || !ONLY_LOOK.contains(&name.as_str()))
    {
        bench.bash("chmod -R u+rwx . $XDG_STATE_HOME; rm -rf ./* $XDG_STATE_HOME; cp -a ../tmp/work/. .; cp -a ../tmp/state $XDG_STATE_HOME");
        let fault = format!(
            "inject={name}:{}:when={number}",
            if kills { "signal=KILL" } else { "error=EIO" }
        );
        let output = bench.traced(action, &["-e", &fault]);
        if kills {
            assert_eq!(output.status, Some(137), "{fault}: {output:?}");
            assert_eq!(
                succeeds(bench.run("tellin", &["draft", "list"])).stderr,
                "",
                "{fault}"
            );
        }
        let found = tree(&bench.workspace, false);
        assert!(
            found == start || found == end,
            "{fault}: {output:?} left {found:#?}"
        );
        assert!(
            kills || (found == end) == (output.status == Some(0)),
            "{fault}: {output:?}"
        );
        endings[usize::from(found == end)] += 1;
        // Wherever it stopped, the draft is whole too: it still leads to the other tree.
        let is_applied = (found == end) == (action == "apply");
        let then = bench.run(
            "tellin",
            &["draft", if is_applied { "undo" } else { "apply" }, "d"],
        );
        assert_eq!(then.status, Some(0), "after {fault}: {then:?}");
        let expected = if is_applied {
            &first
        } else if action == "apply" {
            &end
        } else {
            &start
        };
        assert_eq!(
            &tree(&bench.workspace, is_applied),
            expected,
            "after {fault}"
        );
    }
    println!(
        "{action}: {} faults left the tree as it was, and {} left it changed",
        endings[0], endings[1]
    );
    assert!(endings[0] > 0 && endings[1] > 0);
}

#[test]
fn an_apply_that_fails_anywhere_is_whole_or_nothing() {
    every_fault_leaves_a_whole_tree("apply", false, false);
}

#[test]
fn an_undo_that_fails_anywhere_is_whole_or_nothing() {
    every_fault_leaves_a_whole_tree("undo", false, false);
}

#[test]
fn an_apply_that_is_killed_anywhere_is_whole_or_nothing() {
    every_fault_leaves_a_whole_tree("apply", false, true);
}

#[test]
fn an_undo_that_is_killed_anywhere_is_whole_or_nothing() {
    every_fault_leaves_a_whole_tree("undo", false, true);
}

#[test]
fn the_same_holds_for_an_apply_with_the_store_on_another_filesystem() {
    for kills in [false, true] {
        every_fault_leaves_a_whole_tree("apply", true, kills);
    }
}

#[test]
fn the_same_holds_for_an_undo_with_the_store_on_another_filesystem() {
    for kills in [false, true] {
        every_fault_leaves_a_whole_tree("undo", true, kills);
    }
}
