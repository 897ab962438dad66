//! The home, its toolchains, and the hidden files.

use crate::{COMMIT, assert_refused, project, run, serve, stdout};
use tellin_tests::{Host, Process};

#[test]
fn toolchains_are_copy_on_write_without_credentials_and_outside_the_draft() {
    let workspace = project!(
        r#"cd; mkdir -p .cargo/{bin,registry} node/{bin,etc,lib/node_modules} plain/bin go/{pkg/mod,src} .ssh
        echo token | tee .cargo/credentials.toml node/etc/npmrc .npmrc .ssh/key plain/note go/src/note
        printf '[registry]\ntoken = "x"\n' > .cargo/config.toml; touch go/pkg/mod/m node/lib/node_modules/npm
        echo 'echo ran' > plain/bin/tool; chmod +x plain/bin/tool"#
    );
    let script = "tool; cd; echo new > .cargo/registry/r; rm go/pkg/mod/m; cat .cargo/config.toml; find . -type f | sort; changes";
    let path = format!(
        "{0}/node/bin:{0}/plain/bin:{0}:/usr/bin:/bin",
        workspace.path("home").display()
    );
    let before = workspace.listing("~/.cargo ~/go");
    let output = Process::run(
        workspace
            .tellin(Host::Confine)
            .env("PATH", path)
            .args(["-c", script]),
    );
    let files = "./.cargo/config.toml\n./.cargo/registry/r\n./node/lib/node_modules/npm\n./plain/bin/tool\n";
    assert_eq!(
        output.stdout,
        format!("ran\n[registry]\n{files}"),
        "{output:?}"
    );
    assert_eq!(workspace.listing("~/.cargo ~/go"), before);
}

#[test]
fn a_toolchain_inside_another_and_a_folder_of_scripts_keep_their_logins_too() {
    let workspace = project!(
        "cd; mkdir -p .nvm/versions/node/v1/etc .pyenv/versions/3/envs/e scripts/.ssh
        echo token | tee .nvm/versions/node/v1/etc/npmrc .pyenv/versions/3/{,envs/e/}pip.conf scripts/{.env.local,.ssh/key}
        touch .nvm/versions/node/v1/etc/plain scripts/plain"
    );
    let line = "PATH=~/scripts:$PATH tellin --confine -c 'cd; find . -type f | sort'";
    assert_eq!(
        workspace.bash(line),
        "./.nvm/versions/node/v1/etc/plain\n./scripts/plain\n"
    );
}

#[test]
fn the_home_is_no_project_unless_it_is_named() {
    let workspace = project!("mkdir ~/.config");
    for (folder, args) in [
        ("home", ["-c", "ls"]),
        ("", ["-c", "ls"]),
        ("home", ["--rehearse", "ls"]),
    ] {
        let mut command = workspace.tellin(Host::Confine);
        command.current_dir(workspace.path(folder)).args(args);
        assert_refused(Process::run(&mut command), "is or holds your home");
    }
    let named = "cd; tellin --confine --mount . -c 'ls -d .config'";
    assert_eq!(workspace.bash(named), ".config\n");
}

#[test]
fn a_project_cannot_name_a_folder_to_have_it_shown() {
    let workspace = project!(
        "mkdir -p .venv ~/private/bin; touch ~/private/note; echo home = ~/private/bin > .venv/pyvenv.cfg; echo gitdir: ~/private > .git"
    );
    assert_eq!(stdout(&workspace, &[], "ls ~"), "");

    // Nor with the help of a folder that came in the same archive.
    workspace.bash("mkdir ~/beside; echo $PWD/.git > ~/beside/gitdir; echo .. > ~/beside/commondir; echo gitdir: ~/beside > .git");
    assert_eq!(stdout(&workspace, &[], "ls ~"), "");

    // Nor with a link, where the user names a folder of programs or a script.
    workspace.bash(
        "ln -s ~/private tools; echo echo secret > ~/private/note; ln -s ~/private/note script",
    );
    let line = "PATH=$PWD/tools:$PATH tellin --confine --mount .:/w -c \"cat $PWD/tools/note\" || tellin --confine script || echo neither";
    assert_eq!(workspace.bash(line), "neither\n");
}

#[test]
fn git_knows_the_user_and_nothing_else_of_their_settings() {
    let workspace = project!(&format!(
        r#"touch f; {COMMIT}; git config --global include.path more; git config -f ~/more user.name 'A "B" C'
        git config --global user.email a@example.org; git config --global http.extraHeader secret; git worktree add -q ~/linked"#
    ));
    let script = "git commit -q --allow-empty -m second; git log -1 --format='%an %ae'; git config --list | grep -c secret || :";
    assert_eq!(
        stdout(&workspace, &[], script),
        "A \"B\" C a@example.org\n0\n"
    );
    assert_eq!(
        workspace.bash("cd ~/linked; tellin --confine -c 'git log --format=%s'"),
        "first\n"
    );
}

const SECRETS: &str = "mkdir -p app .aws; echo TOKEN=1 | tee .env app/.npmrc .aws/config extra.pem > /dev/null; ln .env twin
    echo '-----BEGIN OPENSSH PRIVATE KEY----- TOKEN' > deploy";

#[test]
fn hidden_files_cannot_be_read_changed_or_moved_on_any_mount() {
    let workspace = project!(&format!(
        "echo TOKEN=tracked > .env.test; {COMMIT}; {SECRETS}"
    ));
    let before = workspace.listing(".");
    for mount in [".:cow", ".:ro", ".:rw"] {
        let script = "grep -rl TOKEN * .[ae]*; for f in .env twin deploy app/.npmrc .aws; do
            rm -rf $f || mv $f moved || ln $f linked || chmod 777 $f || echo x > $f || continue; echo touched $f; done; ls -d .env";
        let output = run(&workspace, &["--mount", mount], script);
        assert_eq!(
            output.stdout, "extra.pem\n.env.test\n.env\n",
            "{mount}: {output:?}"
        );
        assert_eq!(workspace.listing("."), before);
    }
    let flags = ["--hide", "*.pem", "--show", ".aws/config"];
    assert_eq!(
        run(&workspace, &flags, "grep -rl TOKEN * .aws").stdout,
        ".aws/config\n"
    );
    let script = "echo a > app/a; python3 -c 'import os; os.rename(\"app\", \"b\")' 2> /dev/null || ls -A app; changes | count";
    assert_eq!(stdout(&workspace, &[], script), ".npmrc\na\n1\n");
}

#[test]
fn a_folder_that_cannot_be_looked_through_is_hidden_whole() {
    let workspace =
        project!("mkdir a b; echo TOKEN=1 | tee a/.env b/.env; chmod 300 a; chmod 600 b");
    for mount in [".:cow", ".:rw"] {
        let output = run(
            &workspace,
            &["--mount", mount],
            "chmod 700 a b; cat a/.env b/.env",
        );
        assert_eq!((&*output.stdout, output.status), ("", Some(1)), "{mount}");
    }
    workspace.bash("chmod 700 a b");
}

#[test]
fn a_secret_that_comes_during_the_session_is_hidden_and_one_of_its_own_is_not() {
    for mount in [".:cow", ".:ro", ".:rw"] {
        let workspace = project!("echo TOKEN=0 > .netrc");
        let server = serve(&workspace, &["--mount", mount]);
        let mut client = server.connect();
        client.run("ls .env app/.npmrc");
        workspace.bash(&format!("{SECRETS}; echo TOKEN=2 > new; mv new .netrc"));
        assert_eq!(
            client.stdout("grep -rl TOKEN ."),
            "./extra.pem\n",
            "{mount}"
        );
    }
    let workspace = project!("");
    let server = serve(&workspace, &[]);
    let mut client = server.connect();
    client.run("echo own > .env");
    workspace.bash("echo TOKEN=1 > .env");
    assert_eq!(client.stdout("cat .env"), "own\n");
    assert_eq!(
        client.stdout("changes --undo > /dev/null; cat .env; changes --diff"),
        "own\n"
    );
}
