//! The fast path for bases 16, 32 and 64: eight letters at a time, which stand for as many bytes as one has bits.

use data_encoding::{BitOrder, Encoding};
use tellin_text::bytes::first_word;

const NO_LETTER: u8 = 0xff;

pub struct Words {
    bits: usize,
    /// The letters for each value of twice `bits`.
    pairs: Box<[[u8; 2]; 1 << 12]>,
    values: [u8; 256],
}

impl Words {
    pub fn new(encoding: &Encoding) -> Option<Self> {
        let (specification, bits) = (encoding.specification(), encoding.bit_width());
        if bits < 4 || specification.bit_order != BitOrder::MostSignificantFirst {
            return None;
        }
        let letters = specification.symbols.as_bytes();
        let (mut pairs, mut values) = (Box::new([[0; 2]; 1 << 12]), [NO_LETTER; 256]);
        for (value, &first) in letters.iter().enumerate() {
            values[usize::from(first)] = value as u8;
            for (pair, &second) in pairs[value << bits..].iter_mut().zip(letters) {
                *pair = [first, second];
            }
        }
        Some(Self {
            bits,
            pairs,
            values,
        })
    }

    /// Encodes whole groups, and returns the bytes that are left.
    pub fn encode<'a>(&self, bytes: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        match self.bits {
            4 => self.encode_with::<4>(bytes, out),
            5 => self.encode_with::<5>(bytes, out),
            _ => self.encode_with::<6>(bytes, out),
        }
    }

    fn encode_with<'a, const BITS: usize>(&self, bytes: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        let ((groups, rest), start) = (bytes.as_chunks::<BITS>(), out.len());
        out.resize(start + 8 * groups.len(), 0);
        for (letters, group) in out[start..].as_chunks_mut::<8>().0.iter_mut().zip(groups) {
            let word = first_word(group).swap_bytes();
            let pair = |index: usize| {
                let value = word >> (64 - 2 * BITS * (index + 1)) & ((1 << (2 * BITS)) - 1);
                u64::from(u16::from_le_bytes(self.pairs[value as usize])) << (16 * index)
            };
            *letters = (pair(0) | pair(1) | pair(2) | pair(3)).to_le_bytes();
        }
        rest
    }

    /// Decodes up to the first group with padding or a fault, and returns the text that is left.
    pub fn decode<'a>(&self, text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        match self.bits {
            4 => self.decode_with::<4>(text, out),
            5 => self.decode_with::<5>(text, out),
            _ => self.decode_with::<6>(text, out),
        }
    }

    fn decode_with<'a, const BITS: usize>(&self, text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        let (groups, start, mut count) = (text.as_chunks::<8>().0, out.len(), 0);
        out.resize(start + BITS * groups.len(), 0);
        for (bytes, letters) in out[start..]
            .as_chunks_mut::<BITS>()
            .0
            .iter_mut()
            .zip(groups)
        {
            let (mut word, mut seen) = (0u64, 0);
            for &letter in letters {
                let value = self.values[usize::from(letter)];
                (word, seen) = (word << BITS | u64::from(value), seen | value);
            }
            if seen == NO_LETTER {
                break;
            }
            bytes.copy_from_slice(&word.to_be_bytes()[8 - BITS..]);
            count += 1;
        }
        out.truncate(start + BITS * count);
        &text[8 * count..]
    }
}

#[test]
fn words_give_what_the_library_does() {
    use data_encoding::{BASE32, BASE32HEX, BASE64, BASE64URL, HEXUPPER};
    let mut random = fastrand::Rng::with_seed(1);
    for encoding in [BASE64, BASE64URL, BASE32, BASE32HEX, HEXUPPER] {
        let words = Words::new(&encoding).unwrap();
        for length in 0..60 {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let (mut text, mut decoded) = (Vec::new(), Vec::new());
            let rest = encoding.encode(words.encode(&bytes, &mut text));
            text.extend(rest.bytes());
            assert_eq!(text, encoding.encode(&bytes).as_bytes());
            let rest = encoding.decode(words.decode(&text, &mut decoded)).unwrap();
            assert_eq!([decoded, rest].concat(), bytes);
            text.insert(random.usize(..=text.len()), b'*');
            assert!(words.decode(&text, &mut Vec::new()).contains(&b'*'));
        }
    }
}
