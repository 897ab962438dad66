//! Values, and their conversions.

use super::array::{Array, Key};
use crate::support::unicode::is_space;
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;
use tellin_text::bytes::{append, same};
use tellin_text::printf::{Spec, parse_float_prefix};

pub type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::FixedState>;

const INLINE: usize = 22;

/// Bytes that are cheap to clone.
#[derive(Clone)]
pub enum Text {
    Inline(u8, [u8; INLINE]),
    Shared(Rc<Vec<u8>>),
}

/// Copies from `N` to twice `N` bytes in two moves, which is quicker than a call.
#[inline(always)]
fn copy_ends<const N: usize>(from: &[u8], to: &mut [u8; INLINE]) {
    to[..N].copy_from_slice(&from[..N]);
    to[from.len() - N..][..N].copy_from_slice(&from[from.len() - N..][..N]);
}

impl Text {
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        Self::prefix(bytes, bytes.len())
    }

    /// The first `length` bytes. Having more to hand allows a copy of fixed size.
    #[inline]
    pub fn prefix(bytes: &[u8], length: usize) -> Self {
        if length > INLINE {
            return Self::Shared(Rc::new(bytes[..length].to_vec()));
        }
        let padded = bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; INLINE];
            match length {
                16.. => copy_ends::<16>(&bytes[..length], &mut padded),
                8.. => copy_ends::<8>(&bytes[..length], &mut padded),
                4.. => copy_ends::<4>(&bytes[..length], &mut padded),
                2.. => copy_ends::<2>(&bytes[..length], &mut padded),
                _ => padded[0] = bytes.first().copied().unwrap_or(0),
            }
            padded
        });
        Self::Inline(length as u8, padded)
    }

    /// Appends in place, if nothing else shares the bytes.
    pub fn append(&mut self, more: &[u8]) {
        match self {
            Self::Shared(bytes) => append(Rc::make_mut(bytes), more),
            Self::Inline(length, bytes) if usize::from(*length) + more.len() <= INLINE => {
                bytes[usize::from(*length)..][..more.len()].copy_from_slice(more);
                *length += more.len() as u8;
            }
            Self::Inline(..) => *self = Self::Shared(Rc::new([self, more].concat())),
        }
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline(length, bytes) => &bytes[..usize::from(*length).min(INLINE)],
            Self::Shared(bytes) => bytes,
        }
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        same(self, other)
    }
}

impl Eq for Text {}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self);
    }
}

pub type SharedArray = Rc<RefCell<Array>>;

pub enum Origin {
    Global(u32),
    /// A caller's local variable.
    Stack(usize),
    Element(SharedArray, Key),
}

/// A whole-number key from `for (k in a)`. In gawk 5.2 it compares as a number once, unless it has been used as text
/// before, and is text from then on. Its copies change with it.
pub struct Subscript {
    pub whole: i64,
    is_text: Cell<bool>,
}

impl Subscript {
    pub fn new(whole: i64) -> Self {
        Self {
            whole,
            is_text: Cell::new(false),
        }
    }

    /// Returns whether it was text already.
    pub fn become_text(&self) -> bool {
        self.is_text.replace(true)
    }

    fn text(&self) -> Text {
        self.become_text();
        Key::Integer(self.whole).text()
    }
}

/// Which text is read as a number.
#[derive(Clone, Copy, Default)]
pub enum Numerals {
    #[default]
    Decimal,
    /// With `--posix`, all that C's `strtod` reads: also hexadecimal, and `inf` and `nan` without a sign.
    C,
}

impl Numerals {
    /// The number at the start of `text`, and where it ends: 0 if there is none.
    #[inline]
    pub fn prefix(self, text: &[u8]) -> (f64, usize) {
        match self {
            Self::Decimal => number_prefix(text),
            Self::C => parse_float_prefix(text),
        }
    }
}

#[derive(Clone, Default)]
pub enum Value {
    /// Not yet known to be a scalar or an array.
    #[default]
    Unset,
    /// A scalar that is both `""` and 0.
    Blank,
    /// A parameter that was given something unset. If it turns out to be an array, so does that.
    Alias(Rc<Origin>),
    Number(f64),
    Text(Text),
    /// Text that counts as a number if it looks like one.
    Input(Text),
    Subscript(Rc<Subscript>),
    Array(SharedArray),
    /// One of the program's patterns, as an argument.
    Regex(u32),
}

/// The decimal number at the start of `text`, and where it ends: 0 if there is none.
#[inline]
pub fn number_prefix(text: &[u8]) -> (f64, usize) {
    // Up to 15 digits and their power of ten are both exact, so one division rounds correctly.
    let (mut digits, mut scale, mut point, mut length) = (0i64, 1i64, 0, 0);
    for &byte in &text[..text.len().min(15)] {
        match byte {
            b'0'..=b'9' => {
                (digits, scale) = (
                    digits * 10 + i64::from(byte - b'0'),
                    scale * (1 + 9 * point),
                )
            }
            b'.' if point == 0 && length > 0 => point = 1,
            _ => break,
        }
        length += 1;
    }
    if length == 0 || matches!(text.get(length), Some(b'.' | b'e' | b'E' | b'0'..=b'9')) {
        return general_prefix(text);
    }
    (
        if scale == 1 {
            digits as f64
        } else {
            digits as f64 / scale as f64
        },
        length,
    )
}

fn general_prefix(text: &[u8]) -> (f64, usize) {
    let start = text.iter().take_while(|&&byte| is_space(byte)).count();
    let signed = usize::from(matches!(text.get(start), Some(b'+' | b'-')));
    match &text[start + signed..] {
        [b'0', b'x' | b'X', ..] => (0.0, start + signed + 1),
        [b'0'..=b'9' | b'.', ..] => parse_float_prefix(text),
        word if signed == 1 && word.len() == 3 => parse_float_prefix(text),
        _ => (0.0, 0),
    }
}

/// The number, if that is exactly what `value` is.
#[inline(always)]
pub fn as_integer(value: f64) -> Option<i64> {
    let whole = value as i64;
    (whole as f64 == value && whole != i64::MAX).then_some(whole)
}

/// Appends a whole number as such, and any other according to `format`.
pub fn push_number(value: f64, format: &[u8], out: &mut Vec<u8>) {
    if let Some(whole) = as_integer(value) {
        append(out, itoa::Buffer::new().format(whole).as_bytes());
    } else if !value.is_finite() {
        out.push(if value.is_sign_negative() { b'-' } else { b'+' });
        out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    } else if value.fract() == 0.0 {
        Spec {
            precision: Some(0),
            ..Spec::default()
        }
        .float(b'f', value, out);
    } else {
        let Some(percent) = memchr::memchr(b'%', format) else {
            return out.extend_from_slice(format);
        };
        let (spec, length) = Spec::parse(&format[percent + 1..], || 0);
        let (conversion, after) = format[percent + 1 + length..]
            .split_first()
            .unwrap_or((&b'g', &[]));
        out.extend_from_slice(&format[..percent]);
        match conversion {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => spec.integer(*conversion, value as i64, out),
            b'e' | b'f' | b'a' | b'E' | b'F' | b'G' => spec.float(*conversion, value, out),
            _ => spec.float(b'g', value, out),
        }
        out.extend_from_slice(after);
    }
}

impl Value {
    pub fn text(bytes: &[u8]) -> Self {
        Self::Text(Text::new(bytes))
    }

    pub fn input(bytes: &[u8]) -> Self {
        Self::Input(Text::new(bytes))
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    #[inline]
    pub fn flag(truth: bool) -> Self {
        Self::Number(u8::from(truth).into())
    }

    /// For a value that is known to be an array.
    pub fn array(&self) -> SharedArray {
        if let Self::Array(array) = self {
            array.clone()
        } else {
            SharedArray::default()
        }
    }

    /// A copy that shares no array with it.
    pub fn copied(&self) -> Self {
        let mut waiting = Vec::new();
        let copy = |value: &Self, waiting: &mut Vec<_>| {
            let Self::Array(original) = value else {
                return value.clone();
            };
            let copy = SharedArray::default();
            waiting.push((original.clone(), copy.clone()));
            Self::Array(copy)
        };
        let whole = copy(self, &mut waiting);
        while let Some((original, new)) = waiting.pop() {
            let elements = original
                .borrow()
                .0
                .iter()
                .map(|(key, value)| (key.clone(), copy(value, &mut waiting)))
                .collect();
            new.borrow_mut().0 = elements;
        }
        whole
    }

    /// How many bytes of text it holds.
    #[inline]
    pub fn size(&self) -> usize {
        if let Self::Text(text) | Self::Input(text) = self {
            text.len()
        } else {
            0
        }
    }

    #[inline(always)]
    pub fn number(&self, numerals: Numerals) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Text(text) | Self::Input(text) => numerals.prefix(text).0,
            Self::Subscript(subscript) => subscript.whole as f64,
            _ => 0.0,
        }
    }

    /// The number, if comparisons should treat it as one.
    #[inline]
    pub fn numeric(&self, numerals: Numerals) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Unset | Self::Blank | Self::Alias(_) => Some(0.0),
            Self::Input(text) => {
                let (value, length) = numerals.prefix(text);
                (length > 0 && text[length..].iter().all(|&byte| is_space(byte))).then_some(value)
            }
            Self::Subscript(subscript) => {
                subscript.become_text();
                None
            }
            _ => None,
        }
    }

    /// The number, if it counts as one in a comparison with `other`.
    #[inline]
    pub fn numeric_beside(&self, other: &Self, numerals: Numerals) -> Option<f64> {
        let Self::Subscript(subscript) = self else {
            return self.numeric(numerals);
        };
        let is_text =
            subscript.become_text() || matches!(other, Self::Unset | Self::Blank | Self::Alias(_));
        (!is_text).then_some(subscript.whole as f64)
    }

    #[inline]
    pub fn is_true(&self, numerals: Numerals) -> bool {
        match self.numeric(numerals) {
            Some(value) => value != 0.0,
            None => self.size() > 0 || matches!(self, Self::Subscript(_)),
        }
    }

    /// Appends it as text. `format` is for numbers with a fraction.
    #[inline]
    pub fn push_to(&self, format: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Number(value) => push_number(*value, format, out),
            Self::Text(text) | Self::Input(text) => append(out, text),
            Self::Subscript(subscript) => out.extend_from_slice(&subscript.text()),
            _ => {}
        }
    }

    #[inline]
    pub fn to_text(&self, format: &[u8]) -> Text {
        match self {
            Self::Text(text) | Self::Input(text) => text.clone(),
            Self::Subscript(subscript) => subscript.text(),
            _ => self.formatted(format),
        }
    }

    fn formatted(&self, format: &[u8]) -> Text {
        if let Self::Number(number) = self
            && let Some(whole) = as_integer(*number)
        {
            return Text::new(itoa::Buffer::new().format(whole).as_bytes());
        }
        let mut bytes = Vec::new();
        self.push_to(format, &mut bytes);
        Text::new(&bytes)
    }
}
