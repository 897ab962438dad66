//! Prints variables and functions, and gives functions their attributes.

use super::Change;
use crate::builtins::flags::Flags;
use crate::builtins::for_each;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::Function;
use crate::values::Str;
use crate::variables::Attributes;
use crate::{Shell, quote, reject};
use std::rc::Rc;
use tellin_syntax::printer;

impl Shell {
    /// With `scope`, only what is local to it is found.
    pub(super) fn print_declarations(&mut self, names: &[Str], scope: Option<u32>) -> Result<i32> {
        for_each(names, |name| {
            let symbol = self.symbols.find(name).filter(|&symbol| {
                let variable = self.variables.get(symbol);
                variable.exists() && scope.is_none_or(|scope| variable.scope == scope)
            });
            let Some(symbol) = symbol else {
                return reject!(self, "{name}: not found");
            };
            let line = self.declaration(symbol);
            self.print_line(&[&line]);
            Ok(())
        })
    }

    /// Those that have what `change` would give, and with `scope` are local to it.
    pub(super) fn list_declarations(&mut self, change: &Change, scope: Option<u32>) {
        let function = self.calls.innermost_function();
        if scope.is_some() && function.is_some_and(|call| call.options.is_some()) {
            self.print(b"local -\n");
        }
        for (_, symbol) in self.sorted_variables() {
            let variable = self.variables.get(symbol);
            let is_wanted = (change.on.is_empty() || variable.has(change.on))
                && change
                    .kind
                    .is_none_or(|kind| self.attribute_letters(symbol).contains(&kind))
                && scope.is_none_or(|scope| variable.scope == scope);
            if is_wanted {
                let line = match self.position.builtin {
                    "export" | "readonly" if self.options.has(Opt::POSIX) => [
                        self.position.builtin.as_bytes(),
                        b" ",
                        &self.assignment_text(symbol, quote::double),
                    ]
                    .concat(),
                    _ => self.declaration(symbol),
                };
                self.print_line(&[&line]);
            }
        }
    }

    /// What `set` prints.
    pub(in crate::builtins) fn list_everything(&mut self) {
        for (_, symbol) in self.sorted_variables() {
            if self.has_value(symbol) {
                let line = self.assignment_text(symbol, quote::if_needed);
                self.print_line(&[&line]);
            }
        }
        for function in self
            .functions
            .sorted()
            .iter()
            .filter(|_| !self.options.has(Opt::POSIX))
            .collect::<Vec<_>>()
        {
            self.print_line(&[&printer::function(&function.name, &function.body)]);
        }
    }

    pub(super) fn declare_functions(&mut self, flags: &Flags, change: &Change) -> Result<i32> {
        if flags.operands.is_empty() {
            for function in self.functions.sorted() {
                if change.on.is_empty() || function_attributes(&function).intersects(change.on) {
                    self.print_function(&function, flags.has(b'F'), true);
                }
            }
            return Ok(0);
        }
        for_each(flags.operands, |name| {
            let Some(function) = self.function_named(name).cloned() else {
                return match self.position.builtin {
                    "export" | "readonly" => reject!(self, "{name}: not a function"),
                    _ if name.contains(&b'=') => reject!(self, "cannot use `-f' to make functions"),
                    _ if flags.has(b'p') => reject!(self, "{name}: not found"),
                    _ => Err(Flow::Failed),
                };
            };
            if function.readonly && change.off.contains(Attributes::READONLY) {
                return reject!(self, "{name}: readonly function");
            } else if !(change.on | change.off).is_empty()
                && (!flags.has(b'p') || matches!(self.position.builtin, "export" | "readonly"))
            {
                let now = (function_attributes(&function) | change.on) - change.off;
                let function = Rc::make_mut(self.function_slot(name).insert(function));
                [function.exported, function.readonly, function.traced] = [
                    Attributes::EXPORTED,
                    Attributes::READONLY,
                    Attributes::TRACED,
                ]
                .map(|one| now.contains(one));
                self.variables.forget_environment();
            } else if !flags.has(b'F') || flags.has(b'p') {
                self.print_function(&function, flags.has(b'F'), flags.has(b'p'));
            } else if self.options.has(Opt::EXTDEBUG) {
                self.print_line(&[
                    name,
                    format!(" {} ", function.line).as_bytes(),
                    &function.file,
                ]);
            } else {
                self.print_line(&[name]);
            }
            Ok(())
        })
    }

    fn print_function(&mut self, function: &Function, name_only: bool, with_attributes: bool) {
        let attributes = function_attributes(function);
        if !name_only {
            self.print_line(&[&printer::function(&function.name, &function.body)]);
        }
        if name_only || (with_attributes && !attributes.is_empty()) {
            let letters: Vec<_> = Attributes::LETTERS
                .iter()
                .filter(|entry| attributes.contains(entry.1))
                .map(|entry| entry.0)
                .collect();
            self.print_line(&[b"declare -f", &letters, b" ", &function.name]);
        }
    }
}

fn function_attributes(function: &Function) -> Attributes {
    let all = [
        (function.exported, Attributes::EXPORTED),
        (function.readonly, Attributes::READONLY),
        (function.traced, Attributes::TRACED),
    ];
    all.into_iter()
        .filter(|entry| entry.0)
        .map(|entry| entry.1)
        .collect()
}
