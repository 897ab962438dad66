//! Compiles assignments and arrays.

use super::{Compiler, Tildes};
use crate::code::{ArrayItem, Assigned, Assignment};
use tellin_syntax::braces::Braces;
use tellin_syntax::tree;
use tellin_syntax::tree::Part;

impl Compiler<'_> {
    pub fn assignment(&mut self, word: &tree::Word) -> Option<Assignment> {
        let assignment = tellin_syntax::Assignment::of(word)?;
        Some(Assignment {
            variable: self.shell.symbols().intern(&assignment.name),
            subscript: assignment.key.map(|key| self.subscript(&key)),
            append: assignment.append,
            value: match &assignment.value[..] {
                [Part::Array(elements)] => Assigned::Array(self.array(elements)),
                parts => Assigned::Scalar(self.word(parts, Tildes::Assignment)),
            },
            source: word.source_from(assignment.name.len()),
        })
    }

    pub fn array(&mut self, elements: &[tree::Word]) -> Box<[ArrayItem]> {
        elements
            .iter()
            .map(|element| self.array_item(element))
            .collect()
    }

    fn array_item(&mut self, element: &tree::Word) -> ArrayItem {
        let Some(keyed) = tellin_syntax::Assignment::of_element(element) else {
            return ArrayItem::Plain(self.argument(element));
        };
        let key = self.word(&keyed.key.unwrap_or_default(), Tildes::Nowhere);
        let value = self.word(&keyed.value, Tildes::Assignment);
        let has_braces = !key.waits && !value.waits && Braces::of(element, self.shell).is_some();
        ArrayItem::Keyed {
            key,
            append: keyed.append,
            value,
            plain: has_braces.then(|| self.argument(element)),
        }
    }
}
