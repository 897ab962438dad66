//! Functions, and the stack of calls that scripts can inspect.

use crate::code::Code;
use crate::options::Options;
use crate::values::Str;
use crate::variables::Symbol;
use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;
use tellin_syntax::tree;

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
    pub code: OnceCell<Rc<Code>>,
}

impl Function {
    /// Compiled when first needed, since libraries define many functions that a script never calls.
    #[inline]
    pub fn code(&self, compile: impl FnOnce(&Rc<tree::Command>) -> Rc<Code>) -> &Rc<Code> {
        self.code.get_or_init(|| compile(&self.body))
    }
}

/// Indexed by symbol.
#[derive(Clone, Default)]
pub struct Functions(Rc<Vec<Option<Rc<Function>>>>);

impl Functions {
    #[inline]
    pub fn get(&self, name: Symbol) -> Option<&Rc<Function>> {
        self.0.get(name.index())?.as_ref()
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn sorted(&self) -> Vec<Rc<Function>> {
        let mut all: Vec<_> = self.0.iter().flatten().cloned().collect();
        all.sort_by(|left, right| left.name.cmp(&right.name));
        all
    }

    pub fn slot(&mut self, name: Symbol) -> &mut Option<Rc<Function>> {
        let slots = Rc::make_mut(&mut self.0);
        if slots.len() <= name.index() {
            slots.resize(name.index() + 1, None);
        }
        &mut slots[name.index()]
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

/// The innermost comes last.
#[derive(Clone, Default)]
pub struct Calls(Vec<Call>);

impl Calls {
    #[inline]
    pub fn push(&mut self, call: Call) {
        self.0.push(call);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Call> {
        self.0.pop()
    }

    /// Whether a function or a sourced file is running.
    #[inline]
    pub fn can_return(&self) -> bool {
        self.0
            .last()
            .is_some_and(|call| !matches!(call.callee, Callee::Main(_)))
    }

    pub fn innermost_function(&mut self) -> Option<&mut Call> {
        self.0
            .iter_mut()
            .rfind(|call| matches!(call.callee, Callee::Function(_)))
    }
}

impl Deref for Calls {
    type Target = [Call];

    fn deref(&self) -> &[Call] {
        &self.0
    }
}
