//! `--client`: sends one request to a server, and reports its reply.

use crate::caller;
use crate::server::socket;
use crate::settings::Settings;
use serde::Deserialize;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};
use tellin_native_os::from_io;
use tellin_session::Stream;

/// How long a server that was started a moment ago has to begin listening.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Reply {
    status: i32,
    stdout: String,
    stderr: String,
}

fn connect(path: &Path) -> io::Result<UnixStream> {
    let start = Instant::now();
    loop {
        let absent = |error: &io::Error| {
            matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::ConnectionRefused
            )
        };
        match UnixStream::connect(path) {
            Err(error) if absent(&error) && start.elapsed() < PATIENCE => {
                std::thread::sleep(PATIENCE / 100)
            }
            connected => return connected,
        }
    }
}

/// JSON carries only Unicode, so other bytes travel as escapes that the shell undoes.
fn as_text(script: &[u8]) -> String {
    str::from_utf8(script).map_or_else(
        |_| format!("builtin eval -- $'{}'", script.escape_ascii()),
        Into::into,
    )
}

#[inline(never)]
pub fn run(settings: &Settings, path: &Path) -> Result<i32, String> {
    socket::check_length(path)?;
    let command = as_text(settings.line.shell_args.last().map_or(&[], Vec::as_slice));
    let request = serde_json::json!({ "command": command, "timeout": settings.line.time_limit.map(|limit| limit.as_secs_f64()) });
    let unreachable = |error| {
        format!(
            "cannot reach a server at {}: {}",
            path.display(),
            from_io(error)
        )
    };
    let mut stream = connect(path).map_err(unreachable)?;
    let mut line = String::new();
    stream
        .write_all(format!("{request}\n").as_bytes())
        .map_err(unreachable)?;
    BufReader::new(stream)
        .read_line(&mut line)
        .map_err(unreachable)?;
    let reply: Reply = serde_json::from_str(&line)
        .map_err(|_| format!("the server at {} gave no reply", path.display()))?;
    let printed = if settings.line.json {
        caller::print(Stream::Stdout, line.as_bytes())
    } else {
        caller::print(Stream::Stdout, reply.stdout.as_bytes())
            .and_then(|()| caller::print(Stream::Stderr, reply.stderr.as_bytes()))
    };
    Ok(caller::delivered(settings.name, reply.status, printed))
}
