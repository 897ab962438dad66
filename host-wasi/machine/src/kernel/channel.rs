//! What joins one piece of work to the machine's caller: its input, its output, and perhaps a terminal.

use super::descriptors::Description;
use super::works::NO_WORK;
use super::{Kernel, Object, Pipe};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tellin_os::{Pid, Result, TerminalMode, WaitStatus};
use tellin_session::{Input, InputMode, Stream, Terminal, WorkId};

pub struct Channel {
    pub work: WorkId,
    /// The process that runs the script, and how it ended if it has.
    pub shell: Pid,
    pub shell_death: Cell<Option<WaitStatus>>,
    /// Whether the work has run into the limit on processes.
    pub is_flooded: Cell<bool>,
    has_ended: Cell<bool>,
    pub(super) input: RefCell<Pipe>,
    pub(super) terminal: Option<Terminal>,
    pub(super) mode: Cell<TerminalMode>,
    /// Who gets the keyboard's signals, once a shell with job control has said.
    pub(super) foreground_group: Cell<Option<Pid>>,
    /// What has been typed, and can still be erased.
    pub(super) typed_line: RefCell<Vec<u8>>,
}

impl Channel {
    /// What is written after the end is dropped, but on a terminal that the caller still shows.
    pub(super) fn is_heard(&self) -> bool {
        !self.has_ended.get() || self.has_relayed_terminal()
    }

    pub fn has_relayed_terminal(&self) -> bool {
        self.terminal.is_some_and(|terminal| terminal.is_relayed)
    }

    pub(super) fn has_own_terminal(&self) -> bool {
        self.terminal.is_some_and(|terminal| !terminal.is_relayed)
    }

    /// Of the stream that has this descriptor at first.
    pub(super) fn inode(&self, fd: u64) -> u64 {
        1 << 62 | u64::from(self.work) << 2 | fd
    }
}

impl Kernel {
    /// Makes `shell` the first process of `work`, and gives it its standard streams.
    pub fn begin_work(
        &mut self,
        work: WorkId,
        shell: Pid,
        input: Input,
        terminal: Option<Terminal>,
    ) -> Result<Rc<Channel>> {
        let channel = Rc::new(Channel {
            work,
            shell,
            shell_death: Cell::new(None),
            is_flooded: Cell::new(false),
            has_ended: Cell::new(false),
            input: RefCell::default(),
            terminal,
            mode: Cell::new(TerminalMode {
                echo: true,
                lines: true,
            }),
            foreground_group: Cell::new(None),
            typed_line: RefCell::default(),
        });
        channel.input.borrow_mut().writers.open = 1;
        let source = match input {
            Input::Given(bytes) if bytes.is_empty() => self.null_device(),
            Input::Given(bytes) => Object::Bytes(bytes.into_vec()),
            Input::Fed => Object::Input(channel.clone()),
        };
        let [stdout, stderr] =
            [Stream::Stdout, Stream::Stderr].map(|stream| Object::Console(stream, channel.clone()));
        self.process_mut(shell)?.work = work;
        self.set_standard_streams(shell, [source, stdout, stderr])?;
        self.channels.insert(work, channel.clone());
        Ok(channel)
    }

    pub fn end_work(&mut self, channel: &Channel) {
        self.channels.remove(&channel.work);
        channel.has_ended.set(true);
        if !channel.is_heard() {
            let input = &mut *channel.input.borrow_mut();
            input.writers.open = 0;
            self.wake_waiting(input);
        }
        if let Ok(process) = self.process_mut(channel.shell) {
            process.work = NO_WORK;
        }
    }

    /// No bytes mean the end of input, which on a terminal holds for one read only.
    pub fn feed(&mut self, channel: &Channel, bytes: &[u8]) {
        if channel.has_own_terminal() {
            return self.type_keys(channel, bytes);
        }
        let input = &mut *channel.input.borrow_mut();
        match bytes {
            [] if channel.terminal.is_some() => input.ends_once = true,
            [] => input.writers.open = 0,
            _ => input.force(bytes),
        }
        self.wake_waiting(input);
    }

    /// Returns false if nobody reads any more.
    pub(super) fn print(&self, channel: &Channel, stream: Stream, bytes: &[u8]) -> bool {
        if channel.has_own_terminal() {
            self.display(channel, bytes)
        } else {
            self.console.write(channel.work, stream, bytes)
        }
    }

    /// Called when `pid` is about to sleep until there is something to read from `description`.
    pub(super) fn note_wait_for(&mut self, pid: Pid, description: &Description) {
        if let (Object::Input(_), Ok(process)) = (&description.object, self.process_mut(pid)) {
            process.awaits_input = true;
        }
    }

    /// The works in which a process waits for the caller's input, and none can run.
    pub fn starved_works(&self) -> Vec<(WorkId, InputMode)> {
        let is_starved = |channel: &&Rc<Channel>| {
            let all = self.processes.values();
            let mut members = all.filter(|process| process.work == channel.work);
            !channel.input.borrow().waiting.is_empty()
                && members.clone().any(|process| process.awaits_input)
                && !members.any(|process| process.can_run())
        };
        let describe = |channel: &Rc<Channel>| {
            let TerminalMode { echo, lines } = channel.mode.get();
            (channel.work, InputMode { echo, lines })
        };
        self.channels
            .values()
            .filter(is_starved)
            .map(describe)
            .collect()
    }
}
