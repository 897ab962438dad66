//! Runs a script that comes on standard input.

use super::Reading;
use crate::flow::{Flow, Result};
use crate::script_text::{MAX_SCRIPT, without_windows_marks};
use crate::{Shell, report};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use tellin_os::{Errno, Os, STDIN};
use tellin_syntax::{Lines, Text};
use tellin_text::encoding::BYTE_ORDER_MARK;

/// Standard input, which commands share, so that nothing is read ahead.
struct StandardInput {
    os: Rc<dyn Os>,
    /// The lines of the command that is being read.
    text: Vec<u8>,
    /// How much of it the parser has had.
    given: usize,
    /// The parser was told that the input had ended, when it had only run dry.
    starved: bool,
    /// Whether lines end in CRLF, once the first has shown it.
    is_crlf: Option<bool>,
}

impl StandardInput {
    /// Reads until a line is complete.
    fn poll_line(&mut self) -> Poll<()> {
        while !self.text[self.given..].contains(&b'\n') && self.text.len() <= MAX_SCRIPT {
            match std::task::ready!(
                self.os
                    .poll_read_until(STDIN, b'\n', 1 << 16, &mut self.text)
            ) {
                Ok(1..) | Err(Errno::Interrupted) => {}
                _ => break,
            }
        }
        if self.is_crlf.is_none() && self.text.starts_with(BYTE_ORDER_MARK) {
            self.text.drain(..BYTE_ORDER_MARK.len());
        }
        if *self.is_crlf.get_or_insert(self.text.ends_with(b"\r\n")) && self.text.ends_with(b"\r\n")
        {
            self.text.remove(self.text.len() - 2);
        }
        Poll::Ready(())
    }
}

impl Lines for StandardInput {
    fn read_line(&mut self, buffer: &mut Vec<u8>) {
        self.starved |= self.poll_line().is_pending();
        if !self.starved {
            let before = buffer.len();
            Text(&self.text[self.given..]).read_line(buffer);
            self.given += buffer.len() - before;
        }
    }
}

impl Shell {
    pub(crate) async fn run_standard_input(&mut self) -> Result<i32> {
        let mut input = StandardInput {
            os: self.os.clone(),
            text: Vec::new(),
            given: 0,
            starved: false,
            is_crlf: None,
        };
        let mut line = 1;
        loop {
            let (parsed, next_line, warnings) = self.parse_command(&mut input, line);
            if input.text.len() > MAX_SCRIPT {
                report!(self, "a command is longer than the limit of 64 MiB");
                return Err(Flow::Misused);
            }
            if std::mem::take(&mut input.starved) {
                poll_fn(|_| input.poll_line()).await;
            } else if let (1, Err(cause)) = (line, without_windows_marks(&input.text)) {
                report!(self, "{cause}");
                return Ok(126);
            } else if self
                .run_parsed(parsed, warnings, &input.text, Reading::FILE, None)
                .await?
                .is_some()
            {
                input.text.clear();
                line = next_line;
            } else {
                return Ok(self.last.status);
            }
            input.given = 0;
        }
    }
}
