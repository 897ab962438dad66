//! Variables whose values the shell works out when they are read.

use crate::Shell;
use crate::options::{Family, Opt};
use crate::state::entropy;
use crate::values::{Associative, Scalar, Str, Value};
use crate::variables::{Attributes, Key, Place, Symbol, Variable};
use std::rc::Rc;

impl Shell {
    pub(crate) fn declare_computed_variables(&mut self) {
        self.computed.seconds_origin = self.os.now().seconds;
        for symbol in Symbol::computed() {
            let (value, attributes) = match symbol {
                Symbol::RANDOM
                | Symbol::SRANDOM
                | Symbol::SECONDS
                | Symbol::BASHPID
                | Symbol::HISTCMD => (Value::Unset, Attributes::INTEGER),
                Symbol::UID | Symbol::EUID => {
                    (Value::Unset, Attributes::INTEGER | Attributes::READONLY)
                }
                Symbol::SHELLOPTS | Symbol::BASHOPTS | Symbol::BASH_VERSINFO => {
                    (Value::Unset, Attributes::READONLY)
                }
                Symbol::BASH_ALIASES | Symbol::BASH_CMDS => {
                    (Value::Associative(Rc::default()), Attributes::empty())
                }
                _ => (Value::Unset, Attributes::empty()),
            };
            self.variables.replace(
                symbol,
                Variable {
                    value,
                    attributes: attributes | Attributes::COMPUTED,
                    scope: 0,
                },
            );
        }
    }

    pub(crate) fn computed_value(&mut self, symbol: Symbol) -> Value {
        let number = |number: i64| Value::Scalar(Scalar::Integer(number));
        match symbol {
            Symbol::RANDOM => number(self.computed.next_random(&*self.os, self.options).into()),
            Symbol::SRANDOM => number(entropy(&*self.os).into()),
            Symbol::BASH_ARGC | Symbol::BASH_ARGV if self.nesting.functions == 0 => {
                self.note_first_arguments();
                self.steady_value(symbol)
            }
            _ => self.steady_value(symbol),
        }
    }

    pub(crate) fn note_first_arguments(&mut self) {
        self.computed
            .first_arguments
            .get_or_insert_with(|| self.parameters.positionals[..].into());
    }

    /// The arguments of each call that has kept them, the innermost first.
    fn argument_stack(&self) -> impl Iterator<Item = &Rc<[Str]>> {
        self.calls
            .iter()
            .rev()
            .filter_map(|call| call.arguments.as_ref())
            .chain(&self.computed.first_arguments)
    }

    /// The computed values that reading does not change.
    pub(crate) fn steady_value(&self, symbol: Symbol) -> Value {
        let number = |number: i64| Value::Scalar(Scalar::Integer(number));
        let text = |text: Str| Value::Scalar(text.into());
        let calls = self.calls.iter().rev();
        match symbol {
            Symbol::SECONDS => number(
                self.os
                    .now()
                    .seconds
                    .wrapping_sub(self.computed.seconds_origin),
            ),
            Symbol::LINENO => number(self.position.line.into()),
            Symbol::EPOCHSECONDS => number(self.os.now().seconds),
            Symbol::EPOCHREALTIME => {
                let now = self.os.now();
                text(format!("{}.{:06}", now.seconds, now.nanoseconds / 1000).into())
            }
            Symbol::BASHPID => number(self.os.pid().into()),
            Symbol::BASH_SUBSHELL => number(
                self.computed
                    .subshell_offset
                    .wrapping_add(self.nesting.subshells.into()),
            ),
            Symbol::BASH_COMMAND => text(self.position.command_text().into()),
            Symbol::BASH => text(self.own_path()),
            Symbol::BASH_ARGV0 => text(self.parameters.name.clone()),
            Symbol::FUNCNAME if self.nesting.functions == 0 => Value::list([]),
            Symbol::FUNCNAME => Value::list(calls.map(|call| call.name())),
            Symbol::BASH_SOURCE => Value::list(calls.map(|call| call.file().clone())),
            Symbol::BASH_LINENO => Value::list(calls.map(|call| i64::from(call.line).into())),
            Symbol::BASH_ARGC => Value::list(
                self.argument_stack()
                    .map(|arguments| (arguments.len() as i64).into()),
            ),
            Symbol::BASH_ARGV => Value::list(
                self.argument_stack()
                    .flat_map(|arguments| arguments.iter().rev().cloned()),
            ),
            Symbol::PIPESTATUS => Value::list(
                self.last
                    .stage_statuses()
                    .map(|status| i64::from(status).into()),
            ),
            Symbol::DIRSTACK => Value::list(self.directories.stack()),
            Symbol::BASH_ALIASES => table(self.aliases.iter()),
            Symbol::BASH_CMDS => table(
                self.programs
                    .all(&self.variables)
                    .iter()
                    .map(|program| (&program.name, &program.path)),
            ),
            Symbol::SHELLOPTS => text(self.options.enabled_names(Family::Set).into()),
            Symbol::BASHOPTS => text(self.options.enabled_names(Family::Shopt).into()),
            Symbol::GROUPS => {
                let credentials = self.os.credentials();
                let others = credentials
                    .groups
                    .iter()
                    .filter(|&&group| group != credentials.gid);
                Value::list(
                    [&credentials.gid]
                        .into_iter()
                        .chain(others)
                        .map(|&group| i64::from(group).into()),
                )
            }
            Symbol::UID => number(self.os.credentials().uid.into()),
            Symbol::EUID => number(self.os.credentials().effective_uid.into()),
            Symbol::HOSTNAME => text(self.os.system().hostname.into()),
            Symbol::HOSTTYPE => text(self.os.system().machine.into()),
            Symbol::OSTYPE => text(self.system_type().1.into()),
            Symbol::MACHTYPE => text(self.machine_type()),
            Symbol::BASH_VERSINFO => Value::list(
                ["5", "2", "15", "1", "release"]
                    .map(Str::from)
                    .into_iter()
                    .chain([self.machine_type()]),
            ),
            Symbol::HISTCMD => number(if self.options.has(Opt::HISTORY) {
                self.history.next_number() as i64 - 1
            } else {
                0
            }),
            Symbol::LAST_ARGUMENT => text(self.last.argument.clone()),
            _ => Value::Unset,
        }
    }

    pub(super) fn assign_computed(&mut self, place: &Place, value: Scalar) {
        let number = value.integer().unwrap_or(0);
        match (place.symbol, &place.key) {
            (Symbol::RANDOM, _) => self.computed.seed(number as u32),
            (Symbol::SECONDS, _) => {
                self.computed.seconds_origin = self.os.now().seconds.wrapping_sub(number)
            }
            (Symbol::BASH_SUBSHELL, _) => {
                self.computed.subshell_offset = number.wrapping_sub(self.nesting.subshells.into())
            }
            (Symbol::DIRSTACK, &Some(Key::Index(index @ 1..))) => {
                let slot = Rc::make_mut(&mut self.directories.pushed).get_mut(index as usize - 1);
                slot.into_iter()
                    .for_each(|directory| *directory = value.clone().into_text());
            }
            (Symbol::BASH_ARGV0, _) => self.parameters.name = value.into_text(),
            (Symbol::LAST_ARGUMENT, _) => self.last.argument = value.into_text(),
            (Symbol::BASH_ALIASES, Some(Key::Name(name))) => {
                Rc::make_mut(&mut self.aliases).insert(name.clone(), value.into_text());
            }
            (Symbol::BASH_CMDS, Some(Key::Name(name))) => {
                self.programs
                    .remember(&self.variables, name, value.into_text())
            }
            (
                Symbol::BASH
                | Symbol::HOSTNAME
                | Symbol::HOSTTYPE
                | Symbol::OSTYPE
                | Symbol::MACHTYPE,
                _,
            ) => {
                let variable = self.variables.edit(place.symbol);
                variable.attributes -= Attributes::COMPUTED;
                variable.value = Value::Scalar(value);
            }
            _ => {}
        }
    }

    /// Searched for only when asked, which spares every start the time.
    fn own_path(&self) -> Str {
        match &self.computed.started_as {
            Some((name, _)) if name.starts_with(b"/") => name.clone(),
            Some((name, directory)) if name.contains(&b'/') => [
                directory,
                &b"/"[..],
                name.strip_prefix(b"./").unwrap_or(name),
            ]
            .concat()
            .into(),
            other => self
                .search_path(other.as_ref().map_or(b"tellin", |start| &start.0), None)
                .unwrap_or("/bin/bash".into()),
        }
    }

    /// The vendor and the system, as in a GNU target triple.
    fn system_type(&self) -> (&'static str, String) {
        let system = self.os.system();
        match system.name.to_lowercase() {
            name if name == "linux" => ("pc", "linux-gnu".into()),
            name if name == "darwin" => ("apple", name + &system.release),
            name => ("unknown", name),
        }
    }

    fn machine_type(&self) -> Str {
        let (vendor, system) = self.system_type();
        format!("{}-{vendor}-{system}", self.os.system().machine).into()
    }
}

fn table<'a>(pairs: impl Iterator<Item = (&'a Str, &'a Str)>) -> Value {
    let mut array = Associative::default();
    pairs.for_each(|(key, value)| *array.entry(key.clone()) = value.clone());
    Value::Associative(Rc::new(array))
}
