//! `history` and `fc`.

use crate::flow::{Flow, Result};
use crate::state::entropy;
use crate::values::{Str, decimal};
use crate::{Shell, quote, reject};
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_os::{OpenOptions, Time};

pub async fn history(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    if let Some(log) = shell
        .commands
        .extension(b"history")
        .filter(|_| args.get(1).is_some_and(|first| first == "--table"))
    {
        return (log.run)(shell, args).await;
    }
    let flags = shell.flags(args, "cd:anrwps")?;
    if flags.has(b'c') {
        Rc::make_mut(&mut shell.history).clear();
    }
    if let Some(range) = flags.value(b'd') {
        let split = range
            .iter()
            .skip(1)
            .position(|&byte| byte == b'-')
            .map(|at| (&range[..=at], &range[at + 2..]));
        let (first, last) = split.unwrap_or((range, range));
        let [Some(first), Some(last)] =
            [first, last].map(|text| shell.history.position(decimal(text)?))
        else {
            return reject!(shell, "{range}: history position out of range");
        };
        Rc::make_mut(&mut shell.history).remove(first..(last + 1).max(first));
    }
    match flags.last_of(b"anrwps") {
        Some(b's') => {
            shell.forget_own_line();
            shell.add_to_history(&flags.operands.join(&b' '));
        }
        Some(b'p') => {
            shell.forget_own_line();
            for operand in flags.operands {
                let expanded = Rc::make_mut(&mut shell.history).expand(operand);
                let expanded = expanded.or_else(|message| reject!(shell, "{message}"))?;
                shell.print_line(&[expanded.as_ref().map_or(operand, |expanded| &expanded.text)]);
            }
        }
        Some(mode) => {
            let Some(path) = flags.operands.first().cloned().or(shell.get(b"HISTFILE")) else {
                return Ok(1);
            };
            let result = match mode {
                b'a' | b'w' => shell.write_history(&path, mode == b'a').await,
                _ => shell.read_history(&path, mode == b'n').await,
            };
            result.or_else(|error| reject!(shell, "{path}: {error}"))?;
        }
        None if flags.on.is_empty() => {
            let count = shell
                .lone_number(args)?
                .map_or(usize::MAX, |count| count.unsigned_abs() as usize);
            let (history, format) = (shell.history.clone(), shell.get(b"HISTTIMEFORMAT"));
            for (index, entry) in history
                .entries
                .iter()
                .enumerate()
                .skip(history.entries.len().saturating_sub(count))
            {
                let time = format.as_ref().map(|format| {
                    shell.format_time(
                        format,
                        Time {
                            seconds: entry.time,
                            nanoseconds: 0,
                        },
                    )
                });
                shell.print_line(&[
                    format!("{:5}  ", history.number(index)).as_bytes(),
                    &time.unwrap_or_default(),
                    &entry.text,
                ]);
            }
        }
        None => {}
    }
    Ok(0)
}

pub async fn fc(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    // A negative number is an operand.
    let numbers = args
        .iter()
        .position(|word| word.starts_with(b"-") && decimal(word).is_some())
        .unwrap_or(args.len());
    let flags = shell.flags(&args[..numbers], "e:lnrs")?;
    let operands = &args[numbers - flags.operands.len()..];
    let (changes, operands) = operands.split_at(
        operands
            .iter()
            .take_while(|word| word.contains(&b'='))
            .count(),
    );
    let mut history = (*shell.history).clone();
    history.entries.pop_if(|_| history.holds_running_line);
    let Some(newest) = history.entries.len().checked_sub(1) else {
        return Ok(0);
    };
    let mut find = |word: Option<&Str>, default: usize| match word.map(|word| (word, decimal(word)))
    {
        None => Ok(default),
        Some((_, Some(number))) => Ok(history.position(number).unwrap_or(
            if number < 0 || flags.has(b'l') && number != 0 && number < history.number(0) as i64 {
                0
            } else {
                newest
            },
        )),
        Some((word, None)) => history
            .entries
            .iter()
            .rposition(|entry| entry.text.starts_with(word))
            .map_or_else(|| reject!(shell, "no command found"), Ok),
    };
    let first = find(
        operands.first(),
        if flags.has(b'l') {
            newest.saturating_sub(15)
        } else {
            newest
        },
    )?;
    let last = find(
        operands.get(1),
        if flags.has(b'l') { newest } else { first },
    )?;
    let mut chosen: Vec<_> = (first.min(last)..=first.max(last)).collect();
    if flags.has(b'r') || first > last {
        chosen.reverse();
    }
    if flags.has(b'l') {
        for index in chosen {
            let number = if flags.has(b'n') {
                String::new()
            } else {
                history.number(index).to_string()
            };
            shell.print_line(&[number.as_bytes(), b"\t ", &history.entries[index].text]);
        }
        return Ok(0);
    }
    let mut text = chosen
        .iter()
        .map(|&index| history.entries[index].text.clone())
        .collect::<Vec<_>>()
        .join(&b'\n');
    for (old, new) in changes
        .iter()
        .filter_map(|change| change.split_once_str("="))
    {
        text = text.replace(old, new);
    }
    let editor = flags
        .value(b'e')
        .cloned()
        .or(shell.get(b"FCEDIT"))
        .or(shell.get(b"EDITOR"))
        .unwrap_or("vi".into());
    if !flags.has(b's') && editor != *"-" {
        text = shell.edit(&editor, &text).await?;
    }
    shell.print_error(&[text.trim_ascii_end(), b"\n"].concat());
    shell.forget_own_line();
    shell.add_to_history(text.trim_ascii_end());
    shell.eval(&text).await
}

impl Shell {
    fn forget_own_line(&mut self) {
        let history = Rc::make_mut(&mut self.history);
        if std::mem::take(&mut history.holds_running_line) {
            history.remove(history.entries.len().saturating_sub(1)..history.entries.len());
        }
    }

    pub(crate) async fn edit(&mut self, editor: &[u8], text: &[u8]) -> Result<Vec<u8>> {
        let folder = self.get(b"TMPDIR").unwrap_or("/tmp".into());
        let path = Str::from(format!("{folder}/tellin-fc.{}", entropy(&*self.os)));
        let written = self
            .write_file(
                &path,
                OpenOptions::CREATE_NEW.with_mode(0o600),
                &[text, b"\n"].concat(),
            )
            .await;
        written.or_else(|error| reject!(self, "{path}: {error}"))?;
        let status = self
            .eval(&[editor, b" ", &quote::single(&path)].concat())
            .await;
        let edited = self.os.read_file(&path).await;
        let _ = self.os.unlink(&path);
        edited
            .ok()
            .filter(|_| status == Ok(0))
            .ok_or(status.err().unwrap_or(Flow::Failed))
    }
}
