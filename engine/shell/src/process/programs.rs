//! Finds programs and starts them.

use super::pipeline::Stage;
use super::{Child, Event};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::startup::Startup;
use crate::values::{Str, decimal};
use crate::variables::Symbol;
use crate::{Extension, Shell, quote, report};
use bstr::ByteSlice;
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Access, Command, Errno, OpenOptions, Task, finish_now};
use tellin_text::pattern::Pattern;

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin";

/// Where programs were found, and how often each has run.
#[derive(Clone, Default)]
pub struct Programs {
    found: Rc<Vec<(Str, Str, u32)>>,
    path_version: u32,
}

pub(super) fn c_strings(words: &[Str]) -> Vec<CString> {
    words
        .iter()
        .map(|word| {
            CString::new(word.split_str("\0").next().unwrap_or_default()).unwrap_or_default()
        })
        .collect()
}

impl Shell {
    pub(crate) fn remembered_programs(&self) -> &[(Str, Str, u32)] {
        if self.programs.path_version == self.variables.path_version {
            &self.programs.found
        } else {
            &[]
        }
    }

    pub(crate) fn programs_mut(&mut self) -> &mut Vec<(Str, Str, u32)> {
        if self.programs.path_version != self.variables.path_version {
            self.programs = Programs {
                found: Rc::default(),
                path_version: self.variables.path_version,
            };
        }
        Rc::make_mut(&mut self.programs.found)
    }

    pub(crate) fn remember_program(&mut self, name: &Str, path: Str) {
        let programs = self.programs_mut();
        programs.retain(|entry| entry.0 != *name);
        programs.push((name.clone(), path, 0));
    }

    pub(crate) fn remembered_program(&self, name: &[u8]) -> Option<&Str> {
        self.remembered_programs()
            .iter()
            .find(|entry| *entry.0 == *name)
            .map(|entry| &entry.1)
    }

    /// Each file called `name` in the directories of `path`, or of `PATH`.
    pub(crate) fn files_in_path(
        &self,
        name: &[u8],
        path: Option<&[u8]>,
    ) -> impl Iterator<Item = Str> {
        let path = path
            .map(Str::from)
            .or(self.variables.text(Symbol::PATH))
            .unwrap_or_default();
        let candidate = |directory: &[u8]| match directory {
            [] => [b"./", name].concat(),
            [.., b'/'] => [directory, name].concat(),
            _ => [directory, b"/", name].concat(),
        };
        let candidates: Vec<_> = path.split_str(":").map(candidate).collect();
        candidates
            .into_iter()
            .filter(|path| self.os.stat(path).is_ok_and(|file| !file.is_dir()))
            .map(Str::from)
    }

    pub(crate) fn is_executable(&self, path: &[u8]) -> bool {
        self.os.access(path, Access::Execute).is_ok()
    }

    /// Whether `EXECIGNORE` hides the file that a search for `name` has found.
    pub(crate) fn is_ignored_program(&self, name: &[u8], path: &[u8]) -> bool {
        let patterns = self
            .variables
            .text(Symbol::EXECIGNORE)
            .filter(|_| !name.contains(&b'/'));
        let matches =
            |pattern: &[u8]| Pattern::new(pattern, self.pattern_options(true)).matches(path);
        patterns.is_some_and(|patterns| patterns.split_str(":").any(matches))
    }

    /// A file that cannot be executed is only taken if there is no other.
    pub(crate) fn search_path(&self, name: &[u8], path: Option<&[u8]>) -> Option<Str> {
        if name.contains(&b'/') {
            return Some(name.into());
        }
        let mut files = self
            .files_in_path(name, path)
            .filter(|file| !self.is_ignored_program(name, file))
            .peekable();
        let first = files.peek().cloned();
        files.find(|file| self.is_executable(file)).or(first)
    }

    pub(crate) fn locate_program(&mut self, name: &Str) -> Option<Str> {
        let is_temporary = self
            .variables
            .is_for_command(self.variables.get(Symbol::PATH));
        if name.contains(&b'/') || is_temporary || !self.options.has(Opt::HASHALL) {
            return self.search_path(name, None);
        }
        let checks = self.options.has(Opt::CHECKHASH) || self.options.has(Opt::POSIX);
        if self
            .remembered_program(name)
            .is_none_or(|path| checks && !self.is_executable(path))
        {
            self.remember_program(name, self.search_path(name, None)?);
        }
        let entry = self
            .programs_mut()
            .iter_mut()
            .find(|entry| entry.0 == *name)?;
        entry.2 += 1;
        Some(entry.1.clone())
    }

    /// Whether a last command may have this process to itself.
    fn is_expendable(&self) -> bool {
        let is_needed = self.traps.has(Event::Exit)
            || self.traps.has(Event::Error)
            || self.traps.catches_signals();
        !is_needed && (self.role.subshell || self.saved.is_empty())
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
            && self.is_interactive()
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
            None if self.function(Symbol::COMMAND_NOT_FOUND_HANDLE).is_some() => {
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
        report!(self, "{shown}: {}", self.os.system().missing_program);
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
                || (first_line.contains(&0)
                    && crate::run::without_windows_marks(&first_line).is_ok())
            {
                report!(self, "{path}: cannot execute binary file: {error}");
                return 126;
            }
            let mut shell = Box::new(Shell::new(self.os.clone(), &environment, self.extensions));
            (shell.hooks, shell.diverter) = (self.hooks.clone(), self.diverter);
            shell.run_main(Startup::of_file(path, &words[1..])).await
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
        if !could_start && (self.is_interactive() || self.options.has(Opt::EXECFAIL)) {
            Ok(status)
        } else {
            Err(Flow::Exit(status))
        }
    }
}
