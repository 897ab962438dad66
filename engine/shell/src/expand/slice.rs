//! `${name:offset:length}`.

use super::parameter::Subject;
use crate::characters::characters;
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
            return self
                .substring(&text, offset, length)
                .map(|text| Expanded::One(text.into()));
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

    fn substring(&mut self, text: &[u8], offset: i64, length: Option<i64>) -> Result<Str> {
        let reach = match length {
            Some(length) if offset >= 0 && length >= 0 => {
                offset.saturating_add(length).min(text.len() as i64) as usize
            }
            _ => text.len(),
        };
        self.fuel.spend(reach / 16);
        let is_wide = self.variables.utf8() && !text[..reach].is_ascii();
        let count = if is_wide {
            characters(text, true).count()
        } else {
            text.len()
        } as i64;
        let start = if offset < 0 {
            offset.saturating_add(count)
        } else {
            offset
        };
        if !(0..=count).contains(&start) {
            return Ok(Str::EMPTY);
        }
        let end = match length {
            Some(length @ ..0) if count.saturating_add(length) < start => {
                return fail!(self, "{length}: substring expression < 0");
            }
            Some(length @ ..0) => count + length,
            _ => start.saturating_add(length.unwrap_or(count)).min(count),
        };
        let byte = |index: i64| {
            if is_wide {
                characters(text, true)
                    .take(index as usize)
                    .map(<[u8]>::len)
                    .sum()
            } else {
                index as usize
            }
        };
        Ok(text[byte(start)..byte(end)].into())
    }
}
