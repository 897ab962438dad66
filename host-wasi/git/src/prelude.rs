//! What every part needs.

pub use crate::repository::Repository;
pub use crate::store::object::{Id, Kind, Version, mode};
pub use bstr::ByteSlice;
pub use tellin_os::{Errno, OpenOptions, Os};
pub use tellin_text::stream::{Writer, lines};
pub use tellin_tools::declared::Opt;
pub use tellin_tools::options;

pub type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
pub type Set<K> = std::collections::HashSet<K, foldhash::fast::FixedState>;

/// Why a command stops early.
pub enum Failure {
    Error(String),
    Fatal(String),
    Usage(String),
    /// The real git can do it.
    Unsupported(String),
    /// All has been said.
    Status(i32),
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        Self::Fatal(error.to_string())
    }
}

pub trait About<T> {
    /// Says what could not be done to which file.
    fn about(self, action: &str, path: &[u8]) -> Outcome<T>;
}

impl<T> About<T> for Result<T, Errno> {
    fn about(self, action: &str, path: &[u8]) -> Outcome<T> {
        self.map_err(|error| Failure::Fatal(format!("{action} '{}': {error}", show(path))))
    }
}

macro_rules! fatal {
    ($($message:tt)*) => { return Err($crate::prelude::Failure::Fatal(format!($($message)*))) };
}

macro_rules! error {
    ($($message:tt)*) => { return Err($crate::prelude::Failure::Error(format!($($message)*))) };
}

macro_rules! usage {
    ($($message:tt)*) => { return Err($crate::prelude::Failure::Usage(format!($($message)*))) };
}

macro_rules! unsupported {
    ($($what:tt)*) => { return Err($crate::prelude::Failure::Unsupported(format!($($what)*))) };
}

/// Appends each piece, text or bytes.
macro_rules! put {
    ($out:expr, $($piece:expr),+ $(,)?) => {{ $($out.extend_from_slice(AsRef::<[u8]>::as_ref(&$piece));)+ }};
}

/// The pieces, text or bytes, one after another.
macro_rules! joined {
    ($($piece:expr),+ $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$piece)),+].concat() };
}

pub(crate) use {error, fatal, joined, put, unsupported, usage};

pub struct Arguments {
    /// All that came before `--`.
    pub parsed: tellin_tools::declared::Arguments,
    /// What came after it, if it was there.
    pub paths: Option<Vec<Vec<u8>>>,
}

impl std::ops::Deref for Arguments {
    type Target = tellin_tools::declared::Arguments;

    fn deref(&self) -> &Self::Target {
        &self.parsed
    }
}

impl Arguments {
    /// From both sides of `--`.
    pub fn all_operands(&self) -> Vec<Vec<u8>> {
        [&self.operands, self.paths.as_deref().unwrap_or_default()].concat()
    }

    pub fn count(&self, option: Opt) -> Outcome<Option<usize>> {
        match self.value(option).map(number) {
            Some(None) => usage!("option `{option}' expects a number"),
            value => Ok(value.flatten()),
        }
    }
}

pub fn show(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Writes a line to standard error.
pub fn note(out: &mut Writer, line: String) {
    out.diagnose((line + "\n").into_bytes());
}

/// Success if `holds`, and else status 1 without a word.
pub fn verdict(holds: bool) -> Outcome {
    if holds {
        Ok(())
    } else {
        Err(Failure::Status(1))
    }
}
