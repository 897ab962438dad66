//! A session as `--serve` would open it, for a package in another language that drives it in its own process.

use crate::arguments::{CommandLine, Host, Mode};
use crate::session::{Open, Session, Setup};
use crate::settings::Settings;
use std::path::PathBuf;
use tellin_agent::output::Budget;
use tellin_session::message::Form;
use tellin_session::{Replies, Request};

pub struct Embedded {
    pub session: Box<dyn Session>,
    settings: Settings,
}

impl Embedded {
    /// `flags` are those of `tellin --sandbox`.
    pub fn open(
        flags: &[Vec<u8>],
        snapshot: Option<Vec<u8>>,
        programs: PathBuf,
        open: Open,
    ) -> Result<Self, String> {
        let name = "tellin";
        let mut line = CommandLine::parse(&[&[name.into()], flags].concat(), Host::Sandbox)?;
        line.mode = Mode::Serve("-".into());
        let settings = Settings { name, line, open };
        let setup = Setup {
            snapshot,
            programs: Some(programs),
            ..settings.setup(true, true)?
        };
        let session = open(setup)?;
        Ok(Self { session, settings })
    }

    /// Gives `request` its time limit, and returns where its output goes.
    pub fn prepare(&self, request: &mut Request, form: Form) -> Box<dyn Replies> {
        request.timeout = self.settings.time_limit(request, &*self.session);
        let budget = Budget {
            bytes: crate::mcp::DEFAULT_BYTES,
            ..Budget::default()
        };
        self.settings.replies(request, form, budget)
    }
}
