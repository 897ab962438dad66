//! The diff that `tellin draft show` and a rehearsal print.

use crate::{draft, edit, project, succeeds};
use tellin_tests::Host;

const PROJECT: &str = r"git init -q; mkdir -p sub/deep; printf 'caf\xe9\r\n' > sub/deep/latin; echo x > sub/deep/gone";
const SCRIPT: &str =
    r"printf 'th\xe9\r\n' >> deep/latin; rm deep/gone; seq 50000 > deep/long; echo noise";

#[test]
fn git_applies_it_from_any_folder_on_the_way_to_the_changes() {
    let real = project(PROJECT);
    real.bash(&format!("cd sub; {SCRIPT}"));
    for host in Host::selected_virtual() {
        let rehearse = format!("tellin --{} --rehearse \"$script\"", host.name());
        let json = format!("{rehearse} --json | jq -j .stdout");
        let shown = format!("{rehearse} > /dev/null; tellin draft show");
        for (command, folder) in [
            (&rehearse, ".."),
            (&format!("{rehearse} --agent"), "."),
            (&json, "deep"),
            (&shown, ".."),
        ] {
            let workspace = project(PROJECT);
            workspace.write("../tmp/script", SCRIPT);
            workspace.bash(&format!(
                "script=$(< ../tmp/script); cd sub; {{ {command}; }} > ~/diff; git -C {folder} apply ~/diff"
            ));
            assert_eq!(workspace.listing("sub"), real.listing("sub"), "{command}");
        }
    }
}

#[test]
fn a_change_under_dot_git_does_not_make_git_refuse_the_rest() {
    let workspace = project("git init -q");
    edit(
        &workspace,
        Host::Vfs,
        "echo x | tee .git/description .git/hooks/pre-commit ordinary",
    );
    assert_eq!(
        workspace
            .bash("tellin draft show | git apply; cat ordinary; ls .git/hooks/pre-commit || :"),
        "x\n"
    );
}

#[test]
fn a_change_can_be_read_after_the_disk_has_moved_on() {
    let workspace = project("echo one | tee a b");
    edit(&workspace, Host::Vfs, "echo two >> a; echo two >> b");
    workspace.bash("echo theirs > a");
    let diff = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n one\n+two\n";
    assert_eq!(succeeds(draft(&workspace, "show -- a")).stdout, diff);
    assert_eq!(
        draft(&workspace, "show --stat").stdout,
        "modified       +1 -0  a\nmodified       +1 -0  b\n"
    );
}

#[test]
fn at_a_terminal_it_has_colour_and_nothing_in_it_can_hide_a_line() {
    let workspace = project("echo old > a");
    edit(&workspace, Host::Vfs, r"printf 'evil\r\e[2Kfine\n' > a");
    let shown =
        workspace.bash("python3 -c 'import pty; pty.spawn([\"tellin\", \"draft\", \"show\"])'");
    assert!(
        shown.ends_with("\x1b[31m-old\x1b[m\r\n\x1b[32m+evil\\r\\u{1b}[2Kfine\x1b[m\r\n"),
        "{shown:?}"
    );
}
