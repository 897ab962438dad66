//! Finds and defines functions.

use crate::code::Code;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::Function;
use crate::values::Str;
use crate::{Shell, fail, report};
use bstr::ByteSlice;
use std::cell::OnceCell;
use std::rc::Rc;
use tellin_syntax::{is_name, tree};

impl Shell {
    pub(crate) fn function_named(&self, name: &[u8]) -> Option<&Rc<Function>> {
        self.functions.get(self.symbols.find(name)?)
    }

    #[inline]
    pub(crate) fn code_of<'a>(&self, function: &'a Function) -> &'a Rc<Code> {
        function.code(|body| self.compiler().function(body))
    }

    pub(crate) fn function_slot(&mut self, name: &[u8]) -> &mut Option<Rc<Function>> {
        if self
            .function_named(name)
            .is_some_and(|function| function.exported)
        {
            self.variables.forget_environment();
        }
        self.functions.slot(self.symbols.intern(name))
    }

    pub(crate) fn define_function(
        &mut self,
        name: &[u8],
        body: Rc<tree::Command>,
        file: Str,
    ) -> &mut Function {
        let (line, export_all) = (self.position.line, self.options.has(Opt::ALLEXPORT));
        if export_all {
            self.variables.forget_environment();
        }
        let slot = self.function_slot(name);
        let (exported, traced) = slot
            .as_ref()
            .map_or((false, false), |old| (old.exported, old.traced));
        let (name, exported) = (name.into(), exported || export_all);
        let function = Function {
            name,
            body,
            file,
            line,
            exported,
            readonly: false,
            traced,
            code: OnceCell::new(),
        };
        Rc::make_mut(slot.insert(Rc::new(function)))
    }

    pub(crate) fn run_definition(
        &mut self,
        name: &tree::Word,
        body: &Rc<tree::Command>,
    ) -> Result<i32> {
        let (name, posix) = (name.source(), self.options.has(Opt::POSIX));
        if name.find_byteset(b"$`'\"\\").is_some() || (posix && !is_name(name)) {
            report!(self, "`{}': not a valid identifier", name.as_bstr());
            return if posix { Err(Flow::Fatal(2)) } else { Ok(1) };
        }
        if posix
            && self
                .commands
                .builtin(name)
                .is_some_and(|builtin| builtin.is_special())
        {
            report!(self, "`{}': is a special builtin", name.as_bstr());
            return Err(Flow::Fatal(2));
        }
        if self
            .function_named(name)
            .is_some_and(|function| function.readonly)
        {
            return fail!(self, "{}: readonly function", name.as_bstr());
        }
        let unnamed = if self.role.input == Some(b'c') {
            "environment"
        } else {
            "main"
        };
        let file = self
            .calls
            .last()
            .map_or(unnamed.into(), |call| call.file().clone());
        self.define_function(name, body.clone(), file);
        Ok(0)
    }
}
