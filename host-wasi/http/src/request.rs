//! A request: how it is sent, and what a redirect makes of it.

use crate::exchange::{Exchange, Patience};
use crate::messages::{HttpCall, HttpHead, LARGEST_PIECE};
use crate::program::{Cause, Context, Outcome, show};
use crate::response::Response;
use crate::url::Url;
use bstr::ByteSlice;
use tellin_text::stream::Reader;

pub const FORM_ENCODED: &str = "application/x-www-form-urlencoded";

#[derive(Clone)]
pub enum Part {
    Bytes(Vec<u8>),
    /// With its size. It is read as it is sent.
    File(Vec<u8>, u64),
}

impl Part {
    /// Only a regular file tells its size beforehand.
    pub async fn of_file(cx: &Context, path: &[u8]) -> Outcome<Self> {
        match cx.os.stat(path) {
            Ok(found) if found.is_file() && path != b"-" && !path.starts_with(b"/dev/") => {
                Ok(Self::File(path.into(), found.size))
            }
            _ => cx.read(path).await.map(Self::Bytes),
        }
    }

    fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(_, size) => *size,
        }
    }

    async fn send(&self, cx: &Context, exchange: &Exchange<'_>) -> Outcome {
        let send = async |bytes: &[u8]| {
            for piece in bytes.chunks(LARGEST_PIECE) {
                exchange.ask(HttpCall::Send(piece.to_vec().into())).await?;
            }
            Ok(())
        };
        let (path, mut left) = match self {
            Self::Bytes(bytes) => return send(bytes).await,
            Self::File(path, size) => (path, *size),
        };
        let failed =
            |why: String| Cause::Reading.stop(format!("cannot read {}: {why}", show(path)));
        let opened = Reader::open(&cx.os, path).await;
        let mut reader = opened.map_err(|error| failed(error.to_string()))?;
        while left > 0 {
            let piece = reader
                .next_chunk()
                .await
                .map_err(|error| failed(error.to_string()))?;
            let piece = piece.ok_or_else(|| failed("it has shrunk".into()))?;
            let count = left.min(piece.len() as u64);
            send(&piece[..count as usize]).await?;
            left -= count;
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Body {
    pub parts: Vec<Part>,
    /// Unless a header gives another.
    pub content_type: Option<String>,
}

impl Body {
    pub fn size(&self) -> u64 {
        self.parts.iter().map(Part::size).sum()
    }
}

/// A value of `None` keeps a header from being sent.
#[derive(Clone, Default)]
pub struct Headers(Vec<(String, Option<Vec<u8>>)>);

impl Headers {
    pub fn has(&self, name: &str) -> bool {
        (self.0.iter()).any(|(known, _)| known.eq_ignore_ascii_case(name))
    }

    /// Adds one, unless the user has spoken of it.
    pub fn suggest(&mut self, name: &str, value: impl AsRef<[u8]>) {
        if !self.has(name) {
            let value = Some(value.as_ref().to_vec()).filter(|value| !value.is_empty());
            self.0.push((name.into(), value));
        }
    }

    /// `NAME: VALUE`, `NAME:` to send none, or `NAME;` to send an empty one.
    pub fn add_line(&mut self, cx: &Context, line: &[u8]) -> Outcome {
        let (name, value) = match (line.split_once_str(":"), line.strip_suffix(b";")) {
            (Some((name, value)), _) => (
                name,
                Some(value.trim_ascii()).filter(|value| !value.is_empty()),
            ),
            (None, Some(name)) => (name, Some(&b""[..])),
            (None, None) => return Ok(()),
        };
        // Many servers are behind one address, and the rules allow only the one that the URL names.
        if name.eq_ignore_ascii_case(b"host") {
            return Err(cx.unsupported("a Host header of your own".into()));
        }
        self.0.push((show(name), value.map(Vec::from)));
        Ok(())
    }
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    /// As what is sent calls for.
    pub usual_method: &'static str,
    /// It holds through every redirect.
    pub chosen_method: Option<String>,
    pub headers: Headers,
    /// `USER:PASSWORD`.
    pub login: Option<Vec<u8>>,
    pub body: Option<Body>,
    /// A redirect has led to another origin.
    pub is_diverted: bool,
}

impl Request {
    pub fn new(url: Url, headers: Headers, body: Option<Body>) -> Self {
        Self {
            usual_method: if body.is_some() { "POST" } else { "GET" },
            chosen_method: None,
            login: url.login.clone(),
            is_diverted: false,
            url,
            headers,
            body,
        }
    }

    pub fn method(&self) -> &str {
        self.chosen_method.as_deref().unwrap_or(self.usual_method)
    }

    pub fn head(&self) -> HttpHead {
        let mut headers = self.headers.clone();
        if let Some(login) = &self.login {
            let colon = if login.contains(&b':') { "" } else { ":" };
            let encoded = data_encoding::BASE64.encode(&[login, colon.as_bytes()].concat());
            headers.suggest("Authorization", format!("Basic {encoded}"));
        }
        if let Some(kind) = self
            .body
            .as_ref()
            .and_then(|body| body.content_type.as_ref())
        {
            headers.suggest("Content-Type", kind);
        }
        let sent = headers
            .0
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?.into())));
        HttpHead {
            method: self.method().into(),
            url: self.url.to_string(),
            headers: sent.collect(),
            length: self.body.as_ref().map(Body::size),
            is_diverted: self.is_diverted,
        }
    }

    pub async fn send<'a>(&self, cx: &'a Context, patience: Patience) -> Outcome<Response<'a>> {
        let exchange = Exchange::new(cx, patience);
        exchange.ask(HttpCall::Begin(self.head())).await?;
        let has_body = self.method() != "HEAD";
        for part in self.body.iter().flat_map(|body| &body.parts) {
            match part.send(cx, &exchange).await {
                // A server that does not want the rest may have said why.
                Err(stop) if stop.cause == Cause::Sending => {
                    return Response::read(exchange, has_body).await.or(Err(stop));
                }
                sent => sent?,
            }
        }
        Response::read(exchange, has_body).await
    }

    /// Becomes the request that a redirect with this status asks for.
    pub fn follow(&mut self, status: u16, target: Url) {
        let becomes_get = match status {
            301 | 302 => self.usual_method == "POST",
            303 => self.usual_method != "HEAD",
            _ => false,
        };
        if becomes_get {
            (self.usual_method, self.body) = ("GET", None);
        }
        if !self.url.trusts(&target) {
            let is_secret =
                |name: &str| matches!(&*name.to_lowercase(), "authorization" | "cookie");
            self.headers.0.retain(|(name, _)| !is_secret(name));
            (self.login, self.is_diverted) = (None, true);
        }
        self.login = target.login.clone().or(self.login.take());
        self.url = target;
    }
}
