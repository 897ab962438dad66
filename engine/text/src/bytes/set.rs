//! Any set of bytes, as a test of whole stripes.

use super::{LANES, Lanes, Stripe, highest_bits, load, mask};

/// With more ranges than this, looking up each byte is quicker.
const MOST_RANGES: usize = 8;

pub struct ByteSet {
    members: [bool; 256],
    /// The first member of each range, and how many more it has.
    ranges: Vec<(Lanes, Lanes)>,
}

impl ByteSet {
    pub fn new(members: [bool; 256]) -> Self {
        let (mut ranges, mut first) = (Vec::new(), 0);
        for run in members.chunk_by(|a, b| a == b) {
            if run[0] {
                let more = run.len() - 1;
                ranges.push((Lanes::splat(first as u8), Lanes::splat(more as u8)));
            }
            first += run.len();
        }
        Self { members, ranges }
    }

    pub fn contains(&self, byte: u8) -> bool {
        self.members[usize::from(byte)]
    }

    /// One bit for each byte of `stripe` that is a member.
    #[inline]
    pub fn mask(&self, stripe: &Stripe) -> u64 {
        if self.ranges.len() > MOST_RANGES {
            let marks = stripe.map(|byte| u8::from(self.members[usize::from(byte)]) << 7);
            return mask(&marks, |lanes| lanes);
        }
        let mut found = [Lanes::splat(0); 4];
        for &(first, more) in &self.ranges {
            for (index, found) in found.iter_mut().enumerate() {
                let distance = load(&stripe[index * LANES..]) - first;
                *found |= distance.min(more).simd_eq(distance);
            }
        }
        highest_bits(found)
    }
}
