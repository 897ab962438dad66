//! `curl` and `wget` on the virtual hosts. Every server here is the test's own, on loopback.

mod compared;
mod rules;
mod server;
