//! The parts of table pipelines that need something outside the shell.

use serde_json::json;
use std::net::TcpListener;
use tellin_tests::{Host, Process, Workspace, eventually};

#[test]
fn ports_lists_a_real_listener_with_its_process() {
    let workspace = Workspace::default();
    let has_ipv6 = TcpListener::bind("[::1]:0").is_ok();
    for (protocol, family, address) in
        [("tcp", "AF_INET", "127.0.0.1"), ("tcp6", "AF_INET6", "::1")]
            .into_iter()
            .take(1 + usize::from(has_ipv6))
    {
        let program = format!(
            "import socket, time; s = socket.create_server(('{address}', 0), family=socket.{family}); \
             print(s.getsockname()[1], flush=True); time.sleep(100)"
        );
        let listener = Process::start(workspace.command("python3").args(["-c", &program]));
        assert!(
            eventually(|| listener.stdout().ends_with('\n')),
            "{}",
            listener.stderr()
        );
        let (port, pid): (u16, _) = (listener.stdout().trim().parse().unwrap(), listener.id());
        let script = format!(
            "ports | where port == {port} and process =~ '^[pP]ython' | select protocol address port pid | to json"
        );
        let expected =
            json!([{ "protocol": protocol, "address": address, "port": port, "pid": pid }]);
        assert_eq!(
            workspace.run(Host::Native, &["-c", &script]).json(),
            expected
        );
    }
}

#[test]
fn a_terminal_gets_an_aligned_table() {
    let workspace = Workspace::default();
    let mut python = workspace.command("python3");
    python.args([
        "-c",
        "import pty, sys; pty.spawn(sys.argv[1:])",
        "tellin",
        "-c",
    ]);
    let drawn =
        Process::run(python.arg(r"printf 'name,n\n日本語,5\na\033,100\n' | from csv")).stdout;
    assert_eq!(
        drawn,
        "name       n\r\n-------  ---\r\n日本語     5\r\na\\u{1b}  100\r\n"
    );
}
