//! Utilities that find a command, or run one in some special way.

use super::trivial::parse_seconds;
use crate::support::children::{candidates, shell_command};
use crate::support::prelude::*;
use std::time::Duration;
use tellin_os::{Disposition, Lock, Signal};

pub const WHICH: Utility = utility!(
    which,
    "Usage: which [-as] NAME...
Print where commands are found in PATH.
  -a  print every match
  -s  print nothing"
)
.failing_with(2);

pub const NOHUP: Utility = utility!(
    wrap,
    "Usage: nohup COMMAND [ARGUMENT]...
Run a command that ignores SIGHUP."
)
.options_first()
.failing_with(125);

pub const NICE: Utility = utility!(
    wrap,
    "Usage: nice [OPTION] [COMMAND [ARGUMENT]...]
Run a command. All processes have the same priority.
  -n, --adjustment=N  ignored
  -NUM                ignored"
)
.options_first()
.failing_with(125);

pub const STDBUF: Utility = utility!(
    wrap,
    "Usage: stdbuf OPTION... COMMAND [ARGUMENT]...
Run a command. Every filter already writes its output before it waits for input.
  -i, --input=MODE, -o, --output=MODE, -e, --error=MODE  ignored"
)
.options_first()
.failing_with(125);

pub const SETSID: Utility = utility!(
    wrap,
    "Usage: setsid [-w] COMMAND [ARGUMENT]...
Run a command in a process group of its own.
  -w, --wait  wait for it (always so)"
)
.options_first();

pub const FLOCK: Utility = utility!(
    flock,
    "Usage: flock [OPTION]... (FILE COMMAND [ARGUMENT]... | FILE -c SCRIPT | DESCRIPTOR)
Hold a lock on a file while a command runs, or take one on a descriptor.
  -s, --shared           take a shared lock
  -x, -e, --exclusive    take an exclusive one (the default)
  -u, --unlock           drop the lock
  -n, --nonblock, --nb   fail if it is taken
  -w, --timeout=SECONDS, --wait=SECONDS  fail if it stays taken so long
  -E, --conflict-exit-code=STATUS  the status for that, by default 1
  -o, --close            do not let the command hold the lock"
)
.options_first()
.failing_with(64);

async fn which(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.status = args.operands.is_empty().into();
    for name in &args.operands {
        let found: Vec<_> = candidates(&*cx.os, name, cx.var("PATH").unwrap_or_default())
            .take(if args.has("-a") { usize::MAX } else { 1 })
            .collect();
        cx.status |= i32::from(found.is_empty());
        found.iter().filter(|_| !args.has("-s")).for_each(|path| cx.out.line(path));
    }
    Ok(())
}

async fn wrap(cx: &mut Context, args: &Arguments) -> Outcome {
    if cx.name == "nice" && args.operands.is_empty() {
        cx.out.line(b"0");
        return Ok(());
    }
    expect_operands(args, 1, usize::MAX)?;
    match cx.name {
        "nohup" => _ = cx.os.set_disposition(Signal::HUP, Disposition::Ignore)?,
        "setsid" => cx.os.set_group(0, 0)?,
        _ => {}
    }
    Err(cx.exec(&args.operands, &cx.invocation.env.clone(), "failed to run command ").await)
}

async fn flock(cx: &mut Context, args: &Arguments) -> Outcome {
    const PAUSE: Duration = Duration::from_millis(2);
    let Some((target, command)) = args.operands.split_first() else { usage!("not enough arguments") };
    let fd = if command.is_empty() {
        parse(target).ok_or_else(|| format!("bad file descriptor: {}", quote(target)))?
    } else {
        let opened = cx.os.open(target, OpenOptions { create: cx.os.stat(target).is_err(), ..OpenOptions::READ }).await;
        cx.trouble = 66;
        opened.map_err(|error| format!("cannot open lock file {}: {error}", show(target)))?
    };
    let lock = match args.last_of(&["-s", "-x", "-u"]) {
        Some("-s") => Lock::Shared,
        Some("-u") => Lock::Release,
        _ => Lock::Exclusive,
    };
    let patience = args
        .value("-w")
        .map(|text| parse_seconds(text).ok_or_else(|| format!("invalid timeout value: {}", quote(text))))
        .transpose()?;
    let deadline = cx.os.monotonic().saturating_add(if args.has("-n") {
        Duration::ZERO
    } else {
        patience.unwrap_or(Duration::MAX)
    });
    while let Err(error) = cx.os.try_lock(fd, lock) {
        if error != Errno::WouldBlock {
            cx.trouble = 65;
            fail!("{}: {error}", show(target));
        } else if cx.os.monotonic() >= deadline {
            return Err(Failure::Status(count_option(args, "-E", "exit code")?.unwrap_or(1) as i32));
        }
        cx.os.sleep(PAUSE).await;
    }
    let command = match command {
        [] => return Ok(()),
        [option, script] if option == b"-c" || option == b"--command" => shell_command(script),
        _ => command.to_vec(),
    };
    let inherited = if args.has("-o") { Vec::new() } else { vec![(fd, fd)] };
    let status = cx
        .run(&command, &inherited)
        .await
        .inspect_err(|error| cx.warn(format!("failed to execute {}: {error}", show(&command[0]))));
    cx.status = status.map_or(69, |status| status.code());
    Ok(())
}
