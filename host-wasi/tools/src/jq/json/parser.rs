//! Reads JSON as it arrives, with jq's messages. It keeps its place between pieces, so no byte is parsed twice unless
//! a piece ends inside its token.

use crate::jq::number;
use crate::jq::value::{Map, Text, Value, decode};
use crate::support::pace::Pace;
use std::rc::Rc;
use tellin_text::bytes::{between, count, equal, positions, same};
use tellin_text::encoding::without_byte_order_mark;
use tellin_text::stream::BLOCK;

const DEEPEST: usize = 10_000;
const RECORD_SEPARATOR: u8 = 0x1e;
/// How many keys are remembered, so that the objects of a long list share theirs.
const KNOWN_KEYS: usize = 128;

type Checked<T = ()> = Result<T, &'static str>;

pub enum Scanned {
    Found(Value),
    /// All that can be read has been.
    Exhausted,
    Failed(String),
}

/// An array or object that has been started.
struct Open {
    is_object: bool,
    count: usize,
    /// The key whose value comes next, or has just come.
    key: Option<Text>,
}

#[derive(Default)]
pub struct Parser {
    /// Gives `[path, leaf]` and `[path]` in place of whole values.
    pub streams: bool,
    /// Each value follows a record separator, at which reading also resumes after an error.
    is_sequence: bool,
    awaits_separator: bool,
    open: Vec<Open>,
    /// The members so far of all that is open.
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
    /// A value that waits for the punctuation after it.
    latest: Option<Value>,
    /// When streaming, `latest` stands for a container whose parts have been given.
    latest_was_streamed: bool,
    /// Last first.
    ready: Vec<Value>,
    known_keys: Vec<Option<Text>>,
    /// How many newlines have been read, and how many bytes since the last.
    pub lines: usize,
    column: usize,
}

fn code_unit(bytes: &[u8]) -> Checked<u32> {
    let digits = bytes.get(..4).ok_or("Invalid \\uXXXX escape")?;
    let unit = digits.iter().try_fold(0, |unit, &digit| {
        Some(unit * 16 + char::from(digit).to_digit(16)?)
    });
    unit.ok_or("Invalid characters in \\uXXXX escape")
}

/// Reads the escape after a backslash. Gives its character and its length.
pub fn unescape(bytes: &[u8]) -> Checked<(char, usize)> {
    if bytes.first() != Some(&b'u') {
        let index = b"\"\\/bfnrt"
            .iter()
            .position(|letter| Some(letter) == bytes.first())
            .ok_or("Invalid escape")?;
        return Ok((b"\"\\/\x08\x0c\n\r\t"[index].into(), 1));
    }
    let (point, length) = match code_unit(&bytes[1..])? {
        high @ 0xd800..0xdc00 => match bytes[5..].strip_prefix(b"\\u").map(code_unit) {
            Some(Ok(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 11)
            }
            _ => return Err("Invalid \\uXXXX\\uXXXX surrogate pair escape"),
        },
        unit => (unit, 5),
    };
    Ok((
        char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER),
        length,
    ))
}

/// Where the closing quote is, and whether any byte before it is a backslash or a control character.
fn string_end(bytes: &[u8]) -> Option<(usize, bool)> {
    let is_special = |lanes| equal(lanes, b'"') | equal(lanes, b'\\') | between(lanes, 0, 0x1f);
    let mut at = positions(bytes, is_special).next()?;
    let is_plain = bytes[at] == b'"';
    while *bytes.get(at)? != b'"' {
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    Some((at, is_plain))
}

fn decode_escaped(mut bytes: &[u8]) -> Checked<String> {
    let mut text = Vec::with_capacity(bytes.len());
    while let Some(at) = bytes.iter().position(|byte| matches!(byte, b'\\' | ..b' ')) {
        if bytes[at] != b'\\' {
            return Err(
                "Invalid string: control characters from U+0000 through U+001F must be escaped",
            );
        }
        let (letter, length) = unescape(&bytes[at + 1..])?;
        text.extend_from_slice(&bytes[..at]);
        text.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
        bytes = &bytes[at + 1 + length..];
    }
    text.extend_from_slice(bytes);
    Ok(String::from_utf8(text).unwrap_or_else(|error| decode(error.as_bytes())))
}

fn word(bytes: &[u8]) -> Checked<Value> {
    match bytes {
        b"true" => Ok(true.into()),
        b"false" => Ok(false.into()),
        b"null" => Ok(Value::Null),
        [b't' | b'f', ..] | [b'n', b'u', ..] => Err("Invalid literal"),
        [b'\'', ..] => Err("Invalid string literal; expected \", but got '"),
        _ => number::parse(bytes).ok_or("Invalid numeric literal"),
    }
}

impl Parser {
    pub fn new(streams: bool, is_sequence: bool) -> Self {
        Self {
            streams,
            is_sequence,
            awaits_separator: is_sequence,
            ..Self::default()
        }
    }

    /// Reads from the start of `bytes`, which are the last of the input if `is_final`. Also gives how many it used.
    pub fn read(&mut self, bytes: &[u8], is_final: bool) -> (Scanned, usize) {
        let mut at = 0;
        let result = self.scan(bytes, &mut at, is_final);
        // An error shows only at the byte after a word, so the end of the input counts as one.
        let (is_at_end, used) = (at > bytes.len(), at.min(bytes.len()));
        self.lines += count(b'\n', &bytes[..used]);
        self.column = memchr::memrchr(b'\n', &bytes[..used])
            .map_or(self.column + used, |newline| used - newline - 1);
        let Err(problem) = result else {
            return (
                self.ready.pop().map_or(Scanned::Exhausted, Scanned::Found),
                used,
            );
        };
        let (end, line, column) = (
            if is_at_end { " at EOF" } else { "" },
            self.lines + 1,
            self.column,
        );
        self.awaits_separator = self.is_sequence && bytes[..used].last() != Some(&RECORD_SEPARATOR);
        (
            Scanned::Failed(format!("{problem}{end} at line {line}, column {column}")),
            used,
        )
    }

    /// Forgets the value in which an error was found, and gives the path to that.
    pub fn recover(&mut self) -> Value {
        let path = self.path();
        (self.open, self.items, self.entries, self.latest) = Default::default();
        path
    }

    fn scan(&mut self, bytes: &[u8], at: &mut usize, is_final: bool) -> Checked {
        if self.awaits_separator {
            *at = memchr::memchr(RECORD_SEPARATOR, bytes).unwrap_or(bytes.len());
            self.awaits_separator = *at == bytes.len();
        }
        while self.ready.is_empty() {
            let rest = &bytes[*at..];
            match rest.first() {
                None if is_final && !self.open.is_empty() => {
                    *at += 1;
                    return Err("Unfinished JSON term");
                }
                None => break,
                Some(b' ' | b'\t' | b'\r' | b'\n') => *at += 1,
                Some(&RECORD_SEPARATOR) if self.is_sequence => {
                    *at += 1;
                    self.open
                        .is_empty()
                        .then_some(())
                        .ok_or("Truncated value")?;
                }
                Some(&mark @ (b'[' | b'{' | b':' | b',' | b']' | b'}')) => {
                    *at += 1;
                    self.punctuate(mark)?;
                }
                Some(b'"') => match string_end(&rest[1..]) {
                    Some((length, is_plain)) => {
                        *at += length + 2;
                        let text = self.string(&rest[1..=length], is_plain)?;
                        self.accept(Value::Text(text))?;
                    }
                    None if is_final => {
                        *at = bytes.len() + 1;
                        return Err("Unfinished string");
                    }
                    None => break,
                },
                Some(_) => {
                    let Some(length) = self.word_length(rest).or(is_final.then_some(rest.len()))
                    else {
                        break;
                    };
                    *at += length + 1;
                    let value = word(&rest[..length])?;
                    let is_cut = rest
                        .get(length)
                        .is_none_or(|&next| next == RECORD_SEPARATOR);
                    if self.is_sequence
                        && is_cut
                        && self.open.is_empty()
                        && value.number().is_some()
                    {
                        return Err("Potentially truncated top-level numeric value");
                    }
                    match rest.get(length) {
                        // `1,5` and `12:30` are faults as a whole, and do not start with a value.
                        Some(b',' | b':' | b']' | b'}') if self.open.is_empty() => drop(value),
                        _ => self.accept(value)?,
                    }
                    *at -= 1;
                }
            }
        }
        Ok(())
    }

    fn word_length(&self, bytes: &[u8]) -> Option<usize> {
        bytes.iter().position(|&byte| {
            matches!(
                byte,
                b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'[' | b'{' | b':' | b',' | b']' | b'}'
            ) || (byte == RECORD_SEPARATOR && self.is_sequence)
        })
    }

    fn string(&mut self, bytes: &[u8], is_plain: bool) -> Checked<Text> {
        let is_key = self
            .open
            .last()
            .is_some_and(|open| open.is_object && open.key.is_none());
        if !is_plain {
            return decode_escaped(bytes).map(Rc::new);
        } else if !is_key {
            return Ok(Rc::new(decode(bytes)));
        }
        self.known_keys.resize(KNOWN_KEYS, None);
        let hash = bytes.iter().fold(0usize, |hash, &byte| {
            hash.wrapping_mul(31).wrapping_add(byte.into())
        });
        Ok(match &mut self.known_keys[hash % KNOWN_KEYS] {
            Some(known) if same(known.as_bytes(), bytes) => known.clone(),
            other => other.insert(Rc::new(decode(bytes))).clone(),
        })
    }

    fn path(&self) -> Value {
        let step = |open: &Open| match &open.key {
            Some(key) => Value::Text(key.clone()),
            None if open.is_object => Value::Null,
            None => open.count.into(),
        };
        self.open.iter().map(step).collect()
    }

    fn accept(&mut self, value: Value) -> Checked {
        match self.latest {
            Some(_) => return Err("Expected separator between values"),
            None if !self.open.is_empty() => {
                (self.latest, self.latest_was_streamed) = (Some(value), false)
            }
            None if self.streams => self.ready.push(vec![self.path(), value].into()),
            None => self.ready.push(value),
        }
        Ok(())
    }

    /// Adds `value` to the innermost container. When streaming, `is_last` also gives the event that closes that.
    fn file(&mut self, value: Value, is_last: bool) -> Checked {
        let path = self.streams.then(|| self.path());
        let open = self.open.last_mut().ok_or("Expected value before ','")?;
        match (open.key.take(), path) {
            (None, _) if open.is_object => return Err("Objects must consist of key:value pairs"),
            (_, Some(path)) => {
                self.ready
                    .extend(is_last.then(|| vec![path.clone()].into()));
                self.ready
                    .extend((!self.latest_was_streamed).then(|| vec![path, value].into()));
            }
            (Some(key), None) => self.entries.push((key, value)),
            (None, None) => self.items.push(value),
        }
        open.count += 1;
        Ok(())
    }

    fn punctuate(&mut self, mark: u8) -> Checked {
        match (mark, self.latest.take()) {
            (b'[' | b'{', Some(_)) => return Err("Expected separator between values"),
            (b'[' | b'{', None) if self.open.len() >= DEEPEST => {
                return Err("Exceeds depth limit for parsing");
            }
            (b'[' | b'{', None) => self.open.push(Open {
                is_object: mark == b'{',
                count: 0,
                key: None,
            }),
            (b':', None) => return Err("Expected string key before ':'"),
            (b':', Some(key)) => match (self.open.last_mut(), key) {
                (
                    Some(
                        open @ Open {
                            is_object: true,
                            key: None,
                            ..
                        },
                    ),
                    Value::Text(key),
                ) => open.key = Some(key),
                (
                    Some(Open {
                        is_object: true,
                        key: None,
                        ..
                    }),
                    _,
                ) => return Err("Object keys must be strings"),
                _ => return Err("':' not as part of an object"),
            },
            (b',', latest) => self.file(latest.ok_or("Expected value before ','")?, false)?,
            (_, latest) => self.close(mark == b'}', latest)?,
        }
        Ok(())
    }

    fn close(&mut self, is_object: bool, latest: Option<Value>) -> Checked {
        let unmatched = if is_object {
            "Unmatched '}'"
        } else {
            "Unmatched ']'"
        };
        let open = self
            .open
            .last()
            .filter(|open| open.is_object == is_object)
            .ok_or(unmatched)?;
        match latest {
            Some(value) => self.file(value, true)?,
            None if open.key.is_some() => return Err(unmatched),
            None if open.count == 0 => {}
            None if is_object => return Err("Expected another key-value pair"),
            None => return Err("Expected another array element"),
        }
        let count = self.open.pop().map_or(0, |open| open.count);
        if self.streams && count > 0 {
            (self.latest, self.latest_was_streamed) =
                ((!self.open.is_empty()).then_some(Value::Null), true);
            return Ok(());
        }
        let container = match is_object {
            true => self
                .entries
                .drain(self.entries.len() - count..)
                .collect::<Map>()
                .into(),
            false => self.items.drain(self.items.len() - count..).collect(),
        };
        self.accept(container)
    }
}

fn values_in(bytes: &[u8]) -> impl Iterator<Item = Result<Value, String>> {
    let (mut parser, mut rest) = (Parser::default(), without_byte_order_mark(bytes));
    std::iter::from_fn(move || {
        let (scanned, used) = parser.read(rest, true);
        rest = &rest[used..];
        match scanned {
            Scanned::Found(value) => Some(Ok(value)),
            Scanned::Exhausted => None,
            Scanned::Failed(problem) => Some(Err(problem)),
        }
    })
}

/// [`parse_all`] for a text of any size. Gives the values up to the first fault, and that.
pub async fn parse_at_pace(bytes: &[u8], pace: &Pace) -> (Vec<Value>, Option<String>) {
    let (mut parser, mut values) = (Parser::default(), Vec::new());
    let mut rest = without_byte_order_mark(bytes);
    let mut window = BLOCK;
    loop {
        let is_final = window >= rest.len();
        let (scanned, used) = parser.read(&rest[..window.min(rest.len())], is_final);
        rest = &rest[used..];
        match scanned {
            Scanned::Found(value) => values.push(value),
            Scanned::Failed(problem) => return (values, Some(problem)),
            Scanned::Exhausted if is_final => return (values, None),
            // One token is longer than the window.
            Scanned::Exhausted if used == 0 => window *= 2,
            Scanned::Exhausted => window = BLOCK,
        }
        pace.count(used / 8);
        pace.step().await;
    }
}

/// The single value that `bytes` should hold, given what was parsed from them.
pub fn only_value(
    bytes: &[u8],
    mut values: Vec<Value>,
    fault: Option<String>,
) -> Result<Value, String> {
    let problem = match (values.len(), fault) {
        (1, None) => return Ok(values.remove(0)),
        (2.., _) => "Unexpected extra JSON values".into(),
        (_, Some(problem)) => problem,
        (_, None) => "Expected JSON value".into(),
    };
    Err(format!("{problem} (while parsing '{}')", decode(bytes)))
}

pub fn parse_all(bytes: &[u8]) -> Result<Vec<Value>, String> {
    values_in(bytes).collect()
}

pub fn parse_one(bytes: &[u8]) -> Result<Value, String> {
    let mut values = Vec::new();
    let fault = values_in(bytes)
        .take(2)
        .try_for_each(|value| value.map(|value| values.push(value)))
        .err();
    only_value(bytes, values, fault)
}
