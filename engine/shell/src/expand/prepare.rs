//! Works out the segments of words that run commands, in order, ahead of their expansion.

use super::fallback;
use super::parameter::Subject;
use crate::code::{
    Argument, ArrayItem, Assigned, Assignment, Operation, Parameter, Piece, Segment, Subscript,
    Word,
};
use crate::flow::{Flow, Result};
use crate::state::{Expanded, Fuel};
use crate::values::Scalar;
use crate::{Shell, fail};
use tellin_os::{Task, finish_now};

impl Shell {
    /// The word must be expanded next, and once.
    pub(crate) async fn prepare(&mut self, word: &Word) -> Result<()> {
        for segment in word
            .segments
            .iter()
            .filter(|segment| !matches!(segment.piece, Piece::Text(_)))
        {
            let value = if segment.waits {
                self.waiting_value(segment).await?
            } else {
                self.segment_value(segment)?
            };
            self.expansion.prepared.insert(segment, value);
        }
        Ok(())
    }

    pub(crate) async fn prepare_if_it_waits(&mut self, word: &Word) -> Result<()> {
        if word.waits {
            self.prepare(word).await
        } else {
            Ok(())
        }
    }

    pub(crate) fn prepare_arguments<'a>(
        &'a mut self,
        arguments: &'a [Argument],
    ) -> Task<'a, Result<()>> {
        Box::pin(async move {
            for argument in arguments {
                match argument {
                    Argument::Constant(_) => {}
                    Argument::Word(word) => self.prepare(word).await?,
                    Argument::Braced(braced) => match self.braced(braced)? {
                        Some(arguments) => self.prepare_arguments(arguments).await?,
                        None => self.prepare(&braced.plain).await?,
                    },
                    Argument::Array(assignment) => self.prepare_assignment(assignment).await?,
                }
            }
            Ok(())
        })
    }

    pub(crate) async fn prepare_assignment(&mut self, assignment: &Assignment) -> Result<()> {
        match &assignment.value {
            Assigned::Scalar(word) => self.prepare(word).await?,
            Assigned::Array(items) => {
                for item in items {
                    match item {
                        ArrayItem::Plain(argument) => {
                            self.prepare_arguments(std::slice::from_ref(argument))
                                .await?
                        }
                        ArrayItem::Keyed { key, value, .. } => {
                            self.prepare(key).await?;
                            self.prepare(value).await?;
                        }
                    }
                }
            }
        }
        match &assignment.subscript {
            Some(subscript) => self.prepare_if_it_waits(&subscript.word).await,
            None => Ok(()),
        }
    }

    fn waiting_value<'a>(&'a mut self, segment: &'a Segment) -> Task<'a, Result<Expanded>> {
        Box::pin(async move {
            let value = match &segment.piece {
                Piece::Substitution(body) => self.substitute(body).await?.into(),
                Piece::Process { writing, body } => {
                    self.substitute_process(body, *writing).await?.into()
                }
                Piece::Arithmetic(arithmetic) => {
                    self.prepare(&arithmetic.word).await?;
                    Scalar::Integer(self.evaluate(arithmetic).map_err(Flow::miscalculated)?)
                }
                Piece::Parameter(parameter) => {
                    return self
                        .waiting_parameter(parameter, segment)
                        .await
                        .map_err(Flow::abort);
                }
                Piece::Subscript(key) => {
                    self.prepare(key).await?;
                    return self.segment_value(segment);
                }
                _ => return self.segment_value(segment),
            };
            Ok(Expanded::One(value))
        })
    }

    async fn waiting_parameter(
        &mut self,
        parameter: &Parameter,
        segment: &Segment,
    ) -> Result<Expanded> {
        let mut words = parameter.words();
        if let Some(Subscript::Key(key)) = &parameter.subscript {
            self.prepare_if_it_waits(&key.word).await?;
            words.next();
        }
        let (target, subject) = self.subject(parameter)?;
        match parameter.operation {
            Operation::Default {
                operator, missing, ..
            } => {
                if self.is_missing(&subject, missing) != (operator == b'+') {
                    self.prepare(fallback(segment)).await?;
                }
            }
            Operation::Transform(b'P') if let Subject::One(prompt) = &subject => {
                return self
                    .expand_prompt_waiting(&prompt.clone().into_text())
                    .await
                    .map(|text| Expanded::One(text.into()));
            }
            _ if self.has_nothing_for(&parameter.operation, &subject) => {}
            _ => {
                for word in words {
                    self.prepare_if_it_waits(word).await?;
                }
            }
        }
        self.operate(&parameter.operation, &target, subject)
    }

    /// For text that is compiled in the middle of an expansion, such as a subscript in a variable's value.
    pub(super) fn prepare_now(&mut self, segment: &Segment) -> Result<Expanded> {
        let mut copy = self.clone();
        let (mut work, mut value) = (copy.waiting_value(segment), None);
        self.os.wait_in_place(&mut || {
            value = finish_now(&mut work);
            value.is_some()
        });
        // Other processes may have been kept waiting.
        self.fuel = Fuel::EMPTY;
        match value {
            Some(value) => value,
            None => fail!(
                self,
                "a command that sleeps or runs for long cannot be substituted here"
            )
            .map_err(Flow::abort),
        }
    }
}
