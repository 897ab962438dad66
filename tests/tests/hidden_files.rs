//! Credentials are out of a script's reach in every mount.

use tellin_tests::{Host, Workspace};

const PROJECT: &str = "
    git init -q; mkdir -p app/.aws keys; echo secret | tee .env app/.env.local .netrc .npmrc app/.aws/credentials keys/id_rsa
    printf -- '-----BEGIN OPENSSH PRIVATE KEY-----\\nsecret\\n' > keys/deploy; ln .env hard; ln -s .env soft
    echo open | tee .env.example keys/id_rsa.pub app/.npmrc notes.pem; git add app/.npmrc; sleep 0.05";

fn mounts() -> impl Iterator<Item = (Host, &'static str, Workspace)> {
    let pairs = Host::selected_virtual()
        .into_iter()
        .flat_map(|host| [".:ro", ".:cow", ".:rw"].map(|mount| (host, mount)));
    pairs.map(|(host, mount)| {
        let workspace = Workspace::default();
        workspace.bash(PROJECT);
        (host, mount, workspace)
    })
}

#[test]
fn a_hidden_file_is_listed_but_cannot_be_read_under_any_name() {
    for (host, mount, workspace) in mounts() {
        let script = "ls .env; grep -Rl --exclude-dir=.git -e open -e secret . 2> /dev/null | sort; cat hard";
        let output = workspace.run(host, &["--mount", mount, "-c", script]);
        assert_eq!(
            output.stdout, ".env\n./.env.example\n./app/.npmrc\n./keys/id_rsa.pub\n./notes.pem\n",
            "{mount}"
        );
        assert!(output.stderr.contains("--show"), "{output:?}");
    }
}

#[test]
fn a_hidden_file_cannot_be_changed_moved_linked_or_removed() {
    let attempts = "
        for f in .env hard keys/deploy app/.aws/credentials; do
            echo x > $f; echo x >> $f; truncate -s 0 $f; chmod 777 $f; rm -f $f; mv $f moved; ln $f linked; cp $f copied
            mv notes.pem $f; ln -sf x $f; cat moved linked copied
        done
        mv app other; mv app/.aws aws; rm -r app/.aws; echo x > app/.aws/new; cat other/.env.local aws/*; changes --diff";
    for (host, mount, workspace) in mounts() {
        let before = workspace.listing(".");
        let output = workspace.run(host, &["--mount", mount, "-c", attempts]);
        assert_eq!(
            (&*output.stdout, workspace.listing(".")),
            ("", before),
            "{mount}"
        );
    }
}

#[test]
fn a_script_cannot_reveal_a_file_by_having_git_track_it() {
    for (host, mount, workspace) in mounts() {
        workspace.bash("cp .git/index tracking; GIT_INDEX_FILE=tracking git add .netrc");
        let output = workspace.run(
            host,
            &["--mount", mount, "-c", "cp tracking .git/index; cat .netrc"],
        );
        assert_eq!(output.stdout, "", "{mount}");
    }
}

#[test]
fn hide_and_show_adjust_the_list() {
    for (host, mount, workspace) in mounts() {
        let flags = [
            "--mount",
            mount,
            "--show",
            ".netrc",
            "--hide",
            "*.pem",
            "-c",
            "cat .netrc notes.pem .env",
        ];
        assert_eq!(workspace.run(host, &flags).stdout, "secret\n");
    }
}

#[test]
fn a_script_keeps_the_use_of_credentials_that_it_has_made_itself() {
    for (host, mount, workspace) in mounts().filter(|(_, mount, _)| *mount != ".:ro") {
        let script = "cp .env.example keys/.env; sed -i s/open/mine/ keys/.env; cat keys/.env";
        assert_eq!(
            workspace
                .run(host, &["--mount", mount, "-c", script])
                .stdout,
            "mine\n"
        );
    }
}
