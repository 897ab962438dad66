//! `--mcp`: a persistent session for a Model Context Protocol client, over standard input and output.
//!
//! The protocol's runtime has threads, and a process that forks must not. So a forked process runs the same server as
//! `--serve`, and this one is its only client.

mod draft;
mod link;
mod read_log;
mod schemas;
mod stdio;
mod tools;
mod wording;

use crate::arguments::Host;
use crate::caller;
use crate::server::Server;
use crate::settings::Settings;
use crate::signals;
use rmcp::ServiceExt;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;
use tellin_agent::output::Budget;
use tellin_native_os::{NativeOs, supervision};
use tellin_os::{Os, STDIN, STDOUT, finish_now};

pub const DEFAULT_BYTES: usize = 32 << 10;

/// The first line from the forked process.
#[derive(Serialize, Deserialize)]
struct Greeting {
    /// What the host can do.
    description: String,
    /// Whether commands can reach beyond a wall.
    is_open_world: bool,
    draft: Option<draft::Terms>,
}

#[inline(never)]
pub fn serve(settings: Settings) -> Result<i32, String> {
    let failed = |error: io::Error| format!("--mcp: {error}");
    let (link, far_end) = UnixStream::pair().map_err(failed)?;
    let name = settings.name;
    let time_limit = settings.line.time_limit.filter(|limit| !limit.is_zero());
    // A virtual host must not be handed the logs of other sessions.
    let log_folder = (settings.line.host == Host::Native).then(|| settings.logs());
    let os: &dyn Os = &NativeOs;
    let server = supervision::fork(&[far_end.as_raw_fd()], move || {
        host_session(&settings, far_end).unwrap_or_else(|message| {
            caller::complain(name, &message);
            2
        })
    });
    let server = server.map_err(|error| format!("--mcp: {error}"))?;
    let mut greeting = String::new();
    BufReader::new(&link)
        .read_line(&mut greeting)
        .map_err(failed)?;
    let mut served = Ok(());
    if let Ok(greeting) = serde_json::from_str(&greeting) {
        signals::catch_broken_pipes();
        let logs = read_log::Logs::new(log_folder.and_then(|folder| folder.path().ok()));
        served = link
            .try_clone()
            .and_then(|link| talk(link, greeting, time_limit, logs));
        let _ = link.shutdown(Shutdown::Both);
    }
    let status = finish_now(os.wait(server))
        .and_then(Result::ok)
        .map_or(1, |status| status.code());
    served.map(|()| status).map_err(failed)
}

fn host_session(settings: &Settings, mut link: UnixStream) -> Result<i32, String> {
    supervision::point_at_null(&[STDIN, STDOUT]).map_err(|error| format!("/dev/null: {error}"))?;
    signals::catch_signals();
    let mut server = Server::new(
        settings,
        Budget {
            bytes: DEFAULT_BYTES,
            ..Budget::default()
        },
    )?;
    let may_apply = settings.line.has_host_flag("--apply");
    let draft = server.session().draft().map(|draft| draft::Terms {
        name: draft.name().into(),
        may_apply,
    });
    let greeting = Greeting {
        description: server.session().describe(),
        is_open_world: settings.line.host == Host::Native
            || settings.line.has_host_flag("--allow-net"),
        draft,
    };
    writeln!(link, "{}", serde_json::json!(greeting)).map_err(|error| error.to_string())?;
    server.admit(link);
    Ok(server.run())
}

fn talk(
    link: UnixStream,
    greeting: Greeting,
    time_limit: Option<Duration>,
    logs: read_log::Logs,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(async {
        link.set_nonblocking(true)?;
        let link = link::Link::new(tokio::net::UnixStream::from_std(link)?);
        let tools = tools::Tools::new(link, greeting, time_limit, logs);
        stdio::relay(async |transport| {
            let service = tools.serve(transport).await.map_err(io::Error::other)?;
            service.waiting().await.map(drop).map_err(io::Error::other)
        })
        .await
    });
    // The thread that reads standard input may never return.
    runtime.shutdown_background();
    result
}
