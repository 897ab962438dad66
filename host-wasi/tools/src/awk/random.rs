//! gawk's random numbers, so that a seed gives the same sequence on every host: BSD's additive generator of degree 63,
//! whose results pass through a shuffling table.

const DEGREE: usize = 63;
const TABLE_SIZE: usize = 512;
const RANGE: f64 = (1u64 << 31) as f64;

pub struct Sequence {
    terms: [u32; DEGREE],
    oldest: usize,
    table: [u32; TABLE_SIZE],
    last: u32,
}

/// Park and Miller's generator, which spreads the seed over the first terms.
fn minimal_standard(previous: u32) -> u32 {
    let previous = match previous as i32 {
        0 => 123_459_876,
        other => other,
    };
    let next = 16_807 * (previous % 127_773) - 2_836 * (previous / 127_773);
    (if next < 0 { next + i32::MAX } else { next }) as u32
}

impl Sequence {
    pub fn new(seed: u32) -> Box<Self> {
        let mut sequence = Box::new(Self {
            terms: [seed; DEGREE],
            oldest: 0,
            table: [0; TABLE_SIZE],
            last: 0,
        });
        for index in 1..DEGREE {
            sequence.terms[index] = minimal_standard(sequence.terms[index - 1]);
        }
        for index in 0..TABLE_SIZE {
            sequence.table[index] = sequence.next_term();
        }
        sequence.last = sequence.next_term();
        for _ in 0..10 * DEGREE {
            sequence.next_shuffled();
        }
        sequence
    }

    fn next_term(&mut self) -> u32 {
        let next = (self.oldest + 1) % DEGREE;
        self.terms[next] = self.terms[next].wrapping_add(self.terms[self.oldest]);
        self.oldest = next;
        self.terms[next] >> 1
    }

    fn next_shuffled(&mut self) -> u32 {
        let term = self.next_term();
        self.last = std::mem::replace(&mut self.table[self.last as usize % TABLE_SIZE], term);
        self.last
    }

    /// At least 0, and less than 1.
    pub fn fraction(&mut self) -> f64 {
        loop {
            let low = f64::from(self.next_shuffled());
            let high = f64::from(self.next_shuffled());
            // Adding the half rounds as gawk does.
            let fraction = 0.5 + (low / RANGE + high) / RANGE - 0.5;
            if fraction < 1.0 {
                return fraction;
            }
        }
    }
}
