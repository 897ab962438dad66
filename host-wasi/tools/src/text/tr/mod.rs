pub mod passes;

use crate::support::prelude::*;
use crate::support::unicode::{is_blank, is_space};
use passes::Translation;
use tellin_text::bytes::ByteSet;

options! {
    mod opt;
    COMPLEMENT = "-c, -C, --complement": "use every byte that is not in SET1",
    DELETE = "-d, --delete": "delete the bytes of SET1",
    SQUEEZE_REPEATS = "-s, --squeeze-repeats": "replace each run of a byte of the last set with one",
    TRUNCATE_SET1 = "-t, --truncate-set1": "cut SET1 to the length of SET2",
}

pub const TR: Utility = utility!(
    tr,
    "Usage: tr [OPTION]... SET1 [SET2]
Translate, squeeze or delete bytes.
Sets take \\NNN and C escapes, A-Z, [C*], [C*N], [:class:] and [=C=].",
    opt
)
.options_first();

/// A byte of a set, and whether it was escaped.
type Token = (u8, bool);

fn tokens(mut text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let (token, length) = match *text {
            [b'\\', b'0'..=b'7', ..] => {
                let most = if text[1] > b'3' { 2 } else { 3 };
                let digits = text[1..]
                    .iter()
                    .take(most)
                    .take_while(|digit| matches!(digit, b'0'..=b'7'));
                let (value, count) = digits.fold((0, 1), |(value, count), digit| {
                    (value * 8 + (digit - b'0'), count + 1)
                });
                ((value, true), count)
            }
            [b'\\', letter, ..] => (
                (
                    b"abtnvfr"
                        .iter()
                        .position(|&known| known == letter)
                        .map_or(letter, |at| at as u8 + 7),
                    true,
                ),
                2,
            ),
            _ => ((text[0], false), 1),
        };
        tokens.push(token);
        text = &text[length..];
    }
    tokens
}

fn class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |&byte| is_blank(byte),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| (b' '..=b'~').contains(byte),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |&byte| is_space(byte),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}

#[derive(Default)]
struct Set {
    bytes: Vec<u8>,
    /// Where `[C*]` stands, and its byte.
    filler: Option<(usize, u8)>,
    /// Whether it has a class other than `upper` and `lower`.
    has_class: bool,
}

impl Set {
    fn parse(text: &[u8]) -> Outcome<Self> {
        let tokens = tokens(text);
        let mut set = Self::default();
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let length = match (set.bracket(rest)?, rest) {
                (Some(length), _) => length,
                (None, &[(low, _), (b'-', false), (high, _), ..]) => {
                    if high < low {
                        fail!(
                            "range-endpoints of '{}-{}' are in reverse collating sequence order",
                            low.escape_ascii(),
                            high.escape_ascii()
                        );
                    }
                    set.bytes.extend(low..=high);
                    3
                }
                _ => {
                    set.bytes.push(rest[0].0);
                    1
                }
            };
            rest = &rest[length..];
        }
        Ok(set)
    }

    /// Reads a construct in brackets, if `tokens` start with one, and returns its length.
    fn bracket(&mut self, tokens: &[Token]) -> Outcome<Option<usize>> {
        let bytes = |tokens: &[Token]| tokens.iter().map(|token| token.0).collect::<Vec<u8>>();
        if let [(b'[', false), mark @ (b':' | b'=', false), rest @ ..] = tokens
            && let Some(end) = rest
                .windows(2)
                .position(|pair| pair == [*mark, (b']', false)])
        {
            let name = bytes(&rest[..end]);
            match (mark.0, class(&name)) {
                (b'=', _) if end == 1 => self.bytes.push(name[0]),
                (b'=', _) => fail!(
                    "{}: equivalence class operand must be a single character",
                    show(&name)
                ),
                (_, Some(contains)) => self.bytes.extend((0..=255).filter(contains)),
                (_, None) => fail!("invalid character class {}", quote_value(&name)),
            }
            self.has_class |= mark.0 == b':' && name != b"upper" && name != b"lower";
            return Ok(Some(end + 4));
        }
        let [(b'[', false), (byte, _), (b'*', false), rest @ ..] = tokens else {
            return Ok(None);
        };
        let Some(end) = rest.iter().position(|&token| token == (b']', false)) else {
            return Ok(None);
        };
        let digits = show(&bytes(&rest[..end]));
        match u64::from_str_radix(
            &format!("0{digits}"),
            if digits.starts_with('0') { 8 } else { 10 },
        ) {
            Ok(0) => self.filler = Some((self.bytes.len(), *byte)),
            Ok(count) => self
                .bytes
                .resize(self.bytes.len() + count.min(1 << 16) as usize, *byte),
            Err(_) => fail!("invalid repeat count ‘{digits}’ in [c*n] construct"),
        }
        Ok(Some(end + 4))
    }

    fn members(&self) -> [bool; 256] {
        let mut members = [false; 256];
        self.bytes
            .iter()
            .for_each(|&byte| members[usize::from(byte)] = true);
        members
    }
}

async fn tr(cx: &mut Context, args: &Arguments) -> Outcome {
    let (delete, squeeze) = (args.has(opt::DELETE), args.has(opt::SQUEEZE_REPEATS));
    expect_operands(
        args,
        if delete == squeeze { 2 } else { 1 },
        if delete && !squeeze { 1 } else { 2 },
    )?;
    let mut first = Set::parse(&args.operands[0])?;
    if first.filler.is_some() {
        fail!("the [c*] repeat construct may not appear in string1");
    }
    if args.has(opt::COMPLEMENT) {
        let members = first.members();
        first.bytes = (0..=255)
            .filter(|&byte| !members[usize::from(byte)])
            .collect();
    }
    let mut second = args
        .operands
        .get(1)
        .map(|text| Set::parse(text))
        .transpose()?;
    let is_case = |text: &[u8]| text.ends_with(b"[:upper:]") || text.ends_with(b"[:lower:]");
    if delete
        && second
            .as_ref()
            .is_some_and(|second| second.filler.is_some())
    {
        fail!("the [c*] construct may appear in string2 only when translating");
    } else if !delete
        && args.has(opt::COMPLEMENT)
        && args.operands.get(1).is_some_and(|text| is_case(text))
    {
        fail!("when translating with a complement, string2 must not end with a character class");
    }
    let mut map: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    if let Some(second) = second.as_mut().filter(|_| !delete) {
        if second.has_class {
            fail!(
                "when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'"
            );
        }
        if let Some((at, byte)) = second.filler {
            second.bytes.splice(
                at..at,
                vec![byte; first.bytes.len().saturating_sub(second.bytes.len())],
            );
        }
        let padding = second
            .bytes
            .last()
            .filter(|_| !args.has(opt::TRUNCATE_SET1));
        if padding.is_none() && !args.has(opt::TRUNCATE_SET1) && !first.bytes.is_empty() {
            fail!("when not truncating set1, string2 must be non-empty");
        }
        for (&from, &to) in first
            .bytes
            .iter()
            .zip(second.bytes.iter().chain(padding.into_iter().cycle()))
        {
            map[usize::from(from)] = to;
        }
    }
    let translation = Translation::new(map);
    let deleted = delete.then(|| ByteSet::new(first.members()));
    let squeezed = squeeze.then(|| ByteSet::new(second.as_ref().unwrap_or(&first).members()));

    let mut reader = Reader::new(&cx.os, STDIN);
    let (mut unsqueezed, mut last) = (Vec::new(), None);
    while let Some(chunk) = reader.next_chunk().await? {
        let out = if squeeze {
            &mut unsqueezed
        } else {
            &mut *cx.out
        };
        match &deleted {
            Some(set) => passes::delete(set, chunk, out),
            None if translation.changes_nothing() => out.extend_from_slice(chunk),
            None => translation.apply(chunk, out),
        }
        if let Some(set) = &squeezed {
            passes::squeeze(set, &unsqueezed, &mut last, &mut cx.out);
            unsqueezed.clear();
        }
        cx.out.flush().await?;
    }
    Ok(())
}
