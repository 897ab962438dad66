//! Compiles simple commands and redirections.

use super::{Compiler, Tildes};
use crate::code::{Argument, Assignment, Descriptor, Op, Redirect, Simple};
use tellin_syntax::tree;
use tellin_syntax::tree::RedirectOperator;

const DECLARATIONS: [&[u8]; 6] = [
    b"declare",
    b"typeset",
    b"local",
    b"export",
    b"readonly",
    b"alias",
];

impl Compiler<'_> {
    pub(super) fn simple(
        &mut self,
        assignments: &[tree::Word],
        words: &[tree::Word],
        redirects: &[tree::Redirect],
    ) -> Op {
        if let ([only], [], []) = (assignments, words, redirects)
            && let Some(assignment) = self.assignment(only)
        {
            return Op::Assign(Box::new(assignment));
        }
        let assignments: Vec<_> = assignments
            .iter()
            .filter_map(|word| self.assignment(word))
            .collect();
        let declares = words
            .first()
            .is_some_and(|name| DECLARATIONS.contains(&name.source()));
        let unsets = words.first().is_some_and(|name| name.source() == b"unset");
        let argument = |word| match unsets.then(|| self.element_reference(word)).flatten() {
            Some(reference) => Argument::Word(reference),
            None if declares => self.declared(word),
            None => self.argument(word),
        };
        let arguments: Box<[_]> = words.iter().map(argument).collect();
        let name = match arguments.first() {
            Some(Argument::Constant(name)) => Some((
                self.shell.symbols().intern(name),
                self.shell.builtin_index(name),
            )),
            _ => None,
        };
        let (waits, redirects) = (
            arguments.iter().any(Argument::waits) || assignments.iter().any(Assignment::waits),
            self.redirects(redirects),
        );
        let is_bare = assignments.is_empty() && redirects.is_empty() && !waits;
        let shortcut = is_bare.then(|| self.shortcut(&arguments)).flatten();
        Op::Simple(Box::new(Simple {
            has_arrays: arguments
                .iter()
                .any(|argument| matches!(argument, Argument::Array(_))),
            assignments: assignments.into(),
            arguments,
            redirects: redirects.into(),
            name,
            waits,
            shortcut,
        }))
    }

    pub(super) fn redirects(&mut self, redirects: &[tree::Redirect]) -> Box<[Redirect]> {
        let compile = |redirect: &tree::Redirect| Redirect {
            descriptor: match &redirect.descriptor {
                tree::Descriptor::Default => {
                    Descriptor::Number(redirect.operator.default_descriptor())
                }
                tree::Descriptor::Number(number) => Descriptor::Number(*number),
                tree::Descriptor::Variable(name) => Descriptor::Variable(name[..].into()),
            },
            operator: redirect.operator,
            target: match &redirect.document {
                Some(document) => Argument::Word(
                    self.quoted_word(document.get().map_or(&[], |body| body.parts())),
                ),
                None if redirect.operator == RedirectOperator::HereString => {
                    Argument::Word(self.word(redirect.target.parts(), Tildes::Leading))
                }
                None => self.argument(&redirect.target),
            },
            source: redirect.target.source_from(0),
        };
        redirects.iter().map(compile).collect()
    }
}
