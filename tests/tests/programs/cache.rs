//! The cache of compiled programs.

use crate::{command, is_selected, program};
use tellin_tests::{Host, Process, Workspace};

const FOLDER: &str = "../home/.cache/tellin/compiled";

fn exiting_with(workspace: &Workspace, status: i32) -> [String; 2] {
    let body = format!("(call $exit (i32.const {status}))");
    program(workspace, "it", &command(&body))
}

fn status(workspace: &Workspace, flags: &[String]) -> Option<i32> {
    let mut tellin = workspace.tellin(Host::Sandbox);
    Process::run(tellin.args(flags).args(["-c", "it"])).status
}

#[test]
fn a_module_is_compiled_once_and_a_doubtful_entry_is_never_loaded() {
    if !is_selected() {
        return;
    }
    let workspace = Workspace::default();
    assert_eq!(status(&workspace, &exiting_with(&workspace, 5)), Some(5));
    workspace.bash(&format!("mv {FOLDER}/* five"));
    let flags = exiting_with(&workspace, 7);
    assert_eq!(status(&workspace, &flags), Some(7));
    assert_eq!(
        workspace.bash(&format!("stat -c %a {FOLDER} {FOLDER}/*")),
        "700\n600\n"
    );
    // A new entry is another file. The link keeps the old one's inode from being used again.
    for (harm, is_compiled_again) in [
        (":", false),
        ("truncate -s -100 $entry", true),
        (": > $entry", true),
        (
            "printf '\\252' | dd of=$entry bs=1 seek=4100 conv=notrunc status=none",
            true,
        ),
        ("cat five > $entry", true),
        ("chmod g+w $entry", true),
    ] {
        workspace.bash(&format!(
            "entry=$(echo {FOLDER}/*); {harm}; ln -f $entry earlier"
        ));
        assert_eq!(status(&workspace, &flags), Some(7), "{harm}");
        let is_new = workspace.bash(&format!("[ {FOLDER}/* -ef earlier ] || echo new")) == "new\n";
        assert_eq!(is_new, is_compiled_again, "{harm}");
    }
    workspace.bash(&format!("rm {FOLDER}/*; chmod 777 {FOLDER}"));
    assert_eq!(status(&workspace, &flags), Some(7));
    assert_eq!(workspace.bash(&format!("ls -A {FOLDER}")), "");
}

#[test]
fn sessions_that_start_at_once_leave_one_entry_that_no_mount_shows() {
    if !is_selected() {
        return;
    }
    let workspace = Workspace::default();
    let flags = exiting_with(&workspace, 7);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(status(&workspace, &flags), Some(7)));
        }
    });
    assert_eq!(workspace.bash(&format!("ls -A {FOLDER} | wc -l")), "1\n");
    let script = "cd .cache/tellin; ls; mkdir compiled || touch compiled/planted || echo refused";
    let output = workspace.run(Host::Sandbox, &["--mount", "../home:rw", "-c", script]);
    assert_eq!(output.stdout, "refused\n");
}
