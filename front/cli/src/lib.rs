//! The front ends of tellin: its command line, the socket, MCP and the terminal, each written once for every host.

mod arguments;
mod caller;
mod client;
#[cfg(target_os = "linux")]
mod confined_host;
mod drafts;
pub mod embedded;
mod mcp;
mod native_host;
mod one_shot;
mod sandbox;
mod server;
pub mod session;
mod settings;
mod signals;
mod terminal;
pub mod virtual_host;
mod wire;

use arguments::{CommandLine, Host, Mode};
use session::Open;
use settings::Settings;
use tellin_session::Stream;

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
        Host::Native => Some(native_host::open),
        #[cfg(target_os = "linux")]
        Host::Confine => Some(confined_host::open),
        #[cfg(not(target_os = "linux"))]
        Host::Confine => Some(|_| Err("--confine is for Linux only; --sandbox works here".into())),
        Host::Vfs => Some(|setup| virtual_host::open(setup, tellin_machine::Builder::host)),
        Host::Sandbox => sandbox,
    }
}

fn dispatch(name: &'static str, args: Vec<Vec<u8>>, sandbox: Option<Open>) -> Result<i32, String> {
    if tellin_agent::is_subcommand(&args) {
        return Ok(native_host::run_directly(&args, &[]));
    }
    #[cfg(target_os = "linux")]
    if matches!(&args[..], [_, only] if only == tellin_native::LAUNCH_FLAG.as_bytes()) {
        return confined_host::run_shell();
    }
    if drafts::is_command(&args) {
        return drafts::run(name, &args[2..]);
    }
    let line = CommandLine::parse(
        &args,
        if sandbox.is_some() {
            Host::Sandbox
        } else {
            Host::Native
        },
    )?;
    let Some(open) = opener(line.host, sandbox) else {
        return Err(sandbox::hand_over(&args));
    };
    let settings = Settings { name, line, open };
    let show = |text: &str| {
        Ok(caller::delivered(
            name,
            0,
            caller::print(Stream::Stdout, text.as_bytes()),
        ))
    };
    match &settings.line.mode {
        Mode::Help => show(include_str!("help.txt")),
        Mode::Version if tellin_shell::is_named_bash(&args[0]) => Ok(native_host::run_directly(
            &[args[0].clone(), b"--version".into()],
            &[],
        )),
        Mode::Version => show(&format!("{name} {}\n", env!("CARGO_PKG_VERSION"))),
        Mode::Serve(path) => server::serve(&settings, path),
        Mode::Client(path) => client::run(&settings, path),
        Mode::Mcp => mcp::serve(settings),
        Mode::Wire => wire::serve(&settings),
        Mode::Run => run(&settings),
    }
}

fn run(settings: &Settings) -> Result<i32, String> {
    let line = &settings.line;
    let agent = line.agent || line.json || settings::agent_by_variable();
    let budgeted = agent && settings::variable(tellin_agent::CALLER_VARIABLE).is_none();
    if matches!(line.host, Host::Vfs | Host::Sandbox)
        && !agent
        && terminal::prompts(&line.shell_args)
    {
        return terminal::machine::converse(settings);
    }
    if line.host != Host::Native || line.json || budgeted || line.time_limit.is_some() {
        return one_shot::run(settings, agent, budgeted);
    }
    // A nested shell inherits the settings, along with any changes that the script made to them.
    let added = if line.agent {
        tellin_agent::environment(settings.name)
    } else {
        Vec::new()
    };
    Ok(native_host::run_directly(&line.shell_args, &added))
}
