//! `search` looks at the files that the real Git tracks or would add.

use tellin_tests::{Host, Workspace};

const LISTED_BY_GIT: &str =
    "git ls-files -z --cached --others --exclude-standard | tr '\\0' '\\n' | sort";
const COMMIT: &str = "git -c user.name=a -c user.email=a@example.org commit -qm message";

/// Runs `setup` with bash, and compares the two lists in the folder `inside`. Returns the list.
fn compare(setup: &str, inside: &str) -> String {
    let workspace = Workspace::default();
    workspace.bash(&format!(
        "put() {{ for f; do mkdir -p \"$(dirname \"$f\")\"; echo x >> \"$f\"; done; }}; {setup}"
    ));
    let expected = workspace.bash(&format!("cd {inside}; {LISTED_BY_GIT}"));
    let found = workspace.run(
        Host::Native,
        &["-c", &format!("cd {inside}; search -Hl '^' | sort")],
    );
    assert_eq!(
        (&found.stdout, &found.stderr[..]),
        (&expected, ""),
        "{setup}"
    );
    expected.replace('\n', " ")
}

#[test]
fn tracked_files_are_found_in_every_kind_of_index() {
    for (init, after) in [
        ("", "git update-index --index-version 2"),
        ("", "git add -fN build/later"),
        ("", "git update-index --index-version 4"),
        ("", "git update-index --split-index; git add -f build/later"),
        (
            "--object-format=sha256",
            "git update-index --index-version 4",
        ),
        ("--object-format=sha256", COMMIT),
    ] {
        let setup = format!(
            "git init -q {init}; printf 'build/\\n*.log\\n' > .gitignore
             put a.log b.log build/deep/kept build/deep/made build/later; git add -f a.log build/deep/kept; {after}"
        );
        assert!(compare(&setup, ".").starts_with(".gitignore a.log build/deep/kept "));
    }
}

#[test]
fn the_global_file_is_found_wherever_git_looks() {
    for configure in [
        "put ~/.config/git/ignore; echo '*.tmp' > ~/.config/git/ignore",
        "git config --global core.excludesFile '~/my rules'",
        "git config core.excludesFile ~/'my rules'",
        "printf '[Core] # c\\r\\n ExcludesFile = \"~/my rules\" ; c\\r\\n' > ~/more; git config --global include.path more",
        "git config -f ~/more core.excludesFile '~/my rules'; git config --global includeIf.gitdir:work/.path more",
        "echo '*.TMP' > .git/info/exclude; git config core.ignoreCase true",
    ] {
        let setup = format!(
            "git init -q; echo '*.tmp' > ~/'my rules'; put a.tmp src/b.tmp src/c; {configure}"
        );
        assert_eq!(compare(&setup, "."), "src/c ");
    }
}

#[test]
fn a_linked_work_tree_has_its_own_index_and_the_shared_rules() {
    let setup = format!(
        "git init -q main; cd main; put a; git add a; {COMMIT}; echo '*.o' > .git/info/exclude
         git worktree add -q ../second; cd ../second; put src/b.o src/c.o; git add -f src/b.o"
    );
    assert_eq!(compare(&setup, "second/src"), "b.o ");
}

#[test]
fn random_rules_mean_what_they_do_to_git() {
    const NAMES: [&str; 9] = ["a", "b", "a.c", "{a,b}", "a ", "1", "!a", "#a", "a b"];
    const PIECES: [&str; 18] = [
        "a",
        "b",
        "*",
        "?",
        "**",
        "/",
        "/",
        ".c",
        "{a,b}",
        "\\ ",
        " ",
        "[a-b]",
        "[[:digit:]]",
        "\\!",
        "\\#",
        "[",
        "1",
        "}",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut setup = String::from("git init -q\n");
    for folder in 0..150 {
        let mut rule = || {
            let negation = if random.u8(..4) == 0 { "!" } else { "" };
            let pieces: String = (0..random.usize(1..4))
                .map(|_| PIECES[random.usize(..PIECES.len())])
                .collect();
            format!("'{negation}{pieces}'")
        };
        let rules = [rule(), rule(), rule()].join(" ");
        setup += &format!("cp -r ~/tree {folder}; printf '%s\\n' {rules} > {folder}/.gitignore\n");
    }
    let files = NAMES.map(|name| {
        format!(
            "~/tree/'{name}'{} ~/tree/b/a/'{name}'",
            if name == "b" { "/1" } else { "" }
        )
    });
    compare(&format!("put {}\n{setup}", files.join(" ")), ".");
}
