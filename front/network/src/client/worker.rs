//! One thread for each request, so that the machine never waits for a server.

use super::connection::{self, Stream};
use std::future::poll_fn;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use tellin_machine::Exchange;
use tellin_machine::protocol::{Bytes, HttpAnswer, HttpFault, LARGEST_PIECE};
use tellin_os::Task;

/// A thread that is connecting lasts beyond its request, so they are counted apart from those.
const MOST_THREADS: usize = 256;

/// Holds one byte for each answer that has not been taken.
pub struct Bell {
    ends: [UnixStream; 2],
    /// Each thread has a copy.
    threads: Arc<()>,
}

impl Bell {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            ends: UnixStream::pair()?.into(),
            threads: Arc::default(),
        })
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ends[0].as_fd()
    }
}

#[derive(Default)]
struct State {
    answer: Option<HttpAnswer>,
    waker: Option<Waker>,
    /// A copy, with which to end the thread's wait.
    socket: Option<TcpStream>,
    is_closed: bool,
}

struct Shared {
    bell: Arc<Bell>,
    state: Mutex<State>,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn give(&self, answer: HttpAnswer) {
        let mut state = self.state();
        if !state.is_closed && state.answer.replace(answer).is_none() {
            let _ = (&self.bell.ends[1]).write_all(&[0]);
            state.waker.take().into_iter().for_each(Waker::wake);
        }
    }

    fn take(&self, state: &mut State) -> Option<HttpAnswer> {
        let answer = state.answer.take()?;
        let _ = (&self.bell.ends[0]).read_exact(&mut [0]);
        Some(answer)
    }

    fn note_socket(&self, socket: &TcpStream) {
        let mut state = self.state();
        if state.is_closed {
            let _ = socket.shutdown(Shutdown::Both);
        }
        state.socket = socket.try_clone().ok();
    }
}

enum Order {
    Send(Bytes),
    Receive,
}

struct Remote {
    shared: Arc<Shared>,
    orders: Sender<Order>,
}

impl Remote {
    fn answer(&self) -> Task<'static, HttpAnswer> {
        let shared = self.shared.clone();
        Box::pin(poll_fn(move |context| {
            let mut state = shared.state();
            state.waker = Some(context.waker().clone());
            shared.take(&mut state).map_or(Poll::Pending, Poll::Ready)
        }))
    }

    fn ask(&self, order: Order) -> Task<'static, HttpAnswer> {
        if self.orders.send(order).is_err() {
            let over = HttpAnswer::Failed(HttpFault::Receiving, "the request is over".into());
            self.shared.give(over);
        }
        self.answer()
    }
}

impl Exchange for Remote {
    fn send(&mut self, bytes: Bytes) -> Task<'static, HttpAnswer> {
        self.ask(Order::Send(bytes))
    }

    fn receive(&mut self) -> Task<'static, HttpAnswer> {
        self.ask(Order::Receive)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.is_closed = true;
        self.shared.take(&mut state);
        if let Some(socket) = state.socket.take() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

fn obey(mut stream: Box<dyn Stream>, orders: &Receiver<Order>, shared: &Shared) {
    let mut buffer = vec![0; LARGEST_PIECE];
    shared.give(HttpAnswer::done());
    for order in orders {
        shared.give(match order {
            Order::Send(bytes) => connection::send(&mut *stream, &bytes)
                .err()
                .unwrap_or_else(HttpAnswer::done),
            Order::Receive => connection::receive(&mut *stream, &mut buffer),
        });
    }
}

/// `connect` runs on the new thread, and is given what to call with its socket.
pub fn start(
    bell: &Arc<Bell>,
    connect: impl FnOnce(&dyn Fn(&TcpStream)) -> Result<Box<dyn Stream>, HttpAnswer> + Send + 'static,
) -> (Box<dyn Exchange>, Task<'static, HttpAnswer>) {
    let shared = Arc::new(Shared {
        bell: bell.clone(),
        state: Mutex::default(),
    });
    let ((sender, orders), own, counted) = (channel(), shared.clone(), bell.threads.clone());
    let work = move || {
        let _counted = counted;
        match connect(&|socket| own.note_socket(socket)) {
            Ok(stream) => obey(stream, &orders, &own),
            Err(failure) => own.give(failure),
        }
    };
    let started = match Arc::strong_count(&bell.threads) > MOST_THREADS {
        true => Err(io::Error::other("too many are still connecting")),
        false => std::thread::Builder::new()
            .name("request".into())
            .spawn(work),
    };
    if let Err(error) = started {
        let message = format!("no request can be made now: {error}");
        shared.give(HttpAnswer::Failed(HttpFault::Connecting, message));
    }
    let remote = Remote {
        shared,
        orders: sender,
    };
    let answer = remote.answer();
    (Box::new(remote), answer)
}
