//! One request to a shell that stays, with what lasts for that request alone.

use crate::embedding::Outcome;
use crate::options::Opt;
use crate::state::Event;
use crate::values::Str;
use crate::variables::{Symbol, Variable};
use crate::{Shell, report};
use std::rc::Rc;
use tellin_os::{Errno, Os, Signal};

/// Makes a shell abandon its request. Scripts have no use for it, and by default it is harmless.
pub const ABANDON: Signal = Signal::URG;

/// Whoever sets these at the top of a tool call means them for that call.
const OPTIONS_OF_A_CALL: [Opt; 4] = [Opt::ERREXIT, Opt::NOUNSET, Opt::XTRACE, Opt::PIPEFAIL];

pub struct Request<'a> {
    pub script: &'a [u8],
    /// Where it runs. The shell goes back afterwards.
    pub directory: Option<&'a [u8]>,
    /// It has a terminal of its own, which `TERM` names for as long.
    pub terminal_type: Option<&'a [u8]>,
    /// `exit`, and `set -e`, `-u`, `-x` and `pipefail`, reach no further than the request.
    pub is_guarded: bool,
    /// Asked at its end: whether the session has gone on in a copy, so that this shell ends as a subshell would.
    pub is_set_aside: &'a dyn Fn() -> bool,
}

struct WayBack {
    directory: Str,
    variables: [(Symbol, Variable); 2],
}

impl Shell {
    /// Runs the request, and the EXIT trap if the shell ends with it. [`ABANDON`] cuts it short.
    pub async fn serve(&mut self, request: Request<'_>) -> Outcome {
        self.prepare_to_serve();
        let way_back = match request.directory.map(|path| self.visit(path)).transpose() {
            Ok(way_back) => way_back,
            Err(error) => {
                let path = Str::from(request.directory.unwrap_or_default());
                report!(self, "cwd: {path}: {error}");
                self.drain().await;
                return Outcome {
                    status: 1,
                    exited: false,
                };
            }
        };
        let term = request.terminal_type.map(|name| {
            let symbol = self.symbols.intern(b"TERM");
            let before = self.variables.get(symbol).clone();
            self.export(b"TERM", name);
            (symbol, before)
        });
        let (options, sessions_trap) = (self.options, self.exit_trap());
        let Outcome { status, exited } = self.run_request(request.script).await;

        let is_set_aside = (request.is_set_aside)();
        let exited = exited && !request.is_guarded && !is_set_aside;
        let has_own_trap = is_set_aside && self.exit_trap() != sessions_trap;
        let status = if exited || has_own_trap {
            self.finish(status).await
        } else {
            status
        };
        if let Some(way_back) = way_back {
            self.go_back(way_back);
        }
        if let Some((symbol, before)) = term {
            self.variables.replace(symbol, before);
        }
        if request.is_guarded {
            for option in OPTIONS_OF_A_CALL {
                self.options.set(option, options.has(option));
            }
        }
        Outcome { status, exited }
    }

    /// A copy of this idle shell, which goes on with the session in another process. It keeps the table of jobs.
    pub fn successor(&self, os: Rc<dyn Os>) -> Self {
        let members = self.jobs.list.iter().flat_map(|job| &job.members);
        let mut successor = Self {
            jobs: self.jobs.clone(),
            children: self.children.adopt(members.copied()),
            ..self.clone_onto(os)
        };
        successor.prepare_to_serve();
        successor
    }

    fn prepare_to_serve(&mut self) {
        if self.traps.interrupt != Some(ABANDON) {
            self.interrupt_on(ABANDON);
        }
        if !self.role.serves {
            self.role.serves = true;
            self.traps
                .choose_disposition(&*self.os, &self.role, Signal::INT);
        }
    }

    fn exit_trap(&mut self) -> Option<Str> {
        let action = self.traps.take(Event::Exit);
        self.traps.put_back(Event::Exit, action.clone());
        action
    }

    fn visit(&mut self, path: &[u8]) -> Result<WayBack, Errno> {
        let way_back = WayBack {
            directory: self.directories.current.clone(),
            variables: [Symbol::PWD, Symbol::OLDPWD]
                .map(|symbol| (symbol, self.variables.get(symbol).clone())),
        };
        self.enter(path, false).map(|()| way_back)
    }

    fn go_back(&mut self, way_back: WayBack) {
        // If that directory has gone, the shell is better off where it is.
        if self.os.chdir(&way_back.directory).is_ok() {
            self.directories.current = way_back.directory;
            for (symbol, variable) in way_back.variables {
                self.variables.replace(symbol, variable);
            }
        }
    }
}
