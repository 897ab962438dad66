use crate::support::prelude::*;

options! {
    mod opt;
    DECODE = "-d, --decode": "read it back",
    IGNORE_GARBAGE = "-i, --ignore-garbage": "when decoding, skip other characters",
    WRAP = "-w, --wrap=COLS": "break lines after COLS characters, by default 76; 0 is never",
}

pub const BASE64: Utility = utility!(
    recode,
    "Usage: base64 [OPTION]... [FILE]
Write data in letters and digits, or read it back.",
    opt
);

pub const BASE32: Utility = utility!(
    recode,
    "Usage: base32 [OPTION]... [FILE]
Write data in capitals and digits, or read it back.",
    opt
);

options! {
    mod basenc;
    BASE64 = "--base64": "as base64 does",
    BASE64URL = "--base64url": "likewise, with - and _",
    BASE32 = "--base32": "as base32 does",
    BASE32HEX = "--base32hex": "likewise, with 0 to 9 and A to V",
    BASE16 = "--base16": "in hexadecimal",
    BASE2MSBF = "--base2msbf": "in binary, with the highest bit first",
    BASE2LSBF = "--base2lsbf": "with the lowest bit first",
    Z85 = "--z85": "in ZeroMQ's base 85",
}

pub const BASENC: Utility = utility!(
    recode,
    "Usage: basenc OPTION... [FILE]
Write data in one of several alphabets, or read it back.",
    basenc,
    opt
);

pub struct Alphabet {
    letters: &'static [u8],
    /// How many bytes make how many letters.
    group: (usize, usize),
    /// Whether a byte's lowest bit comes first.
    is_mirrored: bool,
}

impl Alphabet {
    pub const OF_64: Self = Self::new(
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
        (3, 4),
    );
    pub const OF_32: Self = Self::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", (5, 8));
    const OF_85: Self = Self::new(
        b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
        (4, 5),
    );

    const fn new(letters: &'static [u8], group: (usize, usize)) -> Self {
        Self {
            letters,
            group,
            is_mirrored: false,
        }
    }

    fn chosen(utility: &str, args: &Arguments) -> Outcome<Self> {
        use basenc::{BASE2LSBF, BASE2MSBF, BASE16, BASE32, BASE32HEX, BASE64, BASE64URL, Z85};
        Ok(
            match (
                args.last_of(&[
                    BASE64, BASE64URL, BASE32, BASE32HEX, BASE16, BASE2MSBF, BASE2LSBF, Z85,
                ]),
                utility,
            ) {
                (Some(BASE64), _) | (_, "base64") => Self::OF_64,
                (Some(BASE32), _) | (_, "base32") => Self::OF_32,
                (Some(BASE64URL), _) => Self::new(
                    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
                    (3, 4),
                ),
                (Some(BASE32HEX), _) => Self::new(b"0123456789ABCDEFGHIJKLMNOPQRSTUV", (5, 8)),
                (Some(BASE16), _) => Self::new(b"0123456789ABCDEF", (1, 2)),
                (Some(Z85), _) => Self::OF_85,
                (Some(order), _) => Self {
                    is_mirrored: order == BASE2LSBF,
                    ..Self::new(b"01", (1, 8))
                },
                (None, _) => usage!("missing encoding type"),
            },
        )
    }

    fn is_padded(&self) -> bool {
        matches!(self.letters.len(), 32 | 64)
    }

    fn encode_85(&self, bytes: &[u8]) -> Vec<u8> {
        let digit = |word: &[u8; 4], place| {
            self.letters[(u32::from_be_bytes(*word) / 85u32.pow(place) % 85) as usize]
        };
        bytes
            .as_chunks()
            .0
            .iter()
            .flat_map(|word| [4, 3, 2, 1, 0].map(|place| digit(word, place)))
            .collect()
    }

    fn decode_85(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let add = |word: u32, &letter| {
            word.checked_mul(85)?
                .checked_add(memchr::memchr(letter, self.letters)? as u32)
        };
        let mut words = text
            .chunks_exact(5)
            .map(|group| group.iter().try_fold(0, add));
        words.all(|word| word.map(|word| out.extend(word.to_be_bytes())).is_some())
    }

    pub fn encode(&self, bytes: &[u8]) -> Vec<u8> {
        if self.letters.len() == 85 {
            return self.encode_85(bytes);
        }
        let (bits, mut text) = (
            self.letters.len().ilog2() as usize,
            Vec::with_capacity(bytes.len() * 8 / 5),
        );
        let (triples, rest) = if self.group.0 == 3 {
            bytes.as_chunks()
        } else {
            (&[][..], bytes)
        };
        for &[a, b, c] in triples {
            let word = u32::from_be_bytes([0, a, b, c]) as usize;
            text.extend_from_slice(&[18, 12, 6, 0].map(|shift| self.letters[word >> shift & 63]));
        }
        for group in rest.chunks(self.group.0) {
            let word = group
                .iter()
                .fold(0u64, |word, &byte| word << 8 | u64::from(byte))
                << (64 - 8 * group.len());
            let word = if self.is_mirrored {
                word.swap_bytes().reverse_bits()
            } else {
                word
            };
            let letter = |index: usize| {
                if index * bits < 8 * group.len() {
                    self.letters[(word << (index * bits) >> (64 - bits)) as usize]
                } else {
                    b'='
                }
            };
            text.extend((0..self.group.1).map(letter));
        }
        text
    }

    /// Returns false, after decoding what came before, at a character that does not belong.
    pub fn decode(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        if self.letters.len() == 85 {
            return self.decode_85(text, out);
        }
        let mut values = [None; 256];
        self.letters
            .iter()
            .zip(0u32..)
            .for_each(|(&letter, value)| values[usize::from(letter)] = Some(value));
        let (bits, mut word, mut held) = (self.letters.len().ilog2(), 0u32, 0);
        let mut padding = false;
        for (at, &letter) in text.iter().enumerate() {
            match values[usize::from(letter)] {
                Some(_) if padding && at % self.group.1 > 0 => return false,
                Some(value) => (word, held) = (word << bits | value, held + bits),
                // Padding may start only where a byte has just ended.
                None if letter == b'='
                    && self.is_padded()
                    && at % self.group.1 > 1
                    && held < bits =>
                {
                    held = 0
                }
                None => return false,
            }
            padding = letter == b'=';
            if held >= 8 {
                held -= 8;
                let byte = (word >> held) as u8;
                out.push(if self.is_mirrored {
                    byte.reverse_bits()
                } else {
                    byte
                });
            }
        }
        true
    }
}

async fn recode(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 1)?;
    let alphabet = Alphabet::chosen(cx.name, args)?;
    let (width, decodes, lenient) = (
        count_option(args, opt::WRAP, "wrap size")?.unwrap_or(76),
        args.has(opt::DECODE),
        args.has(opt::IGNORE_GARBAGE),
    );
    let mut reader = cx.input(inputs(&args.operands)[0]).await?;
    let (mut pending, mut column, mut ended) = (Vec::new(), 0, false);
    while !ended {
        let chunk = reader.next_chunk().await?;
        ended = chunk.is_none();
        match (chunk.unwrap_or_default(), decodes, lenient) {
            (chunk, false, _) => pending.extend_from_slice(chunk),
            (chunk, _, false) => {
                lines(chunk, b'\n').for_each(|line| pending.extend_from_slice(line))
            }
            (chunk, ..) => pending.extend(chunk.iter().filter(|byte| {
                (**byte == b'=' && alphabet.is_padded()) || alphabet.letters.contains(byte)
            })),
        }
        let partial = pending.len()
            % if decodes {
                alphabet.group.1
            } else {
                alphabet.group.0
            };
        let ready = &pending[..pending.len() - if ended { 0 } else { partial }];
        let is_cut_short = ended && partial > 0;
        // Of a group that is cut short, only base64 gives what it can.
        let ready = if is_cut_short
            && (alphabet.letters.len() == 85 || (decodes && alphabet.letters.len() == 32))
        {
            &[][..]
        } else {
            ready
        };
        if decodes && (!alphabet.decode(ready, &mut cx.out) || is_cut_short) {
            fail!("invalid input");
        } else if is_cut_short && alphabet.letters.len() == 85 {
            fail!("invalid input (length must be multiple of 4 characters)");
        }
        let mut letters = &*if decodes {
            Vec::new()
        } else {
            alphabet.encode(ready)
        };
        while width > 0
            && let Some(line) = letters.split_off(..width - column)
        {
            cx.out.line(line);
            column = 0;
        }
        cx.out.put(letters);
        column = column.saturating_add(letters.len());
        pending.drain(..ready.len());
        cx.out.flush().await?;
    }
    cx.out.extend((width > 0 && column > 0).then_some(b'\n'));
    Ok(())
}
