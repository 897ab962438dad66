//! Expands a command's arguments to fields: through braces, splitting and patterns.

use super::{Peek, fallback};
use crate::code::{Argument, Braced, Name, Operation, Piece, Segment, Subscript, Word};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::sink::{Origin, Sink};
use crate::state::Expanded;
use crate::values::{Str, Value};
use crate::{Shell, fail};
use tellin_syntax::braces::MAX_WORDS;

impl Shell {
    /// Adds a word to `sink`, keeping track of what is quoted. `literal` is how its plain text counts.
    pub(super) fn pour(&mut self, sink: &mut Sink, word: &Word, literal: Origin) -> Result<()> {
        for segment in &word.segments {
            if let Piece::Text(text) = &segment.piece {
                sink.push(
                    text,
                    if segment.quoted {
                        Origin::Quoted
                    } else {
                        literal
                    },
                    self.variables.separators(),
                );
                continue;
            }
            let origin = if segment.quoted {
                Origin::Quoted
            } else {
                Origin::Expansion
            };
            match self.segment_value(segment)? {
                Expanded::One(value) if segment.may_vanish && value.is_empty() => {}
                Expanded::One(value) => {
                    sink.push(&value.into_text(), origin, self.variables.separators())
                }
                Expanded::Fallback => {
                    if !segment.may_vanish {
                        sink.push(b"", origin, self.variables.separators());
                    }
                    self.pour(sink, fallback(segment), Origin::Expansion)?;
                }
                Expanded::Many { items, joined } => {
                    let separators = self.variables.separators();
                    if let Some(gap) = unsplit_gap(segment)
                        .filter(|_| sink.splits && separators.first().is_empty())
                    {
                        sink.push(&items.join(gap), origin, separators);
                    } else if sink.splits
                        && if segment.quoted {
                            !joined
                        } else {
                            separators.first().is_empty()
                        }
                    {
                        sink.push_apart(items, origin, separators);
                    } else {
                        sink.push(
                            &self.join(&items, joined || sink.splits),
                            origin,
                            separators,
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// Appends the fields that `arguments` give.
    pub(crate) fn expand_arguments(
        &mut self,
        arguments: &[Argument],
        fields: &mut Vec<Str>,
    ) -> Result<()> {
        for argument in arguments {
            match argument {
                Argument::Constant(text) => fields.push(text.clone()),
                Argument::Word(word)
                    if let [segment] = &*word.segments
                        && let Some(value) = self.peek(segment) =>
                {
                    if self.is_one_field(word, segment, value) {
                        fields.push(value.to_text());
                    } else if let Some(count) = self.split_plainly(segment, value, fields) {
                        self.fuel.spend(count);
                    } else {
                        self.expand_fields(word, fields)?;
                    }
                }
                _ => self.expand_argument(argument, fields)?,
            }
        }
        Ok(())
    }

    /// Splits the value of a word's only segment, if that takes no [`Sink`]. Gives a measure of the work.
    #[inline(never)]
    fn split_plainly(
        &self,
        segment: &Segment,
        value: Peek,
        fields: &mut Vec<Str>,
    ) -> Option<usize> {
        let (Peek::Text(whole) | Peek::Part(whole, _)) = value else {
            return None;
        };
        // The script's own text is not split, nor what is in quotes within a default.
        let is_all_expansion = match &segment.piece {
            Piece::Text(_) => false,
            Piece::Parameter(parameter) => {
                !matches!(parameter.operation, Operation::Default { .. })
            }
            _ => true,
        };
        let (text, globs) = (value.bytes()?, !self.options.has(Opt::NOGLOB));
        (is_all_expansion
            && self
                .variables
                .separators()
                .split_plainly(whole, text, globs, fields))
        .then_some(text.len() * 4)
    }

    /// Copies the items of `"$@"` or `"${name[@]}"`. `None` for any other word.
    fn copy_items(&self, word: &Word, fields: &mut Vec<Str>) -> Option<usize> {
        let [
            Segment {
                piece: Piece::Parameter(parameter),
                quoted: true,
                ..
            },
        ] = &*word.segments
        else {
            return None;
        };
        if parameter.indirect
            || !matches!(parameter.operation, Operation::Value)
            || !self.expansion.prepared.is_empty()
        {
            return None;
        }
        let before = fields.len();
        match (parameter.name, &parameter.subscript) {
            (Name::Special(b'@'), None) => fields.extend_from_slice(&self.parameters.positionals),
            (Name::Variable(symbol), Some(Subscript::All { joined: false }))
                if let Value::Indexed(array) = self.peek_value(symbol)? =>
            {
                fields.reserve(array.len());
                array
                    .from(0)
                    .for_each(|(_, item)| fields.push(item.clone()));
            }
            _ => return None,
        }
        Some(fields.len() - before)
    }

    #[inline]
    fn is_list_reference(&self, word: &Word) -> bool {
        matches!(*word.segments, [Segment { piece: Piece::Variable(symbol), .. }] if self.refers_to_list(symbol))
    }

    #[inline(never)]
    fn expand_argument(&mut self, argument: &Argument, fields: &mut Vec<Str>) -> Result<()> {
        match argument {
            Argument::Constant(text) => fields.push(text.clone()),
            Argument::Word(word) if word.is_single && !self.is_list_reference(word) => {
                fields.push(self.word_text(word)?)
            }
            Argument::Word(word) if let Some(count) = self.copy_items(word, fields) => {
                self.fuel.spend(count * 32)
            }
            Argument::Word(word)
                if let [segment] = &*word.segments
                    && matches!(segment.piece, Piece::Arithmetic(_)) =>
            {
                let number = self.expanded_scalar(segment)?.into_text();
                let separators = self.variables.separators();
                separators.split_plainly(&number, &number, false, fields);
            }
            _ if let Some(field) = self.peek_joined_field(argument) => fields.push(field),
            Argument::Word(word) => _ = self.expand_fields(word, fields)?,
            Argument::Braced(braced) => match self.braced(braced)? {
                Some(arguments) => {
                    self.fuel.spend(arguments.len() * 32);
                    self.expand_arguments(arguments, fields)?;
                }
                None => _ = self.expand_fields(&braced.plain, fields)?,
            },
            Argument::Array(assignment) => fields.push(self.symbols.name(assignment.variable)),
        }
        Ok(())
    }

    /// The same, and if it holds patterns, gives how many paths they match.
    pub(crate) fn expand_and_count(
        &mut self,
        argument: &Argument,
        fields: &mut Vec<Str>,
    ) -> Result<Option<usize>> {
        let braced = match argument {
            Argument::Word(word) if !word.is_single => return self.expand_fields(word, fields),
            Argument::Braced(braced) => braced,
            _ => {
                return self
                    .expand_arguments(std::slice::from_ref(argument), fields)
                    .map(|()| None);
            }
        };
        let Some(arguments) = self.braced(braced)? else {
            return self.expand_fields(&braced.plain, fields);
        };
        let mut total = None;
        for argument in arguments {
            if let Some(count) = self.expand_and_count(argument, fields)? {
                *total.get_or_insert(0) += count;
            }
        }
        Ok(total)
    }

    /// The words that braces stand for, unless brace expansion is off.
    pub(super) fn braced<'a>(&mut self, braced: &'a Braced) -> Result<Option<&'a [Argument]>> {
        if !self.options.has(Opt::BRACEEXPAND) {
            return Ok(None);
        }
        let Some(braces) = &braced.braces else {
            return fail!(
                self,
                "brace expansion gives more than the limit of {MAX_WORDS} words"
            )
            .map_err(Flow::abort);
        };
        Ok(Some(
            braced
                .expanded
                .get_or_init(|| self.compiler().expand_braces(braces)),
        ))
    }

    /// If any field is a pattern, gives how many paths they match.
    fn expand_fields(&mut self, word: &Word, fields: &mut Vec<Str>) -> Result<Option<usize>> {
        let mut sink = self.take_sink();
        sink.splits = true;
        std::mem::swap(&mut sink.fields, fields);
        let start = sink.fields.len();
        self.pour(&mut sink, word, Origin::Literal)?;
        sink.end_word();
        std::mem::swap(&mut sink.fields, fields);
        self.fuel.spend((fields.len() - start) * 32);
        let mut matched = None;
        if !sink.patterns.is_empty() {
            matched = self.match_files(fields, std::mem::take(&mut sink.patterns))?;
        }
        self.scratch.sinks.push(sink);
        Ok(matched)
    }
}

/// When `IFS` is empty, `${!name[*]}` and `${!prefix*}` give one field even without quotes: what joins their items.
fn unsplit_gap(segment: &Segment) -> Option<&'static [u8]> {
    let (Piece::Parameter(parameter), false) = (&segment.piece, segment.quoted) else {
        return None;
    };
    match (&parameter.operation, &parameter.subscript) {
        (Operation::Keys, Some(Subscript::All { joined: true })) => Some(b" "),
        (Operation::Names { joined: true }, _) => Some(b""),
        _ => None,
    }
}
