//! Looking at bytes sixteen at a time, and moving short runs of them.
//!
//! Lines and fields are short. For them, the call of `memchr`, `memcpy` or `memcmp` costs more than the work, above all
//! in WebAssembly, where a copy leaves the guest and a comparison goes byte by byte.

mod positions;
mod set;
mod short;

pub use positions::{Positions, count, find_near, line_spans, positions, rfind_near};
pub use set::ByteSet;
pub use short::{append, append_part, common_prefix, compare, same};
pub use wide::u8x16 as Lanes;
use wide::u64x2;

pub const LANES: usize = 16;
/// As many bytes as a mask has bits.
pub const STRIPE: usize = 64;
pub type Stripe = [u8; STRIPE];

/// The first sixteen bytes, with zeros for those that are missing.
#[inline(always)]
pub fn load(bytes: &[u8]) -> Lanes {
    match bytes.first_chunk() {
        Some(full) => Lanes::from_array(*full),
        None => {
            let (low, high) = two_words(bytes);
            let words = u64x2::from_array([low.to_le(), high.to_le()]);
            Lanes::from_ne_bytes(words.to_ne_bytes())
        }
    }
}

/// At most sixteen bytes as two words, with zeros for those that are missing.
#[inline(always)]
pub fn two_words(bytes: &[u8]) -> (u64, u64) {
    let high = bytes.last_chunk().map_or(0, |last| {
        u64::from_le_bytes(*last).unbounded_shr(8 * (LANES - bytes.len()) as u32)
    });
    (first_word(bytes), high)
}

/// The first eight bytes from the lowest up, with zeros for those that are missing.
#[inline(always)]
pub fn first_word(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_le_bytes(*word);
    }
    // The pieces may overlap.
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => {
            let (first, last) = (u32::from_le_bytes(first), u32::from_le_bytes(last));
            u64::from(first) | u64::from(last) << (8 * (bytes.len() - 4))
        }
        _ if bytes.is_empty() => 0,
        _ => {
            let placed = |at: usize| u64::from(bytes[at]) << (8 * at);
            placed(0) | placed(bytes.len() / 2) | placed(bytes.len() - 1)
        }
    }
}

/// A mask of the lowest `count` bits.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= STRIPE {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// The lanes that hold `byte`.
#[inline(always)]
pub fn equal(lanes: Lanes, byte: u8) -> Lanes {
    lanes.simd_eq(Lanes::splat(byte))
}

/// The lanes from `low` to `high`, both included.
#[inline(always)]
pub fn between(lanes: Lanes, low: u8, high: u8) -> Lanes {
    let distance = lanes - Lanes::splat(low);
    distance.min(Lanes::splat(high - low)).simd_eq(distance)
}

/// The results of a test of a stripe.
pub type Quarters = [Lanes; 4];

#[inline(always)]
pub fn quarters(each: impl Fn(usize) -> Lanes) -> Quarters {
    [each(0), each(1), each(2), each(3)]
}

/// The highest bit of each lane.
#[inline(always)]
pub fn highest_bits(results: Quarters) -> u64 {
    let part = |index: usize| u64::from(results[index].to_bitmask()) << (index * LANES);
    part(0) | part(1) | part(2) | part(3)
}

/// One bit for each byte of `stripe`: the highest of the lane that `test` gives for it.
#[inline(always)]
pub fn mask(stripe: &Stripe, test: impl Fn(Lanes) -> Lanes) -> u64 {
    highest_bits(quarters(|index| test(load(&stripe[index * LANES..]))))
}

/// Hands `each` the stripes of `text`, with where each starts and how long it is. Zeros fill up the last.
#[inline(always)]
pub fn for_stripes(text: &[u8], mut each: impl FnMut(&Stripe, usize, usize)) {
    let (mut start, mut padded) = (0, [0; STRIPE]);
    while start < text.len() {
        let rest = &text[start..];
        let stripe = match rest.first_chunk() {
            Some(full) => full,
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        each(stripe, start, rest.len().min(STRIPE));
        start += STRIPE;
    }
}

/// The numbers of the bits that are set, from the lowest up.
#[inline(always)]
pub fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

#[inline]
pub fn is_ascii(mut text: &[u8]) -> bool {
    while let Some((stripe, rest)) = text.split_first_chunk::<STRIPE>() {
        let part = |index: usize| load(&stripe[index * LANES..]);
        if (part(0) | part(1) | part(2) | part(3)).to_bitmask() != 0 {
            return false;
        }
        text = rest;
    }
    let seen = text.chunks(LANES).map(load);
    seen.fold(Lanes::splat(0), |all, lanes| all | lanes)
        .to_bitmask()
        == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    #[test]
    fn vectors_agree_with_a_byte_at_a_time() {
        let mut random = Rng::with_seed(1);
        for _ in 0..4000 {
            let alphabet = &b"a\n\0b\xffccccccccccc"[..random.usize(1..16)];
            let longest = [8, 40, 300][random.usize(..3)];
            let text: Vec<u8> = (0..random.usize(..longest))
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect();
            let needle = b"\n\0\xff"[random.usize(..3)];
            let places: Vec<usize> = (0..text.len()).filter(|&at| text[at] == needle).collect();
            let found = || positions(&text, |lanes| equal(lanes, needle));
            assert_eq!(found().collect::<Vec<_>>(), places);
            let skipped = random.usize(..places.len() + 2);
            let mut rest = found();
            assert_eq!(rest.nth(skipped), places.get(skipped).copied());
            assert_eq!(rest.next(), places.get(skipped + 1).copied());
            assert_eq!(count(needle, &text), places.len());
            assert_eq!(find_near(needle, &text), places.first().copied());
            assert_eq!(rfind_near(needle, &text), places.last().copied());
            assert_eq!(is_ascii(&text), text.is_ascii());

            let lines = text.split_inclusive(|&byte| byte == needle);
            let lines = lines.map(|line| line.strip_suffix(&[needle]).unwrap_or(line));
            assert!(line_spans(&text, needle).map(|span| &text[span]).eq(lines));

            let start = random.usize(..=text.len());
            let part = start..random.usize(start..=text.len());
            let within = Positions::within(&text, part.clone(), |lanes| equal(lanes, needle));
            assert!(within.eq(places.iter().copied().filter(|at| part.contains(at))));
            let mut out = b"x".to_vec();
            append(&mut out, &text);
            append_part(&mut out, &text, part.clone());
            assert_eq!(out, [b"x", &text[..], &text[part.clone()]].concat());

            let other = [&text[..part.start], &text[part.end..]].concat();
            assert_eq!(compare(&text, &other), text.cmp(&other));
            assert_eq!(compare(&other, &text), other.cmp(&text));
            let other = &other[..other.len().min(part.end)];
            assert_eq!(same(&text[..other.len()], other), text.starts_with(other));
        }
    }

    #[test]
    fn sets_mark_their_members() {
        let mut random = Rng::with_seed(2);
        for _ in 0..300 {
            let mut members = [false; 256];
            for _ in 0..random.usize(..14) {
                let low = random.usize(..256);
                members[low..(low + random.usize(1..20)).min(256)].fill(true);
            }
            let (set, stripe) = (ByteSet::new(members), [0; STRIPE].map(|_| random.u8(..)));
            let expected = (0..STRIPE).filter(|&at| members[usize::from(stripe[at])]);
            assert!(ones(set.mask(&stripe)).eq(expected));
        }
    }
}
