//! Reads bash's command line, and runs a shell from its start to its end.

use crate::flow::{Flow, Result};
use crate::functions::{Call, Callee};
use crate::options::{Family, Opt};
use crate::run::Reading;
use crate::values::Str;
use crate::{Shell, report};
use bstr::ByteSlice;
use tellin_os::{Errno, STDERR, STDIN, Task};

#[derive(Clone)]
enum Script {
    Text(Str),
    /// With its contents, if the host has supplied them.
    File(Str, Option<Vec<u8>>),
    Input,
    Version,
}

/// How a shell starts: what its command line says.
#[derive(Clone)]
pub struct Startup {
    script: Script,
    /// How the shell itself was named.
    program: Str,
    name: Str,
    arguments: Vec<Str>,
    options: Vec<(Opt, bool)>,
    /// `None` leaves it to whether there is a terminal.
    interactive: Option<bool>,
    login: bool,
    reads_profile: bool,
    reads_rc: bool,
    rc_file: Option<Str>,
}

/// Whether a shell that was started as `program` stands in for bash.
pub fn is_named_bash(program: &[u8]) -> bool {
    matches!(program.rsplit_str("/").next(), Some(b"bash" | b"-bash"))
}

impl Startup {
    fn new(program: &[u8]) -> Self {
        let (program, login) = (Str::from(program), program.starts_with(b"-"));
        let options = Vec::from_iter(
            (program.rsplit_str("/").next() == Some(b"sh")).then_some((Opt::POSIX, true)),
        );
        let (name, arguments) = (program.clone(), Vec::new());
        Self {
            script: Script::Input,
            program,
            name,
            arguments,
            options,
            interactive: None,
            login,
            reads_profile: true,
            reads_rc: true,
            rc_file: None,
        }
    }

    pub(crate) fn of_file(path: &Str, arguments: &[Str]) -> Self {
        Self {
            script: Script::File(path.clone(), None),
            name: path.clone(),
            arguments: arguments.to_vec(),
            ..Self::new(b"tellin")
        }
    }

    /// `args` starts with the shell's own name. The error is a message, which goes with status 2.
    pub fn parse(args: &[Vec<u8>]) -> std::result::Result<Self, String> {
        let mut args = args.iter().map(|arg| Str::from(&arg[..])).peekable();
        let mut startup = Self::new(&args.next().unwrap_or("tellin".into()));
        let (mut has_text, mut reads_input) = (false, false);
        while let Some(arg) = args.next_if(|arg| matches!(arg[..], [b'-', ..] | [b'+', ..])) {
            let mut value = || {
                args.next()
                    .ok_or_else(|| format!("{arg}: option requires an argument"))
            };
            match &arg[..] {
                b"-" | b"--" => break,
                b"--login" => startup.login = true,
                b"--noprofile" => startup.reads_profile = false,
                b"--norc" => startup.reads_rc = false,
                b"--noediting" => startup.options.push((Opt::EMACS, false)),
                b"--posix" => startup.options.push((Opt::POSIX, true)),
                b"--verbose" => startup.options.push((Opt::VERBOSE, true)),
                b"--rcfile" | b"--init-file" => startup.rc_file = Some(value()?),
                b"--version" | b"--help" => {
                    return Ok(Self {
                        script: Script::Version,
                        ..startup
                    });
                }
                b"--restricted" => return Err("--restricted: not supported; use --sandbox".into()),
                [b'-', b'-', ..] => return Err(format!("{arg}: invalid option")),
                _ => {
                    for &letter in &arg[1..] {
                        let option = match letter {
                            b'c' | b's' | b'l' | b'i' => {
                                (has_text, reads_input) =
                                    (has_text || letter == b'c', reads_input || letter == b's');
                                startup.login |= letter == b'l';
                                startup.interactive = (letter == b'i')
                                    .then_some(arg[0] == b'-')
                                    .or(startup.interactive);
                                continue;
                            }
                            b'r' => {
                                return Err(
                                    "-r: restricted mode is not supported; use --sandbox".into()
                                );
                            }
                            b'o' | b'O' => {
                                let (name, family) = (
                                    value()?,
                                    if letter == b'o' {
                                        Family::Set
                                    } else {
                                        Family::Shopt
                                    },
                                );
                                Opt::named(family, &name)
                                    .ok_or_else(|| format!("{name}: invalid option name"))?
                            }
                            _ => Opt::lettered(letter).ok_or_else(|| {
                                format!(
                                    "{}{}: invalid option",
                                    char::from(arg[0]),
                                    char::from(letter)
                                )
                            })?,
                        };
                        startup.options.push((option, arg[0] == b'-'));
                    }
                }
            }
        }
        if has_text {
            startup.script = Script::Text(args.next().ok_or("-c: option requires an argument")?);
            startup.name = args.next().unwrap_or(startup.name);
        } else if let Some(path) = args.next_if(|_| !reads_input) {
            (startup.name, startup.script) = (path.clone(), Script::File(path, None));
        }
        startup.arguments = args.collect();
        Ok(startup)
    }

    /// The script, if it is a file.
    pub fn file(&self) -> Option<&[u8]> {
        if let Script::File(path, _) = &self.script {
            Some(path)
        } else {
            None
        }
    }

    /// Gives the contents of [`Startup::file`], for a host that cannot open it.
    pub fn supply_file(&mut self, text: Vec<u8>) {
        if let Script::File(_, contents) = &mut self.script {
            *contents = Some(text);
        }
    }

    /// Whether the shell would prompt for commands, given whether its input and its errors are on a terminal.
    pub fn prompts(&self, at_terminal: bool) -> bool {
        matches!(self.script, Script::Input) && self.interactive.unwrap_or(at_terminal)
    }
}

impl Shell {
    /// Runs the script and the EXIT trap, and gives the status to exit with.
    pub fn run_main(&mut self, startup: Startup) -> Task<'_, i32> {
        Box::pin(async move {
            let result = self.start(startup).await;
            self.end(result).await
        })
    }

    async fn start(&mut self, startup: Startup) -> Result<i32> {
        let may_prompt = matches!(startup.script, Script::Input) && startup.interactive.is_none();
        self.role.interactive = startup
            .interactive
            .unwrap_or(may_prompt && self.os.is_terminal(STDIN) && self.os.is_terminal(STDERR));
        (self.name, self.positionals) = (startup.name.clone(), startup.arguments.clone().into());
        self.computed.started_as = Some((startup.program.clone(), self.directory.clone()));
        if self.last_argument.is_empty() {
            self.last_argument = startup.program.clone();
        }
        if startup.options.contains(&(Opt::PRIVILEGED, true)) {
            self.distrust_environment();
        }
        self.options.set(Opt::LOGIN_SHELL, startup.login);
        if self.role.interactive {
            self.become_interactive();
            self.catch_terminal_signals();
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
                self.name = program;
                report!(self, "{path}: {error}");
                return Ok(if error == Errno::NotFound { 127 } else { 126 });
            }
        };
        let name = std::mem::replace(&mut self.name, program);
        let Ok(text) = self.script_text(&path, &contents) else {
            return Ok(126);
        };
        self.name = name;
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
