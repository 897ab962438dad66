//! The process that stands in for a registered command. It does what the embedder says, one action at a time.

use crate::Stream;
use crate::kernel::Started;
use crate::protocol::{Action, Bytes, CommandEvent, Event};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use tellin_os::{Errno, Os, STDERR, STDIN, STDOUT};

const LARGEST_READ: usize = 64 << 10;

/// Messages between processes and the machine's caller.
#[derive(Default)]
pub struct Mailbox {
    pub outgoing: VecDeque<Event>,
    /// For each running command, by its process ID.
    pub actions: BTreeMap<u32, VecDeque<Action>>,
    pub awaited: crate::http::Awaited,
}

/// Reports the command's end even if it is killed.
struct Registration {
    id: u32,
    mailbox: Rc<RefCell<Mailbox>>,
}

impl Registration {
    fn report(&self, event: CommandEvent) {
        self.mailbox
            .borrow_mut()
            .outgoing
            .push_back(Event::Command { id: self.id, event });
    }

    async fn next_action(&self) -> Action {
        let next = || {
            self.mailbox
                .borrow_mut()
                .actions
                .get_mut(&self.id)?
                .pop_front()
        };
        poll_fn(|_| next().map_or(Poll::Pending, Poll::Ready)).await
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.mailbox.borrow_mut().actions.remove(&self.id);
        self.report(CommandEvent::Ended);
    }
}

pub async fn run(
    started: Started,
    os: Rc<dyn Os>,
    mailbox: Rc<RefCell<Mailbox>>,
    work: tellin_session::WorkId,
) -> i32 {
    let command = Registration {
        id: os.pid().cast_unsigned(),
        mailbox,
    };
    command
        .mailbox
        .borrow_mut()
        .actions
        .insert(command.id, VecDeque::new());
    command.report(CommandEvent::Started {
        name: tellin_agent::reply::text(started.name),
        args: started.args.into_iter().skip(1).map(Bytes::from).collect(),
        cwd: os.cwd().unwrap_or_default().into(),
        env: started
            .env
            .iter()
            .map(|pair| pair.to_bytes().to_vec().into())
            .collect(),
        work,
    });
    loop {
        let mut bytes = Vec::new();
        let result: Result<(), Errno> = match command.next_action().await {
            Action::Exit(status) => return status,
            Action::Read => {
                bytes.resize(LARGEST_READ, 0);
                os.read(STDIN, &mut bytes)
                    .await
                    .map(|count| bytes.truncate(count))
            }
            Action::ReadFile(path) => os.read_file(&path).await.map(|contents| bytes = contents),
            Action::Write(stream, text) => {
                os.write_all(
                    if stream == Stream::Stdout {
                        STDOUT
                    } else {
                        STDERR
                    },
                    &text,
                )
                .await
            }
        };
        command.report(CommandEvent::Done(
            result
                .map(|()| bytes.into())
                .map_err(|error| error.to_string()),
        ));
    }
}
