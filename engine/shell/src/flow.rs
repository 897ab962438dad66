//! The ways that a command can end other than with a status.

use tellin_os::Signal;
use tellin_text::failure::Failure;

pub type Result<T> = std::result::Result<T, Flow>;

/// Any message that goes with it has been printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The command fails with status 1, and the script goes on.
    Failed,
    /// The same, with status 2.
    Misused,
    /// The rest of the command line is skipped, with this status.
    Abort(i32),
    /// The same after faulty arithmetic, which `set -e` overlooks.
    Miscalculated,
    Break(u32),
    Continue(u32),
    Return(i32),
    /// The `exit` builtin.
    Exit(i32),
    /// The script ends, but not a session: `set -e`, `set -u` and the like.
    Fatal(i32),
    /// A signal ends the script.
    Signalled(Signal),
}

impl Flow {
    /// What a failure becomes when it happens in an expansion or an assignment.
    pub(crate) fn abort(self) -> Self {
        if self == Self::Failed {
            Self::Abort(1)
        } else {
            self
        }
    }

    pub(crate) fn miscalculated(self) -> Self {
        if self == Self::Failed {
            Self::Miscalculated
        } else {
            self
        }
    }

    /// The status, if the script goes on after this.
    pub(crate) fn into_status(self) -> Result<i32> {
        match self {
            Self::Failed => Ok(1),
            Self::Misused => Ok(2),
            other => Err(other),
        }
    }

    /// The status of a script that ends like this.
    pub fn status(self) -> i32 {
        match self {
            Self::Break(_) | Self::Continue(_) => 0,
            Self::Failed | Self::Miscalculated => 1,
            Self::Misused => 2,
            Self::Abort(status)
            | Self::Return(status)
            | Self::Exit(status)
            | Self::Fatal(status) => status,
            Self::Signalled(signal) => 128 + signal.number(),
        }
    }
}

impl From<Flow> for Failure {
    /// The shell has already said why.
    fn from(flow: Flow) -> Self {
        Self::Status(flow.status())
    }
}
