//! What the added commands have in common: how they are called, and how they fail.

use crate::output::{LogFolder, PREFIX_VARIABLE};
use bstr::ByteSlice;
use std::fmt::Display;
use std::rc::Rc;
use tellin_os::{Errno, FileKind, Os, STDERR, STDOUT};
use tellin_shell::{Meaning, Shell, Str};
use tellin_text::options::{Arguments, OptionError, Order};

/// The variables that the added commands look at.
const SETTINGS: [&str; 9] = [
    "HOME",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    crate::CALLER_VARIABLE,
    PREFIX_VARIABLE,
];

pub struct Call {
    pub os: Rc<dyn Os>,
    /// The command's name, then its arguments.
    pub args: Vec<Vec<u8>>,
    precedes_table: bool,
    /// The script has piped or redirected something to it.
    pub is_given_input: bool,
    /// What the shell calls itself.
    pub shell_name: &'static str,
    /// The shell's own values of [`SETTINGS`], exported or not.
    settings: [Option<Str>; SETTINGS.len()],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    Help(&'static str),
    /// With the status, and the message that follows the command's name.
    Error(i32, String),
    /// With the status, and the whole message.
    Refusal(i32, String),
}

pub type Outcome<T = i32> = Result<T, Failure>;

pub fn failure(message: impl Display) -> Failure {
    Failure::Error(1, message.to_string())
}

pub fn misuse(message: impl Display) -> Failure {
    Failure::Error(2, message.to_string())
}

/// For `map_err`: the failure of a call on `path`.
pub fn at(path: &[u8]) -> impl Fn(Errno) -> Failure {
    move |error| failure(format!("{}: {error}", path.as_bstr()))
}

/// The misuse whose message is the first line of `help`.
pub fn usage(help: &str) -> Failure {
    misuse(help.lines().next().unwrap_or_default())
}

pub fn whole_number(text: &[u8], what: &str) -> Outcome<u64> {
    let number = text.to_str().ok().and_then(|text| text.parse().ok());
    number.ok_or_else(|| {
        misuse(format!(
            "{what} must be a whole number, not '{}'",
            text.as_bstr()
        ))
    })
}

/// The path of a program in `PATH`, whatever else has its name.
pub fn find_program(shell: &Shell, name: &[u8]) -> Option<Str> {
    let program = |meaning| {
        if let Meaning::Program(path) = meaning {
            Some(path)
        } else {
            None
        }
    };
    shell.meanings(name).into_iter().find_map(program)
}

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        failure(error)
    }
}

impl From<tellin_shell::Flow> for Failure {
    /// The shell has already said why.
    fn from(flow: tellin_shell::Flow) -> Self {
        Self::Refusal(flow.status(), String::new())
    }
}

impl Call {
    pub fn new(shell: &Shell, args: &[Str]) -> Self {
        Self {
            os: shell.os().clone(),
            args: args.iter().map(|arg| arg.to_vec()).collect(),
            precedes_table: shell
                .next_stage()
                .is_some_and(crate::extensions::reads_table),
            is_given_input: shell.gives_input(),
            shell_name: crate::own_name(&shell.get(b"TELLIN_NAME").unwrap_or_default()),
            settings: SETTINGS.map(|name| shell.get(name.as_bytes())),
        }
    }

    /// Whether its output goes to a command that reads typed rows.
    pub fn feeds_table(&self) -> bool {
        self.precedes_table
            && self
                .os
                .fstat(STDOUT)
                .is_ok_and(|out| out.kind == FileKind::Fifo)
    }

    /// One of [`SETTINGS`].
    pub fn variable(&self, name: &str) -> Option<Vec<u8>> {
        self.settings[SETTINGS.iter().position(|setting| *setting == name)?]
            .as_ref()
            .map(|value| value.to_vec())
    }

    pub fn logs(&self) -> LogFolder {
        LogFolder::new(
            self.os.clone(),
            self.shell_name,
            self.variable("TMPDIR").as_deref(),
        )
        .with_prefix(self.variable(PREFIX_VARIABLE))
    }

    pub fn options(&self, help: &'static str, order: Order) -> Outcome<Arguments> {
        Arguments::parse(help, order, &self.args[1..]).map_err(|error| match error {
            OptionError::Help => Failure::Help(help),
            other => misuse(other),
        })
    }

    pub async fn warn(&self, message: impl Display) {
        // There is nowhere to report that standard error failed.
        let _ = self
            .os
            .write_all(
                STDERR,
                format!("{}: {message}\n", self.args[0].as_bstr()).as_bytes(),
            )
            .await;
    }

    /// Reports a failure, and gives the status either way.
    pub async fn conclude(&self, outcome: Outcome) -> i32 {
        let has_failed = matches!(outcome, Err(Failure::Error(..) | Failure::Refusal(..)));
        let status = match outcome {
            Ok(status) => status,
            Err(Failure::Help(help)) => self
                .os
                .write_all(STDOUT, format!("{help}\n").as_bytes())
                .await
                .map_or(1, |()| 0),
            Err(Failure::Refusal(status, message)) => {
                let _ = self.os.write_all(STDERR, message.as_bytes()).await;
                status
            }
            Err(Failure::Error(status, message)) => {
                self.warn(message).await;
                status
            }
        };
        if has_failed && self.feeds_table() {
            let _ = self
                .os
                .write_all(STDOUT, crate::table::wire::failure_line(status).as_bytes())
                .await;
        }
        status
    }
}
