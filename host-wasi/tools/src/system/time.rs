//! GNU's `time`: the program, not the shell's keyword.

use crate::support::prelude::*;
use std::time::Duration;
use tellin_os::{STDERR, WaitStatus};

options! {
    mod opt;
    FORMAT = "-f, --format=FORMAT": "report in this format, in place of $TIME or the usual one",
    PORTABILITY = "-p, --portability": "report as POSIX says",
    VERBOSE = "-v, --verbose": "report one figure on each line",
    OUTPUT = "-o, --output=FILE": "report to FILE, not to standard error",
    APPEND = "-a, --append": "with -o, keep what FILE holds",
    QUIET = "-q, --quiet": "do not say that the command failed",
}

pub const TIME: Utility = utility!(
    time,
    "Usage: time [OPTION]... COMMAND [ARGUMENT]...
Run a command, and report how long it took.

%e and %E are the time that passed, %U and %S the processor's time, and %P its share. %C is the command, and %x its
status. Memory, faults and the other counts are not measured, and show as ?.",
    opt
)
.options_first()
.failing_with(125);

const USUAL: &[u8] = b"%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k
%Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps";
const PORTABLE: &[u8] = b"real %e\nuser %U\nsys %S";
const VERBOSE: &[u8] = b"\tCommand being timed: \"%C\"
\tUser time (seconds): %U
\tSystem time (seconds): %S
\tPercent of CPU this job got: %P
\tElapsed (wall clock) time (h:mm:ss or m:ss): %E
\tMaximum resident set size (kbytes): %M
\tExit status: %x";
const UNMEASURED: &[u8] = b"DFIKMORWXZckprstw";

struct Report<'a> {
    command: &'a [Vec<u8>],
    ended: WaitStatus,
    elapsed: Duration,
    user: Duration,
    system: Duration,
}

fn seconds(time: Duration) -> String {
    format!("{}.{:02}", time.as_secs(), time.subsec_millis() / 10)
}

fn clock(time: Duration) -> String {
    match time.as_secs() {
        whole @ 3600.. => format!("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60),
        whole => format!(
            "{}:{:02}.{:02}",
            whole / 60,
            whole % 60,
            time.subsec_millis() / 10
        ),
    }
}

impl Report<'_> {
    fn failure(&self) -> String {
        match self.ended {
            WaitStatus::Killed(signal) => {
                format!("Command terminated by signal {}\n", signal.number())
            }
            WaitStatus::Exited(status @ 1..) => {
                format!("Command exited with non-zero status {status}\n")
            }
            _ => String::new(),
        }
    }

    fn figure(&self, letter: u8) -> Vec<u8> {
        let text = match letter {
            b'C' => return self.command.join(&b' '),
            b'%' => "%".into(),
            b'e' => seconds(self.elapsed),
            b'E' => clock(self.elapsed),
            b'U' => seconds(self.user),
            b'S' => seconds(self.system),
            b'P' => ((self.user + self.system).as_millis() * 100)
                .checked_div(self.elapsed.as_millis())
                .map_or("?%".into(), |share| format!("{share}%")),
            b'x' if let WaitStatus::Exited(status) = self.ended => status.to_string(),
            b'x' => "0".into(),
            _ if UNMEASURED.contains(&letter) => "?".into(),
            _ => return vec![b'?', letter],
        };
        text.into()
    }

    fn write(&self, mut format: &[u8], out: &mut Vec<u8>) {
        while let Some(&byte) = format.split_off_first() {
            let letter = if matches!(byte, b'%' | b'\\') {
                format.split_off_first().copied()
            } else {
                None
            };
            match (byte, letter) {
                (b'%', Some(letter)) => out.extend(self.figure(letter)),
                (b'%', None) => out.push(b'?'),
                (_, Some(b'n')) => out.push(b'\n'),
                (_, Some(b't')) => out.push(b'\t'),
                (_, Some(b'\\') | None) => out.push(byte),
                (_, Some(other)) => out.extend([b'?', byte, other]),
            }
        }
        out.push(b'\n');
    }
}

async fn time(cx: &mut Context, args: &Arguments) -> Outcome {
    let command = &args.operands[..];
    let Some(program) = command.first() else {
        fail!("missing program to run")
    };
    let format = match args.last_of(&[opt::FORMAT, opt::PORTABILITY]) {
        _ if args.has(opt::VERBOSE) => VERBOSE,
        Some(opt::PORTABILITY) => PORTABLE,
        _ => args.value(opt::FORMAT).or(cx.var("TIME")).unwrap_or(USUAL),
    }
    .to_vec();
    let file = args.value(opt::OUTPUT);
    if let Some(path) = file {
        let options = if args.has(opt::APPEND) {
            OpenOptions::APPEND
        } else {
            OpenOptions::CREATE
        };
        cx.write_file(path, options, b"")
            .await
            .map_err(|error| format!("{}: {error}", show(path)))?;
    }
    let (start, before) = (cx.os.monotonic(), cx.os.cpu_times());
    let ended = cx.run(command, &[]).await.unwrap_or_else(|error| {
        cx.warn(format!("cannot run {}: {error}", show(program)));
        WaitStatus::Exited(if error == Errno::NotFound { 127 } else { 126 })
    });
    let (elapsed, after) = (cx.os.monotonic().saturating_sub(start), cx.os.cpu_times());
    let user = after.children_user.saturating_sub(before.children_user);
    let system = after.children_system.saturating_sub(before.children_system);
    let report = Report {
        command,
        ended,
        elapsed,
        user,
        system,
    };
    let mut text = if args.has(opt::QUIET) || format == PORTABLE {
        Vec::new()
    } else {
        report.failure().into()
    };
    report.write(&format, &mut text);
    cx.out.flush().await?;
    match file {
        Some(path) => cx
            .write_file(path, OpenOptions::APPEND, &text)
            .await
            .map_err(|error| format!("{}: {error}", show(path)))?,
        None => cx.os.write_all(STDERR, &text).await?,
    }
    cx.status = ended.code();
    Ok(())
}
