//! FIPS 180-4. The words that each step takes are worked out four at a time, well ahead of it.

use super::Blocks;
use std::hint::black_box;
use wide::{u8x16, u32x4};

const CONSTANTS: [u32; 4] = [0x5a82_7999, 0x6ed9_eba1, 0x8f1b_bcdc, 0xca62_c1d6];
/// The eighty steps come in so many fours.
const FOURS: usize = 20;

pub struct Sha1 {
    state: [u32; 5],
    blocks: Blocks<64>,
}

impl Sha1 {
    pub fn new() -> Self {
        Self {
            state: [
                0x6745_2301,
                0xefcd_ab89,
                0x98ba_dcfe,
                0x1032_5476,
                0xc3d2_e1f0,
            ],
            blocks: Blocks::EMPTY,
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.blocks
            .add(bytes, |block| compress(&mut self.state, block));
    }

    pub fn finish(mut self) -> [u8; 20] {
        self.blocks
            .pad(u64::to_be_bytes, |block| compress(&mut self.state, block));
        std::array::from_fn(|at| self.state[at / 4].to_be_bytes()[at % 4])
    }
}

#[inline(always)]
fn rotate(words: u32x4, bits: u32) -> u32x4 {
    words << bits | words >> (32 - bits)
}

/// The last two of `first`, and the first two of `second`.
#[inline(always)]
fn straddle(first: u32x4, second: u32x4) -> u32x4 {
    let ([_, _, a, b], [c, d, _, _]) = (first.to_array(), second.to_array());
    u32x4::from_array([a, b, c, d])
}

/// Works out the words of the four that has this `number`. Returns them with their constant added.
#[inline(always)]
fn schedule(fours: &mut [u32x4; FOURS], number: usize, block: &[u8; 64]) -> [u32; 4] {
    const BIG_ENDIAN: u8x16 =
        u8x16::from_array([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]);
    let back = |count: usize| fours[number - count];
    fours[number] = match number {
        0..4 => {
            let bytes = u8x16::from_array(block.as_chunks().0[number])
                .shuffle(BIG_ENDIAN)
                .to_array();
            let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
            u32x4::from_array([word(0), word(1), word(2), word(3)])
        }
        4..8 => {
            // The last word needs the first, which is added afterwards.
            let [_, a, b, c] = back(1).to_array();
            let mixed =
                back(4) ^ straddle(back(4), back(3)) ^ back(2) ^ u32x4::from_array([a, b, c, 0]);
            rotate(mixed, 1) ^ rotate(u32x4::from_array([0, 0, 0, mixed.to_array()[0]]), 2)
        }
        // The rule applied to itself looks back by 6, 16, 28 and 32 words, so the four need nothing of each other.
        _ => rotate(straddle(back(2), back(1)) ^ back(4) ^ back(7) ^ back(8), 2),
    };
    (fours[number] + u32x4::splat(CONSTANTS[number / 5])).to_array()
}

#[inline(never)]
fn compress(state: &mut [u32; 5], block: &[u8; 64]) {
    let [mut a, mut b, mut c, mut d, mut e] = *state;
    let (mut fours, mut words) = ([u32x4::splat(0); FOURS], [[0; 4]; FOURS]);
    unrolled!(four in [0 1 2 3] {
        words[four] = schedule(&mut fours, four, block);
    });
    unrolled!(four in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19] {
        if let Some(later) = words.get_mut(four + 4) {
            *later = schedule(&mut fours, four + 4, block);
            black_box(later);
        }
        unrolled!(step in [0 1 2 3] {
            let mixed = match four / 5 {
                0 => d ^ (b & (c ^ d)),
                2 => (b & c) | (d & (b | c)),
                _ => b ^ c ^ d,
            };
            let sum = e.wrapping_add(words[four][step]).wrapping_add(mixed);
            (a, b, c, d, e) = (sum.wrapping_add(a.rotate_left(5)), a, b.rotate_left(30), c, d);
            black_box(a);
        });
    });
    for (word, added) in state.iter_mut().zip([a, b, c, d, e]) {
        *word = word.wrapping_add(added);
    }
}
