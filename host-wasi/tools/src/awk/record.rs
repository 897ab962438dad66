//! The current record, and how text is cut into records and fields.

use super::value::{Numerals, Text, Value};
use crate::support::unicode::{blanks, char_offset, first_char};
use std::ops::Range;
use std::rc::Rc;
use tellin_text::bytes::{append, equal, positions};
use tellin_text::regex::Regex;
use tellin_text::stream::Reader;

#[derive(Clone)]
pub enum FieldRule {
    Blanks,
    Byte(u8),
    Characters,
    Separator(Rc<Regex>),
    /// `FPAT`.
    Content(Rc<Regex>),
    /// `FIELDWIDTHS`: how many characters to skip, then to take.
    Widths(Rc<[(usize, usize)]>),
}

impl FieldRule {
    pub fn split(&self, text: &[u8], utf8: bool, fields: &mut Vec<Range<usize>>) {
        fields.clear();
        let mut at = 0;
        match self {
            _ if text.is_empty() => {}
            Self::Blanks => {
                for index in positions(text, |lanes| blanks(lanes) | equal(lanes, b'\n')) {
                    if index > at {
                        fields.push(at..index);
                    }
                    at = index + 1;
                }
                fields.extend((at < text.len()).then_some(at..text.len()));
            }
            Self::Byte(separator) => {
                for index in positions(text, |lanes| equal(lanes, *separator)) {
                    fields.push(at..index);
                    at = index + 1;
                }
                fields.push(at..text.len());
            }
            Self::Characters => {
                while at < text.len() {
                    let length = if utf8 { first_char(&text[at..]).1 } else { 1 };
                    fields.push(at..at + length);
                    at += length;
                }
            }
            Self::Separator(regex) => {
                while let Some(found) = find_nonempty(regex, text, at) {
                    fields.push(at..found.start);
                    at = found.end;
                }
                fields.push(at..text.len());
            }
            Self::Content(regex) => {
                while at <= text.len()
                    && let Some(found) = regex.find_at(text, at)
                {
                    at = if found.is_empty() {
                        regex.step(text, found.end)
                    } else {
                        found.end
                    };
                    if !found.is_empty() || fields.last().is_none_or(|last| last.end != found.start)
                    {
                        fields.push(found);
                    }
                }
            }
            Self::Widths(widths) => {
                for &(skipped, taken) in widths.iter() {
                    let start = at + char_offset(&text[at..], skipped, utf8);
                    at = start + char_offset(&text[start..], taken, utf8);
                    fields.extend((start < text.len()).then_some(start..at));
                }
            }
        }
    }
}

fn find_nonempty(regex: &Regex, text: &[u8], mut from: usize) -> Option<Range<usize>> {
    while from < text.len() {
        match regex.find_at(text, from)? {
            found if found.is_empty() => from = regex.step(text, found.end),
            found => return Some(found),
        }
    }
    None
}

pub enum RecordRule {
    Byte(u8),
    /// The pattern finds blank lines.
    Paragraphs(Rc<Regex>),
    Separator(Rc<Regex>),
}

impl RecordRule {
    /// The next record and its terminator, if they are buffered. Otherwise the reader has ended or needs filling.
    #[inline]
    pub fn next<'a>(&self, reader: &'a mut Reader) -> Option<(&'a [u8], &'a [u8])> {
        let regex = match self {
            Self::Byte(separator) => {
                let length = reader.buffered_line(*separator)?;
                let line = reader.consume(length);
                return Some(line.split_at(length - usize::from(line[length - 1] == *separator)));
            }
            Self::Paragraphs(regex) => {
                reader.consume(
                    reader
                        .buffered()
                        .iter()
                        .take_while(|&&byte| byte == b'\n')
                        .count(),
                );
                regex
            }
            Self::Separator(regex) => regex,
        };
        let text = reader.buffered();
        let found = match find_nonempty(regex, text, 0) {
            Some(found) if found.end < text.len() || reader.ended() => found,
            None if reader.ended() && !text.is_empty() => {
                text.len()
                    - usize::from(matches!(self, Self::Paragraphs(_)) && text.ends_with(b"\n"))
                    ..text.len()
            }
            _ => return None,
        };
        Some(reader.consume(found.end).split_at(found.start))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Whole,
    /// `spans` is up to date.
    Split,
    /// `values` holds the fields, some of which were assigned.
    Edited,
    /// Likewise, and `text` has to be joined from them.
    Stale,
}

pub struct Record {
    pub numerals: Numerals,
    text: Rc<Vec<u8>>,
    /// The value of `$0` as a whole, unless it came from the input. Text stands for its own type only.
    assigned: Option<Value>,
    state: State,
    spans: Vec<Range<usize>>,
    values: Vec<Value>,
    pub rule: FieldRule,
    pub utf8: bool,
    /// `OFS`.
    pub joiner: Text,
    /// `CONVFMT`.
    pub format: Text,
}

impl Record {
    pub fn new(utf8: bool, numerals: Numerals) -> Self {
        Self {
            numerals,
            text: Rc::default(),
            assigned: None,
            state: State::Whole,
            spans: Vec::new(),
            values: Vec::new(),
            rule: FieldRule::Blanks,
            utf8,
            joiner: Text::new(b" "),
            format: Text::new(b"%.6g"),
        }
    }

    fn emptied(text: &mut Rc<Vec<u8>>) -> &mut Vec<u8> {
        if Rc::strong_count(text) > 1 {
            *text = Rc::default();
        }
        let bytes = Rc::make_mut(text);
        bytes.clear();
        bytes
    }

    #[inline]
    pub fn set_text(&mut self, text: &[u8]) {
        append(Self::emptied(&mut self.text), text);
        (self.state, self.assigned) = (State::Whole, None);
    }

    #[inline]
    pub fn text(&mut self) -> &Rc<Vec<u8>> {
        if self.state == State::Stale {
            let text = Self::emptied(&mut self.text);
            for (index, value) in self.values.iter().enumerate() {
                append(text, if index > 0 { &self.joiner } else { b"" });
                value.push_to(&self.format, text);
            }
            self.state = State::Edited;
        }
        &self.text
    }

    /// `NF`.
    #[inline]
    pub fn count(&mut self) -> usize {
        if self.state == State::Whole {
            self.rule.split(&self.text, self.utf8, &mut self.spans);
            self.state = State::Split;
        }
        if self.state == State::Split {
            self.spans.len()
        } else {
            self.values.len()
        }
    }

    #[inline]
    pub fn field(&mut self, number: usize) -> Value {
        if number == 0 {
            let text = Text::Shared(self.text().clone());
            return match &self.assigned {
                None => Value::Input(text),
                Some(Value::Text(_)) => Value::Text(text),
                Some(other) => other.clone(),
            };
        } else if number > self.count() {
            return Value::text(b"");
        } else if self.state != State::Split {
            return self.values[number - 1].clone();
        }
        let span = &self.spans[number - 1];
        Value::Input(Text::prefix(&self.text[span.start..], span.len()))
    }

    #[inline]
    pub fn field_number(&mut self, number: usize) -> f64 {
        if (1..=self.count()).contains(&number) && self.state == State::Split {
            self.numerals
                .prefix(&self.text[self.spans[number - 1].clone()])
                .0
        } else {
            self.field(number).number(self.numerals)
        }
    }

    pub fn resize(&mut self, count: usize) {
        self.count();
        if self.state == State::Split {
            self.values.clear();
            self.values.extend(
                self.spans
                    .iter()
                    .map(|span| Value::Input(Text::prefix(&self.text[span.start..], span.len()))),
            );
        }
        self.values.resize(count, Value::text(b""));
        (self.state, self.assigned) = (State::Stale, Some(Value::text(b"")));
    }

    /// Adds empty fields up to this one, and leaves `$0` as it is.
    #[inline]
    pub fn reach(&mut self, number: usize) {
        if number > 0 && number > self.count() {
            let (was_stale, assigned) = (self.state == State::Stale, self.assigned.take());
            self.resize(number);
            self.assigned = assigned;
            if !was_stale {
                self.state = State::Edited;
            }
        }
    }

    pub fn set_field(&mut self, number: usize, value: Value) {
        if number == 0 {
            self.set_text(&value.to_text(&self.format));
            self.assigned = Some(value).filter(|value| !matches!(value, Value::Input(_)));
            return;
        }
        let count = self.count().max(number);
        self.resize(count);
        self.values[number - 1] = value;
    }
}
