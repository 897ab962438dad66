//! What an added command is given, and the ways in which it fails.

use crate::mode::own_name;
use crate::output::{LogFolder, PREFIX_VARIABLE};
use bstr::ByteSlice;
use std::fmt::Display;
use std::rc::Rc;
use tellin_os::{Errno, FileKind, Os, STDERR, STDOUT};
use tellin_shell::{Meaning, Shell, Str};
use tellin_text::options::Arguments;

pub use tellin_text::failure::{Failure, Outcome};

/// The variables that the added commands look at.
const SETTINGS: [&str; 8] = [
    "HOME",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    PREFIX_VARIABLE,
];

pub struct Call {
    pub os: Rc<dyn Os>,
    pub name: &'static str,
    pub arguments: Arguments,
    /// The next stage of the pipeline reads typed rows.
    pub precedes_table: bool,
    /// The script has piped or redirected something to it.
    pub is_given_input: bool,
    /// What the shell calls itself.
    pub shell_name: &'static str,
    /// How the caller's shell can run tellin, if not by that name.
    pub started_as: Option<String>,
    /// The shell's own values of [`SETTINGS`], exported or not.
    settings: [Option<Str>; SETTINGS.len()],
}

pub fn failure(message: impl Display) -> Failure {
    Failure::Fatal(message.to_string())
}

pub fn misuse(message: impl Display) -> Failure {
    Failure::Usage(message.to_string())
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

impl Call {
    /// Without any arguments.
    pub fn new(shell: &Shell, name: &'static str) -> Self {
        Self {
            os: shell.os().clone(),
            name,
            arguments: Arguments::default(),
            precedes_table: false,
            started_as: None,
            is_given_input: shell.gives_input(),
            shell_name: own_name(&shell.get(b"TELLIN_NAME").unwrap_or_default()),
            settings: SETTINGS.map(|name| shell.get(name.as_bytes())),
        }
    }

    /// Writes a line to standard error as it is.
    pub async fn note(&self, line: impl Display) {
        // There is nowhere to report that standard error failed.
        let _ = self
            .os
            .write_all(STDERR, format!("{line}\n").as_bytes())
            .await;
    }

    pub async fn warn(&self, message: impl Display) {
        self.note(format!("{}: {message}", self.name)).await;
    }

    /// Whether its output goes to a command that reads typed rows.
    pub fn feeds_table(&self) -> bool {
        self.precedes_table
            && self
                .os
                .fstat(STDOUT)
                .is_ok_and(|out| out.kind == FileKind::Fifo)
    }

    /// What begins a command that the caller is told to run.
    pub fn program(&self) -> &str {
        self.started_as.as_deref().unwrap_or(self.shell_name)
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
}
