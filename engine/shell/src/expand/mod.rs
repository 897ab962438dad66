//! Turns compiled words into text. Expanding never suspends: where a word runs commands, [`prepare`] works out its
//! segments first, and the expansion then picks up their values.

mod arguments;
mod arithmetic;
mod arrays;
mod glob;
mod parameter;
mod patterns;
mod peek;
mod peek_arithmetic;
mod peek_parameter;
mod prepare;
mod prompt;
mod replace;
mod slice;
mod strip;
mod subject;
mod text_words;
mod tilde;
mod transform;

pub use peek::Peek;
pub use text_words::TextWords;

use crate::code::{Name, Operation, Parameter, Piece, Segment, Word};
use crate::compile::Tildes;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::sink::Sink;
use crate::state::Expanded;
use crate::values::{Scalar, Str};
use crate::variables::{Attributes, Key, Place, Symbol};
use crate::{Shell, fail, report};
use tellin_syntax::{Parser, Text};

const MAX_TEXT_DEPTH: u32 = 100;

impl Shell {
    #[inline]
    fn segment_value(&mut self, segment: &Segment) -> Result<Expanded> {
        if !self.expansion.prepared.is_empty()
            && let Some(value) = self.expansion.prepared.remove(&std::ptr::from_ref(segment))
        {
            return Ok(value);
        }
        Ok(Expanded::One(match &segment.piece {
            Piece::Text(text) => text.clone().into(),
            Piece::Variable(symbol) if let Some(list) = self.referred_list(*symbol) => {
                return Ok(list);
            }
            Piece::Variable(symbol) => match self.scalar(*symbol).map_err(Flow::abort)? {
                Some(value) => value,
                None => self.missing(|shell| shell.symbols.name(*symbol).to_string())?,
            },
            Piece::Positional(number) => match self.parameters.numbered(*number) {
                Some(value) => value.into(),
                None => self.missing(|_| format!("${number}"))?,
            },
            Piece::Arithmetic(arithmetic) => Scalar::Integer(
                self.evaluate_in_full(arithmetic)
                    .map_err(Flow::miscalculated)?,
            ),
            Piece::Parameter(parameter) => return self.parameter(parameter).map_err(Flow::abort),
            _ => return self.rare_value(segment),
        }))
    }

    #[inline(never)]
    fn rare_value(&mut self, segment: &Segment) -> Result<Expanded> {
        match &segment.piece {
            Piece::Tilde(prefix) => Ok(Expanded::One(self.tilde(prefix).into())),
            Piece::Subscript(key) => {
                let quoted = |&byte: &u8| {
                    b"$`'\"\\"
                        .contains(&byte)
                        .then_some(b'\\')
                        .into_iter()
                        .chain([byte])
                };
                Ok(Expanded::One(
                    self.word_text(key)?
                        .iter()
                        .flat_map(quoted)
                        .collect::<Vec<_>>()
                        .into(),
                ))
            }
            Piece::Invalid(message) => fail!(self, "{message}").map_err(Flow::abort),
            _ => self.prepare_now(segment),
        }
    }

    /// The items, if `symbol` is a reference to `name[@]` or `name[*]`.
    #[inline]
    fn referred_list(&mut self, symbol: Symbol) -> Option<Expanded> {
        self.refers_to_list(symbol).then_some(())?;
        let Ok(Some(Place {
            symbol,
            key: Some(Key::All { joined }),
        })) = self.place_to_read(symbol)
        else {
            return None;
        };
        Some(Expanded::Many {
            items: self.value(symbol).items(),
            joined,
        })
    }

    #[inline]
    fn refers_to_list(&self, symbol: Symbol) -> bool {
        self.variables.get(symbol).has(Attributes::REFERENCE)
            && self
                .variables
                .text(symbol)
                .is_some_and(|name| name.ends_with(b"[@]") || name.ends_with(b"[*]"))
    }

    /// What an unset parameter gives.
    #[inline]
    fn missing(&mut self, name: impl FnOnce(&Self) -> String) -> Result<Scalar> {
        if self.options.has(Opt::NOUNSET) {
            Err(self.unbound(&name(self)))
        } else {
            Ok(Scalar::EMPTY)
        }
    }

    #[cold]
    pub(crate) fn unbound(&mut self, name: &str) -> Flow {
        report!(self, "{name}: unbound variable");
        self.fatal_expansion()
    }

    pub(crate) fn fatal_expansion(&self) -> Flow {
        let is_command_string =
            self.role.input == Some(b'c') && !self.role.subshell && !self.role.persistent;
        Flow::Fatal(if is_command_string && !self.options.has(Opt::ERREXIT) {
            127
        } else {
            1
        })
    }

    #[inline]
    pub(crate) fn segment_scalar(&mut self, segment: &Segment) -> Result<Scalar> {
        match self.peek(segment) {
            Some(value) => Ok(value.to_scalar()),
            None => self.expanded_scalar(segment),
        }
    }

    #[inline(never)]
    pub(crate) fn expanded_scalar(&mut self, segment: &Segment) -> Result<Scalar> {
        if let Piece::Parameter(parameter) = &segment.piece
            && let Parameter {
                name: Name::Special(letter @ (b'*' | b'@')),
                indirect: false,
                operation: Operation::Value,
                ..
            } = **parameter
            && self.expansion.prepared.is_empty()
        {
            let text = self.join(&self.parameters.positionals, letter == b'*');
            self.fuel.spend(text.len());
            return Ok(Scalar::Text(text));
        }
        match self.segment_value(segment)? {
            Expanded::One(value) => Ok(value),
            Expanded::Many { items, joined } => Ok(self.join(&items, joined).into()),
            Expanded::Fallback => self.word_scalar(fallback(segment)),
        }
    }

    fn join(&self, items: &[Str], joined: bool) -> Str {
        let gap = if joined {
            self.variables.separators().first()
        } else {
            b" "
        };
        Str::joining(items, gap)
    }

    /// Expands a word that is neither split nor matched against file names.
    #[inline]
    pub(crate) fn word_scalar(&mut self, word: &Word) -> Result<Scalar> {
        match &*word.segments {
            [segment] => self.segment_scalar(segment),
            _ => self.concatenation(&word.segments).map(Scalar::Text),
        }
    }

    #[inline]
    pub(crate) fn word_text(&mut self, word: &Word) -> Result<Str> {
        self.word_scalar(word).map(Scalar::into_text)
    }

    pub(crate) fn concatenation(&mut self, segments: &[Segment]) -> Result<Str> {
        let mut text = Str::EMPTY;
        for segment in segments {
            match self.peek(segment) {
                Some(value) => value.append_to(&mut text),
                None => Peek::from(&self.expanded_scalar(segment)?).append_to(&mut text),
            }
        }
        self.fuel.spend(text.len());
        Ok(text)
    }

    #[inline]
    fn take_sink(&mut self) -> Box<Sink> {
        self.scratch.sinks.pop().unwrap_or_default()
    }

    /// Expands text that was not known when the script was read, as one word.
    pub(crate) fn expand_word_text(&mut self, text: &[u8]) -> Result<Str> {
        let parts = Parser::new(&mut Text(text), self, self.position.line).word_parts();
        let word = self.compiler().word(&parts, Tildes::Nowhere);
        self.deeper_in_text(|shell| shell.word_text(&word))
    }

    /// The same for text that is read as a here document is.
    pub(crate) fn expand_document_text(&mut self, text: &[u8]) -> Result<Str> {
        let word = self.compile_document(text);
        self.deeper_in_text(|shell| shell.word_text(&word))
    }

    pub(crate) fn compile_document(&self, text: &[u8]) -> Word {
        let parts = Parser::new(&mut Text(text), self, self.position.line).document_parts();
        self.compiler().quoted_word(&parts)
    }

    fn deeper_in_text<T>(&mut self, expand: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.expansion.text_depth >= MAX_TEXT_DEPTH {
            return fail!(
                self,
                "expansions refer to each other deeper than the limit of {MAX_TEXT_DEPTH}"
            );
        }
        self.check_patience()?;
        self.expansion.text_depth += 1;
        let result = expand(self);
        self.expansion.text_depth -= 1;
        result
    }
}

fn fallback(segment: &Segment) -> &Word {
    match &segment.piece {
        Piece::Parameter(parameter)
            if let Operation::Default { word, .. } = &parameter.operation =>
        {
            word
        }
        _ => unreachable!("only a default gives a fallback"),
    }
}
