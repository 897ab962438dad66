//! Reads keys. It takes one byte at a time, so that what is typed ahead stays for the program that is run.

use super::line::decode;
use super::{Session, Step};
use std::task::Poll;
use std::time::Duration;
use tellin_native_os::NativeOs;
use tellin_os::{Errno, Os, STDIN, Watch};
use tellin_shell::Typed;
use tellin_shell::keys::{Action, Binding, Keymap};

pub const ESCAPE: u8 = 0x1B;
const PASTE_END: &[u8] = b"\x1b[201~";
/// The bytes of one key come together, so a lone Escape need not wait for the whole `keyseq-timeout`.
const LONGEST_ESCAPE_WAIT: Duration = Duration::from_millis(100);

pub struct Key {
    pub bytes: Vec<u8>,
    pub binding: Option<Binding>,
}

impl Key {
    pub fn action(&self) -> Option<Action> {
        if let Some(Binding::Action(action)) = self.binding {
            Some(action)
        } else {
            None
        }
    }

    pub fn last(&self) -> u8 {
        self.bytes.last().copied().unwrap_or(0)
    }
}

impl Session<'_> {
    /// Whether a key comes within that time.
    pub(super) fn key_comes(&mut self, within: Option<Duration>) -> Step<bool> {
        let deadline = within.map(|time| NativeOs.monotonic() + time);
        while self.memory.pending.is_empty() {
            if self.adviser.is_interrupted() {
                return Err(Typed::Interrupted);
            }
            self.screen.flush();
            match NativeOs.poll_ready(&mut [Watch::readable(STDIN)], deadline) {
                Poll::Ready(Err(Errno::Interrupted)) => {}
                ready => return Ok(ready != Poll::Ready(Ok(0))),
            }
        }
        Ok(true)
    }

    pub(super) fn next_byte(&mut self) -> Step<u8> {
        let mut byte = [0];
        loop {
            self.key_comes(None)?;
            if let Some(pending) = self.memory.pending.pop_front() {
                byte = [pending];
                break;
            }
            self.macros_run = 0;
            match NativeOs.poll_read(STDIN, &mut byte) {
                Poll::Ready(Ok(1)) => break,
                Poll::Ready(Err(Errno::Interrupted | Errno::WouldBlock)) => {}
                _ => return Err(Typed::End),
            }
        }
        self.vi_keys.push(byte[0]);
        Ok(byte[0])
    }

    /// Has these read next.
    pub(super) fn type_ahead(&mut self, bytes: &[u8]) {
        bytes
            .iter()
            .rev()
            .for_each(|&byte| self.memory.pending.push_front(byte));
    }

    pub(super) fn unread(&mut self, bytes: &[u8]) {
        self.vi_keys
            .truncate(self.vi_keys.len().saturating_sub(bytes.len()));
        self.type_ahead(bytes);
    }

    /// Adds the rest of the character that `bytes` begins.
    fn complete_character(&mut self, bytes: &mut Vec<u8>) -> Step {
        while str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none()) {
            let byte = self.next_byte()?;
            if byte & 0xC0 != 0x80 {
                self.unread(&[byte]);
                break;
            }
            bytes.push(byte);
        }
        Ok(())
    }

    pub(super) fn next_character(&mut self) -> Step<char> {
        let mut bytes = vec![self.next_byte()?];
        self.complete_character(&mut bytes)?;
        Ok(decode(&bytes)[0])
    }

    /// The longest sequence that is bound, or else one key.
    pub(super) fn next_key(&mut self) -> Step<Key> {
        let (bindings, keymap) = (self.bindings, self.keymap);
        let patience = Duration::from_millis(self.number_setting("keyseq-timeout", 500) as u64);
        let mut bytes = vec![self.next_byte()?];
        let inserts = keymap != Keymap::ViCommand && !bytes[0].is_ascii_control();
        while bindings.is_prefix(keymap, &bytes) {
            let can_stop = inserts || bindings.get(keymap, &bytes).is_some();
            let wait = if bytes == [ESCAPE] {
                patience.min(LONGEST_ESCAPE_WAIT)
            } else {
                patience
            };
            if !self.key_comes(can_stop.then_some(wait))? {
                break;
            }
            bytes.push(self.next_byte()?);
        }
        let bound = (1..=bytes.len())
            .rev()
            .find_map(|length| Some((length, bindings.get(keymap, &bytes[..length])?)));
        if bytes.starts_with(b"\x1b[") && bound.is_none_or(|(length, _)| length == 1) {
            // Some other key of the terminal's. None of it is text.
            while bytes.len() == 2 || !(b'@'..=b'~').contains(&bytes[bytes.len() - 1]) {
                bytes.push(self.next_byte()?);
            }
            return Ok(Key {
                bytes,
                binding: None,
            });
        }
        if let Some(length) = bound.map(|(length, _)| length).or(inserts.then_some(1)) {
            self.unread(&bytes.split_off(length));
        }
        self.complete_character(&mut bytes)?;
        let binding = bound.map(|(_, binding)| binding.clone());
        Ok(Key {
            bytes,
            binding: binding.or(inserts.then_some(Binding::Action(Action::SelfInsert))),
        })
    }

    pub(super) fn pasted_text(&mut self) -> Step<Vec<char>> {
        let mut bytes = Vec::new();
        while !bytes.ends_with(PASTE_END) {
            bytes.push(
                self.next_byte()
                    .map(|byte| if byte == b'\r' { b'\n' } else { byte })?,
            );
        }
        Ok(decode(&bytes[..bytes.len() - PASTE_END.len()]))
    }
}
