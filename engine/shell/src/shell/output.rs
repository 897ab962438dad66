//! What the shell itself writes. Writing never suspends: what a descriptor cannot take yet waits in a backlog, which
//! the interpreter drains before it goes on.

use crate::Shell;
use crate::options::Opt;
use crate::state::Fuel;
use std::fmt::Arguments;
use std::future::poll_fn;
use std::io::Write;
use std::task::Poll;
use tellin_os::{Errno, Fd, STDERR, STDOUT};

/// Prints a message that says where the shell is.
macro_rules! report {
    ($shell:expr, $($text:tt)*) => {{
        let message = format!($($text)*);
        $shell.print_message(format_args!("{message}"))
    }};
}

/// Reports, and gives a failure.
macro_rules! fail {
    ($shell:expr, $($text:tt)*) => {{
        $crate::report!($shell, $($text)*);
        Err($crate::Flow::Failed)
    }};
}

/// Reports in the name of the running builtin.
macro_rules! complain {
    ($shell:expr, $($text:tt)*) => {{
        let message = format!($($text)*);
        $shell.print_complaint(&message)
    }};
}

/// Complains, and gives a failure.
macro_rules! reject {
    ($shell:expr, $($text:tt)*) => {{
        $crate::complain!($shell, $($text)*);
        Err($crate::Flow::Failed)
    }};
}

pub(crate) use {complain, fail, reject, report};

impl Shell {
    /// Writes in order with all else that the shell writes.
    pub fn write(&mut self, fd: Fd, mut bytes: &[u8]) -> Result<(), Errno> {
        self.fuel.spend(bytes.len());
        let output = &mut *self.output;
        if self.role.previews {
            output
                .captured
                .get_or_insert_default()
                .extend_from_slice(if fd == STDERR { bytes } else { b"" });
            return Ok(());
        }
        let Some(fd) = output.aim.of(fd) else {
            return Ok(());
        };
        if let (STDOUT, Some(captured), 0) = (fd, &mut output.captured, output.diversions) {
            captured.extend_from_slice(bytes);
            return Ok(());
        }
        while !bytes.is_empty() {
            match if self.output.is_backed_up() {
                Poll::Pending
            } else {
                self.os.poll_write(fd, bytes)
            } {
                Poll::Ready(Ok(count)) => bytes = &bytes[count..],
                Poll::Ready(Err(Errno::Interrupted)) if self.check_patience().is_ok() => {}
                Poll::Ready(Err(error)) => {
                    self.fuel = Fuel::EMPTY;
                    return Err(error);
                }
                Poll::Pending => {
                    self.output.backlog.push_back((fd, bytes.to_vec()));
                    self.fuel = Fuel::EMPTY;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Returns false if some of it could not be written.
    pub(crate) async fn drain(&mut self) -> bool {
        let mut failure = None;
        while let Some((fd, bytes)) = self.output.backlog.pop_front() {
            let mut rest = &bytes[..];
            while !rest.is_empty() && failure.is_none() {
                match poll_fn(|_| self.os.poll_write(fd, rest)).await {
                    Ok(count) => rest = &rest[count..],
                    Err(Errno::Interrupted) if self.check_patience().is_ok() => {}
                    Err(error) => failure = Some(error),
                }
            }
        }
        if let Some(error) = failure {
            self.write_failed(error);
            self.output.backlog.clear();
        }
        failure.is_none()
    }

    /// Writes what the running builtin has printed. Returns false if that fails.
    #[inline]
    pub(crate) fn flush(&mut self) -> bool {
        self.output.printed.is_empty() || self.write_printed()
    }

    fn write_printed(&mut self) -> bool {
        let mut printed = std::mem::take(&mut self.output.printed);
        let result = self.write(STDOUT, &printed);
        if printed.capacity() <= 1 << 16 {
            printed.clear();
            self.output.printed = printed;
        }
        result.map_err(|error| self.write_failed(error)).is_ok()
    }

    pub(crate) fn write_failed(&mut self, error: Errno) {
        if error != Errno::Interrupted {
            complain!(self, "write error: {error}");
        }
    }

    #[inline]
    pub(crate) fn print(&mut self, bytes: &[u8]) {
        self.output.printed.extend_from_slice(bytes);
    }

    pub(crate) fn print_line(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.print(part));
        self.print(b"\n");
    }

    /// Tries `action` with no message printed. `None` if it had one to print.
    pub(crate) fn unless_it_complains<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.output.complained = Some(false);
        let result = action(self);
        (self.output.complained.take() == Some(false)).then_some(result)
    }

    pub(crate) fn print_error(&mut self, bytes: &[u8]) {
        if let Some(complained) = &mut self.output.complained {
            *complained = true;
            return;
        }
        self.flush();
        // There is nowhere left to report a failure.
        let _ = self.write(STDERR, bytes);
    }

    #[cold]
    pub(crate) fn print_complaint(&mut self, message: &str) {
        let prefix = self.position.builtin_prefix();
        self.print_message_from("", format_args!("{prefix}{message}"));
    }

    #[cold]
    pub(crate) fn print_message(&mut self, message: Arguments) {
        if self.options.has(Opt::GNU_ERRFMT) && !self.role.interactive && self.position.line > 0 {
            let file = self
                .calls
                .last()
                .map_or(&self.parameters.name, |call| call.file());
            return self
                .print_error(format!("{file}:{}: {message}\n", self.position.line).as_bytes());
        }
        self.print_message_from("", message);
    }

    /// `origin` goes between the name and the line, as `eval: ` does.
    pub(crate) fn print_message_from(&mut self, origin: &str, message: Arguments) {
        let mut text = Vec::new();
        if !self.role.program {
            let file = self
                .calls
                .last()
                .filter(|_| !self.role.interactive)
                .map_or(&self.parameters.name, |call| call.file());
            text.extend([file, &b": "[..], origin.as_bytes()].concat());
            if !self.role.interactive && self.position.line > 0 {
                let _ = write!(text, "line {}: ", self.position.line);
            }
        }
        let _ = writeln!(text, "{message}");
        self.print_error(&text);
    }
}
