//! Byte strings that are cheap to copy.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;
use std::{cmp, fmt};

const INLINE: usize = 22;

/// Short strings are stored in place, and long ones shared.
#[derive(Clone)]
pub struct Str(Storage);

#[derive(Clone)]
enum Storage {
    Inline(u8, [u8; INLINE]),
    Shared(Rc<Vec<u8>>),
}

impl Str {
    pub const EMPTY: Self = Self(Storage::Inline(0, [0; INLINE]));

    pub const fn of_byte(byte: u8) -> Self {
        Self(Storage::Inline(1, [byte; INLINE]))
    }

    /// Reuses the storage of a long string that is not shared, unless that would waste much of it.
    #[inline]
    pub fn overwrite(&mut self, text: &[u8]) {
        if let Storage::Shared(shared) = &mut self.0
            && let Some(bytes) =
                Rc::get_mut(shared).filter(|bytes| bytes.capacity() <= 4 * text.len() + 64)
        {
            return text.clone_into(bytes);
        }
        *self = text.into();
    }

    /// Appends in place, unless the string is shared.
    #[inline]
    pub fn push(&mut self, more: &[u8]) {
        match &mut self.0 {
            Storage::Shared(bytes) => Rc::make_mut(bytes).extend_from_slice(more),
            Storage::Inline(length, bytes) => {
                let start = usize::from(*length);
                if let Some(room) = bytes.get_mut(start..start + more.len()) {
                    room.copy_from_slice(more);
                    *length += more.len() as u8;
                } else {
                    *self = [&bytes[..start], more].concat().into();
                }
            }
        }
    }
}

impl Default for Str {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline(length, bytes) => &bytes[..usize::from(*length).min(INLINE)],
            Storage::Shared(bytes) => bytes,
        }
    }
}

impl From<&[u8]> for Str {
    #[inline]
    fn from(text: &[u8]) -> Self {
        if text.len() > INLINE {
            return Self(Storage::Shared(Rc::new(text.to_vec())));
        }
        let mut bytes = [0; INLINE];
        bytes[..text.len()].copy_from_slice(text);
        Self(Storage::Inline(text.len() as u8, bytes))
    }
}

impl From<Vec<u8>> for Str {
    fn from(text: Vec<u8>) -> Self {
        if text.len() > INLINE {
            Self(Storage::Shared(Rc::new(text)))
        } else {
            text[..].into()
        }
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<i64> for Str {
    #[inline]
    fn from(number: i64) -> Self {
        itoa::Buffer::new().format(number).into()
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Str {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Str {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl PartialEq<str> for Str {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl Eq for Str {}

impl Ord for Str {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Str {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

/// For messages: bytes that are not UTF-8 show as replacement characters.
impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(self))
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        bstr::BStr::new(self).fmt(formatter)
    }
}
