//! Calendar arithmetic.

pub use tellin_text::calendar::{civil_from_seconds, days_from_civil, seconds_from_civil};
