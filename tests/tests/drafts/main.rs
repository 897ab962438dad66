//! Drafts: how they are kept, shown, applied and undone.

mod applying;
mod commits;
mod faults;
mod held_back;
mod keeping;
mod random;
mod rehearsal;
mod showing;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use tellin_tests::{Host, Output, Process, Workspace};

/// A workspace in which `setup` has run under real bash.
fn project(setup: &str) -> Workspace {
    let workspace = Workspace::default();
    workspace.bash(setup);
    workspace
}

/// Runs `tellin draft`.
fn draft(workspace: &Workspace, args: &str) -> Output {
    Process::run(
        workspace
            .tellin(Host::Native)
            .arg("draft")
            .args(args.split(' ')),
    )
}

fn succeeds(output: Output) -> Output {
    assert_eq!(output.status, Some(0), "{output:?}");
    output
}

#[track_caller]
fn fails(output: Output, reason: &str) {
    assert!(
        output.status.is_some_and(|status| status != 0) && output.stderr.contains(reason),
        "{output:?}"
    );
}

/// Adds what `script` does to the draft `d`.
fn edit(workspace: &Workspace, host: Host, script: &str) -> String {
    succeeds(workspace.run(host, &["--mount", ".", "--draft", "d", "-c", script])).stdout
}

/// Every path in the project, with its mode, its number of names and its contents, and with each file's time if asked.
fn tree(workspace: &Workspace, with_times: bool) -> Vec<String> {
    fn describe(path: &Path, shown: &Path, with_times: bool, lines: &mut Vec<String>) {
        let found = fs::symlink_metadata(path).unwrap();
        let details = if found.is_file() {
            let time = with_times.then(|| found.modified().unwrap());
            format!(
                "{} {time:?} {}",
                found.nlink(),
                fs::read(path).unwrap_or_default().escape_ascii()
            )
        } else {
            fs::read_link(path)
                .unwrap_or_default()
                .display()
                .to_string()
        };
        lines.push(format!("{} {:o} {details}", shown.display(), found.mode()));
        for entry in found
            .is_dir()
            .then(|| fs::read_dir(path))
            .into_iter()
            .flatten()
            .flatten()
            .flatten()
        {
            describe(
                &entry.path(),
                &shown.join(entry.file_name()),
                with_times,
                lines,
            );
        }
    }
    let mut lines = Vec::new();
    describe(
        &workspace.path("work"),
        Path::new("."),
        with_times,
        &mut lines,
    );
    lines.sort();
    lines
}
