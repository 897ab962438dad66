//! Writes a value as JSON, a piece at a time.

use crate::jq::number;
use crate::jq::order::sorted_entries;
use crate::jq::value::{Text, Value};
use tellin_text::bytes::{Lanes, append, between, equal, positions};

const RESET: &[u8] = b"\x1b[0m";

/// The colours of null, false, true, numbers, strings, arrays, objects and keys.
#[derive(Clone)]
pub struct Palette([String; 8]);

impl Palette {
    /// Takes the form of `JQ_COLORS`, and keeps the usual colours for the rest.
    pub fn new(setting: &str) -> Option<Self> {
        let mut given = setting.split_terminator(':');
        let usual = [
            "0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34",
        ];
        let is_valid = setting.bytes().all(|byte| matches!(byte, b'0'..=b';'));
        is_valid
            .then(|| Self(usual.map(|usual| format!("\x1b[{}m", given.next().unwrap_or(usual)))))
    }

    fn of(&self, value: &Value) -> &str {
        &self.0[match value {
            Value::Null => 0,
            Value::Bool(truth) => 1 + usize::from(*truth),
            Value::Number(_) | Value::Literal(_) => 3,
            Value::Text(_) => 4,
            Value::Array(_) => 5,
            Value::Object(_) => 6,
        }]
    }
}

#[derive(Clone)]
pub struct Style {
    /// What each level is indented by. Without it, all is on one line.
    pub indent: Option<String>,
    pub sorts_keys: bool,
    pub is_ascii: bool,
    pub palette: Option<Palette>,
}

impl Style {
    pub const COMPACT: Self = Self {
        indent: None,
        sorts_keys: false,
        is_ascii: false,
        palette: None,
    };
}

pub fn write_string(text: &str, is_ascii: bool, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = text;
    let beyond_ascii = Lanes::splat(u8::from(is_ascii) << 7);
    let needs_escape = |lanes| {
        let is_control = between(lanes, 0, 0x1f) | equal(lanes, 0x7f);
        is_control | equal(lanes, b'"') | equal(lanes, b'\\') | (lanes & beyond_ascii)
    };
    while let Some(at) = positions(rest.as_bytes(), needs_escape).next() {
        append(out, &rest.as_bytes()[..at]);
        let mut letters = rest[at..].chars();
        let letter = letters.next().unwrap_or_default();
        match "\"\\\x08\x0c\n\r\t".find(letter) {
            Some(index) => out.extend([b'\\', b"\"\\bfnrt"[index]]),
            None => letter
                .encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| out.extend(format!("\\u{unit:04x}").bytes())),
        }
        rest = letters.as_str();
    }
    append(out, rest.as_bytes());
    out.push(b'"');
}

/// An array or object that has been started.
struct Level<'a> {
    container: &'a Value,
    written: usize,
    /// Empty unless the keys are to be sorted.
    sorted: Vec<&'a (Text, Value)>,
}

pub struct Printer<'a> {
    style: &'a Style,
    next: Option<&'a Value>,
    open: Vec<Level<'a>>,
}

impl<'a> Printer<'a> {
    pub fn new(value: &'a Value, style: &'a Style) -> Self {
        Self {
            style,
            next: Some(value),
            open: Vec::new(),
        }
    }

    /// Adds to `out` until that has `enough` bytes. Returns whether the value is complete.
    pub fn write(&mut self, out: &mut Vec<u8>, enough: usize) -> bool {
        while out.len() < enough {
            match (self.next.take(), self.open.last_mut()) {
                (Some(value), _) => self.start(value, out),
                (None, None) => return true,
                (None, Some(level)) => {
                    let (container, index) = (level.container, level.written);
                    level.written += 1;
                    let entry = match container {
                        Value::Object(map) => level
                            .sorted
                            .get(index)
                            .copied()
                            .or_else(|| map.entries().get(index)),
                        _ => None,
                    };
                    self.next = entry
                        .map(|(_, value)| value)
                        .or_else(|| container.member(index));
                    match self.next {
                        Some(_) => self.introduce(container, index, entry.map(|(key, _)| key), out),
                        None => self.close(container, out),
                    }
                }
            }
        }
        false
    }

    fn painted(&self, like: &Value, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let Some(palette) = &self.style.palette else {
            return write(out);
        };
        append(out, palette.of(like).as_bytes());
        write(out);
        append(out, RESET);
    }

    fn start(&mut self, value: &'a Value, out: &mut Vec<u8>) {
        self.painted(value, out, |out| match value {
            Value::Null => append(out, b"null"),
            Value::Bool(truth) => append(out, if *truth { &b"true"[..] } else { b"false" }),
            Value::Number(number) => number::write(*number, out),
            Value::Literal(literal) => append(out, literal.text.as_bytes()),
            Value::Text(text) => write_string(text, self.style.is_ascii, out),
            Value::Array(items) => append(out, if items.is_empty() { &b"[]"[..] } else { b"[" }),
            Value::Object(map) => append(
                out,
                if map.entries().is_empty() {
                    &b"{}"[..]
                } else {
                    b"{"
                },
            ),
        });
        if value.member(0).is_some() {
            let sorted = match value {
                Value::Object(map) if self.style.sorts_keys => sorted_entries(map),
                _ => Vec::new(),
            };
            self.open.push(Level {
                container: value,
                written: 0,
                sorted,
            });
        }
    }

    fn break_line(&self, out: &mut Vec<u8>) {
        if let Some(indent) = &self.style.indent {
            out.push(b'\n');
            self.open
                .iter()
                .for_each(|_| append(out, indent.as_bytes()));
        }
    }

    /// What comes before a member.
    fn introduce(&self, container: &Value, index: usize, key: Option<&Text>, out: &mut Vec<u8>) {
        if index > 0 {
            self.painted(container, out, |out| out.push(b','));
        }
        self.break_line(out);
        let Some(key) = key else { return };
        if let Some(Palette([.., color])) = &self.style.palette {
            append(out, color.as_bytes());
        }
        write_string(key, self.style.is_ascii, out);
        if self.style.palette.is_some() {
            append(out, RESET);
        }
        self.painted(container, out, |out| out.push(b':'));
        if self.style.indent.is_some() {
            out.push(b' ');
        }
    }

    fn close(&mut self, container: &Value, out: &mut Vec<u8>) {
        self.open.pop();
        self.break_line(out);
        self.painted(container, out, |out| {
            out.push(if container.items().is_some() {
                b']'
            } else {
                b'}'
            })
        });
    }
}

pub fn compact(value: &Value) -> String {
    let mut text = Vec::new();
    Printer::new(value, &Style::COMPACT).write(&mut text, usize::MAX);
    String::from_utf8(text).unwrap_or_default()
}
