//! `--mcp`.

use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use tellin_tests::{Host, Process, Workspace, eventually};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/mcp");

/// A Python that has the official client. It is installed into the build folder on first use.
static PYTHON: LazyLock<PathBuf> = LazyLock::new(install_client);

fn install_client() -> PathBuf {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mcp-client");
    let python = environment.join("bin/python");
    let succeeds = |command: &mut Command| command.status().is_ok_and(|status| status.success());
    if !succeeds(
        Command::new(&python)
            .args(["-c", "import mcp"])
            .stderr(Stdio::null()),
    ) {
        assert!(succeeds(
            Command::new("python3")
                .args(["-m", "venv", "--clear"])
                .arg(&environment)
        ));
        assert!(succeeds(
            Command::new(&python)
                .args(["-m", "pip", "install", "-qr", "requirements.txt"])
                .current_dir(FOLDER)
        ));
    }
    python
}

/// Runs one of the scripts in `tests/mcp`, with the server's command line up to the host as its arguments.
fn passes(script: &str, workspace: &Workspace, host: Host) {
    let mut client = Command::new(&*PYTHON);
    client
        .arg(Path::new(FOLDER).join(script))
        .arg(workspace.path("bin/tellin"))
        .args(host.flags());
    client
        .current_dir(workspace.path("work"))
        .env("HOME", workspace.path("home"))
        .env("TMPDIR", workspace.path("tmp"));
    let output = Process::run(client.env_remove("XDG_STATE_HOME").stdin(Stdio::null()));
    assert_eq!(output.stdout, "passed\n", "{}", output.stderr);
}

#[test]
fn the_official_client_lists_the_tools_and_keeps_state() {
    Host::each(|host, workspace| passes("client.py", workspace, host));
}

#[test]
fn a_person_shows_applies_and_undoes_what_the_official_client_has_edited() {
    for host in Host::selected_virtual() {
        passes("review.py", &Workspace::default(), host);
    }
}

#[test]
fn cancelling_a_call_stops_its_command() {
    Host::each(|host, workspace| {
        let mut server = Process::start(workspace.tellin(host).arg("--mcp").stdin(Stdio::piped()));
        let mut input = server.take_stdin();
        let mut send = |mut message: Value| {
            message["jsonrpc"] = "2.0".into();
            writeln!(input, "{message}").unwrap();
        };
        let call = |id, command| json!({ "id": id, "method": "tools/call", "params": { "name": "bash", "arguments": { "command": command } } });
        let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        send(json!({ "id": 0, "method": "initialize", "params": client }));
        send(json!({ "method": "notifications/initialized" }));
        send(call(1, "echo ready"));
        assert!(eventually(|| server.stdout().contains("ready")));
        send(call(2, "sleep 100"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        send(json!({ "method": "notifications/cancelled", "params": { "requestId": 2 } }));
        send(call(3, "echo free"));
        assert!(eventually(|| server.stdout().contains("free")));
        drop(input);
        assert_eq!(server.finish().status, Some(0));
    });
}
