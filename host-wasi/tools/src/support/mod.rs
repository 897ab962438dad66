//! What the utilities share.

pub mod backup;
pub mod children;
pub mod context;
pub mod dates;
pub mod edit;
pub mod mode;
pub mod numbers;
pub mod options;
pub mod order;
pub mod pace;
pub mod path;
pub mod quote;
pub mod unicode;
pub mod walk;

/// What nearly every utility needs.
pub mod prelude {
    pub use super::context::{Context, Failure, Outcome, Utility, inputs};
    pub(crate) use super::context::{fail, usage, utility};
    pub use super::numbers::{parse, push_number, push_spaces};
    pub use super::options::{
        Arguments, Opt, choose, count_option, expect_operands, line_end, width_option,
    };
    pub use super::quote::{maybe_quote, quote, quote_value, show};
    pub(crate) use crate::options;
    pub use tellin_os::{Errno, FileKind, Metadata, OpenOptions, Os, STDIN};
    pub use tellin_text::stream::{Reader, Writer, lines};
}
