//! Finds the commands that have a [`Shortcut`].

use super::Compiler;
use crate::code::{Argument, Comparison, Orderings, Shortcut, Term};
use crate::flow::Flow;
use crate::values::plain_integer;
use crate::variables::Symbol;
use tellin_syntax::name_length;

/// Bounds the search for a name that comes twice.
const MAX_LOCALS: usize = 64;

impl Compiler<'_> {
    /// For a command that has nothing but `arguments`.
    pub(super) fn shortcut(&self, arguments: &[Argument]) -> Option<Shortcut> {
        let (name, operands) = arguments.split_first()?;
        let number = |argument: &Argument| plain_integer(argument.constant()?);
        Some(match (name.constant()?, operands) {
            (b":" | b"true", []) => Shortcut::Status(0),
            (b"false", []) => Shortcut::Status(1),
            (b"break", []) => Shortcut::Leave(Flow::Break(1)),
            (b"continue", []) => Shortcut::Leave(Flow::Continue(1)),
            (b"shift", []) => Shortcut::Shift(1),
            (b"shift", [count]) => Shortcut::Shift(number(count)?.try_into().ok()?),
            (b"return", []) => Shortcut::Return(None),
            (b"return", [status]) => Shortcut::Return(Some(number(status)? as i32 & 255)),
            (b"test", _) => Shortcut::Test(terms(arguments)?),
            (b"[", [.., last]) if last.constant()? == b"]" => {
                Shortcut::Test(terms(&arguments[..operands.len()])?)
            }
            (b"local", [_, ..]) if operands.len() <= MAX_LOCALS => {
                Shortcut::Local(self.local_names(operands)?)
            }
            (b"set", [first, ..]) if first.constant()? == b"--" => Shortcut::SetPositionals,
            (b"eval", _) => Shortcut::Eval(Default::default()),
            _ => return None,
        })
    }

    fn local_names(&self, operands: &[Argument]) -> Option<Box<[(Symbol, usize)]>> {
        let mut names = Vec::with_capacity(operands.len());
        for operand in operands {
            let text = operand.leading_text()?;
            let (name, rest) = text.split_at(name_length(text));
            let is_bare = rest.is_empty() && operand.constant().is_some();
            if name.is_empty() || !(is_bare || rest.starts_with(b"=")) {
                return None;
            }
            let symbol = self.shell.symbols().intern(name);
            if symbol.is_switch()
                || names
                    .iter()
                    .any(|earlier: &(Symbol, _)| earlier.0 == symbol)
            {
                return None;
            }
            names.push((symbol, name.len()));
        }
        Some(names.into())
    }
}

/// `words` starts with the command's name, and has no `]`.
fn terms(words: &[Argument]) -> Option<Box<[Term]>> {
    let constant = |at: usize| words.get(at)?.constant();
    let (mut terms, mut at, mut is_alternative) = (Vec::with_capacity(1), 1, false);
    loop {
        let has_not = constant(at) == Some(b"!");
        at += usize::from(has_not);
        let (comparison, is_opposite, operand, length) = match (constant(at), constant(at + 1)) {
            (_, Some(b"=" | b"==")) => (Comparison::Equal, false, at, 3),
            (_, Some(b"!=")) => (Comparison::Equal, true, at, 3),
            (_, Some(operator)) if let Some(orderings) = Orderings::of(operator) => {
                (Comparison::Integers(orderings), false, at, 3)
            }
            (Some(b"-z"), _) => (Comparison::Empty, false, at + 1, 2),
            (Some(b"-n"), _) => (Comparison::Empty, true, at + 1, 2),
            _ => (Comparison::Empty, true, at, 1),
        };
        terms.push(Term {
            comparison,
            operand,
            is_negated: has_not != is_opposite,
            is_alternative,
        });
        at += length;
        if at == words.len() {
            // Up to four words, `test` goes by their number and not by its grammar.
            return (terms.len() == 1 || words.len() > 5).then(|| terms.into());
        }
        is_alternative = match constant(at)? {
            b"-a" => false,
            b"-o" => true,
            _ => return None,
        };
        at += 1;
    }
}
