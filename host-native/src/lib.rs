//! The front ends of tellin, and its native host.

mod caller;
mod cli;
mod client;
mod mcp;
mod one_shot;
mod running;
mod sandbox;
mod server;
pub mod session;
mod settings;

use cli::{CommandLine, Host, Mode};
use session::{Open, Stream};
use settings::Settings;

/// Runs a command line and returns its status, which the caller must pass to [`tellin_native_os::exit`].
///
/// `sandbox` opens a session under wasmtime. Without it, `--sandbox` hands over to the binary that can.
pub fn main(args: Vec<Vec<u8>>, sandbox: Option<Open>) -> i32 {
    let name = tellin_agent::own_name(args.first().map_or(&[], Vec::as_slice));
    dispatch(name, args, sandbox).unwrap_or_else(|message| {
        caller::complain(name, &message);
        2
    })
}

/// How to open a session on `host`, if this binary can.
fn opener(host: Host, sandbox: Option<Open>) -> Option<Open> {
    match host {
        Host::Native | Host::Vfs => None,
        Host::Sandbox => sandbox,
    }
}

fn dispatch(name: &'static str, args: Vec<Vec<u8>>, sandbox: Option<Open>) -> Result<i32, String> {
    let line = CommandLine::parse(&args, if sandbox.is_some() { Host::Sandbox } else { Host::Native })?;
    let Some(open) = opener(line.host, sandbox) else { return Err(sandbox::hand_over(&args)) };
    let settings = Settings { name, line, open };
    let show = |text: &str| Ok(caller::delivered(name, 0, caller::print(Stream::Stdout, text.as_bytes())));
    match &settings.line.mode {
        Mode::Help => show(include_str!("help.txt")),
        Mode::Version => show(&format!("{name} {}\n", env!("CARGO_PKG_VERSION"))),
        Mode::Serve(path) => server::serve(&settings, path),
        Mode::Client(path) => client::run(&settings, path),
        Mode::Mcp => mcp::serve(settings),
        Mode::Run => {
            let agent = settings.line.agent || settings.line.json || settings::agent_by_variable();
            one_shot::run(&settings, agent, agent)
        }
    }
}
