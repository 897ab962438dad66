use crate::support::prelude::*;
use crate::support::unicode::{first_char, push_char};
use std::collections::BTreeMap;
use tellin_text::bytes::{LANES, Lanes, append, first_word, load, positions};

options! {
    mod opt;
    FROM_CODE = "-f, --from-code=NAME": "the encoding of the input",
    TO_CODE = "-t, --to-code=NAME": "that of the output, with //TRANSLIT or //IGNORE if wanted",
    OMIT_INVALID = "-c": "leave out what cannot be converted",
    LIST = "-l, --list": "list the encodings",
    OUTPUT = "-o, --output=FILE": "write to FILE",
    @no_effect
    "-s, --silent": "it has none in the original",
}

pub const ICONV: Utility = utility!(
    iconv,
    "Usage: iconv [OPTION]... [FILE]...
Convert text between encodings.",
    opt
);

const NAMES: &str = "UTF-8 UTF-16 UTF-16LE UTF-16BE UTF-32 UTF-32LE UTF-32BE ASCII ISO-8859-1 ISO-8859-15 WINDOWS-1252";

/// Bytes 0x80 to 0x9F of Windows-1252. NUL marks those that mean nothing.
const WINDOWS: &str = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

/// Characters, and after `=` what `//TRANSLIT` puts for each of them. A tab ends each entry.
const LOOKALIKES: &str = "\
    \u{200b}\u{2060}\u{2061}\u{2062}\u{2063}\u{feff}=\t\
    \u{a0}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\u{2008}\u{2009}\u{200a}\u{202f}\u{205f}= \t\
    ½= 1/2 \t⅓= 1/3 \t¼= 1/4 \t⅕= 1/5 \t⅙= 1/6 \t⅛= 1/8 \t⅔= 2/3 \t⅖= 2/5 \t¾= 3/4 \t⅗= 3/5 \t⅜= 3/8 \t⅘= 4/5 \t\
    ⅚= 5/6 \t⅝= 5/8 \t⅞= 7/8 \t¡¬=!\t‼=!!\t↮=!<->\t⇍=!<=\t⇎=!<=>\t≠=!=\t≢=!==\t⇏=!=>\t⁉=!?\t≁=!~\t≄=!~-\t≇=!~=\t\
    ≉=!~~\t“”‟=\"\t⁊=&\t´ʼˈ‘’‛='\tŉ='n\t©=(C)\t®=(R)\t™=(TM)\t∗=*\t†┌┐└┘├┤┬┴┼=+\t±=+-\t¸‚=,\t„=,,\t\
    \u{ad}‐‑‒–―−─=-\t—=--\t→=->\t·․=.\t‥=..\t…=...\t÷⁄∕╱=/\t¹=1\t²=2\t³=3\tː∶=:\t‹=<\t←=<-\t↔=<->\t«≪=<<\t\
    ⇐≤=<=\t⇔=<=>\t⇒==>\t›=>\t≥=>=\t»≫=>>\t⁈=?!\t⁇=??\tÀÁÂÃÄÅĀĂĄǍẠẢẤẦẨẪẬẮẰẲẴẶ=A\tÆ=AE\tÇĆĈĊČ=C\t₡=C=\t₠=CE\t\
    ₢=Cr\tÐĎĐ=D\t₫=Dong\tÈÉÊËĒĔĖĘĚẸẺẼẾỀỂỄỆ=E\t€=EUR\t₣=Fr.\tĜĞĠĢ=G\t£=GBP\t₾=GEL\t₯=GRD\tĤĦ=H\tÌÍÎÏĨĪĬĮİǏỈỊ=I\t\
    Ĳ=IJ\t₪=ILS\t₹=INR\tĴ=J\t¥=JPY\tĶ=K\t₩=KRW\t₸=KZT\tĹĻĽĿŁ=L\t₤=L.\tÑŃŅŇŊ=N\t№=No\tÒÓÔÕÖØŌŎŐƠǑỌỎỐỒỔỖỘỚỜỞỠỢ=O\t\
    Œ=OE\tƢ=OI\tƤℙ=P\t₱=PHP\t₧=Pts\tℚ=Q\tŔŖŘℛℜℝ=R\t₽=RUB\t₨=Rs\t℞=Rx\tŚŜŞŠȘ=S\t℠=SM\tẞ=SS\tŢŤŦƬƮȚ=T\t℡=TEL\t\
    Þ=TH\t₺=TL\tÙÚÛÜŨŪŬŮŰŲƯǓǕǗǙǛỤỦỨỪỬỮỰ=U\t₴=UAH\tŴ=W\tÝŶŸỲỴỶỸ=Y\tŹŻŽ=Z\t∖╲=\\\tˆ=^\tˍ=_\tˋ‵=`\t‶=``\t‷=```\t\
    ªàáâãäåāăąǎạảấầẩẫậắằẳẵặ=a\tæ=ae\t¢çćĉċč=c\tðďđ=d\tèéêëēĕėęěẹẻẽếềểễệ=e\tﬀ=ff\tﬃ=ffi\tﬄ=ffl\tﬁ=fi\tﬂ=fl\t\
    ĝğġģ=g\tĥħ=h\tìíîïĩīĭįıǐỉị=i\tĳ=ij\tĵ=j\tķ=k\tĺļľŀł=l\tñńņňŋ=n\tºòóôõöøōŏőơǒọỏốồổỗộớờởỡợ•◦=o\tœ=oe\tƣ=oi\t\
    ƥ=p\tĸ=q\tŕŗř=r\tśŝşšſș=s\tß=ss\tﬅﬆ=st\tţťŧƫƭț=t\tþ=th\tµùúûüũūŭůűųưǔǖǘǚǜụủứừửữự=u\tŵ=w\t×=x\týÿŷỳỵỷỹ=y\t\
    źżž=z\t¦∣│=|\t∥=||\t˜∼=~\t";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    /// Units of 2 or 4 bytes. With no order given, a mark at the start says it.
    Wide {
        size: usize,
        big_endian: Option<bool>,
    },
    Ascii,
    Latin1,
    Latin9,
    Windows,
}

pub enum Decoded {
    Char(char, usize),
    Invalid,
    Incomplete,
}

impl Encoding {
    pub fn named(name: &[u8]) -> Option<Self> {
        let name: Vec<u8> = name
            .iter()
            .take_while(|&&byte| byte != b'/')
            .filter(|byte| byte.is_ascii_alphanumeric())
            .map(u8::to_ascii_uppercase)
            .collect();
        let wide = |size, order: &[u8]| {
            Some(Self::Wide {
                size,
                big_endian: (!order.is_empty()).then_some(order == b"BE"),
            })
            .filter(|_| matches!(order, b"" | b"LE" | b"BE"))
        };
        match &name[..] {
            b"UTF8" | b"" => Some(Self::Utf8),
            [b'U', b'T', b'F', b'1', b'6', order @ ..] => wide(2, order),
            [b'U', b'T', b'F', b'3', b'2', order @ ..] => wide(4, order),
            b"ASCII" | b"USASCII" => Some(Self::Ascii),
            b"ISO88591" | b"LATIN1" | b"L1" => Some(Self::Latin1),
            b"ISO885915" | b"LATIN9" => Some(Self::Latin9),
            b"WINDOWS1252" | b"CP1252" => Some(Self::Windows),
            _ => None,
        }
    }

    fn of_byte(self, byte: u8) -> Option<char> {
        match (self, byte) {
            (Self::Ascii, 0x80..) => None,
            (Self::Windows, 0x80..0xa0) => WINDOWS
                .chars()
                .nth(usize::from(byte - 0x80))
                .filter(|&found| found != '\0'),
            (Self::Latin9, _)
                if let Some(index) = b"\xa4\xa6\xa8\xb4\xb8\xbc\xbd\xbe"
                    .iter()
                    .position(|&changed| changed == byte) =>
            {
                "€ŠšŽžŒœŸ".chars().nth(index)
            }
            _ => Some(byte.into()),
        }
    }

    #[inline(always)]
    pub fn decode(self, bytes: &[u8]) -> Decoded {
        let (found, length) = match self {
            Self::Utf8
                if bytes.len() < 4
                    && str::from_utf8(bytes).is_err_and(|error| {
                        error.valid_up_to() == 0 && error.error_len().is_none()
                    }) =>
            {
                return Decoded::Incomplete;
            }
            Self::Utf8 => first_char(bytes),
            Self::Wide { size, big_endian } => {
                let unit = |at: usize| {
                    let value = first_word(bytes.get(at..at + size)?) as u32;
                    Some(match big_endian {
                        Some(true) => value.swap_bytes() >> (32 - 8 * size),
                        _ => value,
                    })
                };
                match (unit(0), unit(size)) {
                    (None, _) | (Some(0xd800..0xdc00), None) => return Decoded::Incomplete,
                    (Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) if size == 2 => (
                        char::from_u32(0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff)),
                        4,
                    ),
                    (Some(unit), _) => (char::from_u32(unit), size),
                }
            }
            _ => (self.of_byte(bytes[0]), 1),
        };
        found.map_or(Decoded::Invalid, |found| Decoded::Char(found, length))
    }

    /// Converts up to the first character that cannot be read or written. Returns how many bytes that were.
    fn convert_start(self, bytes: &[u8], to: Self, out: &mut Vec<u8>) -> usize {
        let mut at = 0;
        while at < bytes.len() {
            at += self.convert_ascii(&bytes[at..], to, out);
            match (at < bytes.len()).then(|| self.decode(&bytes[at..])) {
                Some(Decoded::Char(character, length)) if to.encode(character, out) => at += length,
                _ => break,
            }
        }
        at
    }

    /// Likewise for the ASCII at the start of an encoding that has one byte for each such character.
    #[inline(always)]
    fn convert_ascii(self, bytes: &[u8], to: Self, out: &mut Vec<u8>) -> usize {
        if matches!(self, Self::Wide { .. }) || !bytes[0].is_ascii() {
            return 0;
        }
        let ascii = &bytes[..positions(bytes, |lanes| lanes)
            .next()
            .unwrap_or(bytes.len())];
        match to {
            Self::Wide {
                size: 2,
                big_endian,
            } => {
                let (zeros, end) = (Lanes::splat(0), out.len() + 2 * ascii.len());
                for lanes in ascii.chunks(LANES).map(load) {
                    let (first, second) = if big_endian == Some(true) {
                        (zeros, lanes)
                    } else {
                        (lanes, zeros)
                    };
                    out.extend_from_slice(first.interleave_low(second).as_array());
                    out.extend_from_slice(first.interleave_high(second).as_array());
                }
                out.truncate(end);
            }
            Self::Wide { .. } => ascii
                .iter()
                .for_each(|&byte| _ = to.encode(byte.into(), out)),
            _ => append(out, ascii),
        }
        ascii.len()
    }

    #[inline]
    fn encode(self, character: char, out: &mut Vec<u8>) -> bool {
        match self {
            Self::Utf8 => push_char(out, character),
            Self::Wide { size, big_endian } => {
                let mut push = |unit: u32| match (size, big_endian) {
                    (2, Some(true)) => out.extend_from_slice(&(unit as u16).to_be_bytes()),
                    (2, _) => out.extend_from_slice(&(unit as u16).to_le_bytes()),
                    (_, Some(true)) => out.extend_from_slice(&unit.to_be_bytes()),
                    _ => out.extend_from_slice(&unit.to_le_bytes()),
                };
                if size == 4 {
                    push(character.into())
                } else {
                    character
                        .encode_utf16(&mut [0; 2])
                        .iter()
                        .for_each(|&unit| push(unit.into()))
                }
            }
            Self::Ascii if !character.is_ascii() => return false,
            _ => {
                let found = [character as u8]
                    .into_iter()
                    .chain(0x80..0xc0)
                    .find(|&byte| self.of_byte(byte) == Some(character));
                return found.map(|byte| out.push(byte)).is_some();
            }
        }
        true
    }
}

fn lookalike(character: char) -> &'static str {
    if matches!(character, '\u{300}'..='\u{36f}') {
        return "";
    }
    let found = LOOKALIKES
        .split('\t')
        .filter_map(|entry| entry.split_once('='))
        .find(|(originals, _)| originals.contains(character));
    found.map_or(
        if character.is_whitespace() { " " } else { "?" },
        |(_, plain)| plain,
    )
}

async fn iconv(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(opt::LIST) {
        NAMES
            .split(' ')
            .for_each(|name| writeln!(cx.out, "{name}//"));
        return Ok(());
    }
    let encoding = |option, way| {
        let name = args.value(option).unwrap_or_default();
        Encoding::named(name).ok_or_else(|| {
            cx.lacking(format!(
                "conversion {way} `{}' is not supported; see iconv -l",
                show(name)
            ))
        })
    };
    let (declared, to) = (
        encoding(opt::FROM_CODE, "from")?,
        encoding(opt::TO_CODE, "to")?,
    );
    let suffixes = show(args.value(opt::TO_CODE).unwrap_or_default()).to_ascii_uppercase();
    let (approximates, ignores) = (
        suffixes.contains("TRANSLIT"),
        args.has(opt::OMIT_INVALID) || suffixes.contains("IGNORE"),
    );
    let edit = match args.value(opt::OUTPUT) {
        Some(path)
            if args.operands.iter().any(|input| {
                cx.os.stat(input).is_ok_and(|input| {
                    cx.os
                        .stat(path)
                        .is_ok_and(|output| output.is_same_file(&input))
                })
            }) =>
        {
            Some(crate::support::edit::Edit::begin_through_links(cx, path).await?)
        }
        Some(path) => cx
            .redirect(path)
            .await
            .map(|_| None)
            .map_err(|error| format!("cannot open output file: {error}"))?,
        None => None,
    };
    let mut marked = !matches!(
        to,
        Encoding::Wide {
            big_endian: None,
            ..
        }
    );
    let mut lookalikes = BTreeMap::new();
    let mut convert = async |cx: &mut Context| {
        for path in inputs(&args.operands) {
            let mut reader = cx
                .open(path)
                .await
                .map_err(|error| format!("cannot open input file `{}': {error}", show(path)))?;
            let (mut from, mut position) = (declared, 0);
            if let Encoding::Wide {
                size,
                big_endian: None,
            } = from
                && reader.fill_to(size).await?.len() >= size
            {
                let orders = [false, true].map(|big| Encoding::Wide {
                    size,
                    big_endian: Some(big),
                });
                if let Some(order) = orders.into_iter().find(|order| {
                    matches!(
                        order.decode(reader.buffered()),
                        Decoded::Char('\u{feff}', _)
                    )
                }) {
                    (from, position) = (order, reader.consume(size).len());
                }
            }
            while !reader.fill_to(4).await?.is_empty() {
                if marked {
                    let length = from.convert_start(reader.buffered(), to, &mut cx.out);
                    position += reader.consume(length).len();
                    if length > 0 {
                        cx.out.spill().await?;
                        continue;
                    }
                }
                let length = match from.decode(reader.buffered()) {
                    Decoded::Incomplete => {
                        fail!("incomplete character or shift sequence at end of buffer")
                    }
                    Decoded::Char(character, length) => {
                        marked = marked || to.encode('\u{feff}', &mut cx.out);
                        let done = to.encode(character, &mut cx.out)
                            || (approximates
                                && lookalikes
                                    .entry(character)
                                    .or_insert_with(|| lookalike(character))
                                    .chars()
                                    .all(|plain| to.encode(plain, &mut cx.out)));
                        (done || ignores).then_some(length)
                    }
                    Decoded::Invalid => {
                        ignores.then_some(if let Encoding::Wide { size, .. } = from {
                            size
                        } else {
                            1
                        })
                    }
                };
                let Some(length) = length else {
                    fail!("illegal input sequence at position {position}")
                };
                position += reader.consume(length).len();
                cx.out.spill().await?;
            }
        }
        Ok(())
    };
    let outcome = convert(cx).await;
    match edit {
        Some(edit) => edit.conclude(cx, outcome, None).await,
        None => outcome,
    }
}
