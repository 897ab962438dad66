//! Utilities that find a command, or run one in some special way.

use super::trivial::parse_seconds;
use crate::support::children::{candidates, shell_command};
use crate::support::prelude::*;
use std::time::Duration;
use tellin_os::{Disposition, Lock, Signal};

options! {
    mod which;
    ALL = "-a": "print every match",
    SILENT = "-s": "print nothing",
}

pub const WHICH: Utility = utility!(
    which,
    "Usage: which [-as] NAME...
Print where commands are found in PATH.",
    which
)
.failing_with(2);

pub const NOHUP: Utility = utility!(
    wrap,
    "Usage: nohup COMMAND [ARGUMENT]...
Run a command that ignores SIGHUP."
)
.options_first()
.failing_with(125);

options! {
    mod nice;
    ADJUSTMENT = "-n, --adjustment=N": "add N to the niceness, not 10",
    NUMBER = "-NUM": "the same",
}

pub const NICE: Utility = utility!(
    nice,
    "Usage: nice [OPTION] [COMMAND [ARGUMENT]...]
Run a command with a higher niceness, or print the niceness. It changes nothing about whose turn it is.",
    nice
)
.options_first()
.failing_with(125);

options! {
    mod stdbuf;
    @no_effect
    "-i, --input=MODE, -o, --output=MODE, -e, --error=MODE": "output is written before more input is awaited",
}

pub const STDBUF: Utility = utility!(
    wrap,
    "Usage: stdbuf OPTION... COMMAND [ARGUMENT]...
Run a command. Every filter already writes its output before it waits for input.",
    stdbuf
)
.options_first()
.failing_with(125);

options! {
    mod setsid;
    @no_effect
    "-w, --wait": "it always waits",
}

pub const SETSID: Utility = utility!(
    wrap,
    "Usage: setsid [-w] COMMAND [ARGUMENT]...
Run a command in a process group of its own.",
    setsid
)
.options_first();

options! {
    mod flock;
    SHARED = "-s, --shared": "take a shared lock",
    EXCLUSIVE = "-x, -e, --exclusive": "take an exclusive one (the default)",
    UNLOCK = "-u, --unlock": "drop the lock",
    NONBLOCK = "-n, --nonblock, --nb": "fail if it is taken",
    TIMEOUT = "-w, --timeout=SECONDS, --wait=SECONDS": "fail if it stays taken so long",
    CONFLICT_EXIT_CODE = "-E, --conflict-exit-code=STATUS": "the status for that, by default 1",
    CLOSE = "-o, --close": "do not let the command hold the lock",
}

pub const FLOCK: Utility = utility!(
    flock,
    "Usage: flock [OPTION]... (FILE COMMAND [ARGUMENT]... | FILE -c SCRIPT | DESCRIPTOR)
Hold a lock on a file while a command runs, or take one on a descriptor.",
    flock
)
.options_first()
.failing_with(64);

async fn which(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.status = args.operands.is_empty().into();
    for name in &args.operands {
        let found: Vec<_> = candidates(&*cx.os, name, cx.var("PATH").unwrap_or_default())
            .take(if args.has(which::ALL) { usize::MAX } else { 1 })
            .collect();
        cx.status |= i32::from(found.is_empty());
        found
            .iter()
            .filter(|_| !args.has(which::SILENT))
            .for_each(|path| cx.out.line(path));
    }
    Ok(())
}

async fn nice(cx: &mut Context, args: &Arguments) -> Outcome {
    let given = args
        .last_of(&[nice::ADJUSTMENT, nice::NUMBER])
        .and_then(|option| args.value(option));
    let read = |text| {
        parse::<i64>(text).ok_or_else(|| format!("invalid adjustment {}", quote_value(text)))
    };
    let adjustment = given.map(read).transpose()?;
    let niceness = cx.os.niceness();
    match (args.operands.is_empty(), adjustment) {
        (true, Some(_)) => usage!("a command must be given with an adjustment"),
        (true, None) => writeln!(cx.out, "{niceness}"),
        (false, _) => {
            let wanted = i64::from(niceness)
                .saturating_add(adjustment.unwrap_or(10))
                .clamp(-20, 19);
            if let Err(error) = cx.os.set_niceness(wanted as i32) {
                cx.warn(format!("cannot set niceness: {error}"));
            }
            return wrap(cx, args).await;
        }
    }
    Ok(())
}

async fn wrap(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    match cx.name {
        "nohup" => _ = cx.os.set_disposition(Signal::HUP, Disposition::Ignore)?,
        "setsid" => cx.os.set_group(0, 0)?,
        _ => {}
    }
    Err(cx
        .exec(
            &args.operands,
            &cx.invocation.env.clone(),
            "failed to run command ",
        )
        .await)
}

async fn flock(cx: &mut Context, args: &Arguments) -> Outcome {
    const PAUSE: Duration = Duration::from_millis(2);
    let Some((target, command)) = args.operands.split_first() else {
        usage!("not enough arguments")
    };
    let fd = if command.is_empty() {
        parse(target).ok_or_else(|| format!("bad file descriptor: {}", quote(target)))?
    } else {
        let opened = cx
            .os
            .open(
                target,
                OpenOptions {
                    create: cx.os.stat(target).is_err(),
                    ..OpenOptions::READ
                },
            )
            .await;
        cx.trouble = 66;
        opened.map_err(|error| format!("cannot open lock file {}: {error}", show(target)))?
    };
    let lock = match args.last_of(&[flock::SHARED, flock::EXCLUSIVE, flock::UNLOCK]) {
        Some(flock::SHARED) => Lock::Shared,
        Some(flock::UNLOCK) => Lock::Release,
        _ => Lock::Exclusive,
    };
    let patience = args
        .value(flock::TIMEOUT)
        .map(|text| {
            parse_seconds(text).ok_or_else(|| format!("invalid timeout value: {}", quote(text)))
        })
        .transpose()?;
    let deadline = cx
        .os
        .monotonic()
        .saturating_add(if args.has(flock::NONBLOCK) {
            Duration::ZERO
        } else {
            patience.unwrap_or(Duration::MAX)
        });
    while let Err(error) = cx.os.try_lock(fd, lock) {
        if error != Errno::WouldBlock {
            cx.trouble = 65;
            fail!("{}: {error}", show(target));
        } else if cx.os.monotonic() >= deadline {
            return Err(Failure::Status(
                count_option(args, flock::CONFLICT_EXIT_CODE, "exit code")?.unwrap_or(1) as i32,
            ));
        }
        cx.os.sleep(PAUSE).await;
    }
    let command = match command {
        [] => return Ok(()),
        [option, script] if option == b"-c" || option == b"--command" => shell_command(script),
        _ => command.to_vec(),
    };
    let inherited = if args.has(flock::CLOSE) {
        Vec::new()
    } else {
        vec![(fd, fd)]
    };
    let status = cx
        .run(&command, &inherited)
        .await
        .inspect_err(|error| cx.warn(format!("failed to execute {}: {error}", show(&command[0]))));
    cx.status = status.map_or(69, |status| status.code());
    Ok(())
}
