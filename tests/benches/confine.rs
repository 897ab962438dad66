//! What `--confine` costs: `cargo xtask bench confine`.

use std::path::Path;
use std::process::{Command, Stdio};
use tellin_tests::measure::{compare, job, medians};
use tellin_tests::{Host, Server, Workspace};

fn succeeds(command: &mut Command) -> impl FnMut() {
    command.stdout(Stdio::null());
    move || assert!(command.status().unwrap().success(), "{command:?}")
}

/// With the mounts that tellin makes. Also returns its name for the report.
fn bubblewrap(workspace: &Workspace) -> (Command, &'static str) {
    let mut command = workspace.command("bwrap");
    command.args(["--unshare-all", "--die-with-parent", "--new-session"]);
    for folder in [
        "/bin", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/sbin", "/usr",
    ] {
        match Path::new(folder).read_link() {
            Ok(target) => command.arg("--symlink").arg(target).arg(folder),
            Err(_) => command.args(["--ro-bind-try", folder, folder]),
        };
    }
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    let [home, programs, project] =
        ["home", "bin", "work"].map(|name| workspace.path(name).display().to_string());
    for folder in ["/tmp", "/var/tmp", "/run", &home] {
        command.args(["--tmpfs", folder]);
    }
    let has_overlays = workspace.bash("bwrap --help").contains("--tmp-overlay");
    for folder in [&programs, &project] {
        match has_overlays {
            true => command.args(["--overlay-src", folder, "--tmp-overlay", folder]),
            false => command.args(["--bind", folder, folder]),
        };
    }
    let name = if has_overlays {
        "bubblewrap"
    } else {
        "a bubblewrap too old for overlays"
    };
    (command, name)
}

fn start_up() {
    let workspace = Workspace::default();
    workspace.bash("git init -q; touch {1..100}; git add -A");
    let (mut ours, (mut theirs, name)) = (workspace.tellin(Host::Confine), bubblewrap(&workspace));
    ours.args(["-c", "true"]);
    theirs.args(["tellin", "-c", "true"]);
    compare(
        "start-up",
        name,
        300,
        [&mut succeeds(&mut ours), &mut succeeds(&mut theirs)],
    );
}

fn requests() {
    const TREE: &str = "git init -q; printf 'target\\n*.o\\n' > .gitignore
        for d in {1..1000}; do mkdir $d; (cd $d; touch {1..100}); done; git add -A";
    const BUILDS: [(&str, &str); 2] = [
        (
            "in one folder",
            "for d in {1..1000}; do mkdir -p target/$d; for f in {1..20}; do : > target/$d/$f; done; done",
        ),
        (
            "among the sources",
            "for d in {1..1000}; do for f in {1..20}; do : > $d/$f.o; done; done",
        ),
    ];
    // A native session that never writes needs no tree.
    let (workspace, empty) = (Workspace::default(), Workspace::default());
    workspace.bash(TREE);
    let [mut large, mut small] =
        [&workspace, &empty].map(|workspace| workspace.tellin(Host::Confine));
    let [large, small] = [&mut large, &mut small].map(|command| command.args(["-c", "true"]));
    compare(
        "start-up in a tree of 100,000 files",
        "an empty one",
        9,
        [&mut succeeds(large), &mut succeeds(small)],
    );
    let native = Server::start(&empty, Host::Native);
    for (place, build) in BUILDS {
        let confined = Server::start(&workspace, Host::Confine);
        let [mut ours, mut theirs] = [&confined, &native].map(Server::connect);
        assert_eq!(ours.run(build)["status"], 0);
        let [with, without] = medians(
            1000,
            [
                &mut || assert_eq!(ours.run("true")["status"], 0),
                &mut || assert_eq!(theirs.run("true")["status"], 0),
            ],
        );
        println!(
            "a request there, after 20,000 ignored files {place}: {with:.2?}, and natively {without:.2?}"
        );
        confined.process.signal("SIGTERM");
        confined.process.finish();
    }
}

fn build() {
    let workspace = Workspace::default();
    workspace.bash(
        r#"git init -q; echo target > .gitignore; printf '[workspace]\nresolver = "3"\nmembers = ["c*"]\n' > Cargo.toml
        for c in {1..10}; do
            mkdir -p c$c/src; printf '[package]\nname = "c%s"\nedition = "2024"\n' $c > c$c/Cargo.toml
            for f in {1..50}; do echo "fn f$f() { println!(\"{:?}\", std::env::args().map(|a| a.len() + $f).max()); }"; done > c$c/src/main.rs
            echo "fn main() { $(printf 'f%s();' {1..50}) }" >> c$c/src/main.rs
        done"#,
    );
    let script = "cargo build --quiet --offline --target-dir target && rm -r target";
    compare(
        "a Cargo build of 10 programs",
        "the native time",
        7,
        [
            &mut job(&workspace, &["tellin", "--confine", "-c", script]),
            &mut job(&workspace, &["tellin", "-c", script]),
        ],
    );
}

fn main() {
    if cfg!(target_os = "linux") {
        start_up();
        requests();
        build();
    }
}
