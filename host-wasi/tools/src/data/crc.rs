//! The checksum of `cksum`: POSIX's polynomial, with the highest bit first.

use tellin_text::bytes::{LANES, load};

/// What a byte adds, for each number of bytes that follow it within a word.
static TABLES: [[u32; 256]; 4] = {
    let (mut tables, mut entry) = ([[0; 256]; 4], 0);
    while entry < 4 * 256 {
        let (mut crc, mut shifts) = ((entry as u32 % 256) << 24, 8 * (entry / 256 + 1));
        while shifts > 0 {
            (crc, shifts) = (crc << 1 ^ (0x04c1_1db7 * (crc >> 31)), shifts - 1);
        }
        tables[entry / 256][entry % 256] = crc;
        entry += 1;
    }
    tables
};

/// The polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so its 32nd power. A byte can therefore be removed by
/// adding it to those that come this much later.
const DISTANCES: [usize; 4] = [4 * (300 - 155), 4 * (300 - 117), 4 * (300 - 89), 4 * 300];
const SPAN: usize = DISTANCES[3];

fn add_by_tables(crc: u32, bytes: &[u8]) -> u32 {
    let (words, rest) = bytes.as_chunks();
    let crc = words.iter().fold(crc, |crc, word| {
        let mixed = crc ^ u32::from_be_bytes(*word);
        let part = |index: usize| TABLES[index][usize::from((mixed >> (8 * index)) as u8)];
        part(0) ^ part(1) ^ part(2) ^ part(3)
    });
    rest.iter().fold(crc, |crc, byte| {
        crc << 8 ^ TABLES[0][usize::from((crc >> 24) as u8 ^ byte)]
    })
}

/// Folds all but the end of a long text into that end, which leaves little to look up.
pub fn add(crc: u32, bytes: &[u8]) -> u32 {
    if bytes.len() < 4 * SPAN {
        return add_by_tables(crc, bytes);
    }
    let removed = (bytes.len() - SPAN) / LANES * LANES;
    // With zeros before it, so that every byte has its sources.
    let mut text = [&[0; SPAN], bytes].concat();
    for (byte, earlier) in text[SPAN..].iter_mut().zip(crc.to_be_bytes()) {
        *byte ^= earlier;
    }
    for at in (0..removed).step_by(LANES) {
        let window = &mut text[at..at + SPAN + LANES];
        let source = |index: usize| load(&window[SPAN - DISTANCES[index]..]);
        let sum = load(&window[SPAN..]) ^ source(0) ^ source(1) ^ source(2) ^ source(3);
        window[SPAN..].copy_from_slice(sum.as_array());
    }
    let (gone, end) = text.split_at_mut(SPAN + removed);
    for distance in DISTANCES {
        for (byte, source) in end.iter_mut().zip(&gone[gone.len() - distance..]) {
            *byte ^= source;
        }
    }
    add_by_tables(0, end)
}

#[test]
fn folding_keeps_the_checksum() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let bytes: Vec<u8> = (0..random.usize(..9 * SPAN))
            .map(|_| random.u8(..))
            .collect();
        let crc = random.u32(..);
        let singly = bytes.chunks(1).fold(crc, add_by_tables);
        assert_eq!(add(crc, &bytes), singly);
    }
}
