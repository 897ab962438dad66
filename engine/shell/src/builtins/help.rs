//! `help`.

use super::for_each;
use crate::flow::{Flow, Result};
use crate::values::Str;
use crate::{Shell, reject};
use tellin_text::pattern::{Extent, Pattern};

pub fn help(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "dms")?;
    let (names, programs) = (shell.commands.names(), shell.os.programs());
    if flags.operands.is_empty() {
        shell.print(b"These commands are built in. `help NAME' gives the usage of one.\n\n");
        for name in &names {
            let summary = shell
                .topic(name)
                .1
                .lines()
                .find(|line| !line.is_empty())
                .unwrap_or_default()
                .trim();
            let mark = if shell.commands.is_disabled(name) {
                '*'
            } else {
                ' '
            };
            shell.print(format!("{mark}{name:11} {summary}\n").as_bytes());
        }
        if !programs.is_empty() {
            shell.print(b"\nThese programs are installed.\n\n");
        }
        programs
            .iter()
            .for_each(|(name, summary)| shell.print(format!(" {name:11} {summary}\n").as_bytes()));
    }
    for_each(flags.operands, |wanted| {
        let (pattern, is_exact) = (
            Pattern::new(wanted, Default::default()),
            names.iter().any(|name| wanted == *name),
        );
        let fits = |name: &&&str| {
            if is_exact {
                wanted == **name
            } else {
                pattern.prefix(name.as_bytes(), Extent::Shortest).is_some()
            }
        };
        if let Some((name, summary)) = programs
            .iter()
            .find(|program| !is_exact && wanted == &program.0[..])
        {
            shell.print(
                format!("{name}: {summary}\n    `{name} --help' gives its usage.\n").as_bytes(),
            );
            return Ok(());
        } else if !names.iter().any(|name| fits(&name)) {
            return reject!(
                shell,
                "no help topics match `{wanted}'.  Try `help', or `{wanted} --help'."
            );
        }
        names
            .iter()
            .filter(fits)
            .for_each(|name| shell.print_topic(name, flags.last_of(b"ds")));
        Ok(())
    })
}

impl Shell {
    /// The synopsis and the description.
    fn topic(&self, name: &str) -> (String, &'static str) {
        if let Some(builtin) = self.commands.builtin(name.as_bytes()) {
            return (
                format!("{name} {}", builtin.usage).trim_end().into(),
                builtin.summary,
            );
        }
        let usage = self
            .commands
            .extensions
            .iter()
            .find(|extension| extension.name == name)
            .map_or("", |extension| extension.usage);
        let (synopsis, description) = usage.split_once('\n').unwrap_or((usage, ""));
        (
            synopsis
                .trim_start_matches("usage: ")
                .trim_start_matches("Usage: ")
                .into(),
            description,
        )
    }

    fn print_topic(&mut self, name: &str, style: Option<u8>) {
        let (synopsis, description) = self.topic(name);
        let text = match style {
            Some(b'd') => format!(
                "{name} - {}\n",
                description.trim().lines().next().unwrap_or_default()
            ),
            Some(_) => format!("{name}: {synopsis}\n"),
            None => description
                .lines()
                .fold(format!("{name}: {synopsis}\n"), |text, line| {
                    format!("{text}    {line}\n")
                }),
        };
        self.print(text.as_bytes());
    }

    /// What the running builtin does for `--help`.
    pub(super) fn show_help(&mut self) -> Flow {
        self.print_topic(self.position.builtin, None);
        Flow::Misused
    }
}
