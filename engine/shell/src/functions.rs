//! Functions, and the stack of calls that scripts can inspect.

use crate::compile::{Code, Compiler};
use crate::flow::{Flow, Result};
use crate::options::{Opt, Options};
use crate::values::Str;
use crate::variables::Symbol;
use crate::{Shell, builtins, fail, report};
use bstr::ByteSlice;
use std::cell::OnceCell;
use std::rc::Rc;
use tellin_syntax::{is_name, tree};

#[derive(Clone)]
pub struct Function {
    pub name: Str,
    pub body: Rc<tree::Command>,
    /// Where it was defined.
    pub file: Str,
    pub line: u32,
    pub exported: bool,
    pub readonly: bool,
    pub traced: bool,
    code: OnceCell<Rc<Code>>,
}

impl Function {
    /// Compiled when first needed, since libraries define many functions that a script never calls.
    #[inline]
    pub fn code(&self, shell: &Shell) -> &Rc<Code> {
        self.code
            .get_or_init(|| Compiler::function(shell, &self.body))
    }
}

#[derive(Clone)]
pub enum Callee {
    Function(Rc<Function>),
    Sourced(Str),
    Main(Str),
}

#[derive(Clone)]
pub struct Call {
    pub callee: Callee,
    /// Where the caller was.
    pub line: u32,
    /// Kept only under `extdebug`.
    pub arguments: Option<Rc<[Str]>>,
    /// What `local -` has saved.
    pub options: Option<Box<Options>>,
}

impl Call {
    pub fn name(&self) -> Str {
        match &self.callee {
            Callee::Function(function) => function.name.clone(),
            Callee::Sourced(_) => "source".into(),
            Callee::Main(_) => "main".into(),
        }
    }

    pub fn file(&self) -> &Str {
        match &self.callee {
            Callee::Function(function) => &function.file,
            Callee::Sourced(file) | Callee::Main(file) => file,
        }
    }
}

impl Shell {
    #[inline]
    pub(crate) fn function(&self, name: Symbol) -> Option<&Rc<Function>> {
        self.functions.get(name.index())?.as_ref()
    }

    pub(crate) fn function_named(&self, name: &[u8]) -> Option<&Rc<Function>> {
        self.function(self.symbols.find(name)?)
    }

    pub(crate) fn all_functions(&self) -> Vec<Rc<Function>> {
        let mut all: Vec<_> = self.functions.iter().flatten().cloned().collect();
        all.sort_by(|left, right| left.name.cmp(&right.name));
        all
    }

    pub(crate) fn function_slot(&mut self, name: &[u8]) -> &mut Option<Rc<Function>> {
        if self
            .function_named(name)
            .is_some_and(|function| function.exported)
        {
            self.variables.forget_environment();
        }
        let (index, functions) = (
            self.symbols.intern(name).index(),
            Rc::make_mut(&mut self.functions),
        );
        if functions.len() <= index {
            functions.resize(index + 1, None);
        }
        &mut functions[index]
    }

    pub(crate) fn define_function(
        &mut self,
        name: &[u8],
        body: Rc<tree::Command>,
        file: Str,
    ) -> &mut Function {
        let (line, export_all) = (self.line, self.options.has(Opt::ALLEXPORT));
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
        if posix && builtins::find(name).is_some_and(|builtin| builtin.is_special()) {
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

    /// `BASH_COMMAND`.
    pub(crate) fn command_text(&self) -> Vec<u8> {
        self.command.as_deref().map(heading).unwrap_or_default()
    }
}

/// A command without the body of a loop or `case`.
pub fn heading(command: &tree::Command) -> Vec<u8> {
    let text = tellin_syntax::printer::command(command);
    match command.kind {
        tree::CommandKind::For { .. }
        | tree::CommandKind::ArithmeticFor { .. }
        | tree::CommandKind::Case { .. } => text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_with(|last| last == ';')
            .to_vec(),
        _ => text,
    }
}
