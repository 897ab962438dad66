//! Setting a shell up.

use super::programs::Wanted;
use super::{Error, Result, Shell, SystemClock, check};
use crate::http::{Handler, HttpRequest, HttpResponse, Network};
use crate::protocol::{Call, Config, FileOperation};
use crate::{Clock, InProcess, Limits, Runner, VirtualHost};
use std::io;
use std::path::Path;
use std::rc::Rc;
use tellin_vfs::{Backend, Meter, MountMode};

/// Made by [`Shell::builder`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    config: Config,
    snapshot: Option<Vec<u8>>,
    clock: Option<Rc<dyn Clock>>,
    mounts: Vec<(Vec<u8>, Rc<dyn Backend>, MountMode)>,
    files: Vec<(Vec<u8>, Vec<u8>)>,
    programs: Wanted,
    network: Option<Rc<dyn Network>>,
}

impl Builder {
    /// Adds a file and its parents. A relative path starts at `/workspace`.
    pub fn file(mut self, path: impl AsRef<[u8]>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.as_ref().into(), contents.into()));
        self
    }

    /// Sets and exports a variable.
    pub fn env(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.config
            .env
            .push([name.as_ref(), b"=", value.as_ref()].concat().into());
        self
    }

    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Shows `backend` at the absolute path `point`.
    pub fn mount(
        mut self,
        point: impl AsRef<[u8]>,
        backend: impl Backend + 'static,
        mode: MountMode,
    ) -> Self {
        self.mounts
            .push((point.as_ref().into(), Rc::new(backend), mode));
        self
    }

    /// Puts the WASI preview 1 command in `file` in `/usr/bin`. Only the sandbox can run one.
    pub fn program(mut self, name: &str, file: impl AsRef<Path>) -> Self {
        let file = file.as_ref().into();
        self.programs.named.push((name.into(), file));
        self
    }

    /// Puts each `NAME.wasm` of a folder in `/usr/bin`, and shows the folders in its `lib` in `/usr/lib`. They cost
    /// nothing until they are used. Machine code is loaded from the folder, so trust it as you do your own binary.
    #[cfg(feature = "disk")]
    pub fn programs(mut self, folder: impl AsRef<Path>) -> Self {
        self.programs.add_folder(folder.as_ref());
        self
    }

    /// Starts from what [`Shell::snapshot`] wrote, on any virtual host.
    pub fn restore(mut self, snapshot: Vec<u8>) -> Self {
        self.snapshot = Some(snapshot);
        self
    }

    /// Under WebAssembly, it times requests only: scripts see the runtime's clock.
    pub fn clock(mut self, clock: impl Clock + 'static) -> Self {
        self.clock = Some(Rc::new(clock));
        self
    }

    /// Lets `curl` and `wget` reach what a `tellin_network::Client` allows. By default they reach nothing.
    pub fn network(mut self, network: impl Network + 'static) -> Self {
        self.network = Some(Rc::new(network));
        self
    }

    /// Has `handler` answer their requests instead. An error from it is printed, as a failure to connect.
    pub fn http<F>(self, handler: impl Fn(HttpRequest) -> F + 'static) -> Self
    where
        F: Future<Output = io::Result<HttpResponse>> + 'static,
    {
        self.network(Handler(Rc::new(move |request| Box::pin(handler(request)))))
    }

    /// Turns agent mode on, in which background jobs write to logs. Messages start with `name`.
    pub fn agent(mut self, name: &str) -> Self {
        self.config.agent = Some(name.into());
        self
    }

    #[doc(hidden)]
    pub fn restores(&self) -> bool {
        self.snapshot.is_some()
    }

    /// Builds a shell that runs in this process.
    pub fn build(self) -> Result<Shell> {
        self.host().map(Shell::on)
    }

    /// The machine alone, for a front end that has a driver of its own.
    #[doc(hidden)]
    pub fn host(self) -> Result<VirtualHost<InProcess>> {
        let clock = self.chosen_clock();
        self.host_on(|config, snapshot| {
            InProcess::open(config, snapshot, clock).map_err(Error::Other)
        })
    }

    /// The same on the runner that `open` makes from the configuration and the snapshot.
    #[doc(hidden)]
    pub fn host_on<R: Runner>(
        mut self,
        open: impl FnOnce(Config, Option<Vec<u8>>) -> Result<R>,
    ) -> Result<VirtualHost<R>> {
        if self
            .config
            .env
            .iter()
            .any(|pair| pair.contains(&0) || pair.starts_with(b"="))
        {
            return Err(Error::Other(
                "a variable needs a name, and can hold no NUL byte".into(),
            ));
        }
        let (clock, limits) = (self.chosen_clock(), self.config.limits);
        let mut runner = open(self.config, self.snapshot)?;
        // A mount inside another has to come after it.
        self.mounts.sort_by_key(|(point, ..)| point.len());
        let meter = Meter::new(limits.quota());
        for (point, backend, mode) in self.mounts {
            let backend = if mode == MountMode::ReadWrite {
                Rc::new(meter.watch(backend))
            } else {
                backend
            };
            check(runner.mount(&point, backend, mode), &point)?;
        }
        check(runner.call(Call::CheckMounts), b"")?;
        for (path, contents) in self.files {
            let call = Call::File {
                path: path.clone().into(),
                operation: FileOperation::Write(contents.into()),
            };
            check(runner.call(call), &path)?;
        }
        self.programs.install(&mut runner)?;
        Ok(VirtualHost::new(runner, clock, limits).with_network(self.network))
    }

    fn chosen_clock(&self) -> Rc<dyn Clock> {
        self.clock.clone().unwrap_or_else(|| Rc::new(SystemClock))
    }
}
