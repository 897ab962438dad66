//! Writes the state of a shell as a script.

use crate::options::{Family, Opt, Options};
use crate::state::Functions;
use crate::values::{Map, Str};
use crate::variables::{Attributes, Symbol, Symbols, Variable, Variables};
use crate::{Shell, quote};
use std::rc::Rc;
use tellin_syntax::printer;

/// All that [`Shell::dump_state`] reads. It shares its storage with the shell, so it is cheap to take and to compare.
pub struct Dumpable {
    directory: Vec<u8>,
    symbols: Rc<Symbols>,
    variables: Variables,
    functions: Functions,
    aliases: Rc<Map<Str, Str>>,
    options: Options,
    creation_mask: u32,
}

impl Dumpable {
    fn stored_variables(&self) -> impl Iterator<Item = (Symbol, &Variable)> {
        let all = self.variables.all();
        all.filter(|(_, variable)| !variable.has(Attributes::COMPUTED))
    }

    fn has_variables_of(&self, other: &Self, but_for: &[u8]) -> bool {
        let mut others = other.stored_variables();
        let is_next = |(symbol, ours): (Symbol, &Variable)| {
            others.next().is_some_and(|(their_symbol, theirs)| {
                let name = self.symbols.name(symbol);
                name == other.symbols.name(their_symbol)
                    && ours.attributes == theirs.attributes
                    && (ours.value.is_surely(&theirs.value) || *name == *but_for)
            })
        };
        self.stored_variables().all(is_next) && others.next().is_none()
    }

    /// Whether both surely give the same script, but for the value of one variable.
    pub fn is_like(&self, other: &Self, but_for: &[u8]) -> bool {
        (&self.directory, self.options, self.creation_mask)
            == (&other.directory, other.options, other.creation_mask)
            && self.functions.is_shared_with(&other.functions)
            && Rc::ptr_eq(&self.aliases, &other.aliases)
            && self.has_variables_of(other, but_for)
    }
}

impl Shell {
    pub fn dumpable(&self) -> Dumpable {
        Dumpable {
            directory: self.directories.current.to_vec(),
            symbols: self.symbols.clone(),
            variables: self.variables.clone(),
            functions: self.functions.clone(),
            aliases: self.aliases.clone(),
            options: self.options,
            creation_mask: self.creation_mask(),
        }
    }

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
