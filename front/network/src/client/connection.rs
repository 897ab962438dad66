//! Connects to a request's server, and sends the head.

use super::head::Checked;
use super::{Client, tls};
use crate::Failure;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use tellin_machine::protocol::{HttpAnswer, HttpFault, HttpHead};

pub trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

/// Without the number that the standard library adds.
pub fn in_words(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).into()
}

/// `on_connect` is shown the socket before anything waits on it.
pub fn open(
    client: &Client,
    head: &HttpHead,
    on_connect: &dyn Fn(&TcpStream),
) -> Result<Box<dyn Stream>, HttpAnswer> {
    let request = Checked::new(head, &client.secrets)
        .map_err(|why| HttpAnswer::Failed(HttpFault::Malformed, why))?;
    let (target, is_secure) = (&request.destination.target, request.destination.is_secure);
    let (host, port) = (&target.host, target.port);
    let opened = match is_secure {
        true => client.gateway.tunnel(target).map(|socket| (socket, None)),
        false => client.gateway.open(target, false),
    };
    let (socket, upstream) = opened.map_err(|failure| match failure {
        Failure::Refused(refusal) => HttpAnswer::Failed(HttpFault::Refused, refusal.to_string()),
        Failure::Unreachable(error) if error.kind() == io::ErrorKind::NotFound => {
            HttpAnswer::Failed(
                HttpFault::Resolving,
                format!("Could not resolve host: {host}"),
            )
        }
        Failure::Unreachable(error) => {
            let message = format!(
                "Failed to connect to {host} port {port}: {}",
                in_words(&error)
            );
            HttpAnswer::Failed(HttpFault::Connecting, message)
        }
    })?;
    on_connect(&socket);
    let mut stream: Box<dyn Stream> = match is_secure {
        true => Box::new(client.tls.shake_hands(host, socket).map_err(|error| {
            let fault = match tls::is_about_certificate(&error) {
                true => HttpFault::Certificate,
                false => HttpFault::Handshake,
            };
            HttpAnswer::Failed(
                fault,
                format!("SSL connection to {host} failed: {}", in_words(&error)),
            )
        })?),
        false => Box::new(socket),
    };
    send(&mut *stream, &request.text(upstream)).map(|()| stream)
}

pub fn send(stream: &mut dyn Stream, bytes: &[u8]) -> Result<(), HttpAnswer> {
    let sent = stream.write_all(bytes).and_then(|()| stream.flush());
    sent.map_err(|error| {
        HttpAnswer::Failed(
            HttpFault::Sending,
            format!("Send failure: {}", in_words(&error)),
        )
    })
}

pub fn receive(stream: &mut dyn Stream, buffer: &mut [u8]) -> HttpAnswer {
    loop {
        return match stream.read(buffer) {
            Ok(count) => HttpAnswer::Bytes(buffer[..count].to_vec().into()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => HttpAnswer::Failed(
                HttpFault::Receiving,
                "Recv failure: unexpected end of the TLS stream".into(),
            ),
            Err(error) => HttpAnswer::Failed(
                HttpFault::Receiving,
                format!("Recv failure: {}", in_words(&error)),
            ),
        };
    }
}
