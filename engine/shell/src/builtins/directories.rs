//! The working directory and the directory stack.

use crate::flow::Result;
use crate::options::Opt;
use crate::values::{Str, decimal};
use crate::variables::Symbol;
use crate::{Shell, reject};
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_os::Errno;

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
        shell.print_line(&[&shell.directory.clone()]);
    }
    Ok(0)
}

pub fn pwd(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let physical = shell
        .flags(args, "LP")?
        .last_of(b"LP")
        .map_or(shell.options.has(Opt::PHYSICAL), |letter| letter == b'P');
    match if physical || shell.directory.is_empty() {
        shell.os.cwd()
    } else {
        Ok(shell.directory.to_vec())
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
            _ => match shell.stack_position(word) {
                None if shell.pushed_directories.is_empty() => {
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
        shell.pushed_directories = Rc::default();
        return Ok(0);
    }
    let stack = shell
        .directory_stack()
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
    let mut stack = shell.directory_stack();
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
    } else if shell.pushed_directories.is_empty() {
        return reject!(shell, "directory stack empty");
    }
    let (mut stack, position) = (
        shell.directory_stack(),
        position.unwrap_or(0).max(letters.len().min(1)),
    );
    stack.remove(position);
    shell.adopt_stack(stack, position == 0)
}

impl Shell {
    /// Trusts an inherited `PWD` if it leads here.
    pub(crate) fn find_directory(&mut self) {
        let is_here = |path: &Str| {
            path.starts_with(b"/")
                && self.os.stat(path).is_ok_and(|there| {
                    self.os
                        .stat(b".")
                        .is_ok_and(|here| here.is_same_file(&there))
                })
        };
        let inherited = self
            .variables
            .text(Symbol::PWD)
            .filter(is_here)
            .and_then(|path| self.simplify(&path).ok());
        self.directory = inherited
            .or_else(|| self.os.cwd().ok())
            .unwrap_or_default()
            .into();
        self.maintain(Symbol::PWD, self.directory.clone());
        if self
            .variables
            .text(Symbol::OLDPWD)
            .is_some_and(|old| !self.os.stat(&old).is_ok_and(|file| file.is_dir()))
        {
            self.unset(Symbol::OLDPWD);
        }
    }

    /// The working directory first.
    pub(crate) fn directory_stack(&self) -> Vec<Str> {
        [&self.directory]
            .into_iter()
            .chain(self.pushed_directories.iter())
            .cloned()
            .collect()
    }

    /// `+N` counts from the top, and `-N` from the bottom.
    pub(crate) fn stack_position(&self, text: &[u8]) -> Option<usize> {
        let count = usize::try_from(decimal(text)?.unsigned_abs()).ok()?;
        let from_bottom = self.pushed_directories.len().checked_sub(count)?;
        Some(if text.starts_with(b"-") {
            from_bottom
        } else {
            count
        })
    }

    fn adopt_stack(&mut self, mut stack: Vec<Str>, moves: bool) -> Result<i32> {
        if moves {
            self.go_to(&stack[0], self.options.has(Opt::PHYSICAL))?;
        }
        self.pushed_directories = stack.split_off(1).into();
        dirs(self, &[Str::EMPTY])
    }

    /// Returns whether it found the directory somewhere that the user may not expect.
    fn go_to(&mut self, target: &Str, physical: bool) -> Result<bool> {
        let is_anchored =
            target.is_empty() || matches!(target.split_str("/").next(), Some(b"" | b"." | b".."));
        let search_path = self
            .text(Symbol::CDPATH)
            .filter(|_| !is_anchored && !self.options.has(Opt::PRIVILEGED));
        for base in search_path.iter().flat_map(|path| path.split_str(":")) {
            if self
                .enter(
                    &[base, &b"/"[..base.len().min(1)], target].concat(),
                    physical,
                )
                .is_ok()
            {
                return Ok(!base.is_empty());
            }
        }
        let Err(error) = self.enter(target, physical) else {
            return Ok(false);
        };
        let named = self
            .get(target)
            .filter(|_| self.options.has(Opt::CDABLE_VARS));
        let corrects = self.options.has(Opt::CDSPELL) && self.is_interactive();
        match named.or_else(|| corrects.then(|| self.respelled(target))?) {
            Some(path) if self.enter(&path, physical).is_ok() => Ok(true),
            _ => {
                self.os
                    .note_departure(&format!("cd failed: {target}: {error}"));
                reject!(self, "{target}: {error}")
            }
        }
    }

    /// The path that exists if each name in `path` has one letter added, dropped, changed or swapped with the next.
    fn respelled(&self, path: &[u8]) -> Option<Str> {
        let mut found = Vec::new();
        for name in path.split_inclusive(|&byte| byte == b'/') {
            let bare = name.strip_suffix(b"/").unwrap_or(name);
            if self.os.stat(&[&found, name].concat()).is_ok() {
                found.extend(name);
                continue;
            }
            let entries = self
                .os
                .read_dir(if found.is_empty() { b"." } else { &found })
                .ok()?;
            let is_near = |other: &Vec<u8>| {
                strsim::osa_distance(&bare.to_str_lossy(), &other.to_str_lossy()) == 1
            };
            found.extend(
                entries
                    .into_iter()
                    .map(|entry| entry.name)
                    .filter(is_near)
                    .min()?,
            );
            found.extend(&name[bare.len()..]);
        }
        Some(found.into())
    }

    pub(crate) fn enter(
        &mut self,
        target: &[u8],
        physical: bool,
    ) -> std::result::Result<(), Errno> {
        let base = self.directory.strip_suffix(b"/").unwrap_or(&self.directory);
        let absolute = if target.starts_with(b"/") {
            target.to_vec()
        } else {
            [base, b"/", target].concat()
        };
        let is_known = target.starts_with(b"/") || !self.directory.is_empty();
        let logical = (!physical && is_known)
            .then(|| self.simplify(&absolute).ok())
            .flatten()
            .filter(|path| self.os.chdir(path).is_ok());
        let reached = match logical {
            Some(path) => path,
            None => self
                .os
                .chdir(target)
                .map(|()| self.os.cwd().unwrap_or(absolute))?,
        };
        let old = self.text(Symbol::PWD).unwrap_or_default();
        self.directory = reached.into();
        self.maintain(Symbol::OLDPWD, old);
        self.maintain(Symbol::PWD, self.directory.clone());
        Ok(())
    }

    /// Removes `.` and `..` from an absolute path by its text. What precedes a `..` must exist.
    fn simplify(&self, path: &[u8]) -> std::result::Result<Vec<u8>, Errno> {
        let root = if path.starts_with(b"//") && !path.starts_with(b"///") {
            2
        } else {
            1
        };
        let mut simple = path[..root].to_vec();
        for name in path
            .split_str("/")
            .filter(|name| !matches!(*name, b"" | b"."))
        {
            if name != b".." {
                simple.extend([&b"/"[..usize::from(simple.len() > root)], name].concat());
            } else if self.os.stat(&simple)?.is_dir() {
                simple.truncate(simple.rfind_byte(b'/').unwrap_or(0).max(root));
            } else {
                return Err(Errno::NotDirectory);
            }
        }
        Ok(simple)
    }
}
