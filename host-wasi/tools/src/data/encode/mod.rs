mod words;

use crate::support::prelude::*;
use data_encoding::{BitOrder, DecodeError, Encoding, Specification};
use std::sync::LazyLock;
use tellin_text::bytes::append;
use words::Words;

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

const Z85_LETTERS: &[u8; 85] =
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

enum Alphabet {
    /// Each letter stands for so many bits.
    Bits(Encoding),
    Z85,
}

/// Like `strict`, but as in GNU's decoder the spare bits of the last letter may be anything.
fn lenient(strict: &Encoding) -> Encoding {
    let mut specification = strict.specification();
    specification.check_trailing_bits = false;
    specification.encoding().unwrap_or_else(|_| strict.clone())
}

/// Decodes base 64 whose padding is optional.
pub fn decode_base64(text: &str) -> Result<Vec<u8>, DecodeError> {
    static UNPADDED: LazyLock<Encoding> = LazyLock::new(|| lenient(&data_encoding::BASE64_NOPAD));
    UNPADDED.decode(text.trim_end_matches('=').as_bytes())
}

fn encode_85(bytes: &[u8]) -> Vec<u8> {
    let letters = |word: &[u8; 4]| {
        let digit = |place| u32::from_be_bytes(*word) / 85u32.pow(place) % 85;
        [4, 3, 2, 1, 0].map(|place| Z85_LETTERS[digit(place) as usize])
    };
    bytes.as_chunks().0.iter().flat_map(letters).collect()
}

fn decode_85(text: &[u8], out: &mut Vec<u8>) -> bool {
    let append = |word: u32, &letter| {
        let digit = memchr::memchr(letter, Z85_LETTERS)? as u32;
        word.checked_mul(85)?.checked_add(digit)
    };
    let mut words = text
        .chunks_exact(5)
        .map(|group| group.iter().try_fold(0, append));
    words.all(|word| word.map(|word| out.extend(word.to_be_bytes())).is_some())
}

/// Adds the bytes of the groups before the first faulty one, or else says where that starts.
fn decode_groups(encoding: &Encoding, text: &[u8], out: &mut Vec<u8>) -> Result<(), usize> {
    let start = out.len();
    out.resize(
        start + encoding.decode_len(text.len()).map_err(|_| 0usize)?,
        0,
    );
    let result = encoding.decode_mut(text, &mut out[start..]);
    out.truncate(start + result.unwrap_or_else(|partial| partial.written));
    result.map(drop).map_err(|partial| partial.read)
}

impl Alphabet {
    fn chosen(utility: &str, args: &Arguments) -> Outcome<Self> {
        use basenc::{BASE2LSBF, BASE2MSBF, BASE16, BASE32, BASE32HEX, BASE64, BASE64URL, Z85};
        let option = args.last_of(&[
            BASE64, BASE64URL, BASE32, BASE32HEX, BASE16, BASE2MSBF, BASE2LSBF, Z85,
        ]);
        let strict = match (option, utility) {
            (Some(BASE64), _) | (_, "base64") => data_encoding::BASE64,
            (Some(BASE32), _) | (_, "base32") => data_encoding::BASE32,
            (Some(BASE64URL), _) => data_encoding::BASE64URL,
            (Some(BASE32HEX), _) => data_encoding::BASE32HEX,
            (Some(BASE16), _) => data_encoding::HEXUPPER,
            (Some(Z85), _) => return Ok(Self::Z85),
            (Some(order), _) => {
                let mut binary = Specification::new();
                binary.symbols.push_str("01");
                if order == BASE2LSBF {
                    binary.bit_order = BitOrder::LeastSignificantFirst;
                }
                binary.encoding().map_err(|error| error.to_string())?
            }
            (None, _) => usage!("missing encoding type"),
        };
        Ok(Self::Bits(lenient(&strict)))
    }

    /// With the padding, if it has any.
    fn letters(&self) -> Vec<u8> {
        let Self::Bits(encoding) = self else {
            return Z85_LETTERS.into();
        };
        let Specification {
            mut symbols,
            padding,
            ..
        } = encoding.specification();
        symbols.extend(padding);
        symbols.into()
    }

    /// How many bytes make how many letters.
    fn group(&self) -> (usize, usize) {
        match self {
            Self::Bits(encoding) => (
                encoding.encode_align(),
                encoding.encode_len(encoding.encode_align()),
            ),
            Self::Z85 => (4, 5),
        }
    }

    /// The fast path, if it has one and `text` is long enough to repay its tables.
    fn words_for(&self, text: &[u8]) -> Option<Words> {
        match self {
            Self::Bits(encoding) if text.len() >= 1024 => Words::new(encoding),
            _ => None,
        }
    }

    fn encode(&self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Bits(encoding) => encoding.encode(bytes).into(),
            Self::Z85 => encode_85(bytes),
        }
    }

    /// Returns false, after decoding what came before, if a character does not belong or the last group is cut short.
    fn decode(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let size = self.group().1;
        let whole = &text[..text.len() - text.len() % size];
        let Self::Bits(encoding) = self else {
            return whole.len() == text.len() && decode_85(text, out);
        };
        let fault = match decode_groups(encoding, whole, out) {
            Ok(()) if whole.len() == text.len() => return true,
            Ok(()) => whole.len(),
            Err(fault) => fault,
        };
        // Of a group that is cut short, only base 64 gives what it can.
        if encoding.bit_width() == 6 || fault < whole.len() {
            let symbols = encoding.specification().symbols.into_bytes();
            let mut group: Vec<u8> = text[fault..]
                .iter()
                .copied()
                .take(size)
                .take_while(|letter| symbols.contains(letter))
                .collect();
            let complete_bytes = group.len() * encoding.bit_width() / 8;
            group.resize(size, symbols[0]);
            out.extend(
                encoding
                    .decode(&group)
                    .into_iter()
                    .flatten()
                    .take(complete_bytes),
            );
        }
        false
    }
}

async fn decode(
    cx: &mut Context,
    reader: &mut Reader,
    alphabet: &Alphabet,
    skips_garbage: bool,
) -> Outcome {
    let (mut is_letter, mut pending, mut words) = ([false; 256], Vec::new(), None);
    for letter in alphabet.letters() {
        is_letter[usize::from(letter)] = true;
    }
    loop {
        let chunk = reader.next_chunk().await?;
        let ready = match chunk {
            Some(chunk) => {
                if skips_garbage {
                    pending.extend(chunk.iter().filter(|&&byte| is_letter[usize::from(byte)]));
                } else {
                    lines(chunk, b'\n').for_each(|line| append(&mut pending, line));
                }
                pending.len() - pending.len() % alphabet.group().1
            }
            None => pending.len(),
        };
        let mut text = &pending[..ready];
        words = words.or_else(|| alphabet.words_for(text));
        if let Some(words) = &words {
            text = words.decode(text, &mut cx.out);
        }
        if !alphabet.decode(text, &mut cx.out) {
            fail!("invalid input");
        } else if chunk.is_none() {
            return Ok(());
        }
        pending.drain(..ready);
        cx.out.flush().await?;
    }
}

/// A `width` of 0 breaks no lines.
async fn encode(
    cx: &mut Context,
    reader: &mut Reader,
    alphabet: &Alphabet,
    width: usize,
) -> Outcome {
    let (mut pending, mut column, mut has_ended) = (Vec::new(), 0, false);
    let (mut words, mut encoded) = (None, Vec::new());
    while !has_ended {
        let chunk = reader.next_chunk().await?;
        has_ended = chunk.is_none();
        pending.extend_from_slice(chunk.unwrap_or_default());
        let partial = pending.len() % alphabet.group().0;
        if has_ended && partial > 0 && matches!(alphabet, Alphabet::Z85) {
            fail!("invalid input (length must be multiple of 4 characters)");
        }
        let ready = pending.len() - if has_ended { 0 } else { partial };
        let mut bytes = &pending[..ready];
        encoded.clear();
        words = words.or_else(|| alphabet.words_for(bytes));
        if let Some(words) = &words {
            bytes = words.encode(bytes, &mut encoded);
        }
        encoded.extend(alphabet.encode(bytes));
        let mut letters = &encoded[..];
        while width > 0
            && let Some(line) = letters.split_off(..width - column)
        {
            cx.out.line(line);
            column = 0;
        }
        cx.out.put(letters);
        column = column.saturating_add(letters.len());
        pending.drain(..ready);
        cx.out.flush().await?;
    }
    cx.out.extend((width > 0 && column > 0).then_some(b'\n'));
    Ok(())
}

async fn recode(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 1)?;
    let alphabet = Alphabet::chosen(cx.name, args)?;
    let width = count_option(args, opt::WRAP, "wrap size")?.unwrap_or(76);
    let mut reader = cx.input(inputs(&args.operands)[0]).await?;
    if args.has(opt::DECODE) {
        decode(cx, &mut reader, &alphabet, args.has(opt::IGNORE_GARBAGE)).await
    } else {
        encode(cx, &mut reader, &alphabet, width).await
    }
}
