//! What a host uses to make a shell, drive it and add to it.

use crate::builtins::BUILTINS;
use crate::code::{Op, Simple};
use crate::flow::Flow;
use crate::options::Opt;
use crate::process::{Child, DEFAULT_PATH};
use crate::run::Reading;
use crate::script_text::without_windows_marks;
use crate::shell::{Commands, Diverter, Extension, Hooks, Meaning, Resolved, StandIn};
use crate::values::{Scalar, Str, Value};
use crate::variables::{Attributes, Symbol, Variable};
use crate::{Shell, report};
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Fd, Invocation, Os, Pid, Signal, Task, WaitStatus};
use tellin_syntax::{is_keyword, is_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: i32,
    /// The request called `exit`, so [`Shell::finish`] is next.
    pub exited: bool,
}

impl Shell {
    pub fn new(os: Rc<dyn Os>, environment: &[CString], extensions: &'static [Extension]) -> Self {
        let mut shell = Self::blank(os, Commands::new(BUILTINS, extensions));
        shell.declare_computed_variables();
        shell.import_environment(environment);
        for (name, value) in [
            ("PATH", DEFAULT_PATH),
            ("PS4", "+ "),
            ("TERM", "dumb"),
            ("SHELL", "/bin/bash"),
        ] {
            if shell.get(name.as_bytes()).is_none() {
                shell.set(name.as_bytes(), value.as_bytes());
            }
        }
        for (name, value) in [
            ("IFS", " \t\n"),
            ("OPTERR", "1"),
            ("OPTIND", "1"),
            ("BASH_VERSION", "5.2.15(1)-release"),
            ("COMP_WORDBREAKS", " \t\n\"'@><=;|&(:"),
        ] {
            shell.set(name.as_bytes(), value.as_bytes());
        }
        shell
            .variables
            .add_attributes(Symbol::OPTIND, Attributes::INTEGER);
        let parent = Value::Scalar(Scalar::Integer(shell.os.parent_pid().into()));
        shell.variables.replace(
            shell.symbols.intern(b"PPID"),
            Variable {
                value: parent,
                attributes: Attributes::INTEGER | Attributes::READONLY,
                scope: 0,
            },
        );
        shell.change_level(1);
        shell.find_directory();
        for symbol in [Symbol::SHLVL, Symbol::PWD, Symbol::OLDPWD] {
            shell.variables.add_attributes(symbol, Attributes::EXPORTED);
        }
        shell
    }

    pub fn set_hooks(&mut self, hooks: Rc<dyn Hooks>) {
        self.hooks = Some(hooks);
    }

    /// Has `diverter` asked about each background job that does not itself send both its streams to files.
    pub fn divert_jobs(&mut self, diverter: Diverter) {
        self.diverter = Some(diverter);
    }

    /// Has `stand_in` asked about each program that is not found.
    pub fn stand_in_for_programs(&mut self, stand_in: StandIn) {
        self.commands.stand_in = stand_in;
    }

    /// Sets `$0`, which messages start with.
    pub fn set_name(&mut self, name: &[u8]) {
        self.parameters.name = name.into();
    }

    pub fn os(&self) -> &Rc<dyn Os> {
        &self.os
    }

    /// The working directory, as it was reached.
    pub fn cwd(&self) -> &[u8] {
        &self.directories.current
    }

    /// `$?`.
    pub fn status(&self) -> i32 {
        self.last.status
    }

    /// Whether the script has piped or redirected something to the running command.
    pub fn gives_input(&self) -> bool {
        self.role.piped || self.role.redirected || self.is_redirected(tellin_os::STDIN)
    }

    /// Whether a redirection that the running command is within has changed `fd`.
    pub fn is_redirected(&self, fd: Fd) -> bool {
        let height = if self.role.persistent {
            self.role.request_backups
        } else {
            0
        };
        self.descriptors.has_changed(fd, height)
    }

    pub fn get(&self, name: &[u8]) -> Option<Str> {
        self.variables.text(self.symbols.find(name)?)
    }

    /// Returns false if `name` is not a name, or cannot be assigned.
    pub fn set(&mut self, name: &[u8], value: &[u8]) -> bool {
        is_name(name) && self.assign(self.symbols.intern(name), value.into()).is_ok()
    }

    pub fn export(&mut self, name: &[u8], value: &[u8]) -> bool {
        let assigned = self.set(name, value);
        if assigned {
            self.variables
                .add_attributes(self.symbols.intern(name), Attributes::EXPORTED);
        }
        assigned
    }

    /// Has [`Hooks::replacing`] called also when TERM is about to end the main shell.
    pub fn report_termination(&mut self) {
        self.role.watched = true;
        self.traps
            .choose_disposition(&*self.os, &self.role, Signal::TERM);
    }

    /// Makes `signal` abandon the running request, whatever traps are set.
    pub fn interrupt_on(&mut self, signal: Signal) {
        self.traps.interrupt = Some(signal);
        self.traps.choose_disposition(&*self.os, &self.role, signal);
    }

    /// Runs a script in a shell that stays. Only `exit` ends the shell, and descriptors 0 to 2 come back as they were.
    /// At a terminal, `set -H` makes the requests that follow count as typed by a person.
    pub async fn run_request(&mut self, script: &[u8]) -> Outcome {
        if !self.role.persistent {
            // Requests are like the lines that a person types.
            self.options.set(Opt::EXPAND_ALIASES, true);
        }
        (self.role.persistent, self.role.input) = (true, Some(b'c'));
        self.forget_signals();
        self.reap();
        // What cannot be saved, as under `ulimit -n 4`, cannot be redirected either.
        (0..3).for_each(|fd| _ = self.try_to_save_descriptor(fd));
        self.role.request_backups = self.descriptors.height();
        let result = match without_windows_marks(script) {
            Ok(script) if self.role.interactive => self
                .run_typed(script.into())
                .await
                .map(|()| self.last.status),
            Ok(script) => {
                self.run_text(
                    &script,
                    Reading {
                        origin: "-c: ",
                        ..Reading::FILE
                    },
                )
                .await
            }
            Err(cause) => {
                report!(self, "{cause}");
                Ok(126)
            }
        };
        let result = match result {
            // For a person, what abandons a request is Ctrl-C.
            Err(Flow::Signalled(_)) if self.role.interactive => {
                self.print_error(b"\n");
                Err(Flow::Signalled(Signal::INT))
            }
            // The next request's `$?` should not show how this one was told to stop.
            Err(Flow::Signalled(signal)) if self.traps.interrupt == Some(signal) => {
                Err(Flow::Signalled(Signal::TERM))
            }
            other => other,
        };
        self.drain().await;
        self.restore_descriptors(0);
        self.report_jobs(true).await;
        if !self.role.interactive
            && self.options.has(Opt::HISTEXPAND)
            && self.os.is_terminal(tellin_os::STDIN)
        {
            self.become_interactive();
        }
        // It would silence every later request.
        self.options.set(Opt::NOEXEC, false);
        self.last.status = result.unwrap_or_else(Flow::status) & 255;
        Outcome {
            status: self.last.status,
            exited: matches!(result, Err(Flow::Exit(_))),
        }
    }

    /// Runs the EXIT trap, and gives the final status.
    pub async fn finish(&mut self, status: i32) -> i32 {
        self.end(Ok(status)).await
    }

    /// Runs text as `eval` does.
    pub async fn eval(&mut self, text: &[u8]) -> Result<i32, Flow> {
        self.run_nested(
            text,
            Reading {
                origin: "eval: ",
                first_line: self.position.line.max(1),
                is_last: false,
            },
        )
        .await
    }

    /// Runs a function, builtin or program with these words, its name first.
    pub fn run_command<'a>(&'a mut self, words: &'a [Str]) -> Task<'a, Result<i32, Flow>> {
        self.run_words(words, false)
    }

    /// The same as the last act of a [`Shell::fork`], where a program takes over the process.
    pub fn become_command<'a>(&'a mut self, words: &'a [Str]) -> Task<'a, Result<i32, Flow>> {
        self.run_words(words, self.role.subshell)
    }

    fn run_words<'a>(&'a mut self, words: &'a [Str], is_last: bool) -> Task<'a, Result<i32, Flow>> {
        Box::pin(async move {
            let op = Op::Simple(Box::new(Simple::of_words(words.iter().cloned())));
            let code = self.compiler().lone(op);
            self.run(&code, is_last).await.map(|()| self.last.status)
        })
    }

    /// Starts a subshell, in which each `(from, to)` of `dups` is applied and `from` closed. It joins `group`, where 0
    /// starts a new one.
    pub fn fork(
        &mut self,
        group: Option<Pid>,
        dups: &[(Fd, Fd)],
        body: impl for<'a> FnOnce(&'a mut Shell) -> Task<'a, Result<i32, Flow>> + 'static,
    ) -> Result<Pid, Flow> {
        self.fork_child(
            Child {
                group,
                dups: dups.to_vec(),
                ..Child::default()
            },
            body,
        )
    }

    /// Waits for a child of [`Shell::fork`].
    pub async fn wait(&mut self, pid: Pid) -> Result<WaitStatus, Flow> {
        let status = self.wait_for(pid).await?;
        self.children.forget(pid);
        self.jobs.give_terminal_to(&*self.os, self.os.group());
        Ok(status)
    }

    /// For a builtin that is written as a program.
    pub fn invocation(&self, words: &[Str]) -> Invocation {
        Invocation {
            os: self.os.clone(),
            args: words.iter().map(|word| word.to_vec()).collect(),
            env: self.exported(),
        }
    }

    /// In an extension: the extension that reads its output directly, as the next stage of a pipeline.
    pub fn next_stage(&self) -> Option<&'static str> {
        self.role.next_stage
    }

    /// Each thing that `name` could stand for, the one that would run first.
    pub fn meanings(&self, name: &[u8]) -> Vec<Meaning> {
        self.own_meanings(name)
            .chain(self.programs_named(name))
            .collect()
    }

    /// Those that take no search of `PATH`.
    pub(crate) fn own_meanings(&self, name: &[u8]) -> impl Iterator<Item = Meaning> + use<> {
        let alias = self
            .aliases
            .get(name)
            .filter(|_| self.options.has(Opt::EXPAND_ALIASES))
            .cloned()
            .map(Meaning::Alias);
        let function = self
            .function_named(name)
            .map(|function| Meaning::Function(function.body.clone()));
        let builtin =
            (!matches!(self.commands.resolve(name), Resolved::Program)).then_some(Meaning::Builtin);
        [
            alias,
            is_keyword(name).then_some(Meaning::Keyword),
            function,
            builtin,
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn programs_named<'a>(
        &'a self,
        name: &'a [u8],
    ) -> impl Iterator<Item = Meaning> + 'a {
        let is_path = name.contains(&b'/');
        let in_path = (!is_path).then(|| self.files_in_path(name, None));
        let files = is_path
            .then(|| name.into())
            .into_iter()
            .chain(in_path.into_iter().flatten());
        files
            .filter(move |path| !self.is_ignored_program(name, path))
            .filter(|path| {
                self.is_executable(path) && self.os.stat(path).is_ok_and(|file| !file.is_dir())
            })
            .map(Meaning::Program)
    }

    /// A copy of this idle shell for another process or machine, without its jobs.
    pub fn clone_onto(&self, os: Rc<dyn Os>) -> Self {
        let (jobs, children, descriptors, traps) = Default::default();
        let mut copy = Self {
            os,
            jobs,
            children,
            descriptors,
            traps,
            ..self.clone()
        };
        copy.parameters.pid = copy.os.pid();
        self.traps.all().into_iter().for_each(|(trigger, action)| {
            copy.traps.set(&*copy.os, &copy.role, trigger, Some(action))
        });
        if let Some(signal) = self.traps.interrupt {
            copy.interrupt_on(signal);
        }
        copy.role.serves = false;
        copy
    }
}
