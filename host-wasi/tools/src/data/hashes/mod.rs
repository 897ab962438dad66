//! MD5, SHA-1 and BLAKE2b, written so that wasmtime compiles them well.
//!
//! Each is one long chain of sums. Cranelift regroups such a chain, works out its parts several times over, and puts
//! each off until its result is stored. The usual crates then run at as little as a fifth of their speed. So these [`Fence`]
//! their sums, and pass the result of each step to `black_box`, which keeps the steps in order.

/// Runs `body` with each of the numbers as a constant.
macro_rules! unrolled {
    ($name:ident in [$($number:literal)*] $body:block) => {{
        $({
            let $name: usize = $number;
            $body
        })*
    }};
}

mod blake2b;
mod md5;
mod sha1;

pub use blake2b::Blake2b;
pub use md5::Md5;
pub use sha1::Sha1;
use std::hint::black_box;
use std::ops::BitXor;

/// A zero that no compiler knows of. A sum is not regrouped across an exclusive or with it. It must be passed to a
/// function that is never inlined, since within one Cranelift sees through `black_box`.
#[derive(Clone, Copy)]
struct Fence<T>(T);

impl<T: Default + BitXor<Output = T>> Fence<T> {
    #[inline(always)]
    fn new() -> Self {
        Self(black_box(T::default()))
    }

    #[inline(always)]
    fn around(self, sum: T) -> T {
        sum ^ self.0
    }
}

/// Cuts input into blocks. It holds back the last even if that is full, since BLAKE2b treats it differently.
struct Blocks<const SIZE: usize> {
    held: [u8; SIZE],
    filled: usize,
    total: u64,
}

impl<const SIZE: usize> Blocks<SIZE> {
    const EMPTY: Self = Self {
        held: [0; SIZE],
        filled: 0,
        total: 0,
    };

    fn add(&mut self, bytes: &[u8], mut compress: impl FnMut(&[u8; SIZE])) {
        self.total += bytes.len() as u64;
        let (start, rest) = bytes.split_at(bytes.len().min(SIZE - self.filled));
        self.held[self.filled..][..start.len()].copy_from_slice(start);
        self.filled += start.len();
        if rest.is_empty() {
            return;
        }
        compress(&self.held);
        let (whole, last) = rest.split_at((rest.len() - 1) / SIZE * SIZE);
        whole.as_chunks().0.iter().for_each(compress);
        self.held[..last.len()].copy_from_slice(last);
        self.filled = last.len();
    }

    /// Ends as MD5 and SHA-1 do: with a bit, zeros, and the number of bits as `encode` writes it.
    fn pad(mut self, encode: fn(u64) -> [u8; 8], mut compress: impl FnMut(&[u8; SIZE])) {
        let length = encode(self.total.wrapping_mul(8));
        self.add(&[0x80], &mut compress);
        let zeros = (2 * SIZE - length.len() - self.filled) % SIZE;
        self.add(&[0; SIZE][..zeros], &mut compress);
        self.add(&length, &mut compress);
        compress(&self.held);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ::sha1::Digest;

    #[test]
    fn they_agree_with_the_crates_however_the_input_is_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..400).chain([5000, 65_536]) {
            let text = Vec::from_iter((0..length).map(|_| random.u8(..)));
            let bytes = random.usize(1..=64);
            let (mut md5, mut sha1, mut blake2b) = (Md5::new(), Sha1::new(), Blake2b::new(bytes));
            let mut rest = &text[..];
            while let Some(piece) = rest.split_off(..random.usize(..=rest.len().max(1))) {
                md5.update(piece);
                sha1.update(piece);
                blake2b.update(piece);
            }
            assert_eq!(md5.finish()[..], ::md5::Md5::digest(&text)[..]);
            assert_eq!(sha1.finish()[..], ::sha1::Sha1::digest(&text)[..]);
            let expected = blake2b_simd::Params::new().hash_length(bytes).hash(&text);
            assert_eq!(blake2b.finish(), expected.as_bytes());
        }
    }
}
