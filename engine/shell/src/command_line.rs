//! Reads bash's command line.

use crate::options::{Family, Opt};
use crate::values::Str;

#[derive(Clone)]
pub(crate) enum Script {
    Text(Str),
    /// With its contents, if the host has supplied them.
    File(Str, Option<Vec<u8>>),
    Input,
    Version,
}

/// How a shell starts: what its command line says.
#[derive(Clone)]
pub struct Startup {
    pub(crate) script: Script,
    /// How the shell itself was named.
    pub(crate) program: Str,
    pub(crate) name: Str,
    pub(crate) arguments: Vec<Str>,
    pub(crate) options: Vec<(Opt, bool)>,
    /// `None` leaves it to whether there is a terminal.
    pub(crate) interactive: Option<bool>,
    pub(crate) login: bool,
    pub(crate) reads_profile: bool,
    pub(crate) reads_rc: bool,
    pub(crate) rc_file: Option<Str>,
}

/// Whether a shell that was started as `program` stands in for bash.
pub fn is_named_bash(program: &[u8]) -> bool {
    matches!(last_name(program), b"bash" | b"-bash")
}

fn last_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

impl Startup {
    fn new(program: &[u8]) -> Self {
        let (program, login) = (Str::from(program), program.starts_with(b"-"));
        let options = Vec::from_iter((last_name(&program) == b"sh").then_some((Opt::POSIX, true)));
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
    pub fn parse(args: &[Vec<u8>]) -> Result<Self, String> {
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
