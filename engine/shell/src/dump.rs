//! Writes the state of a shell as a script.

use crate::options::{Family, Opt, Options};
use crate::variables::Attributes;
use crate::{Shell, quote};
use tellin_syntax::printer;

impl Shell {
    /// A script that gives a new shell the directory, variables, functions, aliases and options of this one.
    pub fn dump_state(&mut self) -> Vec<u8> {
        let mut lines = vec![
            [b"cd -- ", &quote::single(&self.directories.current)[..]].concat(),
            b"shopt -s extglob".to_vec(),
        ];
        let fresh = Self::new(self.os.clone(), &[], &[]);
        for (name, symbol) in self.sorted_variables() {
            let is_fixed = fresh
                .symbols
                .find(&name)
                .is_some_and(|symbol| fresh.variables.get(symbol).has(Attributes::READONLY));
            if !is_fixed && !self.variables.get(symbol).has(Attributes::COMPUTED) {
                lines.push(self.declaration(symbol));
            }
        }
        for function in self.functions.sorted() {
            lines.push(
                [
                    b"function ",
                    &printer::function(&function.name, &function.body)[..],
                ]
                .concat(),
            );
            let flags = [
                (function.exported, "-fx"),
                (function.traced, "-ft"),
                (function.readonly, "-fr"),
            ]
            .into_iter()
            .filter(|flag| flag.0);
            lines.extend(flags.map(|flag| {
                [
                    b"builtin declare ",
                    flag.1.as_bytes(),
                    b" -- ",
                    &quote::single(&function.name),
                ]
                .concat()
            }));
        }
        let mut last_line = vec![format!("builtin umask {:o}", self.creation_mask()).into_bytes()];
        last_line.extend(self.aliases.iter().map(|(name, text)| {
            [
                b"builtin alias -- ",
                &quote::single(&[name, &b"="[..], text].concat())[..],
            ]
            .concat()
        }));
        last_line.sort();
        for (family, flag) in [(Family::Shopt, ""), (Family::Set, "o")] {
            let changed = Opt::all(family).filter(|&option| {
                self.options.has(option) != Options::DEFAULT.has(option) || option == Opt::EXTGLOB
            });
            last_line.extend(changed.map(|option| {
                format!(
                    "builtin shopt -{}{flag} {}",
                    if self.options.has(option) { 's' } else { 'u' },
                    option.name()
                )
                .into_bytes()
            }));
        }
        // One line, so that the aliases and options do not change how the rest is read.
        lines.push(last_line.join(&b"; "[..]));
        lines.join(&b'\n')
    }
}
