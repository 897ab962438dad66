//! What a walled session may reach, and the connections that this permits. All of it runs outside the wall.
//!
//! ```
//! use tellin_network::Rules;
//!
//! let mut rules = Rules::default();
//! rules.allow("*.example.org")?;
//! assert!(rules.covers(&"files.example.org:443".parse()?));
//! assert!(!rules.covers(&"files.example.org:22".parse()?));
//! # Ok::<(), String>(())
//! ```

mod address;
mod client;
mod gateway;
mod http;
mod proxy;
mod rules;
mod target;
mod upstream;

pub use client::Client;
pub use gateway::{Failure, Gateway, Network, Refusal, SystemNetwork};
pub use proxy::{Entrance, Proxy};
pub use rules::Rules;
pub use target::{Host, Target};
pub use upstream::Upstreams;
