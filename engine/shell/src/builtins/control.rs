//! Builtins that steer the script.

use super::flags::Flags;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::shell::Extras;
use crate::state::JobState;
use crate::values::Str;
use crate::{Shell, complain, fail, reject};
use tellin_os::Errno;

pub fn succeed(_: &mut Shell, _: &[Str]) -> Result<i32> {
    Ok(0)
}

pub fn fail(_: &mut Shell, _: &[Str]) -> Result<i32> {
    Ok(1)
}

/// `break` and `continue`.
pub fn leave_loop(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    if shell.nesting.loops == 0 {
        if !shell.options.has(Opt::POSIX) {
            complain!(
                shell,
                "only meaningful in a `for', `while', or `until' loop"
            );
        }
        return Ok(0);
    }
    let count = match shell.lone_number(args) {
        Err(Flow::Failed) => return Err(Flow::Fatal(shell.last.status | 128)),
        count => count?.unwrap_or(1),
    };
    shell.last.status = (count < 1).into();
    if count < 1 {
        complain!(shell, "{count}: loop count out of range");
        return Err(Flow::Break(shell.nesting.loops));
    }
    let count = count.min(shell.nesting.loops.into()) as u32;
    Err(if args[0][0] == b'b' {
        Flow::Break(count)
    } else {
        Flow::Continue(count)
    })
}

fn status_argument(shell: &mut Shell, args: &[Str], default: i32) -> Result<i32> {
    match shell.lone_number(args) {
        Err(Flow::Failed) => Ok(2),
        number => Ok(number?.map_or(default, |number| number as i32 & 255)),
    }
}

pub fn leave_function(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let status = status_argument(shell, args, shell.last.status)?;
    if !shell.calls.can_return() {
        complain!(shell, "can only `return' from a function or sourced script");
        return Err(Flow::Misused);
    }
    Err(Flow::Return(status))
}

pub fn exit(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    if args[0] == *"logout" && !shell.options.has(Opt::LOGIN_SHELL) {
        return reject!(shell, "not login shell: use `exit'");
    }
    if shell.role.is_interactive() {
        shell.print_error(&[&args[0], &b"\n"[..]].concat());
        if !shell.may_exit() {
            return Ok(1);
        }
    }
    Err(Flow::Exit(status_argument(
        shell,
        args,
        shell.traps.status_before.unwrap_or(shell.last.status),
    )?))
}

impl Shell {
    /// Warns of stopped jobs, and under `checkjobs` of running ones, unless the last command did.
    pub(crate) fn may_exit(&mut self) -> bool {
        let now = self.history.commands_run;
        self.reap();
        let states: Vec<_> = self
            .jobs
            .list
            .iter()
            .map(|job| job.state(&self.children))
            .collect();
        let checks = self.options.has(Opt::CHECKJOBS);
        let kind = match () {
            () if self
                .jobs
                .warned_at
                .replace(now)
                .is_some_and(|then| now <= then + 1) =>
            {
                return true;
            }
            () if states
                .iter()
                .any(|state| matches!(state, JobState::Stopped(_))) =>
            {
                "stopped"
            }
            () if checks && states.contains(&JobState::Running) => "running",
            () => return true,
        };
        self.print_error(format!("There are {kind} jobs.\n").as_bytes());
        for job in self.jobs.list.clone().iter().filter(|_| checks) {
            self.print_error(&job.line(&self.children, self.jobs.recent(&self.children), false));
        }
        false
    }
}

pub async fn eval(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let text = shell.flags(args, "")?.operands.join(&b' ');
    shell.eval(&text).await
}

pub async fn source(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let Some((name, arguments)) = shell.flags(args, "")?.operands.split_first() else {
        return Err(shell.misuse("filename argument required"));
    };
    let searches = !name.contains(&b'/') && shell.options.has(Opt::SOURCEPATH);
    let path = searches
        .then(|| shell.files_in_path(name, None).next())
        .flatten();
    if path.is_none() && searches && shell.options.has(Opt::POSIX) {
        return reject!(shell, "{name}: file not found");
    }
    let path = path.map_or(name.clone(), |path| {
        path.strip_prefix(b"./")
            .filter(|rest| *rest == &name[..])
            .map_or(path.clone(), Str::from)
    });
    match shell.read_script(&path).await {
        Ok(contents) => shell.run_sourced(&path, &contents, arguments).await,
        Err(Errno::IsDirectory) => reject!(shell, "{name}: is a directory"),
        Err(error) => fail!(shell, "{name}: {error}"),
    }
}

pub async fn exec(shell: &mut Shell, args: &[Str], extras: Extras) -> Result<i32> {
    let flags = shell.flags(args, "cla:")?;
    let result = replace_shell(shell, &flags).await;
    shell
        .descriptors
        .keep(&*shell.os, extras.descriptors_before);
    result
}

async fn replace_shell(shell: &mut Shell, flags: &Flags<'_>) -> Result<i32> {
    let Some(name) = flags.operands.first() else {
        return Ok(0);
    };
    let Some(path) = shell.locate_program(name) else {
        complain!(shell, "{name}: not found");
        shell.os.note_missing(name);
        let stays = shell.role.is_interactive()
            || (shell.options.has(Opt::EXECFAIL) && !shell.role.subshell);
        return if stays {
            Ok(127)
        } else {
            Err(Flow::Fatal(127))
        };
    };
    let mut words = flags.operands.to_vec();
    words[0] = [
        &b"-"[..flags.has(b'l').into()],
        flags.value(b'a').unwrap_or(name),
    ]
    .concat()
    .into();
    shell.replace_with(path, words, flags.has(b'c')).await
}

/// `let`.
pub fn evaluate(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let expressions = if args.get(1).is_some_and(|first| first == "--") {
        &args[2..]
    } else {
        &args[1..]
    };
    if expressions.is_empty() {
        return reject!(shell, "expression expected");
    }
    expressions
        .iter()
        .try_fold(0, |_, text| Ok((shell.evaluate_text(text)? == 0).into()))
}

pub fn caller(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let depth: Option<usize> = match shell.flags(args, "")?.operands.first() {
        Some(text) => Some(shell.count(text, "number").map_err(|_| shell.misuse(""))?),
        None => None,
    };
    let mut calls = shell.calls.iter().rev().skip(depth.unwrap_or(0));
    let line = match (calls.next(), calls.next(), depth) {
        (Some(call), Some(outer), Some(_)) => {
            format!("{} {} {}\n", call.line, outer.name(), outer.file())
        }
        (Some(call), outer, None) => {
            format!(
                "{} {}\n",
                call.line,
                outer.map_or("NULL".into(), |outer| outer.file().clone())
            )
        }
        _ => return Ok(1),
    };
    shell.print(line.as_bytes());
    Ok(0)
}
