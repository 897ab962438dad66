//! The loopback inside, and `--allow-net`. Every server here is the test's own.

use crate::{attempts, project, run, serve, stdout};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;
use tellin_tests::{Host, Process};

/// Answers each request with its first line. Returns the port.
fn echo_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let _ = write!(
                &stream,
                "HTTP/1.0 200 OK\r\n\r\n{}",
                head.first().map_or("", String::as_str)
            );
        }
    });
    port
}

fn fetch(url: &str) -> String {
    format!(
        "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())' {url} 2> /dev/null"
    )
}

#[test]
fn there_is_a_loopback_and_no_other_interface_that_is_up() {
    let workspace = project!("");
    let script = attempts(&[
        "(lambda server: connect(socket.AF_INET, server.getsockname()))(socket.create_server(('127.0.0.1', 0)))",
    ]);
    assert_eq!(
        stdout(
            &workspace,
            &[],
            &format!("{script}\ntail -n +2 /proc/net/route")
        ),
        "ok "
    );
}

#[test]
fn an_allowed_server_is_reached_directly_or_by_the_proxy_and_another_is_not() {
    let workspace = project!("");
    let (allowed, other) = (
        format!("127.0.0.1:{}", echo_server()),
        format!("127.0.0.1:{}", echo_server()),
    );
    let by_proxy = |target: &str| {
        format!(
            "no_proxy= NO_PROXY= {}",
            fetch(&format!("http://{target}/b"))
        )
    };
    let script = [
        fetch(&format!("http://{allowed}/a")),
        by_proxy(&allowed),
        fetch(&format!("http://{other}/")),
        by_proxy(&other),
    ];
    let output = run(&workspace, &["--allow-net", &allowed], &script.join("\n"));
    assert_eq!(output.stdout, "GET /a HTTP/1.1\nGET /b HTTP/1.1\n");
    assert_eq!(
        output.stderr,
        format!("tellin: refused a connection to {other}; --allow-net {other} allows it\n")
    );
    assert_eq!(run(&workspace, &[], &script.join("\n")).stdout, "");
}

#[test]
fn a_refusal_is_in_the_reply_of_its_own_request_once() {
    let workspace = project!("");
    let (server, target) = (
        serve(&workspace, &[]),
        format!("127.0.0.1:{}", echo_server()),
    );
    let mut client = server.connect();
    let script = format!(
        "for i in 1 2; do no_proxy= NO_PROXY= {}; done",
        fetch(&format!("https://{target}/"))
    );
    let said =
        format!("tellin: refused a connection to {target}; --allow-net {target} allows it\n");
    assert_eq!(client.run(&script)["stderr"], said);
    assert_eq!(client.run("true")["stderr"], "");
}

#[test]
fn the_users_proxy_is_read_and_its_password_stays_outside() {
    let workspace = project!("");
    let own = format!("127.0.0.1:{}", echo_server());
    let behind = |scheme: &str| {
        let mut command = workspace.tellin(Host::Confine);
        command.env("http_proxy", format!("{scheme}://me:hunter2@{own}"));
        Process::run(command.args(["--allow-net", &own, "-c", "env | grep -c hunter2"]))
    };
    assert_eq!(behind("http").stdout, "0\n");
    crate::assert_refused(
        behind("socks5"),
        "--allow-net: http_proxy must be a proxy of the form http://",
    );
}
