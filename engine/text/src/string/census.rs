//! Finds the characters of UTF-8 text by number. A byte that is not part of a character counts as one of its own.

/// How many characters lie between two marks.
const STRIDE: usize = 32;

/// Where each character starts, from `start` on.
fn starts(text: &[u8], start: usize) -> impl Iterator<Item = usize> {
    let next = move |&at: &usize| {
        let length = match text[at] {
            ..0x80 => 1,
            _ => bstr::decode_utf8(&text[at..]).0.map_or(1, char::len_utf8),
        };
        Some(at + length).filter(|&next| next < text.len())
    };
    std::iter::successors(Some(start).filter(|&at| at < text.len()), next)
}

pub fn count(text: &[u8]) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        starts(text, 0).count()
    }
}

/// Past the last character, it gives the length.
pub fn offset(text: &[u8], index: usize) -> usize {
    match &text[..index.min(text.len())] {
        before if before.is_ascii() => before.len(),
        _ => starts(text, 0).nth(index).unwrap_or(text.len()),
    }
}

/// What one pass over a long text has found, so that no later question needs another.
pub struct Census {
    /// Where every [`STRIDE`]th character starts. ASCII needs none.
    marks: Vec<usize>,
}

impl Census {
    pub fn of(text: &[u8]) -> Self {
        let marks = (!text.is_ascii()).then(|| starts(text, 0).step_by(STRIDE).collect());
        Self {
            marks: marks.unwrap_or_default(),
        }
    }

    pub fn is_ascii(&self) -> bool {
        self.marks.is_empty()
    }

    /// `end` lies between two characters.
    pub fn characters_before(&self, text: &[u8], end: usize) -> usize {
        if self.is_ascii() || end == 0 {
            return end;
        }
        let mark = self.marks.partition_point(|&mark| mark <= end) - 1;
        mark * STRIDE + count(&text[self.marks[mark]..end])
    }

    pub fn offset_of(&self, text: &[u8], index: usize) -> usize {
        match self.marks.get(index / STRIDE) {
            Some(&mark) => mark + offset(&text[mark..], index % STRIDE),
            None if self.is_ascii() => index.min(text.len()),
            None => text.len(),
        }
    }
}
