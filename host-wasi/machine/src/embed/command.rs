//! Commands that the embedder writes.

use super::Aside;
use crate::Stream;
use crate::protocol::{Action, Bytes};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use tellin_os::Task;

/// One run of a registered command. Its future is polled by [`Shell::step`](super::Shell::step), and dropped if the
/// command is killed.
pub struct Command {
    /// Without the command's own name.
    pub args: Vec<Vec<u8>>,
    pub cwd: Vec<u8>,
    /// Set if the command is part of an aside, and not of the running request.
    pub aside: Option<Aside>,
    pub(super) env: Vec<Bytes>,
    pub(super) link: Rc<RefCell<Link>>,
}

/// The result of an [`Action`].
type Done = Result<Bytes, String>;

/// The actions on their way to the machine, and where their results go. Both are in order.
#[derive(Default)]
pub(super) struct Link {
    pub actions: VecDeque<Action>,
    pub awaited: VecDeque<Answerer<Done>>,
}

impl Command {
    /// An exported variable.
    pub fn var(&self, name: &str) -> Option<&[u8]> {
        self.env
            .iter()
            .find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
    }

    /// The next piece of standard input. An empty one is the end.
    pub async fn read(&self) -> io::Result<Vec<u8>> {
        self.act(Action::Read).await
    }

    pub async fn read_to_end(&self) -> io::Result<Vec<u8>> {
        let mut all = Vec::new();
        loop {
            match self.read().await? {
                piece if piece.is_empty() => return Ok(all),
                piece => all.extend(piece),
            }
        }
    }

    /// Reads a file of the machine. A relative path starts at the command's directory.
    pub async fn read_file(&self, path: impl AsRef<[u8]>) -> io::Result<Vec<u8>> {
        self.act(Action::ReadFile(path.as_ref().to_vec().into()))
            .await
    }

    /// Writes to standard output, and waits while a pipe is full.
    pub async fn write(&self, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        self.act(Action::Write(Stream::Stdout, bytes.into().into()))
            .await
            .map(drop)
    }

    pub async fn write_error(&self, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        self.act(Action::Write(Stream::Stderr, bytes.into().into()))
            .await
            .map(drop)
    }

    async fn act(&self, action: Action) -> io::Result<Vec<u8>> {
        let (answerer, result) = deferred();
        self.link.borrow_mut().actions.push_back(action);
        self.link.borrow_mut().awaited.push_back(answerer);
        result
            .await
            .ok_or(io::ErrorKind::BrokenPipe)?
            .map(Bytes::into_vec)
            .map_err(io::Error::other)
    }
}

/// A value that the embedder supplies later. A command that awaits the future suspends its line until then. The future
/// yields `None` if the answerer is dropped.
///
/// ```
/// use std::{cell::RefCell, rc::Rc, time::Duration};
/// use tellin_machine::{Progress, Shell, deferred};
///
/// let mut shell = Shell::builder().build()?;
/// let questions = Rc::new(RefCell::new(Vec::new()));
/// let asked = questions.clone();
/// shell.register("confirm", "Ask the player.", move |_| {
///     let (answerer, answer) = deferred::<bool>();
///     asked.borrow_mut().push(answerer);
///     async move { Ok(if answer.await == Some(true) { 0 } else { 1 }) }
/// })?;
///
/// shell.start("confirm && echo yes")?;
/// let output = loop {
///     if let Progress::Finished(output) = shell.step(Duration::from_millis(2))? {
///         break output;
///     }
///     questions.take().into_iter().for_each(|question| question.answer(true));
/// };
/// assert_eq!(output.stdout, b"yes\n");
/// # Ok::<(), tellin_machine::Error>(())
/// ```
pub fn deferred<T>() -> (Answerer<T>, impl Future<Output = Option<T>>) {
    let slot = Rc::new(RefCell::new(Slot {
        value: Poll::Pending,
        waker: Waker::noop().clone(),
    }));
    let answerer = Answerer(slot.clone());
    let answer = poll_fn(move |context| {
        let mut slot = slot.borrow_mut();
        slot.waker.clone_from(context.waker());
        std::mem::replace(&mut slot.value, Poll::Pending)
    });
    (answerer, answer)
}

struct Slot<T> {
    value: Poll<Option<T>>,
    waker: Waker,
}

/// The embedder's half of [`deferred`].
pub struct Answerer<T>(Rc<RefCell<Slot<T>>>);

impl<T> Answerer<T> {
    pub fn answer(self, value: T) {
        self.0.borrow_mut().value = Poll::Ready(Some(value));
    }

    /// Whether the command still waits. It does not once it has been killed.
    pub fn is_awaited(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }
}

impl<T> Drop for Answerer<T> {
    fn drop(&mut self) {
        let mut slot = self.0.borrow_mut();
        if slot.value.is_pending() {
            slot.value = Poll::Ready(None);
        }
        slot.waker.wake_by_ref();
    }
}

pub(super) type Handler = Rc<dyn Fn(Command) -> Task<'static, io::Result<i32>>>;

pub(super) struct RunningCommand {
    pub name: String,
    pub task: Option<Task<'static, io::Result<i32>>>,
    pub link: Rc<RefCell<Link>>,
}

impl RunningCommand {
    /// Runs it as far as it can go, and returns what it asks of the machine.
    pub fn advance(&mut self, waker: &Waker) -> VecDeque<Action> {
        let polled = self
            .task
            .as_mut()
            .map(|task| task.as_mut().poll(&mut Context::from_waker(waker)));
        let mut actions = std::mem::take(&mut self.link.borrow_mut().actions);
        if let Some(Poll::Ready(result)) = polled {
            self.task = None;
            if let Err(error) = &result {
                actions.push_back(Action::Write(
                    Stream::Stderr,
                    Bytes::from(format!("{}: {error}\n", self.name)),
                ));
            }
            actions.push_back(Action::Exit(result.unwrap_or(1)));
        }
        actions
    }
}
