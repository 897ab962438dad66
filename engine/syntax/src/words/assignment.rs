//! Words of the form `name[key]+=value`.

use super::name_length;
use crate::tree::{Part, Word};
use std::borrow::Cow;
use tellin_text::Str;

#[derive(Debug)]
pub struct Assignment<'a> {
    /// Empty for the `[key]=value` of an array's element.
    pub name: Str,
    pub key: Option<Vec<Part>>,
    pub append: bool,
    pub value: Cow<'a, [Part]>,
}

/// A part's index, and an offset in its text.
type PartOffset = (usize, usize);

struct Shape {
    name: usize,
    closing_bracket: Option<PartOffset>,
    append: bool,
    value: PartOffset,
}

impl<'a> Assignment<'a> {
    pub fn is_one(word: &Word) -> bool {
        shape(word.parts()).is_some_and(|shape| shape.name > 0)
    }

    pub fn of(word: &'a Word) -> Option<Self> {
        Self::split(word).filter(|assignment| !assignment.name.is_empty())
    }

    pub fn of_element(word: &'a Word) -> Option<Self> {
        Self::split(word)
            .filter(|assignment| assignment.name.is_empty() && assignment.key.is_some())
    }

    fn split(word: &'a Word) -> Option<Self> {
        let Shape {
            name,
            closing_bracket,
            append,
            value,
        } = shape(word.parts())?;
        Some(Self {
            name: word.source()[..name].into(),
            key: closing_bracket.map(|end| between(word.parts(), (0, name + 1), end)),
            append,
            value: match &word.parts()[value.0..] {
                [first, rest @ ..] if literal(first).len() == value.1 => rest.into(),
                _ => between(word.parts(), value, (word.parts().len(), 0)).into(),
            },
        })
    }
}

fn literal(part: &Part) -> &[u8] {
    if let Part::Literal(text) = part {
        text
    } else {
        b""
    }
}

fn shape(parts: &[Part]) -> Option<Shape> {
    let first = literal(parts.first()?);
    let name = name_length(first);
    let closing_bracket = if first.get(name) == Some(&b'[') {
        Some(closing_bracket(parts)?)
    } else {
        None
    };
    let (part, offset) = closing_bracket.map_or((0, name), |(part, offset)| (part, offset + 1));
    let rest = &literal(&parts[part])[offset..];
    let append = rest.starts_with(b"+=");
    let value = (part, offset + 1 + usize::from(append));
    (append || rest.starts_with(b"=")).then_some(Shape {
        name,
        closing_bracket,
        append,
        value,
    })
}

fn closing_bracket(parts: &[Part]) -> Option<PartOffset> {
    let mut depth = 0;
    for (index, part) in parts.iter().enumerate() {
        for (offset, &byte) in literal(part).iter().enumerate() {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            if byte == b']' && depth == 0 {
                return Some((index, offset));
            }
        }
    }
    None
}

fn between(parts: &[Part], start: PartOffset, end: PartOffset) -> Vec<Part> {
    let kept = parts.iter().enumerate().take(end.0 + 1).skip(start.0);
    kept.filter_map(|(index, part)| {
        let Part::Literal(text) = part else {
            return Some(part.clone());
        };
        let range = if index == start.0 { start.1 } else { 0 }..if index == end.0 {
            end.1
        } else {
            text.len()
        };
        (!range.is_empty()).then(|| Part::Literal(text.part(&text[range])))
    })
    .collect()
}
