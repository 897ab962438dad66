//! What a script may reach, and what it may not learn.

use crate::server::Server;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use std::sync::Arc;
use tellin_tests::{Host, Output, Process, Workspace};

const TOKEN: &str = "s3cret";

fn run(workspace: &Workspace, host: Host, flags: &[&str], script: &str) -> Output {
    let mut tellin = workspace.tellin(host);
    Process::run(tellin.env("TOKEN", TOKEN).args(flags).args(["-c", script]))
}

#[test]
fn without_a_rule_nothing_is_sent_and_the_flag_is_named() {
    let (workspace, allowed, other) = (Workspace::default(), Server::start(), Server::start());
    let (near, far) = (&allowed.address, &other.address);
    for host in Host::selected_virtual() {
        for (flags, script, status) in [
            (
                &[][..],
                format!("curl -s --retry 5 --retry-all-errors {far}"),
                7,
            ),
            (&[], format!("wget -q {far}"), 4),
            (&["--allow-net", near], format!("curl -s {far}"), 7),
            (
                &["--allow-net", near],
                format!("curl -sL '{near}/to/302?http://{far}/'"),
                7,
            ),
            (
                &["--allow-net", near],
                format!("wget -q '{near}/to/302?http://{far}/'"),
                4,
            ),
        ] {
            let output = run(&workspace, host, flags, &script);
            assert_eq!(output.status, Some(status), "{script}: {output:?}");
            assert!(
                output
                    .stderr
                    .ends_with(&format!("--allow-net {far} allows it\n")),
                "{output:?}"
            );
        }
    }
    assert!(other.take_requests().is_empty());
}

#[test]
fn a_script_cannot_write_a_second_request_or_name_another_host() {
    let (workspace, server) = (Workspace::default(), Server::start());
    for host in Host::selected_virtual() {
        for (options, reason) in [
            (r"-H $'X: a\r\n\r\nGET /second HTTP/1.1'", "has a character"),
            (r"-X $'GET /second HTTP/1.1\r\nX:'", "method"),
            ("-X CONNECT", "method"),
            ("-H 'Host: other.test'", "Host header"),
            ("-H \"X: $(printf %070000d 0)\"", "64 KiB"),
        ] {
            let script = format!("curl -s {options} {}", server.address);
            let output = run(&workspace, host, &["--allow-net", &server.address], &script);
            assert!(
                output.status != Some(0) && output.stderr.contains(reason),
                "{output:?}"
            );
        }
    }
    assert!(server.take_requests().is_empty());
}

#[test]
fn an_added_header_goes_to_its_host_alone_and_cannot_be_read() {
    let (workspace, own, other) = (Workspace::default(), Server::start(), Server::start());
    let (home, away) = (&own.address, &other.address);
    let header = format!("{home}:Authorization: Bearer $TOKEN");
    let flags = [
        "--allow-net",
        home,
        "--allow-net",
        away,
        "--net-header",
        &header,
    ];
    for host in Host::selected_virtual() {
        for (arguments, at_home) in [
            (format!("-v -u me:mine {home}/status/200"), &[true][..]),
            (format!("-L '{home}/to/302?/status/200'"), &[true, true]),
            (format!("-L '{home}/to/302?http://{away}/echo'"), &[true]),
            (
                format!("-L '{home}/to/302?http://{away}/to/302?http://{home}/echo'"),
                &[true, false],
            ),
            (format!("-X TRACE {home}/echo"), &[false]),
        ] {
            let output = run(
                &workspace,
                host,
                &flags,
                &format!("set; ps; curl -s {arguments}"),
            );
            assert!(
                output.status == Some(0) && !format!("{output:?}").contains(TOKEN),
                "{output:?}"
            );
            let has_token =
                |request: &String| request.contains(&format!("\nAuthorization: Bearer {TOKEN}\n"));
            let requests = own.take_requests();
            assert_eq!(
                Vec::from_iter(requests.iter().map(has_token)),
                at_home,
                "{arguments}"
            );
            assert!(
                !requests.concat().contains("Basic")
                    && !other.take_requests().concat().contains(TOKEN)
            );
        }
    }
}

#[test]
fn a_wrong_header_is_refused_without_its_value() {
    let workspace = Workspace::default();
    for (header, reason) in [
        ("a.test:X: $UNSET s3cret", "UNSET"),
        ("b.test:X: s3cret", "not among the hosts"),
        ("*.a.test:X: s3cret", "one name"),
        ("a.test:X: s3cret\nY: 1", "line break"),
        ("a.test:Host: s3cret", "no name that can be used"),
        ("X: s3cret", "the form is"),
    ] {
        let output = run(
            &workspace,
            Host::Vfs,
            &["--allow-net", "a.test", "--net-header", header],
            "echo ran",
        );
        assert!(
            output.stdout.is_empty()
                && output.stderr.contains(reason)
                && !output.stderr.contains(TOKEN),
            "{output:?}"
        );
    }
}

#[test]
fn a_body_streams_and_counts_against_the_limits() {
    let (workspace, server) = (Workspace::default(), Server::start());
    let flags = ["--allow-net", &server.address, "--max-file-bytes", "1M"];
    let script = format!(
        "A={}; curl -s $A/stall > started & until [[ -s started ]]; do sleep 0.01; done; cat started
        curl -s $A/status/200; kill $!; wait $!; echo $?; curl -sS -o file $A/endless; echo $?",
        server.address
    );
    for host in Host::selected_virtual() {
        let output = run(&workspace, host, &flags, &script);
        assert_eq!(output.stdout, "first\nsaid\n143\n23\n");
        assert!(output.stderr.contains("--max-file-bytes"), "{output:?}");
    }
}

#[test]
fn https_needs_a_certificate_that_is_trusted_and_for_that_host() {
    let workspace = Workspace::default();
    let start = |name: &str, subject: &str| {
        workspace.bash(&format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.pem \
            -subj /CN={name} -addext subjectAltName={subject} -addext basicConstraints=CA:FALSE"
        ));
        let file = |suffix| workspace.path("work").join(format!("{name}.{suffix}"));
        let chain = vec![CertificateDer::from_pem_file(file("pem")).unwrap()];
        #[allow(deprecated, reason = "there is only one provider")]
        let config = ServerConfig::builder().with_no_client_auth();
        let config =
            config.with_single_cert(chain, PrivateKeyDer::from_pem_file(file("key")).unwrap());
        let config = Arc::new(config.unwrap());
        Server::start_with(move |socket| {
            Box::new(StreamOwned::new(
                ServerConnection::new(config.clone()).unwrap(),
                socket,
            ))
        })
    };
    let servers = [
        (start("right", "IP:127.0.0.1"), "said\n0\nsaid\n0\n"),
        (start("misnamed", "DNS:other.test"), "60\n5\n"),
        (start("stranger", "IP:127.0.0.1"), "60\n5\n"),
    ];
    workspace.bash("cat right.pem misnamed.pem > trusted");
    for host in Host::selected_virtual() {
        for (Server { address, .. }, expected) in &servers {
            let script = format!(
                "for get in curl 'wget -O-'; do $get https://{address}/status/200; echo $?; done"
            );
            let mut tellin = workspace.tellin(host);
            tellin
                .env("SSL_CERT_FILE", "trusted")
                .args(["--allow-net", address, "-c", &script]);
            assert_eq!(Process::run(&mut tellin).stdout, *expected);
        }
    }
}
