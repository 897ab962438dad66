//! An embedder's function in place of the network.

use super::{Exchange, Network};
use crate::protocol::{Bytes, HttpAnswer, HttpFault, HttpHead};
use std::cell::RefCell;
use std::future::ready;
use std::io::{self, Cursor, Read};
use std::rc::Rc;
use tellin_http::messages::LARGEST_PIECE;
use tellin_os::Task;

/// A handler gets the whole body, in the embedder's own memory.
const LARGEST_BODY: u64 = 64 << 20;

/// What a script asks of a server. Each redirect that it follows is another request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpResponse {
    pub status: u16,
    /// Those that say how long the body is are left out.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl HttpResponse {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn into_reader(self) -> io::Result<Box<dyn Read>> {
        let mut head = format!("HTTP/1.1 {} \r\n", self.status);
        for (name, value) in &self.headers {
            let line = format!("{name}: {value}");
            if line.contains(['\r', '\n']) {
                return Err(io::Error::other(format!(
                    "the header {name:?} holds a line break"
                )));
            } else if !matches!(
                &*name.to_lowercase(),
                "content-length" | "transfer-encoding"
            ) {
                head += &(line + "\r\n");
            }
        }
        head += &format!("Content-Length: {}\r\n\r\n", self.body.len());
        Ok(Box::new(Cursor::new(head).chain(Cursor::new(self.body))))
    }
}

type Function = Rc<dyn Fn(HttpRequest) -> Task<'static, io::Result<HttpResponse>>>;

pub struct Handler(pub Function);

struct Handled {
    function: Function,
    /// Until the handler has it.
    request: Option<HttpRequest>,
    response: Rc<RefCell<Box<dyn Read>>>,
}

impl Network for Handler {
    fn begin(&self, head: HttpHead) -> (Box<dyn Exchange>, Task<'static, HttpAnswer>) {
        let fits = head.length <= Some(LARGEST_BODY);
        let headers = head.headers.into_iter();
        let request = HttpRequest {
            method: head.method,
            url: head.url,
            headers: headers
                .map(|(name, value)| (name, value.into_vec()))
                .collect(),
            body: Vec::new(),
        };
        let exchange = Handled {
            function: self.0.clone(),
            request: fits.then_some(request),
            response: Rc::new(RefCell::new(Box::new(io::empty()))),
        };
        let answer = match fits {
            true => HttpAnswer::done(),
            false => {
                HttpAnswer::Failed(HttpFault::Refused, "a body may take 64 MiB at most".into())
            }
        };
        (Box::new(exchange), Box::pin(ready(answer)))
    }
}

impl Exchange for Handled {
    fn send(&mut self, bytes: Bytes) -> Task<'static, HttpAnswer> {
        if let Some(request) = &mut self.request {
            request.body.extend_from_slice(&bytes);
        }
        Box::pin(ready(HttpAnswer::done()))
    }

    fn receive(&mut self) -> Task<'static, HttpAnswer> {
        let handling = self.request.take().map(&*self.function);
        let response = self.response.clone();
        let next_piece = async move {
            if let Some(handling) = handling {
                let reader = handling.await?.into_reader()?;
                *response.borrow_mut() = reader;
            }
            let (mut piece, reader) = (Vec::new(), &mut *response.borrow_mut());
            reader.take(LARGEST_PIECE as u64).read_to_end(&mut piece)?;
            io::Result::Ok(piece)
        };
        Box::pin(async {
            match next_piece.await {
                Ok(piece) => HttpAnswer::Bytes(piece.into()),
                Err(error) => HttpAnswer::Failed(HttpFault::Refused, error.to_string()),
            }
        })
    }
}
