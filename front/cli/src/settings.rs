//! What the command line and the environment say about how to run.

use crate::arguments::{CommandLine, Host, Mode};
use crate::session::{Open, Session, Setup};
use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;
use std::time::Duration;
use tellin_agent::output::{Budget, LogFolder};
use tellin_agent::smart::{Store, Summariser};
use tellin_native_os::NativeOs;
use tellin_session::message::Form;
use tellin_session::{Raw, Replier, Replies, Request};

pub fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsString::into_vec)
}

pub fn wants_colour() -> bool {
    variable("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Whether the environment turns agent mode on.
pub fn agent_by_variable() -> bool {
    ["TELLIN_AGENT", "GRFSH_AGENT"]
        .into_iter()
        .filter_map(variable)
        .any(|value| !matches!(&value[..], b"" | b"0"))
}

pub struct Settings {
    /// What the shell calls itself in markers and messages.
    pub name: &'static str,
    pub line: CommandLine,
    pub open: Open,
}

impl Settings {
    pub fn open_session(&self, agent: bool, captured: bool) -> Result<Box<dyn Session>, String> {
        (self.open)(self.setup(agent, captured)?)
    }

    pub fn setup(&self, agent: bool, captured: bool) -> Result<Setup, String> {
        let agent = agent.then_some(self.name);
        let mut env = agent.map(tellin_agent::environment).unwrap_or_default();
        if agent.is_some() {
            env.extend(self.budget_variables()?);
        }
        Ok(Setup {
            flags: self.line.host_flags.clone(),
            env,
            agent,
            main: (self.line.mode == Mode::Run).then(|| self.line.shell_args.clone()),
            keeps_logs: agent.is_some() && self.line.mode == Mode::Run,
            keeps_draft: self.line.mode != Mode::Run
                || (agent.is_none() && crate::terminal::prompts(&self.line.shell_args)),
            captured,
            snapshot: None,
            programs: None,
            echo: None,
        })
    }

    pub fn budget(&self, default: Budget) -> Result<Budget, String> {
        default.configured(variable)
    }

    /// Tells `read-file` of a budget other than the usual one, since it must keep within that.
    fn budget_variables(&self) -> Result<Vec<CString>, String> {
        let usual = Budget::default();
        let bytes = if self.line.mode == Mode::Mcp {
            crate::mcp::DEFAULT_BYTES
        } else {
            usual.bytes
        };
        let budget = self.budget(Budget { bytes, ..usual })?;
        let settings = [("LINES", budget.lines), ("BYTES", budget.bytes)]
            .map(|(name, limit)| CString::new(format!("TELLIN_OUTPUT_{name}={limit}")));
        Ok(settings
            .into_iter()
            .flatten()
            .filter(|_| budget != usual)
            .collect())
    }

    pub fn logs(&self) -> LogFolder {
        tellin_native::log_folder(self.name)
    }

    /// A virtual host cannot see the IDs on the real disk, so its folds name the raw log.
    pub fn summariser(&self) -> Summariser {
        let store =
            Store::locate(Rc::new(NativeOs), variable).filter(|_| self.line.host == Host::Native);
        Summariser::new(&self.logs(), store, Vec::new())
    }

    /// Where the output of a session's request goes.
    pub fn replies(&self, request: &Request, form: Form, budget: Budget) -> Box<dyn Replies> {
        let summariser = match form {
            Form::Raw => return Box::new(Raw::default()),
            Form::Summarised => Some(self.summariser()),
            Form::Budgeted => None,
        };
        let may_become_job = request.longest_wait().is_some();
        Box::new(Replier::new(
            budget,
            &self.logs(),
            summariser,
            may_become_job,
        ))
    }

    /// The limit that a request asks for, or else that of the command line, or else that of the host. What can become
    /// a job holds nobody up, so the host's does not apply to it.
    pub fn time_limit(&self, request: &Request, session: &dyn Session) -> Option<Duration> {
        let of_host = session
            .time_limit()
            .filter(|_| request.longest_wait().is_none());
        (request.timeout.or(self.line.time_limit).or(of_host)).filter(|limit| !limit.is_zero())
    }
}
