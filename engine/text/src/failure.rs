//! How a utility or an added command fails.

use tellin_os::Errno;

/// Why a command stops early. A message is printed after its name.
#[derive(Debug)]
pub enum Failure {
    /// It was called wrongly.
    Usage(String),
    Fatal(String),
    /// All has been said.
    Status(i32),
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        let writing = matches!(
            error,
            Errno::BrokenPipe | Errno::NoSpace | Errno::FileTooLarge
        );
        Self::Fatal(format!(
            "{}{error}",
            if writing { "write error: " } else { "" }
        ))
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Fatal(message)
    }
}
