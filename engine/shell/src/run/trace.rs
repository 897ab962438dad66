//! `set -x`.

use crate::characters::characters;
use crate::code::{Arithmetic, Assignment, Instruction};
use crate::flow::Result;
use crate::options::Opt;
use crate::state::heading;
use crate::values::{Element, Scalar, Str};
use crate::variables::Symbol;
use crate::{Shell, quote};
use bstr::ByteSlice;
use tellin_os::STDERR;

impl Shell {
    #[cold]
    pub(crate) fn trace(&mut self, text: &[u8]) {
        let template = self.text(Symbol::PS4).unwrap_or_default();
        let builtin = std::mem::take(&mut self.position.builtin);
        self.options.set(Opt::XTRACE, false);
        let prefix = self.expand_prompt(&template).unwrap_or(template);
        self.options.set(Opt::XTRACE, true);
        self.position.builtin = builtin;
        let lead = characters(&prefix, self.variables.utf8())
            .next()
            .unwrap_or_default()
            .repeat(self.nesting.trace as usize);
        let fd = self.computed.trace_descriptor.unwrap_or(STDERR);
        // A trace that cannot be written does not change what the script does.
        let _ = self.write(fd, &[&lead, &prefix[..], text, b"\n"].concat());
    }

    pub(crate) fn trace_words(&mut self, words: &[Str]) {
        let utf8 = self.variables.utf8();
        self.trace(
            &words
                .iter()
                .map(|word| quote::traced(word, utf8))
                .collect::<Vec<_>>()
                .join(&b' '),
        );
    }

    /// An array that is given to `declare` or its kin is shown expanded.
    pub(crate) fn trace_array(&mut self, name: &[u8], append: bool, elements: &[Element]) {
        let operator = |append| if append { &b"+="[..] } else { b"=" };
        let shown = |element: &Element| match element {
            Element::Items(items) => items.iter().map(|item| quote::single(item)).collect(),
            Element::Keyed { key, value, append } => {
                vec![
                    [
                        b"[",
                        &quote::single(key)[..],
                        b"]",
                        operator(*append),
                        &quote::single(value),
                    ]
                    .concat(),
                ]
            }
        };
        let inside = elements
            .iter()
            .flat_map(shown)
            .collect::<Vec<_>>()
            .join(&b' ');
        self.trace(&[name, operator(append), b"(", &inside, b")"].concat());
    }

    /// An array is shown as it was written.
    pub(super) fn trace_assignment(&mut self, assignment: &Assignment, value: Option<&Scalar>) {
        let mut text = [
            self.symbols.name(assignment.variable),
            assignment.source.clone(),
        ]
        .concat();
        if let Some(value) = value {
            let start = if assignment.subscript.is_some() {
                text.find("]=").or(text.find("]+=")).unwrap_or(0)
            } else {
                0
            };
            text.truncate(start + text[start..].find_byte(b'=').map_or(0, |at| at + 1));
            if !value.is_empty() {
                text.extend(quote::traced(
                    &value.clone().into_text(),
                    self.variables.utf8(),
                ));
            }
        }
        self.trace(&text);
    }

    /// The first line of `for`, `select` or `case`.
    #[inline]
    pub(super) fn trace_heading(&mut self, instruction: &Instruction) {
        if self.options.has(Opt::XTRACE)
            && let Some(command) = &instruction.source
        {
            self.trace(heading(command).trim_ascii_end());
        }
    }

    #[inline]
    pub(super) fn trace_test(&mut self, words: &[&[u8]]) {
        if self.options.has(Opt::XTRACE) {
            let words: Vec<_> = words
                .iter()
                .map(|&word| if word.is_empty() { b"''" } else { word })
                .collect();
            self.trace(&[b"[[ ", &words.join(&b' ')[..], b" ]]"].concat());
        }
    }

    pub(super) fn evaluate_with_trace(&mut self, expression: &Arithmetic) -> Result<i64> {
        let text = self.word_text(&expression.word)?;
        self.trace(&[b"(( ", &text[..], b" ))"].concat());
        self.evaluate_text(&text)
    }
}
