//! The rules and the proxy, on a mock network. Whatever address is asked for, only this test's own server is reached.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use tellin_network::{Client, Entrance, Failure, Gateway, Network, Proxy, Rules, Upstreams};

type Journal = Arc<Mutex<Vec<String>>>;

struct Mock {
    addresses: Vec<IpAddr>,
    /// Without one, nothing is connected to.
    server: Option<SocketAddr>,
    journal: Journal,
}

impl Network for Mock {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.journal.lock().unwrap().push(format!("resolve {name}"));
        Ok(self.addresses.clone())
    }

    fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.journal
            .lock()
            .unwrap()
            .push(format!("connect {address}"));
        TcpStream::connect(self.server.ok_or(io::ErrorKind::NetworkUnreachable)?)
    }
}

/// Every name resolves to `addresses`.
fn gateway(allowed: &str, addresses: &str, server: Option<SocketAddr>) -> (Gateway, Journal) {
    let (mut rules, journal) = (Rules::default(), Journal::default());
    allowed
        .split(' ')
        .for_each(|rule| rules.allow(rule).unwrap());
    let network = Box::new(Mock {
        addresses: addresses
            .split(' ')
            .map(|text| text.parse().unwrap())
            .collect(),
        server,
        journal: journal.clone(),
    });
    let upstreams = Upstreams::default();
    (
        Gateway {
            rules,
            upstreams,
            network,
        },
        journal,
    )
}

fn behind_proxy(gateway: Gateway) -> Gateway {
    let variable =
        |name: &str| (name == "all_proxy").then(|| "http://me:p%40ss@192.0.2.9:3128/".into());
    Gateway {
        upstreams: Upstreams::from_variables(variable).unwrap(),
        ..gateway
    }
}

/// The refusal if there is one, and what was asked of the network.
fn attempt((gateway, journal): (Gateway, Journal), target: &str) -> (Option<String>, String) {
    let refusal = match gateway.tunnel(&target.parse().unwrap()) {
        Err(Failure::Refused(refusal)) => Some(refusal.to_string()),
        _ => None,
    };
    (refusal, journal.lock().unwrap().join(", "))
}

#[test]
fn a_name_that_is_not_allowed_is_not_even_looked_up() {
    let said = "refused a connection to b.test:8443; --allow-net b.test:8443 allows it";
    assert_eq!(
        attempt(gateway("a.test", "192.0.2.1", None), "b.test:8443"),
        (Some(said.into()), String::new())
    );
}

#[test]
fn a_name_that_leads_inward_needs_its_address_allowed_too() {
    let inward = "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 \
        100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 ::1 :: fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 \
        ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::1 2001::1";
    for address in inward.split(' ') {
        let (refusal, asked) = attempt(gateway("a.test", address, None), "a.test:443");
        assert_eq!(asked, "resolve a.test", "{address}");
        // The flag that the refusal names must do what it says.
        let refusal = refusal.unwrap();
        let rule = refusal.rsplit(' ').nth(2).unwrap().trim_matches('\'');
        let allowed = gateway(&format!("a.test {rule}"), address, None);
        let wanted = format!("resolve a.test, connect {rule}:443");
        assert_eq!(attempt(allowed, "a.test:443"), (None, wanted));
    }
    let other_port = gateway("a.test 10.0.0.1:8080", "10.0.0.1", None);
    assert_eq!(
        attempt(other_port, "a.test:80").0.unwrap(),
        "refused a connection to a.test:80, which is at the private address 10.0.0.1; --allow-net 10.0.0.1 allows it"
    );
}

#[test]
fn only_the_addresses_that_passed_are_connected_to() {
    let mixed = gateway(
        "a.test",
        "10.0.0.1 192.0.2.1 ::1 2001:db8::1 64:ff9b::c000:202",
        None,
    );
    let asked = "resolve a.test, connect 192.0.2.1:80, connect [2001:db8::1]:80, connect [64:ff9b::c000:202]:80";
    assert_eq!(attempt(mixed, "a.test:80"), (None, asked.into()));

    let (mixed, journal) = gateway("a.test", "192.0.2.1 10.0.0.1", None);
    let (refusal, asked) = attempt((behind_proxy(mixed), journal), "a.test:80");
    assert_eq!((refusal.is_some(), &*asked), (true, "resolve a.test"));
}

/// It sends `greeting`, and then echoes all that it was sent once that has ended.
fn echo_server(greeting: &'static str) -> Option<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().ok();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut heard = Vec::new();
            stream.write_all(greeting.as_bytes()).unwrap();
            stream.read_to_end(&mut heard).unwrap();
            stream.write_all(&heard).unwrap();
        }
    });
    address
}

/// What a proxy answers to `request`.
fn exchange(gateway: Gateway, request: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let entrances = [Entrance {
        listener,
        target: None,
    }];
    thread::spawn(move || Proxy::new(gateway, |_| {}).serve(&entrances));
    client.write_all(request.as_bytes()).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    io::read_to_string(client).unwrap()
}

#[test]
fn a_request_is_written_anew_for_the_host_that_was_checked() {
    let (gateway, _) = gateway("a.test", "192.0.2.1", echo_server(""));
    let request = "POST http://A.test?q HTTP/1.1\r\nHost: b.test\r\nProxy-Authorization: x\r\nAccept: */*\r\n\
        Content-Length: 2\r\n\r\nhi";
    assert_eq!(
        exchange(gateway, request),
        "POST /?q HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nContent-Length: 2\r\nAccept: */*\r\n\r\nhi"
    );
}

#[test]
fn the_users_proxy_gets_their_login_and_one_checked_request() {
    let (direct, journal) = gateway("a.test", "192.0.2.1", echo_server(""));
    let request = "PUT http://a.test/x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\n\r\n\
        GET http://b.test/ HTTP/1.1\r\n\r\n";
    assert_eq!(
        exchange(behind_proxy(direct), request),
        "PUT http://a.test/x HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\
         Proxy-Authorization: Basic bWU6cEBzcw==\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
    );
    assert_eq!(
        *journal.lock().unwrap(),
        ["resolve a.test", "connect 192.0.2.9:3128"]
    );
}

#[test]
fn a_tunnel_carries_bytes_both_ways() {
    let request = "CONNECT a.test:443 HTTP/1.1\r\n\r\nearly";
    let opened = "HTTP/1.1 200 Connection established\r\n\r\n";
    let (direct, _) = gateway("a.test", "192.0.2.1", echo_server("hello "));
    assert_eq!(exchange(direct, request), format!("{opened}hello early"));

    let (direct, _) = gateway(
        "a.test",
        "192.0.2.1",
        echo_server("HTTP/1.0 200 OK\r\n\r\n"),
    );
    let asked = "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n";
    assert_eq!(
        exchange(behind_proxy(direct), request),
        format!("{opened}{asked}early")
    );
}

#[test]
fn what_is_unclear_or_not_allowed_is_turned_down() {
    let long = format!("GET http://a.test/{} HTTP/1.1", "x".repeat(70_000));
    for (start, status) in [
        ("GET http://b.test/ HTTP/1.1\r\nHost: a.test", 403),
        ("CONNECT a.test:22 HTTP/1.1", 403),
        ("GET http://a.test@b.test/ HTTP/1.1", 400),
        ("GET / HTTP/1.1\r\nHost: a.test", 400),
        ("GET ftp://a.test/ HTTP/1.1", 400),
        ("CONNECT a.test HTTP/1.1", 400),
        (
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
            400,
        ),
        (
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
            400,
        ),
        (&long, 400),
    ] {
        let (gateway, journal) = gateway("a.test", "192.0.2.1", None);
        let answer = exchange(gateway, &format!("{start}\r\n\r\n"));
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status} ")),
            "{start}: {answer}"
        );
        assert!(journal.lock().unwrap().is_empty(), "{start}");
    }
}

/// What a server gets from a shell whose `script` makes one request, and what that prints as errors.
fn from_shell(
    gateway: impl FnOnce(SocketAddr) -> Gateway,
    place: &str,
    script: &str,
) -> (String, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::through(gateway(listener.local_addr().unwrap())).unwrap();
    let received = Journal::default();
    let log = received.clone();
    thread::spawn(move || {
        let (mut stream, mut head) = (listener.accept()?.0, [0; 4096]);
        let count = stream.read(&mut head)?;
        log.lock()
            .unwrap()
            .push(String::from_utf8_lossy(&head[..count]).into());
        stream.write_all(b"HTTP/1.1 302 Found\r\nLocation: http://inner.test/\r\n\r\n")
    });
    let client = client.header(place, "X-Key", "secret").unwrap();
    let mut shell = tellin_machine::Shell::builder()
        .network(client)
        .build()
        .unwrap();
    let errors = shell.run(script).unwrap().stderr;
    (
        received.lock().unwrap().concat(),
        String::from_utf8(errors).unwrap(),
    )
}

#[test]
fn the_client_keeps_to_the_rules_and_sends_no_secret_in_the_clear() {
    let public = |server| gateway("a.test", "192.0.2.1", Some(server)).0;
    let (request, errors) = from_shell(public, "a.test", "curl -L a.test/x");
    assert!(
        request.starts_with("GET /x HTTP/1.1\r\nHost: a.test\r\n") && !request.contains("secret")
    );
    assert!(
        errors.ends_with("--allow-net inner.test allows it\n"),
        "{errors}"
    );
    assert!(
        from_shell(public, "a.test:80", "curl a.test")
            .0
            .contains("X-Key: secret\r\n")
    );

    let (request, _) = from_shell(
        |server| behind_proxy(public(server)),
        "a.test",
        "curl a.test/x",
    );
    assert!(
        request
            .starts_with("GET http://a.test/x HTTP/1.1\r\nHost: a.test\r\nProxy-Authorization: ")
    );

    let private = |server| gateway("a.test", "10.0.0.1", Some(server)).0;
    let (request, errors) = from_shell(private, "a.test", "curl a.test");
    assert!(
        request.is_empty() && errors.contains("private address 10.0.0.1"),
        "{errors}"
    );
}
