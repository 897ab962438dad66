//! The pieces of C's `printf` that the shell and the utilities share.

mod escapes;
mod extended;
mod numbers;
mod short;
mod time;
mod zone;

pub use escapes::{
    Escape, Escapes, push_escape, push_escape_in_locale, unescape, unescape_in_locale,
};
pub use numbers::{Spec, parse_float_prefix};
pub use time::{format_date, strftime};
pub use zone::time_zone;
