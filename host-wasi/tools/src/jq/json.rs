//! Reading and writing JSON.

use super::value::{Map, Value};
use std::io::Write;
use std::rc::Rc;

const MAX_NESTING: usize = 256;
const UNFINISHED: &str = "Unfinished JSON term at EOF";

pub struct Parser<'a> {
    text: &'a [u8],
    pub at: usize,
    /// Recent keys, by a hash, so that the objects of a list share theirs.
    keys: [Option<Rc<String>>; 64],
}

type Parsed<T = Value> = Result<T, &'static str>;

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, keys: [const { None }; 64] }
    }

    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r' | 0x1e) = self.text.get(self.at) {
            self.at += 1;
        }
        self.text.get(self.at).copied()
    }

    fn take(&mut self) -> Parsed<u8> {
        self.peek().inspect(|_| self.at += 1).ok_or(UNFINISHED)
    }

    pub fn next(&mut self) -> Option<Parsed> {
        self.peek().map(|_| self.value(0))
    }

    fn code_unit(&mut self) -> Parsed<u16> {
        let digits = self.text.get(self.at..self.at + 4).and_then(|digits| str::from_utf8(digits).ok());
        self.at = self.text.len().min(self.at + 4);
        digits.and_then(|digits| u16::from_str_radix(digits, 16).ok()).ok_or("Invalid escape")
    }

    /// Reads on from the opening quote.
    fn string(&mut self) -> Parsed<std::borrow::Cow<'a, str>> {
        let mut unescaped = Vec::new();
        loop {
            let rest = &self.text[self.at..];
            let length = rest.iter().position(|&byte| byte == b'"' || byte == b'\\' || byte < 0x1f);
            self.at += length.map_or(rest.len(), |length| length + 1);
            let plain = &rest[..length.ok_or("Unfinished string at EOF")?];
            match rest[plain.len()] {
                b'"' if unescaped.is_empty() => return Ok(String::from_utf8_lossy(plain)),
                b'"' => return Ok(String::from_utf8_lossy(&[&unescaped, plain].concat()).into_owned().into()),
                b'\\' => unescaped.extend_from_slice(plain),
                _ => return Err("Invalid string: control characters from U+0000 through U+001F must be escaped"),
            }
            let letter = *self.text.get(self.at).ok_or("Unfinished string at EOF")?;
            self.at += 1;
            if letter != b'u' {
                unescaped.push(
                    b"\"\\/\x08\x0c\n\r\t"
                        [b"\"\\/bfnrt".iter().position(|&known| known == letter).ok_or("Invalid escape")?],
                );
                continue;
            }
            let mut units = vec![self.code_unit()?];
            if (0xd800..0xdc00).contains(&units[0]) && self.text[self.at..].starts_with(b"\\u") {
                self.at += 2;
                units.push(self.code_unit()?);
            }
            unescaped.extend(String::from_utf16_lossy(&units).bytes());
        }
    }

    fn key(&mut self) -> Parsed<Rc<String>> {
        match self.take()? {
            b'"' => {}
            b'}' => return Err("Expected another key-value pair"),
            _ => {
                self.at -= 1;
                return self.value(MAX_NESTING).and(Err("Object keys must be strings"));
            }
        }
        let key = self.string()?;
        let recent =
            &mut self.keys[key.bytes().fold(0usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 64];
        recent.take_if(|recent| **recent != key);
        Ok(recent.get_or_insert_with(|| Rc::new(key.into_owned())).clone())
    }

    /// Whether another item follows.
    fn goes_on(&mut self, closer: u8, is_first: bool) -> Parsed<bool> {
        if is_first && self.peek() != Some(closer) {
            return Ok(true);
        }
        match self.take()? {
            b',' => Ok(true),
            byte => {
                if byte == closer {
                    Ok(false)
                } else {
                    Err("Expected separator between values")
                }
            }
        }
    }

    fn value(&mut self, depth: usize) -> Parsed {
        match self.take()? {
            b'[' | b'{' if depth == MAX_NESTING => Err("Exceeds depth limit for parsing"),
            b'"' => Ok(self.string()?.into_owned().into()),
            b'[' => {
                let mut items = Vec::new();
                while self.goes_on(b']', items.is_empty())? {
                    items.push(self.value(depth + 1)?);
                }
                Ok(Value::array(items))
            }
            b'{' => {
                let mut members = Map::default();
                while self.goes_on(b'}', members.is_empty())? {
                    let key = self.key()?;
                    if self.take()? != b':' {
                        return Err("Objects must consist of key:value pairs");
                    }
                    members.insert(key, self.value(depth + 1)?);
                }
                Ok(Value::object(members))
            }
            b']' if depth > 0 => Err("Expected another array element"),
            b']' => Err("Unmatched ']'"),
            b'}' => Err("Unmatched '}'"),
            b',' => Err("Expected value before ','"),
            b':' => Err("Expected string key before ':'"),
            _ => self.word(),
        }
    }

    fn word(&mut self) -> Parsed {
        let rest = &self.text[self.at - 1..];
        let word = &rest[..rest
            .iter()
            .position(|byte| {
                matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b'"' | b'[' | b']' | b'{' | b'}' | b',' | b':')
            })
            .unwrap_or(rest.len())];
        self.at += word.len() - 1;
        let found = match word {
            b"null" => Ok(Value::Null),
            b"true" | b"false" => Ok(Value::Bool(word == b"true")),
            b"nan" => Ok(Value::Number(f64::NAN)),
            [b'n' | b't' | b'f', ..] => Err("Invalid literal"),
            _ => str::from_utf8(word)
                .ok()
                .and_then(|word| word.parse().ok())
                .map(Value::Number)
                .ok_or("Invalid numeric literal"),
        };
        match found {
            Err(_) if self.at == self.text.len() => {
                Err(if b"ntf".contains(&word[0]) { "Invalid literal at EOF" } else { "Invalid numeric literal at EOF" })
            }
            found => found.inspect_err(|_| self.at += 1),
        }
    }
}

/// Says where in `text` a problem lies.
pub fn locate(problem: &str, earlier_lines: usize, text: &[u8]) -> String {
    let column = text.len() - memchr::memrchr(b'\n', text).map_or(0, |end| end + 1);
    format!("{problem} at line {}, column {column}", earlier_lines + memchr::memchr_iter(b'\n', text).count() + 1)
}

pub fn parse_all(text: &[u8]) -> Result<Vec<Value>, String> {
    let mut parser = Parser::new(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
    std::iter::from_fn(|| parser.next())
        .collect::<Parsed<_>>()
        .map_err(|problem| locate(problem, 0, &parser.text[..parser.at]))
}

pub fn parse_one(text: &[u8]) -> Result<Value, String> {
    match parse_all(text)?.as_slice() {
        [only] => Ok(only.clone()),
        [] => Err("Expected JSON value".into()),
        _ => Err("Unexpected extra JSON values".into()),
    }
}

#[derive(Default)]
pub struct Style {
    /// One level of it. With none, all goes on one line.
    pub indent: String,
    pub sorted: bool,
    pub ascii: bool,
    pub colored: bool,
}

fn write_number(number: f64, out: &mut Vec<u8>) {
    if number.is_nan() {
        return out.extend_from_slice(b"null");
    } else if number != 0.0 && number.abs() < 1e15 && number.fract() == 0.0 {
        return out.extend_from_slice(itoa::Buffer::new().format(number as i64).as_bytes());
    }
    let scientific = format!("{:e}", number.clamp(f64::MIN, f64::MAX));
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    _ = match exponent.parse::<i32>().unwrap_or(0) {
        exponent if exponent < -4 || exponent >= digits.bytes().filter(u8::is_ascii_digit).count() as i32 + 15 => {
            write!(out, "{digits}e{exponent:+03}")
        }
        _ => write!(out, "{number}"),
    };
}

pub fn write_string(text: &str, ascii: bool, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut copied = 0;
    for (at, character) in text
        .match_indices(|found: char| matches!(found, '\0'..' ' | '"' | '\\' | '\x7f') || (ascii && !found.is_ascii()))
    {
        out.extend_from_slice(&text.as_bytes()[copied..at]);
        copied = at + character.len();
        match "\"\\\x08\x0c\n\r\t".find(character) {
            Some(index) => out.extend([b'\\', b"\"\\bfnrt"[index]]),
            None => character.encode_utf16().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
        }
    }
    out.extend_from_slice(&text.as_bytes()[copied..]);
    out.push(b'"');
}

/// Values, with their keys if they have any.
type Contents<'a> = dyn Iterator<Item = (Option<&'a Rc<String>>, &'a Value)> + 'a;

const RESET: &str = "\x1b[0m";
const KEY_COLOR: &str = "\x1b[34;1m";
const BRACKET_COLOR: &str = "\x1b[1;39m";

impl Style {
    fn paint(&self, color: &str, out: &mut Vec<u8>) {
        if self.colored {
            out.extend_from_slice(color.as_bytes());
        }
    }

    fn new_line(&self, depth: usize, out: &mut Vec<u8>) {
        if !self.indent.is_empty() {
            out.push(b'\n');
            (0..depth).for_each(|_| out.extend_from_slice(self.indent.as_bytes()));
        }
    }
}

pub fn write(value: &Value, style: &Style, depth: usize, out: &mut Vec<u8>) {
    let color = match value {
        Value::Null => "\x1b[1;30m",
        Value::Bool(_) | Value::Number(_) => "\x1b[0;39m",
        Value::Text(_) => "\x1b[0;32m",
        Value::Array(_) | Value::Object(_) => BRACKET_COLOR,
    };
    style.paint(color, out);
    match value {
        _ if depth > MAX_NESTING => out.extend_from_slice(b"<stripped: exceeds max depth>"),
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
        Value::Number(number) => write_number(*number, out),
        Value::Text(text) => write_string(text, style.ascii, out),
        Value::Array(items) => write_contents(b"[]", &mut items.0.iter().map(|item| (None, item)), style, depth, out),
        Value::Object(members) if style.sorted => {
            let mut sorted = members.sorted_keys().into_iter().map(|key| (Some(key), &members.0[key]));
            write_contents(b"{}", &mut sorted, style, depth, out)
        }
        Value::Object(members) => {
            write_contents(b"{}", &mut members.0.iter().map(|(key, value)| (Some(key), value)), style, depth, out)
        }
    }
    style.paint(RESET, out);
}

fn write_contents(brackets: &[u8; 2], members: &mut Contents, style: &Style, depth: usize, out: &mut Vec<u8>) {
    out.push(brackets[0]);
    let mut any = false;
    for (key, member) in members {
        out.extend(std::mem::replace(&mut any, true).then_some(b','));
        style.new_line(depth + 1, out);
        if let Some(key) = key {
            [RESET, KEY_COLOR].iter().for_each(|color| style.paint(color, out));
            write_string(key, style.ascii, out);
            [RESET, BRACKET_COLOR].iter().for_each(|color| style.paint(color, out));
            out.extend_from_slice(if style.indent.is_empty() { b":" } else { b": " });
            style.paint(RESET, out);
        }
        write(member, style, depth + 1, out);
        style.paint(BRACKET_COLOR, out);
    }
    if any {
        style.new_line(depth, out);
        style.paint(BRACKET_COLOR, out);
    }
    out.push(brackets[1]);
}
