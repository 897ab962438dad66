//! What passes between a program and the runner about one request. Each call is answered before the next is made.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The most bytes in one message.
pub const LARGEST_PIECE: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpHead {
    pub method: String,
    /// Absolute, with neither a login nor a fragment.
    pub url: String,
    /// The runner writes those that name the host, or say where the body and the connection end.
    pub headers: Vec<(String, ByteBuf)>,
    /// Of the body, if there is one.
    pub length: Option<u64>,
    /// A redirect to another origin has led here, so the runner adds no header of its own.
    pub is_diverted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HttpCall {
    Begin(HttpHead),
    /// The next piece of the request's body.
    Send(ByteBuf),
    /// Asks for the next piece of the response, as HTTP/1.1 writes it. An empty one is the end.
    Receive,
    /// It has no answer.
    Close,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HttpAnswer {
    /// Empty, unless they were asked for.
    Bytes(ByteBuf),
    Failed(HttpFault, String),
}

/// At which step a request has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HttpFault {
    /// It is not allowed.
    Refused,
    Malformed,
    Resolving,
    Connecting,
    Handshake,
    Certificate,
    Sending,
    Receiving,
}

impl HttpAnswer {
    pub fn done() -> Self {
        Self::Bytes(ByteBuf::new())
    }
}
