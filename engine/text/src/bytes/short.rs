//! Copies and comparisons of a few bytes, made of moves of fixed size.

use super::{LANES, first_word, load, two_words};
use std::cmp::Ordering;
use std::ops::Range;

/// Appends from `N` to twice `N` bytes, as two pieces that overlap.
#[inline(always)]
fn append_ends<const N: usize>(out: &mut Vec<u8>, bytes: &[u8]) {
    let last_start = bytes.len() - N;
    out.extend_from_slice(&bytes[..N]);
    out.truncate(out.len() - N + last_start);
    out.extend_from_slice(&bytes[last_start..][..N]);
}

/// `extend_from_slice` for bytes that are probably few.
#[inline]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    match bytes.len() {
        0 => {}
        1..=8 => {
            let end = out.len() + bytes.len();
            out.extend_from_slice(&first_word(bytes).to_le_bytes());
            out.truncate(end);
        }
        _ => append_many(out, bytes),
    }
}

fn append_many(out: &mut Vec<u8>, bytes: &[u8]) {
    match bytes.len() {
        8..=16 => append_ends::<8>(out, bytes),
        17..=32 => append_ends::<16>(out, bytes),
        33..=64 => append_ends::<32>(out, bytes),
        65..=128 => append_ends::<64>(out, bytes),
        _ => out.extend_from_slice(bytes),
    }
}

/// Appends `text[part]`. Having the text after it to hand, it copies too much and takes the rest back.
#[inline(always)]
pub fn append_part(out: &mut Vec<u8>, text: &[u8], part: Range<usize>) {
    const PIECE: usize = 2 * LANES;
    let (rest, length) = (&text[part.start..], part.end - part.start);
    match rest.first_chunk::<PIECE>() {
        Some(piece) if length <= PIECE => {
            let end = out.len() + length;
            out.extend_from_slice(piece);
            out.truncate(end);
        }
        _ => append_many(out, &rest[..length]),
    }
}

/// Where `a` and `b`, which are equally long, first differ.
#[inline(always)]
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let mut at = 0;
    while at < a.len() {
        let agreeing = load(&a[at..]).simd_eq(load(&b[at..a.len()])).to_bitmask();
        if agreeing != 0xffff {
            return Some(at + agreeing.trailing_ones() as usize);
        }
        at += LANES;
    }
    None
}

/// How many bytes at their starts are the same.
#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let shorter = a.len().min(b.len());
    first_difference(&a[..shorter], &b[..shorter]).unwrap_or(shorter)
}

/// `a == b`. It takes no time if they lie in the same place.
#[inline]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match (a, b) {
            ([a], [b]) => a == b,
            _ if a.len() <= LANES => two_words(a) == two_words(b),
            _ => std::ptr::eq(a, b) || first_difference(a, b).is_none(),
        }
}

/// `a.cmp(b)`.
#[inline]
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    if a.len().max(b.len()) <= size_of::<u64>() {
        let (first, second) = (first_word(a), first_word(b));
        // The lowest byte that differs, or a zero if none does.
        let at = (first ^ second).trailing_zeros() & !7;
        let rank = |word: u64, length: usize| (word.unbounded_shr(at) as u8 as usize) << 4 | length;
        return rank(first, a.len()).cmp(&rank(second, b.len()));
    }
    let common = common_prefix(a, b);
    a.get(common).cmp(&b.get(common))
}
