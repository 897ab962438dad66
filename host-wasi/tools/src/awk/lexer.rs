//! Splits a program into tokens.

use super::tree::Dialect;
use super::value::number_prefix;
use crate::support::numbers::split_digits;
use tellin_text::encoding::BYTE_ORDER_MARK;
use tellin_text::printf::parse_float_prefix;
use tellin_text::regex::awk_escape;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Number(f64),
    Text(Vec<u8>),
    Name(String),
    /// A name with `(` straight after it.
    Call(String),
    /// A keyword, an operator or a newline.
    Fixed(&'static str),
    End,
}

const KEYWORDS: &str = "BEGIN END function if else while for do break continue next nextfile exit return delete in \
    getline print printf";
const GNU_KEYWORDS: &str = "BEGINFILE ENDFILE switch case default";

/// Each comes before its own prefixes.
const OPERATORS: &str = "**= ** += -= *= /= %= ^= == <= >= != ++ -- && || >> !~ |& { } ( ) [ ] ; , + - * / % ^ ! > < | \
    ? : ~ $ = \n";

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a [u8],
    at: usize,
    /// Of the last token.
    pub start: usize,
    pub line: u32,
    pub dialect: Dialect,
    /// Each escape in a string that means nothing, and the first line that has it.
    pub unknown_escapes: Vec<(u32, u8)>,
}

/// Replaces the escapes of a string, or of a value on the command line. `unknown` gets the letters of those that mean
/// nothing.
pub fn unescape(mut text: &[u8], dialect: Dialect, unknown: &mut Vec<u8>) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        let Some(&letter) = text.first().filter(|_| byte == b'\\') else {
            out.push(byte);
            continue;
        };
        let known = awk_escape(text).filter(|_| letter != b'x' || dialect != Dialect::Posix);
        if known.is_none() && !b"\\\"\nx".contains(&letter) {
            unknown.push(letter);
        }
        let (byte, length) = known.unwrap_or((letter, 1));
        out.extend((letter != b'\n').then_some(byte));
        text = &text[length..];
    }
    out
}

/// Reads a number as a program spells it, so also in octal or hexadecimal. Returns it with its length.
pub fn literal_number(text: &[u8]) -> (f64, usize) {
    let (value, length) = parse_float_prefix(text);
    match split_digits(text).0 {
        digits @ [b'0', ..]
            if digits.len() == length && digits.iter().all(|&digit| digit < b'8') =>
        {
            (
                digits
                    .iter()
                    .fold(0.0, |value, digit| value * 8.0 + f64::from(digit - b'0')),
                length,
            )
        }
        _ => (value, length),
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], dialect: Dialect) -> Self {
        Self {
            source,
            at: 0,
            start: 0,
            line: 1,
            dialect,
            unknown_escapes: Vec::new(),
        }
    }

    /// The line of the last token, and how far into it that token starts.
    pub fn context(&self) -> (&'a [u8], usize) {
        let start = memchr::memrchr(b'\n', &self.source[..self.start]).map_or(0, |end| end + 1);
        (
            self.source[start..]
                .split(|&byte| byte == b'\n')
                .next()
                .unwrap_or_default(),
            self.start - start,
        )
    }

    pub fn next(&mut self) -> Result<Token, &'static str> {
        self.line += memchr::memchr_iter(b'\n', &self.source[self.start..self.at]).count() as u32;
        loop {
            match &self.source[self.at..] {
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                [b'\\', b'\n', ..] => (self.at, self.line) = (self.at + 2, self.line + 1),
                [b'\\', b'\r', b'\n', ..] => (self.at, self.line) = (self.at + 3, self.line + 1),
                rest @ [b'#', ..] => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                _ => break,
            }
        }
        self.start = self.at;
        let rest = &self.source[self.at..];
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (value, length) = if self.dialect == Dialect::Gnu {
                    literal_number(rest)
                } else {
                    number_prefix(rest)
                };
                (Token::Number(value), length)
            }
            [b'"', ..] => {
                let mut end = 1;
                while *rest
                    .get(end)
                    .filter(|&&byte| byte != b'\n')
                    .ok_or("unterminated string")?
                    != b'"'
                {
                    end += if rest[end] == b'\\' { 2 } else { 1 };
                }
                let mut unknown = Vec::new();
                let text = unescape(&rest[1..end], self.dialect, &mut unknown);
                for letter in unknown {
                    if self
                        .unknown_escapes
                        .iter()
                        .all(|(_, known)| *known != letter)
                    {
                        self.unknown_escapes.push((self.line, letter));
                    }
                }
                (Token::Text(text), end + 1)
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = rest
                    .iter()
                    .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
                    .count();
                let name = String::from_utf8_lossy(&rest[..length]).into_owned();
                let added = GNU_KEYWORDS
                    .split(' ')
                    .filter(|_| self.dialect == Dialect::Gnu);
                let token = match KEYWORDS
                    .split(' ')
                    .chain(added)
                    .find(|keyword| *keyword == name)
                {
                    None if name == "func" && self.dialect != Dialect::Posix => {
                        Token::Fixed("function")
                    }
                    Some(keyword) => Token::Fixed(keyword),
                    None if rest.get(length) == Some(&b'(') => Token::Call(name),
                    None => Token::Name(name),
                };
                (token, length)
            }
            [b'@', b'/', ..] => return Err("typed patterns (@/.../) are not supported"),
            [b':', b':', ..] => return Err("namespaces (::) are not supported"),
            [b'@', ..] if self.dialect == Dialect::Gnu => (Token::Fixed("@"), 1),
            _ if rest.starts_with(BYTE_ORDER_MARK) => return Err("invalid byte-order mark"),
            _ => {
                let found = OPERATORS
                    .split(' ')
                    .find(|operator| rest.starts_with(operator.as_bytes()));
                let operator = found.ok_or("invalid character in expression")?;
                let plain = match operator {
                    "**" | "**=" if self.dialect == Dialect::Posix => {
                        return Err("POSIX does not allow operator `**'");
                    }
                    "**" => "^",
                    "**=" => "^=",
                    "|&" => return Err("coprocesses (|&) are not supported"),
                    other => other,
                };
                (Token::Fixed(plain), operator.len())
            }
        };
        self.at += length;
        Ok(token)
    }

    /// Reads a regular expression that starts at the last token.
    pub fn regex(&mut self) -> Result<Vec<u8>, &'static str> {
        let (mut rest, mut pattern, mut in_brackets) =
            (&self.source[self.start + 1..], Vec::new(), false);
        loop {
            let length = match rest {
                [] | [b'\n', ..] => return Err("unterminated regexp"),
                [b'/', ..] if !in_brackets => break,
                [b'\\', b'/', ..] => {
                    rest = &rest[1..];
                    1
                }
                [b'\\', b'\n', ..] => {
                    rest = &rest[2..];
                    0
                }
                [b'\\', _, ..] => 2,
                [b'[', b':', ..] if in_brackets => {
                    memchr::memmem::find(rest, b":]").map_or(1, |end| end + 2)
                }
                [b'[', tail @ ..] if !in_brackets => {
                    in_brackets = true;
                    1 + if tail.starts_with(b"^]") {
                        2
                    } else {
                        usize::from(tail.starts_with(b"]"))
                    }
                }
                [byte, ..] => {
                    in_brackets &= *byte != b']';
                    1
                }
            };
            pattern.extend_from_slice(&rest[..length]);
            rest = &rest[length..];
        }
        self.at = self.source.len() - rest.len() + 1;
        Ok(pattern)
    }
}
