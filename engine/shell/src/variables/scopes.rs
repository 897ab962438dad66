//! Scopes: the bindings that functions and commands make, and those that these hide.

use super::{Attributes, Symbol, Variable, Variables};
use crate::values::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Function,
    /// Holds the assignments that precede a command.
    Command,
    /// The same for `eval` or `source`, whose `local` may take them over.
    Script,
}

/// Holds a global variable for as long as a local reference of the same name hides it and refers to it.
#[derive(Clone, Copy)]
pub(super) struct Twin {
    pub twin: Symbol,
    global: Symbol,
    scope: u32,
}

impl Variables {
    #[inline]
    pub fn depth(&self) -> u32 {
        self.scopes.len() as u32
    }

    /// The scope that `local` adds to.
    pub fn function_scope(&self) -> Option<u32> {
        self.scopes
            .iter()
            .rposition(|scope| scope.0 == ScopeKind::Function)
            .map(|index| index as u32 + 1)
    }

    /// Whether the innermost scope is that one.
    #[inline]
    pub fn is_directly_in_function(&self) -> bool {
        matches!(self.scopes.last(), Some((ScopeKind::Function, _)))
    }

    pub fn is_for_command(&self, variable: &Variable) -> bool {
        self.scopes
            .get((variable.scope as usize).wrapping_sub(1))
            .is_some_and(|scope| scope.0 != ScopeKind::Function)
    }

    pub fn is_for_script(&self, variable: &Variable) -> bool {
        self.scopes
            .get((variable.scope as usize).wrapping_sub(1))
            .is_some_and(|scope| scope.0 == ScopeKind::Script)
    }

    #[inline]
    pub fn open_scope(&mut self, kind: ScopeKind) {
        self.scopes.push((kind, self.hidden.len()));
    }

    #[inline]
    pub fn close_scope(&mut self) {
        self.close_scope_with(|variables, symbol, variable| {
            if variable.has(Attributes::LASTING) {
                variables.edit(symbol).value = variable.value;
                variables.add_attributes(symbol, variable.attributes - Attributes::LASTING);
            }
        });
    }

    /// Hands each binding of the innermost scope to `closed`, once what it hid is back.
    #[inline]
    pub fn close_scope_with(&mut self, mut closed: impl FnMut(&mut Self, Symbol, Variable)) {
        let height = self.scopes.pop().map_or(0, |scope| scope.1);
        while self.hidden.len() > height {
            if let Some((symbol, Some(outer))) = self.hidden.pop() {
                let inner = self.replace(symbol, outer);
                closed(self, symbol, inner);
            }
        }
        if !self.twins.is_empty() {
            self.retire_twins();
        }
    }

    /// Moves the hidden global binding of a local reference to `twin`, unless it is there.
    pub fn uncover_global(&mut self, reference: Symbol, twin: Symbol) {
        if self.twins.iter().all(|one| one.twin != twin) {
            self.twins.push(Twin {
                twin,
                global: reference,
                scope: self.get(reference).scope,
            });
            let global = self.with_global(reference, |variables| variables.get(reference).clone());
            self.replace(twin, global);
        }
    }

    #[cold]
    fn retire_twins(&mut self) {
        let depth = self.depth();
        for Twin { twin, global, .. } in self
            .twins
            .extract_if(.., |one| one.scope > depth)
            .collect::<Vec<_>>()
        {
            let variable = self.replace(twin, Variable::default());
            self.with_global(global, |variables| variables.replace(global, variable));
        }
    }

    fn with_global<T>(&mut self, symbol: Symbol, action: impl FnOnce(&mut Self) -> T) -> T {
        self.swap_global(symbol);
        let result = action(self);
        self.swap_global(symbol);
        result
    }

    /// Gives `symbol` a new binding in `variable.scope`. Any bindings it has in scopes within that one end.
    #[inline]
    pub fn bind(&mut self, symbol: Symbol, variable: Variable) {
        let scope = variable.scope as usize;
        while self.get(symbol).scope as usize > scope {
            self.unbind(symbol);
        }
        let outer = self.replace(symbol, variable);
        if outer.scope as usize == scope {
            return;
        }
        let height = self
            .scopes
            .get(scope)
            .map_or(self.hidden.len(), |inner| inner.1);
        self.hidden.insert(height, (symbol, Some(outer)));
        self.scopes[scope..]
            .iter_mut()
            .for_each(|inner| inner.1 += 1);
    }

    /// The same for the innermost scope, and a variable that is not exported.
    #[inline(always)]
    pub fn bind_innermost(&mut self, symbol: Symbol, variable: Variable) {
        let scope = variable.scope;
        let outer = std::mem::replace(self.edit(symbol), variable);
        if outer.scope != scope {
            self.hidden.push((symbol, Some(outer)));
        }
    }

    /// Ends the visible binding, which shows the one it hid.
    pub fn unbind(&mut self, symbol: Symbol) {
        let outer = self
            .hidden
            .iter_mut()
            .rev()
            .filter(|entry| entry.0 == symbol)
            .find_map(|entry| entry.1.take());
        self.replace(symbol, outer.unwrap_or_default());
    }

    /// The nearest hidden binding that has a value.
    pub fn outer(&self, symbol: Symbol) -> Option<&Variable> {
        let bindings = self.hidden.iter().rev().filter(|entry| entry.0 == symbol);
        bindings
            .filter_map(|entry| entry.1.as_ref())
            .find(|variable| !matches!(variable.value, Value::Unset))
    }

    /// Swaps the global binding with the visible one. A second call undoes it.
    pub fn swap_global(&mut self, symbol: Symbol) {
        let Some(at) = self
            .hidden
            .iter()
            .position(|entry| entry.0 == symbol && entry.1.is_some())
        else {
            return;
        };
        let global = self.hidden[at].1.take().unwrap_or_default();
        self.hidden[at].1 = Some(self.replace(symbol, global));
    }
}
