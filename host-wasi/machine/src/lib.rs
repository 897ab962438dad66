//! A shell with files, processes and utilities of its own, all in memory and on the caller's thread.
//!
//! # Running lines
//!
//! Files, variables, functions and the directory carry over from one line to the next.
//!
//! ```
//! use tellin_machine::Shell;
//!
//! let mut shell = Shell::builder().file("fruit", "pear\napple\n").env("COUNT", "1").build()?;
//! shell.run("sort fruit > sorted")?;
//! assert_eq!(shell.run("head -n $COUNT sorted")?.stdout, b"apple\n");
//! assert_eq!(shell.read_file("sorted")?, b"apple\npear\n");
//! # Ok::<(), tellin_machine::Error>(())
//! ```
//!
//! # Once a frame
//!
//! ```
//! use std::time::Duration;
//! use tellin_machine::{Progress, Shell};
//!
//! let mut shell = Shell::builder().build()?;
//! shell.start("for ((i = 0; i < 50000; i++)); do :; done; echo $i")?;
//! let output = loop {
//!     if let Progress::Finished(output) = shell.step(Duration::from_millis(2))? {
//!         break output;
//!     }
//!     // Draw the frame here.
//! };
//! assert_eq!(output.stdout, b"50000\n");
//! # Ok::<(), tellin_machine::Error>(())
//! ```
//!
//! # Jobs
//!
//! A request that outlasts its `wait`, or asks its terminal for input, goes on as a [`Job`].
//!
//! ```
//! use tellin_machine::{Follow, Request, Shell};
//!
//! let mut shell = Shell::builder().build()?;
//! let asked = shell.run(Request { tty: true, ..Request::from("read -p 'Name? ' name; echo Hi $name") })?;
//! assert_eq!((&asked.stdout[..], asked.waiting_for_input), (&b"Name? "[..], true));
//! let done = shell.follow(&asked.job.unwrap(), Follow { stdin: b"Ada\n".into(), ..Follow::default() })?;
//! assert_eq!((&done.stdout[..], done.status), (&b"Ada\nHi Ada\n"[..], 0));
//! # Ok::<(), tellin_machine::Error>(())
//! ```
//!
//! # Commands of your own
//!
//! A command is a future, so it can wait for anything. See [`deferred`] for one that is answered in a later frame.
//!
//! ```
//! let mut shell = tellin_machine::Shell::builder().build()?;
//! shell.register("shout", "Copy the input in capitals.", async |command| {
//!     command.write(command.read_to_end().await?.to_ascii_uppercase()).await?;
//!     Ok(0)
//! })?;
//! assert_eq!(shell.run("echo quiet | shout | tr -d U")?.stdout, b"QIET\n");
//! # Ok::<(), tellin_machine::Error>(())
//! ```
//!
//! # Data of your own
//!
//! With the feature `adapter`, any filesystem of the `vfs` crate can be mounted.
//!
//! ```
//! use tellin_machine::Shell;
//! use tellin_machine::vfs::{Adapter, MountMode};
//!
//! let data = Adapter::new(vfs::MemoryFS::new());
//! let mut shell = Shell::builder().mount("/data", data, MountMode::ReadWrite).build()?;
//! assert_eq!(shell.run("echo 5 > /data/health; cat /data/*")?.stdout, b"5\n");
//! # Ok::<(), tellin_machine::Error>(())
//! ```
//!
//! # Servers of your own
//!
//! A function can answer what `curl` and `wget` ask. For real servers, give [`Builder::network`] a client of the crate
//! `tellin-network`.
//!
//! ```
//! use tellin_machine::{HttpRequest, HttpResponse, Shell};
//!
//! let builder = Shell::builder().http(async |request: HttpRequest| match &*request.url {
//!     "https://game.test/echo" => Ok(HttpResponse::new(200, request.body)),
//!     _ => Ok(HttpResponse::new(404, "")),
//! });
//! assert_eq!(builder.build()?.run("curl -s -d hello https://game.test/echo")?.stdout, b"hello");
//! # Ok::<(), tellin_machine::Error>(())
//! ```
//!
//! # Copies and snapshots
//!
//! ```
//! use tellin_machine::Shell;
//!
//! let mut shell = Shell::builder().build()?;
//! shell.run("greet() { echo hello $name; }; name=first")?;
//! let mut copy = shell.clone();
//! copy.run("name=second")?;
//! let mut restored = Shell::builder().restore(shell.snapshot()?).build()?;
//! assert_eq!(copy.run("greet")?.stdout, b"hello second\n");
//! assert_eq!(restored.run("greet")?.stdout, b"hello first\n");
//! # Ok::<(), tellin_machine::Error>(())
//! ```

mod changes;
mod driving;
mod embed;
mod files;
mod http;
mod kernel;
mod limits;
mod machine;
mod platform;
mod programs;
mod proxy;
mod remote;
mod runner;
mod virtual_host;

pub use embed::{
    Answerer, Aside, Builder, Command, Error, Follow, Job, Output, Progress, Request, Result,
    Shell, SystemClock, deferred,
};
pub use http::{HttpRequest, HttpResponse, Network};
pub use limits::Limits;
pub use platform::Clock;
pub use protocol::ChangedPath;
pub use runner::InProcess;
pub use tellin_vfs::{self as vfs, State};

// What follows is for tellin's own runners and front ends, and may change in any release.

#[doc(hidden)]
pub mod protocol;
#[doc(hidden)]
pub mod wasi;
#[doc(hidden)]
pub mod wire;
#[cfg(feature = "disk")]
#[doc(hidden)]
pub use embed::on_disk::{installed_programs, program_cache, programs_in};
#[doc(hidden)]
pub use {
    changes::patch,
    driving::{Driven, Driving},
    embed::Modules,
    http::Exchange,
    kernel::HOME,
    machine::{Machine, script_name},
    platform::{Console, OutputQueue, Written},
    remote::RemoteBackend,
    runner::Runner,
    tellin_session::Stream,
    virtual_host::VirtualHost,
};
