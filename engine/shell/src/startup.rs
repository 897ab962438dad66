//! Runs a shell from its start to its end.

use crate::command_line::{Script, Startup, is_named_bash};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::run::Reading;
use crate::state::{Call, Callee};
use crate::values::Str;
use crate::{Shell, report};
use std::ffi::CString;
use tellin_os::{Errno, STDERR, STDIN, Task};

impl Shell {
    /// Runs the script and the EXIT trap, and gives the status to exit with.
    pub fn run_main(&mut self, startup: Startup) -> Task<'_, i32> {
        Box::pin(async move {
            let result = self.start(startup).await;
            self.end(result).await
        })
    }

    /// Runs a file that has no `#!` line, as a new shell in this process would.
    pub(crate) async fn run_in_new_shell(
        &self,
        path: &Str,
        arguments: &[Str],
        environment: &[CString],
    ) -> i32 {
        let mut shell = Box::new(Shell::new(
            self.os.clone(),
            environment,
            self.commands.extensions,
        ));
        (shell.hooks, shell.diverter) = (self.hooks.clone(), self.diverter);
        shell.commands.stand_in = self.commands.stand_in;
        shell.run_main(Startup::of_file(path, arguments)).await
    }

    async fn start(&mut self, startup: Startup) -> Result<i32> {
        let may_prompt = matches!(startup.script, Script::Input) && startup.interactive.is_none();
        self.role.interactive = startup
            .interactive
            .unwrap_or(may_prompt && self.os.is_terminal(STDIN) && self.os.is_terminal(STDERR));
        (self.parameters.name, self.parameters.positionals) =
            (startup.name.clone(), startup.arguments.clone().into());
        self.computed.started_as =
            Some((startup.program.clone(), self.directories.current.clone()));
        if self.last.argument.is_empty() {
            self.last.argument = startup.program.clone();
        }
        if startup.options.contains(&(Opt::PRIVILEGED, true)) {
            self.distrust_environment();
        }
        self.options.set(Opt::LOGIN_SHELL, startup.login);
        if self.role.interactive {
            self.become_interactive();
            self.traps.catch_terminal_signals(&*self.os, &self.role);
        } else {
            [b"PS1", b"PS2"]
                .into_iter()
                .filter_map(|name| self.symbols.find(name))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|symbol| self.unset(symbol));
        }
        let mut options = self.options;
        startup
            .options
            .iter()
            .for_each(|&(option, on)| options.set(option, on));
        self.adopt_options(options);
        self.role.input = match startup.script {
            Script::Text(_) => Some(b'c'),
            Script::Input => Some(b's'),
            _ => None,
        };
        Box::pin(self.read_startup_files(&startup)).await?;
        match startup.script {
            Script::Text(text) => {
                self.set(b"BASH_EXECUTION_STRING", &text);
                let Ok(text) = self.script_text(&"-c".into(), &text) else {
                    return Ok(126);
                };
                self.run_text(
                    &text,
                    Reading {
                        origin: "-c: ",
                        first_line: 1,
                        is_last: !self.role.interactive,
                    },
                )
                .await
            }
            Script::File(path, contents) => {
                Box::pin(self.run_file(path, contents, startup.program)).await
            }
            Script::Input if self.role.interactive => Box::pin(self.converse()).await,
            Script::Input => Box::pin(self.run_standard_input()).await,
            Script::Version => {
                if is_named_bash(&startup.program) {
                    let system = self.get(b"MACHTYPE").unwrap_or_default();
                    self.print_line(&[b"GNU bash, version 5.2.15(1)-release (", &system, b")"]);
                }
                self.print(
                    concat!(
                        "tellin ",
                        env!("CARGO_PKG_VERSION"),
                        ", compatible with GNU bash, version 5.2.15(1)-release\n"
                    )
                    .as_bytes(),
                );
                Ok((!self.flush()).into())
            }
        }
    }

    async fn run_file(
        &mut self,
        path: Str,
        supplied: Option<Vec<u8>>,
        program: Str,
    ) -> Result<i32> {
        let is_elsewhere =
            supplied.is_none() && !path.contains(&b'/') && self.os.stat(&path).is_err();
        let found = is_elsewhere
            .then(|| self.files_in_path(&path, None).next())
            .flatten()
            .unwrap_or(path.clone());
        let contents = if let Some(contents) = supplied {
            Ok(contents)
        } else {
            self.read_script(&found).await
        };
        let contents = match contents {
            Ok(contents) => contents,
            Err(error) => {
                self.parameters.name = program;
                report!(self, "{path}: {error}");
                return Ok(if error == Errno::NotFound { 127 } else { 126 });
            }
        };
        let name = std::mem::replace(&mut self.parameters.name, program);
        let Ok(text) = self.script_text(&path, &contents) else {
            return Ok(126);
        };
        self.parameters.name = name;
        self.calls.push(Call {
            callee: Callee::Main(found),
            line: 0,
            arguments: None,
            options: None,
        });
        self.run_text(&text, Reading::FILE).await
    }

    async fn read_startup_files(&mut self, startup: &Startup) -> Result<()> {
        let in_home = |shell: &mut Self, name: &str| {
            Str::from([&shell.home().unwrap_or_default()[..], b"/", name.as_bytes()].concat())
        };
        if startup.login && startup.reads_profile {
            self.source_if_present(&"/etc/profile".into()).await?;
            for name in [".bash_profile", ".bash_login", ".profile"] {
                let path = in_home(self, name);
                if self.source_if_present(&path).await? {
                    break;
                }
            }
        }
        if self.role.interactive && startup.reads_rc && is_named_bash(&startup.program) {
            if !startup.login {
                self.source_if_present(&"/etc/bash.bashrc".into()).await?;
                let path = startup
                    .rc_file
                    .clone()
                    .unwrap_or_else(|| in_home(self, ".bashrc"));
                self.source_if_present(&path).await?;
            }
        } else if self.role.interactive && startup.reads_rc {
            let folder = self
                .get(b"XDG_CONFIG_HOME")
                .filter(|folder| !folder.is_empty())
                .unwrap_or_else(|| in_home(self, ".config"));
            self.source_if_present(
                &startup
                    .rc_file
                    .clone()
                    .unwrap_or([&folder[..], b"/tellin/tellinrc"].concat().into()),
            )
            .await?;
        } else if let Some(path) = self.get(b"BASH_ENV").filter(|_| {
            !self.role.interactive
                && !self.options.has(Opt::POSIX)
                && !self.options.has(Opt::PRIVILEGED)
        }) {
            let path = self.expand_document_text(&path).unwrap_or(path);
            self.source_if_present(&path).await?;
        }
        Ok(())
    }

    async fn source_if_present(&mut self, path: &Str) -> Result<bool> {
        match self.read_script(path).await {
            Ok(contents) => match self.run_sourced(path, &contents, &[]).await {
                Err(flow @ Flow::Exit(_)) => return Err(flow),
                Err(flow @ (Flow::Fatal(_) | Flow::Signalled(_))) if !self.role.interactive => {
                    return Err(flow);
                }
                _ => {}
            },
            Err(Errno::NotFound | Errno::NotDirectory) => return Ok(false),
            Err(error) => report!(self, "{path}: {error}"),
        }
        Ok(true)
    }
}
