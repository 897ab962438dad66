//! `${name:offset:length}`.

use super::parameter::Subject;
use crate::code::Arithmetic;
use crate::flow::Result;
use crate::state::Expanded;
use crate::values::{Str, Value};
use crate::{Shell, fail};

impl Shell {
    pub(super) fn slice(
        &mut self,
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
        subject: Subject,
    ) -> Result<Expanded> {
        let offset = self.evaluate(offset)?;
        let length = length.map(|length| self.evaluate(length)).transpose()?;
        let (text, joined) = match &subject {
            Subject::Array {
                value: Value::Scalar(text),
                ..
            }
            | Subject::One(text) => (Some(text.clone().into_text()), false),
            Subject::Array { joined, .. } | Subject::Positionals { joined } => (None, *joined),
            Subject::Unset => return Ok(Expanded::NOTHING),
        };
        if let Some(text) = text {
            self.spend_on_characters(&text);
            return match self.substring(&text, offset, length) {
                Some(part) => Ok(Expanded::One(text.part(part).into())),
                None => fail!(self, "{}: substring expression < 0", length.unwrap_or(0)),
            };
        }
        let end = match &subject {
            Subject::Array {
                value: Value::Indexed(array),
                ..
            } => array.end(),
            Subject::Array { value, .. } => value.len() as i64 + 1,
            _ => self.parameters.positionals.len() as i64 + 1,
        };
        let start = if offset < 0 {
            offset.saturating_add(end)
        } else {
            offset
        };
        let count = match length {
            _ if start < 0 || start > end || end == 0 => 0,
            Some(length @ ..0) => return fail!(self, "{length}: substring expression < 0"),
            _ => length
                .and_then(|length| length.try_into().ok())
                .unwrap_or(usize::MAX),
        };
        let skipped = start.clamp(0, end) as usize;
        let items = match &subject {
            Subject::Array {
                value: Value::Indexed(array),
                ..
            } => array
                .from(start)
                .take(count)
                .map(|entry| entry.1.clone())
                .collect(),
            Subject::Array { value, .. } => value
                .items()
                .into_iter()
                .skip(skipped.saturating_sub(1))
                .take(count)
                .collect(),
            _ => [&self.parameters.name]
                .into_iter()
                .chain(self.parameters.positionals.iter())
                .skip(skipped)
                .take(count)
                .cloned()
                .collect(),
        };
        Ok(Expanded::Many { items, joined })
    }

    /// Text that does not change is read only once, but that cannot be told from here. So the fuel is capped: a loop
    /// over a long text still does many rounds on each filling.
    pub(super) fn spend_on_characters(&mut self, text: &[u8]) {
        self.fuel.spend((text.len() / 16).min(1024));
    }

    /// `None` if a negative `length` puts the end before the start.
    #[inline(never)]
    pub(super) fn substring<'a>(
        &self,
        text: &'a Str,
        offset: i64,
        length: Option<i64>,
    ) -> Option<&'a [u8]> {
        let (mut start, mut end) = (offset, length.map(|length| offset.saturating_add(length)));
        if offset < 0 || length.is_some_and(i64::is_negative) {
            let count = self.length_of(text) as i64;
            start = if offset < 0 {
                offset.saturating_add(count)
            } else {
                offset
            };
            if !(0..=count).contains(&start) {
                return Some(b"");
            }
            end =
                length.map(|length| length.saturating_add(if length < 0 { count } else { start }));
            if end.is_some_and(|end| end < start) {
                return None;
            }
        }
        let utf8 = self.variables.utf8();
        let byte = |index: i64| {
            let index = index.min(text.len() as i64) as usize;
            if utf8 {
                text.character_offset(index)
            } else {
                index
            }
        };
        Some(&text[byte(start)..end.map_or(text.len(), byte)])
    }
}
