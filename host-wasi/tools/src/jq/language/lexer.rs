//! Splits a filter into tokens, as the parser asks for them.

use crate::jq::json::unescape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name or a keyword.
    Word(&'a str),
    /// `.name`
    Field(&'a str),
    /// `$name`
    Variable(&'a str),
    /// `@name`
    Format(&'a str),
    Number(&'a str),
    /// Punctuation, or the quote that opens a string.
    Mark(&'a str),
    End,
}

const LONG_MARKS: [&str; 14] = [
    "?//", "//=", "//", "!=", "==", "|=", "+=", "-=", "*=", "/=", "%=", "<=", ">=", "..",
];

pub struct Lexer<'a> {
    pub source: &'a str,
    pub token: Token<'a>,
    /// Where the token starts.
    pub start: usize,
    end: usize,
}

fn span(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| belongs(byte)).count()
}

fn name_length(text: &str) -> usize {
    match text.bytes().next() {
        Some(b'0'..=b'9') => 0,
        _ => span(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_'),
    }
}

fn number_length(text: &str) -> usize {
    let after_digits = |from: usize| from + span(&text[from..], |byte| byte.is_ascii_digit());
    let whole = after_digits(0);
    let mantissa = if text[whole..].starts_with('.') {
        after_digits(whole + 1)
    } else {
        whole
    };
    match text.as_bytes()[mantissa..] {
        [b'e' | b'E', b'0'..=b'9', ..] => after_digits(mantissa + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => after_digits(mantissa + 2),
        _ => mantissa,
    }
}

/// After an odd number of backslashes, a comment goes on in the next line.
fn skip_blanks(mut text: &str) -> &str {
    let mut continues = false;
    loop {
        if !continues {
            text = text.trim_start_matches([' ', '\t', '\r', '\n']);
            if !text.starts_with('#') {
                return text;
            }
        }
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let backslashes = line
            .strip_suffix('\r')
            .unwrap_or(line)
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\');
        (text, continues) = (rest, backslashes.count() % 2 == 1);
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut lexer = Self {
            source,
            token: Token::End,
            start: 0,
            end: 0,
        };
        lexer.advance();
        lexer
    }

    /// Gives the token that it leaves.
    pub fn advance(&mut self) -> Token<'a> {
        let rest = skip_blanks(&self.source[self.end..]);
        let named =
            |kind: fn(&'a str) -> Token<'a>, length: usize| (kind(&rest[1..=length]), length + 1);
        let whole = |kind: fn(&'a str) -> Token<'a>, length: usize| (kind(&rest[..length]), length);
        let (token, length) = match rest.as_bytes() {
            [] => (Token::End, 0),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                whole(Token::Number, number_length(rest))
            }
            [b'.', ..] if name_length(&rest[1..]) > 0 => {
                named(Token::Field, name_length(&rest[1..]))
            }
            [b'$', ..] if name_length(&rest[1..]) > 0 => {
                named(Token::Variable, name_length(&rest[1..]))
            }
            [b'@', ..] if name_length(&rest[1..]) > 0 => {
                named(Token::Format, name_length(&rest[1..]))
            }
            _ if name_length(rest) > 0 => whole(Token::Word, name_length(rest)),
            _ => {
                let long = LONG_MARKS.iter().find(|mark| rest.starts_with(*mark));
                whole(
                    Token::Mark,
                    long.map_or_else(|| rest.ceil_char_boundary(1), |mark| mark.len()),
                )
            }
        };
        self.start = self.source.len() - rest.len();
        self.end = self.start + length;
        std::mem::replace(&mut self.token, token)
    }

    pub fn is_before_string(&self) -> bool {
        skip_blanks(&self.source[self.end..]).starts_with(['"', '@'])
    }

    /// Reads the text that follows the token, which is a quote or ends an interpolation, and moves on to the next token.
    /// Also says whether the string has ended, rather than an interpolation begun.
    pub fn string_part(&mut self) -> Result<(String, bool), &'static str> {
        let mut text = String::new();
        loop {
            let rest = &self.source[self.end..];
            let length = rest.find(['"', '\\']).ok_or("unterminated string")?;
            text.push_str(&rest[..length]);
            self.end += length + 1;
            let has_ended = match &rest.as_bytes()[length..] {
                [b'"', ..] => true,
                [_, b'(', ..] => false,
                escape => {
                    let (letter, length) = unescape(&escape[1..])?;
                    text.push(letter);
                    self.end += length;
                    continue;
                }
            };
            self.end += usize::from(!has_ended);
            self.advance();
            return Ok((text, has_ended));
        }
    }

    /// The line and the column of the token, from 1.
    pub fn position(&self) -> (usize, usize) {
        let before = &self.source[..self.start];
        (
            before.matches('\n').count() + 1,
            before.len() - before.rfind('\n').map_or(0, |newline| newline + 1) + 1,
        )
    }

    pub fn token_text(&self) -> &'a str {
        &self.source[self.start..self.end]
    }
}
