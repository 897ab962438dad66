//! Numbers, dates, digests and dumps.

mod algorithm;
pub mod bc;
mod crc;
pub mod date;
pub mod digest;
pub mod dump;
pub mod encode;
pub mod expr;
pub mod factor;
pub mod hashes;
pub mod numfmt;
pub mod seq;
pub mod strings;
