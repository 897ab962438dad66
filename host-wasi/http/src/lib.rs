//! `curl` and `wget` for the virtual hosts. They have no socket: each hands a request to the machine's runner, and reads
//! the server's bytes from it.

mod curl;
mod exchange;
pub mod messages;
mod output;
mod program;
mod request;
mod response;
mod url;
mod wget;

use messages::{HttpAnswer, HttpCall};
use std::rc::Rc;
use tellin_os::{Invocation, Task};

/// One request's way to the runner, which hears of it when this is dropped.
pub trait Channel {
    fn post(&self, call: HttpCall);
    /// The process is woken when there is one.
    fn take_answer(&self) -> Option<HttpAnswer>;
}

pub type OpenChannel = Rc<dyn Fn() -> Box<dyn Channel>>;
pub type Program = fn(Invocation, OpenChannel) -> Task<'static, i32>;

/// Each with its name and summary.
pub const PROGRAMS: [(&str, &str, Program); 2] = [
    ("curl", curl::CURL.summary, |call, open| {
        Box::pin(curl::CURL.start(call, open))
    }),
    ("wget", wget::WGET.summary, |call, open| {
        Box::pin(wget::WGET.start(call, open))
    }),
];
