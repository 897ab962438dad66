//! `timeout`: runs a program, function or builtin for a limited time.

use crate::call::{Call, Outcome, misuse, usage};
use crate::monitor;
use crate::reply::TIMED_OUT;
use bstr::ByteSlice;
use std::time::Duration;
use tellin_os::{Os, Pid, Signal};
use tellin_shell::Shell;

pub(crate) const HELP: &str = "usage: timeout [OPTION]... DURATION COMMAND [ARG]...
Runs a program, function or builtin in a process group of its own, and signals the group when DURATION has passed.
A duration is a number of seconds, or has the suffix m, h or d; 0 is no limit. The status is 124 if the time ran
out, 137 after KILL, and 125 if timeout itself failed.
  -s, --signal=SIGNAL        send this rather than TERM
  -k, --kill-after=DURATION  send KILL this much later, if anything is still running
  -p, --preserve-status      give the command's own status even if the time ran out
  -f, --foreground           let the command read the terminal; its children are then not signalled
  -v, --verbose              say when a signal is sent";

pub(crate) const FAILED: i32 = 125;
/// How often to look for the end of a group whose leader has gone.
const TICK: Duration = Duration::from_millis(10);

/// Reads a number of seconds, or of minutes, hours or days with the suffix `m`, `h` or `d`.
pub fn parse_duration(text: &[u8]) -> Option<Duration> {
    let (number, unit) = match text.split_last()? {
        (b's', number) => (number, 1.0),
        (b'm', number) => (number, 60.0),
        (b'h', number) => (number, 3600.0),
        (b'd', number) => (number, 86400.0),
        _ => (text, 1.0),
    };
    let seconds = str::from_utf8(number)
        .ok()?
        .trim_start()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)?
        * unit;
    let duration = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    // Zero means no limit, so a tiny one must not round to it.
    Some(if seconds > 0.0 {
        duration.max(Duration::from_nanos(1))
    } else {
        Duration::ZERO
    })
}

struct Settings {
    limit: Duration,
    signal: Signal,
    kill_after: Duration,
    preserve_status: bool,
    foreground: bool,
    verbose: bool,
    command: Vec<Vec<u8>>,
}

fn read_settings(call: &Call) -> Outcome<Settings> {
    let options = &call.arguments;
    let invalid = |what, text: &[u8]| misuse(format!("invalid {what} '{}'", text.as_bstr()));
    let duration = |text: &[u8]| parse_duration(text).ok_or_else(|| invalid("time interval", text));
    let signal = |text| Signal::parse(text).ok_or_else(|| invalid("signal", text));
    let [limit, _, ..] = &options.operands[..] else {
        return Err(usage(HELP));
    };
    Ok(Settings {
        limit: duration(limit)?,
        signal: options.value("-s").map_or(Ok(Signal::TERM), signal)?,
        kill_after: options.value("-k").map_or(Ok(Duration::ZERO), duration)?,
        preserve_status: options.has("-p"),
        foreground: options.has("-f"),
        verbose: options.has("-v"),
        command: options.operands[1..].to_vec(),
    })
}

fn deadline(os: &dyn Os, after: Duration) -> Option<Duration> {
    os.monotonic()
        .checked_add(after)
        .filter(|_| !after.is_zero())
}

fn is_group_running(os: &dyn Os, group: Pid) -> bool {
    os.kill(-group, Signal::NONE).is_ok()
        && os.processes().is_ok_and(|all| {
            all.iter()
                .any(|process| process.group == group && process.state != b'Z')
        })
}

async fn watch(call: &Call, settings: &Settings, child: Pid) -> Outcome<i32> {
    let os = &*call.os;
    let target = if settings.foreground { child } else { -child };
    let (mut due, mut next_signal) = (deadline(os, settings.limit), settings.signal);
    let (mut timed_out, mut killed, mut ended) = (false, false, None);
    loop {
        let passed_on = monitor::signal_to_pass_on(os);
        if ended.is_none() {
            ended = monitor::ended(os, child)?;
        }
        // A function ends at the first signal, but what it started may still need the second.
        let awaits_kill = next_signal == Signal::KILL && timed_out && due.is_some();
        if let Some(status) = ended.filter(|_| !(awaits_kill && is_group_running(os, child))) {
            return Ok(match timed_out {
                _ if killed => 128 + Signal::KILL.number(),
                true if !settings.preserve_status => TIMED_OUT,
                _ => status.code(),
            });
        }
        let is_due = passed_on.is_none() && due.take_if(|due| *due <= os.monotonic()).is_some();
        let Some(signal) = passed_on.or(is_due.then_some(next_signal)) else {
            let _ = os
                .ready(
                    &mut [],
                    if ended.is_some() {
                        deadline(os, TICK)
                    } else {
                        due
                    },
                )
                .await;
            continue;
        };
        if settings.verbose {
            call.warn(format!(
                "sending signal {} to command ‘{}’",
                signal.name(),
                settings.command[0].as_bstr()
            ))
            .await;
        }
        let _ = os
            .kill(target, signal)
            .and_then(|()| os.kill(target, Signal::CONT));
        (timed_out, killed) = (timed_out || is_due, signal == Signal::KILL);
        if next_signal != Signal::KILL && !settings.kill_after.is_zero() {
            (due, next_signal) = (deadline(os, settings.kill_after), Signal::KILL);
        }
    }
}

pub(crate) async fn run(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let settings = read_settings(call)?;
    let (command, group) = (
        settings.command.clone(),
        (!settings.foreground).then_some(0),
    );
    monitor::listen(&*call.os);
    let child = shell.fork(group, &[], |shell| {
        Box::pin(monitor::become_command(shell, command))
    })?;
    watch(call, &settings, child).await
}
