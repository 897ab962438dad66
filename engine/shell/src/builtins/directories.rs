//! `cd`, `pwd`, `dirs`, `pushd` and `popd`.

use crate::flow::Result;
use crate::options::Opt;
use crate::values::{Str, decimal};
use crate::variables::Symbol;
use crate::{Shell, reject};
use std::rc::Rc;

pub fn cd(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "LPe")?;
    let setting = |shell: &mut Shell, symbol| {
        shell.text(symbol).map_or_else(
            || reject!(shell, "{} not set", shell.symbols.name(symbol)),
            Ok,
        )
    };
    let (target, announces) = match flags.operands {
        [] => (setting(shell, Symbol::HOME)?, false),
        [dash] if dash == "-" => (setting(shell, Symbol::OLDPWD)?, true),
        [target] => (target.clone(), false),
        _ => return reject!(shell, "too many arguments"),
    };
    let physical = flags
        .last_of(b"LP")
        .map_or(shell.options.has(Opt::PHYSICAL), |letter| letter == b'P');
    if shell.go_to(&target, physical)? || announces {
        shell.print_line(&[&shell.directories.current.clone()]);
    }
    Ok(0)
}

pub fn pwd(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let physical = shell
        .flags(args, "LP")?
        .last_of(b"LP")
        .map_or(shell.options.has(Opt::PHYSICAL), |letter| letter == b'P');
    match if physical || shell.directories.current.is_empty() {
        shell.os.cwd()
    } else {
        Ok(shell.directories.current.to_vec())
    } {
        Ok(path) => shell.print_line(&[&path]),
        Err(error) => {
            return reject!(
                shell,
                "error retrieving current directory: getcwd: cannot access parent directories: {error}"
            );
        }
    }
    Ok(0)
}

/// The letters among a stack builtin's arguments, its `+N` or `-N`, and its other operands.
fn stack_arguments<'a>(
    shell: &mut Shell,
    args: &'a [Str],
    known: &[u8],
) -> Result<(Vec<u8>, Option<usize>, &'a [Str])> {
    let (mut letters, mut position, mut rest) = (Vec::new(), None, &args[1..]);
    while let Some(word) = rest
        .first()
        .filter(|word| matches!(word[..], [b'-' | b'+', _, ..]))
    {
        rest = &rest[1..];
        match word[..] {
            [b'-', b'-'] => break,
            [b'-', letter] if known.contains(&letter) => letters.push(letter),
            _ if word == "--help" => return Err(shell.show_help()),
            _ if decimal(&word[1..]).is_none() => {
                return Err(shell.misuse(&format!("{word}: invalid number")));
            }
            _ => match shell.directories.position(word) {
                None if shell.directories.pushed.is_empty() => {
                    return reject!(shell, "directory stack empty");
                }
                None => return reject!(shell, "{word}: directory stack index out of range"),
                found => position = found,
            },
        }
    }
    Ok((letters, position, rest))
}

pub fn dirs(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let (letters, position, operands) = stack_arguments(shell, args, b"clpv")?;
    if let Some(extra) = operands.first() {
        return Err(shell.misuse(&format!("{extra}: invalid option")));
    } else if letters.contains(&b'c') {
        shell.directories.pushed = Rc::default();
        return Ok(0);
    }
    let stack = shell
        .directories
        .stack()
        .into_iter()
        .enumerate()
        .filter(|entry| position.is_none_or(|wanted| wanted == entry.0));
    let shown = stack.map(|(index, path)| {
        let label = if letters.contains(&b'v') {
            format!("{index:2}  ")
        } else {
            String::new()
        };
        [
            label.into_bytes(),
            if letters.contains(&b'l') {
                path.to_vec()
            } else {
                shell.abbreviate(&path)
            },
        ]
        .concat()
    });
    let text =
        shown
            .collect::<Vec<_>>()
            .join(if letters.contains(&b'p') || letters.contains(&b'v') {
                &b'\n'
            } else {
                &b' '
            });
    shell.print_line(&[&text]);
    Ok(0)
}

pub fn pushd(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let (letters, position, operands) = stack_arguments(shell, args, b"n")?;
    let mut stack = shell.directories.stack();
    match (position, operands) {
        (Some(position), _) => stack.rotate_left(position),
        (None, []) if stack.len() < 2 => return reject!(shell, "no other directory"),
        (None, []) => stack.swap(0, 1),
        (None, [target]) if target == "-" => {
            stack.insert(0, shell.text(Symbol::OLDPWD).unwrap_or_default())
        }
        (None, [target]) => stack.insert(letters.len().min(1), target.clone()),
        _ => return reject!(shell, "too many arguments"),
    }
    shell.adopt_stack(stack, letters.is_empty())
}

pub fn popd(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let (letters, position, operands) = stack_arguments(shell, args, b"n")?;
    if let Some(extra) = operands.first() {
        return Err(shell.misuse(&format!("{extra}: invalid argument")));
    } else if shell.directories.pushed.is_empty() {
        return reject!(shell, "directory stack empty");
    }
    let (mut stack, position) = (
        shell.directories.stack(),
        position.unwrap_or(0).max(letters.len().min(1)),
    );
    stack.remove(position);
    shell.adopt_stack(stack, position == 0)
}

impl Shell {
    fn adopt_stack(&mut self, mut stack: Vec<Str>, moves: bool) -> Result<i32> {
        if moves {
            self.go_to(&stack[0], self.options.has(Opt::PHYSICAL))?;
        }
        self.directories.pushed = stack.split_off(1).into();
        dirs(self, &[Str::EMPTY])
    }
}
