//! A shell that prompts a person for commands.

mod candidates;
mod complete;
mod editing;
mod history;
mod inputrc;
mod names;

pub use complete::Completion;

use crate::command_line::is_named_bash;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::run::Reading;
use crate::shell::Typed;
use crate::state::JobState;
use crate::values::Str;
use crate::{Shell, report};
use bstr::ByteSlice;
use std::future::poll_fn;
use std::rc::Rc;
use tellin_os::{Errno, STDERR, STDIN, Signal};
use tellin_syntax::{Parser, Text};

/// The directory, then the status if the last command failed.
const DEFAULT_PROMPT: &str = r"\w $(s=$?; ((s)) && echo -n [$s]\ )\$ ";
const BASH_PROMPT: &str = r"\s-\v\$ ";
/// Out of the way of scripts, as in bash.
const TERMINAL_FD: i32 = 255;

impl Shell {
    pub(crate) fn become_interactive(&mut self) {
        self.role.interactive = true;
        for option in [
            Opt::EXPAND_ALIASES,
            Opt::HISTORY,
            Opt::HISTEXPAND,
            Opt::EMACS,
        ] {
            self.options.set(option, true);
        }
        let state = self
            .get(b"XDG_STATE_HOME")
            .filter(|folder| !folder.is_empty());
        let state = state.map_or_else(
            || format!("{}/.local/state", self.home().unwrap_or_default()),
            |folder| folder.to_string(),
        );
        let history = format!("{state}/tellin/history");
        let prompt = if is_named_bash(&self.parameters.name) {
            BASH_PROMPT
        } else {
            DEFAULT_PROMPT
        };
        for (name, value) in [
            ("PS1", prompt),
            ("PS2", "> "),
            ("HISTFILE", &history),
            ("COMP_WORDBREAKS", " \t\n\"'@><=;|&(:"),
        ] {
            if self.get(name.as_bytes()).is_none() {
                self.set(name.as_bytes(), value.as_bytes());
            }
        }
    }

    /// Suggests the command whose name is nearest to one that was not found.
    pub(crate) fn suggest(&mut self, typed: &Str) {
        let (names, typed) = (self.command_names(b""), typed.to_string());
        let distance = |name: &Str| {
            (
                strsim::osa_distance(&typed, &name.to_string()),
                name.len().abs_diff(typed.len()),
                !name.iter().all(|byte| typed.as_bytes().contains(byte)),
            )
        };
        let nearest = names
            .iter()
            .filter(|name| name.len().abs_diff(typed.len()) <= 2)
            .min_by_key(|name| (distance(name), *name));
        if let Some(name) =
            nearest.filter(|name| typed.len() > 1 && distance(name).0 <= 1 + typed.len() / 8)
        {
            report!(self, "did you mean {name}?");
        }
    }

    /// Leads a process group of its own at the terminal. Returns the group that had it.
    fn take_terminal(&mut self) -> Option<i32> {
        let source = [STDERR, STDIN]
            .into_iter()
            .find(|&fd| self.os.is_terminal(fd))?;
        let terminal = self
            .os
            .dup(source, TERMINAL_FD)
            .or_else(|_| self.os.dup(source, 10))
            .ok()?;
        let previous = self.os.group();
        // This fails in the leader of a session, which leads a group already.
        let _ = self.os.set_group(0, 0);
        if self.os.set_foreground(terminal, self.os.group()).is_err() {
            let _ = (self.os.set_group(0, previous), self.os.close(terminal));
            return None;
        }
        self.jobs.terminal = Some(terminal);
        self.options.set(Opt::MONITOR, true);
        Some(previous)
    }

    pub(crate) async fn converse(&mut self) -> Result<i32> {
        let previous_group = self.take_terminal();
        if let Some(path) = self.get(b"HISTFILE") {
            // There is none on the first run.
            let _ = self.read_history(&path, false).await;
        }
        let result = loop {
            match self.exchange().await {
                Ok(()) => {}
                Err(flow @ (Flow::Exit(_) | Flow::Signalled(Signal::HUP))) => break Err(flow),
                Err(flow) => {
                    self.last.status = flow.status();
                    self.print_error(&b"\n"[..matches!(flow, Flow::Signalled(_)).into()]);
                }
            }
        };
        self.save_history().await;
        for job in self.jobs.list.iter().filter(|job| !job.outlives_hangup) {
            let hangs_up_on_exit =
                self.options.has(Opt::HUPONEXIT) && self.options.has(Opt::LOGIN_SHELL);
            if hangs_up_on_exit
                || result == Err(Flow::Signalled(Signal::HUP))
                || matches!(job.state(&self.children), JobState::Stopped(_))
            {
                let _ = job
                    .signal(&*self.os, &self.children, Signal::HUP)
                    .and(job.signal(&*self.os, &self.children, Signal::CONT));
            }
        }
        previous_group
            .into_iter()
            .for_each(|group| self.jobs.give_terminal_to(&*self.os, group));
        result
    }

    /// Prompts for one command, and runs it.
    async fn exchange(&mut self) -> Result<()> {
        if self.check_patience() == Err(Flow::Signalled(Signal::HUP)) {
            return Err(Flow::Signalled(Signal::HUP));
        }
        self.forget_signals();
        self.report_jobs(true).await;
        self.announce_jobs();
        Rc::make_mut(&mut self.history).commands_run += 1;
        let prompt = self.prompt().await?;
        let text = match self.read_command(&prompt).await {
            Typed::Text(text) => text,
            Typed::Interrupted => {
                self.last.status = 130;
                return self.run_signal_traps().await.or_else(|flow| {
                    if flow == Flow::Signalled(Signal::INT) {
                        Ok(())
                    } else {
                        Err(flow)
                    }
                });
            }
            // The end of input may be noticed before the signal that comes with it.
            Typed::End
                if self
                    .jobs
                    .terminal
                    .is_some_and(|terminal| !self.os.is_terminal(terminal)) =>
            {
                self.run_signal_traps().await?;
                return Err(Flow::Signalled(Signal::HUP));
            }
            Typed::End if self.options.has(Opt::IGNOREEOF) && self.os.is_terminal(STDIN) => {
                self.print_error(b"Use \"exit\" to leave the shell.\n");
                return Ok(());
            }
            Typed::End => {
                self.print_error(b"exit\n");
                return if self.may_exit() {
                    Err(Flow::Exit(self.last.status))
                } else {
                    Ok(())
                };
            }
        };
        self.run_typed(text).await
    }

    pub(crate) async fn run_typed(&mut self, text: Vec<u8>) -> Result<()> {
        let text = self.pass_through_history(text);
        if self.options.has(Opt::HISTORY) && self.jobs.terminal.is_some() {
            self.save_history().await;
        }
        let Some(text) = text else { return Ok(()) };
        let first_line = self.history.commands_run as u32;
        if text.trim_ascii().is_empty()
            || text.trim_ascii_start().starts_with(b"#") && text.lines().count() == 1
        {
            return Ok(());
        }
        let preface = self.prompt_from(b"PS0").await;
        self.print_error(&preface);
        let (started, directory) = (self.os.monotonic(), self.directories.current.clone());
        let hooks = self
            .hooks
            .clone()
            .filter(|_| self.options.has(Opt::HISTORY) && self.history.holds_running_line);
        let result = self
            .run_text(
                &text,
                Reading {
                    first_line,
                    ..Reading::FILE
                },
            )
            .await;
        self.last.status = result.unwrap_or_else(Flow::status);
        if let Some(hooks) = hooks {
            hooks.command_ended(
                self,
                text.trim_ascii_end(),
                &directory,
                self.os.monotonic().saturating_sub(started),
            );
        }
        Rc::make_mut(&mut self.history).holds_running_line = false;
        result?;
        self.run_signal_traps().await
    }

    async fn save_history(&mut self) {
        let Some(path) = self
            .get(b"HISTFILE")
            .filter(|path| !path.is_empty() && !self.history.entries.is_empty())
        else {
            return;
        };
        if self.write_history(&path, true).await == Err(Errno::NotFound) {
            // A history that cannot be kept must not get in the way of the command.
            path.find_iter("/")
                .skip(1)
                .for_each(|end| _ = self.os.mkdir(&path[..end], 0o700));
            let _ = self.write_history(&path, true).await;
        }
    }

    /// Runs `PROMPT_COMMAND`, and gives `PS1` expanded.
    async fn prompt(&mut self) -> Result<Str> {
        let before = self.last.clone();
        if let Some((columns, rows)) = self
            .jobs
            .terminal
            .and_then(|terminal| self.os.terminal_size(terminal))
        {
            for (name, size) in [(&b"COLUMNS"[..], columns), (b"LINES", rows)] {
                self.set(name, size.to_string().as_bytes());
            }
        }
        for command in self.value(self.symbols.intern(b"PROMPT_COMMAND")).items() {
            if let Err(flow @ Flow::Exit(_)) = self
                .run_nested(
                    &command,
                    Reading {
                        origin: "PROMPT_COMMAND: ",
                        ..Reading::FILE
                    },
                )
                .await
            {
                return Err(flow);
            }
            self.last = before.clone();
        }
        Ok(self.prompt_from(b"PS1").await)
    }

    /// A prompt that cannot be expanded is shown as it is.
    async fn prompt_from(&mut self, name: &[u8]) -> Str {
        let (text, options) = (self.get(name).unwrap_or_default(), self.options);
        self.options.set(Opt::XTRACE, false);
        let prompt = self.expand_prompt_waiting(&text).await.unwrap_or(text);
        self.options = options;
        prompt
    }

    /// Whether `text` can run as it is, or at least fail: that no quote, block or here document is still open.
    pub fn is_complete(&self, text: &[u8]) -> bool {
        let text = [text.strip_suffix(b"\n").unwrap_or(text), b"\n"].concat();
        let mut lines = Text(&text);
        let mut parser = Parser::new(&mut lines, self, 1);
        let is_open = parser.whole_script().is_err_and(|error| error.incomplete);
        let backslashes = text
            .iter()
            .rev()
            .skip(1)
            .take_while(|&&byte| byte == b'\\')
            .count();
        !is_open
            && backslashes % 2 == 0
            && parser
                .warnings
                .iter()
                .all(|warning| !warning.1.contains("end-of-file"))
    }

    async fn read_command(&mut self, prompt: &[u8]) -> Typed {
        let edits = self.options.has(Opt::EMACS) || self.options.has(Opt::VI);
        if let Some(hooks) = self
            .hooks
            .clone()
            .filter(|_| edits && self.os.is_terminal(STDIN))
        {
            let continuation = self.prompt_from(b"PS2").await;
            self.drain().await;
            if let Some(typed) = hooks.read_line(self, prompt, &continuation) {
                return typed;
            }
        }
        let (mut text, mut prompt) = (Vec::new(), Str::from(prompt));
        loop {
            self.print_error(&prompt);
            self.drain().await;
            loop {
                match poll_fn(|_| self.os.poll_read_until(STDIN, b'\n', 1 << 16, &mut text)).await {
                    Ok(1..) if text.ends_with(b"\n") => break,
                    Ok(1..) => {}
                    Err(Errno::Interrupted) if self.check_patience().is_ok() => {}
                    Err(Errno::Interrupted) => {
                        self.print_error(b"\n");
                        return Typed::Interrupted;
                    }
                    _ => {
                        return if text.is_empty() {
                            Typed::End
                        } else {
                            Typed::Text(text)
                        };
                    }
                }
            }
            if self.is_complete(&text) {
                return Typed::Text(text);
            }
            prompt = self.prompt_from(b"PS2").await;
        }
    }
}
