//! `tellin draft apply` and `undo`.

use crate::{draft, edit, fails, project, succeeds, tree};
use tellin_tests::{Host, Process};

#[test]
fn a_folder_that_cannot_be_emptied_is_still_moved_whole() {
    for host in Host::selected_virtual() {
        let workspace = project("mkdir -p d/a d/z; echo keep > d/z/f; touch d/a/x; chmod 555 d/a");
        let (first, inodes) = (tree(&workspace, true), workspace.bash("stat -c %i d d/z/f"));
        succeeds(workspace.run(host, &["--apply", "--rehearse", "mv d e"]));
        assert_eq!(
            workspace.bash("ls -A; cat e/z/f; stat -c %i e e/z/f"),
            format!("e\nkeep\n{inodes}")
        );
        succeeds(draft(&workspace, "undo"));
        assert_eq!(tree(&workspace, true), first);
    }
}

#[test]
fn what_a_diff_does_not_show_stays() {
    let setup = "
        echo one | tee marked linked; ln linked twin; truncate -s 50M sparse; mkdir shared; chmod 2775 shared
        python3 -c 'import os; os.setxattr(\"marked\", \"user.note\", b\"kept\")'";
    let inspect = "
        python3 -c 'import os; print(os.getxattr(\"marked\", \"user.note\"))'; cat twin
        stat -c %a shared shared/inner new; [ $(stat -c %b sparse) -lt 1000 ]";
    for host in Host::selected_virtual()
        .into_iter()
        .filter(|_| cfg!(target_os = "linux"))
    {
        let workspace = project(setup);
        let script =
            "sed -i s/one/two/ marked; echo two | tee -a linked sparse new; mkdir shared/inner";
        let mut command = workspace.command("bash");
        command
            .args(["-c", "umask 027; exec tellin \"$@\"", "-"])
            .args(host.flags())
            .args(["--apply", "--rehearse", script]);
        succeeds(Process::run(&mut command));
        assert_eq!(
            workspace.bash(inspect),
            "b'kept'\none\ntwo\n2775\n2750\n640\n"
        );
    }
}

#[test]
fn another_users_file_keeps_its_owner_and_is_written_only_if_it_may_be() {
    let workspace = project("echo one | tee closed open");
    // Only root can set this up.
    for (name, mode) in [("closed", 0o644), ("open", 0o666)] {
        let path = workspace.path("work").join(name);
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(mode))
            .unwrap();
        if std::os::unix::fs::chown(path, Some(1), Some(1)).is_err() {
            return;
        }
    }
    edit(&workspace, Host::Vfs, "echo two | tee -a closed open");
    fails(draft(&workspace, "apply"), "closed: Permission denied");
    succeeds(draft(&workspace, "apply -- open"));
    assert_eq!(
        workspace.bash("stat -c %u closed open; cat closed open"),
        "1\n1\none\none\ntwo\n"
    );
}

#[test]
fn a_path_that_changed_since_it_was_first_touched_stops_the_whole_apply() {
    for (meanwhile, path) in [
        (
            "touch -r a stamp; echo owt > a; touch -r stamp a; rm stamp",
            "a",
        ),
        ("chmod +x a", "a"),
        ("rm a", "a"),
        ("echo theirs > new", "new"),
        ("echo theirs > gone/theirs", "gone/theirs"),
        ("echo theirs >> gone/b", "gone/b"),
        ("rmdir kept", "kept"),
    ] {
        let workspace = project("echo one > a; mkdir gone kept; echo b > gone/b");
        edit(
            &workspace,
            Host::Vfs,
            "echo two >> a; rm -r gone; echo new | tee new kept/new",
        );
        workspace.bash(meanwhile);
        let expected = tree(&workspace, true);
        edit(&workspace, Host::Vfs, "echo later > other");
        let conflict = format!("changed on disk meanwhile: {path}\n");
        assert!(
            succeeds(draft(&workspace, "show"))
                .stderr
                .ends_with(&conflict)
                || path == "kept",
            "{meanwhile}"
        );
        if path != "kept" {
            fails(draft(&workspace, "apply"), &conflict);
            assert_eq!(tree(&workspace, true), expected);
        }
        succeeds(draft(&workspace, "apply -- other"));
    }
}

#[test]
fn undo_refuses_to_overwrite_later_edits() {
    for (later, path) in [
        ("echo mine >> a", "a"),
        ("echo mine > d/mine", "d/mine"),
        ("echo mine > b", "b"),
    ] {
        let workspace = project("echo one | tee a b");
        edit(&workspace, Host::Vfs, "echo two >> a; rm b; mkdir d");
        succeeds(draft(&workspace, "apply"));
        workspace.bash(later);
        let expected = tree(&workspace, true);
        fails(
            draft(&workspace, "undo"),
            &format!("nothing was undone: changed on disk meanwhile: {path}\n"),
        );
        assert_eq!(tree(&workspace, true), expected);
    }
}

#[test]
fn a_part_is_applied_with_the_folders_that_it_needs() {
    let workspace = project("mkdir sub; echo one | tee a sub/a");
    edit(
        &workspace,
        Host::Vfs,
        "echo two | tee -a a sub/a; mkdir -p n/deep; touch n/deep/{x,y}",
    );
    workspace.bash("cd sub; tellin draft apply -- a ../n/deep/x");
    assert_eq!(
        workspace.bash("cat a sub/a; ls n/deep"),
        "one\none\ntwo\nx\n"
    );
    workspace.bash("cd sub; ! tellin draft apply -- a");
    succeeds(draft(&workspace, "apply -- /workspace/n"));
    fails(
        draft(&workspace, "apply -- a nope"),
        "nope: the draft has no change there",
    );
    fails(draft(&workspace, "apply --"), "needs paths");
    assert_eq!(workspace.bash("cat a; ls n/deep"), "one\nx\ny\n");
}

#[test]
fn only_what_was_reviewed_is_applied() {
    let workspace = project("echo one > a");
    edit(&workspace, Host::Vfs, "echo reviewed > a");
    succeeds(draft(&workspace, "show"));
    edit(&workspace, Host::Vfs, "echo unseen > a");
    fails(
        draft(&workspace, "apply"),
        "since it was shown, so show it again: a\n",
    );
    succeeds(workspace.run(
        Host::Vfs,
        &["--mount", ".", "--draft", "newer", "-c", "echo other > b"],
    ));
    succeeds(draft(&workspace, "show d"));
    fails(
        draft(&workspace, "apply"),
        "newer is the newest draft, but d was shown last",
    );
    succeeds(draft(&workspace, "apply d"));
    assert_eq!(workspace.bash("grep -r ."), "a:unseen\n");
}

#[test]
fn of_applies_that_run_at_once_one_wins() {
    let workspace = project("touch f{1..50}");
    for name in ["x", "y"] {
        let script = format!("echo {name} | tee f*");
        succeeds(workspace.run(Host::Vfs, &["--mount", ".", "--draft", name, "-c", &script]));
    }
    let start = |name| {
        Process::start(
            workspace
                .tellin(Host::Native)
                .args(["draft", "apply", name]),
        )
    };
    let outputs = ["x", "y", "x", "y"].map(start).map(Process::finish);
    assert_eq!(
        outputs
            .iter()
            .filter(|output| output.stderr == "tellin: applied 50 changes\n")
            .count(),
        1,
        "{outputs:?}"
    );
    assert_eq!(
        workspace.bash("sort -u f* | wc -l; ls -A | wc -l"),
        "1\n50\n"
    );
}

#[test]
fn a_file_is_as_new_as_its_apply_unless_the_script_chose_its_time() {
    let workspace = project("echo one > old; touch -d @86400 old");
    edit(
        &workspace,
        Host::Vfs,
        "echo new > new; cp -p old copy; touch -d @5 set; mv old moved",
    );
    workspace.bash("sleep 0.05; touch stamp; sleep 0.05; tellin draft apply");
    assert_eq!(
        workspace.bash("[ new -nt stamp ]; stat -c %Y copy set moved"),
        "86400\n5\n86400\n"
    );
}

/// Runs `script` where it can mount filesystems, on a system that lets anyone do that.
fn with_mounts(script: &str) -> Option<String> {
    let workspace = project("true");
    let run = |script: &str| {
        Process::run(
            workspace
                .command("sh")
                .args(["-c", "unshare -rm bash -ec \"$0\"", script]),
        )
    };
    (run("mount -t tmpfs none .").status == Some(0)).then(|| succeeds(run(script)).stdout)
}

#[test]
fn a_mount_point_moves_with_its_folder_and_files_move_across_it() {
    let script = "
        mkdir -p d/m d/z; mount -t tmpfs none d/m; echo f > d/z/f; mkdir d/m/sub; echo g > d/m/sub/g
        try() { tellin --vfs --apply --rehearse \"$1\" > /dev/null || echo refused; grep -r . | sort | xargs; }
        try 'mv d e'; try 'rm -r e'; try 'mv e/m/sub e/z; mv e/z/f e/m'
        tellin draft undo; tellin draft undo; try :";
    let (first, moved) = ("d/m/sub/g:g d/z/f:f", "e/m/sub/g:g e/z/f:f");
    if let Some(printed) = with_mounts(script) {
        assert_eq!(
            printed,
            format!("{moved}\nrefused\n{moved}\ne/m/f:f e/z/sub/g:g\n{first}\n")
        );
    }
}

#[test]
fn a_disk_that_runs_out_of_inodes_or_space_keeps_its_files() {
    let script = "
        mkdir small; mount -t tmpfs -o nr_inodes=5,size=100k none small; cd small; mkdir d; echo keep > d/f; touch x y
        try() { tellin --vfs --apply --rehearse \"$1\" > /dev/null || echo refused; find . | sort | xargs; cat */f; }
        try 'mv d e; touch new'; try 'mv d e'; rm x y; try 'seq 100000 > e/f'";
    if let Some(printed) = with_mounts(script) {
        assert_eq!(
            printed,
            "refused\n. ./d ./d/f ./x ./y\nkeep\n. ./e ./e/f ./x ./y\nkeep\nrefused\n. ./e ./e/f\nkeep\n"
        );
    }
}
