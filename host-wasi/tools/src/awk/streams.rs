//! Input and output: the part that instructions do on buffers, and the part that may block.

use super::array::Key;
use super::code::slot;
use super::format::format;
use super::machine::{Machine, Run};
use super::record::RecordRule;
use super::tree::Redirect;
use super::value::{Map, Numerals, Text, Value};
use super::variables::split_assignment;
use crate::support::children::{shell_command, spawn};
use crate::support::prelude::*;
use std::ffi::CString;
use tellin_os::{Fd, Pid, STDOUT, WaitStatus};
use tellin_text::bytes::append;

/// Why the machine stopped.
pub enum Need {
    Yield,
    /// Likewise, and this stream has gathered enough to be written.
    Spill(Text),
    /// More input from this stream, or from the main one.
    Fill(Option<Text>),
    Open(Text, Redirect),
    NextFile,
    /// The rules of the time zone.
    Zone,
    /// A fatal error: the current file could not be opened.
    Unreadable,
    CloseFile,
    Close(Text),
    Flush(Option<Text>),
    System(Text),
    Finish,
}

#[derive(Default)]
pub struct Streams {
    pub main: Option<Reader>,
    /// Whether every operand has been used.
    pub exhausted: bool,
    /// Whether any operand named a file.
    started: bool,
    /// Why the current file could not be opened, while `BEGINFILE` may yet pass over it.
    pub unreadable: Option<Errno>,
    /// No operand is an assignment.
    pub only_files: bool,
    /// No command may run, and nothing is redirected.
    pub is_confined: bool,
    /// Output files that were closed for want of descriptors. They are opened again to append.
    parked: Map<Text, ()>,
    /// With `-i inplace`: the suffix for backups.
    pub in_place: Option<Vec<u8>>,
    edit: Option<crate::support::edit::Edit>,
    inputs: Map<Text, (Reader, Option<Pid>)>,
    outputs: Map<Text, (Writer, Option<Pid>)>,
}

fn status_value(status: Result<WaitStatus, Errno>) -> f64 {
    match status {
        Ok(WaitStatus::Killed(signal)) => (256 + signal.number()).into(),
        Ok(status) => status.code().into(),
        Err(_) => -1.0,
    }
}

#[inline]
fn count_record(globals: &mut [Value], terminator: &[u8], numerals: Numerals) {
    for index in [slot::NR, slot::FNR] {
        match &mut globals[index as usize] {
            Value::Number(count) => *count += 1.0,
            other => *other = Value::Number(other.number(numerals) + 1.0),
        }
    }
    match (&mut globals[slot::RT as usize], terminator) {
        (Value::Text(Text::Inline(1, bytes)), [byte]) => bytes[0] = *byte,
        (held, _) => *held = Value::text(terminator),
    }
}

impl Machine<'_> {
    /// Returns false at the end of the current file.
    #[inline]
    pub fn read_record(&mut self) -> Result<bool, Need> {
        let Some(reader) = &mut self.streams.main else {
            return if self.streams.unreadable.is_some() {
                Err(Need::Unreadable)
            } else {
                Ok(false)
            };
        };
        let Some((record, terminator)) = self.record_rule.next(reader) else {
            return if reader.ended() {
                Ok(false)
            } else {
                Err(Need::Fill(None))
            };
        };
        self.record.set_text(record);
        count_record(&mut self.globals, terminator, self.record.numerals);
        Ok(true)
    }

    pub fn getline(&mut self, from: Option<Redirect>) -> Option<Need> {
        let name = from.and(self.stack.last()).map(|name| self.text(name));
        let reader = match name.as_ref().zip(from) {
            None => self.streams.main.as_mut(),
            Some((name, redirect)) => match self.streams.inputs.get_mut(name) {
                Some((reader, _)) => Some(reader),
                None => return Some(self.retry(Need::Open(name.clone(), redirect))),
            },
        };
        let (record, ended) = match reader {
            Some(reader) => {
                let record = self.record_rule.next(reader).map(|(record, terminator)| {
                    match from {
                        None => count_record(&mut self.globals, terminator, self.record.numerals),
                        Some(_) => self.globals[slot::RT as usize] = Value::text(terminator),
                    }
                    Value::input(record)
                });
                (record, reader.ended())
            }
            None => (None, true),
        };
        if record.is_none() && !ended {
            return Some(self.retry(Need::Fill(name)));
        } else if from.is_none() && self.streams.unreadable.is_some() {
            return Some(self.retry(Need::Unreadable));
        } else if record.is_none()
            && from.is_none()
            && !self.streams.exhausted
            && !self.program.has_file_rules
        {
            return Some(self.retry(Need::NextFile));
        }
        self.stack
            .truncate(self.stack.len() - usize::from(from.is_some()));
        let found = Value::flag(record.is_some());
        self.stack
            .extend([record.unwrap_or(Value::Number(0.0)), found]);
        None
    }

    pub fn print(
        &mut self,
        formatted: bool,
        count: usize,
        to: Option<Redirect>,
    ) -> Run<Option<Need>> {
        let name = to.and(self.stack.last()).map(|name| self.text(name));
        let mut diagnostic = Vec::new();
        let out: &mut Vec<u8> = match (&name, to) {
            (Some(name), _) if matches!(&**name, b"/dev/stderr" | b"/dev/fd/2") => &mut diagnostic,
            (Some(name), Some(redirect))
                if !matches!(&**name, b"/dev/stdout" | b"/dev/fd/1" | b"-") =>
            {
                match self.streams.outputs.get_mut(name) {
                    Some((writer, _)) => writer,
                    None => return Ok(Some(self.retry(Need::Open(name.clone(), redirect)))),
                }
            }
            _ => &mut self.cx.out,
        };
        let start = self.stack.len() - count - usize::from(to.is_some());
        let (values, number_format) = (&self.stack[start..][..count], &self.record.format);
        if formatted {
            let before = out.len();
            format(
                values,
                number_format,
                self.record.numerals,
                self.record.utf8,
                out,
            )
            .inspect_err(|_| out.truncate(before))?;
        } else {
            for (index, value) in values.iter().enumerate() {
                if index > 0 {
                    append(out, &self.record.joiner);
                }
                match value {
                    Value::Number(_) => value.push_to(
                        &self.globals[slot::OFMT as usize].to_text(number_format),
                        out,
                    ),
                    _ => value.push_to(b"", out),
                }
            }
            self.globals[slot::ORS as usize].push_to(number_format, out);
        }
        let is_full = out.len() >= tellin_text::stream::BLOCK;
        self.stack.truncate(start);
        if !diagnostic.is_empty() {
            self.cx.out.diagnose(diagnostic);
            return Ok(Some(Need::Yield));
        }
        Ok(is_full.then(|| name.map_or(Need::Yield, Need::Spill)))
    }

    /// Runs the program to its end.
    pub async fn finish(&mut self) -> Outcome {
        loop {
            let result = match self.run()? {
                Need::Finish => break,
                Need::Close(name) => self.close(&name).await?,
                Need::Flush(name) => {
                    self.flush().await?;
                    let is_known = |name: Text| {
                        name.is_empty()
                            || name.starts_with(b"/dev/")
                            || self.streams.outputs.contains_key(&name)
                    };
                    if name.is_none_or(is_known) { 0.0 } else { -1.0 }
                }
                Need::System(command) => {
                    self.flush().await?;
                    let child = self.start(&command, &[])?;
                    status_value(self.cx.os.wait(child).await)
                }
                need => {
                    self.provide(need).await?;
                    continue;
                }
            };
            self.stack.push(Value::Number(result));
        }
        self.close_file().await
    }

    async fn provide(&mut self, need: Need) -> Outcome {
        match need {
            Need::Spill(name) if let Some((writer, _)) = self.streams.outputs.get_mut(&name) => {
                writer.flush().await?
            }
            Need::Fill(name) => {
                self.flush_unless_piping().await?;
                let reader = match name {
                    Some(name) => self.streams.inputs.get_mut(&name).map(|(reader, _)| reader),
                    None => self.streams.main.as_mut(),
                };
                if let Some(reader) = reader {
                    // A pattern searches all that is buffered each time, so a long record must grow in proportion.
                    let held = reader.buffered().len();
                    let by_pattern = !matches!(self.record_rule, RecordRule::Byte(_));
                    reader
                        .fill_to(if by_pattern && held > 4096 {
                            2 * held
                        } else {
                            held + 1
                        })
                        .await?;
                }
            }
            Need::Open(name, redirect) => self.open(name, redirect).await?,
            Need::NextFile => self.next_file().await?,
            Need::CloseFile => self.close_file().await?,
            Need::Zone => self.read_zone().await?,
            Need::Unreadable => self.report_unreadable()?,
            _ => {
                self.flush_unless_piping().await?;
                self.cx.os.yield_now().await;
            }
        }
        Ok(())
    }

    /// With a pipe open, scripts count on their own output coming after the command's.
    async fn flush_unless_piping(&mut self) -> Outcome {
        if self.cx.out.is_full()
            || self
                .streams
                .outputs
                .values()
                .all(|(_, child)| child.is_none())
        {
            self.cx.out.flush().await?;
        }
        Ok(())
    }

    async fn flush(&mut self) -> Outcome {
        self.cx.out.flush().await?;
        for (writer, _) in self.streams.outputs.values_mut() {
            writer.flush().await?;
        }
        Ok(())
    }

    fn start(&mut self, command: &[u8], dups: &[(Fd, Fd)]) -> Run<Pid> {
        if self.streams.is_confined {
            return Err("running a command is not allowed in sandbox mode".into());
        }
        let variables = self.global_array(slot::ENVIRON)?;
        let pair = |(name, value): (&Key, &Value)| {
            CString::new([&*name.text(), b"=", &self.text(value)].concat()).ok()
        };
        let env: Vec<CString> = variables.borrow().0.iter().filter_map(pair).collect();
        spawn(&*self.cx.os, &shell_command(command), &env, dups)
            .map_err(|error| format!("cannot run `{}': {error}", show(command)))
    }

    async fn open(&mut self, name: Text, redirect: Redirect) -> Outcome {
        let os = self.cx.os.clone();
        if name.is_empty() {
            fail!("expression for a redirection has null string value");
        } else if self.streams.is_confined {
            fail!("redirection not allowed in sandbox mode");
        }
        match redirect {
            Redirect::Read => match self
                .cx
                .open(if *name == *b"/dev/stdin" { b"-" } else { &name })
                .await
            {
                Ok(reader) => _ = self.streams.inputs.insert(name, (reader, None)),
                Err(error) => {
                    *self.global(slot::ERRNO) = Value::text(error.message().as_bytes());
                    self.pop();
                    self.stack.extend([Value::Number(-1.0), Value::flag(false)]);
                    self.next += 1;
                }
            },
            Redirect::Write | Redirect::Append => {
                let appends = self.streams.parked.swap_remove(&name).is_some()
                    || redirect == Redirect::Append;
                let options = if appends {
                    OpenOptions::APPEND
                } else {
                    OpenOptions::CREATE
                };
                let mut opened = os.open(&name, options).await;
                if opened == Err(Errno::TooManyOpenFiles) {
                    self.park_files().await?;
                    opened = os.open(&name, options).await;
                }
                let fd = opened
                    .map_err(|error| format!("cannot redirect to `{}': {error}", show(&name)))?;
                self.streams
                    .outputs
                    .insert(name, (Writer::new(&os, fd), None));
            }
            Redirect::FromCommand | Redirect::ToCommand => {
                self.flush().await?;
                let (reading, writing) = os.pipe()?;
                let theirs = if redirect == Redirect::ToCommand {
                    (reading, STDIN)
                } else {
                    (writing, STDOUT)
                };
                let child = Some(self.start(&name, &[theirs])?);
                os.close(theirs.0)?;
                if redirect == Redirect::ToCommand {
                    self.streams
                        .outputs
                        .insert(name, (Writer::new(&os, writing), child));
                } else {
                    self.streams
                        .inputs
                        .insert(name, (Reader::owning(&os, reading), child));
                }
            }
        }
        Ok(())
    }

    /// Closes every output file, as if it were still open.
    async fn park_files(&mut self) -> Outcome {
        let is_file = |(writer, child): &(Writer, Option<Pid>)| {
            child.is_none()
                && self
                    .cx
                    .os
                    .fstat(writer.fd())
                    .is_ok_and(|file| file.is_file())
        };
        let (files, others): (Map<_, _>, _) = std::mem::take(&mut self.streams.outputs)
            .into_iter()
            .partition(|(_, output)| is_file(output));
        self.streams.outputs = others;
        for (name, (writer, _)) in files {
            self.close_output(writer, None).await?;
            self.streams.parked.insert(name, ());
        }
        Ok(())
    }

    async fn close_output(&mut self, mut writer: Writer, child: Option<Pid>) -> Outcome<f64> {
        writer.flush().await?;
        self.cx.os.close(writer.fd())?;
        Ok(if let Some(child) = child {
            status_value(self.cx.os.wait(child).await)
        } else {
            0.0
        })
    }

    async fn close(&mut self, name: &Text) -> Outcome<f64> {
        self.cx.out.flush().await?;
        if let Some((writer, child)) = self.streams.outputs.swap_remove(name) {
            return self.close_output(writer, child).await;
        }
        Ok(
            match self
                .streams
                .inputs
                .swap_remove(name)
                .map(|(_, child)| child)
            {
                Some(Some(child)) => status_value(self.cx.os.wait(child).await),
                Some(None) => 0.0,
                None if self.streams.parked.swap_remove(name).is_some()
                    || **name == *b"/dev/stderr" =>
                {
                    0.0
                }
                None => {
                    *self.global(slot::ERRNO) =
                        Value::text(b"close of redirection that was never opened");
                    -1.0
                }
            },
        )
    }

    /// Closes the files and pipes that are still open, and waits for their commands.
    pub async fn close_all(&mut self) -> Outcome {
        if let Some(edit) = self.streams.edit.take() {
            edit.abandon(self.cx);
        }
        while let Some((_, (writer, child))) = self.streams.outputs.pop() {
            self.close_output(writer, child).await?;
        }
        Ok(())
    }

    async fn close_file(&mut self) -> Outcome {
        (self.streams.main, self.streams.unreadable) = (None, None);
        let Some(edit) = self.streams.edit.take() else {
            return Ok(());
        };
        let suffix = self
            .streams
            .in_place
            .as_deref()
            .filter(|suffix| !suffix.is_empty());
        let backup = suffix.map(|suffix| [&edit.path, suffix].concat());
        edit.conclude(self.cx, Ok(()), backup.as_deref()).await
    }

    fn report_unreadable(&mut self) -> Outcome {
        let name = show(&self.global_text(slot::FILENAME));
        match self.streams.unreadable.take() {
            Some(Errno::IsDirectory) => self.cx.warn(format!(
                "warning: command line argument `{name}' is a directory: skipped"
            )),
            Some(error) => fail!("cannot open file `{name}' for reading: {error}"),
            None => {}
        }
        Ok(())
    }

    async fn next_file(&mut self) -> Outcome {
        self.close_file().await?;
        let name = loop {
            let index = self.globals[slot::ARGIND as usize].number(self.record.numerals) + 1.0;
            let operands = self.global_array(slot::ARGV)?;
            if index >= self.globals[slot::ARGC as usize].number(self.record.numerals)
                || index.is_nan()
            {
                self.streams.exhausted = self.streams.started;
                if self.streams.exhausted {
                    return Ok(());
                }
                break Text::new(b"-");
            }
            *self.global(slot::ARGIND) = Value::Number(index);
            self.cx.breathe().await?;
            let operand = self.text(
                operands
                    .borrow()
                    .0
                    .get(&Key::Integer(index as i64))
                    .unwrap_or(&Value::Unset),
            );
            match split_assignment(&operand).filter(|_| !self.streams.only_files) {
                Some((name, value)) => self.assign(name, value)?,
                None if operand.is_empty() => {}
                None => break operand,
            }
        };
        self.streams.started = true;
        *self.global(slot::FILENAME) = Value::Text(name.clone());
        *self.global(slot::FNR) = Value::Number(0.0);
        let opened = self.cx.open(&name).await;
        self.streams.unreadable = opened.as_ref().err().copied();
        *self.global(slot::ERRNO) = Value::text(
            self.streams
                .unreadable
                .map_or("", |error| error.message())
                .as_bytes(),
        );
        match opened {
            Ok(reader) => self.streams.main = Some(reader),
            Err(_) if self.program.has_file_rules => return Ok(()),
            Err(_) => return self.report_unreadable(),
        }
        if self.streams.in_place.is_some() && *name != *b"-" {
            self.streams.edit = Some(crate::support::edit::Edit::begin(self.cx, &name).await?);
        }
        Ok(())
    }
}
