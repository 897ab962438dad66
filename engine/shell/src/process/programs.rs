//! Starts programs.

use super::Child;
use super::pipeline::Stage;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::script_text::without_windows_marks;
use crate::shell::Extension;
use crate::state::Event;
use crate::values::{Str, decimal};
use crate::variables::Symbol;
use crate::{Shell, quote, report};
use bstr::ByteSlice;
use std::ffi::CString;
use tellin_os::{Command, Errno, OpenOptions, Task, finish_now};

pub(super) fn c_strings(words: &[Str]) -> Vec<CString> {
    words
        .iter()
        .map(|word| {
            CString::new(word.split_str("\0").next().unwrap_or_default()).unwrap_or_default()
        })
        .collect()
}

impl Shell {
    /// Whether a last command may have this process to itself.
    fn is_expendable(&self) -> bool {
        let is_needed = self.traps.has(Event::Exit)
            || self.traps.has(Event::Error)
            || self.traps.catches_signals()
            || !self.unreported_jobs.is_empty();
        !is_needed && (self.role.subshell || self.descriptors.height() == 0)
    }

    pub(crate) async fn run_extension(
        &mut self,
        extension: &'static Extension,
        words: &[Str],
        is_last: bool,
    ) -> Result<i32> {
        if is_last && self.is_expendable() {
            return (extension.run)(self, words).await;
        }
        let (child, words) = (
            Child {
                next_stage: self.role.next_stage,
                ..self.foreground()
            },
            words.to_vec(),
        );
        let pid = self.fork_child(child, move |shell| {
            Box::pin(async move { (extension.run)(shell, &words).await })
        })?;
        self.wait_for_command(pid).await
    }

    /// With `is_last`, the program takes the place of this process if nothing else needs it.
    pub(crate) async fn run_program(&mut self, words: &[Str], is_last: bool) -> Result<i32> {
        if is_last
            && self.is_expendable()
            && let Some(path) = self.locate_program(&words[0])
        {
            if !self.role.subshell {
                self.hooks.iter().for_each(|hooks| hooks.replacing(self));
                self.change_level(-1);
            }
            return Ok(self
                .become_program(&path, words, self.program_environment(&path))
                .await);
        }
        if self.changes_directory(&words[0]) {
            return self
                .run_command(&["cd".into(), "--".into(), words[0].clone()])
                .await;
        }
        match self.start_program(words, self.foreground())? {
            Ok(pid) => self.wait_for_command(pid).await,
            Err(status) => Ok(status),
        }
    }

    /// Under `autocd`.
    fn changes_directory(&self, name: &Str) -> bool {
        self.options.has(Opt::AUTOCD)
            && self.role.is_interactive()
            && self
                .search_path(name, None)
                .is_none_or(|path| path == *name)
            && self.os.stat(name).is_ok_and(|file| file.is_dir())
    }

    /// The file that `name` runs, if it does so in a new process.
    pub(crate) fn program_for_child(&mut self, name: &Str, is_last: bool) -> Option<Str> {
        if (is_last && self.is_expendable()) || self.changes_directory(name) {
            return None;
        }
        self.locate_program(name)
    }

    pub(crate) fn change_level(&mut self, by: i64) {
        let level = self
            .variables
            .text(Symbol::SHLVL)
            .and_then(|text| decimal(&text))
            .unwrap_or(0)
            .saturating_add(by);
        self.maintain(Symbol::SHLVL, if level >= 1000 { 1 } else { level.max(0) });
    }

    pub(super) fn start_program(&mut self, words: &[Str], child: Child) -> Result<Stage> {
        match self.locate_program(&words[0]) {
            Some(path) => self.start_file(path, words, child),
            None if let Some(run) = (self.commands.stand_in)(words) => {
                let words = words.to_vec();
                self.fork_child(child, move |shell| {
                    Box::pin(async move { run(shell, &words).await })
                })
                .map(Ok)
            }
            None if self
                .functions
                .get(Symbol::COMMAND_NOT_FOUND_HANDLE)
                .is_some() =>
            {
                let words = [
                    &[self.symbols.name(Symbol::COMMAND_NOT_FOUND_HANDLE)],
                    words,
                ]
                .concat();
                self.fork_child(child, move |shell| {
                    Box::pin(async move { shell.run_command(&words).await })
                })
                .map(Ok)
            }
            None => Ok(Err(self.not_found(&words[0]))),
        }
    }

    pub(crate) fn not_found(&mut self, name: &Str) -> i32 {
        let shown: Str = if quote::is_printable(name, true) {
            name.clone()
        } else {
            quote::dollar(name, true).into()
        };
        let why = self.os.why_missing(name);
        let why = why.unwrap_or_else(|| self.os.system().missing_program);
        report!(self, "{shown}: {why}");
        self.os.note_missing(name);
        if self.role.interactive {
            self.suggest(name);
        }
        127
    }

    pub(crate) fn start_file(&mut self, path: Str, words: &[Str], child: Child) -> Result<Stage> {
        let environment = self.program_environment(&path);
        // Under job control the child must take the terminal before the program runs.
        if child.group.is_none() {
            match self.os.spawn(&Command {
                path: &path,
                args: &c_strings(words),
                env: &environment,
                dups: &child.dups,
                group: None,
            }) {
                Ok(pid) => {
                    self.children.started(pid);
                    return Ok(Ok(pid));
                }
                Err(Errno::ExecFormat) => {}
                Err(error) => return Ok(Err(self.cannot_start(&path, error))),
            }
        }
        let words = words.to_vec();
        self.fork_child(child, move |shell| {
            Box::pin(async move { Ok(shell.become_program(&path, &words, environment).await) })
        })
        .map(Ok)
    }

    pub(crate) fn program_environment(&self, path: &[u8]) -> Vec<CString> {
        let exported = self.exported();
        exported
            .iter()
            .cloned()
            .chain(CString::new([b"_=", path].concat()))
            .collect()
    }

    /// Returns only if the file cannot be started, or is a script that has run.
    pub(crate) fn become_program<'a>(
        &'a mut self,
        path: &'a Str,
        words: &'a [Str],
        environment: Vec<CString>,
    ) -> Task<'a, i32> {
        Box::pin(async move {
            self.drain().await;
            let error = self
                .os
                .exec(&Command {
                    path,
                    args: &c_strings(words),
                    env: &environment,
                    dups: &[],
                    group: None,
                })
                .await;
            if error != Errno::ExecFormat {
                return self.cannot_start(path, error);
            }
            let first_line = self.first_line(path);
            if first_line.starts_with(b"\x7fELF")
                || (first_line.contains(&0) && without_windows_marks(&first_line).is_ok())
            {
                report!(self, "{path}: cannot execute binary file: {error}");
                return 126;
            }
            self.run_in_new_shell(path, &words[1..], &environment).await
        })
    }

    fn first_line(&self, path: &[u8]) -> Vec<u8> {
        let mut start = vec![0; 128];
        let read = finish_now(async {
            let fd = self.os.open(path, OpenOptions::READ).await?;
            let count = self.os.read(fd, &mut start).await;
            self.os.close(fd).and(count)
        });
        start.truncate(read.and_then(|count| count.ok()).unwrap_or(0));
        start.truncate(start.find_byte(b'\n').unwrap_or(start.len()));
        start
    }

    fn cannot_start(&mut self, path: &Str, error: Errno) -> i32 {
        match (error, self.os.stat(path)) {
            (_, Ok(file)) if file.is_dir() => report!(self, "{path}: {}", Errno::IsDirectory),
            (Errno::NotFound, Ok(_)) if self.first_line(path).ends_with(b"\r") => {
                report!(
                    self,
                    "{path}: cannot execute: required file not found (its #! line ends in a carriage return, as in a Windows file)"
                );
            }
            (Errno::NotFound, Ok(_)) => {
                report!(self, "{path}: cannot execute: required file not found")
            }
            _ => report!(self, "{path}: {error}"),
        }
        if error == Errno::NotFound { 127 } else { 126 }
    }

    /// `exec`. A shell that must stay runs the program as a child, and then ends only its request.
    pub(crate) async fn replace_with(
        &mut self,
        path: Str,
        words: Vec<Str>,
        clears_environment: bool,
    ) -> Result<i32> {
        if self.role.persistent {
            let environment = if clears_environment {
                Vec::new()
            } else {
                self.program_environment(&path)
            };
            let pid = self.fork_child(self.foreground(), move |shell| {
                Box::pin(async move { Ok(shell.become_program(&path, &words, environment).await) })
            })?;
            return Err(Flow::Fatal(self.wait_for_command(pid).await?));
        }
        self.report_jobs(true).await;
        if let Some(hooks) = self.hooks.clone().filter(|_| !self.role.subshell) {
            hooks.replacing(self);
        }
        let by = i64::from(!self.role.subshell);
        self.change_level(-by);
        let environment = if clears_environment {
            Vec::new()
        } else {
            self.exported().to_vec()
        };
        self.change_level(by);
        let could_start =
            self.is_executable(&path) && self.os.stat(&path).is_ok_and(|file| file.is_file());
        let status = self.become_program(&path, &words, environment).await;
        if !could_start && (self.role.is_interactive() || self.options.has(Opt::EXECFAIL)) {
            Ok(status)
        } else {
            Err(Flow::Exit(status))
        }
    }
}
