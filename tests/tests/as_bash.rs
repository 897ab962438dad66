//! tellin under the name `bash`, called in the ways that coding agents call their shell.

use std::os::unix::process::CommandExt;
use tellin_tests::{Host, Output, Process, Workspace};

fn home() -> Workspace {
    let workspace = Workspace::default();
    workspace.write("../home/.bash_profile", "PROFILE=read\n");
    workspace.write(
        "../home/.bashrc",
        "RC=read\nshopt -s extglob globstar\nset -o pipefail\nalias shout='tr a-z A-Z'\n\
         pick() { case $1 in +([0-9])) echo number;; *) cat <<-END\n\tother $1\n\tEND\n esac; }\n",
    );
    workspace
}

fn ours(workspace: &Workspace, args: &[&str]) -> Output {
    Process::run(workspace.tellin(Host::Native).arg0("bash").args(args))
}

fn same_as_bash(workspace: &Workspace, args: &[&str]) -> String {
    let (found, expected) = (
        ours(workspace, args),
        Process::run(workspace.command("bash").args(args)),
    );
    assert_eq!(
        (&found.stdout, found.status),
        (&expected.stdout, expected.status),
        "{args:?}: {}",
        found.stderr
    );
    found.stdout
}

#[test]
fn each_kind_of_shell_reads_the_files_that_bash_reads() {
    let (workspace, script) = (home(), r#"echo "$0 ${PROFILE-} ${RC-}"; exit 3"#);
    for flags in [
        &["-c"][..],
        &["-lc"],
        &["-c", "-l"],
        &["--login", "-c"],
        &["-ic"],
        &["-ilc"],
        &["--norc", "-ic"],
    ] {
        same_as_bash(&workspace, &[flags, &[script]].concat());
    }
    assert_eq!(ours(&workspace, &["-ic", script]).stdout, "bash  read\n");
}

#[test]
fn the_version_begins_as_bashs_does_and_then_says_what_it_is() {
    let version = ours(&Workspace::default(), &["--version"]).stdout;
    assert!(
        version.starts_with("GNU bash, version 5.2.15(1)-release ("),
        "{version}"
    );
    assert!(
        version.lines().nth(1).unwrap().starts_with("tellin "),
        "{version}"
    );
}

#[test]
fn a_snapshot_of_functions_options_and_aliases_can_be_sourced() {
    let workspace = home();
    let record = r#"source ~/.bashrc < /dev/null
        { echo 'unalias -a'; shopt -p
          declare -F | cut -d' ' -f3 | while read -r name; do
            echo "eval \"\$(echo '$(declare -f "$name" | base64)' | base64 -d)\""
          done
          set -o | grep on | awk '{ print "set -o " $1 }'; echo 'shopt -s expand_aliases'
          alias | sed 's/^alias /alias -- /'; declare -xp; } > snapshot"#;
    assert_eq!(ours(&workspace, &["-c", "-l", record]).stderr, "");
    let call =
        |command: &str| format!("source snapshot && eval '{command}' < /dev/null && pwd -P >| cwd");
    assert_eq!(
        same_as_bash(&workspace, &["-c", "-l", &call("pick 12; pick x | shout")]),
        "number\nOTHER X\n"
    );
    same_as_bash(&workspace, &["-c", "-l", &call("false | true")]);
}

#[test]
fn a_wrapper_that_reports_the_jobs_keeps_the_status() {
    let wrapper = "shopt -u promptvars nullglob extglob nocaseglob dotglob; { echo out; (exit 4); }; __code=$?; \
                   pgrep -g 0 > jobs 2>&1; exit $__code;";
    assert_eq!(same_as_bash(&home(), &["-c", wrapper]), "out\n");
}
