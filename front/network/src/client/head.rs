//! Writes a request's head. Nothing that the machine gave can end a line of it, or say where the request ends.

use super::secrets::Secret;
use crate::http::OWN_HEADERS;
use crate::target::Target;
use crate::upstream::Upstream;
use tellin_machine::protocol::HttpHead;

pub struct Destination {
    pub target: Target,
    pub is_secure: bool,
    /// From its first slash.
    path: String,
}

pub fn is_token(text: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(is_part)
}

pub fn is_value(text: &[u8]) -> bool {
    (text.iter()).all(|&byte| byte == b'\t' || !byte.is_ascii_control())
}

pub fn is_own_header(name: &str) -> bool {
    OWN_HEADERS.contains(&&*name.to_ascii_lowercase())
}

impl Destination {
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find('/')?);
        let (is_secure, usual_port) = match scheme {
            "http" => (false, 80),
            "https" => (true, 443),
            _ => return None,
        };
        let target = Target::parse(authority, Some(usual_port))?;
        path.bytes()
            .all(|byte| byte.is_ascii_graphic())
            .then(|| Self {
                target,
                is_secure,
                path: path.into(),
            })
    }

    fn authority(&self) -> String {
        match (self.is_secure, self.target.port) {
            (false, 80) | (true, 443) => self.target.host.to_string(),
            _ => self.target.to_string(),
        }
    }
}

/// A request that may be sent.
pub struct Checked<'a> {
    pub destination: Destination,
    head: &'a HttpHead,
    secrets: Vec<&'a Secret>,
}

impl<'a> Checked<'a> {
    pub fn new(head: &'a HttpHead, secrets: &'a [Secret]) -> Result<Self, String> {
        let destination = Destination::parse(&head.url)
            .ok_or("the URL needs a name in ASCII, or an address in its usual form")?;
        if !is_token(&head.method) || head.method.eq_ignore_ascii_case("CONNECT") {
            return Err(format!("{:?} cannot be a request's method", head.method));
        }
        if let Some((name, _)) =
            (head.headers.iter()).find(|(name, value)| !is_token(name) || !is_value(value))
        {
            return Err(format!(
                "the header {name:?} has a character that it may not have"
            ));
        }
        // These ask the server to send the request back.
        let is_echoed = matches!(&*head.method.to_ascii_uppercase(), "TRACE" | "TRACK");
        let is_added =
            |secret: &&Secret| secret.is_for(&destination) && !head.is_diverted && !is_echoed;
        let secrets = secrets.iter().filter(is_added).collect();
        Ok(Self {
            destination,
            head,
            secrets,
        })
    }

    /// For the server, or for `upstream` to pass on.
    pub fn text(&self, upstream: Option<&Upstream>) -> Vec<u8> {
        let (method, path) = (&self.head.method, &self.destination.path);
        let host = self.destination.authority();
        let (origin, login) = upstream.map_or_else(Default::default, |upstream| {
            (format!("http://{host}"), &upstream.authorization[..])
        });
        let mut text =
            format!("{method} {origin}{path} HTTP/1.1\r\nHost: {host}\r\n{login}").into_bytes();
        let is_replaced =
            |name: &str| (self.secrets.iter()).any(|secret| secret.name.eq_ignore_ascii_case(name));
        let given = self
            .head
            .headers
            .iter()
            .map(|(name, value)| (name, &value[..]));
        let given = given.filter(|(name, _)| !is_own_header(name) && !is_replaced(name));
        let added = self
            .secrets
            .iter()
            .map(|secret| (&secret.name, &secret.value[..]));
        for (name, value) in given.chain(added) {
            let colon: &[u8] = if value.is_empty() { b":" } else { b": " };
            text.extend([name.as_bytes(), colon, value, b"\r\n"].concat());
        }
        if let Some(length) = self.head.length {
            text.extend(format!("Content-Length: {length}\r\n").bytes());
        }
        text.extend(b"Connection: close\r\n\r\n");
        text
    }
}
