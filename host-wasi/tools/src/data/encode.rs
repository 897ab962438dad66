use crate::support::prelude::*;

pub const BASE64: Utility = utility!(
    recode,
    "Usage: base64 [OPTION]... [FILE]
Write data in letters and digits, or read it back.
  -d, --decode          read it back
  -i, --ignore-garbage  when decoding, skip other characters
  -w, --wrap=COLS       break lines after COLS characters, by default 76; 0 is never"
);

pub const BASE32: Utility = utility!(
    recode,
    "Usage: base32 [OPTION]... [FILE]
Write data in capitals and digits, or read it back.
  -d, --decode          read it back
  -i, --ignore-garbage  when decoding, skip other characters
  -w, --wrap=COLS       break lines after COLS characters, by default 76; 0 is never"
);

pub struct Alphabet {
    letters: &'static [u8],
    /// How many bytes make how many letters.
    group: (usize, usize),
}

impl Alphabet {
    pub const OF_64: Self =
        Self { letters: b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", group: (3, 4) };
    pub const OF_32: Self = Self { letters: b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", group: (5, 8) };

    pub fn encode(&self, bytes: &[u8]) -> Vec<u8> {
        let (bits, mut text) = (self.letters.len().ilog2() as usize, Vec::with_capacity(bytes.len() * 8 / 5));
        let (triples, rest) = if self.group.0 == 3 { bytes.as_chunks() } else { (&[][..], bytes) };
        for &[a, b, c] in triples {
            let word = u32::from_be_bytes([0, a, b, c]) as usize;
            text.extend_from_slice(&[18, 12, 6, 0].map(|shift| self.letters[word >> shift & 63]));
        }
        for group in rest.chunks(self.group.0) {
            let word = group.iter().fold(0u64, |word, &byte| word << 8 | u64::from(byte)) << (64 - 8 * group.len());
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
        let mut values = [None; 256];
        self.letters.iter().zip(0u32..).for_each(|(&letter, value)| values[usize::from(letter)] = Some(value));
        let (bits, mut word, mut held) = (self.letters.len().ilog2(), 0u32, 0);
        for &letter in text {
            match values[usize::from(letter)] {
                Some(value) => (word, held) = (word << bits | value, held + bits),
                None if letter == b'=' => held = 0,
                None => return false,
            }
            if held >= 8 {
                held -= 8;
                out.push((word >> held) as u8);
            }
        }
        true
    }
}

async fn recode(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 1)?;
    let alphabet = if cx.name == "base32" { Alphabet::OF_32 } else { Alphabet::OF_64 };
    let (width, decodes, lenient) =
        (count_option(args, "-w", "wrap size")?.unwrap_or(76), args.has("-d"), args.has("-i"));
    let mut reader = cx.input(inputs(&args.operands)[0]).await?;
    let (mut pending, mut column, mut ended) = (Vec::new(), 0, false);
    while !ended {
        let chunk = reader.next_chunk().await?;
        ended = chunk.is_none();
        match (chunk.unwrap_or_default(), decodes, lenient) {
            (chunk, false, _) => pending.extend_from_slice(chunk),
            (chunk, _, false) => lines(chunk, b'\n').for_each(|line| pending.extend_from_slice(line)),
            (chunk, ..) => {
                pending.extend(chunk.iter().filter(|byte| **byte == b'=' || alphabet.letters.contains(byte)))
            }
        }
        let partial = pending.len() % if decodes { alphabet.group.1 } else { alphabet.group.0 };
        let ready = &pending[..pending.len() - if ended { 0 } else { partial }];
        if decodes && (!alphabet.decode(ready, &mut cx.out) || (ended && partial > 0)) {
            fail!("invalid input");
        }
        let mut letters = &*if decodes { Vec::new() } else { alphabet.encode(ready) };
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
