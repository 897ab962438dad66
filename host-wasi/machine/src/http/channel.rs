//! The machine's end: a process's calls go out with the mail, and their answers wake it.

use crate::protocol::{Event, HttpAnswer, HttpCall};
use crate::proxy::Mailbox;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_http::{Channel, OpenChannel};
use tellin_os::Pid;

/// For each open channel, its process and the answer that this has yet to take.
#[derive(Default)]
pub struct Awaited {
    channels: BTreeMap<u32, (Pid, Option<HttpAnswer>)>,
    last_id: u32,
}

impl Awaited {
    /// Returns the process to wake, unless it has given up.
    pub fn deliver(&mut self, id: u32, answer: HttpAnswer) -> Option<Pid> {
        let (pid, slot) = self.channels.get_mut(&id)?;
        *slot = Some(answer);
        Some(*pid)
    }
}

struct MailChannel {
    id: u32,
    mailbox: Rc<RefCell<Mailbox>>,
}

impl Channel for MailChannel {
    fn post(&self, call: HttpCall) {
        let event = Event::Http { id: self.id, call };
        self.mailbox.borrow_mut().outgoing.push_back(event);
    }

    fn take_answer(&self) -> Option<HttpAnswer> {
        let awaited = &mut self.mailbox.borrow_mut().awaited;
        awaited.channels.get_mut(&self.id)?.1.take()
    }
}

impl Drop for MailChannel {
    fn drop(&mut self) {
        self.mailbox.borrow_mut().awaited.channels.remove(&self.id);
        self.post(HttpCall::Close);
    }
}

pub fn opener(mailbox: Rc<RefCell<Mailbox>>, pid: Pid) -> OpenChannel {
    Rc::new(move || {
        let awaited = &mut mailbox.borrow_mut().awaited;
        let id = awaited.last_id.wrapping_add(1);
        awaited.last_id = id;
        awaited.channels.insert(id, (pid, None));
        let mailbox = mailbox.clone();
        Box::new(MailChannel { id, mailbox })
    })
}
