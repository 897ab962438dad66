//! RFC 7693, without a key.

use super::{Blocks, Fence};
use std::hint::black_box;

const SIZE: usize = 128;
const START: [u64; 8] = [
    0x6a09_e667_f3bc_c908,
    0xbb67_ae85_84ca_a73b,
    0x3c6e_f372_fe94_f82b,
    0xa54f_f53a_5f1d_36f1,
    0x510e_527f_ade6_82d1,
    0x9b05_688c_2b3e_6c1f,
    0x1f83_d9ab_fb41_bd6b,
    0x5be0_cd19_137e_2179,
];
/// The order in which each round takes the words of a block.
const ORDERS: [[usize; 16]; 10] = [
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
    [14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3],
    [11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4],
    [7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8],
    [9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13],
    [2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9],
    [12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11],
    [13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10],
    [6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5],
    [10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0],
];

pub struct Blake2b {
    state: [u64; 8],
    blocks: Blocks<SIZE>,
    /// Of the digest, in bytes: from 1 to 64.
    length: usize,
}

impl Blake2b {
    pub fn new(length: usize) -> Self {
        let mut state = START;
        state[0] ^= 0x0101_0000 | length as u64;
        Self {
            state,
            blocks: Blocks::EMPTY,
            length,
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let mut count = self.blocks.total - self.blocks.filled as u64;
        self.blocks.add(bytes, |block| {
            count += SIZE as u64;
            compress(&mut self.state, block, count, false, Fence::new());
        });
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.blocks.held[self.blocks.filled..].fill(0);
        compress(
            &mut self.state,
            &self.blocks.held,
            self.blocks.total,
            true,
            Fence::new(),
        );
        self.state.map(u64::to_le_bytes).as_flattened()[..self.length].into()
    }
}

/// Mixes two words into a column of `cells`, or with `slant` 1 into a diagonal.
#[inline(always)]
fn mix(cells: &mut [[u64; 4]; 4], column: usize, slant: usize, words: [u64; 2], fence: Fence<u64>) {
    let place = |row: usize| (column + row * slant) % 4;
    let (a, b) = (cells[0][place(0)], cells[1][place(1)]);
    let (c, d) = (cells[2][place(2)], cells[3][place(3)]);
    let a = fence.around(a).wrapping_add(words[0]).wrapping_add(b);
    let d = (d ^ a).rotate_right(32);
    let c = fence.around(c).wrapping_add(d);
    let b = (b ^ c).rotate_right(24);
    let a = fence.around(a).wrapping_add(words[1]).wrapping_add(b);
    let d = (d ^ a).rotate_right(16);
    let c = c.wrapping_add(d);
    let b = (b ^ c).rotate_right(63);
    black_box(b);
    (cells[0][place(0)], cells[1][place(1)]) = (a, b);
    (cells[2][place(2)], cells[3][place(3)]) = (c, d);
}

/// `count` is the number of bytes up to the end of this block.
#[inline(never)]
fn compress(
    state: &mut [u64; 8],
    block: &[u8; SIZE],
    count: u64,
    is_last: bool,
    fence: Fence<u64>,
) {
    let (own, fixed) = (state.as_chunks().0, START.as_chunks().0);
    let mut cells = [own[0], own[1], fixed[0], fixed[1]];
    cells[3][0] ^= count;
    cells[3][2] ^= if is_last { u64::MAX } else { 0 };
    unrolled!(round in [0 1 2 3 4 5 6 7 8 9 10 11] {
        // Reading the words again is quicker than finding room for them.
        let words = black_box(block).as_chunks().0;
        unrolled!(step in [0 1 2 3 4 5 6 7] {
            let first = u64::from_le_bytes(words[ORDERS[round % 10][2 * step]]);
            let second = u64::from_le_bytes(words[ORDERS[round % 10][2 * step + 1]]);
            mix(&mut cells, step % 4, step / 4, [first, second], fence);
        });
    });
    unrolled!(at in [0 1 2 3 4 5 6 7] {
        state[at] ^= cells[at / 4][at % 4] ^ cells[2 + at / 4][at % 4];
    });
}
