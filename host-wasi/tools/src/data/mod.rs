//! Numbers, dates, digests and dumps.

pub mod seq;
