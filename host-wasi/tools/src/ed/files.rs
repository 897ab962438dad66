//! Reading and writing files, and running commands.

use super::{Checked, Editor, Problem};
use crate::support::children::shell_command;
use crate::support::edit::Edit;
use crate::support::prelude::*;
use std::rc::Rc;

pub enum Target {
    File(Vec<u8>),
    Command(Vec<u8>),
}

impl Editor<'_> {
    /// Reads what follows `!`, in which `!` at the start is the last command and `%` is the file's name.
    pub(super) fn shell_script(&mut self, line: &[u8]) -> Checked<Vec<u8>> {
        if self.is_restricted {
            return Err("Shell access restricted".into());
        }
        let (mut script, mut rest) = match line.strip_prefix(b"!") {
            Some(rest) => (self.last_script.clone().ok_or("No previous command")?, rest),
            None => (Vec::new(), line),
        };
        let mut is_expanded = rest.len() < line.len();
        loop {
            let (piece, length) = match rest {
                [] => break,
                [b'%', ..] => (
                    &self.file_name.as_ref().ok_or("No current filename")?[..],
                    1,
                ),
                [b'\\', b'%', ..] => (&b"%"[..], 2),
                [b'\\', _, ..] => (&rest[..2], 2),
                _ => (&rest[..1], 1),
            };
            is_expanded |= rest[0] == b'%';
            script.extend_from_slice(piece);
            rest = &rest[length..];
        }
        if is_expanded {
            self.cx.out.line(&script);
        }
        Ok(self.last_script.insert(script).clone())
    }

    pub(super) fn target_named(&mut self, name: &[u8]) -> Checked<Target> {
        match name {
            [] => self
                .file_name
                .clone()
                .map(Target::File)
                .ok_or("No current filename".into()),
            [b'!', script @ ..] => self.shell_script(script).map(Target::Command),
            _ if self.is_restricted && (name.contains(&b'/') || name == b"..") => {
                Err("Directory access restricted".into())
            }
            _ => Ok(Target::File(name.to_vec())),
        }
    }

    /// The rest of a command that takes a file's name.
    pub(super) fn target(&mut self) -> Checked<Target> {
        if !self.input.peek().is_ascii_whitespace() {
            return Err("Unexpected command suffix".into());
        }
        self.input.skip_blanks();
        let name = self.input.line();
        self.target_named(&name)
    }

    /// The first file that is named is the one being edited.
    pub(super) fn adopt_name(&mut self, target: &Target) {
        if let (None, Target::File(name)) = (&self.file_name, target) {
            self.file_name = Some(name.clone());
        }
    }

    fn complain(&mut self, cause: String, problem: &str) -> Problem {
        if !self.is_quiet {
            self.cx.note(cause);
        }
        problem.into()
    }

    fn tell_size(&mut self, size: usize) {
        if !self.is_scripted {
            writeln!(self.cx.out, "{size}");
        }
    }

    /// Runs a command on `input`, after the output so far. Returns whether it succeeded.
    async fn feed(&mut self, script: &[u8], input: &[u8]) -> Result<bool, Errno> {
        let input = Reader::owning(&self.cx.os, self.cx.os.open_bytes(input)?);
        Ok(self
            .cx
            .run(&shell_command(script), &[(input.fd(), STDIN)])
            .await?
            .code()
            == 0)
    }

    pub(super) async fn read(&mut self, source: &Target, after: usize) -> Checked {
        let name = match source {
            Target::Command(script) => return self.read_output(script, after).await,
            Target::File(name) => name,
        };
        match self.cx.os.read_file(name).await {
            Ok(contents) => {
                let size = self.take_in(&contents, after);
                self.tell_size(size);
                Ok(())
            }
            Err(error) => {
                Err(self.complain(format!("{}: {error}", show(name)), "Cannot open input file"))
            }
        }
    }

    async fn read_output(&mut self, script: &[u8], after: usize) -> Checked {
        self.cx.out.flush().await?;
        let (output, status) = self.cx.capture_with(&shell_command(script), &[]).await?;
        let size = self.take_in(&output, after);
        if status.code() != 0 {
            return Err(self.complain(
                format!("{}: the command failed", show(script)),
                "Cannot close input file",
            ));
        }
        self.tell_size(size);
        Ok(())
    }

    /// Adds the lines of `contents`, and returns their size.
    fn take_in(&mut self, contents: &[u8], after: usize) -> usize {
        let lacks_newline = contents.last().is_some_and(|&last| last != b'\n');
        self.is_binary |= contents.contains(&0);
        let strip = |line: &'_ [u8]| {
            Rc::from(
                line.strip_suffix(b"\r")
                    .filter(|_| self.strips_returns)
                    .unwrap_or(line),
            )
        };
        let lines: Vec<Rc<[u8]>> = lines(contents, b'\n').map(strip).collect();
        let stays_open = lacks_newline && self.is_binary && after == self.buffer.last();
        if stays_open {
            self.unfinished_line = lines.last().cloned();
        } else if lacks_newline {
            self.cx.out.line(b"Newline appended");
        }
        let size = lines.iter().map(|line| line.len() + 1).sum::<usize>() - usize::from(stays_open);
        self.buffer.insert(after, lines);
        size
    }

    /// A file that is there keeps its old contents until the new ones are whole, if its folder can be written.
    async fn replace_file(&mut self, name: &[u8], contents: &[u8]) -> Outcome {
        match Edit::begin_through_links(self.cx, name).await {
            Ok(edit) => {
                let sent = self.cx.out.send(contents).await.map_err(Failure::from);
                edit.conclude(self.cx, sent, None).await
            }
            Err(_) => Ok(self
                .cx
                .write_file(name, OpenOptions::CREATE, contents)
                .await?),
        }
    }

    pub(super) async fn write(
        &mut self,
        target: &Target,
        lines: Vec<Rc<[u8]>>,
        appends: bool,
    ) -> Checked {
        let mut contents = lines.join(&b'\n');
        let is_unfinished = |line: &Rc<[u8]>| {
            let is_same = |other: &Rc<[u8]>| Rc::ptr_eq(line, other);
            self.unfinished_line.as_ref().is_some_and(is_same)
                && is_same(&self.buffer.line(self.buffer.last()).text)
        };
        contents.extend(
            lines
                .last()
                .filter(|last| !is_unfinished(last))
                .map(|_| b'\n'),
        );
        let (name, written) = match target {
            Target::Command(script) => match self.feed(script, &contents).await? {
                true => (script, Ok(())),
                false => (script, Err("the command failed".to_owned().into())),
            },
            Target::File(name) if appends => (
                name,
                self.cx
                    .write_file(name, OpenOptions::APPEND, &contents)
                    .await
                    .map_err(Failure::from),
            ),
            Target::File(name) => (name, self.replace_file(name, &contents).await),
        };
        if let Err(Failure::Fatal(cause)) = written {
            return Err(self.complain(
                format!("{}: {cause}", show(name)),
                "Cannot open output file",
            ));
        }
        self.tell_size(contents.len());
        Ok(())
    }

    /// Replaces the buffer.
    pub(super) async fn edit(&mut self, source: Target) -> Checked {
        if let Target::File(name) = &source {
            self.file_name = Some(name.clone());
        }
        (self.buffer, self.clipboard, self.is_binary) = Default::default();
        let read = self.read(&source, 0).await;
        self.buffer.is_modified = false;
        read
    }
}
