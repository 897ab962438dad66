//! `trap`, `kill` and `suspend`.

use super::for_each;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::{JobState, Trigger};
use crate::values::{Str, decimal};
use crate::{Shell, quote, reject};
use tellin_os::Signal;

pub fn trap(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "lp")?;
    if flags.has(b'l') {
        return shell.list_signals(&[]);
    }
    let print = |shell: &mut Shell, wanted: Option<Trigger>| {
        shell.traps.find_ignored_signals(&*shell.os);
        for (trigger, action) in shell
            .traps
            .all()
            .into_iter()
            .filter(|trap| wanted.is_none_or(|wanted| wanted == trap.0))
        {
            let name = trigger.name();
            let name = name
                .strip_prefix("SIG")
                .filter(|_| shell.options.has(Opt::POSIX))
                .unwrap_or(&name);
            shell.print_line(&[b"trap -- ", &quote::single(&action), b" ", name.as_bytes()]);
        }
    };
    let (action, names) = match flags.operands {
        [] => {
            print(shell, None);
            return Ok(0);
        }
        names if flags.has(b'p') => (None, names),
        names @ [first, rest @ ..]
            if Trigger::parse(first).is_some()
                && (rest.is_empty() || first.iter().all(u8::is_ascii_digit)) =>
        {
            (None, names)
        }
        [_] => return Err(shell.misuse("")),
        [action, names @ ..] => (Some(action).filter(|action| *action != "-"), names),
    };
    for_each(names, |name| {
        match Trigger::parse(name.trim_ascii()) {
            None => return reject!(shell, "{name}: invalid signal specification"),
            trigger if flags.has(b'p') => print(shell, trigger),
            Some(trigger) => shell
                .traps
                .set(&*shell.os, &shell.role, trigger, action.cloned()),
        }
        Ok(())
    })
}

pub async fn kill(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let (name, targets) = match &args[1..] {
        [option, ..] if option == "--help" => return Err(shell.show_help()),
        [option, names @ ..] if option == "-l" || option == "-L" => {
            return shell.list_signals(names);
        }
        [option] if option == "-s" || option == "-n" => {
            return reject!(shell, "{option}: option requires an argument");
        }
        [option, name, targets @ ..] if option == "-s" || option == "-n" => (name.clone(), targets),
        [option, targets @ ..] if option.len() > 1 && option[0] == b'-' && option != "--" => {
            let is_attached =
                matches!(option[1], b's' | b'n') && Signal::parse(&option[1..]).is_none();
            (option[1 + usize::from(is_attached)..].into(), targets)
        }
        targets => ("TERM".into(), targets),
    };
    let Some(signal) = Signal::parse(&name).or((name == *"EXIT").then_some(Signal::NONE)) else {
        return reject!(shell, "{name}: invalid signal specification");
    };
    let targets = targets.strip_prefix(&["--".into()]).unwrap_or(targets);
    if targets.is_empty() {
        return Err(shell.misuse(""));
    }
    shell.reap();
    let outcome = for_each(targets, |target| shell.send(signal, target));
    shell.drain().await;
    shell.os.yield_now().await;
    outcome
}

pub async fn suspend(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    if !shell.flags(args, "f")?.has(b'f')
        && (!shell.has_job_control() || shell.options.has(Opt::LOGIN_SHELL))
    {
        return reject!(
            shell,
            "cannot suspend{}",
            if shell.has_job_control() {
                " a login shell"
            } else {
                ": no job control"
            }
        );
    }
    shell
        .os
        .signal(0, Signal::STOP)
        .await
        .map(|()| 0)
        .or_else(|error| reject!(shell, "{error}"))
}

impl Shell {
    fn send(&mut self, signal: Signal, target: &Str) -> Result<()> {
        let result = match decimal(target).and_then(|pid| pid.try_into().ok()) {
            Some(pid) => self.os.kill(pid, signal),
            None if target.starts_with(b"%") => {
                let number = self.find_job(target)?;
                let job = self.jobs.get(number).ok_or(Flow::Failed)?;
                let wakes = matches!(job.state(&self.children), JobState::Stopped(_))
                    && matches!(signal, Signal::TERM | Signal::HUP);
                job.signal(&*self.os, &self.children, signal)
                    .and_then(|()| {
                        if wakes {
                            job.signal(&*self.os, &self.children, Signal::CONT)
                        } else {
                            Ok(())
                        }
                    })
            }
            None => return reject!(self, "{target}: arguments must be process or job IDs"),
        };
        result.or_else(|error| reject!(self, "({target}) - {error}"))
    }

    /// Prints them all, or translates between names and numbers.
    fn list_signals(&mut self, wanted: &[Str]) -> Result<i32> {
        for (index, signal) in Signal::all().enumerate().filter(|_| wanted.is_empty()) {
            self.print(
                format!(
                    "{:2}) SIG{}{}",
                    signal.number(),
                    signal.name(),
                    if index % 5 == 4 { '\n' } else { '\t' }
                )
                .as_bytes(),
            );
        }
        self.print(&b"\n"[..wanted.is_empty().into()]);
        for_each(wanted, |text| {
            let translated = match decimal(text)
                .map(|number| if number > 128 { number - 128 } else { number })
            {
                Some(0) => Some("EXIT".into()),
                Some(number) => Signal::from_number(number).map(Signal::name),
                None if text == "EXIT" => Some("0".into()),
                None => Signal::parse(text).map(|signal| signal.number().to_string()),
            };
            translated
                .map(|translated| self.print_line(&[translated.as_bytes()]))
                .map_or_else(|| reject!(self, "{text}: invalid signal specification"), Ok)
        })
    }
}
