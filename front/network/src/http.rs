//! The little of HTTP/1.1 that a proxy needs. A request is written anew from what was understood of it, so that the
//! next reader cannot understand it otherwise.

use crate::target::Target;
use crate::upstream::Upstream;
use httparse::{EMPTY_HEADER, Header, Status};
use std::io::{self, ErrorKind, Read, Write};

const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 200;
/// These are for the proxy, or are written by it.
pub const OWN_HEADERS: [&str; 8] = [
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}

/// Takes no byte beyond `end`.
#[expect(clippy::unbuffered_bytes, reason = "what follows is another reader's")]
fn read_through(input: &mut impl Read, end: &[u8]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for byte in input.bytes().take(LONGEST_HEAD) {
        text.push(byte?);
        if text.ends_with(end) {
            return Ok(text);
        }
    }
    Err(invalid("the head is cut short, or longer than 64 KiB"))
}

pub fn read_head(input: &mut impl Read) -> io::Result<Vec<u8>> {
    read_through(input, b"\r\n\r\n")
}

pub fn status_of(head: &[u8]) -> io::Result<u16> {
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(head).map_err(invalid)?;
    response.code.ok_or_else(|| invalid("there is no status"))
}

pub enum Request {
    Tunnel(Target),
    Plain(Plain),
}

pub struct Plain {
    pub target: Target,
    pub body: Body,
    method: String,
    /// From its first slash.
    path: String,
    minor_version: u8,
    /// Those that are passed on, with their line ends.
    headers: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Body {
    None,
    Sized(u64),
    Chunked,
}

impl Request {
    pub fn parse(head: &[u8]) -> io::Result<Self> {
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).map_err(invalid)?;
        let (Some(method), Some(url), Some(minor_version)) =
            (request.method, request.path, request.version)
        else {
            return Err(invalid("the request is not whole"));
        };
        let target = |text, usual| {
            Target::parse(text, usual).ok_or_else(|| invalid("the request names no host and port"))
        };
        if method == "CONNECT" {
            return target(url, None).map(Self::Tunnel);
        }
        let (_, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("http"))
            .ok_or_else(|| invalid("a proxy takes CONNECT, or a URL that starts with http://"))?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let is_own = |header: &Header| OWN_HEADERS.contains(&&*header.name.to_ascii_lowercase());
        let passed = request.headers.iter().filter(|header| !is_own(header));
        Ok(Self::Plain(Plain {
            target: target(authority, Some(80))?,
            body: Body::of(request.headers)?,
            method: method.into(),
            path: format!("/{}", path.strip_prefix('/').unwrap_or(path)),
            minor_version,
            headers: passed
                .flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat())
                .collect(),
        }))
    }
}

impl Plain {
    /// For the server, or for `upstream` to pass on.
    pub fn head(&self, upstream: Option<&Upstream>) -> Vec<u8> {
        let Self {
            method,
            path,
            minor_version,
            ..
        } = self;
        let host = match self.target.port {
            80 => self.target.host.to_string(),
            _ => self.target.to_string(),
        };
        let (origin, login) = upstream.map_or_else(Default::default, |upstream| {
            (format!("http://{host}"), &upstream.authorization[..])
        });
        let framing = match self.body {
            Body::None => String::new(),
            Body::Sized(length) => format!("Content-Length: {length}\r\n"),
            Body::Chunked => "Transfer-Encoding: chunked\r\n".into(),
        };
        let own = format!(
            "{method} {origin}{path} HTTP/1.{minor_version}\r\nHost: {host}\r\nConnection: close\r\n{login}{framing}"
        );
        [own.as_bytes(), &self.headers, b"\r\n"].concat()
    }
}

impl Body {
    fn of(headers: &[Header]) -> io::Result<Self> {
        let values = |name: &str| -> Vec<&[u8]> {
            let named = headers
                .iter()
                .filter(|header| header.name.eq_ignore_ascii_case(name));
            named.map(|header| header.value).collect()
        };
        let body = match (
            &values("content-length")[..],
            &values("transfer-encoding")[..],
        ) {
            ([], []) => Some(Self::None),
            ([length], []) => String::from_utf8_lossy(length)
                .parse()
                .ok()
                .map(Self::Sized),
            ([], [coding]) => coding
                .eq_ignore_ascii_case(b"chunked")
                .then_some(Self::Chunked),
            _ => None,
        };
        body.ok_or_else(|| invalid("the length of the body is not clear"))
    }

    /// Stops at the body's end. A second request would reach the user's proxy unchecked.
    pub fn copy(self, input: &mut impl Read, output: &mut impl Write) -> io::Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Sized(length) if io::copy(&mut input.take(length), output)? == length => Ok(()),
            Self::Sized(_) => Err(ErrorKind::UnexpectedEof.into()),
            Self::Chunked => loop {
                let line = read_through(input, b"\r\n")?;
                let Ok(Status::Complete((_, length))) = httparse::parse_chunk_size(&line) else {
                    return Err(invalid("a chunk has no size"));
                };
                output.write_all(format!("{length:x}\r\n").as_bytes())?;
                Self::Sized(length).copy(input, output)?;
                output.write_all(b"\r\n")?;
                if length == 0 {
                    return Ok(());
                }
                read_through(input, b"\r\n")?;
            },
        }
    }
}
