//! The runner's end. The machine is not trusted to keep its calls few, small or in order.

use crate::embed::waker_of_thread;
use crate::protocol::{Bytes, HttpAnswer, HttpCall, HttpFault, HttpHead};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use tellin_http::messages::LARGEST_PIECE;
use tellin_os::Task;

const MOST_AT_ONCE: usize = 128;
const LARGEST_HEAD: usize = 64 << 10;

/// What carries a machine's HTTP requests: `tellin_network::Client`, or what [`Builder::http`](crate::Builder::http)
/// makes.
pub trait Network {
    #[doc(hidden)]
    fn begin(&self, head: HttpHead) -> (Box<dyn Exchange>, Task<'static, HttpAnswer>);
}

/// One request. Each call comes after the answer to the last, and dropping it ends the request.
#[doc(hidden)]
pub trait Exchange {
    fn send(&mut self, bytes: Bytes) -> Task<'static, HttpAnswer>;
    fn receive(&mut self) -> Task<'static, HttpAnswer>;
}

struct Open {
    exchange: Box<dyn Exchange>,
    /// How much of the body has yet to be sent. More would be a second request, which nobody has checked.
    unsent: u64,
    answer: Option<Task<'static, HttpAnswer>>,
}

#[derive(Default)]
pub struct Exchanges {
    pub network: Option<Rc<dyn Network>>,
    open: BTreeMap<u32, Open>,
    waker: Option<Waker>,
}

fn refusal(message: impl Into<String>) -> HttpAnswer {
    HttpAnswer::Failed(HttpFault::Refused, message.into())
}

/// The shortest rule that would allow `url`.
fn rule_for(url: &str) -> &str {
    url.split('/').nth(2).unwrap_or("HOST")
}

fn size_of_head(head: &HttpHead) -> usize {
    let lines = head
        .headers
        .iter()
        .map(|(name, value)| name.len() + value.len() + 4);
    head.method.len() + head.url.len() + lines.sum::<usize>()
}

impl Exchanges {
    pub fn new(network: Option<Rc<dyn Network>>) -> Self {
        Self {
            network,
            ..Self::default()
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.open.values().any(|open| open.answer.is_some())
    }

    pub fn close_all(&mut self) {
        self.open.clear();
    }

    fn begin(&mut self, id: u32, head: HttpHead) -> Result<(), HttpAnswer> {
        self.open.remove(&id);
        let Some(network) = &self.network else {
            let rule = rule_for(&head.url);
            return Err(refusal(format!(
                "this session has no network; --allow-net {rule} allows it"
            )));
        };
        if self.open.len() == MOST_AT_ONCE {
            return Err(refusal(format!(
                "a session makes at most {MOST_AT_ONCE} requests at once"
            )));
        } else if size_of_head(&head) > LARGEST_HEAD {
            return Err(refusal(
                "a request's URL and headers may take 64 KiB at most",
            ));
        }
        let unsent = head.length.unwrap_or(0);
        let (exchange, answer) = network.begin(head);
        let answer = Some(answer);
        self.open.insert(
            id,
            Open {
                exchange,
                unsent,
                answer,
            },
        );
        Ok(())
    }

    /// A call that is refused has its answer at once.
    pub fn take_call(&mut self, id: u32, call: HttpCall) -> Result<(), HttpAnswer> {
        let open = self.open.get_mut(&id).filter(|open| open.answer.is_none());
        match (call, open) {
            (HttpCall::Begin(head), _) => self.begin(id, head)?,
            (HttpCall::Close, _) => _ = self.open.remove(&id),
            (HttpCall::Receive, Some(open)) => open.answer = Some(open.exchange.receive()),
            (HttpCall::Send(bytes), Some(open))
                if bytes.len() <= LARGEST_PIECE && bytes.len() as u64 <= open.unsent =>
            {
                open.unsent -= bytes.len() as u64;
                open.answer = Some(open.exchange.send(bytes));
            }
            _ => return Err(refusal("the call is no part of a request")),
        }
        Ok(())
    }

    pub fn next_answer(&mut self) -> Option<(u32, HttpAnswer)> {
        self.open.iter_mut().find_map(|(&id, open)| {
            let task = open.answer.as_mut()?;
            let waker = self.waker.get_or_insert_with(waker_of_thread);
            let Poll::Ready(answer) = task.as_mut().poll(&mut Context::from_waker(waker)) else {
                return None;
            };
            open.answer = None;
            Some((id, answer))
        })
    }
}
