//! What an apply takes only when it is named.

use crate::{draft, edit, fails, project, succeeds, tree};
use tellin_tests::Host;

const PROJECT: &str = "
    git init -q; git init -q nested; git init -q --bare bare; mkdir tools own; echo : > tools/check
    git -C nested config core.hooksPath ../own; git config include.path ../shared.conf; ln -s ../../tools/check .git/hooks/pre-push
    ln -s /etc outside";

#[test]
fn what_makes_git_run_code_and_links_that_lead_out_wait_to_be_named() {
    for (script, path) in [
        ("echo x > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("echo '[core] pager = x' >> .git/config", ".git/config"),
        (
            "echo x > nested/.git/hooks/post-merge",
            "nested/.git/hooks/post-merge",
        ),
        ("echo x > bare/hooks/update", "bare/hooks/update"),
        (
            "ln -s .git/hooks h; echo x > h/post-merge; rm h",
            ".git/hooks/post-merge",
        ),
        ("echo 'gitdir: ../bare' > tools/.git", "tools/.git"),
        ("echo x > shared.conf", "shared.conf"),
        ("echo x >> tools/check", "tools/check"),
        ("ln .git/config alias", "alias"),
        ("ln -s /etc/passwd link", "link"),
        ("ln -s ../../home tools/up", "tools/up"),
        ("ln -s outside/passwd chain", "chain"),
    ] {
        let workspace = project(PROJECT);
        edit(
            &workspace,
            Host::Vfs,
            &format!("{script}; echo fine > ordinary; ln -s ../ordinary tools/inside"),
        );
        let shown = succeeds(draft(&workspace, "show"));
        assert!(
            shown.stdout.starts_with("# held back")
                && shown.stderr.contains(&format!(": {path}\n")),
            "{shown:?}"
        );
        let applied = succeeds(draft(&workspace, "apply -- ."));
        assert!(
            applied
                .stderr
                .starts_with("tellin: applied 2 changes\ntellin: held back"),
            "{script}: {applied:?}"
        );
        fails(draft(&workspace, "apply"), &format!(": {path}\n"));
        let before = tree(&workspace, false);
        assert_eq!(
            succeeds(draft(&workspace, &format!("apply -- {path}"))).stderr,
            "tellin: applied 1 change\n"
        );
        assert_ne!(tree(&workspace, false), before);
    }
}

#[test]
fn a_folder_of_hooks_that_the_settings_name_is_held_back_too() {
    let workspace =
        project("git init -q; git config core.hooksPath tools/hooks; mkdir tools elsewhere");
    edit(
        &workspace,
        Host::Vfs,
        "echo x > elsewhere/pre-commit; ln -s ../elsewhere tools/hooks",
    );
    fails(draft(&workspace, "apply"), "nothing was applied");
    assert_eq!(workspace.bash("find tools elsewhere -mindepth 1"), "");
}

#[test]
fn a_repository_that_is_moved_or_removed_whole_is_not() {
    let workspace = project("git init -q a; git init -q b; ln -s /etc a/etc");
    edit(&workspace, Host::Vfs, "mv a moved; rm -rf b");
    assert!(
        !succeeds(draft(&workspace, "apply"))
            .stderr
            .contains("held back")
    );
    assert_eq!(
        workspace.bash("ls; git -C moved status --short"),
        "moved\n?? etc\n"
    );
}

#[test]
fn a_snapshot_has_no_base_so_its_edits_wait_to_be_named() {
    for host in Host::selected_virtual() {
        let workspace = project("echo one > f");
        succeeds(workspace.run(
            host,
            &[
                "--mount",
                ".",
                "--save",
                "../tmp/st",
                "-c",
                "echo agent | tee -a f new",
            ],
        ));
        workspace.bash("echo person >> f");
        let output = workspace.run(
            host,
            &["--load", "../tmp/st", "--apply", "--rehearse", "true"],
        );
        assert!(
            output
                .stderr
                .contains("it is from a snapshot, and the file may have changed since: f\n"),
            "{output:?}"
        );
        assert_eq!(workspace.bash("cat f new"), "one\nperson\nagent\n");
        succeeds(draft(&workspace, "apply -- f"));
        assert_eq!(workspace.read("f"), "one\nagent\n");
    }
}
