//! Builtins about what the names of commands mean.

use super::for_each;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::process::DEFAULT_PATH;
use crate::shell::{Extras, Meaning, Resolved};
use crate::state::{Programs, Remembered};
use crate::values::{Str, bucket};
use crate::{Shell, complain, quote, reject};
use tellin_os::{Errno, STDOUT};
use tellin_syntax::printer;

pub async fn builtin(shell: &mut Shell, args: &[Str], extras: Extras) -> Result<i32> {
    let words = shell.flags(args, "")?.operands;
    let Some(name) = words.first() else {
        return Ok(0);
    };
    match shell.commands.resolve(name) {
        Resolved::Program => reject!(shell, "{name}: not a shell builtin"),
        resolved => shell.run_within(resolved, words, extras).await,
    }
}

pub async fn command(shell: &mut Shell, args: &[Str], extras: Extras) -> Result<i32> {
    let flags = shell.flags(args, "pvV")?;
    let Some(name) = flags.operands.first() else {
        return Ok(0);
    };
    if let Some(style) = flags.last_of(b"vV") {
        let mut status = 1;
        for name in flags.operands {
            match (shell.meaning_to_tell(name, |_| true), style) {
                (None, b'V') => complain!(shell, "{name}: not found"),
                (None, _) => {}
                (Some(meaning), _) => {
                    status = 0;
                    match meaning {
                        _ if style == b'V' => shell.print_meaning(name, &meaning, true),
                        Meaning::Alias(text) => {
                            shell.print_line(&[b"alias ", name, b"=", &quote::single(&text)])
                        }
                        Meaning::Program(path) => shell.print_line(&[&path]),
                        _ => shell.print_line(&[name]),
                    }
                }
            }
        }
        // Bash does not ask whether this was written.
        let printed = std::mem::take(&mut shell.output.printed);
        let _ = shell.write(STDOUT, &printed);
        return Ok(status);
    }
    match shell.commands.resolve(name) {
        Resolved::Program if flags.has(b'p') => {
            match shell.search_path(name, Some(DEFAULT_PATH.as_bytes())) {
                Some(path) => match shell.start_file(path, flags.operands, shell.foreground())? {
                    Ok(pid) => shell.wait_for_command(pid).await,
                    Err(status) => Ok(status),
                },
                None => Ok(shell.not_found(name)),
            }
        }
        resolved => {
            let extras = Extras {
                is_shielded: true,
                ..extras
            };
            shell.run_within(resolved, flags.operands, extras).await
        }
    }
}

/// `type`.
pub fn describe(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "afptP")?;
    let counts = |meaning: &Meaning| match meaning {
        Meaning::Program(_) => true,
        Meaning::Function(_) if flags.has(b'f') => false,
        _ => !flags.has(b'P'),
    };
    for_each(flags.operands, |name| {
        let meanings: Vec<_> = if flags.has(b'a') {
            shell.meanings(name).into_iter().filter(counts).collect()
        } else {
            shell.meaning_to_tell(name, counts).into_iter().collect()
        };
        let style = flags.last_of(b"ptP");
        for meaning in &meanings {
            match (style, meaning) {
                (None, _) => shell.print_meaning(name, meaning, !flags.has(b'a')),
                (Some(b't'), Meaning::Alias(_)) => shell.print(b"alias\n"),
                (Some(b't'), Meaning::Keyword) => shell.print(b"keyword\n"),
                (Some(b't'), Meaning::Function(_)) => shell.print(b"function\n"),
                (Some(b't'), Meaning::Builtin) => shell.print(b"builtin\n"),
                (Some(b't'), Meaning::Program(_)) => shell.print(b"file\n"),
                (_, Meaning::Program(path)) => shell.print_line(&[path]),
                _ => {}
            }
        }
        match (meanings.is_empty(), style) {
            (false, _) => Ok(()),
            (true, None) => reject!(shell, "{name}: not found"),
            (true, _) => Err(Flow::Failed),
        }
    })
}

pub fn hash(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "lrp:dt")?;
    if !shell.options.has(Opt::HASHALL) {
        return reject!(shell, "hashing disabled");
    } else if let Some(letter) = flags.last_of(b"dt").filter(|_| flags.operands.is_empty()) {
        return reject!(
            shell,
            "-{}: option requires an argument",
            char::from(letter)
        );
    } else if flags.has(b'r') {
        shell.programs = Programs::default();
    } else if flags.operands.is_empty() {
        shell.list_remembered_programs(flags.has(b'l'));
    }
    for_each(flags.operands, |name| {
        if flags.last_of(b"dt") == Some(b't') {
            shell.programs.hit(&shell.variables, name);
        }
        match (
            flags.value(b'p'),
            flags.last_of(b"dt"),
            shell.programs.path_of(&shell.variables, name).cloned(),
        ) {
            (_, Some(_), None) => return reject!(shell, "{name}: not found"),
            (_, Some(b'd'), _) => shell.programs.forget(&shell.variables, name),
            (_, Some(_), Some(path)) if flags.has(b'l') => shell.print_hash_command(name, &path),
            (_, Some(_), Some(path)) if flags.operands.len() > 1 => {
                shell.print_line(&[name, b"\t", &path])
            }
            (_, Some(_), Some(path)) => shell.print_line(&[&path]),
            _ if name.contains(&b'/') => {}
            (Some(path), ..) if shell.os.stat(path).is_ok_and(|file| file.is_dir()) => {
                return reject!(shell, "{path}: {}", Errno::IsDirectory);
            }
            (Some(path), ..) => shell
                .programs
                .remember(&shell.variables, name, path.clone()),
            _ if !matches!(shell.resolve(name), Resolved::Program) => {}
            _ => match shell
                .search_path(name, None)
                .filter(|path| shell.is_executable(path))
            {
                Some(path) => shell.programs.remember(&shell.variables, name, path),
                None => return reject!(shell, "{name}: not found"),
            },
        }
        Ok(())
    })
}

pub fn enable(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "adnpsf:")?;
    if let Some(letter) = flags.last_of(b"df") {
        return reject!(
            shell,
            "-{}: builtins cannot be loaded from files",
            char::from(letter)
        );
    }
    let names = shell.commands.names();
    for name in names.iter().filter(|_| flags.operands.is_empty()) {
        let is_disabled = shell.commands.is_disabled(name);
        if (flags.has(b'a') || is_disabled == flags.has(b'n'))
            && (!flags.has(b's')
                || shell
                    .commands
                    .builtin(name.as_bytes())
                    .is_some_and(|builtin| builtin.is_special()))
        {
            shell.print_line(&[
                if is_disabled {
                    b"enable -n "
                } else {
                    b"enable "
                },
                name.as_bytes(),
            ]);
        }
    }
    for_each(flags.operands, |name| {
        let Some(&name) = names.iter().find(|known| *name == ***known) else {
            return reject!(shell, "{name}: not a shell builtin");
        };
        shell.commands.set_disabled(name, flags.has(b'n'));
        Ok(())
    })
}

impl Shell {
    /// In the order of bash's table, which has 256 buckets.
    fn list_remembered_programs(&mut self, as_commands: bool) {
        let mut programs: Vec<_> = self
            .programs
            .all(&self.variables)
            .iter()
            .rev()
            .cloned()
            .collect();
        programs.sort_by_key(|program| bucket(&program.name, 256));
        if programs.is_empty()
            && !self.options.has(Opt::POSIX)
            && (!as_commands || self.options.level() <= 50)
        {
            self.print(b"hash: hash table empty\n");
        } else if !programs.is_empty() && !as_commands {
            self.print(b"hits\tcommand\n");
        }
        for Remembered { name, path, hits } in programs {
            if as_commands {
                self.print_hash_command(&name, &path);
            } else {
                self.print_line(&[format!("{hits:4}\t").as_bytes(), &path]);
            }
        }
    }

    fn print_hash_command(&mut self, name: &[u8], path: &[u8]) {
        let [name, path] = [name, path].map(|text| quote::if_needed(text, self.variables.utf8()));
        self.print_line(&[b"builtin hash -p ", &path, b" ", &name]);
    }

    /// `command command ..` nests as `eval` does.
    async fn run_within(
        &mut self,
        resolved: Resolved,
        words: &[Str],
        extras: Extras,
    ) -> Result<i32> {
        self.check_script_depth()?;
        self.position.builtin = "";
        self.nesting.scripts += 1;
        let result = self.run_resolved(resolved, words, false, extras).await;
        self.nesting.scripts -= 1;
        result
    }

    fn first_meaning(&self, name: &Str, counts: impl Fn(&Meaning) -> bool) -> Option<Meaning> {
        let program = || match self.programs.path_of(&self.variables, name) {
            Some(remembered) => Some(Meaning::Program(remembered.clone())),
            None if name.contains(&b'/') || self.options.has(Opt::POSIX) => {
                self.programs_named(name).next()
            }
            // This also finds a file that cannot be executed, if there is no other.
            None => self.search_path(name, None).map(Meaning::Program),
        };
        self.own_meanings(name).find(counts).or_else(program)
    }

    /// Bash counts the question as a use of a program that it remembers.
    fn meaning_to_tell(
        &mut self,
        name: &Str,
        counts: impl Fn(&Meaning) -> bool,
    ) -> Option<Meaning> {
        let meaning = self.first_meaning(name, counts)?;
        if matches!(meaning, Meaning::Program(_)) {
            self.programs.hit(&self.variables, name);
        }
        Some(meaning)
    }

    fn print_meaning(&mut self, name: &Str, meaning: &Meaning, notes_hash: bool) {
        let is_special = self.options.has(Opt::POSIX)
            && self
                .commands
                .builtin(name)
                .is_some_and(|builtin| builtin.is_special());
        match meaning {
            Meaning::Alias(text) => self.print_line(&[name, b" is aliased to `", text, b"'"]),
            Meaning::Keyword => self.print_line(&[name, b" is a shell keyword"]),
            Meaning::Function(body) => {
                self.print_line(&[name, b" is a function\n", &printer::function(name, body)])
            }
            Meaning::Builtin if is_special => {
                self.print_line(&[name, b" is a special shell builtin"])
            }
            Meaning::Builtin => self.print_line(&[name, b" is a shell builtin"]),
            Meaning::Program(path)
                if notes_hash && self.programs.path_of(&self.variables, name).is_some() =>
            {
                self.print_line(&[name, b" is hashed (", path, b")"])
            }
            Meaning::Program(path) => self.print_line(&[name, b" is ", path]),
        }
    }
}
