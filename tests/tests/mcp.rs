//! `--mcp`.

use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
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
        .env("TMPDIR", workspace.path("tmp"))
        .env("PYTHONDONTWRITEBYTECODE", "1");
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
fn the_official_client_follows_slow_and_interactive_commands() {
    Host::each(|host, workspace| passes("jobs.py", workspace, host));
}

/// A server that is spoken to line by line.
struct Dialogue {
    server: Process,
    input: ChildStdin,
}

impl Dialogue {
    fn begin(host: Host, workspace: &Workspace) -> Self {
        let mut server = Process::start(workspace.tellin(host).arg("--mcp").stdin(Stdio::piped()));
        let input = server.take_stdin();
        let mut dialogue = Self { server, input };
        let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        dialogue.send(json!({ "id": 0, "method": "initialize", "params": client }));
        dialogue.send(json!({ "method": "notifications/initialized" }));
        dialogue
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.input, "{message}").unwrap();
    }

    fn call(&mut self, id: u32, tool: &str, arguments: Value) {
        let params =
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": id } });
        self.send(json!({ "id": id, "method": "tools/call", "params": params }));
    }

    fn await_message(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let find = || {
            let output = self.server.stdout();
            let mut messages = output
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok());
            messages.find(&is_wanted)
        };
        assert!(eventually(|| find().is_some()), "{}", self.server.stdout());
        find().unwrap()
    }

    fn text_of(&self, id: u32) -> String {
        let result = self.await_message(|message| message["id"] == id);
        result["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Once the call has been running for a while, as its progress shows.
    fn cancel(&mut self, id: u32) {
        self.await_message(|message| message["params"]["progressToken"] == id);
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }
}

fn id_in(text: &str) -> &str {
    text.rsplit("id ").next().unwrap().trim_end_matches("]\n")
}

#[test]
fn a_cancelled_call_is_stopped_and_its_output_stays_readable() {
    Host::each(|host, workspace| {
        let mut dialogue = Dialogue::begin(host, workspace);
        dialogue.call(1, "bash", json!({ "command": "echo so far; sleep 100" }));
        dialogue.cancel(1);
        dialogue.call(2, "bash", json!({ "command": "echo free" }));
        let text = dialogue.text_of(2);
        assert!(text.starts_with("free\n[a call was cancelled"), "{text}");
        dialogue.call(3, "job", json!({ "id": id_in(&text) }));
        assert_eq!(dialogue.text_of(3), "so far\n[exit status 143]\n");

        let command = "echo first; until [ -e go ]; do sleep 0.05; done; echo second";
        dialogue.call(4, "bash", json!({ "command": command, "wait": 0 }));
        let job = id_in(&dialogue.text_of(4)).to_owned();
        dialogue.call(5, "job", json!({ "id": job }));
        dialogue.cancel(5);
        dialogue.call(6, "bash", json!({ "command": ": > go" }));
        dialogue.text_of(6);
        dialogue.call(7, "job", json!({ "id": job }));
        assert_eq!(dialogue.text_of(7), "first\nsecond\n[exit status 0]\n");
    });
}

#[test]
fn a_line_that_is_not_json_gets_an_error_and_the_end_of_input_ends_a_running_call() {
    Host::each(|host, workspace| {
        let mut dialogue = Dialogue::begin(host, workspace);
        writeln!(dialogue.input, "{{\"jsonrpc\": nope").unwrap();
        let refusal = dialogue.await_message(|message| message["error"].is_object());
        assert_eq!(
            json!([refusal["id"], refusal["error"]["code"]]),
            json!([null, -32700])
        );
        dialogue.call(1, "bash", json!({ "command": "sleep 1000", "wait": 1000 }));
        dialogue.await_message(|message| message["params"]["progressToken"] == 1);
        drop(dialogue.input);
        assert_eq!(dialogue.server.finish().status, Some(0));
    });
}
