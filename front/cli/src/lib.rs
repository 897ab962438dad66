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

/// The virtual host that a binary holds. Each has only one, since what it does not use would still slow its start.
#[derive(Clone, Copy)]
pub enum Virtual {
    /// `--sandbox` then hands over to the other binary.
    InProcess(Open),
    Sandbox(Open),
}

/// Runs a command line and returns its status, which the caller must pass to [`tellin_native_os::exit`].
pub fn main(args: Vec<Vec<u8>>, held: Virtual) -> i32 {
    let name = tellin_agent::own_name(args.first().map_or(&[], Vec::as_slice));
    dispatch(name, args, held).unwrap_or_else(|message| {
        caller::complain(name, &message);
        2
    })
}

/// How to open a session on `host`, if this binary can.
fn opener(host: Host, held: Virtual) -> Option<Open> {
    match (host, held) {
        (Host::Native, _) => Some(native_host::open),
        #[cfg(target_os = "linux")]
        (Host::Confine, _) => Some(confined_host::open),
        #[cfg(not(target_os = "linux"))]
        (Host::Confine, _) => {
            Some(|_| Err("--confine is for Linux only; --sandbox works here".into()))
        }
        (Host::Vfs, Virtual::InProcess(open)) | (Host::Sandbox, Virtual::Sandbox(open)) => {
            Some(open)
        }
        (Host::Vfs, Virtual::Sandbox(_)) => {
            Some(|_| Err("--vfs is a flag of tellin, not of tellin-sandbox".into()))
        }
        (Host::Sandbox, Virtual::InProcess(_)) => None,
    }
}

/// The modes are never inlined here, where their code and their stack would cost every start some page faults.
fn dispatch(name: &'static str, args: Vec<Vec<u8>>, held: Virtual) -> Result<i32, String> {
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
    let default_host = match held {
        Virtual::InProcess(_) => Host::Native,
        Virtual::Sandbox(_) => Host::Sandbox,
    };
    let line = CommandLine::parse(&args, default_host)?;
    let Some(open) = opener(line.host, held) else {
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
