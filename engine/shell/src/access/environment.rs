//! The environment: what the shell starts with, and what it gives to programs.

use crate::Shell;
use crate::options::{Family, Opt, Options};
use crate::state::Functions;
use crate::values::{Scalar, Value};
use crate::variables::{Attributes, Symbol, Variable};
use bstr::ByteSlice;
use std::ffi::CString;
use std::rc::Rc;
use tellin_syntax::tree::CommandKind;
use tellin_syntax::{Parser, Text, is_name, printer};
use tellin_text::bytes::find_near;

const FUNCTION_PREFIX: &[u8] = b"BASH_FUNC_";
const FUNCTION_SUFFIX: &[u8] = b"%%";

impl Shell {
    pub(crate) fn import_environment(&mut self, environment: &[CString]) {
        for pair in environment {
            let text = pair.to_bytes();
            let Some(equals) = find_near(b'=', text) else {
                continue;
            };
            let (name, value) = (&text[..equals], &text[equals + 1..]);
            if let Some(name) = name
                .strip_prefix(FUNCTION_PREFIX)
                .and_then(|name| name.strip_suffix(FUNCTION_SUFFIX))
            {
                self.import_function(name, value);
            } else if is_name(name) {
                self.import_variable(self.symbols.intern(name), value);
            } else {
                Rc::make_mut(&mut self.variables.foreign_environment).push(pair.clone());
            }
        }
        self.follow_imported_switches();
    }

    fn import_variable(&mut self, symbol: Symbol, value: &[u8]) {
        match symbol {
            Symbol::SHELLOPTS | Symbol::BASHOPTS => {
                let family = if symbol == Symbol::SHELLOPTS {
                    Family::Set
                } else {
                    Family::Shopt
                };
                for option in value
                    .split_str(":")
                    .filter_map(|name| Opt::named(family, name))
                {
                    self.options.set(option, true);
                }
                self.variables.add_attributes(symbol, Attributes::EXPORTED);
            }
            Symbol::LAST_ARGUMENT => self.last.argument = value.into(),
            _ if (Symbol::RANDOM..=Symbol::GROUPS).contains(&symbol) => {}
            // Whoever starts a privileged script must not be able to run commands through its trace.
            Symbol::PS4 if self.os.credentials().effective_uid == 0 => {}
            _ => {
                let value = Value::Scalar(value.into());
                self.variables.replace(
                    symbol,
                    Variable {
                        value,
                        attributes: Attributes::EXPORTED,
                        scope: 0,
                    },
                );
            }
        }
    }

    /// For `-p`: forgets the functions and options that came from the environment.
    pub(crate) fn distrust_environment(&mut self) {
        (self.functions, self.options) = (Functions::default(), Options::DEFAULT);
        self.variables.forget_environment();
        self.follow_imported_switches();
    }

    /// Only a lone definition is taken, so nothing in the environment runs.
    fn import_function(&mut self, name: &[u8], text: &[u8]) {
        let source = [b"f ", text].concat();
        let list = Parser::new(&mut Text(&source), self, 0).whole_script();
        if let Ok(list) = list
            && let [chain] = &list.0[..]
            && let [command] = &chain.first.stages[..]
            && let CommandKind::Function { body, .. } = &command.kind
            && chain.rest.is_empty()
            && !name.contains(&b'/')
        {
            self.define_function(name, body.clone(), "environment".into())
                .exported = true;
        }
    }

    /// `NAME=value` for all that is exported.
    pub fn exported(&self) -> Rc<[CString]> {
        let computed = [Symbol::SHELLOPTS, Symbol::BASHOPTS];
        if computed
            .iter()
            .any(|&symbol| self.variables.get(symbol).has(Attributes::EXPORTED))
        {
            return self.build_environment();
        }
        self.variables.environment(|| self.build_environment())
    }

    fn build_environment(&self) -> Rc<[CString]> {
        let exported = self
            .variables
            .all()
            .filter(|(_, variable)| variable.has(Attributes::EXPORTED));
        let variables = exported.filter_map(|(symbol, variable)| {
            let value = match &variable.value {
                _ if variable.has(Attributes::COMPUTED) => self.steady_value(symbol),
                // A local without a value leaves the exported variable that it hides in force.
                Value::Unset => self
                    .variables
                    .outer(symbol)
                    .filter(|outer| outer.has(Attributes::EXPORTED))?
                    .value
                    .clone(),
                value => value.clone(),
            };
            let text = value
                .first()
                .filter(|_| !value.is_array())
                .map(Scalar::into_text)?;
            Some([&self.symbols.name(symbol)[..], b"=", &text].concat())
        });
        let functions = self
            .functions
            .sorted()
            .into_iter()
            .filter(|function| function.exported)
            .map(|function| {
                [
                    FUNCTION_PREFIX,
                    &function.name,
                    FUNCTION_SUFFIX,
                    b"=",
                    &printer::exported_function(&function.body),
                ]
                .concat()
            });
        let pairs = variables
            .chain(functions)
            .filter_map(|pair| CString::new(pair).ok());
        pairs
            .chain(self.variables.foreign_environment.iter().cloned())
            .collect()
    }
}
