//! How the requests of `curl` and `wget` leave the machine, which has no socket of its own.

mod channel;
mod exchanges;
mod handler;

pub use channel::{Awaited, opener};
pub use exchanges::{Exchange, Exchanges, Network};
pub use handler::{Handler, HttpRequest, HttpResponse};
