//! Scopes: the bindings that functions and commands make, and those that these hide.

use super::{Attributes, Symbol, Variable, Variables, prepared_slot};
use crate::values::Value;
use std::rc::Rc;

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
        if self.is_directly_in_function() {
            self.unbind_plain_locals();
        }
        let mut lasting = Vec::new();
        self.close_scope_with(|_, symbol, variable| {
            if variable.has(Attributes::LASTING) {
                lasting.push((symbol, variable));
            }
        });
        if !lasting.is_empty() {
            self.pass_on(lasting);
        }
    }

    /// Gives the variables that a closed scope hid what was to outlast it. An array stays hidden until its own scope is
    /// the innermost, and then takes the value as its first element.
    #[cold]
    fn pass_on(&mut self, lasting: Vec<(Symbol, Variable)>) {
        let scope = self.depth();
        for (symbol, variable) in lasting {
            let outer = self.edit(symbol);
            match (&mut outer.value, variable.value) {
                (Value::Indexed(_), value) if outer.scope < scope => {
                    self.bind(
                        symbol,
                        Variable {
                            value,
                            scope,
                            ..variable
                        },
                    );
                    continue;
                }
                (Value::Indexed(array), Value::Scalar(first)) => {
                    *Rc::make_mut(array).entry(0) = first.into_text()
                }
                (old, value) => *old = value,
            }
            self.add_attributes(symbol, variable.attributes - Attributes::LASTING);
        }
    }

    /// Ends the newest bindings of the innermost scope, for as long as neither they nor those they hide have attributes
    /// to act on.
    #[inline]
    fn unbind_plain_locals(&mut self) {
        let height = self.scopes.last().map_or(0, |scope| scope.1);
        while let Some([.., (symbol, Some(outer))]) = self.hidden.get(height..)
            && !outer.has(Attributes::EXPORTED)
            && !self.get(*symbol).has(Attributes::LASTING)
        {
            let last = self.hidden.len() - 1;
            self.swap_with_hidden(last);
            self.hidden.truncate(last);
        }
    }

    #[inline(always)]
    fn swap_with_hidden(&mut self, index: usize) {
        let symbol = self.hidden[index].0;
        self.prepare(symbol);
        if let Some(variable) = &mut self.hidden[index].1 {
            std::mem::swap(variable, prepared_slot(&mut self.chunks, symbol));
        }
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

    /// Where the bindings that are staged next will start.
    #[inline]
    pub fn height(&self) -> usize {
        self.hidden.len()
    }

    /// Readies a binding that is not exported, for the innermost scope. It waits where the one that it hides will lie.
    #[inline(always)]
    pub fn stage(&mut self, symbol: Symbol, variable: Variable) {
        self.hidden.push((symbol, Some(variable)));
    }

    pub fn drop_staged(&mut self, height: usize) {
        self.hidden.truncate(height);
    }

    #[inline]
    pub fn bind_staged(&mut self, height: usize) {
        for index in (height..self.hidden.len()).rev() {
            self.swap_with_hidden(index);
            // One that was in this scope already is replaced, and not hidden.
            if matches!(&self.hidden[index].1, Some(outer) if outer.scope == self.depth()) {
                self.hidden.remove(index);
            }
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
