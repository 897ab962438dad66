//! Real toolchains at work. Packages come only from a server that the test starts.

use crate::{COMMIT, project, run, stdout};
use tellin_tests::{Process, Workspace, eventually, measure};

/// As whoever runs the tests and with their toolchains, which another user may not be able to reach.
fn with_own_tools(workspace: &Workspace, args: &[&str]) -> tellin_tests::Output {
    let mut command = measure::command(workspace, &[&["tellin", "--confine"], args].concat());
    Process::run(command.env_remove("XDG_STATE_HOME"))
}

/// Serves `~/served`. Also returns its address.
fn registry(workspace: &Workspace) -> (Process, String) {
    let mut command = workspace.command("python3");
    command
        .args(["-um", "http.server", "--bind", "127.0.0.1", "0"])
        .current_dir(workspace.path("home/served"));
    let server = Process::start(&mut command);
    assert!(eventually(|| server.stdout().ends_with('\n')));
    let port = server.stdout().split(' ').nth(5).unwrap().to_owned();
    (server, format!("127.0.0.1:{port}"))
}

#[test]
fn cargo_tests_a_project_and_its_formatting_is_rehearsed() {
    let workspace = project!(&format!(
        r#"mkdir src; echo target > .gitignore; echo '#[test] fn adds() {{ assert_eq!(1+1, 2); }}' > src/lib.rs
        printf '[package]\nname = "demo"\nedition = "2024"\n' > Cargo.toml; {COMMIT}"#
    ));
    let before = workspace.listing(".");
    let tested = with_own_tools(&workspace, &["-c", "cargo test --lib"]);
    assert!(tested.stdout.contains("test adds ... ok"), "{tested:?}");
    let formatted = with_own_tools(&workspace, &["--rehearse", "cargo fmt"]);
    assert!(
        formatted.stdout.contains("\n+    assert_eq!(1 + 1, 2);\n"),
        "{formatted:?}"
    );
    assert_eq!(workspace.listing("."), before);
}

#[test]
fn npm_installs_from_an_allowed_registry_and_the_tests_run() {
    let workspace = project!(&format!(
        r#"echo node_modules > .gitignore; echo 'console.log(require("demo"))' > test.js
        echo '{{"scripts": {{"test": "node test.js"}}}}' > package.json; {COMMIT}
        mkdir -p ~/served/package; cd ~/served; echo 'module.exports = 42' > package/index.js
        echo '{{"name": "demo", "version": "1.0.0"}}' > package/package.json; tar czf demo.tgz package"#
    ));
    let ((_server, address), before) = (registry(&workspace), workspace.listing("."));
    let version = serde_json::json!({ "name": "demo", "version": "1.0.0", "dist": { "tarball": format!("http://{address}/demo.tgz") } });
    let listed = serde_json::json!({ "name": "demo", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } });
    workspace.write("../home/served/demo", listed.to_string());
    let script = format!(
        "npm install --silent --no-audit --fetch-retries 0 --registry http://{address} demo && npm test --silent &&
        changes | get path | xargs basename -a"
    );
    let refused = with_own_tools(&workspace, &["-c", &script]);
    assert_eq!((refused.status, &*refused.stdout), (Some(1), ""));
    let allowed = with_own_tools(&workspace, &["--allow-net", &address, "-c", &script]);
    assert_eq!(
        (&*allowed.stdout, &*allowed.stderr),
        ("42\npackage-lock.json\npackage.json\n", "")
    );
    assert_eq!(workspace.listing("."), before);
}

#[test]
fn pip_installs_from_an_allowed_index_and_the_draft_keeps_the_environment() {
    let workspace = project!(&format!(
        r#"printf '.venv\n__pycache__\n' > .gitignore; printf 'import demo\nprint(demo.ANSWER)\n' > check.py; {COMMIT}
        python3 -m venv .venv; mkdir -p ~/served/demo/demo-1.dist-info; cd ~/served/demo; echo ANSWER = 42 > demo.py
        printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1\n' > demo-1.dist-info/METADATA; touch demo-1.dist-info/RECORD
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > demo-1.dist-info/WHEEL; zip -qrm demo-1-py3-none-any.whl *"#
    ));
    let ((_server, address), before) = (registry(&workspace), workspace.listing("."));
    let install = format!(".venv/bin/pip install -q --retries 0 --index-url http://{address} demo");
    assert_eq!(run(&workspace, &[], &install).status, Some(1));
    stdout(
        &workspace,
        &["--draft", "d", "--allow-net", &address],
        &install,
    );
    let check = ".venv/bin/python -B check.py";
    assert_eq!(stdout(&workspace, &["--draft", "d"], check), "42\n");
    assert_eq!(workspace.listing("."), before);
    assert_eq!(
        workspace.bash(&format!("tellin draft apply -- .venv; {check}")),
        "42\n"
    );
}
