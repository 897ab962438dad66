//! The word that `case` examines.
//!
//! Bash 5.2 expands a list in it to fields, and joins those with blanks. Its mark for an empty field, a DEL, stays in
//! the text if there are several, so `case "$@" in *" ")` does not match where the last parameter is empty.

use super::{Peek, fallback};
use crate::Shell;
use crate::code::{Name, Piece, Segment, Word};
use crate::flow::Result;
use crate::state::Expanded;
use crate::values::Str;

const EMPTY_FIELD: u8 = 0x7f;

impl Shell {
    #[inline(always)]
    pub(crate) fn case_subject(&mut self, word: &Word) -> Result<Str> {
        if word.is_single || !word.segments.iter().any(Segment::gives_list) {
            self.word_text(word)
        } else {
            self.subject_of_fields(word)
        }
    }

    #[inline(never)]
    fn subject_of_fields(&mut self, word: &Word) -> Result<Str> {
        let mut fields = vec![Str::EMPTY];
        self.extend_subject(word, false, &mut fields)?;
        if fields.len() > 1 {
            let empty = fields.iter_mut().filter(|field| field.is_empty());
            empty.for_each(|field| *field = Str::of_byte(EMPTY_FIELD));
        }
        let text = Str::joining(&fields, b" ");
        self.fuel.spend(text.len());
        Ok(text)
    }

    /// Goes on with the last of `fields`.
    fn extend_subject(
        &mut self,
        word: &Word,
        is_default: bool,
        fields: &mut Vec<Str>,
    ) -> Result<()> {
        for segment in &word.segments {
            let last = fields.len() - 1;
            match self.segment_value(segment)? {
                Expanded::One(value) => Peek::from(&value).append_to(&mut fields[last]),
                Expanded::Fallback => self.extend_subject(fallback(segment), true, fields)?,
                Expanded::Many {
                    items,
                    joined: false,
                } if is_default || self.keeps_fields(segment) => {
                    let mut items = items.into_iter();
                    fields[last].push(&items.next().unwrap_or_default());
                    fields.extend(items);
                }
                Expanded::Many { items, joined } => fields[last].push(&self.join(&items, joined)),
            }
        }
        Ok(())
    }

    /// Without quotes only `$@` does, and only if `IFS` starts with something other than a space.
    fn keeps_fields(&self, segment: &Segment) -> bool {
        let is_positionals = matches!(&segment.piece, Piece::Parameter(parameter) if matches!(parameter.name, Name::Special(b'@')));
        segment.quoted
            || (is_positionals && !matches!(self.variables.separators().first(), b"" | b" "))
    }
}
