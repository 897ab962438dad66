//! Runs tellin's virtual machine under wasmtime, so that no script can reach beyond its mounts, outlive its deadline
//! or take more than its memory.
//!
//! The module is loaded once, and serves any number of isolated sessions on any number of threads. A session stays on
//! the thread that opened it, and has the same API as a [`Shell`] that runs in the process.
//!
//! ```
//! use tellin_sandbox::{Sandbox, Shell};
//!
//! let sandbox = Sandbox::load()?;
//! let mut first = sandbox.open(Shell::builder().file("notes", "one\n"))?;
//! let mut second = sandbox.open(Shell::builder())?;
//! assert_eq!(first.run("cat notes")?.stdout, b"one\n");
//! assert_eq!(second.run("cat notes")?.status, 1);
//! # Ok::<(), tellin_sandbox::Error>(())
//! ```

mod image;
mod instance;
mod memory;
mod module;
mod mounts;
mod programs;
mod runner;
mod settings;
mod ticker;
mod wasi;

pub use runner::Sandboxed;
pub use tellin_machine::{
    Builder, Command, Error, Follow, Job, Limits, Output, Progress, Request, Result, Shell, vfs,
};

use std::sync::{Mutex, PoisonError};
use tellin_machine::VirtualHost;

/// The loaded module.
pub struct Sandbox {
    module: wasmtime::InstancePre<instance::Host>,
    ticker: ticker::Ticker,
}

impl Sandbox {
    /// Loads the module that is part of this library. Nothing is compiled, and later calls return the same one.
    pub fn load() -> Result<&'static Self> {
        // A forked process has no ticker, without which nothing could stop a guest, so it starts one of its own.
        static LOADED: Mutex<Option<(u32, &Sandbox)>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if let Some((_, sandbox)) = loaded.filter(|&(owner, _)| owner == process) {
            return Ok(sandbox);
        }
        let sandbox = Self::new(loaded.map(|(_, inherited)| inherited))
            .map_err(|error| Error::Other(format!("the sandbox cannot be loaded: {error:#}")))?;
        Ok(loaded.insert((process, Box::leak(Box::new(sandbox)))).1)
    }

    /// The module runs in place, so it cannot be loaded twice.
    fn new(inherited: Option<&Self>) -> wasmtime::Result<Self> {
        let module = match inherited {
            Some(inherited) => inherited.module.clone(),
            None => wasi::link(&module::load()?)?,
        };
        let ticker = ticker::Ticker::start(module.module().engine().clone())?;
        Ok(Self { module, ticker })
    }

    /// Starts a session, which shares nothing with any other but what `builder` mounts.
    pub fn open(&'static self, builder: Builder) -> Result<Shell<Sandboxed>> {
        self.host(builder).map(Shell::on)
    }

    /// Compiles the programs of a folder for [`Builder::programs`] ahead of their first use, into that folder.
    pub fn compile_programs(folder: impl AsRef<std::path::Path>) -> Result<()> {
        programs::compile_installed(folder.as_ref()).map_err(Error::Other)
    }

    /// The machine alone, for a front end that has a driver of its own.
    #[doc(hidden)]
    pub fn host(&'static self, builder: Builder) -> Result<VirtualHost<Sandboxed>> {
        builder.host_on(|config, snapshot| {
            Sandboxed::open(self, config, snapshot).map_err(Error::Other)
        })
    }
}
