//! `ulimit`, `umask` and `times`.

use crate::flow::Result;
use crate::run::minutes_and_seconds;
use crate::values::Str;
use crate::{Shell, reject};
use tellin_os::{Errno, Limit, Resource};

/// The letter, the resource, its name, its unit and the unit's size. Pipes have a size but no limit to set.
const LIMITS: [(u8, Option<Resource>, &str, &str, u64); 17] = [
    (
        b'R',
        Some(Resource::RealTimeSlice),
        "real-time non-blocking time",
        "microseconds, ",
        1,
    ),
    (
        b'c',
        Some(Resource::CoreSize),
        "core file size",
        "blocks, ",
        1024,
    ),
    (
        b'd',
        Some(Resource::DataSize),
        "data seg size",
        "kbytes, ",
        1024,
    ),
    (b'e', Some(Resource::Nice), "scheduling priority", "", 1),
    (
        b'f',
        Some(Resource::FileSize),
        "file size",
        "blocks, ",
        1024,
    ),
    (
        b'i',
        Some(Resource::PendingSignals),
        "pending signals",
        "",
        1,
    ),
    (
        b'l',
        Some(Resource::LockedMemory),
        "max locked memory",
        "kbytes, ",
        1024,
    ),
    (
        b'm',
        Some(Resource::ResidentSize),
        "max memory size",
        "kbytes, ",
        1024,
    ),
    (b'n', Some(Resource::OpenFiles), "open files", "", 1),
    (b'p', None, "pipe size", "512 bytes, ", 512),
    (
        b'q',
        Some(Resource::MessageQueues),
        "POSIX message queues",
        "bytes, ",
        1,
    ),
    (
        b'r',
        Some(Resource::RealTimePriority),
        "real-time priority",
        "",
        1,
    ),
    (
        b's',
        Some(Resource::StackSize),
        "stack size",
        "kbytes, ",
        1024,
    ),
    (b't', Some(Resource::CpuTime), "cpu time", "seconds, ", 1),
    (b'u', Some(Resource::Processes), "max user processes", "", 1),
    (
        b'v',
        Some(Resource::AddressSpace),
        "virtual memory",
        "kbytes, ",
        1024,
    ),
    (b'x', Some(Resource::FileLocks), "file locks", "", 1),
];

pub fn ulimit(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    // Each letter may have its own value after it, so the options are read a run at a time.
    let (mut requests, mut letters, mut rest) = (Vec::new(), Vec::new(), args);
    while !rest.is_empty() {
        let flags = shell.flags(rest, "aHSRcdefilmnpqrstuvx")?;
        letters.extend_from_slice(&flags.on);
        requests.extend(
            flags
                .on
                .iter()
                .filter(|letter| !b"aHS".contains(letter))
                .map(|&letter| (letter, None)),
        );
        if requests.is_empty() {
            requests.push((b'f', None));
        }
        requests
            .last_mut()
            .into_iter()
            .for_each(|last| last.1 = last.1.or(flags.operands.first()));
        rest = flags.operands;
    }
    if letters.contains(&b'a') {
        requests = LIMITS.iter().map(|limit| (limit.0, None)).collect();
    }
    let (hard, soft) = (letters.contains(&b'H'), letters.contains(&b'S'));
    for &(wanted, value) in &requests {
        let Some(&(letter, resource, name, unit, size)) =
            LIMITS.iter().find(|limit| limit.0 == wanted)
        else {
            continue;
        };
        let old = match resource.map_or(
            Ok(Limit {
                soft: Some(4096),
                hard: Some(4096),
            }),
            |resource| shell.os.limit(resource),
        ) {
            Ok(old) => old,
            Err(_) if letters.contains(&b'a') => continue,
            Err(error) => return reject!(shell, "{name}: cannot get limit: {error}"),
        };
        let Some(value) = value else {
            let label = format!(
                "{name:20} {:>19} ",
                format!("({unit}-{})", char::from(letter))
            );
            let shown = if hard && !soft { old.hard } else { old.soft }
                .map_or("unlimited".into(), |limit| (limit / size).to_string());
            shell.print_line(&[
                if requests.len() > 1 {
                    label.as_bytes()
                } else {
                    b""
                },
                shown.as_bytes(),
            ]);
            continue;
        };
        let new = match &value[..] {
            b"unlimited" => None,
            b"hard" => old.hard,
            b"soft" => old.soft,
            _ => match shell.count::<u64>(value, "number")?.checked_mul(size) {
                None => return reject!(shell, "{value}: limit out of range"),
                scaled => scaled,
            },
        };
        let limit = Limit {
            soft: if soft || !hard { new } else { old.soft },
            hard: if hard || !soft { new } else { old.hard },
        };
        if let Err(error) = resource
            .ok_or(Errno::Invalid)
            .and_then(|resource| shell.os.set_limit(resource, limit))
        {
            return reject!(shell, "{name}: cannot modify limit: {error}");
        }
    }
    Ok(0)
}

pub fn umask(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "pS")?;
    let mut mask = shell.creation_mask();
    if let Some(mode) = flags.operands.first() {
        mask = match str::from_utf8(mode)
            .ok()
            .and_then(|mode| u32::from_str_radix(mode, 8).ok())
        {
            Some(mask @ ..=0o7777) if mode[0] != b'+' => mask & 0o777,
            _ if mode.first().is_some_and(u8::is_ascii_digit) => {
                return reject!(shell, "{mode}: octal number out of range");
            }
            _ => {
                !apply_symbolic(!mask, mode).or_else(|message| reject!(shell, "{message}"))? & 0o777
            }
        };
        shell.os.umask(mask);
    }
    let allowed = |shift: u32| {
        "rwx"
            .chars()
            .zip([4, 2, 1])
            .filter(|(_, bit)| !mask >> shift & bit != 0)
            .map(|entry| entry.0)
            .collect::<String>()
    };
    let (option, text) = if flags.has(b'S') {
        (
            "-S ",
            format!("u={},g={},o={}", allowed(6), allowed(3), allowed(0)),
        )
    } else {
        ("", format!("{mask:04o}"))
    };
    if flags.operands.is_empty() || flags.has(b'S') {
        shell.print_line(&[if flags.has(b'p') {
            format!("umask {option}{text}")
        } else {
            text
        }
        .as_bytes()]);
    }
    Ok(0)
}

fn apply_symbolic(mut allowed: u32, mode: &[u8]) -> std::result::Result<u32, String> {
    let bits = |letters: &[u8], known: &[u8], values: &[u32]| {
        letters.iter().try_fold(0, |all, letter| {
            Ok(all
                | values[known
                    .iter()
                    .position(|one| one == letter)
                    .ok_or(char::from(*letter))?])
        })
    };
    for clause in mode.split(|&byte| byte == b',') {
        let (who, rest) = clause.split_at(
            clause
                .iter()
                .take_while(|letter| b"ugoa".contains(letter))
                .count(),
        );
        let who: u32 = bits(who, b"ugoa", &[0o700, 0o070, 0o007, 0o777])
            .ok()
            .filter(|&who| who != 0)
            .unwrap_or(0o777);
        let [operator @ (b'+' | b'-' | b'='), letters @ ..] = rest else {
            return Err(format!(
                "`{}': invalid symbolic mode operator",
                rest.first().map_or(' ', |&byte| byte.into())
            ));
        };
        let changed = who
            & bits(letters, b"rwx", &[0o444, 0o222, 0o111])
                .map_err(|bad: char| format!("`{bad}': invalid symbolic mode character"))?;
        allowed = match operator {
            b'+' => allowed | changed,
            b'-' => allowed & !changed,
            _ => allowed & !who | changed,
        };
    }
    Ok(allowed)
}

pub fn times(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    shell.flags(args, "")?;
    let times = shell.os.cpu_times();
    let [user, system, children_user, children_system] = [
        times.user,
        times.system,
        times.children_user,
        times.children_system,
    ]
    .map(|time| minutes_and_seconds(time, 3));
    shell.print(format!("{user} {system}\n{children_user} {children_system}\n").as_bytes());
    Ok(0)
}

impl Shell {
    pub(crate) fn creation_mask(&self) -> u32 {
        let mask = self.os.umask(0o22);
        self.os.umask(mask);
        mask
    }
}
