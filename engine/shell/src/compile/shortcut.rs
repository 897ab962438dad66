//! Finds the commands that have a [`Shortcut`].

use super::Compiler;
use crate::code::{Argument, Comparison, Orderings, Shortcut, Term};
use crate::flow::Flow;
use crate::options::{Family, Opt};
use crate::values::plain_integer;
use crate::variables::{Attributes, Symbol};
use tellin_syntax::{is_name, name_length};

/// Bounds the search for a name that comes twice.
const MAX_NAMES: usize = 64;

/// The options that scripts turn on and off as they go. No variable and no other option is tied to them.
const INDEPENDENT: [Opt; 6] = [
    Opt::ERREXIT,
    Opt::NOGLOB,
    Opt::NOUNSET,
    Opt::PIPEFAIL,
    Opt::ALLEXPORT,
    Opt::XTRACE,
];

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
            (b"local", _) => Shortcut::Local(self.names(operands)?),
            (b"export", _) => Shortcut::Mark(Attributes::EXPORTED, self.names(operands)?),
            (b"readonly", _) => Shortcut::Mark(Attributes::READONLY, self.names(operands)?),
            (b"unset", [first, ..]) => {
                let names = &operands[usize::from(first.constant()? == b"-v")..];
                let are_bare = names
                    .iter()
                    .all(|name| name.constant().is_some_and(is_name));
                Shortcut::Unset(are_bare.then(|| self.names(names))??)
            }
            (b"set", [first, ..]) if first.constant()? == b"--" => Shortcut::SetPositionals,
            (b"set", [_, ..]) => Shortcut::SetOptions(option_changes(operands)?),
            (b"eval", _) => Shortcut::Eval(Default::default()),
            _ => return None,
        })
    }

    /// Of operands that are all `name` or `name=value`.
    fn names(&self, operands: &[Argument]) -> Option<Box<[(Symbol, usize)]>> {
        (1..=MAX_NAMES).contains(&operands.len()).then_some(())?;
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

/// What the operands of `set` do, if they only name options that are [`INDEPENDENT`].
fn option_changes(mut operands: &[Argument]) -> Option<Box<[(Opt, bool)]>> {
    let mut changes = Vec::new();
    while let Some(operand) = operands.split_off_first() {
        let [sign @ (b'-' | b'+'), letters @ ..] = operand.constant()? else {
            return None;
        };
        (!letters.is_empty()).then_some(())?;
        for &letter in letters {
            let option = match letter {
                b'o' => Opt::named(Family::Set, operands.split_off_first()?.constant()?),
                _ => Opt::lettered(letter),
            };
            changes.push((
                option.filter(|option| INDEPENDENT.contains(option))?,
                *sign == b'-',
            ));
        }
    }
    Some(changes.into())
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
