//! The machine's own terminal: it echoes, edits lines, and makes signals of keys.

use super::descriptors::Description;
use super::{Channel, Kernel, Object};
use std::rc::Rc;
use tellin_os::{Pid, Signal, TerminalMode};
use tellin_session::Stream;

const fn control(letter: u8) -> u8 {
    letter & 0x1f
}

const INTERRUPT: u8 = control(b'C');
const QUIT: u8 = control(b'\\');
const SUSPEND: u8 = control(b'Z');
const END_OF_INPUT: u8 = control(b'D');
const ERASE_LINE: u8 = control(b'U');
const ERASE: u8 = 0x7f;
const RUB_OUT: &[u8] = b"\x08 \x08";

/// Removes the last character, if there is one.
fn erase(line: &mut Vec<u8>) -> bool {
    let start = line.iter().rposition(|byte| byte & 0xc0 != 0x80);
    line.truncate(start.unwrap_or(0));
    start.is_some()
}

impl Kernel {
    /// `/dev/tty`.
    pub(super) fn open_terminal(&self, pid: Pid, writing: bool) -> Option<Rc<Description>> {
        let channel = self.channels.get(&self.process(pid).ok()?.work)?.clone();
        channel.terminal?;
        let object = if writing {
            Object::Console(Stream::Stdout, channel)
        } else {
            Object::Input(channel)
        };
        Some(Description::new(object, !writing, writing))
    }

    pub(super) fn set_terminal_mode(
        &mut self,
        channel: &Channel,
        mode: TerminalMode,
    ) -> TerminalMode {
        if !mode.lines {
            self.deliver_line(channel);
        }
        channel.mode.replace(mode)
    }

    /// Shows `bytes`, with a return before each newline.
    pub(super) fn display(&self, channel: &Channel, bytes: &[u8]) -> bool {
        let lines = Vec::from_iter(bytes.split(|&byte| byte == b'\n'));
        (self.console).write(channel.work, Stream::Stdout, &lines.join(&b"\r\n"[..]))
    }

    /// No keys stand for the end of input.
    pub(super) fn type_keys(&mut self, channel: &Channel, keys: &[u8]) {
        if keys.is_empty() {
            self.deliver_line(channel);
            self.end_input_once(channel);
        }
        let mut echo = Vec::new();
        for &key in keys {
            self.type_key(channel, if key == b'\r' { b'\n' } else { key }, &mut echo);
        }
        if channel.mode.get().echo && !echo.is_empty() {
            self.display(channel, &echo);
        }
    }

    fn type_key(&mut self, channel: &Channel, key: u8, echo: &mut Vec<u8>) {
        let by_lines = channel.mode.get().lines;
        let erase_one = || erase(&mut channel.typed_line.borrow_mut());
        match key {
            INTERRUPT => self.signal_from_keyboard(channel, Signal::INT),
            QUIT => self.signal_from_keyboard(channel, Signal::QUIT),
            SUSPEND => self.signal_from_keyboard(channel, Signal::TSTP),
            END_OF_INPUT if by_lines && channel.typed_line.borrow().is_empty() => {
                return self.end_input_once(channel);
            }
            END_OF_INPUT if by_lines => return self.deliver_line(channel),
            ERASE if by_lines => return echo.extend(RUB_OUT.repeat(erase_one().into())),
            ERASE_LINE if by_lines => {
                while erase_one() {
                    echo.extend(RUB_OUT);
                }
                return;
            }
            _ => {
                channel.typed_line.borrow_mut().push(key);
                if key == b'\n' || !by_lines {
                    self.deliver_line(channel);
                }
            }
        }
        match key {
            b'\n' | b'\t' | b' '.. => echo.push(key),
            _ => echo.extend([b'^', key | 0x40]),
        }
    }

    fn deliver_line(&mut self, channel: &Channel) {
        let input = &mut *channel.input.borrow_mut();
        input.force(&channel.typed_line.take());
        self.wake_waiting(input);
    }

    fn end_input_once(&mut self, channel: &Channel) {
        let input = &mut *channel.input.borrow_mut();
        input.ends_once = true;
        self.wake_waiting(input);
    }

    pub fn signal_from_keyboard(&mut self, channel: &Channel, signal: Signal) {
        channel.typed_line.take();
        channel.input.borrow_mut().clear();
        let group = channel.foreground_group.get();
        let targets = self.pids_where(|_, process| {
            process.work == channel.work && group.is_none_or(|group| process.group == group)
        });
        // With no job control, nobody could continue what had been stopped.
        let is_orphaned = group.is_none() || targets.contains(&channel.shell);
        if !(signal.stops() && is_orphaned) {
            targets.into_iter().for_each(|pid| self.signal(pid, signal));
        }
    }
}
