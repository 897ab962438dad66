//! RFC 1321.

use super::{Blocks, Fence};
use std::hint::black_box;

/// The first 32 bits after the point of the sines of 1 to 64, without their signs.
static SINES: [u32; 64] = [
    0xd76a_a478,
    0xe8c7_b756,
    0x2420_70db,
    0xc1bd_ceee,
    0xf57c_0faf,
    0x4787_c62a,
    0xa830_4613,
    0xfd46_9501,
    0x6980_98d8,
    0x8b44_f7af,
    0xffff_5bb1,
    0x895c_d7be,
    0x6b90_1122,
    0xfd98_7193,
    0xa679_438e,
    0x49b4_0821,
    0xf61e_2562,
    0xc040_b340,
    0x265e_5a51,
    0xe9b6_c7aa,
    0xd62f_105d,
    0x0244_1453,
    0xd8a1_e681,
    0xe7d3_fbc8,
    0x21e1_cde6,
    0xc337_07d6,
    0xf4d5_0d87,
    0x455a_14ed,
    0xa9e3_e905,
    0xfcef_a3f8,
    0x676f_02d9,
    0x8d2a_4c8a,
    0xfffa_3942,
    0x8771_f681,
    0x6d9d_6122,
    0xfde5_380c,
    0xa4be_ea44,
    0x4bde_cfa9,
    0xf6bb_4b60,
    0xbebf_bc70,
    0x289b_7ec6,
    0xeaa1_27fa,
    0xd4ef_3085,
    0x0488_1d05,
    0xd9d4_d039,
    0xe6db_99e5,
    0x1fa2_7cf8,
    0xc4ac_5665,
    0xf429_2244,
    0x432a_ff97,
    0xab94_23a7,
    0xfc93_a039,
    0x655b_59c3,
    0x8f0c_cc92,
    0xffef_f47d,
    0x8584_5dd1,
    0x6fa8_7e4f,
    0xfe2c_e6e0,
    0xa301_4314,
    0x4e08_11a1,
    0xf753_7e82,
    0xbd3a_f235,
    0x2ad7_d2bb,
    0xeb86_d391,
];
const ROTATIONS: [[u32; 4]; 4] = [
    [7, 12, 17, 22],
    [5, 9, 14, 20],
    [4, 11, 16, 23],
    [6, 10, 15, 21],
];

pub struct Md5 {
    state: [u32; 4],
    blocks: Blocks<64>,
}

impl Md5 {
    pub fn new() -> Self {
        Self {
            state: [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476],
            blocks: Blocks::EMPTY,
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.blocks.add(bytes, |block| {
            compress(&mut self.state, block, Fence::new())
        });
    }

    pub fn finish(mut self) -> [u8; 16] {
        self.blocks.pad(u64::to_le_bytes, |block| {
            compress(&mut self.state, block, Fence::new())
        });
        std::array::from_fn(|at| self.state[at / 4].to_le_bytes()[at % 4])
    }
}

#[inline(never)]
fn compress(state: &mut [u32; 4], block: &[u8; 64], fence: Fence<u32>) {
    let [mut a, mut b, mut c, mut d] = *state;
    // Known constants would be added last.
    let sines = black_box(&SINES);
    unrolled!(round in [0 1 2 3] {
        // Reading the words again is quicker than finding room for them.
        let words = black_box(block).as_chunks().0;
        unrolled!(step in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
            let word = words[[step, 5 * step + 1, 3 * step + 5, 7 * step][round] % 16];
            // Only `b` comes from the step before, so all that can do without it is summed first.
            let (early, late) = match round {
                0 => (0, d ^ (b & (c ^ d))),
                1 => (c & !d, b & d),
                2 => (0, b ^ fence.around(c ^ d)),
                _ => (0, c ^ (b | !d)),
            };
            let sum = fence.around(a).wrapping_add(u32::from_le_bytes(word));
            let sum = sum.wrapping_add(sines[16 * round + step]).wrapping_add(early);
            let turned = fence.around(sum).wrapping_add(late).rotate_left(ROTATIONS[round][step % 4]);
            (a, b, c, d) = (d, turned.wrapping_add(fence.around(b)), b, c);
            black_box(b);
        });
    });
    for (word, added) in state.iter_mut().zip([a, b, c, d]) {
        *word = word.wrapping_add(added);
    }
}
