//! Serves the connections that come from inside a wall.

use crate::gateway::{Failure, Gateway, Refusal};
use crate::http::{Request, read_head};
use crate::target::Target;
use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

/// Each takes two threads outside the wall. Further ones wait their turn.
const MOST_CONNECTIONS: usize = 256;
/// For a client to say what it wants, and to finish once it has been turned down.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Entrance {
    pub listener: TcpListener,
    /// Where all of its connections lead. Without it, each says so itself, as to an HTTP proxy.
    pub target: Option<Target>,
}

pub struct Proxy {
    gateway: Gateway,
    report: Box<dyn Fn(&Refusal) + Send + Sync>,
    connections: Mutex<usize>,
    one_ended: Condvar,
}

/// Passes bytes both ways until `server` has no more. `send` passes the client's.
fn converse(
    client: &TcpStream,
    mut server: &TcpStream,
    send: impl FnOnce(&mut &TcpStream) -> io::Result<()> + Send,
) -> io::Result<()> {
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, move || {
            if send(&mut server).is_err() {
                let _ = server.shutdown(Shutdown::Write);
            }
        })?;
        let received = io::copy(&mut server, &mut &*client);
        let _ = client.shutdown(Shutdown::Both);
        received.map(drop)
    })
}

fn splice(client: &TcpStream, mut input: impl Read + Send, server: &TcpStream) -> io::Result<()> {
    converse(client, server, move |output| {
        io::copy(&mut input, output)?;
        output.shutdown(Shutdown::Write)
    })
}

fn turn_down(mut client: &TcpStream, status: &str, why: &str) -> io::Result<()> {
    let text = format!("tellin: {why}\n");
    let length = text.len();
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    );
    client.write_all((head + &text).as_bytes())?;
    client.shutdown(Shutdown::Write)?;
    // To close with input unread would reset the connection, and the answer could be lost.
    client.set_read_timeout(Some(PATIENCE))?;
    io::copy(&mut client, &mut io::sink()).map(drop)
}

impl Proxy {
    /// `report` hears of each refusal before the client does.
    pub fn new(gateway: Gateway, report: impl Fn(&Refusal) + Send + Sync + 'static) -> Self {
        Self {
            gateway,
            report: Box::new(report),
            connections: Mutex::new(0),
            one_ended: Condvar::new(),
        }
    }

    /// Never returns, unless there are no entrances.
    pub fn serve(&self, entrances: &[Entrance]) {
        thread::scope(|scope| {
            for entrance in entrances {
                scope.spawn(|| self.admit(entrance));
            }
        });
    }

    fn admit(&self, Entrance { listener, target }: &Entrance) {
        thread::scope(|scope| {
            for client in listener.incoming() {
                let Ok(client) = client else {
                    // Out of descriptors, most likely, until another connection ends.
                    thread::sleep(Duration::from_millis(50));
                    continue;
                };
                self.take_turn();
                let attend = move || {
                    // The client sees a failure as the end of its connection.
                    let _ = client.set_nodelay(true).and_then(|()| match target {
                        Some(target) => self.forward(&client, target),
                        None => self.answer(&client),
                    });
                    self.end_turn();
                };
                if thread::Builder::new().spawn_scoped(scope, attend).is_err() {
                    self.end_turn();
                }
            }
        });
    }

    fn take_turn(&self) {
        let count = self.connections.lock().expect("no holder panics");
        let is_full = |count: &mut usize| *count >= MOST_CONNECTIONS;
        *self
            .one_ended
            .wait_while(count, is_full)
            .expect("no holder panics") += 1;
    }

    fn end_turn(&self) {
        *self.connections.lock().expect("no holder panics") -= 1;
        self.one_ended.notify_one();
    }

    fn reported<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        if let Err(Failure::Refused(refusal)) = &outcome {
            (self.report)(refusal);
        }
        outcome
    }

    fn forward(&self, client: &TcpStream, target: &Target) -> io::Result<()> {
        match self.reported(self.gateway.tunnel(target)) {
            Ok(server) => splice(client, client, &server),
            Err(_) => Ok(()),
        }
    }

    fn answer(&self, mut client: &TcpStream) -> io::Result<()> {
        let mut input = BufReader::new(client);
        client.set_read_timeout(Some(PATIENCE))?;
        let request = match read_head(&mut input).and_then(|head| Request::parse(&head)) {
            Ok(request) => request,
            Err(error) => return turn_down(client, "400 Bad Request", &error.to_string()),
        };
        client.set_read_timeout(None)?;
        let (target, opened) = match &request {
            Request::Tunnel(target) => (
                target,
                self.gateway.tunnel(target).map(|server| (server, None)),
            ),
            Request::Plain(plain) => (&plain.target, self.gateway.open(&plain.target, false)),
        };
        match (self.reported(opened), &request) {
            (Err(Failure::Refused(refusal)), _) => {
                turn_down(client, "403 Forbidden", &refusal.to_string())
            }
            (Err(Failure::Unreachable(error)), _) => {
                turn_down(client, "502 Bad Gateway", &format!("{target}: {error}"))
            }
            (Ok((server, _)), Request::Tunnel(_)) => {
                client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
                splice(client, input, &server)
            }
            (Ok((server, upstream)), Request::Plain(plain)) => {
                converse(client, &server, |output| {
                    output.write_all(&plain.head(upstream))?;
                    plain.body.copy(&mut input, output)?;
                    // The wait for the answer ends when the client has gone.
                    io::copy(&mut input, &mut io::sink())?;
                    output.shutdown(Shutdown::Write)
                })
            }
        }
    }
}
